//! Renders a ray marcher with counters, reads them back, and has `spirv-nest coverage` draw a heat map.
//!
//!     cargo run -p wgpu-examples --bin heat_map -- FOLDER

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use spirv_nest::Module;
use spirv_nest_passes::{Coverage, InstrumentOptions, WgslOptions, instrument, link_to_wgsl};
use wgpu::BufferUsages;
use wgpu_examples::{device, draw, group_layout, read_back, shader, square};

const VERTEX: &[u8] = include_bytes!("../../../../fixtures/wgpu/triangle.spv");
const FRAGMENT: &[u8] = include_bytes!("../../../../fixtures/wgpu/spheres.spv");

const SIDE: u32 = 128;

fn main() -> Result<()> {
    let folder = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .context("usage: heat_map FOLDER")?,
    );
    let original = Module::from_bytes(FRAGMENT)?;
    let counting = instrument(&original, &InstrumentOptions::new(0, 0))?;
    let dump = render(&counting.module, 4 * counting.map.words() as u64)?;

    let mut coverage = Coverage::new(&original, counting.map.clone())?;
    coverage.add(&dump)?;
    let main = original
        .functions_named("main")
        .flat_map(|it| it.blocks())
        .next();
    let pixels = main
        .and_then(|it| coverage.block(it.label()))
        .context("main has no counter")?
        .count;
    ensure!(
        pixels == u64::from(SIDE * SIDE),
        "main ran {pixels} times, and not once for each pixel"
    );

    fs::create_dir_all(&folder)?;
    fs::write(folder.join("spheres.spv"), FRAGMENT)?;
    fs::write(folder.join("spheres.map.json"), counting.map.to_json())?;
    fs::write(folder.join("spheres.counts"), dump)?;
    for options in [
        &[][..],
        &["--format", "html", "-o", "heat.html"],
        &["--format", "lcov", "-o", "spheres.info"],
    ] {
        let status = Command::new(env!("CARGO"))
            .args([
                "run",
                "--quiet",
                "-p",
                "spirv-nest-cli",
                "--manifest-path",
                concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"),
                "--",
            ])
            .args([
                "coverage",
                "spheres.spv",
                "--map",
                "spheres.map.json",
                "--counts",
                "spheres.counts",
            ])
            .args(options)
            .current_dir(&folder)
            .status()?;
        ensure!(status.success(), "spirv-nest coverage has failed");
    }
    println!("\nThe heat map is {}.", folder.join("heat.html").display());
    Ok(())
}

/// Draws one frame, and returns the bytes of the counters.
fn render(fragment: &Module<'_>, size: u64) -> Result<Vec<u8>> {
    let (device, queue) = device()?;
    // wgpu fills a new buffer with zeros.
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    let counters = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    // The picture comes out mirrored in y, which changes no count. `textured.rs` shows the fix.
    let stages = link_to_wgsl(
        &[&Module::from_bytes(VERTEX)?, fragment],
        &WgslOptions::default(),
    )?;
    let (_, layout) = group_layout(&device, &stages)?;
    let entries = &[wgpu::BindGroupEntry {
        binding: 0,
        resource: counters.as_entire_binding(),
    }];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });

    let [vertex, fragment] = [&stages[0], &stages[1]].map(|it| shader(&device, it));
    let target = device.create_texture(&square(SIDE, wgpu::TextureUsages::RENDER_ATTACHMENT));
    let commands = draw(&device, [&vertex, &fragment], (&layout, &group), &target);
    read_back((&device, &queue), commands, size, |commands, buffer| {
        commands.copy_buffer_to_buffer(&counters, 0, buffer, 0, size)
    })
}

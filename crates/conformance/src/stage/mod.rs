//! Runs a vertex, fragment or compute shader of any interface on lavapipe, with seeded resources.
//!
//! A fragment shader gets a vertex shader that feeds it. A vertex shader gets a geometry shader that
//! writes its outputs to a buffer.

mod contents;
mod partners;
mod vulkan;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use ash::vk;
use spirv_nest::{ExecutionModel, Module, StorageClass};
use spirv_nest_passes::{Binding, Count, Legalized, Resource};

use self::partners::Location;
use crate::compilers::Compilers;
use crate::lavapipe::Lavapipe;

/// How many vertices are drawn, and how many resources an unbounded array gets.
const VERTICES: u32 = 6;
const UNBOUNDED: u32 = 4;

/// Two floats agree if they differ by this share of the larger, or of 1.
const ROUNDING: f32 = 1e-3;

/// One binding. A texture and a sampler in it make a combined image sampler.
#[derive(Clone)]
struct Descriptor {
    resources: Vec<Resource>,
    count: u32,
    /// The seed of its contents, which do not depend on where it is bound.
    seed: u64,
    /// What a buffer holds.
    words: Vec<u32>,
}

/// All that one run needs.
#[derive(Clone)]
pub struct Scene {
    /// The shader under test is first. Each has its entry point's name.
    shaders: Vec<(vk::ShaderStageFlags, Vec<u32>, String)>,
    descriptors: BTreeMap<(u32, u32), Descriptor>,
    push_constants: Vec<u32>,
    attributes: Vec<Location>,
    attachments: Vec<Location>,
}

impl Scene {
    /// The scene of a shader as Vulkan's host binds it, and that of `translated` as wgpu's does, going
    /// by the report alone.
    pub fn before_and_after(
        original: &Module<'_>,
        report: &Legalized,
        translated: Vec<u32>,
        compilers: &Compilers,
    ) -> Result<[Self; 2]> {
        let entry_point = original.entry_points().next().context("no entry point")?;
        let [inputs, outputs] = [StorageClass::Input, StorageClass::Output]
            .map(|class| partners::locations(original, class));
        let block = original
            .variables()
            .find(|it| it.class == StorageClass::PushConstant);
        let mut scene = Self {
            shaders: vec![(
                vk::ShaderStageFlags::COMPUTE,
                original.to_words(),
                entry_point.name().into(),
            )],
            descriptors: BTreeMap::new(),
            push_constants: block.map_or(Vec::new(), |it| contents::of_buffer(original, it.id, 0)),
            attributes: Vec::new(),
            attachments: Vec::new(),
        };
        match entry_point.model() {
            ExecutionModel::Fragment => {
                scene.shaders[0].0 = vk::ShaderStageFlags::FRAGMENT;
                scene.shaders.push((
                    vk::ShaderStageFlags::VERTEX,
                    partners::feeder(&inputs, compilers)?,
                    "main".into(),
                ));
                scene.attachments = outputs;
            }
            ExecutionModel::Vertex => {
                scene.shaders[0].0 = vk::ShaderStageFlags::VERTEX;
                scene.shaders.push((
                    vk::ShaderStageFlags::GEOMETRY,
                    partners::recorder(&outputs, compilers)?,
                    "main".into(),
                ));
                let words = vec![0; 4 * VERTICES as usize * (outputs.len() + 1)];
                let resources = vec![Resource::StorageBuffer {
                    is_read_only: false,
                }];
                scene.descriptors.insert(
                    partners::RECORD,
                    Descriptor {
                        resources,
                        count: 1,
                        seed: 0,
                        words,
                    },
                );
                scene.attributes = inputs;
            }
            _ => {}
        }
        let mut scenes = [scene.clone(), scene];
        scenes[1].shaders[0].1 = translated;
        for binding in &report.bindings {
            scenes[0].bind(binding.original_binding, binding, &report.module);
            scenes[1].bind(binding.binding, binding, &report.module);
        }
        Ok(scenes)
    }

    fn bind(&mut self, number: u32, binding: &Binding, module: &Module<'_>) {
        let seed = u64::from(binding.set) << 32 | u64::from(binding.original_binding + 1);
        let descriptor = self
            .descriptors
            .entry((binding.set, number))
            .or_insert_with(|| Descriptor {
                resources: Vec::new(),
                count: match binding.count {
                    Count::One => 1,
                    Count::Array(length) => length,
                    Count::Unbounded => UNBOUNDED,
                },
                seed,
                words: contents::of_buffer(module, binding.variable, seed),
            });
        descriptor.resources.push(binding.resource);
    }

    /// All that the shader may have written: attachments, storage buffers and storage images.
    pub fn run(&self, lavapipe: &Lavapipe) -> Result<Vec<u32>> {
        vulkan::run(lavapipe.device(), self)
    }
}

/// Fails unless each word is the same, or a float within rounding.
pub fn compare(expected: &[u32], found: &[u32]) -> Result<()> {
    /// The NaN that arithmetic produces, without its sign.
    const DEFAULT_NAN: u32 = 0x7fc0_0000;

    ensure!(!expected.is_empty(), "the shader has no output to compare");
    ensure!(
        expected.len() == found.len(),
        "the runs have different outputs"
    );
    for (index, (&one, &other)) in expected.iter().zip(found).enumerate() {
        let [a, b] = [one, other].map(f32::from_bits);
        // A small integer looks like a subnormal float, and a small negative one like a NaN.
        let are_integers = a.is_subnormal() || b.is_subnormal();
        let is_near = !are_integers
            && a.is_finite()
            && b.is_finite()
            && (a - b).abs() <= ROUNDING * a.abs().max(b.abs()).max(1.0);
        let are_default_nans = [a, b].iter().all(|it| it.abs().to_bits() == DEFAULT_NAN);
        ensure!(
            one == other || is_near || are_default_nans,
            "word {index} is {b} ({other:#x}), not {a} ({one:#x})"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rounding_is_excused() {
        let agree = |one: u32, other: u32| compare(&[one], &[other]).is_ok();
        assert!(agree(1f32.to_bits(), 1.0001f32.to_bits()));
        assert!(agree(0x7fc0_0000, 0xffc0_0000));
        assert!(!agree(1f32.to_bits(), f32::INFINITY.to_bits()));
        assert!(!agree(1, 2));
        assert!(!agree((-1i32).cast_unsigned(), (-2i32).cast_unsigned()));
        assert!(compare(&[], &[]).is_err());
    }
}

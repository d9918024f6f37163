//! `reflect` against the crates `spirq` and `rspirv-reflect`, from bytes.

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use spirv_nest::Module;

use crate::report::{Report, row, table};
use crate::samples::Samples;
use crate::timing;
use crate::work::Work;

fn ours(words: &[u32]) -> bool {
    Module::from_bytes(bytemuck::cast_slice(words))
        .is_ok_and(|it| black_box(spirv_nest::reflect(&it)).is_ok())
}

fn spirq(words: &[u32]) -> bool {
    black_box(spirq::ReflectConfig::new().spv(words).reflect()).is_ok()
}

/// Reflects with rspirv-reflect, which computes only what it is asked for. This makes every query
/// that it has.
fn rspirv_reflect(words: &[u32]) -> bool {
    rspirv_reflect::Reflection::new_from_spirv(bytemuck::cast_slice(words)).is_ok_and(|it| {
        black_box(it.get_compute_group_size());
        black_box(it.get_descriptor_sets()).is_ok()
            && black_box(it.get_push_constant_range()).is_ok()
    })
}

pub(crate) fn run(folder: &Path, report: &mut Report) -> Result<()> {
    let all = Samples::read(folder)?;
    all.require_accepted("`reflect`", ours)?;
    let common = all.accepted_by(spirq).accepted_by(rspirv_reflect);
    common.require_accepted("`reflect`", ours)?;
    table(
        &format!(
            "Reflecting the {} of {} real shaders that all three accept, from bytes",
            common.count(),
            all.count()
        ),
        &["Library", "Accepts", "MB/s", "µs for a module", "Speed-up"],
    );
    let contenders: [(&str, Work); 3] = [
        ("spirv-nest", ours),
        ("spirq", spirq),
        ("rspirv-reflect", rspirv_reflect),
    ];
    let seconds = timing::race([&|| common.run(ours), &|| common.run(spirq), &|| {
        common.run(rspirv_reflect)
    }]);
    for (index, (name, work)) in contenders.into_iter().enumerate() {
        row(&[
            name,
            &all.accepted_by(work).count().to_string(),
            &format!("{:.0}", common.bytes() as f64 / seconds[index] / 1e6),
            &format!("{:.1}", seconds[index] / common.count() as f64 * 1e6),
            &match index {
                0 => String::new(),
                _ => report.at_least(seconds[index] / seconds[0], 2.0),
            },
        ]);
    }
    Ok(())
}

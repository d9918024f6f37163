//! `to_wgsl` against naga on real shaders, and how its time grows on large shapes.

use std::hint::black_box;
use std::path::Path;

use anyhow::{Result, ensure};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use spirv_nest::Module;
use spirv_nest_passes::WgslOptions;
use testkit::shapes;

use crate::legalize::legalized;
use crate::report::{Report, milliseconds, row, table};
use crate::samples::Samples;
use crate::shapes::Shape;
use crate::timing;

const STACK: usize = 256 << 10;

fn translate(words: &[u32]) -> bool {
    let translated = |module: Module<'_>| {
        black_box(spirv_nest_passes::to_wgsl(&module, &WgslOptions::default())).is_ok()
    };
    Module::from_words(words).is_ok_and(translated)
}

/// naga's parse, validation and text.
fn through_naga(words: &[u32]) -> bool {
    let text = || {
        let options = naga::front::spv::Options::default();
        let module = naga::front::spv::Frontend::new(words.iter().copied(), &options)
            .parse()
            .ok()?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .ok()?;
        naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty()).ok()
    };
    black_box(text()).is_some()
}

pub(crate) fn run(folder: &Path, report: &mut Report) -> Result<()> {
    let all = Samples::read(folder)?;
    let samples = all
        .accepted_by(translate)
        .accepted_by(|it| legalized(it).is_some_and(|it| through_naga(&it)));
    ensure!(
        samples.count() * 2 > all.count(),
        "both translate only {} of {} modules",
        samples.count(),
        all.count()
    );
    let for_naga = samples.map(|it| legalized(it).expect("it has been legalized before"));
    let [ours, peer] = timing::race([&|| samples.run(translate), &|| for_naga.run(through_naga)]);
    table(
        "Translating real shaders to WGSL, from bytes to text",
        &["Modules", "Time", "naga's, after `legalize`", "Speed-up"],
    );
    row(&[
        &samples.count().to_string(),
        &milliseconds(ours),
        &milliseconds(peer),
        &report.at_least(peer / ours, 1.25),
    ]);

    table(
        "Translating large shapes, on a stack of 256 KiB",
        &["Shape", "Time", "Against a tenth of the size"],
    );
    for shape in [
        Shape::new("20,000 diamonds", shapes::diamonds, 20_000),
        Shape::new("10,000 breaks", shapes::loop_breaks, 10_000),
        Shape::new("1,000 falling cases", shapes::falling_cases, 1000),
        Shape::new("Chain of 10,000 calls", shapes::call_chain, 10_000),
    ] {
        let (seconds, growth) = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK);
            let timed = thread.spawn_scoped(scope, || shape.time(translate))?;
            anyhow::Ok(timed.join().expect("the translation does not panic"))
        })?;
        row(&[
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, 15.0),
        ]);
    }
    Ok(())
}

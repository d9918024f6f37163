//! `restructure` and `normalize`: on large shapes, and against SPIR-T and naga on real modules.

use std::path::Path;

use anyhow::Result;
use spirv_nest::{Module, Profile, VerifyError, VerifyErrorKind};
use testkit::{damage, shapes};

use crate::report::{Report, milliseconds, row, table};
use crate::samples::Samples;
use crate::shapes::{MAX_GROWTH, Shape};

use crate::timing;
use crate::work::{self, Work};

const STACK_BYTES: usize = 256 << 10;

type Rewrite = fn(&[u32]) -> Option<Vec<u32>>;

fn restructured(words: &[u32]) -> Option<Vec<u32>> {
    Some(
        spirv_nest::restructure(&Module::from_words(words).ok()?)
            .ok()?
            .module()
            .to_words(),
    )
}

fn normalized(words: &[u32], profile: Profile) -> Option<Vec<u32>> {
    Some(
        spirv_nest::normalize(&Module::from_words(words).ok()?, profile)
            .ok()?
            .module()
            .to_words(),
    )
}

pub(crate) fn run(folder: &Path, report: &mut Report) -> Result<()> {
    const COLUMNS: [&str; 6] = ["Work", "Peer", "Modules", "MB/s", "Peer's MB/s", "Speed-up"];

    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| {
        thread
            .spawn_scoped(scope, || large_shapes(report))
            .map(drop)
    })?;

    table("Rewriting real shaders, bytes in to bytes out", &COLUMNS);
    let all = Samples::read(folder)?;
    let restructure: Work = |words| restructured(words).is_some();
    let names = [
        "`restructure`, merges deleted",
        "SPIR-T lower, structurize, lift",
    ];
    compare(
        &all.map(damage::strip_merges),
        names,
        [restructure, work::spirt_round_trip],
        6.0,
        report,
    )?;
    let for_naga: Work = |words| normalized(words, Profile::Naga).is_some();
    compare(
        &all,
        ["`normalize --for naga`", "naga parse"],
        [for_naga, work::naga_parse],
        3.0,
        report,
    )?;
    let for_regions: Work = |words| normalized(words, Profile::Regions).is_some();
    proofs(&all, report);

    table("Rewriting shaders that are dense in branches", &COLUMNS);
    let dense = Samples::read(&testkit::fixture_path("shaders"))?;
    for (name, work, target) in [
        ("`normalize --for naga`", for_naga, 0.75),
        ("`normalize --for regions`", for_regions, 0.5),
    ] {
        compare(
            &dense,
            [name, "rspirv load"],
            [work, work::rspirv_load],
            target,
            report,
        )?;
    }
    Ok(())
}

/// The time to read both modules and prove a rewrite, against that of the rewrite.
fn proofs(all: &Samples, report: &mut Report) {
    table(
        "Proving rewrites of real shaders",
        &["Rewrite", "Proof against the rewrite"],
    );
    let stripped = all.map(damage::strip_merges);
    let rewrites: [(&str, &Samples, Rewrite); 3] = [
        ("`restructure`, merges deleted", &stripped, restructured),
        ("`--for naga`", all, |words| {
            normalized(words, Profile::Naga)
        }),
        ("`--for regions`", all, |words| {
            normalized(words, Profile::Regions)
        }),
    ];
    for (name, samples, rewrite) in rewrites {
        let pairs: Vec<(&[u32], Vec<u32>)> = samples
            .iter()
            .map(|it| (it, rewrite(it).expect("every sample can be rewritten")))
            .collect();
        let [proving, rewriting] = timing::race([
            &|| {
                assert!(
                    pairs
                        .iter()
                        .all(|(before, after)| proof(before, after).is_ok())
                )
            },
            &|| assert!(pairs.iter().all(|(before, _)| rewrite(before).is_some())),
        ]);
        row(&[name, &report.at_most(proving / rewriting, 1.5)]);
    }
}

fn proof(before: &[u32], after: &[u32]) -> Result<(), VerifyError> {
    let [before, after] =
        [before, after].map(|it| Module::from_words(it).expect("it was rewritten"));
    spirv_nest::verify(&before, &after)
}

fn compare(
    samples: &Samples,
    names: [&str; 2],
    [ours, peer]: [Work; 2],
    target: f64,
    report: &mut Report,
) -> Result<()> {
    let samples = samples.accepted_by(peer);
    samples.require_accepted(names[0], ours)?;
    let (speeds, ratio) = samples.race([ours, peer]);
    let verdict = report.at_least(ratio, target);
    row(&[
        names[0],
        names[1],
        &samples.count().to_string(),
        &speeds[0],
        &speeds[1],
        &verdict,
    ]);
    Ok(())
}

fn large_shapes(report: &mut Report) {
    const COLUMNS: [&str; 7] = [
        "Work",
        "Shape",
        "Time",
        "Against a tenth of the size",
        "Nesting",
        "Output against input",
        "Proof",
    ];

    table("Rewriting large shapes, on a stack of 256 KiB", &COLUMNS);
    for shape in [
        Shape::new("Ladder of 10,000 blocks", shapes::ladder, 10_000),
        Shape::new("Else-if chain of 10,000", shapes::else_if_chain, 10_000),
        Shape::new(
            "Random irreducible, 10,000 blocks",
            |size| shapes::irreducible(size, 1),
            10_000,
        ),
    ] {
        measure("`restructure`", restructured, &shape, Some(8.0), report);
    }
    let profiles: [(&str, Rewrite); 3] = [
        ("`--for regions`", |words| {
            normalized(words, Profile::Regions)
        }),
        ("`--for naga`", |words| normalized(words, Profile::Naga)),
        ("`--for mlir`", |words| normalized(words, Profile::Mlir)),
    ];
    for shape in [
        Shape::new("10,000 breaks", shapes::loop_breaks, 10_000),
        Shape::new("16,383 falling cases", shapes::falling_cases, 16_383),
    ] {
        for (name, rewrite) in profiles {
            measure(name, rewrite, &shape, None, report);
        }
    }
}

fn measure(
    name: &str,
    rewrite: Rewrite,
    shape: &Shape,
    most_growth: Option<f64>,
    report: &mut Report,
) {
    let (seconds, slowdown) = shape.time(|words: &[u32]| rewrite(words).is_some());
    let output = rewrite(&shape.full).expect("it was just timed");
    let (depth, growth) = (
        testkit::nesting(&output),
        output.len() as f64 / shape.full.len() as f64,
    );
    assert!(depth <= 1023, "{} is nested {depth} deep", shape.name);
    let growth = most_growth.map_or(format!("{growth:.1}×"), |most| {
        report.at_most(growth, most)
    });
    let [proving] = timing::race([&|| drop(proof(&shape.full, &output))]);
    let proving = match proof(&shape.full, &output) {
        Ok(()) => milliseconds(proving),
        Err(error) if error.kind() == VerifyErrorKind::OverBudget => {
            format!("Stops after {}", milliseconds(proving))
        }
        Err(error) => panic!("{}: {error}", shape.name),
    };
    row(&[
        name,
        &shape.name,
        &milliseconds(seconds),
        &report.at_most(slowdown, MAX_GROWTH),
        &depth.to_string(),
        &growth,
        &proving,
    ]);
}

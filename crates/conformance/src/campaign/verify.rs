//! Judges the prover: it must refuse each planted fault that the interpreter can see.

use anyhow::{Result, ensure};
use spirv_nest::{Module, Profile};
use testkit::generate::{self, Config};
use testkit::{interpret, sabotage};

use super::{Options, Round, input_buffers};

const FAULTS_PER_MODULE: u64 = 8;

pub(crate) fn run(options: &Options) -> Result<()> {
    let generate = &|seed: u64| {
        let config = Config {
            max_blocks: 8 << (seed / 4 % 3),
            ..Config::default()
        };
        if seed.is_multiple_of(4) {
            generate::arbitrary(seed, &config)
        } else {
            generate::valid(seed, &config)
        }
    };
    let outcomes = |words: &[u32]| {
        let run = |mut buffer: Vec<u32>| interpret::run(words, &mut buffer).ok().map(|()| buffer);
        input_buffers().into_iter().map(run).collect::<Vec<_>>()
    };
    Round {
        name: "verify",
        short: 60,
        generate,
    }
    .run(options, |subject, tally| {
        let (before, seed) = (
            Module::from_words(&subject.words)?,
            subject.seed.unwrap_or(0),
        );
        let profile = [Profile::Regions, Profile::Naga, Profile::Mlir][seed as usize % 3];
        let after = spirv_nest::normalize(&before, profile)?.into_module();
        spirv_nest::verify(&before, &after)?;
        let expected = outcomes(&subject.words);
        for fault in (0..FAULTS_PER_MODULE).map(|index| seed * FAULTS_PER_MODULE + index) {
            let planted = sabotage::plant(&after.to_words(), before.id_bound(), fault);
            let is_proved = spirv_nest::verify(&before, &Module::from_words(&planted)?).is_ok();
            // Where the original's behaviour is undefined, the result's may be anything.
            let shows = expected
                .iter()
                .zip(outcomes(&planted))
                .any(|(old, new)| old.is_some() && *old != new);
            ensure!(
                !(is_proved && shows),
                "the fault {fault} changes a result, but was proved harmless"
            );
            tally.count(match (shows, is_proved) {
                (true, _) => "faults change a result, and are refused",
                (false, false) => "faults change no result on these inputs, and are refused",
                (false, true) => "faults are proved harmless, and change no result",
            });
        }
        Ok(())
    })?;
    Ok(())
}

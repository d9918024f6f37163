//! Tests `verify`: it must refuse each planted fault that changes what a shader computes, or which
//! invocations run a subgroup operation together.

use anyhow::{Result, bail};
use conformance::validator::{Flags, Validator};
use spirv_nest::{Module, Profile};
use testkit::generate::{self, Config};
use testkit::interpret;
use testkit::lockstep::Tangles;
use testkit::sabotage::{self, Insertion};

use super::{Options, Round, input_buffers};

const MUTATIONS_PER_MODULE: u64 = 8;
const INSERTIONS_PER_KIND: u64 = 3;

const CHANGES_RESULT: &str = "change a result, and are refused";
const CHANGES_TANGLE: &str = "only regroup a subgroup operation, and are refused";
const IS_HARMLESS: &str = "change nothing, and are proved";

/// Every fourth graph has no merge instructions.
fn is_structured(seed: u64) -> bool {
    !seed.is_multiple_of(4)
}

fn shader(seed: u64) -> Vec<u32> {
    // Generate no source lines or controls. `verify` would refuse a fault that drops one for that reason
    // alone, which would test nothing.
    let config = Config {
        max_blocks: 8 << (seed / 4 % 3),
        debug_info: false,
        controls: false,
        ..Config::default()
    };
    let generate = if is_structured(seed) {
        generate::valid
    } else {
        generate::arbitrary
    };
    sabotage::with_subgroup_operations(&generate(seed, &config), seed)
}

/// What the shader before the rewrite does on some inputs.
struct Behaviour {
    /// Each input on which the shader's behaviour is defined, with the result. On other inputs, anything may
    /// happen.
    results: Vec<[Vec<u32>; 2]>,
    /// Which invocations run each subgroup operation together. `None` unless the shader is
    /// structured.
    tangles: Option<Tangles>,
}

fn result_of(words: &[u32], input: &[u32]) -> Option<Vec<u32>> {
    let mut buffer = input.to_vec();
    interpret::run(words, &mut buffer).ok().map(|()| buffer)
}

impl Behaviour {
    fn of(words: &[u32], is_structured: bool) -> Result<Self> {
        let pair = |input: Vec<u32>| result_of(words, &input).map(|result| [input, result]);
        let tangles = is_structured.then(|| Tangles::new(words, &input_buffers()));
        Ok(Self {
            results: input_buffers().into_iter().filter_map(pair).collect(),
            tangles: tangles.transpose()?,
        })
    }

    /// How the behaviour of the shader `words` differs from this, if it does. For an invalid shader, only the
    /// results are compared.
    fn change_in(&self, words: &[u32], is_valid: bool) -> Result<Option<&'static str>> {
        let mut results = self.results.iter();
        if results.any(|[input, result]| result_of(words, input).as_ref() != Some(result)) {
            return Ok(Some(CHANGES_RESULT));
        }
        Ok(match self.tangles.as_ref().filter(|_| is_valid) {
            Some(old) if !Tangles::new(words, &input_buffers())?.refines(old) => {
                Some(CHANGES_TANGLE)
            }
            _ => None,
        })
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let round = Round {
        name: "verify",
        short: 60,
        generate: &shader,
    };
    let tally = round.run(options, |subject, tally| {
        let (before, seed) = (
            Module::from_words(&subject.words)?,
            subject.seed.unwrap_or(0),
        );
        let profile = [Profile::Regions, Profile::Naga, Profile::Mlir][seed as usize % 3];
        let after = spirv_nest::normalize(&before, profile)?.into_module();
        spirv_nest::verify(&before, &after)?;
        let (after, expected) = (
            after.to_words(),
            Behaviour::of(&subject.words, is_structured(seed))?,
        );
        if let Some(change) = expected.change_in(&after, true)? {
            bail!("the rewrite itself is among those that {change}");
        }

        let mut judge = |kind: &str, fault: u64, planted: &[u32]| {
            let is_valid = validator.validate(planted, Flags::STRICT).is_ok();
            let is_proved = spirv_nest::verify(&before, &Module::from_words(planted)?).is_ok();
            let outcome = match (expected.change_in(planted, is_valid)?, is_proved) {
                (Some(_), true) => bail!("{kind} {fault} changes the behaviour, but was proved"),
                _ if !is_valid => "are invalid",
                (Some(change), false) => change,
                (None, false) => "change nothing on these inputs, and are refused",
                (None, true) => IS_HARMLESS,
            };
            tally.count(format!("{kind}: {outcome}"));
            Ok(())
        };
        for fault in seed * MUTATIONS_PER_MODULE..(seed + 1) * MUTATIONS_PER_MODULE {
            judge(
                "Mutation",
                fault,
                &sabotage::mutate(&after, before.id_bound(), fault),
            )?;
        }
        for kind in Insertion::ALL {
            for fault in seed * INSERTIONS_PER_KIND..(seed + 1) * INSERTIONS_PER_KIND {
                if let Some(planted) = sabotage::insert(&after, kind, fault) {
                    judge(&format!("{kind:?}"), fault, &planted)?;
                }
            }
        }
        Ok(())
    })?;

    // A fault that has no visible effect, or that is refused for its form alone, would test
    // nothing.
    tally.require(&[(&format!("Mutation: {CHANGES_RESULT}"), 100)])?;
    let mut shown = 0;
    for kind in Insertion::ALL {
        let name = |outcome: &str| format!("{kind:?}: {outcome}");
        let showing = match kind {
            Insertion::Loop | Insertion::Join => (name(CHANGES_TANGLE), 5),
            _ => (name(CHANGES_RESULT), 50),
        };
        tally.require(&[(&showing.0, showing.1), (&name(IS_HARMLESS), 3)])?;
        shown += tally.get(&name(CHANGES_RESULT)) + tally.get(&name(CHANGES_TANGLE));
    }
    println!("{shown:>9}  inserted faults in all change the behaviour, and are refused");
    Ok(())
}

//! Checks that each sound loop keeps its control, and its place around tangled instructions.
//!
//! Labels may move, so a loop is recognized by the original instructions that it holds. Those on
//! its cycle and the tangled ones must stay inside, and those outside must stay out. The rest, such
//! as a block that ends in a break, may stand on either side.

use fxhash::{FxHashMap, FxHashSet};

use super::constructs::{Construct, Structure};
use super::hints::{is_set, loop_control};
use super::program::{Place, Program};
use super::steer::Coverage;
use super::tangled::is_tangled;
use super::{Fault, Mismatch};
use crate::dominance::reachable;

pub(super) fn compare(
    original: &Program,
    result: &Program,
    constructs: &[Construct],
    coverage: &Coverage,
    counterparts: &FxHashMap<Place, Place>,
) -> Result<(), Mismatch> {
    let is_tangled =
        |&place: &Place| is_tangled(original.step(place).inst, &original.side.tangled_functions);
    let tangled: FxHashSet<Place> = counterparts.keys().copied().filter(is_tangled).collect();
    let predecessors = coverage.predecessors(original);
    let candidates: Vec<Construct> = Structure::new(result.function).loops().collect();
    for old in constructs {
        let Some(control) = loop_control(&original.function.blocks[old.header]) else {
            continue;
        };
        let mut latches = predecessors[old.header].clone();
        latches.retain(|&source| old.holds[source]);
        let repeats = !latches.is_empty();
        let holds_tangled = tangled.iter().any(|place| old.holds[place.0]);
        if !(holds_tangled || repeats && (is_set(control) || !tangled.is_empty())) {
            continue;
        }
        let mut on_cycle = reachable(&predecessors, &latches, &[old.header]);
        on_cycle[old.header] = repeats;
        let is_counterpart = |new: &&Construct| {
            counterparts.iter().all(|(before, after)| {
                let may_leave =
                    old.holds[before.0] && !on_cycle[before.0] && !tangled.contains(before);
                may_leave || old.holds[before.0] == new.holds[after.0]
            })
        };
        let found = candidates.iter().filter(is_counterpart);
        let controls: Vec<_> = found
            .filter_map(|new| loop_control(&result.function.blocks[new.header]))
            .collect();
        if !controls.contains(&control) {
            let what = if controls.is_empty() {
                "extent"
            } else {
                "control"
            };
            return Err(Fault::Loop.with(format!(
                "the loop of %{} lost its {what}",
                original.label(old.header)
            )));
        }
    }
    Ok(())
}

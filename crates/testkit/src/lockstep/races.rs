//! Finds the loads of workgroup memory that race with an atomic.
//!
//! In lockstep, all invocations load at once and so agree. On a device, subgroups run at their own pace
//! between two barriers, so one may load before an atomic of that interval and another after it.

use fxhash::{FxHashMap, FxHashSet};

use super::lanes::Lanes;
use super::value::Value;
use crate::programs::LANES;

/// A variable, and the indexes into it.
type Address = (u32, Vec<u32>);

/// What one workgroup has done since its last barrier.
#[derive(Default)]
struct Interval {
    /// For each address, the ids of the loads from it, each with the lanes that ran it together.
    loads: FxHashMap<Address, Vec<(u32, Lanes)>>,
    changed: FxHashSet<Address>,
    /// Whether only part of the workgroup has reached some barrier, after which anything may happen.
    is_undefined: bool,
}

#[derive(Default)]
pub(super) struct Races {
    workgroups: [Interval; Lanes::COUNT / LANES],
    /// The id of each load that has raced, with the lanes of one workgroup that ran it together.
    found: Vec<(u32, Lanes)>,
}

impl Races {
    /// `lane`, which is one of `lanes`, loads through `pointer`.
    pub(super) fn load(&mut self, id: u32, pointer: &Value, lane: usize, lanes: Lanes) {
        let loads = &mut self.workgroups[lane / LANES].loads;
        let peers = lanes.in_workgroup(lane / LANES);
        loads.entry(address(pointer)).or_default().push((id, peers));
    }

    pub(super) fn atomic(&mut self, pointer: &Value, lane: usize) {
        self.workgroups[lane / LANES]
            .changed
            .insert(address(pointer));
    }

    /// `lanes` reach a barrier together.
    pub(super) fn barrier(&mut self, lanes: Lanes) {
        for (index, interval) in self.workgroups.iter_mut().enumerate() {
            let arrived = lanes.in_workgroup(index);
            if arrived == Lanes::NONE {
                continue;
            }
            interval.is_undefined |= arrived != Lanes::ALL.in_workgroup(index);
            for (address, loads) in interval.loads.drain() {
                if interval.changed.contains(&address) && !interval.is_undefined {
                    self.found.extend(loads);
                }
            }
            interval.changed.clear();
        }
    }

    /// Ends the run, and returns the loads that have raced.
    pub(super) fn finish(mut self) -> Vec<(u32, Lanes)> {
        self.barrier(Lanes::ALL);
        self.found
    }
}

fn address(pointer: &Value) -> Address {
    match pointer {
        Value::Pointer(variable, path) => (*variable, path.clone()),
        _ => panic!("{pointer:?} is no pointer"),
    }
}

//! Which invocations run each subgroup operation together, by the rules of maximal reconvergence.
//!
//! Each invocation is [interpreted](crate::interpret) alone. Its position at an instruction is the list of
//! constructs and calls that it is inside, with the branches that it took there and the iteration of each
//! loop. Invocations at one position are certain to be together. Those whose positions differ only in
//! their branches may be together, since an implementation may reconverge early.

use fxhash::FxHashMap;
use spirv::Op;

use crate::interpret::{self, Error};
use crate::raw::{Block, Merge, Module};

/// One execution of a subgroup operation by one invocation. A set of invocations is a bit mask.
#[derive(Clone, Copy, Debug)]
struct Tangle {
    instruction: u32,
    /// The invocations at the same position.
    certain: u32,
    /// Whether it is in a case that several selector values lead to. A switch may keep those values
    /// diverged, and the trace does not tell them apart, so `certain` may hold too many.
    is_in_shared_case: bool,
    /// The invocations in the same calls and iterations.
    possible: u32,
}

/// The executions of each invocation, in order.
#[derive(Debug)]
pub struct Tangles(Vec<Vec<Tangle>>);

impl Tangles {
    /// Runs one invocation of a structured shader on each of at most 32 buffers.
    pub fn new(words: &[u32], buffers: &[Vec<u32>]) -> Result<Self, Error> {
        let (module, mut visits) = (Module::parse(words)?, Vec::new());
        for buffer in buffers {
            let mut replay = Replay {
                module: &module,
                edges: interpret::trace(words, &mut buffer.clone())?.into_iter(),
                position: Vec::new(),
                visits: Vec::new(),
            };
            replay.call();
            visits.push(replay.visits);
        }
        let certain = group(&visits, |_| true);
        let possible = group(&visits, |level| !matches!(level, Level::Branch { .. }));
        let tangles = |lane: usize| {
            let tangle = |(index, visit): (usize, &Visit)| Tangle {
                instruction: visit.instruction,
                certain: certain[lane][index],
                is_in_shared_case: (visit.position.iter()).any(|it| {
                    matches!(
                        it,
                        Level::Branch {
                            is_shared_case: true,
                            ..
                        }
                    )
                }),
                possible: possible[lane][index],
            };
            visits[lane].iter().enumerate().map(tangle).collect()
        };
        Ok(Self((0..visits.len()).map(tangles).collect()))
    }

    /// Whether every grouping of invocations that `self` allows is one that `original` allows too.
    pub fn refines(&self, original: &Self) -> bool {
        let refines = |(new, old): (&Tangle, &Tangle)| {
            new.instruction == old.instruction
                && (old.is_in_shared_case || old.certain & !new.certain == 0)
                && new.possible & !old.possible == 0
        };
        let mut lanes = self.0.iter().zip(&original.0);
        lanes.all(|(new, old)| new.len() == old.len() && new.iter().zip(old).all(refines))
    }
}

/// One element of a position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Call {
        result: u32,
    },
    Loop {
        header: u32,
        merge: u32,
        continue_target: u32,
        iteration: u32,
    },
    /// A branch that has no merge instruction stays open until a construct around it ends.
    Branch {
        merge: Option<u32>,
        target: u32,
        is_shared_case: bool,
    },
}

struct Visit {
    instruction: u32,
    position: Vec<Level>,
}

/// For each visit of each invocation, the invocations that come to the same position. Only the levels
/// that `counts` accepts tell positions apart.
fn group(visits: &[Vec<Visit>], counts: impl Fn(&&Level) -> bool) -> Vec<Vec<u32>> {
    let key = |visit: &Visit| -> (u32, Vec<Level>) {
        (
            visit.instruction,
            visit.position.iter().filter(&counts).copied().collect(),
        )
    };
    let mut groups: FxHashMap<(u32, Vec<Level>), u32> = FxHashMap::default();
    for (lane, visits) in visits.iter().enumerate() {
        for visit in visits {
            *groups.entry(key(visit)).or_default() |= 1 << lane;
        }
    }
    let masks = |visits: &Vec<Visit>| visits.iter().map(|it| groups[&key(it)]).collect();
    visits.iter().map(masks).collect()
}

/// Follows the edges that one invocation took.
struct Replay<'m> {
    module: &'m Module,
    edges: std::vec::IntoIter<(u32, u32)>,
    position: Vec<Level>,
    visits: Vec<Visit>,
}

impl<'m> Replay<'m> {
    fn next_block(&mut self) -> &'m Block {
        let (_, label) = self.edges.next().expect("the trace goes on to a return");
        let mut blocks = self.module.functions.iter().flat_map(|it| &it.blocks);
        blocks
            .find(|it| it.label == label)
            .expect("the interpreter ran it")
    }

    fn call(&mut self) {
        let mut block = self.next_block();
        loop {
            self.arrive(block);
            for inst in &block.insts {
                if inst.op() == Op::FunctionCall {
                    let depth = self.position.len();
                    self.position.push(Level::Call { result: inst.id });
                    self.call();
                    self.position.truncate(depth);
                } else if inst.op() == Op::GroupNonUniformElect {
                    let position = self.position.clone();
                    self.visits.push(Visit {
                        instruction: inst.id,
                        position,
                    });
                }
            }
            if block.targets().len() == 0 {
                return;
            }
            let next = self.next_block();
            if block.terminator().op() != Op::Branch {
                let merge = block.merge().filter(|it| it.continue_target.is_none());
                let edges: Vec<usize> = (block.targets().zip(0..))
                    .filter_map(|(it, index)| (it == next.label).then_some(index))
                    .collect();
                self.position.push(Level::Branch {
                    merge: merge.map(|it| it.block),
                    target: next.label,
                    is_shared_case: block.terminator().op() == Op::Switch
                        && (edges.len() > 1 || edges == [0]),
                });
            }
            block = next;
        }
    }

    /// Closes the constructs that end at `block`, and starts an iteration if it heads a loop.
    fn arrive(&mut self, block: &Block) {
        let (label, mut next_iteration) = (block.label, 0);
        for (depth, &level) in self.position.clone().iter().enumerate().rev() {
            match level {
                Level::Loop {
                    header, iteration, ..
                } if header == label => {
                    next_iteration = iteration + 1;
                    self.position.truncate(depth);
                }
                Level::Loop {
                    continue_target, ..
                } if continue_target == label => {
                    self.position.truncate(depth + 1);
                }
                Level::Loop { merge, .. }
                | Level::Branch {
                    merge: Some(merge), ..
                } if merge == label => {
                    self.position.truncate(depth);
                }
                _ => {}
            }
        }
        if let Some(Merge {
            block: merge,
            continue_target: Some(continue_target),
        }) = block.merge()
        {
            self.position.push(Level::Loop {
                header: label,
                merge,
                continue_target,
                iteration: next_iteration,
            });
        }
    }
}

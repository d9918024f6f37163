//! Which atomics can run at the same time as an instruction, in another invocation of its workgroup.
//!
//! All invocations of a workgroup pass the same barrier together. So two instructions can run at the same
//! time only if paths without a barrier lead to both from one place. Blocks are cut into **segments** at
//! barriers and calls. A backward pass finds the atomics that lie ahead of each segment before the next
//! barrier, and a forward pass carries those to every segment that such a path can reach.
//!
//! Functions are solved twice: callees first for a summary of each, and then callers first with what
//! surrounds the calls.

use crate::binary::{Id, Instruction, MemorySemantics, Opcode, Scope};
use crate::collections::Map;
use crate::graph::Graph;
use crate::module::{BlockId, Function, Module, callee};

/// A bit for each area of memory that atomics change.
pub(super) type AtomicSet = u64;

/// The atomics that can run at the same time as each instruction.
pub(super) struct Concurrent {
    /// The offset at which each segment starts, ascending, with the atomics of the segment.
    segments: Vec<(u32, AtomicSet)>,
}

impl Concurrent {
    pub(super) fn at(&self, offset: u32) -> AtomicSet {
        let started = self.segments.partition_point(|it| it.0 <= offset);
        self.segments[..started].last().map_or(0, |it| it.1)
    }
}

/// `functions` are all that run, each after its callees. `atomics` has the bit of each atomic, by offset.
pub(super) fn concurrent_atomics(
    module: &Module<'_>,
    functions: &[Id],
    atomics: &Map<u32, AtomicSet>,
) -> Concurrent {
    let (mut summaries, mut bodies) = (Map::default(), Vec::new());
    for function in functions.iter().filter_map(|&id| module.function(id)) {
        if function.block_count() > 0 {
            let body = Body::new(function, atomics, &summaries);
            summaries.insert(function.id(), body.summary());
            bodies.push((function.id(), body));
        }
    }
    let (mut contexts, mut segments) = (Map::<Id, Context>::default(), Vec::new());
    for (id, body) in bodies.iter().rev() {
        let solution = body.solve(contexts.get(id).copied().unwrap_or_default());
        for call in &body.calls {
            let context = contexts.entry(call.callee).or_default();
            context.concurrent_at_entry |= solution.concurrent[call.before.index()];
            context.ahead_of_exit |= solution.ahead[call.after.index()];
        }
        segments.extend(body.starts.iter().copied().zip(solution.concurrent));
    }
    segments.sort_unstable();
    Concurrent { segments }
}

/// What a call of a function does to the intervals of its caller.
#[derive(Clone, Copy)]
struct Summary {
    /// The atomics that can run in it before its first barrier.
    ahead_of_entry: AtomicSet,
    /// The atomics in it that other invocations can still run when one has returned.
    concurrent_at_exit: AtomicSet,
    /// Whether it can return without passing a barrier.
    is_transparent: bool,
}

impl Summary {
    /// For a callee that has no body or is recursive.
    const UNKNOWN: Self = Self {
        ahead_of_entry: AtomicSet::MAX,
        concurrent_at_exit: AtomicSet::MAX,
        is_transparent: true,
    };
}

/// What surrounds the calls of a function, for all of them together.
#[derive(Clone, Copy, Default)]
struct Context {
    concurrent_at_entry: AtomicSet,
    ahead_of_exit: AtomicSet,
}

/// A call, with the segments on both sides of it.
struct Call {
    callee: Id,
    summary: Summary,
    before: BlockId,
    after: BlockId,
}

/// The segments of a function. Segment `n` is the start of block `n`, and the next one is the exit.
struct Body {
    /// The offset at which each segment starts.
    starts: Vec<u32>,
    exit: BlockId,
    /// The atomics in each segment.
    atomics: Vec<AtomicSet>,
    /// The edges between segments that pass no barrier.
    forward: Graph,
    backward: Graph,
    calls: Vec<Call>,
}

/// Two sets of atomics for each segment.
struct Solution {
    /// The atomics that an invocation can reach from the segment without passing a barrier.
    ahead: Vec<AtomicSet>,
    /// The atomics that other invocations can run while one is in the segment.
    concurrent: Vec<AtomicSet>,
}

impl Body {
    fn new(
        function: Function<'_>,
        all_atomics: &Map<u32, AtomicSet>,
        summaries: &Map<Id, Summary>,
    ) -> Self {
        let exit = BlockId(function.block_count() as u32);
        let mut starts: Vec<u32> = function.blocks().map(|it| it.offset() as u32).collect();
        starts.push(function.end() as u32 - 1);
        let (mut atomics, mut edges, mut calls) = (vec![0; starts.len()], Vec::new(), Vec::new());
        for block in function.blocks() {
            let mut segment = block.id();
            for instruction in block.instructions() {
                let (offset, callee) = (instruction.offset() as u32, callee(instruction));
                atomics[segment.index()] |= all_atomics.get(&offset).copied().unwrap_or(0);
                if callee.is_none() && !separates_intervals(function.module(), instruction) {
                    continue;
                }
                let after = BlockId(starts.len() as u32);
                starts.push(offset);
                atomics.push(0);
                if let Some(callee) = callee {
                    let summary = summaries.get(&callee).copied().unwrap_or(Summary::UNKNOWN);
                    atomics[segment.index()] |= summary.ahead_of_entry;
                    edges.extend(summary.is_transparent.then_some((segment, after)));
                    calls.push(Call {
                        callee,
                        summary,
                        before: segment,
                        after,
                    });
                }
                segment = after;
            }
            edges.extend(block.successors().map(|target| (segment, target)));
            if block.ends_with(Opcode::Return) || block.ends_with(Opcode::ReturnValue) {
                edges.push((segment, exit));
            }
        }
        let forward = Graph::from_edges(starts.len(), edges.iter().copied());
        Self {
            starts,
            exit,
            atomics,
            backward: forward.reversed(),
            forward,
            calls,
        }
    }

    fn summary(&self) -> Summary {
        let solution = self.solve(Context::default());
        let mut reached = vec![0; self.starts.len()];
        reached[BlockId::ENTRY.index()] = 1;
        propagate(&self.forward, &mut reached);
        Summary {
            ahead_of_entry: solution.ahead[BlockId::ENTRY.index()],
            concurrent_at_exit: solution.concurrent[self.exit.index()],
            is_transparent: reached[self.exit.index()] != 0,
        }
    }

    fn solve(&self, context: Context) -> Solution {
        let mut ahead = self.atomics.clone();
        ahead[self.exit.index()] |= context.ahead_of_exit;
        propagate(&self.backward, &mut ahead);
        let mut concurrent = ahead.clone();
        concurrent[BlockId::ENTRY.index()] |= context.concurrent_at_entry;
        for call in &self.calls {
            concurrent[call.after.index()] |= call.summary.concurrent_at_exit;
        }
        propagate(&self.forward, &mut concurrent);
        Solution { ahead, concurrent }
    }
}

/// Adds the set of each vertex to those of all that it reaches. A set can grow once for each bit, so
/// the time is linear in the size of the graph.
fn propagate(graph: &Graph, sets: &mut [AtomicSet]) {
    let mut pending: Vec<BlockId> = graph.nodes().filter(|it| sets[it.index()] != 0).collect();
    while let Some(from) = pending.pop() {
        for &to in graph.successors(from) {
            let joined = sets[to.index()] | sets[from.index()];
            if std::mem::replace(&mut sets[to.index()], joined) != joined {
                pending.push(to);
            }
        }
    }
}

/// Whether `instruction` is a barrier for which the whole workgroup waits, and which orders the accesses
/// to workgroup memory.
fn separates_intervals(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    let operand = |index: usize| module.integer(instruction.id(index)?).map(|it| it as u32);
    instruction.opcode() == Opcode::ControlBarrier
        && operand(1) == Some(Scope::Workgroup.0)
        && operand(3).is_some_and(|it| it & MemorySemantics::WorkgroupMemory.0 != 0)
}

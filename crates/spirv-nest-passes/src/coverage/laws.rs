//! The relations that hold between the counts of any finished run, and therefore of any sum of
//! runs. A dump that breaks one is refused.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv_nest::{Block, Id, Module, Opcode};

use super::counters::Counters;
use super::map::{BranchRecord, Map};

/// No subgroup has more lanes than a ballot has bits.
const MAX_SUBGROUP_SIZE: u128 = 128;

/// A sum of some counters, minus some others.
#[derive(Clone, Debug, Default)]
struct Sum {
    plus: Vec<u32>,
    minus: Vec<u32>,
}

impl Sum {
    fn add(&mut self, branch: &BranchRecord) {
        self.plus.push(branch.counter);
        self.minus.extend(&branch.minus);
    }

    fn value(&self, count: impl Fn(u32) -> u64) -> i128 {
        let total = |counters: &[u32]| {
            counters
                .iter()
                .map(|&it| i128::from(count(it)))
                .sum::<i128>()
        };
        total(&self.plus) - total(&self.minus)
    }
}

/// What a [`Balance`] adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Flow {
    /// The edges out of a block, which together are taken as often as its terminator runs.
    Out,
    /// The edges into a block.
    In,
    /// The calls of a function, which together run as often as its first block.
    Calls,
}

/// A counter, and a sum that must equal it.
#[derive(Clone, Debug)]
struct Balance {
    flow: Flow,
    label: Id,
    counter: u32,
    sum: Sum,
}

/// The conservation of flow through a module's blocks and calls. The default value has no laws, and
/// so accepts any counts.
#[derive(Clone, Debug, Default)]
pub(super) struct Laws(Vec<Balance>);

impl Laws {
    /// Derives the laws of `module`. `counters` must have a counter after each interruption. `None`
    /// if the map lacks an edge or a block that the module has.
    pub(super) fn new(module: &Module<'_>, map: &Map, counters: &Counters) -> Option<Self> {
        let mut branches: HashMap<Id, Vec<&BranchRecord>> = HashMap::new();
        for branch in &map.branches {
            branches.entry(Id(branch.block)).or_default().push(branch);
        }
        let mut sums: BTreeMap<(Flow, Id), Sum> = BTreeMap::new();
        let roots = roots(module);
        let start_of = |function: Id| {
            let entry = module.function(function)?.blocks().next()?.label();
            (counters.start(entry).is_some() && !roots.contains(&function)).then_some(entry)
        };
        for entry in module.functions().filter_map(|it| start_of(it.id())) {
            sums.insert((Flow::Calls, entry), Sum::default());
        }
        let blocks = module.functions().flat_map(|it| it.blocks());
        for block in blocks.filter(|it| counters.start(it.label()).is_some()) {
            let label = block.label();
            for (call, counter) in counters.instructions(block) {
                let callee = call.id(3).filter(|_| call.opcode() == Opcode::FunctionCall);
                if let Some(entry) = callee.and_then(start_of) {
                    sums.entry((Flow::Calls, entry))
                        .or_default()
                        .plus
                        .push(counter);
                }
            }
            if let Some(target) = only_target(block) {
                (sums.entry((Flow::In, target)).or_default().plus).push(counters.end(label)?);
            } else if block.edges().len() > 0 {
                for branch in branches.get(&label)? {
                    sums.entry((Flow::Out, label)).or_default().add(branch);
                    sums.entry((Flow::In, Id(branch.target)))
                        .or_default()
                        .add(branch);
                }
            }
        }
        let balances = sums.into_iter().map(|((flow, label), sum)| {
            let counter = match flow {
                Flow::Out => counters.end(label)?,
                Flow::In | Flow::Calls => counters.start(label)?,
            };
            Some(Balance {
                flow,
                label,
                counter,
                sum,
            })
        });
        balances.collect::<Option<_>>().map(Self)
    }

    /// Describes the first contradiction in `dump`, which holds the buffer as 64-bit counts.
    pub(super) fn contradiction(
        &self,
        map: &Map,
        counters: &Counters,
        dump: &[u64],
    ) -> Option<String> {
        let count = |counter: u32| dump[map.slot(counter as usize)];
        for block in &map.blocks {
            let (label, mut before) = (Id(block.label), u64::MAX);
            for counter in counters.of(label) {
                let runs = count(counter);
                if runs > before {
                    return Some(format!(
                        "{before} invocations reached an instruction of block {label}, but {runs} went on from it"
                    ));
                }
                before = runs;
                let lanes = map.lanes.then(|| dump[map.slot(counter as usize) + 1]);
                let possible = runs.into()..=MAX_SUBGROUP_SIZE * u128::from(runs);
                if let Some(lanes) = lanes.filter(|&it| !possible.contains(&it.into())) {
                    return Some(format!(
                        "block {label} ran {runs} times, in subgroups of {lanes} lanes in all"
                    ));
                }
            }
        }
        for branch in &map.branches {
            let mut sum = Sum::default();
            sum.add(branch);
            if let taken @ ..0 = sum.value(count) {
                let (block, target) = (Id(branch.block), Id(branch.target));
                return Some(format!("block {block} went to {target} {taken} times"));
            }
        }
        self.0.iter().find_map(|Balance { flow, label, counter, sum }| {
            let (runs, other) = (count(*counter), sum.value(count));
            (i128::from(runs) != other).then(|| match flow {
                Flow::Out => format!("block {label} ended {runs} times, but its branches were taken {other} times"),
                Flow::In => format!("block {label} ran {runs} times, but the branches to it were taken {other} times"),
                Flow::Calls => format!("block {label} ran {runs} times, but its function was called {other} times"),
            })
        })
    }
}

/// The target of all the block's edges, if they have the same one.
fn only_target(block: Block<'_>) -> Option<Id> {
    let mut targets = block.edges().map(|it| it.label());
    targets
        .next()
        .filter(|&first| targets.all(|it| it == first))
}

/// The functions that may run without an `OpFunctionCall`: entry points, exports, and those that
/// another instruction has as an operand. The set also holds ids that are not functions.
fn roots(module: &Module<'_>) -> HashSet<Id> {
    let mut roots = HashSet::new();
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::FunctionCall | Opcode::Name => {}
            // Any word of an unknown instruction may be a function.
            _ if module.operands(instruction).any(|it| it.is_err()) => {
                roots.extend(instruction.words().iter().copied().map(Id));
            }
            _ if module.facts(instruction).is_debug_info() => {}
            _ => {
                let ids = module.operands(instruction).filter_map(|it| it.ok()?.id());
                roots.extend(ids.filter(|&it| module.function(it).is_some()));
            }
        }
    }
    roots
}

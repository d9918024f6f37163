//! Small graphs with arbitrary merge instructions, for the corners of the rules that no generator
//! of structured code would think of.

use fastrand::Rng;
use spirv::Op;

use super::Dice;
use crate::assemble;
use crate::raw::{Block, Inst, Module};

const MAX_BLOCKS: usize = 14;

/// A function of up to seven blocks, whose every branch and merge instruction is drawn at random.
pub fn scribble(seed: u64) -> Vec<u32> {
    let rng = &mut Rng::with_seed(seed);
    let frame = Frame::draw(rng);
    let mut nodes = vec![Node::default(); 2 + rng.below(6)];
    for index in 0..nodes.len() {
        nodes[index] = Node::draw(rng, nodes.len());
    }
    frame.assemble(&nodes)
}

/// Changes a function at random many times, and keeps each change that `accepts` accepts. The
/// function so drifts towards the strangest shapes that `accepts` allows. Half the time, one more
/// change follows that is not checked.
pub fn evolve(seed: u64, mut accepts: impl FnMut(&[u32]) -> bool) -> Vec<u32> {
    let rng = &mut Rng::with_seed(seed);
    let frame = Frame::draw(rng);
    let mut nodes = vec![Node::default()];
    for _ in 0..rng.below(60) {
        let mut changed = nodes.clone();
        (0..1 + rng.below(2)).for_each(|_| change(rng, &mut changed));
        if accepts(&frame.assemble(&changed)) {
            nodes = changed;
        }
    }
    if rng.percent(50) {
        change(rng, &mut nodes);
    }
    frame.assemble(&nodes)
}

/// A block. It returns if it has no targets.
#[derive(Clone, Default)]
struct Node {
    targets: Vec<usize>,
    is_switch: bool,
    /// Nothing, a merge block, or a merge block and a continue target.
    declared: Vec<usize>,
}

impl Node {
    fn draw(rng: &mut Rng, count: usize) -> Self {
        let (targets, is_switch, declared) = rng.pick(&[
            (0, false, 0),
            (1, false, 0),
            (1, false, 0),
            (1, false, 2),
            (2, false, 0),
            (2, false, 1),
            (2, false, 2),
            (1, true, 1),
            (3, true, 1),
            (3, true, 0),
        ]);
        Self {
            targets: (0..targets).map(|_| any_block(rng, count)).collect(),
            is_switch,
            declared: (0..declared).map(|_| any_block(rng, count)).collect(),
        }
    }

    fn to(targets: &[usize], declared: &[usize]) -> Self {
        Self {
            targets: targets.to_vec(),
            is_switch: targets.len() > 2,
            declared: declared.to_vec(),
        }
    }
}

/// A random block. It is seldom the entry, since that would nearly always make the function
/// trivially invalid.
fn any_block(rng: &mut Rng, count: usize) -> usize {
    rng.below(count)
        .max(usize::from(count > 1 && rng.percent(90)))
}

fn change(rng: &mut Rng, nodes: &mut Vec<Node>) {
    let (index, count) = (rng.below(nodes.len()), nodes.len());
    let (other, node) = (any_block(rng, count), &mut nodes[index]);
    let (edges, declared) = (node.targets.len(), node.declared.len());
    match rng.below(12) {
        0..3 if count < MAX_BLOCKS => grow(rng, nodes, index),
        3..6 if edges > 0 => node.targets[rng.below(edges)] = other,
        6 if declared > 0 => node.declared[rng.below(declared)] = other,
        7 | 8 if node.is_switch || edges < 2 => node.targets.insert(rng.below(edges + 1), other),
        9 if edges > 1 => rng.mix(&mut node.targets),
        10 => node.declared.clear(),
        _ => *node = Node::draw(rng, count),
    }
}

/// Puts a piece of valid control flow between the start of a block and its end.
fn grow(rng: &mut Rng, nodes: &mut Vec<Node>, index: usize) {
    let [a, b, c, d] = std::array::from_fn(|step| nodes.len() + step);
    let jump = |target| Node::to(&[target], &[]);
    let piece = match rng.below(6) {
        0 => vec![jump(a)],
        1 => vec![Node::to(&[a, b], &[b]), jump(b)],
        2 => vec![Node::to(&[a, b], &[c]), jump(c), jump(c)],
        3 => vec![Node::to(&[a, b, c], &[d]), jump(d), jump(d), jump(d)],
        4 => vec![jump(a), Node::to(&[a, b], &[b, a])],
        _ => vec![jump(a), Node::to(&[b, d], &[d, c]), jump(c), jump(a)],
    };
    let end = std::mem::replace(&mut nodes[index], piece[0].clone());
    nodes.extend(piece.into_iter().skip(1).chain([end]));
}

/// Everything in a module but the blocks of its function.
struct Frame {
    module: Module,
    condition: u32,
    selector: u32,
    /// Whether blocks are listed as they were made, which may put one before its dominator.
    is_unsorted: bool,
}

impl Frame {
    fn draw(rng: &mut Rng) -> Self {
        let dialect = rng.pick(&[
            "OpCapability Kernel",
            "; version 1.6",
            MAXIMAL,
            "",
            "",
            "",
            "",
            "",
            "",
            "",
        ]);
        let words = assemble::example(&format!("{dialect}\n%entry = OpLabel\nOpReturn"));
        let mut module = Module::parse(&words).expect("it was just assembled");
        module.globals.retain(|inst| inst.op() != Op::Name);
        let undefs: Vec<_> = module
            .globals
            .iter()
            .filter(|it| it.op() == Op::Undef)
            .collect();
        Self {
            condition: undefs[0].id,
            selector: undefs[1].id,
            module,
            is_unsorted: rng.percent(5),
        }
    }

    fn assemble(&self, nodes: &[Node]) -> Vec<u32> {
        let mut module = self.module.clone();
        let mut order: Vec<usize> = (0..nodes.len()).collect();
        if !self.is_unsorted {
            order = breadth_first(nodes);
        }
        module.functions[0].blocks = order.iter().map(|&it| self.block(it, &nodes[it])).collect();
        module.bound += nodes.len() as u32;
        module.assemble()
    }

    fn block(&self, index: usize, node: &Node) -> Block {
        let label = |index: &usize| self.module.bound + *index as u32;
        let mut block = Block::new(label(&index));
        let declared: Vec<u32> = node.declared.iter().map(label).chain([0]).collect();
        match node.declared.len() {
            0 => {}
            1 => block.insts.push(Inst::new(Op::SelectionMerge, &declared)),
            _ => block.insts.push(Inst::new(Op::LoopMerge, &declared)),
        }
        let targets: Vec<u32> = node.targets.iter().map(label).collect();
        block.insts.push(match targets[..] {
            [] => Inst::new(Op::Return, &[]),
            [target] if !node.is_switch => Inst::new(Op::Branch, &[target]),
            [yes, no] if !node.is_switch => {
                Inst::new(Op::BranchConditional, &[self.condition, yes, no])
            }
            _ => {
                let cases = (0..)
                    .zip(&targets[1..])
                    .flat_map(|(literal, &label)| [literal, label]);
                let operands: Vec<u32> = [self.selector, targets[0]]
                    .into_iter()
                    .chain(cases)
                    .collect();
                Inst::new(Op::Switch, &operands)
            }
        });
        block
    }
}

const MAXIMAL: &str = "\
OpExtension \"SPV_KHR_maximal_reconvergence\"
OpExecutionMode %main MaximallyReconvergesKHR";

/// Each node after its dominators, and the dead ones last.
fn breadth_first(nodes: &[Node]) -> Vec<usize> {
    let mut order = vec![0];
    for position in 0.. {
        let Some(&node) = order.get(position) else {
            break;
        };
        for target in &nodes[node].targets {
            if !order.contains(target) {
                order.push(*target);
            }
        }
    }
    let dead: Vec<usize> = (0..nodes.len()).filter(|it| !order.contains(it)).collect();
    [order, dead].concat()
}

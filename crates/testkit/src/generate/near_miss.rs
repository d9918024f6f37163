//! Small changes to a valid function, which may or may not keep it valid.

use fastrand::Rng;
use spirv::Op;

use super::Dice;
use super::graph::{Exit, Graph};
use crate::raw::Function;

/// Adds an edge to the continue target of a loop, which often makes the loop irreducible.
pub(super) fn add_loop_entry(rng: &mut Rng, graph: &mut Graph) {
    let nodes = 0..graph.nodes.len();
    let latches: Vec<usize> = (graph.nodes.iter())
        .filter_map(|it| it.declared.get(1).copied())
        .collect();
    let jumps: Vec<usize> = nodes
        .filter(|&it| graph.nodes[it].exit == Exit::Jump)
        .collect();
    if !jumps.is_empty() {
        let node = &mut graph.nodes[rng.pick(&jumps)];
        node.exit = Exit::Branch;
        node.targets.insert(rng.below(2), rng.pick(&latches));
    }
}

/// Changes one edge or one merge.
pub(super) fn change_graph(rng: &mut Rng, graph: &mut Graph) {
    // Most changes fit only some nodes, so try until one does.
    loop {
        let index = rng.below(graph.nodes.len());
        let (target, second) = (nearby(rng, graph, index), nearby(rng, graph, index));
        let node = &mut graph.nodes[index];
        let (edges, declared) = (node.targets.len(), node.declared.len());
        match (rng.below(16), node.exit) {
            (0..6, _) if edges > 0 => node.targets[rng.below(edges)] = target,
            (6..8, _) if declared > 0 => node.declared[rng.below(declared)] = target,
            (8, _) if declared > 0 => node.declared.clear(),
            (9, Exit::Branch) if declared != 1 => node.declared = vec![target],
            (10, Exit::Jump | Exit::Branch) if declared < 2 => node.declared = vec![target, second],
            (11 | 12, Exit::Jump) => {
                node.exit = Exit::Branch;
                node.targets.insert(rng.below(2), target);
            }
            (11 | 12, Exit::Switch) => node.targets.insert(rng.below(edges + 1), target),
            (13, _) if edges > 1 => node.targets.swap(rng.below(edges - 1), edges - 1),
            (14, Exit::Return | Exit::Unreachable) => {
                node.exit = Exit::Jump;
                node.targets = vec![target];
            }
            (15, Exit::Jump) if declared == 0 => {
                node.exit = Exit::Return;
                node.targets.clear();
            }
            _ => continue,
        }
        return;
    }
}

/// A node that is likely to be related to `index`: nodes are numbered as their constructs open.
fn nearby(rng: &mut Rng, graph: &Graph, index: usize) -> usize {
    let count = graph.nodes.len();
    let declared: Vec<usize> = graph.nodes[..=index]
        .iter()
        .flat_map(|node| node.declared.clone())
        .collect();
    match rng.below(4) {
        0 => rng.below(count),
        1 if !declared.is_empty() => rng.pick(&declared),
        _ => (index + rng.below(9))
            .saturating_sub(4)
            .max(1)
            .min(count - 1),
    }
}

/// Changes one block position, phi pair or edge, and leaves the values as they are.
pub(super) fn change_function(rng: &mut Rng, function: &mut Function) {
    let count = function.blocks.len();
    loop {
        let (index, other) = (rng.below(count), rng.below(count));
        let other_label = function.blocks[other].label;
        let other_value = function.blocks[other]
            .insts
            .iter()
            .map(|inst| (inst.ty, inst.id))
            .rfind(|&(ty, _)| ty != 0);
        let block = &mut function.blocks[index];
        let slots: Vec<usize> = block.target_slots().collect();
        let phi = block
            .insts
            .iter_mut()
            .find(|inst| inst.op() == Op::Phi && !inst.args.is_empty());
        let pair = phi
            .as_ref()
            .map_or(0, |phi| 2 * rng.below(phi.pairs().len()));
        match (rng.below(10), phi, other_value) {
            (0 | 1, ..) => {
                let block = function.blocks.remove(index);
                function.blocks.insert(other, block);
            }
            (2, ..) if !slots.is_empty() => {
                block.terminator_mut().args[rng.pick(&slots)] = other_label
            }
            (3, Some(phi), _) => drop(phi.args.drain(pair..pair + 2)),
            (4, Some(phi), _) => phi.args.extend([phi.args[pair], other_label]),
            (5, Some(phi), _) => phi.args[pair + 1] = other_label,
            (6.., Some(phi), Some((_, value))) => phi.args[pair] = value,
            _ => continue,
        }
        return;
    }
}

//! Generates a random graph that obeys no rule of structure.

use fastrand::Rng;

use super::graph::{Exit, Graph, Node};
use super::{Config, Dice};

pub(super) fn graph(rng: &mut Rng, config: &Config, size: usize) -> Graph {
    // Each graph has its own style: how far its edges reach, and what percentage lead backwards.
    let reach = rng.pick(&[2, 3, 5, 10, size]);
    let backward = rng.pick(&[0, 5, 15, 40]);
    let mut nodes = vec![Node::default(); size];
    let mut entered = vec![false; size];
    for index in 0..size - 1 {
        let must_go_on = !entered[index + 1] && rng.percent(97);
        let (exit, count) = match rng.below(100) {
            0..10 if !must_go_on => (Exit::Return, 0),
            10 if !must_go_on => (Exit::Unreachable, 0),
            ..35 => (Exit::Jump, 1),
            35..88 => (Exit::Branch, 2),
            _ => (Exit::Switch, 1 + rng.below(6)),
        };
        let backward = if count == 1 { backward / 2 } else { backward };
        let mut target = || match index > 0 && rng.percent(backward) {
            true => index - rng.below(reach.min(index)),
            false => index + 1 + rng.below(reach.min(size - 1 - index)),
        };
        let mut targets: Vec<usize> = (0..count).map(|_| target()).collect();
        if must_go_on && !targets.contains(&(index + 1)) {
            targets[rng.below(count)] = index + 1;
        }
        targets.iter().for_each(|&target| entered[target] = true);
        nodes[index] = Node {
            exit,
            targets,
            declared: Vec::new(),
        };
        nodes[index].thin_out_equal_labels(config.allows_equal_labels() && rng.percent(20));
    }
    nodes[size - 1].exit = Exit::Return;
    Graph { nodes }
}

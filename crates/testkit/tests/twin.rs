//! The twin, compared with trees that were worked out by hand from the definitions.

use testkit::generate::{self, Config};
use testkit::raw::Module;
use testkit::twin::{self, EdgeKind, Node, Values};
use testkit::{damage, shapes};

/// A region as nested brackets, with the first letter of each edge's kind.
fn outline(region: &[Node]) -> String {
    let block = |block: &twin::Block| -> String {
        let letters = block
            .edges
            .iter()
            .map(|edge| format!("{:?}", edge.kind).remove(0));
        letters.chain(['.']).collect()
    };
    let node = |node: &Node| match node {
        Node::Block(node) => block(node),
        Node::If(node) | Node::Switch(node) => {
            let arms: Vec<_> = node.arms.iter().map(|arm| outline(arm)).collect();
            format!("{}({})", block(&node.header), arms.join("|"))
        }
        Node::Loop(node) => format!("[{}|{}]", outline(&node.body), outline(&node.continuing)),
    };
    region.iter().map(node).collect()
}

#[test]
fn shapes_nest_as_written() {
    for (words, expected) in [
        (shapes::nest(2), "AA.(AA.(E.|E.)E.|E.)."),
        (shapes::falling_cases(3), "EAAA.(A.|A.|E.)."),
        (shapes::loop_breaks(1), "N.[NE.AE.(E.)C.|R.]."),
        (shapes::loop_nest(2), "N.[NE.N.[NE.C.|R.]C.|R.]."),
    ] {
        assert_eq!(outline(&twin::trees(&words)[0].body), expected);
    }
}

#[test]
fn arms_follow_fallthrough_before_operand_order() {
    let words = damage::edit(&shapes::falling_cases(3), |module| {
        // The last case becomes the default, which is the first operand.
        let switch = module.functions[0].blocks[0].terminator_mut();
        switch.args[1] = switch.args[7];
    });
    assert_eq!(outline(&twin::trees(&words)[0].body), "AAAA.(A.|A.|E.).");
}

#[test]
fn a_body_value_escapes_and_crosses() {
    let (mut counter, mut sum) = (0, 0);
    let words = damage::edit(&shapes::loop_breaks(1), |module| {
        let blocks = &mut module.functions[0].blocks;
        (counter, sum) = (blocks[1].insts[0].id, blocks[4].insts[0].id);
        // Store the counter itself, not the merge block's phi.
        blocks[6].insts[2].args[1] = counter;
    });
    let Node::Loop(node) = &twin::trees(&words)[0].body[1] else {
        panic!("no loop")
    };
    let next = Module::parse(&words).unwrap().functions[0].blocks[5].insts[0].id;
    assert_eq!(twin::blocks(&node.continuing)[0].edges[0].args, [next]);
    assert_eq!(
        node.values,
        Some(Values {
            escapes: vec![counter],
            crossing: vec![sum]
        })
    );
}

#[test]
fn generated_trees_hold_each_block_once_and_only_repeats_lead_back() {
    for seed in 0..200 {
        let words = generate::valid(seed, &Config::default());
        for (tree, function) in twin::trees(&words)
            .iter()
            .zip(Module::parse(&words).unwrap().functions)
        {
            let mut seen = tree.detached.clone();
            for block in twin::blocks(&tree.body) {
                assert!(!seen.contains(&block.label), "seed {seed}");
                seen.push(block.label);
                for edge in &block.edges {
                    assert_eq!(
                        seen.contains(&edge.to),
                        edge.kind == EdgeKind::Repeat,
                        "seed {seed}"
                    );
                }
            }
            assert_eq!(seen.len(), function.blocks.len(), "seed {seed}");
        }
    }
}

//! The different views of a tree agree, and valid but surprising control flow gets a tree.

use std::collections::HashSet;

use spirv_nest::{
    Block, Construct, ControlFlowStructurizer, EdgeKind, Escapes, Event, Id, Module, Node,
    ReadError, Region, RegionTree, StructureError, TreeData,
};
use testkit::generate::{self, Config};

use crate::support::{assert_trees, first_tree, function, number, read, tree};

#[track_caller]
fn assert_tree(body: &str, expected: &str) {
    assert_trees(&read(&function(body)), &number, expected);
}

fn for_generated_trees(test: impl Fn(&RegionTree<'_>)) {
    for seed in 0..200 {
        let words = generate::valid(seed, &Config::default());
        read(&words).functions().for_each(|it| test(&tree(it)));
    }
}

/// The events of a walk, by recursion over regions and nodes.
fn descend<'t>(tree: &RegionTree<'_>, region: Region<'t>, events: &mut Vec<Event<'t>>) {
    events.push(Event::EnterRegion(region));
    for node in region.nodes() {
        assert_eq!(tree.node(node.id()).map(Node::id), Some(node.id()));
        match node {
            Node::Block(block) => events.push(Event::Block(block)),
            Node::Construct(construct) => {
                events.push(Event::EnterConstruct(construct));
                if construct.merge_info().continue_target().is_none() {
                    events.push(Event::Block(construct.header()));
                }
                construct.regions().for_each(|it| descend(tree, it, events));
                events.push(Event::LeaveConstruct(construct));
            }
            _ => unreachable!(),
        }
    }
    events.push(Event::LeaveRegion(region));
}

#[test]
fn a_walk_visits_what_regions_and_nodes_hold() {
    for_generated_trees(|tree| {
        let mut events = Vec::new();
        descend(tree, tree.body(), &mut events);
        assert_eq!(
            format!("{:?}", Vec::from_iter(tree.walk())),
            format!("{events:?}")
        );
    });
}

#[test]
fn blocks_and_constructs_know_what_is_around_them() {
    for_generated_trees(|tree| {
        let (mut constructs, mut around) = (Vec::new(), Vec::new());
        for event in tree.walk() {
            match event {
                Event::EnterRegion(_) => around.push(constructs.last().copied()),
                Event::LeaveRegion(_) => drop(around.pop()),
                Event::EnterConstruct(construct) => {
                    assert_eq!(
                        construct.parent().map(Construct::id),
                        constructs.last().copied()
                    );
                    constructs.push(construct.id());
                }
                Event::LeaveConstruct(_) => drop(constructs.pop()),
                Event::Block(block) => {
                    let found = tree.construct_around(block.id()).map(Construct::id);
                    assert_eq!(Some(&found), around.last());
                }
                _ => unreachable!(),
            }
        }
    });
}

#[test]
fn an_edge_gives_its_construct() {
    for_generated_trees(|tree| {
        for edge in tree.function().blocks().flat_map(|block| block.edges()) {
            let target = edge.target().map(|block| block.id());
            let (kind, construct) = (tree.edge_kind(edge), tree.edge_construct(edge));
            let Some(construct) = construct else {
                assert!(matches!(kind, None | Some(EdgeKind::Next)), "{edge:?}");
                continue;
            };
            let mut starts = construct
                .regions()
                .map(|it| it.first_block().map(|it| it.id()));
            match kind.unwrap() {
                EdgeKind::Repeat => assert_eq!(Some(construct.header().id()), target),
                EdgeKind::Continue => assert_eq!(construct.merge_info().continue_target(), target),
                EdgeKind::Exit => assert_eq!(Some(construct.merge_block().id()), target),
                EdgeKind::Arm => assert!(starts.any(|start| start == target), "{edge:?}"),
                other => panic!("{edge:?} is {other:?}, yet has a construct"),
            }
        }
    });
}

#[test]
fn an_early_join_is_an_arm_that_nothing_selects() {
    assert_tree(
        "10: SelectionMerge 14 0; BranchConditional 5 11 12;
         11: Branch 13; 12: Branch 13; 13: Branch 14; 14: Return",
        "{ if 10 [arm 11, arm 12] { true: 11 [arm 13] } { false: 12 [arm 13] } { : 13 [exit 14] }
           14 [] }",
    );
}

#[test]
fn an_arm_comes_before_the_one_that_it_enters() {
    assert_tree(
        "10: SelectionMerge 13 0; BranchConditional 5 11 12;
         12: Undef 3 20; Branch 11; 11: IAdd 3 21 20 20; Branch 13; 13: Return",
        "{ if 10 [arm 11, arm 12] { false: 12 [arm 11] } { true: 11 [exit 13] } crossing(20)
           13 [] }",
    );
}

#[test]
fn both_labels_may_name_one_block() {
    assert_tree(
        "10: SelectionMerge 13 0; BranchConditional 5 11 11;
         11: Phi 3 20 6 10; BranchConditional 5 12 12; 12: Branch 13; 13: Return",
        "{ if 10 [arm 11(6), arm 11(6)] { : 11(20) [next 12, next 12] 12 [exit 13] } 13 [] }",
    );
}

#[test]
fn a_switch_needs_no_case() {
    assert_tree(
        "10: SelectionMerge 12 0; Switch 6 11; 11: Branch 12; 12: Return",
        "{ switch 10 [arm 11] { default: 11 [exit 12] } 12 [] }",
    );
}

#[test]
fn switches_of_both_widths_share_a_function() {
    assert_tree(
        "10: SelectionMerge 12 0; Switch 7 12 1 2 11 3 4 11; 11: Branch 12;
         12: UConvert 3 20 7; SelectionMerge 14 0; Switch 20 14 1 13 2 13 3 13; 13: Branch 14;
         14: UConvert 4 21 6; SelectionMerge 16 0; Switch 21 15 0 1 15; 15: Branch 16; 16: Return",
        "{ switch 10 [exit 12, arm 11, arm 11] { 0x200000001 0x400000003: 11 [exit 12] }
           switch 12 [exit 14, arm 13, arm 13, arm 13] { 0x1 0x2 0x3: 13 [exit 14] }
           switch 14 [arm 15, arm 15] { default 0x100000000: 15 [exit 16] }
           16 [] }",
    );
}

#[test]
fn detached_blocks_stand_beside_the_tree_and_use_nothing() {
    let words = function(
        "10: SelectionMerge 13 0; BranchConditional 5 11 13; 11: Undef 3 20; Branch 12;
         12: Phi 3 21 6 11 20 14; Branch 13; 13: Return; 14: Branch 12",
    );
    let module = read(&words);
    let expected = "{ if 10 [arm 11, exit 13] { true: 11 [next 12(6)] 12(21) [exit 13] } 13 [] }";
    assert_trees(&module, &number, expected);
    let tree = first_tree(&module);
    let edges: Vec<_> = tree.detached().flat_map(|block| block.edges()).collect();
    assert_eq!(format!("{edges:?}"), "[Edge(%14 -> %12)]");
    assert_eq!(
        (edges[0].args(), tree.edge_kind(edges[0])),
        (&[Id(20)][..], None)
    );
}

#[test]
fn a_tree_outlives_the_input_and_joins_only_its_own_module() {
    let bytes = testkit::fixture("cases/loop-left-only-by-return.spv");
    let stranger = Module::from_bytes(&bytes).unwrap().into_owned();
    let module = Module::from_bytes(&bytes).unwrap();
    let part = |tree: RegionTree<'_>| (tree.to_string(), tree.into_data());
    let parted: Vec<_> = module.functions().map(tree).map(part).collect();
    let module = module.into_owned();
    drop(bytes);
    assert_eq!(parted.len(), 2);
    for (text, data) in parted {
        assert_eq!(data.join(&module).unwrap().to_string(), text);
        assert_eq!(data.join(&module.clone()).unwrap().to_string(), text);
        assert!(data.join(&stranger).is_none());
    }
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Module<'_>, RegionTree<'_>, TreeData, Escapes)>();
    crosses_threads::<(ControlFlowStructurizer, ReadError, StructureError)>();
};

#[test]
fn blocks_exits_and_predecessors_agree_with_the_walk() {
    fn walked<'t>(region: Region<'t>) -> impl Iterator<Item = Block<'t>> {
        region.walk().filter_map(|event| match event {
            Event::Block(block) => Some(block),
            _ => None,
        })
    }
    for_generated_trees(|tree| {
        let function = tree.function();
        for event in tree.walk() {
            match event {
                Event::EnterRegion(region) => assert!(region.blocks().eq(walked(region))),
                Event::EnterConstruct(construct) => {
                    let mut blocks = vec![construct.header()];
                    blocks.extend(construct.regions().flat_map(walked));
                    blocks.dedup();
                    assert!(construct.blocks().eq(blocks.iter().copied()));
                    let edges = blocks.iter().flat_map(|it| it.edges());
                    assert!(
                        construct
                            .exits()
                            .eq(edges.filter(|it| !blocks.contains(&it.target().unwrap())))
                    );
                }
                Event::Block(block) => {
                    let edges = function.blocks().flat_map(Block::edges);
                    assert!(
                        block
                            .incoming()
                            .eq(edges.filter(|it| it.target() == Some(block)))
                    );
                    let enters =
                        |source: &Block<'_>| source.edges().any(|it| it.target() == Some(block));
                    assert!(block.predecessors().eq(function.blocks().filter(enters)));
                    let mut own = block.instructions().chain(block.terminator());
                    assert!(own.all(|it| function.module().block_of(it) == Some(block)));
                }
                _ => {}
            }
        }
        #[allow(clippy::mutable_key_type, reason = "no hash looks at the lazy indexes")]
        let events: HashSet<_> = tree.walk().collect();
        assert_eq!(
            events.len(),
            tree.walk().count(),
            "each event is unlike the others"
        );
        assert!(tree.clone().walk().all(|it| events.contains(&it)));
    });
}

#[test]
fn a_tree_does_not_answer_for_another_function() {
    let body =
        "10: SelectionMerge 12 0; BranchConditional 5 11 12; 11: IAdd 3 30 6 6; Return; 12: Return";
    let other = "20: SelectionMerge 22 0; BranchConditional 5 21 22; 21: Return; 22: Return";
    let words = function(&format!("{body}; FunctionEnd; Function 1 19 0 8; {other}"));
    let (module, copy) = (read(&words), read(&words));
    let first_edge = |function| {
        spirv_nest::Function::blocks(function)
            .flat_map(Block::edges)
            .next()
            .unwrap()
    };
    let tree = first_tree(&module);
    assert_eq!(
        tree.edge_kind(first_edge(tree.function())),
        Some(EdgeKind::Arm)
    );
    for function in [module.functions().nth(1), copy.functions().next()] {
        let edge = first_edge(function.unwrap());
        assert_eq!(
            (tree.edge_kind(edge), tree.edge_construct(edge)),
            (None, None)
        );
    }
}

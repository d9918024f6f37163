//! The structurizer, escapes and crossing values agree with the twin, which is the test kit's slow
//! reference implementation.

use spirv_nest::{Block, ConstructKind, EdgeKind, Escapes, Id, Module, Node, Region, RegionTree};
use testkit::generate::{self, Config};
use testkit::twin;

use crate::support::{read, tree};

/// Converts a tree to the twin's types.
struct Translator<'t> {
    tree: &'t RegionTree<'t>,
    escapes: Option<Escapes>,
}

impl Translator<'_> {
    fn region(&self, region: Region<'_>) -> twin::Region {
        region.nodes().map(|node| self.node(node)).collect()
    }

    fn node(&self, node: Node<'_>) -> twin::Node {
        let construct = match node {
            Node::Block(block) => return twin::Node::Block(self.block(block)),
            Node::Construct(construct) => construct,
            _ => unreachable!(),
        };
        let merge = construct.merge_block().label().0;
        let regions: Vec<_> = construct.regions().map(|it| self.region(it)).collect();
        let values = self.escapes.as_ref().map(|found| twin::Values {
            escapes: numbers(found.escaping(construct)),
            crossing: numbers(found.crossing(construct)),
        });
        if let Some(target) = construct.merge_info().continue_target() {
            let [body, continuing] = regions.try_into().unwrap();
            let continue_target = self.tree.function().block(target).label().0;
            return twin::Node::Loop(twin::Loop {
                body,
                continuing,
                merge,
                continue_target,
                values,
            });
        }
        let header = self.block(construct.header());
        let selection = twin::Selection {
            header,
            arms: regions,
            merge,
            values,
        };
        match construct.kind() {
            ConstructKind::If => twin::Node::If(selection),
            _ => twin::Node::Switch(selection),
        }
    }

    fn block(&self, block: Block<'_>) -> twin::Block {
        let edges = block.edges().map(|edge| twin::Edge {
            to: edge.label().0,
            kind: match self.tree.edge_kind(edge).unwrap() {
                EdgeKind::Repeat => twin::EdgeKind::Repeat,
                EdgeKind::Continue => twin::EdgeKind::Continue,
                EdgeKind::Exit => twin::EdgeKind::Exit,
                EdgeKind::Arm => twin::EdgeKind::Arm,
                _ => twin::EdgeKind::Next,
            },
            args: numbers(edge.args()),
        });
        twin::Block {
            label: block.label().0,
            params: block.params().map(|param| param.id().0).collect(),
            edges: edges.collect(),
        }
    }
}

fn numbers(ids: &[Id]) -> Vec<u32> {
    ids.iter().map(|id| id.0).collect()
}

fn trees(module: &Module<'_>) -> Vec<twin::Tree> {
    let translate = |tree: RegionTree<'_>| {
        let escapes = tree.escapes().ok();
        twin::Tree {
            id: tree.function().id().0,
            body: Translator {
                tree: &tree,
                escapes,
            }
            .region(tree.body()),
            detached: tree.detached().map(|block| block.label().0).collect(),
        }
    };
    module.functions().map(tree).map(translate).collect()
}

#[test]
fn generated_shaders() {
    let large = Config {
        max_blocks: 150,
        max_depth: 12,
        ..Config::default()
    };
    for (config, seeds) in [(Config::default(), 0..1000), (large, 1000..1050)] {
        for seed in seeds {
            let words = generate::valid(seed, &config);
            assert_eq!(trees(&read(&words)), twin::trees(&words), "seed {seed}");
        }
    }
}

#[test]
fn realistic_shaders() {
    let files = testkit::spv_files(testkit::fixture_path("shaders"));
    assert!(!files.is_empty());
    for path in files {
        let words = testkit::to_words(&std::fs::read(&path).unwrap());
        assert_eq!(trees(&read(&words)), twin::trees(&words), "{path:?}");
    }
}

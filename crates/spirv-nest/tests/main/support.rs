//! Small modules from text, and trees as text.
//!
//! The notation here gives every word as it is, for tests of malformed input and of exact ids and
//! offsets. Well-formed examples with named ids come from [`testkit::assemble`].

use rspirv::grammar::INSTRUCTION_TABLE;
use spirv_nest::{
    Block, ControlFlowStructurizer, Function, Id, Module, Node, Region, RegionKind, RegionTree,
};

/// A module with one function, %9, whose instructions are `body`.
///
/// `10: Branch 11; 11: Return` is two blocks. Each instruction is an opcode's name or number and
/// then its words. %2 is `bool`, %3 is `u32` and %4 is `u64`; %5, %6 and %7 are values of those.
pub(crate) fn function(body: &str) -> Vec<u32> {
    assemble(&format!(
        "Capability 1; MemoryModel 0 1; TypeVoid 1; TypeBool 2; TypeInt 3 32 0; TypeInt 4 64 0;
         Undef 2 5; Undef 3 6; Undef 4 7; TypeFunction 8 1; Function 1 9 0 8; {body}; FunctionEnd"
    ))
}

/// A header, and instructions in the notation of [`function`].
pub(crate) fn assemble(text: &str) -> Vec<u32> {
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0300, 0, 100, 0];
    for mut instruction in text.split(';') {
        if let Some((label, rest)) = instruction.split_once(':') {
            words.extend(encode(&format!("Label {label}")));
            instruction = rest;
        }
        words.extend(encode(instruction));
    }
    words
}

fn encode(instruction: &str) -> Vec<u32> {
    let mut tokens = instruction.split_whitespace();
    let name = tokens.next().expect("an opcode");
    let known = INSTRUCTION_TABLE.iter().find(|entry| entry.opname == name);
    let opcode = known.map_or_else(|| name.parse().expect(name), |entry| entry.opcode as u32);
    let operands: Vec<u32> = tokens.map(|word| word.parse().expect(word)).collect();
    [vec![(operands.len() as u32 + 1) << 16 | opcode], operands].concat()
}

/// Reads words, and asserts that they are written back unchanged.
#[track_caller]
pub(crate) fn read(words: &[u32]) -> Module<'_> {
    let module = Module::from_words(words).unwrap();
    assert!(module.to_words() == words, "written back differently");
    module
}

#[track_caller]
pub(crate) fn tree(function: Function<'_>) -> RegionTree<'_> {
    let tree = ControlFlowStructurizer::new().structurize(function);
    tree.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub(crate) fn first_tree<'m>(module: &'m Module<'m>) -> RegionTree<'m> {
    tree(module.functions().next().unwrap())
}

/// The id of what an [example](testkit::assemble::example) calls `%name`.
#[track_caller]
pub(crate) fn named(module: &Module<'_>, name: &str) -> Id {
    let mut ids = (1..module.id_bound()).map(Id);
    ids.find(|&id| module.name(id) == Some(name)).expect(name)
}

pub(crate) fn fixture(name: &str) -> Module<'static> {
    let bytes = testkit::fixture(name);
    Module::from_bytes(&bytes).unwrap().into_owned()
}

/// Runs `work` on a stack of 256 KiB.
pub(crate) fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(work)
        .unwrap()
        .join()
        .unwrap();
}

/// Asserts that the trees of a module match `expected`, ignoring white space.
///
/// A block is `label(params) [kind target(args), ..]`. An arm starts with what selects it. A
/// construct ends with its escapes and crossing values, if it has any.
#[track_caller]
pub(crate) fn assert_trees(module: &Module<'_>, name: &dyn Fn(Id) -> String, expected: &str) {
    let sketches = module.functions().map(|function| {
        let tree = &tree(function);
        Sketch { tree, name }.region(tree.body())
    });
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(squeeze(&join(sketches, " ")), squeeze(expected));
}

/// Names an id by its number.
pub(crate) fn number(id: Id) -> String {
    id.0.to_string()
}

struct Sketch<'s> {
    tree: &'s RegionTree<'s>,
    name: &'s dyn Fn(Id) -> String,
}

impl Sketch<'_> {
    fn region(&self, region: Region<'_>) -> String {
        let truth = region.truth().map(|truth| truth.to_string());
        let default = region.is_default().then(|| "default".to_owned());
        let literals = region.literals().map(|literal| format!("{literal:#x}"));
        let selectors = join(truth.into_iter().chain(default).chain(literals), " ");
        let colon = if region.kind() == RegionKind::Arm {
            ":"
        } else {
            ""
        };
        let nodes = join(region.nodes().map(|node| self.node(node)), " ");
        format!("{{ {selectors}{colon} {nodes} }}")
    }

    fn node(&self, node: Node<'_>) -> String {
        let construct = match node {
            Node::Block(block) => return self.block(block),
            Node::Construct(construct) => construct,
            _ => unreachable!(),
        };
        let mut parts = vec![construct.kind().name().to_owned()];
        if construct.merge_info().continue_target().is_none() {
            parts.push(self.block(construct.header()));
        }
        parts.extend(construct.regions().map(|region| self.region(region)));
        match self.tree.escapes() {
            Ok(found) => parts.extend([
                self.list("escapes", found.escaping(construct)),
                self.list("crossing", found.crossing(construct)),
            ]),
            Err(_) => parts.push("escapes?".to_owned()),
        }
        parts.join(" ")
    }

    fn block(&self, block: Block<'_>) -> String {
        let params: Vec<_> = block.params().map(|param| param.id()).collect();
        let edges = block.edges().map(|edge| {
            let kind = self.tree.edge_kind(edge).unwrap().name();
            format!("{kind} {}", self.call(edge.label(), edge.args()))
        });
        format!(
            "{} [{}]",
            self.call(block.label(), &params),
            join(edges, ", ")
        )
    }

    fn call(&self, label: Id, ids: &[Id]) -> String {
        (self.name)(label) + &self.list("", ids)
    }

    fn list(&self, title: &str, ids: &[Id]) -> String {
        if ids.is_empty() {
            return String::new();
        }
        format!("{title}({})", join(ids.iter().copied().map(self.name), " "))
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

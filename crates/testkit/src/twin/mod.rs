//! The twin of the structurizer: a slow, obvious implementation to compare it with.
//!
//! It reads the region tree off the structural dominator tree, takes quadratic time and recurses on
//! nesting. It is defined only for valid shaders, and may panic on others. Ids are the module's.

mod closed;
mod escapes;
mod regions;

pub use closed::closed_form;

use crate::raw::Module;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    /// The function's id.
    pub id: u32,
    pub body: Region,
    /// The labels that are not structurally reachable, in listing order.
    pub detached: Vec<u32>,
}

pub type Region = Vec<Node>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Block(Block),
    If(Selection),
    Switch(Selection),
    Loop(Loop),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub label: u32,
    pub params: Vec<u32>,
    /// One for each label operand, in operand order.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: u32,
    pub kind: EdgeKind,
    pub args: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    Repeat,
    Continue,
    Exit,
    Arm,
    Next,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub header: Block,
    pub arms: Vec<Region>,
    pub merge: u32,
    pub values: Option<Values>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub body: Region,
    pub continuing: Region,
    pub merge: u32,
    pub continue_target: u32,
    pub values: Option<Values>,
}

/// The values that leave a construct's regions without a phi, ascending. No construct has them if
/// the function's tree holds an unknown opcode.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values {
    /// Defined inside the construct and used outside it.
    pub escapes: Vec<u32>,
    /// Defined in one of its regions and used in another.
    pub crossing: Vec<u32>,
}

/// The tree of each function that has a body.
pub fn trees(words: &[u32]) -> Vec<Tree> {
    let module = Module::parse(words).expect("the words are a module");
    let functions = module
        .functions
        .iter()
        .filter(|function| !function.blocks.is_empty());
    functions
        .map(|function| regions::tree(&module, function))
        .collect()
}

/// Every block of a region, at any depth, in order.
pub fn blocks(region: &[Node]) -> Vec<&Block> {
    let mut found = Vec::new();
    for node in region {
        match node {
            Node::Block(block) => found.push(block),
            Node::If(selection) | Node::Switch(selection) => {
                found.push(&selection.header);
                found.extend(selection.arms.iter().flat_map(|arm| blocks(arm)));
            }
            Node::Loop(node) => {
                found.extend([blocks(&node.body), blocks(&node.continuing)].concat())
            }
        }
    }
    found
}

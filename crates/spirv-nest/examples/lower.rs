//! Prints each function as typed source text without a goto, as a back end would.
//!
//!     cargo run --example lower -- IN
//!
//! The text reads like Rust. A block's parameters are variables that its edges assign, and each jump is
//! a `break` or a `continue`. This recurses, to be short; `RegionTree::walk` does not.

use std::collections::{BTreeSet, HashSet};
use std::error::Error;

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    Block, Construct, ConstructKind, ControlFlowStructurizer, Edge, EdgeKind, Event, Id,
    Instruction, Module, Node, Opcode, Region, RegionTree, Type,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let [_, input] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: lower IN".into());
    };
    let bytes = std::fs::read(input)?;
    print!("{}", lower(&Module::from_bytes(&bytes)?)?);
    Ok(())
}

pub(crate) fn lower(module: &Module) -> Result<String> {
    // A kernel need not be structured. A valid shader comes back as it is.
    let module = spirv_nest::restructure(module)?.into_module();
    let mut text = String::new();
    for function in module.functions() {
        let tree = ControlFlowStructurizer::new().structurize(function)?;
        let mut lowering = Lowering {
            module: &module,
            tree: &tree,
            cfg: Cfg::new(function),
            hoisted: hoisted(&tree)?,
            targeted: HashSet::new(),
        };
        text += &lowering.function()?;
    }
    Ok(text)
}

/// The values that no scope of the text could hold: parameters, and those used beyond their region.
fn hoisted(tree: &RegionTree) -> Result<BTreeSet<Id>> {
    let (escapes, mut values) = (tree.escapes()?, BTreeSet::new());
    for event in tree.walk() {
        match event {
            Event::Block(block) => values.extend(block.params().map(|it| it.id())),
            Event::EnterConstruct(it) => {
                values.extend([escapes.escaping(it), escapes.crossing(it)].concat())
            }
            _ => {}
        }
    }
    Ok(values)
}

/// Each `next` is the label of the block that runs when control falls off the end of the text.
struct Lowering<'t> {
    module: &'t Module<'t>,
    tree: &'t RegionTree<'t>,
    cfg: Cfg,
    hoisted: BTreeSet<Id>,
    /// The labels that a `break` has named so far.
    targeted: HashSet<Id>,
}

impl<'t> Lowering<'t> {
    fn function(&mut self) -> Result<String> {
        let function = self.tree.function();
        let params = list(function.params().map(|it| self.declare(it.id())));
        let result = function.return_type().map_or("?".into(), |it| self.ty(it));
        let declare = |&id: &Id| format!("let mut {};\n", self.declare(id));
        let variables: String = self.hoisted.iter().map(declare).collect();
        let body = braces(variables + &self.region(self.tree.body(), None)?);
        Ok(format!(
            "fn {}({params}) -> {result} {body}",
            self.value(function.id())
        ))
    }

    fn region(&mut self, region: Region<'t>, next: Option<Id>) -> Result<String> {
        let (mut text, mut nodes) = (String::new(), region.nodes().peekable());
        while let Some(node) = nodes.next() {
            text += &match node {
                // Code that cannot run may use any value, in scope or not.
                Node::Construct(it) if !self.cfg.is_reachable(it.header().id()) => break,
                Node::Block(it) if !self.cfg.is_reachable(it.id()) => break,
                Node::Construct(it) if it.kind() == ConstructKind::Loop => self.repetition(it)?,
                Node::Construct(it) => self.selection(it)?,
                Node::Block(block) => {
                    let next = next.filter(|_| nodes.peek().is_none());
                    self.statements(block)? + &self.terminator(block, &[], next)?
                }
                _ => return Err("a node of an unknown kind".into()),
            };
        }
        Ok(text)
    }

    fn repetition(&mut self, construct: Construct<'t>) -> Result<String> {
        let (header, mut text) = (construct.header().label(), String::new());
        if let [body, continuing] = construct.regions().collect::<Vec<_>>()[..] {
            let target = continuing.first_block().map_or(header, Block::label);
            let body = self.region(body, Some(target))?;
            text = self.labelled(target, body) + &self.region(continuing, Some(header))?;
        }
        let merge = construct.merge_block().label();
        self.targeted.remove(&merge);
        Ok(format!("'b{}: loop {}", merge.0, braces(text)))
    }

    /// An arm that only the header enters stands in the header's branch. Each other follows a
    /// labelled block, which its edges break from.
    fn selection(&mut self, construct: Construct<'t>) -> Result<String> {
        let (header, merge) = (construct.header(), construct.merge_block().label());
        let is_private = |arm: &Region| {
            arm.first_block()
                .is_some_and(|it| it.predecessors().eq([header]))
        };
        let (private, shared): (Vec<_>, Vec<_>) = construct.regions().partition(is_private);
        let starts = shared.iter().filter_map(|arm| arm.first_block());
        let labels: Vec<Id> = starts.map(Block::label).chain([merge]).collect();

        let mut text = self.terminator(header, &private, Some(labels[0]))?;
        for (&arm, labels) in shared.iter().zip(labels.windows(2)) {
            text = self.labelled(labels[0], text) + &self.region(arm, Some(labels[1]))?;
        }
        Ok(self.statements(header)? + &self.labelled(merge, text))
    }

    fn terminator(
        &mut self,
        block: Block<'t>,
        arms: &[Region<'t>],
        next: Option<Id>,
    ) -> Result<String> {
        let terminator = block.terminator().ok_or("a block without a terminator")?;
        // Edges with one target pass the same arguments, and share their text.
        let mut ways: Vec<(Vec<Edge>, String)> = Vec::new();
        for edge in block.edges() {
            match ways.iter_mut().find(|way| way.0[0].label() == edge.label()) {
                Some(way) => way.0.push(edge),
                None => ways.push((vec![edge], self.edge(edge, arms, next)?)),
            }
        }
        let condition = block
            .condition()
            .map(|it| self.value(it))
            .unwrap_or_default();
        Ok(match &ways[..] {
            [] => format!("return {};\n", self.operation(terminator)?),
            [(_, only)] => only.clone(),
            [(_, yes), (_, no)] if terminator.opcode() == Opcode::BranchConditional => {
                let otherwise = format!(" else {}", braces(no.clone()));
                let otherwise = if no.is_empty() { "\n" } else { &otherwise };
                format!(
                    "if {condition} {}{otherwise}",
                    braces(yes.clone()).trim_end()
                )
            }
            [(_, default), cases @ ..] => {
                let mut text = String::new();
                for (edges, body) in cases {
                    let literals = edges.iter().filter_map(|it| Some(it.case()?.to_string()));
                    let pattern = literals.collect::<Vec<_>>().join(" | ");
                    text += &format!("{pattern} => {}", braces(body.clone()));
                }
                format!(
                    "match {condition} {}",
                    braces(text + "_ => " + &braces(default.clone()))
                )
            }
        })
    }

    /// A header's edge to its merge block has no arm, but its arguments are assigned like any others.
    fn edge(&mut self, edge: Edge<'t>, arms: &[Region<'t>], next: Option<Id>) -> Result<String> {
        let mut text = String::new();
        if let Some(target) = edge.target().filter(|_| !edge.args().is_empty()) {
            let params = list(target.params().map(|it| self.value(it.id())));
            let args = list(edge.args().iter().map(|&it| self.value(it)));
            text = format!("({params}) = ({args});\n");
        }
        if let Some(&arm) = arms.iter().find(|arm| arm.first_block() == edge.target()) {
            return Ok(text + &self.region(arm, next)?);
        }
        Ok(
            match (self.tree.edge_kind(edge), self.tree.edge_construct(edge)) {
                (Some(EdgeKind::Next), _) => text,
                _ if next == Some(edge.label()) => text,
                (Some(EdgeKind::Repeat), Some(it)) => {
                    format!("{text}continue 'b{};\n", it.merge_block().label().0)
                }
                _ => {
                    self.targeted.insert(edge.label());
                    format!("{text}break 'b{};\n", edge.label().0)
                }
            },
        )
    }

    fn labelled(&mut self, label: Id, text: String) -> String {
        match self.targeted.remove(&label) {
            true => format!("'b{}: {}", label.0, braces(text)),
            false => text,
        }
    }

    fn statements(&self, block: Block) -> Result<String> {
        let mut text = String::new();
        for instruction in block
            .instructions()
            .filter(|&it| !self.module.facts(it).is_debug_info())
        {
            let operation = self.operation(instruction)?;
            text += &match instruction.result_id() {
                Some(id) if self.hoisted.contains(&id) => {
                    format!("{} = {operation};\n", self.value(id))
                }
                Some(id) => format!("let {} = {operation};\n", self.declare(id)),
                None => format!("{operation};\n"),
            };
        }
        Ok(text)
    }

    fn operation(&self, instruction: Instruction) -> Result<String> {
        let mut operands = Vec::new();
        for operand in self.module.operands(instruction) {
            let operand = operand?;
            operands.push(
                operand
                    .id()
                    .map_or(operand.to_string(), |id| self.value(id)),
            );
        }
        Ok(format!("{}({})", instruction.opcode(), operands.join(", ")))
    }

    fn declare(&self, id: Id) -> String {
        let ty = self.module.type_of(id).map_or("?".into(), |ty| self.ty(ty));
        format!("{}: {ty}", self.value(id))
    }

    fn value(&self, id: Id) -> String {
        let name = self.module.name(id).unwrap_or_default();
        let stem = name.split(|it: char| !it.is_ascii_alphanumeric()).next();
        let variable = format!("{}_{}", stem.unwrap_or_default(), id.0);
        self.module.scalar(id).map_or(variable, |it| it.to_string())
    }

    fn ty(&self, id: Id) -> String {
        match self.module.ty(id) {
            Some(Type::Void) => "()".into(),
            Some(Type::Bool) => "bool".into(),
            Some(Type::Int { width, is_signed }) => {
                format!("{}{width}", if is_signed { "i" } else { "u" })
            }
            Some(Type::Float { width, .. }) => format!("f{width}"),
            Some(Type::Vector { element, count }) => format!("Vec{count}<{}>", self.ty(element)),
            Some(Type::Matrix { column, count }) => format!("Mat{count}<{}>", self.ty(column)),
            Some(Type::Array { element, length }) => {
                format!("[{}; {}]", self.ty(element), self.value(length))
            }
            Some(Type::RuntimeArray { element }) => format!("[{}]", self.ty(element)),
            Some(Type::Pointer {
                class,
                pointee: Some(ty),
            }) => format!("Ptr<{class}, {}>", self.ty(ty)),
            _ => format!("Type{}", self.value(id)),
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn braces(text: String) -> String {
    let lines: String = text.lines().map(|line| format!("    {line}\n")).collect();
    format!("{{\n{lines}}}\n")
}

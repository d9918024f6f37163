//! A graph for Graphviz: a cluster for each function and construct, and a box for each block.

mod edge;
mod label;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use spirv_nest::{
    Block, Construct, ConstructKind, Event, Finding, Id, Opcode, RegionKind, RegionTree,
};

use self::label::{Label, Unpadded};
use super::{MAX_BOX_DEPTH, Shown, View, new_line, printed, spell};

const PREAMBLE: &str = r##"digraph module {
 graph [fontname="Courier" fontsize=11 labeljust=l newrank=true nodesep=0.3 ranksep=0.25 style="rounded,filled"]
 node [fontname="Courier" fontsize=10 shape=box style="rounded,filled" color="#57606a" fillcolor=white height=0.3]
 edge [fontname="Courier" fontsize=9 arrowsize=0.7]"##;

/// The colour of what `check` objects to.
const FAULT: &str = "#cf222e";

pub(super) fn write(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(PREAMBLE.as_bytes())?;
    let findings = view.findings();
    let mut writer = Writer {
        view,
        out,
        depth: 1,
        clusters: 0,
        objections: BTreeMap::new(),
    };
    for shown in &view.functions {
        writer.note_objections(shown, &findings);
    }
    writer.declarations()?;
    view.functions
        .iter()
        .try_for_each(|shown| writer.function(shown))?;
    writer.out.write_all(b"\n}\n")
}

struct Writer<'w> {
    view: &'w View<'w>,
    out: &'w mut dyn Write,
    depth: usize,
    /// How many clusters have been opened.
    clusters: usize,
    /// The rules that each block or edge breaks. The key is the block's label, and for an edge also its target's.
    objections: BTreeMap<(Id, Option<Id>), BTreeSet<String>>,
}

impl Writer<'_> {
    /// A note with the types and variables that the functions use.
    fn declarations(&mut self) -> io::Result<()> {
        let mut text = String::new();
        self.view
            .print_globals(&mut text)
            .expect("a string takes any text");
        if text.is_empty() {
            return Ok(());
        }
        self.statement(format_args!(
            "declarations [shape=note style=filled label={}]",
            Label(text.trim_end())
        ))
    }

    /// Notes which blocks and edges of a function `check` has a finding for.
    fn note_objections(&mut self, shown: &Shown<'_>, findings: &[Finding]) {
        let function = shown.function;
        let start = findings.partition_point(|finding| finding.offset() < function.offset());
        let own = findings[start..]
            .iter()
            .take_while(|it| it.function() == Some(function.id()));
        let mut objections: Vec<_> = own
            .map(|it| (it.rule().to_string(), it.blocks(), it.offset()))
            .collect();
        // A kernel breaks no rule by having no structure.
        if let (Err(error), true) = (&shown.tree, objections.is_empty()) {
            objections.push(("no tree".to_owned(), error.blocks(), error.offset()));
        }
        let edges: BTreeSet<_> = function
            .blocks()
            .flat_map(Block::edges)
            .filter_map(|edge| Some((edge.source().terminator()?.offset(), edge.label())))
            .collect();
        for (name, blocks, offset) in objections {
            if let Some(&block) = blocks.first() {
                let target = blocks
                    .get(1)
                    .copied()
                    .filter(|&target| edges.contains(&(offset, target)));
                self.objections
                    .entry((block, target))
                    .or_default()
                    .insert(name);
            }
        }
    }

    fn function(&mut self, shown: &Shown<'_>) -> io::Result<()> {
        let (function, tree) = (shown.function, shown.tree.as_ref().ok());
        let module = self.view.module;
        let entry_points = printed(module, |it| it.entry_points(function));
        let title = format!("{entry_points}fn {}", spell(module, function.id()));
        self.open(&title, "#d0d7de", "white")?;
        match tree {
            Some(tree) => self.tree(tree)?,
            None => function.blocks().try_for_each(|block| self.block(block))?,
        }
        // Graphviz moves a node into the cluster of any edge that names it, so these come last.
        function
            .blocks()
            .try_for_each(|block| self.edges(tree, block))?;
        self.ties(function)?;
        self.close()
    }

    fn tree(&mut self, tree: &RegionTree<'_>) -> io::Result<()> {
        for event in tree.walk() {
            match event {
                Event::Block(block) => self.block(block)?,
                Event::EnterConstruct(construct) => self.open_construct(construct)?,
                Event::EnterRegion(region) if region.kind() == RegionKind::Continuing => {
                    self.open("continuing", "#4ac26b", "#c9f2d3")?;
                }
                Event::LeaveRegion(region) if region.kind() == RegionKind::Continuing => {
                    self.close()?
                }
                Event::LeaveConstruct(_) => self.close()?,
                _ => {}
            }
        }
        if tree.detached().next().is_some() {
            self.open("detached", "#afb8c1", "#eaeef2")?;
            tree.detached().try_for_each(|block| self.block(block))?;
            self.close()?;
        }
        Ok(())
    }

    fn open_construct(&mut self, construct: Construct<'_>) -> io::Result<()> {
        let (border, fill) = match construct.kind() {
            ConstructKind::Loop => ("#4ac26b", "#e6f9eb"),
            ConstructKind::Switch => ("#d4a72c", "#fff8dc"),
            _ => ("#54aeff", "#e7f3ff"),
        };
        let mut title = String::new();
        self.view
            .printer(&mut title)
            .heading(construct)
            .expect("a string takes any text");
        self.open(&title, border, fill)
    }

    fn block(&mut self, block: Block<'_>) -> io::Result<()> {
        let module = self.view.module;
        let mut lines = Unpadded::default();
        self.view
            .printer(&mut lines)
            .block(block)
            .expect("a string takes any text");
        let mut text = lines.0;
        match (
            block.edges().len(),
            block.condition().zip(block.terminator()),
        ) {
            (0, _) => text += &format!("  {}\n", printed(module, |it| it.terminator(None, block))),
            (_, Some((condition, terminator))) => {
                let is_switch = terminator.opcode() == Opcode::Switch;
                let keyword = if is_switch { "switch" } else { "branch" };
                let mark = if self.view.divergence.of_branch(block) {
                    " (divergent)"
                } else {
                    ""
                };
                text += &format!("  {keyword} {}{mark}\n", spell(module, condition));
            }
            _ => {}
        }
        let marks = self.mark(&mut text, block.label(), None);
        self.statement(format_args!(
            "{} [label={}{marks}]",
            node(block),
            Label(&text)
        ))
    }

    /// Adds what is wrong with a block or an edge to its text, and returns the attributes for that.
    fn mark(&self, text: &mut String, block: Id, target: Option<Id>) -> String {
        let Some(names) = self.objections.get(&(block, target)) else {
            return String::new();
        };
        text.extend(names.iter().map(|name| format!(" ! {name}\n")));
        format!(" color=\"{FAULT}\" fontcolor=\"{FAULT}\" penwidth=2.5")
    }

    fn open(&mut self, title: &str, border: &str, fill: &str) -> io::Result<()> {
        if self.depth <= MAX_BOX_DEPTH {
            self.clusters += 1;
            let (number, title) = (self.clusters, Label(title));
            self.statement(format_args!(
                "subgraph cluster_{number} {{ label={title} color=\"{border}\" fillcolor=\"{fill}\""
            ))?;
        }
        self.depth += 1;
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.depth -= 1;
        if self.depth <= MAX_BOX_DEPTH {
            self.statement(format_args!("}}"))?;
        }
        Ok(())
    }

    fn statement(&mut self, text: std::fmt::Arguments<'_>) -> io::Result<()> {
        new_line(self.out, self.depth)?;
        self.out.write_fmt(text)
    }
}

/// The name of a block's node. It is made from the offset, because a damaged module may use a label twice.
fn node(block: Block<'_>) -> String {
    format!("b{}", block.offset())
}

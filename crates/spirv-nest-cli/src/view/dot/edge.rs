//! Arrows, styled by their kind and labelled with what selects them and what they pass.

use std::io;

use spirv_nest::{Block, ConstructKind, Edge, EdgeKind, Function, RegionTree};

use super::label::Label;
use super::{FAULT, Writer, node};
use crate::view::{printed, spell};

impl Writer<'_> {
    /// Draws one arrow for all the edges from `block` to one target.
    pub(super) fn edges(
        &mut self,
        tree: Option<&RegionTree<'_>>,
        block: Block<'_>,
    ) -> io::Result<()> {
        let mut edges: Vec<_> = block.edges().collect();
        edges.sort_by_key(|edge| edge.label());
        let mut arrows: Vec<_> = edges
            .chunk_by(|one, other| one.label() == other.label())
            .collect();
        arrows.sort_by_key(|edges| edges[0].index());
        arrows
            .into_iter()
            .try_for_each(|edges| self.arrow(tree, edges))
    }

    fn arrow(&mut self, tree: Option<&RegionTree<'_>>, edges: &[Edge<'_>]) -> io::Result<()> {
        let (module, edge) = (self.view.module, edges[0]);
        let (verb, colour, style) = appearance(tree, edge);
        let guards: Vec<_> = edges
            .iter()
            .map(|&it| printed(module, |printer| printer.guard(it)))
            .collect();
        let arguments: Vec<_> = edge
            .args()
            .iter()
            .map(|&argument| spell(module, argument))
            .collect();
        let action = if arguments.is_empty() {
            verb.to_owned()
        } else {
            format!("{verb}({})", arguments.join(", "))
        };
        let lines = [guards.join(", "), action]
            .into_iter()
            .filter(|line| !line.is_empty());
        let mut text: String = lines.map(|line| format!(" {line}\n")).collect();
        let marks = self.mark(&mut text, edge.source().label(), Some(edge.label()));

        let target = match edge.target() {
            Some(target) => node(target),
            None => self.missing_block(edge)?,
        };
        self.statement(format_args!(
            "{} -> {target} [label={} style={style} color=\"{colour}\" fontcolor=\"{colour}\"{marks}]",
            node(edge.source()),
            Label(&text),
        ))
    }

    fn missing_block(&mut self, edge: Edge<'_>) -> io::Result<String> {
        let (name, label) = (
            format!("{}_{}", node(edge.source()), edge.index()),
            edge.label().0,
        );
        self.statement(format_args!(
            "{name} [label=\"no block ^{label}\" style=dashed color=\"{FAULT}\"]"
        ))?;
        Ok(name)
    }

    /// Draws a dotted line from a header to its merge block or continue target if no edge enters that block, so
    /// that Graphviz places it near its construct.
    pub(super) fn ties(&mut self, function: Function<'_>) -> io::Result<()> {
        let mut is_entered = vec![false; function.blocks().len()];
        for target in function
            .blocks()
            .flat_map(Block::edges)
            .filter_map(Edge::target)
        {
            is_entered[target.id().index()] = true;
        }
        for (header, merge) in function
            .blocks()
            .filter_map(|it| Some((it, it.merge_info()?)))
        {
            let named = [Some(merge.merge_block()), merge.continue_target()]
                .into_iter()
                .flatten();
            for dead in named.filter(|block| !is_entered[block.index()]) {
                let (header, dead) = (node(header), node(function.block(dead)));
                self.statement(format_args!(
                    "{header} -> {dead} [style=dotted color=\"#8c959f\" arrowhead=none]"
                ))?;
            }
        }
        Ok(())
    }
}

/// The label, the colour and the line style of an arrow. An edge to the next node has no label.
fn appearance(
    tree: Option<&RegionTree<'_>>,
    edge: Edge<'_>,
) -> (&'static str, &'static str, &'static str) {
    let kind = tree.and_then(|tree| tree.edge_kind(edge));
    let construct = tree.and_then(|tree| tree.edge_construct(edge));
    let is_from_header = construct.is_some_and(|it| it.header().id() == edge.source().id());
    match (kind, construct.map(|construct| construct.kind())) {
        (Some(EdgeKind::Repeat), _) => ("repeat", "#1a7f37", "bold"),
        (Some(EdgeKind::Continue), _) => ("continue", "#1a7f37", "dashed"),
        (Some(EdgeKind::Exit), Some(ConstructKind::Loop)) => ("break", "#bc4c00", "dashed"),
        (Some(EdgeKind::Exit), _) => ("", "#0969da", "solid"),
        (Some(EdgeKind::Arm), _) if is_from_header => ("", "#24292f", "solid"),
        (Some(EdgeKind::Arm), Some(ConstructKind::Switch)) => ("fallthrough", "#8250df", "dashed"),
        (Some(EdgeKind::Arm), _) => ("join", "#8250df", "dashed"),
        _ => ("", "#24292f", "solid"),
    }
}

//! The headings and clauses of `if`, `switch` and `loop`.

use std::fmt;

use super::{Line, Printer, Style};
use crate::binary::OperandKind;
use crate::module::{Edge, MergeInfo};
use crate::tree::{Construct, ConstructKind, EdgeKind, Escapes, Region, RegionKind, RegionTree};

impl Printer<'_> {
    pub(super) fn start_region(
        &mut self,
        construct: Construct<'_>,
        region: Region<'_>,
        is_first: bool,
    ) -> fmt::Result {
        if region.first_block().is_none() {
            return Ok(());
        }
        let first_edge = region.header_edges().next();
        match (construct.kind(), is_first) {
            (ConstructKind::Switch, _) => {
                self.before_case(construct, is_first)?;
                self.case_labels(region.header_edges())?;
            }
            (ConstructKind::Loop, true) => self.start_construct(construct, "loop")?,
            (_, true) => self.start_construct(construct, if_keyword(construct, region.truth()))?,
            (_, false) => self.next_clause(match region.kind() {
                RegionKind::Continuing => "continuing",
                _ if first_edge.is_some() => "else",
                _ => "join",
            })?,
        }
        if let Some(edge) = first_edge.filter(|edge| !edge.args().is_empty()) {
            self.plain(" ")?;
            self.target(edge)?;
        }
        self.open_brace()
    }

    /// Prints the header's edges that have no arm because they leave the construct, and then the closing brace.
    pub(super) fn end_construct(
        &mut self,
        tree: &RegionTree<'_>,
        construct: Construct<'_>,
        is_empty: bool,
    ) -> fmt::Result {
        let edges = construct.header().edges();
        let direct = edges.filter(|&edge| tree.edge_kind(edge) != Some(EdgeKind::Arm));
        match construct.kind() {
            ConstructKind::Loop => {}
            ConstructKind::If => {
                self.direct_branches(tree, construct, direct.collect(), is_empty)?
            }
            ConstructKind::Switch => {
                self.direct_cases(tree, construct, direct.collect(), is_empty)?
            }
        }
        self.close_brace_on(Line {
            closes: true,
            ..Line::default()
        })
    }

    fn direct_branches(
        &mut self,
        tree: &RegionTree<'_>,
        construct: Construct<'_>,
        mut edges: Vec<Edge<'_>>,
        is_empty: bool,
    ) -> fmt::Result {
        edges.dedup_by_key(|edge| edge.label());
        if !is_empty || edges.len() > 1 {
            let merge = construct.merge_block();
            edges.retain(|edge| edge.label() != merge.label() || !edge.args().is_empty());
        }
        for (index, edge) in edges.into_iter().enumerate() {
            if is_empty && index == 0 {
                self.start_construct(construct, if_keyword(construct, Some(edge.index() == 0)))?;
            } else {
                self.next_clause("else")?;
            }
            self.open_brace()?;
            self.indent()?;
            self.jump(Some(tree), edge)?;
            self.end_line()?;
        }
        Ok(())
    }

    fn direct_cases(
        &mut self,
        tree: &RegionTree<'_>,
        construct: Construct<'_>,
        edges: Vec<Edge<'_>>,
        is_empty: bool,
    ) -> fmt::Result {
        self.before_case(construct, is_empty)?;
        self.jump_table(Some(tree), edges)
    }

    /// Prints a line for each target of a switch's edges, as in `case 1, 2: goto ^odd`.
    pub(super) fn jump_table(
        &mut self,
        tree: Option<&RegionTree<'_>>,
        mut edges: Vec<Edge<'_>>,
    ) -> fmt::Result {
        edges.sort_by_key(|edge| edge.label());
        let mut rows: Vec<_> = edges
            .chunk_by(|one, other| one.label() == other.label())
            .collect();
        rows.sort_by_key(|edges| edges[0].index());
        for edges in rows {
            self.case_labels(edges.iter().copied())?;
            self.plain(": ")?;
            self.jump(tree, edges[0])?;
            self.end_line()?;
        }
        Ok(())
    }

    /// Prepares for a case: opens the switch if it is the first, and otherwise closes the previous case.
    fn before_case(&mut self, construct: Construct<'_>, is_first: bool) -> fmt::Result {
        if is_first {
            self.start_construct(construct, "switch")?;
            self.open_brace()
        } else {
            self.close_brace()?;
            self.end_line()
        }
    }

    fn start_construct(&mut self, construct: Construct<'_>, keyword: &str) -> fmt::Result {
        let offset = if construct.is_loop() {
            construct.merge_info().instruction().offset()
        } else {
            construct.header().terminator_offset()
        };
        self.start_line(Line {
            opens: Some(construct.kind()),
            ..Line::at(offset)
        })?;
        self.heading_with(construct, keyword)
    }

    /// Prints a construct's kind, condition and controls on the current line, as in `loop [Unroll]`.
    pub fn heading(&mut self, construct: Construct<'_>) -> fmt::Result {
        self.heading_with(construct, construct.kind().name())
    }

    fn heading_with(&mut self, construct: Construct<'_>, keyword: &str) -> fmt::Result {
        self.keyword(keyword)?;
        if let Some(condition) = construct
            .header()
            .condition()
            .filter(|_| !construct.is_loop())
        {
            self.plain(" ")?;
            self.operand(condition)?;
            self.weights(construct.header())?;
        }
        self.controls(construct.merge_info())?;
        if let Some(bound) = self
            .trip_counts
            .and_then(|it| it.max_iterations(construct.header()))
        {
            self.plain(" ")?;
            self.format(Style::Comment, format_args!("(at most {bound}×)"))?;
        }
        self.mark_divergent(|it| match construct.kind() {
            ConstructKind::Loop => it.of_loop(construct.header()),
            _ => it.of_branch(construct.header()),
        })
    }

    fn next_clause(&mut self, keyword: &str) -> fmt::Result {
        self.close_brace()?;
        self.plain(" ")?;
        self.keyword(keyword)
    }

    fn case_labels<'e>(&mut self, edges: impl Iterator<Item = Edge<'e>>) -> fmt::Result {
        self.indent()?;
        let mut edges = edges.peekable();
        let is_default = edges.next_if(|edge| edge.case().is_none()).is_some();
        match (is_default, edges.peek()) {
            (false, None) => self.keyword("join"),
            (true, None) => self.keyword("default"),
            (_, Some(_)) => {
                self.keyword(if is_default { "default, case" } else { "case" })?;
                self.plain(" ")?;
                self.list(edges, Self::guard)
            }
        }
    }

    fn controls(&mut self, merge: MergeInfo<'_>) -> fmt::Result {
        let kind = if merge.is_loop() {
            OperandKind::LoopControl
        } else {
            OperandKind::SelectionControl
        };
        let [mask @ 1..=u32::MAX, ref parameters @ ..] = *merge.control() else {
            return Ok(());
        };
        self.plain(" [")?;
        self.format(Style::Plain, kind.spell(mask))?;
        for parameter in parameters {
            self.format(Style::Constant, format_args!(" {parameter}"))?;
        }
        self.plain("]")
    }

    /// Ends the line of a construct's closing brace, with a comment that lists the values that escape it.
    pub(super) fn note_escapes(
        &mut self,
        escapes: &Escapes,
        construct: Construct<'_>,
    ) -> fmt::Result {
        let values = escapes.escaping(construct);
        if !values.is_empty() {
            self.put(Style::Comment, " // escapes: ")?;
            self.list(values, |this, &value| this.value(Style::Use(value), value))?;
        }
        self.end_line()
    }
}

fn if_keyword(construct: Construct<'_>, truth: Option<bool>) -> &'static str {
    let header = construct.header();
    match truth {
        _ if header.edge(0).label() == header.edge(1).label() => "if either",
        Some(false) => "if not",
        _ => "if",
    }
}

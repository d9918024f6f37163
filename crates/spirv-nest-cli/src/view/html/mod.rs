//! One page that needs nothing else: the text form in boxes that fold, with findings and source.

mod listing;
mod source;

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Display, Write};

use spirv_nest::{Block, Finding};

use self::listing::Listing;
use super::{View, spell};
use crate::escape::Visible;
use crate::source::SourceText;

/// Each `{{part}}` in it is filled in below.
const PAGE: &str = include_str!("page.html");

pub(super) fn write(view: &View<'_>, out: &mut dyn Write) -> fmt::Result {
    let findings = [view.findings(), view.lints()].concat();
    let files = view.module.source_files();
    let sources = SourceText::new(&files);
    let mut rest = PAGE;
    while let Some((before, after)) = rest.split_once("{{") {
        let (part, after) = after.split_once("}}").expect("the page closes its parts");
        out.write_str(before)?;
        match part {
            "title" => write!(out, "{}", Escaped(view.title)),
            "style" => out.write_str(include_str!("page.css")),
            "script" => out.write_str(include_str!("page.js")),
            "functions" => function_list(view, out),
            "findings" => finding_list(&findings, out),
            "listing" => Listing::new(view, &findings, &sources, out).write(),
            "sources" => source::write(&files, out),
            "arguments" => arguments(view, out),
            _ => unreachable!("the page has no part {part}"),
        }?;
        rest = after;
    }
    out.write_str(rest)
}

fn function_list(view: &View<'_>, out: &mut dyn Write) -> fmt::Result {
    for function in view.functions.iter().map(|shown| shown.function) {
        let name = spell(view.module, function.id());
        let (offset, name, blocks) = (function.offset(), Escaped(&name), function.blocks().len());
        writeln!(
            out,
            "<li><a href=\"#function-{offset}\">{name}</a> <small title=\"blocks\">{blocks}</small>"
        )?;
    }
    Ok(())
}

fn finding_list(findings: &[Finding], out: &mut dyn Write) -> fmt::Result {
    if findings.is_empty() {
        return out.write_str("<li><small>none</small>");
    }
    findings
        .iter()
        .enumerate()
        .try_for_each(|(index, finding)| {
            let (severity, rule) = (finding.severity(), finding.rule());
            writeln!(
                out,
                "<li><a class=\"{severity}\" href=\"#finding-{index}\">{rule}</a>"
            )
        })
}

/// The pairs of an argument and the block parameter that takes it, as JSON.
fn arguments(view: &View<'_>, out: &mut dyn Write) -> fmt::Result {
    // Thousands of cases can share one target, and then its arguments too.
    let mut seen = HashSet::new();
    let edges = view
        .blocks()
        .flat_map(Block::edges)
        .filter(|edge| seen.insert((edge.source().label(), edge.label())));
    let pairs: BTreeSet<_> = edges
        .filter_map(|edge| Some(edge.args().iter().zip(edge.target()?.params())))
        .flatten()
        .map(|(argument, param)| [argument.0, param.id().0])
        .collect();
    write!(out, "{}", serde_json::json!(pairs))
}

/// Text for an element or a quoted attribute.
struct Escaped<'t>(&'t str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some(at) = rest.find(['&', '<', '>', '"', '\t']) {
            write!(f, "{}&#{};", Visible(&rest[..at]), rest.as_bytes()[at])?;
            rest = &rest[at + 1..];
        }
        Visible(rest).fmt(f)
    }
}

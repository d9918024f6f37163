//! One page that needs nothing else: the text form in boxes that fold, with findings and source.

mod heat;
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

/// The parts of the page's script. Together they are one module, in which each uses those before
/// it.
const SCRIPT: [&str; 5] = [
    include_str!("script/lighting.js"),
    include_str!("script/cursor.js"),
    include_str!("script/search.js"),
    include_str!("script/jumps.js"),
    include_str!("script/events.js"),
];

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
            "heading" => {
                let (folder, file) = view.title.split_at(
                    view.title
                        .rfind(std::path::is_separator)
                        .map_or(0, |at| at + 1),
                );
                write!(out, "<span>{}</span>{}", Escaped(folder), Escaped(file))
            }
            "gutter" => heat::write_gutter(view.profile, out),
            "style" => out.write_str(include_str!("page.css")),
            "script" => SCRIPT.iter().try_for_each(|it| out.write_str(it)),
            "functions" => function_list(view, out),
            "findings" => finding_list(view, &findings, out),
            "listing" => Listing::new(view, &findings, &sources, out).write(),
            "sources" => source::write(&files, view.profile, out),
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

fn finding_list(view: &View<'_>, findings: &[Finding], out: &mut dyn Write) -> fmt::Result {
    if findings.is_empty() {
        return out.write_str("<li><small>none</small>");
    }
    findings
        .iter()
        .enumerate()
        .try_for_each(|(index, finding)| {
            let (severity, rule) = (finding.severity(), finding.rule());
            let place = match (finding.source_line(), finding.function()) {
    (Some(line), _) => format!("{}:{}", line.file(), line.line()),
    (None, Some(id)) => format!("{}, word {}", spell(view.module, id), finding.offset()),
    (None, None) => format!("word {}", finding.offset()),
};
writeln!(out, r##"<li><a class="{severity}" href="#finding-{index}">{rule}<br><small>{}</small></a>"##, Escaped(&place))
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

/// Displays a message as escaped HTML, in which text between backticks is code.
struct Prose<'t>(&'t str);

impl Display for Prose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .split('`')
            .enumerate()
            .try_for_each(|(index, part)| match index % 2 {
                0 => Escaped(part).fmt(f),
                _ => write!(f, "<code>{}</code>", Escaped(part)),
            })
    }
}

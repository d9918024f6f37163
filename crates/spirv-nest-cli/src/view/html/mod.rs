//! The HTML page: one self-contained file with the text form in boxes that fold, the findings of `check`
//! and `lint`, and the embedded source. With a [profile](crate::coverage::Profile) it is a heat map.

mod anchors;
mod boxes;
mod heat;
mod line;
mod listing;
mod markup;
mod notes;
mod sidebar;
mod source;

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Write};

use spirv_nest::Block;

use self::anchors::Anchors;
use self::listing::Listing;
use self::markup::{Escaped, FilePath};
use self::sidebar::Sidebar;
use super::View;
use crate::source::SourceText;

/// The template. `write` replaces each `{{part}}` in it.
const PAGE: &str = include_str!("page.html");

/// The style sheets. A later one overrides an earlier one.
const STYLE: [&str; 4] = [
    include_str!("style/page.css"),
    include_str!("style/listing.css"),
    include_str!("style/marks.css"),
    include_str!("style/heat.css"),
];

/// The scripts. They are joined into one JavaScript module, so each can use what the others declare.
const SCRIPT: [&str; 9] = [
    include_str!("script/lines.js"),
    include_str!("script/folding.js"),
    include_str!("script/scrolling.js"),
    include_str!("script/lighting.js"),
    include_str!("script/cursor.js"),
    include_str!("script/search.js"),
    include_str!("script/jumps.js"),
    include_str!("script/divider.js"),
    include_str!("script/events.js"),
];

pub(super) fn write(view: &View<'_>, out: &mut dyn Write) -> fmt::Result {
    let findings = [view.findings(), view.lints()].concat();
    let files = view.module.source_files();
    let sources = SourceText::new(&files);
    let sidebar = Sidebar::new(view, &findings);
    let anchors = Anchors::new(view, notes::offsets(&findings).chain(sidebar.offsets()));
    let mut rest = PAGE;
    while let Some((before, after)) = rest.split_once("{{") {
        let (part, after) = after.split_once("}}").expect("the page closes its parts");
        out.write_str(before)?;
        match part {
            "title" => write!(out, "{}", Escaped(view.title)),
            "heading" => write!(out, "{}", FilePath(view.title)),
            "heat" => heat::write_body_attributes(view.profile, out),
            "style" => STYLE.iter().try_for_each(|it| out.write_str(it)),
            "script" => SCRIPT.iter().try_for_each(|it| out.write_str(it)),
            "sidebar" => sidebar.write(&anchors, out),
            "listing" => Listing::new(view, &findings, &anchors, &sources, out).write(),
            "sources" => source::write(&files, &sources, view.profile, out),
            "arguments" => arguments(view, out),
            _ => unreachable!("the page has no part {part}"),
        }?;
        rest = after;
    }
    out.write_str(rest)
}

/// Writes each branch argument with the block parameter that receives it, as a JSON array of id pairs.
fn arguments(view: &View<'_>, out: &mut dyn Write) -> fmt::Result {
    // Thousands of switch cases can share one target. They all pass the same arguments, so one is enough.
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

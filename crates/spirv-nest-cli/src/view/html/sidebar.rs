//! The lists of links beside the listing: the notable places of a heat map, the findings and the functions.

use std::fmt::{self, Write};

use spirv_nest::{ConstructKind, Event, Finding, RegionTree, SourceLine};

use super::anchors::Anchors;
use super::markup::{Escaped, file_name};
use crate::coverage::{Extent, Place, Profile, percent};
use crate::view::{Shown, View, spell};

/// One list of a heat map's places.
struct PlaceList<'s> {
    id: &'static str,
    title: &'static str,
    /// Each place, with the figures to show below it.
    places: Vec<(Place<'s>, String)>,
}

pub(super) struct Sidebar<'s> {
    view: &'s View<'s>,
    findings: &'s [Finding],
    lists: Vec<PlaceList<'s>>,
}

impl<'s> Sidebar<'s> {
    pub(super) fn new(view: &'s View<'s>, findings: &'s [Finding]) -> Self {
        Self {
            view,
            findings,
            lists: view.profile.map(place_lists).unwrap_or_default(),
        }
    }

    /// The offsets of the labels and instructions that the heat map's lists link to.
    pub(super) fn offsets(&self) -> impl Iterator<Item = usize> {
        (self.lists.iter().flat_map(|it| &it.places)).map(|it| it.0.offset)
    }

    pub(super) fn write(&self, anchors: &Anchors<'_>, out: &mut dyn Write) -> fmt::Result {
        if let Some(profile) = self.view.profile {
            writeln!(out, "<p>{}.</p>", profile.summary())?;
        }
        for PlaceList { id, title, places } in &self.lists {
            list(id, title, places.iter(), out, |(place, figures), out| {
                let line = anchors.line_of(place.offset).unwrap_or(place.offset);
                self.place(*place, line, figures, out)
            })?;
        }
        let findings = self.findings.iter().enumerate();
        list("findings", "Findings", findings, out, |(index, it), out| {
            self.finding(index, it, out)
        })?;
        let functions = self.view.functions.iter();
        list("functions", "Functions", functions, out, |it, out| {
            self.function(it, out)
        })
    }

    fn place(&self, at: Place<'_>, line: usize, figures: &str, out: &mut dyn Write) -> fmt::Result {
        let [label, function] =
            [at.block.label(), at.block.function().id()].map(|id| spell(self.view.module, id));
        let title = format!("{label} in {function}");
        write!(
            out,
            "<a href=\"#word-{line}\" title=\"{}\">",
            Escaped(&title)
        )?;
        location(at.line, &function, &label, out)?;
        // Several blocks can start on one source line.
        let block = at
            .line
            .map_or(String::new(), |_| format!(", {}", Escaped(&label)));
        write!(out, "<small>{figures}{block}</small></a>")
    }

    fn finding(&self, index: usize, finding: &Finding, out: &mut dyn Write) -> fmt::Result {
        let (severity, rule) = (finding.severity(), finding.rule());
        let title = Escaped(finding.message());
        write!(
            out,
            "<a class={severity} href=\"#finding-{index}\" title=\"{title}\">{rule}<small>"
        )?;
        let function = finding.function().map(|id| spell(self.view.module, id));
        let word = format!("word {}", finding.offset());
        location(
            finding.source_line(),
            &function.unwrap_or_default(),
            &word,
            out,
        )?;
        out.write_str("</small></a>")
    }

    fn function(&self, shown: &Shown<'_>, out: &mut dyn Write) -> fmt::Result {
        let (function, name) = (shown.function, spell(self.view.module, shown.function.id()));
        let (offset, name, blocks) = (function.offset(), Escaped(&name), function.blocks().len());
        let plural = if blocks == 1 { "" } else { "s" };
        let loops = match shown.tree.as_ref().map(loop_depth) {
            Ok(0) => String::new(),
            Ok(depth) => format!(", loop depth {depth}"),
            Err(_) => ", no tree".into(),
        };
        write!(
            out,
            "<a href=\"#function-{offset}\" title=\"{name}\"><span>{name}</span>\
             <small>{blocks} block{plural}{loops}</small></a>"
        )
    }
}

fn place_lists<'p>(profile: &Profile<'p>) -> Vec<PlaceList<'p>> {
    let active = |place: Place<'_>| {
        let share = place.runs.active_share();
        share.map_or(String::new(), |it| format!(", {}% active", percent(it)))
    };
    let hottest = PlaceList {
        id: "hottest",
        title: "Hottest loops",
        places: (profile.hottest_loops().into_iter())
            .map(|it| (it, format!("{} runs{}", it.runs.count, active(it))))
            .collect(),
    };
    let idlest = profile.has_lanes.then(|| PlaceList {
        id: "idlest",
        title: "Idlest blocks",
        places: (profile.idlest_blocks().into_iter())
            .map(|(it, share)| {
                (
                    it,
                    format!("{}% of all idling{}", percent(share), active(it)),
                )
            })
            .collect(),
    });
    let describe = |extent| match extent {
        Extent::Function => "function never called",
        Extent::Blocks => "branch never taken",
        Extent::RestOfBlock => "rest of a block",
    };
    let never_ran = PlaceList {
        id: "never-ran",
        title: "Never ran",
        places: (profile.never_ran().into_iter())
            .map(|(place, extent)| (place, describe(extent).into()))
            .collect(),
    };
    let lists = [Some(hottest), idlest, Some(never_ran)];
    lists.into_iter().flatten().collect()
}

/// Writes a list that folds, under a title that says how many items it has.
fn list<T>(
    id: &str,
    title: &str,
    items: impl ExactSizeIterator<Item = T>,
    out: &mut dyn Write,
    mut write_item: impl FnMut(T, &mut dyn Write) -> fmt::Result,
) -> fmt::Result {
    let count = items.len();
    writeln!(
        out,
        "<details open id={id}><summary>{title} <small>{count}</small></summary><ul>"
    )?;
    for item in items {
        out.write_str("<li>")?;
        write_item(item, out)?;
        out.write_str("\n")?;
    }
    writeln!(out, "</ul></details>")
}

/// Writes `sky.frag:33`, or without a source line the function and a `position` in it. If space runs out,
/// the style sheet shortens the file or function name, and never the number after it.
fn location(
    line: Option<SourceLine<'_>>,
    function: &str,
    position: &str,
    out: &mut dyn Write,
) -> fmt::Result {
    let (name, rest) = match line {
        Some(line) => (file_name(line.file()), format!(":{}", line.line())),
        None if function.is_empty() => ("", position.to_owned()),
        None => (function, format!(", {position}")),
    };
    let (name, rest) = (Escaped(name), Escaped(&rest));
    write!(out, "<span class=location><span>{name}</span>{rest}</span>")
}

/// How deeply a function's loops are nested. It is 0 if there is no loop.
fn loop_depth(tree: &RegionTree<'_>) -> usize {
    let (mut depth, mut deepest) = (0, 0);
    for event in tree.walk() {
        match event {
            Event::EnterConstruct(it) if it.kind() == ConstructKind::Loop => depth += 1,
            Event::LeaveConstruct(it) if it.kind() == ConstructKind::Loop => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

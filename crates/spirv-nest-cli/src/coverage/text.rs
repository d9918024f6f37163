//! The text format: a summary, the hottest loops, the idlest blocks, and the code that never ran.

use std::io::{self, Write};

use super::{Extent, Place, Profile, percent};
use crate::escape::Visible;
use crate::view::spell;

pub(crate) fn write(name: &str, profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{name}: {}", profile.summary())?;

    let loops = profile.hottest_loops().into_iter();
    let rows = loops.map(|it| format!("{:>12}  {}", it.runs.count, with_lanes(it)));
    section("Hottest loops, by the runs of their headers", rows, out)?;

    let blocks = profile.idlest_blocks().into_iter();
    let rows = blocks.map(|(it, share)| format!("{:>11}%  {}", percent(share), with_lanes(it)));
    section("Idlest blocks, by their share of all idling", rows, out)?;

    let rows = profile.never_ran().into_iter().map(|(place, extent)| {
        let (label, location) = (label(place), location(place));
        match extent {
            Extent::Function => format!("  everything {location}"),
            Extent::Blocks => format!("  from {label} on, {location}"),
            Extent::RestOfBlock => format!("  the rest of {label}, {location}"),
        }
    });
    section("Never ran", rows, out)
}

/// Writes nothing if there are no rows.
fn section(title: &str, rows: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    for (index, row) in rows.enumerate() {
        if index == 0 {
            writeln!(out, "\n{title}:")?;
        }
        writeln!(out, "{row}")?;
    }
    Ok(())
}

/// As in `^31 in %scene, at sky.frag:9, 62% of lanes active`.
fn with_lanes(place: Place<'_>) -> String {
    let lanes = (place.runs.active_share())
        .map(|it| format!(", {}% of lanes active", percent(it)))
        .unwrap_or_default();
    format!("{} {}{lanes}", label(place), location(place))
}

fn label(place: Place<'_>) -> String {
    spell(place.block.function().module(), place.block.label())
}

/// As in `in %scene, at sky.frag:9`.
fn location(place: Place<'_>) -> String {
    let function = place.block.function();
    let line = (place.line)
        .map(|it| format!(", at {}:{}", Visible(it.file()), it.line()))
        .unwrap_or_default();
    format!("in {}{line}", spell(function.module(), function.id()))
}

//! A summary, the hottest loops, and the code that never ran.

use std::cmp::Reverse;
use std::io::{self, Write};

use spirv_nest::Block;
use spirv_nest_passes::Runs;

use super::Profile;
use crate::escape::Visible;
use crate::view::{place_of, spell};

const HOTTEST_LOOPS: usize = 10;

pub(crate) fn write(name: &str, profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    let share = |noun: &str, counts: Vec<u64>| {
        format!(
            "{} of {} {noun}",
            counts.iter().filter(|&&it| it > 0).count(),
            counts.len()
        )
    };
    let blocks = share("blocks", profile.blocks().map(|it| it.1.count).collect());
    let branches = share(
        "branches",
        profile.branches.values().flatten().map(|it| it.1).collect(),
    );
    match profile.lines.is_empty() {
        true => writeln!(out, "{name}: {blocks} and {branches} ran")?,
        false => {
            let lines = share("lines", profile.lines.values().map(|it| it.count).collect());
            writeln!(out, "{name}: {blocks}, {branches} and {lines} ran")?;
        }
    }
    hottest_loops(profile, out)?;
    never_ran(profile, out)
}

fn hottest_loops(profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    let is_loop = |block: Block<'_>| {
        block
            .merge_info()
            .is_some_and(|it| it.continue_target().is_some())
    };
    let mut loops: Vec<(Block<'_>, Runs)> = profile
        .blocks()
        .filter(|it| is_loop(it.0) && it.1.count > 0)
        .collect();
    loops.sort_by_key(|it| Reverse(it.1.count));
    if !loops.is_empty() {
        writeln!(out, "\nHottest loops, by the runs of their headers:")?;
    }
    for (header, runs) in loops.into_iter().take(HOTTEST_LOOPS) {
        let lanes = runs
            .active_share()
            .map(|it| format!(", {:.0}% of lanes active", 100.0 * it));
        let label = spell(profile.module, header.label());
        writeln!(
            out,
            "{:>12}  {label} {}{}",
            runs.count,
            place_of(header),
            lanes.unwrap_or_default()
        )?;
    }
    Ok(())
}

/// Names only where each stretch of such code begins.
fn never_ran(profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    let has_run = |block: Block<'_>| profile.runs(block).is_some_and(|it| it.count > 0);
    let starts = profile.blocks().filter_map(|(block, runs)| {
        let label = || spell(profile.module, block.label());
        if runs.count > 0 {
            // Every invocation may have ended inside the block.
            let mut lines = profile
                .cut_off(block)
                .filter_map(|it| profile.module.source_line(it.offset()));
            let line = lines.find(|it| {
                profile
                    .lines
                    .get(&(it.file(), it.line()))
                    .is_some_and(|it| it.count == 0)
            })?;
            let place = format!("{}:{}", Visible(line.file()), line.line());
            let function = spell(profile.module, block.function().id());
            Some(format!(
                "the rest of {}, in {function}, at {place}",
                label()
            ))
        } else if block.function().blocks().next() == Some(block) {
            Some(format!("everything {}", place_of(block)))
        } else {
            let is_start = block.predecessors().any(has_run);
            is_start.then(|| format!("from {} on, {}", label(), place_of(block)))
        }
    });
    for (index, start) in starts.enumerate() {
        if index == 0 {
            writeln!(out, "\nNever ran:")?;
        }
        writeln!(out, "  {start}")?;
    }
    Ok(())
}

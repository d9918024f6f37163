//! The LCOV format: a tracefile with one record for each source file.
//!
//! When shaders share an include, LCOV merges their tracefiles by matching the keys of the entries. A key
//! must therefore be the same in every shader, so it cannot depend on ids or on the rest of the shader.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use super::lines::lines_of;
use super::{LineRuns, Profile};
use crate::escape::Visible;

/// The entries for one source file. Each is its text in the tracefile, and whether the code ran.
#[derive(Default)]
struct Record {
    functions: Vec<(String, bool)>,
    branches: Vec<(String, bool)>,
    lines: Vec<(String, bool)>,
}

type Records<'p> = BTreeMap<&'p str, Record>;

/// Adds the `FN` entries. A function's key is its debug name, to which glslang appends the parameter
/// types. Functions that still share a name, or have none, also get their line number.
fn add_functions<'p>(profile: &Profile<'p>, records: &mut Records<'p>) {
    // For each file and function name: the lines where such functions start, and their call counts.
    let mut all: BTreeMap<(&str, &str), BTreeMap<u32, u64>> = BTreeMap::new();
    for function in profile.module.functions() {
        let mut lines = function
            .blocks()
            .flat_map(|it| lines_of(it, profile.counts));
        let calls = function.blocks().next().and_then(|it| profile.runs(it));
        if let Some((place, calls)) = lines.next().zip(calls) {
            let name = profile.module.name(function.id()).unwrap_or_default();
            let namesakes = all.entry((place.file(), name)).or_default();
            let total = namesakes.entry(place.line()).or_default();
            *total = total.saturating_add(calls.count);
        }
    }
    for ((file, name), namesakes) in all {
        // LCOV separates fields with commas.
        let name = Visible(name).to_string().replace(',', "_");
        for (line, &calls) in &namesakes {
            let name = match name.is_empty() || namesakes.len() > 1 {
                true => format!("{name}@{line}"),
                false => name.clone(),
            };
            let text = format!("FN:{line},{name}\nFNDA:{calls},{name}");
            (records.entry(file).or_default().functions).push((text, calls > 0));
        }
    }
}

/// Adds the `BRDA` entries. A branch's key is its line, the index of its condition among those on that
/// line, and the index of its target.
fn add_branches<'p>(profile: &Profile<'p>, records: &mut Records<'p>) {
    let mut ranks = HashMap::new();
    // For each label, the last source line of the predecessor that was visited most recently.
    let mut inherited = HashMap::new();
    for (block, _) in profile.blocks() {
        let branches = profile.branches_of(block);
        let own = lines_of(block, profile.counts).last();
        // The merge block of an `&&` branches, but may have no line. It then takes its predecessor's.
        let place = own.or(inherited.get(&block.label()).copied());
        for target in block.edges().filter_map(|it| it.target()) {
            inherited.extend(place.map(|it| (target.label(), it)));
        }
        let Some(place) = place.filter(|_| !branches.is_empty()) else {
            continue;
        };
        let rank = *ranks
            .entry(place)
            .and_modify(|it| *it += 1)
            .or_insert(0_usize);
        let was_tested = branches.iter().any(|it| it.1 > 0);
        for (index, &(_, count)) in branches.iter().enumerate() {
            let taken = if was_tested {
                count.to_string()
            } else {
                "-".into()
            };
            let text = format!("BRDA:{},{rank},{index},{taken}", place.line());
            (records.entry(place.file()).or_default().branches).push((text, count > 0));
        }
    }
}

pub(crate) fn write(profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut records = Records::new();
    add_functions(profile, &mut records);
    add_branches(profile, &mut records);
    for (&(file, line), LineRuns { runs, .. }) in &profile.lines {
        records
            .entry(file)
            .or_default()
            .lines
            .push((format!("DA:{line},{}", runs.count), runs.count > 0));
    }
    for (file, record) in records {
        writeln!(out, "TN:\nSF:{}", Visible(file))?;
        for (kind, entries) in [
            ("FN", record.functions),
            ("BR", record.branches),
            ("L", record.lines),
        ] {
            entries
                .iter()
                .try_for_each(|it| writeln!(out, "{}", it.0))?;
            writeln!(
                out,
                "{kind}F:{}\n{kind}H:{}",
                entries.len(),
                entries.iter().filter(|it| it.1).count()
            )?;
        }
        writeln!(out, "end_of_record")?;
    }
    Ok(())
}

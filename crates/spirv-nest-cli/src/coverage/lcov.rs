//! The tracefile of LCOV, with a record for each source file.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Profile, lines_of};
use crate::escape::Visible;
use crate::view::spell;

/// Each entry has its text, and whether it ran.
#[derive(Default)]
struct Record {
    functions: Vec<(String, bool)>,
    branches: Vec<(String, bool)>,
    lines: Vec<(String, bool)>,
}

pub(crate) fn write(profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut records: BTreeMap<&str, Record> = BTreeMap::new();
    for function in profile.module.functions() {
        let calls = function.blocks().next().and_then(|it| profile.runs(it));
        if let Some((place, calls)) = function.blocks().flat_map(lines_of).next().zip(calls) {
            // A comma would end the name.
            let name = spell(profile.module, function.id())
                .trim_start_matches('%')
                .replace(',', "_");
            let text = format!("FN:{},{name}\nFNDA:{},{name}", place.line(), calls.count);
            records
                .entry(place.file())
                .or_default()
                .functions
                .push((text, calls.count > 0));
        }
    }
    for (block, runs) in profile.blocks() {
        let Some(place) = lines_of(block).last() else {
            continue;
        };
        for (index, &(_, count)) in profile.branches_of(block).iter().enumerate() {
            let taken = if runs.count == 0 {
                "-".into()
            } else {
                count.to_string()
            };
            let text = format!("BRDA:{},{},{index},{taken}", place.line(), block.label().0);
            records
                .entry(place.file())
                .or_default()
                .branches
                .push((text, count > 0));
        }
    }
    for (&(file, line), runs) in &profile.lines {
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

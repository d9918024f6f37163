//! The JSON format, which holds the count of every block, branch and source line.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::Profile;
use crate::json::Source;

pub(crate) fn write(profile: &Profile<'_>, out: &mut dyn Write) -> io::Result<()> {
    let blocks = profile.blocks().map(|(block, runs)| {
        let branches = profile
            .branches_of(block)
            .iter()
            .map(|(to, count)| json!({"to": to.0, "count": count}));
        json!({
            "function": block.function().id().0,
            "label": block.label().0,
            "count": runs.count,
            "lanes": runs.lanes,
            "active_share": runs.active_share(),
            "source": block.source_line().map(Source::new),
            "branches": branches.collect::<Value>(),
        })
    });
    let lines = profile
        .lines
        .iter()
        .map(|((file, line), it)| json!({"file": file, "line": line, "count": it.runs.count}));
    crate::json::write(
        out,
        &json!({"format": 1, "blocks": blocks.collect::<Value>(), "lines": lines.collect::<Value>()}),
    )?;
    writeln!(out)
}

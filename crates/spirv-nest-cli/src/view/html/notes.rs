//! The notes in the listing that show the findings of `check` and `lint`.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use spirv_nest::Finding;

use super::anchors::Anchors;
use super::markup::{Attribute, Escaped, Prose, file_name};
use crate::source::SourceText;

/// The offsets of the instructions that notes follow or link to.
pub(super) fn offsets(findings: &[Finding]) -> impl Iterator<Item = usize> {
    let causes = findings.iter().flat_map(Finding::causes);
    (findings.iter().filter_map(offset_in_function)).chain(causes.map(|it| it.offset()))
}

/// A finding outside all functions has no line to follow, and goes at the top of the listing.
fn offset_in_function(finding: &Finding) -> Option<usize> {
    finding.function().map(|_| finding.offset())
}

/// The source row of each line that a cause links to. It can differ from the row of that line's instruction: a
/// compiler puts every `OpVariable` at the start of its function, and the cause names the declaration.
pub(super) fn rows_of_causes(
    findings: &[Finding],
    anchors: &Anchors<'_>,
    sources: &SourceText<'_>,
) -> BTreeMap<usize, usize> {
    (findings.iter().flat_map(Finding::causes))
        .filter_map(|it| {
            anchors
                .line_of(it.offset())
                .zip(sources.row(it.source_line()?))
        })
        .collect()
}

/// The notes that are not written yet.
pub(super) struct Notes<'n> {
    /// Each finding with its index, by the line that it follows. `None` is the top of the listing.
    by_line: BTreeMap<Option<usize>, Vec<(usize, &'n Finding)>>,
    anchors: &'n Anchors<'n>,
    sources: &'n SourceText<'n>,
}

impl<'n> Notes<'n> {
    pub(super) fn new(
        findings: &'n [Finding],
        anchors: &'n Anchors<'n>,
        sources: &'n SourceText<'n>,
    ) -> Self {
        let mut by_line: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, finding) in findings.iter().enumerate() {
            let line = offset_in_function(finding).and_then(|it| anchors.line_of(it));
            by_line.entry(line).or_default().push((index, finding));
        }
        Self {
            by_line,
            anchors,
            sources,
        }
    }

    /// Writes the notes that follow a line.
    pub(super) fn write_after(&mut self, line: Option<usize>, out: &mut dyn Write) -> fmt::Result {
        for (index, finding) in self.by_line.remove(&line).unwrap_or_default() {
            let (severity, rule) = (finding.severity(), finding.rule());
            let row = finding.source_line().and_then(|it| self.sources.row(it));
            write!(
                out,
                "<p class=\"note {severity}\" id=finding-{index}{}><b>{severity}[{rule}]</b> {}<br>",
                Attribute("data-row", row),
                Prose(finding.message())
            )?;
            for cause in finding.causes() {
                let message = Prose(cause.message());
                match self.anchors.line_of(cause.offset()) {
                    Some(line) => {
                        write!(out, " <a class=cause href=\"#word-{line}\">{message}</a>")
                    }
                    None => write!(out, " {message}"),
                }?;
                if let Some(line) = cause.source_line() {
                    let (file, number) = (Escaped(file_name(line.file())), line.line());
                    write!(out, " <span class=comment>{file}:{number}</span>")?;
                }
                out.write_str("<br>")?;
            }
            writeln!(out, " <b>help:</b> {}</p>", Prose(finding.help()))?;
        }
        Ok(())
    }
}

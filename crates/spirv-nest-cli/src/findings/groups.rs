//! Groups the lint findings that one change would fix.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use spirv_nest::{Finding, Rule, SourceLine};

use super::Item;
use crate::source::SourceText;

/// Identifies a lint finding by its place in the source. Modules that are built from the same source have
/// findings with equal keys.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SourceKey {
    rule: Rule,
    /// The file, the number and any embedded text of the finding's line, and of its shared cause's.
    lines: [Option<(String, u32, Option<String>)>; 2],
    /// The finding's message without its ids, which differ between those modules.
    message: String,
}

impl SourceKey {
    /// `None` for a finding of `check`, and for one whose line has neither a file name nor a text.
    pub(super) fn of(finding: &Finding, source: &SourceText<'_>) -> Option<Self> {
        let line = |place: SourceLine<'_>| {
            let text = source
                .text(place)
                .map(|it| it.chars().take(MAX_TEXT).collect());
            (!place.file().is_empty() || text.is_some())
                .then(|| (place.file().into(), place.line(), text))
        };
        let (own, cause) = (line(finding.source_line()?)?, finding.shared_cause()?);
        let pieces = finding.message().split('%');
        Some(Self {
            rule: finding.rule(),
            lines: [Some(own), cause.source_line().and_then(line)],
            message: pieces
                .map(|it| it.trim_start_matches(|it: char| it.is_ascii_digit()))
                .collect(),
        })
    }
}

/// How many characters of a line are compared. A minified shader is one long line with many findings.
const MAX_TEXT: usize = 200;

/// The findings of one module that have the same rule and the same cause.
pub(super) struct Group<'g> {
    /// One finding for each source line.
    pub(super) items: Vec<&'g Item>,
    /// The indexes of the later modules that have any of these lines too.
    pub(super) variants: Vec<usize>,
    /// The index of its own module.
    pub(super) module: usize,
}

/// Groups the findings of each module in turn.
pub(super) fn group<'g>(modules: impl Iterator<Item = &'g [Item]>) -> Vec<Group<'g>> {
    let mut groups: Vec<Group<'_>> = Vec::new();
    let mut by_source: HashMap<&SourceKey, usize> = HashMap::new();
    for (module, items) in modules.enumerate() {
        let mut by_cause = HashMap::new();
        for item in items {
            let unseen = match item.source.as_ref().map(|it| by_source.entry(it)) {
                Some(Entry::Occupied(seen)) => {
                    let group = &mut groups[*seen.get()];
                    if group.module != module && group.variants.last() != Some(&module) {
                        group.variants.push(module);
                    }
                    continue;
                }
                unseen => unseen,
            };
            let mut index = groups.len();
            if let Some(cause) = item.finding.shared_cause() {
                index = *by_cause
                    .entry((item.finding.rule(), cause.offset()))
                    .or_insert(index);
            }
            if index == groups.len() {
                groups.push(Group {
                    items: Vec::new(),
                    variants: Vec::new(),
                    module,
                });
            }
            groups[index].items.push(item);
            unseen.map(|it| it.or_insert(index));
        }
    }
    groups
}

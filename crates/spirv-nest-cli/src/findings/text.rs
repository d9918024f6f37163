//! The text form: one finding for each cause, and then a count.

use spirv_nest::{Finding, Module, Severity};

use super::groups::{Group, group};
use super::{File, Format, Item, Run};
use crate::diagnostic;
use crate::report::counted;

/// How many variants of a source are named.
const MAX_VARIANTS: usize = 3;

/// The findings of the one module that messages call `name`, with styles.
pub(crate) fn render(name: &str, module: &Module<'_>, findings: Vec<Finding>) -> String {
    let items = Item::all(name, module, findings, Format::Text);
    let groups = group([&items[..]].into_iter());
    groups.iter().map(|it| places(it) + "\n").collect()
}

pub(super) fn report(run: &Run) -> String {
    let groups = group(run.files.iter().map(|it| &it.items[..]));
    let mut text = String::new();
    for group in &groups {
        text += &places(group);
        if !group.variants.is_empty() {
            text += &diagnostic::note(&variants(group, &run.files));
        }
        text += "\n";
    }
    text + &summary(run, &groups) + "\n"
}

fn places(group: &Group<'_>) -> String {
    let others = group.items[1..].iter().map(|it| it.text.brief.as_str());
    std::iter::once(group.items[0].text.full.as_str())
        .chain(others)
        .collect()
}

fn variants(group: &Group<'_>, files: &[File]) -> String {
    let named = group.variants.iter().take(MAX_VARIANTS);
    let names: Vec<_> = named.map(|&it| files[it].input.name()).collect();
    let rest = match group.variants.len() - names.len() {
        0 => String::new(),
        rest => format!(" and {rest} more"),
    };
    format!(
        "built from the same source, and with the same finding: {}{rest}",
        names.join(", ")
    )
}

fn summary(run: &Run, groups: &[Group<'_>]) -> String {
    let total = |count: fn(&File) -> usize| run.files.iter().map(count).sum::<usize>();
    let count = |severity| {
        (groups
            .iter()
            .filter(|it| it.items[0].finding.severity() == severity))
        .count()
    };
    let (unread, places) = (
        total(|it| it.error.iter().len()),
        total(|it| it.items.len()),
    );
    let mut text = format!(
        "{} checked: {}, {}",
        counted(run.files.len() - unread, "module"),
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
    );
    if places > groups.len() {
        text += &format!(", at {places} instructions");
    }
    if let Some(gone) = run.gone {
        text += &format!(
            "; of the baseline, {} accepted and {gone} gone",
            total(|it| it.accepted.len())
        );
    }
    if let allowed @ 1.. = total(|it| it.allowed.len()) {
        text += &format!("; {allowed} allowed by comments");
    }
    if unread > 0 {
        text += &format!("; {} could not be read", counted(unread, "file"));
    }
    text
}

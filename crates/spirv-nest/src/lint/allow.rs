//! Comments in the embedded source that accept a finding: `// spirv-nest: allow(RULE, ...)`.

use crate::check::Finding;
use crate::collections::Map;
use crate::module::SourceFile;

const MARK: &str = "spirv-nest:";

/// The names of the rules that are allowed on each line, by the name of its file and its number.
pub(super) struct Allowances<'s>(Map<(&'s str, u32), Vec<&'s str>>);

impl<'s> Allowances<'s> {
    /// A comment applies to its own line. One that has a line to itself applies to the first line below
    /// that is not a comment.
    pub(super) fn new(files: &'s [SourceFile]) -> Self {
        let mut allowed = Map::default();
        for file in files.iter().filter(|it| it.text().contains(MARK)) {
            let mut rules = Vec::new();
            for (name, number, text) in file.lines() {
                rules.extend(rules_named(text));
                if !is_only_comment(text) && !rules.is_empty() {
                    allowed.insert((name, number), std::mem::take(&mut rules));
                }
            }
        }
        Self(allowed)
    }

    pub(super) fn accept(&self, finding: &Finding) -> bool {
        (finding.source_line())
            .and_then(|it| self.0.get(&(it.file(), it.line())))
            .is_some_and(|rules| rules.contains(&finding.rule().name()))
    }
}

fn rules_named(line: &str) -> impl Iterator<Item = &str> {
    let start = ["//", "/*"].iter().filter_map(|it| line.find(it)).min();
    let comment = start.map_or("", |start| &line[start..]);
    let lists = comment.split(MARK).skip(1).filter_map(|rest| {
        let rest = rest.trim_start().strip_prefix("allow")?;
        Some(rest.trim_start().strip_prefix('(')?.split_once(')')?.0)
    });
    lists.flat_map(|list| list.split(',').map(str::trim))
}

fn is_only_comment(line: &str) -> bool {
    let line = line.trim();
    let is_block = |rest: &str| rest.split_once("*/").is_some_and(|it| it.1.is_empty());
    line.starts_with("//") || line.strip_prefix("/*").is_some_and(is_block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_names_rules() {
        let named = |line| rules_named(line).collect::<Vec<_>>();
        assert_eq!(named("f(); // spirv-nest: allow(a, b) since"), ["a", "b"]);
        assert_eq!(named("/* spirv-nest:allow ( a ) */ f();"), ["a"]);
        for line in [
            "print(\"spirv-nest: allow(a)\");",
            "// allow(a)",
            "// spirv-nest: allow(a",
        ] {
            assert!(named(line).is_empty(), "{line}");
        }
    }
}

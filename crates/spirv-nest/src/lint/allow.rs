//! Comments in the embedded source that accept a finding: `// spirv-nest: allow(RULE, ...)`.

use crate::check::Finding;
use crate::collections::Map;
use crate::module::SourceFile;

const MARK: &str = "spirv-nest:";

/// The most rules that comments can allow for one statement.
const MAX_RULES: usize = 16;

/// The names of the rules that are allowed on each line, by the name of its file and its number.
pub(super) struct Allowances<'s>(Map<(&'s str, u32), Vec<&'s str>>);

impl<'s> Allowances<'s> {
    /// A comment applies to its own line, or to the first line of code below if it has a line to itself. From there it
    /// reaches to the end of the statement.
    pub(super) fn new(files: &'s [SourceFile]) -> Self {
        let mut allowed = Map::default();
        for file in files.iter().filter(|it| it.text().contains(MARK)) {
            let (mut rules, mut is_in_comment) = (Vec::new(), false);
            for (name, number, text) in file.lines() {
                let (code, comments) = split(text, &mut is_in_comment);
                for rule in comments.into_iter().flat_map(rules_named) {
                    // Without a limit, a damaged file could give each of its lines all the rules before it.
                    if rules.len() < MAX_RULES && !rules.contains(&rule) {
                        rules.push(rule);
                    }
                }
                if code.is_empty() || rules.is_empty() {
                    continue;
                }
                allowed.insert((name, number), rules.clone());
                if code.ends_with([';', '{', '}']) {
                    rules.clear();
                }
            }
        }
        Self(allowed)
    }

    pub(super) fn accept(&self, finding: &Finding) -> bool {
        (finding.source_line())
            .and_then(|it| self.0.get(&(it.file(), it.line())))
            .is_some_and(|rules| rules.contains(&finding.rule().name()) || rules.contains(&"all"))
    }
}

/// The last piece of code on a line, trimmed, and the line's comments. `is_in_comment` says whether a block comment
/// is open, before and after the line.
fn split<'s>(mut line: &'s str, is_in_comment: &mut bool) -> (&'s str, Vec<&'s str>) {
    let (mut code, mut comments) = ("", Vec::new());
    while !line.is_empty() {
        if *is_in_comment {
            let closed = line.split_once("*/");
            comments.push(closed.map_or(line, |it| it.0));
            (line, *is_in_comment) = (closed.map_or("", |it| it.1), closed.is_none());
            continue;
        }
        let mut slashes = line.match_indices('/').map(|it| it.0);
        let start = slashes.find(|&it| line[it + 1..].starts_with(['/', '*']));
        let (before, comment) = line.split_at(start.unwrap_or(line.len()));
        if !before.trim().is_empty() {
            code = before.trim();
        }
        match comment.strip_prefix("/*") {
            Some(rest) => (line, *is_in_comment) = (rest, true),
            None => {
                comments.push(comment);
                break;
            }
        }
    }
    (code, comments)
}

fn rules_named(comment: &str) -> impl Iterator<Item = &str> {
    let lists = comment.split(MARK).skip(1).filter_map(|rest| {
        let rest = rest.trim_start().strip_prefix("allow")?;
        Some(rest.trim_start().strip_prefix('(')?.split_once(')')?.0)
    });
    lists.flat_map(|list| list.split(',').map(str::trim))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_names_rules() {
        let named = |line| {
            split(line, &mut false)
                .1
                .into_iter()
                .flat_map(rules_named)
                .collect::<Vec<_>>()
        };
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

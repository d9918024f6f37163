//! The examples of the rules of control flow, from the pages that hold them.

use crate::assemble;

const MANUAL: &str = include_str!("../../../docs/rules.md");
const EDGES: &str = include_str!("../../../fixtures/rules.md");

/// A fenced `spirv` block. Its first line, such as `; error: why`, states the verdict.
pub struct Example {
    /// The rule that the example is about: the heading above it, unless its first line names
    /// another rule after `under`.
    pub rule: &'static str,
    /// `error`, `warning` or `valid`.
    pub verdict: &'static str,
    /// Whether the example's first line says that `spirv-val` gives a different verdict.
    pub is_disputed: bool,
    pub text: &'static str,
}

impl Example {
    pub fn words(&self) -> Vec<u32> {
        assemble::example(self.text)
    }
}

/// The rules that the manual has a heading for.
pub fn documented() -> impl Iterator<Item = &'static str> {
    MANUAL.lines().filter_map(|line| line.strip_prefix("### "))
}

/// The examples of the manual, and then those of the fixture.
pub fn examples() -> impl Iterator<Item = Example> {
    let sections = [MANUAL, EDGES]
        .into_iter()
        .flat_map(|page| page.split("\n### ").skip(1));
    sections.flat_map(|section| {
        let heading = section.lines().next().expect("a heading");
        section.split("```spirv").skip(1).map(move |fenced| {
            let (text, _) = fenced
                .trim_start()
                .split_once("```")
                .expect("a closed fence");
            let claim = text.split([':', '\n']).next().expect("a first line");
            let words: Vec<_> = claim.split([' ', ',', '\r']).collect();
            Example {
                rule: if words.get(2) == Some(&"under") {
                    words[3]
                } else {
                    heading
                },
                verdict: words[1],
                is_disputed: words.contains(&"though"),
                text,
            }
        })
    })
}

/// The manual's first example of `rule`.
pub fn breaking(rule: &str) -> Vec<u32> {
    examples()
        .find(|it| it.rule == rule)
        .expect("the rule has an example")
        .words()
}

//! Findings as a compiler would show them, each with an excerpt of the blocks that it involves.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Write};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use spirv_nest::text::Printer;
use spirv_nest::{Block, Finding, Instruction, Module, Opcode, Rule, Severity};

use crate::escape::Visible;

/// How many blocks an excerpt shows.
const MAX_BLOCKS: usize = 6;

/// How many characters of a line it shows. A switch can have thousands of cases.
const MAX_LINE: usize = 120;

/// The findings of the module that messages call `name`, with styles.
pub(crate) fn render(name: &str, module: &Module<'_>, findings: &[Finding]) -> String {
    let mut excerpts = Excerpts {
        module,
        instructions: module.instructions().collect(),
        printed: HashMap::new(),
    };
    let renderer = Renderer::styled().term_width(2 * MAX_LINE);
    let mut text = String::new();
    for finding in findings {
        let level = match finding.severity() {
            Severity::Error => Level::ERROR,
            _ => Level::WARNING,
        };
        // In one group, the place would get the excerpt's own line and column.
        let heading = level
            .clone()
            .primary_title(Visible(finding.message()).to_string())
            .id(finding.rule().name())
            .element(Origin::path(location(name, module, finding)));
        let body = Group::with_level(level)
            .elements(excerpts.of(finding))
            .element(Level::HELP.message(finding.help()));
        let [heading, body] = [heading, body].map(|group| renderer.render(&[group]));
        text += &format!("{heading}\n{body}\n\n");
    }
    text
}

/// As in `blur.spv, word 312, in %main, from blur.comp:12`.
fn location(name: &str, module: &Module<'_>, finding: &Finding) -> String {
    let mut text = format!("{name}, word {}", finding.offset());
    if let Some(function) = finding.function() {
        text += ", in ";
        text += &line(|out| Printer::new(module, out).operand(function));
    }
    if let Some(place) = finding.source_line() {
        text += &match line(|out| out.write_str(place.file())) {
            file if file.is_empty() => format!(", from line {}", place.line()),
            file => format!(", from {file}:{}", place.line()),
        };
    }
    text
}

/// Makes excerpts: the instruction at fault, and the label, merge instruction and terminator of
/// each block that is involved. Instructions go by their index in the module.
struct Excerpts<'e> {
    module: &'e Module<'e>,
    instructions: Vec<Instruction<'e>>,
    /// Thousands of findings can share one long instruction.
    printed: HashMap<usize, String>,
}

/// The instructions of an excerpt, and what is said under them.
type Rows = BTreeMap<usize, Option<(AnnotationKind, &'static str)>>;

impl<'e> Excerpts<'e> {
    /// `None` for a module that is a bare header.
    fn of(&mut self, finding: &Finding) -> Option<Snippet<'static, Annotation<'static>>> {
        self.instructions.first()?;
        let function = finding.function().and_then(|id| self.module.function(id));
        let labels = finding.blocks().iter().take(MAX_BLOCKS);
        let blocks: Vec<_> = labels
            .filter_map(|&it| function?.block_with_label(it))
            .collect();
        let mut rows = Rows::new();
        blocks
            .iter()
            .for_each(|&block| self.outline(block, &mut rows));
        if let Some(target) = offending_target(finding, &blocks) {
            rows.insert(
                self.index(target.offset()),
                Some((AnnotationKind::Context, "the branch leads here")),
            );
        }
        rows.insert(
            self.index(finding.offset()),
            Some((AnnotationKind::Primary, "")),
        );
        Some(self.snippet(rows))
    }

    fn outline(&mut self, block: Block<'e>, rows: &mut Rows) {
        rows.insert(self.index(block.offset()), None);
        let Some(terminator) = block.terminator() else {
            return;
        };
        let last = self.index(terminator.offset());
        rows.insert(last, None);
        // Only its block knows the labels of a switch from its literals.
        let print = |out: &mut Line| Printer::new(self.module, out).terminator(None, block);
        self.printed.entry(last).or_insert_with(|| line(print));

        // A line marker that stands between the two is an error of its own.
        let construct = match (self.opcode(last - 1), self.opcode(last)) {
            (Opcode::LoopMerge, _) => "a loop, with its merge block and continue target",
            (Opcode::SelectionMerge, Opcode::Switch) => "a switch, with its merge block",
            (Opcode::SelectionMerge, _) => "a selection, with its merge block",
            _ => return,
        };
        rows.insert(last - 1, Some((AnnotationKind::Context, construct)));
    }

    /// `...` stands for the instructions that are left out.
    fn snippet(&mut self, rows: Rows) -> Snippet<'static, Annotation<'static>> {
        let (mut text, mut marks, mut next) = (String::new(), Vec::new(), None);
        for (index, mark) in rows {
            let indent = if self.opcode(index) == Opcode::Label {
                ""
            } else {
                "  "
            };
            if next.replace(index + 1).is_some_and(|next| next < index) {
                text += &format!("{indent}...\n");
            }
            text += indent;
            let start = text.len();
            text += self.print(index);
            marks.extend(mark.map(|(kind, label)| kind.span(start..text.len()).label(label)));
            text += "\n";
        }
        text.pop();
        Snippet::source(text)
            .line_numbering(false)
            .fold(false)
            .annotations(marks)
    }

    fn print(&mut self, index: usize) -> &str {
        let instruction = self.instructions[index];
        let label = instruction
            .result_id()
            .filter(|_| self.opcode(index) == Opcode::Label);
        self.printed.entry(index).or_insert_with(|| match label {
            Some(label) => line(|out| Printer::new(self.module, out).operand(label)) + ":",
            None => line(|out| Printer::new(self.module, out).instruction(instruction)),
        })
    }

    fn index(&self, offset: usize) -> usize {
        self.instructions.partition_point(|it| it.offset() < offset)
    }

    fn opcode(&self, index: usize) -> Opcode {
        self.instructions[index].opcode()
    }
}

/// The block that the finding's edge enters, if it is about one edge.
fn offending_target<'m>(finding: &Finding, blocks: &[Block<'m>]) -> Option<Block<'m>> {
    let &[source, target, ..] = blocks else {
        return None;
    };
    let is_about_edge = source.terminator()?.offset() == finding.offset()
        && finding.rule() != Rule::SelectionDeclared
        && source.edges().any(|edge| edge.label() == target.label());
    is_about_edge.then_some(target)
}

/// What `print` writes, escaped and cut short.
fn line(print: impl FnOnce(&mut Line) -> fmt::Result) -> String {
    let mut line = Line(String::new());
    let ellipsis = if print(&mut line).is_ok() { "" } else { "..." };
    format!("{}{ellipsis}", Visible(line.0))
}

/// Fails when it is full, which stops the printer.
struct Line(String);

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            if self.0.len() >= MAX_LINE {
                return Err(fmt::Error);
            }
            self.0.push(letter);
        }
        Ok(())
    }
}

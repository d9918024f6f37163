//! Excerpts of the blocks that a finding of `check` involves.

use std::collections::{BTreeMap, HashMap};

use annotate_snippets::{Annotation, AnnotationKind, Snippet};
use spirv_nest::text::Printer;
use spirv_nest::{Block, Finding, Instruction, Module, Opcode, Rule};

use super::{Line, line};

/// How many blocks an excerpt shows.
const MAX_BLOCKS: usize = 6;

/// Makes excerpts: the instruction at fault, and the label, merge instruction and terminator of
/// each block that is involved. Instructions go by their index in the module.
pub(super) struct Excerpts<'e> {
    module: &'e Module<'e>,
    instructions: Vec<Instruction<'e>>,
    /// Thousands of findings can share one long instruction.
    printed: HashMap<usize, String>,
}

/// The instructions of an excerpt, and what is said under them.
type Rows = BTreeMap<usize, Option<(AnnotationKind, &'static str)>>;

impl<'e> Excerpts<'e> {
    pub(super) fn new(module: &'e Module<'e>) -> Self {
        Self {
            module,
            instructions: module.instructions().collect(),
            printed: HashMap::new(),
        }
    }

    /// One instruction, marked.
    pub(super) fn single(&mut self, offset: usize) -> Snippet<'static, Annotation<'static>> {
        self.snippet(Rows::from([(
            self.index(offset),
            Some((AnnotationKind::Primary, "")),
        )]))
    }

    /// `None` for a module that is a bare header.
    pub(super) fn of(
        &mut self,
        finding: &Finding,
    ) -> Option<Snippet<'static, Annotation<'static>>> {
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

//! Puts the reads of unset values into words.

use std::cell::OnceCell;

use super::Lints;
use super::declarations::Declarations;
use crate::analysis::{Cause, Origin, Step, UnsetRead, unset_reads};
use crate::binary::{Id, Opcode};
use crate::check::{Finding, Rule};
use crate::module::Module;

const VARIABLE_HELP: &str = "give it a value where it is declared, or on every path to the read; \
    `spirv-nest lint --fix` sets it to zero";
const UNDEF_HELP: &str = "an optimizer has removed the variable: lint a build without optimization to get its \
    name. `spirv-nest lint --fix` puts zero in its place";
const CUT_SHORT_HELP: &str = "give each variable a value where it is declared, which makes the search \
    unnecessary; or accept this finding in a baseline";

/// What a finding of `uninitialized-read` has read. Setting it to zero fixes the finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Uninitialized {
    /// A Function or Private variable without an initializer.
    Variable(Id),
    /// An `OpUndef`, which is what an optimizer leaves of such a variable. Other instructions may use it
    /// harmlessly.
    Undef {
        /// The result id of the `OpUndef`.
        value: Id,
        /// The instruction that has it as an operand, in words from the start of the module.
        offset: usize,
    },
}

pub(super) fn search(module: &Module<'_>, lints: &mut Lints) {
    let mut found = unset_reads(module);
    lints.is_cut_short = found.is_cut_short;
    // An optimizer spreads one variable over several phis, so many origins can share a read.
    found.reads.sort_by_key(|it| (it.read, it.origin));
    let (declarations, mut last_undef) = (OnceCell::new(), None);
    for read in &found.reads {
        lints.uninitialized.push(match read.origin {
            Origin::Variable(id) => Uninitialized::Variable(id),
            Origin::Undef(value, offset) => Uninitialized::Undef {
                value,
                offset: offset as usize,
            },
        });
        if matches!(read.origin, Origin::Variable(_))
            || last_undef.replace(read.read) != Some(read.read)
        {
            let declarations = declarations.get_or_init(|| Declarations::new(module));
            lints.findings.push(finding(module, declarations, read));
        }
    }
    // As a finding, this reaches the users of every front end, and they can accept it like any other.
    let start = module
        .entry_points()
        .find_map(|it| module.function(it.function()));
    if let Some(start) = start.filter(|_| found.is_cut_short) {
        let message =
            "the shader has too many paths to search them all for uninitialized reads".into();
        let finding = Finding::lint(
            module,
            Rule::UninitializedRead,
            start.offset(),
            message,
            CUT_SHORT_HELP,
            Vec::new(),
        );
        lints.findings.push(finding);
    }
    lints.uninitialized.sort_unstable();
    lints.uninitialized.dedup();
}

fn finding(module: &Module<'_>, declarations: &Declarations<'_>, read: &UnsetRead) -> Finding {
    let (message, help, start) = match read.origin {
        Origin::Variable(id) => {
            let message = format!(
                "{} can be read before it is set",
                declarations.describe(id, &read.part)
            );
            (
                message,
                VARIABLE_HELP,
                declarations.cause(id, read.read as usize),
            )
        }
        Origin::Undef(id, offset) => {
            let part = match read.part.as_str() {
                "" => String::new(),
                part => format!("`{}` of ", part.escape_debug()),
            };
            let start = format!("the undefined value {id} enters here");
            let start = Cause::described(module, offset as usize, start);
            (
                format!("{part}a value can be used before it is set"),
                UNDEF_HELP,
                start,
            )
        }
    };
    let usage = Cause::described(
        module,
        read.usage as usize,
        describe_use(module, read.usage),
    )
    .into_effect();
    let path = read.path.iter().rev();
    let path =
        path.map(|it| Cause::described(module, it.branch as usize, describe_step(module, *it)));
    let causes = std::iter::once(usage).chain(path).chain([start]).collect();
    Finding::lint(
        module,
        Rule::UninitializedRead,
        read.read as usize,
        message,
        help,
        causes,
    )
    .caused_by_last()
}

fn describe_use(module: &Module<'_>, offset: u32) -> String {
    match module.instruction_at(offset).opcode() {
        Opcode::BranchConditional | Opcode::Switch => "this branch depends on the value".into(),
        Opcode::Store | Opcode::CopyMemory => "this store depends on the value".into(),
        Opcode::Load => "the address of this load depends on the value".into(),
        opcode => format!("{opcode} depends on the value"),
    }
}

fn describe_step(module: &Module<'_>, step: Step) -> String {
    match step.skipped.map(|it| (it, module.source_line(it as usize))) {
        Some((_, Some(place))) => format!(
            "this branch can skip the assignment on line {}",
            place.line()
        ),
        Some((offset, None)) => format!("this branch can skip the store at word {offset}"),
        None => "the path without a value goes through this branch".into(),
    }
}

//! Uses of ids that nothing defines, in any instruction of a module.
//!
//! An instruction that this release does not know could define any id, so nothing is reported for a
//! module that has one.

use super::report::Named;
use super::{Finding, Rule};
use crate::binary::{Id, Instruction, Layout, Opcode, string_words};
use crate::collections::Set;
use crate::module::{Function, Module};

/// The first use of an undefined id. A use in code is preferred to one in a name or a decoration,
/// since it tells the user more. Merge instructions are ignored, because `restructure` replaces
/// wrong ones.
pub(crate) fn undefined_id(module: &Module<'_>) -> Option<Finding> {
    if module.are_all_ids_defined() {
        return None;
    }
    let mut first = None;
    visit(module, |id, user| {
        let is_better =
            |&(_, earlier): &(Id, Instruction<'_>)| is_mention(earlier) && !is_mention(user);
        if !user.opcode().is_merge() && first.as_ref().is_none_or(is_better) {
            first = Some((id, user));
        }
    });
    if first.is_none() {
        module.note_all_ids_defined();
    }
    let (id, user) = first.filter(|_| !module.has_unknown_opcodes())?;
    Some(finding(module, id, user))
}

/// A finding for each undefined id that the per-block checks do not see, at its first use. Those
/// checks look at operands, but not at result types, extended instruction sets, function headers or
/// globals.
///
/// This takes an extra pass over the module, so it runs only if the layout checks have seen such an
/// id.
pub(super) fn outside_operands(module: &Module<'_>) -> Vec<Finding> {
    let (mut uses, mut seen) = (Vec::new(), Set::default());
    visit(module, |id, user| {
        let is_in_block = |it: Function<'_>| it.block_at(user.offset()).is_some();
        let is_operand =
            user.result_type() != Some(id) && user.extended().is_none_or(|(set, _)| set != id);
        match is_operand && module.function_at(user.offset()).is_some_and(is_in_block) {
            true => _ = seen.insert(id),
            false => uses.push((id, user)),
        }
    });
    if !uses.is_empty() && module.has_unknown_opcodes() {
        return Vec::new();
    }
    uses.sort_by_key(|&(_, user)| is_mention(user));
    (uses.into_iter())
        .filter(|&(id, _)| seen.insert(id))
        .map(|(id, user)| finding(module, id, user))
        .collect()
}

/// Whether `user` only names, decorates or lists its ids.
fn is_mention(user: Instruction<'_>) -> bool {
    user.opcode().role().is_annotation() || user.opcode() == Opcode::EntryPoint
}

/// Calls `found` for each use of an undefined id.
fn visit<'m>(module: &'m Module<'_>, mut found: impl FnMut(Id, Instruction<'m>)) {
    let mut instructions = module.instructions();
    // This search calls no function, so its state stays in registers.
    while let Some(user) = instructions.find(|&it| may_be_used_by(module, it)) {
        visit_in(module, user, &mut |id| found(id, user));
    }
}

/// Whether `user` uses an undefined id.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
pub(super) fn is_used_by(module: &Module<'_>, user: Instruction<'_>) -> bool {
    may_be_used_by(module, user) && {
        let mut is_used = false;
        visit_in(module, user, &mut |_| is_used = true);
        is_used
    }
}

/// Whether the result type of `user` is undefined.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
pub(super) fn is_type_of(module: &Module<'_>, user: Instruction<'_>) -> bool {
    // Looking up the first word of every instruction is faster than branching on whether it is a type.
    user.word(1)
        .is_some_and(|it| !module.plainly_defines(&[it]))
        && user
            .result_type()
            .is_some_and(|it| module.definition(it).is_none())
}

/// A quick filter for uses of undefined ids, which rules out nearly every instruction without
/// decoding it. It looks up each word that could be an id. A literal that is not the number of a
/// defined id is a false alarm, which only costs a full decode.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
fn may_be_used_by(module: &Module<'_>, user: Instruction<'_>) -> bool {
    let (opcode, words) = (user.opcode(), user.words());
    // Names and decorations are half of a typical module's globals, and come in long runs.
    if let Opcode::Name | Opcode::MemberName | Opcode::Decorate | Opcode::MemberDecorate = opcode {
        return user
            .word(1)
            .is_some_and(|it| !module.plainly_defines(&[it]));
    }
    let layout = Layout::of(opcode);
    let leading = usize::from(layout.first_operand) + usize::from(layout.leading_ids);
    let end = match words.len() < layout.plain_limit.into() {
        true => leading.min(words.len()),
        false => words.len(),
    };
    // Four lookups cover most instructions, and a fixed count avoids a mispredicted loop exit.
    let first_four = [1, 2, 3, 4].map(|index| words[index.min(end - 1)]);
    let rest = words.get(5..end).unwrap_or_default();
    end > 1 && !(module.plainly_defines(&first_four) && module.plainly_defines(rest))
}

#[cold]
fn visit_in(module: &Module<'_>, user: Instruction<'_>, found: &mut dyn FnMut(Id)) {
    let mut look_up = |id| {
        if module.definition_offset_or_zero(id) == 0 {
            found(id);
        }
    };
    match (user.opcode(), user.words()) {
        // These use no id, and decoding their text would take time.
        (
            Opcode::Capability
            | Opcode::MemoryModel
            | Opcode::String
            | Opcode::SourceExtension
            | Opcode::Extension
            | Opcode::ExtInstImport
            | Opcode::ModuleProcessed,
            _,
        )
        | (Opcode::Source, [_, _, _]) => return,
        (Opcode::ExecutionMode, &[_, function, _]) => return look_up(Id(function)),
        (Opcode::EntryPoint, &[_, _, function, ref rest @ ..]) => {
            let interface = &rest[string_words(rest)..];
            look_up(Id(function));
            return interface.iter().for_each(|&it| look_up(Id(it)));
        }
        // The storage class of a pointer type often sets off the quick filter, so this case is
        // worth a shortcut.
        (Opcode::TypePointer, &[_, _, _, pointee]) => return look_up(Id(pointee)),
        _ => {}
    }
    user.result_type().into_iter().for_each(&mut look_up);
    if let Some((set, _)) = user.extended() {
        look_up(set);
    }
    // Operands that this release cannot decode may be literals, so they prove nothing.
    _ = module.visit_ids(user, |id, _| look_up(id));
}

fn finding(module: &Module<'_>, id: Id, user: Instruction<'_>) -> Finding {
    let message = format!("{} is used, but never defined", Named::value(module, id));
    Finding::new(module, Rule::DefListedFirst, user.offset(), message)
}

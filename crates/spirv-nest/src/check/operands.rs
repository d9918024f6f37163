//! The types and literals of phis, merge instructions and terminators.

use super::report::Report;
use super::{Rule, Severity};
use crate::analysis::{Context, Declarations, PhiObstacle, PhiSupport};
use crate::binary::{AddressingModel, Capability, Id, Instruction, Opcode};
use crate::collections::Set;
use crate::limits::MAX_SWITCH_CASES;
use crate::module::{Block, Function, LoopControl, MergeInfo, Module, Type};

pub(super) fn check(context: &Context<'_>, function: Function<'_>, report: &mut Report<'_>) {
    for block in function.blocks() {
        for phi in block.phi_instructions() {
            phi_values(function.module(), phi, report);
            phi_type(context, phi, report);
        }
        if let Some(merge) = block.merge_info() {
            loop_control(merge, report);
        }
        match block.terminator().map(|it| (it.opcode(), it)) {
            Some((Opcode::BranchConditional, branch)) => conditional(block, branch, report),
            Some((Opcode::Switch, switch)) => cases(block, switch, report),
            Some((Opcode::Return | Opcode::ReturnValue, exit)) => returned(function, exit, report),
            _ => {}
        }
    }
}

/// Whether `value` is known not to have a type that `is_right` accepts.
fn has_wrong_type(module: &Module<'_>, value: Id, is_right: impl FnOnce(Id) -> bool) -> bool {
    module
        .definition(value)
        .is_some_and(|it| !it.result_type().is_some_and(is_right))
}

fn phi_values(module: &Module<'_>, phi: Instruction<'_>, report: &mut Report<'_>) {
    let &[_, ty, id, ref pairs @ ..] = phi.words() else {
        return;
    };
    let mut values = pairs.iter().step_by(2).map(|&value| Id(value));
    if let Some(wrong) = values.find(|&value| has_wrong_type(module, value, |it| it == Id(ty))) {
        let value = report.values();
        report.error(
            Rule::PhiType,
            phi.offset(),
            format_args!(
                "the phi {} takes {}, which is of another type",
                value(Id(id)),
                value(wrong)
            ),
        );
    }
}

fn phi_type(context: &Context<'_>, phi: Instruction<'_>, report: &mut Report<'_>) {
    let (Some(PhiSupport::Forbidden(obstacle)), Some(id)) =
        (phi.id(1).map(|ty| context.phi_support(ty)), phi.id(2))
    else {
        return;
    };
    let has_no_variable_pointers = context.addressing() == Some(AddressingModel::Logical)
        && !context.has(Capability::VariablePointersStorageBuffer);
    let (is_error, what, help) = match obstacle {
        PhiObstacle::Void => (true, "void", "remove the phi"),
        PhiObstacle::LogicalPointer => (
            has_no_variable_pointers,
            "a logical pointer, which needs a variable-pointers capability that the module lacks",
            "pass the indices through phis, and repeat the access chain after them",
        ),
        PhiObstacle::Handle => (
            false,
            "an image or a sampler",
            "pass an index through the phi and load after it, or run `spirv-opt --legalize-hlsl`",
        ),
        PhiObstacle::StorageOnly => (
            phi.words().len() > 3,
            "of a type with 8- or 16-bit parts that are only declared for storage",
            "convert to 32 bits first, or declare the capability Int8, Int16 or Float16",
        ),
    };
    let severity = if is_error {
        Severity::Error
    } else {
        Severity::Warning
    };
    report.add(
        severity,
        Rule::PhiType,
        phi.offset(),
        &[],
        format_args!("the phi {} is {what}", report.values()(id)),
    );
    report.advise(help);
}

fn loop_control(merge: MergeInfo<'_>, report: &mut Report<'_>) {
    let Some(control) = merge.loop_control() else {
        return;
    };
    let offset = merge.instruction().offset();
    let unrolling = [
        (LoopControl::UNROLL, "Unroll"),
        (LoopControl::PEEL_COUNT, "PeelCount"),
        (LoopControl::PARTIAL_COUNT, "PartialCount"),
    ];
    if control.contains(LoopControl::DONT_UNROLL)
        && let Some((_, hint)) = unrolling.iter().find(|(bit, _)| control.contains(*bit))
    {
        report.error(
            Rule::LoopControl,
            offset,
            format_args!("the loop has both DontUnroll and {hint}"),
        );
    }
    let earlier =
        LoopControl::DEPENDENCY_LENGTH | LoopControl::MIN_ITERATIONS | LoopControl::MAX_ITERATIONS;
    let multiple = merge
        .control_parameters()
        .get((control & earlier).bits().count_ones() as usize);
    if control.contains(LoopControl::ITERATION_MULTIPLE) && matches!(multiple, None | Some(0)) {
        report.error(
            Rule::LoopControl,
            offset,
            format_args!("the loop's IterationMultiple is not above zero"),
        );
    }
}

fn conditional(block: Block<'_>, branch: Instruction<'_>, report: &mut Report<'_>) {
    let (module, offset) = (block.function().module(), branch.offset());
    if let Some(condition) = block.condition()
        && has_wrong_type(module, condition, |ty| module.ty(ty) == Some(Type::Bool))
    {
        report.error(
            Rule::BranchOperands,
            offset,
            format_args!(
                "the condition {} is not a scalar bool",
                report.values()(condition)
            ),
        );
    }
    match branch.words_from(4) {
        [0, 0] => report.warning(
            Rule::BranchOperands,
            offset,
            format_args!("both weights of the branch are zero"),
        ),
        [] | [_, _] => {}
        _ => report.error(
            Rule::BranchOperands,
            offset,
            format_args!("the branch has weights, but not one for each label"),
        ),
    }
}

fn cases(block: Block<'_>, switch: Instruction<'_>, report: &mut Report<'_>) {
    let (module, offset) = (block.function().module(), switch.offset());
    // The reader has already checked the selector of a switch that has literals.
    if let (1, Some(selector)) = (block.edges().len(), block.condition())
        && has_wrong_type(module, selector, |ty| {
            matches!(module.ty(ty), Some(Type::Int { .. }))
        })
    {
        report.error(
            Rule::BranchOperands,
            offset,
            format_args!(
                "the selector {} is not a scalar integer",
                report.values()(selector)
            ),
        );
    }
    if let Some(count) = block.excess_cases() {
        report.error(
            Rule::BranchOperands,
            offset,
            format_args!("the switch has {count} cases, but SPIR-V allows {MAX_SWITCH_CASES}"),
        );
        report.advise("move some of the cases to a second switch in the default");
    }
    let mut seen = Set::default();
    let mut literals = block.edges().filter_map(|edge| edge.case());
    if let Some(literal) = literals.find(|&literal| !seen.insert(literal)) {
        report.warning(
            Rule::BranchOperands,
            offset,
            format_args!("the switch has the literal {literal} twice"),
        );
    }
}

fn returned(function: Function<'_>, exit: Instruction<'_>, report: &mut Report<'_>) {
    let (module, value, offset) = (function.module(), report.values(), exit.offset());
    let Some(expected) = function.return_type() else {
        return;
    };
    let is_void = module.is_void(expected);
    let returner = value(function.id());
    match (exit.opcode(), exit.id(1)) {
        (Opcode::Return, _) if is_void => {}
        (Opcode::Return, _) | (_, None) => {
            report.error(
                Rule::ReturnType,
                offset,
                format_args!("{} returns no value from {returner}", exit.opcode()),
            );
        }
        _ if is_void => {
            report.error(
                Rule::ReturnType,
                offset,
                format_args!("OpReturnValue is used in the void function {returner}"),
            );
        }
        (_, Some(result)) if has_wrong_type(module, result, |ty| ty == expected) => {
            report.error(
                Rule::ReturnType,
                offset,
                format_args!(
                    "{} is not of the type that {returner} returns",
                    value(result)
                ),
            );
        }
        _ => {}
    }
}

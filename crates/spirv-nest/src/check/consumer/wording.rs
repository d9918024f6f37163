//! Turns hazards into findings, with their messages.

use super::{Hazard, HazardKind, Profile, naga};
use crate::binary::{Id, UnknownOperands};
use crate::check::report::Named;
use crate::check::{Finding, Rule, Severity};
use crate::module::{Block, Function, Module};
use crate::tree::StructureError;

pub(super) fn hazard(function: Function<'_>, profile: Profile, hazard: &Hazard) -> Finding {
    let (module, subject) = (function.module(), function.block(hazard.subject).label());
    let value = hazard.value.map(|it| Named::value(module, it).to_string());
    let symptom = symptom(
        hazard.kind,
        Named::label(module, subject),
        &value.unwrap_or_default(),
    );
    let effect = match profile {
        Profile::Regions => "closed regions rule that out",
        Profile::Naga => naga::effect(hazard.kind),
        Profile::Mlir => "MLIR refuses that",
    };
    let at_fault = function.block_at(hazard.offset).map(Block::label);
    let mut blocks: Vec<Id> = at_fault.into_iter().chain([subject]).collect();
    blocks.dedup();
    Finding {
        blocks,
        source_line: function.source_line_near(hazard.offset).map(Into::into),
        ..Finding::new(
            module,
            hazard.kind.rule(),
            hazard.offset,
            format!("{symptom}; {effect}"),
        )
    }
}

fn symptom(kind: HazardKind, subject: Named<'_>, value: &str) -> String {
    match kind {
        HazardKind::FarExit => format!("this branch leaves the selection at {subject} for a construct around it"),
        HazardKind::Fallthrough => format!("this branch falls into another case of the switch at {subject}"),
        HazardKind::EarlyJoin => format!("this branch enters another arm of the selection at {subject}"),
        HazardKind::DetachedBlock => format!("no branch or merge instruction reaches {subject}"),
        HazardKind::EscapingValue => format!(
            "{value} leaves a region of the construct at {subject} without being an argument"
        ),
        HazardKind::StaleValue => format!(
            "the continuing region of the loop at {subject} uses {value}, which would be computed \
             again from changed inputs"
        ),
        HazardKind::SharedDefault => "a literal of this switch shares the default's block".to_owned(),
        HazardKind::OpenCase => "this case does not end in a plain break, continue or return".to_owned(),
        HazardKind::MissingReturn => "this function returns a value, but does not end in a return".to_owned(),
        HazardKind::UnmergedChain => {
            "this branch is one of a long chain without merge instructions, each of which would nest"
                .to_owned()
        }
        HazardKind::ListingOrder => format!("{subject} is listed before a block that precedes it in the tree"),
        HazardKind::HeaderIsMerge => format!(
            "the loop header {subject} is the merge block or continue target of another construct"
        ),
        HazardKind::LoopForm => format!(
            "the loop at {subject} is not a straight chain that ends in a separate, reachable latch"
        ),
        HazardKind::LoopMergePhi => format!("the merge block of the loop at {subject} has a phi"),
        HazardKind::DeadMerge => format!("no branch reaches the merge block of the nested construct at {subject}"),
        HazardKind::BareHeader => format!("the header {subject} holds nothing but its parameters"),
        HazardKind::ParallelEdges => "several labels of this branch name one block".to_owned(),
        HazardKind::WideSelector => "the selector of this switch is not 32 bits wide".to_owned(),
HazardKind::DeepNest => format!("the selection at {subject} is nested too deeply"),
HazardKind::LocalUndef => "this OpUndef is inside a function".to_owned(),
HazardKind::StrayMarker => "this line marker is outside a block".to_owned(),
            }
}

pub(super) fn module_form(module: &Module<'_>, offset: usize, what: &str) -> Finding {
    Finding::new(
        module,
        Rule::ModuleForm,
        offset,
        format!("naga refuses {what}"),
    )
}

pub(super) fn unknown_operands(module: &Module<'_>, unknown: UnknownOperands) -> Finding {
    let cause = unknown.description();
    let message = format!("{cause}, so the uses of values are not checked");
    Finding {
        severity: Severity::Warning,
        ..Finding::new(module, Rule::EscapingValue, unknown.offset(), message)
    }
}

pub(super) fn unstructured(module: &Module<'_>, error: &StructureError) -> Finding {
    let message = "this function is not structured".to_owned();
    Finding {
        blocks: error.blocks().to_vec(),
        source_line: module
            .function_at(error.offset())
            .and_then(|it| it.source_line_near(error.offset()))
            .map(Into::into),
        ..Finding::new(module, Rule::Unstructured, error.offset(), message)
    }
}

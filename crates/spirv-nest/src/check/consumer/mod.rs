//! Hazards: valid SPIR-V that some consumer refuses or miscompiles. `check_for` reports them and
//! `normalize` fixes them. Both find them here, so the two cannot disagree.

mod continuing;
mod kind;
mod mlir;
mod naga;
mod naga_form;
mod regions;
mod shared;
mod wording;

use super::{Finding, Severity, check};
use crate::analysis::Context;
use crate::binary::{Id, UnknownOperands};
use crate::collections::Set;
use crate::module::{Block, BlockId, Module};
use crate::tree::{ControlFlowStructurizer, Escapes, RegionTree};

pub(crate) use kind::HazardKind;
pub(crate) use naga::module_hazards as naga_module_hazards;

/// A form of control flow that some consumer needs. `docs/rewrites.md` states each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// Closed regions, for lowering to a region IR or printing source: every exit leaves one
    /// construct, no arm enters another, and values leave a region only as arguments.
    Regions,
    /// What naga, the shader translator of wgpu, reads correctly.
    Naga,
    /// What MLIR's SPIR-V importer accepts.
    Mlir,
}

/// One place in a function that has a shape which a profile rules out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hazard {
    pub(crate) kind: HazardKind,
    pub(crate) offset: usize,
    /// The block that a fix must change: the header of a construct, or else the block at fault.
    pub(crate) subject: BlockId,
    pub(crate) value: Option<Id>,
}

#[derive(Default)]
struct Hazards(Vec<Hazard>);

impl Hazards {
    fn add(&mut self, kind: HazardKind, offset: usize, subject: Block<'_>) {
        self.0.push(Hazard {
            kind,
            offset,
            subject: subject.id(),
            value: None,
        });
    }

    fn at_branch(&mut self, kind: HazardKind, block: Block<'_>, subject: Block<'_>) {
        self.add(kind, block.terminator_offset(), subject);
    }

    fn at_value(&mut self, kind: HazardKind, value: Id, subject: Block<'_>) {
        let offset = subject
            .function()
            .module()
            .definition_offset(value)
            .unwrap_or(subject.offset());
        self.0.push(Hazard {
            kind,
            offset,
            subject: subject.id(),
            value: Some(value),
        });
    }
}

/// The hazards of a structured function. Also returns the function's escapes, if the profile needed
/// to find them.
pub(crate) fn hazards(
    context: &Context<'_>,
    tree: &RegionTree<'_>,
    profile: Profile,
) -> Result<(Vec<Hazard>, Escapes), UnknownOperands> {
    let mut hazards = Hazards::default();
    for block in tree.detached() {
        hazards.add(HazardKind::DetachedBlock, block.offset(), block);
    }
    let escapes = match profile {
        Profile::Regions => regions::find(tree, &mut hazards)?,
        Profile::Naga => naga::find(context, tree, &mut hazards)?,
        Profile::Mlir => {
            mlir::find(tree, &mut hazards);
            Escapes::default()
        }
    };
    let mut seen = Set::default();
    (hazards.0).retain(|it| it.kind != HazardKind::EscapingValue || seen.insert(it.value));
    debug_assert!((hazards.0.iter()).all(|it| HazardKind::all_of(profile).contains(&it.kind)));
    Ok((hazards.0, escapes))
}

/// Like [`check`], but also reports an error for each place that `profile` rules out, because that
/// consumer would compute a wrong result or refuse the control flow there.
/// [`normalize`](crate::normalize) fixes all of those.
pub fn check_for(module: &Module<'_>, profile: Profile) -> Vec<Finding> {
    let (context, mut structurizer) = (Context::new(module), ControlFlowStructurizer::new());
    let mut findings = check(module);
    let errors = findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error);
    let invalid: Set<Option<Id>> = errors.map(Finding::function).collect();

    if profile == Profile::Naga {
        let hazards = naga::module_hazards(module).into_iter();
        findings.extend(hazards.map(|(offset, what)| wording::module_form(module, offset, what)));
    }
    for function in module
        .functions()
        .filter(|it| !invalid.contains(&Some(it.id())))
    {
        match structurizer.structurize(function) {
            Ok(tree) => match hazards(&context, &tree, profile) {
                Ok((all, _)) => {
                    findings.extend(all.iter().map(|it| wording::hazard(function, profile, it)))
                }
                Err(unknown) => findings.push(wording::unknown_operands(module, unknown)),
            },
            // MLIR accepts a kernel that has no merge instructions at all.
            Err(_)
                if profile == Profile::Mlir
                    && function.blocks().all(|it| it.merge_info().is_none()) => {}
            Err(error) => findings.push(wording::unstructured(module, &error)),
        }
    }
    findings.sort_by_key(Finding::offset);
    findings
}

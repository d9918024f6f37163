//! What a consumer of valid SPIR-V cannot take. `check_for` reports these hazards, and `normalize`
//! works them off, so the two cannot disagree.

mod continuing;
mod mlir;
mod naga;
mod regions;
mod shared;

use super::report::Named;
use super::{Finding, Rule, Severity, check};
use crate::binary::{Id, UnknownOperands};
use crate::collections::Set;
use crate::module::{Block, BlockId, Context, Function, Module};
use crate::tree::{ControlFlowStructurizer, RegionTree};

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

/// One place that a profile rules out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hazard {
    pub(crate) rule: Rule,
    pub(crate) offset: usize,
    /// What a cure must change: the header of a construct, or else the block at fault.
    pub(crate) subject: BlockId,
    pub(crate) value: Option<Id>,
}

#[derive(Default)]
struct Hazards(Vec<Hazard>);

impl Hazards {
    fn add(&mut self, rule: Rule, offset: usize, subject: Block<'_>) {
        self.0.push(Hazard {
            rule,
            offset,
            subject: subject.id(),
            value: None,
        });
    }

    fn at_branch(&mut self, rule: Rule, block: Block<'_>, subject: Block<'_>) {
        self.add(rule, block.terminator_offset(), subject);
    }

    fn at_value(&mut self, rule: Rule, value: Id, subject: Block<'_>) {
        let offset = subject
            .function()
            .module()
            .definition_offset(value)
            .unwrap_or(subject.offset());
        self.0.push(Hazard {
            rule,
            offset,
            subject: subject.id(),
            value: Some(value),
        });
    }
}

/// The hazards of a function that is structured.
pub(crate) fn hazards(
    context: &Context<'_>,
    tree: &RegionTree<'_>,
    profile: Profile,
) -> Result<Vec<Hazard>, UnknownOperands> {
    let mut hazards = Hazards::default();
    for block in tree.detached() {
        hazards.add(Rule::DetachedBlock, block.offset(), block);
    }
    match profile {
        Profile::Regions => regions::find(tree, &mut hazards)?,
        Profile::Naga => naga::find(context, tree, &mut hazards)?,
        Profile::Mlir => mlir::find(tree, &mut hazards),
    }
    Ok(hazards.0)
}

/// As [`check`], with an error too for each place that `profile` rules out: where that consumer would
/// compute a wrong result, or refuse the module for its control flow. [`normalize`](crate::normalize)
/// cures them all.
pub fn check_for(module: &Module<'_>, profile: Profile) -> Vec<Finding> {
    let (context, mut structurizer) = (Context::new(module), ControlFlowStructurizer::new());
    let mut findings = check(module);
    let errors = findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error);
    let invalid: Set<Option<Id>> = errors.map(Finding::function).collect();

    if profile == Profile::Naga {
        let hazards = naga::module_hazards(module).into_iter();
        findings.extend(hazards.map(|(offset, what)| {
            Finding::new(
                module,
                Rule::ModuleForm,
                offset,
                format!("naga refuses {what}"),
            )
        }));
    }
    for function in module
        .functions()
        .filter(|it| !invalid.contains(&Some(it.id())))
    {
        match structurizer
            .structurize(function)
            .map(|tree| hazards(&context, &tree, profile))
        {
            Ok(Ok(hazards)) => findings.extend(
                hazards
                    .into_iter()
                    .map(|it| describe(function, profile, it)),
            ),
            Ok(Err(unknown)) => {
                let message = format!(
                    "{}, so the uses of values are not checked",
                    unknown.description()
                );
                let finding = Finding::new(module, Rule::EscapingValue, unknown.offset(), message);
                findings.push(Finding {
                    severity: Severity::Warning,
                    ..finding
                });
            }
            // MLIR takes a kernel's plain branches as they are.
            Err(_)
                if profile == Profile::Mlir
                    && function.blocks().all(|it| it.merge_info().is_none()) => {}
            Err(error) => {
                let finding = Finding::new(
                    module,
                    Rule::Unstructured,
                    error.offset(),
                    "this function is not structured".to_owned(),
                );
                findings.push(Finding {
                    blocks: error.blocks().to_vec(),
                    ..finding
                });
            }
        }
    }
    findings.sort_by_key(Finding::offset);
    findings
}

fn describe(function: Function<'_>, profile: Profile, hazard: Hazard) -> Finding {
    let module = function.module();
    let subject = function.block(hazard.subject).label();
    let (header, value) = (
        Named::label(module, subject),
        hazard.value.map(|it| Named::value(module, it).to_string()),
    );
    let value = value.unwrap_or_default();
    let what = match hazard.rule {
        Rule::FarExit => format!("this branch leaves the selection at {header} for a construct around it"),
        Rule::Fallthrough => format!("this branch falls into another case of the switch at {header}"),
        Rule::EarlyJoin => format!("this branch enters another arm of the selection at {header}"),
        Rule::DetachedBlock => format!("nothing reaches {header}"),
        Rule::EscapingValue => format!("{value} leaves a region of the construct at {header} without being an argument"),
        Rule::StaleValue => format!("the continuing region of the loop at {header} uses {value}, which would be computed again from changed inputs"),
        Rule::SharedDefault => "a literal of this switch shares the default's block".to_owned(),
        Rule::OpenCase => "this case does not end in a plain break, continue or return".to_owned(),
        Rule::MissingReturn => "this function returns a value, but does not end in a return".to_owned(),
        Rule::UnmergedChain => "this branch is one of a long chain without merge instructions, each of which would nest".to_owned(),
        Rule::ListingOrder => format!("{header} is listed before a block that precedes it in the tree"),
        Rule::HeaderIsMerge => format!("the loop header {header} is the merge block or continue target of another construct"),
        Rule::LoopForm => format!("the loop at {header} is no straight chain that ends in a separate, reachable latch"),
        Rule::LoopMergePhi => format!("the merge block of the loop at {header} has a phi"),
        Rule::DeadMerge => format!("no branch reaches the merge block of the nested construct at {header}"),
        Rule::BareHeader => format!("the header {header} holds nothing but phis"),
        Rule::ParallelEdges => "several labels of this branch name one block".to_owned(),
        _ => "this switch has a 64-bit selector".to_owned(),
    };
    let effect = match profile {
        Profile::Regions => "closed regions rule that out",
        Profile::Naga => naga::effect(hazard.rule),
        Profile::Mlir => "MLIR refuses that",
    };
    let mut blocks: Vec<Id> = function
        .block_at(hazard.offset)
        .map(Block::label)
        .into_iter()
        .chain([subject])
        .collect();
    blocks.dedup();
    Finding {
        blocks,
        ..Finding::new(
            module,
            hazard.rule,
            hazard.offset,
            format!("{what}; {effect}"),
        )
    }
}

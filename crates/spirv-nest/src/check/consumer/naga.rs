//! The hazards of the naga profile: control flow that naga 30 and 31 miscompile or refuse.
//!
//! naga's reader takes blocks in the order of the input, and appends each to a statement list. A
//! branch to the merge block of a loop or a switch becomes a plain `break`. A case that does not
//! end in a jump is assumed to fall through. A conditional branch without a merge instruction nests
//! everything that follows it one level deeper.

use super::{HazardKind, Hazards, continuing, naga_form, shared};
use crate::analysis::{Context, Declarations, PhiSupport};
use crate::binary::{ByteOrder, Opcode, UnknownOperands};
use crate::module::{Block, Module};
use crate::tree::{Construct, ConstructKind, EdgeKind, Escapes, Node, Region, RegionTree};

/// How many conditional branches without a merge instruction one region may have. naga nests each
/// in the one before, and WGSL allows only 127 levels of braces.
const MAX_UNMERGED_CHAIN: usize = 16;

/// What naga does with a hazard of this kind, for the finding's message.
pub(super) fn effect(kind: HazardKind) -> &'static str {
    match kind {
        HazardKind::FarExit => "naga breaks out of the switch alone, and computes a wrong result",
        HazardKind::StaleValue => "naga's GLSL, HLSL and MSL compute a wrong result",
        HazardKind::SharedDefault | HazardKind::DetachedBlock => "naga can compute a wrong result",
        HazardKind::Fallthrough
        | HazardKind::EarlyJoin
        | HazardKind::ListingOrder
        | HazardKind::HeaderIsMerge => "naga refuses that, or computes a wrong result",
        HazardKind::OpenCase
        | HazardKind::MissingReturn
        | HazardKind::UnmergedChain
        | HazardKind::DeepNest => "naga writes no valid WGSL for that",
        _ => "naga refuses that",
    }
}

/// The offset and a description of everything outside functions that naga refuses.
pub(crate) fn module_hazards(module: &Module<'_>) -> Vec<(usize, &'static str)> {
    let mut hazards = Vec::new();
    if module.byte_order() != ByteOrder::LITTLE_ENDIAN {
        hazards.push((0, "big-endian words"));
    }
    for gap in module.gaps() {
        let markers = gap.filter(|it| it.opcode().is_line_marker());
        hazards.extend(markers.map(|it| (it.offset(), "a line marker outside functions")));
    }
    hazards
        .extend((module.padding_offset()).map(|it| (it, "zero words after the last instruction")));
    hazards
}

pub(super) fn find(
    context: &Context<'_>,
    tree: &RegionTree<'_>,
    hazards: &mut Hazards,
) -> Result<Escapes, UnknownOperands> {
    find_missing_return(tree, hazards);
    naga_form::find_misplaced(tree.function(), hazards);
    if tree.function().block_count() == 1 {
        return Ok(Escapes::default());
    }
    let is_nested_switch =
        |it: Block<'_>| it.ends_with(Opcode::Switch) && tree.parent(it.id()).is_some();
    if tree.function().blocks().any(is_nested_switch) {
        find_breaks_through_switches(tree, hazards);
    }
    shared::find_edges_between_arms(tree, hazards, |_| true);
    naga_form::find_deep_nest(tree, hazards);
    let (module, escapes) = (tree.function().module(), tree.innermost_escapes()?);
    let unspilled = naga_form::unspilled_operands(tree.function(), &escapes.users);
    let searches_all_regions = may_have_faulty_region(tree);
    if searches_all_regions {
        find_in_region(tree, tree.body(), None, hazards);
    }
    for construct in shared::constructs(tree) {
        let kind = construct.kind();
        match kind {
            ConstructKind::Loop => {
                find_in_loop(tree, construct, hazards);
                continuing::find_stale_values(tree, construct, &escapes, hazards)?;
            }
            ConstructKind::Switch => find_in_switch(tree, construct.header(), hazards),
            ConstructKind::If => {}
        }
        if searches_all_regions || kind == ConstructKind::Switch {
            for region in construct.regions() {
                find_in_region(tree, region, Some(construct), hazards);
            }
        }
        // naga passes an escaping value through a variable. Some types cannot be stored in one, and
        // for some instructions naga does not load the operand from it.
        shared::find_escaping_values(&escapes, construct, hazards, |value| {
            module
                .type_of(value)
                .is_some_and(|ty| context.phi_support(ty) != PhiSupport::Full)
        });
        for &value in escapes
            .escaping(construct)
            .iter()
            .filter(|it| unspilled.contains(it))
        {
            hazards.at_value(HazardKind::EscapingValue, value, construct.header());
        }
    }
    Ok(escapes)
}

fn find_breaks_through_switches(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    for source in tree.function().blocks() {
        for target in source.successors() {
            let mut left = tree.constructs_left(source.id(), target);
            if let Some(switch) = left.find(|it| it.kind() == ConstructKind::Switch)
                && matches!(tree.entered_as(target), Some((EdgeKind::Exit, it)) if it.is_loop())
            {
                hazards.at_branch(HazardKind::FarExit, source, switch.header());
            }
        }
    }
}

fn find_in_loop(tree: &RegionTree<'_>, construct: Construct<'_>, hazards: &mut Hazards) {
    let (header, latch, merge) = (
        construct.header(),
        construct.last_block(),
        construct.merge_block(),
    );
    let has_test = latch.edges().len() > 1;
    // If this header is also another construct's merge block or continue target, naga mistakes the
    // back edge for a jump to the end of that construct.
    let is_mistaken = match tree.entered_as(header.id()) {
        Some((EdgeKind::Exit, other)) => other.kind() != ConstructKind::If || has_test,
        Some((EdgeKind::Continue, _)) => true,
        _ => false,
    };
    if is_mistaken {
        hazards.add(HazardKind::HeaderIsMerge, header.offset(), header);
    }
    if has_test && latch.successors().all(|target| target == header.id()) {
        hazards.at_branch(HazardKind::ParallelEdges, latch, latch);
    }
    if has_test && merge.offset() < latch.offset() {
        hazards.add(HazardKind::ListingOrder, merge.offset(), merge);
    }
}

fn find_in_switch(tree: &RegionTree<'_>, header: Block<'_>, hazards: &mut Hazards) {
    shared::find_selector(header, hazards, |width| width != 32);
    let mut targets = header.successors();
    if let Some(default) = targets.next()
        && tree.parent(default) == Some(header.id())
        && targets.any(|it| it == default)
    {
        hazards.at_branch(HazardKind::SharedDefault, header, header);
    }
}

/// A quick filter for [`find_in_region`]. If a function's blocks are listed in order, and few of
/// its branches lack a merge instruction, then only the cases of its switches need that search.
fn may_have_faulty_region(tree: &RegionTree<'_>) -> bool {
    let mut unmerged = 0;
    tree.function().blocks().any(|block| {
        let (id, merge) = (block.id(), block.merge_info());
        unmerged += usize::from(merge.is_none() && block.splits());
        let leads_up = |it| it < id && tree.kind_of_edges(id, it) != Some(EdgeKind::Repeat);
        unmerged > MAX_UNMERGED_CHAIN
            || block.successors().any(leads_up)
            || merge.is_some_and(|it| {
                it.merge_block() < id || it.continue_target().is_some_and(|it| it < id)
            })
    })
}

fn find_in_region(
    tree: &RegionTree<'_>,
    region: Region<'_>,
    around: Option<Construct<'_>>,
    hazards: &mut Hazards,
) {
    let is_case = region.literals().next().is_some();
    let (mut previous, mut unmerged) = (around.map_or(0, |it| it.header().offset()), 0);
    for node in region.nodes() {
        let (block, is_block) = match node {
            Node::Block(block) => (block, true),
            Node::Construct(construct) => (construct.header(), false),
        };
        if std::mem::replace(&mut previous, block.offset()) > block.offset() {
            hazards.add(HazardKind::ListingOrder, block.offset(), block);
        }
        let splits = is_block && block.merge_info().is_none() && block.splits();
        if is_case && (splits || block.ends_with(Opcode::Unreachable)) {
            hazards.at_branch(HazardKind::OpenCase, block, block);
        } else if splits && can_head_a_selection(tree, block) {
            unmerged += 1;
            if unmerged > MAX_UNMERGED_CHAIN {
                hazards.at_branch(HazardKind::UnmergedChain, block, block);
            }
        }
    }
}

/// Whether the branch of `block` could be given an `OpSelectionMerge`: one edge goes to the next
/// node of its region, and no edge exits an `if`.
fn can_head_a_selection(tree: &RegionTree<'_>, block: Block<'_>) -> bool {
    let kinds = || {
        block.edges().map(|edge| {
            (
                tree.edge_kind(edge),
                tree.edge_construct(edge).map(Construct::kind),
            )
        })
    };
    kinds().any(|(kind, _)| kind == Some(EdgeKind::Next))
        && kinds().all(|(_, construct)| construct != Some(ConstructKind::If))
}

/// Finds a function that returns a value but has a path that does not visibly end in a return,
/// which WGSL rejects.
fn find_missing_return(tree: &RegionTree<'_>, hazards: &mut Hazards) {
    let (function, module) = (tree.function(), tree.function().module());
    if function.return_type().is_some_and(|ty| module.is_void(ty))
        || !function
            .blocks()
            .any(|block| block.ends_with(Opcode::Unreachable))
    {
        return;
    }
    let mut regions = vec![tree.body()];
    while let Some(region) = regions.pop() {
        let Some(Node::Block(last)) = region.nodes().last() else {
            continue;
        };
        let returns = last.edges().len() == 0 && !last.ends_with(Opcode::Unreachable);
        let selection = tree
            .entered_as(last.id())
            .filter(|(kind, it)| *kind == EdgeKind::Exit && !it.is_loop());
        let all_arms = selection
            .map(|it| it.1)
            .filter(|it| it.header().successors().all(|target| target != last.id()));
        match all_arms.filter(|_| last.edges().len() == 0 && last.contents().next().is_none()) {
            _ if returns => {}
            Some(selection) => regions.extend(selection.regions()),
            None => return hazards.at_branch(HazardKind::MissingReturn, last, last),
        }
    }
}

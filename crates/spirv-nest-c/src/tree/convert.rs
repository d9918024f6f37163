//! From a tree's views to its records.

use std::ptr;

use spirv_nest::{
    Block, Construct, ConstructKind, Edge, EdgeKind, Event, Param, Region, RegionKind, RegionTree,
};

use super::records::*;
use crate::arena::Arena;

pub(super) fn events<'t>(
    arena: &mut Arena,
    tree: &RegionTree<'_>,
    all: impl Iterator<Item = Event<'t>>,
) -> *const SpirvNestEvent {
    let records = all.map(|it| event(arena, tree, it)).collect();
    arena.list(records, |event| &mut event.next)
}

/// Panics for a variant that has no C record. The library's enums may grow, but this crate is
/// released with the library and must cover them all.
fn unknown(what: impl std::fmt::Debug) -> ! {
    unreachable!("the C interface lacks {what:?}")
}

fn event(arena: &mut Arena, tree: &RegionTree<'_>, event: Event<'_>) -> SpirvNestEvent {
    use SpirvNestEventKind as Kind;

    let (mut of_region, mut of_construct, mut of_block) = Default::default();
    let kind;
    match event {
        Event::EnterRegion(it) => (kind, of_region) = (Kind::EnterRegion, region(arena, it)),
        Event::LeaveRegion(it) => (kind, of_region) = (Kind::LeaveRegion, region(arena, it)),
        Event::EnterConstruct(it) => {
            (kind, of_construct) = (Kind::EnterConstruct, construct(arena, it));
        }
        Event::LeaveConstruct(it) => {
            (kind, of_construct) = (Kind::LeaveConstruct, construct(arena, it));
        }
        Event::Block(it) => (kind, of_block) = (Kind::Block, block(arena, tree, it)),
        other => unknown(other),
    }
    SpirvNestEvent {
        next: ptr::null(),
        kind,
        region: of_region,
        construct: of_construct,
        block: of_block,
    }
}

fn region(arena: &mut Arena, region: Region<'_>) -> *const SpirvNestRegion {
    arena.one(SpirvNestRegion {
        kind: match region.kind() {
            RegionKind::Function => SpirvNestRegionKind::Function,
            RegionKind::Arm => SpirvNestRegionKind::Arm,
            RegionKind::Body => SpirvNestRegionKind::Body,
            RegionKind::Continuing => SpirvNestRegionKind::Continuing,
            other => unknown(other),
        },
        first_block: region.first_block().map_or(0, |block| block.label().0),
    })
}

fn construct(arena: &mut Arena, construct: Construct<'_>) -> *const SpirvNestConstruct {
    let (info, header) = (construct.merge_info(), construct.header());
    let (control_parameters, control_parameter_count) =
        arena.array(info.control_parameters().to_vec());
    let continue_target = info.continue_target().map(|it| header.function().block(it));
    let control = (info.loop_control().map(|control| control.bits()))
        .or(info.selection_control().map(|control| control.bits()));
    arena.one(SpirvNestConstruct {
        kind: match construct.kind() {
            ConstructKind::If => SpirvNestConstructKind::If,
            ConstructKind::Switch => SpirvNestConstructKind::Switch,
            ConstructKind::Loop => SpirvNestConstructKind::Loop,
            other => unknown(other),
        },
        header: header.label().0,
        merge_block: construct.merge_block().label().0,
        continue_target: continue_target.map_or(0, |block| block.label().0),
        control: control.unwrap_or(0),
        control_parameters,
        control_parameter_count,
    })
}

fn block(arena: &mut Arena, tree: &RegionTree<'_>, block: Block<'_>) -> *const SpirvNestBlock {
    let (params, param_count) = arena.ids(block.params().map(Param::id));
    let words = block.instructions().flat_map(|it| it.words());
    let (words, word_count) = arena.array(words.copied().collect());
    let terminator = block.terminator().expect("a block of a tree has one");
    let edges = block.edges().map(|it| edge(arena, tree, it)).collect();
    let (file, line) = arena.source_line(block.source_line());
    let record = SpirvNestBlock {
        label: block.label().0,
        params,
        param_types: arena.ids(block.params().map(Param::ty)).0,
        param_count,
        words,
        word_count,
        terminator: arena.array(terminator.words().to_vec()).0,
        condition: block.condition().map_or(0, |id| id.0),
        edges: arena.list(edges, |edge| &mut edge.next),
        file,
        line,
        offset: block.offset(),
        terminator_offset: terminator.offset(),
    };
    arena.one(record)
}

fn edge(arena: &mut Arena, tree: &RegionTree<'_>, edge: Edge<'_>) -> SpirvNestEdge {
    let (args, arg_count) = arena.ids(edge.args().iter().copied());
    SpirvNestEdge {
        next: ptr::null(),
        kind: match tree.edge_kind(edge) {
            Some(EdgeKind::Repeat) => SpirvNestEdgeKind::Repeat,
            Some(EdgeKind::Continue) => SpirvNestEdgeKind::Continue,
            Some(EdgeKind::Exit) => SpirvNestEdgeKind::Exit,
            Some(EdgeKind::Arm) => SpirvNestEdgeKind::Arm,
            Some(EdgeKind::Next) => SpirvNestEdgeKind::Next,
            None => SpirvNestEdgeKind::Detached,
            other => unknown(other),
        },
        target: edge.label().0,
        construct: (tree.edge_construct(edge)).map_or(0, |it| it.header().label().0),
        is_case: edge.case().is_some(),
        literal: edge.case().unwrap_or(0),
        args,
        arg_count,
    }
}

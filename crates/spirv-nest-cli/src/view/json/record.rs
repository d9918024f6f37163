//! The parts of the JSON view that do not nest.

use std::collections::BTreeMap;

use serde::Serialize;
use spirv_nest::{Block, Edge, EdgeKind, Id, Instruction, Module, Operand, Region, RegionTree};

use crate::json::Source;
use crate::view::{View, printed, spell};

#[derive(Serialize)]
pub(super) struct BlockRecord<'m> {
    kind: &'static str,
    label: u32,
    params: Vec<u32>,
    param_types: Vec<u32>,
    edges: Vec<EdgeRecord>,
    condition: Option<u32>,
    divergent: bool,
    offset: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source<'m>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<Vec<InstructionRecord<'m>>>,
    terminator: Option<InstructionRecord<'m>>,
}

impl<'m> BlockRecord<'m> {
    pub(super) fn new(view: &View<'m>, tree: Option<&RegionTree<'_>>, block: Block<'m>) -> Self {
        let module = view.module;
        let record = |instruction| {
            let text = printed(module, |printer| printer.instruction(instruction));
            InstructionRecord::new(module, instruction, text)
        };
        Self {
            kind: "block",
            label: block.label().0,
            params: numbers(block.params().map(|param| param.id())),
            param_types: numbers(block.params().map(|param| param.ty())),
            edges: block
                .edges()
                .map(|edge| EdgeRecord::new(tree, edge))
                .collect(),
            condition: block.condition().map(|condition| condition.0),
            divergent: view.divergence.of_branch(block),
            offset: block.offset(),
            source: block.source_line().map(Source::new),
            instructions: (!view.is_outline).then(|| block.instructions().map(record).collect()),
            terminator: block.terminator().map(|terminator| {
                let text = printed(module, |printer| printer.terminator(tree, block));
                InstructionRecord::new(module, terminator, text)
            }),
        }
    }
}

#[derive(Serialize)]
struct EdgeRecord {
    to: u32,
    kind: Option<&'static str>,
    args: Vec<u32>,
    /// The label of the header whose construct this edge repeats, continues, exits or enters.
    #[serde(skip_serializing_if = "Option::is_none")]
    construct: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    case: Option<String>,
}

impl EdgeRecord {
    fn new(tree: Option<&RegionTree<'_>>, edge: Edge<'_>) -> Self {
        let construct = tree.and_then(|tree| tree.edge_construct(edge));
        Self {
            to: edge.label().0,
            kind: tree
                .and_then(|tree| tree.edge_kind(edge))
                .map(EdgeKind::name),
            args: numbers(edge.args().iter().copied()),
            construct: construct.map(|construct| construct.header().label().0),
            case: edge.case().map(literal),
        }
    }
}

/// The value of the condition or the selector for which a header enters one of its arms.
#[derive(Serialize)]
pub(super) struct Guard {
    truth: Option<bool>,
    default: bool,
    cases: Vec<String>,
}

impl Guard {
    pub(super) fn new(arm: Region<'_>) -> Self {
        Self {
            truth: arm.truth(),
            default: arm.is_default(),
            cases: arm.literals().map(literal).collect(),
        }
    }
}

/// A case literal. It is written as a string, because many JSON parsers round numbers to 53 bits.
fn literal(bits: u64) -> String {
    bits.to_string()
}

#[derive(Serialize)]
pub(super) struct InstructionRecord<'m> {
    op: Option<&'static str>,
    opcode: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<u32>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<u32>,
    operands: &'m [u32],
    ids: Option<Vec<u32>>,
    text: String,
    offset: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source<'m>>,
}

impl<'m> InstructionRecord<'m> {
    fn new(module: &'m Module<'_>, instruction: Instruction<'m>, text: String) -> Self {
        let (ty, result) = (instruction.result_type(), instruction.result_id());
        Self {
            op: instruction.opcode().name(),
            opcode: instruction.opcode().0,
            result: result.map(|id| id.0),
            ty: ty.map(|id| id.0),
            operands: &instruction.words()[1 + ty.iter().chain(&result).count()..],
            ids: ids(module, instruction),
            text,
            offset: instruction.offset(),
            source: module.source_line(instruction.offset()).map(Source::new),
        }
    }

    /// A record for each type, constant and other instruction with a result that precedes the functions.
    pub(super) fn globals(module: &'m Module<'_>) -> impl Iterator<Item = Self> {
        let end = module
            .functions()
            .next()
            .map_or(usize::MAX, |function| function.offset());
        let globals = module
            .instructions()
            .take_while(move |it| it.offset() < end);
        globals.filter_map(|global| {
            Some(Self::new(
                module,
                global,
                spell(module, global.result_id()?),
            ))
        })
    }
}

/// The id operands of an instruction, or `None` if they cannot be decoded.
fn ids(module: &Module<'_>, instruction: Instruction<'_>) -> Option<Vec<u32>> {
    instruction.opcode().name()?;
    let ids = (module.operands(instruction)).filter_map(|it| it.map(Operand::id).transpose());
    ids.map(|id| Some(id.ok()?.0)).collect()
}

pub(super) fn names<'m>(module: &'m Module<'_>) -> BTreeMap<u32, &'m str> {
    let ids = module.instructions().filter_map(Instruction::result_id);
    ids.filter_map(|id| Some((id.0, module.name(id)?)))
        .collect()
}

pub(super) fn numbers(ids: impl Iterator<Item = Id>) -> Vec<u32> {
    ids.map(|id| id.0).collect()
}

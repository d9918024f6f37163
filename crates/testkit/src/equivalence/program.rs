//! A function made ready to run: its instructions sorted into glue and originals.

use spirv::Op;

use super::side::Side;
use super::{Fault, Mismatch};
use crate::raw::{Block, Function, Inst};
use crate::scalar::{predicate, truncate};

pub(super) struct Program<'a> {
    pub(super) side: &'a Side<'a>,
    pub(super) function: &'a Function,
    /// In the order of the function's blocks.
    pub(super) code: Vec<Code<'a>>,
}

#[derive(Default)]
pub(super) struct Code<'a> {
    pub(super) phis: Vec<&'a Inst>,
    /// Ends with the terminator if that leaves the function.
    pub(super) steps: Vec<Step<'a>>,
    pub(super) targets: Vec<usize>,
    /// The condition or selector.
    pub(super) tested: Option<u32>,
    /// The value that leads to each target but one: the false target, or the default.
    pub(super) cases: Vec<(u64, usize)>,
    /// That remaining target.
    pub(super) otherwise: usize,
}

pub(super) struct Step<'a> {
    pub(super) inst: &'a Inst,
    pub(super) role: Role,
    /// Which of the instruction's `args` are ids.
    pub(super) slots: Vec<usize>,
    /// The operands of the source markers in force, by kind.
    pub(super) source: [Option<&'a [u32]>; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Opaque,
    /// An original instruction whose operands determine its value.
    Rebuildable,
    /// A copy of one, under a new id.
    Rebuilt,
    Glue,
}

/// The position of a block, and of a step in it.
pub(super) type Place = (usize, usize);

impl<'a> Program<'a> {
    pub(super) fn new(side: &'a Side<'a>, function: &'a Function) -> Result<Self, Mismatch> {
        let positions = function.positions();
        let mut code = Vec::new();
        for block in &function.blocks {
            let declared = block.merge().into_iter().flat_map(|merge| merge.labels());
            if let Some(label) = block
                .targets()
                .chain(declared)
                .find(|label| !positions.contains_key(label))
            {
                return Err(Fault::Malformed
                    .with(format!("%{} names the missing block %{label}", block.label)));
            }
            let targets = block.targets().map(|label| positions[&label]).collect();
            code.push(Code {
                targets,
                ..Code::new(side, block)?
            });
        }
        Ok(Self {
            side,
            function,
            code,
        })
    }

    pub(super) fn label(&self, block: usize) -> u32 {
        self.function.blocks[block].label
    }

    pub(super) fn step(&self, (block, index): Place) -> &Step<'a> {
        &self.code[block].steps[index]
    }
}

impl<'a> Code<'a> {
    fn new(side: &Side<'a>, block: &'a Block) -> Result<Self, Mismatch> {
        let mut code = Self::default();
        let mut source = [None; 3];
        for inst in block.before.iter().chain(&block.insts) {
            if let Some((kind, position)) = side.marker(inst) {
                source[kind as usize] = (!position.is_empty()).then_some(position);
                continue;
            }
            let slots = side.module.id_slots(inst).unwrap_or_default();
            if !inst.is_merge()
                && slots
                    .iter()
                    .any(|&slot| inst.args[slot] >= side.module.bound)
            {
                return Err(Fault::Malformed.with(format!("`{inst}` uses an id past the bound")));
            }
            match inst.op() {
                Op::Undef | Op::SelectionMerge | Op::LoopMerge | Op::Branch => {}
                Op::Phi => code.phis.push(inst),
                Op::BranchConditional => {
                    (code.tested, code.cases, code.otherwise) =
                        (Some(inst.args[0]), vec![(1, 0)], 1);
                }
                Op::Switch => {
                    let width = side.width(inst.args[0]).unwrap_or(64);
                    code.tested = Some(inst.args[0]);
                    code.cases = block
                        .literals()
                        .map(|literal| truncate(literal, width))
                        .zip(1..)
                        .collect();
                }
                _ => code.steps.push(Step {
                    inst,
                    role: role(side, inst)?,
                    slots,
                    source,
                }),
            }
        }
        Ok(code)
    }

    pub(super) fn edge_for(&self, value: u64) -> usize {
        let case = self.cases.iter().find(|case| case.0 == value);
        case.map_or(self.otherwise, |case| case.1)
    }
}

fn role(side: &Side, inst: &Inst) -> Result<Role, Mismatch> {
    let op = inst.op();
    let is_logic = || predicate(op, &[0, 0], 1).is_some() || op == Op::LogicalNot;
    Ok(match (side.is_glue(inst.id), side.is_rebuildable(inst)) {
        _ if matches!(op, Op::Load | Op::Store) && side.is_new_variable(inst.args[0]) => Role::Glue,
        (false, false) => Role::Opaque,
        (false, true) => Role::Rebuildable,
        (true, true) => Role::Rebuilt,
        (true, false) if matches!(op, Op::Variable | Op::Select) || is_logic() => Role::Glue,
        (true, false) => return Err(Fault::NotGlue.with(format!("`{inst}` was added"))),
    })
}

//! Runs the original and the result side by side, along one plan.

use fxhash::FxHashMap;
use spirv::Op;

use super::constructs::Construct;
use super::hints::Hints;
use super::machine::Machine;
use super::program::{Place, Program, Step};
use super::value::{Plan, Symbol, Value};
use super::{Fault, Mismatch};

pub(super) struct Lockstep<'a> {
    original: Machine<'a>,
    result: Machine<'a>,
    hints: Hints<'a>,
    /// Where the result has each original instruction that ran, terminators aside.
    pub(super) counterparts: FxHashMap<Place, Place>,
}

impl<'a> Lockstep<'a> {
    pub(super) fn new(
        original: &'a Program<'a>,
        result: &'a Program<'a>,
        constructs: &'a [Construct],
    ) -> Self {
        Self {
            original: Machine::new(original),
            result: Machine::new(result),
            hints: Hints {
                original,
                result,
                constructs,
            },
            counterparts: FxHashMap::default(),
        }
    }

    /// Returns how many instructions were compared.
    pub(super) fn walk(&mut self, plan: &Plan) -> Result<usize, Mismatch> {
        self.original.restart();
        self.result.restart();
        for count in 0..plan.length {
            match self.stride(plan) {
                Ok(()) => {}
                // The original branched on an undefined value, so the result may go either way.
                Err(_) if plan.choices.contains_key(&Symbol::Guess(count)) => return Ok(count),
                Err(mismatch) => {
                    return Err(Mismatch {
                        paths: [self.original.path(), self.result.path()],
                        ..mismatch
                    });
                }
            }
        }
        Ok(plan.length)
    }

    /// Brings both sides to their next original instruction, and compares the two.
    fn stride(&mut self, mut plan: &Plan) -> Result<(), Mismatch> {
        let (original, result) = (self.original.program, self.result.program);
        let starts = (self.original.turns.len(), self.result.turns.len());
        let expected = self.original.advance(&mut plan, self.original.patience())?;
        if expected.is_some_and(|place| original.step(place).inst.op() == Op::Unreachable) {
            return Ok(());
        }
        // One edge of the original may lead through all of the result's glue.
        let edges = if expected.is_some() {
            self.original.turns.len() - starts.0
        } else {
            0
        };
        let found = self
            .result
            .advance(&mut plan, (edges + 1) * self.result.patience())?;
        match (expected, found) {
            (None, None) => return Ok(()),
            (Some(expected), Some(found))
                if is_same_instruction(original.step(expected), result.step(found)) =>
            {
                self.pair(expected, found)?;
                self.compare_operands(original.step(expected), result.step(found))?;
            }
            _ => {
                let [expected, found] =
                    [(original, expected), (result, found)].map(|(program, place)| {
                        place.map_or("an endless loop".into(), |place| {
                            format!("`{}`", program.step(place).inst)
                        })
                    });
                return Err(Fault::Instruction
                    .with(format!("the original runs {expected}, the result {found}")));
            }
        }
        self.hints.compare(
            &self.original.turns[starts.0..],
            &self.result.turns[starts.1..],
        )
    }

    /// Records that two steps are one instruction.
    fn pair(&mut self, expected: Place, found: Place) -> Result<(), Mismatch> {
        if self.counterparts.get(&expected) == Some(&found) {
            return Ok(());
        }
        let (old, new) = (
            self.original.program.step(expected),
            self.result.program.step(found),
        );
        // Returns may be shared, so they have no one line or place.
        if !matches!(old.inst.op(), Op::Return | Op::ReturnValue) && old.source != new.source {
            let detail = format!(
                "`{}` moved from source position {:?} to {:?}",
                old.inst, old.source, new.source
            );
            return Err(Fault::SourceLine.with(detail));
        }
        if !old.inst.is_terminator() && self.counterparts.insert(expected, found).is_some() {
            return Err(Fault::Duplicate.with(format!("`{}` has two copies", old.inst)));
        }
        Ok(())
    }

    fn compare_operands(&self, old: &Step, new: &Step) -> Result<(), Mismatch> {
        for &slot in &old.slots {
            let (old_id, new_id) = (old.inst.args[slot], new.inst.args[slot]);
            let (before, after) = (self.original.get(old_id), self.result.get(new_id));
            if before != after && before != Value::Undefined {
                let detail = format!(
                    "`{}` ran on %{old_id} = {before:?}, and now on %{new_id} = {after:?}",
                    old.inst
                );
                return Err(Fault::Operand.with(detail));
            }
        }
        Ok(())
    }
}

/// Whether two steps differ at most in their id operands.
fn is_same_instruction(old: &Step, new: &Step) -> bool {
    let outline = |step: &Step| {
        (
            step.inst.opcode,
            step.inst.ty,
            step.inst.id,
            step.inst.args.len(),
        )
    };
    let is_kept =
        |slot: usize| old.inst.args[slot] == new.inst.args[slot] || old.slots.contains(&slot);
    outline(old) == outline(new) && (0..old.inst.args.len()).all(is_kept)
}

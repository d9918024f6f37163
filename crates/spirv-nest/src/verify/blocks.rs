//! Compares the original instructions of a pair of blocks.

use super::convergence::Tangled;
use super::error::Quoted;
use super::glue::Run;
use super::proof::{Proof, Result};
use super::side::{Markers, Side};
use super::term::{Found, Term};
use super::values::Reason;
use crate::binary::{DebugOp, Decoration, Id, Instruction, Opcode};
use crate::module::{Block, BlockId, Module};

/// A pair of blocks whose original instructions agree, up to their terminators.
pub(super) struct Matched<'m> {
    pub(super) old: Block<'m>,
    pub(super) new: Block<'m>,
    /// All the glue of the new block.
    pub(super) glue: Vec<Instruction<'m>>,
    /// The debug markers in force at the old and at the new terminator.
    pub(super) markers: [Markers<'m>; 2],
}

/// Whether `instruction` belongs to the function as a whole, like a variable, and so moves to any
/// new entry block.
#[inline]
pub(super) fn is_declaration(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    instruction.opcode().is_variable()
        || (instruction.opcode() == Opcode::ExtInst
            && module.shader_debug_op(instruction) == Some(DebugOp::DebugFunctionDefinition))
}

impl<'m> Proof<'m> {
    /// Compares the signatures, the parameters and the variables of the two functions.
    pub(super) fn compare_frames(&self) -> Result<()> {
        if !self
            .old
            .frame()
            .map(Instruction::words)
            .eq(self.new.frame().map(Instruction::words))
        {
            return Err(self.differs(None, "its signature or its parameters have changed"));
        }
        let declarations = |side: Side<'m>| {
            let all = side.function.block(BlockId::ENTRY).instructions();
            all.filter(move |&it| is_declaration(side.module(), it) && !self.is_glue(it))
                .map(Instruction::words)
        };
        if !declarations(self.old).eq(declarations(self.new)) {
            return Err(self.differs(None, "its variables have changed"));
        }
        Ok(())
    }

    pub(super) fn compare_blocks(&mut self, old: Block<'m>, new: Block<'m>) -> Result<Matched<'m>> {
        let (run, at) = (self.start_run(), Some(old.id()));
        let (mut old_code, mut new_code, mut glue) =
            (self.old.code(old), self.new.code(new), Vec::new());
        let is_ordered = |side: Side<'_>, block: Block<'_>, it: Instruction<'_>| {
            let is_framed = block.id() == BlockId::ENTRY && is_declaration(side.module(), it);
            it.offset() != block.terminator_offset() && !is_framed
        };
        while let Some(found) = new_code.next() {
            if self.is_glue(found) {
                self.evaluate(run, at, found, None)?;
                glue.push(found);
            } else if is_ordered(self.new, new, found) {
                let Some(expected) = old_code.find(|&it| is_ordered(self.old, old, it)) else {
                    return Err(self.differs(
                        at,
                        format_args!("only the second module runs {}", Quoted(found)),
                    ));
                };
                self.compare_instructions(run, old.id(), expected, found)?;
                self.compare_markers(old.id(), expected, [old_code.markers, new_code.markers])?;
            }
        }
        if let Some(missing) = old_code.find(|&it| is_ordered(self.old, old, it)) {
            return Err(self.differs(
                at,
                format_args!("only the first module runs {}", Quoted(missing)),
            ));
        }
        self.claim_phis(old, new)?;
        self.note_tangled(old.instructions(), old.id(), new.id());
        Ok(Matched {
            old,
            new,
            glue,
            markers: [old_code.markers, new_code.markers],
        })
    }

    /// Records the first tangled instruction of `code`, which the block `new` runs in the second function.
    pub(super) fn note_tangled(
        &mut self,
        code: impl IntoIterator<Item = Instruction<'m>>,
        old: BlockId,
        new: BlockId,
    ) {
        if self.traffic.is_some()
            && let Some(instruction) = code.into_iter().find(|&it| self.modules.is_tangled(it))
        {
            self.tangled.push(Tangled {
                instruction,
                old,
                new,
            });
        }
    }

    /// Claims that the id of each old phi holds the same value in both functions. All other steps
    /// assume this.
    fn claim_phis(&mut self, old: Block<'m>, new: Block<'m>) -> Result<()> {
        for param in old.params() {
            let (id, inside) = (param.id(), new.offset()..new.terminator_offset());
            let definition = self.new.module().definition(id);
            if !definition.is_some_and(|it| {
                inside.contains(&it.offset()) && it.result_type() == Some(param.ty())
            }) {
                return Err(self.unproved(format_args!(
                    "the phi {id} has left its block, or changed its type"
                )));
            }
            let found = self.former_phi(id).unwrap_or(Found::Term(Term::Value(id)));
            self.claim_without_trust(old.id(), found, Term::Value(id), Reason::Phi(id))?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn compare_markers(
        &self,
        block: BlockId,
        instruction: Instruction<'_>,
        [old, new]: [Markers<'_>; 2],
    ) -> Result<()> {
        if old != new {
            return Err(self.differs(
                Some(block),
                format_args!(
                    "{} has a different source line or debug scope",
                    Quoted(instruction)
                ),
            ));
        }
        Ok(())
    }

    /// Compares two corresponding instructions. They may differ only in id operands, whose values
    /// are then claimed to be equal.
    #[inline]
    pub(super) fn compare_instructions(
        &mut self,
        run: Run,
        block: BlockId,
        old: Instruction<'m>,
        new: Instruction<'m>,
    ) -> Result<()> {
        if old.words() == new.words() {
            return Ok(());
        }
        let mut renamed: Vec<(usize, Id)> = Vec::new();
        if old.words()[0] == new.words()[0] {
            let visited = self
                .old
                .module()
                .visit_ids(old, |id, index| renamed.push((index, id)));
            visited.map_err(|unknown| self.unproved(unknown))?;
        }
        renamed.retain(|&(index, id)| new.id(index) != Some(id));
        if old
            .words()
            .iter()
            .zip(new.words())
            .filter(|(old, new)| old != new)
            .count()
            > renamed.len()
        {
            let message = format!(
                "the first module runs {}, and the second {}",
                Quoted(old),
                Quoted(new)
            );
            return Err(self.differs(Some(block), message));
        }
        for (index, wanted) in renamed {
            self.compare_operands(run, block, old, wanted, Id(new.words()[index]))?;
        }
        Ok(())
    }

    fn compare_operands(
        &mut self,
        run: Run,
        block: BlockId,
        user: Instruction<'m>,
        wanted: Id,
        found: Id,
    ) -> Result<()> {
        let (before, after) = (self.old.module(), self.new.module());
        let is_label = before
            .definition(wanted)
            .is_some_and(|it| it.opcode() == Opcode::Label);
        if is_label
            && before
                .extended(user)
                .is_some_and(|(set, _)| set.is_non_semantic)
        {
            return Ok(());
        }
        let is_non_uniform =
            |module: &Module<'_>, id: Id| module.decoration(id, Decoration::NonUniform).is_some();
        if is_non_uniform(before, wanted) && !is_non_uniform(after, found) {
            return Err(self.differs(
                Some(block),
                format_args!("an operand of {} has lost NonUniform", Quoted(user)),
            ));
        }
        self.claim(
            block,
            self.read(run, found),
            Term::of(before, wanted),
            Reason::Operand(user.offset() as u32),
        )
    }
}

//! Operands and facts, where they depend on more than an instruction's own words.

use super::Module;
use crate::binary::{
    DebugOp, ExtSet, Facts, Glsl, Id, Instruction, Opcode, Operands, UnknownOperands, decode_string,
};

impl Module<'_> {
    /// The operands of one of this module's instructions, after its result type and id.
    ///
    /// ```
    /// # let bytes = testkit::fixture("shaders/raymarch.spv");
    /// # let module = spirv_nest::Module::from_bytes(&bytes)?;
    /// for instruction in module.instructions() {
    ///     for operand in module.operands(instruction) {
    ///         let operand = operand?;
    ///         println!("word {}: {:?} {operand}", operand.index(), operand.kind());
    ///     }
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn operands<'i>(&self, instruction: Instruction<'i>) -> Operands<'i> {
        let operands = Operands::new(instruction);
        match instruction.opcode() {
            Opcode::Switch => {
                operands.with_case_words(self.case_words(instruction.offset()).unwrap_or(0))
            }
            opcode if opcode.is_extended() => {
                operands.in_set(self.extended(instruction).unwrap_or_default().0)
            }
            _ => operands,
        }
    }

    /// What one of this module's instructions does. For an `OpExtInst`, that is what its extended
    /// instruction does.
    #[inline]
    pub fn facts(&self, instruction: Instruction<'_>) -> Facts {
        match self.extended(instruction) {
            Some((set, number)) => Facts::of_extended(set, number),
            None => Facts::of_opcode(instruction.opcode()),
        }
    }

    /// Which instruction of GLSL.std.450 this is, if any. Decode it as an
    /// [`op::ExtInst`](crate::op::ExtInst) for its operands.
    pub fn glsl(&self, instruction: Instruction<'_>) -> Option<Glsl> {
        let (set, number) = self.extended(instruction)?;
        set.is_glsl().then_some(Glsl(number))
    }

    /// How many words each literal of the switch at `offset` has, as the reader found.
    fn case_words(&self, offset: usize) -> Option<usize> {
        let block = self.function_at(offset)?.block_at(offset)?;
        Some(block.edges().nth(1)?.literal().len())
    }

    /// The set and the number of an extended instruction.
    #[inline]
    pub(crate) fn extended(&self, instruction: Instruction<'_>) -> Option<(ExtSet, u32)> {
        let (import, number) = instruction.extended()?;
        Some((self.ext_set(import)?, number))
    }

    /// Which instruction of `NonSemantic.Shader.DebugInfo` this is, if any.
    pub(crate) fn shader_debug_op(&self, instruction: Instruction<'_>) -> Option<DebugOp> {
        let (set, number) = self.extended(instruction)?;
        set.is_shader_debug_info().then_some(DebugOp(number))
    }

    #[inline]
    pub(crate) fn ext_set(&self, id: Id) -> Option<ExtSet> {
        let sets = self.indexes.ext_sets.get_or_init(|| {
            let imports = self.imports().map(|(id, name)| (id, ExtSet::named(&name)));
            let mut sets: Box<[(Id, ExtSet)]> = imports.collect();
            sets.sort_unstable_by_key(|&(id, _)| id);
            sets
        });
        match sets.binary_search_by_key(&id, |&(id, _)| id) {
            Ok(index) => Some(sets[index].1),
            Err(_) => self.misplaced_ext_set(id),
        }
    }

    /// Looks for the import `id` outside the preamble. Tools that splice words into a module may
    /// put imports among the types.
    #[cold]
    fn misplaced_ext_set(&self, id: Id) -> Option<ExtSet> {
        let import = self.definition(id)?;
        // No known set has a longer name. The limit matters, since each use of the set reads the
        // name again.
        let name = import.words().get(2..import.words().len().min(18))?;
        (import.opcode() == Opcode::ExtInstImport).then(|| ExtSet::named(&decode_string(name)))
    }

    /// See [`Instruction::visit_ids`].
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn visit_ids(
        &self,
        instruction: Instruction<'_>,
        visit: impl FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        let extended = || self.extended(instruction);
        instruction.visit_ids(extended, || self.operands(instruction), visit)
    }
}

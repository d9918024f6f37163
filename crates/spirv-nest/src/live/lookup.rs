//! What an id is, and what an instruction does.

use smallvec::SmallVec;

use super::{END, Inst, LiveModule};
use crate::binary::Decoration;
use crate::binary::{
    DebugOp, ExtSet, Facts, Glsl, Id, Instruction, Opcode, Operands, Role, UnknownOperands,
};
use crate::module::{Constant, Scalar, SpecConstant, Type, Variable};

impl LiveModule {
    /// The handle of the instruction that defines `id`.
    #[inline]
    pub fn defining(&self, id: Id) -> Option<Inst> {
        Some(self.handle(self.definitions.get(id))).filter(|&it| self.contains(it))
    }

    /// The instruction that defines `id`.
    #[inline]
    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        let node = &self.nodes[self.definitions.get(id) as usize];
        node.is_present().then(|| self.instruction_of(node))
    }

    /// The instruction that defines `id`, or that did until it was removed.
    pub(crate) fn last_definition(&self, id: Id) -> Option<Inst> {
        Some(self.handle(self.definitions.get(id))).filter(|&it| it != self.end())
    }

    /// Whether `id` was defined or handed out once, but is not defined now. An id of the input without a
    /// known definition is not lost, since an unknown instruction may define it.
    #[inline]
    pub(crate) fn is_lost(&self, id: Id) -> bool {
        match self.definitions.get(id) {
            END => (self.input_bound()..self.bound).contains(&id.0),
            index => !self.contains(self.handle(index)),
        }
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.definition(id)?.result_type()
    }

    /// The value of the constant `id`. `None` for anything else, also for a specialization constant and
    /// an `OpUndef`.
    pub fn constant(&self, id: Id) -> Option<Constant<'_>> {
        let definition = self
            .definition(id)
            .filter(|it| it.opcode().role() == Role::Constant)?;
        Some(Constant::declared_by(definition, |ty| self.ty(ty)))
    }

    /// The value of the constant `id`, if it is a bool or a number.
    pub fn scalar(&self, id: Id) -> Option<Scalar> {
        let definition = self.definition(id)?;
        if let (Opcode::Constant, &[_, ty, _, bits]) = (definition.opcode(), definition.words()) {
            return Scalar::new(self.ty(Id(ty))?, bits.into());
        }
        match self.constant(id)? {
            Constant::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The specialization constant `id`.
    pub fn spec_constant(&self, id: Id) -> Option<SpecConstant<'_>> {
        let spec_id = || self.decoration(id, Decoration::SpecId)?.value();
        SpecConstant::declared_by(self.definition(id)?, |ty| self.ty(ty), spec_id)
    }

    /// The global variables. Those of the input come first, in its order.
    pub fn variables(&self) -> Vec<Variable> {
        let mut known = self.tables.variables.borrow_mut();
        known.get_or_insert_with(|| self.find_variables()).clone()
    }

    fn find_variables(&self) -> Vec<Variable> {
        let mut globals = SmallVec::<[Inst; 32]>::new();
        for opcode in [Opcode::Variable, Opcode::UntypedVariableKHR] {
            for inst in self.with_opcode(opcode) {
                if self.is_global(inst) {
                    globals.push(inst);
                }
            }
        }
        globals.sort_unstable();
        let mut variables = Vec::with_capacity(globals.len());
        for &inst in &globals {
            if let Some(variable) = Variable::declared_by(self.get(inst), |ty| self.ty(ty)) {
                variables.push(variable);
            }
        }
        variables
    }

    /// The variable `id`, which may be global or belong to a function.
    pub fn variable(&self, id: Id) -> Option<Variable> {
        Variable::declared_by(self.definition(id)?, |ty| self.ty(ty))
    }

    /// Every type, constant and global variable, each after those that it uses.
    pub fn declarations(&self) -> Vec<Inst> {
        let is_declaration = |&it: &Inst| match self.opcode(it) {
            Opcode::Undef => true,
            opcode => matches!(
                opcode.role(),
                Role::Type | Role::Constant | Role::SpecConstant | Role::Variable
            ),
        };
        self.globals_in_order().filter(is_declaration).collect()
    }

    /// The operands of an instruction, after its result type and id.
    pub fn operands(&self, inst: Inst) -> Operands<'_> {
        self.operands_of(self.get(inst))
    }

    fn operands_of<'i>(&self, instruction: Instruction<'i>) -> Operands<'i> {
        let operands = Operands::new(instruction);
        match instruction.opcode() {
            Opcode::Switch => match instruction
                .id(1)
                .and_then(|it| self.last_type_of(it))
                .and_then(|it| self.ty(it))
            {
                Some(Type::Int { width, .. }) => {
                    operands.with_case_words(width.div_ceil(32) as usize)
                }
                _ => operands.with_case_words(0),
            },
            _ => operands.in_set(self.extended(instruction).unwrap_or_default().0),
        }
    }

    /// The type of the value `id`, even if that has been removed.
    pub(crate) fn last_type_of(&self, id: Id) -> Option<Id> {
        self.get(self.last_definition(id)?).result_type()
    }

    /// What an instruction does. For an `OpExtInst`, that is what its extended instruction does.
    pub fn facts(&self, inst: Inst) -> Facts {
        self.facts_of(self.get(inst))
    }

    #[inline]
    pub(crate) fn facts_of(&self, instruction: Instruction<'_>) -> Facts {
        match self.extended(instruction) {
            Some((set, number)) => Facts::of_extended(set, number),
            None => Facts::of_opcode(instruction.opcode()),
        }
    }

    /// Which instruction of GLSL.std.450 this is, if any. Decode it as an [`op::ExtInst`](crate::op::ExtInst)
    /// for its operands.
    pub fn glsl(&self, inst: Inst) -> Option<Glsl> {
        let (set, number) = self.extended(self.get(inst))?;
        set.is_glsl().then_some(Glsl(number))
    }

    /// The set and the number of an extended instruction. The set may have been removed.
    #[inline]
    pub(crate) fn extended(&self, instruction: Instruction<'_>) -> Option<(ExtSet, u32)> {
        let (import, number) = instruction.extended()?;
        let sets = self.ext_sets();
        Some((
            sets[sets.binary_search_by_key(&import, |it| it.0).ok()?].1,
            number,
        ))
    }

    /// The imported sets of extended instructions, sorted by id.
    pub(crate) fn ext_sets(&self) -> &[(Id, ExtSet)] {
        self.tables.ext_sets.get_or_init(|| {
            let nodes = self.nodes_from(self.next_node(self.end()));
            let imports = nodes.take_while(|&it| self.opcode(it) != Opcode::Function);
            let imports = imports
                .filter(|&it| self.opcode(it) == Opcode::ExtInstImport)
                .map(|it| self.get(it));
            let mut sets: Vec<(Id, ExtSet)> = imports
                .filter_map(|it| Some((it.result_id()?, ExtSet::named(&it.string(2)))))
                .collect();
            sets.sort_unstable_by_key(|it| it.0);
            sets
        })
    }

    /// Which instruction of a set of debug information this is. The sets agree on the numbers of those
    /// that they share.
    pub(crate) fn debug_op(&self, instruction: Instruction<'_>) -> Option<DebugOp> {
        let (set, number) = self.extended(instruction)?;
        set.is_debug_info().then_some(DebugOp(number))
    }

    pub(crate) fn is_non_semantic(&self, instruction: Instruction<'_>) -> bool {
        self.extended(instruction)
            .is_some_and(|(set, _)| set.is_non_semantic)
    }

    pub(crate) fn has_non_semantic_set(&self) -> bool {
        self.ext_sets().iter().any(|(_, set)| set.is_non_semantic)
    }

    /// See [`Instruction::visit_ids`].
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn visit_ids(
        &self,
        instruction: Instruction<'_>,
        visit: impl FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        instruction.visit_ids(
            || self.extended(instruction),
            || self.operands_of(instruction),
            visit,
        )
    }
}

//! The preamble: what a module declares before its names and types.

use std::borrow::Cow;
use std::fmt;

use super::annotations::Subject;
use super::{Module, compare_by};
use crate::binary::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, Id, Ids, Instruction, Opcode,
    Operands, Role, string_words,
};

impl Module<'_> {
    /// The id bound of the header, which should be greater than every id.
    pub fn id_bound(&self) -> u32 {
        self.header().bound
    }

    /// The capabilities that the module declares, without those that they imply.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + Clone {
        (self.in_preamble(Opcode::Capability)).filter_map(|it| it.word(1).map(Capability))
    }

    /// The name in each `OpExtension`.
    pub fn extensions(&self) -> impl Iterator<Item = Cow<'_, str>> + Clone {
        self.in_preamble(Opcode::Extension).map(|it| it.string(1))
    }

    /// The id and the name of each imported set of extended instructions.
    pub fn imports(&self) -> impl Iterator<Item = (Id, Cow<'_, str>)> + Clone {
        (self.in_preamble(Opcode::ExtInstImport)).filter_map(|it| Some((it.id(1)?, it.string(2))))
    }

    /// The module's entry points, in the order of the input.
    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint<'_>> + Clone {
        (self.in_preamble(Opcode::EntryPoint)).filter_map(|it| EntryPoint::new(self, it))
    }

    /// The entry points that start in one function.
    pub(crate) fn entry_points_of(&self, function: Id) -> impl Iterator<Item = EntryPoint<'_>> {
        (self.statements(function, Subject::ENTRY_POINT)).filter_map(|it| EntryPoint::new(self, it))
    }

    pub(crate) fn addressing(&self) -> Option<AddressingModel> {
        let model = self.in_preamble(Opcode::MemoryModel).next()?;
        model.word(1).map(AddressingModel)
    }

    /// The instructions before the first name, decoration or type.
    pub(crate) fn preamble(&self) -> impl Iterator<Item = Instruction<'_>> + Clone {
        (self.globals()).take_while(|it| {
            !matches!(
                it.opcode().role(),
                Role::Name | Role::Decoration | Role::Type
            )
        })
    }

    pub(super) fn in_preamble(
        &self,
        opcode: Opcode,
    ) -> impl Iterator<Item = Instruction<'_>> + Clone {
        self.preamble().filter(move |it| it.opcode() == opcode)
    }
}

/// An `OpEntryPoint`.
#[derive(Clone, Copy)]
pub struct EntryPoint<'m> {
    module: &'m Module<'m>,
    /// The `OpEntryPoint`, which is long enough to have a model and a function.
    instruction: Instruction<'m>,
}

compare_by!(EntryPoint, |it| (
    it.module.identity,
    it.instruction.offset()
));

impl<'m> EntryPoint<'m> {
    fn new(module: &'m Module<'m>, instruction: Instruction<'m>) -> Option<Self> {
        (instruction.words().len() >= 3).then_some(Self {
            module,
            instruction,
        })
    }

    pub(crate) fn module(self) -> &'m Module<'m> {
        self.module
    }

    /// The entry point's stage.
    pub fn model(self) -> ExecutionModel {
        ExecutionModel(self.instruction.words()[1])
    }

    /// The id of the function that the entry point starts in.
    pub fn function(self) -> Id {
        Id(self.instruction.words()[2])
    }

    /// The name by which a pipeline chooses the entry point. It may hold any character, so escape
    /// it.
    pub fn name(self) -> Cow<'m, str> {
        self.instruction.string(3)
    }

    /// The global variables that the entry point lists. Before SPIR-V 1.4 those are only its inputs
    /// and outputs; use [`analysis::CallGraph`](crate::analysis::CallGraph) to find the functions
    /// that use the rest.
    pub fn interface(self) -> Ids<'m> {
        let rest = self.instruction.words_from(3);
        Ids(&rest[string_words(rest)..])
    }

    /// The execution modes of the entry point's function, in the order of the input.
    pub fn modes(self) -> impl Iterator<Item = Mode<'m>> + Clone {
        let declarations = self.module.statements(self.function(), Subject::MODE);
        declarations.map(Mode)
    }

    /// The entry point's `OpEntryPoint`.
    pub fn instruction(self) -> Instruction<'m> {
        self.instruction
    }
}

impl fmt::Debug for EntryPoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EntryPoint({} {:?})", self.model(), self.name())
    }
}

/// An `OpExecutionMode` or an `OpExecutionModeId`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mode<'m>(Instruction<'m>);

impl<'m> Mode<'m> {
    pub(crate) fn new(instruction: Instruction<'m>) -> Option<Self> {
        (instruction.words().len() >= 3).then_some(Self(instruction))
    }

    /// Which mode it is.
    pub fn kind(self) -> ExecutionMode {
        ExecutionMode(self.0.words()[2])
    }

    /// The words that follow the mode, such as the three numbers of `LocalSize`.
    pub fn words(self) -> &'m [u32] {
        self.0.words_from(3)
    }

    /// The [`words`](Self::words) as operands, which tell ids from literals.
    pub fn operands(self) -> Operands<'m> {
        Operands::new(self.0).starting_at(3)
    }

    /// The instruction that declares the mode.
    pub fn instruction(self) -> Instruction<'m> {
        self.0
    }
}

impl fmt::Debug for Mode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mode({} {:?})", self.kind(), self.words())
    }
}

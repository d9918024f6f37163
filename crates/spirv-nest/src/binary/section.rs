use super::{Opcode, Role};

/// The parts of a module before its functions, in the order that SPIR-V prescribes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Processes,
    Decorations,
    /// Types, constants, variables and debug information.
    Declarations,
}

impl Section {
    pub(crate) const COUNT: usize = Self::Declarations as usize + 1;

    /// The section of `opcode`. `None` for an opcode that is unknown, has no fixed section, or
    /// belongs in a function.
    #[inline]
    pub(crate) fn of(opcode: Opcode) -> Option<Self> {
        Some(match opcode.role() {
            Role::Name => Self::Names,
            Role::Decoration => Self::Decorations,
            Role::Type
            | Role::Constant
            | Role::SpecConstant
            | Role::Variable
            | Role::Marker
            | Role::Extended => Self::Declarations,
            _ => match opcode {
                Opcode::Capability => Self::Capabilities,
                Opcode::Extension => Self::Extensions,
                Opcode::ExtInstImport => Self::Imports,
                Opcode::MemoryModel => Self::MemoryModel,
                Opcode::EntryPoint => Self::EntryPoints,
                Opcode::ExecutionMode | Opcode::ExecutionModeId => Self::Modes,
                Opcode::String
                | Opcode::Source
                | Opcode::SourceContinued
                | Opcode::SourceExtension => Self::Sources,
                Opcode::ModuleProcessed => Self::Processes,
                Opcode::Undef => Self::Declarations,
                _ => return None,
            },
        })
    }
}

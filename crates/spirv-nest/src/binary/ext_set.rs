use super::OperandKind;
use super::generated::{KnownSet, SETS};
use super::grammar::{Form, find};

/// An imported set of extended instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ExtSet {
    pub(super) known: Option<KnownSet>,
    /// Whether this is a `NonSemantic.*` set, all of whose operands are ids.
    pub(crate) is_non_semantic: bool,
}

impl ExtSet {
    pub(crate) fn named(name: &str) -> Self {
        let fits = |import: &str| match import.strip_suffix('*') {
            Some(stem) => name.starts_with(stem),
            None => name == import,
        };
        Self {
            known: SETS.iter().find(|it| fits(it.import)).map(|it| it.set),
            is_non_semantic: name.starts_with("NonSemantic."),
        }
    }

    /// Whether this is `GLSL.std.450`.
    pub(crate) fn is_glsl(self) -> bool {
        self.known == Some(KnownSet::Glsl)
    }

    /// Whether this is `NonSemantic.Shader.DebugInfo.*`.
    pub(crate) fn is_shader_debug_info(self) -> bool {
        self.known == Some(KnownSet::ShaderDebug)
    }

    /// Whether this is `NonSemantic.Shader.DebugInfo.*`, or one of the two older debug sets whose
    /// first instructions have the same numbers.
    pub(crate) fn is_debug_info(self) -> bool {
        use KnownSet::{OldDebug, OpenClDebug, ShaderDebug};

        matches!(self.known, Some(ShaderDebug | OpenClDebug | OldDebug))
    }

    /// Whether the first `count` operands of the instruction `number` are known to be ids.
    pub(crate) fn takes_only_ids(self, number: u32, count: usize) -> bool {
        let slots = || self.instruction(number)?.slots.get(..count);
        self.is_non_semantic
            || slots().is_some_and(|all| all.iter().all(|it| it.kind == OperandKind::IdRef))
    }

    #[inline]
    pub(crate) fn instruction(self, number: u32) -> Option<&'static Form> {
        let instructions = SETS[self.known? as usize].instructions;
        find(instructions, number, |it| it.number.into())
    }
}

//! What the author of a shader calls a variable, and on which line it is declared.
//!
//! Compilers move each `OpVariable` to the top of its function, and most give it no line of its own. They also
//! pass arguments through temporary variables that the author has never seen.

use crate::analysis::Cause;
use crate::binary::{DebugOp, Id, Opcode};
use crate::collections::Map;
use crate::limits::MAX_QUOTED_NAME;
use crate::module::{Module, SourceLine, callee};

pub(super) struct Declarations<'m> {
    module: &'m Module<'m>,
    /// For a variable that is an argument of a call, the callee and its parameter.
    arguments: Map<Id, (Id, Id)>,
    /// For a variable, the offset of its `DebugDeclare`.
    debug_declares: Map<Id, usize>,
    /// For the name of an embedded file and an identifier, the lines that seem to declare it, ascending.
    lines: Map<(String, String), Vec<u32>>,
}

impl<'m> Declarations<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        let (mut arguments, mut debug_declares) = (Map::default(), Map::default());
        for instruction in module.instructions() {
            if let Some(callee) = callee(instruction).and_then(|it| module.function(it)) {
                for (&argument, param) in instruction.words_from(4).iter().zip(callee.params()) {
                    arguments
                        .entry(Id(argument))
                        .or_insert((callee.id(), param.id()));
                }
            } else if module.shader_debug_op(instruction) == Some(DebugOp::DebugDeclare) {
                debug_declares.extend(instruction.id(6).map(|id| (id, instruction.offset())));
            }
        }
        let mut lines: Map<_, Vec<u32>> = Map::default();
        for file in module.source_files() {
            let rows = file.lines().filter(|it| it.0.len() <= MAX_PATH);
            for (name, number, text) in rows {
                for identifier in declared_identifiers(text) {
                    lines
                        .entry((name.into(), identifier.into()))
                        .or_default()
                        .push(number);
                }
            }
        }
        lines.values_mut().for_each(|it| it.sort_unstable());
        Self {
            module,
            arguments,
            debug_declares,
            lines,
        }
    }

    /// The callee and the parameter that a compiler has made `variable` for.
    fn parameter_of(&self, variable: Id) -> Option<(Id, Id)> {
        let is_temporary = |name: &str| name == "param" || name.starts_with("param.var.");
        (self.arguments.get(&variable).copied()).filter(|&(_, param)| {
            self.name(variable)
                .map_or(self.name(param).is_some(), is_temporary)
        })
    }

    fn name(&self, id: Id) -> Option<&str> {
        Some(self.module.short_name(id)?.0).filter(|it| it.len() <= MAX_QUOTED_NAME)
    }

    /// As in `` `colour.w` ``, or `` the parameter `t` of `intersect` ``.
    pub(super) fn describe(&self, variable: Id, part: &str) -> String {
        let quote = |id: Id, part: &str| match self.name(id) {
            Some(name) => format!("`{}{}`", name.escape_debug(), part.escape_debug()),
            None => format!("{id}{}", part.escape_debug()),
        };
        match self.parameter_of(variable) {
            Some((callee, param)) => format!(
                "the parameter {} of {}",
                quote(param, part),
                quote(callee, "")
            ),
            None => quote(variable, part),
        }
    }

    /// The declaration of a variable that is read at the offset `read`.
    pub(super) fn cause(&self, variable: Id, read: usize) -> Cause {
        let module = self.module;
        let offset = module.definition_offset_or_zero(variable);
        let message = format!("{} starts without a value", self.describe(variable, ""));
        let cause = Cause::described(module, offset, message);
        let place = match self.parameter_of(variable) {
            Some((_, param)) => self.parameter_line(param),
            None => self.variable_line(variable, read),
        };
        match place {
            Some(place) => cause.at_line(place),
            None => cause,
        }
    }

    fn parameter_line(&self, param: Id) -> Option<SourceLine<'m>> {
        let offset = self.module.definition_offset(param)?;
        self.module.function_at(offset)?.source_line_near(offset)
    }

    fn variable_line(&self, variable: Id, read: usize) -> Option<SourceLine<'m>> {
        let module = self.module;
        let definition = module
            .definition(variable)
            .filter(|it| it.opcode() == Opcode::Variable)?;
        let in_text = || {
            let owner = module.function_at(definition.offset());
            let place = module.function_at(read)?.source_line_near(read)?;
            let lines = self
                .lines
                .get(&(place.file().into(), self.name(variable)?.into()))?;
            let line = match owner {
                None => lines.first(),
                Some(owner) if module.function_at(read) == Some(owner) => {
                    lines[..lines.partition_point(|&it| it <= place.line())].last()
                }
                Some(owner) => {
                    let start = owner
                        .source_line_near(owner.offset())
                        .filter(|it| it.file() == place.file())?;
                    lines.get(lines.partition_point(|&it| it < start.line()))
                }
            };
            Some(place.with_line(*line?))
        };
        in_text().or_else(|| module.source_line(*self.debug_declares.get(&variable)?))
    }
}

/// The longest name of a file that is searched, in bytes. Each of its identifiers keeps a copy.
const MAX_PATH: usize = 1024;

/// The identifiers that a line of GLSL, HLSL or Slang seems to declare without a value: `b` and `c` in
/// `float a = f(x, y), b, c[2];`.
fn declared_identifiers(line: &str) -> impl Iterator<Item = &str> {
    let is_letter = |it: char| it.is_alphanumeric() || it == '_';
    let code = line.split("//").next().unwrap_or(line);
    code.split([';', '{', '}']).flat_map(move |statement| {
        let mut depth = 0_i32;
        let declarators = statement.split(move |letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ',' && depth == 0
        });
        let mut has_type = false;
        declarators.filter_map(move |declarator| {
            let head = declarator.split(['=', '[']).next()?.trim();
            let (before, name) = head.split_at(head.trim_end_matches(is_letter).len());
            let before = before.trim_end();
            has_type |= before.ends_with(|it| is_letter(it) || it == '>')
                && !["return", "else"].iter().any(|it| before.ends_with(it));
            (has_type && !name.is_empty() && !declarator.contains('=')).then_some(name)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_told_from_uses() {
        let declared = |line| declared_identifiers(line).collect::<Vec<_>>();
        assert_eq!(
            declared("  highp float a = f(x, y), b, c[2]; // int d;"),
            ["b", "c"]
        );
        assert_eq!(
            declared("void main() { vector<int, 2> v; v.x = 1; }"),
            ["v"]
        );
        assert!(declared("f(a, b); c += d; if (e) return g; else h = 1;").is_empty());
    }
}

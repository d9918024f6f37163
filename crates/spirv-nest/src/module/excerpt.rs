//! Reads one function at a time, after the globals of its module.

use std::mem::take;

use super::arenas::Arenas;
use super::{Function, Indexes, Module, new_identity, reader};
use crate::binary::{Header, Instruction, Instructions, ReadError};

/// A module with fixed globals, and one function that can be exchanged. A function that exists only
/// as words gets the same views as one that was read from a module, at a cost proportional to the
/// function's own size.
pub(crate) struct Excerpt {
    module: Module<'static>,
    globals_end: usize,
}

impl Excerpt {
    pub(crate) fn new(source: &Module<'_>) -> Self {
        let globals_end = source.globals_end();
        let mut words = Vec::with_capacity(2 * source.words.len());
        words.extend_from_slice(&source.words[..globals_end]);
        let module = Module {
            words: words.into(),
            byte_order: source.byte_order,
            identity: new_identity(),
            arenas: Arenas {
                definitions: source.arenas.definitions.before(globals_end),
                decorations: source.arenas.decorations.clone(),
                ..Arenas::default()
            },
            indexes: Indexes::default(),
        };
        Self {
            module,
            globals_end,
        }
    }

    /// Drops the previous function, permanently adds `declarations` to the globals, and reads
    /// `function`.
    pub(crate) fn read<'i>(
        &mut self,
        bound: u32,
        declarations: impl Iterator<Item = Instruction<'i>>,
        function: &[u32],
    ) -> Result<Function<'_>, ReadError> {
        let start = self.globals_end;
        let Module {
            words,
            arenas,
            indexes,
            identity,
            ..
        } = &mut self.module;
        for id in Instructions::new(words, start).filter_map(Instruction::result_id) {
            arenas.definitions.replace(id, 0);
        }
        arenas.clear_functions();
        *identity = new_identity();
        *indexes = Indexes {
            statements: take(&mut indexes.statements),
            ext_sets: take(&mut indexes.ext_sets),
            ..Indexes::default()
        };

        let words = words.to_mut();
        words.truncate(start);
        words.extend(declarations.flat_map(Instruction::words));
        self.globals_end = words.len();
        words.extend_from_slice(function);
        words[Header::BOUND_OFFSET] = bound;

        arenas.definitions.grow(bound, words.len() - start);
        let sections = (arenas.decorations.clone(), arenas.declarations_start);
        let outcome = reader::read_on(words, start, arenas);
        (arenas.decorations, arenas.declarations_start) = sections;
        outcome?;
        Ok(self.module.functions().next().expect("it has a body"))
    }
}

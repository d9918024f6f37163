//! A live module whose function bodies are sealed, for the rewrites.
//!
//! A rewrite reads each function from the input and replaces it whole, so linking its instructions
//! into the list would be wasted work. Here a function with a body is one node, its `OpFunction`. What
//! is outside the bodies works as usual, but no table knows what is inside them.

use super::{Inst, LiveModule};
use crate::binary::{Id, Instruction, ReadError};
use crate::collections::Map;
use crate::module::{Function, Module};

/// The words of each function that has been replaced, by its offset in the input.
pub(super) type Bodies = Map<usize, Vec<u32>>;

impl LiveModule {
    /// Opens `module` with sealed bodies. It takes time only for the instructions outside them.
    pub(crate) fn with_sealed_bodies(module: &Module<'_>) -> Self {
        let mut starts = module
            .functions()
            .map(|it| module.instruction_at(it.offset() as u32));
        let instructions = module.gaps().flat_map(|gap| gap.chain(starts.next()));
        Self::of_instructions(module, instructions, Some(Bodies::default()))
    }

    /// The words that have replaced `function`, which is one of the input's.
    pub(crate) fn new_body(&self, function: Function<'_>) -> Option<&[u32]> {
        Some(self.sealed.as_ref()?.get(&function.offset())?)
    }

    /// The current words of `function`, from its `OpFunction` to its `OpFunctionEnd`.
    pub(crate) fn body<'a>(&'a self, function: Function<'_>) -> &'a [u32] {
        (self.new_body(function)).unwrap_or(&self.pool[function.offset()..function.end()])
    }

    /// Replaces a function of the input. `words` run from its `OpFunction` to its `OpFunctionEnd`.
    pub(crate) fn set_body(&mut self, function: Function<'_>, words: Vec<u32>) {
        let bodies = self.sealed.as_mut().expect("the bodies are sealed");
        bodies.insert(function.offset(), words);
        self.revision += 1;
    }

    /// Whether the decorations are still the input's. A rewrite builds their index before it adds one.
    pub(crate) fn has_decorations_of_input(&self) -> bool {
        self.sealed.is_some() && self.tables.annotations.get().is_none()
    }

    /// Writes a module with sealed bodies. Which ids the new bodies have lost is known only after
    /// they are read. Instructions outside them seldom mention such an id, and only then is the
    /// module written a second time.
    pub(super) fn write_sealed(&self, input: &Module<'_>) -> Result<Module<'static>, ReadError> {
        let body = |start: Instruction<'_>| Some(self.body(input.function_at(start.offset())?));
        let whole = self.write(input, None::<fn(Id) -> bool>, body)?;
        let is_lost = |id: Id| {
            whole.definition_offset(id).is_none()
                && (input.definition_offset(id).is_some()
                    || (self.input_bound()..self.bound).contains(&id.0))
        };
        let is_stale = |inst: Inst| self.mentions_lost_id(self.get(inst), is_lost);
        let loses_none = whole.plainly_defines_all_of(input)
            && !(self.input_bound()..self.bound).map(Id).any(is_lost);
        if !loses_none && self.all().any(is_stale) {
            return self.write(input, Some(is_lost), body);
        }
        Ok(whole)
    }
}

//! A cache for the records that a handle lends to C. Each is made when it is first asked for.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::arena::Arena;
use crate::status::Failure;

/// The key of a cached answer. Each variant is always answered by the same type of record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Question {
    Globals,
    Definition(u32),
    Instructions(u32),
    Type(u32),
    Constant(u32),
    Decorations(u32),
    EntryPoints,
    Signature(u32),
    Text(u32),
    Warnings,
    Changes,
    Features,
    Bindings,
    CoverageMap,
    Detached,
    Escapes(u32),
}

#[derive(Default)]
pub(crate) struct Answers(Mutex<(Arena, HashMap<Question, *const ()>)>);

impl Answers {
    pub(crate) fn get<T>(
        &self,
        question: Question,
        make: impl FnOnce(&mut Arena) -> Result<*const T, Failure>,
    ) -> Result<*const T, Failure> {
        // A panic in `make` leaves records that nothing points to, which do no harm.
        let (arena, known) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = known.get(&question) {
            return Ok(answer.cast());
        }
        let answer = make(arena)?;
        known.insert(question, answer.cast());
        Ok(answer)
    }
}

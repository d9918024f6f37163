//! The mutable module: an overlay of globals, and the words of each function that has changed.

use std::borrow::Cow;

use super::globals::{Bodies, Globals, Overlay};
use super::{Cause, RewriteError};
use crate::analysis::Context;
use crate::binary::{ByteOrder, Header, Id};
use crate::limits::MAX_ID_BOUND;
use crate::module::{Excerpt, Function, Module};

/// A module with changes that are not yet serialized. The input itself never changes.
pub(crate) struct ModuleDraft<'m> {
    input: &'m Module<'m>,
    context: Context<'m>,
    overlay: Overlay,
    functions: Functions,
    /// Whether the result is to be little-endian and without padding, whatever the input was.
    pub(crate) is_canonical: bool,
}

/// The functions that are new or changed.
#[derive(Default)]
pub(crate) struct Functions {
    bodies: Bodies,
    /// Made when the first of them is opened again.
    excerpt: Option<Excerpt>,
    /// How much of the overlay's log the excerpt has seen.
    declared: usize,
}

impl<'m> ModuleDraft<'m> {
    pub(crate) fn new(input: &'m Module<'m>) -> Self {
        Self {
            input,
            context: Context::new(input),
            overlay: Overlay::new(input),
            functions: Functions::default(),
            is_canonical: false,
        }
    }

    pub(crate) fn input(&self) -> &'m Module<'m> {
        self.input
    }

    /// That of the input.
    pub(crate) fn context(&self) -> &Context<'m> {
        &self.context
    }

    pub(crate) fn parts(&mut self) -> (Globals<'_>, &mut Functions) {
        let globals = Globals {
            input: self.input,
            context: &self.context,
            overlay: &mut self.overlay,
        };
        (globals, &mut self.functions)
    }

    /// Runs `change`, and undoes what it did to the globals if it fails.
    pub(crate) fn attempt<T, E>(
        &mut self,
        change: impl FnOnce(Globals<'_>, &mut Functions) -> Result<T, E>,
    ) -> Result<T, E> {
        let checkpoint = self.overlay.checkpoint();
        let (globals, functions) = self.parts();
        let result = change(globals, functions);
        if result.is_err() {
            self.overlay.roll_back(checkpoint);
            // It may have seen declarations that are gone now.
            (self.functions.excerpt, self.functions.declared) = (None, 0);
        }
        result
    }

    /// Serializes the module, and reads the result.
    pub(crate) fn finish(mut self) -> Result<Module<'static>, RewriteError> {
        let (is_canonical, byte_order) = (self.is_canonical, self.input.byte_order());
        let (globals, functions) = self.parts();
        if globals.bound() > globals.input.id_bound().max(MAX_ID_BOUND) {
            return Err(RewriteError::new(
                None,
                Header::BOUND_OFFSET,
                Cause::OutOfIds,
            ));
        }
        let words = globals.serialize(&functions.bodies, !is_canonical);
        let module = Module::read(Cow::Owned(words))
            .map_err(|error| RewriteError::new(None, 0, Cause::Unreadable(error)))?;
        Ok(module.with_byte_order(if is_canonical {
            ByteOrder::LITTLE_ENDIAN
        } else {
            byte_order
        }))
    }
}

impl Functions {
    /// `words` run from the `OpFunction` to the `OpFunctionEnd`.
    pub(crate) fn set(&mut self, id: Id, words: Vec<u32>) {
        self.bodies.insert(id, words);
    }

    /// The words of a function that is new or changed.
    fn changed(&self, id: Id) -> Option<&[u32]> {
        self.bodies.get(&id).map(Vec::as_slice)
    }

    /// The words of any function as it now stands. There are none if it has no body.
    pub(crate) fn words<'a>(&'a self, input: &'a Module<'_>, id: Id) -> &'a [u32] {
        let original = || {
            input
                .function(id)
                .map(|it| &input.words()[it.offset()..it.end()])
        };
        self.changed(id).or_else(original).unwrap_or_default()
    }

    /// Every function that has a body, those of the input first.
    pub(crate) fn ids(&self, globals: &Globals<'_>) -> Vec<Id> {
        let new = self
            .changed_ids()
            .filter(|id| id.0 >= globals.input.id_bound());
        let all = globals.input.functions().map(Function::id).chain(new);
        all.filter(|&id| !globals.is_removed(id)).collect()
    }

    pub(crate) fn changed_ids(&self) -> impl Iterator<Item = Id> {
        self.bodies.keys().copied()
    }

    /// The function `id` as it now stands, if it is new or changed. Its offsets are not the input's.
    pub(crate) fn view(
        &mut self,
        globals: &Globals<'_>,
        id: Id,
    ) -> Result<Option<Function<'_>>, RewriteError> {
        match self.bodies.get(&id) {
            Some(words) => read(&mut self.excerpt, &mut self.declared, globals, words).map(Some),
            None => Ok(None),
        }
    }

    /// The same for words that are not yet one of the module's functions.
    pub(crate) fn preview(
        &mut self,
        globals: &Globals<'_>,
        words: &[u32],
    ) -> Result<Function<'_>, RewriteError> {
        read(&mut self.excerpt, &mut self.declared, globals, words)
    }
}

fn read<'e>(
    excerpt: &'e mut Option<Excerpt>,
    declared: &mut usize,
    globals: &Globals<'_>,
    function: &[u32],
) -> Result<Function<'e>, RewriteError> {
    let news = globals.defined_since(std::mem::replace(declared, globals.overlay.log_len()));
    let excerpt = excerpt.get_or_insert_with(|| Excerpt::new(globals.input));
    (excerpt.read(globals.bound(), news, function))
        .map_err(|error| RewriteError::new(None, 0, Cause::Unreadable(error)))
}

//! The sources of drafts: the input's functions, and changed functions that exist only as words.

use super::{Cause, RewriteError};
use crate::analysis::Context;
use crate::live::LiveModule;
use crate::module::{Excerpt, Function, Module};

/// The input of a rewrite or an editor, with a reader for functions that have changed since.
pub(crate) struct Source<'m> {
    pub(crate) input: &'m Module<'m>,
    pub(crate) context: Context<'m>,
    pub(crate) reader: FunctionReader,
}

impl<'m> Source<'m> {
    pub(crate) fn new(input: &'m Module<'m>) -> Self {
        Self {
            input,
            context: Context::new(input),
            reader: FunctionReader::default(),
        }
    }
}

/// Reads the words of one function at a time, so that it has the same views as a function that was
/// read with its module.
#[derive(Default)]
pub(crate) struct FunctionReader {
    excerpt: Option<Excerpt>,
    /// How many of the live module's new declarations the excerpt already has.
    declared: usize,
}

impl FunctionReader {
    /// Reads `words`, which run from the `OpFunction` to the `OpFunctionEnd`. Offsets in the result
    /// are not offsets in the input.
    pub(crate) fn read(
        &mut self,
        input: &Module<'_>,
        live: &LiveModule,
        words: &[u32],
    ) -> Result<Function<'_>, RewriteError> {
        let seen = std::mem::replace(&mut self.declared, live.declared().len());
        let declarations = live.declared()[seen..].iter().map(|&it| live.get(it));
        let excerpt = self.excerpt.get_or_insert_with(|| Excerpt::new(input));
        (excerpt.read(live.id_bound(), declarations, words))
            .map_err(|error| RewriteError::new(None, 0, Cause::Unreadable(error)))
    }
}

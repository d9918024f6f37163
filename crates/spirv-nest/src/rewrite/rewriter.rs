//! The driver that both rewrites share: it opens each function, checks the result, and builds the
//! report.

use super::{Change, Placement, Rewritten, Tangled};
use crate::analysis::Context;
use crate::binary::{Id, Role, UnknownOperands};
use crate::check::{Severity, check_function, is_structured, stray_use, undefined_id};
use crate::draft::{Cause, Draft, Finished, Globals, RewriteError, Source};
use crate::limits::MAX_SWITCH_CASES;
use crate::live::LiveModule;
use crate::module::{Block, Function, Module};

/// Fails if any instruction uses an id that nothing defines. The rewrites and the
/// [`Editor`](crate::Editor) refuse such a module. A pass can call this first, so that its error
/// names the undefined id rather than some consequence of it.
///
/// # Errors
///
/// [`InvalidInput`](crate::RewriteErrorKind::InvalidInput), at a use of the id. A module with an
/// unknown opcode always passes, since that instruction may be the definition. The labels of merge
/// instructions are not looked at, since [`restructure`](crate::restructure) repairs those.
pub fn require_defined_ids(module: &Module<'_>) -> Result<(), RewriteError> {
    undefined_id(module).map_or(Ok(()), |it| {
        let cause = Cause::StrayUse(it.message().to_owned());
        Err(RewriteError::new(it.function(), it.offset(), cause))
    })
}

pub(super) struct Rewriter<'m> {
    source: Source<'m>,
    /// The module under edit. It is opened when the first function changes, since most modules need
    /// no change.
    module: Option<LiveModule>,
    tangled: Tangled<'m>,
    changes: Vec<Change>,
    /// See [`Self::end_with`].
    last: Option<Function<'m>>,
    /// `module`, serialized and read again. Cleared when `module` changes.
    result: Option<Module<'static>>,
}

/// A function that a rewrite has changed.
pub(super) struct Outcome {
    pub(super) finished: Finished,
    pub(super) placements: Vec<Placement>,
}

impl From<Finished> for Outcome {
    fn from(finished: Finished) -> Self {
        Self {
            finished,
            placements: Vec::new(),
        }
    }
}

/// One function in its current state, which a rewrite can inspect and then open as a draft.
pub(super) struct Subject<'s> {
    pub(super) function: Function<'s>,
    pub(super) context: &'s Context<'s>,
    pub(super) tangled: &'s Tangled<'s>,
    input: &'s Module<'s>,
    module: &'s mut Option<LiveModule>,
    /// Whether the function is still as in the input.
    pub(super) is_input: bool,
    /// Whether the function's definitions are known to dominate their uses.
    pub(super) has_sound_uses: bool,
}

impl<'m> Rewriter<'m> {
    /// Refuses what no rewrite can fix: an undefined id, or a switch with too many cases.
    pub(super) fn new(input: &'m Module<'m>) -> Result<Self, RewriteError> {
        require_defined_ids(input)?;
        let is_long = |it: &Function<'_>| it.end() - it.offset() > MAX_SWITCH_CASES;
        for block in input.functions().filter(is_long).flat_map(Function::blocks) {
            if let Some(count) = block.excess_cases() {
                let (function, offset) = (block.function().id(), block.terminator_offset());
                return Err(RewriteError::new(
                    Some(function),
                    offset,
                    Cause::TooManyCases(count),
                ));
            }
        }
        Ok(Self {
            source: Source::new(input),
            module: None,
            tangled: Tangled::new(input),
            changes: Vec::new(),
            last: None,
            result: None,
        })
    }

    /// Announces that nothing is visited or changed after `function`. If it is a large part of the
    /// module, its new body is then read along with the whole result, which saves reading it twice.
    pub(super) fn end_with(&mut self, function: Function<'m>) {
        let is_large = 4 * (function.end() - function.offset()) > self.input().words().len();
        self.last = is_large.then_some(function);
    }

    /// Calls `rewrite` on the current state of the input's function `original`, and keeps the
    /// result. Returns whether `rewrite` changed the function.
    pub(super) fn visit(
        &mut self,
        original: Function<'m>,
        rewrite: impl FnOnce(Subject<'_>) -> Result<Option<Outcome>, RewriteError>,
    ) -> Result<bool, RewriteError> {
        let (input, context, id) = (self.source.input, &self.source.context, original.id());
        let body = (self.module.as_ref()).and_then(|it| Some((it, it.new_body(original)?)));
        let changed = match body {
            Some((module, _)) if self.last == Some(original) => {
                self.result.insert(module.finish(input)?).functions().last()
            }
            Some((module, words)) => Some(self.source.reader.read(input, module, words)?),
            None => None,
        };
        let has_changed = changed.is_some();
        let subject = Subject {
            function: changed.unwrap_or(original),
            context,
            tangled: &self.tangled,
            input,
            module: &mut self.module,
            is_input: changed.is_none(),
            has_sound_uses: false,
        };
        let outcome = rewrite(subject).map_err(|error| match has_changed {
            true => error.traced_to(input),
            false => error,
        })?;
        let Some(Outcome {
            finished,
            placements,
        }) = outcome
        else {
            return Ok(false);
        };

        self.module().set_body(original, finished.words);
        match self.changes.last_mut().filter(|_| has_changed) {
            Some(change) => change.additions += finished.additions,
            None => self.changes.push(Change {
                function: id,
                additions: finished.additions,
                placements,
            }),
        }
        Ok(true)
    }

    pub(super) fn input(&self) -> &'m Module<'m> {
        self.source.input
    }

    /// The module with every change so far.
    pub(super) fn module(&mut self) -> &mut LiveModule {
        self.result = None;
        (self.module).get_or_insert_with(|| LiveModule::with_sealed_bodies(self.source.input))
    }

    /// The rewritten module, or `None` if nothing has changed.
    pub(super) fn finish(self) -> Result<Option<Rewritten>, RewriteError> {
        let input = self.input();
        let module = match (self.result, &self.module) {
            (Some(result), _) => result,
            (None, Some(module)) => module.finish(input)?,
            (None, None) => return Ok(None),
        };
        Ok(Some(Rewritten {
            module,
            changes: self.changes,
        }))
    }
}

impl<'s> Subject<'s> {
    /// Opens a draft of the function. Fails unless its definitions dominate their uses: SSA repair
    /// would give any other use an undef, and so hide the producer's mistake.
    pub(super) fn open(self) -> Result<Draft<'s>, RewriteError> {
        let (input, context) = (self.input, self.context);
        let live = self
            .module
            .get_or_insert_with(|| LiveModule::with_sealed_bodies(input));
        let draft = Draft::new(
            self.function,
            Globals {
                input,
                context,
                live,
            },
        )?;
        debug_assert!(!self.has_sound_uses || stray_use(context, self.function).is_none());
        if self.is_input
            && !self.has_sound_uses
            && let Some(stray) = stray_use(self.context, self.function)
        {
            let cause = Cause::StrayUse(stray.message().to_owned());
            return Err(RewriteError::new(
                Some(self.function.id()),
                stray.offset(),
                cause,
            ));
        }
        if self.is_input
            && let Some(unknown) = named_unknown_in_dead_code(&draft)
        {
            return Err(RewriteError::new(
                Some(self.function.id()),
                unknown.offset(),
                Cause::UnknownOperands(unknown),
            ));
        }
        Ok(draft)
    }
}

/// An unknown instruction in dead code that may define a named or decorated id. Dropping it would
/// leave that name or decoration without a target.
fn named_unknown_in_dead_code(draft: &Draft<'_>) -> Option<UnknownOperands> {
    let (module, is_live) = (draft.function.module(), draft.live_blocks());
    let is_named = |&word: &u32| {
        let id = Id(word);
        module.definition(id).is_none()
            && (module.name(id).is_some() || module.decorations(id).next().is_some())
    };
    let dead = draft
        .block_ids()
        .filter(|&it| !is_live[it])
        .filter_map(|it| draft.original(it));
    let unknown = dead
        .flat_map(Block::instructions)
        .filter(|it| it.opcode().role() == Role::Unknown);
    unknown
        .filter(|it| it.words_from(1).iter().take(2).any(is_named))
        .find_map(|it| module.visit_ids(it, |_, _| {}).err())
}

pub(super) fn require_structure(
    context: &Context<'_>,
    result: Function<'_>,
) -> Result<(), RewriteError> {
    if is_structured(context, result) {
        return Ok(());
    }
    let findings = check_function(context, result);
    let error = findings.iter().find(|it| it.severity() == Severity::Error);
    let why = error.map_or("it is not structured", |it| it.message());
    Err(RewriteError::new(
        Some(result.id()),
        0,
        Cause::Invalid(why.to_owned()),
    ))
}

//! Names that do not depend on ids.
//!
//! A value without a debug name is called as in `_k42`, by a hash of its type and of the first operation in its
//! expression. Numbering such values in order would rename all later ones when an edit adds one. The hash leaves out
//! the names of other such values, so that a change does not spread from one name to the next.

use std::borrow::Cow;

use spirv_nest::{Id, Instruction, Opcode};

use super::Printer;
use crate::Map;
use crate::print::names::{Namer, Vocabulary};
use crate::print::text::{Expr, join};
use crate::print::values::Usage;

/// Later operands do not count for a name, so that a huge instruction takes no longer than a small one.
const MAX_OPERANDS: usize = 8;
/// How many levels of a loop's test count for the name of its counter. Three reach the buffer in `i < buffer.count`.
const TEST_DEPTH: u32 = 3;

#[derive(Default)]
pub(super) struct Keywords;

impl Vocabulary for Keywords {
    fn is_reserved(_: &str) -> bool {
        false
    }

    fn is_predeclared(name: &str) -> bool {
        const KEYWORDS: &str = "alias break case const continue continuing default discard else fallthrough false fn \
            for goto if inf let loop null once override return struct switch true undef unreachable var while \
            bitcast bool signed unsigned void";
        let is_type = matches!(name.as_bytes(), [b'f' | b'i' | b'u', size @ ..]
            if [&b"8"[..], b"16", b"32", b"64"].iter().any(|it| size.strip_prefix(*it).is_some_and(|rest| matches!(rest, [] | [b'x', ..]))));
        is_type || KEYWORDS.split(' ').any(|it| it == name)
    }
}

/// The FNV-1a hash, which is the same on every machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Hash(u32);

impl Hash {
    const START: Self = Self(0x811c_9dc5);

    fn with(self, bytes: &[u8]) -> Self {
        Self(bytes.iter().fold(self.0, |hash, &it| {
            (hash ^ u32::from(it)).wrapping_mul(0x0100_0193)
        }))
    }

    fn with_word(self, word: u32) -> Self {
        self.with(&word.to_le_bytes())
    }
}

/// What a name is made from.
#[derive(Clone, Copy)]
struct Seed {
    hash: Hash,
    /// Whether the expression computes something, and does not only read a variable or select a part.
    is_computed: bool,
}

#[derive(Default)]
pub(super) struct Names<'m> {
    pub(super) namer: Namer<'m, Keywords>,
    /// The seed of each value that has been folded into its use.
    folded: Map<Id, Seed>,
    /// The first value that is stored through each pointer.
    first_stores: Map<Id, Id>,
    /// The first comparison that each value is an operand of.
    first_tests: Map<Id, Instruction<'m>>,
    /// How many names each hash has given in the current function.
    counts: Map<Hash, u32>,
}

impl<'m> Names<'m> {
    pub(super) fn enter_function(&mut self) {
        self.namer.enter_function();
        self.counts = Map::default();
    }

    pub(super) fn note_store(&mut self, pointer: Id, stored: Id) {
        self.first_stores.entry(pointer).or_insert(stored);
    }

    pub(super) fn note_test(&mut self, value: Id, comparison: Instruction<'m>) {
        self.first_tests.entry(value).or_insert(comparison);
    }
}

impl<'m> Printer<'m> {
    /// Gives `id` a name at module scope: its debug name, or else `fallback`.
    pub(super) fn name_global(&mut self, id: Id, wish: Option<Cow<'m, str>>, fallback: &str) {
        let namer = &mut self.names.namer;
        let name = wish
            .and_then(|it| namer.global(it))
            .or_else(|| namer.global(fallback.to_owned().into()));
        let name = join!(self.text; &*name.expect("a fallback is an identifier"));
        self.set_global(id, name);
    }

    /// A new name in the current function, for `id` or else for a temporary.
    pub(super) fn name_local(&mut self, id: Option<Id>) -> Expr {
        let wish = id.and_then(|it| self.module.display_name(it));
        let name = wish
            .and_then(|it| self.names.namer.local(it.into()))
            .or_else(|| {
                let made_up = self.make_up_name(id);
                self.names.namer.local(made_up.into())
            });
        let name = join!(self.text; &*name.expect("a name that is made up is an identifier"));
        Expr {
            is_dynamic: true,
            depth: self.lines.depth(),
            ..name
        }
    }

    /// The name of a block, which it gets when it is first needed.
    pub(super) fn label(&mut self, label: Id) -> Expr {
        if self.values[label].expr.is_empty() {
            let namer = &mut self.names.namer;
            let name = self
                .module
                .name(label)
                .and_then(|it| namer.local(it.into()))
                .or_else(|| namer.local("label".into()));
            self.values[label].expr = join!(self.text; &*name.expect("`label` is an identifier"));
        }
        self.values[label].expr
    }

    fn make_up_name(&mut self, id: Option<Id>) -> String {
        /// Without `f`, `i` and `u`, since `_i32` would look like a type.
        const LETTERS: &[u8] = b"abcdeghjklmnopqrstvwxyz";

        let hash = id.map_or(Hash::START, |id| {
            let value = self.names.first_stores.get(&id).copied().unwrap_or(id);
            let seed = self.module.definition(value).map(|it| {
                let hash = self.seed_of(it).hash;
                // Most loop counters start alike, so their tests tell them apart.
                let test = self
                    .names
                    .first_tests
                    .get(&id)
                    .filter(|_| it.opcode() == Opcode::Phi);
                test.map_or(hash, |&test| self.with_expression(hash, test, TEST_DEPTH))
            });
            self.with_type(seed.unwrap_or(Hash::START), id)
        });
        let count = self.names.counts.entry(hash).or_default();
        *count += 1;
        let number = hash.with_word(*count).0 as usize >> 8;
        let letter = char::from(LETTERS[number % LETTERS.len()]);
        format!("_{letter}{:02}", number / LETTERS.len() % 100)
    }

    /// Notes that the result of `instruction` has been folded into its use.
    pub(super) fn note_folded(&mut self, id: Id, instruction: Instruction<'m>) {
        let seed = self.seed_of(instruction);
        self.names.folded.insert(id, seed);
    }

    fn seed_of(&self, instruction: Instruction<'m>) -> Seed {
        let mut hash = Hash::START.with_word(instruction.opcode().0.into());
        for operand in self
            .module
            .operands(instruction)
            .flatten()
            .take(MAX_OPERANDS)
        {
            let Some(id) = operand.id() else {
                hash = hash.with_word(operand.words()[0]);
                continue;
            };
            let value = &self.values[id];
            hash = match self.names.folded.get(&id) {
                Some(&seed) if seed.is_computed => return seed,
                Some(seed) => hash.with_word(seed.hash.0),
                None if value.name != 0 || value.usage.contains(Usage::GLOBAL) => {
                    hash.with(self.text[value.expr].as_bytes())
                }
                None => self.with_type(hash, id),
            };
        }
        let is_path = any_of!(instruction.opcode(), Opcode: Load AccessChain InBoundsAccessChain PtrAccessChain
            InBoundsPtrAccessChain CompositeExtract VectorShuffle CopyObject SampledImage Image);
        Seed {
            hash,
            is_computed: !is_path,
        }
    }

    /// Adds the opcodes and the globals in the top `depth` levels of an expression that has not been printed yet.
    fn with_expression(&self, hash: Hash, instruction: Instruction<'m>, depth: u32) -> Hash {
        let hash = hash.with_word(instruction.opcode().0.into());
        if depth == 0 || instruction.opcode() == Opcode::Phi {
            return hash;
        }
        let operands = self
            .module
            .operands(instruction)
            .flatten()
            .take(MAX_OPERANDS);
        operands.filter_map(|it| it.id()).fold(hash, |hash, id| {
            let value = &self.values[id];
            match self.module.definition(id) {
                _ if value.usage.contains(Usage::GLOBAL) => {
                    hash.with(self.text[value.expr].as_bytes())
                }
                Some(operand) => self.with_expression(hash, operand, depth - 1),
                None => hash,
            }
        })
    }

    fn with_type(&self, hash: Hash, value: Id) -> Hash {
        let ty = self.module.type_of(value);
        ty.map_or(hash, |it| {
            hash.with(self.text[self.values[it].expr].as_bytes())
        })
    }
}

//! What an id holds during a walk, and the concrete values that the walk chose.

use std::hash::{DefaultHasher, Hash, Hasher};

use fxhash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Undefined,
    /// A known integer or bool.
    Constant(u64),
    Symbol(Symbol),
}

/// An opaque value. The same symbol means the same value, in the original and in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    /// A global or a parameter.
    Id(u32),
    /// The result of the walk's nth original instruction.
    Instance(usize),
    /// A value that its operands determine, by their hash.
    Derived(u64),
    /// What an undefined condition is taken to be after the walk's nth original instruction.
    Guess(usize),
}

impl Symbol {
    pub(super) fn derived(recipe: impl Hash) -> Self {
        Self::Derived(digest(recipe))
    }
}

fn digest(item: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    item.hash(&mut hasher);
    hasher.finish()
}

/// One walk: how many original instructions it runs, and the value of each symbol that it tests.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) length: usize,
    pub(super) choices: FxHashMap<Symbol, u64>,
}

impl Plan {
    /// The value of `symbol`. If the original never tests it, any will do.
    pub(super) fn value(&self, symbol: Symbol) -> u64 {
        let arbitrary = || digest((symbol, self.length)) & 1;
        self.choices.get(&symbol).copied().unwrap_or_else(arbitrary)
    }
}

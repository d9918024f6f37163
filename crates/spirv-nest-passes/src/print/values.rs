//! What the printer knows of each id.

use std::ops::{Index, IndexMut};

use bitflags::bitflags;
use spirv_nest::{Id, Module};

use super::text::Expr;
use crate::Map;
use crate::lower::words_in;

/// Where the expression of a value goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Plan {
    /// Nowhere, since nothing needs it.
    #[default]
    Dead,
    /// Into the expression that uses it, unless it is long or has a name of its own.
    Fold,
    /// Into each expression that uses it, whatever its length.
    AlwaysFold,
    /// Into a declaration at its own place. A variable is declared by its first store.
    Declare,
    /// Into a variable at the top of the function, since it is used outside the scope in which it is defined.
    Hoist,
}

/// The code that can change the memory of a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Memory {
    /// The id is not a variable, so a pointer with this root may point anywhere.
    #[default]
    None,
    /// No code changes it while the function runs.
    Constant,
    /// Only its own function can change it, and each callee that is passed a pointer to it.
    Local,
    /// Any function of the same invocation can change it.
    Private,
    /// Any invocation can change it, perhaps through another variable that aliases it.
    Shared,
}

bitflags! {
    /// How a variable or a value is used.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Usage: u16 {
        const GLOBAL = 1;
        const READ = 1 << 1;
        const WRITTEN = 1 << 2;
        /// A local variable is written again after its first store.
        const REWRITTEN = 1 << 3;
        /// A function other than an entry point uses this global variable.
        const IN_CALLEE = 1 << 4;
        /// An atomic instruction uses the variable as a whole.
        const ATOMIC = 1 << 5;
        const COMPARED = 1 << 6;
        const FILTERED = 1 << 7;
        /// An instruction needs what the 1D textures of WGSL lack.
        const NEEDS_2D = 1 << 8;
        /// An index that is not constant selects an element of this array of resources.
        const INDEXED = 1 << 9;
        /// It is used where its text may not be evaluated exactly once, as in the right operand of `&&`.
        const GUARDED = 1 << 10;
        /// A call takes the value of this variable.
        const ARGUMENT = 1 << 11;
        /// It is a block of built-ins, of which each member becomes a variable.
        const SPLIT = 1 << 12;
        /// It holds an image or a sampler, or an array of them.
        const HANDLE = 1 << 13;
        const PARAMETER = 1 << 14;
        /// It may differ between invocations, as far as the WGSL printer's quick proof of uniformity has looked.
        const VARYING = 1 << 15;
    }
}

/// What is known of one id. Positions are indexes of [steps](super::outline::Step).
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Value {
    /// The text that stands for the id, which is empty until its definition has been printed. For a pointer with a
    /// root, it is the memory that the pointer points to.
    pub(crate) expr: Expr,
    /// For a pointer or a handle, the variable or parameter that it is derived from.
    pub(crate) root: Option<Id>,
    /// Zero if it has no name to keep. The WGSL printer stores one more than the index of its `OpName`.
    pub(crate) name: u32,
    /// For a type, one more than its index among those that have been spelled. For a construction or a shuffle, one
    /// more than the index of its runs. Zero for none. Only the WGSL printer uses it.
    pub(crate) entry: u32,
    /// How often its text is needed. It saturates.
    pub(crate) uses: u16,
    /// The last position at which its text is evaluated.
    pub(crate) last_use: u32,
    /// For a local variable, the first position that mentions it.
    pub(crate) first_use: u32,
    /// For a variable, the position of the next write after the step that is being planned. A position that is not
    /// later than that step means that there is none.
    pub(crate) next_write: u32,
    pub(crate) plan: Plan,
    pub(crate) memory: Memory,
    pub(crate) usage: Usage,
}

/// The [`Value`] of each id. Low ids index a table and the rest go into a map, so that a huge id costs no memory.
pub(crate) struct Values {
    dense: Vec<Value>,
    sparse: Map<Id, Value>,
    unknown: Value,
}

impl Values {
    pub(crate) fn new(module: &Module<'_>) -> Self {
        Self {
            dense: vec![Value::default(); (module.id_bound() as usize).min(words_in(module))],
            sparse: Map::default(),
            unknown: Value::default(),
        }
    }

    /// The entry of the variable that a pointer or a handle comes from, or else its own.
    #[inline]
    pub(crate) fn root(&mut self, id: Id) -> &mut Value {
        let root = self[id].root.unwrap_or(id);
        &mut self[root]
    }

    /// Notes that the step at `position` uses the variable behind `pointer`, and returns that variable's entry.
    /// The steps of a function must be noted in order.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn note_access(&mut self, pointer: Id, usage: Usage, position: u32) -> &Value {
        let root = self.root(pointer);
        if root.first_use == 0 {
            root.first_use = position;
        } else if usage.contains(Usage::WRITTEN) {
            root.usage |= Usage::REWRITTEN;
        }
        root.usage |= usage;
        root
    }
}

impl Index<Id> for Values {
    type Output = Value;

    #[inline]
    fn index(&self, id: Id) -> &Value {
        (self.dense.get(id.0 as usize))
            .unwrap_or_else(|| look_up(&self.sparse, id).unwrap_or(&self.unknown))
    }
}

impl IndexMut<Id> for Values {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Value {
        (self.dense.get_mut(id.0 as usize)).unwrap_or_else(|| enter(&mut self.sparse, id))
    }
}

#[cold]
fn look_up(sparse: &Map<Id, Value>, id: Id) -> Option<&Value> {
    sparse.get(&id)
}

#[cold]
fn enter(sparse: &mut Map<Id, Value>, id: Id) -> &mut Value {
    sparse.entry(id).or_default()
}

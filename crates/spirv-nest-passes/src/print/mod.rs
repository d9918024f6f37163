//! The parts of a printer that do not depend on its language. The WGSL printer and the source view share them.
//!
//! A function is printed in four passes, none of which recurses:
//!
//! 1. Its region tree is flattened into an [outline]: a list of steps in the order of the text.
//! 2. A forward pass, which each language has for itself, notes in [values] how each variable is used.
//! 3. A backward pass decides on [folding]: which values are written inside the expression that uses them.
//! 4. [statements] turns the steps into [lines], in which loops and `if`s take their most readable form.

pub(crate) mod folding;
pub(crate) mod lines;
pub(crate) mod names;
pub(crate) mod outline;
pub(crate) mod statements;
pub(crate) mod swizzles;
pub(crate) mod text;
pub(crate) mod values;

use spirv_nest::{Id, Instruction, Module};

use folding::Ahead;
use lines::Lines;
use outline::Outline;
use text::{Expr, Text};
use values::Values;

/// The fields of a printer that the shared passes work on.
pub(crate) struct Parts<'p, 'm> {
    pub(crate) module: &'m Module<'m>,
    pub(crate) outline: &'p Outline<'m>,
    pub(crate) values: &'p mut Values,
    pub(crate) text: &'p mut Text,
    pub(crate) lines: &'p mut Lines,
}

/// What the shared passes need from the printer of a language.
pub(crate) trait Language<'m> {
    /// Why a value or a type cannot be written in the language.
    type Error;

    fn parts(&mut self) -> Parts<'_, 'm>;

    /// Plans the result of a straight-line instruction, and notes each operand that its text will contain.
    fn plan_code(&mut self, instruction: Instruction<'m>, ahead: &mut Ahead);

    /// The expression of a value that has been defined.
    fn operand(&mut self, id: Id) -> Result<Expr, Self::Error>;

    /// The memory that a pointer points to, as the target of an assignment.
    fn target(&mut self, pointer: Id) -> Result<Expr, Self::Error>;

    /// A new name in the current scope, for the value or the variable `id`, or else for a temporary.
    fn new_name(&mut self, id: Option<Id>) -> Expr;

    /// The type of a variable that holds the value `id`.
    fn variable_type(&mut self, id: Id) -> Result<Expr, Self::Error>;

    /// The type to write in a declaration of `id` that has an initial value, unless the language infers it.
    fn explicit_type(&mut self, id: Id) -> Option<Expr>;
}

//! Random programs in GLSL and HLSL, the same for a seed on every machine.
//!
//! Each ends, and has one result whatever the compiler does: floats only hold small integers. A
//! compute shader has [`LANES`] invocations, which is the only source of divergence besides the inputs
//! of a fragment shader. At set 0, binding 0 it has a storage buffer of [`BUFFER_WORDS`] words, and at
//! binding 1 a uniform buffer of four words, which may be the start of the same memory.

mod aliases;
mod draw;
mod print;
mod taint;

pub use aliases::alias_arguments;

/// The size of a compute shader's workgroup.
pub const LANES: usize = 16;

/// Four inputs, and for each invocation a counter and two results.
pub const BUFFER_WORDS: usize = 4 + 3 * LANES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Compute,
    Fragment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Hlsl,
}

#[derive(Debug)]
pub struct Program {
    pub stage: Stage,
    /// Whether it has two shared counters.
    has_counters: bool,
    /// Each calls only those before it. The last is `main`.
    functions: Vec<Vec<Statement>>,
}

/// Something that holds a `uint`. Each function has its own, but for the globals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Local(usize),
    /// Of the vector `pair`.
    Component(usize),
    /// Of the struct `record`.
    Member(usize),
    Global(usize),
    /// The parameter `given`, which `main` has as a variable.
    Given,
    /// The `inout` parameter `lent`, likewise.
    Lent,
}

#[derive(Debug)]
enum Value {
    Constant(u32),
    Read(Place),
    Uniform(usize),
    /// A number that differs among the invocations.
    Lane,
    /// The workgroup's number, or a flat input.
    Coarse,
    Binary(&'static str, Box<[Value; 2]>),
    /// Arithmetic on a vector of floats.
    Floats(Box<[Value; 2]>),
}

/// What may happen once for each time that it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Copy,
    Atomic,
    SubgroupSum,
    SubgroupScan,
    SubgroupFirst,
    /// One invocation's value, by way of shared memory and barriers.
    Share,
    /// A plain load of a shared counter, which [`Statement::Count`] changes.
    ReadCounter(usize),
    Derivative,
    Sample,
    SampleLevel,
    Fetch,
    /// The function, and the local that it may change.
    Call(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LoopForm {
    For,
    While,
    DoWhile,
    Endless,
    LeftByReturn,
}

#[derive(Debug)]
enum Statement {
    Assign(Place, Operation, Value),
    Store(Value),
    Barrier,
    /// An atomic addition to a shared counter.
    Count(usize, Value),
    If(Value, Vec<Statement>, Vec<Statement>),
    /// Each case with whether it falls into the next, and the index of the default.
    Switch(Value, Vec<(Vec<Statement>, bool)>, usize),
    /// The value bounds its counter.
    Loop(LoopForm, Value, Vec<Statement>),
    Break,
    Continue,
    Return(Value),
    Discard,
}

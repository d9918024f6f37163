//! Compute shaders over blocks with random layouts, the same for a seed on every machine.
//!
//! A shader has a **source**, which is a uniform, storage or push-constant block, and a **target**, which is a
//! storage block with members of the same types at other offsets. It reads parts of both into a plain array, and
//! stores and copies parts into the target. Every byte of both blocks starts with a value of its own, so a
//! wrong address shows, and so does a write to padding.

mod accesses;
mod types;

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::stage::Inputs;

/// How many elements a runtime array gets.
const RUNTIME_LENGTH: u32 = 3;

/// The size of push constants that every Vulkan device supports, in bytes.
const MAX_PUSH_BYTES: u32 = 128;

/// A generated shader.
pub struct Layout {
    /// Its assembly text.
    pub text: String,
    /// The contents of its blocks.
    pub inputs: Inputs,
    /// The kind of its source, and the rules of its layout.
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rules {
    Std140,
    Std430,
    Scalar,
}

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Float,
    Int,
    Uint,
    Half,
    Short,
    Ushort,
    Sbyte,
    Byte,
}

impl Number {
    fn name(self) -> &'static str {
        [
            "float", "int", "uint", "half", "short", "ushort", "sbyte", "byte",
        ][self as usize]
    }

    fn size(self) -> u32 {
        match self {
            Self::Float | Self::Int | Self::Uint => 4,
            Self::Half | Self::Short | Self::Ushort => 2,
            Self::Sbyte | Self::Byte => 1,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar(Number),
    Vector,
    Matrix,
    Array,
    RuntimeArray,
    Struct,
}

/// A type that has been declared.
#[derive(Clone)]
struct Type {
    id: String,
    kind: Kind,
    /// The types of a struct's members. For any other composite, the single type that all its parts have.
    parts: Vec<Type>,
    count: u32,
    size: u32,
    alignment: u32,
    /// The decorations that a member of this type needs for its matrices.
    matrix: Option<(&'static str, u32)>,
}

impl Type {
    fn part(&self, index: u32) -> &Self {
        &self.parts[if self.kind == Kind::Struct {
            index as usize
        } else {
            0
        }]
    }

    fn scalars(&self) -> u32 {
        let parts = (0..self.count).map(|index| self.part(index).scalars());
        parts.sum::<u32>().max(1)
    }
}

struct Generator {
    rng: Rng,
    rules: Rules,
    /// Whether offsets and strides may be larger than the rules need, and members out of order.
    is_explicit: bool,
    has_halves: bool,
    has_narrow_integers: bool,
    declared: BTreeSet<String>,
    decorations: String,
    globals: String,
    variables: String,
    code: String,
    ids: u32,
    /// How many words of the plain array have been written.
    written: u32,
}

/// Generates the shader for a seed.
pub fn generate(seed: u64) -> Layout {
    let mut rng = Rng::with_seed(seed);
    let class = ["Uniform", "StorageBuffer", "PushConstant"][(seed % 3) as usize];
    let rules = [Rules::Std140, Rules::Std430, Rules::Scalar][(seed / 3 % 3) as usize];
    let (is_explicit, has_halves) = (rng.bool(), rng.u32(..8) == 0);
    let has_narrow_integers = rng.u32(..4) == 0;
    loop {
        let mut generator = Generator {
            rng: rng.fork(),
            rules,
            is_explicit,
            has_halves,
            has_narrow_integers,
            declared: BTreeSet::new(),
            decorations: String::new(),
            globals: String::new(),
            variables: String::new(),
            code: String::new(),
            ids: 0,
            written: 0,
        };
        if let Some((text, inputs)) = generator.shader(class) {
            let description = format!("{class}, {rules:?}");
            return Layout {
                text,
                inputs,
                description,
            };
        }
    }
}

impl Generator {
    fn declare(&mut self, name: String, definition: &str) -> String {
        if self.declared.insert(name.clone()) {
            writeln!(self.globals, "%{name} = {definition}").unwrap();
        }
        format!("%{name}")
    }

    fn fresh(&mut self) -> String {
        self.ids += 1;
        format!("n{}", self.ids)
    }

    fn emit(&mut self, instruction: &str) -> String {
        let id = format!("%{}", self.fresh());
        writeln!(self.code, "{id} = {instruction}").unwrap();
        id
    }

    fn uint(&mut self, value: u32) -> String {
        self.declare(format!("c{value}"), &format!("OpConstant %uint {value}"))
    }

    fn pointer(&mut self, class: &str, id: &str) -> String {
        self.declare(
            format!("{class}_{}", &id[1..]),
            &format!("OpTypePointer {class} {id}"),
        )
    }
}

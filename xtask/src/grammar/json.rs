//! The parts of Khronos' JSON grammars that the generator needs.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Grammar {
    pub(super) instructions: Vec<Instruction>,
    #[serde(default)]
    pub(super) operand_kinds: Vec<Kind>,
}

impl Grammar {
    /// Reads a grammar file, and sorts its instructions by opcode and its enumerants by value.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| {
            let path = path.display();
            format!("cannot read {path}; `.ci/run` installs it with spirv-headers")
        })?;
        let mut grammar: Self = serde_json::from_str(&text)
            .with_context(|| format!("{} is no grammar", path.display()))?;
        grammar.instructions.sort_by_key(|it| it.opcode);
        for kind in &mut grammar.operand_kinds {
            kind.enumerants.sort_by_key(|it| it.value);
        }
        Ok(grammar)
    }
}

#[derive(Deserialize)]
pub(super) struct Instruction {
    pub(super) opname: String,
    pub(super) opcode: u16,
    /// The section of the specification that defines the instruction. It is empty for an extended
    /// instruction.
    #[serde(default)]
    pub(super) class: String,
    #[serde(default)]
    pub(super) aliases: Vec<String>,
    #[serde(default)]
    pub(super) operands: Vec<Operand>,
}

#[derive(Deserialize)]
pub(super) struct Operand {
    pub(super) kind: String,
    pub(super) quantifier: Option<Quantifier>,
    pub(super) name: Option<String>,
}

#[derive(Deserialize)]
pub(super) enum Quantifier {
    #[serde(rename = "?")]
    Optional,
    #[serde(rename = "*")]
    Many,
}

#[derive(Deserialize)]
pub(super) struct Kind {
    pub(super) kind: String,
    pub(super) category: Category,
    #[serde(default)]
    pub(super) enumerants: Vec<Enumerant>,
    /// For a composite kind, such as `PairIdRefIdRef`: the kinds of its two parts.
    #[serde(default)]
    pub(super) bases: Vec<String>,
}

impl Kind {
    /// Whether any of its enumerants is followed by operands of its own.
    pub(super) fn has_parameters(&self) -> bool {
        self.enumerants.iter().any(|it| !it.parameters.is_empty())
    }
}

#[derive(Deserialize)]
pub(super) enum Category {
    Id,
    Literal,
    ValueEnum,
    BitEnum,
    Composite,
}

#[derive(Deserialize)]
pub(super) struct Enumerant {
    #[serde(rename = "enumerant")]
    pub(super) name: String,
    pub(super) value: Value,
    #[serde(default)]
    pub(super) aliases: Vec<String>,
    #[serde(default)]
    pub(super) parameters: Vec<Operand>,
    #[serde(default)]
    pub(super) capabilities: Vec<String>,
    #[serde(default)]
    pub(super) extensions: Vec<String>,
    /// The first SPIR-V version that has this enumerant without an extension, such as `1.3`. It is the text
    /// `None` if no version does.
    pub(super) version: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "Numeral")]
pub(super) struct Value(pub(super) u32);

#[derive(Deserialize)]
#[serde(untagged)]
enum Numeral {
    Number(u32),
    Text(String),
}

impl TryFrom<Numeral> for Value {
    type Error = std::num::ParseIntError;

    fn try_from(numeral: Numeral) -> Result<Self, Self::Error> {
        Ok(Self(match numeral {
            Numeral::Number(number) => number,
            Numeral::Text(text) => match text.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16)?,
                None => text.parse()?,
            },
        }))
    }
}

//! The text of each generated file: calls of the macros in the library's `binary/generated/mod.rs`.

use anyhow::{Context, Result, ensure};

use super::Set;
use super::json::{Category, Enumerant, Grammar, Instruction, Kind, Operand, Quantifier};

/// The kinds whose enumerants get named constants, and who may see them.
const NAMED_KINDS: &[(&str, &str)] = &[
    ("pub", "BuiltIn"),
    ("pub", "Capability"),
    ("pub", "Decoration"),
    ("pub", "Dim"),
    ("pub", "ExecutionMode"),
    ("pub", "ExecutionModel"),
    ("pub", "ImageFormat"),
    ("pub", "StorageClass"),
    ("pub(crate)", "AddressingModel"),
    ("pub(crate)", "GroupOperation"),
    ("pub(crate)", "MemoryAccess"),
    ("pub(crate)", "Scope"),
];

pub(super) fn opcodes(core: &Grammar) -> String {
    let rows = core.instructions.iter().map(|it| instruction(it, "Op"));
    format!("opcodes! {{\n{}}}\n", indented(rows))
}

pub(super) fn sets(sets: &[Set]) -> String {
    let blocks = sets.iter().map(|set| {
        let Set { name, import, .. } = set;
        let instructions = set.grammar.instructions.iter();
        let rows = indented(instructions.map(|it| instruction(it, "")));
        format!("{name} {name}Op {import:?} {{\n{rows}}}")
    });
    format!("sets! {{\n{}}}\n", indented(blocks))
}

pub(super) fn kinds(kinds: &[Kind]) -> Result<String> {
    refuse_nested_parameters(kinds)?;
    let blocks = kinds.iter().map(|kind| {
        let name = &kind.kind;
        let rows = indented(kind.enumerants.iter().map(|it| {
            // Empty memory semantics are spelled like every other empty mask.
            let none = it.aliases.iter().find(|&alias| alias == "None");
            let (value, name) = (it.value.0, none.unwrap_or(&it.name));
            format!("{value} {name:?} [{}];", slots(&it.parameters))
        }));
        match kind.category {
            Category::Id => format!("{name} Id [] {{}}"),
            Category::Literal => format!("{name} Literal [] {{}}"),
            Category::Composite => format!("{name} Pair [{}] {{}}", kind.bases.join(", ")),
            Category::ValueEnum => format!("{name} Enum [] {{\n{rows}}}"),
            Category::BitEnum => format!("{name} Mask [] {{\n{rows}}}"),
        }
    });
    Ok(format!("kinds! {{\n{}}}\n", indented(blocks)))
}

pub(super) fn enumerants(kinds: &[Kind]) -> Result<String> {
    let enumerants_of = |name: &str| -> Result<&[Enumerant]> {
        let kind = kinds.iter().find(|it| it.kind == name);
        Ok(&kind.with_context(|| format!("{name} is gone"))?.enumerants)
    };
    let mut text = String::new();
    for &(visibility, kind) in NAMED_KINDS {
        let rows = indented(enumerants_of(kind)?.iter().map(|it| constant(kind, it)));
        text += &format!("enumerants! {{\n    {visibility} {kind}:\n{rows}}}\n\n");
    }
    let capabilities = enumerants_of("Capability")?.iter();
    let rows = capabilities
        .filter(|it| !it.capabilities.is_empty())
        .map(|it| format!("{} => {};", it.name, it.capabilities.join(" ")));
    Ok(format!("{text}implications! {{\n{}}}\n", indented(rows)))
}

/// The decoder keeps one list of parameters at a time.
fn refuse_nested_parameters(kinds: &[Kind]) -> Result<()> {
    let enumerants = kinds.iter().flat_map(|kind| &kind.enumerants);
    for parameter in enumerants.flat_map(|it| &it.parameters) {
        let mut own = kinds.iter().filter(|kind| kind.kind == parameter.kind);
        let is_leaf = |kind: &Kind| {
            kind.bases.is_empty() && kind.enumerants.iter().all(|it| it.parameters.is_empty())
        };
        ensure!(
            own.any(is_leaf),
            "a parameter of the kind {} has parts of its own",
            parameter.kind
        );
    }
    Ok(())
}

fn instruction(instruction: &Instruction, prefix: &str) -> String {
    let names = std::iter::once(&instruction.opname).chain(&instruction.aliases);
    let names: Vec<&str> = names
        .map(|name| name.strip_prefix(prefix).unwrap_or(name))
        .collect();
    let (opcode, operands) = (instruction.opcode, slots(&instruction.operands));
    format!("{opcode} {} [{operands}];", names.join(" | "))
}

fn constant(kind: &str, enumerant: &Enumerant) -> String {
    let identifier = |name: &String| match name.starts_with(|it: char| it.is_ascii_digit()) {
        true => format!("{kind}{name}"),
        false => name.clone(),
    };
    let names = std::iter::once(&enumerant.name).chain(&enumerant.aliases);
    let names: Vec<String> = names.map(identifier).collect();
    format!("{} {};", enumerant.value.0, names.join(" | "))
}

fn slots(operands: &[Operand]) -> String {
    let slot = |Operand { kind, quantifier }: &Operand| match quantifier {
        None => kind.clone(),
        Some(Quantifier::Optional) => format!("{kind} optional"),
        Some(Quantifier::Many) => format!("{kind} many"),
    };
    operands.iter().map(slot).collect::<Vec<_>>().join(", ")
}

/// Each line of each part, one level deeper.
fn indented(parts: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for part in parts {
        text.extend(part.lines().flat_map(|line| ["    ", line, "\n"]));
    }
    text
}

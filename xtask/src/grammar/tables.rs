//! Generates the grammar tables. Each generated file consists of calls to the macros in the library's
//! `binary/generated/mod.rs`.

use anyhow::{Context, Result, ensure};

use super::Set;
use super::json::{Category, Enumerant, Grammar, Instruction, Kind, Operand, Quantifier};

/// The operand kinds whose enumerants get named constants in the library.
const NAMED_KINDS: &[&str] = &[
    "AddressingModel",
    "BuiltIn",
    "Capability",
    "CooperativeMatrixOperands",
    "CooperativeMatrixReduce",
    "Decoration",
    "Dim",
    "ExecutionMode",
    "ExecutionModel",
    "GroupOperation",
    "ImageFormat",
    "ImageOperands",
    "MatrixMultiplyAccumulateOperands",
    "MemoryAccess",
    "MemoryModel",
    "MemorySemantics",
    "PackedVectorFormat",
    "RawAccessChainOperands",
    "Scope",
    "StorageClass",
    "TensorAddressingOperands",
    "TensorOperands",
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
        let numbers = match *name {
            "Glsl" => "pub Glsl".to_owned(),
            _ => format!("pub(crate) {name}Op"),
        };
        format!("{name} {import:?} {numbers} {{\n{rows}}}")
    });
    format!("sets! {{\n{}}}\n", indented(blocks))
}

pub(super) fn kinds(kinds: &[Kind]) -> Result<String> {
    refuse_nested_parameters(kinds)?;
    let blocks = kinds.iter().map(|kind| {
        let name = &kind.kind;
        let rows = indented(kind.enumerants.iter().map(|it| {
            // The grammar calls empty memory semantics `Relaxed`. Use the alias `None`, as for every other
            // empty mask.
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
    let mut text = String::new();
    for &name in NAMED_KINDS {
        let kind = find_kind(kinds, name)?;
        let rows = indented(kind.enumerants.iter().map(|it| constant(name, it)));
        // If a mask's bits take parameters, its type gets a singular name, such as `ImageOperand`. The plural
        // names the type that holds the mask together with its parameters.
        let (category, ty) = match kind.category {
            Category::BitEnum if kind.has_parameters() => (
                "Mask",
                name.strip_suffix("Operands")
                    .map(|stem| format!("{stem}Operand")),
            ),
            Category::BitEnum => ("Mask", None),
            _ => ("Enum", None),
        };
        let ty = ty.as_deref().unwrap_or(name);
        text += &format!("enumerants! {{\n    {ty} {category} {name}:\n{rows}}}\n\n");
    }
    let capabilities = find_kind(kinds, "Capability")?.enumerants.iter();
    let rows = capabilities
        .filter(|it| !it.capabilities.is_empty())
        .map(|it| format!("{} => {};", it.name, it.capabilities.join(" ")));
    text += &format!("implications! {{\n{}}}\n\n", indented(rows));
    let rows = find_kind(kinds, "StorageClass")?
        .enumerants
        .iter()
        .map(requirements);
    Ok(format!(
        "{text}requirements! {{\n    StorageClass:\n{}}}\n",
        indented(rows)
    ))
}

pub(super) fn find_kind<'g>(kinds: &'g [Kind], name: &str) -> Result<&'g Kind> {
    let kind = kinds.iter().find(|it| it.kind == name);
    kind.with_context(|| format!("the grammar has no operand kind {name}"))
}

fn requirements(enumerant: &Enumerant) -> String {
    let Enumerant {
        name,
        extensions,
        capabilities,
        ..
    } = enumerant;
    let version = match enumerant
        .version
        .as_deref()
        .and_then(|it| it.split_once('.'))
    {
        Some((major, minor)) => format!("Some(({major}, {minor}))"),
        None => "None".to_owned(),
    };
    format!(
        "{name} => {version}, {extensions:?}, [{}];",
        capabilities.join(" ")
    )
}

/// Fails if a parameter of an enumerant is a pair, or can have parameters of its own. The library's decoder
/// could not read that, since it tracks only one list of parameters at a time.
fn refuse_nested_parameters(kinds: &[Kind]) -> Result<()> {
    let enumerants = kinds.iter().flat_map(|kind| &kind.enumerants);
    for parameter in enumerants.flat_map(|it| &it.parameters) {
        let mut own = kinds.iter().filter(|kind| kind.kind == parameter.kind);
        let is_leaf = |kind: &Kind| kind.bases.is_empty() && !kind.has_parameters();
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
    let slot = |Operand {
                    kind, quantifier, ..
                }: &Operand| match quantifier {
        None => kind.clone(),
        Some(Quantifier::Optional) => format!("{kind} optional"),
        Some(Quantifier::Many) => format!("{kind} many"),
    };
    operands.iter().map(slot).collect::<Vec<_>>().join(", ")
}

/// Joins `parts`, with every line indented by one level.
pub(super) fn indented(parts: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for part in parts {
        text.extend(part.lines().flat_map(|line| ["    ", line, "\n"]));
    }
    text
}

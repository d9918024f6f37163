//! Generates the typed instructions. Each generated file consists of calls to the macros in the library's
//! `op/generated/mod.rs`.

use anyhow::{Result, bail};

use super::json::{Grammar, Instruction, Kind, Operand, Quantifier};
use super::tables::{find_kind, indented};

/// The grammar's classes of instructions that are not straight-line code, and so get no typed struct.
#[rustfmt::skip]
const OTHER_CLASSES: &[&str] = &[
    "Annotation", "Constant-Creation", "Debug", "Graph", "Mode-Setting", "Type-Declaration",
];

/// Name prefixes of the types and constants that the grammar does not put into one of [`OTHER_CLASSES`].
const OTHER_PREFIXES: &[&str] = &["OpType", "OpConstant", "OpSpecConstant", "OpAlias"];

/// The remaining opcodes that are not straight-line code. A test in the library checks these three lists
/// against its table of opcode facts.
#[rustfmt::skip]
const OTHER_OPCODES: &[&str] = &[
    "OpExtension", "OpExtInstImport", "OpConditionalExtensionINTEL", "OpAsmTargetINTEL", "OpAsmINTEL",
    "OpSamplerImageAddressingModeNV",
    "OpFunction", "OpFunctionParameter", "OpFunctionEnd", "OpLabel", "OpPhi", "OpLoopMerge",
    "OpSelectionMerge",
    "OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue", "OpUnreachable",
    "OpKill", "OpTerminateInvocation", "OpIgnoreIntersectionKHR", "OpTerminateRayKHR", "OpAbortKHR",
    "OpEmitMeshTasksEXT",
];

/// Vendor suffixes. In [`snake_case`], such a suffix starts a new word even if it follows a capital letter.
#[rustfmt::skip]
const VENDORS: &[&str] = &["ALTERA", "AMD", "AMDX", "ARM", "EXT", "INTEL", "KHR", "NV", "QCOM", "VALVE"];

pub(super) fn instructions(core: &Grammar) -> Result<String> {
    let (mut values, mut effects) = (Vec::new(), Vec::new());
    for instruction in core.instructions.iter().filter(|it| is_straight_line(it)) {
        let (rows, operands) = match instruction.operands.as_slice() {
            [ty, _, rest @ ..] if ty.kind == "IdResultType" => (&mut values, rest),
            all => (&mut effects, all),
        };
        let name = &instruction.opname["Op".len()..];
        let fields = fields(operands, &core.operand_kinds)?;
        rows.push(format!("{name} {}({fields});", snake_case(name)));
    }
    let [values, effects] = [values, effects].map(|rows| indented(rows.into_iter()));
    Ok(format!(
        "values! {{\n{values}}}\n\neffects! {{\n{effects}}}\n"
    ))
}

pub(super) fn glsl(set: &Grammar) -> String {
    let rows = set.instructions.iter().map(|it| {
        let (name, operands) = (&it.opname, field_names(&it.operands).join(", "));
        format!("{name} glsl_{}({operands});", snake_case(name))
    });
    format!("glsl! {{\n{}}}\n", indented(rows))
}

fn is_straight_line(instruction: &Instruction) -> bool {
    let Instruction { opname, class, .. } = instruction;
    !OTHER_CLASSES.contains(&class.as_str())
        && !OTHER_PREFIXES.iter().any(|it| opname.starts_with(it))
        && !OTHER_OPCODES.contains(&opname.as_str())
}

/// Formats each operand as `name: arity Type`. The arity, such as `one` or `many`, names the method of the
/// library's reader and writer that handles the operand.
fn fields(operands: &[Operand], kinds: &[Kind]) -> Result<String> {
    let mut fields = Vec::new();
    for (index, (operand, name)) in operands.iter().zip(field_names(operands)).enumerate() {
        let kind = find_kind(kinds, &operand.kind)?;
        let ty = match operand.kind.as_str() {
            "IdRef" | "IdScope" | "IdMemorySemantics" => "Id",
            "LiteralInteger" | "LiteralExtInstInteger" => "u32",
            "MemoryAccess" => "MemoryOperands",
            name if !kind.enumerants.is_empty() => name,
            name => bail!("no Rust type stands for an operand of the kind {name}"),
        };
        // An absent mask means the same as an empty one, so its field needs no `Option`. The exception is the
        // second mask of `OpCopyMemory`: if it is absent, the first mask applies to the source too.
        let repeats = operands[..index].iter().any(|it| it.kind == operand.kind);
        let arity = match operand.quantifier {
            None => "one",
            Some(Quantifier::Many) => "many",
            Some(Quantifier::Optional) if kind.has_parameters() && !repeats => "optional_mask",
            Some(Quantifier::Optional) => "optional",
        };
        fields.push(format!("{name}: {arity} {ty}"));
    }
    Ok(fields.join(", "))
}

/// A distinct field name for each operand. A name that an earlier operand has gets a number, as in
/// `operand_2`.
fn field_names(operands: &[Operand]) -> Vec<String> {
    let stems: Vec<String> = operands.iter().map(field_name).collect();
    let numbered = |(index, stem): (usize, &String)| match stems[..index]
        .iter()
        .filter(|&it| it == stem)
        .count()
    {
        0 => stem.clone(),
        earlier => format!("{stem}_{}", earlier + 1),
    };
    stems.iter().enumerate().map(numbered).collect()
}

fn field_name(operand: &Operand) -> String {
    let name = match (operand.kind.as_str(), operand.name.as_deref()) {
        ("IdRef", None) => "operand",
        ("MemoryAccess", Some("Source Memory Operands")) => "source memory access",
        ("MemoryAccess", _) => "memory access",
        (kind, None) => kind,
        (_, Some(name)) => name,
    };
    // The grammar names a repeated operand like `Argument 0, Argument 1, ...`, which becomes `arguments`.
    let name = match name.split_once(',') {
        Some((first, _)) => first.trim_end_matches([' ', '0', '1']).to_owned() + "s",
        None => name.replace('~', ""),
    };
    let words = name.split(|it: char| !it.is_ascii_alphanumeric());
    let words: Vec<String> = words.filter(|it| !it.is_empty()).map(snake_case).collect();
    match words.join("_") {
        name if matches!(&*name, "id" | "ty" | "type" | "use" | "in") => name + "_operand",
        name => name,
    }
}

/// `ConvertFToU` becomes `convert_f_to_u`, and `SDotKHR` becomes `s_dot_khr`.
fn snake_case(name: &str) -> String {
    let vendor = VENDORS
        .iter()
        .find_map(|it| name.strip_suffix(it))
        .map(str::len);
    let (letters, mut text) = (name.as_bytes(), String::new());
    for (index, letter) in letters.iter().enumerate() {
        let starts_word = index > 0
            && letter.is_ascii_uppercase()
            && (!letters[index - 1].is_ascii_uppercase()
                || letters.get(index + 1).is_some_and(u8::is_ascii_lowercase)
                || vendor == Some(index));
        text.extend(starts_word.then_some('_'));
        text.push(letter.to_ascii_lowercase().into());
    }
    text
}

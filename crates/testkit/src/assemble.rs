//! Assembles short examples, so that tests need no outside program.
//!
//! The syntax is that of `spirv-as`, with one instruction per line. The parts of a module that the
//! text leaves out are added: the Shader capability, a memory model, a compute entry point `%main`
//! around the blocks, and the types and constants of `PRELUDE`. Declarations may appear anywhere.
//! Each id gets its name as a debug name, `!7` is a raw word, and `; version 1.6` sets the version.
//! With `; own entry points`, the text declares its entry points itself.

use fxhash::FxHashMap;
use rspirv::grammar::{OperandKind, ext_inst_table};
use spirv::Op;

use crate::builder::{SPIRV_1_3, literal};

/// The types and values that every example may use.
const PRELUDE: &str = "\
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%action = OpTypeFunction %void
%c = OpUndef %bool
%n = OpUndef %uint";

const SHADER: &str = "\
OpCapability Shader
OpEntryPoint GLCompute %main \"main\"
OpExecutionMode %main LocalSize 1 1 1";

const KERNEL: &str = "\
OpCapability Addresses
OpEntryPoint Kernel %main \"main\"";

/// The module of an example. Panics on text that it does not understand.
pub fn example(text: &str) -> Vec<u32> {
    let is_kernel = text.contains("OpCapability Kernel");
    let mut frame = vec![if is_kernel { KERNEL } else { SHADER }, PRELUDE];
    if text.contains("; own entry points") {
        frame[0] = "OpCapability Shader";
    }
    if !text.contains("OpMemoryModel") {
        frame.push(match is_kernel {
            true => "OpMemoryModel Physical64 OpenCL",
            false => "OpMemoryModel Logical GLSL450",
        });
    }
    frame.extend(match text.contains("%main = OpFunction") {
        true => vec![text],
        false => vec![
            "%main = OpFunction %void None %action",
            text,
            "OpFunctionEnd",
        ],
    });

    let mut assembler = Assembler::default();
    let lines = frame.iter().flat_map(|part| part.lines());
    lines.for_each(|line| assembler.line(line.split(';').next().unwrap_or(line)));
    let minor = (0..=6).find(|it| text.contains(&format!("; version 1.{it}")));
    let version = minor.map_or(SPIRV_1_3, |it| 0x1_0000 | it << 8);
    let header = [
        spirv::MAGIC_NUMBER,
        version,
        0,
        assembler.ids.len() as u32 + 1,
        0,
    ];
    assembler.instructions.sort_by_key(|(section, _)| *section);
    let body = assembler
        .instructions
        .into_iter()
        .flat_map(|(_, words)| words);
    header.into_iter().chain(body).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Decorations,
    Globals,
    Code,
}

#[derive(Default)]
struct Assembler<'t> {
    ids: FxHashMap<&'t str, u32>,
    /// The name of each imported set, by the name of its id.
    sets: FxHashMap<&'t str, &'t str>,
    instructions: Vec<(Section, Vec<u32>)>,
    is_in_code: bool,
}

impl<'t> Assembler<'t> {
    fn line(&mut self, line: &'t str) {
        let tokens: Vec<&str> = line.split_whitespace().collect();
        let (result, name, mut operands) = match tokens[..] {
            [] => return,
            [result, "=", name, ref operands @ ..] => (Some(result), name, operands.to_vec()),
            [name, ref operands @ ..] => (None, name, operands.to_vec()),
        };
        let grammar = rspirv::grammar::INSTRUCTION_TABLE
            .iter()
            .find(|entry| name.strip_prefix("Op") == Some(entry.opname));
        let kinds: Vec<_> = grammar
            .iter()
            .flat_map(|it| it.operands)
            .map(|it| it.kind)
            .collect();
        if let Some(result) = result {
            operands.insert(
                usize::from(kinds.contains(&OperandKind::IdResultType)),
                result,
            );
        }
        let opcode =
            grammar.map_or_else(|| self.operand(name, None, &[])[0], |it| it.opcode as u32);
        if name == "OpExtInstImport" {
            self.sets.insert(operands[0], operands[1].trim_matches('"'));
        }
        let mut words = Vec::new();
        for (index, token) in operands.iter().enumerate() {
            words.extend(self.operand(token, kinds.get(index), &operands));
        }
        let section = self.section(name, &operands);
        self.push(section, opcode, words);
    }

    fn push(&mut self, section: Section, opcode: u32, operands: Vec<u32>) {
        let first = (operands.len() as u32 + 1) << 16 | opcode;
        self.instructions
            .push((section, [vec![first], operands].concat()));
    }

    fn section(&mut self, name: &str, operands: &[&str]) -> Section {
        self.is_in_code |= name == "OpLabel";
        match name {
            "OpCapability" => Section::Capabilities,
            "OpExtension" => Section::Extensions,
            "OpExtInstImport" => Section::Imports,
            "OpMemoryModel" | "OpSamplerImageAddressingModeNV" => Section::MemoryModel,
            "OpEntryPoint" => Section::EntryPoints,
            "OpExecutionMode" | "OpExecutionModeId" => Section::Modes,
            "OpString" => Section::Strings,
            "OpMemberName" => Section::Names,
            _ if name.contains("Decorat") => Section::Decorations,
            "OpVariable" if operands[2] != "Function" => Section::Globals,
            "OpExtInst" if operands[3].ends_with("Scope") => Section::Code,
            "OpUndef" | "OpExtInst" if !self.is_in_code => Section::Globals,
            _ if name.starts_with("OpType") || name.contains("Constant") => Section::Globals,
            _ => Section::Code,
        }
    }

    fn operand(&mut self, token: &'t str, kind: Option<&OperandKind>, all: &[&str]) -> Vec<u32> {
        if let Some(name) = token.strip_prefix('%') {
            return vec![self.id(name)];
        }
        if token.starts_with('"') {
            return literal(token.trim_matches('"'));
        }
        // The parameter of an enumerant has no kind of its own in the instruction's grammar.
        let kind = kind.or(Some(&OperandKind::BuiltIn));
        let word = (token.trim_start_matches('!').parse().ok())
            .or_else(|| token.parse().ok().map(i32::cast_unsigned))
            .or_else(|| token.parse().ok().map(f32::to_bits))
            .or_else(|| match kind? {
                OperandKind::LiteralSpecConstantOpInteger => {
                    let mut table = rspirv::grammar::INSTRUCTION_TABLE.iter();
                    Some(table.find(|entry| entry.opname == token)?.opcode as u32)
                }
                OperandKind::LiteralExtInstInteger => {
                    let mut table = ext_inst_table(self.sets[all[2]])?.iter();
                    Some(table.find(|entry| entry.opname == token)?.opcode.into())
                }
                &kind => token.split('|').map(|name| enumerant(kind, name)).sum(),
            });
        vec![word.unwrap_or_else(|| panic!("cannot assemble the operand {token}"))]
    }

    fn id(&mut self, name: &'t str) -> u32 {
        let next = self.ids.len() as u32 + 1;
        let id = *self.ids.entry(name).or_insert(next);
        if id == next {
            self.push(
                Section::Names,
                Op::Name as u32,
                [vec![id], literal(name)].concat(),
            );
        }
        id
    }
}

fn enumerant(kind: OperandKind, name: &str) -> Option<u32> {
    let is_named = |flag: &str| flag.replace('_', "").eq_ignore_ascii_case(name);
    macro_rules! flag {
        ($kind:ident) => {
            (spirv::$kind::all().iter_names())
                .find(|it| is_named(it.0))
                .map(|it| it.1.bits())
        };
    }
    macro_rules! parse {
        ($($kind:ident)*) => {
            match kind {
                $(OperandKind::$kind => name.parse::<spirv::$kind>().ok().map(|it| it as u32),)*
                _ if name == "None" => Some(0),
                OperandKind::LoopControl => flag!(LoopControl),
                OperandKind::ImageOperands => flag!(ImageOperands),
                OperandKind::MemoryAccess => flag!(MemoryAccess),
                OperandKind::Dim => {
                    format!("Dim{name}").parse::<spirv::Dim>().ok().map(|it| it as u32)
                }
                _ => None,
            }
        };
    }
    parse! {
        Capability AddressingModel MemoryModel ExecutionModel ExecutionMode StorageClass Decoration
        ImageFormat BuiltIn LinkageType GroupOperation
    }
}

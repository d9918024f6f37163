//! Compares every decoded operand with the output of `spirv-dis`.

use anyhow::{Context, Result, bail, ensure};
use conformance::disassembler::{Disassembler, Token};
use spirv_nest::{Id, Instruction, Module, Opcode, Operand, OperandKind, Scalar, Type};
use testkit::generate::{self, Config};

use super::{Options, Round};

pub(crate) fn run(options: &Options) -> Result<()> {
    let disassembler = Disassembler::find()?;
    let round = Round {
        name: "read",
        short: 40,
        generate: &|seed| generate::valid(seed, &Config::default()),
    };
    round
        .run(options, |subject, tally| {
            let module = Module::from_words(&subject.words)?;
            let lines = disassembler.disassemble(&subject.words)?;
            ensure!(
                lines.len() == module.instructions().count(),
                "the instructions differ in number"
            );
            for (instruction, tokens) in module.instructions().zip(&lines) {
                let operands = compare(&module, instruction, tokens)
                    .with_context(|| format!("at word {}: {tokens:?}", instruction.offset()))?;
                tally.add("operands agree with spirv-dis", operands);
            }
            Ok(())
        })?
        .require(&[("operands agree", 100)])
}

/// Returns how many operands there are.
fn compare(module: &Module<'_>, instruction: Instruction<'_>, tokens: &[Token]) -> Result<usize> {
    let result = (instruction.result_id()).map(|id| [id.to_string(), "=".to_owned()]);
    let head: Vec<Token> = (result.into_iter().flatten())
        .chain([instruction.opcode().to_string()])
        .chain(instruction.result_type().map(|ty| ty.to_string()))
        .map(Token::Bare)
        .collect();
    let rest =
        (tokens.strip_prefix(&head[..])).with_context(|| format!("it starts as {head:?}"))?;

    let operands: Vec<Operand<'_>> = module.operands(instruction).collect::<Result<_, _>>()?;
    ensure!(
        operands.len() == rest.len(),
        "it has {} operands",
        operands.len()
    );
    for (&operand, token) in operands.iter().zip(rest) {
        let agrees = match token {
            Token::Quoted(text) => operand.string().as_deref() == Some(text),
            Token::Bare(text) => match number_type(module, instruction, operand) {
                Some(ty) => is_number(text, ty, operand)?,
                None => *text == operand.to_string(),
            },
        };
        ensure!(
            agrees,
            "{token:?} is read as {:?} {operand}",
            operand.kind()
        );
    }
    Ok(operands.len())
}

/// The type of a literal operand, if the way that `spirv-dis` prints the literal depends on its type.
fn number_type<'m>(
    module: &'m Module<'_>,
    instruction: Instruction<'_>,
    operand: Operand<'_>,
) -> Option<Type<'m>> {
    match (operand.kind(), instruction.opcode()) {
        (OperandKind::LiteralContextDependentNumber, _) => module.ty(instruction.result_type()?),
        (OperandKind::LiteralInteger, Opcode::Switch) => {
            module.value_type(Id(instruction.words()[1]))
        }
        (OperandKind::LiteralFloat, _) => Some(Type::Float {
            width: 32,
            encoding: None,
        }),
        _ => None,
    }
}

fn is_number(text: &str, ty: Type<'_>, operand: Operand<'_>) -> Result<bool> {
    let scalar = operand.number().and_then(|bits| Scalar::new(ty, bits));
    let scalar = scalar.context("it is not a number")?;
    Ok(match ty {
        Type::Float { width, encoding } if text.contains("0x") => {
            hex_float(text)? == unbounded_float(scalar.bits(), width, encoding)?
        }
        Type::Float { width: 32, .. } => u64::from(text.parse::<f32>()?.to_bits()) == scalar.bits(),
        Type::Float { .. } => Some(text.parse()?) == scalar.float(),
        _ => text == scalar.to_string(),
    })
}

/// A float's sign, its fraction with the leading one at bit 63, and its exponent.
type Parts = (bool, u64, i32);

fn normalized(is_negative: bool, digits: u64, exponent: i32) -> Parts {
    match digits.leading_zeros() {
        u64::BITS => (is_negative, 0, 0),
        zeros => (is_negative, digits << zeros, exponent - zeros.cast_signed()),
    }
}

/// Reads a number such as `-0x1.8p+3`.
fn hex_float(text: &str) -> Result<Parts> {
    let unsigned = text.trim_start_matches('-').trim_start_matches("0x");
    let (digits, exponent) = unsigned.split_once('p').context("it has no exponent")?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = u64::from_str_radix(&format!("{whole}{fraction}"), 16)?;
    let exponent = exponent.parse::<i32>()? - 4 * fraction.len() as i32;
    Ok(normalized(text.starts_with('-'), digits, exponent))
}

/// `spirv-dis` spells infinities and NaNs as if their exponent were an ordinary one.
fn unbounded_float(bits: u64, width: u32, encoding: Option<u32>) -> Result<Parts> {
    const BFLOAT: u32 = 0;
    const E4M3: u32 = 4214;
    const E5M2: u32 = 4215;

    let exponent_bits = match (width, encoding) {
        (8, Some(E4M3)) => 4,
        (16, None) | (8, Some(E5M2)) => 5,
        (32, None) | (16, Some(BFLOAT)) => 8,
        (64, None) => 11,
        _ => bail!("the encoding is unknown"),
    };
    let fraction_bits = width - 1 - exponent_bits;
    let biased = (bits >> fraction_bits) as i32 & ((1 << exponent_bits) - 1);
    let digits = bits & ((1 << fraction_bits) - 1) | u64::from(biased > 0) << fraction_bits;
    let exponent = biased.max(1) - ((1 << (exponent_bits - 1)) - 1) - fraction_bits.cast_signed();
    Ok(normalized(bits >> (width - 1) == 1, digits, exponent))
}

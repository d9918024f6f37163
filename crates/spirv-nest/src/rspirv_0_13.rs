//! Conversions to and from the types of `rspirv` 0.13, under the feature of the same name.
//!
//! `rspirv` makes a breaking release with each SDK, so each supported release has its own module.
//!
//! ```
//! use spirv_nest::rspirv_0_13::{from_dr, to_dr};
//!
//! # let bytes = testkit::fixture("cases/irreducible-two-entries.spv");
//! let loaded = rspirv::dr::load_bytes(&bytes)?;
//! let structured = spirv_nest::restructure(&from_dr(&loaded)?)?;
//! let loaded = to_dr(structured.module())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use rspirv::binary::{Assemble, Consumer, ParseAction, parse_words};
use rspirv::dr;

use crate::binary::{
    HEADER_WORDS, Id, Instruction, Instructions, Opcode, ReadError, push_instruction,
};
use crate::collections::Map;
use crate::module::Module;

/// Why a module or an instruction cannot be converted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConversionError(Cause);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error("rspirv cannot take {0}")]
    Refused(String),
    #[error("the rspirv module has no header")]
    NoHeader,
    #[error("an {0} of the rspirv module is longer than SPIR-V's limit of 65,535 words")]
    TooLong(Opcode),
    #[error("the rspirv module cannot be read: {0}")]
    Unreadable(ReadError),
}

impl From<spirv::Op> for Opcode {
    fn from(op: spirv::Op) -> Self {
        Self(op as u16)
    }
}

/// Assembles an `rspirv` module, and reads it.
///
/// # Errors
///
/// If it has no header, an instruction that is too long or a function that is not closed.
pub fn from_dr(module: &dr::Module) -> Result<Module<'static>, ConversionError> {
    let header = module.header.as_ref();
    let mut words = header.ok_or(ConversionError(Cause::NoHeader))?.assemble();
    for instruction in module.all_inst_iter() {
        let start = words.len();
        instruction.assemble_into(&mut words);
        if words.len() - start > u16::MAX.into() {
            return Err(ConversionError(Cause::TooLong(
                instruction.class.opcode.into(),
            )));
        }
    }
    Module::read(words.into()).map_err(|error| ConversionError(Cause::Unreadable(error)))
}

/// Loads a module into `rspirv`, keeping its generator word. Trailing zero words are dropped, and
/// `rspirv` moves an `OpLine` that is outside blocks.
///
/// # Errors
///
/// If `rspirv` refuses it: for an unknown opcode or enumerant, a string that is not UTF-8, or an
/// instruction outside blocks that it has no list for, such as an `OpExtInst`.
pub fn to_dr(module: &Module<'_>) -> Result<dr::Module, ConversionError> {
    let end = (module.instructions().last()).map_or(HEADER_WORDS, Instruction::end);
    let mut loader = dr::Loader::new();
    parse(&module.words()[..end], &mut loader, "this module")?;
    let mut loaded = loader.module();
    if let Some(header) = &mut loaded.header {
        header.generator = module.words()[2];
    }
    let extended = (module.instructions()).filter(|it| it.opcode().is_extended());
    let by_result: Map<Option<Id>, _> = extended.map(|it| (it.result_id(), it)).collect();
    for converted in loaded.all_inst_iter_mut() {
        if let Some(&original) = by_result.get(&converted.result_id.map(Id)) {
            mend_literals(module, original, converted);
        }
    }
    Ok(loaded)
}

/// Corrects the literal operands of an extended instruction, all of which `rspirv` parses as ids.
fn mend_literals(module: &Module<'_>, original: Instruction<'_>, converted: &mut dr::Instruction) {
    if !original.opcode().is_extended() {
        return;
    }
    for (operand, slot) in module
        .operands(original)
        .flatten()
        .zip(&mut converted.operands)
    {
        if let (None, dr::Operand::IdRef(word)) = (operand.id(), &slot) {
            *slot = dr::Operand::LiteralBit32(*word);
        }
    }
}

/// Converts one instruction of `module`. The module is needed for the width of the instruction's
/// literals.
///
/// # Errors
///
/// If `rspirv` refuses it, as it does an unknown opcode or enumerant.
pub fn instruction_to_dr(
    module: &Module<'_>,
    instruction: Instruction<'_>,
) -> Result<dr::Instruction, ConversionError> {
    let mut words = module.words()[..HEADER_WORDS].to_vec();
    // The parser learns the width of a literal from the instructions before it.
    let selector = (instruction.id(1)).filter(|_| instruction.opcode() == Opcode::Switch);
    let ty = selector.map_or(instruction.result_type(), |it| module.type_of(it));
    if let Some(ty) = ty.and_then(|ty| module.definition(ty))
        && matches!(ty.opcode(), Opcode::TypeInt | Opcode::TypeFloat)
    {
        words.extend(ty.words());
        if let Some(selector) = selector {
            let ids = [ty.words()[1], selector.0];
            push_instruction(&mut words, Opcode::Undef, ids);
        }
    }
    words.extend(instruction.words());
    let mut last = Last(None);
    let (opcode, offset) = (instruction.opcode(), instruction.offset());
    parse(
        &words,
        &mut last,
        format_args!("the {opcode} at word {offset}"),
    )?;
    let mut converted = last.0.expect("an instruction was parsed");
    mend_literals(module, instruction, &mut converted);
    Ok(converted)
}

fn parse(
    words: &[u32],
    consumer: &mut dyn Consumer,
    what: impl std::fmt::Display,
) -> Result<(), ConversionError> {
    let refuse =
        |why: &dyn std::fmt::Display| ConversionError(Cause::Refused(format!("{what}: {why}")));
    if Instructions::new(words, HEADER_WORDS).any(makes_rspirv_panic) {
        return Err(refuse(
            &"an OpSpecConstantOp holds an opcode that it may not",
        ));
    }
    parse_words(words, consumer).map_err(|state| refuse(&state))
}

/// Whether `rspirv`'s parser would panic on `instruction`. It cannot decode a literal of varying
/// width, or an opcode, inside an `OpSpecConstantOp`.
fn makes_rspirv_panic(instruction: Instruction<'_>) -> bool {
    use rspirv::grammar::OperandKind as Kind;

    let inner = (instruction.word(3)).filter(|_| instruction.opcode() == Opcode::SpecConstantOp);
    let inner = inner.and_then(|it| rspirv::grammar::INSTRUCTION_TABLE.lookup_opcode(it));
    inner.into_iter().flat_map(|it| it.operands).any(|operand| {
        matches!(
            operand.kind,
            Kind::LiteralContextDependentNumber
                | Kind::LiteralSpecConstantOpInteger
                | Kind::PairLiteralIntegerIdRef
        )
    })
}

/// A consumer for `rspirv`'s parser that keeps only the last instruction.
struct Last(Option<dr::Instruction>);

impl Consumer for Last {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0 = Some(instruction);
        ParseAction::Continue
    }
}

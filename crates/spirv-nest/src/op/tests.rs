//! Every generated row is compared with the grammar's tables, and each operand shape that the macros
//! expand is written, split by the grammar's decoder, decoded and written again.

use std::convert::Infallible;

use super::*;
use crate::binary::{
    ExtSet, Facts, Glsl, GroupOperation, Id, ImageOperand, MemoryAccess, OperandKind, Operands,
    Quantifier, Role, StorageClass, push_instruction,
};

/// An opcode, with the arity and the type of each of its fields.
pub(super) type Row = (Opcode, &'static [(&'static str, &'static str)]);

const TY: Id = Id(1);
const RESULT: Id = Id(2);
const SET: Id = Id(3);
const A: Id = Id(10);
const B: Id = Id(11);
const C: Id = Id(12);
const D: Id = Id(13);

struct Words<'a>(&'a mut Vec<u32>);

impl Sink for Words<'_> {
    type Error = Infallible;
    type Effect = ();

    fn value(self, opcode: Opcode, ty: Id, operands: &[u32]) -> Result<Id, Infallible> {
        push_instruction(self.0, opcode, [&[ty.0, RESULT.0], operands].concat());
        Ok(RESULT)
    }

    fn effect(self, opcode: Opcode, operands: &[u32]) -> Result<(), Infallible> {
        push_instruction(self.0, opcode, operands.iter().copied());
        Ok(())
    }

    fn glsl(&mut self) -> Result<Id, Infallible> {
        Ok(SET)
    }
}

fn write<T>(build: impl FnOnce(Builder<Words<'_>>) -> Result<T, Infallible>) -> Vec<u32> {
    let mut words = Vec::new();
    let Ok(_) = build(Builder::new(Words(&mut words)));
    words
}

fn view(words: &[u32]) -> Instruction<'_> {
    Instruction::at(words, 0).unwrap()
}

fn raw(opcode: Opcode, operands: &[u32]) -> Vec<u32> {
    write(|ins| ins.raw(opcode, None, operands))
}

/// Checks that the grammar's decoder reads `expected`, and that `T` writes the same words back.
#[track_caller]
fn round_trip<T: Decode + for<'a> Build<Words<'a>>>(words: Vec<u32>, expected: &str) -> T {
    let operands = Operands::new(view(&words)).in_set(ExtSet::named("GLSL.std.450"));
    let operands: Vec<String> = operands.map(|it| it.unwrap().to_string()).collect();
    assert_eq!(operands.join(" "), expected);
    let decoded: T = view(&words).decode().unwrap();
    let mut again = Vec::new();
    let Ok(_) = Builder::new(Words(&mut again)).op(&decoded);
    assert_eq!(again, words);
    decoded
}

#[test]
fn exactly_the_straight_line_opcodes_have_a_row() {
    let mut rows: Vec<Opcode> = VALUES.iter().chain(EFFECTS).map(|row| row.0).collect();
    rows.sort();
    let straight_line = (0..=u16::MAX).map(Opcode).filter(|&it| {
        let role = Facts::of_opcode(it).role;
        matches!(
            role,
            Role::Code | Role::Call | Role::Variable | Role::Extended
        )
    });
    assert_eq!(rows, straight_line.collect::<Vec<_>>());
}

#[test]
fn every_row_has_the_operands_of_the_grammar() {
    for (rows, has_result) in [(VALUES, true), (EFFECTS, false)] {
        for &(opcode, fields) in rows {
            assert_eq!(
                view(&raw(opcode, &[1, 2])).result_id().is_some(),
                has_result,
                "{opcode}"
            );
            let slots = opcode.form().unwrap().slots;
            assert_eq!(fields.len(), slots.len(), "{opcode}");
            for (&(arity, ty), slot) in fields.iter().zip(slots) {
                let expected = match slot.kind {
                    OperandKind::MemoryAccess => "MemoryOperands",
                    kind if kind.name().starts_with("Id") => "Id",
                    kind if kind.name().ends_with("Integer") => "u32",
                    kind => kind.name(),
                };
                let quantifier = match arity {
                    "one" => Quantifier::One,
                    "many" => Quantifier::Many,
                    _ => Quantifier::Optional,
                };
                assert_eq!((ty, quantifier), (expected, slot.quantifier), "{opcode}");
            }
        }
    }
    let set = ExtSet::named("GLSL.std.450");
    let grammar = (0..200).filter_map(|it| Some((Glsl(it), set.instruction(it)?.slots.len())));
    assert_eq!(GLSL, grammar.collect::<Vec<_>>());
}

#[test]
fn ids_literals_and_lists() {
    let add: IAdd = round_trip(write(|ins| ins.i_add(TY, A, B)), "%10 %11");
    assert_eq!(
        [add.ty, add.id, add.operand_1, add.operand_2],
        [TY, RESULT, A, B]
    );
    round_trip::<EmitVertex>(write(|ins| ins.emit_vertex()), "");
    round_trip::<FunctionCall>(write(|ins| ins.function_call(TY, A, &[])), "%10");
    let words = write(|ins| ins.composite_extract(TY, A, &[0, 3, 0]));
    assert_eq!(view(&words).operand_ids(), Some([A]));
    assert_eq!(view(&words).operand_ids::<5>(), None);
    assert_eq!(
        *round_trip::<CompositeExtract>(words, "%10 0 3 0").indexes,
        [0, 3, 0]
    );
    let extended: ExtInst = round_trip(write(|ins| ins.glsl_f_min(TY, A, B)), "%3 FMin %10 %11");
    assert_eq!(
        (Glsl(extended.instruction), &*extended.operands),
        (Glsl::FMin, &[A, B][..])
    );
}

#[test]
fn enumerants_and_optional_operands() {
    let class = StorageClass::UniformConstant;
    round_trip::<Variable>(
        write(|ins| ins.variable(TY, class, None)),
        "UniformConstant",
    );
    let words = write(|ins| {
        ins.group_non_uniform_i_add(TY, A, GroupOperation::ClusteredReduce, B, Some(C))
    });
    let sum: GroupNonUniformIAdd = round_trip(words, "%10 ClusteredReduce %11 %12");
    assert_eq!(sum.cluster_size, Some(C));
    let gap = write(|ins| ins.untyped_variable_khr(TY, class, None, Some(A)));
    round_trip::<UntypedVariableKHR>(gap, "UniformConstant %0 %10");
}

#[test]
fn masks_keep_their_parameters_in_order() {
    let operands = (ImageOperands::NONE.with(ImageOperand::MinLod, &[A]))
        .with(ImageOperand::Bias, &[D])
        .with(ImageOperand::Grad, &[A, A])
        .with(ImageOperand::NonPrivateTexel, &[])
        .with(ImageOperand::Grad, &[C, D])
        .without(ImageOperand::Bias | ImageOperand::Lod);
    let words = write(|ins| ins.image_sample_explicit_lod(TY, A, B, operands.clone()));
    let sample: ImageSampleExplicitLod =
        round_trip(words, "%10 %11 Grad|MinLod|NonPrivateTexel %12 %13 %10");
    assert_eq!(sample.image_operands, operands);
    assert_eq!(operands.get(ImageOperand::Grad), Some(&[C, D][..]));
    assert_eq!(operands.get(ImageOperand::Bias), None);

    round_trip::<Load>(write(|ins| ins.load(TY, A, MemoryOperands::NONE)), "%10");
    let access = MemoryOperands::NONE
        .with(MemoryAccess::MakePointerAvailable, &[C])
        .aligned(16);
    let words = write(|ins| ins.store(A, B, access));
    let store: Store = round_trip(words, "%10 %11 Aligned|MakePointerAvailable 16 %12");
    assert_eq!(store.memory_access.alignment(), Some(16));
}

#[test]
fn a_copy_tells_an_empty_second_mask_from_none() {
    let (none, aligned) = (|| MemoryOperands::NONE, || MemoryOperands::NONE.aligned(4));
    for (target, source, expected) in [
        (none(), None, "%10 %11"),
        (aligned(), None, "%10 %11 Aligned 4"),
        (aligned(), Some(none()), "%10 %11 Aligned 4 None"),
        (none(), Some(aligned()), "%10 %11 None Aligned 4"),
    ] {
        round_trip::<CopyMemory>(write(|ins| ins.copy_memory(A, B, target, source)), expected);
    }
}

#[test]
fn words_that_do_not_fit_are_not_decoded() {
    let load = |opcode, operands: &[u32]| view(&raw(opcode, operands)).decode::<Load>();
    let (aligned, unknown) = (MemoryAccess::Aligned.0, 1 << 30);
    assert!(load(Opcode::Load, &[1, 2, 3, unknown]).is_some());
    assert!(load(Opcode::CopyObject, &[1, 2, 3]).is_none());
    for operands in [
        &[][..],
        &[1, 2],
        &[1, 2, 3, 0, 0],
        &[1, 2, 3, aligned],
        &[1, 2, 3, unknown, 4],
    ] {
        assert!(load(Opcode::Load, operands).is_none(), "{operands:?}");
    }
}

#[test]
fn the_views_cover_their_families() {
    for &(opcode, fields) in VALUES.iter().chain(EFFECTS) {
        let name = opcode.name().unwrap();
        let ty = (opcode != Opcode::ImageWrite).then_some(TY);
        let ids = fields.iter().filter(|it| it.1 == "Id").count();
        let mut operands: Vec<u32> = (10..).take(ids).collect();
        let mut expected: Vec<String> = operands.iter().map(|it| format!("%{it}")).collect();

        let is_chain = name.contains("AccessChain") && !name.starts_with("Raw");
        assert_eq!(
            AnyAccessChain::OPCODES.contains(&opcode),
            is_chain,
            "{name}"
        );
        if is_chain {
            let words = write(|ins| ins.raw(opcode, ty, &operands));
            let chain: AnyAccessChain = round_trip(words, &expected.join(" "));
            assert_eq!(chain.in_bounds, name.contains("InBounds"));
            assert_eq!(chain.element.is_some(), name.contains("Ptr"));
            assert_eq!(chain.base, if name.contains("Untyped") { B } else { A });
            assert_eq!(chain.indexes.len(), 1);
        }

        let is_access = fields.iter().any(|it| it.1 == "ImageOperands") && !name.ends_with("NV");
        assert_eq!(ImageAccess::OPCODES.contains(&opcode), is_access, "{name}");
        if is_access {
            operands.extend([ImageOperand::Lod.0, 20]);
            expected.push("Lod %20".to_owned());
            let words = write(|ins| ins.raw(opcode, ty, &operands));
            let access: ImageAccess = round_trip(words, &expected.join(" "));
            assert_eq!((access.image, access.coordinate), (A, B));
            assert_eq!(access.dref.is_some(), name.contains("Dref"));
        }
    }
}

//! What is read, what is read with a warning, and what is refused.

use spirv_nest::limits::MAX_MODULE_BYTES;
use spirv_nest::{Id, Module, Opcode, ReadErrorKind, ReadWarning};

use crate::support::{assemble, assert_trees, first_tree, function, number, read};

const SHADER: &str = "cases/loop-break-from-switch.spv";

#[track_caller]
fn assert_refused(bytes: &[u8], offset: usize, kind: ReadErrorKind, words_of_message: &str) {
    let error = Module::from_bytes(bytes).unwrap_err();
    assert_eq!((error.offset(), error.kind()), (offset, &kind));
    assert!(error.to_string().contains(words_of_message), "{error}");
}

#[test]
fn versions_up_to_1_6_are_read_and_later_ones_with_a_warning() {
    let mut words = testkit::fixture_words(SHADER);
    for (major, minor) in (0..=7).map(|minor| (1, minor)).chain([(2, 0)]) {
        words[1] = u32::from_be_bytes([0, major, minor, 0]);
        let module = read(&words);
        assert_eq!(module.version(), (major, minor));
        let warned = matches!(module.warnings(), [ReadWarning::UnknownVersion { .. }]);
        assert_eq!(warned, (major, minor) > (1, 6));
        first_tree(&module);
    }
}

#[test]
fn either_byte_order_is_read_at_any_alignment_and_kept() {
    let words = testkit::fixture_words(SHADER);
    let text = first_tree(&read(&words)).to_string();
    for encode in [u32::to_le_bytes, u32::to_be_bytes] {
        for shift in 0..4 {
            let mut buffer = vec![0; shift];
            buffer.extend(words.iter().copied().flat_map(encode));
            let module = Module::from_bytes(&buffer[shift..]).unwrap();
            assert_eq!(module.to_bytes(), &buffer[shift..]);
            assert_eq!(module.to_words(), words);
            assert_eq!(first_tree(&module).to_string(), text);
        }
    }
}

#[test]
fn aligned_input_is_borrowed() {
    let words = testkit::fixture_words(SHADER);
    let module = Module::from_bytes(bytemuck::cast_slice(&words)).unwrap();
    let first = module.instructions().next().unwrap();
    assert_eq!(first.words().as_ptr(), words[5..].as_ptr());
}

#[test]
fn a_module_needs_no_function_and_a_declaration_is_none() {
    assert_eq!(read(&assemble("Nop")[..5]).functions().len(), 0);
    let words = assemble("Function 1 9 0 8; FunctionParameter 3 10; FunctionEnd");
    assert_eq!(read(&words).functions().len(), 0);
    assert!(read(&words).function(Id(9)).is_none());
}

#[test]
fn debug_instructions_outside_blocks_are_kept() {
    let words =
        function("Line 1 1 1; 10: Branch 11; NoLine; ExtInst 1 20 21 24; 11: Return; NoLine");
    assert_trees(&read(&words), &number, "{ 10 [next 11] 11 [] }");
}

#[test]
fn a_huge_id_bound_and_sparse_ids_are_read() {
    let mut words = function(
        "4000000000: Undef 3 3000000000; SelectionMerge 4294967295 0;
                     Switch 3000000000 4294967295 1 65536;
         65536: IAdd 3 2000000000 6 6; Branch 4294967295;
         4294967295: Phi 3 1000000000 6 4000000000 6 65536; ReturnValue 2000000000",
    );
    for bound in [u32::MAX, 1, 0] {
        words[3] = bound;
        assert_trees(
            &read(&words),
            &number,
            "{ switch 4000000000 [exit 4294967295(6), arm 65536]
                 { 0x1: 65536 [exit 4294967295(6)] } escapes(2000000000)
               4294967295(1000000000) [] }",
        );
    }
}

#[test]
fn unknown_control_bits_and_branch_weights_are_kept() {
    let words = function(
        "10: SelectionMerge 11 1073741825; BranchConditional 5 11 11 3 4;
         11: LoopMerge 12 11 1073741832 7 99; BranchConditional 5 11 12;
         12: Return",
    );
    let module = read(&words);
    let blocks = first_tree(&module).function().blocks();
    let merges: Vec<_> = blocks.filter_map(|block| block.merge_info()).collect();
    assert_eq!(merges[0].selection_control().unwrap().bits(), 0x4000_0001);
    assert_eq!(merges[1].loop_control().unwrap().bits(), 0x4000_0008);
    assert_eq!(merges[1].control_parameters(), [7, 99]);
}

/// The escapes of a selection that defines %20 and is followed by `user`.
fn escapes_with(user: &str) -> Result<Vec<Id>, Opcode> {
    let words = assemble(&format!(
        "ExtInstImport 30 1280527431 1685353262 808793134 0; ExtInstImport 31 63;
         Function 1 9 0 8; 10: SelectionMerge 12 0; BranchConditional 5 11 12;
         11: Undef 3 20; Branch 12; 12: {user}; Return; FunctionEnd"
    ));
    let module = read(&words);
    let tree = first_tree(&module);
    let arm = tree.function().blocks().nth(1).unwrap();
    let selection = tree.construct_around(arm.id()).unwrap();
    let escapes = tree.escapes().map_err(|error| error.opcode())?;
    Ok(escapes.escaping(selection).to_vec())
}

#[test]
fn ids_are_told_from_literals() {
    let uses = [
        "ExtInst 3 21 30 4 20",
        "CompositeExtract 3 21 20 0",
        "VectorShuffle 3 21 6 20 0 1",
        // Aligned takes a literal, and MakePointerAvailable after it an id.
        "Store 6 6 10 4 20",
        "ImageSampleExplicitLod 3 21 6 6 12 6 6 20",
    ];
    for user in uses {
        assert_eq!(escapes_with(user), Ok(vec![Id(20)]), "{user}");
    }
    let literals = [
        "ExtInst 3 21 30 20 6",
        "CompositeExtract 3 21 6 20",
        "VectorShuffle 3 21 6 6 20 20",
        "Store 6 6 10 20 6",
        "Load 3 21 6 2 20",
        "Line 6 20 20",
    ];
    for user in literals {
        assert_eq!(escapes_with(user), Ok(vec![]), "{user}");
    }
}

#[test]
fn unknown_operands_are_never_guessed() {
    let unknown = [
        ("60000 20", 60000),
        ("ExtInst 3 21 31 1 20", 12),
        ("ExtInst 3 21 30 9999 20", 12),
        ("Store 6 6 1073741824 20", 62),
        ("IAdd 3 21 6 6 20", 128),
    ];
    for (user, opcode) in unknown {
        assert_eq!(escapes_with(user), Err(Opcode(opcode)), "{user}");
    }
}

#[test]
fn a_name_that_is_not_utf8_is_kept() {
    let words = assemble(&format!("Name 9 {}", u32::from_le_bytes(*b"a\xFFb\0")));
    assert_eq!(read(&words).name(Id(9)), Some("a\u{FFFD}b"));
}

#[test]
fn what_is_not_a_module_is_named() {
    use ReadErrorKind::{AssemblyText, BadMagic, Empty, SourceText};

    assert_refused(b"", 0, Empty, "empty");
    assert_refused(
        &testkit::fixture("cases/phi-swap.spvasm"),
        0,
        AssemblyText,
        "spirv-as",
    );
    assert_refused(
        &testkit::fixture("cases/default-falls-on.comp"),
        0,
        SourceText,
        "glslang",
    );
    assert_refused(&[1; 40], 0, BadMagic(0x0101_0101), "0x07230203");
    let error = Module::from_bytes(b"DXBC\0\0\0\0").unwrap_err();
    assert!(matches!(error.kind(), ReadErrorKind::OtherFormat(_)));
    assert!(error.to_string().contains("dxc -spirv"), "{error}");
}

#[test]
fn broken_framing_is_named_with_its_offset() {
    use ReadErrorKind::{CutHeader, CutInstruction, PartialWord, UnclosedFunction, ZeroWordCount};

    let bytes = |text: &str| testkit::to_bytes(&assemble(text));
    let whole = bytes("Capability 1; MemoryModel 0 1");
    assert_refused(&whole[..12], 3, CutHeader, "header");
    assert_refused(&whole[..36], 7, CutInstruction(Opcode(14)), "OpMemoryModel");
    assert_refused(&whole[..39], 9, PartialWord(39), "text tool");
    let no_count = [&whole[..], &[17, 0, 0, 0]].concat();
    assert_refused(&no_count, 10, ZeroWordCount(Opcode(17)), "OpCapability");
    for rest in ["10: Return", "10: Nop; Function 1 11 0 8; FunctionEnd"] {
        let unclosed = bytes(&format!("Function 1 9 0 8; {rest}"));
        assert_refused(&unclosed, 5, UnclosedFunction(Id(9)), "OpFunctionEnd");
    }
}

#[test]
fn a_module_over_the_size_limit_is_refused() {
    // Zeroed pages that nobody touches cost nothing.
    let mut words = vec![0; MAX_MODULE_BYTES / 4 + 1];
    words[0] = spirv::MAGIC_NUMBER;
    assert_refused(
        bytemuck::cast_slice(&words),
        0,
        ReadErrorKind::TooLarge,
        "256 MiB",
    );
    let error = Module::from_words(&words).unwrap_err();
    assert_eq!(error.kind(), &ReadErrorKind::TooLarge);
}

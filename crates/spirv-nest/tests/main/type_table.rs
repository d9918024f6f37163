//! The parts and layouts of types.

use std::fmt::Write;

use spirv_nest::{Decoration, Editor, Id, Module, Opcode};

fn module(globals: &str) -> Module<'static> {
    let words = testkit::assemble::example(&format!("{globals}\n%entry = OpLabel\nOpReturn"));
    Module::from_words(&words).unwrap().into_owned()
}

fn named(module: &Module<'_>, name: &str) -> Id {
    let mut ids = module.instructions().filter_map(|it| it.result_id());
    ids.find(|&id| module.name(id).is_some_and(|it| it == name))
        .unwrap()
}

const BLOCK: &str = "OpDecorate %pairs ArrayStride 64
    OpMemberDecorate %pair 0 Offset 48
    OpMemberDecorate %pair 1 Offset 0
    OpMemberDecorate %pair 1 MatrixStride 8
    OpMemberDecorate %pair 1 RowMajor
    OpMemberDecorate %block 0 Offset 0
    OpMemberDecorate %block 1 Offset 16
    %length = OpSpecConstant %uint 2
    %float = OpTypeFloat 32
    %vec3 = OpTypeVector %float 3
    %matrix = OpTypeMatrix %vec3 2
    %pair = OpTypeStruct %vec3 %matrix
    %pairs = OpTypeArray %pair %length
    %block = OpTypeStruct %uint %pairs";

#[test]
fn layouts_follow_edits() {
    let module = module(BLOCK);
    let [block, pair, length] = ["block", "pair", "length"].map(|it| named(&module, it));
    let types = module.type_table();
    let sizes: Vec<_> = types
        .members(pair)
        .map(|it| types.size_of_member(it))
        .collect();
    assert_eq!(sizes, [Some(12), Some(24)]);
    assert_eq!([pair, block].map(|it| types.size_of(it)), [Some(60), None]);
    assert_eq!(types.leaves(block), None);

    let mut editor = Editor::new(&module);
    editor.specialize(length, 3).unwrap();
    editor
        .globals()
        .undecorate_member(pair, 1, Decoration::RowMajor);
    let types = editor.type_table();
    assert_eq!(types.size_of(block), Some(16 + 3 * 64));
    assert_eq!(
        types.size_of_member(types.member(pair, 1).unwrap()),
        Some(16)
    );
    let leaves = types.leaves(block).unwrap();
    let offsets: Vec<_> = leaves
        .iter()
        .map(|it| types.offset_of(&it.path).unwrap())
        .collect();
    assert_eq!(offsets, [0, 64, 16, 128, 80, 192, 144]);
    assert_eq!(types.leaves_by_column(block).unwrap().len(), 10);
}

#[test]
fn a_size_that_overflows_is_unknown() {
    let module = module("OpCapability Int64");
    let mut editor = Editor::new(&module);
    let long = editor.declare_type(Opcode::TypeInt, &[64, 0]).unwrap();
    for (length, size) in [(1 << 60, Some(1 << 63)), (1 << 61, None)] {
        let length = editor.constant_with_bits(long, length).unwrap();
        let mut globals = editor.globals();
        let array = globals
            .add_type(Opcode::TypeArray, &[long.0, length.0])
            .unwrap();
        globals
            .decorate(array, Decoration::ArrayStride, &[8])
            .unwrap();
        assert_eq!(globals.type_table().size_of(array), size);
        assert_eq!(globals.type_table().parts(array), None);
    }
}

#[test]
fn deep_shared_structs_are_sized_once_each() {
    let mut text = "OpMemberDecorate %s0 0 Offset 0\n%s0 = OpTypeStruct %uint\n".to_owned();
    for level in 1..=20_000 {
        let (outer, inner) = (format!("%s{level}"), format!("%s{}", level - 1));
        writeln!(
            text,
            "OpMemberDecorate {outer} 0 Offset 0\nOpMemberDecorate {outer} 1 Offset 4"
        )
        .unwrap();
        writeln!(text, "{outer} = OpTypeStruct {inner} {inner}").unwrap();
    }
    let module = module(&text);
    let outermost = named(&module, "s20000");
    assert_eq!(module.type_table().size_of(outermost), Some(80_004));
    assert_eq!(module.type_table().leaves(outermost), None);
}

#[test]
fn cyclic_types_have_no_size_or_leaves() {
    let module = module(
        "OpMemberDecorate %struct 0 Offset 0
        %struct = OpTypeStruct %struct
        %outer = OpTypeRuntimeArray %one
        %one = OpTypeRuntimeArray %other
        %other = OpTypeRuntimeArray %one",
    );
    let [cyclic, outer, one, other] =
        ["struct", "outer", "one", "other"].map(|it| named(&module, it));
    let types = module.type_table();
    assert_eq!((types.size_of(cyclic), types.leaves(cyclic)), (None, None));
    assert!([one, other].contains(&types.innermost_element(outer)));
}

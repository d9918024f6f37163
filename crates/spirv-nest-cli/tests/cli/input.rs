//! Every kind of input that is read, and every kind that is refused.

use spirv::Op;
use spirv_nest::limits::{MAX_MODULE_BYTES, MAX_TREE_DEPTH};
use testkit::raw::{self, Inst};
use testkit::{shapes, to_bytes};

use crate::support::{Folder, Run, case, changed, pipe};

/// Runs `show` on a module, after asserting that `roundtrip` writes it back unchanged.
#[track_caller]
fn read(module: &[u8]) -> Run {
    assert!(pipe("roundtrip - -o -", module).exits(0).stdout == module);
    pipe("show -", module).exits(0)
}

#[track_caller]
fn refused(input: &[u8], cause: &str) {
    for command in ["show -", "roundtrip - -o -"] {
        let run = pipe(command, input)
            .exits(1)
            .says("error: <stdin>: at word ")
            .says(cause);
        assert_eq!(run.text(), "");
    }
}

#[test]
fn every_known_version_is_read_and_a_later_one_warns() {
    let at = |minor: u32| changed("phi-swap", |module| module.version = 1 << 16 | minor << 8);
    for minor in 0..=6 {
        read(&at(minor)).succeeds_quietly().prints("loop {");
    }
    read(&at(9))
        .says("warning: <stdin>: at word 1: SPIR-V version 1.9")
        .prints("loop {");
}

#[test]
fn big_endian_words_keep_their_order() {
    let module = case("big-endian-words");
    assert_eq!(module[..4], spirv::MAGIC_NUMBER.to_be_bytes());
    let little_endian = to_bytes(&testkit::to_words(&module));
    assert_eq!(
        read(&module).succeeds_quietly().text(),
        read(&little_endian).text()
    );
}

#[test]
fn padding_and_a_line_after_a_merge_warn_and_are_kept() {
    read(&case("trailing-zero-word")).says("zero word of padding");
    read(&case("line-between-merge-and-branch"))
        .says("between the merge instruction and the branch");
}

#[test]
fn an_unknown_opcode_is_kept_and_hides_the_escapes() {
    let module = case("unknown-opcode");
    read(&module).prints("Op#60000");
    let json = pipe("show - --format json", &module).json();
    let selection = &json["functions"][0]["body"][0];
    assert_eq!(selection["kind"], "if");
    assert!(selection["escapes"].is_null() && selection["crossing"].is_null());
}

#[test]
fn unknown_mask_bits_enumerants_and_sets_are_kept() {
    let module = changed("phi-swap", |module| {
        let set = module.bound;
        module.bound += 2;
        let import = Inst::with_string(Op::ExtInstImport, &[], b"Vendor.Secret");
        module.globals.insert(1, Inst { id: set, ..import });
        module
            .globals
            .insert(0, Inst::new(Op::Capability, &[60001]));
        let blocks = &mut module.functions[0].blocks;
        let ty = blocks[0].insts[0].ty;
        blocks[0]
            .insts
            .insert(0, Inst::value(Op::ExtInst, ty, set + 1, &[set, 7, 99]));
        let mut insts = blocks.iter_mut().flat_map(|block| &mut block.insts);
        insts.find(|inst| inst.op() == Op::LoopMerge).unwrap().args[2] = 1 << 30 | 1;
    });
    read(&module)
        .succeeds_quietly()
        .prints("loop [Unroll|0x40000000]")
        .prints("!7 !99");
}

#[test]
fn a_name_that_is_not_utf8_is_kept() {
    let module = changed("wide-selector", |module| {
        let name = module
            .globals
            .iter_mut()
            .find(|it| it.op() == Op::Name)
            .unwrap();
        *name = Inst::with_string(Op::Name, &name.args[..1], b"caf\xE9");
    });
    read(&module).succeeds_quietly().prints("caf\u{FFFD}");
}

#[test]
fn broken_framing_is_refused_with_its_cause() {
    let module = case("phi-swap");
    refused(b"", "empty");
    refused(&module[..12], "cut short inside its five-word header");
    refused(&module[..24], "OpCapability runs past the end");
    refused(&module[..module.len() - 4], "has no OpFunctionEnd");
    let (before, after) = module.split_at(101);
    refused(&[before, b"\r", after].concat(), "damaged by a text tool");
}

#[test]
fn text_and_other_formats_are_refused_with_advice() {
    refused(
        &testkit::fixture("cases/phi-swap.spvasm"),
        "assemble it with `spirv-as`",
    );
    refused(
        b"#version 450\nvoid main() {}\n",
        "compile shader source first",
    );
    refused(b"DXBC\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", "a DirectX shader");
    refused(&[1; 64], "not the magic number");
}

/// The module is read, and its function is printed flat with a warning.
#[track_caller]
fn faulty(name: &str, damage: impl FnOnce(&mut [raw::Block]), cause: &str) {
    let module = changed(name, |module| damage(&mut module.functions[0].blocks));
    read(&module)
        .says("warning: <stdin>: at word ")
        .says("has no tree")
        .says(cause)
        .prints("Store");
}

#[test]
fn a_branch_to_a_missing_label_is_its_functions_error() {
    faulty(
        "phi-swap",
        |blocks| blocks[0].terminator_mut().args[0] = 999,
        "%999",
    );
}

#[test]
fn a_missing_terminator_is_its_functions_error() {
    faulty(
        "phi-swap",
        |blocks| drop(blocks[0].insts.pop()),
        "terminator",
    );
}

#[test]
fn a_phi_that_disagrees_with_its_predecessors_is_its_functions_error() {
    faulty(
        "phi-swap",
        |blocks| blocks[1].insts[0].args.truncate(2),
        "OpPhi",
    );
}

#[test]
fn a_switch_of_unknown_width_is_its_functions_error() {
    faulty(
        "wide-selector",
        |blocks| blocks[0].terminator_mut().args[0] = 999,
        "OpSwitch",
    );
}

#[test]
fn a_file_over_the_size_limit_is_refused_unread() {
    let folder = Folder::new();
    let sparse = std::fs::File::create(folder.path("huge.spv")).unwrap();
    sparse.set_len(MAX_MODULE_BYTES as u64 + 4).unwrap();
    // The reader's own refusal would give a word offset.
    folder
        .run("show huge.spv")
        .exits(1)
        .says("huge.spv: the input is larger than the limit of 256 MiB");
}

#[test]
fn a_nest_over_the_depth_limit_is_refused() {
    refused(
        &to_bytes(&shapes::nest(MAX_TREE_DEPTH + 1)),
        "limit of 4096",
    );
}

#[test]
fn a_module_cut_between_instructions_is_shown_but_not_passed_on() {
    let bytes = case("phi-swap");
    let module = spirv_nest::Module::from_bytes(&bytes).unwrap();
    for end in [5, module.functions().next().unwrap().offset()] {
        let cut = &bytes[..4 * end];
        let run = pipe("check -", cut)
            .exits(1)
            .prints("error[module-complete]");
        assert_eq!(run.stderr, "");
        for format in ["text", "json", "dot", "html"] {
            pipe(&format!("show - --format {format}"), cut)
                .exits(0)
                .says("is incomplete");
        }
        for command in [
            "roundtrip -",
            "restructure - -o -",
            "normalize - --for naga -o -",
        ] {
            let run = pipe(command, cut)
                .exits(1)
                .says("is incomplete")
                .says("cut short");
            assert!(command == "roundtrip -" || run.stdout.is_empty());
        }
    }
}

//! Properties that hold for arbitrary bytes. The fuzz targets in `fuzz/` include this file, and
//! `damaged.rs` runs it briefly.

#![allow(unreachable_pub, reason = "the fuzz targets are other crates")]

#[path = "edit/random.rs"]
pub mod random;
#[path = "edit/whole.rs"]
pub mod whole;

use spirv_nest::analysis::{CallGraph, Cfg, Folding, PostDominators, ReachingStores};
use spirv_nest::text::Printer;
use spirv_nest::{
    ControlFlowStructurizer, Event, Module, Profile, RewriteError, RewriteErrorKind, Rewritten,
    Severity,
};

/// An error points into the input, and a tree holds each block once.
pub fn reading(bytes: &[u8]) {
    let module = match Module::from_bytes(bytes) {
        Ok(module) => module,
        Err(error) => return assert!(error.offset() <= bytes.len() / 4, "{error}"),
    };
    views(&module);
    let mut structurizer = ControlFlowStructurizer::new();
    for function in module.functions() {
        for edge in function.blocks().flat_map(|block| block.edges()) {
            let params = edge.target().map_or(0, |target| target.params().len());
            assert!([0, params].contains(&edge.args().len()), "{edge:?}");
        }
        match structurizer.structurize(function) {
            Ok(tree) => {
                let placed = tree.walk().filter(|it| matches!(it, Event::Block(_)));
                assert_eq!(
                    placed.count() + tree.detached().count(),
                    function.blocks().len()
                );
                drop(tree.escapes());
            }
            Err(error) => assert!(error.offset() < bytes.len() / 4, "{error}"),
        }
    }
}

/// Operands lie inside their instruction and in order, and no view or analysis panics.
fn views(module: &Module<'_>) {
    let folding = Folding::specialized(module, |_| None);
    for instruction in module.instructions() {
        let mut end = 1;
        for operand in module.operands(instruction).flatten() {
            assert!(operand.index() >= end && !operand.to_string().is_empty());
            end = operand.index() + operand.words().len();
        }
        assert!(end <= instruction.words().len());
        if let Some(id) = instruction.result_id() {
            let _ = (module.ty(id), module.constant(id), module.variable(id));
        }
    }
    for annotation in module.annotations().take(1000) {
        assert!(annotation.operands().count() <= annotation.words().len());
    }
    for entry in module.entry_points() {
        assert!(
            entry
                .modes()
                .all(|it| it.operands().count() <= it.words().len())
        );
        let functions = CallGraph::new(module).reachable_from([entry.function()]);
        assert_eq!(functions.last(), Some(&entry.function()));
    }
    for function in module.functions() {
        let cfg = Cfg::new(function);
        let (after, stores) = (
            PostDominators::new(&cfg),
            ReachingStores::new(function, &cfg),
        );
        for block in function.blocks() {
            assert_eq!(block.incoming().len(), cfg.predecessors(block.id()).len());
            assert_ne!(after.immediate(block.id()), Some(block.id()));
            assert!(
                folding
                    .taken_edge(block)
                    .is_none_or(|it| it.source() == block)
            );
            let is_seen = |load| stores.as_ref().is_ok_and(|it| it.seen_by(load).is_some());
            let seen = block.instructions().filter(|&it| is_seen(it)).count();
            assert!(seen == 0 || cfg.is_reachable(block.id()));
        }
    }
}

/// A module that can be read is written back unchanged.
pub fn writing(bytes: &[u8]) {
    if let Ok(module) = Module::from_bytes(bytes) {
        assert!(module.to_bytes() == bytes, "written back differently");
    }
}

/// Every function can be printed, flat and as a tree, and the text has no terminal control
/// characters.
pub fn printing(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    for function in module.functions() {
        let mut text = String::new();
        let mut printer = Printer::new(&module, &mut text);
        printer.globals([function]).unwrap();
        printer.flat(function).unwrap();
        if let Ok(tree) = ControlFlowStructurizer::new().structurize(function) {
            printer.tree(&tree).unwrap();
        }
        assert!(text.contains("fn "));
        text.split('\n').for_each(assert_plain);
    }
}

/// Findings point into the module, in order, and a shader without errors has all its trees.
pub fn checking(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    let findings = spirv_nest::check(&module);
    assert!(findings.is_sorted_by_key(|finding| finding.offset()));
    for finding in &findings {
        assert!(finding.offset() < bytes.len() / 4, "{finding}");
        assert_plain(finding.message());
    }
    let mut capabilities = module
        .instructions()
        .take_while(|it| it.opcode().name() == Some("Capability"))
        .map(|it| &it.words()[1..]);
    if capabilities.any(|it| it == [spirv::Capability::Shader as u32]) {
        for function in module.functions() {
            let has_error = findings
                .iter()
                .any(|it| it.severity() == Severity::Error && it.function() == Some(function.id()));
            if let Err(error) = ControlFlowStructurizer::new().structurize(function) {
                assert!(has_error, "check finds no error, but {error}");
            }
        }
    }
}

const PROFILES: [Profile; 3] = [Profile::Regions, Profile::Naga, Profile::Mlir];

/// A profile only adds findings.
pub fn checking_for(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    let plain = spirv_nest::check(&module);
    for profile in PROFILES {
        let findings = spirv_nest::check_for(&module, profile);
        assert!(plain.iter().all(|it| findings.contains(it)));
        assert!(findings.iter().all(|it| it.offset() < bytes.len() / 4));
    }
}

/// Restructures, and checks the outcome with [`judge`].
pub fn restructuring(bytes: &[u8]) {
    if let Ok(module) = Module::from_bytes(bytes) {
        judge(&module, spirv_nest::restructure(&module));
    }
}

/// Normalizes for each profile, and checks the outcomes with [`judge`].
pub fn normalizing(bytes: &[u8]) {
    if let Ok(module) = Module::from_bytes(bytes) {
        for profile in PROFILES {
            judge(&module, spirv_nest::normalize(&module, profile));
        }
    }
}

/// Rewriting a module that `check` accepts never gives an internal error, and every function of a
/// result has a tree.
fn judge(input: &Module<'_>, outcome: Result<Rewritten, RewriteError>) {
    match outcome {
        Ok(result) => {
            // A damaged type can make the proof fail, but `verify` must not panic.
            _ = spirv_nest::verify(input, result.module());
            for function in result.module().functions() {
                ControlFlowStructurizer::new()
                    .structurize(function)
                    .unwrap();
            }
        }
        Err(error) => assert!(
            error.kind() != RewriteErrorKind::Internal || !spirv_nest::check(input).is_empty(),
            "{error}"
        ),
    }
}

/// Random edits give a module or an error, and never panic.
pub fn editing(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    let temper = [random::Temper::Harmless, random::Temper::Reckless][bytes.len() / 4 % 2];
    let sequence = random::edit(
        &module,
        module.id_bound().into(),
        temper,
        &mut random::Counts::default(),
    );
    for outcome in [sequence, whole::inline_and_promote(&module)] {
        match outcome {
            Ok(result) => writing(&result.to_bytes()),
            Err(error) => assert_plain(&error.to_string()),
        }
    }
}

fn assert_plain(line: &str) {
    assert!(!line.contains(char::is_control), "{line:?}");
}

/// Changes a word so that the module is likely to remain readable.
pub fn corrupt(words: &mut [u32], rng: &mut fastrand::Rng) {
    let at = rng.usize(..words.len());
    words[at] = match rng.u8(..5) {
        0 => words[at] ^ 1 << rng.u8(..32),
        1 => words[rng.usize(..words.len())],
        2 => words[at] & !0xFFFF | rng.u32(245..256),
        3 => rng.u32(..=words.len() as u32 / 4),
        _ => [0, u32::MAX][rng.usize(..2)],
    };
}

/// Reflection gives an error, or a result whose indexes are all in range.
pub fn reflecting(bytes: &[u8]) {
    use spirv_nest::reflect::{PipelineLayout, Reflection};

    let Ok(module) = Module::from_bytes(bytes) else {
        return;
    };
    for settings in [&[][..], &[(0.into(), u64::MAX), (1.into(), 0)]] {
        let Ok(shader) = Reflection::specialized(&module, settings) else {
            continue;
        };
        for member in shader.types.iter().flat_map(|it| it.members()) {
            assert!(!shader.type_name(member.ty).is_empty());
        }
        for entry_point in &shader.entry_points {
            assert_eq!(entry_point.bindings.len(), shader.bindings.len());
            for (binding, overall) in entry_point.bindings.iter().zip(&shader.bindings) {
                assert!(!shader.type_name(binding.variable_ty).is_empty());
                assert!(overall.access.contains(binding.access));
                assert!(binding.is_used || binding.access.is_empty());
            }
            for varying in entry_point.inputs.iter().chain(&entry_point.outputs) {
                assert!(!shader.type_name(varying.ty).is_empty());
            }
        }
        if let Ok(layout) = PipelineLayout::with_unused(&shader.entry_points) {
            assert!(layout.bindings.is_sorted_by_key(|it| (it.set, it.binding)));
        }
    }
}

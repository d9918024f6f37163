//! What is timed on one module, for spirv-nest and for its peers. Results are dropped.

use std::hint::black_box;
use std::rc::Rc;

use rspirv::binary::Assemble;
use spirv_nest::{ControlFlowStructurizer, Id, Module, RegionTree};

/// Returns whether the module was accepted.
pub(crate) type Work = fn(&[u32]) -> bool;

fn with_trees(words: &[u32], visit: impl Fn(&RegionTree<'_>) -> bool) -> bool {
    Module::from_words(words).is_ok_and(|module| visit_trees(&module, visit))
}

fn visit_trees(module: &Module<'_>, visit: impl Fn(&RegionTree<'_>) -> bool) -> bool {
    let mut structurizer = ControlFlowStructurizer::new();
    module.functions().all(|function| {
        let tree = structurizer.structurize(function);
        tree.is_ok_and(|tree| visit(black_box(&tree)))
    })
}

pub(crate) fn structurize(words: &[u32]) -> bool {
    with_trees(words, |_| true)
}

/// Decodes everything that rspirv's load does, and builds the indexes that rspirv leaves to its
/// user.
pub(crate) fn decode(words: &[u32]) -> bool {
    Module::from_words(words).is_ok_and(|module| {
        let (mut digest, mut is_known) = (0_u32, true);
        for instruction in module.instructions() {
            module
                .operands(instruction)
                .for_each(|operand| match operand {
                    Ok(it) => digest = digest.wrapping_add(it.words()[0] ^ it.kind() as u32),
                    Err(_) => is_known = false,
                });
        }
        // The first query builds each index.
        let id = Id(black_box(digest) % 8);
        black_box((module.ty(id), module.decorations(id).next()));
        is_known && visit_trees(&module, |_| true)
    })
}

pub(crate) fn escapes(words: &[u32]) -> bool {
    with_trees(words, |tree| black_box(tree.escapes()).is_ok())
}

pub(crate) fn print(words: &[u32]) -> bool {
    with_trees(words, |tree| !black_box(tree.to_string()).is_empty())
}

pub(crate) fn write(words: &[u32]) -> bool {
    Module::from_words(words).is_ok_and(|module| black_box(module.to_words()).len() == words.len())
}

pub(crate) fn check(words: &[u32]) -> bool {
    Module::from_words(words).is_ok_and(|module| spirv_nest::check(&module).is_empty())
}

/// Unlike [`check`], this accepts a module that gets findings.
pub(crate) fn check_whole(words: &[u32]) -> bool {
    black_box(Module::from_words(words).map(|module| spirv_nest::check(&module))).is_ok()
}

/// The lower bound for any reader: a walk from one instruction's first word to the next.
pub(crate) fn walk_headers(words: &[u32]) -> bool {
    let mut offset = 5;
    while let Some(header @ 0x1_0000..) = words.get(offset) {
        offset += (header >> 16) as usize;
    }
    offset == words.len()
}

pub(crate) fn rspirv_load(words: &[u32]) -> bool {
    black_box(rspirv::dr::load_words(words)).is_ok()
}

pub(crate) fn rspirv_assemble(words: &[u32]) -> bool {
    black_box(rspirv::dr::load_words(words).map(|module| module.assemble())).is_ok()
}

pub(crate) fn naga_parse(words: &[u32]) -> bool {
    let options = naga::front::spv::Options::default();
    black_box(naga::front::spv::Frontend::new(words.iter().copied(), &options).parse()).is_ok()
}

fn spirt_structurized(words: &[u32]) -> Option<spirt::Module> {
    let context = Rc::new(spirt::Context::new());
    let mut module =
        spirt::Module::lower_from_spv_bytes(context, bytemuck::cast_slice(words).into()).ok()?;
    spirt::passes::legalize::structurize_func_cfgs(&mut module);
    Some(module)
}

pub(crate) fn spirt_structurize(words: &[u32]) -> bool {
    black_box(spirt_structurized(words)).is_some()
}

pub(crate) fn spirt_round_trip(words: &[u32]) -> bool {
    spirt_structurized(words)
        .is_some_and(|module| black_box(module.lift_to_spv_module_emitter()).is_ok())
}

//! Aliased parameters, which GLSL and HLSL cannot express: their compilers pass copies.

use fxhash::FxHashMap;
use spirv::{Decoration, Op};

use crate::damage;
use crate::raw::Inst;

/// Passes one variable as both arguments, in each call of a compiled program that takes two pointers of
/// one type. `None` if there is no such call.
pub fn alias_arguments(words: &[u32]) -> Option<Vec<u32>> {
    let mut params = Vec::new();
    let aliased = damage::edit(words, |module| {
        let is_pointer =
            |ty: u32| (module.globals.iter()).any(|it| it.id == ty && it.op() == Op::TypePointer);
        let mut pairs = FxHashMap::default();
        for function in &module.functions {
            let own: Vec<&Inst> = (function
                .head
                .iter()
                .filter(|it| it.op() == Op::FunctionParameter))
            .collect();
            if let [first, second] = own[..]
                && first.ty == second.ty
                && is_pointer(first.ty)
            {
                pairs.insert(function.id(), [first.id, second.id]);
            }
        }
        let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
        for call in blocks
            .flat_map(|it| &mut it.insts)
            .filter(|it| it.op() == Op::FunctionCall)
        {
            if let Some(pair) = pairs.get(&call.args[0]) {
                call.args[2] = call.args[1];
                params.extend(pair);
            }
        }
        params.sort_unstable();
        params.dedup();
        let first = module.globals.iter().position(|it| it.op() == Op::Decorate);
        let first = first.expect("each program has a binding");
        let decorate = |&param: &u32| Inst::new(Op::Decorate, &[param, Decoration::Aliased as u32]);
        module
            .globals
            .splice(first..first, params.iter().map(decorate));
    });
    (!params.is_empty()).then_some(aliased)
}

//! Fixes some specialization constants, folds the branches that they decide and drops the dead arms,
//! as a material system does.
//!
//!     cargo run --example specialize -- IN OUT SPEC_ID=VALUE...
//!
//! A VALUE is `true`, `false`, an integer, or a 32-bit float with a point.

use std::collections::HashMap;
use std::error::Error;

use spirv_nest::analysis::Folding;
use spirv_nest::{ControlFlowStructurizer, Editor, Module};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let [_, input, output, settings @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: specialize IN OUT SPEC_ID=VALUE...".into());
    };
    let settings = settings.iter().map(|it| parse(it));
    let bytes = std::fs::read(input)?;
    let module = specialize(
        &Module::from_bytes(&bytes)?,
        &settings.collect::<Result<_>>()?,
    )?;
    Ok(std::fs::write(output, module.to_bytes())?)
}

pub(crate) fn parse(setting: &str) -> Result<(u32, u64)> {
    let (spec_id, value) = setting.split_once('=').ok_or("expected SPEC_ID=VALUE")?;
    let bits = match value {
        "true" | "false" => (value == "true").into(),
        _ if value.contains('.') => value.parse::<f32>()?.to_bits().into(),
        _ => value.parse::<i128>()? as u64,
    };
    Ok((spec_id.parse()?, bits))
}

/// As in Vulkan, a SpecId that the module lacks is ignored.
pub(crate) fn specialize(module: &Module, settings: &HashMap<u32, u64>) -> Result<Module<'static>> {
    let mut editor = Editor::new(module);
    for constant in module.spec_constants() {
        if let Some(&bits) = constant.spec_id.and_then(|it| settings.get(&it)) {
            editor.specialize(constant.id, bits)?;
        }
    }
    // A fold can leave a phi with one input, as in `FEATURE && x`, which decides a further branch.
    let (before, mut result) = (Folding::new(module), editor.finish()?);
    while let Some(folded) = fold(&result, &before)? {
        result = folded;
    }
    Ok(result)
}

/// Folds each branch whose condition is known now and was not `before`, so that `while (true)` stays.
/// Gives `None` if there is none.
fn fold(module: &Module, before: &Folding) -> Result<Option<Module<'static>>> {
    let (mut editor, folding, mut has_folded) = (Editor::new(module), Folding::new(module), false);
    for function in module.functions() {
        let tree = ControlFlowStructurizer::new().structurize(function)?;
        editor.edit(&tree, |edit| {
            for block in tree.body().blocks() {
                if let Some(edge) = folding.taken_edge(block)
                    && before.taken_edge(block).is_none()
                {
                    edit.fold_branch(block.label(), edge.label())?;
                    has_folded = true;
                }
            }
            Ok(())
        })?;
    }
    Ok(has_folded.then_some(editor.finish()?))
}

//! Infers the nesting of functions that have no tree, or says why that is not done.

use spirv_nest::analysis::Cfg;
use spirv_nest::{ControlFlowStructurizer, Function, Module, RewriteErrorKind, Rewritten};

/// Why a function is printed as a list of blocks with `goto` between them.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Irreducible,
    /// Modules are restructured as a whole, so one irreducible function keeps all from being nested.
    IrreducibleElsewhere,
    Invalid,
    /// The module could not be restructured.
    Refused(RewriteErrorKind),
}

impl Obstacle {
    /// The obstacle of a function that has no tree. `of_module` is the error of [`infer`].
    pub(super) fn of(function: Function<'_>, of_module: Option<Self>) -> Self {
        match of_module {
            Some(Self::Irreducible) if is_reducible(function) => Self::IrreducibleElsewhere,
            _ => of_module.unwrap_or(Self::Invalid),
        }
    }

    /// The cause in words. Unlike the messages of errors, they name no id, so they are the same in two builds.
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Irreducible => "a loop has more than one entry",
            Self::IrreducibleElsewhere => "a loop in another function has more than one entry",
            Self::Invalid | Self::Refused(RewriteErrorKind::InvalidInput) => {
                "the module is invalid; see `spirv-nest check`"
            }
            Self::Refused(RewriteErrorKind::UnknownOperands) => {
                "the module has an unknown instruction"
            }
            Self::Refused(_) => "the module cannot be restructured; see `spirv-nest restructure`",
        }
    }
}

/// Gives merge instructions to the functions that have no tree, as those of a kernel need not. `None` if all have one.
pub(super) fn infer(module: &Module<'_>) -> Result<Option<Rewritten>, Obstacle> {
    let mut structurizer = ControlFlowStructurizer::new();
    let unnested: Vec<Function<'_>> = module
        .functions()
        .filter(|&it| structurizer.structurize(it).is_err())
        .collect();
    if unnested.is_empty() {
        return Ok(None);
    }
    // A loop with two entries can only be nested with many more variables, so it reads better with `goto`.
    if !unnested.into_iter().all(is_reducible) {
        return Err(Obstacle::Irreducible);
    }
    spirv_nest::restructure(module)
        .map(Some)
        .map_err(|it| Obstacle::Refused(it.kind()))
}

/// Whether each cycle of a function is entered only through one block.
fn is_reducible(function: Function<'_>) -> bool {
    let (cfg, mut is_earlier) = (Cfg::new(function), vec![false; function.blocks().len()]);
    cfg.reverse_postorder().all(|block| {
        is_earlier[block.index()] = true;
        cfg.successors(block)
            .iter()
            .all(|&it| !is_earlier[it.index()] || cfg.dominates(it, block))
    })
}

//! Region trees. A handle holds its whole walk as records, so C needs no callback.

mod convert;
mod records;

use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use spirv_nest::{
    ControlFlowStructurizer, Escapes, Event, Id, Module, RegionTree, TreeData, UnknownOperands,
};

pub use records::*;

use self::convert::events;
use crate::answers::{Answers, Question};
use crate::arena::Arena;
use crate::module::{SpirvNestModule, invalid_id, known_function};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// A function's blocks as nested regions.
pub struct SpirvNestTree {
    first: *const SpirvNestEvent,
    _arena: Arena,
    module: Arc<Module<'static>>,
    data: TreeData,
    escapes: OnceLock<Result<Escapes, UnknownOperands>>,
    answers: Answers,
}

impl SpirvNestTree {
    fn tree(&self) -> RegionTree<'_> {
        self.data
            .join(&self.module)
            .expect("it is the tree's own module")
    }
}

/// Makes the tree of the function with the id `function`.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_structurize(
    module: Option<&SpirvNestModule>,
    function: u32,
    tree: Option<&mut MaybeUninit<Option<Box<SpirvNestTree>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(tree), "tree")?;
        let module = &required(module, "module")?.module;
        let tree = ControlFlowStructurizer::new().structurize(known_function(module, function)?);
        let tree = tree.map_err(|error| SpirvNestStatus::NoTree.because(error))?;

        let mut arena = Arena::default();
        *output = Some(Box::new(SpirvNestTree {
            first: events(&mut arena, &tree, tree.walk()),
            _arena: arena,
            module: Arc::clone(module),
            data: tree.into_data(),
            escapes: OnceLock::new(),
            answers: Answers::default(),
        }));
        Ok(())
    })
}

/// Gives the first step of a walk over the whole tree, in which the function's body starts.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_tree_walk(
    tree: Option<&SpirvNestTree>,
    first: Option<&mut MaybeUninit<*const SpirvNestEvent>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(tree, "tree")?.first;
        Ok(())
    })
}

/// Gives an event for each block that the walk leaves out because not even a merge instruction leads
/// to it, or null.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_tree_detached(
    tree: Option<&SpirvNestTree>,
    first: Option<&mut MaybeUninit<*const SpirvNestEvent>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        let handle = required(tree, "tree")?;
        *first = handle.answers.get(Question::Detached, |arena| {
            let tree = handle.tree();
            Ok(events(arena, &tree, tree.detached().map(Event::Block)))
        })?;
        Ok(())
    })
}

/// Gives the escapes of the construct whose header has the label `header`.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_tree_escapes(
    tree: Option<&SpirvNestTree>,
    header: u32,
    escapes: Option<&mut MaybeUninit<*const SpirvNestEscapes>>,
) -> SpirvNestStatus {
    guard(|| {
        let output = required(cleared(escapes), "escapes")?;
        let handle = required(tree, "tree")?;
        *output = handle.answers.get(Question::Escapes(header), |arena| {
            let tree = handle.tree();
            let block = tree.function().block_with_label(Id(header));
            let construct = block.and_then(|it| tree.construct_headed_by(it.id()));
            let construct = construct.ok_or_else(|| invalid_id(header, "header in this tree"))?;
            let all = handle.escapes.get_or_init(|| tree.escapes()).as_ref();
            let all = all.map_err(|error| SpirvNestStatus::UnknownOperands.because(error))?;
            let (escaping, escaping_count) = arena.ids(all.escaping(construct).iter().copied());
            let (crossing, crossing_count) = arena.ids(all.crossing(construct).iter().copied());
            Ok(arena.one(SpirvNestEscapes {
                escaping,
                escaping_count,
                crossing,
                crossing_count,
            }))
        })?;
        Ok(())
    })
}

/// Frees a tree.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_tree_free(tree: Option<Box<SpirvNestTree>>) {
    drop(tree);
}

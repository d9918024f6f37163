//! Ends every loop after a number of iterations, so that a user's shader cannot hang the GPU.

use spirv_nest::analysis::TripCounts;
use spirv_nest::{
    Construct, Edge, EdgeKind, EditError, Editor, Event, FunctionEditor, Id, LoopControl, Module,
    Opcode, Place, RegionTree,
};

use crate::PassError;
use crate::cursor::{Cursor, edit_each};

/// The result of [`bound_loops`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bounded {
    /// The new module. It is the old one, byte for byte, if that is structured and no loop needed a bound.
    pub module: Module<'static>,
    /// The label of the header of each loop that has got one, in order.
    pub headers: Vec<Id>,
}

/// Leaves each loop when its header has run `limit` times since it was entered, unless it is
/// [proved](TripCounts) to end within that many iterations.
///
/// Nested loops multiply. A loop that is cut short passes on what one of its own exits would.
///
/// # Errors
///
/// If the module is invalid, or the result would pass a limit.
pub fn bound_loops(module: &Module<'_>, limit: u32) -> Result<Bounded, PassError> {
    // A kernel need not declare its loops. A valid shader comes back as it is.
    let module = spirv_nest::restructure(module)?.into_module();
    let (counts, mut editor, mut headers) =
        (TripCounts::new(&module), Editor::new(&module), Vec::new());
    let functions = crate::cursor::functions_with(&module, |it| it.opcode() == Opcode::LoopMerge);
    edit_each::<PassError>(&mut editor, functions, |edit, tree| {
        for event in tree.walk() {
            if let Event::EnterConstruct(construct) = event
                && let Some(control) = construct.merge_info().loop_control()
                && counts
                    .max_iterations(construct.header())
                    .is_none_or(|it| it > limit.into())
            {
                bound(edit, tree, construct, limit)?;
                // A promise about the number of iterations may no longer hold, and `Unroll` would now
                // have a driver make `limit` copies of the loop.
                edit.set_loop_control(
                    construct.header().label(),
                    control & LoopControl::DONT_UNROLL,
                    &[],
                )?;
                headers.push(construct.header().label());
            }
        }
        Ok(())
    })?;
    Ok(Bounded {
        module: editor.finish()?,
        headers,
    })
}

fn bound(
    edit: &mut FunctionEditor<'_>,
    tree: &RegionTree<'_>,
    construct: Construct<'_>,
    limit: u32,
) -> Result<(), EditError> {
    let header = construct.header().label();
    let mut cursor = Cursor::new(edit, tree.function().module(), Place::Start(header));
    let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
    let (zero, one, limit) = (cursor.uint(0)?, cursor.uint(1)?, cursor.uint(limit)?);
    let count = cursor.edit.add_param(header, zero)?;
    let is_spent = cursor.compute(Opcode::IEqual, boolean, &[count, limit])?;
    let next = cursor.compute(Opcode::IAdd, uint, &[count, one])?;
    for back_edge in edges(tree, construct, EdgeKind::Repeat) {
        edit.set_argument(count, back_edge.source().label(), next)?;
    }

    let mut leave_with =
        |results: &[Id]| edit.break_if(Place::Start(header), is_spent, header, results);
    if !edges(tree, construct, EdgeKind::Exit).any(|exit| leave_with(exit.args()).is_ok()) {
        let undefined = (construct.merge_block().params())
            .map(|param| edit.declare_constant(Opcode::Undef, param.ty(), &[]))
            .collect::<Result<Vec<Id>, EditError>>()?;
        edit.break_if(Place::Start(header), is_spent, header, &undefined)?;
    }
    Ok(())
}

/// The edges that repeat or leave `construct`.
fn edges<'t>(
    tree: &'t RegionTree<'_>,
    construct: Construct<'t>,
    kind: EdgeKind,
) -> impl Iterator<Item = Edge<'t>> {
    let target = if kind == EdgeKind::Repeat {
        construct.header()
    } else {
        construct.merge_block()
    };
    target
        .incoming()
        .filter(move |&edge| tree.edge_kind(edge) == Some(kind))
}

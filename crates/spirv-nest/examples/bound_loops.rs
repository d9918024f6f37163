//! Ends every loop after at most LIMIT iterations, so that a user's shader cannot hang the GPU.
//!
//!     cargo run --example bound_loops -- LIMIT IN OUT
//!
//! Each loop counts how often its header has run, from zero each time that the loop is entered, and
//! is left when the header would run once more than LIMIT.

use std::error::Error;

use spirv_nest::{
    Construct, ControlFlowStructurizer, Edge, EdgeKind, EditError, Editor, Event, FunctionEditor,
    Id, LoopControl, Module, Opcode, Place, RegionTree,
};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, limit, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bound_loops LIMIT IN OUT".into());
    };
    let bytes = std::fs::read(input)?;
    let bounded = bound_loops(&Module::from_bytes(&bytes)?, limit.parse()?)?;
    Ok(std::fs::write(output, bounded.to_bytes())?)
}

pub(crate) fn bound_loops(module: &Module, limit: u32) -> Result<Module<'static>, Box<dyn Error>> {
    // A kernel need not declare its loops. A valid shader comes back as it is.
    let module = spirv_nest::restructure(module)?.into_module();
    let mut editor = Editor::new(&module);
    let mut structurizer = ControlFlowStructurizer::new();
    for function in module.functions() {
        let tree = structurizer.structurize(function)?;
        editor.edit(&tree, |edit| {
            tree.walk().try_for_each(|event| match event {
                Event::EnterConstruct(construct) => bound(edit, &tree, construct, limit),
                _ => Ok(()),
            })
        })?;
    }
    Ok(editor.finish()?)
}

fn bound(
    edit: &mut FunctionEditor,
    tree: &RegionTree,
    construct: Construct,
    limit: u32,
) -> Result<(), EditError> {
    let Some(control) = construct.merge_info().loop_control() else {
        return Ok(());
    };
    let boolean = edit.declare_type(Opcode::TypeBool, &[])?;
    let uint = edit.declare_type(Opcode::TypeInt, &[32, 0])?;
    let mut number = |value| edit.declare_constant(Opcode::Constant, uint, &[value]);
    let (zero, one, limit) = (number(0)?, number(1)?, number(limit)?);

    let header = construct.header().label();
    let start = Place::Start(header);
    let count = edit.add_param(header, zero)?;
    let is_spent = edit.compute(start, Opcode::IEqual, boolean, &[count.0, limit.0])?;
    let next = edit.compute(start, Opcode::IAdd, uint, &[count.0, one.0])?;
    for back_edge in edges(tree, construct, EdgeKind::Repeat) {
        edit.set_argument(count, back_edge.source().label(), next)?;
    }

    // The loop's results are those that one of its own exits would pass, as they now stand.
    let mut leave_with = |results: &[Id]| edit.break_if(start, is_spent, header, results);
    if !edges(tree, construct, EdgeKind::Exit).any(|exit| leave_with(exit.args()).is_ok()) {
        let undefined = (construct.merge_block().params())
            .map(|param| edit.declare_constant(Opcode::Undef, param.ty(), &[]))
            .collect::<Result<Vec<_>, _>>()?;
        edit.break_if(start, is_spent, header, &undefined)?;
    }

    // A promise about the number of iterations may no longer hold, and `Unroll` would now have a
    // driver make LIMIT copies of the loop.
    edit.set_loop_control(header, control & LoopControl::DONT_UNROLL, &[])
}

/// The edges that repeat or leave `construct`.
fn edges<'t>(
    tree: &'t RegionTree,
    construct: Construct<'t>,
    kind: EdgeKind,
) -> impl Iterator<Item = Edge<'t>> {
    construct
        .blocks()
        .flat_map(|block| block.edges())
        .filter(move |&edge| {
            tree.edge_kind(edge) == Some(kind) && tree.edge_construct(edge) == Some(construct)
        })
}

//! Passes the conditions of some branches through workgroup memory, so that WGSL takes them for uniform.
//!
//! Each condition is the same for the whole workgroup already, so the shader computes what it did. The printer spells
//! the load of the broadcast, with the barriers on both sides of it, as `workgroupUniformLoad`.

use spirv_nest::op::Mask;
use spirv_nest::{
    BuiltIn, Decoration, Editor, Id, MemorySemantics, Opcode, Place, Scope, StorageClass,
};

use super::code::{Formula, Numbers, Result, ill_typed, variables_in};
use super::{HostChange, Session, built_ins};
use crate::{Map, PassError};

/// Broadcasts the condition of each of the blocks `labels`, which all of the workgroup must reach together.
pub(crate) fn add(editor: &mut Editor<'_>, session: &mut Session, labels: &[Id]) -> Result<()> {
    // SPIR-V allows no other workgroup variable in a module that has a workgroup block. Earlier passes have
    // merged the blocks that alias each other, so each can become a plain variable.
    for block in variables_in(editor, |it| it == StorageClass::Workgroup)
        .iter()
        .filter_map(|it| it.pointee)
    {
        editor.globals().undecorate(block, Decoration::Block);
    }
    let mut by_type: Map<Id, Id> = Map::default();
    for &label in labels {
        let branch = editor.terminator(label)?;
        let condition = editor.get(branch).id(1).ok_or_else(|| ill_typed(label))?;
        let ty = editor.type_id_of(condition)?;
        let function = match by_type.get(&ty) {
            Some(&known) => known,
            None => *by_type
                .entry(ty)
                .or_insert(add_function(editor, session, ty)?),
        };
        let uniform =
            editor
                .at(Place::End(label))?
                .ins()
                .function_call(ty, function, &[condition])?;
        editor.set_condition(label, uniform)?;
    }
    session.report(HostChange::AddedBarriers {
        branches: labels.len() as u32,
    });
    Ok(())
}

/// Adds the broadcast function, which returns the first invocation's argument to every invocation of the
/// workgroup.
fn add_function(editor: &mut Editor<'_>, session: &mut Session, ty: Id) -> Result {
    let uint = editor.uint_type()?;
    let index = built_ins::input((editor, session), BuiltIn::LocalInvocationIndex, uint)?;
    let cell = editor
        .globals()
        .add_variable(StorageClass::Workgroup, ty, None)?;
    let scope = editor.uint(Scope::Workgroup.0)?;
    let semantics =
        editor.uint(MemorySemantics::AcquireRelease.0 | MemorySemantics::WorkgroupMemory.0)?;
    let function = editor.add_function(ty, &[ty], |function| {
        let (entry, value) = (function.entry(), function.params()[0]);
        let (first, all) = (function.add_block(), function.add_block());
        let mut code = function.append_to(entry)?;
        let index = code.read(index)?;
        let is_first = code.test_against(Opcode::IEqual, index, 0)?;
        function.branch(entry, is_first, (first, &[]), (all, &[]))?;
        function
            .append_to(first)?
            .ins()
            .store(cell, value, Mask::NONE)?;
        function.jump(first, (all, &[]))?;

        let mut code = function.append_to(all)?;
        code.ins().control_barrier(scope, scope, semantics)?;
        let shared = code.read(cell)?;
        code.ins().control_barrier(scope, scope, semantics)?;
        Ok::<_, PassError>(function.return_from(all, Some(shared))?)
    })?;
    let param = editor.params(function)[0];
    for (id, name) in [
        (function, "uniform_in_workgroup"),
        (param, "value"),
        (cell, "broadcast"),
    ] {
        editor.globals().set_name(id, name)?;
    }
    session.broadcasts.push(function);
    Ok(function)
}

/// Makes each broadcast function return a constant. The uniformity analysis then treats its result as
/// uniform, as WGSL does for `workgroupUniformLoad`.
pub(crate) fn stand_in_constants(editor: &mut Editor<'_>, session: &Session) -> Result<()> {
    for &function in &session.broadcasts {
        let ty = editor.type_id_of(function)?;
        let zero = editor.null(ty)?;
        let returns = editor
            .instructions(function)
            .into_iter()
            .filter(|&it| editor.opcode(it) == Opcode::ReturnValue);
        for label in returns
            .filter_map(|it| editor.label_of(it))
            .collect::<Vec<Id>>()
        {
            editor.set_return_value(label, zero)?;
        }
    }
    Ok(())
}

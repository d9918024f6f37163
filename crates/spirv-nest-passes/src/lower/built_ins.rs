//! Finds the built-ins of a module, and drops those that WGSL lacks and the shader can do without.

use smallvec::SmallVec;
use spirv_nest::op::{self, AnyAccessChain};
use spirv_nest::{
    BuiltIn, Decoration, Editor, ExecutionModel, Id, Inst, LiveModule, Opcode, StorageClass, Type,
};

use super::code::{stages, variables_in};
use super::pointers::{Derived, step};
use super::{Assumption, Session};
use crate::PassError;

/// A built-in variable, or one access to a member of a block of built-ins.
pub(crate) struct BuiltInUse {
    pub(crate) kind: BuiltIn,
    pub(crate) variable: Id,
    pub(crate) member: Option<u32>,
    /// The variable itself, or the access chain that selects the member.
    pub(crate) pointer: Id,
}

/// The promise of the host under which a built-in has no effect, or is zero.
pub(crate) fn assumption_against(kind: BuiltIn) -> Option<Assumption> {
    match kind {
        BuiltIn::PointSize => Some(Assumption::NoPoints),
        BuiltIn::BaseVertex | BuiltIn::BaseInstance => Some(Assumption::ZeroBase),
        _ => None,
    }
}

/// Whether every store to this point size stores 1.0, which is the size of every point in WebGPU.
fn is_always_one(module: &LiveModule, found: &BuiltInUse) -> bool {
    let is_one = |id: Id| module.scalar(id).and_then(|it| it.float()) == Some(1.0);
    let initializer = module.variable(found.pointer).and_then(|it| it.initializer);
    found.kind == BuiltIn::PointSize
        && initializer.is_none_or(is_one)
        && Derived::from(module, found.pointer)
            .accesses
            .iter()
            .all(|it| {
                module.opcode(it.user) == Opcode::Load
                    || module
                        .decode(it.user)
                        .is_some_and(|it: op::Store| is_one(it.object))
            })
}

/// Makes every use of a block of built-in outputs an access chain that starts at the block's variable. Copies
/// of its pointer are removed, and its initializer becomes a store to each member that does not start as
/// zero.
pub(super) fn simplify_blocks(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    let is_block = |module: &LiveModule, id: Id| {
        module.variable(id).is_some() && kind_of(module, id, Some(0)).is_some()
    };
    for (inst, op::CopyObject { id, .. }) in editor.find_all() {
        // An earlier replacement may have changed the operand.
        if let Some(block) = editor
            .get(inst)
            .forwarded_pointer()
            .filter(|&it| is_block(editor, it))
        {
            editor.replace_all_uses(id, block)?;
            editor.remove(inst)?;
        }
    }
    // An `OpVariable` has an initializer only if it has an extra word.
    let is_initialized = |it: Inst| editor.is_global(it) && editor.get(it).words().len() > 4;
    if !editor.with_opcode(Opcode::Variable).any(is_initialized)
        && !editor.has_opcode(Opcode::UntypedVariableKHR)
    {
        return Ok(());
    }
    for variable in editor.variables() {
        if variable.initializer.is_some() && is_block(editor, variable.id) {
            super::initializers::store_members_instead(editor, session, variable.id)?;
        }
    }
    Ok(())
}

/// Replaces each needless built-in with a Private variable that starts as zero, or with its own initializer.
pub(super) fn drop_needless(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    if !stages(editor).any(|it| it == ExecutionModel::Vertex) {
        return Ok(());
    }
    for uses in all(editor).chunk_by(BuiltInUse::is_same_built_in) {
        let Some((assumption, ty)) =
            assumption_against(uses[0].kind).zip(editor.pointee(uses[0].pointer))
        else {
            continue;
        };
        if !uses.iter().all(|it| is_always_one(editor, it)) && !session.relies_on(assumption) {
            continue;
        }
        let initializer = editor
            .variable(uses[0].pointer)
            .and_then(|it| it.initializer);
        let initial = initializer.map_or_else(|| editor.null(ty), Ok)?;
        let private = editor
            .globals()
            .add_variable(StorageClass::Private, ty, Some(initial))?;
        editor
            .globals()
            .set_name(private, &uses[0].kind.to_string())?;
        for found in uses {
            let derived = Derived::from(editor, found.pointer);
            for access in &derived.accesses {
                let pointer = editor
                    .before(access.user)?
                    .pointer_to(private, &access.indexes)?;
                editor.replace_operand(access.user, access.pointer, pointer)?;
            }
            derived.remove_pointers(editor)?;
            match editor
                .defining(found.pointer)
                .filter(|_| found.member.is_some())
            {
                Some(chain) => editor.remove(chain)?,
                None => editor.globals().remove_variable(found.variable)?,
            }
        }
    }
    Ok(())
}

/// Gets or makes the variable of the built-in input `kind`. A new one has the type `ty`.
pub(super) fn input(
    (editor, session): (&mut Editor<'_>, &mut Session),
    kind: BuiltIn,
    ty: Id,
) -> Result<Id, PassError> {
    let mut variables = variables_in(editor, |it| it == StorageClass::Input);
    variables.retain(|it| kind_of(editor, it.id, None) == Some(kind));
    let Some((first, others)) = variables.split_first() else {
        let is_flat = matches!(editor.ty(ty), Some(Type::Int { .. }))
            && stages(editor).any(|it| it == ExecutionModel::Fragment);
        let mut globals = editor.globals();
        let variable = globals.add_variable(StorageClass::Input, ty, None)?;
        globals.decorate(variable, Decoration::BuiltIn, &[kind.0])?;
        if is_flat {
            globals.decorate(variable, Decoration::Flat, &[])?;
        }
        return Ok(variable);
    };
    // Several entry points can each have their own variable for this built-in. They are merged, so that no
    // entry point ends up using two.
    for other in others {
        if editor.type_of(other.id) == editor.type_of(first.id) {
            editor.replace_all_uses(other.id, first.id)?;
            editor.globals().remove_variable(other.id)?;
        } else if editor.is_used(other.id) {
            let cause =
                format!("the built-in {kind} with two types in one module; `--entry` would help");
            session.refuse(cause, Some(other.id));
        }
    }
    Ok(first.id)
}

impl BuiltInUse {
    pub(crate) fn is_same_built_in(&self, other: &Self) -> bool {
        (self.variable, self.member) == (other.variable, other.member)
    }
}

/// The built-in that a variable or one of its members is.
pub(crate) fn kind_of(module: &LiveModule, variable: Id, member: Option<u32>) -> Option<BuiltIn> {
    let decoration = match member {
        Some(member) => {
            module.member_decoration(module.pointee(variable)?, member, Decoration::BuiltIn)
        }
        None => module.decoration(variable, Decoration::BuiltIn),
    };
    decoration?.value().map(BuiltIn)
}

/// The built-ins, by variable and member: every variable, but of a block only the members
/// that are accessed.
pub(crate) fn all(module: &LiveModule) -> Vec<BuiltInUse> {
    if !module.may_have_decoration(Decoration::BuiltIn) {
        return Vec::new();
    }
    let found = |variable: Id, member: Option<u32>, pointer: Id| {
        let kind = kind_of(module, variable, member)?;
        Some(BuiltInUse {
            kind,
            variable,
            member,
            pointer,
        })
    };
    let (mut all, mut blocks) = (Vec::new(), SmallVec::<[Id; 2]>::new());
    for variable in &variables_in(module, |it| any_of!(it, StorageClass: Input Output)) {
        if let Some(whole) = found(variable.id, None, variable.id) {
            all.push(whole);
        }
        let is_struct = |&ty: &Id| {
            module
                .defining(ty)
                .is_some_and(|it| module.opcode(it) == Opcode::TypeStruct)
        };
        let first = variable
            .pointee
            .filter(is_struct)
            .and_then(|it| module.member_decoration(it, 0, Decoration::BuiltIn));
        if first.is_some_and(|it| it.value().is_some()) {
            blocks.push(variable.id);
        }
    }
    blocks.sort_unstable();
    let member_use = |inst: Inst| {
        blocks
            .binary_search(&module.get(inst).forwarded_pointer()?)
            .ok()?;
        let (pointer, block, indexes) = step(module, inst)?;
        found(
            block,
            Some(module.scalar(*indexes.first()?)?.bits() as u32),
            pointer,
        )
    };
    // Scanning the access chains is cheaper than building use lists, which most vertex shaders
    // would not need otherwise.
    for &opcode in AnyAccessChain::OPCODES
        .iter()
        .filter(|_| !blocks.is_empty())
    {
        for inst in module.with_opcode(opcode) {
            if let Some(member) = member_use(inst) {
                all.push(member);
            }
        }
    }
    all.sort_by_key(|it| (it.variable, it.member, module.defining(it.pointer)));
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn the_initializer_of_a_block_becomes_stores() {
        let source = "; own entry points
            OpEntryPoint Vertex %main \"main\" %vertex
            OpDecorate %block Block
            OpMemberDecorate %block 0 BuiltIn Position
            OpMemberDecorate %block 1 BuiltIn PointSize
            %float = OpTypeFloat 32
            %zero = OpConstant %float 0.0
            %two = OpConstant %float 2.0
            %vec4 = OpTypeVector %float 4
            %block = OpTypeStruct %vec4 %float
            %corner = OpConstantComposite %vec4 %two %two %two %two
            %initial = OpConstantComposite %block %corner %zero
            %to_block = OpTypePointer Output %block
            %vertex = OpVariable %to_block Output %initial
            %entry = OpLabel
            %copy = OpCopyObject %to_block %vertex
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn assumed_built_ins_become_private() {
        let source = "; own entry points
            OpCapability DrawParameters
            OpEntryPoint Vertex %main \"main\" %vertex %base
            OpDecorate %block Block
            OpMemberDecorate %block 0 BuiltIn Position
            OpMemberDecorate %block 1 BuiltIn PointSize
            OpDecorate %base BuiltIn BaseVertex
            %float = OpTypeFloat 32
            %one = OpConstant %uint 1
            %two = OpConstant %float 2.0
            %vec4 = OpTypeVector %float 4
            %block = OpTypeStruct %vec4 %float
            %to_block = OpTypePointer Output %block
            %to_float = OpTypePointer Output %float
            %to_uint = OpTypePointer Input %uint
            %vertex = OpVariable %to_block Output
            %base = OpVariable %to_uint Input
            %entry = OpLabel
            %first = OpLoad %uint %base
            %size = OpAccessChain %to_float %vertex %one
            OpStore %size %two
            OpReturn";
        let mut session = Session {
            assumptions: crate::Assumption::ALL.to_vec(),
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
    }
}

//! Finds the built-ins that naga sees, and drops those that an assumption of the host makes needless.

use spirv_nest::op::AnyAccessChain;
use spirv_nest::{BuiltIn, Decoration, Editor, Id, LiveModule, StorageClass};

use super::pointers::{Derived, step};
use super::support::assumption_against;
use super::{HostChange, Session};
use crate::PassError;

/// A built-in variable, or one access to a member of a block of built-ins.
pub(super) struct BuiltInUse {
    pub(super) kind: BuiltIn,
    pub(super) variable: Id,
    pub(super) member: Option<u32>,
    /// The variable itself, or the access chain that selects the member.
    pub(super) pointer: Id,
}

/// Replaces each needless built-in with a Private variable that starts as zero.
pub(super) fn drop_assumed(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    if session.options.assumptions.is_empty() {
        return Ok(());
    }
    for uses in all(editor).chunk_by(BuiltInUse::is_same_built_in) {
        let assumption =
            assumption_against(uses[0].kind).filter(|it| session.options.assumptions.contains(it));
        let Some((assumption, ty)) = assumption.zip(editor.pointee(uses[0].pointer)) else {
            continue;
        };
        let zero = editor.null(ty)?;
        let private = editor
            .globals()
            .add_variable(StorageClass::Private, ty, Some(zero))?;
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
        if !session.changes.contains(&HostChange::Assumed(assumption)) {
            session.changes.push(HostChange::Assumed(assumption));
        }
    }
    Ok(())
}

impl BuiltInUse {
    pub(super) fn is_same_built_in(&self, other: &Self) -> bool {
        (self.variable, self.member) == (other.variable, other.member)
    }
}

/// The built-in that a variable or one of its members is.
pub(super) fn kind_of(module: &LiveModule, variable: Id, member: Option<u32>) -> Option<BuiltIn> {
    let decoration = match member {
        Some(member) => {
            module.member_decoration(module.pointee(variable)?, member, Decoration::BuiltIn)
        }
        None => module.decoration(variable, Decoration::BuiltIn),
    };
    decoration?.value().map(BuiltIn)
}

/// The built-ins that naga sees, by variable and member: every variable, but of a block only the members
/// that are accessed.
pub(super) fn all(module: &LiveModule) -> Vec<BuiltInUse> {
    let found = |variable: Id, member: Option<u32>, pointer: Id| {
        let kind = kind_of(module, variable, member)?;
        Some(BuiltInUse {
            kind,
            variable,
            member,
            pointer,
        })
    };
    let variables = module
        .variables()
        .into_iter()
        .filter(|it| any_of!(it.class, StorageClass: Input Output));
    let mut variables: Vec<Id> = variables.map(|it| it.id).collect();
    let mut all: Vec<BuiltInUse> = variables
        .iter()
        .filter_map(|&id| found(id, None, id))
        .collect();
    variables.retain(|&id| kind_of(module, id, Some(0)).is_some());
    variables.sort_unstable();
    if !variables.is_empty() {
        // Scanning the access chains is cheaper than building use lists, which most vertex shaders
        // would not need otherwise.
        all.extend(
            module
                .find(AnyAccessChain::OPCODES)
                .into_iter()
                .filter_map(|inst| {
                    variables
                        .binary_search(&module.get(inst).forwarded_pointer()?)
                        .ok()?;
                    let (pointer, block, indexes) = step(module, inst)?;
                    found(
                        block,
                        Some(module.scalar(*indexes.first()?)?.bits() as u32),
                        pointer,
                    )
                }),
        );
    }
    all.sort_by_key(|it| (it.variable, it.member));
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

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
        let mut session = Session::default();
        session.options.assumptions = crate::Assumption::ALL.to_vec();
        assert_effect!(source, &mut session, PASSES);
    }
}

//! Clustered reductions, and the scans that WGSL lacks, which are all but those of sums and products.
//!
//! Both double a **block** of invocations in each step. Every active invocation holds the total of its block, and
//! fetches that of the **sibling** block, with which its own is joined next. An inactive invocation holds nothing, so
//! a ballot finds one that is active in the sibling block, if there is any.

use spirv_nest::{
    BuiltIn, Capability, Cursor, Editor, Glsl, GroupOperation, Id, Inst, Opcode, Type,
};

use super::ballots::bits_from;
use super::{MAX_SUBGROUP_SIZE, load_before};
use crate::lower::Session;
use crate::lower::code::{Formula, Numbers, Result, helper, ill_typed, replace};
use crate::lower::composites::select;

const REDUCTIONS: &[Opcode] = opcodes![
    GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin
    GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax
    GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
];

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    for inst in editor.find(REDUCTIONS) {
        let (instruction, opcode) = (editor.get(inst), editor.opcode(inst));
        let &[scope, operation, value, ref cluster @ ..] = instruction.operand_words() else {
            continue;
        };
        let has_scans = any_of!(opcode, Opcode: GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul);
        let size = match (GroupOperation(operation), cluster) {
            (GroupOperation::ClusteredReduce, &[size]) => editor
                .scalar(Id(size))
                .ok_or_else(|| ill_typed(Id(size)))?
                .bits(),
            (GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan, _) if !has_scans => {
                MAX_SUBGROUP_SIZE
            }
            _ => continue,
        };
        let reduction = Reduction {
            opcode,
            scope: Id(scope),
            operation: GroupOperation(operation),
            value: Id(value),
        };
        session.require_room(editor, "clustered reductions and scans")?;
        reduction.replace(editor, session, inst, size.min(MAX_SUBGROUP_SIZE) as u32)?;
    }
    Ok(())
}

struct Reduction {
    opcode: Opcode,
    scope: Id,
    operation: GroupOperation,
    value: Id,
}

impl Reduction {
    /// Replaces `inst` with the steps up to blocks of `size` invocations.
    fn replace(
        &self,
        editor: &mut Editor<'_>,
        session: &mut Session,
        inst: Inst,
        size: u32,
    ) -> Result<()> {
        editor
            .globals()
            .add_capability(Capability::GroupNonUniformBallot);
        editor
            .globals()
            .add_capability(Capability::GroupNonUniformShuffle);
        let (ty, uint, boolean) = (
            editor.type_id_of(self.value)?,
            editor.uint_type()?,
            editor.bool_type()?,
        );
        let uvec4 = editor.type_id(Type::Vector {
            element: uint,
            count: 4,
        })?;
        let params = [
            ("active_lanes", uvec4),
            ("lane", uint),
            ("block_size", uint),
        ];
        let finder = helper(
            (editor, session),
            "lane_in_sibling_block",
            uint,
            &params,
            |code, it| in_sibling_block(code, it[0], it[1], it[2]),
        )?;
        let own = load_before((editor, session), inst, BuiltIn::SubgroupLocalInvocationId)?;
        replace(editor, inst, |code| {
            let yes = code.constant_with_bits(boolean, 1)?;
            let active = code
                .ins()
                .group_non_uniform_ballot(uvec4, self.scope, yes)?;
            let mut total = self.value;
            let mut prefix = match self.operation {
                GroupOperation::InclusiveScan => Some(self.value),
                GroupOperation::ExclusiveScan => Some(self.identity(code, ty)?),
                _ => None,
            };
            for block in (0..size.max(1).ilog2()).map(|it| 1 << it) {
                let block = code.uint(block)?;
                let source = code
                    .ins()
                    .function_call(uint, finder, &[active, own, block])?;
                let sibling = code
                    .ins()
                    .group_non_uniform_shuffle(ty, self.scope, total, source)?;
                let mut join_if = |comparison: Opcode, old: Id| {
                    let (joins, joined) = (
                        code.test(comparison, &[source, own])?,
                        self.combine(code, [old, sibling])?,
                    );
                    select(code, ty, joins, [joined, old])
                };
                total = join_if(Opcode::INotEqual, total)?;
                prefix = prefix
                    .map(|it| join_if(Opcode::ULessThan, it))
                    .transpose()?;
            }
            Ok(prefix.unwrap_or(total))
        })
    }

    fn combine(&self, code: &mut Cursor<'_>, values: [Id; 2]) -> Result {
        match self.opcode {
            Opcode::GroupNonUniformIAdd => code.apply(Opcode::IAdd, &values),
            Opcode::GroupNonUniformFAdd => code.apply(Opcode::FAdd, &values),
            Opcode::GroupNonUniformIMul => code.apply(Opcode::IMul, &values),
            Opcode::GroupNonUniformFMul => code.apply(Opcode::FMul, &values),
            Opcode::GroupNonUniformSMin => code.call(Glsl::SMin, &values),
            Opcode::GroupNonUniformUMin => code.call(Glsl::UMin, &values),
            Opcode::GroupNonUniformFMin => code.call(Glsl::NMin, &values),
            Opcode::GroupNonUniformSMax => code.call(Glsl::SMax, &values),
            Opcode::GroupNonUniformUMax => code.call(Glsl::UMax, &values),
            Opcode::GroupNonUniformFMax => code.call(Glsl::NMax, &values),
            Opcode::GroupNonUniformBitwiseAnd => code.apply(Opcode::BitwiseAnd, &values),
            Opcode::GroupNonUniformBitwiseOr => code.apply(Opcode::BitwiseOr, &values),
            _ => code.apply(Opcode::BitwiseXor, &values),
        }
    }

    /// What an exclusive scan gives to the first invocation.
    fn identity(&self, code: &mut Cursor<'_>, ty: Id) -> Result {
        let sign_bit = 1 << (code.width(ty)? - 1);
        match self.opcode {
            Opcode::GroupNonUniformFMin => code.float_like(self.value, f64::INFINITY),
            Opcode::GroupNonUniformFMax => code.float_like(self.value, f64::NEG_INFINITY),
            Opcode::GroupNonUniformSMin => code.bits_like(self.value, sign_bit - 1),
            Opcode::GroupNonUniformSMax => code.bits_like(self.value, sign_bit),
            Opcode::GroupNonUniformUMin | Opcode::GroupNonUniformBitwiseAnd => {
                code.bits_like(self.value, u64::MAX)
            }
            _ => code.bits_like(self.value, 0),
        }
    }
}

/// The first active invocation in the sibling of the block that holds `own`, or else `own`.
fn in_sibling_block(code: &mut Cursor<'_>, active: Id, own: Id, size: Id) -> Result {
    let (opposite, within) = (
        code.apply(Opcode::BitwiseXor, &[own, size])?,
        code.apply(Opcode::UMod, &[own, size])?,
    );
    let start = code.apply(Opcode::ISub, &[opposite, within])?;
    // A block of 64 spans two words. The second is searched if the first is empty.
    let (low, skipped) = (
        bits_from(code, active, start)?,
        code.apply_to(Opcode::UDiv, size, 64)?,
    );
    let (is_empty, skipped) = (
        code.test_against(Opcode::IEqual, low, 0)?,
        code.apply_to(Opcode::IMul, skipped, 32)?,
    );
    let second = code.apply(Opcode::IAdd, &[start, skipped])?;
    let start = code.choose(is_empty, second, start)?;

    let bits = bits_from(code, active, start)?;
    // Without any bit, the distance is the largest word.
    let distance = code.call(Glsl::FindILsb, &[bits])?;
    let (is_inside, found) = (
        code.test(Opcode::ULessThan, &[distance, size])?,
        code.apply(Opcode::IAdd, &[start, distance])?,
    );
    code.choose(is_inside, found, own)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_cluster_of_two_takes_one_step() {
        let source = "OpCapability GroupNonUniformClustered
            %two = OpConstant %uint 2
            %subgroup = OpConstant %uint 3
            %entry = OpLabel
            %sum = OpGroupNonUniformIAdd %uint %subgroup !3 %n %two
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}

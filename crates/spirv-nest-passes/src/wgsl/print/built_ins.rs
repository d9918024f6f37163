//! The built-in inputs and outputs that WGSL has.

use spirv_nest::{BuiltIn, Decoration, ExecutionModel, Id, Opcode, StorageClass, Type, Variable};

use super::outline::Step;
use super::text::Expr;
use super::values::Plan;
use super::{Printer, Result};
use crate::lower::built_ins::assumption_against;
use crate::lower::ill_typed;
use crate::wgsl::subset::lacks;

/// The name of a built-in in WGSL, and its type. An empty type is that of its variable.
type Spelling = (&'static str, &'static str);

impl<'m> Printer<'m, '_> {
    /// Spells a built-in, and notes what it needs. `None` after an obstacle.
    pub(super) fn built_in(
        &mut self,
        kind: BuiltIn,
        model: ExecutionModel,
        is_input: bool,
    ) -> Option<Spelling> {
        let is_fragment = model == ExecutionModel::Fragment;
        let what = || format!("the built-in {kind}");
        let spelling = match kind {
            BuiltIn::Position if !is_input => ("position", "vec4f"),
            BuiltIn::FragCoord => ("position", "vec4f"),
            BuiltIn::VertexIndex => ("vertex_index", "u32"),
            BuiltIn::InstanceIndex => ("instance_index", "u32"),
            BuiltIn::FrontFacing => ("front_facing", "bool"),
            BuiltIn::FragDepth => ("frag_depth", "f32"),
            BuiltIn::SampleId => ("sample_index", "u32"),
            BuiltIn::SampleMask => ("sample_mask", "u32"),
            BuiltIn::LocalInvocationId => ("local_invocation_id", "vec3u"),
            BuiltIn::LocalInvocationIndex => ("local_invocation_index", "u32"),
            BuiltIn::GlobalInvocationId => ("global_invocation_id", "vec3u"),
            BuiltIn::WorkgroupId => ("workgroup_id", "vec3u"),
            BuiltIn::NumWorkgroups => ("num_workgroups", "vec3u"),
            BuiltIn::SubgroupSize if model != ExecutionModel::Vertex => ("subgroup_size", "u32"),
            BuiltIn::SubgroupLocalInvocationId if model != ExecutionModel::Vertex => {
                ("subgroup_invocation_id", "u32")
            }
            BuiltIn::SubgroupId => ("subgroup_id", "u32"),
            BuiltIn::NumSubgroups => ("num_subgroups", "u32"),
            BuiltIn::ClipDistance if !is_input => {
                self.require("clip-distances", Some("clip_distances"));
                ("clip_distances", "")
            }
            BuiltIn::PrimitiveId if is_fragment => {
                self.require("primitive-index", Some("primitive_index"));
                ("primitive_index", "u32")
            }
            BuiltIn::ViewIndex => {
                self.require_wgpu(what(), "multiview", None);
                ("view_index", "u32")
            }
            BuiltIn::DrawIndex => {
                self.require_wgpu(what(), "shader-draw-index", Some("draw_index"));
                ("draw_index", "u32")
            }
            BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => {
                self.require_wgpu(what(), "shader-barycentrics", None);
                (
                    if kind == BuiltIn::BaryCoordKHR {
                        "barycentric"
                    } else {
                        "barycentric_no_perspective"
                    },
                    "vec3f",
                )
            }
            _ => {
                let direction = if is_input && kind == BuiltIn::ClipDistance {
                    " as an input"
                } else {
                    ""
                };
                let cause = lacks(format_args!("{}{direction}", what()));
                self.session
                    .found
                    .push((cause, assumption_against(kind), self.subject));
                return None;
            }
        };
        if spelling.0.contains("subgroup") {
            self.require_subgroups();
        }
        Some(spelling)
    }

    /// The built-in that a variable or one of its members is.
    pub(super) fn kind_of(&self, variable: Variable, member: Option<u32>) -> Option<BuiltIn> {
        let decoration = match member {
            Some(member) => {
                self.module
                    .member_decoration(variable.pointee?, member, Decoration::BuiltIn)
            }
            None => self.module.decoration(variable.id, Decoration::BuiltIn),
        };
        decoration?.value().map(BuiltIn)
    }

    pub(super) fn is_built_in_block(&self, variable: Variable) -> bool {
        any_of!(variable.class, StorageClass: Input Output)
            && matches!(
                variable.pointee.and_then(|it| self.module.ty(it)),
                Some(Type::Struct { .. })
            )
            && self.kind_of(variable, Some(0)).is_some()
    }

    /// The members of a block of built-ins that the text uses, ascending.
    pub(super) fn used_members(&self, block: Id) -> Vec<u32> {
        let member = |step: &Step<'m>| match *step {
            Step::Code(chain) if any_of!(chain.opcode(), Opcode: AccessChain InBoundsAccessChain) => {
                match *chain.operand_words() {
                    [base, index, ..]
                        if base == block.0
                            && self.values[chain.result_id()?].plan != Plan::Dead =>
                    {
                        Some(self.module.scalar(Id(index))?.bits() as u32)
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        let mut members: Vec<u32> = self.outline.steps.iter().filter_map(member).collect();
        members.sort_unstable();
        members.dedup();
        members
    }

    /// Declares a variable for each member of a block of built-ins that the text uses.
    pub(super) fn declare_members(&mut self, block: Variable, is_global: bool) -> Result<()> {
        let ty = block.pointee.ok_or_else(|| ill_typed(block.id))?;
        for member in self.used_members(block.id) {
            let held = self
                .module
                .ty(ty)
                .and_then(|it| it.part(member as usize))
                .ok_or_else(|| ill_typed(block.id))?;
            let wish = self
                .member_name_of(ty, member)
                .or_else(|| Some(self.kind_of(block, Some(member))?.to_string().into()));

            let held = self.type_name(held)?;
            let name = if is_global {
                let name = Expr {
                    is_dynamic: true,
                    ..self.global(wish, || "built_in".into())
                };
                self.declare_global("private", name, held, None)?;
                name
            } else {
                let name = self.local(wish);
                self.lines.declare("var", name, Some(held), None);
                name
            };
            self.built_in_members.insert((block.id, member), name);
        }
        Ok(())
    }
}

//! The attributes of an entry point, and what its stage does not allow.

use spirv_nest::{
    BuiltIn, EntryPoint, ExecutionMode, ExecutionModel, Extent, StorageClass, Type, Variable,
};

use super::entry_points::Side;
use super::text::{Expr, Precedence, join};
use super::{Effects, Printer, Result, Workgroup};
use crate::PassError;
use crate::wgsl::subset::{has_mode, lacks};

/// naga refuses a workgroup that is wider than this.
const MAX_EXTENT: u32 = 1 << 14;

impl<'m> Printer<'m, '_> {
    /// The attributes of an entry point, and what it needs of a workgroup.
    pub(super) fn stage_attributes(
        &mut self,
        entry_point: EntryPoint<'m>,
        variables: &[Variable],
        effects: Effects,
        [inputs, outputs]: [&Side; 2],
    ) -> Result<(Expr, Option<Workgroup>)> {
        let mut tests_early = false;
        for mode in entry_point.modes().map(|it| it.kind()) {
            tests_early |= mode == ExecutionMode::EarlyFragmentTests;
            if !has_mode(mode) {
                self.refuse(lacks(format_args!("the execution mode {mode}")));
            }
        }
        if variables
            .iter()
            .filter(|it| it.class == StorageClass::PushConstant)
            .count()
            > 1
        {
            self.refuse("two blocks of push constants in one entry point, which Vulkan forbids");
        }
        let model = entry_point.model();
        let forbidden = match model {
            ExecutionModel::Vertex => Effects::TANGLED | Effects::DISCARDS,
            ExecutionModel::Fragment => Effects::BARRIER,
            _ => Effects::DERIVATIVE | Effects::DISCARDS,
        };
        for (effect, what) in [
            (Effects::DERIVATIVE, "derivatives"),
            (Effects::SUBGROUP, "subgroup operations"),
            (Effects::BARRIER, "barriers"),
            (Effects::DISCARDS, "discards"),
        ] {
            if (effects & forbidden).contains(effect) {
                self.refuse(lacks(format_args!("{what} in the stage {model}")));
            }
        }
        match model {
            ExecutionModel::Vertex => return Ok((join!(self.text; "@vertex"), None)),
            ExecutionModel::Fragment => {}
            _ => {
                return self
                    .compute_attributes(entry_point, variables, inputs)
                    .map(|it| (it.0, Some(it.1)));
            }
        }
        // The atomics of a helper invocation have no effect, so a loop that waits for one would never end.
        if effects.contains(Effects::SPINS) {
            self.refuse("an atomic that needs a loop in WGSL, in a fragment shader, whose helper invocations might never leave it");
        }
        // Without any of these, nobody can tell when the tests run.
        let shows_order = effects.intersects(Effects::WRITES_RESOURCE | Effects::DISCARDS)
            || !outputs.built_ins.is_empty();
        if tests_early && shows_order {
            let what = "early fragment tests in a shader that discards, or writes a resource, its depth or its sample mask";
            self.require_wgpu(what, "shader-early-depth-test", None);
            return Ok((join!(self.text; "@fragment @early_depth_test(force)"), None));
        }
        Ok((join!(self.text; "@fragment"), None))
    }

    fn compute_attributes(
        &mut self,
        entry_point: EntryPoint<'m>,
        variables: &[Variable],
        inputs: &Side,
    ) -> Result<(Expr, Workgroup)> {
        let size = entry_point
            .workgroup_size()
            .filter(|it| !it.contains(&Extent::Fixed(0)));
        let size = size.ok_or_else(|| {
            PassError::Unfit(
                "the module is invalid: a compute entry point has no workgroup size".into(),
            )
        })?;
        let count = size
            .iter()
            .rposition(|&it| it != Extent::Fixed(1))
            .map_or(1, |it| it + 1);
        let needs_line = inputs
            .built_ins
            .iter()
            .find(|&&it| any_of!(it, BuiltIn: SubgroupId SubgroupLocalInvocationId));
        if let Some(kind) = needs_line.filter(|_| count > 1 && !self.is_standard()) {
            self.refuse(format!("{kind} in a workgroup of more than one dimension, which naga refuses; `--for webgpu` would help"));
        }
        let mut arguments = Vec::new();
        for &extent in &size[..count] {
            arguments.push(match extent {
                Extent::Fixed(MAX_EXTENT..) => self.refuse(format!("a workgroup size of {MAX_EXTENT} or more, which no device has")),
                Extent::Fixed(size) => join!(self.text; size),
                Extent::Specializable { constant, component: None } => {
                    let (value, is_signed) = (self.value(constant)?, self.shape_of(constant)?.scalar == "i32");
                    if is_signed { self.text.call("u32", &[value]) } else { value }
                }
                _ => self.refuse("a workgroup size that an operation on vectors computes; `--constant` would help"),
            });
        }
        let mut sizes = Vec::new();
        for held in variables
            .iter()
            .filter(|it| it.class == StorageClass::Workgroup)
            .filter_map(|it| it.pointee)
        {
            let factor = match self.module.ty(held) {
                Some(Type::Array { length, .. }) if self.module.scalar(length).is_none() => {
                    Extent::Specializable {
                        constant: length,
                        component: None,
                    }
                }
                _ => Extent::Fixed(1),
            };
            sizes.push((self.spell(held)?.size, factor));
        }
        let attribute = self.text.call("@workgroup_size", &arguments);
        Ok((
            join!(self.text, Precedence::Primary; "@compute ", attribute),
            Workgroup {
                size,
                variables: sizes,
            },
        ))
    }
}

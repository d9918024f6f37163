//! The built-ins that counting lanes needs, copied into Private variables that any function can read.

use std::collections::{BTreeSet, HashMap};

use spirv_nest::{
    BuiltIn, Capability, Decoration, EditError, EntryPoint, ExecutionModel, FunctionEditor, Id,
    Module, Opcode, Place, RegionTree, StorageClass,
};

use super::counting::LaneState;
use super::interruptions::repacks;
use crate::cursor::{Cursor, entry_label, instructions};

/// The memory operand `Volatile`.
const VOLATILE: u32 = 1;

/// Keeps the [`LaneState`] up to date.
pub(super) struct LaneTracker<'m> {
    state: LaneState,
    /// The entry points that start in each function.
    entry_points: HashMap<Id, Vec<EntryPoint<'m>>>,
    /// The `SubgroupSize` variables of the ray tracing stages.
    ray_sizes: BTreeSet<Id>,
    has_vulkan_model: bool,
}

impl<'m> LaneTracker<'m> {
    pub(super) fn new(module: &'m Module<'_>, state: LaneState) -> Self {
        let mut entry_points: HashMap<Id, Vec<_>> = HashMap::new();
        for entry_point in module.entry_points() {
            (entry_points.entry(entry_point.function()).or_default()).push(entry_point);
        }
        let of_rays = module.entry_points().filter(|it| may_repack(it.model()));
        Self {
            state,
            entry_points,
            ray_sizes: of_rays
                .filter_map(|it| listed(module, it, BuiltIn::SubgroupSize))
                .collect(),
            has_vulkan_model: (module.capabilities()).any(|it| it == Capability::VulkanMemoryModel),
        }
    }

    /// Sets the state at the start of an entry point, and again wherever it can change.
    pub(super) fn track(
        &mut self,
        edit: &mut FunctionEditor<'_>,
        tree: &RegionTree<'_>,
    ) -> Result<(), EditError> {
        let (function, module) = (tree.function(), tree.function().module());
        let entry_points = self.entry_points.remove(&function.id()).unwrap_or_default();
        let own = |kind: BuiltIn| entry_points.iter().find_map(|&it| listed(module, it, kind));
        let is_fragment = (entry_points.iter()).any(|it| it.model() == ExecutionModel::Fragment);
        let mut size = own(BuiltIn::SubgroupSize);
        let mut cursor = Cursor::new(edit, module, Place::Start(entry_label(function)));
        if entry_points.iter().any(|it| may_repack(it.model())) {
            let variable = size.map_or_else(|| self.ray_size(&mut cursor), Ok)?;
            self.copy_size(&mut cursor, *size.insert(variable), true)?;
        } else if !entry_points.is_empty() {
            let variable = size.map_or_else(|| add_size(&mut cursor, is_fragment), Ok)?;
            self.copy_size(&mut cursor, variable, false)?;
        }
        if is_fragment {
            self.copy_helper(&mut cursor, own(BuiltIn::HelperInvocation))?;
        }
        for instruction in instructions(tree) {
            let mut cursor = Cursor::new(edit, module, Place::After(instruction));
            if instruction.opcode() == Opcode::DemoteToHelperInvocation {
                let zero = cursor.uint(0)?;
                cursor.store(self.state.is_counted, zero)?;
            }
            // An entry point may list a built-in only once. So if the stages have several variables, a
            // function that they share can read none of them, and keeps the size that was read last.
            if repacks(instruction.opcode()) && (size.is_some() || self.ray_sizes.len() <= 1) {
                let variable = size.map_or_else(|| self.ray_size(&mut cursor), Ok)?;
                self.copy_size(&mut cursor, variable, true)?;
            }
        }
        Ok(())
    }

    /// Gets or makes a `SubgroupSize` variable for the ray tracing stages.
    fn ray_size(&mut self, cursor: &mut Cursor<'_, '_>) -> Result<Id, EditError> {
        let first = self.ray_sizes.first().copied();
        let variable = first.map_or_else(|| add_size(cursor, false), Ok)?;
        self.ray_sizes.insert(variable);
        Ok(variable)
    }

    fn copy_size(
        &self,
        cursor: &mut Cursor<'_, '_>,
        variable: Id,
        is_volatile: bool,
    ) -> Result<(), EditError> {
        let uint = cursor.uint_type()?;
        let ty = crate::types::pointee(cursor.module, variable).unwrap_or(uint);
        let mut size = self.load(cursor, variable, ty, is_volatile)?;
        if ty != uint {
            size = cursor.compute(Opcode::Bitcast, uint, &[size])?;
        }
        cursor.store(self.state.subgroup_size, size)
    }

    /// `own` is the entry point's `HelperInvocation` variable.
    fn copy_helper(&self, cursor: &mut Cursor<'_, '_>, own: Option<Id>) -> Result<(), EditError> {
        let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
        let variable =
            own.map_or_else(|| add_input(cursor, BuiltIn::HelperInvocation, boolean), Ok)?;
        // Since SPIR-V 1.6 a demotion changes this built-in.
        let is_volatile = own.is_none() && cursor.module.version() >= (1, 6);
        let is_helper = self.load(cursor, variable, boolean, is_volatile)?;
        let operands = [is_helper, cursor.uint(0)?, cursor.uint(1)?];
        let is_counted = cursor.compute(Opcode::Select, uint, &operands)?;
        cursor.store(self.state.is_counted, is_counted)
    }

    /// Under the Vulkan memory model a load is volatile by its operand, and otherwise by a decoration of
    /// its variable (VUID-StandaloneSpirv-VulkanMemoryModel-04678 and 04679).
    fn load(
        &self,
        cursor: &mut Cursor<'_, '_>,
        variable: Id,
        ty: Id,
        is_volatile: bool,
    ) -> Result<Id, EditError> {
        let mut operands = vec![variable.0];
        match (is_volatile, self.has_vulkan_model) {
            (true, true) => operands.push(VOLATILE),
            (true, false) => {
                (cursor.edit.globals()).decorate(variable, Decoration::Volatile, &[])?
            }
            (false, _) => {}
        }
        cursor
            .edit
            .compute(cursor.place, Opcode::Load, ty, &operands)
    }
}

/// Whether an invocation of this stage can move to another subgroup.
fn may_repack(model: ExecutionModel) -> bool {
    any_of!(model, ExecutionModel: RayGenerationKHR ClosestHitKHR MissKHR IntersectionKHR CallableKHR)
}

/// The variable of the entry point's interface that has this built-in.
fn listed(module: &Module<'_>, entry_point: EntryPoint<'_>, kind: BuiltIn) -> Option<Id> {
    entry_point.interface().iter().find(|&id| {
        (module.decoration(id, Decoration::BuiltIn)).is_some_and(|it| it.value() == Some(kind.0))
    })
}

fn add_size(cursor: &mut Cursor<'_, '_>, is_fragment: bool) -> Result<Id, EditError> {
    let uint = cursor.uint_type()?;
    let variable = add_input(cursor, BuiltIn::SubgroupSize, uint)?;
    if is_fragment {
        (cursor.edit.globals()).decorate(variable, Decoration::Flat, &[])?;
    }
    Ok(variable)
}

fn add_input(cursor: &mut Cursor<'_, '_>, kind: BuiltIn, ty: Id) -> Result<Id, EditError> {
    let mut globals = cursor.edit.globals();
    let variable = globals.add_variable(StorageClass::Input, ty, None)?;
    globals.decorate(variable, Decoration::BuiltIn, &[kind.0])?;
    Ok(variable)
}

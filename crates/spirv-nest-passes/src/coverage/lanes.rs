//! The built-ins that counting lanes needs, copied into Private variables that any function can read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use spirv_nest::op::MemoryOperands;
use spirv_nest::{
    BuiltIn, Capability, Cursor, Decoration, EditError, Editor, Entry, ExecutionModel, Id,
    LiveModule, MemoryAccess, Opcode, Place, StorageClass,
};

use super::counting::LaneState;
use super::instrument::Instrumenting;
use super::interruptions::REPACKING;
use crate::PassError;

/// Sets the [`LaneState`] at the start of each entry point, and again wherever it can change.
///
/// This pass runs after the counters are placed. Where both insert code at the same place, this
/// pass's code therefore comes first.
pub(super) fn track(editor: &mut Editor<'_>, job: &mut Instrumenting) -> Result<(), PassError> {
    let Some(state) = job.lanes else {
        return Ok(());
    };
    let mut tracker = Tracker {
        state,
        own_sizes: HashMap::new(),
        ray_sizes: BTreeSet::new(),
        has_vulkan_model: editor.has_capability(Capability::VulkanMemoryModel),
    };
    let mut by_function: BTreeMap<Id, Vec<Entry>> = BTreeMap::new();
    for entry in editor.entry_points() {
        if may_repack(entry.model) {
            (tracker.ray_sizes).extend(listed(editor, &entry, BuiltIn::SubgroupSize));
        }
        by_function.entry(entry.function).or_default().push(entry);
    }
    for (function, entries) in by_function {
        if let Some(label) = editor.entry_label(function) {
            tracker.start(&mut editor.at(Place::Start(label))?, function, &entries)?;
        }
    }
    for demotion in editor.find(&[Opcode::DemoteToHelperInvocation]) {
        let zero = editor.uint(0)?;
        (editor.after(demotion)?.ins()).store(state.is_counted, zero, MemoryOperands::NONE)?;
    }
    for inst in editor.find(REPACKING) {
        let own = (editor.function_of(inst)).and_then(|it| tracker.own_sizes.get(&it).copied());
        // An entry point may list a built-in only once. So if the stages have several
        // `SubgroupSize` variables, a function that they share can read none of them, and keeps the
        // size that was read last.
        if own.is_some() || tracker.ray_sizes.len() <= 1 {
            let mut cursor = editor.after(inst)?;
            let variable = own.map_or_else(|| tracker.ray_size(&mut cursor), Ok)?;
            tracker.copy_size(&mut cursor, variable, true)?;
        }
    }
    Ok(())
}

struct Tracker {
    state: LaneState,
    /// For each entry function: the `SubgroupSize` variable that its entry point lists.
    own_sizes: HashMap<Id, Id>,
    /// The `SubgroupSize` variables of the ray tracing stages.
    ray_sizes: BTreeSet<Id>,
    has_vulkan_model: bool,
}

impl Tracker {
    /// Sets the state at the start of `function`, which is the function of the entry points
    /// `entries`.
    fn start(
        &mut self,
        cursor: &mut Cursor<'_>,
        function: Id,
        entries: &[Entry],
    ) -> Result<(), EditError> {
        let [size, helper] = [BuiltIn::SubgroupSize, BuiltIn::HelperInvocation]
            .map(|kind| entries.iter().find_map(|it| listed(cursor, it, kind)));
        let is_fragment = entries
            .iter()
            .any(|it| it.model == ExecutionModel::Fragment);
        let is_ray = entries.iter().any(|it| may_repack(it.model));
        let variable = match size {
            Some(variable) => variable,
            None if is_ray => self.ray_size(cursor)?,
            None => add_size(cursor, is_fragment)?,
        };
        if is_ray || size.is_some() {
            self.own_sizes.insert(function, variable);
        }
        self.copy_size(cursor, variable, is_ray)?;
        if is_fragment {
            self.copy_helper(cursor, helper)?;
        }
        Ok(())
    }

    /// Gets or makes a `SubgroupSize` variable for the ray tracing stages.
    fn ray_size(&mut self, cursor: &mut Cursor<'_>) -> Result<Id, EditError> {
        let first = self.ray_sizes.first().copied();
        let variable = first.map_or_else(|| add_size(cursor, false), Ok)?;
        self.ray_sizes.insert(variable);
        Ok(variable)
    }

    fn copy_size(
        &self,
        cursor: &mut Cursor<'_>,
        variable: Id,
        is_volatile: bool,
    ) -> Result<(), EditError> {
        let uint = cursor.uint_type()?;
        let ty = cursor.pointee(variable).unwrap_or(uint);
        let mut size = self.load(cursor, variable, ty, is_volatile)?;
        if ty != uint {
            size = cursor.ins().bitcast(uint, size)?;
        }
        (cursor
            .ins()
            .store(self.state.subgroup_size, size, MemoryOperands::NONE))
        .map(drop)
    }

    /// Notes whether the invocation is a helper. `own` is the entry point's `HelperInvocation` variable.
    fn copy_helper(&self, cursor: &mut Cursor<'_>, own: Option<Id>) -> Result<(), EditError> {
        let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
        let variable =
            own.map_or_else(|| add_input(cursor, BuiltIn::HelperInvocation, boolean), Ok)?;
        // Since SPIR-V 1.6 a demotion changes this built-in.
        let is_volatile = own.is_none() && cursor.version() >= (1, 6);
        let is_helper = self.load(cursor, variable, boolean, is_volatile)?;
        let (zero, one) = (cursor.uint(0)?, cursor.uint(1)?);
        let is_counted = cursor.ins().select(uint, is_helper, zero, one)?;
        (cursor
            .ins()
            .store(self.state.is_counted, is_counted, MemoryOperands::NONE))
        .map(drop)
    }

    /// Under the Vulkan memory model a load is volatile by its operand, and otherwise by a decoration of
    /// its variable (VUID-StandaloneSpirv-VulkanMemoryModel-04678 and 04679).
    fn load(
        &self,
        cursor: &mut Cursor<'_>,
        variable: Id,
        ty: Id,
        is_volatile: bool,
    ) -> Result<Id, EditError> {
        let mut access = MemoryOperands::NONE;
        match (is_volatile, self.has_vulkan_model) {
            (true, true) => access = access.with(MemoryAccess::Volatile, &[]),
            (true, false) if !cursor.is_decorated(variable, Decoration::Volatile) => {
                (cursor.globals()).decorate(variable, Decoration::Volatile, &[])?;
            }
            _ => {}
        }
        cursor.ins().load(ty, variable, access)
    }
}

/// Whether an invocation of this stage can move to another subgroup.
fn may_repack(model: ExecutionModel) -> bool {
    any_of!(model, ExecutionModel: RayGenerationKHR ClosestHitKHR MissKHR IntersectionKHR CallableKHR)
}

/// The variable of the entry point's interface that has this built-in.
fn listed(module: &LiveModule, entry: &Entry, kind: BuiltIn) -> Option<Id> {
    entry.interface.iter().copied().find(|&id| {
        (module.decoration(id, Decoration::BuiltIn)).is_some_and(|it| it.value() == Some(kind.0))
    })
}

fn add_size(cursor: &mut Cursor<'_>, is_fragment: bool) -> Result<Id, EditError> {
    let uint = cursor.uint_type()?;
    let variable = add_input(cursor, BuiltIn::SubgroupSize, uint)?;
    if is_fragment {
        cursor.globals().decorate(variable, Decoration::Flat, &[])?;
    }
    Ok(variable)
}

fn add_input(cursor: &mut Cursor<'_>, kind: BuiltIn, ty: Id) -> Result<Id, EditError> {
    let mut globals = cursor.globals();
    let variable = globals.add_variable(StorageClass::Input, ty, None)?;
    globals.decorate(variable, Decoration::BuiltIn, &[kind.0])?;
    Ok(variable)
}

#[cfg(test)]
mod tests {
    use super::super::instrument::{InstrumentOptions, Instrumenting, PASSES};
    use crate::snapshot::assert_effect;

    #[test]
    fn the_lane_state_is_set_before_each_counter() {
        let source = "; own entry points
            OpCapability DemoteToHelperInvocation
            OpExtension \"SPV_EXT_demote_to_helper_invocation\"
            OpEntryPoint Fragment %main \"main\"
            OpExecutionMode %main OriginUpperLeft
            %entry = OpLabel
            OpDemoteToHelperInvocation
            OpReturn";
        let mut options = InstrumentOptions::new(0, 0);
        options.lanes = true;
        assert_effect!(source, &mut Instrumenting::new(options), PASSES);
    }
}

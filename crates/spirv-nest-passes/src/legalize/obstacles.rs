//! Reports what is left after all passes that naga refuses, or would silently get wrong.

use std::collections::{BTreeSet, HashSet};

use spirv_nest::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, Id, LiveModule, Module, Opcode,
    StorageClass, Type, op,
};

use super::support::{self, changes, lacks};
use super::{instructions, varyings};
use crate::lower::bindings::{self, Binding, Count, describe};
use crate::lower::built_ins::{self, BuiltInUse};
use crate::lower::obstacles::{Found, is_webgpu_stage};
use crate::lower::sampling::{COMPARING, FILTERING, handles_used_by};
use crate::lower::{ATOMICS, Dialect, Session};

/// Records an obstacle for each stage that wgpu lacks. The other obstacles of such a module are not worth
/// reporting.
pub(super) fn refuse_stages(module: &Module<'_>, session: &mut Session) {
    for entry_point in module
        .entry_points()
        .filter(|it| !is_webgpu_stage(it.model()))
    {
        let cause = lacks(format_args!("the stage {}", entry_point.model()));
        session.refuse(cause, Some(entry_point.function()));
    }
}

/// Notes each obstacle in the edited `module`.
pub(super) fn survey(module: &LiveModule, bindings: &[Binding], session: &mut Session) {
    let mut survey = Survey {
        module,
        found: &mut session.found,
    };
    survey.code();
    survey.declarations();
    survey.interfaces();
    survey.variables();
    survey.bindings(bindings);
}

struct Survey<'m> {
    module: &'m LiveModule,
    found: &'m mut Vec<Found>,
}

impl Survey<'_> {
    fn note(&mut self, cause: String, subject: Option<Id>) {
        self.found.push((cause, None, subject));
    }

    fn code(&mut self) {
        let module = self.module;
        for (inst, cause) in instructions::refused(module) {
            let subject =
                (module.get(inst).result_id()).or_else(|| module.used_ids(inst).first().copied());
            self.note(cause, subject.or_else(|| module.label_of(inst)));
        }
        for size in instructions::layer_counts(module) {
            self.note(
                lacks("the number of layers in an array texture's size"),
                Some(size),
            );
        }
    }

    fn declarations(&mut self) {
        let module = self.module;
        for (import, name) in module
            .imports()
            .filter(|it| it.1 != "GLSL.std.450" && !it.1.starts_with("NonSemantic."))
        {
            self.note(
                lacks(format_args!("the instructions of {}", name.escape_debug())),
                Some(import),
            );
        }
        for capability in module
            .capabilities()
            .filter(|&it| !support::has_capability(it))
        {
            self.note(lacks(format_args!("the capability {capability}")), None);
        }
    }

    fn interfaces(&mut self) {
        let (module, mut built_ins) = (self.module, built_ins::all(self.module));
        built_ins.dedup_by(|one, other| one.is_same_built_in(other));
        for found in built_ins
            .iter()
            .filter(|it| !support::has_built_in(it.kind))
        {
            let assumption = built_ins::assumption_against(found.kind);
            self.found.push((
                support::lacks_built_in(found.kind),
                assumption,
                Some(found.pointer),
            ));
        }
        let mut functions = BTreeSet::new();
        for entry_point in module.entry_points() {
            if !functions.insert(entry_point.function) {
                self.note(
                    changes("two entry points that start in one function"),
                    Some(entry_point.function),
                );
            }
            for mode in module
                .modes(entry_point.function)
                .filter(|it| !support::has_mode(it.kind()))
            {
                self.note(
                    lacks(format_args!("the execution mode {}", mode.kind())),
                    None,
                );
            }
            let tests_early = module
                .modes(entry_point.function)
                .any(|it| it.kind() == ExecutionMode::EarlyFragmentTests);
            if tests_early
                && (has_side_effects(module)
                    || built_ins.iter().any(|it| it.kind == BuiltIn::FragDepth))
            {
                let what = "early fragment tests in a shader that discards, or writes a resource or its depth";
                self.note(changes(what), Some(entry_point.function));
            }
            let mut seen = BTreeSet::new();
            for &BuiltInUse { variable, kind, .. } in &built_ins {
                if !entry_point.interface.contains(&variable) {
                    continue;
                }
                // naga has one built-in for both kinds of coordinates.
                if !seen.insert(if kind == BuiltIn::BaryCoordNoPerspKHR {
                    BuiltIn::BaryCoordKHR
                } else {
                    kind
                }) {
                    self.note(
                        format!("{kind} beside another of its kind, which naga refuses"),
                        Some(variable),
                    );
                }
                let is_flat = || {
                    let mut sizes = module
                        .modes(entry_point.function)
                        .filter(|it| it.kind() == ExecutionMode::LocalSize);
                    sizes.all(|it| it.words().iter().skip(1).all(|&it| it == 1))
                };
                if any_of!(kind, BuiltIn: SubgroupId SubgroupLocalInvocationId) && !is_flat() {
                    let cause = format!(
                        "{kind} in a workgroup of more than one dimension, which naga refuses"
                    );
                    self.note(cause, Some(variable));
                }
                if kind == BuiltIn::ClipDistance && entry_point.model == ExecutionModel::Fragment {
                    self.note(lacks("ClipDistance as an input"), Some(variable));
                }
            }
            if entry_point.model == ExecutionModel::Vertex && !seen.contains(&BuiltIn::Position) {
                self.note(
                    "a vertex shader without a position, which naga refuses".into(),
                    Some(entry_point.function),
                );
            }
        }
    }

    fn variables(&mut self) {
        let module = self.module;
        for variable in module.variables() {
            let Some(held) = variable.pointee else {
                continue;
            };
            let has = |kind: Decoration| {
                module
                    .decoration(variable.id, kind)
                    .is_some_and(|it| it.value() != Some(0))
            };
            let is_narrow = |ty: Id| {
                matches!(
                    module.type_table().scalar_of(ty),
                    Some(Type::Int { width: ..32, .. } | Type::Float { width: ..32, .. })
                )
            };
            let cause = match variable.class {
                StorageClass::Input | StorageClass::Output if has(Decoration::Component) => {
                    &changes("an input or output with a component")
                }
                StorageClass::Input
                    if (has(Decoration::Centroid) || has(Decoration::Sample))
                        && !has(Decoration::NoPerspective)
                        && !has(Decoration::BuiltIn) =>
                {
                    &changes("an input that is interpolated at the centroid or for each sample")
                }
                StorageClass::PushConstant
                    if module
                        .type_table()
                        .leaves(held)
                        .is_none_or(|all| all.iter().any(|it| is_narrow(it.ty))) =>
                {
                    "push constants that are not all 32 or 64 bits wide, which naga refuses"
                }
                StorageClass::Workgroup if variable.initializer.is_some() => {
                    "shared memory with an initializer, which naga refuses"
                }
                StorageClass::UniformConstant
                    if has(Decoration::Coherent) || has(Decoration::Volatile) =>
                {
                    "a coherent or volatile image, which naga refuses"
                }
                _ if matches!(
                    module.ty(module.innermost_element(held)),
                    Some(Type::SampledImage { .. })
                ) =>
                {
                    "a combined image sampler that cannot be split, since one is stored, returned or selected at run time"
                }
                _ => continue,
            };
            self.note(cause.into(), Some(variable.id));
        }
        for variable in varyings::aggregates_in(module) {
            self.note(
                "an input or output that is too large to split".into(),
                Some(variable.id),
            );
        }
    }

    fn bindings(&mut self, bindings: &[Binding]) {
        let comparing = handles_used_by(self.module, &COMPARING);
        let filtering = match comparing.is_empty() {
            true => HashSet::new(),
            false => handles_used_by(self.module, &FILTERING),
        };
        for binding in bindings
            .iter()
            .filter(|it| comparing.contains(&it.variable))
        {
            if filtering.contains(&binding.variable) || binding.count != Count::One {
                let cause = format!(
                    "{} is an array or is sampled without a comparison, but also with one, which naga refuses",
                    describe(binding)
                );
                self.note(cause, Some(binding.variable));
            }
        }
        // naga gives each read of a depth texture one component, where SPIR-V has four.
        let fetches = match comparing.is_empty() {
            true => HashSet::new(),
            false => handles_used_by(self.module, &[Opcode::ImageFetch]),
        };
        for binding in bindings
            .iter()
            .filter(|it| comparing.contains(&it.variable) && fetches.contains(&it.variable))
        {
            let cause = changes(format_args!(
                "a fetch from {}, which is also compared",
                describe(binding)
            ));
            self.note(cause, Some(binding.variable));
        }
        let used = || used_by_each_entry_point(self.module);
        bindings::find_conflicts(bindings, Dialect::Naga, used, self.found);
    }
}

/// Whether any code kills its invocation, or writes a buffer or an image.
fn has_side_effects(module: &LiveModule) -> bool {
    let is_to_buffer = |inst| {
        let pointer = module.decode(inst).map(|it: op::Store| it.pointer);
        matches!(
            pointer.and_then(|it| module.class_of(it)),
            Some(StorageClass::Uniform | StorageClass::StorageBuffer)
        )
    };
    ATOMICS
        .iter()
        .chain(&[Opcode::Kill, Opcode::ImageWrite])
        .any(|&it| module.has_opcode(it))
        || module.with_opcode(Opcode::Store).any(is_to_buffer)
}

/// The ids that each entry point uses, in its own function and in those that it calls.
fn used_by_each_entry_point(module: &LiveModule) -> Vec<HashSet<Id>> {
    let used = |root: Id| {
        let (mut used, mut pending) = (HashSet::from([root]), vec![root]);
        while let Some(id) = pending.pop() {
            // Only a function has instructions.
            let operands = module
                .instructions(id)
                .into_iter()
                .flat_map(|it| module.used_ids(it));
            pending.extend(operands.filter(|&it| used.insert(it)));
        }
        used
    };
    module
        .entry_points()
        .iter()
        .map(|it| used(it.function))
        .collect()
}

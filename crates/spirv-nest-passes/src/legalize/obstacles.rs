//! Names what is left that naga refuses, or would silently get wrong.
//!
//! It searches the edited module. Edits keep ids, so an id leads back to its place in the input.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use spirv_nest::{BuiltIn, Decoration, ExecutionModel, Id, LiveModule, Module, StorageClass, Type};

use super::built_ins::{self, BuiltInUse};
use super::sampling::{COMPARING, FILTERING, handles_used_by};
use super::support::{self, lacks};
use super::{
    Assumption, Binding, Count, Obstacle, Resource, instructions, layout, row_major, varyings,
};
use crate::PassError;

/// A cause, the assumption that would remove it, and a value, variable or block that shows where it is.
pub(super) type Found = (String, Option<Assumption>, Option<Id>);

/// Refuses a module with a stage that wgpu lacks. Its other obstacles are not worth naming.
pub(super) fn require_stages(module: &Module<'_>) -> Result<(), PassError> {
    let others = module
        .entry_points()
        .filter(|it| !any_of!(it.model(), ExecutionModel: Vertex Fragment GLCompute));
    let found = others.map(|it| {
        (
            lacks(format_args!("the stage {}", it.model())),
            None,
            Some(it.function()),
        )
    });
    conclude(found.collect(), module)
}

/// Refuses the edited `module` if anything in it is an obstacle, or the passes have `found` any.
pub(super) fn require_none(
    input: &Module<'_>,
    module: &LiveModule,
    bindings: &[Binding],
    found: Vec<Found>,
) -> Result<(), PassError> {
    let mut survey = Survey { module, found };
    survey.code();
    survey.declarations();
    survey.interfaces();
    survey.variables();
    survey.bindings(bindings);
    conclude(survey.found, input)
}

struct Survey<'m> {
    module: &'m LiveModule,
    found: Vec<Found>,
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
            let assumption = support::assumption_against(found.kind);
            self.found.push((
                support::lacks_built_in(found.kind),
                assumption,
                Some(found.pointer),
            ));
        }
        for entry_point in module.entry_points() {
            for mode in module
                .modes(entry_point.function)
                .filter(|it| !support::has_mode(it.kind()))
            {
                self.note(
                    lacks(format_args!("the execution mode {}", mode.kind())),
                    None,
                );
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
                    "an input or output with a component, which naga ignores"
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
        for buffer in row_major::mistaken(module) {
            self.note("a row-major matrix that is not square or is copied in bulk, which naga would not transpose".into(), Some(buffer));
        }
        for buffer in layout::misaligned(module) {
            self.note(
                "a buffer that is packed more tightly than WGSL allows, as in the scalar layout"
                    .into(),
                Some(buffer.id),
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
        let sharing =
            bindings.chunk_by(|one, other| (one.set, one.binding) == (other.set, other.binding));
        let sharing: Vec<&[Binding]> = sharing.filter(|it| it.len() > 1).collect();
        let used = if sharing.is_empty() {
            Vec::new()
        } else {
            used_by_each_entry_point(self.module)
        };
        for all in sharing {
            let together = |used: &HashSet<Id>| {
                all.iter()
                    .filter(|it| used.contains(&it.variable))
                    .collect::<Vec<&Binding>>()
            };
            // Another stage may use what this one only declares, so a sampler never moves to a
            // binding that is declared.
            let moved = all.iter().find(|it| it.binding != it.original_binding);
            let resident = moved.and_then(|moved| {
                all.iter()
                    .find(|it| it.original_binding != moved.original_binding)
            });
            let pair = moved.zip(resident).or_else(|| {
                used.iter()
                    .map(together)
                    .find_map(|it| Some((*it.first()?, *it.get(1)?)))
            });
            if let Some((one, other)) = pair {
                let advice = if moved.is_some() {
                    "; choose another `--sampler-offset`"
                } else {
                    ""
                };
                let cause = format!(
                    "{} and {} collide at set {}, binding {}{advice}",
                    describe(one),
                    describe(other),
                    one.set,
                    one.binding
                );
                self.note(cause, Some(other.variable));
            }
        }
    }
}

/// Names each cause once, at its first place that has a source line.
fn conclude(mut found: Vec<Found>, input: &Module<'_>) -> Result<(), PassError> {
    if found.is_empty() {
        return Ok(());
    }
    let uses = uses_of(input, found.iter().filter_map(|it| it.2).collect());
    let places_of = |id: Id| {
        let definition = input.definition(id).map(|it| it.offset());
        definition
            .into_iter()
            .chain(uses.get(&id).into_iter().flatten().copied())
    };
    let line_at = |offset: usize| {
        input
            .source_line(offset)
            .map(|it| (it.file().to_owned(), it.line()))
    };
    found.sort_by(|one, other| one.0.cmp(&other.0));
    let alike = found.chunk_by(|one, other| one.0 == other.0);
    let mut obstacles: Vec<Obstacle> = alike
        .map(|all| {
            let offsets = all.iter().filter_map(|it| it.2).flat_map(places_of);
            let offset = offsets.min_by_key(|&it| {
                (
                    input.function_at(it).is_none(),
                    input.source_line(it).is_none(),
                    it,
                )
            });
            Obstacle {
                cause: all[0].0.clone(),
                assumption: all.iter().find_map(|it| it.1),
                offset,
                source: offset.and_then(line_at),
            }
        })
        .collect();
    obstacles.sort_by_key(|it| (it.offset.is_none(), it.offset));
    Err(PassError::Obstacles(obstacles))
}

/// The offsets of the instructions in functions that use each of `ids`.
fn uses_of(module: &Module<'_>, ids: BTreeSet<Id>) -> BTreeMap<Id, Vec<usize>> {
    let mut uses: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
    let bit = |word: u32| 1_u64 << (word % u64::BITS);
    let filter = ids.iter().fold(0, |all, id| all | bit(id.0));
    for user in module.functions().flat_map(|it| it.instructions()) {
        // Most instructions are ruled out without being decoded.
        if user
            .words()
            .iter()
            .any(|&it| filter & bit(it) != 0 && ids.contains(&Id(it)))
        {
            let operands = module.operands(user).flatten().filter_map(|it| it.id());
            for id in operands.filter(|it| ids.contains(it)) {
                uses.entry(id).or_default().push(user.offset());
            }
        }
    }
    uses
}

fn describe(binding: &Binding) -> String {
    let kind = match binding.resource {
        Resource::Sampler { .. } => "sampler",
        Resource::Texture { .. } | Resource::StorageTexture { .. } => "texture",
        Resource::UniformBuffer | Resource::StorageBuffer { .. } => "buffer",
    };
    let name = binding
        .name
        .as_ref()
        .map_or(binding.variable.to_string(), |it| {
            format!("`{}`", it.escape_debug())
        });
    match binding.original_binding {
        original if original == binding.binding => format!("the {kind} {name}"),
        original => format!("the {kind} {name} from binding {original}"),
    }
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

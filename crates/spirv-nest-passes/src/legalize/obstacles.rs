//! Names what is left that naga refuses, or would silently get wrong.
//!
//! It searches the cured module. Ids last through the cures, so they lead to the places in the input.

use std::collections::HashSet;

use spirv_nest::analysis::{CallGraph, Uses};
use spirv_nest::{BuiltIn, Decoration, ExecutionModel, Id, Module, Opcode, StorageClass, Type};

use super::bindings::Sampling;
use super::support::{self, lacks};
use super::{
    Assumption, Binding, Count, LegalizeError, Obstacle, Resource, declarations, instructions,
    layout, row_major, varyings,
};
use crate::cursor::id_operands;
use crate::types::{innermost, leaves, scalar_of};

/// For another stage, nothing else is worth saying.
pub(super) fn require_stages(module: &Module<'_>) -> Result<(), LegalizeError> {
    let mut survey = Survey {
        module,
        found: Vec::new(),
    };
    for entry_point in module.entry_points() {
        if !any_of!(entry_point.model(), ExecutionModel: Vertex Fragment GLCompute) {
            survey.note(
                lacks(format_args!("the stage {}", entry_point.model())),
                Some(entry_point.function()),
            );
        }
    }
    survey.conclude(module)
}

pub(super) fn require_none(
    input: &Module<'_>,
    cured: &Module<'_>,
    bindings: &[Binding],
) -> Result<(), LegalizeError> {
    let mut survey = Survey {
        module: cured,
        found: Vec::new(),
    };
    survey.code();
    survey.declarations();
    survey.interfaces();
    survey.variables();
    survey.bindings(bindings);
    survey.conclude(input)
}

struct Survey<'m> {
    module: &'m Module<'m>,
    /// Each with a value, a variable or a block that shows where it is.
    found: Vec<(String, Option<Assumption>, Option<Id>)>,
}

impl Survey<'_> {
    fn note(&mut self, cause: String, subject: Option<Id>) {
        self.found.push((cause, None, subject));
    }

    fn code(&mut self) {
        let module = self.module;
        let glsl = module
            .imports()
            .find(|it| it.1 == "GLSL.std.450")
            .map(|it| it.0);
        let mut label = None;
        for instruction in module.functions().flat_map(|it| it.instructions()) {
            if instruction.opcode() == Opcode::Label {
                label = instruction.id(1);
            } else if let Some(cause) =
                instructions::objection_to_instruction(module, instruction, glsl)
            {
                let operand = || id_operands(module, instruction).next().map(|it| it.1);
                self.note(cause, instruction.result_id().or_else(operand).or(label));
            }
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
        for declaration in declarations::globals(module) {
            if let Some(cause) = support::objection_to_declaration(module, declaration) {
                self.note(cause, declaration.result_id());
            }
        }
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
        let (module, built_ins) = (self.module, varyings::built_ins(self.module));
        for &(varying, kind) in built_ins.iter().filter(|it| !support::has_built_in(it.1)) {
            let chain = module
                .instructions()
                .find(|&it| varyings::member_at(module, it) == Some(varying));
            let subject = chain.and_then(|it| it.result_id()).unwrap_or(varying.0);
            self.found.push((
                support::lacks_built_in(kind),
                support::assumption_against(kind),
                Some(subject),
            ));
        }
        for entry_point in module.entry_points() {
            for mode in entry_point
                .modes()
                .filter(|it| !support::has_mode(it.kind()))
            {
                self.note(
                    lacks(format_args!("the execution mode {}", mode.kind())),
                    None,
                );
            }
            let mut seen: HashSet<BuiltIn> = HashSet::new();
            for &((variable, _), kind) in &built_ins {
                if !entry_point.interface().iter().any(|it| it == variable) {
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
                if kind == BuiltIn::ClipDistance && entry_point.model() == ExecutionModel::Fragment
                {
                    self.note(lacks("ClipDistance as an input"), Some(variable));
                }
            }
            if entry_point.model() == ExecutionModel::Vertex && !seen.contains(&BuiltIn::Position) {
                self.note(
                    "a vertex shader without a position, which naga refuses".into(),
                    Some(entry_point.function()),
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
                    scalar_of(module, ty),
                    Some(Type::Int { width: ..32, .. } | Type::Float { width: ..32, .. })
                )
            };
            let cause = match variable.class {
                StorageClass::Input | StorageClass::Output if has(Decoration::Component) => {
                    "an input or output with a component, which naga ignores"
                }
                StorageClass::Input | StorageClass::Output
                    if varyings::is_aggregate(module, variable) =>
                {
                    "an input or output that is too large to split"
                }
                StorageClass::PushConstant
                    if leaves(module, held, false)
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
                    module.ty(innermost(module, held)),
                    Some(Type::SampledImage { .. })
                ) =>
                {
                    "a combined image sampler that cannot be split, since one is stored, returned or selected at run time"
                }
                _ => continue,
            };
            self.note(cause.into(), Some(variable.id));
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
        let sampling = Sampling::of_handles(self.module);
        for (binding, uses) in bindings
            .iter()
            .filter_map(|it| Some((it, sampling.get(&it.variable)?)))
        {
            if uses.compares && (uses.filters || binding.count != Count::One) {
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
            // Another stage may use what this one only declares, so a sampler never moves in with it.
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
                let cure = if moved.is_some() {
                    "; choose another `--sampler-offset`"
                } else {
                    ""
                };
                let cause = format!(
                    "{} and {} collide at set {}, binding {}{cure}",
                    describe(one),
                    describe(other),
                    one.set,
                    one.binding
                );
                self.note(cause, Some(other.variable));
            }
        }
    }

    /// Each cause is named once, at its first place that has a source line.
    fn conclude(mut self, input: &Module<'_>) -> Result<(), LegalizeError> {
        if self.found.is_empty() {
            return Ok(());
        }
        let uses = Uses::in_module(input).ok();
        let places_of = |id: Id| {
            let users = uses.iter().flat_map(move |it| it.of(id)).map(|it| it.user);
            input
                .definition(id)
                .into_iter()
                .chain(users)
                .map(|it| it.offset())
        };
        let line_at = |offset: usize| {
            input
                .source_line(offset)
                .map(|it| (it.file().to_owned(), it.line()))
        };
        self.found.sort_by(|one, other| one.0.cmp(&other.0));
        let alike = self.found.chunk_by(|one, other| one.0 == other.0);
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
        Err(LegalizeError::Obstacles(obstacles))
    }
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

fn used_by_each_entry_point(module: &Module<'_>) -> Vec<HashSet<Id>> {
    let calls = CallGraph::new(module);
    let used = |root: Id| {
        let functions = calls
            .reachable_from([root])
            .into_iter()
            .filter_map(|id| module.function(id));
        functions
            .flat_map(|it| it.instructions())
            .flat_map(|it| id_operands(module, it))
            .map(|it| it.1)
            .collect()
    };
    module
        .entry_points()
        .map(|it| used(it.function()))
        .collect()
}

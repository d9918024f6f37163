//! Handles the arguments that WGSL cannot pass to a function. Each call with such an argument gets a copy of
//! its callee, which rebuilds the argument itself.
//!
//! | The argument | In the copy |
//! |---|---|
//! | Points into a global variable | Is rebuilt from that variable |
//! | Is an element of an array of images or samplers, or one whose type in WGSL depends on its uses | The same |
//! | Points to a part of a local variable, or to one that another argument points to | Is rebuilt from one pointer to the whole |
//!
//! The indexes of arrays become parameters, so calls that differ only in those share a copy.

use std::collections::{BTreeMap, HashSet};

use spirv_nest::analysis::CallGraph;
use spirv_nest::op::{self, Mask};
use spirv_nest::{Dim, Editor, Id, Inst, LiveModule, Opcode, StorageClass, Type};

use super::bindings::slot_of;
use super::code::{Numbers, Result};
use super::pointers::step;
use super::sampling::{COMPARING, handles_used_by};
use super::{Session, initializers};

/// How a copy rebuilds one argument.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    root: Root,
    steps: Vec<Step>,
    /// Whether the argument is the image or sampler itself, and not a pointer to it.
    is_loaded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Root {
    Global(Id),
    /// A new parameter with this pointer type.
    Local(Id),
    /// The root of the earlier argument at this position.
    SameAs(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// The member of a struct that this constant names.
    Member(Id),
    /// A new parameter with this integer type.
    Index(Id),
}

/// A pattern for each argument that needs one.
type Patterns = Vec<Option<Pattern>>;

pub(super) fn specialize(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let is_reference = |inst: Inst| {
        let ty = editor.get(inst).result_type().and_then(|it| editor.ty(it));
        matches!(
            ty,
            Some(Type::Pointer { .. } | Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
        )
    };
    if !editor
        .with_opcode(Opcode::FunctionParameter)
        .any(is_reference)
    {
        return Ok(());
    }
    let mut bound = handles_used_by(editor, &COMPARING);
    let is_depth = |id: &Id| {
        slot_of(editor, *id).is_some_and(|it| {
            session.depth_slots.contains(&it) || session.comparison_slots.contains(&it)
        })
    };
    bound.extend(editor.variables().iter().map(|it| it.id).filter(is_depth));
    if editor
        .with_opcode(Opcode::FunctionCall)
        .all(|it| patterns(editor, &bound, it).is_none())
    {
        return Ok(());
    }

    // Callers come first, so that all copies of a function are made before its own calls change.
    let mut order = CallGraph::new(&*editor.snapshot()?).reachable_from(editor.functions());
    order.reverse();
    let mut copies: BTreeMap<Id, BTreeMap<Patterns, Id>> = BTreeMap::new();
    let mut done: HashSet<Id> = HashSet::new();
    for original in order {
        let versions = copies.remove(&original).unwrap_or_default();
        let is_spent = !versions.is_empty() && !editor.is_used(original);
        if is_spent {
            editor.globals().remove_function(original)?;
        }
        done.insert(original);
        for function in versions
            .into_values()
            .chain((!is_spent).then_some(original))
        {
            for inst in editor.instructions(function) {
                let Some((mut call, patterns, extra)) = patterns(editor, &bound, inst) else {
                    continue;
                };
                // A recursive call, which no shader may have, is refused later.
                if done.contains(&call.function) {
                    continue;
                }
                session.require_room(editor, "functions that are copied for each combination of resources and pointers that they are passed")?;
                let known = copies.entry(call.function).or_default();
                call.function = match known.get(&patterns) {
                    Some(&copy) => copy,
                    None => {
                        let copy = copy_for(editor, call.function, &patterns)?;
                        *known.entry(patterns).or_insert(copy)
                    }
                };
                // The replaced arguments are dropped with their parameters when the pass ends.
                call.arguments.extend(extra);
                editor.rewrite(inst)?.op(&call)?;
            }
        }
    }
    Ok(())
}

/// Where a pointer or a handle comes from.
struct Source {
    root: Id,
    indexes: Vec<Id>,
    is_loaded: bool,
}

fn is_handle(module: &LiveModule, ty: Id) -> bool {
    let element = module.ty(module.innermost_element(ty));
    matches!(
        element,
        Some(Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
    )
}

/// `None` for an argument that is neither a pointer nor a handle.
fn source_of(module: &LiveModule, argument: Id) -> Option<Source> {
    /// In compiler output, an argument is only a few instructions away from its variable. The limit stops the
    /// search if a damaged module has a cycle.
    const MAX_STEPS: usize = 256;

    let ty = module.type_of(argument)?;
    let is_loaded = is_handle(module, ty);
    if !is_loaded && !matches!(module.ty(ty)?, Type::Pointer { .. }) {
        return None;
    }
    let (mut root, mut indexes) = (argument, Vec::new());
    for _ in 0..MAX_STEPS {
        let inst = module.defining(root)?;
        if let Some((_, base, more)) = step(module, inst) {
            indexes.splice(0..0, more.iter().copied());
            root = base;
        } else if let Some(load) = module
            .decode::<op::Load>(inst)
            .filter(|it| is_handle(module, it.ty))
        {
            root = load.pointer;
        } else {
            break;
        }
    }
    Some(Source {
        root,
        indexes,
        is_loaded,
    })
}

/// Whether a WGSL function can take the global variable `root` as a parameter. It cannot take a storage
/// image, a 1D image or a variable in `bound`, because the WGSL type of those depends on all their uses.
fn is_passable(module: &LiveModule, bound: &HashSet<Id>, root: Id) -> bool {
    let held = module.pointee(root).and_then(|it| module.ty(it));
    let held = match held {
        Some(Type::SampledImage { image }) => module.ty(image),
        held => held,
    };
    !bound.contains(&root)
        && match held {
            Some(Type::Image(image)) => image.is_sampled != Some(false) && image.dim != Dim::Dim1D,
            held => held == Some(Type::Sampler),
        }
}

/// The call at `inst`, its patterns and the arguments that they add. `None` if it needs no copy.
fn patterns(
    module: &LiveModule,
    bound: &HashSet<Id>,
    inst: Inst,
) -> Option<(op::FunctionCall, Patterns, Vec<Id>)> {
    let call: op::FunctionCall = module.decode(inst)?;
    let sources: Vec<Option<Source>> = call
        .arguments
        .iter()
        .map(|&it| source_of(module, it))
        .collect();
    let mut positions: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
    for (position, source) in sources.iter().enumerate() {
        if let Some(source) = source {
            positions.entry(source.root).or_default().push(position);
        }
    }
    let mut extra = Vec::new();
    let mut pattern = |position: usize, source: &Source| {
        let (root, sharers) = (source.root, &positions[&source.root]);
        let is_global = module
            .variable(root)
            .is_some_and(|it| it.class != StorageClass::Function);
        let is_local = module.class_of(root) == Some(StorageClass::Function) && !source.is_loaded;
        let root = match sharers[0] {
            _ if is_global && !is_passable(module, bound, root) => Root::Global(root),
            _ if !is_local || (source.indexes.is_empty() && sharers.len() == 1) => return None,
            first if first != position => Root::SameAs(first),
            _ => Root::Local(module.type_of(root)?),
        };
        let mut added: Vec<Id> = matches!(root, Root::Local(_))
            .then_some(source.root)
            .into_iter()
            .collect();
        let (mut ty, mut steps) = (module.pointee(source.root)?, Vec::new());
        for &index in &source.indexes {
            let (step, number) = match module.ty(ty)? {
                Type::Struct { .. } => (Step::Member(index), module.scalar(index)?.bits()),
                _ => (Step::Index(module.type_of(index)?), 0),
            };
            added.extend(matches!(step, Step::Index(_)).then_some(index));
            steps.push(step);
            ty = module.ty(ty)?.part(number as usize)?;
        }
        extra.append(&mut added);
        Some(Pattern {
            root,
            steps,
            is_loaded: source.is_loaded,
        })
    };
    let patterns = sources
        .iter()
        .enumerate()
        .map(|(at, it)| pattern(at, it.as_ref()?));
    let patterns: Patterns = patterns.collect();
    let has_body = || module.entry_label(call.function).is_some();
    (patterns.iter().any(Option::is_some) && has_body()).then_some((call, patterns, extra))
}

/// Copies `function`, and replaces each parameter that has a pattern.
fn copy_for(editor: &mut Editor<'_>, function: Id, patterns: &Patterns) -> Result {
    let copy = editor.duplicate_function(function)?;
    let mut roots: Vec<Option<Id>> = vec![None; patterns.len()];
    for (position, (param, pattern)) in editor.params(copy).into_iter().zip(patterns).enumerate() {
        let Some(pattern) = pattern else { continue };
        let root = match pattern.root {
            Root::Global(variable) => variable,
            Root::Local(ty) => editor.add_param_to_function(copy, ty)?,
            Root::SameAs(first) => roots[first].ok_or_else(|| super::code::ill_typed(param))?,
        };
        roots[position] = Some(root);
        let mut indexes = Vec::new();
        for &step in &pattern.steps {
            indexes.push(match step {
                Step::Member(constant) => constant,
                Step::Index(ty) => editor.add_param_to_function(copy, ty)?,
            });
        }
        let (ty, start) = (
            editor.type_id_of(param)?,
            initializers::start_of(editor, copy),
        );
        let mut code = editor.at(start)?;
        let mut value = code.pointer_to(root, &indexes)?;
        if pattern.is_loaded {
            value = code.ins().load(ty, value, Mask::NONE)?;
        } else if code.type_of(value) != Some(ty) {
            // A module may declare one pointer type twice.
            value = code.ins().access_chain(ty, root, &indexes)?;
        }
        editor.replace_all_uses(param, value)?;
        editor.remove_function_param(param)?;
    }
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn calls_that_pass_elements_of_one_array_share_a_copy() {
        let source = "%float = OpTypeFloat 32
            %one = OpConstant %uint 1
            %two = OpConstant %uint 2
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %images = OpTypeArray %image %two
            %to_image = OpTypePointer UniformConstant %image
            %to_images = OpTypePointer UniformConstant %images
            %all = OpVariable %to_images UniformConstant
            %takes_image = OpTypeFunction %void %to_image
            %main = OpFunction %void None %action
            %entry = OpLabel
            %element = OpInBoundsAccessChain %to_image %all %one
            %call = OpFunctionCall %void %helper %element
            %again = OpFunctionCall %void %helper %element
            OpReturn
            OpFunctionEnd
            %helper = OpFunction %void None %takes_image
            %param = OpFunctionParameter %to_image
            %body = OpLabel
            %loaded = OpLoad %image %param
            OpReturn
            OpFunctionEnd";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn arguments_that_alias_become_one() {
        let source = "%to_uint = OpTypePointer Function %uint
            %takes_two = OpTypeFunction %void %to_uint %to_uint
            %main = OpFunction %void None %action
            %entry = OpLabel
            %cell = OpVariable %to_uint Function
            %call = OpFunctionCall %void %copy %cell %cell
            OpReturn
            OpFunctionEnd
            %copy = OpFunction %void None %takes_two
            %target = OpFunctionParameter %to_uint
            %source = OpFunctionParameter %to_uint
            %body = OpLabel
            %value = OpLoad %uint %source
            OpStore %target %value
            OpReturn
            OpFunctionEnd";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}

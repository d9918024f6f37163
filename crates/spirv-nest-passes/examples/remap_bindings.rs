//! A pipeline of two passes: it moves descriptor bindings, and turns push constants into a uniform buffer.
//!
//! ```text
//! cargo run --example remap_bindings -- in.spv out.spv 0.1=2.0 push=3.0
//! ```
//!
//! That moves set 0, binding 1 to set 2, binding 0, and puts the push constants in set 3, binding 0.
//! It prints the device features that the new buffer needs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::error::Error;
use std::process::ExitCode;

use spirv_nest::{Capability, Decoration, Editor, Id, LiveModule, Module, StorageClass, Type};
use spirv_nest_passes::{Pass, PassError, run_passes};

/// A descriptor set, and a binding in it.
type Slot = (u32, u32);

/// What the passes share: their options, and what they report.
#[derive(Default)]
struct Remapping {
    moves: HashMap<Slot, Slot>,
    push_constants: Option<Slot>,
    /// The Vulkan features that the host must enable for the result.
    features: BTreeSet<&'static str>,
}

const PASSES: &[Pass<Remapping>] = &[move_bindings, replace_push_constants];

fn move_bindings(editor: &mut Editor<'_>, job: &mut Remapping) -> Result<(), PassError> {
    // Variables that alias each other may go on sharing a slot, but no others may start to.
    let mut sources = HashMap::new();
    for (variable, old) in descriptors(editor) {
        let new = job.moves.get(&old).copied().unwrap_or(old);
        if *sources.entry(new).or_insert(old) != old {
            return Err(taken(new));
        }
        if new != old {
            bind(editor, variable, new)?;
        }
    }
    Ok(())
}

fn replace_push_constants(editor: &mut Editor<'_>, job: &mut Remapping) -> Result<(), PassError> {
    let Some(slot) = job.push_constants else {
        return Ok(());
    };
    // The editor shows every edit at once, so these are the slots after the moves.
    let is_taken = descriptors(editor).iter().any(|it| it.1 == slot);
    for variable in editor.variables() {
        if variable.class != StorageClass::PushConstant {
            continue;
        } else if is_taken {
            return Err(taken(slot));
        }
        // Access chains, debug information and the interfaces of entry points follow.
        editor.set_storage_class(variable.id, StorageClass::Uniform)?;
        bind(editor, variable.id, slot)?;
        if variable
            .pointee
            .is_none_or(|it| !has_std140_layout(editor, it))
        {
            job.features.insert("uniformBufferStandardLayout");
        }
        // Each storage class has its own capabilities for narrow numbers.
        if editor.has_capability(Capability::StoragePushConstant8) {
            (editor.globals()).add_capability(Capability::UniformAndStorageBuffer8BitAccess);
            job.features.insert("uniformAndStorageBuffer8BitAccess");
        }
        if editor.has_capability(Capability::StoragePushConstant16) {
            (editor.globals()).add_capability(Capability::UniformAndStorageBuffer16BitAccess);
            job.features.insert("uniformAndStorageBuffer16BitAccess");
        }
    }
    Ok(())
}

/// Push constants may be packed as in std430, but by default a uniform buffer aligns each array,
/// struct and matrix to 16 bytes, and pads it to a multiple of that.
fn has_std140_layout(module: &LiveModule, block: Id) -> bool {
    let is_aggregate = |ty| {
        matches!(
            module.ty(ty),
            Some(Type::Array { .. } | Type::Struct { .. } | Type::Matrix { .. })
        )
    };
    // The strides and offsets that must be multiples of 16.
    let mut distances = Vec::new();
    let (mut pending, mut seen) = (vec![block], HashSet::new());
    while let Some(ty) = pending.pop() {
        match module.ty(ty).filter(|_| seen.insert(ty)) {
            Some(Type::Array { element, .. }) => {
                distances.extend(
                    module
                        .decoration(ty, Decoration::ArrayStride)
                        .and_then(|it| it.value()),
                );
                pending.push(element);
            }
            Some(Type::Struct { members }) => {
                let mut by_offset = Vec::new();
                for (member, index) in members.iter().zip(0..) {
                    let number = |kind| module.member_decoration(ty, index, kind)?.value();
                    distances.extend(number(Decoration::MatrixStride));
                    by_offset.push((number(Decoration::Offset), member));
                    pending.push(member);
                }
                by_offset.sort();
                let mut follows_aggregate = false;
                for (offset, member) in by_offset {
                    distances.extend(offset.filter(|_| follows_aggregate || is_aggregate(member)));
                    follows_aggregate = is_aggregate(member);
                }
            }
            _ => {}
        }
    }
    distances.iter().all(|it| it.is_multiple_of(16))
}

/// Each variable that is bound to a descriptor, with its slot.
fn descriptors(module: &LiveModule) -> Vec<(Id, Slot)> {
    let number = |id, kind| module.decoration(id, kind)?.value();
    let slot = |id| number(id, Decoration::DescriptorSet).zip(number(id, Decoration::Binding));
    (module
        .variables()
        .iter()
        .filter_map(|it| Some((it.id, slot(it.id)?))))
    .collect()
}

fn bind(editor: &mut Editor<'_>, variable: Id, (set, binding): Slot) -> Result<(), PassError> {
    let mut globals = editor.globals();
    globals.decorate(variable, Decoration::DescriptorSet, &[set])?;
    Ok(globals.decorate(variable, Decoration::Binding, &[binding])?)
}

fn taken((set, binding): Slot) -> PassError {
    PassError::Unfit(format!(
        "set {set}, binding {binding} would hold two resources"
    ))
}

fn remap(module: &Module<'_>, job: &mut Remapping) -> Result<Module<'static>, PassError> {
    let mut editor = Editor::new(module);
    run_passes(&mut editor, job, PASSES)?;
    Ok(editor.finish()?)
}

fn parse(rules: &[impl AsRef<str>]) -> Option<Remapping> {
    let slot = |text: &str| {
        let (set, binding) = text.split_once('.')?;
        set.parse().ok().zip(binding.parse().ok())
    };
    let mut job = Remapping::default();
    for rule in rules {
        let earlier = match rule.as_ref().split_once('=')? {
            ("push", new) => job.push_constants.replace(slot(new)?),
            (old, new) => job.moves.insert(slot(old)?, slot(new)?),
        };
        if earlier.is_some() {
            return None;
        }
    }
    Some(job)
}

fn run() -> Result<(), Box<dyn Error>> {
    const USAGE: &str =
        "usage: remap_bindings IN OUT [SET.BINDING=SET.BINDING]... [push=SET.BINDING]";
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let ([input, output], rules) = arguments.split_first_chunk().ok_or(USAGE)?;
    let (mut job, bytes) = (parse(rules).ok_or(USAGE)?, std::fs::read(input)?);
    std::fs::write(
        output,
        remap(&Module::from_bytes(&bytes)?, &mut job)?.to_bytes(),
    )?;
    job.features.iter().for_each(|it| println!("needs {it}"));
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run().inspect_err(|error| eprintln!("error: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Remaps a shader with samplers at 0.0 and 0.1, whose push constants are an array with this stride.
    fn remapped(stride: u32, rules: &[&str]) -> Result<(Module<'static>, Remapping), PassError> {
        let words = testkit::assemble::example(&format!(
            "OpDecorate %first DescriptorSet 0
            OpDecorate %first Binding 0
            OpDecorate %second DescriptorSet 0
            OpDecorate %second Binding 1
            OpDecorate %array ArrayStride {stride}
            OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            %zero = OpConstant %uint 0
            %two = OpConstant %uint 2
            %sampler = OpTypeSampler
            %array = OpTypeArray %uint %two
            %block = OpTypeStruct %array
            %to_sampler = OpTypePointer UniformConstant %sampler
            %to_block = OpTypePointer PushConstant %block
            %to_word = OpTypePointer PushConstant %uint
            %first = OpVariable %to_sampler UniformConstant
            %second = OpVariable %to_sampler UniformConstant
            %push = OpVariable %to_block PushConstant
            %entry = OpLabel
            %word = OpAccessChain %to_word %push %zero %zero
            %value = OpLoad %uint %word
            OpReturn"
        ));
        let mut job = parse(rules).unwrap();
        Ok((remap(&Module::from_words(&words).unwrap(), &mut job)?, job))
    }

    #[test]
    fn push_constants_take_a_slot_that_a_move_has_freed() {
        let (module, job) = remapped(16, &["0.0=0.1", "0.1=2.5", "push=0.0"]).unwrap();
        let module = Editor::new(&module);
        let (variables, slots): (Vec<Id>, Vec<Slot>) = descriptors(&module).into_iter().unzip();
        assert_eq!(slots, [(0, 1), (2, 5), (0, 0)]);
        let (_, load): (_, spirv_nest::op::Load) = module.find_all().remove(0);
        assert_eq!(module.pointer_root(load.pointer), variables[2]);
        assert_eq!(module.class_of(load.pointer), Some(StorageClass::Uniform));
        assert!(job.features.is_empty());
    }

    #[test]
    fn a_packed_array_needs_a_feature() {
        let (_, job) = remapped(4, &["push=1.0"]).unwrap();
        assert_eq!(job.features, ["uniformBufferStandardLayout"].into());
    }

    #[test]
    fn two_resources_cannot_share_a_slot() {
        for rule in ["0.0=0.1", "push=0.1"] {
            let error = remapped(16, &[rule]).err().unwrap().to_string();
            assert_eq!(error, "set 0, binding 1 would hold two resources");
        }
    }
}

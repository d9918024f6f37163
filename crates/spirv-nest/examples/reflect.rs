//! Lists the bindings, push constants, inputs and outputs of each entry point.
//!
//!     cargo run --example reflect -- IN

use std::collections::HashSet;
use std::error::Error;
use std::fmt::Write;

use spirv_nest::analysis::{CallGraph, Folding};
use spirv_nest::{BuiltIn, Decoration, Dim, EntryPoint, Id, Module, StorageClass, Type, Variable};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let [_, input] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: reflect IN".into());
    };
    let bytes = std::fs::read(input)?;
    print!("{}", reflect(&Module::from_bytes(&bytes)?)?);
    Ok(())
}

pub(crate) fn reflect(module: &Module) -> Result<String> {
    let (calls, mut report) = (CallGraph::new(module), String::new());
    let defaults = Folding::specialized(module, |_| None);
    for entry in module.entry_points() {
        writeln!(report, "{} {:?}", entry.model(), entry.name())?;
        let used = used_ids(module, &calls, entry)?;
        for variable in module.variables().filter(|it| used.contains(&it.id)) {
            if let Some(text) = describe(module, &defaults, variable) {
                let name = module
                    .name(variable.id)
                    .or_else(|| module.name(variable.pointee?));
                writeln!(report, "  {:?}: {text}", name.unwrap_or_default())?;
            }
        }
    }
    Ok(report)
}

/// Before SPIR-V 1.4, an entry point's interface lists no resources.
fn used_ids(module: &Module, calls: &CallGraph, entry: EntryPoint) -> Result<HashSet<Id>> {
    let mut used: HashSet<Id> = entry.interface().iter().collect();
    let functions = calls.reachable_from([entry.function()]).into_iter();
    for function in functions.filter_map(|id| module.function(id)) {
        for operand in function.instructions().flat_map(|it| module.operands(it)) {
            used.extend(operand?.id());
        }
    }
    Ok(used)
}

fn describe(module: &Module, defaults: &Folding, variable: Variable) -> Option<String> {
    let number = |kind: Decoration| module.decoration(variable.id, kind)?.value();
    Some(match variable.class {
        class @ (StorageClass::Input | StorageClass::Output) => {
            match (number(Decoration::BuiltIn), number(Decoration::Location)) {
                (Some(built_in), _) => format!("{class}, built-in {}", BuiltIn(built_in)),
                (_, Some(location)) => format!("{class}, location {location}"),
                _ => format!("{class}, block"),
            }
        }
        StorageClass::PushConstant => {
            format!("push constants{}", members(module, variable.pointee?))
        }
        class => {
            let (set, binding) = (
                number(Decoration::DescriptorSet)?,
                number(Decoration::Binding)?,
            );
            let kind = |ty: Id| descriptor(module, class, ty);
            let kind = match variable.pointee.and_then(|ty| module.ty(ty)) {
                Some(Type::Array { element, length }) => match defaults.value(length) {
                    Some(length) => format!("{}[{length}]", kind(element)),
                    None => format!("{}[{length}]", kind(element)),
                },
                Some(Type::RuntimeArray { element }) => kind(element) + "[]",
                _ => variable.pointee.map_or("untyped buffer".to_owned(), kind),
            };
            format!("set {set}, binding {binding}, {kind}")
        }
    })
}

fn members(module: &Module, block: Id) -> String {
    let Some(Type::Struct { members }) = module.ty(block) else {
        return String::new();
    };
    let member = |index: u32| {
        let offset = module.member_decoration(block, index, Decoration::Offset)?;
        let name = module.member_name(block, index).unwrap_or_default();
        Some(format!(", {name:?} at {}", offset.value()?))
    };
    (0..members.len() as u32).filter_map(member).collect()
}

/// As Vulkan's `VkDescriptorType` has it.
fn descriptor(module: &Module, class: StorageClass, ty: Id) -> String {
    let is_storage = class == StorageClass::StorageBuffer
        || module.decoration(ty, Decoration::BufferBlock).is_some();
    let name = match module.ty(ty) {
        Some(Type::Sampler) => "sampler",
        Some(Type::SampledImage { image }) => match module.ty(image) {
            Some(Type::Image(image)) if image.dim == Dim::Buffer => "uniform texel buffer",
            _ => "combined image sampler",
        },
        Some(Type::Image(image)) => match (image.dim, image.is_sampled) {
            (Dim::SubpassData, _) => "input attachment",
            (Dim::Buffer, Some(false)) => "storage texel buffer",
            (Dim::Buffer, _) => "uniform texel buffer",
            (_, Some(false)) => "storage image",
            _ => "sampled image",
        },
        Some(Type::Other(opcode)) => return opcode.to_string(),
        _ if is_storage => "storage buffer",
        _ if class == StorageClass::Uniform => "uniform buffer",
        _ => return class.to_string(),
    };
    name.to_owned()
}

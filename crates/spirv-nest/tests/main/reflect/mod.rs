//! Reflection, on examples that share one set of declarations.

mod bindings;
mod limits;
mod pipeline;
mod sizes;
mod usage;
mod varyings;

use spirv_nest::Module;
use spirv_nest::reflect::{Binding, EntryPoint, Reflection, declared_bindings};

const TYPES: &str = "
    %int = OpTypeInt 32 1
    %float = OpTypeFloat 32
    %vec2 = OpTypeVector %float 2
    %vec3 = OpTypeVector %float 3
    %vec4 = OpTypeVector %float 4
    %mat4 = OpTypeMatrix %vec4 4
    %0 = OpConstant %uint 0
    %1 = OpConstant %uint 1
    %2 = OpConstant %uint 2
    %3 = OpConstant %uint 3
    %uv = OpUndef %vec2
    %f = OpUndef %float
    %image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %storage_image = OpTypeImage %uint 2D 0 0 0 2 R32ui
    %combined = OpTypeSampledImage %image
    %sampler = OpTypeSampler
    %Data = OpTypeStruct %uint
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0";

/// The module of an example with [`TYPES`]. The line `bind NAME CLASS TYPE BINDING` declares a resource in
/// set 0, and `var NAME CLASS TYPE` any other global variable. The type of either is `%to_NAME`.
fn module(text: &str) -> Module<'static> {
    let variable = |name, class, ty| {
        format!("%to_{name} = OpTypePointer {class} {ty}\n%{name} = OpVariable %to_{name} {class}")
    };
    let expand = |line| match Vec::from_iter(str::split_whitespace(line))[..] {
        ["var", name, class, ty] => variable(name, class, ty),
        ["bind", name, class, ty, binding] => format!(
            "{}\nOpDecorate %{name} DescriptorSet 0\nOpDecorate %{name} Binding {binding}",
            variable(name, class, ty)
        ),
        _ => line.into(),
    };
    let mut text = Vec::from_iter(text.lines().map(expand)).join("\n");
    if !text.contains("OpLabel") {
        text += "\n%entry = OpLabel\nOpReturn";
    }
    let words = testkit::assemble::example(&format!("{TYPES}\n{text}"));
    Module::from_words(&words).unwrap().into_owned()
}

#[track_caller]
fn reflect(text: &str) -> Reflection {
    let module = module(text);
    let reflection = spirv_nest::reflect(&module).unwrap();
    assert_declared_bindings_agree(&module, &reflection);
    reflection
}

#[track_caller]
fn assert_declared_bindings_agree(module: &Module<'_>, reflection: &Reflection) {
    macro_rules! shared_fields {
        ($bindings:expr) => {
            Vec::from_iter($bindings.iter().map(|it| {
                let slot = (it.set, it.binding, it.variable, &it.name);
                let resource = (it.descriptor_type, it.count, it.image);
                let links = (it.input_attachment_index, it.counter);
                (slot, resource, links, it.is_readable, it.is_writable)
            }))
        };
    }
    let declared = declared_bindings(module).unwrap();
    assert_eq!(
        shared_fields!(declared),
        shared_fields!(reflection.bindings)
    );
}

#[track_caller]
fn entry_point(text: &str) -> EntryPoint {
    reflect(text).entry_points.remove(0)
}

#[track_caller]
fn binding<'a>(entry_point: &'a EntryPoint, name: &str) -> &'a Binding {
    let mut bindings = entry_point.bindings.iter();
    (bindings.find(|it| it.name.as_deref() == Some(name))).expect(name)
}

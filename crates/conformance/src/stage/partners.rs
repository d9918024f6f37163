//! The shaders that stand beside the one under test. They have one variable for each of its locations.

use anyhow::Result;
use ash::vk;
use fastrand::Rng;
use spirv_nest::{Decoration, Id, Module, StorageClass, Type};

use crate::compilers::Compilers;

/// The set and binding to which a vertex shader's outputs are written.
pub(super) const RECORD: (u32, u32) = (7, 0);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Float,
    Int,
    Uint,
}

impl Number {
    /// The format of four of them.
    pub(super) fn format(self) -> vk::Format {
        [
            vk::Format::R32G32B32A32_SFLOAT,
            vk::Format::R32G32B32A32_SINT,
            vk::Format::R32G32B32A32_UINT,
        ][self as usize]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) index: u32,
    pub(super) number: Number,
    pub(super) components: u32,
}

impl Location {
    fn glsl_type(self) -> String {
        match self.components {
            1 => ["float", "int", "uint"][self.number as usize].to_owned(),
            count => format!("{}vec{count}", ["", "i", "u"][self.number as usize]),
        }
    }
}

pub(super) fn locations(module: &Module<'_>, class: StorageClass) -> Vec<Location> {
    let mut all = Vec::new();
    for variable in module.variables().filter(|it| it.class == class) {
        let mut next = module
            .decoration(variable.id, Decoration::Location)
            .and_then(|it| it.value());
        variable
            .pointee
            .and_then(|ty| assign(module, ty, &mut next, &mut all));
    }
    all
}

/// A built-in has no next location.
fn assign(
    module: &Module<'_>,
    ty: Id,
    next: &mut Option<u32>,
    all: &mut Vec<Location>,
) -> Option<()> {
    let (element, components) = match module.ty(ty)? {
        Type::Struct { members } => {
            return members.iter().zip(0..).try_for_each(|(part, member)| {
                *next = module
                    .member_decoration(ty, member, Decoration::Location)
                    .and_then(|it| it.value())
                    .or(*next);
                assign(module, part, next, all)
            });
        }
        Type::Array { element, length } => {
            return (0..module.scalar(length)?.bits())
                .try_for_each(|_| assign(module, element, next, all));
        }
        Type::Matrix { column, count } => {
            return (0..count).try_for_each(|_| assign(module, column, next, all));
        }
        Type::Vector { element, count } => (element, count),
        _ => (ty, 1),
    };
    let number = match module.ty(element)? {
        Type::Int {
            is_signed: true, ..
        } => Number::Int,
        Type::Int { .. } => Number::Uint,
        _ => Number::Float,
    };
    all.push(Location {
        index: next.replace((*next)? + 1)?,
        number,
        components,
    });
    Some(())
}

/// A vertex shader whose one triangle covers the target.
pub(super) fn feeder(inputs: &[Location], compilers: &Compilers) -> Result<Vec<u32>> {
    let (mut globals, mut body) = (String::new(), String::new());
    for input in inputs {
        let (index, ty, mut rng) = (
            input.index,
            input.glsl_type(),
            Rng::with_seed(input.index.into()),
        );
        let mut corner = || {
            format!(
                "vec4({}, {}, {}, {})",
                rng.f32(),
                rng.f32(),
                rng.f32(),
                rng.f32()
            )
        };
        let scale = if input.number == Number::Float {
            1.0
        } else {
            2.0
        };
        globals += &format!("layout(location = {index}) out {ty} v{index};\n");
        body += &format!(
            "v{index} = {ty}(vec4[]({}, {}, {})[gl_VertexIndex % 3] * {scale});\n",
            corner(),
            corner(),
            corner()
        );
    }
    let position = "vec4(vec2[](vec2(-1), vec2(3, -1), vec2(-1, 3))[gl_VertexIndex % 3], 0.5, 1)";
    let source =
        format!("#version 450\n{globals}void main() {{ {body} gl_Position = {position}; }}");
    Ok(testkit::to_words(
        &compilers.glslang(&source, &["-S", "vert"])?,
    ))
}

/// A geometry shader that stores the position and the outputs of each vertex.
pub(super) fn recorder(outputs: &[Location], compilers: &Compilers) -> Result<Vec<u32>> {
    let mut source = format!(
        "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;
         layout(set = {}, binding = {}) buffer Record {{ vec4 record[]; }};\n",
        RECORD.0, RECORD.1
    );
    let mut body = format!(
        "int at = gl_PrimitiveIDIn * {}; record[at++] = gl_in[0].gl_Position;",
        outputs.len() + 1
    );
    for output in outputs {
        let (index, padding) = (output.index, ", 0".repeat(4 - output.components as usize));
        source += &format!(
            "layout(location = {index}) in {} v{index}[];\n",
            output.glsl_type()
        );
        body += &format!("record[at++] = vec4(v{index}[0]{padding});");
    }
    Ok(testkit::to_words(&compilers.glslang(
        &format!("{source}void main() {{ {body} }}"),
        &["-S", "geom"],
    )?))
}

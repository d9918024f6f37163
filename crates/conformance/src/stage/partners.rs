//! The shaders that stand beside the one under test. They have one variable for each of its locations.
//!
//! Those in GLSL follow the original's interface, and those in WGSL the translator's report.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use spirv_nest::reflect::{self, Length, Reflection, TypeIndex, TypeKind};
use spirv_nest_passes::Varying;

use super::contents::Number;
use super::{Code, POINT_VIEWPORT, Shader, Stage};
use crate::compilers::Compilers;

/// The set and binding to which a vertex shader's outputs are written.
pub(super) const RECORD: (u32, u32) = (0, 998);

/// How many vectors are recorded of each vertex: its position, and then each location.
pub(super) const RECORD_VECTORS: u32 = 33;

/// The bits of infinity. Those of a positive NaN are greater.
const INFINITY: u32 = f32::INFINITY.to_bits();

/// A triangle that covers the target. The corners differ in w, so that perspective matters.
const CORNERS: &str = "vec4(-1., -1., 0.5, 1.), vec4(6., -2., 0.5, 2.), vec4(-1.5, 4.5, 1., 1.5)";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Location {
    pub(super) index: u32,
    pub(super) number: Number,
    /// How many components there are up to the last one in use.
    pub(super) components: u32,
}

impl Location {
    fn glsl_type(self) -> String {
        match self.components {
            1 => ["float", "int", "uint"][self.number as usize].to_owned(),
            count => format!("{}vec{count}", ["", "i", "u"][self.number as usize]),
        }
    }

    /// The zeros that pad this location's components to a vector of four.
    fn padding(self) -> String {
        ", 0".repeat(4 - self.components as usize)
    }
}

/// The locations that `varyings` take, in order.
pub(super) fn locations(
    reflection: &Reflection,
    varyings: &[reflect::Varying],
) -> Result<Vec<Location>> {
    let mut all = BTreeMap::new();
    for varying in varyings.iter().filter(|it| it.built_in.is_none()) {
        let mut next = varying.location.context("a variable has no location")?;
        assign(
            reflection,
            varying.ty,
            varying.component,
            &mut next,
            &mut all,
        )?;
    }
    Ok(all.into_values().collect())
}

fn assign(
    reflection: &Reflection,
    ty: TypeIndex,
    first_component: u32,
    next: &mut u32,
    all: &mut BTreeMap<u32, Location>,
) -> Result<()> {
    let mut assign = |part| assign(reflection, part, first_component, next, all);
    let (element, count) = match reflection[ty].kind {
        TypeKind::Struct { ref members } => return members.iter().try_for_each(|it| assign(it.ty)),
        TypeKind::Array {
            element,
            length: Length::Fixed(length @ ..=32),
            ..
        } => return (0..length).try_for_each(|_| assign(element)),
        TypeKind::Matrix { column, count } => return (0..count).try_for_each(|_| assign(column)),
        TypeKind::Vector { element, count } => (element, count),
        _ => (ty, 1),
    };
    let number = match reflection[element].kind {
        TypeKind::Float { width: 32, .. } => Number::Float,
        TypeKind::Int {
            width: 32,
            is_signed,
        } => [Number::Uint, Number::Int][usize::from(is_signed)],
        // 16-bit inputs and outputs crash lavapipe.
        _ => bail!("an input or output is not of 32-bit numbers"),
    };
    let location = all.entry(*next).or_insert(Location {
        index: *next,
        number,
        components: 0,
    });
    location.components = location.components.max(first_component + count);
    *next += 1;
    Ok(())
}

/// The value of a location at each corner, as three vectors of four floats. Both languages read the text.
fn corner_values(location: u32, is_float: bool) -> String {
    let mut rng = Rng::with_seed(location.into());
    let scale = if is_float { 1.0 } else { 2.0 };
    let corners = [(); 3].map(|()| {
        let values = [(); 4].map(|()| format!("{:.4}", scale * rng.f32()));
        format!("vec4({})", values.join(", "))
    });
    corners.join(", ")
}

fn compile(stage: Stage, source: &str, compilers: &Compilers) -> Result<Shader> {
    let name = ["comp", "vert", "geom", "frag"][stage as usize];
    let bytes = compilers.glslang_cached(&format!("#version 450\n{source}"), name)?;
    Ok(Shader {
        stage,
        code: Code::Spirv(testkit::to_words(&bytes)),
        entry_point: "main".into(),
    })
}

/// A vertex shader whose one triangle covers the target.
pub(super) fn feeder(inputs: &[Location], compilers: &Compilers) -> Result<Shader> {
    let mut source = String::new();
    let mut body = format!("gl_Position = vec4[]({CORNERS})[gl_VertexIndex];");
    for input in inputs {
        let (index, ty) = (input.index, input.glsl_type());
        let values = corner_values(index, input.number == Number::Float);
        writeln!(source, "layout(location = {index}) out {ty} v{index};")?;
        writeln!(body, "v{index} = {ty}(vec4[]({values})[gl_VertexIndex]);")?;
    }
    write!(source, "void main() {{ {body} }}")?;
    compile(Stage::Vertex, &source, compilers)
}

/// A shader that stores the position and the outputs of each point. A geometry shader sees every point as
/// it is. A fragment shader, which is all that WebGPU has, sees those in view, and their pixels.
///
/// A point whose w is 0, as that of a position that is never written may be, has no place in view. lavapipe draws
/// it all the same, with values that mean nothing, so the fragment shader passes over it.
pub(super) fn recorder(
    stage: Stage,
    outputs: &[Location],
    compilers: &Compilers,
) -> Result<Shader> {
    let (set, binding) = RECORD;
    let mut source =
        format!("layout(set = {set}, binding = {binding}) buffer Record {{ vec4 record[]; }};\n");
    let mut body = String::new();
    let (point, position, qualifier, array, element) = match stage {
        Stage::Geometry => {
            source += "layout(points) in; layout(points, max_vertices = 1) out;\n";
            let point = "gl_PrimitiveIDIn".into();
            (point, "gl_in[0].gl_Position", "", "[]", "[0]")
        }
        _ => {
            write!(
                body,
                "if (floatBitsToUint(abs(gl_FragCoord.w)) >= {INFINITY}u) return;"
            )?;
            let point = format!("int(gl_FragCoord.y) / {POINT_VIEWPORT}");
            (point, "gl_FragCoord", "flat", "", "")
        }
    };
    write!(
        body,
        "int at = {point} * {RECORD_VECTORS}; record[at] = {position};"
    )?;
    for output in outputs {
        let (index, ty, padding) = (output.index, output.glsl_type(), output.padding());
        writeln!(
            source,
            "layout(location = {index}) {qualifier} in {ty} v{index}{array};"
        )?;
        writeln!(
            body,
            "record[at + 1 + {index}] = vec4(v{index}{element}{padding});"
        )?;
    }
    write!(source, "void main() {{ {body} }}")?;
    compile(stage, &source, compilers)
}

fn wgsl_type(scalar: &str, components: u32) -> String {
    match components {
        1 => scalar.into(),
        _ => format!("vec{components}<{scalar}>"),
    }
}

/// A struct of the position and `varyings`.
fn wgsl_interface(varyings: &[Varying]) -> String {
    let member = |it: &Varying| {
        let interpolation = match it.interpolation {
            "" => String::new(),
            kind => format!("@interpolate({kind})"),
        };
        let (index, ty) = (it.location, wgsl_type(it.scalar, it.components));
        format!("@location({index}) {interpolation} v{index}: {ty},\n")
    };
    let members: String = varyings.iter().map(member).collect();
    format!("struct Interface {{ @builtin(position) position: vec4f, {members} }}\n")
}

fn wgsl_shader(stage: Stage, source: String) -> Shader {
    Shader {
        stage,
        code: Code::Wgsl(source),
        entry_point: "main".into(),
    }
}

/// The WGSL form of [`feeder`].
pub(super) fn wgsl_feeder(inputs: &[Varying]) -> Shader {
    let value = |it: &Varying| {
        let values = corner_values(it.location, it.scalar.starts_with('f'));
        let swizzle = &"xyzw"[..it.components as usize];
        let ty = wgsl_type(it.scalar, it.components);
        format!("{ty}(array({values})[i].{swizzle}),\n")
    };
    let source = format!(
        "{}@vertex fn main(@builtin(vertex_index) i: u32) -> Interface {{
             return Interface(array({CORNERS})[i], {});
         }}",
        wgsl_interface(inputs),
        inputs.iter().map(value).collect::<String>()
    );
    wgsl_shader(Stage::Vertex, source)
}

/// The WGSL form of [`recorder`], which is always a fragment shader.
pub(super) fn wgsl_recorder(outputs: &[Varying]) -> Shader {
    let store = |it: &Varying| {
        let (index, floats) = (it.location, wgsl_type("f32", it.components));
        let padding = ", 0".repeat(4 - it.components as usize);
        format!("record[at + 1 + {index}] = vec4f({floats}(point.v{index}){padding});\n")
    };
    let (set, binding) = RECORD;
    let source = format!(
        "{}@group({set}) @binding({binding}) var<storage, read_write> record: array<vec4f>;
         @fragment fn main(point: Interface) {{
             if bitcast<u32>(abs(point.position.w)) >= {INFINITY}u {{ return; }}
             let at = u32(point.position.y) / {POINT_VIEWPORT} * {RECORD_VECTORS};
             record[at] = point.position;
             {}
         }}",
        wgsl_interface(outputs),
        outputs.iter().map(store).collect::<String>()
    );
    wgsl_shader(Stage::Fragment, source)
}

use spirv_nest::reflect::{Interpolation, Length, Reflection, SamplePoint, Varying};

use super::reflect;

fn stage(model: &str, interface: &str, text: &str) -> Reflection {
    reflect(&format!(
        "; own entry points\nOpEntryPoint {model} %main \"main\" {interface}\n{text}"
    ))
}

/// Each varying as `type@location.component+count`, with `*length` if it is arrayed.
fn summary(shader: &Reflection, list: &[Varying]) -> String {
    let parts = list.iter().map(|it| {
        let place = match (it.built_in, it.location.zip(it.location_count)) {
            (Some(built_in), _) => built_in.to_string(),
            (_, Some((first, count))) => format!("{first}.{}+{count}", it.component),
            _ => "?".into(),
        };
        let arrayed = it
            .arrayed
            .and_then(Length::fixed)
            .map(|it| format!("*{it}"));
        format!(
            "{}@{place}{}",
            shader.type_name(it.ty),
            arrayed.unwrap_or_default()
        )
    });
    Vec::from_iter(parts).join(" ")
}

#[test]
fn members_of_a_block_follow_one_another() {
    let shader = stage(
        "Fragment",
        "%block %block %packed",
        "%double = OpTypeFloat 64
        %dvec3 = OpTypeVector %double 3
        %Block = OpTypeStruct %mat4 %dvec3 %float %vec2 %float
        OpDecorate %Block Block
        OpDecorate %block Location 1
        OpDecorate %block Centroid
        OpMemberDecorate %Block 1 Flat
        OpMemberDecorate %Block 3 Location 20
        OpMemberDecorate %Block 3 Component 2
        OpDecorate %packed Location 20
        OpDecorate %packed NoPerspective
        var block Input %Block
        var packed Input %vec2
        var unlisted Input %vec2",
    );
    let inputs = &shader.entry_points[0].inputs;
    assert_eq!(
        summary(&shader, inputs),
        "mat4x4<f32>@1.0+4 vec3<f64>@5.0+2 f32@7.0+1 vec2<f32>@20.0+1 vec2<f32>@20.2+1 f32@21.0+1"
    );
    use {Interpolation::*, SamplePoint::*};
    assert_eq!(
        Vec::from_iter(
            inputs[..4]
                .iter()
                .map(|it| (it.interpolation, it.sample_point))
        ),
        [
            (Smooth, Centroid),
            (Flat, Centroid),
            (Smooth, Centroid),
            (NoPerspective, Center)
        ]
    );
}

#[test]
fn the_array_of_vertices_is_not_part_of_the_type() {
    let text = "%PerVertex = OpTypeStruct %vec4
        OpDecorate %PerVertex Block
        OpMemberDecorate %PerVertex 0 BuiltIn Position
        %vertices = OpTypeArray %PerVertex %3
        %pair = OpTypeArray %float %2
        %pairs = OpTypeArray %pair %3
        OpDecorate %a Location 0
        OpDecorate %b Location 0
        var corners Input %vertices
        var a Input %pairs
        var b Output %pairs";
    let (arrayed, plain) = ("f32[2]@0.0+2*3", "f32[3][2]@0.0+6");
    for (model, input, output) in [
        ("Vertex", plain, plain),
        ("TessellationControl", arrayed, arrayed),
        ("TessellationEvaluation", arrayed, plain),
        ("Geometry", arrayed, plain),
        ("MeshEXT", plain, arrayed),
        ("Fragment", plain, plain),
    ] {
        let shader = stage(model, "%a %b", text);
        assert_eq!(
            summary(&shader, &shader.entry_points[0].inputs),
            input,
            "{model}"
        );
        assert_eq!(
            summary(&shader, &shader.entry_points[0].outputs),
            output,
            "{model}"
        );
    }
    for (model, interface, decoration, expected) in [
        ("Geometry", "%corners", "", "vec4<f32>@Position*3"),
        ("TessellationEvaluation", "%a", "OpDecorate %a Patch", plain),
        ("Fragment", "%a", "OpDecorate %a PerVertexKHR", arrayed),
    ] {
        let shader = stage(model, interface, &format!("{text}\n{decoration}"));
        assert_eq!(summary(&shader, &shader.entry_points[0].inputs), expected);
    }
}

#[test]
fn an_array_of_blocks_has_the_qualifiers_that_its_members_share() {
    let shader = stage(
        "Fragment",
        "%blocks",
        "%Block = OpTypeStruct %int %uint
        OpDecorate %Block Block
        OpDecorate %blocks Location 1
        OpMemberDecorate %Block 0 Flat
        OpMemberDecorate %Block 1 Flat
        OpMemberDecorate %Block 0 PerPrimitiveEXT
        OpMemberDecorate %Block 1 PerPrimitiveEXT
        OpMemberDecorate %Block 0 Centroid
        %Blocks = OpTypeArray %Block %2
        var blocks Input %Blocks",
    );
    let input = &shader.entry_points[0].inputs[0];
    assert_eq!(
        (
            input.interpolation,
            input.is_per_primitive,
            input.sample_point
        ),
        (Interpolation::Flat, true, SamplePoint::Center)
    );
}

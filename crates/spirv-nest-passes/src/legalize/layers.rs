//! Works around naga's handling of the layer in the coordinate of an array texture.

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{Constant, Dim, Editor, Glsl, Id, ImageType, Inst, LiveModule, Opcode, Type};

use crate::PassError;
use crate::lower::Session;
use crate::lower::sampling::samples;

/// Vulkan rounds the layer at which an array texture is sampled, and naga truncates it. This rounds it
/// beforehand, unless it is known to be a whole number.
pub(super) fn round(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    for (inst, mut access, image) in layered_accesses(editor) {
        let coordinate = access.coordinate;
        let index = match image.dim {
            Dim::Dim1D => 1,
            Dim::Dim2D => 2,
            _ => 3,
        };
        if samples(access.opcode)
            && !component(editor, coordinate, index).is_some_and(|it| is_whole(editor, it))
            && let Some(vector) = editor.type_of(coordinate)
            && let Some(Type::Vector { element, .. }) = editor.ty(vector)
        {
            let mut cursor = editor.before(inst)?;
            let layer = cursor
                .ins()
                .composite_extract(element, coordinate, &[index])?;
            let layer = cursor.ins().glsl_round_even(element, layer)?;
            access.coordinate =
                cursor
                    .ins()
                    .composite_insert(vector, layer, coordinate, &[index])?;
            editor.rewrite(inst)?.op(&access)?;
        }
    }
    Ok(())
}

/// naga splits the layer off the integer coordinate of a texel, and panics if the module lacks the type
/// of the remaining two components. This declares that type.
pub(super) fn declare_coordinates(
    editor: &mut Editor<'_>,
    _: &mut Session,
) -> Result<(), PassError> {
    for (_, access, image) in layered_accesses(editor) {
        if any_of!(access.opcode, Opcode: ImageFetch ImageRead ImageWrite)
            && image.dim == Dim::Dim2D
            && let Some(Type::Vector { element, .. }) = editor.value_type(access.coordinate)
        {
            editor.type_id(Type::Vector { element, count: 2 })?;
        }
    }
    Ok(())
}

/// Every access to an array texture, with the type of that texture.
fn layered_accesses(module: &LiveModule) -> Vec<(Inst, ImageAccess, ImageType)> {
    let is_arrayed = |inst: Inst| {
        let ty = module.get(inst).result_id().and_then(|id| module.ty(id));
        matches!(ty, Some(Type::Image(image)) if image.is_arrayed)
    };
    if !module.with_opcode(Opcode::TypeImage).any(is_arrayed) {
        return Vec::new();
    }
    let layered = |inst: Inst| {
        let access: ImageAccess = module.decode(inst)?;
        let ty = match module.value_type(access.image)? {
            Type::SampledImage { image } => module.ty(image)?,
            ty => ty,
        };
        match ty {
            Type::Image(image) if image.is_arrayed => Some((inst, access, image)),
            _ => None,
        }
    };
    module
        .find(ImageAccess::OPCODES)
        .into_iter()
        .filter_map(layered)
        .collect()
}

/// The scalar that the definition of `vector` puts at `index`.
fn component(module: &LiveModule, vector: Id, index: u32) -> Option<Id> {
    if let Some(Constant::Composite(parts)) = module.constant(vector) {
        return parts.get(index as usize);
    }
    let definition = module.definition(vector)?;
    if let Some(op::CompositeInsert {
        object, indexes, ..
    }) = definition.decode()
    {
        return (*indexes == [index]).then_some(object);
    }
    let op::CompositeConstruct { constituents, .. } = definition.decode()?;
    let is_last =
        matches!(module.value_type(vector)?, Type::Vector { count, .. } if count == index + 1);
    constituents.last().copied().filter(|_| is_last)
}

fn is_whole(module: &LiveModule, value: Id) -> bool {
    let is_rounded = |inst: Inst| {
        any_of!(module.opcode(inst), Opcode: ConvertSToF ConvertUToF)
            || module
                .glsl(inst)
                .is_some_and(|it| any_of!(it, Glsl: Round RoundEven Trunc Floor Ceil))
    };
    let constant = module.scalar(value).and_then(|it| it.float());
    module.defining(value).is_some_and(is_rounded) || constant.is_some_and(|it| it.fract() == 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_layer_is_rounded_unless_it_is_whole() {
        let source = "%float = OpTypeFloat 32
            %vec4 = OpTypeVector %float 4
            %image = OpTypeImage %float 2D 0 1 0 1 Unknown
            %vec3 = OpTypeVector %float 3
            %combined = OpTypeSampledImage %image
            %texture = OpUndef %combined
            %uv = OpUndef %vec3
            %zero = OpConstant %float 0.0
            %entry = OpLabel
            %between = OpImageSampleExplicitLod %vec4 %texture %uv Lod %zero
            %first = OpCompositeInsert %vec3 %zero %uv 2
            %whole = OpImageSampleExplicitLod %vec4 %texture %first Lod %zero
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }

    #[test]
    fn a_fetch_gets_the_type_of_its_coordinate_without_the_layer() {
        let source = "%float = OpTypeFloat 32
            %vec4 = OpTypeVector %float 4
            %image = OpTypeImage %float 2D 0 1 0 1 Unknown
            %uvec3 = OpTypeVector %uint 3
            %texture = OpUndef %image
            %place = OpUndef %uvec3
            %entry = OpLabel
            %texel = OpImageFetch %vec4 %texture %place Lod %n
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}

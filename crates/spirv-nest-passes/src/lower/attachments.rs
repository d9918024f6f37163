//! Turns subpass inputs into textures, and each read of one into a fetch at the fragment's own position. That is
//! exact if the host ends a render pass between the subpasses, which WebGPU does not have.

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{
    BuiltIn, Capability, Cursor, Decoration, Dim, Editor, Id, ImageOperand, ImageType, LiveModule,
    Opcode, StorageClass, Type,
};

use super::bindings::slot_of;
use super::code::{Formula, Numbers, Result, ill_typed, replace, variables_in};
use super::{Assumption, HostChange, Session, built_ins};

/// The type `ty`, if it is that of a subpass input.
fn attachment(module: &LiveModule, ty: Id) -> Option<ImageType> {
    match module.ty(ty)? {
        Type::Image(image) if image.dim == Dim::SubpassData => Some(image),
        _ => None,
    }
}

pub(super) fn fetch(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    if !editor.may_have_decoration(Decoration::InputAttachmentIndex) {
        return Ok(());
    }
    let reads = editor
        .find(&[Opcode::ImageRead])
        .into_iter()
        .filter_map(|inst| {
            let access: ImageAccess = editor.decode(inst)?;
            let image = attachment(editor, editor.type_of(access.image)?)?;
            Some((inst, access, image))
        });
    let reads: Vec<_> = reads.collect();
    let Some(subject) = reads.first().map(|it| it.1.id) else {
        return Ok(());
    };
    // Without the assumption, this is an obstacle. The inputs are replaced anyway, so that later passes do
    // not report them again.
    if !session.relies_on(Assumption::SeparatePasses) {
        let cause = "subpass inputs, which WebGPU lacks".into();
        session
            .found
            .push((cause, Some(Assumption::SeparatePasses), subject));
    }
    if editor.has_capability(Capability::MultiView) {
        session.refuse(
            "subpass inputs in a shader for several views, each of which reads another layer",
            subject,
        );
    }
    for variable in variables_in(editor, |it| it == StorageClass::UniformConstant) {
        let index = editor.decoration(variable.id, Decoration::InputAttachmentIndex);
        if let Some((index, (set, binding))) = index
            .and_then(|it| it.value())
            .zip(slot_of(editor, variable.id))
        {
            session.report(HostChange::FetchedAttachment {
                set,
                binding,
                index,
            });
            editor
                .globals()
                .undecorate(variable.id, Decoration::InputAttachmentIndex);
        }
    }
    let types = editor
        .with_opcode(Opcode::TypeImage)
        .filter_map(|it| editor.get(it).result_id());
    for (old, image) in types
        .filter_map(|it| Some((it, attachment(editor, it)?)))
        .collect::<Vec<_>>()
    {
        // The new image type is not a depth image, has no layers, is sampled, and has no format.
        let operands = [
            image.element.0,
            Dim::Dim2D.0,
            0,
            0,
            image.is_multisampled.into(),
            1,
            0,
        ];
        let new = editor.declare_type(Opcode::TypeImage, &operands)?;
        editor.globals().replace_type(old, new)?;
    }

    let element = editor.float_type()?;
    let vec4 = editor.type_id(Type::Vector { element, count: 4 })?;
    let position = built_ins::input((editor, session), BuiltIn::FragCoord, vec4)?;
    for (inst, access, image) in reads {
        replace(editor, inst, |code| fetch_at(code, position, access, image))?;
    }
    Ok(())
}

/// Vulkan requires the coordinate of the read, which is relative to the fragment, to be zero.
fn fetch_at(code: &mut Cursor<'_>, position: Id, access: ImageAccess, image: ImageType) -> Result {
    let ty = access.ty.ok_or_else(|| ill_typed(access.image))?;
    let (element, count) = code.components(ty)?;
    let texel = code.type_id(Type::Vector { element, count: 4 })?;
    let (float, position) = (code.float_type()?, code.read(position)?);
    let vec2 = code.type_id(Type::Vector {
        element: float,
        count: 2,
    })?;
    let centre = code
        .ins()
        .vector_shuffle(vec2, position, position, &[0, 1])?;
    let ivec2 = code.integers_like(vec2, 32, true)?;
    let pixel = code.ins().convert_f_to_s(ivec2, centre)?;

    let mut operands: op::ImageOperands = access
        .image_operands
        .without(ImageOperand::MakeTexelVisible | ImageOperand::NonPrivateTexel);
    if !image.is_multisampled {
        operands = operands.with(ImageOperand::Lod, &[code.int(0)?]);
    }
    let whole = code
        .ins()
        .image_fetch(texel, access.image, pixel, operands)?;
    match count {
        1 => code.part(whole, 0),
        4 => Ok(whole),
        _ => Ok(code
            .ins()
            .vector_shuffle(ty, whole, whole, &Vec::from_iter(0..count))?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_subpass_input_is_fetched() {
        let source = "; own entry points
            OpCapability InputAttachment
            OpEntryPoint Fragment %main \"main\"
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %albedo DescriptorSet 0
            OpDecorate %albedo Binding 4
            OpDecorate %albedo InputAttachmentIndex 2
            %float = OpTypeFloat 32
            %vec4 = OpTypeVector %float 4
            %uvec2 = OpTypeVector %uint 2
            %here = OpConstantNull %uvec2
            %input = OpTypeImage %float SubpassData 0 0 0 2 Unknown
            %to_input = OpTypePointer UniformConstant %input
            %albedo = OpVariable %to_input UniformConstant
            %entry = OpLabel
            %image = OpLoad %input %albedo
            %texel = OpImageRead %vec4 %image %here
            OpReturn";
        let mut session = Session {
            assumptions: vec![Assumption::SeparatePasses],
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(
            session.changes[1],
            HostChange::FetchedAttachment {
                set: 0,
                binding: 4,
                index: 2
            }
        );
    }
}

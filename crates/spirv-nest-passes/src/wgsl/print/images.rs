//! Samples, gathers, loads, stores and queries of images.

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{Constant, Dim, Id, ImageOperand, Instruction, Opcode, Type};

use super::text::{Expr, Precedence, join};
use super::textures::Texture;
use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::lower::sampling::{OFFSETS, samples};
use crate::wgsl::subset::lacks;

/// The arguments that say where in a texture an access goes.
#[derive(Clone, Copy)]
struct Position {
    place: Expr,
    layer: Option<Expr>,
}

fn operand(access: &ImageAccess, bit: ImageOperand) -> Option<Id> {
    access.image_operands.get(bit)?.first().copied()
}

fn is_projective(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: ImageSampleProjImplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod
        ImageSampleProjDrefExplicitLod)
}

impl<'m> Printer<'m, '_> {
    /// The sampler in a sampled image.
    pub(super) fn sampler_of(&self, sampled_image: Id) -> Option<Id> {
        Some(
            self.module
                .definition(sampled_image)?
                .decode::<op::SampledImage>()?
                .sampler,
        )
    }

    /// Whether the 1D textures of WGSL, which have one level and no offsets, can serve an access.
    pub(super) fn suits_1d(&self, access: &ImageAccess) -> bool {
        match samples(access.opcode) {
            true => access.image_operands.is_empty(),
            false => operand(access, ImageOperand::Lod).is_none_or(|it| self.is_zero(it)),
        }
    }

    fn texture_of(&mut self, image: Id) -> Result<Texture> {
        let ty = match self.module.value_type(image) {
            Some(Type::SampledImage { image }) => self.module.ty(image),
            ty => ty,
        };
        match ty {
            Some(Type::Image(ty)) => self.texture(ty, self.values[image].root),
            _ => Err(ill_typed(image)),
        }
    }

    pub(super) fn image_instruction(&mut self, instruction: Instruction<'m>) -> Result {
        let id = instruction.result_id().unwrap_or(Id(0));
        let Some(access) = instruction.decode::<ImageAccess>() else {
            return match (instruction.opcode(), instruction.operand_words()) {
                (
                    Opcode::ImageQuerySize
                    | Opcode::ImageQuerySizeLod
                    | Opcode::ImageQueryLevels
                    | Opcode::ImageQuerySamples,
                    &[image, ref level @ ..],
                ) => self.query(
                    instruction.opcode(),
                    id,
                    Id(image),
                    level.first().copied().map(Id),
                ),
                _ => self.left_over(id),
            };
        };
        let texture = self.texture_of(access.image)?;
        self.refuse_operands(&access, texture);
        let image = self.value(access.image)?;
        if !samples(access.opcode) {
            return self.load_or_store(&access, texture, image);
        }
        let Some(sampler) = self.sampler_of(access.image) else {
            return Ok(self.refuse("a combined image sampler that cannot be split, since one is stored, returned or selected at run time"));
        };
        let handles = [image, self.value(sampler)?];
        match access.opcode {
            Opcode::ImageGather | Opcode::ImageDrefGather => self.gather(&access, texture, handles),
            _ => self.sample(&access, texture, handles),
        }
    }

    fn refuse_operands(&mut self, access: &ImageAccess, texture: Texture) {
        for (bit, _) in access.image_operands.iter() {
            let what = match bit {
                ImageOperand::SignExtend if texture.is_storage || texture.scalar == "i32" => {
                    continue;
                }
                ImageOperand::ZeroExtend if texture.is_storage || texture.scalar == "u32" => {
                    continue;
                }
                ImageOperand::SignExtend | ImageOperand::ZeroExtend => {
                    "reading a texture with the other signedness"
                }
                ImageOperand::Lod | ImageOperand::Bias if any_of!(access.opcode, Opcode: ImageGather ImageRead ImageWrite) => {
                    "a gather, or an access to a storage image, at a level"
                }
                ImageOperand::MinLod => "a sample with a minimum level",
                _ if any_of!(bit, ImageOperand: Bias Lod Grad ConstOffset Offset ConstOffsets Sample Nontemporal
                    NonPrivateTexel MakeTexelAvailable MakeTexelVisible) =>
                {
                    continue;
                }
                ImageOperand::VolatileTexel => "a volatile image",
                _ => "an image operand of an extension",
            };
            self.refuse(lacks(what));
        }
    }

    /// `value` with `count` components of the type `scalar`, converted to the type of `result`.
    fn converted(&mut self, value: Expr, scalar: &str, count: u32, result: Option<Id>) -> Result {
        let Some(result) = result else {
            return Ok(value);
        };
        let wanted = self.shape_of(result)?;
        let value = self.swizzle(value, count, 0, wanted.count)?;
        Ok(if wanted.scalar == scalar {
            value
        } else {
            self.text.call(wanted.name, &[value])
        })
    }

    /// A texel as SPIR-V has it. That of a depth texture has only one component in WGSL.
    fn texel(&mut self, call: Expr, texture: Texture, result: Option<Id>) -> Result {
        let texel = if texture.is_depth {
            join!(self.text; "vec4f(", call, ", 0.0, 0.0, 1.0)")
        } else {
            call
        };
        self.converted(texel, texture.scalar, 4, result)
    }

    /// A coordinate, a gradient or an offset of a 1D image that has become a 2D texture gets `y`.
    pub(super) fn widened(&mut self, x: Expr, texture: Texture, y: &str) -> Expr {
        if texture.is_promoted {
            join!(self.text; "vec2(", x, ", ", y, ")")
        } else {
            x
        }
    }

    /// Splits the coordinate of a sample or a gather. Also returns the divisor of a projection.
    fn sampled_position(
        &mut self,
        access: &ImageAccess,
        texture: Texture,
    ) -> Result<(Position, Option<Expr>)> {
        let (shape, count) = (self.shape_of(access.coordinate)?, texture.dimensions());
        let (mut coordinate, divides) = (
            self.concrete(access.coordinate)?,
            is_projective(access.opcode),
        );
        if shape.scalar != "f32" {
            let ty = self.shaped("f32", shape.count);
            coordinate = self.text.call(ty, &[coordinate]);
        }
        if divides || texture.image.is_arrayed {
            coordinate = self.named(coordinate);
        }
        let mut place = self.swizzle(coordinate, shape.count, 0, count)?;
        let last = (divides || texture.image.is_arrayed)
            .then(|| self.swizzle(coordinate, shape.count, count, 1))
            .transpose()?;
        let divisor = last.filter(|_| divides);
        if let Some(divisor) = divisor {
            place = self
                .text
                .binary(place, (" / ", Precedence::Product), divisor);
        }
        let layer = last
            .filter(|_| !divides)
            .map(|it| join!(self.text; "i32(round(", it, "))"));
        Ok((
            Position {
                place: self.widened(place, texture, "0.5"),
                layer,
            },
            divisor,
        ))
    }

    /// An offset as signed integers.
    fn signed(&mut self, offset: Id) -> Result {
        let (shape, value) = (self.shape_of(offset)?, self.value(offset)?);
        let ty = self.shaped("i32", shape.count);
        Ok(if shape.scalar == "i32" {
            value
        } else {
            self.text.call(ty, &[value])
        })
    }

    /// Whether `offset` is a constant that WGSL allows as an argument.
    fn is_small_offset(&self, offset: Id) -> bool {
        let is_small = |id: Id| {
            self.module
                .scalar(id)
                .is_some_and(|it| OFFSETS.contains(&it.signed()))
        };
        match self.module.constant(offset) {
            Some(Constant::Composite(parts)) => parts.iter().all(is_small),
            constant => constant == Some(Constant::Null) || is_small(offset),
        }
    }

    fn sample(
        &mut self,
        access: &ImageAccess,
        texture: Texture,
        [image, sampler]: [Expr; 2],
    ) -> Result {
        if texture.scalar != "f32" {
            return Ok(self.refuse(
                "a sample of an integer texture, which WGSL can only fetch from or gather",
            ));
        }
        let (position, divisor) = self.sampled_position(access, texture)?;
        let mut arguments: Vec<Expr> = [image, sampler, position.place]
            .into_iter()
            .chain(position.layer)
            .collect();
        let (bias, level) = (
            operand(access, ImageOperand::Bias),
            operand(access, ImageOperand::Lod),
        );
        let gradients = access
            .image_operands
            .get(ImageOperand::Grad)
            .unwrap_or_default();
        let is_explicit = level.is_some() || !gradients.is_empty();
        let is_plain = level
            .iter()
            .chain(&bias)
            .chain(gradients)
            .all(|&it| self.is_zero(it));
        let name = if let Some(reference) = access.dref {
            let reference = self.value(reference)?;
            arguments.push(divisor.map_or(reference, |it| {
                self.text
                    .binary(reference, (" / ", Precedence::Product), it)
            }));
            if !is_plain {
                self.refuse(lacks(
                    "a depth comparison with a bias, or at a level that may not be 0",
                ));
            }
            if is_explicit {
                "textureSampleCompareLevel"
            } else {
                "textureSampleCompare"
            }
        } else {
            for &gradient in gradients {
                let gradient = self.value(gradient)?;
                arguments.push(self.widened(gradient, texture, "0.0"));
            }
            arguments.extend(bias.or(level).map(|it| self.value(it)).transpose()?);
            match (bias, level) {
                (Some(_), _) => "textureSampleBias",
                (_, Some(_)) => "textureSampleLevel",
                _ if is_explicit => "textureSampleGrad",
                _ => "textureSample",
            }
        };
        if let Some(offset) =
            operand(access, ImageOperand::ConstOffset).or(operand(access, ImageOperand::Offset))
        {
            if !self.is_small_offset(offset) {
                self.refuse(lacks(
                    "a sample with a texel offset that is not a constant from -8 to 7",
                ));
            }
            let offset = self.signed(offset)?;
            arguments.push(self.widened(offset, texture, "0"));
        }
        let call = self.text.call(name, &arguments);
        match access.dref {
            Some(_) => self.converted(call, "f32", 1, access.id),
            None => self.texel(call, texture, access.id),
        }
    }

    fn gather(&mut self, access: &ImageAccess, texture: Texture, handles: [Expr; 2]) -> Result {
        let (mut position, _) = self.sampled_position(access, texture)?;
        let component = access.component.map(|it| {
            self.module
                .scalar(it)
                .filter(|it| it.bits() < 4)
                .ok_or_else(|| ill_typed(it))
        });
        let component = component.transpose()?.map(|it| it.bits() as u32);
        let mut reference = access.dref.map(|it| self.value(it)).transpose()?;
        let component = component.map(|it| join!(self.text; it));
        let Some(offsets) = operand(access, ImageOperand::ConstOffsets) else {
            let offset = operand(access, ImageOperand::ConstOffset)
                .or(operand(access, ImageOperand::Offset));
            let call = self.gather_at(component, handles, position, reference, offset)?;
            return self.converted(call, texture.scalar, 4, access.id);
        };
        // Each of the four offsets gives the last texel of a gather of its own.
        position = Position {
            place: self.named(position.place),
            layer: position.layer.map(|it| self.named(it)),
        };
        reference = reference.map(|it| self.named(it));
        let offsets: Vec<Option<Id>> = match self.module.constant(offsets) {
            Some(Constant::Composite(parts)) if parts.len() == 4 => {
                parts.iter().map(Some).collect()
            }
            Some(Constant::Null) => vec![None; 4],
            _ => return Err(ill_typed(offsets)),
        };
        let mut texels = Vec::new();
        for offset in offsets {
            let call = self.gather_at(component, handles, position, reference, offset)?;
            texels.push(join!(self.text; call, ".w"));
        }
        let whole = self.text.call("vec4", &texels);
        self.converted(whole, texture.scalar, 4, access.id)
    }

    fn gather_at(
        &mut self,
        component: Option<Expr>,
        [image, sampler]: [Expr; 2],
        Position { mut place, layer }: Position,
        reference: Option<Expr>,
        offset: Option<Id>,
    ) -> Result {
        let mut last = offset.map(|it| self.signed(it)).transpose()?;
        if let Some(texels) = last.take_if(|_| offset.is_some_and(|it| !self.is_small_offset(it))) {
            // A gather reads level 0, so its offset is a known fraction of the texture.
            let step = join!(self.text, Precedence::Product; "vec2f(", texels, ") / vec2f(textureDimensions(", image, "))");
            place = self.text.binary(place, (" + ", Precedence::Sum), step);
        }
        let arguments = [
            component,
            Some(image),
            Some(sampler),
            Some(place),
            layer,
            reference,
            last,
        ];
        let name = if reference.is_some() {
            "textureGatherCompare"
        } else {
            "textureGather"
        };
        Ok(self
            .text
            .call(name, &Vec::from_iter(arguments.into_iter().flatten())))
    }

    fn load_or_store(&mut self, access: &ImageAccess, texture: Texture, image: Expr) -> Result {
        let (shape, count) = (self.shape_of(access.coordinate)?, texture.dimensions());
        let mut coordinate = self.concrete(access.coordinate)?;
        if texture.image.is_arrayed {
            coordinate = self.named(coordinate);
        }
        let mut place = self.swizzle(coordinate, shape.count, 0, count.min(shape.count))?;
        if let Some(offset) =
            operand(access, ImageOperand::ConstOffset).or(operand(access, ImageOperand::Offset))
        {
            let (ty, offset) = (self.shaped("i32", count), self.signed(offset)?);
            let signed = if shape.scalar == "i32" {
                place
            } else {
                self.text.call(ty, &[place])
            };
            place = self.text.binary(signed, (" + ", Precedence::Sum), offset);
        }
        let mut arguments = vec![image, self.widened(place, texture, "0")];
        if texture.image.is_arrayed && texture.image.dim != Dim::Cube {
            arguments.push(self.swizzle(coordinate, shape.count, count, 1)?);
        }
        if let Some(texel) = access.texel {
            let (from, value) = (self.shape_of(texel)?, self.concrete(texel)?);
            let padding = ", 0".repeat(4 - from.count.min(4) as usize);
            let (own, wanted) = (self.shaped(from.scalar, 4), self.shaped(texture.scalar, 4));
            let value = if padding.is_empty() {
                value
            } else {
                join!(self.text; own, "(", value, &*padding, ")")
            };
            arguments.push(if from.scalar == texture.scalar {
                value
            } else {
                self.text.call(wanted, &[value])
            });
            return Ok(self.text.call("textureStore", &arguments));
        }
        match operand(access, ImageOperand::Lod).or(operand(access, ImageOperand::Sample)) {
            _ if texture.is_storage => {}
            Some(level) => arguments.push(self.value(level)?),
            None => arguments.push(join!(self.text; "0")),
        }
        let call = self.text.call("textureLoad", &arguments);
        self.texel(call, texture, access.id)
    }

    fn query(&mut self, opcode: Opcode, id: Id, image: Id, level: Option<Id>) -> Result {
        let (texture, image) = (self.texture_of(image)?, self.value(image)?);
        let name = match opcode {
            Opcode::ImageQueryLevels => "textureNumLevels",
            Opcode::ImageQuerySamples => "textureNumSamples",
            _ => "textureDimensions",
        };
        let level = level
            .filter(|&it| !self.is_zero(it))
            .map(|it| self.value(it))
            .transpose()?;
        let mut size = self
            .text
            .call(name, &Vec::from_iter([image].into_iter().chain(level)));
        let mut count = 1;
        if name == "textureDimensions" {
            count = if texture.image.dim == Dim::Cube {
                2
            } else {
                texture.dimensions()
            };
            if texture.is_promoted {
                size = join!(self.text; size, ".x");
            }
            if texture.image.is_arrayed {
                count += 1;
                size =
                    join!(self.text; "vec", count, "u(", size, ", textureNumLayers(", image, "))");
            }
        }
        self.converted(size, "u32", count, Some(id))
    }
}

//! Generates the contents of resources from a seed. Each integer in a buffer is 0 or 1, so that a shader can
//! safely use it as an index or a count.

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use half::f16;
use serde::{Deserialize, Serialize};
use spirv_nest::reflect::{Length, Member, Reflection, TypeIndex, TypeKind};

use super::formats::Format;

/// The length of a runtime array.
pub(super) const ELEMENTS: u64 = 256;

/// The largest buffer that is filled.
const MAX_BYTES: u64 = 1 << 22;

/// A kind of 32-bit number.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Number {
    #[serde(rename = "float")]
    Float,
    #[serde(rename = "sint")]
    Int,
    #[serde(rename = "uint")]
    Uint,
}

fn fraction(rng: &mut Rng) -> f32 {
    0.1 + 0.8 * rng.f32()
}

pub(super) fn scalar(rng: &mut Rng, number: Number) -> u32 {
    match number {
        Number::Float => fraction(rng).to_bits(),
        _ => rng.u32(..2),
    }
}

/// One word of texels. It holds no infinity and no NaN.
pub(super) fn texels(rng: &mut Rng, format: &Format) -> u32 {
    let mut half = || u32::from(f16::from_f32(fraction(rng)).to_bits());
    match format.name {
        name if name.ends_with("16float") => half() << 16 | half(),
        name if name.ends_with("32float") => fraction(rng).to_bits(),
        name if name.ends_with("32sint") || name.ends_with("32uint") => rng.u32(..4),
        "rg11b10ufloat" => rng.u32(..) & !(1 << 10 | 1 << 21 | 1 << 31),
        _ => rng.u32(..) & 0x7f7f_7f7f,
    }
}

/// The value of every texel in sample `index` of a multisampled image, as four bytes.
pub(super) fn sample(index: u32) -> u32 {
    u32::from_le_bytes([1, 5, 9, 13].map(|it| it + 16 * index as u8))
}

/// A vertex and a fragment shader that draw each [`sample`].
pub(super) fn painter(number: Number) -> String {
    let (ty, scale) = [("f32", 255), ("i32", 1), ("u32", 1)][number as usize];
    format!(
        "@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
             return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
         }}
         @fragment fn paint(@builtin(sample_index) i: u32) -> @location(0) vec4<{ty}> {{
             return vec4<{ty}>(vec4u(1, 5, 9, 13) + 16 * i) / {scale};
         }}"
    )
}

/// Generates the contents of a block, with a fitting value for each member. Padding is filled with floats
/// too, so that a read at a wrong offset changes the result.
pub(super) fn of_block(reflection: &Reflection, block: TypeIndex, seed: u64) -> Result<Vec<u32>> {
    let mut filler = Filler {
        reflection,
        rng: Rng::with_seed(seed),
        bytes: Vec::new(),
    };
    filler.fill(block, 0, None, 0.0)?;
    filler.extend_to(filler.bytes.len().max(1));
    Ok(bytemuck::pod_collect_to_vec(&filler.bytes))
}

struct Filler<'r> {
    reflection: &'r Reflection,
    rng: Rng,
    bytes: Vec<u8>,
}

impl Filler<'_> {
    /// `member` is the innermost member that holds the type. Each float gets `bias` added.
    fn fill(&mut self, ty: TypeIndex, at: u64, member: Option<&Member>, bias: f32) -> Result<()> {
        const NO_LAYOUT: &str = "a block has no explicit layout";

        ensure!(at < MAX_BYTES, "a block is too large to fill");
        let reflection = self.reflection;
        let size = |ty: TypeIndex| reflection[ty].size.context(NO_LAYOUT);
        match reflection[ty].kind {
            TypeKind::Struct { ref members } => {
                for member in members {
                    let offset = u64::from(member.offset.context(NO_LAYOUT)?);
                    self.fill(member.ty, at + offset, Some(member), 0.0)?;
                }
            }
            TypeKind::Array {
                element,
                length,
                stride,
            } => {
                let stride = u64::from(stride.context(NO_LAYOUT)?);
                let length = match length {
                    Length::Fixed(length) => length,
                    _ => ELEMENTS,
                };
                for index in 0..length {
                    self.fill(element, at + index * stride, member, 0.0)?;
                }
                self.extend_to((at + length * stride) as usize);
            }
            TypeKind::Matrix { column, count } => {
                let TypeKind::Vector {
                    element,
                    count: rows,
                } = reflection[column].kind
                else {
                    bail!("a column is no vector");
                };
                let member = member.context(NO_LAYOUT)?;
                let stride = member.matrix_stride.context(NO_LAYOUT)?;
                let mut steps = [stride.into(), size(element)?];
                steps.rotate_left(member.is_row_major.into());
                for (column, row) in (0..count).flat_map(|it| (0..rows).map(move |row| (it, row))) {
                    // Make the diagonal dominant. That keeps the matrix invertible, and keeps a vertex that
                    // it transforms in view.
                    let bias = match (column, row) {
                        (3, 3) => 6.0,
                        _ => f32::from(column == row),
                    };
                    let offset = u64::from(column) * steps[0] + u64::from(row) * steps[1];
                    self.fill(element, at + offset, None, bias)?;
                }
            }
            TypeKind::Vector { element, count } => {
                for index in 0..u64::from(count) {
                    self.fill(element, at + index * size(element)?, None, 0.0)?;
                }
            }
            TypeKind::Int { width, .. } => {
                let bits = self.rng.u64(..2);
                self.write(at, bits, width);
            }
            TypeKind::Float { width, .. } => {
                let value = fraction(&mut self.rng) + bias;
                let bits = match width {
                    16 => f16::from_f32(value).to_bits().into(),
                    64 => f64::from(value).to_bits(),
                    _ => value.to_bits().into(),
                };
                self.write(at, bits, width);
            }
            _ => bail!("a block holds what is not a number"),
        }
        Ok(())
    }

    fn write(&mut self, at: u64, bits: u64, width: u32) {
        let (at, size) = (at as usize, width as usize / 8);
        self.extend_to(at + size);
        self.bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    fn extend_to(&mut self, size: usize) {
        while self.bytes.len() < size.next_multiple_of(16) {
            self.bytes.extend(fraction(&mut self.rng).to_le_bytes());
        }
    }
}

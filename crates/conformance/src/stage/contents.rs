//! Seeded contents. An integer is 0 or 1, so that it serves as an index or a count.

use fastrand::Rng;
use spirv_nest::{Decoration, Id, Module, Type};

/// The length of a runtime array.
const ELEMENTS: u32 = 256;

pub(super) fn scalar(rng: &mut Rng, is_float: bool) -> u32 {
    if is_float {
        (0.1 + 0.8 * rng.f32()).to_bits()
    } else {
        rng.u32(..2)
    }
}

/// Words that suit the block of `variable`, or none if it is no buffer.
pub(super) fn of_buffer(module: &Module<'_>, variable: Id, seed: u64) -> Vec<u32> {
    let mut filler = Filler {
        module,
        rng: Rng::with_seed(seed),
        words: Vec::new(),
    };
    if let Some(block) = module.variable(variable).and_then(|it| it.pointee) {
        filler.fill(block, 0);
    }
    filler.words
}

struct Filler<'m> {
    module: &'m Module<'m>,
    rng: Rng,
    words: Vec<u32>,
}

impl Filler<'_> {
    fn fill(&mut self, ty: Id, offset: u32) -> Option<()> {
        let module = self.module;
        let stride = || module.decoration(ty, Decoration::ArrayStride)?.value();
        let (part, count, stride) = match module.ty(ty)? {
            Type::Struct { members } => {
                return members.iter().zip(0..).try_for_each(|(part, member)| {
                    self.fill(
                        part,
                        offset
                            + module
                                .member_decoration(ty, member, Decoration::Offset)?
                                .value()?,
                    )
                });
            }
            Type::Array { element, length } => {
                let default =
                    spirv_nest::analysis::Folding::specialized(module, |_| None).value(length)?;
                (element, default.bits() as u32, stride()?)
            }
            Type::RuntimeArray { element } => (element, ELEMENTS, stride()?),
            Type::Matrix { column, count } => (column, count, 16),
            Type::Vector { element, count } => (element, count, 4),
            number @ (Type::Float { .. } | Type::Int { .. }) => {
                let index = offset as usize / 4;
                self.words.resize(self.words.len().max(index + 4), 0);
                self.words[index] = scalar(&mut self.rng, matches!(number, Type::Float { .. }));
                return Some(());
            }
            _ => return None,
        };
        (0..count).try_for_each(|index| self.fill(part, offset + index * stride))
    }
}

//! Views a buffer as 32-bit words, which serves any layout. In a uniform buffer they stand in vectors of four,
//! since an array there has a stride of 16 bytes.

use spirv_nest::op::{self, Mask};
use spirv_nest::{Cursor, Decoration, Editor, Id, LiveModule, Member, Opcode, Type};

use super::shape::{Rules, declare_array};
use super::{Outcome, TOO_LARGE, UNFOLLOWED, is_small};
use crate::PassError;
use crate::lower::barriers::ATOMICS;
use crate::lower::bits::{from_words, halves_of, to_words};
use crate::lower::code::{Formula, Numbers, Result, ill_typed, replace};
use crate::lower::pointers::Access;

fn lacks_layout(ty: Id) -> PassError {
    PassError::Unfit(format!(
        "the type {ty} of a buffer lacks an offset or a stride, or exceeds 4 GiB"
    ))
}

/// The member of a block that is a runtime array.
fn runtime_member(module: &LiveModule, block: Id) -> Option<Member> {
    let is_runtime = |it: &Member| matches!(module.ty(it.ty), Some(Type::RuntimeArray { .. }));
    module.type_table().members(block).find(is_runtime)
}

/// Declares the block that stands for `block`.
pub(super) fn declare(editor: &mut Editor<'_>, block: Id, rules: Rules) -> Result {
    let size = editor
        .type_table()
        .size_of(block)
        .and_then(|it| u32::try_from(it).ok());
    let (size, uint) = (
        size.ok_or_else(|| lacks_layout(block))?,
        editor.uint_type()?,
    );
    let (element, stride) = match rules {
        Rules::Uniform => (
            editor.type_id(Type::Vector {
                element: uint,
                count: 4,
            })?,
            16,
        ),
        _ => (uint, 4),
    };
    let length = match runtime_member(editor, block) {
        Some(_) => None,
        None => Some(editor.uint(size.div_ceil(stride).max(1))?),
    };
    let array = declare_array(editor, element, length, Some(stride))?;
    let mut globals = editor.globals();
    let ty = globals.add_type(Opcode::TypeStruct, &[array.0])?;
    globals.copy_decorations(block, ty)?;
    globals.decorate_member(ty, 0, Decoration::Offset, &[0])?;
    globals.set_member_name(ty, 0, "words")?;
    if let Some(name) = globals.name(block).map(String::from) {
        globals.set_name(ty, &name)?;
    }
    Ok(ty)
}

/// A part of the old variable, at a number of bytes from its start.
#[derive(Clone, Copy)]
struct Place {
    ty: Id,
    offset: u32,
    /// The member that it is in, which says how matrices are laid out.
    member: Option<Member>,
    /// Whether it is a column of a matrix.
    is_column: bool,
}

impl Place {
    /// The part at `number`, and the bytes from each part to the next, unless this is a struct.
    fn enter(self, module: &LiveModule, number: u32) -> Result<(Self, u32)> {
        let (types, lacks) = (module.type_table(), || lacks_layout(self.ty));
        if let Some(member) = types.member(self.ty, number) {
            let offset = member
                .offset
                .and_then(|it| it.checked_add(self.offset))
                .ok_or_else(lacks)?;
            return Ok((
                Self {
                    ty: member.ty,
                    offset,
                    member: Some(member),
                    is_column: false,
                },
                0,
            ));
        }
        let outer = module.ty(self.ty).ok_or_else(lacks)?;
        let is_row_major = self.member.is_some_and(|it| it.is_row_major);
        let matrix_stride = || {
            self.member
                .and_then(|it| it.matrix_stride)
                .ok_or_else(lacks)
        };
        let stride = match outer {
            Type::Matrix { .. } if !is_row_major => matrix_stride()?,
            Type::Vector { .. } if is_row_major && self.is_column => matrix_stride()?,
            Type::Matrix { .. } | Type::Vector { .. } => module.width(self.ty)? / 8,
            _ => types.array_stride(self.ty).ok_or_else(lacks)?,
        };
        let part = Self {
            ty: outer.part(0).ok_or_else(|| ill_typed(self.ty))?,
            offset: self.offset.wrapping_add(stride.wrapping_mul(number)),
            is_column: matches!(outer, Type::Matrix { .. }),
            ..self
        };
        Ok((part, stride))
    }
}

/// The new variable, and the part of an address that is only known at run time.
struct Words {
    variable: Id,
    is_uniform: bool,
    /// That part, and the bytes that each of its units stands for: 2, 4 or 16.
    dynamic: Option<(Id, u32)>,
}

pub(super) fn redirect(
    editor: &mut Editor<'_>,
    variable: Id,
    block: Id,
    rules: Rules,
    access: &Access,
) -> Result<Outcome> {
    let (user, mut code) = (access.user, editor.before(access.user)?);
    let mut place = Place {
        ty: block,
        offset: 0,
        member: None,
        is_column: false,
    };
    let mut terms: Vec<(Id, u32)> = Vec::new();
    for &index in &access.indexes {
        let number = code.scalar(index).map(|it| it.bits() as u32);
        let (part, stride) = place.enter(&code, number.unwrap_or(0))?;
        terms.extend(number.is_none().then_some((index, stride)));
        place = part;
    }
    let words = Words {
        variable,
        is_uniform: rules == Rules::Uniform,
        dynamic: sum(
            &mut code,
            &terms,
            if rules == Rules::Uniform { 16 } else { 4 },
        )?,
    };
    let (opcode, stored) = (code.opcode(user), code.decode::<op::Store>(user));
    if let Some(op::ArrayLength { ty, .. }) = code.decode(user) {
        replace(editor, user, |code| words.array_length(code, ty, block))?;
        return Ok(Ok(()));
    }
    let leaves = code.type_table().leaves(place.ty).unwrap_or_default();
    let narrowest = leaves.iter().filter_map(|it| code.width(it.ty).ok()).min();
    if ATOMICS.contains(&opcode) {
        return Ok(Err(
            "an atomic in a buffer whose layout WGSL can only view as words",
        ));
    } else if opcode != Opcode::Load && stored.as_ref().is_none_or(|it| it.object == access.pointer)
    {
        return Ok(Err(UNFOLLOWED));
    } else if !is_small(&code, place.ty) {
        return Ok(Err(TOO_LARGE));
    } else if leaves.iter().any(|it| {
        matches!(
            code.type_table().scalar_of(it.ty),
            Some(Type::Int { width: ..32, .. })
        )
    }) {
        return Ok(Err("8- or 16-bit integers in a buffer, which WGSL lacks"));
    } else if let Some(op::Store { object, .. }) = stored {
        if narrowest < Some(32) {
            return Ok(Err(
                "a 16-bit store into a buffer whose layout WGSL can only view as words",
            ));
        }
        words.store(&mut code, place, object)?;
        code.remove(user)?;
    } else {
        replace(editor, user, |code| words.load(code, place))?;
    }
    Ok(Ok(()))
}

/// Adds up indexes times their strides, in the largest unit up to `largest` that divides all strides.
fn sum(code: &mut Cursor<'_>, terms: &[(Id, u32)], largest: u32) -> Result<Option<(Id, u32)>> {
    let divides_all = |&unit: &u32| terms.iter().all(|it| it.1.is_multiple_of(unit));
    let unit = [largest, 4].into_iter().find(divides_all).unwrap_or(2);
    let (uint, mut total) = (code.uint_type()?, None);
    for &(index, stride) in terms {
        let mut term = code.convert_integers(uint, index)?;
        if stride != unit {
            term = code.apply_to(Opcode::IMul, term, (stride / unit).into())?;
        }
        total = Some(match total {
            Some(total) => code.apply(Opcode::IAdd, &[total, term])?,
            None => term,
        });
    }
    Ok(total.map(|it| (it, unit)))
}

impl Words {
    /// The address at `offset`, divided by `unit`, and then modulo `modulus` if there is one.
    fn index(&self, code: &mut Cursor<'_>, offset: u32, unit: u32, modulus: Option<u32>) -> Result {
        let reduced = |number: u32| modulus.map_or(number, |it| number % it);
        let dynamic = self
            .dynamic
            .filter(|it| modulus.is_none_or(|modulus| it.1 < unit * modulus));
        let Some((mut index, own_unit)) = dynamic else {
            return Ok(code.uint(reduced(offset / unit))?);
        };
        if offset >= own_unit {
            index = code.apply_to(Opcode::IAdd, index, (offset / own_unit).into())?;
        }
        if unit > own_unit {
            index = code.apply_to(Opcode::UDiv, index, (unit / own_unit).into())?;
        }
        modulus.map_or(Ok(index), |it| {
            code.apply_to(Opcode::UMod, index, it.into())
        })
    }

    /// A pointer to the word that holds the byte at `offset`.
    fn pointer(&self, code: &mut Cursor<'_>, offset: u32) -> Result {
        let mut indexes = vec![code.uint(0)?];
        if self.is_uniform {
            indexes.extend([
                self.index(code, offset, 16, None)?,
                self.index(code, offset, 4, Some(4))?,
            ]);
        } else {
            indexes.push(self.index(code, offset, 4, None)?);
        }
        Ok(code.pointer_to(self.variable, &indexes)?)
    }

    fn load(&self, code: &mut Cursor<'_>, place: Place) -> Result {
        if let Some(parts) = code.parts_of(place.ty) {
            let mut values = Vec::with_capacity(parts.len());
            for number in 0..parts.len() as u32 {
                let (part, _) = place.enter(code, number)?;
                values.push(self.load(code, part)?);
            }
            return Ok(code.ins().composite_construct(place.ty, &values)?);
        }
        let (width, uint, mut words) = (code.width(place.ty)?, code.uint_type()?, Vec::new());
        for word in 0..width.div_ceil(32) {
            let pointer = self.pointer(code, place.offset.wrapping_add(4 * word))?;
            words.push(code.ins().load(uint, pointer, Mask::NONE)?);
        }
        if width > 16 {
            return from_words(code, place.ty, &words);
        }
        let (halves, half) = (
            halves_of(code, words[0])?,
            self.index(code, place.offset, 2, Some(2))?,
        );
        Ok(code.ins().vector_extract_dynamic(place.ty, halves, half)?)
    }

    fn store(&self, code: &mut Cursor<'_>, place: Place, value: Id) -> Result<()> {
        if let Some(parts) = code.parts_of(place.ty) {
            for number in 0..parts.len() as u32 {
                let ((place, _), part) = (place.enter(code, number)?, code.part(value, number)?);
                self.store(code, place, part)?;
            }
            return Ok(());
        }
        for (word, number) in to_words(code, value)?.into_iter().zip(0..) {
            let pointer = self.pointer(code, place.offset.wrapping_add(4 * number))?;
            code.ins().store(pointer, word, Mask::NONE)?;
        }
        Ok(())
    }

    /// The length of the runtime array at the end of `block`.
    fn array_length(&self, code: &mut Cursor<'_>, ty: Id, block: Id) -> Result {
        let member = runtime_member(code, block).ok_or_else(|| ill_typed(block))?;
        let layout = member.offset.zip(code.type_table().array_stride(member.ty));
        let (offset, stride) = layout.ok_or_else(|| lacks_layout(block))?;
        let words = code.ins().array_length(ty, self.variable, 0)?;
        let bytes = code.apply_to(Opcode::IMul, words, 4)?;
        let rest = code.apply_to(Opcode::ISub, bytes, offset.into())?;
        code.apply_to(Opcode::UDiv, rest, stride.into())
    }
}

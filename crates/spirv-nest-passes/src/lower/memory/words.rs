//! Views a buffer as 32-bit words, which serves any layout and any width. In a uniform buffer they stand in vectors
//! of four, since an array there has a stride of 16 bytes.
//!
//! A store of less than a word must keep the other bytes, which another invocation may be writing. It is an atomic
//! `and` that clears the bits that are to be 0, and then an atomic `or` that sets those that are to be 1. Neither
//! needs a loop, and invocations that store the same value do not disturb each other.

use spirv_nest::op::{self, Mask};
use spirv_nest::{
    Capability, Cursor, Decoration, Editor, Id, Inst, LiveModule, Member, Opcode, Type,
};

use super::access::relaxed;
use super::addresses::{Address, Place, lacks_layout};
use super::shape::{Rules, declare_array};
use super::{Outcome, TOO_LARGE, UNFOLLOWED, is_small};
use crate::Map;
use crate::lower::barriers::ATOMICS;
use crate::lower::bits::{from_words, pack, to_words, unpack};
use crate::lower::code::{Formula, Numbers, Result, ill_typed, replace};
use crate::lower::pointers::Access;

/// The member of a block that is a runtime array.
fn runtime_member(module: &LiveModule, block: Id) -> Option<Member> {
    let is_runtime = |it: &Member| matches!(module.ty(it.ty), Some(Type::RuntimeArray { .. }));
    module.type_table().members(block).find(is_runtime)
}

/// Declares the block that stands for all of `blocks`. It has the name of the first.
pub(super) fn declare(editor: &mut Editor<'_>, blocks: &[Id], rules: Rules) -> Result {
    let mut size = 0;
    for &block in blocks {
        let own = (editor.type_table().size_of(block)).and_then(|it| u32::try_from(it).ok());
        size = own.ok_or_else(|| lacks_layout(block))?.max(size);
        // The pass builds vectors of 16-bit floats, which a module that only loads and stores them may not be
        // allowed to do yet.
        if editor.holds(block, &|_, it| matches!(it, Type::Float { width: 16, .. })) {
            editor.globals().add_capability(Capability::Float16);
        }
    }
    let element = editor.uint_type()?;
    let (element, stride) = match rules {
        Rules::Uniform => (editor.type_id(Type::Vector { element, count: 4 })?, 16),
        _ => (element, 4),
    };
    let length = match blocks
        .iter()
        .any(|&it| runtime_member(editor, it).is_some())
    {
        true => None,
        false => Some(editor.uint(size.div_ceil(stride).max(1))?),
    };
    let array = declare_array(editor, element, length, Some(stride))?;
    let mut globals = editor.globals();
    let ty = globals.add_type(Opcode::TypeStruct, &[array.0])?;
    globals.copy_decorations(blocks[0], ty)?;
    globals.decorate_member(ty, 0, Decoration::Offset, &[0])?;
    globals.set_member_name(ty, 0, "words")?;
    if let Some(name) = globals.name(blocks[0]).map(String::from) {
        globals.set_name(ty, &name)?;
    }
    Ok(ty)
}

/// A variable that holds words.
#[derive(Clone, Copy)]
pub(super) struct Words {
    pub(super) variable: Id,
    pub(super) is_uniform: bool,
    /// Whether only atomics may use them.
    pub(super) is_atomic: bool,
}

impl Words {
    /// Makes an access to a variable that holds `block` use the words.
    pub(super) fn redirect(
        self,
        editor: &mut Editor<'_>,
        block: Id,
        access: &Access,
    ) -> Result<Outcome> {
        let (user, opcode) = (access.user, editor.opcode(access.user));
        if let Some(op::ArrayLength { ty, .. }) = editor.decode(user) {
            return replace(editor, user, |code| self.array_length(code, ty, block)).map(Ok);
        }
        let address = Address::of(editor, block, &access.indexes)?;
        let stored = (editor.decode::<op::Store>(user)).filter(|it| it.object != access.pointer);
        let is_atomic = ATOMICS.contains(&opcode);
        if is_atomic
            && (editor.width(address.place.ty)? != 32
                || any_of!(opcode, Opcode: AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT))
        {
            return Ok(Err(
                "an atomic that computes with floats or is not 32 bits wide, in a buffer that WGSL can only view as words",
            ));
        } else if !is_atomic && opcode != Opcode::Load && stored.is_none() {
            return Ok(Err(UNFOLLOWED));
        } else if !is_small(editor, address.place.ty) {
            return Ok(Err(TOO_LARGE));
        }
        let mut code = editor.before(user)?;
        let mut window = Window::new(&mut code, self, address)?;
        if let Some(op::Store { object, .. }) = stored {
            window.store(&mut code, object)?;
            code.remove(user)?;
        } else if is_atomic {
            window.operate(&mut code, user)?;
        } else {
            replace(editor, user, |code| window.load(code))?;
        }
        Ok(Ok(()))
    }

    /// The length of the runtime array at the end of `block`.
    fn array_length(self, code: &mut Cursor<'_>, ty: Id, block: Id) -> Result {
        let member = runtime_member(code, block).ok_or_else(|| ill_typed(block))?;
        let layout = member.offset.zip(code.type_table().array_stride(member.ty));
        let (offset, stride) = layout.ok_or_else(|| lacks_layout(block))?;
        let words = code.ins().array_length(ty, self.variable, 0)?;
        let bytes = code.apply_to(Opcode::IMul, words, 4)?;
        let rest = code.apply_to(Opcode::ISub, bytes, offset.into())?;
        code.apply_to(Opcode::UDiv, rest, stride.into())
    }
}

/// The words that one access covers. Each offset is in bytes, and lacks the part that is only known at run time.
struct Window {
    words: Words,
    address: Address,
    /// The part of the address that is only known at run time, and the bytes that each of its units stands for.
    dynamic: Option<(Id, u32)>,
    /// The words that have been loaded, by their offset.
    loaded: Map<u32, Id>,
}

impl Window {
    fn new(code: &mut Cursor<'_>, words: Words, address: Address) -> Result<Self> {
        let unit = address.unit(if words.is_uniform { 16 } else { 4 });
        let (uint, mut total) = (code.uint_type()?, None);
        for &(index, stride) in &address.terms {
            let mut term = code.convert_integers(uint, index)?;
            if stride != unit {
                term = code.apply_to(Opcode::IMul, term, (stride / unit).into())?;
            }
            total = Some(match total {
                Some(total) => code.apply(Opcode::IAdd, &[total, term])?,
                None => term,
            });
        }
        Ok(Self {
            words,
            address,
            dynamic: total.map(|it| (it, unit)),
            loaded: Map::default(),
        })
    }

    /// The address at `offset`, divided by `unit`, and then modulo `modulus` if there is one.
    fn index(&self, code: &mut Cursor<'_>, offset: u32, unit: u32, modulus: Option<u32>) -> Result {
        let reduced = |number: u32| modulus.map_or(number, |it| number % it);
        let dynamic =
            (self.dynamic).filter(|it| modulus.is_none_or(|modulus| it.1 < unit * modulus));
        let Some((mut index, mut own_unit)) = dynamic else {
            return Ok(code.uint(reduced(offset / unit))?);
        };
        if own_unit > unit {
            (index, own_unit) = (
                code.apply_to(Opcode::IMul, index, (own_unit / unit).into())?,
                unit,
            );
        }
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
        if self.words.is_uniform {
            indexes.extend([
                self.index(code, offset, 16, None)?,
                self.index(code, offset, 4, Some(4))?,
            ]);
        } else {
            indexes.push(self.index(code, offset, 4, None)?);
        }
        Ok(code.pointer_to(self.words.variable, &indexes)?)
    }

    /// The number of the bit at which the byte at `offset` starts in its word.
    fn position(&self, code: &mut Cursor<'_>, offset: u32) -> Result {
        if self.address.is_word_aligned() {
            return Ok(code.uint(offset % 4 * 8)?);
        }
        let byte = self.index(code, offset, 1, Some(4))?;
        code.apply_to(Opcode::IMul, byte, 8)
    }

    fn load_word(&mut self, code: &mut Cursor<'_>, offset: u32) -> Result {
        let offset = offset - offset % self.address.unit(4);
        if let Some(&known) = self.loaded.get(&offset) {
            return Ok(known);
        }
        let (uint, pointer) = (code.uint_type()?, self.pointer(code, offset)?);
        let word = if self.words.is_atomic {
            let [scope, semantics] = relaxed(code, self.words.variable)?;
            code.ins().atomic_load(uint, pointer, scope, semantics)?
        } else {
            code.read(pointer)?
        };
        self.loaded.insert(offset, word);
        Ok(word)
    }

    fn store_word(&self, code: &mut Cursor<'_>, offset: u32, word: Id) -> Result<()> {
        let pointer = self.pointer(code, offset)?;
        if self.words.is_atomic {
            let [scope, semantics] = relaxed(code, self.words.variable)?;
            code.ins().atomic_store(pointer, scope, semantics, word)?;
        } else {
            code.ins().store(pointer, word, Mask::NONE)?;
        }
        Ok(())
    }

    fn load(&mut self, code: &mut Cursor<'_>) -> Result {
        let mut scalars = Vec::new();
        for Place { ty, offset, .. } in self.address.scalars(code)? {
            let word = self.load_word(code, offset)?;
            scalars.push(match code.width(ty)? {
                32 => from_words(code, ty, &[word])?,
                64 => {
                    let high = self.load_word(code, offset.wrapping_add(4))?;
                    from_words(code, ty, &[word, high])?
                }
                _ => {
                    let position = self.position(code, offset)?;
                    unpack(code, ty, word, position)?
                }
            });
        }
        gather(code, self.address.place.ty, &mut scalars.into_iter())
    }

    fn store(&self, code: &mut Cursor<'_>, value: Id) -> Result<()> {
        let (mut scalars, mut narrow) = (Vec::new(), Vec::new());
        scatter(code, value, &mut scalars)?;
        for (place, scalar) in self.address.scalars(code)?.into_iter().zip(scalars) {
            if code.width(place.ty)? < 32 {
                narrow.push((place, scalar));
                continue;
            }
            for (word, number) in to_words(code, scalar)?.into_iter().zip(0..) {
                self.store_word(code, place.offset.wrapping_add(4 * number), word)?;
            }
        }
        (self.address.by_word(&mut narrow)).try_for_each(|scalars| self.store_narrow(code, scalars))
    }

    /// Stores 8- and 16-bit scalars that lie in one word.
    fn store_narrow(&self, code: &mut Cursor<'_>, scalars: &[(Place, Id)]) -> Result<()> {
        let (offset, is_aligned) = (scalars[0].0.offset, self.address.is_word_aligned());
        let (mut fields, mut covered) = (Vec::new(), 0_u32);
        for &(place, scalar) in scalars {
            let position = if is_aligned { place.offset % 4 * 8 } else { 0 };
            covered |= ((1 << code.width(place.ty)?) - 1) << position;
            fields.push((position, scalar));
        }
        let mut bits = pack(code, &fields)?;
        if covered == u32::MAX {
            return self.store_word(code, offset, bits);
        }
        let others = if is_aligned {
            code.uint(!covered)?
        } else {
            let (position, covered) = (self.position(code, offset)?, code.uint(covered)?);
            bits = code.apply(Opcode::ShiftLeftLogical, &[bits, position])?;
            let covered = code.apply(Opcode::ShiftLeftLogical, &[covered, position])?;
            code.apply(Opcode::Not, &[covered])?
        };
        let (uint, pointer) = (code.uint_type()?, self.pointer(code, offset)?);
        let [scope, semantics] = relaxed(code, self.words.variable)?;
        let kept = code.apply(Opcode::BitwiseOr, &[bits, others])?;
        code.ins()
            .atomic_and(uint, pointer, scope, semantics, kept)?;
        code.ins()
            .atomic_or(uint, pointer, scope, semantics, bits)?;
        Ok(())
    }

    /// Makes the atomic `inst` work on an unsigned word.
    fn operate(&self, code: &mut Cursor<'_>, inst: Inst) -> Result<()> {
        let old = code.get(inst);
        let (opcode, ty, mut operands) = (
            old.opcode(),
            old.result_type(),
            old.operand_words().to_vec(),
        );
        // The values follow the pointer, the scope, and one or two semantics.
        let first_value = if opcode == Opcode::AtomicCompareExchange {
            4
        } else {
            3
        };
        let uint = code.uint_type()?;
        for value in operands.iter_mut().skip(first_value) {
            *value = code.reinterpret(uint, Id(*value))?.0;
        }
        operands[0] = self.pointer(code, self.address.place.offset)?.0;
        let word = code.ins().raw(opcode, ty.and(Some(uint)), &operands)?;
        match ty.zip(word) {
            Some((ty, word)) => {
                let value = code.reinterpret(ty, word)?;
                code.rewrite(inst)?.copy_object(ty, value)?;
            }
            None => code.remove(inst)?,
        }
        Ok(())
    }
}

/// Builds a value of the type `ty` from its scalars, in the order of [`Address::scalars`].
fn gather(code: &mut Cursor<'_>, ty: Id, scalars: &mut dyn Iterator<Item = Id>) -> Result {
    let Some(parts) = code.parts_of(ty) else {
        return scalars.next().ok_or_else(|| ill_typed(ty));
    };
    let parts = parts.into_iter().map(|it| gather(code, it, scalars));
    let parts = parts.collect::<Result<Vec<Id>>>()?;
    Ok(code.ins().composite_construct(ty, &parts)?)
}

/// The inverse of [`gather`].
fn scatter(code: &mut Cursor<'_>, value: Id, scalars: &mut Vec<Id>) -> Result<()> {
    let Some(parts) = code.parts_of(code.type_id_of(value)?) else {
        scalars.push(value);
        return Ok(());
    };
    (0..parts.len() as u32).try_for_each(|number| {
        let part = code.part(value, number)?;
        scatter(code, part, scalars)
    })
}

//! Questions about types and pointers.

use super::{Inst, LiveModule};
use crate::analysis::{Capabilities, Contents, Declarations, declare_capability};
use crate::binary::{AddressingModel, Capability, Decoration, Id, Opcode, StorageClass};
use crate::collections::Set;
use crate::module::{Annotation, Scalar, Type, TypeSource, TypeTable};

impl LiveModule {
    /// The type that `id` declares, or `None` if `id` is not a type.
    #[inline]
    pub fn ty(&self, id: Id) -> Option<Type<'_>> {
        Type::declared_by(self.definition(id)?)
    }

    /// The type of the value `id`, decoded.
    pub fn value_type(&self, id: Id) -> Option<Type<'_>> {
        self.ty(self.type_of(id)?)
    }

    /// What an array type holds, through all its dimensions. Any other type is its own element.
    #[inline]
    pub fn innermost_element(&self, ty: Id) -> Id {
        match self.defining(ty).map(|it| self.opcode(it)) {
            Some(Opcode::TypeArray | Opcode::TypeRuntimeArray) => {
                self.type_table().innermost_element(ty)
            }
            _ => ty,
        }
    }

    /// The parts and layouts of the module's types, as they now are.
    pub fn type_table(&self) -> TypeTable<'_> {
        TypeTable::new(self)
    }

    /// The type of what the value `pointer` points to.
    pub fn pointee(&self, pointer: Id) -> Option<Id> {
        match self.value_type(pointer)? {
            Type::Pointer { pointee, .. } => pointee,
            _ => None,
        }
    }

    /// The storage class of the value `pointer`.
    pub fn class_of(&self, pointer: Id) -> Option<StorageClass> {
        self.class_of_type(self.type_of(pointer)?)
    }

    /// Follows `pointer` back to where it comes from, as [`Module::pointer_root`](crate::Module::pointer_root) does.
    pub fn pointer_root(&self, pointer: Id) -> Id {
        (self.tables.roots.borrow_mut()).find(|id| self.definition(id), pointer)
    }

    /// Drops the cached pointer roots that may depend on `inst`. Call this before an instruction is
    /// changed or removed.
    pub(super) fn forget_roots_through(&mut self, inst: Inst) {
        if self.opcode(inst).forwarding().is_some() {
            self.tables.roots.take();
        }
    }

    pub(crate) fn class_of_type(&self, ty: Id) -> Option<StorageClass> {
        match self.ty(ty)? {
            Type::Pointer { class, .. } => Some(class),
            _ => None,
        }
    }

    pub(crate) fn is_void(&self, ty: Id) -> bool {
        self.ty(ty) == Some(Type::Void)
    }

    /// Whether the module declares `capability`, or another that implies it.
    pub fn has_capability(&self, capability: Capability) -> bool {
        let mut declared = Capabilities::new();
        self.capabilities()
            .for_each(|it| declare_capability(it, &mut declared));
        declared.contains(&capability)
    }
}

impl TypeSource for LiveModule {
    fn ty(&self, id: Id) -> Option<Type<'_>> {
        self.ty(id)
    }

    fn scalar(&self, id: Id) -> Option<Scalar> {
        self.scalar(id)
    }

    fn annotation(&self, id: Id, member: Option<u32>, kind: Decoration) -> Option<Annotation<'_>> {
        self.find_decoration((id, member), kind)
    }
}

impl Declarations for LiveModule {
    #[inline]
    fn ty(&self, id: Id) -> Option<Type<'_>> {
        self.ty(id)
    }

    fn has(&self, capability: Capability) -> bool {
        self.has_capability(capability)
    }

    fn addressing(&self) -> Option<AddressingModel> {
        self.all_with(Opcode::MemoryModel)
            .next()?
            .word(1)
            .map(AddressingModel)
    }

    fn version(&self) -> (u8, u8) {
        self.version()
    }

    fn contents(&self, root: Id) -> Contents {
        let mut known = self.tables.contents.borrow_mut();
        let (mut contents, mut seen, mut stack) = (Contents::empty(), Set::default(), vec![root]);
        while let Some(id) = stack.pop() {
            if let Some(&found) = known.get(&id) {
                contents |= found;
            } else if let Some(ty) = self.ty(id) {
                // If one member has an offset, all have.
                let decorations = self.decorations(id).chain(self.member_decorations(id, 0));
                let layout = decorations.map(|it| Contents::of_decoration(it.kind()));
                contents |= layout.fold(Contents::of(ty), Contents::union);
                stack.extend(ty.parts().filter(|&part| seen.insert(part)));
            }
        }
        known.insert(root, contents);
        contents
    }
}

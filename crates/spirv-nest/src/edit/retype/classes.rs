//! What each storage class needs from a module, and what it allows.

use super::plan::Pointer;
use crate::analysis::{PhiSupport, pointer_support};
use crate::binary::{Capability, Id, Opcode, StorageClass};
use crate::edit::CodeEditor;
use crate::edit::error::{Mistake, Result, require};
use crate::live::Use;
use crate::op::AnyAccessChain;

impl CodeEditor {
    /// Fails unless the module declares what a storage class needs, or has pointers of that class already.
    pub(in crate::edit) fn require_class(&self, class: StorageClass) -> Result<()> {
        let Some(mistake) = self.unmet_need(class) else {
            return Ok(());
        };
        let mut pointers = (self.with_opcode(Opcode::TypePointer))
            .chain(self.with_opcode(Opcode::TypeUntypedPointerKHR));
        require(
            pointers.any(|it| self.get(it).word(2) == Some(class.0)),
            mistake,
        )
    }

    fn unmet_need(&self, class: StorageClass) -> Option<Mistake> {
        let Some(needs) = class.requirements() else {
            return Some(Mistake::UnknownClass(class));
        };
        let has_version = needs.version.is_some_and(|it| it <= self.version());
        let has_extension = || self.extensions().any(|it| needs.extensions.contains(&&*it));
        // This class never became core: its version is the lowest that its extension allows.
        let needs_both = class == StorageClass::TaskPayloadWorkgroupEXT;
        let is_provided = match (needs.version, needs.extensions) {
            // The class is provided by the extension of its capability.
            (None, []) => true,
            _ if needs_both => has_version && has_extension(),
            _ => has_version || has_extension(),
        };
        // A module that declares neither Shader nor Kernel is at fault itself, whatever the edit.
        let has = |&it: &Capability| {
            self.has_capability(it)
                || it == Capability::Shader && !self.has_capability(Capability::Kernel)
        };
        let is_enabled = needs.capabilities.is_empty() || needs.capabilities.iter().any(has);
        let ways: Vec<String> = if !is_provided {
            let version = (needs.version).map(|(major, minor)| format!("SPIR-V {major}.{minor}"));
            let extensions = needs
                .extensions
                .iter()
                .map(|it| format!("the extension {it}"));
            version.into_iter().chain(extensions).collect()
        } else if !is_enabled {
            needs
                .capabilities
                .iter()
                .map(|it| format!("the capability {it}"))
                .collect()
        } else {
            return None;
        };
        Some(Mistake::ClassNeeds(
            class,
            ways.join(if needs_both { " and " } else { " or " }),
        ))
    }

    pub(super) fn may_initialize(&self, class: StorageClass, initializer: Id) -> bool {
        match class {
            StorageClass::Private | StorageClass::Output | StorageClass::CrossWorkgroup => true,
            StorageClass::UniformConstant => self.has_capability(Capability::Kernel),
            StorageClass::Workgroup => {
                (self.definition(initializer)).is_some_and(|it| it.opcode() == Opcode::ConstantNull)
            }
            _ => false,
        }
    }

    /// Whether the module allows a pointer of this class to be chosen or computed at run time.
    pub(super) fn can_vary(&self, class: StorageClass) -> bool {
        !matches!(
            pointer_support(&self.module, class),
            PhiSupport::Forbidden(_)
        )
    }

    /// Fails if a use of the pointer `value` is valid with its `old` type, but not with the `new` one.
    pub(super) fn require_usable(
        &self,
        found: Use,
        value: Id,
        old: Pointer,
        new: Pointer,
    ) -> Result<()> {
        use StorageClass as Class;
        let opcode = self.opcode(found.user);
        let keeps = |is_allowed: &dyn Fn(Class) -> bool| {
            require(
                is_allowed(new.class) || !is_allowed(old.class),
                Mistake::ClassNotAllowed(value, new.class),
            )
        };
        let chain = self.decode::<AnyAccessChain>(found.user);
        if opcode == Opcode::PtrDiff || chain.is_some_and(|it| it.element.is_some()) {
            keeps(&|it| self.can_vary(it))?;
            let needs_stride =
                old.stride.is_some() || old.class != new.class && new.class == Class::StorageBuffer;
            return require(
                new.stride.is_some() || !needs_stride,
                Mistake::IsNot(value, "of a type with an ArrayStride after the change"),
            );
        }
        match opcode {
            Opcode::Phi | Opcode::Select | Opcode::PtrEqual | Opcode::PtrNotEqual => {
                keeps(&|it| self.can_vary(it))
            }
            Opcode::FunctionCall => {
                let is_whole = (self.definition(value)).is_some_and(|it| {
                    it.opcode().is_variable() || it.opcode() == Opcode::FunctionParameter
                });
                keeps(&|class| match class {
                    Class::UniformConstant => true,
                    Class::Function | Class::Private | Class::Workgroup | Class::AtomicCounter => {
                        is_whole || self.can_vary(class)
                    }
                    _ => self.can_vary(class),
                })
            }
            Opcode::Store | Opcode::CopyMemory | Opcode::CopyMemorySized if found.index == 1 => {
                keeps(&|it| {
                    !matches!(
                        it,
                        Class::UniformConstant | Class::Input | Class::PushConstant
                    )
                })
            }
            Opcode::Store
            | Opcode::Variable
            | Opcode::ReturnValue
            | Opcode::CompositeConstruct
            | Opcode::CompositeInsert => Err(Mistake::IsNot(
                value,
                "free to change its type, since it is kept as a value",
            )
            .into()),
            _ if opcode.name().is_some_and(|it| it.starts_with("Atomic")) => keeps(&|it| {
                !matches!(
                    it,
                    Class::UniformConstant
                        | Class::Input
                        | Class::PushConstant
                        | Class::Output
                        | Class::Private
                )
            }),
            _ => Ok(()),
        }
    }
}

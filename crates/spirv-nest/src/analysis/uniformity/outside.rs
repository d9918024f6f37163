//! What comes from outside an invocation: inputs, buffers, images and shared memory.
//!
//! A load of writable shared memory is as uniform as its address, unless it is volatile or atomics
//! change it. A race is undefined anyway, and "one writes, barrier, all read" is everyday code.

use smallvec::smallvec;

use super::Scopes;
use super::builder::Builder;
use super::cause::Reason;
use super::dependences::Node;
use super::memory::Place;
use super::values::Parts;
use crate::binary::{
    Agreement, BuiltIn, Decoration, Dim, ExecutionModel, Id, Instruction, Opcode, StorageClass,
};
use crate::collections::Set;
use crate::module::{Annotation, Module, Type};

/// As much as is known of the global memory behind a pointer or a handle.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    variable: Option<Id>,
    /// The outermost struct on the way, and the member of it.
    member: Option<(Id, u32)>,
    /// `Some` once a vector has been indexed, and then the index if it is a constant.
    component: Option<Option<u64>>,
}

impl Origin {
    const UNKNOWN: Self = Self {
        variable: None,
        member: None,
        component: None,
    };

    pub(super) fn of(variable: Id) -> Self {
        Self {
            variable: Some(variable),
            ..Self::UNKNOWN
        }
    }

    pub(super) fn behind(place: Option<&Place>) -> Self {
        match place {
            Some(Place::Outside(origin)) => *origin,
            _ => Self::UNKNOWN,
        }
    }

    pub(super) fn select(
        mut self,
        module: &Module<'_>,
        mut ty: Id,
        indexes: impl Iterator<Item = Option<u64>>,
    ) -> Self {
        for index in indexes {
            match module.ty(ty).filter(|_| self.member.is_none()) {
                Some(Type::Struct { .. }) => self.member = index.map(|it| (ty, it as u32)),
                Some(Type::Vector { .. }) => self.component = Some(index),
                Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => ty = element,
                _ => break,
            }
        }
        self
    }

    /// The decoration of the variable or of the member.
    fn decoration<'m>(self, module: &'m Module<'_>, kind: Decoration) -> Option<Annotation<'m>> {
        let of_member = || module.member_decoration(self.member?.0, self.member?.1, kind);
        module.decoration(self.variable?, kind).or_else(of_member)
    }

    /// The areas that contain this memory, from the widest: all memory, its variable, its member.
    fn areas(self) -> impl DoubleEndedIterator<Item = Area> {
        let member = self.variable.zip(self.member.map(|it| it.1));
        std::iter::once(Area::Anywhere)
            .chain(self.variable.map(Area::Variable))
            .chain(member.map(|(variable, member)| Area::Member(variable, member)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Area {
    Anywhere,
    Variable(Id),
    Member(Id, u32),
}

/// Which memory atomics change, and the reads that may see that. Only when all functions are known can
/// the two be compared.
#[derive(Default)]
pub(super) struct Contention {
    /// Areas in which an atomic may change anything.
    throughout: Set<(StorageClass, Area)>,
    /// Areas of which an atomic changes at least a part.
    somewhere: Set<(StorageClass, Area)>,
    reads: Vec<(StorageClass, Origin, Node)>,
}

impl Contention {
    pub(super) fn contended_reads(&self) -> impl Iterator<Item = Node> {
        let is_contended = |&&(class, origin, _): &&(StorageClass, Origin, Node)| {
            origin
                .areas()
                .any(|it| self.throughout.contains(&(class, it)))
                || (origin.areas().next_back())
                    .is_some_and(|it| self.somewhere.contains(&(class, it)))
        };
        self.reads.iter().filter(is_contended).map(|it| it.2)
    }
}

impl Builder<'_, '_> {
    pub(super) fn load_outside(
        &mut self,
        pointer: Id,
        origin: Origin,
        address: Node,
        is_volatile: bool,
    ) -> Option<Parts> {
        let (class, name) = (
            self.module.class_of(pointer)?,
            origin.variable.unwrap_or(pointer),
        );
        let content = match class {
            StorageClass::Input => return Some(self.load_input(origin, name, address)),
            // Which resource it is depends on the address alone.
            StorageClass::UniformConstant => Node::UNIFORM,
            StorageClass::PushConstant => self.per_draw(),
            StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::CrossWorkgroup => {
                let draw = self.per_draw();
                let changes = self.changes(class, origin, name, is_volatile);
                self.union(draw, changes)
            }
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => {
                let own = self.source_within(Scopes::WITHIN_WORKGROUP, Reason::PerWorkgroup(name));
                let changes = self.changes(class, origin, name, is_volatile);
                self.union(own, changes)
            }
            _ if self.program.is_strict => self.source(Reason::StrictMemory(name)),
            _ => self.source(Reason::OwnMemory(name)),
        };
        Some(smallvec![self.union(content, address)])
    }

    /// What an instruction other than a load reads, such as a texel or the length of a buffer.
    pub(super) fn read_resource(&mut self, read: Instruction<'_>, place: Option<&Place>) -> Node {
        let resource = read.id(3);
        let image = resource.and_then(|it| self.module.value_type(it));
        let changes = match (image, resource, place) {
            (Some(Type::Image(image)), ..) if image.dim == Dim::SubpassData => {
                self.source(Reason::Instruction)
            }
            (_, Some(resource), place)
                if matches!(read.opcode(), Opcode::ImageRead | Opcode::ImageSparseRead) =>
            {
                let origin = Origin::behind(place);
                self.changes(
                    StorageClass::Image,
                    origin,
                    origin.variable.unwrap_or(resource),
                    false,
                )
            }
            _ => Node::UNIFORM,
        };
        let draw = self.per_draw();
        self.union(draw, changes)
    }

    pub(super) fn note_atomic(&mut self, instruction: Instruction<'_>, place: Option<&Place>) {
        let facts = self.module.facts(instruction);
        let pointer = match instruction.opcode() {
            Opcode::AtomicStore => instruction.id(1),
            _ if facts.writes_memory() && facts.agreement == Agreement::Never => instruction.id(3),
            _ => None,
        };
        if let Some(class) = pointer.and_then(|it| self.module.class_of(it)) {
            let contention = &mut self.program.contention;
            let areas = || Origin::behind(place).areas().map(|it| (class, it));
            contention.somewhere.extend(areas());
            contention.throughout.extend(areas().next_back());
        }
    }

    fn per_draw(&mut self) -> Node {
        let uniform = Scopes::within_draw(self.program.model);
        if uniform.is_all() || self.program.is_strict {
            Node::UNIFORM
        } else {
            self.source_within(uniform, Reason::PerDraw)
        }
    }

    /// A node that is divergent if invocations that read one address can see different values.
    fn changes(
        &mut self,
        class: StorageClass,
        origin: Origin,
        name: Id,
        is_volatile: bool,
    ) -> Node {
        if (origin.variable).is_some_and(|it| self.module.is_read_only_resource(it)) {
            return Node::UNIFORM;
        }
        if self.program.is_strict {
            return self.source(Reason::StrictMemory(name));
        }
        if is_volatile
            || origin
                .decoration(self.module, Decoration::Volatile)
                .is_some()
        {
            return self.source(Reason::Contended(name));
        }
        let read = self.fresh(Some(Reason::Contended(name)));
        self.program.contention.reads.push((class, origin, read));
        read
    }

    fn load_input(&mut self, origin: Origin, name: Id, address: Node) -> Parts {
        let (module, model) = (self.module, self.program.model);
        let has = |kind: Decoration| origin.decoration(module, kind).is_some();
        let built_in = origin
            .decoration(module, Decoration::BuiltIn)
            .and_then(Annotation::value);
        if self.program.is_strict {
            let is_uniform = matches!(
                built_in.map(BuiltIn),
                Some(
                    BuiltIn::WorkgroupId
                        | BuiltIn::NumWorkgroups
                        | BuiltIn::NumSubgroups
                        | BuiltIn::SubgroupSize
                )
            );
            return match is_uniform
                && self.program.is_translated
                && model == ExecutionModel::GLCompute
            {
                true => smallvec![address],
                false => smallvec![self.source(Reason::StrictInput(name))],
            };
        }
        let (uniform, reason) = match built_in.map(BuiltIn) {
            Some(kind @ (BuiltIn::LocalInvocationId | BuiltIn::GlobalInvocationId)) => {
                return self.load_invocation_id(kind, origin.component, address);
            }
            Some(kind) => (uniformity_of_built_in(kind, model), Reason::BuiltIn(kind)),
            None if model == ExecutionModel::Fragment
                && (has(Decoration::Flat)
                    || has(Decoration::PerPrimitiveEXT)
                    || has(Decoration::PerVertexKHR)) =>
            {
                (Scopes::WITHIN_PRIMITIVE, Reason::FlatInput(name))
            }
            // All invocations of a patch see the same array of vertices.
            None if model == ExecutionModel::TessellationControl => {
                (Scopes::WORKGROUP, Reason::PerWorkgroup(name))
            }
            None => (Scopes::empty(), Reason::Input(name)),
        };
        let input = self.source_within(uniform, reason);
        smallvec![self.union(input, address)]
    }

    /// Along an axis on which the workgroup has one invocation, all have the same id.
    fn load_invocation_id(
        &mut self,
        kind: BuiltIn,
        component: Option<Option<u64>>,
        address: Node,
    ) -> Parts {
        let axes = match component {
            None => 0..3,
            Some(Some(axis @ 0..3)) => axis as usize..axis as usize + 1,
            Some(_) => return smallvec![self.source(Reason::BuiltIn(kind))],
        };
        axes.map(|axis| {
            let is_flat = self.program.single_axes[axis];
            let uniform = if is_flat {
                Scopes::WITHIN_WORKGROUP
            } else {
                Scopes::empty()
            };
            let id = self.source_within(uniform, Reason::BuiltIn(kind));
            self.union(id, address)
        })
        .collect()
    }
}

fn uniformity_of_built_in(kind: BuiltIn, model: ExecutionModel) -> Scopes {
    match (kind, model) {
        (
            BuiltIn::NumWorkgroups
            | BuiltIn::WorkgroupSize
            | BuiltIn::DrawIndex
            | BuiltIn::BaseVertex
            | BuiltIn::BaseInstance
            | BuiltIn::DeviceIndex
            | BuiltIn::PatchVertices
            | BuiltIn::LaunchSizeKHR
            | BuiltIn::GlobalSize
            | BuiltIn::GlobalOffset
            | BuiltIn::EnqueuedWorkgroupSize
            | BuiltIn::NumEnqueuedSubgroups
            | BuiltIn::SubgroupMaxSize
            | BuiltIn::WorkDim,
            _,
        ) => Scopes::within_draw(model),
        (BuiltIn::WorkgroupId | BuiltIn::NumSubgroups, _) => Scopes::WITHIN_WORKGROUP,
        (BuiltIn::SubgroupSize | BuiltIn::ViewIndex, _) if super::scopes::has_workgroups(model) => {
            Scopes::WITHIN_WORKGROUP
        }
        (BuiltIn::SubgroupId | BuiltIn::SubgroupSize, _) => Scopes::WITHIN_SUBGROUP,
        (
            BuiltIn::PrimitiveId
            | BuiltIn::FrontFacing
            | BuiltIn::Layer
            | BuiltIn::ViewportIndex
            | BuiltIn::ViewIndex,
            ExecutionModel::Fragment,
        ) => Scopes::WITHIN_PRIMITIVE,
        (
            BuiltIn::PrimitiveId | BuiltIn::ViewIndex | BuiltIn::Position,
            ExecutionModel::TessellationControl,
        ) => Scopes::WORKGROUP,
        _ => Scopes::empty(),
    }
}

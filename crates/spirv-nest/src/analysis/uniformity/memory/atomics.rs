//! Which reads of shared memory can race with an atomic.
//!
//! Invocations that read one address get different values if an atomic changes it between their reads.
//! Other workgroups can do that to a buffer or an image at any time. Workgroup memory is safe between two
//! barriers where no atomic on it can run.

use super::super::graph::Node;
use super::super::sources::Origin;
use super::intervals::{self, AtomicSet};
use crate::binary::{Agreement, Capability, Id, Instruction, Opcode, StorageClass};
use crate::collections::Map;
use crate::module::Module;

/// A region of the memory of one storage class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Area {
    Anywhere,
    Variable(Id),
    Member(Id, u32),
}

/// An instruction that accesses shared memory.
#[derive(Clone, Copy)]
struct Access {
    offset: u32,
    class: StorageClass,
    origin: Origin,
}

impl Access {
    /// The areas that contain the accessed memory, from the widest: its class, its variable, its member.
    fn areas(self) -> impl DoubleEndedIterator<Item = (StorageClass, Area)> {
        let variable = self.origin.variable;
        let member = variable.zip(self.origin.member.map(|it| it.1));
        std::iter::once(Area::Anywhere)
            .chain(variable.map(Area::Variable))
            .chain(member.map(|(variable, member)| Area::Member(variable, member)))
            .map(move |area| (self.class, area))
    }

    fn narrowest_area(self) -> (StorageClass, Area) {
        (self.areas().next_back()).expect("every access is in its class")
    }

    fn is_within_workgroup(self) -> bool {
        matches!(
            self.class,
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT
        )
    }
}

/// The atomics of a stage, and the reads that may see them. They are compared once all are known.
#[derive(Default)]
pub(crate) struct Races {
    atomics: Vec<Access>,
    reads: Vec<(Access, Node)>,
}

impl Races {
    /// Records `instruction` if it is an atomic that writes. `origin` is that of its pointer.
    #[inline]
    pub(crate) fn note_if_atomic(
        &mut self,
        module: &Module<'_>,
        instruction: Instruction<'_>,
        origin: Origin,
    ) {
        let facts = module.facts(instruction);
        let pointer = match instruction.opcode() {
            Opcode::AtomicStore | Opcode::AtomicFlagClear => instruction.id(1),
            _ if facts.writes_memory() && facts.agreement == Agreement::Never => instruction.id(3),
            _ => None,
        };
        if let Some(class) = pointer.and_then(|it| module.class_of(it)) {
            self.atomics.push(Access {
                offset: instruction.offset() as u32,
                class,
                origin,
            });
        }
    }

    /// Records a read by the instruction at `offset`. `node` is to become a source if it races.
    pub(crate) fn note_read(
        &mut self,
        offset: u32,
        class: StorageClass,
        origin: Origin,
        node: Node,
    ) {
        let access = Access {
            offset,
            class,
            origin,
        };
        self.reads.push((access, node));
    }

    /// The nodes of the reads that can race. `functions` are all that run, each after its callees.
    pub(crate) fn racing_reads(mut self, module: &Module<'_>, functions: &[Id]) -> Vec<Node> {
        if self.atomics.is_empty() {
            return Vec::new();
        }
        // With an explicit layout, all blocks in workgroup memory are views of the same bytes.
        if (module.capabilities()).any(|it| it == Capability::WorkgroupMemoryExplicitLayoutKHR) {
            for atomic in (self.atomics.iter_mut()).filter(|it| it.class == StorageClass::Workgroup)
            {
                atomic.origin = Origin::UNKNOWN;
            }
        }
        let targets = Targets::new(&self.atomics);
        let (mut racing, mut undecided) = (Vec::new(), Vec::new());
        for &(read, node) in &self.reads {
            match targets.overlapping(read) {
                0 => {}
                atomics if read.is_within_workgroup() => {
                    undecided.push((read.offset, atomics, node))
                }
                _ => racing.push(node),
            }
        }
        if !undecided.is_empty() {
            let atomics = (self.atomics.iter().filter(|it| it.is_within_workgroup()))
                .map(|it| (it.offset, targets.exactly[&it.narrowest_area()]));
            let concurrent = intervals::concurrent_atomics(module, functions, &atomics.collect());
            let races = |&(offset, atomics, _): &_| concurrent.at(offset) & atomics != 0;
            racing.extend(undecided.into_iter().filter(races).map(|it| it.2));
        }
        racing
    }
}

/// The areas that atomics change. Each has a bit of an [`AtomicSet`], which it shares if there are many.
struct Targets {
    /// The bit of each area that is the narrowest one known of some atomic.
    exactly: Map<(StorageClass, Area), AtomicSet>,
    /// For each area, the bits of the areas inside it, its own included.
    inside: Map<(StorageClass, Area), AtomicSet>,
}

impl Targets {
    fn new(atomics: &[Access]) -> Self {
        let (mut exactly, mut inside) = (Map::default(), Map::default());
        for atomic in atomics {
            let next: AtomicSet = 1 << (exactly.len() % AtomicSet::BITS as usize);
            let bit = *exactly.entry(atomic.narrowest_area()).or_insert(next);
            for area in atomic.areas() {
                *inside.entry(area).or_default() |= bit;
            }
        }
        Self { exactly, inside }
    }

    /// The atomics that may change what `read` reads.
    fn overlapping(&self, read: Access) -> AtomicSet {
        let around = read.areas().filter_map(|it| self.exactly.get(&it));
        (around.chain(self.inside.get(&read.narrowest_area()))).fold(0, |all, bits| all | bits)
    }
}

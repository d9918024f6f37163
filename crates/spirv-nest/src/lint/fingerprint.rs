//! Names for findings that stay the same when a shader is built again.
//!
//! A fingerprint is a hash of the rule and of the expressions at the finding and at its cause. It reads
//! no id, offset, debug name or line, so edits elsewhere and stripping leave it alone. Findings with
//! the same hash are numbered, so one more of them always has a fingerprint that is new.
//!
//! Users store fingerprints in baselines. Any change to what is hashed makes those useless, and fails the
//! test of `fixtures/stored/baseline-1.json`.

use crate::binary::{Decoration, Id, Instruction, Opcode, Role, StorageClass};
use crate::check::{Finding, Fingerprint, Rule};
use crate::collections::Map;
use crate::module::{Module, Type};

/// How many levels of an expression are hashed.
const DEPTH: u8 = 6;

/// How many operands of an instruction are hashed.
const OPERANDS: usize = 8;

/// The decorations that tell global variables and specialization constants apart.
const IDENTITY: [Decoration; 5] = [
    Decoration::BuiltIn,
    Decoration::Location,
    Decoration::DescriptorSet,
    Decoration::Binding,
    Decoration::SpecId,
];

/// Gives each finding its fingerprint. Equal findings are numbered in the order in which they come.
///
/// A finding shows only one divergent call that leads to it. `call_chains` counts them all, by the finding's offset,
/// so that accepting one misuse of a function does not accept the next.
pub(super) fn assign<'f>(
    module: &Module<'_>,
    findings: impl Iterator<Item = &'f mut Finding>,
    call_chains: &Map<(usize, Rule), u64>,
) {
    let mut hasher = Hasher::new(module);
    let mut occurrences: Map<u64, u32> = Map::default();
    for finding in findings {
        let mut hash = Fnv::new();
        (finding.rule().name().bytes()).for_each(|byte| hash.add(byte.into()));
        // The last cause is the input that differs. It tells conditions apart that are computed in other functions.
        let causes = finding
            .shared_cause()
            .into_iter()
            .chain(finding.causes().last())
            .map(|it| it.offset());
        for offset in std::iter::once(finding.offset()).chain(causes) {
            hash.add(hasher.instruction(module.instruction_at(offset as u32), DEPTH));
        }
        if let Some(&chains @ 2..) = call_chains.get(&(finding.offset(), finding.rule())) {
            hash.add(chains);
        }
        let count = occurrences.entry(hash.0).or_default();
        finding.set_fingerprint(Fingerprint {
            hash: hash.0,
            occurrence: *count,
        });
        *count += 1;
    }
}

/// The hash FNV-1a, which unlike the hashers of libraries is the same in every release and on every machine.
struct Fnv(u64);

impl Fnv {
    fn new() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }

    fn add(&mut self, value: u64) {
        for byte in value.to_le_bytes() {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}

struct Hasher<'m> {
    module: &'m Module<'m>,
    /// For each Function variable, the offset and the value of each store to it, in the order of the module.
    stores: Map<Id, Vec<(usize, Id)>>,
    known: Map<(Id, u8), u64>,
}

impl<'m> Hasher<'m> {
    fn new(module: &'m Module<'m>) -> Self {
        let mut stores: Map<Id, Vec<_>> = Map::default();
        for store in (module.instructions()).filter(|it| it.opcode() == Opcode::Store) {
            if let Some([pointer, value]) = store.operand_ids()
                && module.class_of(pointer) == Some(StorageClass::Function)
            {
                stores
                    .entry(pointer)
                    .or_default()
                    .push((store.offset(), value));
            }
        }
        Self {
            module,
            stores,
            known: Map::default(),
        }
    }

    fn value(&mut self, id: Id, depth: u8) -> u64 {
        if let Some(&hash) = self.known.get(&(id, depth)) {
            return hash;
        }
        let hash = (self.module.definition(id)).map_or(0, |it| self.instruction(it, depth));
        self.known.insert((id, depth), hash);
        hash
    }

    /// Hashes an operand of the instruction at `offset`. A variable also stands for the last value that is stored in it
    /// above that instruction.
    fn operand(&mut self, id: Id, offset: usize, depth: u8) -> u64 {
        let mut hash = Fnv(self.value(id, depth));
        let stores = self.stores.get(&id).map_or(&[][..], Vec::as_slice);
        let earlier = &stores[..stores.partition_point(|it| it.0 < offset)];
        if let Some(&(_, value)) = earlier.last().filter(|_| depth > 0) {
            hash.add(self.value(value, depth - 1));
        }
        hash.0
    }

    fn instruction(&mut self, instruction: Instruction<'_>, depth: u8) -> u64 {
        let (module, opcode) = (self.module, instruction.opcode());
        let mut hash = Fnv::new();
        hash.add(opcode.0.into());
        let operands = match opcode.role() {
            Role::Variable | Role::SpecConstant => {
                self.declaration(instruction, &mut hash);
                0
            }
            // The labels and the cases of a branch change with the code around it.
            Role::Terminator => usize::from(opcode != Opcode::Branch),
            Role::Constant | Role::Code | Role::Extended | Role::Call if depth > 0 => OPERANDS,
            _ => 0,
        };
        for operand in module.operands(instruction).flatten().take(operands) {
            match operand.id() {
                Some(id) => {
                    hash.add(self.operand(id, instruction.offset(), depth.saturating_sub(1)))
                }
                None => (operand.words().iter()).for_each(|&word| hash.add(word.into())),
            }
        }
        hash.0
    }

    /// Hashes what identifies a variable or a specialization constant, other than its name.
    fn declaration(&self, instruction: Instruction<'_>, hash: &mut Fnv) {
        let (module, Some(id)) = (self.module, instruction.result_id()) else {
            return;
        };
        for decoration in IDENTITY {
            let value = module.decoration(id, decoration).and_then(|it| it.value());
            hash.add(value.map_or(u64::MAX, u64::from));
        }
        let Some(variable) = module.variable(id) else {
            return;
        };
        hash.add(variable.class.0.into());
        // A struct's members and an array's length are left out, since adding to them is an unrelated edit.
        hash.add(match variable.pointee.and_then(|it| module.ty(it)) {
            Some(Type::Bool) => 1,
            Some(Type::Int { .. }) => 2,
            Some(Type::Float { .. }) => 3,
            Some(Type::Vector { count, .. }) => 4 + u64::from(count),
            _ => 0,
        });
    }
}

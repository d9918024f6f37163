//! The root of a pointer: the value that a chain of forwarding instructions starts from.

use super::Module;
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::Map;

/// Chains of up to this many steps are walked each time, which is cheaper than caching them. Few
/// chains are longer.
const SHORT_CHAIN: usize = 8;

impl Module<'_> {
    /// Follows `pointer` back through every instruction that [forwards](Opcode::forwarding) one, to
    /// where it comes from: a variable, a parameter, a load, a phi, a select, a call or a conversion
    /// from an integer. A root is its own root. For a cycle in a damaged module, it returns one of
    /// the cycle's ids.
    ///
    /// Asking for every pointer of a module takes linear time, however long the chains are.
    pub fn pointer_root(&self, pointer: Id) -> Id {
        let definition = |id| self.definition(id);
        short_walk(definition, pointer).unwrap_or_else(|far| {
            let roots = self.indexes.pointer_roots.get_or_init(|| {
                let mut roots = PointerRoots::default();
                for id in self.instructions().filter_map(Instruction::result_id) {
                    roots.find(definition, id);
                }
                Box::new(roots)
            });
            roots.known.get(&far).copied().unwrap_or(far)
        })
    }
}

/// Finds roots, and remembers those of long chains so that no such chain is walked twice. It is out of
/// date once a forwarding instruction that it has seen changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct PointerRoots {
    known: Map<Id, Id>,
}

impl PointerRoots {
    pub(crate) fn find<'m>(
        &mut self,
        definition: impl Fn(Id) -> Option<Instruction<'m>>,
        pointer: Id,
    ) -> Id {
        short_walk(&definition, pointer).unwrap_or_else(|mut id| {
            let mut path = Vec::new();
            // Each id on the path is its own root for now, which ends the walk around a cycle.
            while !self.known.contains_key(&id) {
                self.known.insert(id, id);
                path.push(id);
                id = base(&definition, id).unwrap_or(id);
            }
            let root = self.known[&id];
            self.known.extend(path.into_iter().map(|id| (id, root)));
            root
        })
    }
}

/// Returns the root if it is near. Otherwise fails with the pointer that the walk has reached.
fn short_walk<'m>(
    definition: impl Fn(Id) -> Option<Instruction<'m>>,
    mut pointer: Id,
) -> Result<Id, Id> {
    for _ in 0..SHORT_CHAIN {
        match base(&definition, pointer) {
            Some(base) => pointer = base,
            None => return Ok(pointer),
        }
    }
    Err(pointer)
}

/// The pointer that `pointer` is made from, if any.
fn base<'m>(definition: impl Fn(Id) -> Option<Instruction<'m>>, pointer: Id) -> Option<Id> {
    let instruction = definition(pointer)?;
    let base = instruction.forwarded_pointer()?;
    if instruction.opcode() != Opcode::Bitcast {
        return Some(base);
    }
    let ty = definition(definition(base)?.result_type()?)?.opcode();
    matches!(ty, Opcode::TypePointer | Opcode::TypeUntypedPointerKHR).then_some(base)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn module(text: &str) -> Vec<u32> {
        let types =
            "%p = OpTypePointer Function %uint\n%entry = OpLabel\n%v = OpVariable %p Function";
        testkit::assemble::example(&format!("{types}\n{text}\nOpReturn"))
    }

    fn named(module: &Module<'_>, name: &str) -> Id {
        let mut ids = module.instructions().filter_map(Instruction::result_id);
        ids.find(|&id| module.name(id).is_some_and(|it| it == name))
            .unwrap()
    }

    #[test]
    fn a_bitcast_forwards_only_a_pointer() {
        let words = module(
            "%chain = OpInBoundsAccessChain %p %v
             %cast = OpBitcast %p %chain
             %copy = OpCopyObject %p %cast
             %made = OpBitcast %p %n
             %offset = OpPtrAccessChain %p %made %n
             %choice = OpSelect %p %c %v %copy",
        );
        let module = Module::from_words(&words).unwrap();
        for (pointer, root) in [
            ("v", "v"),
            ("copy", "v"),
            ("offset", "made"),
            ("choice", "choice"),
        ] {
            let [pointer, root] = [pointer, root].map(|name| named(&module, name));
            assert_eq!(module.pointer_root(pointer), root);
            assert_eq!(
                PointerRoots::default().find(|id| module.definition(id), pointer),
                root
            );
        }
    }

    #[test]
    fn a_cycle_ends() {
        let words = module("%a = OpCopyObject %p %b\n%b = OpAccessChain %p %a");
        let module = Module::from_words(&words).unwrap();
        let cycle = ["a", "b"].map(|name| named(&module, name));
        assert!(cycle.contains(&module.pointer_root(cycle[0])));
        assert!(
            cycle.contains(&PointerRoots::default().find(|id| module.definition(id), cycle[0]))
        );
        assert_eq!(module.pointer_root(Id(9999)), Id(9999));
    }

    #[test]
    fn a_long_chain_is_walked_once() {
        const LENGTH: usize = 500;
        let links = (0..LENGTH).map(|it| format!("\n%x{} = OpAccessChain %p %x{it}", it + 1));
        let words = module(&format!(
            "%x0 = OpCopyObject %p %v{}",
            links.collect::<String>()
        ));
        let module = Module::from_words(&words).unwrap();
        let (root, last) = (named(&module, "v"), named(&module, &format!("x{LENGTH}")));
        let (mut roots, lookups) = (PointerRoots::default(), Cell::new(0));
        let definition = |id| {
            lookups.set(lookups.get() + 1);
            module.definition(id)
        };
        for id in std::iter::successors(Some(last), |&id| base(|id| module.definition(id), id)) {
            assert_eq!(
                (roots.find(definition, id), module.pointer_root(id)),
                (root, root)
            );
        }
        assert!((LENGTH..(SHORT_CHAIN + 2) * LENGTH).contains(&lookups.get()));
    }
}

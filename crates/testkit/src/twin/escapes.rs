//! Finds escapes and crossing values by asking each use where its value was defined.

use std::collections::BTreeSet;

use fxhash::FxHashMap;
use spirv::Op;

use super::{Region, Values, blocks};
use crate::raw::{Function, Module};

/// Every use of a value outside the block that defines it. Detached blocks use nothing.
pub(super) struct Uses(Vec<Use>);

struct Use {
    value: u32,
    defined_in: u32,
    used_in: u32,
}

impl Uses {
    /// `None` if an unknown opcode hides some uses.
    pub(super) fn new(
        module: &Module,
        function: &Function,
        is_attached: impl Fn(u32) -> bool,
    ) -> Option<Self> {
        let mut definitions = FxHashMap::default();
        let mut operands = Vec::new();
        for block in function
            .blocks
            .iter()
            .filter(|block| is_attached(block.label))
        {
            for inst in &block.insts {
                definitions.extend((inst.id != 0).then_some((inst.id, block.label)));
                if inst.op() == Op::Phi {
                    operands.extend(inst.pairs().iter().filter(|pair| is_attached(pair[1])));
                } else {
                    operands.extend(
                        module
                            .id_slots(inst)?
                            .iter()
                            .map(|&slot| [inst.args[slot], block.label]),
                    );
                }
            }
        }
        let uses = operands.into_iter().filter_map(|[value, used_in]| {
            let defined_in = *definitions.get(&value)?;
            (defined_in != used_in).then_some(Use {
                value,
                defined_in,
                used_in,
            })
        });
        Some(Self(uses.collect()))
    }

    /// The values that leave one of a construct's `regions`.
    pub(super) fn leaving<'r>(&self, regions: impl IntoIterator<Item = &'r Region>) -> Values {
        let mut region_of = FxHashMap::default();
        for (index, region) in regions.into_iter().enumerate() {
            region_of.extend(blocks(region).iter().map(|block| (block.label, index)));
        }
        let (mut escapes, mut crossing) = (BTreeSet::new(), BTreeSet::new());
        for found in &self.0 {
            match (
                region_of.get(&found.defined_in),
                region_of.get(&found.used_in),
            ) {
                (Some(_), None) => escapes.insert(found.value),
                (Some(home), Some(other)) if home != other => crossing.insert(found.value),
                _ => continue,
            };
        }
        Values {
            escapes: escapes.into_iter().collect(),
            crossing: crossing.into_iter().collect(),
        }
    }
}

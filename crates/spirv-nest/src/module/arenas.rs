//! What the reader records, in one flat vector for each kind of thing.
//!
//! The offsets of labels, phis, merge instructions and terminators double as layout hints: the
//! writer copies whatever stood between them.

use std::ops::Range;

use super::definitions::Definitions;
use super::{BlockId, Fault};
use crate::binary::{Id, ReadWarning};

/// Stands for an absent index, where an `Option` would double a field's size.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Arenas {
    pub(super) definitions: Definitions,
    /// The offsets from the first decoration before any function to the end of the last.
    pub(super) decorations: Range<u32>,
    /// An offset before which no type, constant or variable is declared.
    pub(super) declarations_start: u32,
    /// The offset of each instruction in a block that calls a function.
    pub(super) calls: Vec<u32>,
    pub(super) functions: Vec<FunctionData>,
    pub(super) blocks: Vec<BlockData>,
    /// The target of each edge: a label until its function is linked, and then a block or [`NONE`].
    pub(super) targets: Vec<u32>,
    /// For each edge, the start of its row in `args`, or [`NONE`]. The vector ends with the last
    /// function that has a phi.
    pub(super) rows: Vec<u32>,
    pub(super) merges: Vec<MergeData>,
    pub(super) params: Vec<ParamData>,
    /// The arguments of edges: one row for each predecessor of a block that has parameters.
    pub(super) args: Vec<Id>,
    pub(super) pairs: Vec<PairData>,
    /// The faults, in the order of their functions.
    pub(super) faults: Vec<Fault>,
    pub(super) warnings: Vec<ReadWarning>,
}

#[derive(Clone, Debug)]
pub(super) struct FunctionData {
    pub(super) id: Id,
    /// The offset of the function's `OpFunction`.
    pub(super) start: u32,
    /// The offset after the function's `OpFunctionEnd`.
    pub(super) end: u32,
    pub(super) blocks: Range<u32>,
    pub(super) faults: Range<u32>,
}

/// A block's edges and parameters end where those of the next block start.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockData {
    pub(super) offset: u32,
    /// The offset of the block's terminator, or of what ends the block in its place.
    pub(super) terminator: u32,
    pub(super) first_edge: u32,
    pub(super) first_param: u32,
    pub(super) merge: u32,
}

impl BlockData {
    /// The block's label, or zero if its `OpLabel` is too short to have one.
    #[inline]
    pub(super) fn label(&self, words: &[u32]) -> Id {
        match words[self.offset as usize..] {
            [0x2_0000..=u32::MAX, label, ..] => Id(label),
            _ => Id(0),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MergeData {
    pub(super) offset: u32,
    /// A label until the function is linked; then a block.
    pub(super) merge_block: u32,
    /// A label until the function is linked; then a block. [`NONE`] for a selection.
    pub(super) continue_target: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ParamData {
    pub(super) id: Id,
    pub(super) ty: Id,
    pub(super) offset: u32,
    pub(super) first_pair: u32,
}

/// One pair of a phi, in the input's order: the predecessor that it names, and its argument. The
/// writer needs it to reproduce that order.
#[derive(Clone, Copy, Debug)]
pub(super) struct PairData {
    pub(super) parent: BlockId,
    pub(super) arg: u32,
}

/// Pushes `item`. A full arena grows by as much as `words_left` more words of a typical shader
/// would need, so that it is allocated only about once.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
pub(super) fn push<T>(arena: &mut Vec<T>, item: T, words_left: usize) {
    const WORDS_PER_ITEM: usize = 24;

    if arena.len() == arena.capacity() {
        arena.reserve(1 + words_left / WORDS_PER_ITEM);
    }
    arena.push(item);
}

impl Arenas {
    /// Forgets everything that was found in functions, except their definitions.
    pub(super) fn clear_functions(&mut self) {
        self.calls.clear();
        self.functions.clear();
        self.blocks.clear();
        self.targets.clear();
        self.rows.clear();
        self.merges.clear();
        self.params.clear();
        self.args.clear();
        self.pairs.clear();
        self.faults.clear();
        self.warnings.clear();
    }

    /// Frees the spare capacity that a large module did not need.
    #[inline]
    pub(super) fn trim(&mut self) {
        fn trim<T>(arena: &mut Vec<T>) {
            if size_of_val(arena.spare_capacity_mut()) > 2 << 10 {
                arena.shrink_to_fit();
            }
        }
        trim(&mut self.blocks);
        trim(&mut self.targets);
        trim(&mut self.merges);
        trim(&mut self.params);
        trim(&mut self.calls);
    }

    #[inline]
    pub(super) fn edges_of(&self, block: usize) -> Range<usize> {
        let end = self
            .blocks
            .get(block + 1)
            .map(|next| next.first_edge as usize);
        self.blocks[block].first_edge as usize..end.unwrap_or(self.targets.len())
    }

    #[inline]
    pub(super) fn params_of(&self, block: usize) -> Range<usize> {
        let end = self
            .blocks
            .get(block + 1)
            .map(|next| next.first_param as usize);
        self.blocks[block].first_param as usize..end.unwrap_or(self.params.len())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Id, Module};

    /// A writer that only copied its input would give the old words.
    #[test]
    fn the_writer_generates_blocks_from_the_arenas() {
        let words = testkit::assemble::example(
            "%entry = OpLabel
                %a = OpNot %uint %n
                %b = OpNot %uint %a
                OpSelectionMerge %end None
                OpBranchConditional %c %yes %no
                %yes = OpLabel
                OpBranch %end
                %no = OpLabel
                OpBranch %end
                %end = OpLabel
                %r = OpPhi %uint %a %yes %b %no
                OpReturn",
        );

        let mut module = Module::from_words(&words).unwrap();
        let arenas = &mut module.arenas;
        arenas.targets.swap(0, 1);
        arenas.merges[0].merge_block = 1;
        arenas.args.fill(Id(99));

        let written = module.to_words();
        let written = Module::from_words(&written).unwrap();
        let blocks: Vec<_> = written.functions().next().unwrap().blocks().collect();
        assert!(blocks[0].successors().eq([blocks[2].id(), blocks[1].id()]));
        assert_eq!(
            blocks[0].merge_info().unwrap().merge_block(),
            blocks[1].id()
        );
        assert_eq!(blocks[1].edges().next().unwrap().args(), [Id(99)]);
    }
}

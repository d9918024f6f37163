//! Finishes a function once all its labels are known: turns labels into blocks, and the pairs of
//! phis into arguments of edges. Linear in the function's edges and pairs.

use super::arenas::{Arenas, NONE, PairData};
use super::{BlockId, Fault, FaultKind};
use crate::binary::{Id, Instruction, Opcode};

/// While a function is being linked, the definition table maps each of its labels to the block's
/// index with this bit set. No real offset has the bit.
const LINKED: u32 = 1 << 31;

/// Scratch space, shared by the functions of a module.
#[derive(Default)]
pub(super) struct Linker {
    /// The edges into blocks that have parameters, as one linked list for each target.
    incoming: Vec<Incoming>,
    marks: Vec<Mark>,
}

#[derive(Clone, Copy)]
struct Incoming {
    source: u32,
    edge: u32,
    next: u32,
}

/// The state of one block while phi pairs are turned into arguments.
#[derive(Clone, Copy)]
struct Mark {
    /// As a target: the head of its list of incoming edges.
    first_incoming: u32,
    /// As a predecessor: the parameter that it must supply next.
    due_param: u32,
    /// As a predecessor: the start of its row of arguments.
    row: u32,
    /// As a predecessor: the value in its last pair.
    last_value: u32,
}

impl Linker {
    /// Links the blocks from `first` on.
    #[inline]
    pub(super) fn link(&mut self, words: &[u32], arenas: &mut Arenas, first: usize) {
        let is_trivial = match arenas.blocks[first..] {
            [] => true,
            [_] => arenas.edges_of(first).is_empty() && arenas.params_of(first).is_empty(),
            _ => false,
        };
        // A lone block can hold a merge instruction without edges only if its branch is malformed.
        if !is_trivial
            || arenas
                .blocks
                .get(first)
                .is_some_and(|block| block.merge != NONE)
        {
            let (incoming, marks) = (&mut self.incoming, &mut self.marks);
            FunctionLinker {
                words,
                arenas,
                first,
                incoming,
                marks,
            }
            .link();
        }
    }
}

/// Links one function. Block indexes are relative to the function's first block.
struct FunctionLinker<'l> {
    words: &'l [u32],
    arenas: &'l mut Arenas,
    first: usize,
    incoming: &'l mut Vec<Incoming>,
    marks: &'l mut Vec<Mark>,
}

impl FunctionLinker<'_> {
    /// Links the function. This is not inlined, because it would take registers from the reader's
    /// hot loop.
    #[inline(never)]
    fn link(&mut self) {
        let count = self.arenas.blocks.len() - self.first;
        for block in 0..count {
            let data = self.arenas.blocks[self.first + block];
            let earlier = self
                .arenas
                .definitions
                .replace(data.label(self.words), LINKED | block as u32);
            if earlier & LINKED != 0 {
                self.fault(block, data.offset, FaultKind::DuplicateLabel);
            }
        }
        for block in 0..count {
            self.link_merge(block);
            self.link_edges(block);
        }
        let first_param = self.arenas.blocks[self.first].first_param as usize;
        if first_param < self.arenas.params.len() {
            self.reserve_pairs(first_param);
            self.list_incoming(count);
            for block in 0..count {
                self.link_params(block);
            }
        }
        for block in &self.arenas.blocks[self.first..] {
            self.arenas
                .definitions
                .replace(block.label(self.words), block.offset);
        }
    }

    #[inline]
    fn block_of(&self, label: u32) -> Option<u32> {
        self.arenas.definitions.get(Id(label)).checked_sub(LINKED)
    }

    /// The block that the instruction at `offset` names by `label`, or [`NONE`] after a fault.
    #[inline]
    fn resolve(&mut self, block: usize, offset: u32, label: u32) -> u32 {
        self.block_of(label).unwrap_or_else(|| {
            let opcode = Opcode(self.words[offset as usize] as u16);
            self.fault(block, offset, FaultKind::MissingLabel(opcode, Id(label)));
            NONE
        })
    }

    #[inline]
    fn link_merge(&mut self, block: usize) {
        let index = self.arenas.blocks[self.first + block].merge as usize;
        let Some(mut merge) = self.arenas.merges.get(index).copied() else {
            return;
        };
        let is_loop = Opcode(self.words[merge.offset as usize] as u16) == Opcode::LoopMerge;
        merge.merge_block = self.resolve(block, merge.offset, merge.merge_block);
        if is_loop {
            merge.continue_target = self.resolve(block, merge.offset, merge.continue_target);
        }
        if merge.merge_block == NONE || (is_loop && merge.continue_target == NONE) {
            self.arenas.blocks[self.first + block].merge = NONE;
        }
        self.arenas.merges[index] = merge;
    }

    #[inline]
    fn link_edges(&mut self, block: usize) {
        let terminator = self.arenas.blocks[self.first + block].terminator;
        for edge in self.arenas.edges_of(self.first + block) {
            let label = self.arenas.targets[edge];
            self.arenas.targets[edge] = self.resolve(block, terminator, label);
        }
    }

    fn reserve_pairs(&mut self, first_param: usize) {
        let params = self.arenas.params[first_param..].iter();
        let pairs = params
            .map(|param| phi_pairs(self.words, param.offset).len())
            .sum();
        self.arenas.pairs.reserve(pairs);
        self.arenas.args.reserve(pairs);
    }

    fn list_incoming(&mut self, count: usize) {
        self.arenas.rows.resize(self.arenas.targets.len(), NONE);
        self.incoming.clear();
        self.incoming.reserve(count);
        self.marks.clear();
        self.marks.resize(
            count,
            Mark {
                first_incoming: NONE,
                due_param: NONE,
                row: NONE,
                last_value: 0,
            },
        );
        for source in 0..count {
            for edge in self.arenas.edges_of(self.first + source) {
                let target = self.arenas.targets[edge] as usize;
                if target < count && !self.arenas.params_of(self.first + target).is_empty() {
                    let head = self.incoming.len() as u32;
                    let next = std::mem::replace(&mut self.marks[target].first_incoming, head);
                    self.incoming.push(Incoming {
                        source: source as u32,
                        edge: edge as u32,
                        next,
                    });
                }
            }
        }
    }

    /// Calls `visit` with each edge into `block`. The edges from one source come together.
    fn visit_incoming(&mut self, block: usize, mut visit: impl FnMut(&mut Self, Incoming)) {
        let mut next = self.marks[block].first_incoming;
        while let Some(&incoming) = self.incoming.get(next as usize) {
            visit(self, incoming);
            next = incoming.next;
        }
    }

    fn link_params(&mut self, block: usize) {
        let params = self.arenas.params_of(self.first + block);
        if params.is_empty() {
            return;
        }
        let (first_arg, mut predecessors) = (self.arenas.args.len(), 0);
        self.visit_incoming(block, |this, Incoming { source, .. }| {
            let mark = &mut this.marks[source as usize];
            if mark.due_param == NONE {
                mark.due_param = params.start as u32;
                mark.row = (first_arg + predecessors * params.len()) as u32;
                predecessors += 1;
            }
        });

        // Each phi is checked before the rows are made, so their size is bounded by the input's.
        let first_pair = self.arenas.pairs.len();
        let linked = params.clone().try_for_each(|param| {
            self.match_pairs(block, param, param - params.start, predecessors)
                .map_err(|kind| (param, kind))
        });
        if let Err((param, kind)) = linked {
            self.fault(block, self.arenas.params[param].offset, kind);
            self.arenas.pairs.truncate(first_pair);
        } else {
            self.fill_rows(params.clone(), first_arg + predecessors * params.len());
        }
        self.visit_incoming(block, |this, Incoming { source, edge, .. }| {
            let mark = &mut this.marks[source as usize];
            mark.due_param = NONE;
            if linked.is_ok() {
                this.arenas.rows[edge as usize] = mark.row;
            }
        });
    }

    /// Records the row and column of each pair of one phi. Fails unless the pairs give each
    /// predecessor exactly one value.
    fn match_pairs(
        &mut self,
        block: usize,
        param: usize,
        column: usize,
        predecessors: usize,
    ) -> Result<(), FaultKind> {
        self.arenas.params[param].first_pair = self.arenas.pairs.len() as u32;
        let phi = self.arenas.params[param].id;
        let pairs = phi_pairs(self.words, self.arenas.params[param].offset);
        let mut repeats = 0;
        for &[value, label] in pairs {
            let parent = Id(label);
            let source = self
                .block_of(label)
                .filter(|&it| self.marks[it as usize].due_param != NONE);
            let source = source.ok_or(FaultKind::PhiStrangeParent { phi, parent })?;
            let Mark {
                due_param,
                row,
                last_value,
                ..
            } = self.marks[source as usize];
            if due_param != param as u32 {
                let kind = FaultKind::PhiRepeatsParent {
                    phi,
                    parent,
                    agrees: value == last_value,
                };
                if value != last_value {
                    return Err(kind);
                }
                if repeats == 0 {
                    self.fault(block, self.arenas.params[param].offset, kind);
                }
                repeats += 1;
            }
            let mark = &mut self.marks[source as usize];
            (mark.due_param, mark.last_value) = (param as u32 + 1, value);
            let arg = row.wrapping_add(column as u32);
            self.arenas.pairs.push(PairData {
                parent: BlockId(source),
                arg,
            });
        }
        if pairs.len() - repeats == predecessors {
            return Ok(());
        }
        let mut parent = Id(0);
        self.visit_incoming(block, |this, Incoming { source, .. }| {
            if this.marks[source as usize].due_param == param as u32 {
                parent = this.arenas.blocks[this.first + source as usize].label(this.words);
            }
        });
        Err(FaultKind::PhiLacksParent { phi, parent })
    }

    fn fill_rows(&mut self, params: std::ops::Range<usize>, end: usize) {
        let arenas = &mut *self.arenas;
        arenas.args.resize(end, Id(0));
        for param in &arenas.params[params] {
            let places = &arenas.pairs[param.first_pair as usize..];
            for (&[value, _], place) in phi_pairs(self.words, param.offset).iter().zip(places) {
                arenas.args[place.arg as usize] = Id(value);
            }
        }
    }

    #[cold]
    fn fault(&mut self, block: usize, offset: u32, kind: FaultKind) {
        let block = Some(self.arenas.blocks[self.first + block].label(self.words));
        let fault = Fault {
            offset: offset as usize,
            block,
            kind,
        };
        if self.arenas.faults.last() != Some(&fault) {
            self.arenas.faults.push(fault);
        }
    }
}

/// The value and the parent label of each pair of the phi at `offset`.
#[inline]
pub(super) fn phi_pairs(words: &[u32], offset: u32) -> &[[u32; 2]] {
    Instruction::at(words, offset as usize).map_or(&[], |phi| phi.words_from(3).as_chunks().0)
}

//! The writer, which encodes a module's blocks as words again.
//!
//! Labels, phis, merge instructions and terminators are generated from block parameters, edge
//! arguments and merge info. Everything between them is copied from the input: straight-line
//! instructions, debug instructions in unusual places, and all that lies outside function bodies.

use crate::binary::{ByteOrder, Id, Opcode, first_word};
use crate::module::{Block, Module};

impl Module<'_> {
    /// Writes the module in this machine's byte order, as graphics APIs take it.
    pub fn to_words(&self) -> Vec<u32> {
        self.write()
    }

    /// Writes the module in the byte order of its input, which it then equals byte for byte.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.write();
        if self.byte_order() == ByteOrder::Swapped {
            bytes.chunks_exact_mut(4).for_each(<[u8]>::reverse);
        }
        bytes
    }

    fn write<T: bytemuck::Pod>(&self) -> Vec<T> {
        let input = self.words();
        if self.is_written() {
            return bytemuck::cast_slice(input).to_vec();
        }
        let output = Vec::with_capacity(size_of_val(input) / size_of::<T>());
        let mut writer = Writer { input, output };
        for function in self
            .functions()
            .filter(|function| function.faults().is_empty())
        {
            function.blocks().for_each(|block| writer.block(block));
        }
        writer.copy_until(input.len());
        writer.output
    }
}

/// Writes either words or bytes, depending on `T`, so that neither result needs a second buffer.
struct Writer<'m, T> {
    input: &'m [u32],
    output: Vec<T>,
}

impl<T: bytemuck::Pod> Writer<'_, T> {
    #[inline]
    fn put(&mut self, words: &[u32]) {
        self.output.extend_from_slice(bytemuck::cast_slice(words));
    }

    /// Copies the input that has not been written yet, up to the word at `offset`.
    #[inline]
    fn copy_until(&mut self, offset: usize) {
        let written = size_of_val(self.output.as_slice()) / 4;
        if written != offset {
            self.put(&self.input[written..offset]);
        }
    }

    fn block(&mut self, block: Block<'_>) {
        self.copy_until(block.offset());
        self.put(&[first_word(Opcode::Label, 2), block.label().0]);

        for (param, offset, pairs) in block.phis() {
            self.copy_until(offset);
            self.put(&[
                first_word(Opcode::Phi, 3 + 2 * pairs.len()),
                param.ty().0,
                param.id().0,
            ]);
            pairs.for_each(|(Id(value), Id(parent))| self.put(&[value, parent]));
        }
        self.merge(block);
        self.terminator(block);
    }

    #[inline]
    fn merge(&mut self, block: Block<'_>) {
        let Some(merge) = block.merge_info() else {
            return;
        };
        let label = |id| block.function().block(id).label().0;
        let (merge_block, control) = (label(merge.merge_block()), merge.control());
        self.copy_until(merge.instruction().offset());
        match merge.continue_target() {
            Some(target) => {
                self.put(&[
                    first_word(Opcode::LoopMerge, 3 + control.len()),
                    merge_block,
                    label(target),
                ]);
            }
            None => self.put(&[
                first_word(Opcode::SelectionMerge, 2 + control.len()),
                merge_block,
            ]),
        }
        self.put(control);
    }

    #[inline]
    fn terminator(&mut self, block: Block<'_>) {
        let Some(terminator) = block.terminator() else {
            return;
        };
        self.copy_until(terminator.offset());
        let opcode = terminator.opcode();
        let head = first_word(opcode, terminator.words().len());
        let label = |index: u32| block.edge(index).label().0;
        match (opcode, block.condition()) {
            (Opcode::Branch, _) => self.put(&[head, label(0)]),
            (Opcode::BranchConditional, Some(Id(condition))) => {
                self.put(&[head, condition, label(0), label(1)]);
                self.put(terminator.words_from(4));
            }
            (Opcode::Switch, Some(Id(selector))) => {
                self.put(&[head, selector]);
                for edge in block.edges() {
                    self.put(edge.literal());
                    self.put(&[edge.label().0]);
                }
            }
            _ => {
                self.put(&[head]);
                self.put(terminator.words_from(1));
            }
        }
    }
}

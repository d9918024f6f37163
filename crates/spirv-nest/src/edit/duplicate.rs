//! Copies of whole functions.

use super::Editor;
use super::code::Event;
use super::error::{EditError, Mistake, require};
use crate::binary::{DebugOp, Id, Layout};
use crate::collections::Map;
use crate::live::Inst;

impl Editor<'_> {
    /// Adds a copy of a function in its current state, and returns the copy's id. Its parameters,
    /// values and blocks get new ids, with the names and decorations of the old. Nothing calls the
    /// copy yet, and it is not an entry point.
    ///
    /// # Errors
    ///
    /// If `function` is not a valid function with a body, has an unknown instruction, or has had its control
    /// flow changed in this pass.
    pub fn duplicate_function(&mut self, function: Id) -> Result<Id, EditError> {
        self.require_valid_function(function)?;
        self.require_known_operands(Some(function))?;
        self.require_sound_bound()?;
        require(
            !self.repaired.contains_key(&function),
            Mistake::IsNot(function, "free to be copied before the end of this pass"),
        )?;
        let is_definition =
            |it: Inst| self.debug_op(self.get(it)) == Some(DebugOp::DebugFunctionDefinition);
        let code: Vec<Inst> = self
            .code(function)
            .filter(|&it| !is_definition(it))
            .collect();
        let old_ids: Vec<Id> = code
            .iter()
            .filter_map(|&it| self.get(it).result_id())
            .collect();
        let new_ids: Map<Id, Id> = old_ids
            .iter()
            .map(|&it| (it, self.module.fresh_id()))
            .collect();

        let (at, mut words) = (self.end_of_functions(), Vec::new());
        for inst in code {
            let instruction = self.get(inst);
            let opcode = instruction.opcode();
            words.clear();
            words.extend_from_slice(instruction.words());
            let mut rename =
                |id: Id, index: usize| words[index] = new_ids.get(&id).unwrap_or(&id).0;
            if let Some(id) = instruction.result_id() {
                rename(id, usize::from(Layout::of(opcode).first_operand) - 1);
            }
            (self.visit_ids(instruction, rename)).expect("its operands are known");
            self.module.insert(at, opcode, &words[1..]);
        }
        for old in old_ids {
            self.globals().copy_decorations(old, new_ids[&old])?;
            if let Some(name) = self.name(old).map(String::from) {
                self.globals().set_name(new_ids[&old], &name)?;
            }
        }
        let copy = new_ids[&function];
        self.globals()
            .undecorate(copy, crate::Decoration::LinkageAttributes);
        // The original may have gained or lost parameters in this pass, so the copy's type is made anew.
        self.record(Event::SignatureChanged(copy));
        self.record(Event::Changed(copy));
        Ok(copy)
    }
}

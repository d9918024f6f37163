//! The changed module as words. What has not changed is copied as it stands.

use std::collections::BTreeMap;

use super::{Globals, Origin};
use crate::binary::{
    HEADER_WORDS, Header, Id, Instruction, Instructions, Opcode, Role, Section, push_instruction,
};
use crate::collections::Set;
use crate::module::Target;

/// The words of each function that is new or changed.
pub(in crate::draft) type Bodies = BTreeMap<Id, Vec<u32>>;

impl Globals<'_> {
    pub(in crate::draft) fn serialize(&self, bodies: &Bodies, keeps_padding: bool) -> Vec<u32> {
        let input = self.input.words();
        let growth: usize = bodies.values().map(Vec::len).sum();
        let mut serializer = Serializer {
            globals: self,
            lost: lost_ids(self, bodies),
            additions: self.additions(),
            written: Set::default(),
            copied: 0,
            has_new_functions: false,
            output: Vec::with_capacity(input.len() + self.overlay.log.len() + growth),
        };
        let end = serializer.globals();
        let end = serializer.functions(end, bodies);
        serializer.copy_until(end);

        serializer.add_new_functions(end, bodies);
        let mut output = serializer.output;
        if keeps_padding {
            output.extend_from_slice(&input[end..]);
        }
        output[Header::BOUND_OFFSET] = self.bound();
        output
    }

    /// The new instructions that still count, the last one first.
    fn additions(&self) -> Vec<(Section, Instruction<'_>)> {
        let overlay = &*self.overlay;
        let annotations = (overlay.names.values()).chain(overlay.decorations.values().flatten());
        let mut all: Vec<Instruction<'_>> = annotations.map(|&it| overlay.logged(it)).collect();
        for &offset in &overlay.preamble {
            all.extend(overlay.as_amended(Origin::Log(offset), overlay.logged(offset)));
        }
        // A new definition of an old id stands where the old one did.
        let is_new = |id: Id| self.input.definition(id).is_none();
        all.extend((self.defined_since(0)).filter(|it| it.result_id().is_some_and(is_new)));

        let placed = all
            .into_iter()
            .filter_map(|it| Some((Section::of(it.opcode())?, it)));
        let mut placed: Vec<_> = placed.collect();
        placed.sort_unstable_by_key(|(section, it)| std::cmp::Reverse((*section, it.offset())));
        placed
    }
}

/// The ids of changed functions that something outside them names, and that are no longer defined.
fn lost_ids(globals: &Globals<'_>, bodies: &Bodies) -> Set<Id> {
    let (input, overlay) = (globals.input, &*globals.overlay);
    let is_at_risk = |id: &Id| match input.definition_offset(*id) {
        Some(offset) if offset < input.globals_end() => false,
        Some(offset) => (input.function_at(offset))
            .is_some_and(|it| bodies.contains_key(&it.id()) || globals.is_removed(it.id())),
        None => id.0 >= input.id_bound() && globals.definition(*id).is_none(),
    };
    let annotated = overlay.names.keys().chain(overlay.decorations.keys());
    let mut lost: Set<Id> = annotated
        .map(|target| target.0)
        .filter(is_at_risk)
        .collect();
    for global in input.outside_bodies() {
        let named = match global.opcode().role() {
            _ if global.opcode() == Opcode::GroupDecorate => global.words_from(2),
            Role::Name | Role::Decoration => global.words().get(1..2).unwrap_or_default(),
            Role::Extended if is_non_semantic(globals, global) => global.words_from(5),
            _ => continue,
        };
        lost.extend(named.iter().copied().map(Id).filter(is_at_risk));
    }
    for (_, body) in bodies.iter().filter(|(id, _)| !globals.is_removed(**id)) {
        if !lost.is_empty() {
            for id in Instructions::new(body, 0).filter_map(Instruction::result_id) {
                lost.remove(&id);
            }
        }
    }
    lost
}

fn is_non_semantic(globals: &Globals<'_>, instruction: Instruction<'_>) -> bool {
    (globals.extended(instruction)).is_some_and(|(set, _)| set.is_non_semantic)
}

struct Serializer<'s> {
    globals: &'s Globals<'s>,
    lost: Set<Id>,
    /// What is still to be added, the last one first.
    additions: Vec<(Section, Instruction<'s>)>,
    /// The declarations that have been written out of turn.
    written: Set<Id>,
    /// The offset up to which the input has been copied or passed over.
    copied: usize,
    has_new_functions: bool,
    output: Vec<u32>,
}

impl<'s> Serializer<'s> {
    /// Writes what stands before the first function, and returns the offset after it.
    fn globals(&mut self) -> usize {
        let (mut end, mut markers) = (HEADER_WORDS, Vec::new());
        for global in self.globals.input.globals() {
            // Graphs stand where functions do.
            if matches!(
                global.opcode(),
                Opcode::Function | Opcode::GraphARM | Opcode::GraphEntryPointARM
            ) {
                break;
            }
            if let Some(section) = Section::of(global.opcode()) {
                self.add_while(end, |it| it < section);
            }
            // Line markers at the end belong to the function that follows.
            if global.opcode().is_line_marker() {
                markers.push(global);
                continue;
            }
            for marker in markers.drain(..) {
                self.global(marker);
            }
            self.global(global);
            end = global.end();
        }
        self.add_while(end, |_| true);
        end
    }

    /// Writes them at `offset`, unless they have been written.
    fn add_new_functions(&mut self, offset: usize, bodies: &Bodies) {
        if !std::mem::replace(&mut self.has_new_functions, true) {
            self.copy_until(offset);
            for (&id, body) in bodies {
                if self.globals.input.definition(id).is_none() && !self.globals.is_removed(id) {
                    self.output.extend_from_slice(body);
                }
            }
        }
    }

    /// Writes the rest of the input from `start` on, and returns the offset of its padding.
    fn functions(&mut self, start: usize, bodies: &Bodies) -> usize {
        let input = self.globals.input;
        let (mut functions, mut offset) = (input.functions().peekable(), start);
        while let Some(instruction) = Instruction::at(input.words(), offset) {
            let Some(function) = functions.next_if(|it| it.offset() == offset) else {
                // No function may follow a graph.
                if matches!(
                    instruction.opcode(),
                    Opcode::GraphARM | Opcode::GraphEntryPointARM
                ) {
                    self.add_new_functions(offset, bodies);
                }
                self.global(instruction);
                offset = instruction.end();
                continue;
            };
            let is_removed = self.globals.is_removed(function.id());
            let body = bodies.get(&function.id()).filter(|_| !is_removed);
            if (is_removed || body.is_some()) && input.function(function.id()) == Some(function) {
                self.copy_until(offset);
                self.output
                    .extend_from_slice(body.map_or(&[], Vec::as_slice));
                self.copied = function.end();
            }
            offset = function.end();
        }
        offset
    }

    fn copy_until(&mut self, offset: usize) {
        let words = &self.globals.input.words()[self.copied..offset];
        self.output.extend_from_slice(words);
        self.copied = offset;
    }

    /// Puts the new instructions of the sections that are due at `offset`.
    #[inline]
    fn add_while(&mut self, offset: usize, is_due: impl Fn(Section) -> bool) {
        while let Some((section, new)) = self.additions.pop_if(|(section, _)| is_due(*section)) {
            self.copy_until(offset);
            match section {
                Section::Declarations => self.declaration(new),
                Section::Names | Section::Decorations if self.is_about_lost_id(new) => {}
                _ => self.output.extend_from_slice(new.words()),
            }
        }
    }

    /// Passes over an instruction of the input if it has changed, and writes what is left of it.
    fn global(&mut self, global: Instruction<'s>) {
        let overlay = &*self.globals.overlay;
        match (global.opcode(), global.result_id()) {
            (Opcode::GroupDecorate, _) => self.group(global, 1),
            (Opcode::GroupMemberDecorate, _) => self.group(global, 2),
            (opcode, None) if opcode.role().is_annotation() => {
                let is_replaced = global.target().is_some_and(|target| match opcode.role() {
                    Role::Name => overlay.names.contains_key(&target),
                    _ => overlay.decorations.contains_key(&target),
                });
                if is_replaced || self.is_about_lost_id(global) {
                    self.pass_over(global);
                }
            }
            (_, Some(id))
                if overlay.definitions.contains_key(&id) || self.written.contains(&id) =>
            {
                self.pass_over(global);
                if let Some(definition) = self.globals.definition(id) {
                    self.declaration(definition);
                }
            }
            (opcode, _) if opcode.is_extended() => self.extended(global),
            _ => {
                if let Some(replacement) = overlay.amended.get(&Origin::Input(global.offset())) {
                    self.pass_over(global);
                    let words = replacement.map(|offset| overlay.logged(offset).words());
                    self.output.extend_from_slice(words.unwrap_or_default());
                }
            }
        }
    }

    fn pass_over(&mut self, global: Instruction<'_>) {
        self.copy_until(global.offset());
        self.copied = global.end();
    }

    /// Writes a new definition, after whatever it uses that would otherwise come later.
    fn declaration(&mut self, root: Instruction<'s>) {
        let (globals, mut stack) = (self.globals, vec![(root, false)]);
        while let Some((declaration, has_operands)) = stack.pop() {
            if has_operands {
                self.output.extend_from_slice(declaration.words());
            } else if declaration
                .result_id()
                .is_some_and(|id| self.written.insert(id))
            {
                stack.push((declaration, true));
                let mut needed: Vec<Id> = declaration.result_type().into_iter().collect();
                // Whoever defined it has refused operands that are unknown.
                let _ = globals.visit_ids(declaration, |id, _| needed.push(id));
                let is_later = |id: &Id| {
                    (globals.input.definition_offset(*id)).is_none_or(|it| it >= self.copied)
                };
                let later = needed.into_iter().filter(is_later);
                let later = later.filter_map(|id| globals.definition(id));
                let later =
                    later.filter(|it| Section::of(it.opcode()) == Some(Section::Declarations));
                stack.extend(later.map(|it| (it, false)));
            }
        }
    }

    /// Takes from a group the targets that are gone or have left it. Each is `stride` words long.
    fn group(&mut self, application: Instruction<'_>, stride: usize) {
        let targets = application.words_from(2).chunks(stride);
        let stays = |words: &&[u32]| {
            let target: Target = (Id(words[0]), words.get(1).copied());
            !self.is_gone(target.0) && !self.globals.overlay.decorations.contains_key(&target)
        };
        let staying: Vec<u32> = targets.filter(stays).flatten().copied().collect();
        if staying.len() < application.words_from(2).len() {
            self.pass_over(application);
            let operands = application.word(1).into_iter().chain(staying);
            push_instruction(&mut self.output, application.opcode(), operands);
        }
    }

    /// A non-semantic instruction has no meaning that could change, so a function can stand for a
    /// block or a value that it has lost.
    fn extended(&mut self, global: Instruction<'_>) {
        let input = self.globals.input;
        for (index, &word) in global.words().iter().enumerate().skip(5) {
            if self.lost.contains(&Id(word))
                && is_non_semantic(self.globals, global)
                && let Some(offset) = input.definition_offset(Id(word))
                && let Some(function) = input.function_at(offset)
            {
                self.copy_until(global.offset() + index);
                self.output.push(function.id().0);
                self.copied += 1;
            }
        }
    }

    fn is_about_lost_id(&self, annotation: Instruction<'_>) -> bool {
        annotation.id(1).is_some_and(|id| self.is_gone(id))
    }

    fn is_gone(&self, id: Id) -> bool {
        self.lost.contains(&id) || self.globals.is_removed(id)
    }
}

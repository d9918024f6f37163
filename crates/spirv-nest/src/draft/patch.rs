//! Changes to a module: new ids and declarations, ids that are gone, and new function bodies.

use std::borrow::Cow;
use std::ops::Range;

use super::block::push_instruction;
use super::{Cause, RewriteError};
use crate::binary::{Decoration, HEADER_WORDS, Header, Id, Instruction, Opcode, Role, first_word};
use crate::collections::{Map, Set};
use crate::limits::MAX_ID_BOUND;
use crate::module::Module;

/// Every method that takes a module takes the one that the patch was made for.
#[derive(Clone)]
pub(crate) struct Patch {
    bound: u32,
    /// Types, constants and undefs by their opcode, type and operands. Indexed on first use.
    declared: Option<Map<Vec<u32>, Id>>,
    /// The new ids that are `NonUniform`.
    non_uniform: Set<Id>,
    new_decorations: Vec<u32>,
    new_declarations: Vec<u32>,
    new_pointer_types: Set<Id>,
    forgotten: Set<Id>,
    /// Ranges of the input, none of which overlap, and what takes their place.
    replacements: Vec<(Range<usize>, Vec<u32>)>,
}

impl Patch {
    pub(crate) fn new(module: &Module<'_>) -> Self {
        Self {
            bound: module.header().bound,
            declared: None,
            non_uniform: Set::default(),
            new_decorations: Vec::new(),
            new_declarations: Vec::new(),
            new_pointer_types: Set::default(),
            forgotten: Set::default(),
            replacements: Vec::new(),
        }
    }

    pub(crate) fn fresh_id(&mut self) -> Id {
        self.bound = self.bound.saturating_add(1);
        Id(self.bound - 1)
    }

    /// Gets or makes a type, a constant or an undef.
    pub(crate) fn declare(
        &mut self,
        module: &Module<'_>,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Id {
        let key = declaration_key(opcode, ty, operands);
        if let Some(&id) = self
            .declared
            .get_or_insert_with(|| index_declarations(module))
            .get(&key)
        {
            return id;
        }
        let id = self.fresh_id();
        let words: Vec<u32> = ty
            .into_iter()
            .chain([id])
            .map(|id| id.0)
            .chain(operands.iter().copied())
            .collect();
        push_instruction(&mut self.new_declarations, opcode, &words);
        self.declared.get_or_insert_default().insert(key, id);
        self.new_pointer_types
            .extend((opcode == Opcode::TypePointer).then_some(id));
        id
    }

    pub(crate) fn is_new_pointer_type(&self, ty: Id) -> bool {
        self.new_pointer_types.contains(&ty)
    }

    /// Decorates `copy` as `NonUniform` if `original` is.
    pub(crate) fn inherit_non_uniform(&mut self, module: &Module<'_>, original: Id, copy: Id) {
        let is_non_uniform = self.non_uniform.contains(&original)
            || module
                .decoration(original, Decoration::NonUniform)
                .is_some();
        if is_non_uniform && self.non_uniform.insert(copy) {
            self.decorate(copy, Decoration::NonUniform);
        }
    }

    /// Gives `copy` every decoration of `original`.
    pub(crate) fn inherit_decorations(&mut self, module: &Module<'_>, original: Id, copy: Id) {
        self.inherit_non_uniform(module, original, copy);
        for annotation in module.decorations(original) {
            if annotation.kind() != Decoration::NonUniform {
                let instruction = annotation.instruction();
                let operands = [&[copy.0], instruction.words_from(2)].concat();
                push_instruction(&mut self.new_decorations, instruction.opcode(), &operands);
            }
        }
    }

    pub(crate) fn decorate(&mut self, id: Id, decoration: Decoration) {
        let operands = [id.0, decoration.0];
        push_instruction(&mut self.new_decorations, Opcode::Decorate, &operands);
    }

    /// Drops the names and decorations of an id that is no longer defined.
    pub(crate) fn forget(&mut self, id: Id) {
        self.forgotten.insert(id);
    }

    /// Runs the change of one function. If it fails, only declarations and unused ids remain of it.
    pub(crate) fn attempt<T, E>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let earlier = std::mem::take(&mut self.forgotten);
        let decorations = self.new_decorations.len();
        let result = change(self);
        let forgotten = std::mem::replace(&mut self.forgotten, earlier);
        match result {
            Ok(_) => self.forgotten.extend(forgotten),
            Err(_) => self.new_decorations.truncate(decorations),
        }
        result
    }

    pub(crate) fn replace(&mut self, range: Range<usize>, words: Vec<u32>) {
        self.replacements.push((range, words));
    }

    /// The module with every change made. All else stays word for word.
    pub(crate) fn apply(mut self, module: &Module<'_>) -> Result<Module<'static>, RewriteError> {
        if self.bound > module.header().bound.max(MAX_ID_BOUND) {
            return Err(RewriteError::new(
                None,
                Header::BOUND_OFFSET,
                Cause::OutOfIds,
            ));
        }
        self.place_new_globals(module);
        if !self.forgotten.is_empty() {
            self.drop_references(module);
        }
        self.replacements
            .sort_by_key(|(range, _)| (range.start, range.end));

        let input = module.words();
        let added: usize = self.replacements.iter().map(|(_, words)| words.len()).sum();
        let removed: usize = self.replacements.iter().map(|(range, _)| range.len()).sum();
        let (mut output, mut copied) = (Vec::with_capacity(input.len() + added - removed), 0);
        for (range, words) in &self.replacements {
            output.extend_from_slice(&input[copied..range.start]);
            output.extend_from_slice(words);
            copied = range.end;
        }
        output.extend_from_slice(&input[copied..]);
        output[Header::BOUND_OFFSET] = self.bound;
        let result = Module::read(Cow::Owned(output));
        let result =
            result.map_err(|error| RewriteError::new(None, 0, Cause::Unreadable(error)))?;
        Ok(result.with_byte_order(module.byte_order()))
    }

    fn place_new_globals(&mut self, module: &Module<'_>) {
        if self.new_decorations.is_empty() && self.new_declarations.is_empty() {
            return;
        }
        let (mut annotations_end, mut declarations_end) = (HEADER_WORDS, HEADER_WORDS);
        for global in before_functions(module) {
            if annotations_end == global.offset() && !starts_declarations(global.opcode()) {
                annotations_end = global.end();
            }
            // Line markers at the end belong to the function that follows.
            if !global.opcode().is_line_marker() {
                declarations_end = global.end();
            }
        }
        let decorations = std::mem::take(&mut self.new_decorations);
        self.replace(annotations_end..annotations_end, decorations);
        let declarations = std::mem::take(&mut self.new_declarations);
        self.replace(declarations_end..declarations_end, declarations);
    }

    fn drop_references(&mut self, module: &Module<'_>) {
        for global in module.outside_bodies() {
            if let Some(words) = self.without_forgotten(module, global) {
                self.replace(global.offset()..global.end(), words);
            }
        }
    }

    /// What becomes of an instruction outside functions that names a forgotten id.
    fn without_forgotten(&self, module: &Module<'_>, global: Instruction<'_>) -> Option<Vec<u32>> {
        let is_gone = |word: &u32| self.forgotten.contains(&Id(*word));
        match global.opcode() {
            Opcode::Name | Opcode::Decorate | Opcode::DecorateId | Opcode::DecorateString => {
                global.word(1).filter(is_gone).map(|_| Vec::new())
            }
            Opcode::GroupDecorate if global.words_from(2).iter().any(is_gone) => {
                let mut words: Vec<u32> = global.words().to_vec();
                words.truncate(2);
                words.extend(
                    global
                        .words_from(2)
                        .iter()
                        .filter(|target| !is_gone(target)),
                );
                words[0] = first_word(Opcode::GroupDecorate, words.len());
                Some(words)
            }
            // It has no meaning that could change, so the function can stand for what is gone.
            _ if module.extended(global)?.0.is_non_semantic
                && global.words_from(5).iter().any(is_gone) =>
            {
                let mut words = global.words().to_vec();
                for word in words[5..].iter_mut().filter(|word| is_gone(word)) {
                    *word = module
                        .function_at(module.definition_offset(Id(*word))?)?
                        .id()
                        .0;
                }
                Some(words)
            }
            _ => None,
        }
    }
}

/// The module's globals, up to its first function with or without a body.
fn before_functions<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Instruction<'m>> {
    module
        .globals()
        .take_while(|it| it.opcode() != Opcode::Function)
}

fn declaration_key(opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Vec<u32> {
    [&[opcode.0.into(), ty.map_or(0, |ty| ty.0)], operands].concat()
}

/// Structs and arrays are left out, since decorations tell equal ones apart; so are specialization
/// constants.
fn index_declarations(module: &Module<'_>) -> Map<Vec<u32>, Id> {
    let mut declared = Map::default();
    for global in before_functions(module) {
        let (ty, id, operands) = match (global.opcode(), global.words()) {
            (Opcode::TypeStruct | Opcode::TypeArray | Opcode::TypeRuntimeArray, _) => continue,
            _ if global.result_id().is_none() => continue,
            (opcode, &[_, id, ref operands @ ..]) if opcode.declares_type() => (None, id, operands),
            (opcode, &[_, ty, id, ref operands @ ..])
                if opcode == Opcode::Undef || opcode.role() == Role::Constant =>
            {
                (Some(Id(ty)), id, operands)
            }
            _ => continue,
        };
        declared
            .entry(declaration_key(global.opcode(), ty, operands))
            .or_insert(Id(id));
    }
    declared
}

/// Whether the section of types, constants and global variables can start with this opcode.
fn starts_declarations(opcode: Opcode) -> bool {
    opcode.is_line_marker() || opcode.is_extended() || opcode.declares_type()
}

//! Executes straight-line instructions.

use smallvec::{SmallVec, smallvec};

use super::cells::{Cell, Cells, Machine, component, has_marks};
use super::formulas::Formula;
use super::layout::Selection;
use super::marks::{Mark, Marks};
use super::values::{EQUALS, Value, mix};
use crate::analysis::{NoValue, eval};
use crate::binary::{
    Agreement, Comparison, Domain, Facts, Glsl, Id, Instruction, Opcode, Relation, Role,
    StorageClass,
};
use crate::module::{Constant, Type};

/// An instruction with a result, or what an `OpSpecConstantOp` computes.
#[derive(Clone, Copy)]
struct Operation {
    opcode: Opcode,
    /// Which instruction of GLSL.std.450 it is, if any.
    glsl: Option<Glsl>,
    facts: Facts,
    ty: Option<Id>,
    /// Whether a condition depends on the result.
    is_in_slice: bool,
    /// Tells it from operations that give another result for the same operands.
    name: u64,
}

type Operands = SmallVec<[Cells; 3]>;

impl<'m> Machine<'m> {
    pub(super) fn define_constants(&mut self) {
        let module = self.module;
        for instruction in module.globals() {
            let role = instruction.opcode().role();
            let (Role::Constant | Role::SpecConstant, Some(id)) = (role, instruction.result_id())
            else {
                continue;
            };
            let (ty, words) = (instruction.result_type(), instruction.words_from(3));
            if self.is_irrelevant(id, words) {
                continue;
            }
            self.offset = instruction.offset() as u32;
            let cells = match (
                Constant::declared_by(instruction, |it| module.ty(it)),
                words,
            ) {
                (Constant::Scalar(it), _) if role == Role::Constant => {
                    smallvec![Cell::set_to(Value::Literal(it))]
                }
                (Constant::Scalar(_), _) => {
                    let cells = self.arbitrary(1);
                    self.note_settings(ty, &cells);
                    cells
                }
                (Constant::Composite(_), _) => self.construct(ty, words),
                (Constant::Other(Opcode::SpecConstantOp), &[opcode, ref words @ ..]) => {
                    let opcode = Opcode(opcode as u16);
                    self.rearrange(opcode, ty, words).unwrap_or_else(|| {
                        let operands = words.iter().map(|&it| self.read(Id(it))).collect();
                        let (facts, name) = (opcode.facts(), opcode.0.into());
                        self.compute(
                            Operation {
                                opcode,
                                glsl: None,
                                is_in_slice: self.slice.contains(id),
                                facts,
                                ty,
                                name,
                            },
                            &operands,
                        )
                    })
                }
                _ => continue,
            };
            self.define(id, &cells);
        }
    }

    /// Whether the instruction changes nothing that the search looks at.
    #[inline]
    fn can_skip(&self, instruction: Instruction<'_>) -> bool {
        match (instruction.opcode(), instruction.words()) {
            (Opcode::Load, &[_, _, id, pointer, ..]) => {
                self.is_irrelevant(Id(id), &[pointer]) && !self.memory.may_be_unset(Id(pointer))
            }
            (Opcode::Store, &[_, pointer, value, ..]) => {
                self.is_irrelevant(Id(pointer), &[value])
                    && !self.memory.may_be_unset(Id(pointer))
                    && !self.memory.is_local(Id(value))
            }
            _ => instruction.result_id().is_some_and(|id| {
                let (operands, facts) = (instruction.operand_words(), || {
                    self.module.facts(instruction)
                });
                self.is_irrelevant(id, operands)
                    && !operands.iter().any(|&it| self.memory.is_local(Id(it)))
                    && matches!(facts(), it if it.role == Role::Code && !it.writes_memory())
            }),
        }
    }

    pub(super) fn execute(&mut self, instruction: Instruction<'m>) {
        if self.can_skip(instruction) {
            return;
        }
        self.offset = instruction.offset() as u32;
        let (opcode, ty) = (instruction.opcode(), instruction.result_type());
        let cells = match (opcode, instruction.words()) {
            (Opcode::Load, &[_, _, _, pointer, ..]) => {
                let cells = self.load(Id(pointer), self.layout.width(ty));
                if !self.memory.is_local(Id(pointer))
                    && self.module.class_of(Id(pointer)) == Some(StorageClass::PushConstant)
                {
                    self.note_settings(ty, &cells);
                }
                cells
            }
            (Opcode::Store, &[_, pointer, value, ..]) => {
                self.escape(Id(value));
                let cells = self.read(Id(value));
                return self.store(Id(pointer), cells);
            }
            (Opcode::CopyMemory, _) => return self.copy_memory(instruction),
            (Opcode::Variable, _) => {
                let variable = self.module.variable_in(instruction);
                return variable.into_iter().for_each(|it| self.declare(it, false));
            }
            (
                Opcode::AccessChain | Opcode::InBoundsAccessChain,
                &[_, _, id, base, ref indexes @ ..],
            ) => {
                self.follow_chain(Id(id), Id(base), indexes);
                if self.is_irrelevant(Id(id), instruction.words_from(3)) {
                    return;
                }
                let operands = (instruction.words_from(3).iter())
                    .map(|&it| self.read(Id(it)))
                    .collect();
                let marks = self.computed_marks(&operands, None);
                self.named(name_of(0, &operands), 1, marks)
            }
            (Opcode::CopyObject | Opcode::CopyLogical, &[_, _, id, value]) => {
                self.memory.copy_pointer(Id(value), Id(id));
                self.read(Id(value))
            }
            (Opcode::FunctionCall, _) if self.call(instruction) => return,
            (Opcode::Undef | Opcode::Phi | Opcode::LifetimeStart | Opcode::LifetimeStop, _) => {
                return;
            }
            _ => match self.rearrange(opcode, ty, instruction.operand_words()) {
                Some(cells) => cells,
                None => return self.execute_other(instruction),
            },
        };
        if let Some(id) = instruction.result_id() {
            self.define(id, &cells);
        }
    }

    /// Notes a value that the host sets directly, unless it is known to hold no integer.
    fn note_settings(&mut self, ty: Option<Id>, cells: &[Cell]) {
        let scalar = ty.and_then(|it| self.module.type_table().scalar_of(it));
        if matches!(scalar, None | Some(Type::Int { .. })) {
            cells
                .iter()
                .for_each(|it| self.values.note_setting(it.value));
        }
    }

    pub(super) fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Formula {
        let result = self.values.compare(&mut self.formulas, comparison, a, b);
        let setting = |a, b: Value| b.constant().and_then(|_| self.values.setting(a));
        if comparison.domain == Domain::Integer
            && let Some(setting) = setting(a, b).or(setting(b, a))
        {
            let equal = if comparison == EQUALS {
                result
            } else {
                self.formulas.not(result)
            };
            self.settings.note_test(&mut self.formulas, setting, equal);
        }
        result
    }

    /// The result of an instruction that only copies parts of composites. `None` for any other.
    fn rearrange(&mut self, opcode: Opcode, ty: Option<Id>, words: &[u32]) -> Option<Cells> {
        Some(match (opcode, words) {
            (Opcode::CompositeConstruct, _) => self.construct(ty, words),
            (Opcode::CompositeExtract, &[composite, ref indexes @ ..]) => {
                let name = indexes.iter().fold(0, |name, &it| mix(name, it.into()));
                self.extract(
                    ty,
                    Id(composite),
                    indexes.iter().map(|&it| Some(it.into())),
                    name,
                )
            }
            (Opcode::CompositeInsert, &[part, composite, ref indexes @ ..]) => self.insert(
                Id(composite),
                indexes.iter().map(|&it| Some(it.into())),
                Id(part),
            ),
            (Opcode::VectorExtractDynamic, &[vector, index]) => {
                let cells = self.read(Id(index));
                self.use_cells(&cells);
                let index = self.module.scalar(Id(index)).map(|it| it.bits());
                self.extract(ty, Id(vector), [index], cells[0].value.name())
            }
            (Opcode::VectorInsertDynamic, &[vector, part, index]) => {
                let cells = self.read(Id(index));
                self.use_cells(&cells);
                let index = self.module.scalar(Id(index)).map(|it| it.bits());
                self.insert(Id(vector), [index], Id(part))
            }
            (Opcode::VectorShuffle, &[first, second, ref picks @ ..]) => {
                let mut both = self.read(Id(first));
                both.extend(self.read(Id(second)));
                let mut cells = self.arbitrary(self.layout.width(ty));
                for (cell, &pick) in cells.iter_mut().zip(picks) {
                    *cell = both.get(pick as usize).copied().unwrap_or(*cell);
                }
                cells
            }
            _ => return None,
        })
    }

    fn construct(&mut self, ty: Option<Id>, parts: &[u32]) -> Cells {
        let (width, mut cells) = (self.layout.width(ty), Cells::new());
        for &part in parts {
            self.escape(Id(part));
            cells.extend(self.read(Id(part)));
            if cells.len() > width as usize {
                break;
            }
        }
        match cells.len() == width as usize {
            true => cells,
            // Its parts share their cells.
            false => self.arbitrary(width),
        }
    }

    /// The cells of a composite, and those of them that `indexes` select.
    fn select_in(
        &mut self,
        composite: Id,
        indexes: impl IntoIterator<Item = Option<u64>>,
    ) -> (Cells, Selection) {
        let mut selection = self.layout.whole(self.module.type_of(composite));
        let mut cells = self.read(composite);
        cells.resize(selection.width as usize, cells[0]);
        (indexes.into_iter()).for_each(|index| self.layout.select(&mut selection, index));
        (cells, selection)
    }

    fn extract(
        &mut self,
        ty: Option<Id>,
        composite: Id,
        indexes: impl IntoIterator<Item = Option<u64>>,
        name: u64,
    ) -> Cells {
        let (cells, selection) = self.select_in(composite, indexes);
        self.read_selection(&selection, name, self.layout.width(ty), |_, start| {
            Cells::from_slice(&cells[start as usize..][..selection.width as usize])
        })
    }

    fn insert(
        &mut self,
        composite: Id,
        indexes: impl IntoIterator<Item = Option<u64>>,
        part: Id,
    ) -> Cells {
        let (mut cells, selection) = self.select_in(composite, indexes);
        self.escape(part);
        let part = self.read(part);
        let part = self.written_cells(&selection, part);
        for &start in &selection.starts {
            cells[start as usize..][..part.len()].copy_from_slice(&part);
        }
        cells
    }

    /// Executes an instruction that is known only by its facts.
    fn execute_other(&mut self, instruction: Instruction<'m>) {
        let (module, opcode) = (self.module, instruction.opcode());
        let (facts, extended) = (module.facts(instruction), module.extended(instruction));
        if facts.is_debug_info()
            || facts.role == Role::Merge
            || extended.is_some_and(|it| it.0.is_non_semantic)
        {
            return;
        }
        let mut ids = SmallVec::<[Id; 4]>::new();
        if module.visit_ids(instruction, |id, _| ids.push(id)).is_err() {
            // Any word of an unknown instruction may be a pointer that it writes through.
            (instruction.words_from(1).iter()).for_each(|&it| self.escape(Id(it)));
        }
        if facts.role == Role::Call {
            self.flow
                .callbacks
                .extend(ids.iter().filter(|&&it| module.is_function(it)));
        }
        let operands: Operands = ids.iter().map(|&it| self.read(it)).collect();
        if facts.writes_memory() {
            self.write_through(&ids, &operands, extended.is_some());
        }
        // An instruction that accesses memory keeps no pointer to it, unless it is a call.
        if facts.role != Role::Code || !(facts.reads_memory() || facts.writes_memory()) {
            ids.iter().for_each(|&it| self.escape(it));
        }
        let Some(id) = instruction.result_id() else {
            return;
        };
        let is_repeatable = match facts.agreement {
            Agreement::Operands => true,
            Agreement::Memory => !ids.iter().any(|&it| self.memory.is_local(it)),
            _ => opcode == Opcode::GroupNonUniformElect,
        };
        let name = match is_repeatable {
            true => mix(opcode.0.into(), extended.map_or(0, |it| it.1.into())),
            false => self.values.fresh().name(),
        };
        let ty = instruction.result_type();
        let mut cells = self.compute(
            Operation {
                opcode,
                glsl: module.glsl(instruction),
                is_in_slice: self.slice.contains(id),
                facts,
                ty,
                name,
            },
            &operands,
        );
        if reads_another_invocation(opcode) {
            // The other invocation may have taken a path that sets the value, unless there is none.
            for cell in &mut cells {
                let is_unset = self.marks.condition(&mut self.formulas, cell.marks);
                if !self.formulas.implies(self.path, is_unset) {
                    cell.marks = Marks::NONE;
                }
            }
        }
        self.define(id, &cells);
    }

    /// Lets an instruction write through each pointer among its operands. Its operands are used, unless it
    /// is a function such as `Modf` that leaves a second result in a variable.
    fn write_through(&mut self, ids: &[Id], operands: &Operands, is_extended: bool) {
        let mut marks = Marks::NONE;
        if is_extended && ids.iter().any(|&it| self.memory.is_local(it)) {
            marks = self.computed_marks(operands, None);
        } else {
            operands.iter().for_each(|it| self.use_cells(it));
            self.memory.epoch += 1;
        }
        for &id in ids.iter().filter(|&&it| self.module.class_of(it).is_some()) {
            self.overwrite(id, marks);
        }
    }

    fn compute(&mut self, operation: Operation, operands: &Operands) -> Cells {
        let Operation {
            opcode, facts, ty, ..
        } = operation;
        let (width, name) = (
            self.layout.width(ty),
            mix(operation.name, ty.map_or(0, |it| it.0.into())),
        );
        let has_same_shape = |it: &Cells| it.len() == 1 || it.len() == width as usize;
        let is_by_component = match opcode {
            Opcode::Bitcast => operands.iter().all(|it| it.len() == width as usize),
            // Derivatives and subgroup operations work on each component by itself.
            _ => {
                (facts.works_by_component() || facts.is_tangled() && !facts.reads_memory())
                    && operands.iter().all(has_same_shape)
            }
        };
        if !is_by_component {
            let marks = self.computed_marks(operands, None);
            let mut cells = self.named(name_of(name, operands), width, marks);
            if let (Opcode::All | Opcode::Any, [vector]) = (opcode, &operands[..]) {
                cells[0].value =
                    known_vote(opcode == Opcode::Any, vector).unwrap_or(cells[0].value);
            }
            return cells;
        }
        let operation = Operation { name, ..operation };
        let mut cells = Cells::new();
        for index in 0..width as usize {
            cells.push(self.compute_component(operation, operands, index));
        }
        cells
    }

    fn compute_component(
        &mut self,
        operation: Operation,
        operands: &Operands,
        index: usize,
    ) -> Cell {
        let cells: SmallVec<[Cell; 3]> = operands.iter().map(|it| component(it, index)).collect();
        let value = match (operation.opcode, &cells[..], operation.facts.comparison()) {
            (Opcode::Select, &[condition, yes, no], _) => {
                let truth = self.values.truth(&mut self.formulas, condition.value);
                self.settings.note_decision(self.path, truth);
                if truth.is_constant() && has_marks(&[yes, no]) {
                    self.passes.note_counted_choice();
                }
                let chosen = (self.marks).choose(&mut self.formulas, truth, yes.marks, no.marks);
                let deciding = self.computed(condition.marks);
                return Cell {
                    value: self.values.choose_once(truth, yes.value, no.value),
                    marks: self.marks.union(&mut self.formulas, deciding, chosen),
                };
            }
            (Opcode::LogicalAnd | Opcode::LogicalOr, &[a, b], _) => {
                return self.connect(operation.opcode == Opcode::LogicalOr, a, b);
            }
            _ if !operation.is_in_slice => Value::IRRELEVANT,
            (Opcode::LogicalNot, &[a], _) => {
                let truth = self.values.truth(&mut self.formulas, a.value);
                Value::Truth(self.formulas.not(truth))
            }
            (_, &[a, b], Some(comparison)) => {
                Value::Truth(self.compare(comparison, a.value, b.value))
            }
            _ => (operation.glsl.and_then(|it| self.limited(it, &cells)))
                .unwrap_or_else(|| self.arithmetic(operation, &cells)),
        };
        let marks = self.computed_marks(operands, Some(index));
        Cell { value, marks }
    }

    /// `a || b` or `a && b`. An unset operand does not matter where the other one decides the result.
    /// Compilers evaluate both sides of `valid && t > 0` when that has no side effects.
    fn connect(&mut self, is_or: bool, a: Cell, b: Cell) -> Cell {
        let [x, y] = [a, b].map(|it| self.values.truth(&mut self.formulas, it.value));
        let mut marks = Marks::NONE;
        for (own, other, truth) in [(a, b, y), (b, a, x)] {
            let (formulas, own) = (&mut self.formulas, own.marks);
            if !own.is_empty() {
                let decisive = if is_or { truth } else { formulas.not(truth) };
                let is_unset = self.marks.condition(formulas, other.marks);
                let decides = formulas.and_not(decisive, is_unset);
                let own = self.marks.choose(formulas, decides, Marks::NONE, own);
                marks = self.marks.union(formulas, marks, own);
            }
        }
        let truth = if is_or {
            self.formulas.or(x, y)
        } else {
            self.formulas.and(x, y)
        };
        self.settings
            .note_connection(&mut self.formulas, [x, y], truth);
        Cell {
            value: Value::Truth(truth),
            marks: self.computed(marks),
        }
    }

    /// The result of an integer `min`, `max` or `clamp` with constant bounds. `None` for any other instruction.
    fn limited(&mut self, glsl: Glsl, cells: &[Cell]) -> Option<Value> {
        let domain = match glsl {
            Glsl::UMin | Glsl::UMax | Glsl::UClamp => Domain::Unsigned,
            _ => Domain::Signed,
        };
        let relations: &[Relation] = match glsl {
            Glsl::UMin | Glsl::SMin => &[Relation::Less],
            Glsl::UMax | Glsl::SMax => &[Relation::Greater],
            Glsl::UClamp | Glsl::SClamp => &[Relation::Greater, Relation::Less],
            _ => return None,
        };
        let (first, bounds) = cells.split_first()?;
        (bounds.iter().zip(relations)).try_fold(first.value, |value, (bound, &relation)| {
            let keeps = Comparison { relation, domain };
            (self.values).limit(&mut self.formulas, keeps, value, bound.value)
        })
    }

    fn arithmetic(&mut self, operation: Operation, cells: &[Cell]) -> Value {
        let scalar_type = (operation.ty).and_then(|it| self.module.type_table().scalar_of(it));
        // Setting and testing bits of a variable that holds flags.
        if let (Opcode::BitwiseAnd | Opcode::BitwiseOr | Opcode::BitwiseXor, [a, b], Some(ty)) =
            (operation.opcode, cells, scalar_type)
            && let Some((bits, flags)) =
                (b.value.constant().zip(Some(a))).or(a.value.constant().zip(Some(b)))
            && let Some(result) = (self.values).map_constants(flags.value, &|it| {
                eval(operation.opcode, ty, &[Ok(it), Ok(bits)]).ok()
            })
        {
            return result;
        }
        if cells.iter().all(|it| it.value.constant().is_some())
            && let Some(ty) = scalar_type
        {
            let constants = cells
                .iter()
                .map(|it| it.value.constant().ok_or(NoValue::Unknown));
            if let Ok(result) = eval(
                operation.opcode,
                ty,
                &constants.collect::<SmallVec<[_; 3]>>(),
            ) {
                return Value::Computed(result);
            }
        }
        let name = cells
            .iter()
            .fold(operation.name, |name, it| mix(name, it.value.name()));
        if let Some(Type::Int {
            width: width @ 1..=64,
            ..
        }) = scalar_type
        {
            let values: SmallVec<[_; 3]> = cells.iter().map(|it| it.value).collect();
            if let (Opcode::Bitcast, &[value]) = (operation.opcode, &values[..]) {
                return value;
            }
            self.values
                .note_arithmetic(name, operation.opcode, width, &values);
        }
        Value::Unknown(name)
    }

    /// The marks of what is computed from one component of each operand, or from all of them.
    fn computed_marks(&mut self, operands: &Operands, index: Option<usize>) -> Marks {
        let mut all = Marks::NONE;
        for cells in operands {
            let marks =
                index.map_or_else(|| self.all_marks(cells), |it| component(cells, it).marks);
            all = self.marks.union(&mut self.formulas, all, marks);
        }
        self.computed(all)
    }

    fn computed(&mut self, marks: Marks) -> Marks {
        self.marks.map(marks, |mark| Mark {
            is_copy: false,
            read: mark.read.or(Some(self.offset)),
            ..mark
        })
    }
}

/// The result of `OpAny` or `OpAll`, if comparisons of constants decide it.
fn known_vote(is_any: bool, vector: &[Cell]) -> Option<Value> {
    let [decisive, neutral] = [is_any, !is_any].map(|it| Value::Truth(Formula::constant(it)));
    let values = || vector.iter().map(|it| it.value);
    (values().find(|&it| it == decisive)).or(values().all(|it| it == neutral).then_some(neutral))
}

fn name_of(operation: u64, operands: &Operands) -> u64 {
    (operands.iter().flatten()).fold(operation, |name, it| mix(name, it.value.name()))
}

/// Whether the result is the operand of one other invocation.
fn reads_another_invocation(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::GroupBroadcast
            | Opcode::GroupNonUniformBroadcast
            | Opcode::GroupNonUniformBroadcastFirst
            | Opcode::GroupNonUniformShuffle
            | Opcode::GroupNonUniformShuffleXor
            | Opcode::GroupNonUniformShuffleUp
            | Opcode::GroupNonUniformShuffleDown
            | Opcode::GroupNonUniformRotateKHR
            | Opcode::GroupNonUniformQuadBroadcast
            | Opcode::GroupNonUniformQuadSwap
            | Opcode::SubgroupFirstInvocationKHR
            | Opcode::SubgroupReadInvocationKHR
    )
}

//! Writes the statements of a function.

use std::convert::Infallible;

use spirv_nest::{Block, Decoration, Id, Instruction, Module, Opcode, Type};

use super::Printer;
use super::effects::{Class, is_plain_access};
use crate::print::folding::Ahead;
use crate::print::lines::Line;
use crate::print::outline::{Grammar, Jump, Step};
use crate::print::statements::{Body, MAX_FOLDED, Statements};
use crate::print::text::{Expr, Kind, join, put};
use crate::print::values::{Memory, Plan};
use crate::print::{Language, Parts};

/// An access chain is written at each of its uses, unless it has more bytes than this.
const MAX_CHAIN: usize = 4 * MAX_FOLDED;

pub(super) struct Pseudocode<'m> {
    pub(super) module: &'m Module<'m>,
    /// Whether anything in the module is decorated `Volatile`.
    pub(super) has_volatile: bool,
}

impl Grammar for Pseudocode<'_> {
    const HAS_GOTO: bool = true;

    fn is_printed(&self, instruction: Instruction<'_>) -> bool {
        !self.module.facts(instruction).is_debug_info()
            && !any_of!(instruction.opcode(), Opcode: Nop LifetimeStart LifetimeStop)
    }

    fn is_plain_load(&self, instruction: Instruction<'_>) -> bool {
        instruction.opcode() == Opcode::Load
            && is_plain_access(instruction.words_from(4))
            && !self.has_volatile
    }
}

impl<'m> Language<'m> for Printer<'m> {
    type Error = Infallible;

    fn parts(&mut self) -> Parts<'_, 'm> {
        Parts {
            module: self.module,
            outline: &self.outline,
            values: &mut self.values,
            text: &mut self.text,
            lines: &mut self.lines,
        }
    }

    fn plan_code(&mut self, instruction: Instruction<'m>, ahead: &mut Ahead) {
        self.plan_instruction(instruction, ahead);
    }

    fn operand(&mut self, id: Id) -> Result<Expr, Infallible> {
        Ok(self.value(id))
    }

    fn target(&mut self, pointer: Id) -> Result<Expr, Infallible> {
        Ok(self.memory_at(pointer))
    }

    fn new_name(&mut self, id: Option<Id>) -> Expr {
        self.name_local(id)
    }

    fn variable_type(&mut self, id: Id) -> Result<Expr, Infallible> {
        Ok(self.declared_type(id))
    }

    fn explicit_type(&mut self, id: Id) -> Option<Expr> {
        Some(self.declared_type(id))
    }
}

impl<'m> Printer<'m> {
    pub(super) fn write_function(&mut self, index: usize, is_outline: bool, output: &mut String) {
        let (function, steps) = (
            self.routines[index].function,
            self.routines[index].steps.clone(),
        );
        self.names.enter_function();
        let params: Vec<Expr> = function.params().map(|it| self.param(it.id())).collect();
        let signature = self.signature(function.id(), &params);
        let mut body = Body::new(None);
        for position in steps {
            if self.text.is_full() {
                return;
            }
            self.step(position, &mut body);
        }
        self.lines.drop_last_return();
        if is_outline {
            self.lines.keep_control_flow();
            body.hoisted.clear();
        }
        put!(output; &self.text[signature], " {");
        if let Some(obstacle) = self.flat.get(&function.offset()) {
            put!(output; " // not nested: ", obstacle.describe());
        } else if self.restructured.contains(&function.id()) {
            output.push_str(" // nesting inferred from the branches");
        }
        put!(output; "\n", &body.hoisted);
        self.lines.write(&self.text, output, self.limit);
        output.push_str("}\n");
    }

    fn param(&mut self, id: Id) -> Expr {
        let (name, ty) = (self.name_local(Some(id)), self.declared_type(id));
        let value = &mut self.values[id];
        value.expr = match value.memory {
            Memory::Shared => self.text.unary("*", name),
            _ => name.with_kind(Kind::Stable),
        };
        join!(self.text; name, ": ", ty)
    }

    /// The type in the declaration of a local, with the decorations that no expression shows. A variable and a
    /// parameter that is passed by value have the type that they point to.
    pub(super) fn declared_type(&mut self, id: Id) -> Expr {
        let module = self.module;
        let opcode = module.definition(id).map(Instruction::opcode);
        let holds_value =
            opcode == Some(Opcode::Variable) || self.values[id].memory == Memory::Constant;
        let ty = match module.value_type(id) {
            Some(Type::Pointer {
                pointee: Some(pointee),
                ..
            }) if holds_value => pointee,
            _ => module.type_of(id).unwrap_or(Id(0)),
        };
        let has_expression = !matches!(
            opcode,
            Some(Opcode::Variable | Opcode::FunctionParameter | Opcode::Phi)
        );
        let decorations = module
            .decorations(id)
            .filter(|it| !has_expression || it.kind() == Decoration::RelaxedPrecision);
        let (attributes, ty) = (self.attributes(decorations), self.spelling(ty));
        join!(self.text; attributes, ty)
    }

    fn step(&mut self, position: usize, body: &mut Body) {
        let step = self.outline.steps[position];
        match step {
            Step::Code(instruction) => self.code(instruction, position as u32, body),
            Step::Switch(selector) => {
                let selector = self.value(selector);
                self.lines.open(Line::Switch(selector));
            }
            Step::Case { selector, literals } => {
                let head = self.case(selector, literals);
                self.lines.open(Line::Case(head));
            }
            Step::Once => self.lines.open(Line::Case(join!(self.text; "once"))),
            Step::Label(label) => {
                let name = self.label(label);
                self.lines.push(Line::Label(name));
            }
            Step::Jump(Jump::Goto(label)) => {
                let name = self.label(label);
                self.lines.push(Line::Jump(join!(self.text; "goto ", name)));
            }
            Step::Jump(Jump::Fallthrough) => self.jump("fallthrough"),
            Step::Jump(Jump::Unknown) => self.jump("goto ? /* no known terminator */"),
            Step::Discard => self.jump("discard"),
            _ => {
                let Ok(()) = self.common_step(step, position as u32, body);
            }
        }
        if matches!(step, Step::If(_) | Step::Switch(_) | Step::Loop { .. })
            && let Ok(index) = self
                .outline
                .origins
                .binary_search_by_key(&position, |it| it.0)
        {
            self.remark(
                self.outline.origins[index].1,
                matches!(step, Step::Loop { .. }),
            );
        }
    }

    fn jump(&mut self, statement: &str) {
        self.lines.push(Line::Jump(join!(self.text; statement)));
    }

    /// Ends the first line of a loop or a branch with its controls, its trip count and its divergence.
    fn remark(&mut self, block: Block<'m>, is_loop: bool) {
        let (merge, mut marks) = (block.merge_info(), Vec::new());
        let controls: Vec<&str> = match is_loop {
            true => merge
                .and_then(|it| it.loop_control())
                .iter()
                .flat_map(|it| it.iter_names())
                .map(|it| it.0)
                .collect(),
            false => merge
                .and_then(|it| it.selection_control())
                .iter()
                .flat_map(|it| it.iter_names())
                .map(|it| it.0)
                .collect(),
        };
        if !controls.is_empty() {
            let numbers = merge
                .filter(|_| is_loop)
                .map_or(&[][..], |it| it.control_parameters());
            let numbers: String = numbers.iter().map(|it| format!(" {it}")).collect();
            marks.push(format!(
                "[{}{numbers}]",
                controls.join("|").to_ascii_lowercase()
            ));
        }
        if let Some(bound) = self.trip_counts.max_iterations(block).filter(|_| is_loop) {
            marks.push(format!("(at most {bound}×)"));
        }
        if if is_loop {
            self.divergence.of_loop(block)
        } else {
            self.divergence.of_branch(block)
        } {
            marks.push("(divergent)".to_owned());
        }
        if !marks.is_empty() {
            self.lines.remark(join!(self.text; &*marks.join(" ")));
        }
    }

    fn case(&mut self, selector: Id, [start, end]: [usize; 2]) -> Expr {
        let ty = self.module.value_type(selector).unwrap_or(Type::Void);
        let mut labels = Vec::new();
        for index in start..end {
            labels.push(match self.outline.selectors[index] {
                Some(bits) => self.literal(bits, ty),
                None => join!(self.text; "default"),
            });
        }
        match self.outline.selectors[start..end] {
            // Only other cases lead here.
            [] => join!(self.text; "join"),
            [None] => labels[0],
            _ => self.text.list(("case ", ""), &labels),
        }
    }

    fn code(&mut self, instruction: Instruction<'m>, position: u32, body: &mut Body) {
        let (class, result) = (self.class_of(instruction), instruction.result_id());
        let needed = result.filter(|&it| self.values[it].plan != Plan::Dead);
        match (class, needed, instruction.operand_words()) {
            (Class::Variable, Some(id), words) if self.values[id].plan == Plan::Hoist => {
                let value = words.get(1).map(|&it| self.value(Id(it)));
                let (name, ty) = (self.name_local(Some(id)), self.declared_type(id));
                self.lines.declare("var", name, Some(ty), value);
                self.values[id].expr = name;
            }
            (Class::Variable, ..) => {}
            (Class::Store, _, &[pointer, stored, ..]) => {
                let value = self.value(Id(stored));
                let Ok(()) = self.store_value(Id(pointer), (Id(stored), value), position, body);
            }
            (_, Some(id), _) => self.define_result(id, instruction, class, body),
            _ if instruction.opcode() == Opcode::Unreachable => self.jump("unreachable"),
            (Class::Call | Class::Effect | Class::Unknown | Class::Store, None, _) => {
                let call = self.expression(instruction, class);
                self.lines.push(if instruction.opcode().is_terminator() {
                    Line::Jump(call)
                } else {
                    Line::Other(call)
                });
            }
            (Class::Load | Class::Chain | Class::Pure | Class::Read, None, _) => {}
        }
    }

    fn define_result(
        &mut self,
        id: Id,
        instruction: Instruction<'m>,
        class: Class,
        body: &mut Body,
    ) {
        let value = self.expression(instruction, class);
        let value = Expr {
            is_dynamic: true,
            ..self.decorate(id, value)
        };
        if class == Class::Chain && value.len() > MAX_CHAIN {
            let Ok(name) = self.hoist(id, body);
            let address = self.text.address_of(value);
            self.lines.assign(name, address, false);
            self.values[id].expr = self.text.unary("*", name);
            return;
        }
        if self.is_whole_right_side(id) {
            self.values[id].plan = Plan::AlwaysFold;
        }
        let Ok(()) = self.define(id, value, body);
        if self.values[id].expr.start == value.start && value.kind != Kind::Scratch {
            self.note_folded(id, instruction);
        }
    }

    /// Whether `id` is folded into a statement that only stores or returns it. A name would not shorten that line.
    fn is_whole_right_side(&self, id: Id) -> bool {
        let value = &self.values[id];
        value.plan == Plan::Fold
            && (value.name, value.uses) == (0, 1)
            && match self.outline.steps[value.last_use as usize] {
                Step::Code(user) => self.class_of(user) == Class::Store && user.id(2) == Some(id),
                Step::Return(returned) => returned == Some(id),
                _ => false,
            }
    }

    /// Wraps the expression of `id` in its decorations, as in `@NoContraction(a * b)`. `RelaxedPrecision` would be on
    /// nearly every value of some shaders, so only declarations show it.
    fn decorate(&mut self, id: Id, mut value: Expr) -> Expr {
        for decoration in self
            .module
            .decorations(id)
            .filter(|it| it.kind() != Decoration::RelaxedPrecision)
        {
            let attribute = self.attribute(decoration.kind(), decoration.operands());
            // Front ends decorate a pointer and the load from it alike.
            let is_shown = decoration.kind() == Decoration::NonUniform
                && self
                    .module
                    .definition(id)
                    .is_some_and(|it| it.opcode() == Opcode::Load)
                && self.text[value].starts_with(&self.text[attribute]);
            if !is_shown {
                value = self.text.call(attribute, &[value]);
            }
        }
        value
    }
}

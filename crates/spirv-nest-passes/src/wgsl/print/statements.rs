//! Turns the steps of a function into lines.

use spirv_nest::{Block, Id, Instruction, Opcode, Type};

use super::lines::{Line, MAX_DEPTH};
use super::outline::{Grammar, Step};
use super::text::{Expr, Kind, join, put};
use super::values::{Memory, Plan, Usage};
use super::{Printer, Result};
use crate::PassError;
use crate::lower::Session;
use crate::print::folding::Ahead;
use crate::print::statements::{Body, Statements};
use crate::print::{Language, Parts};

/// The most parameters of a function of WGSL.
const MAX_PARAMS: usize = 255;
/// The most cases in a switch of WGSL.
const MAX_CASES: usize = 1023;

impl Grammar for Session {
    const HAS_GOTO: bool = false;

    #[inline]
    fn is_printed(&self, instruction: Instruction<'_>) -> bool {
        !any_of!(instruction.opcode(), Opcode: Line NoLine Nop)
    }

    fn is_plain_load(&self, instruction: Instruction<'_>) -> bool {
        instruction.opcode() == Opcode::Load
    }

    fn check_header(&mut self, header: Block<'_>) {
        if header.edges().len() > MAX_CASES {
            self.refuse(
                format!("a switch with more than {MAX_CASES} cases, which is WGSL's limit"),
                Some(header.label()),
            );
        }
    }
}

impl<'m> Language<'m> for Printer<'m, '_> {
    type Error = PassError;

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn parts(&mut self) -> Parts<'_, 'm> {
        Parts {
            module: self.module,
            outline: &self.outline,
            values: &mut self.values,
            text: &mut self.text,
            lines: &mut self.lines,
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn plan_code(&mut self, instruction: Instruction<'m>, ahead: &mut Ahead) {
        self.plan_instruction(instruction, ahead);
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn operand(&mut self, id: Id) -> Result {
        self.value(id)
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn target(&mut self, pointer: Id) -> Result {
        self.value(pointer)
    }

    fn new_name(&mut self, id: Option<Id>) -> Expr {
        self.local(id.and_then(|it| self.name_of(it)))
    }

    fn variable_type(&mut self, id: Id) -> Result {
        self.subject = Some(id);
        self.type_name(self.type_of(id)?)
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn explicit_type(&mut self, _: Id) -> Option<Expr> {
        None
    }
}

impl<'m> Printer<'m, '_> {
    pub(super) fn begin_function(&mut self) {
        self.namer.enter_function();
        self.temporaries = 0;
    }

    /// Prints a function that is no entry point.
    pub(super) fn function(&mut self, index: usize) -> Result<()> {
        let function = self.routines[index].function;
        self.begin_function();
        let mut params = Vec::new();
        for param in function.params() {
            let (id, is_written) = (
                param.id(),
                self.values[param.id()].usage.contains(Usage::WRITTEN),
            );
            self.subject = Some(id);
            let name = self.local(self.name_of(id));
            let ty = self.param_type(param.ty(), is_written)?;
            params.push(join!(self.text; name, ": ", ty));
            self.values[id].expr = match is_written && !self.holds_handles(id) {
                true => self.text.unary("*", name),
                false => name.with_kind(Kind::Stable),
            };
        }
        self.subject = Some(function.id());
        let result = function
            .return_type()
            .filter(|&it| self.module.ty(it) != Some(Type::Void));
        let result = result.map(|it| self.type_name(it)).transpose()?;
        let head = self.signature(self.values[function.id()].expr, &params, result);
        let fallback = result.map(|it| self.text.call(it, &[]));
        self.body(index, head, None, fallback)
    }

    pub(super) fn signature(&mut self, name: Expr, params: &[Expr], result: Option<Expr>) -> Expr {
        if params.len() > MAX_PARAMS {
            self.refuse(format!(
                "a function with more than {MAX_PARAMS} parameters, which is WGSL's limit"
            ));
        }
        let is_long = params.iter().map(|it| it.len() + 2).sum::<usize>() > 80;
        let mut whole = join!(self.text; "fn ", name, "(");
        for (index, &param) in params.iter().enumerate() {
            let separator = match (is_long, index) {
                (true, 0) => "\n    ",
                (true, _) => ",\n    ",
                (false, 0) => "",
                (false, _) => ", ",
            };
            whole = join!(self.text; whole, separator, param);
        }
        let end = if is_long { ",\n)" } else { ")" };
        match result {
            Some(result) => join!(self.text; whole, end, " -> ", result),
            None => join!(self.text; whole, end),
        }
    }

    /// Prints a function under `head`, after the lines that it has so far. A plain return gives `outputs`, and
    /// the end of the function `fallback`.
    pub(super) fn body(
        &mut self,
        index: usize,
        head: Expr,
        outputs: Option<Expr>,
        fallback: Option<Expr>,
    ) -> Result<()> {
        let mut body = Body::new(outputs);
        for position in self.routines[index].steps.clone() {
            self.step(position, &mut body)?;
        }
        self.lines.drop_last_return();
        if fallback.is_some() && !self.lines.always_returns() {
            self.lines.push(Line::Return(fallback));
        }
        if self.lines.may_nest_too_deep() && self.lines.nesting() > MAX_DEPTH {
            self.subject = Some(self.routines[index].function.id());
            self.refuse(format!("statements and blocks that are nested more than {MAX_DEPTH} deep, which is WGSL's limit"));
        }
        let output = &mut self.printed.functions;
        put!(output; &self.text[head], " {\n", &body.hoisted);
        self.lines.write(&self.text, output, self.limit);
        output.push_str("}\n\n");
        self.require_room()
    }

    fn step(&mut self, position: usize, body: &mut Body) -> Result<()> {
        match self.outline.steps[position] {
            Step::Code(instruction) => self.code(instruction, position as u32, body)?,
            Step::Switch(selector) => {
                let value = self.value(selector)?;
                let value = self.text.concrete(value);
                self.lines.open(Line::Switch(value));
            }
            Step::Case { selector, literals } => {
                let head = self.case(selector, literals);
                self.lines.open(Line::Case(head));
            }
            Step::Discard => self.discard(),
            step => self.common_step(step, position as u32, body)?,
        }
        Ok(())
    }

    pub(super) fn discard(&mut self) {
        let statement = join!(self.text; "discard");
        self.lines.push(Line::Other(statement));
    }

    fn case(&mut self, selector: Id, [start, end]: [usize; 2]) -> Expr {
        let is_signed = matches!(
            self.module.value_type(selector),
            Some(Type::Int {
                is_signed: true,
                ..
            })
        );
        let selectors = &self.outline.selectors[start..end];
        if selectors.contains(&None) {
            return join!(self.text; "default");
        }
        let literal = |&bits: &u64| match is_signed {
            true => (bits as i32).to_string(),
            false => format!("{bits}u"),
        };
        let literals: Vec<String> = selectors.iter().flatten().map(literal).collect();
        join!(self.text; "case ", &*literals.join(", "))
    }

    fn code(&mut self, instruction: Instruction<'m>, position: u32, body: &mut Body) -> Result<()> {
        let (id, words) = (instruction.result_id(), instruction.operand_words());
        self.subject = id.or(words.first().copied().map(Id));
        let Some(id) = id else {
            return match (instruction.opcode(), words) {
                (Opcode::Store, &[pointer, value, ..]) => {
                    self.store(Id(pointer), Id(value), position, body)
                }
                _ => self.command(instruction),
            };
        };
        let plan = self.values[id].plan;
        match instruction.opcode() {
            Opcode::Variable if plan == Plan::Hoist => {
                let value = words.get(1).map(|&it| self.value(Id(it))).transpose()?;
                let (name, ty) = (self.local(self.name_of(id)), self.local_type(id)?);
                self.lines
                    .declare("var", name, value.is_none().then_some(ty), value);
                self.values[id].expr = name;
            }
            Opcode::Variable => {}
            _ if plan != Plan::Dead => {
                let value = self.expression(instruction)?;
                if self.types.has_large {
                    self.refuse_large(self.type_of(id)?);
                }
                self.define(id, value, body)?;
            }
            _ if self.has_effect(instruction) => {
                // An atomic that has become a loop leaves only the name of its result.
                let call = self.expression(instruction)?;
                if self.text[call].starts_with("bitcast<") {
                    let statement = join!(self.text; "_ = ", call);
                    self.lines.push(Line::Other(statement));
                } else if self.text[call].ends_with(')') {
                    self.lines.push(Line::Other(call));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether an instruction must run even if nothing needs its result.
    fn has_effect(&self, instruction: Instruction<'m>) -> bool {
        let callee = instruction
            .operand_words()
            .first()
            .and_then(|&it| self.routine_of.get(&Id(it)));
        match instruction.opcode() {
            Opcode::FunctionCall => callee.is_some_and(|&it| {
                let routine = &self.routines[it];
                routine.effects.contains(super::Effects::WRITES)
                    || routine
                        .params
                        .iter()
                        .any(|&it| self.values[it].usage.contains(Usage::WRITTEN))
            }),
            opcode => crate::lower::ATOMICS.contains(&opcode),
        }
    }

    fn store(&mut self, pointer: Id, stored: Id, position: u32, body: &mut Body) -> Result<()> {
        let value = self.value(stored)?;
        if self.types.has_large {
            self.refuse_large(self.type_of(stored)?);
        }
        let variable = &self.values[pointer];
        if variable.plan == Plan::Declare
            && variable.memory == Memory::Local
            && variable.first_use == position
        {
            // The declaration does not name its type, but WGSL must still have that type.
            self.local_type(pointer)?;
        }
        self.store_value(pointer, (stored, value), position, body)
    }
}

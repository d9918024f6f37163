//! Turns the steps of a function into lines.

use smallvec::SmallVec;
use spirv_nest::{Edge, Id, Instruction, Opcode, Type};

use super::lines::{Line, MAX_DEPTH};
use super::outline::{Step, Test};
use super::text::{Expr, Kind, Precedence, join, put};
use super::values::{Memory, Plan, Usage};
use super::{Printer, Result};
use crate::lower::ill_typed;

/// The most parameters of a function of WGSL.
const MAX_PARAMS: usize = 255;
/// An expression that is longer than this gets a name. That keeps lines readable, and nests shallow.
const MAX_FOLDED: usize = 100;

/// What one function's steps share.
#[derive(Default)]
struct Body {
    /// The declarations of the variables that stand at the top.
    hoisted: String,
    /// The value that a plain `return` gives, in an entry point that has outputs.
    outputs: Option<Expr>,
    /// Each variable that is declared with a value, by name, and the position of its last use.
    last_uses: SmallVec<[(Expr, u32); 16]>,
    /// How many loop variables there have been.
    carried: u32,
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
        let mut body = Body {
            outputs,
            ..Body::default()
        };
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

    fn test(&mut self, test: Test) -> Result {
        let condition = self.value(test.condition)?;
        Ok(if test.is_negated {
            self.text.not(condition)
        } else {
            condition
        })
    }

    fn step(&mut self, position: usize, body: &mut Body) -> Result<()> {
        match self.outline.steps[position] {
            Step::Nothing => {}
            Step::Code(instruction) => self.code(instruction, position as u32, body)?,
            Step::Copy { param, .. }
            | Step::ShortCircuit { param, .. }
            | Step::Declare { param, .. }
                if self.values[param].plan == Plan::Dead => {}
            Step::Copy { param, value } => {
                let value = self.value(value)?;
                self.define_param(param, value, body)?;
            }
            Step::ShortCircuit {
                param,
                left,
                right,
                is_or,
                ..
            } => {
                let operator = if is_or {
                    (" || ", Precedence::Or)
                } else {
                    (" && ", Precedence::And)
                };
                let (left, right) = (self.value(left)?, self.value(right)?);
                let value = self.text.binary(left, operator, right);
                self.define_param(param, value, body)?;
            }
            Step::Declare {
                param,
                value,
                is_carried,
            } => self.declare_param(param, value, is_carried, body)?,
            Step::Assign { edge, is_back_edge } => self.assign_params(edge, is_back_edge)?,
            Step::Repeat { edge, exit } => self.repeat(edge, exit, position as u32)?,
            Step::If(test) => {
                let condition = self.test(test)?;
                self.lines.open_if(condition);
            }
            Step::Else => self.lines.divide(Some(Line::Else)),
            Step::Switch(selector) => {
                let value = self.value(selector)?;
                let value = self.text.concrete(value);
                self.lines.open(Line::Switch(value));
            }
            Step::Case { selector, literals } => {
                let head = self.case(selector, literals);
                self.lines.open(Line::Case(head));
            }
            Step::Loop { params } => self.lines.open_loop(Line::Loop, params),
            Step::Continuing { is_separate } => {
                self.lines.divide(is_separate.then_some(Line::Continuing))
            }
            Step::Break => self.lines.push(Line::Break),
            Step::Continue => self.lines.push(Line::Continue),
            Step::Return(value) => {
                let value = value.map(|it| self.value(it)).transpose()?;
                self.lines.push(Line::Return(value.or(body.outputs)));
            }
            Step::Discard => self.discard(),
            Step::End => {
                let last_use = |name: Expr| {
                    body.last_uses
                        .binary_search_by_key(&name.start, |it| it.0.start)
                };
                let is_spent = |name: Expr| {
                    last_use(name).is_ok_and(|it| body.last_uses[it].1 <= position as u32)
                };
                self.lines.close(&mut self.text, is_spent);
            }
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

    fn is_undefined(&self, value: Id) -> bool {
        self.module
            .definition(value)
            .is_some_and(|it| it.opcode() == Opcode::Undef)
    }

    fn is_integer(&self, value: Id) -> bool {
        let ty = self
            .module
            .type_of(value)
            .and_then(|it| self.module.definition(it));
        ty.is_some_and(|it| it.opcode() == Opcode::TypeInt && matches!(it.words(), [_, _, 32, _]))
    }

    fn store(&mut self, pointer: Id, stored: Id, position: u32, body: &mut Body) -> Result<()> {
        let (variable, value) = (self.values[pointer], self.value(stored)?);
        if self.types.has_large {
            self.refuse_large(self.type_of(stored)?);
        }
        let is_first = variable.memory == Memory::Local && variable.first_use == position;
        match variable.plan {
            Plan::AlwaysFold if is_first => self.values[pointer].expr = value,
            Plan::Declare if is_first => {
                self.local_type(pointer)?;
                // A constant that has a name stays a constant for some compilers, and may then fail to fold.
                let is_fixed = !variable.usage.contains(Usage::REWRITTEN) && value.is_dynamic;
                let name = self.local(self.name_of(pointer));
                self.lines.declare(
                    if is_fixed { "let" } else { "var" },
                    name,
                    None,
                    Some(value),
                );
                self.values[pointer].expr =
                    name.with_kind(if is_fixed { Kind::Stable } else { Kind::Other });
                body.last_uses.push((name, variable.last_use));
            }
            _ => {
                let target = self.value(pointer)?;
                self.lines.assign(target, value, self.is_integer(stored));
            }
        }
        Ok(())
    }

    /// Makes `value` the expression of `id`, or declares a name for it.
    fn define(&mut self, id: Id, value: Expr, body: &mut Body) -> Result<()> {
        let known = self.values[id];
        let is_unnamed = known.name == 0;
        self.values[id].expr = match known.plan {
            Plan::AlwaysFold | Plan::Dead => value,
            Plan::Fold if is_unnamed && value.len() <= MAX_FOLDED => value,
            Plan::Hoist => {
                let name = self.hoist(id, body)?;
                self.lines.assign(name, value, false);
                name
            }
            _ if is_unnamed && (value.is_stable() || value.kind == Kind::Scratch) => value
                .with_kind(match value.kind {
                    // Nothing may change it any more, since it has several uses.
                    Kind::Scratch => Kind::Stable,
                    kind => kind,
                }),
            _ => {
                let name = self.local(self.name_of(id));
                self.lines.declare("let", name, None, Some(value));
                Expr {
                    is_dynamic: value.is_dynamic,
                    ..name.with_kind(Kind::Stable)
                }
            }
        };
        Ok(())
    }

    /// The lowering takes no block parameter for a constant, so the text must not make one of it.
    fn define_param(&mut self, param: Id, value: Expr, body: &mut Body) -> Result<()> {
        if !value.is_dynamic && self.values[param].root.is_none() {
            self.values[param].plan = Plan::Hoist;
        }
        self.define(param, value, body)
    }

    /// Declares a variable for `id` at the top of the function.
    fn hoist(&mut self, id: Id, body: &mut Body) -> Result {
        let ty = self.type_name(self.type_of(id)?)?;
        let name = Expr {
            depth: 0,
            ..self.local(self.name_of(id))
        };
        body.hoisted
            .extend(["    var ", &self.text[name], ": ", &self.text[ty], ";\n"]);
        Ok(name)
    }

    fn declare_param(
        &mut self,
        param: Id,
        initial: Option<Id>,
        is_carried: bool,
        body: &mut Body,
    ) -> Result<()> {
        self.subject = Some(param);
        let initial = initial.filter(|&it| !self.is_undefined(it));
        let (ty, value) = (
            self.type_name(self.type_of(param)?)?,
            initial.map(|it| self.value(it)).transpose()?,
        );
        let mut name = if self.values[param].plan == Plan::Hoist {
            let name = self.hoist(param, body)?;
            value.inspect(|&it| self.lines.assign(name, it, false));
            name
        } else {
            let name = self.local(self.name_of(param));
            self.lines
                .declare("var", name, value.is_none().then_some(ty), value);
            body.last_uses.push((name, self.values[param].last_use));
            name
        };
        if is_carried {
            name.reads = 1 << (body.carried % u16::BITS);
            body.carried += 1;
        }
        self.values[param].expr = name;
        Ok(())
    }

    /// Assigns the arguments of an edge as if all were read first.
    fn assign_params(&mut self, edge: Edge<'m>, is_back_edge: bool) -> Result<()> {
        let target = edge.target().ok_or_else(|| ill_typed(edge.label()))?;
        let mut moves = SmallVec::<[(Id, Expr, Expr); 4]>::new();
        for (param, &argument) in target.params().map(|it| it.id()).zip(edge.args()) {
            if (is_back_edge || self.values[param].uses > 0)
                && argument != param
                && !self.is_undefined(argument)
            {
                moves.push((param, self.value(param)?, self.value(argument)?));
            }
        }
        if is_back_edge {
            // The variables that others read go last, and so a counter does.
            let (mut once, mut twice) = (0, 0);
            for &(_, name, value) in &moves {
                let others = value.reads & !name.reads;
                (once, twice) = (once | others, twice | (once & others));
            }
            moves.sort_by_key(|it| (it.1.reads & once != 0, it.1.reads & twice != 0));
            let mut assigned = 0;
            for (_, name, value) in &mut moves {
                if value.reads & assigned != 0 {
                    let copy = self.local(None);
                    self.lines.declare("let", copy, None, Some(*value));
                    *value = copy;
                }
                assigned |= name.reads;
            }
        }
        for (param, name, value) in moves {
            self.lines.assign(name, value, self.is_integer(param));
        }
        Ok(())
    }

    /// Ends a `continuing` block whose back edge is conditional.
    fn repeat(&mut self, edge: Edge<'m>, exit: Test, position: u32) -> Result<()> {
        let mut condition = self.test(exit)?;
        let mut params = edge.target().into_iter().flat_map(|it| it.params());
        // Code after the loop must see the values of the last iteration.
        let is_guarded = params.any(|it| self.values[it.id()].last_use > position);
        if is_guarded || condition.reads != 0 {
            let name = self.local(None);
            self.lines.declare("let", name, None, Some(condition));
            condition = name;
        }
        if is_guarded {
            let repeats = self.text.not(condition);
            self.lines.open_if(repeats);
        }
        self.assign_params(edge, true)?;
        if is_guarded {
            self.lines.close(&mut self.text, |_| false);
        }
        self.lines.push(Line::BreakIf(condition));
        Ok(())
    }
}

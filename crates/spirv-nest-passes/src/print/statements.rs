//! Turns the steps that all languages write alike into lines: control flow, stores, and the variables that stand for
//! block parameters.

use smallvec::SmallVec;
use spirv_nest::{Edge, Id, Module, Opcode};

use super::lines::Line;
use super::outline::{Step, Test};
use super::text::{Expr, Kind, Precedence};
use super::values::{Memory, Plan, Usage};
use super::{Language, Parts};

/// An expression with more bytes than this gets a name. That keeps lines readable, and nests shallow.
pub(crate) const MAX_FOLDED: usize = 100;

/// What the steps of one function share.
#[derive(Default)]
pub(crate) struct Body {
    /// The lines that declare the variables at the top of the function.
    pub(crate) hoisted: String,
    /// The value that a plain `return` gives, in an entry point that has outputs.
    outputs: Option<Expr>,
    /// The name of each variable that is declared with a value, and the position of its last use.
    last_uses: SmallVec<[(Expr, u32); 16]>,
    /// How many loop variables there have been.
    carried: u32,
}

impl Body {
    pub(crate) fn new(outputs: Option<Expr>) -> Self {
        Self {
            outputs,
            ..Self::default()
        }
    }
}

pub(crate) fn is_undefined(module: &Module<'_>, value: Id) -> bool {
    module
        .definition(value)
        .is_some_and(|it| it.opcode() == Opcode::Undef)
}

/// Whether `value` is a 32-bit integer, so that adding 1 to it can be written `++`.
fn is_integer(module: &Module<'_>, value: Id) -> bool {
    let ty = module.type_of(value).and_then(|it| module.definition(it));
    ty.is_some_and(|it| it.opcode() == Opcode::TypeInt && matches!(it.words(), [_, _, 32, _]))
}

impl<'m, L: Language<'m>> Statements<'m> for L {}

/// The statements that every [`Language`] gets.
pub(crate) trait Statements<'m>: Language<'m> {
    /// Prints a step, unless it is one of those that each language spells for itself.
    #[inline]
    fn common_step(
        &mut self,
        step: Step<'m>,
        position: u32,
        body: &mut Body,
    ) -> Result<(), Self::Error> {
        match step {
            Step::Copy { param, .. }
            | Step::ShortCircuit { param, .. }
            | Step::Declare { param, .. }
                if self.parts().values[param].plan == Plan::Dead => {}
            Step::Copy { param, value } => {
                let value = self.operand(value)?;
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
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                let value = self.parts().text.binary(left, operator, right);
                self.define_param(param, value, body)?;
            }
            Step::Declare {
                param,
                value,
                is_carried,
            } => self.declare_param(param, value, is_carried, body)?,
            Step::Assign { edge, is_back_edge } => self.assign_params(edge, is_back_edge)?,
            Step::Repeat { edge, exit } => self.repeat(edge, exit, position)?,
            Step::If(test) => {
                let condition = self.test(test)?;
                self.parts().lines.open_if(condition);
            }
            Step::Else => self.parts().lines.divide(Some(Line::Else)),
            Step::Loop { params } => self.parts().lines.open_loop(Line::Loop, params),
            Step::Continuing { is_separate } => self
                .parts()
                .lines
                .divide(is_separate.then_some(Line::Continuing)),
            Step::Break => self.parts().lines.push(Line::Break),
            Step::Continue => self.parts().lines.push(Line::Continue),
            Step::Return(value) => {
                let value = value.map(|it| self.operand(it)).transpose()?;
                self.parts()
                    .lines
                    .push(Line::Return(value.or(body.outputs)));
            }
            Step::End => {
                let last_use = |name: Expr| {
                    body.last_uses
                        .binary_search_by_key(&name.start, |it| it.0.start)
                };
                let is_spent =
                    |name: Expr| last_use(name).is_ok_and(|it| body.last_uses[it].1 <= position);
                let Parts { lines, text, .. } = self.parts();
                lines.close(text, is_spent);
            }
            Step::Nothing
            | Step::Code(_)
            | Step::Switch(_)
            | Step::Case { .. }
            | Step::Once
            | Step::Discard
            | Step::Label(_)
            | Step::Jump(_) => {}
        }
        Ok(())
    }

    fn test(&mut self, test: Test) -> Result<Expr, Self::Error> {
        let condition = self.operand(test.condition)?;
        Ok(if test.is_negated {
            self.parts().text.not(condition)
        } else {
            condition
        })
    }

    /// Declares a new name for `id` with `keyword`, and gives it `value`.
    fn declare(&mut self, keyword: &'static str, id: Id, value: Expr) -> Expr {
        let (name, ty) = (self.new_name(Some(id)), self.explicit_type(id));
        self.parts().lines.declare(keyword, name, ty, Some(value));
        name
    }

    /// Declares a temporary that keeps what `value` is now. It has the type of `like`.
    fn save(&mut self, value: Expr, like: Id) -> Expr {
        let (name, ty) = (self.new_name(None), self.explicit_type(like));
        self.parts().lines.declare("let", name, ty, Some(value));
        name
    }

    /// Prints a store of the value `stored`, whose expression is `value`.
    #[inline]
    fn store_value(
        &mut self,
        pointer: Id,
        (stored, value): (Id, Expr),
        position: u32,
        body: &mut Body,
    ) -> Result<(), Self::Error> {
        let variable = self.parts().values[pointer];
        let is_first = variable.memory == Memory::Local && variable.first_use == position;
        match variable.plan {
            Plan::AlwaysFold if is_first => self.parts().values[pointer].expr = value,
            Plan::Declare if is_first => {
                // Some WGSL compilers take a `let` of a constant for a constant, and may then fail to evaluate it.
                let is_fixed = !variable.usage.contains(Usage::REWRITTEN) && value.is_dynamic;
                let name = self.declare(if is_fixed { "let" } else { "var" }, pointer, value);
                self.parts().values[pointer].expr =
                    name.with_kind(if is_fixed { Kind::Stable } else { Kind::Other });
                body.last_uses.push((name, variable.last_use));
            }
            _ => {
                let target = self.target(pointer)?;
                let Parts { module, lines, .. } = self.parts();
                lines.assign(target, value, is_integer(module, stored));
            }
        }
        Ok(())
    }

    /// Makes `value` the expression of `id`, or declares a name for it, as its plan says.
    #[inline]
    fn define(&mut self, id: Id, value: Expr, body: &mut Body) -> Result<(), Self::Error> {
        let known = self.parts().values[id];
        let is_unnamed = known.name == 0;
        self.parts().values[id].expr = match known.plan {
            Plan::AlwaysFold | Plan::Dead => value,
            Plan::Fold if is_unnamed && value.len() <= MAX_FOLDED => value,
            Plan::Hoist => {
                let name = self.hoist(id, body)?;
                self.parts().lines.assign(name, value, false);
                name
            }
            _ if is_unnamed && value.is_stable() => value,
            // A composite with several uses is complete, so no later insertion may change its variable.
            _ if is_unnamed && value.kind == Kind::Scratch => value.with_kind(Kind::Stable),
            _ => Expr {
                is_dynamic: value.is_dynamic,
                ..self.declare("let", id, value).with_kind(Kind::Stable)
            },
        };
        Ok(())
    }

    /// Like [`define`](Self::define), for a block parameter. The lowering to WGSL never takes one for a constant, so
    /// a parameter whose value is constant goes through a variable.
    fn define_param(&mut self, param: Id, value: Expr, body: &mut Body) -> Result<(), Self::Error> {
        let known = &mut self.parts().values[param];
        if !value.is_dynamic && known.root.is_none() {
            known.plan = Plan::Hoist;
        }
        self.define(param, value, body)
    }

    /// Declares a variable for `id` at the top of the function, and returns its name.
    fn hoist(&mut self, id: Id, body: &mut Body) -> Result<Expr, Self::Error> {
        let ty = self.variable_type(id)?;
        let name = Expr {
            depth: 0,
            ..self.new_name(Some(id))
        };
        let text = self.parts().text;
        body.hoisted
            .extend(["    var ", &text[name], ": ", &text[ty], ";\n"]);
        Ok(name)
    }

    fn declare_param(
        &mut self,
        param: Id,
        initial: Option<Id>,
        is_carried: bool,
        body: &mut Body,
    ) -> Result<(), Self::Error> {
        let initial = initial.filter(|&it| !is_undefined(self.parts().module, it));
        let (ty, value) = (
            self.variable_type(param)?,
            initial.map(|it| self.operand(it)).transpose()?,
        );
        let mut name = if self.parts().values[param].plan == Plan::Hoist {
            let name = self.hoist(param, body)?;
            value.inspect(|&it| self.parts().lines.assign(name, it, false));
            name
        } else {
            let name = self.new_name(Some(param));
            let ty = value.map_or(Some(ty), |_| self.explicit_type(param));
            self.parts().lines.declare("var", name, ty, value);
            body.last_uses
                .push((name, self.parts().values[param].last_use));
            name
        };
        if is_carried {
            name.reads = 1 << (body.carried % u16::BITS);
            body.carried += 1;
        }
        self.parts().values[param].expr = name;
        Ok(())
    }

    /// Assigns the arguments of an edge to the parameters of its target, as if all arguments were read first.
    fn assign_params(&mut self, edge: Edge<'m>, is_back_edge: bool) -> Result<(), Self::Error> {
        let (module, params) = (
            self.parts().module,
            edge.target().into_iter().flat_map(|it| it.params()),
        );
        let mut moves = SmallVec::<[(Id, Expr, Expr); 4]>::new();
        for (param, &argument) in params.map(|it| it.id()).zip(edge.args()) {
            if (is_back_edge || self.parts().values[param].uses > 0)
                && argument != param
                && !is_undefined(module, argument)
            {
                moves.push((param, self.operand(param)?, self.operand(argument)?));
            }
        }
        if is_back_edge {
            // Variables that other arguments read are assigned last. That needs the fewest temporaries, and it puts a
            // counter where it can become the update of a `for`.
            let (mut once, mut twice) = (0, 0);
            for &(_, name, value) in &moves {
                let others = value.reads & !name.reads;
                (once, twice) = (once | others, twice | (once & others));
            }
            moves.sort_by_key(|it| (it.1.reads & once != 0, it.1.reads & twice != 0));
            let mut assigned = 0;
            for (param, name, value) in &mut moves {
                if value.reads & assigned != 0 {
                    *value = self.save(*value, *param);
                }
                assigned |= name.reads;
            }
        }
        for (param, name, value) in moves {
            self.parts()
                .lines
                .assign(name, value, is_integer(module, param));
        }
        Ok(())
    }

    /// Ends a `continuing` block whose back edge is conditional.
    fn repeat(&mut self, edge: Edge<'m>, exit: Test, position: u32) -> Result<(), Self::Error> {
        let mut condition = self.test(exit)?;
        let mut params = edge.target().into_iter().flat_map(|it| it.params());
        // Code after the loop must see the values of the last iteration, so they are assigned only if it repeats.
        let is_guarded = params.any(|it| self.parts().values[it.id()].last_use > position);
        if is_guarded || condition.reads != 0 {
            condition = self.save(condition, exit.condition);
        }
        if is_guarded {
            let Parts { lines, text, .. } = self.parts();
            lines.open_if(text.not(condition));
        }
        self.assign_params(edge, true)?;
        let Parts { lines, text, .. } = self.parts();
        if is_guarded {
            lines.close(text, |_| false);
        }
        lines.push(Line::BreakIf(condition));
        Ok(())
    }
}

//! Sparse conditional constant propagation, with [`eval`](super::eval) for each operation.
//!
//! Constants are evaluated immediately, in the order of the input. The functions are solved
//! together, on the first query about any of them.

mod cells;
mod memory;
mod operations;
mod solver;
mod value;

use std::sync::OnceLock;

use super::eval::{Evaluated, NoValue};
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::{Map, Set};
use crate::module::{Block, Constant, Edge, Extent, Module, Scalar, Type};
use operations::Evaluator;
use value::{Shapes, Value};

/// The bools and numbers whose values follow from a module's constants, and the blocks that can run.
///
/// The analysis evaluates what [`eval`](super::eval) covers, and follows values through composites,
/// phis, Function variables, arguments and return values. Values from code that cannot run are
/// ignored. A function is analysed once for all its calls, so a parameter is known only if all
/// calls pass the same value. Variables, phis and calls are followed for types of up to 64 scalars.
/// `OpUndef` and uninitialized memory are unknown.
///
/// The first question about a function's code takes near-linear time in the size of the module. Questions
/// about constants do not look at the functions.
#[derive(Clone, Debug)]
pub struct Folding<'m> {
    module: &'m Module<'m>,
    shapes: Shapes,
    constants: Map<Id, Value>,
    code: OnceLock<Solution>,
}

/// What is known about the code of the functions.
#[derive(Clone, Debug, Default)]
struct Solution {
    /// The values of which something is known.
    values: Map<Id, Value>,
    /// The labels of the blocks that can run.
    executable: Set<Id>,
}

impl<'m> Folding<'m> {
    /// Finds the values that hold however the module is specialized.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self::with(module, Map::default())
    }

    /// Finds the values that hold in one pipeline. `setting` gives the bits for a `SpecId`, or
    /// `None` to leave that constant at its default.
    pub fn specialized(module: &'m Module<'m>, setting: impl Fn(u32) -> Option<u64>) -> Self {
        let values = module.spec_constants().filter_map(|constant| {
            let value = match (constant.default, constant.spec_id.and_then(&setting)) {
                (Constant::Scalar(_), Some(bits)) => Scalar::new(module.ty(constant.ty)?, bits)?,
                (Constant::Scalar(default), None) => default,
                _ => return None,
            };
            Some((constant.id, Value::new([Ok(value)])))
        });
        Self::with(module, values.collect())
    }

    /// Like [`new`](Self::new), but makes one cheap pass that ignores phis, memory and calls. It does not
    /// find executable blocks, so [`can_run`](Self::can_run) must not be asked.
    pub(super) fn from_operands(module: &'m Module<'m>) -> Self {
        let mut folding = Self::new(module);
        folding.code = folding.complete(Solution::default()).into();
        folding
    }

    fn with(module: &'m Module<'m>, mut constants: Map<Id, Value>) -> Self {
        let mut shapes = Shapes::default();
        for global in module.globals() {
            shapes.declare(module, global, &constants);
            if let Some((id, value)) =
                evaluate_once(module, &shapes, global, |it| constants.get(&it))
            {
                constants.insert(id, value);
            }
        }
        Self {
            module,
            shapes,
            constants,
            code: OnceLock::new(),
        }
    }

    /// The value of the scalar `id`, if it is known. The value of a constant always is.
    pub fn value(&self, id: Id) -> Option<Scalar> {
        self.part(id, &[]).ok()
    }

    /// The scalar that `indexes` choose in the composite `id`, as in an `OpCompositeExtract`. With no
    /// indexes, the value of the scalar `id`.
    ///
    /// # Errors
    ///
    /// [`NoValue::Undefined`] if it comes from an undefined operation, and otherwise
    /// [`NoValue::Unknown`] if it has no value.
    pub fn part(&self, id: Id, indexes: &[u32]) -> Evaluated {
        let whole = self
            .module
            .definition(id)
            .and_then(Instruction::result_type);
        let ty = (indexes.iter()).fold(whole, |ty, &it| self.module.ty(ty?)?.part(it as usize));
        let is_scalar = |it| matches!(it, Type::Bool | Type::Int { .. } | Type::Float { .. });
        let ty = ty.filter(|&ty| self.module.ty(ty).is_some_and(is_scalar));
        let mut evaluator = Evaluator {
            module: self.module,
            shapes: &self.shapes,
            read: &mut |id| Some(self.recorded(id).cloned().unwrap_or_default()),
        };
        let value = ty.and_then(|ty| evaluator.extract(id, indexes, ty));
        value.unwrap_or_default().scalar(0)
    }

    /// The size of a workgroup in one dimension.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`part`](Self::part).
    pub fn extent(&self, extent: Extent) -> Evaluated {
        const UINT: Type<'_> = Type::Int {
            width: 32,
            is_signed: false,
        };
        match extent {
            Extent::Fixed(size) => Scalar::new(UINT, size.into()).ok_or(NoValue::Unknown),
            Extent::Specializable {
                constant,
                component,
            } => self.part(constant, component.as_slice()),
        }
    }

    /// The edge by which control always leaves `block`, if it has a condition and that is known.
    pub fn taken_edge<'b>(&self, block: Block<'b>) -> Option<Edge<'b>> {
        edge_for(block, self.value(block.condition()?)?)
    }

    /// Whether `block` may be reached from an entry point, an exported function, or a function whose
    /// address is taken.
    pub fn can_run(&self, block: Block<'_>) -> bool {
        self.code().executable.contains(&block.label())
    }

    fn recorded(&self, id: Id) -> Option<&Value> {
        match self.module.definition(id)?.offset() < self.module.globals_end() {
            true => self.constants.get(&id),
            false => self.code().values.get(&id),
        }
    }

    fn code(&self) -> &Solution {
        self.code.get_or_init(|| self.complete(solver::solve(self)))
    }

    /// Gives the blocks that the solver has not visited the values that follow from operands alone.
    fn complete(&self, mut code: Solution) -> Solution {
        let blocks = self.module.functions().flat_map(|it| it.blocks());
        let unvisited = blocks.filter(|it| !code.executable.contains(&it.label()));
        for instruction in unvisited.flat_map(|it| it.instructions()) {
            let read = |id| self.constants.get(&id).or(code.values.get(&id));
            let value = evaluate_once(self.module, &self.shapes, instruction, read);
            code.values.extend(value);
        }
        code
    }
}

/// The result of `instruction`, if something follows about it from the operands that `read` knows.
fn evaluate_once<'v>(
    module: &Module<'_>,
    shapes: &Shapes,
    instruction: Instruction<'_>,
    read: impl Fn(Id) -> Option<&'v Value>,
) -> Option<(Id, Value)> {
    let mut read = |id| Some(read(id).cloned().unwrap_or_default());
    let value = Evaluator {
        module,
        shapes,
        read: &mut read,
    }
    .evaluate(instruction)?;
    (!value.is_unknown()).then_some((instruction.result_id()?, value))
}

/// The edge by which control leaves `block` when its condition or selector has this value.
fn edge_for(block: Block<'_>, condition: Scalar) -> Option<Edge<'_>> {
    if !block.ends_with(Opcode::Switch) {
        return block.edges().nth(usize::from(!condition.truth()?));
    }
    // The literal of a narrow selector may be sign-extended.
    let matches = |literal: u64| (literal ^ condition.bits()) << (64 - condition.width()) == 0;
    let case = block.edges().find(|edge| edge.case().is_some_and(matches));
    case.or(block.edges().next())
}

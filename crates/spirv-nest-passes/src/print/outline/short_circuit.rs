//! Recognizes the `if` that a front end makes of `a && b` or `a || b`.

use spirv_nest::{Id, Module, Opcode};

use super::{Grammar, Step, Test};

/// The most steps in the right operand of `&&` or `||`.
const MAX_GUARDED_STEPS: usize = 32;

/// Turns the `if` whose steps start at `start` into a [`Step::ShortCircuit`], if all that it does is compute
/// `a && b` or `a || b`.
pub(super) fn shorten<'m, G: Grammar>(
    steps: &mut Vec<Step<'m>>,
    start: usize,
    module: &Module<'_>,
    grammar: &G,
) -> Option<()> {
    let &[
        Step::Declare {
            param,
            value: Some(skipped),
            is_carried: false,
        },
        Step::If(Test {
            condition,
            is_negated,
        }),
        ref guarded @ ..,
        Step::Assign { edge, .. },
        Step::Else,
        Step::End,
    ] = steps.get(start..)?
    else {
        return None;
    };
    let inverse = module
        .definition(condition)
        .filter(|it| it.opcode() == Opcode::LogicalNot);
    let (left, is_or) = match module.scalar(skipped) {
        Some(constant) => (condition, constant.truth().filter(|&it| it == is_negated)?),
        None if skipped == condition => (skipped, is_negated),
        None => (inverse?.id(3).filter(|&it| it == skipped)?, !is_negated),
    };
    let right = *edge.args().first()?;
    let uses_of = |id: Id| {
        let uses_in = |step: &Step<'m>| match *step {
            // A literal may have the same number as `id`, which must not change the form of pseudocode.
            Step::Code(it) if G::HAS_GOTO => module
                .operands(it)
                .flatten()
                .filter(|it| it.id() == Some(id))
                .count(),
            Step::Code(it) => it.operand_words().iter().filter(|&&it| it == id.0).count(),
            Step::ShortCircuit { left, right, .. } => {
                usize::from(left == id) + usize::from(right == id)
            }
            _ => 0,
        };
        guarded.iter().map(uses_in).sum::<usize>() + usize::from(right == id)
    };
    let is_expression = |step: &Step<'m>| match *step {
        Step::Nothing => true,
        Step::ShortCircuit { param, .. } => uses_of(param) <= 1,
        Step::Code(it) => {
            let is_plain = grammar.is_plain_load(it)
                || (module.facts(it).is_pure() && it.opcode() != Opcode::CompositeInsert);
            is_plain && it.result_id().is_some_and(|it| uses_of(it) <= 1)
        }
        _ => false,
    };
    if guarded.len() <= MAX_GUARDED_STEPS && guarded.iter().all(is_expression) {
        steps.truncate(steps.len() - 3);
        steps[start..start + 2].fill(Step::Nothing);
        steps.push(Step::ShortCircuit {
            param,
            left,
            right,
            is_or,
            first: start,
        });
    }
    Some(())
}

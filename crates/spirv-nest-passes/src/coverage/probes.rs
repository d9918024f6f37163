//! Inserts the code that increments each counter of a [`Plan`].

use spirv_nest::{ControlFlowStructurizer, Cursor, Editor, Id, Place, Type};

use super::counting::{self, LaneState};
use super::instrument::Instrumenting;
use super::map::words_per_counter;
use super::plan::{Plan, Probe};
use crate::PassError;

/// Plans the counters, declares their buffer, and calls the counting function at each probe.
///
/// It must be the first pass, since probes name instructions of the input.
pub(super) fn place(editor: &mut Editor<'_>, job: &mut Instrumenting) -> Result<(), PassError> {
    let (module, options) = (editor.snapshot()?, &job.options);
    let mut plan = Plan::new(&module, options.lanes);
    let mut structurizer = ControlFlowStructurizer::new();
    for function in module.functions() {
        plan.add_function(&structurizer.structurize(function)?);
    }

    let stride = words_per_counter(options.lanes);
    // Vulkan does not allow an empty buffer.
    job.words = stride * (plan.probes.len() as u32).max(1);
    let buffer = counting::declare_buffer(editor, options, job.words)?;
    job.lanes = (options.lanes.then(|| LaneState::declare(editor))).transpose()?;
    let function = counting::add_function(editor, buffer, job.lanes)?;
    let void = editor.type_id(Type::Void)?;
    for (probe, counter) in plan.probes.iter().zip(0..) {
        let mut cursor = editor.at(match *probe {
            Probe::Start(label) => Place::Start(label),
            Probe::After(instruction) => Place::After(instruction),
            Probe::Truth { label, .. } | Probe::Cases { label, .. } => Place::End(label),
        })?;
        let arguments = [cursor.uint(stride * counter)?, amount(&mut cursor, probe)?];
        cursor.ins().function_call(void, function, &arguments)?;
    }
    (job.blocks, job.branches, job.stretches) = (plan.blocks, plan.branches, plan.stretches);
    Ok(())
}

/// Computes what a probe adds to its counter: 1 if it applies, and otherwise 0.
fn amount(cursor: &mut Cursor<'_>, probe: &Probe<'_>) -> Result<Id, PassError> {
    let (boolean, uint) = (cursor.bool_type()?, cursor.uint_type()?);
    let (zero, one) = (cursor.uint(0)?, cursor.uint(1)?);
    Ok(match *probe {
        Probe::Start(_) | Probe::After(_) => one,
        Probe::Truth {
            condition, truth, ..
        } => match truth {
            true => cursor.ins().select(uint, condition, one, zero)?,
            false => cursor.ins().select(uint, condition, zero, one)?,
        },
        Probe::Cases {
            selector,
            ref literals,
            ..
        } => {
            let ty = cursor.type_of(selector).ok_or_else(|| {
                PassError::Unfit(format!(
                    "no known instruction defines the selector {selector}, so its cases cannot be counted"
                ))
            })?;
            literals.iter().try_fold(zero, |amount, &literal| {
                let case = cursor.constant_with_bits(ty, literal)?;
                let is_taken = cursor.ins().i_equal(boolean, selector, case)?;
                cursor.ins().select(uint, is_taken, one, amount)
            })?
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstrumentOptions;
    use crate::snapshot::assert_effect;

    #[test]
    fn blocks_and_shared_edges_get_counters() {
        let source = "%entry = OpLabel
            OpSelectionMerge %end None
            OpSwitch %n %end 1 %first 2 %second 3 %second
            %first = OpLabel
            OpBranchConditional %c %second %end
            %second = OpLabel
            OpBranch %end
            %end = OpLabel
            OpReturn";
        assert_effect!(
            source,
            &mut Instrumenting::new(InstrumentOptions::new(1, 2)),
            &[place]
        );
    }
}

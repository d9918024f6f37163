//! Puts the loops that will be cut into loop-closed SSA form: a value that is defined in a loop and used
//! after it passes through a parameter of the merge block. A cut can then choose what each use sees.

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    Construct, ControlFlowStructurizer, EditError, Editor, Event, FunctionEditor, Id, Opcode,
    RegionTree,
};

use super::zeros::Zeros;
use super::{Bounding, Storage};
use crate::PassError;

/// It must be the first pass, since it names the instructions to change through the trees of the input.
pub(super) fn close_loops(editor: &mut Editor<'_>, job: &mut Bounding) -> Result<(), PassError> {
    let headers: HashSet<Id> = job.plan.cut_loops().map(|it| it.header).collect();
    let (module, zeros) = (editor.snapshot()?, Zeros::new(editor));
    let mut structurizer = ControlFlowStructurizer::new();
    for outline in &job.plan.functions {
        let function = module.function(outline.id).expect("the plan has it");
        let cfg = Cfg::new(function);
        // The plan may lack a call in unreachable code, which would then get no counters to pass.
        let may_hide_call = job.storage != Storage::Private
            && function.blocks().any(|it| !cfg.is_reachable(it.id()));
        if outline.cut_loops().next().is_none() && !may_hide_call {
            continue;
        }
        let tree = structurizer.structurize(function)?;
        editor.edit(&tree, |edit| {
            // A cut can lead to a merge block that nothing reached. What stood there must still never run.
            edit.drop_unreachable_code();
            let mut closer = Closer {
                edit,
                zeros: &zeros,
                cfg,
                loops: Vec::new(),
                homes: HashMap::new(),
                params: HashMap::new(),
            };
            closer.close_function(&tree, &headers)
        })?;
    }
    Ok(())
}

/// A loop that will be cut.
struct Loop<'t> {
    construct: Construct<'t>,
    /// The index of the innermost loop around it that will be cut too.
    parent: Option<usize>,
    /// Whether the walk over the function has left it.
    is_left: bool,
}

struct Closer<'c, 'e, 't> {
    edit: &'c mut FunctionEditor<'e>,
    zeros: &'c Zeros,
    cfg: Cfg,
    loops: Vec<Loop<'t>>,
    /// The index of the innermost loop around each value's definition.
    homes: HashMap<Id, usize>,
    /// The merge block's parameter that takes a value out of the loop with an index.
    params: HashMap<(Id, usize), Id>,
}

impl<'t> Closer<'_, '_, 't> {
    fn close_function(
        &mut self,
        tree: &'t RegionTree<'_>,
        headers: &HashSet<Id>,
    ) -> Result<(), EditError> {
        let (module, mut current) = (tree.function().module(), None);
        for event in tree.walk() {
            match event {
                Event::EnterConstruct(construct)
                    if headers.contains(&construct.header().label()) =>
                {
                    self.loops.push(Loop {
                        construct,
                        parent: current,
                        is_left: false,
                    });
                    current = Some(self.loops.len() - 1);
                }
                Event::LeaveConstruct(construct)
                    if headers.contains(&construct.header().label()) =>
                {
                    let left = &mut self.loops[current.expect("the walk has entered it")];
                    (left.is_left, current) = (true, left.parent);
                }
                Event::Block(block) => {
                    let label = block.label();
                    let params = block.params().map(|it| it.id());
                    let results = block.instructions().filter_map(|it| it.result_id());
                    (self.homes)
                        .extend(params.chain(results).filter_map(|it| Some((it, current?))));
                    // Debug information must not change the code.
                    let code =
                        (block.instructions()).filter(|&it| !module.facts(it).is_debug_info());
                    for instruction in code {
                        for operand in module.operands(instruction).flatten() {
                            if let Some(value) = operand.id()
                                && let Some(param) = self.close(value)?
                            {
                                self.edit
                                    .set_operand(instruction, operand.index(), param.0)?;
                            }
                        }
                    }
                    if let Some(condition) = block.condition()
                        && let Some(param) = self.close(condition)?
                    {
                        self.edit.set_condition(label, param)?;
                    }
                    if let Some(exit) = block.terminator()
                        && let (Opcode::ReturnValue, &[value]) =
                            (exit.opcode(), exit.operand_words())
                        && let Some(param) = self.close(Id(value))?
                    {
                        self.edit.set_return_value(label, param)?;
                    }
                    for edge in block.edges() {
                        let receivers = edge.target().into_iter().flat_map(|it| it.params());
                        for (receiver, &value) in receivers.zip(edge.args()) {
                            if let Some(param) = self.close(value)? {
                                self.edit.set_argument(receiver.id(), label, param)?;
                            }
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The parameter that stands for `value` at the walk's current block, if that is after its loop.
    ///
    /// A pointer or an image cannot be a parameter. The editor makes those again where they are used.
    fn close(&mut self, value: Id) -> Result<Option<Id>, EditError> {
        let (mut home, mut closed) = (self.homes.get(&value).copied(), None);
        while let Some(index) = home.filter(|&it| self.loops[it].is_left) {
            let Some(param) = self.param(value, index, closed.unwrap_or(value))? else {
                break;
            };
            (home, closed) = (self.loops[index].parent, Some(param));
        }
        Ok(closed)
    }

    /// Gets or makes the parameter that takes `value` out of a loop, in which `inner` stands for it.
    fn param(&mut self, value: Id, index: usize, inner: Id) -> Result<Option<Id>, EditError> {
        if let Some(&param) = self.params.get(&(value, index)) {
            return Ok(Some(param));
        }
        let merge = self.loops[index].construct.merge_block();
        let module = merge.function().module();
        let home = (module.definition(value)).and_then(|it| module.block_of(it));
        let ty = module.type_of(value).filter(|&it| self.zeros.exist_for(it));
        // Only a block that cannot run uses a value that does not dominate the merge block.
        let (Some(ty), Some(_)) = (
            ty,
            home.filter(|it| self.cfg.dominates(it.id(), merge.id())),
        ) else {
            return Ok(None);
        };
        let zero = self.zeros.of(self.edit, ty)?;
        let param = self.edit.add_param(merge.label(), zero)?;
        for source in merge.predecessors() {
            if self.cfg.is_reachable(source.id()) {
                // The merge block may be the header of the next loop, which must keep the value.
                let is_latch = self.cfg.dominates(merge.id(), source.id());
                let argument = if is_latch { param } else { inner };
                self.edit.set_argument(param, source.label(), argument)?;
            }
        }
        self.params.insert((value, index), param);
        Ok(Some(param))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::plan;
    use super::*;
    use crate::snapshot::assert_effect;

    /// A loop whose only exit is a break, and a later use of a value that it computes.
    const SOURCE: &str = "%entry = OpLabel
        OpBranch %header
        %header = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %body
        %body = OpLabel
        %inside = OpIAdd %uint %n %n
        OpSelectionMerge %rest None
        OpBranchConditional %c %end %rest
        %rest = OpLabel
        OpBranch %latch
        %latch = OpLabel
        OpBranch %header
        %end = OpLabel
        %after = OpIMul %uint %inside %inside
        OpReturn";

    #[test]
    fn an_unreachable_call_needs_no_counter() {
        let source = "%main = OpFunction %void None %action
            %start = OpLabel
            %first = OpFunctionCall %void %spin
            OpReturn
            %unreachable = OpLabel
            %never = OpFunctionCall %void %spin
            OpReturn
            OpFunctionEnd
            %spin = OpFunction %void None %action
            %entry = OpLabel
            OpBranch %header
            %header = OpLabel
            OpLoopMerge %end %header None
            OpBranchConditional %c %header %end
            %end = OpLabel
            OpReturn
            OpFunctionEnd";
        let mut job = Bounding::new(&plan(source, 8, 4), Storage::Passed);
        let effect = crate::snapshot::effect(source, &mut job, super::super::PASSES);
        assert!(effect.contains("- %never = OpFunctionCall"), "{effect}");
    }

    #[test]
    fn a_value_leaves_its_loop_through_a_phi() {
        let plan = plan(SOURCE, 8, 8);
        assert_effect!(
            SOURCE,
            &mut Bounding::new(&plan, Storage::Private),
            &[close_loops]
        );
    }
}

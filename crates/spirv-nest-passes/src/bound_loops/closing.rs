//! Puts the loops that will be cut into loop-closed SSA form: a value that is defined in a loop and used
//! after it passes through a parameter of the merge block. A cut can then choose what each use sees.
//!
//! An optimizer reuses a value of a loop wherever the code after the loop needs the same
//! expression. If that value passed through a parameter, it would be stale after a cut, and as
//! divergent as the loop. So a value is recomputed after the loop if it depends only on loop
//! invariants and on the last values of the loop's variables.

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    Construct, ControlFlowStructurizer, Decoration, Edge, EditError, Editor, Event, FunctionEditor,
    Id, Inst, Instruction, MemoryAccess, Module, Opcode, Place, RegionTree, StorageClass, op,
};

use super::cut::back_edge;
use super::zeros::is_buffer_pointer;
use super::{Bounding, Storage};
use crate::PassError;
use crate::zeros::Zeros;

/// The longest chain of instructions that is computed again. It bounds the recursion.
const MAX_CHAIN: usize = 64;

/// Puts each loop that will be cut into loop-closed SSA form. This must be the first pass, since it
/// finds the instructions to change through the trees of the input.
pub(super) fn close_loops(editor: &mut Editor<'_>, job: &mut Bounding) -> Result<(), PassError> {
    let headers: HashSet<Id> = job.plan.cut_loops().map(|it| it.header).collect();
    let (module, zeros) = (editor.snapshot()?, Zeros::new(editor));
    let mut structurizer = ControlFlowStructurizer::new();
    for outline in &job.plan.functions {
        let function = module.function(outline.id).expect("the plan has it");
        let cfg = Cfg::new(function);
        // The plan may omit a call in unreachable code, and that call would then have no counters
        // to pass.
        let may_hide_call = job.storage != Storage::Private
            && function.blocks().any(|it| !cfg.is_reachable(it.id()));
        if outline.cut_loops().next().is_none() && !may_hide_call {
            continue;
        }
        let tree = structurizer.structurize(function)?;
        editor.edit(&tree, |edit| {
            // A cut can lead to a merge block that was unreachable. The code that was there must
            // still never run.
            edit.drop_unreachable_code();
            let mut closer = Closer {
                edit,
                module: &module,
                zeros: &zeros,
                cfg,
                loops: Vec::new(),
                homes: HashMap::new(),
                stand_ins: HashMap::new(),
                dependences: HashMap::new(),
            };
            closer.close_function(&tree, &headers)
        })?;
    }
    Ok(())
}

/// A loop that will be cut.
struct Loop<'t> {
    construct: Construct<'t>,
    /// The index of the innermost enclosing loop that will be cut too.
    parent: Option<usize>,
    /// Whether the walk over the function is past this loop.
    is_left: bool,
    back_edge: Option<Edge<'t>>,
    /// The arguments of the back edge: the values of the loop's variables when an iteration ends.
    next_values: HashSet<Id>,
    /// Where the next recomputed value is inserted. `None` if the merge block heads a loop that
    /// will be cut, since that cut could skip the copy.
    copies_at: Option<Place<'static>>,
}

/// What a value depends on, as seen from one loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    /// Only values that the loop does not change.
    Invariant,
    /// Invariants and the loop's [next values](Loop::next_values).
    NextValues,
    Other,
}

struct Closer<'c, 'e, 't> {
    edit: &'c mut FunctionEditor<'e>,
    module: &'t Module<'t>,
    zeros: &'c Zeros,
    cfg: Cfg,
    loops: Vec<Loop<'t>>,
    /// The index of the innermost loop around each value's definition.
    homes: HashMap<Id, usize>,
    /// By value and loop index: the parameter or the copy that replaces the value after that loop.
    stand_ins: HashMap<(Id, usize), Id>,
    dependences: HashMap<(Id, usize), Dependence>,
}

impl<'t> Closer<'_, '_, 't> {
    fn close_function(
        &mut self,
        tree: &'t RegionTree<'_>,
        headers: &HashSet<Id>,
    ) -> Result<(), EditError> {
        let (module, mut current) = (self.module, None);
        for event in tree.walk() {
            match event {
                Event::EnterConstruct(construct)
                    if headers.contains(&construct.header().label()) =>
                {
                    let back_edge = back_edge(tree, construct);
                    let merge = construct.merge_block().label();
                    self.loops.push(Loop {
                        construct,
                        parent: current,
                        is_left: false,
                        back_edge,
                        next_values: back_edge.iter().flat_map(|it| it.args()).copied().collect(),
                        copies_at: (!headers.contains(&merge)).then_some(Place::Start(merge)),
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
                    // Uses in debug information are ignored, so that it cannot change the generated
                    // code.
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

    /// The loops that will be cut and that contain the definition of `value`, innermost first.
    fn loops_around(&self, value: Id) -> impl Iterator<Item = usize> {
        std::iter::successors(self.homes.get(&value).copied(), |&it| self.loops[it].parent)
    }

    /// The replacement for `value` in the block that the walk is at, if that block is after the
    /// value's loop.
    fn close(&mut self, value: Id) -> Result<Option<Id>, EditError> {
        let left = self
            .loops_around(value)
            .take_while(|&it| self.loops[it].is_left);
        let Some(outermost) = left.last() else {
            return Ok(None);
        };
        Ok(Some(self.after(value, outermost, 0)?).filter(|&it| it != value))
    }

    /// The replacement for `value` in the merge block of the loop `last`. `chain` is the depth of
    /// the recursion.
    fn after(&mut self, value: Id, last: usize, chain: usize) -> Result<Id, EditError> {
        let around: HashSet<usize> =
            std::iter::successors(self.loops[last].parent, |&it| self.loops[it].parent).collect();
        // The loops that the value has left at that point: `last` and the loops inside it, or
        // earlier ones.
        let loops: Vec<usize> = self
            .loops_around(value)
            .take_while(|it| !around.contains(it))
            .collect();
        let (mut stand_in, mut rest) = (value, &loops[..]);
        for (position, &index) in loops.iter().enumerate().rev() {
            let found = match self.stand_ins.get(&(value, index)) {
                Some(&known) => Some(known),
                None => self.copy(value, index, chain)?,
            };
            if let Some(found) = found {
                (stand_in, rest) = (found, &loops[position + 1..]);
                break;
            }
        }
        for &index in rest {
            match self.param(value, index, stand_in)? {
                Some(param) => stand_in = param,
                None => break,
            }
        }
        Ok(stand_in)
    }

    /// Recomputes `value` after a loop, if it depends only on invariants and next values, or cannot
    /// be a parameter.
    fn copy(&mut self, value: Id, index: usize, chain: usize) -> Result<Option<Id>, EditError> {
        let definition = self
            .module
            .definition(value)
            .filter(|&it| is_repeatable(self.module, it));
        let (Some(definition), Some(ty)) = (definition, self.module.type_of(value)) else {
            return Ok(None);
        };
        let is_wanted = match self.loops[index].next_values.contains(&value) {
            true => false,
            // A cut passes zero for a value that it skips. A pointer has no zero, but its indexes
            // do, so it is recomputed from them.
            false if !self.zeros.exist_for(ty) && definition.forwarded_pointer().is_some() => true,
            false => !self.can_pass(ty) || self.dependence(value, index, 0) != Dependence::Other,
        };
        if !is_wanted
            || chain == MAX_CHAIN
            || self.loops[index].copies_at.is_none()
            || !self.reaches_merge(value, index)
        {
            return Ok(None);
        }
        let mut words = definition.words().to_vec();
        for operand in self.module.operands(definition).flatten() {
            if let Some(id) = operand.id() {
                words[operand.index()] = self.after(id, index, chain + 1)?.0;
            }
        }
        let place = self.loops[index].copies_at.expect("it was checked above");
        // The operands follow the opcode, the result type and the result.
        let copy = self
            .edit
            .compute(place, definition.opcode(), ty, &words[3..])?;
        self.edit.globals().copy_decorations(value, copy)?;
        self.loops[index].copies_at = self.edit.defining(copy).map(Inst::after);
        self.stand_ins.insert((value, index), copy);
        Ok(Some(copy))
    }

    /// What `value` depends on in the loop at `index`. `chain` is the depth of the recursion.
    fn dependence(&mut self, value: Id, index: usize, chain: usize) -> Dependence {
        if !self.loops_around(value).any(|it| it == index) {
            return Dependence::Invariant;
        }
        if self.loops[index].next_values.contains(&value) {
            return Dependence::NextValues;
        }
        if let Some(&known) = self.dependences.get(&(value, index)) {
            return known;
        }
        let module = self.module;
        // A value that only some iterations compute may be the result of a break.
        let latch = self.loops[index].back_edge.map(|it| it.source());
        let definition = module.definition(value).filter(|&it| {
            let mut blocks = module.block_of(it).into_iter().zip(latch);
            chain < MAX_CHAIN
                && is_repeatable(module, it)
                && blocks.all(|(home, latch)| self.cfg.dominates(home.id(), latch.id()))
        });
        let found = definition.map_or(Dependence::Other, |definition| {
            let operands = module
                .operands(definition)
                .flatten()
                .filter_map(|it| it.id());
            match operands
                .map(|it| self.dependence(it, index, chain + 1))
                .max()
            {
                // If a cut skips the whole loop, the copy would run on operands that the original
                // never had.
                Some(Dependence::NextValues) if needs_safe_operands(definition) => {
                    Dependence::Other
                }
                most => most.unwrap_or(Dependence::Invariant),
            }
        });
        self.dependences.insert((value, index), found);
        found
    }

    /// Whether a value of the type `ty` can be a parameter.
    fn can_pass(&self, ty: Id) -> bool {
        self.zeros.exist_for(ty) || is_buffer_pointer(self.edit, ty)
    }

    /// Whether the definition of `value` dominates the loop's merge block. If not, only dead code
    /// after the loop can use the value.
    fn reaches_merge(&self, value: Id, index: usize) -> bool {
        let merge = self.loops[index].construct.merge_block();
        let home = (self.module.definition(value)).and_then(|it| self.module.block_of(it));
        home.is_some_and(|it| self.cfg.dominates(it.id(), merge.id()))
    }

    /// Adds the merge block's parameter that carries `value` out of a loop. `inner` is the value's
    /// replacement inside that loop.
    fn param(&mut self, value: Id, index: usize, inner: Id) -> Result<Option<Id>, EditError> {
        let merge = self.loops[index].construct.merge_block();
        let ty = self.module.type_of(value).filter(|&it| self.can_pass(it));
        let Some(ty) = ty.filter(|_| self.reaches_merge(value, index)) else {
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
        self.stand_ins.insert((value, index), param);
        Ok(Some(param))
    }
}

/// Whether `instruction` gives the same result wherever it has the same operands.
fn is_repeatable(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    let Some(load) = instruction.decode::<op::Load>() else {
        return module.facts(instruction).is_pure();
    };
    let root = module.pointer_root(load.pointer);
    let is_fixed = matches!(
        module.variable(root).map(|it| it.class),
        Some(StorageClass::Input | StorageClass::PushConstant | StorageClass::UniformConstant)
    );
    (is_fixed || module.is_read_only_resource(root))
        && module.decoration(root, Decoration::Volatile).is_none()
        && !load.memory_access.contains(MemoryAccess::Volatile)
}

/// Whether `instruction` has undefined behaviour for some operands.
fn needs_safe_operands(instruction: Instruction<'_>) -> bool {
    matches!(
        instruction.opcode(),
        Opcode::Load | Opcode::SDiv | Opcode::SMod | Opcode::SRem | Opcode::UDiv | Opcode::UMod
    )
}

#[cfg(test)]
mod tests {
    use super::super::tests::plan;
    use super::*;
    use crate::snapshot::assert_effect;

    /// A loop whose only exit is a break, and a later use of a value that changes and of one that does not.
    const SOURCE: &str = "%entry = OpLabel
        OpBranch %header
        %header = OpLabel
        %i = OpPhi %uint %n %entry %next %latch
        OpLoopMerge %end %latch None
        OpBranch %body
        %body = OpLabel
        %changing = OpIAdd %uint %i %n
        %invariant = OpIAdd %uint %n %n
        OpSelectionMerge %rest None
        OpBranchConditional %c %end %rest
        %rest = OpLabel
        OpBranch %latch
        %latch = OpLabel
        %next = OpIMul %uint %i %i
        OpBranch %header
        %end = OpLabel
        %after = OpIMul %uint %changing %invariant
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
    fn a_value_leaves_its_loop_through_a_phi_or_as_a_copy() {
        let plan = plan(SOURCE, 8, 8);
        assert_effect!(
            SOURCE,
            &mut Bounding::new(&plan, Storage::Private),
            &[close_loops]
        );
    }
}

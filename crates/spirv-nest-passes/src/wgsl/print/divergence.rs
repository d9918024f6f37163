//! A quick proof that uniform control flow reaches some steps of a function, which spares most shaders the full
//! analysis of [`spirv_nest::lint`].
//!
//! It knows only that constants and uniform buffers are uniform, and so is what is computed from them, also by way
//! of local variables. Whatever it cannot prove is left to the full analysis.

use spirv_nest::{Edge, Id, Instruction, Opcode};

use super::Printer;
use super::effects::Routine;
use super::outline::Step;
use super::values::{Memory, Usage};

/// How often the steps are followed before the proof is given up.
const MAX_ROUNDS: usize = 4;

/// The state of one pass over a function's steps.
#[derive(Default)]
struct Round {
    /// How many constructs are open.
    depth: usize,
    /// The depth outside the outermost open construct whose condition may vary.
    split_at: Option<usize>,
    /// The depth outside the outermost open loop, and that loop's position.
    outer_loop: Option<(usize, usize)>,
    /// The position from which on control flow may never be uniform again.
    lost_from: usize,
    /// Whether something has been learned that earlier steps of a loop must see.
    must_repeat: bool,
}

impl<'m> Printer<'m, '_> {
    /// Whether all invocations that call `routine` together are sure to reach the steps at `positions` together,
    /// by WGSL's rules. The positions ascend.
    pub(super) fn is_reached_uniformly(
        &mut self,
        routine: &Routine<'m>,
        positions: &[usize],
    ) -> bool {
        for &param in &routine.params {
            self.values[param].usage |= Usage::VARYING;
        }
        let mut lost_from = usize::MAX;
        for _ in 0..MAX_ROUNDS {
            let (mut round, mut left) = (
                Round {
                    lost_from,
                    ..Round::default()
                },
                positions,
            );
            for position in routine.steps.clone() {
                let is_split = round.split_at.is_some() || position >= round.lost_from;
                match left {
                    [next, ..] if *next == position && is_split => return false,
                    [next, later @ ..] if *next == position => left = later,
                    [] if round.outer_loop.is_none() => break,
                    _ => {}
                }
                self.follow(position, is_split, &mut round);
            }
            if !round.must_repeat {
                return true;
            }
            lost_from = round.lost_from;
        }
        false
    }

    /// `is_split` says whether only some invocations may reach the step.
    fn follow(&mut self, position: usize, is_split: bool, round: &mut Round) {
        match self.outline.steps[position] {
            Step::Code(instruction) => self.follow_code(instruction, is_split, round),
            Step::Copy { param, value }
            | Step::Declare {
                param,
                value: Some(value),
                ..
            } => {
                self.taint(param, self.varies(value));
            }
            Step::ShortCircuit {
                param, left, right, ..
            } => {
                self.taint(param, self.varies(left) || self.varies(right));
            }
            Step::Assign { edge, .. } => self.follow_edge(edge, is_split, round),
            Step::Repeat { edge, exit } => {
                self.follow_edge(edge, is_split, round);
                round.jump(position, is_split || self.varies(exit.condition));
            }
            Step::If(test) => round.open(self.varies(test.condition)),
            Step::Switch(selector) => round.open(self.varies(selector)),
            Step::Case { .. } => round.open(false),
            Step::Loop { .. } => {
                round.outer_loop.get_or_insert((round.depth, position));
                round.open(false);
            }
            Step::Break | Step::Continue | Step::Return(_) => round.jump(position, is_split),
            Step::End => round.close(),
            // WGSL's `discard` only demotes.
            Step::Discard
            | Step::Nothing
            | Step::Label(_)
            | Step::Jump(_)
            | Step::Else
            | Step::Continuing { .. }
            | Step::Once
            | Step::Declare { value: None, .. } => {}
        }
    }

    fn follow_code(&mut self, instruction: Instruction<'m>, is_split: bool, round: &mut Round) {
        let (opcode, words) = (instruction.opcode(), instruction.operand_words());
        // A literal that is taken for an id can only make the result vary.
        let any_varies = |words: &[u32]| words.iter().any(|&it| self.varies(Id(it)));
        let varies = match (opcode, words) {
            (Opcode::Store, &[pointer, ..]) => {
                let varies = is_split || any_varies(words);
                return self.follow_write(Id(pointer), varies, round);
            }
            (Opcode::Variable, _) => false,
            (Opcode::CompositeExtract, &[whole, ..]) => self.varies(Id(whole)),
            (Opcode::ExtInst, [_, _, operands @ ..]) => any_varies(operands),
            (Opcode::Load | Opcode::AccessChain | Opcode::InBoundsAccessChain, _) => {
                any_varies(words)
            }
            _ if opcode.facts().is_pure() => any_varies(words),
            _ => {
                for &operand in words {
                    self.follow_write(Id(operand), true, round);
                }
                true
            }
        };
        if let Some(id) = instruction.result_id() {
            self.taint(id, varies);
        }
    }

    fn follow_write(&mut self, pointer: Id, varies: bool, round: &mut Round) {
        let root = self.values[pointer].root;
        if let Some(variable) = root.filter(|&it| self.values[it].memory == Memory::Local) {
            round.must_repeat |= self.taint(variable, varies) && round.outer_loop.is_some();
        }
    }

    fn follow_edge(&mut self, edge: Edge<'m>, is_split: bool, round: &mut Round) {
        let params = edge.target().into_iter().flat_map(|it| it.params());
        for (param, &value) in params.zip(edge.args()) {
            let is_news = self.taint(param.id(), is_split || self.varies(value));
            round.must_repeat |= is_news && round.outer_loop.is_some();
        }
    }

    /// Whether a value may differ between invocations, or else the memory that it points to.
    fn varies(&self, id: Id) -> bool {
        let value = &self.values[id];
        let of_root = value
            .root
            .map_or(Usage::empty(), |it| self.values[it].usage);
        (value.usage | of_root).contains(Usage::VARYING)
    }

    /// Notes that `id` may vary, if it does. Returns whether that is new.
    fn taint(&mut self, id: Id, varies: bool) -> bool {
        let usage = &mut self.values[id].usage;
        let is_news = varies && !usage.contains(Usage::VARYING);
        if varies {
            *usage |= Usage::VARYING;
        }
        is_news
    }
}

impl Round {
    fn open(&mut self, varies: bool) {
        if varies {
            self.split_at.get_or_insert(self.depth);
        }
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        self.split_at.take_if(|it| *it == self.depth);
        self.outer_loop.take_if(|it| it.0 == self.depth);
    }

    /// A jump that only some invocations take counts against all code that can run after it.
    fn jump(&mut self, position: usize, is_split: bool) {
        let first = self.outer_loop.map_or(position, |it| it.1);
        if is_split && first < self.lost_from {
            self.lost_from = first;
            self.must_repeat |= first < position;
        }
    }
}

#[cfg(test)]
mod tests {
    use spirv_nest::Module;

    use crate::{PassError, WgslOptions, to_wgsl};

    /// Whether WGSL takes a barrier at the start of a counted loop as it is. The loop goes on with `rest`.
    fn takes_barrier_before(rest: &str) -> bool {
        let words = testkit::assemble::example(&format!(
            "OpDecorate %index BuiltIn LocalInvocationIndex
            %to_input = OpTypePointer Input %uint
            %to_local = OpTypePointer Function %uint
            %index = OpVariable %to_input Input
            %one = OpConstant %uint 1
            %two = OpConstant %uint 2
            %shared = OpConstant %uint 264
            %main = OpFunction %void None %action
            %entry = OpLabel
            %count = OpVariable %to_local Function
            OpStore %count %one
            %own = OpLoad %uint %index
            %is_first = OpULessThan %bool %own %one
            OpBranch %header
            %header = OpLabel
            %old = OpLoad %uint %count
            %goes_on = OpULessThan %bool %old %shared
            OpLoopMerge %end %latch None
            OpBranchConditional %goes_on %body %end
            %body = OpLabel
            OpControlBarrier %two %two %shared
            %new = OpIAdd %uint %old %one
            OpStore %count %new
            {rest}
            OpBranch %latch
            %latch = OpLabel
            OpBranch %header
            %end = OpLabel
            OpReturn
            OpFunctionEnd"
        ));
        match to_wgsl(
            &Module::from_words(&words).unwrap(),
            &WgslOptions::default(),
        ) {
            Ok(wgsl) => !wgsl.source.contains("switch") && wgsl.changes.is_empty(),
            Err(PassError::Obstacles(all)) if all[0].cause.starts_with("a barrier") => false,
            Err(other) => panic!("{other}"),
        }
    }

    fn if_first(arm: &str) -> String {
        format!(
            "OpSelectionMerge %merge None
            OpBranchConditional %is_first %arm %merge
            %arm = OpLabel
            {arm}
            %merge = OpLabel"
        )
    }

    #[test]
    fn a_branch_that_reconverges_leaves_a_loop_uniform() {
        assert!(takes_barrier_before(""));
        assert!(takes_barrier_before(&if_first("OpBranch %merge")));
    }

    #[test]
    fn the_rest_of_a_loop_counts_against_its_start() {
        assert!(!takes_barrier_before("OpStore %count %own"));
        for arm in [
            "OpStore %count %two\nOpBranch %merge",
            "OpBranch %end",
            "OpBranch %latch",
            "OpReturn",
        ] {
            assert!(!takes_barrier_before(&if_first(arm)), "{arm}");
        }
    }
}

//! Generates the end of each block: its condition or selector, its merge instruction and its
//! terminator.

use spirv::{Capability, LoopControl, Op, SelectionControl};

use super::Dice;
use super::dress::Dresser;
use super::graph::{Exit, Node, Steering};
use crate::builder::{BOOL, UINT};
use crate::raw::Inst;

impl Dresser<'_> {
    pub(super) fn terminator(
        &mut self,
        node: &Node,
        labels: &[u32],
        steering: Option<Steering>,
        returns_value: bool,
    ) {
        let labelled = |nodes: &[usize]| nodes.iter().map(|&node| labels[node]).collect::<Vec<_>>();
        let targets = labelled(&node.targets);
        let terminator = match node.exit {
            Exit::Unreachable => Inst::new(Op::Unreachable, &[]),
            Exit::Return if returns_value => Inst::new(Op::ReturnValue, &[self.scope.hash]),
            Exit::Return => {
                self.absorb(self.scope.words[0]);
                let output = self.b.word(1);
                self.record(output);
                Inst::new(Op::Return, &[])
            }
            Exit::Jump => Inst::new(Op::Branch, &targets),
            Exit::Branch => self.branch(&targets, steering),
            Exit::Switch => self.switch(&targets, steering),
        };
        self.maybe_line();
        self.merge(labelled(&node.declared));
        self.b.push(terminator);
    }

    fn merge(&mut self, mut args: Vec<u32>) {
        let (op, hints) = match args.len() {
            0 => return,
            1 => (
                Op::SelectionMerge,
                [SelectionControl::FLATTEN, SelectionControl::DONT_FLATTEN].map(|hint| hint.bits()),
            ),
            _ => (
                Op::LoopMerge,
                [LoopControl::UNROLL, LoopControl::DONT_UNROLL].map(|hint| hint.bits()),
            ),
        };
        match self.rng.below(12) {
            0..3 if self.config.controls => args.push(self.rng.pick(&hints)),
            3 if self.config.controls && op == Op::LoopMerge => {
                args.extend([LoopControl::DEPENDENCY_LENGTH.bits(), 1])
            }
            _ => args.push(0),
        }
        self.b.effect(op, &args);
    }

    /// Spends one unit of fuel. Returns the fuel spent so far, and whether the branch may still go
    /// either way.
    fn spend(&mut self, steering: Steering) -> (u32, u32) {
        let variable = self.spent_fuel();
        let before = self.b.value(Op::Load, UINT, &[variable]);
        let spent = self.b.with_constant(Op::IAdd, UINT, before, 1);
        self.b.effect(Op::Store, &[variable, spent]);
        let limit = if steering.always { 1 } else { self.fuel };
        (
            spent,
            self.b.with_constant(Op::ULessThan, BOOL, spent, limit),
        )
    }

    fn branch(&mut self, targets: &[u32], steering: Option<Steering>) -> Inst {
        let mut condition = match self.rng.below(100) {
            0..20 => self.rng.pick(&self.scope.flags),
            20 => self.b.bool(self.rng.bool()),
            _ => self.test(),
        };
        if let Some(steering) = steering {
            let (spent, is_free) = self.spend(steering);
            self.absorb(spent);
            let forced = self.b.bool(steering.edge == 0);
            condition = self
                .b
                .value(Op::Select, BOOL, &[is_free, condition, forced]);
        }
        let mut args = vec![condition, targets[0], targets[1]];
        if self.config.controls && self.rng.percent(12) {
            args.extend([self.rng.u32(1..100), self.rng.u32(1..100)]);
        }
        Inst::new(Op::BranchConditional, &args)
    }

    fn switch(&mut self, targets: &[u32], steering: Option<Steering>) -> Inst {
        // One value for each target. The default's is the one that no case names.
        let mut values: Vec<u32> = (0..targets.len() as u32).collect();
        self.rng.mix(&mut values);
        let mut selector = self.small(self.scope.hash, values.len() as u32);
        if let Some(steering) = steering {
            let (spent, is_free) = self.spend(steering);
            self.absorb(spent);
            let forced = self.b.uint(values[steering.edge]);
            selector = self.b.value(Op::Select, UINT, &[is_free, selector, forced]);
        }
        let wide = self.config.wide_selectors && self.rng.percent(60);
        let shift = if wide { self.rng.pick(&[0, 31, 32]) } else { 0 };
        if wide {
            selector = self.widen(selector, shift);
        }
        let mut args = vec![selector, targets[0]];
        for (&value, &target) in values.iter().zip(targets).skip(1) {
            let literal = u64::from(value) << shift;
            args.push(literal as u32);
            args.extend(wide.then_some((literal >> 32) as u32));
            args.push(target);
        }
        self.b
            .blocks()
            .last_mut()
            .expect("a block is open")
            .wide_switch = wide;
        Inst::new(Op::Switch, &args)
    }

    /// Shifts a selector into 64 bits, so that cases may differ in either word.
    fn widen(&mut self, selector: u32, shift: u32) -> u32 {
        self.b.require(Capability::Int64);
        let ulong = self.b.global(Op::TypeInt, 0, &[64, 0]);
        let wide = self.b.value(Op::UConvert, ulong, &[selector]);
        self.b
            .with_constant(Op::ShiftLeftLogical, ulong, wide, shift)
    }
}

//! Seeded sequences of edits on a generated shader. The conformance campaign runs them too.

use fastrand::Rng;
use spirv::Op;
use spirv_nest::{
    Block, Construct, ControlFlowStructurizer, EditError, Editor, Event, FunctionEditor, Id,
    LoopControl, Module, Node, Opcode, Place, Region, RegionTree, SelectionControl,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Temper {
    /// Edits that leave what the shader computes alone.
    Harmless,
    /// Any edits, now and then with any id as an operand or a label.
    Reckless,
}

/// How many single edits were made, and how many refused.
#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) made: usize,
    pub(crate) refused: usize,
}

pub(crate) fn edit(
    module: &Module<'_>,
    seed: u64,
    temper: Temper,
    counts: &mut Counts,
) -> Result<Module<'static>, EditError> {
    let (mut editor, mut rng) = (Editor::new(module), Rng::with_seed(seed));
    for function in module.functions() {
        let tree = &ControlFlowStructurizer::new()
            .structurize(function)
            .unwrap();
        editor.edit(tree, |edit| {
            let mut sequence = Sequence::new(edit, tree, rng.fork(), temper)?;
            for _ in 0..rng.usize(1..12) {
                match sequence.step() {
                    Ok(()) => counts.made += 1,
                    Err(_) => counts.refused += 1,
                }
            }
            Ok(())
        })?;
    }
    editor.finish()
}

fn op(op: Op) -> Opcode {
    Opcode(op as u16)
}

struct Sequence<'s, 'e> {
    edit: &'s mut FunctionEditor<'e>,
    tree: &'s RegionTree<'s>,
    rng: Rng,
    is_reckless: bool,
    blocks: Vec<Block<'s>>,
    regions: Vec<Region<'s>>,
    /// The blocks that edits have made.
    new_labels: Vec<Id>,
    boolean: Id,
    uint: Id,
    /// False and true.
    truths: [Id; 2],
    one: Id,
}

impl<'s, 'e> Sequence<'s, 'e> {
    fn new(
        edit: &'s mut FunctionEditor<'e>,
        tree: &'s RegionTree<'s>,
        rng: Rng,
        temper: Temper,
    ) -> Result<Self, EditError> {
        let (mut blocks, mut regions) = (Vec::new(), Vec::new());
        for event in tree.walk() {
            match event {
                Event::Block(block) => blocks.push(block),
                Event::EnterRegion(it) if it.first_block().is_some() => regions.push(it),
                _ => {}
            }
        }
        let boolean = edit.declare_type(op(Op::TypeBool), &[])?;
        let uint = edit.declare_type(op(Op::TypeInt), &[32, 0])?;
        Ok(Self {
            truths: [
                edit.declare_constant(op(Op::ConstantFalse), boolean, &[])?,
                edit.declare_constant(op(Op::ConstantTrue), boolean, &[])?,
            ],
            one: edit.declare_constant(op(Op::Constant), uint, &[1])?,
            is_reckless: temper == Temper::Reckless,
            new_labels: Vec::new(),
            edit,
            tree,
            rng,
            blocks,
            regions,
            boolean,
            uint,
        })
    }

    fn step(&mut self) -> Result<(), EditError> {
        let block = self.rng.choice(self.blocks.iter().copied()).unwrap();
        match (self.rng.u32(0..10), self.tree.construct_around(block.id())) {
            (0, _) => self.wrap_in_if(),
            (1, _) => self.wrap_in_loop(),
            (2, _) => self.add_param(block),
            (3..6, Some(construct)) => self.jump(block, construct),
            (6, Some(construct)) => self.adorn(construct),
            (7, _) if self.is_reckless => self.destroy(block),
            _ => self.compute(block),
        }
    }

    fn compute(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let (mut place, value) = (self.place(block), self.value(block, self.uint, self.one));
        if let Some(&label) = self
            .rng
            .choice(&self.new_labels)
            .filter(|_| self.rng.bool())
        {
            place = Place::End(label);
        }
        let sum = (self.edit).compute(place, op(Op::IAdd), self.uint, &[value.0, self.one.0])?;
        let copy = self
            .edit
            .compute(place, op(Op::CopyObject), self.uint, &[sum.0]);
        copy.map(drop)
    }

    fn wrap_in_if(&mut self) -> Result<(), EditError> {
        let (block, from, to) = self.range();
        let condition = self.condition(block, true);
        let wrapper = self.edit.wrap_in_if(from, to, condition)?;
        self.new_labels
            .extend([wrapper.header, wrapper.tail, wrapper.merge]);
        let (tail, one) = (Place::End(wrapper.tail), self.one);
        let two = self
            .edit
            .compute(tail, op(Op::IAdd), self.uint, &[one.0; 2])?;
        let result = self.edit.add_param(wrapper.merge, one)?;
        self.edit.set_argument(result, wrapper.tail, two)
    }

    fn wrap_in_loop(&mut self) -> Result<(), EditError> {
        let (_, from, to) = self.range();
        let wrapper = self.edit.wrap_in_loop(from, to)?;
        self.new_labels
            .extend([wrapper.header, wrapper.tail, wrapper.merge]);
        if self.is_reckless && self.rng.bool() {
            return Ok(());
        }
        (self.edit).break_if(
            Place::End(wrapper.tail),
            self.truths[1],
            wrapper.header,
            &[],
        )
    }

    fn add_param(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let Some(edge) = self.rng.choice(block.edges()) else {
            return self.compute(block);
        };
        let param = self.edit.add_param(edge.label(), self.one)?;
        let argument = self.value(block, self.uint, self.one);
        self.edit.set_argument(param, block.label(), argument)
    }

    fn jump(&mut self, block: Block<'s>, innermost: Construct<'s>) -> Result<(), EditError> {
        let around: Vec<_> = std::iter::successors(Some(innermost), |it| it.parent()).collect();
        let construct = self.rng.choice(around).unwrap();
        let (info, header) = (construct.merge_info(), construct.header().label());
        let continue_target = info.continue_target().filter(|_| self.rng.bool());
        let target = (self.tree.function()).block(continue_target.unwrap_or(info.merge_block()));
        let mut arguments = Vec::new();
        for param in target.params().filter(|_| target.label() != header) {
            let undef = self.edit.declare_constant(op(Op::Undef), param.ty(), &[])?;
            arguments.push(self.value(block, param.ty(), undef));
        }
        let (place, condition) = (self.place(block), self.condition(block, false));
        match continue_target {
            Some(_) => self.edit.continue_if(place, condition, header, &arguments),
            None => self.edit.break_if(place, condition, header, &arguments),
        }
    }

    fn adorn(&mut self, construct: Construct<'s>) -> Result<(), EditError> {
        let header = self.perhaps_any(construct.header().label());
        if construct.merge_info().loop_control().is_none() {
            return (self.edit).set_selection_control(header, SelectionControl::FLATTEN);
        }
        self.new_labels.push(self.edit.preheader(header)?);
        (self.edit).set_loop_control(header, LoopControl::DEPENDENCY_LENGTH, &[1])
    }

    fn destroy(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let instructions: Vec<_> = block.instructions().collect();
        match (
            self.rng.choice(instructions),
            self.rng.choice(block.edges()),
        ) {
            (_, Some(edge)) if self.rng.bool() => {
                let target = self.perhaps_any(edge.label());
                self.edit.fold_branch(block.label(), target)
            }
            (Some(it), _) if it.result_type() == Some(self.uint) && self.rng.bool() => {
                let value = self.value(block, self.uint, self.one);
                self.edit.replace(it, op(Op::CopyObject), &[value.0])
            }
            (Some(it), _) => self.edit.remove(it),
            _ => self.compute(block),
        }
    }

    /// Two places in one region, and the block of the first.
    fn range(&mut self) -> (Block<'s>, Place<'s>, Place<'s>) {
        let region = self.rng.choice(self.regions.iter().copied()).unwrap();
        let starts = region.nodes().filter_map(|node| match node {
            Node::Block(block) => Some(block),
            Node::Construct(it) if it.merge_info().loop_control().is_none() => Some(it.header()),
            _ => None,
        });
        let blocks: Vec<_> = starts.collect();
        let first = self.rng.usize(..blocks.len());
        let (from, to) = (blocks[first], blocks[self.rng.usize(first..blocks.len())]);
        let (mut start, end) = (self.place(from), self.place(to));
        if from.id() == to.id() {
            start = Place::Start(from.label());
        }
        (from, start, end)
    }

    fn place(&mut self, block: Block<'s>) -> Place<'s> {
        let instructions: Vec<_> = block.instructions().collect();
        match (self.rng.u32(0..4), self.rng.choice(instructions)) {
            (0, Some(instruction)) => Place::Before(instruction),
            (1, Some(instruction)) => Place::After(instruction),
            (2, _) => Place::Start(self.perhaps_any(block.label())),
            _ => Place::End(block.label()),
        }
    }

    fn condition(&mut self, block: Block<'s>, harmless: bool) -> Id {
        let constant = self.truths[usize::from(harmless)];
        if !self.is_reckless {
            return constant;
        }
        let value = self.value(block, self.boolean, constant);
        self.perhaps_any(value)
    }

    /// A value of the type from the entry, from `block`, or now and then from anywhere.
    fn value(&mut self, block: Block<'s>, ty: Id, otherwise: Id) -> Id {
        let anywhere = self.rng.choice(self.blocks.iter().copied()).unwrap();
        let homes = [self.blocks[0], self.blocks[0], block, anywhere];
        let home = self.rng.choice(homes).unwrap();
        let params = home.params().map(|it| (it.ty(), it.id()));
        let results = (home.instructions()).filter_map(|it| it.result_type().zip(it.result_id()));
        let fitting: Vec<_> = params.chain(results).filter(|it| it.0 == ty).collect();
        let value = self.rng.choice(fitting).filter(|_| self.rng.bool());
        value.map_or(otherwise, |it| it.1)
    }

    fn perhaps_any(&mut self, id: Id) -> Id {
        if self.is_reckless && self.rng.u32(0..10) == 0 {
            Id(self.rng.u32(0..2 * id.0))
        } else {
            id
        }
    }
}

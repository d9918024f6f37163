//! Seeded sequences of edits on a generated shader. The conformance campaign runs them too.

#[path = "random_pass.rs"]
mod random_pass;

use fastrand::Rng;
use spirv::Op;
use spirv_nest::op::MemoryOperands;
use spirv_nest::{
    Block, Capability, Construct, ControlFlowStructurizer, Decoration, EditError, Editor, Event,
    FunctionEditor, Id, LoopControl, Module, Node, Opcode, Place, Region, RegionTree,
    SelectionControl, StorageClass,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Temper {
    /// Edits that do not change what the shader computes.
    Harmless,
    /// Harmless edits, and then an audit of the editor's tables, which only a valid module must pass.
    Audited,
    /// Arbitrary edits, sometimes with a random id as an operand or a label.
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
    let extras = Extras::new(&mut editor, module, &mut rng)?;
    for function in module.functions() {
        // Only damaged input lacks a tree.
        let Ok(tree) = &ControlFlowStructurizer::new().structurize(function) else {
            continue;
        };
        for _ in 0..rng.usize(1..3) {
            editor.edit(tree, |edit| {
                let mut sequence = Sequence::new(edit, tree, rng.fork(), temper, extras)?;
                for _ in 0..rng.usize(1..8) {
                    match sequence.step() {
                        Ok(()) => counts.made += 1,
                        Err(_) => counts.refused += 1,
                    }
                }
                Ok(())
            })?;
        }
    }
    editor.run(|editor| extras.finish(editor, module, &mut rng))?;
    for _ in 0..rng.usize(..3) {
        editor.run(|editor| random_pass::run(editor, extras.variable, &mut rng, counts))?;
    }
    if temper == Temper::Audited {
        random_pass::assert_tables_are_current(&mut editor)?;
    }
    editor.finish()
}

/// The declarations that are added to the module for the edit sequences to use.
#[derive(Clone, Copy)]
struct Extras {
    /// A Private `uint`.
    variable: Id,
    /// A function that counts its argument down to zero, in a loop with two entries.
    function: Id,
}

impl Extras {
    fn new(editor: &mut Editor<'_>, module: &Module<'_>, rng: &mut Rng) -> Result<Self, EditError> {
        let mut globals = editor.globals();
        for constant in module
            .instructions()
            .filter(|it| it.opcode() == Opcode::Constant && rng.u8(..8) == 0)
        {
            if let [_, _, id, value @ ..] = constant.words() {
                globals.replace_constant(Id(*id), Opcode::Constant, value)?;
            }
        }
        let boolean = globals.declare_type(Opcode::TypeBool, &[])?;
        let uint = globals.declare_type(Opcode::TypeInt, &[32, 0])?;
        let one = globals.declare_constant(Opcode::Constant, uint, &[1])?;
        let is_shader = module.capabilities().all(|it| it != Capability::Kernel);
        let class = if is_shader {
            StorageClass::Private
        } else {
            StorageClass::CrossWorkgroup
        };
        let variable = globals.add_variable(class, uint, None)?;
        globals.set_name(variable, "scratch")?;

        let pair = globals.add_type(Opcode::TypeStruct, &[uint.0; 2])?;
        let spare = globals.add_variable(class, pair, None)?;
        globals.set_member_name(pair, 1, "second")?;
        globals.decorate_member(pair, 0, Decoration::Volatile, &[])?;
        globals.undecorate_member(pair, 0, Decoration::Volatile);
        globals.decorate(spare, Decoration::Volatile, &[])?;
        globals.copy_decorations(spare, variable)?;
        globals.undecorate(variable, Decoration::Volatile);
        globals.remove_variable(spare)?;
        globals.add_capability(Capability::Int16);
        globals.add_extension("SPV_KHR_no_integer_wrap_decoration")?;
        globals.add_extension("SPV_none")?;
        globals.remove_extension("SPV_none");
        let import = globals.import("SPV_AMD_gcn_shader_")?;
        globals.remove_import(import)?;

        let function = editor.add_function(uint, &[uint], |f| {
            let ([entry, test, step, end], start) = (
                [f.entry(), f.add_block(), f.add_block(), f.add_block()],
                f.params()[0],
            );
            let [tested, stepped] = [f.add_param(test, uint)?, f.add_param(step, uint)?];
            f.switch(entry, start, (test, &[one]), &[(1, (step, &[start]))])?;
            let goes_on = f.compute(test, Opcode::IEqual, boolean, &[tested.0, one.0])?;
            f.branch(test, goes_on, (step, &[tested]), (end, &[]))?;
            let less = f.compute(step, Opcode::ISub, uint, &[stepped.0, one.0])?;
            f.jump(step, (test, &[less]))?;
            f.end(end, Opcode::ReturnValue, &[tested.0])
        })?;
        Ok(Self { variable, function })
    }

    /// Inlines calls, promotes variables and changes parameters at random.
    fn finish(
        self,
        editor: &mut Editor<'_>,
        module: &Module<'_>,
        rng: &mut Rng,
    ) -> Result<(), EditError> {
        let calls = || {
            module
                .instructions()
                .filter(|it| it.opcode() == Opcode::FunctionCall && it.words().len() > 3)
        };
        for call in calls().filter(|it| module.function(Id(it.words()[3])).is_some() && rng.bool())
        {
            editor.inline(Id(call.words()[2]))?;
        }
        for function in module.functions().filter(|_| rng.bool()) {
            editor.promote_variables(function.id())?;
        }
        let uint = editor.globals().declare_type(Opcode::TypeInt, &[32, 0])?;
        let one = editor
            .globals()
            .declare_constant(Opcode::Constant, uint, &[1])?;
        let tree_of = |function| ControlFlowStructurizer::new().structurize(function).ok();
        let callee = rng
            .choice(calls().collect::<Vec<_>>())
            .and_then(|it| module.function(Id(it.words()[3])));
        if let Some(callee) = callee
            && let Some(tree) = tree_of(callee)
        {
            editor.edit(&tree, |edit| {
                let param = edit.add_function_param(uint)?;
                if rng.bool() {
                    edit.remove_function_param(param)?;
                }
                Ok(())
            })?;
            for call in calls().filter(|it| it.words()[3] == callee.id().0) {
                let Some(tree) = module.block_of(call).and_then(|it| tree_of(it.function())) else {
                    continue;
                };
                // A call that has been removed, or that cannot run, needs no argument.
                let _ = editor.edit(&tree, |edit| edit.add_call_argument(call, one));
            }
        }
        let unused = editor.add_function(uint, &[], |f| {
            f.end(f.entry(), Opcode::ReturnValue, &[one.0])
        })?;
        editor.globals().remove_function(unused)
    }
}

fn op(op: Op) -> Opcode {
    Opcode(op as u16)
}

struct Sequence<'s, 'e> {
    edit: &'s mut FunctionEditor<'e>,
    tree: &'s RegionTree<'s>,
    rng: Rng,
    extras: Extras,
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
        extras: Extras,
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
            extras,
            blocks,
            regions,
            boolean,
            uint,
        })
    }

    fn step(&mut self) -> Result<(), EditError> {
        let block = self.rng.choice(self.blocks.iter().copied()).unwrap();
        match (self.rng.u32(0..15), self.tree.construct_around(block.id())) {
            (0, _) => self.wrap_in_if(),
            (1, _) => self.wrap_in_loop(),
            (2, _) => self.add_param(block),
            (3..6, Some(construct)) => self.jump(block, construct),
            (6, Some(construct)) => self.adorn(construct),
            (7, _) if self.is_reckless => self.destroy(block),
            (8, _) => self.call(block),
            (9, _) => self.reroute(block),
            (10, _) => self.change_exit(block),
            (11, _) => self.return_early(block),
            (12, _) => self.move_instruction(block),
            _ => self.compute(block),
        }
    }

    fn call(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let (place, Extras { variable, function }) = (self.place(block), self.extras);
        let store = (self.edit.at(place)?.ins()).store(variable, self.one, MemoryOperands::NONE)?;
        let value = self
            .edit
            .compute(store.after(), Opcode::Load, self.uint, &[variable.0])?;
        self.edit
            .compute(store.before(), Opcode::CopyObject, self.uint, &[self.one.0])?;
        self.edit
            .compute(
                place,
                Opcode::FunctionCall,
                self.uint,
                &[function.0, value.0],
            )
            .map(drop)
    }

    /// Routes the uses of a value through a copy, everywhere or in one operand.
    fn reroute(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let sums: Vec<_> = block
            .instructions()
            .filter(|it| {
                it.opcode() == Opcode::IAdd
                    && it.result_type() == Some(self.uint)
                    && it.words().len() == 5
            })
            .collect();
        let Some(sum) = self.rng.choice(sums) else {
            return self.compute(block);
        };
        let (result, operand) = (Id(sum.words()[2]), Id(sum.words()[3]));
        if self.rng.bool() {
            let copy = self.edit.compute(
                Place::After(sum),
                Opcode::CopyObject,
                self.uint,
                &[result.0],
            )?;
            return self.edit.replace_uses(result, copy);
        }
        let ty = self
            .tree
            .function()
            .module()
            .type_of(operand)
            .unwrap_or(self.uint);
        let copy = self
            .edit
            .compute(Place::Before(sum), Opcode::CopyObject, ty, &[operand.0])?;
        self.edit.set_operand(sum, 3, copy.0)
    }

    fn change_exit(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let returned = block
            .terminator()
            .filter(|it| it.opcode() == Opcode::ReturnValue)
            .and_then(|it| it.words().get(1));
        let value = block.condition().or(returned.copied().map(Id));
        let Some((value, ty)) =
            value.and_then(|it| Some((it, self.tree.function().module().type_of(it)?)))
        else {
            return self.compute(block);
        };
        let copy = self.edit.compute(
            Place::End(block.label()),
            Opcode::CopyObject,
            ty,
            &[value.0],
        )?;
        match returned {
            Some(_) => self.edit.set_return_value(block.label(), copy),
            None => self.edit.set_condition(block.label(), copy),
        }
    }

    fn return_early(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let ty = self.tree.function().return_type().unwrap_or(self.uint);
        let value = self.edit.declare_constant(Opcode::Undef, ty, &[]).ok();
        let (place, condition) = (self.place(block), self.condition(block, false));
        self.edit.return_if(place, condition, value)
    }

    fn move_instruction(&mut self, block: Block<'s>) -> Result<(), EditError> {
        let sums: Vec<_> = block
            .instructions()
            .filter(|it| it.opcode() == Opcode::IAdd)
            .collect();
        let Some(sum) = self.rng.choice(sums) else {
            return self.compute(block);
        };
        let place = if self.is_reckless {
            self.place(block)
        } else {
            Place::Start(block.label())
        };
        self.edit.move_to(sum, place)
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

    /// Two places in one region, and the block that contains the first.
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

    /// A value of type `ty` from the entry block, from `block`, or sometimes from any block.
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
            Id(self.rng.u32(0..=id.0.saturating_mul(2)))
        } else {
            id
        }
    }
}

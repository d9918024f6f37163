//! A new function, from blocks and gotos.

use super::GlobalsEditor;
use super::encoding::{encode, global_type, id_operands, straight_line, type_definition};
use super::error::{EditError, Mistake, Result, require};
use crate::analysis::{Cfg, Declarations};
use crate::binary::{Id, Opcode, push_instruction};
use crate::collections::{Map, Set};
use crate::draft::Globals;
use crate::graph::{Graph, PerBlock};
use crate::module::{BlockId, Type};

/// A jump's target, and an argument for each of that block's parameters.
pub type Goto<'a> = (Id, &'a [Id]);

/// A function under construction, which [`Editor::add_function`](super::Editor::add_function) hands out.
///
/// Blocks may be filled in any order and jump anywhere but to the entry, also into the middle of a
/// loop. Each needs one terminator, and each value must be defined on every path to its uses.
pub struct FunctionBuilder<'e> {
    globals: Globals<'e>,
    id: Id,
    return_type: Id,
    params: Vec<Id>,
    variables: Vec<u32>,
    blocks: PerBlock<NewBlock>,
    labels: Map<Id, BlockId>,
    /// The block and the type of each value.
    values: Map<Id, (BlockId, Id)>,
}

struct NewBlock {
    label: Id,
    params: Vec<Id>,
    /// The label and the arguments of each block that jumps here.
    incoming: Vec<(Id, Vec<Id>)>,
    /// With the terminator, once it has one.
    words: Vec<u32>,
    uses: Vec<Id>,
    /// `None` until it has a terminator.
    successors: Option<Vec<BlockId>>,
}

impl<'e> FunctionBuilder<'e> {
    pub(super) fn new(
        mut globals: Globals<'e>,
        return_type: Id,
        param_types: &[Id],
    ) -> Result<Self> {
        let types: Vec<u32> = [return_type]
            .iter()
            .chain(param_types)
            .map(|ty| ty.0)
            .collect();
        for &ty in &types {
            type_definition(&globals, Id(ty))?;
        }
        let ty = GlobalsEditor(globals.reborrow()).declare_type(Opcode::TypeFunction, &types)?;
        let id = globals.add(Opcode::Function, Some(return_type), &[0, ty.0]);
        let params: Vec<Id> = param_types.iter().map(|_| globals.fresh_id()).collect();
        let mut builder = Self {
            values: params
                .iter()
                .zip(param_types)
                .map(|(&id, &ty)| (id, (BlockId::ENTRY, ty)))
                .collect(),
            globals,
            id,
            return_type,
            params,
            variables: Vec::new(),
            blocks: std::iter::empty().collect(),
            labels: Map::default(),
        };
        builder.add_block();
        Ok(builder)
    }

    /// The module's globals. What is done to them is undone if the function fails.
    pub fn globals(&mut self) -> GlobalsEditor<'_> {
        GlobalsEditor(self.globals.reborrow())
    }

    /// The function's parameters.
    pub fn params(&self) -> &[Id] {
        &self.params
    }

    /// The label of its first block.
    pub fn entry(&self) -> Id {
        self.blocks[BlockId::ENTRY].label
    }

    /// Adds an empty block, and returns its label.
    pub fn add_block(&mut self) -> Id {
        let label = self.globals.fresh_id();
        self.labels.insert(label, BlockId(self.blocks.len() as u32));
        self.blocks.push(NewBlock {
            label,
            params: Vec::new(),
            incoming: Vec::new(),
            words: Vec::new(),
            uses: Vec::new(),
            successors: None,
        });
        label
    }

    /// Gives a block one more parameter, and returns it.
    ///
    /// # Errors
    ///
    /// For the entry, a block that a jump names already, or a type that cannot pass an `OpPhi`.
    pub fn add_param(&mut self, label: Id, ty: Id) -> Result<Id, EditError> {
        let block = self.target(label)?;
        require(
            self.blocks[block].incoming.is_empty(),
            Mistake::IsNot(label, "a block that nothing jumps to yet"),
        )?;
        type_definition(&self.globals, ty)?;
        require(
            self.globals.can_pass_phi(ty),
            Mistake::IsNot(ty, "a type that may pass an OpPhi"),
        )?;
        let id = self.globals.fresh_id();
        self.blocks[block].params.push(id);
        self.values.insert(id, (block, ty));
        Ok(id)
    }

    /// Appends an instruction that has a result of the type `ty`, and returns that. `operands` are the
    /// words after the result id. An `OpVariable` goes to the start of the function.
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert).
    pub fn compute(
        &mut self,
        label: Id,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        type_definition(&self.globals, ty)?;
        let id = self.globals.fresh_id();
        let block = self.append(label, opcode, Some((ty, id)), operands)?;
        self.values.insert(id, (block, ty));
        Ok(id)
    }

    /// Appends an instruction that has no result.
    ///
    /// # Errors
    ///
    /// If the block has ended, the instruction is not straight-line, or its operands do not fit it.
    pub fn insert(&mut self, label: Id, opcode: Opcode, operands: &[u32]) -> Result<(), EditError> {
        self.append(label, opcode, None, operands).map(drop)
    }

    /// Ends a block with a jump.
    ///
    /// # Errors
    ///
    /// If the block has ended, or the arguments do not fit the target's parameters.
    pub fn jump(&mut self, label: Id, target: Goto<'_>) -> Result<(), EditError> {
        let (block, labels) = self.leave(label, None, &[target])?;
        push_instruction(&mut self.blocks[block].words, Opcode::Branch, labels);
        Ok(())
    }

    /// Ends a block with a conditional branch.
    ///
    /// # Errors
    ///
    /// As for [`jump`](Self::jump), and if `condition` is no bool.
    pub fn branch(
        &mut self,
        label: Id,
        condition: Id,
        on_true: Goto<'_>,
        on_false: Goto<'_>,
    ) -> Result<(), EditError> {
        let is_bool = self.globals.ty(self.type_of(condition)?) == Some(Type::Bool);
        require(is_bool, Mistake::IsNot(condition, "a scalar bool"))?;
        let (block, labels) = self.leave(label, Some(condition), &[on_true, on_false])?;
        push_instruction(
            &mut self.blocks[block].words,
            Opcode::BranchConditional,
            [condition.0, labels[0], labels[1]],
        );
        Ok(())
    }

    /// Ends a block with a switch.
    ///
    /// # Errors
    ///
    /// As for [`jump`](Self::jump), and if `selector` is no integer, or the cases repeat or are too many.
    pub fn switch(
        &mut self,
        label: Id,
        selector: Id,
        default: Goto<'_>,
        cases: &[(u64, Goto<'_>)],
    ) -> Result<(), EditError> {
        let Some(Type::Int { width, .. }) = self.globals.ty(self.type_of(selector)?) else {
            return Err(Mistake::IsNot(selector, "a scalar integer").into());
        };
        let literal = |case: &(u64, _)| {
            if width > 32 {
                case.0
            } else {
                case.0 & u64::from(u32::MAX)
            }
        };
        let are_distinct = cases.iter().map(literal).collect::<Set<u64>>().len() == cases.len();
        require(
            are_distinct && cases.len() <= crate::limits::MAX_SWITCH_CASES,
            Mistake::Unfit(Opcode::Switch, "has a case twice, or too many"),
        )?;
        let targets: Vec<Goto<'_>> = [default]
            .into_iter()
            .chain(cases.iter().map(|case| case.1))
            .collect();
        let (block, labels) = self.leave(label, Some(selector), &targets)?;
        let mut operands = vec![selector.0, labels[0]];
        for (&(literal, _), &label) in cases.iter().zip(&labels[1..]) {
            operands.push(literal as u32);
            operands.extend((width > 32).then_some((literal >> 32) as u32));
            operands.push(label);
        }
        push_instruction(&mut self.blocks[block].words, Opcode::Switch, operands);
        Ok(())
    }

    /// Ends a block with a terminator that has no successor, such as `OpReturnValue` or `OpKill`.
    ///
    /// # Errors
    ///
    /// If the block has ended, for another opcode, or for a return that does not fit the function.
    pub fn end(&mut self, label: Id, opcode: Opcode, operands: &[u32]) -> Result<(), EditError> {
        let block = self.open(label)?;
        let branches = matches!(
            opcode,
            Opcode::Branch | Opcode::BranchConditional | Opcode::Switch
        );
        require(
            opcode.is_terminator() && !branches,
            Mistake::Unfit(opcode, "is no terminator without successors"),
        )?;
        let words = encode(opcode, None, None, operands)?;
        let values = id_operands(&self.globals, &words)?;
        for &value in &values {
            let (ty, expected) = (self.type_of(value)?, self.return_type);
            require(
                opcode != Opcode::ReturnValue || ty == expected,
                Mistake::WrongType { value, expected },
            )?;
        }
        require(
            opcode != Opcode::Return || self.globals.is_void(self.return_type),
            Mistake::IsNot(self.id, "a void function"),
        )?;
        let block = &mut self.blocks[block];
        block.words.extend(words);
        block.uses.extend(values);
        block.successors = Some(Vec::new());
        Ok(())
    }

    fn append(
        &mut self,
        label: Id,
        opcode: Opcode,
        result: Option<(Id, Id)>,
        operands: &[u32],
    ) -> Result<BlockId> {
        let block = self.open(label)?;
        let (words, values) = straight_line(&self.globals, opcode, result, operands)?;
        for &value in &values {
            self.type_of(value)?;
        }
        if opcode.is_variable() {
            for &value in &values {
                global_type(&self.globals, value)?;
            }
            self.variables.extend(words);
            return Ok(BlockId::ENTRY);
        }
        self.blocks[block].words.extend(words);
        self.blocks[block].uses.extend(values);
        Ok(block)
    }

    /// Makes the edges of a block, and returns the label for each of `targets`.
    fn leave(
        &mut self,
        label: Id,
        condition: Option<Id>,
        targets: &[Goto<'_>],
    ) -> Result<(BlockId, Vec<u32>)> {
        let block = self.open(label)?;
        for &target in targets {
            self.require_arguments(target)?;
        }
        let (mut successors, mut labels) = (Vec::new(), Vec::new());
        for &(target, arguments) in targets {
            let mut entered = self.labels[&target];
            match self.blocks[entered]
                .incoming
                .last()
                .filter(|it| it.0 == label)
            {
                None => self.blocks[entered]
                    .incoming
                    .push((label, arguments.to_vec())),
                Some((_, earlier)) if earlier == arguments => {}
                // A phi has one value for each block, so other arguments need a block of their own.
                Some(_) => {
                    let forwarder = self.add_block();
                    self.jump(forwarder, (target, arguments))?;
                    let incoming = &mut self.blocks[entered].incoming;
                    let last = incoming.len() - 1;
                    incoming.swap(last - 1, last);
                    entered = self.labels[&forwarder];
                }
            }
            successors.push(entered);
            labels.push(self.blocks[entered].label.0);
        }
        let arguments = targets.iter().flat_map(|it| it.1).copied();
        self.blocks[block].uses.extend(arguments.chain(condition));
        self.blocks[block].successors = Some(successors);
        Ok((block, labels))
    }

    fn require_arguments(&self, (block, arguments): Goto<'_>) -> Result<()> {
        let params = &self.blocks[self.target(block)?].params;
        let (expected, found) = (params.len(), arguments.len());
        require(
            found == expected,
            Mistake::ArgumentCount {
                block,
                expected,
                found,
            },
        )?;
        for (param, &value) in params.iter().zip(arguments) {
            let expected = self.values[param].1;
            require(
                self.type_of(value)? == expected,
                Mistake::WrongType { value, expected },
            )?;
        }
        Ok(())
    }

    fn type_of(&self, value: Id) -> Result<Id> {
        self.values
            .get(&value)
            .map_or_else(|| global_type(&self.globals, value), |it| Ok(it.1))
    }

    fn open(&self, label: Id) -> Result<BlockId> {
        let block = self
            .labels
            .get(&label)
            .filter(|&&it| self.blocks[it].successors.is_none());
        Ok(*block.ok_or(Mistake::IsNot(
            label,
            "a block of this function that has not ended",
        ))?)
    }

    fn target(&self, label: Id) -> Result<BlockId> {
        let block = self.labels.get(&label).filter(|&&it| it != BlockId::ENTRY);
        Ok(*block.ok_or(Mistake::IsNot(
            label,
            "a block of this function that edges may enter",
        ))?)
    }

    /// The function's id and its words, without merge instructions.
    pub(super) fn finish(self) -> Result<(Id, Vec<u32>)> {
        self.require_sound_graph()?;
        let mut words = self
            .globals
            .definition(self.id)
            .ok_or(Mistake::IsNot(self.id, "defined any more"))?
            .words()
            .to_vec();
        for param in &self.params {
            push_instruction(
                &mut words,
                Opcode::FunctionParameter,
                [self.values[param].1.0, param.0],
            );
        }
        for block in self.blocks.iter() {
            push_instruction(&mut words, Opcode::Label, [block.label.0]);
            if block.label == self.entry() {
                words.extend(&self.variables);
            }
            for (index, param) in block.params.iter().enumerate() {
                let pairs = block
                    .incoming
                    .iter()
                    .flat_map(|(source, arguments)| [arguments[index].0, source.0]);
                let operands: Vec<u32> = pairs.collect();
                require(
                    operands.len() / 2 <= crate::limits::MAX_PHI_PAIRS,
                    Mistake::Unfit(Opcode::Phi, "has too many operands"),
                )?;
                push_instruction(
                    &mut words,
                    Opcode::Phi,
                    [self.values[param].1.0, param.0]
                        .into_iter()
                        .chain(operands),
                );
            }
            words.extend(&block.words);
        }
        push_instruction(&mut words, Opcode::FunctionEnd, []);
        Ok((self.id, words))
    }

    fn require_sound_graph(&self) -> Result<()> {
        for block in self.blocks.iter() {
            require(
                block.successors.is_some(),
                Mistake::IsNot(block.label, "a block that ends"),
            )?;
        }
        let flow = Cfg::of_graph(Graph::new(
            self.blocks
                .iter()
                .map(|it| it.successors.iter().flatten().copied()),
        ));
        for user in flow.reverse_postorder() {
            for &value in &self.blocks[user].uses {
                let is_there = self
                    .values
                    .get(&value)
                    .is_none_or(|it| flow.dominates(it.0, user));
                require(
                    is_there,
                    Mistake::OutOfReachIn(value, self.blocks[user].label),
                )?;
            }
        }
        Ok(())
    }
}

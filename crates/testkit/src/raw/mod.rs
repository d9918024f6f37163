//! A module as plain lists of instructions, which tests may edit at will.
//!
//! Assembling what was parsed gives the same words.

mod block;
mod inst;
mod operands;

pub use block::{Block, Merge};
pub use inst::Inst;

use fxhash::FxHashMap;
use spirv::Op;

/// Why words could not be split into functions and blocks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed module: {0}")]
pub struct Malformed(pub &'static str);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub version: u32,
    pub generator: u32,
    pub bound: u32,
    pub schema: u32,
    /// Everything before the first function.
    pub globals: Vec<Inst>,
    pub functions: Vec<Function>,
    /// How many zero words follow the last instruction.
    pub padding: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// `OpFunction` and whatever else precedes the first label.
    pub head: Vec<Inst>,
    pub blocks: Vec<Block>,
    /// What follows the last terminator, up to the next function.
    pub tail: Vec<Inst>,
}

impl Module {
    pub fn parse(words: &[u32]) -> Result<Self, Malformed> {
        let &[
            spirv::MAGIC_NUMBER,
            version,
            generator,
            bound,
            schema,
            ref body @ ..,
        ] = words
        else {
            return Err(Malformed("no SPIR-V header"));
        };
        let mut module = Self {
            version,
            generator,
            bound,
            schema,
            ..Self::default()
        };
        let mut rest = body;
        while rest.iter().any(|&word| word != 0) {
            let (inst, after) = rest
                .split_at_checked((rest[0] >> 16) as usize)
                .ok_or(Malformed("an instruction is cut short"))?;
            module.push(Inst::decode(inst)?)?;
            rest = after;
        }
        module.padding = rest.len();
        if !module.functions.iter().all(Function::is_closed) {
            return Err(Malformed("a function or a block is not closed"));
        }
        module.find_wide_switches();
        Ok(module)
    }

    fn push(&mut self, inst: Inst) -> Result<(), Malformed> {
        if inst.op() == Op::Function {
            self.functions.push(Function::default());
        }
        match self.functions.last_mut() {
            Some(function) => function.push(inst),
            None if inst.op() == Op::Label => return Err(Malformed("a label outside functions")),
            None => self.globals.push(inst),
        }
        Ok(())
    }

    fn find_wide_switches(&mut self) {
        let is_wide = |inst: &&Inst| inst.op() == Op::TypeInt && inst.args.first() > Some(&32);
        let types: Vec<u32> = self
            .globals
            .iter()
            .filter(is_wide)
            .map(|ty| ty.id)
            .collect();
        if types.is_empty() {
            return;
        }
        let values = self.insts().filter(|inst| types.contains(&inst.ty));
        let values: fxhash::FxHashSet<u32> = values.map(|inst| inst.id).collect();
        for block in self
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks)
        {
            let last = block.terminator();
            block.wide_switch = last.op() == Op::Switch && values.contains(&last.args[0]);
        }
    }

    pub fn assemble(&self) -> Vec<u32> {
        let mut words = vec![
            spirv::MAGIC_NUMBER,
            self.version,
            self.generator,
            self.bound,
            self.schema,
        ];
        let mut encode = |insts: &[Inst]| insts.iter().for_each(|inst| inst.encode(&mut words));
        encode(&self.globals);
        for function in &self.functions {
            encode(&function.head);
            for block in &function.blocks {
                encode(&block.before);
                encode(&[Inst::value(Op::Label, 0, block.label, &[])]);
                encode(&block.insts);
            }
            encode(&function.tail);
        }
        words.resize(words.len() + self.padding, 0);
        words
    }

    /// Every instruction but the labels.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.globals
            .iter()
            .chain(self.functions.iter().flat_map(Function::insts))
    }

    /// The name of the extended instruction set that `set` imports.
    pub fn import_name(&self, set: u32) -> Option<String> {
        let is_import = |inst: &&Inst| inst.id == set && inst.op() == Op::ExtInstImport;
        let bytes = crate::to_bytes(&self.globals.iter().find(is_import)?.args);
        Some(
            String::from_utf8_lossy(&bytes)
                .trim_end_matches('\0')
                .to_owned(),
        )
    }
}

impl Function {
    pub fn id(&self) -> u32 {
        self.head[0].id
    }

    fn push(&mut self, inst: Inst) {
        if inst.op() == Op::Label {
            let before = std::mem::take(&mut self.tail);
            self.blocks.push(Block {
                before,
                ..Block::new(inst.id)
            });
            return;
        }
        match self.blocks.last_mut() {
            Some(block) if !block.is_closed() => block.insts.push(inst),
            None if self.tail.is_empty() && inst.op() != Op::FunctionEnd => self.head.push(inst),
            _ => self.tail.push(inst),
        }
    }

    fn is_closed(&self) -> bool {
        self.blocks.iter().all(Block::is_closed)
            && self.tail.iter().any(|inst| inst.op() == Op::FunctionEnd)
    }

    /// Every instruction but the labels.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        let blocks = self.blocks.iter();
        let body = blocks.flat_map(|block| block.before.iter().chain(&block.insts));
        self.head.iter().chain(body).chain(&self.tail)
    }

    /// The position of each block, by label.
    pub fn positions(&self) -> FxHashMap<u32, usize> {
        self.blocks
            .iter()
            .map(|block| block.label)
            .zip(0..)
            .collect()
    }

    /// The branch edges between block positions. Panics on a label that is not in the function.
    pub fn successors(&self) -> Vec<Vec<usize>> {
        self.edges(|block| block.targets().collect())
    }

    /// The successors of each block, with an added edge from each header to its merge block and
    /// continue target.
    pub fn structural_successors(&self) -> Vec<Vec<usize>> {
        self.edges(|block| {
            let declared = block.merge().into_iter().flat_map(Merge::labels);
            declared.chain(block.targets()).collect()
        })
    }

    fn edges(&self, labels: impl Fn(&Block) -> Vec<u32>) -> Vec<Vec<usize>> {
        let positions = self.positions();
        let targets = |block| labels(block).iter().map(|label| positions[label]).collect();
        self.blocks.iter().map(targets).collect()
    }
}

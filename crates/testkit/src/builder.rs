//! Assembles a compute shader over one storage buffer of `u32` at set 0, binding 0.

use fxhash::FxHashMap;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op,
    StorageClass,
};

use crate::raw::{Block, Function, Inst, Module};

pub(crate) const VOID: u32 = 1;
pub(crate) const BOOL: u32 = 2;
pub(crate) const UINT: u32 = 3;
const WORDS: u32 = 4;
const BUFFER_TYPE: u32 = 5;
const BUFFER_POINTER: u32 = 6;
const WORD_POINTER: u32 = 7;
const BUFFER: u32 = 8;
pub(crate) const MAIN_TYPE: u32 = 9;
pub(crate) const MAIN: u32 = 10;

pub(crate) const SPIRV_1_3: u32 = 0x1_0300;
const SPIRV_1_4: u32 = 0x1_0400;
pub(crate) const SPIRV_1_6: u32 = 0x1_0600;

pub(crate) struct Builder {
    module: Module,
    capabilities: Vec<Capability>,
    strings: Vec<Inst>,
    names: Vec<Inst>,
    decorations: Vec<Inst>,
    /// The id of each global, keyed by its instruction without a result.
    declared: FxHashMap<Inst, u32>,
}

impl Builder {
    pub(crate) fn new(version: u32) -> Self {
        let storage = StorageClass::StorageBuffer as u32;
        let globals = vec![
            Inst::value(Op::TypeVoid, 0, VOID, &[]),
            Inst::value(Op::TypeBool, 0, BOOL, &[]),
            Inst::value(Op::TypeInt, 0, UINT, &[32, 0]),
            Inst::value(Op::TypeRuntimeArray, 0, WORDS, &[UINT]),
            Inst::value(Op::TypeStruct, 0, BUFFER_TYPE, &[WORDS]),
            Inst::value(Op::TypePointer, 0, BUFFER_POINTER, &[storage, BUFFER_TYPE]),
            Inst::value(Op::TypePointer, 0, WORD_POINTER, &[storage, UINT]),
            Inst::value(Op::Variable, BUFFER_POINTER, BUFFER, &[storage]),
            Inst::value(Op::TypeFunction, 0, MAIN_TYPE, &[VOID]),
        ];
        Self {
            module: Module {
                version,
                bound: MAIN + 1,
                globals,
                ..Module::default()
            },
            capabilities: vec![Capability::Shader],
            strings: Vec::new(),
            names: Vec::new(),
            decorations: vec![
                Inst::new(Op::Decorate, &[WORDS, Decoration::ArrayStride as u32, 4]),
                Inst::new(
                    Op::MemberDecorate,
                    &[BUFFER_TYPE, 0, Decoration::Offset as u32, 0],
                ),
                Inst::new(Op::Decorate, &[BUFFER_TYPE, Decoration::Block as u32]),
                Inst::new(Op::Decorate, &[BUFFER, Decoration::DescriptorSet as u32, 0]),
                Inst::new(Op::Decorate, &[BUFFER, Decoration::Binding as u32, 0]),
            ],
            declared: FxHashMap::default(),
        }
    }

    pub(crate) fn id(&mut self) -> u32 {
        self.module.bound += 1;
        self.module.bound - 1
    }

    pub(crate) fn ids<const N: usize>(&mut self) -> [u32; N] {
        std::array::from_fn(|_| self.id())
    }

    pub(crate) fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// A type, constant or variable, declared on its first use.
    pub(crate) fn global(&mut self, op: Op, ty: u32, args: &[u32]) -> u32 {
        let key = Inst::value(op, ty, 0, args);
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.id();
        self.module.globals.push(Inst::value(op, ty, id, args));
        self.declared.insert(key, id);
        id
    }

    pub(crate) fn uint(&mut self, value: u32) -> u32 {
        self.global(Op::Constant, UINT, &[value])
    }

    pub(crate) fn bool(&mut self, value: bool) -> u32 {
        self.global(
            if value {
                Op::ConstantTrue
            } else {
                Op::ConstantFalse
            },
            BOOL,
            &[],
        )
    }

    pub(crate) fn string(&mut self, text: &str) -> u32 {
        let id = self.id();
        self.strings
            .push(Inst::value(Op::String, 0, id, &literal(text)));
        id
    }

    pub(crate) fn name(&mut self, id: u32, name: &str) {
        self.names
            .push(Inst::new(Op::Name, &[vec![id], literal(name)].concat()));
    }

    pub(crate) fn decorate(&mut self, id: u32, decoration: Decoration) {
        self.decorations
            .push(Inst::new(Op::Decorate, &[id, decoration as u32]));
    }

    /// Starts a function whose parameters are all `u32`.
    pub(crate) fn function(&mut self, id: u32, result: u32, ty: u32, params: &[u32]) {
        let mut head = vec![Inst::value(Op::Function, result, id, &[0, ty])];
        head.extend(
            params
                .iter()
                .map(|&param| Inst::value(Op::FunctionParameter, UINT, param, &[])),
        );
        let tail = vec![Inst::new(Op::FunctionEnd, &[])];
        self.module.functions.push(Function {
            head,
            blocks: Vec::new(),
            tail,
        });
    }

    /// Gives the function that was started last one more parameter, of any type.
    pub(crate) fn param(&mut self, id: u32, ty: u32) {
        let function = (self.module.functions.last_mut()).expect("a function is open");
        (function.head).push(Inst::value(Op::FunctionParameter, ty, id, &[]));
    }

    /// The blocks of the function that was started last.
    pub(crate) fn blocks(&mut self) -> &mut Vec<Block> {
        &mut self
            .module
            .functions
            .last_mut()
            .expect("a function is open")
            .blocks
    }

    pub(crate) fn block(&mut self, label: u32) {
        self.blocks().push(Block::new(label));
    }

    pub(crate) fn push(&mut self, inst: Inst) {
        self.blocks()
            .last_mut()
            .expect("a block is open")
            .insts
            .push(inst);
    }

    pub(crate) fn effect(&mut self, op: Op, args: &[u32]) {
        self.push(Inst::new(op, args));
    }

    pub(crate) fn value(&mut self, op: Op, ty: u32, args: &[u32]) -> u32 {
        let id = self.id();
        self.push(Inst::value(op, ty, id, args));
        id
    }

    /// Applies `op` to a value and a constant.
    pub(crate) fn with_constant(&mut self, op: Op, ty: u32, value: u32, constant: u32) -> u32 {
        let constant = self.uint(constant);
        self.value(op, ty, &[value, constant])
    }

    /// A pointer to the buffer's word at the value `index`.
    pub(crate) fn word_at(&mut self, index: u32) -> u32 {
        let member = self.uint(0);
        self.value(Op::AccessChain, WORD_POINTER, &[BUFFER, member, index])
    }

    pub(crate) fn word(&mut self, index: u32) -> u32 {
        let index = self.uint(index);
        self.word_at(index)
    }

    pub(crate) fn load_input(&mut self) -> u32 {
        let input = self.word(0);
        self.value(Op::Load, UINT, &[input])
    }

    pub(crate) fn finish(mut self) -> Module {
        let mut entry = [
            vec![ExecutionModel::GLCompute as u32, MAIN],
            literal("main"),
        ]
        .concat();
        if self.module.version >= SPIRV_1_4 {
            let variables = self
                .module
                .globals
                .iter()
                .filter(|inst| inst.op() == Op::Variable);
            entry.extend(variables.map(|variable| variable.id));
        }
        let declare = |&capability| Inst::new(Op::Capability, &[capability as u32]);
        let mut globals: Vec<_> = self.capabilities.iter().map(declare).collect();
        if self.capabilities.contains(&Capability::ShaderNonUniform) {
            globals.push(Inst::with_string(
                Op::Extension,
                &[],
                b"SPV_EXT_descriptor_indexing",
            ));
        }
        globals.extend([
            Inst::new(
                Op::MemoryModel,
                &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32],
            ),
            Inst::new(Op::EntryPoint, &entry),
            Inst::new(
                Op::ExecutionMode,
                &[MAIN, ExecutionMode::LocalSize as u32, 1, 1, 1],
            ),
        ]);
        let sections = [
            self.strings,
            self.names,
            self.decorations,
            self.module.globals,
        ];
        globals.extend(sections.into_iter().flatten());
        self.module.globals = globals;
        self.module
    }
}

/// The words of a string literal.
pub fn literal(text: impl AsRef<[u8]>) -> Vec<u32> {
    crate::to_words(&[text.as_ref(), &[0; 4]].concat())
}

//! What must be known of one whole module, the original or the result, to run its functions.

use fxhash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass};

use super::tangled::tangled_functions;
use super::value::{Symbol, Value};
use super::{Fault, Mismatch};
use crate::raw::{Inst, Module};
use crate::scalar::truncate;

/// Stands for the definition of every label.
static LABEL: Inst = Inst {
    opcode: Op::Label as u16,
    ty: 0,
    id: 0,
    args: Vec::new(),
};

pub(super) struct Side<'a> {
    pub(super) module: &'a Module,
    /// The side that this one is the result of.
    original: Option<&'a Side<'a>>,
    definitions: Vec<Option<&'a Inst>>,
    pub(super) tangled_functions: FxHashSet<u32>,
    non_uniform: FxHashSet<u32>,
    /// The imported sets that have instructions for scopes and lines.
    debug_sets: FxHashMap<u32, DebugSet>,
}

#[derive(Clone, Copy, PartialEq)]
enum DebugSet {
    Shader,
    Kernel,
}

/// The three kinds of source position that can be in force.
#[derive(Clone, Copy)]
pub(super) enum Marker {
    Line,
    DebugLine,
    DebugScope,
}

impl<'a> Side<'a> {
    pub(super) fn original(module: &'a Module) -> Result<Self, Mismatch> {
        let mut definitions = vec![None; module.bound as usize];
        let blocks = module
            .functions
            .iter()
            .flat_map(|function| &function.blocks);
        let labels = blocks.map(|block| (block.label, &LABEL));
        let values = module
            .insts()
            .filter(|inst| inst.id != 0)
            .map(|inst| (inst.id, inst));
        for (id, inst) in values.chain(labels) {
            match definitions.get_mut(id as usize) {
                Some(slot @ None) => *slot = Some(inst),
                _ => {
                    return Err(
                        Fault::Malformed.with(format!("%{id} is defined twice, or past the bound"))
                    );
                }
            }
        }
        let mut side = Self {
            module,
            original: None,
            definitions,
            tangled_functions: tangled_functions(module),
            non_uniform: FxHashSet::default(),
            debug_sets: FxHashMap::default(),
        };
        module.globals.iter().for_each(|inst| side.note(inst));
        Ok(side)
    }

    pub(super) fn result(module: &'a Module, original: &'a Self) -> Result<Self, Mismatch> {
        let side = Self {
            original: Some(original),
            ..Self::original(module)?
        };
        let meaning = |inst: &Inst| (inst.opcode, inst.ty);
        for id in 0..original.module.bound {
            match (original.definition(id), side.definition(id)) {
                (_, None) => {}
                (Some(old), Some(new)) if meaning(old) == meaning(new) => {}
                (Some(old), Some(new))
                    if (old.op(), new.op(), old.ty) == (Op::Phi, Op::Load, new.ty) => {}
                _ => {
                    return Err(Fault::Id.with(format!(
                        "%{id} is below the old bound, but has a new meaning"
                    )));
                }
            }
        }
        Ok(side)
    }

    fn note(&mut self, global: &Inst) {
        match (global.op(), global.args.as_slice()) {
            (Op::Decorate, &[id, decoration]) if decoration == Decoration::NonUniform as u32 => {
                self.non_uniform.insert(id);
            }
            (Op::ExtInstImport, _) => {
                let set = match self.module.import_name(global.id).as_deref() {
                    Some("NonSemantic.Shader.DebugInfo.100") => DebugSet::Shader,
                    Some("OpenCL.DebugInfo.100" | "DebugInfo") => DebugSet::Kernel,
                    _ => return,
                };
                self.debug_sets.insert(global.id, set);
            }
            _ => {}
        }
    }

    pub(super) fn definition(&self, id: u32) -> Option<&'a Inst> {
        *self.definitions.get(id as usize)?
    }

    pub(super) fn is_new(&self, id: u32) -> bool {
        self.original
            .is_some_and(|original| id >= original.module.bound)
    }

    /// Whether `id` is new, or was a phi in the original.
    pub(super) fn is_glue(&self, id: u32) -> bool {
        let old = self.original.and_then(|original| original.definition(id));
        self.is_new(id) || old.is_some_and(|inst| inst.op() == Op::Phi)
    }

    pub(super) fn is_new_variable(&self, id: u32) -> bool {
        self.is_new(id)
            && self
                .definition(id)
                .is_some_and(|inst| inst.op() == Op::Variable)
    }

    pub(super) fn is_non_uniform(&self, id: u32) -> bool {
        self.non_uniform.contains(&id)
    }

    fn type_of(&self, value: u32) -> Option<&'a Inst> {
        self.definition(self.definition(value)?.ty)
    }

    /// The bits in an integer or a bool.
    pub(super) fn width(&self, value: u32) -> Option<u32> {
        let ty = self.type_of(value)?;
        match ty.op() {
            Op::TypeBool => Some(1),
            Op::TypeInt => Some(ty.args[0].clamp(1, 64)),
            _ => None,
        }
    }

    /// What each id holds before a function runs.
    pub(super) fn initial_values(&self) -> Vec<Value> {
        let value = |id| match self
            .definition(id)
            .map(|inst| (inst.op(), inst.bits(), self.width(id)))
        {
            Some((Op::Undef, ..)) => Value::Undefined,
            Some((Op::ConstantTrue, ..)) => Value::Constant(1),
            Some((Op::Constant | Op::ConstantFalse | Op::ConstantNull, bits, Some(width))) => {
                Value::Constant(truncate(bits, width))
            }
            _ => Value::Symbol(Symbol::Id(id)),
        };
        (0..self.module.bound).map(value).collect()
    }

    /// Whether `inst` makes a value that may be rebuilt elsewhere from the same operands.
    pub(super) fn is_rebuildable(&self, inst: &Inst) -> bool {
        use Op::*;
        match inst.op() {
            Load => {
                let pointer = self.type_of(inst.args[0]);
                pointer.is_some_and(|ty| {
                    ty.args.first() == Some(&(StorageClass::UniformConstant as u32))
                })
            }
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | RawAccessChainNV
            | ImageTexelPointer
            | CopyObject
            | SampledImage
            | Image
            | ConvertUToAccelerationStructureKHR => true,
            _ => false,
        }
    }

    /// The source position that `inst` sets, if any. An empty one ends the last.
    pub(super) fn marker<'i>(&self, inst: &'i Inst) -> Option<(Marker, &'i [u32])> {
        use spirv::NonsemanticShaderDebuginfo100Op as Debug;
        match (inst.op(), inst.args.as_slice()) {
            (Op::Line | Op::NoLine, position) => Some((Marker::Line, position)),
            (Op::ExtInst, [set, number, position @ ..]) => {
                // The sets number their scope instructions alike.
                match (self.debug_sets.get(set)?, Debug::from_u32(*number)?) {
                    (_, Debug::DebugScope | Debug::DebugNoScope) => {
                        Some((Marker::DebugScope, position))
                    }
                    (DebugSet::Shader, Debug::DebugLine | Debug::DebugNoLine) => {
                        Some((Marker::DebugLine, position))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

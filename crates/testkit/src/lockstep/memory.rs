//! Variables, of which each invocation, workgroup or draw has its own, and what they hold at first.

use fastrand::Rng;
use fxhash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::lanes::{Group, Lanes, Layout};
use super::value::Value;
use crate::programs::LANES;
use crate::raw::{Inst, Module};

pub(super) struct Memory<'m> {
    module: &'m Module,
    layout: Layout,
    rng: Rng,
    globals: FxHashMap<u32, &'m Inst>,
    /// For each variable, how many lanes share a copy of it, and the copies.
    variables: FxHashMap<u32, (usize, Vec<Value>)>,
}

impl<'m> Memory<'m> {
    pub(super) fn new(module: &'m Module, layout: Layout, seed: u64) -> Self {
        Self {
            module,
            layout,
            rng: Rng::with_seed(seed),
            globals: module.globals.iter().map(|it| (it.id, it)).collect(),
            variables: FxHashMap::default(),
        }
    }

    pub(super) fn allocate(&mut self, variable: &Inst) {
        let class = StorageClass::from_u32(variable.args[0]).expect("the module is valid");
        let (ty, mut rng) = (self.globals[&variable.ty].args[1], self.rng.fork());
        let decoration = |kind: Decoration| {
            let is_it =
                |it: &&Inst| it.op() == Op::Decorate && it.args[..2] == [variable.id, kind as u32];
            self.module.globals.iter().find(is_it)
        };
        let built_in = decoration(Decoration::BuiltIn).and_then(|it| BuiltIn::from_u32(it.args[2]));
        let sharing = match class {
            StorageClass::Workgroup => self.layout.size(Group::Workgroup),
            StorageClass::Uniform | StorageClass::StorageBuffer => self.layout.size(Group::Draw),
            StorageClass::Input if decoration(Decoration::Flat).is_some() => {
                self.layout.size(Group::Primitive)
            }
            _ => 1,
        };
        let mut scalar = |lane: usize, ty: &Inst| match (class, built_in) {
            (StorageClass::Function | StorageClass::Private | StorageClass::Output, _) => {
                Value::Undefined
            }
            (StorageClass::UniformConstant, _) => Value::Scalar(variable.id),
            (_, Some(BuiltIn::WorkgroupId)) => Value::Scalar((lane / LANES) as u32),
            (_, Some(_)) => Value::Scalar((lane % LANES) as u32),
            _ if ty.op() == Op::TypeFloat => Value::float(rng.u8(..60).into()),
            _ => Value::Scalar(rng.u32(..60)),
        };
        let first_lanes = (0..Lanes::COUNT).step_by(sharing);
        let copies = first_lanes
            .map(|lane| self.fill(ty, &mut |ty| scalar(lane, ty)))
            .collect();
        self.variables.insert(variable.id, (sharing, copies));
    }

    /// A value of a type, made of what `scalar` gives.
    pub(super) fn fill(&self, ty: u32, scalar: &mut dyn FnMut(&Inst) -> Value) -> Value {
        let ty = self.globals[&ty];
        let parts = match ty.op() {
            Op::TypeStruct => ty.args.clone(),
            Op::TypeVector => vec![ty.args[0]; ty.args[1] as usize],
            Op::TypeArray => vec![ty.args[0]; self.globals[&ty.args[1]].bits() as usize],
            Op::TypeRuntimeArray => vec![ty.args[0]],
            _ => return scalar(ty),
        };
        Value::Composite(parts.iter().map(|&it| self.fill(it, scalar)).collect())
    }

    pub(super) fn is_in_workgroup(&self, pointer: &Value) -> bool {
        let Value::Pointer(variable, _) = pointer else {
            return false;
        };
        (self.globals.get(variable)).is_some_and(|it| it.args[0] == StorageClass::Workgroup as u32)
    }

    pub(super) fn is_vector(&self, ty: u32) -> bool {
        self.globals[&ty].op() == Op::TypeVector
    }

    pub(super) fn at(&mut self, pointer: &Value, lane: usize) -> &mut Value {
        let Value::Pointer(variable, path) = pointer else {
            panic!("{pointer:?} is no pointer");
        };
        let (sharing, copies) = self.variables.get_mut(variable).expect("it was allocated");
        copies[lane / *sharing].at_mut(path)
    }
}

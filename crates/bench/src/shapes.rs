//! The four large shapes, each at its full size and at a tenth.

use rspirv::spirv::Op;
use testkit::raw::{Inst, Module};
use testkit::shapes;

use crate::timing;

/// The most that the time may grow for ten times the size. Cache misses alone bring linear work up
/// to 15.
pub(crate) const MAX_GROWTH: f64 = 20.0;

pub(crate) struct Shape {
    pub(crate) name: String,
    pub(crate) tenth: Vec<u32>,
    pub(crate) full: Vec<u32>,
}

pub(crate) fn all() -> [Shape; 4] {
    [
        Shape::new("100,000 diamonds", shapes::diamonds, 100_000),
        Shape::new("30,000 breaks", shapes::loop_breaks, 30_000),
        Shape::new("16,383 falling cases", shapes::falling_cases, 16_383),
        Shape::new("Nest 1,023 deep", shapes::nest, 1023),
    ]
}

impl Shape {
    pub(crate) fn new(name: &str, build: fn(usize) -> Vec<u32>, size: usize) -> Self {
        Self {
            name: name.to_owned(),
            tenth: build(size / 10),
            full: build(size),
        }
    }

    /// A copy of the shape in as few words as its graph can have, which is the worst case for
    /// memory.
    pub(crate) fn bare(&self) -> Self {
        Self {
            name: format!("{}, bare", self.name),
            tenth: strip(&self.tenth),
            full: strip(&self.full),
        }
    }

    /// The seconds that `work` takes at full size, and their ratio to the seconds at a tenth of the
    /// size.
    pub(crate) fn time(&self, work: impl Fn(&[u32]) -> bool) -> (f64, f64) {
        let run = |words: &[u32]| assert!(work(words), "{} is refused", self.name);
        // Samples of equal duration are exposed to the same noise.
        let ten_times = || (0..10).for_each(|_| run(&self.tenth));
        let [tenths, full] = timing::race([&ten_times, &|| run(&self.full)]);
        (full, 10.0 * full / tenths)
    }
}

/// Leaves only merge instructions and terminators after the entry. All branches share a condition.
fn strip(words: &[u32]) -> Vec<u32> {
    let mut module = Module::parse(words).expect("a shape is a module");
    let bool_type = module.globals.iter().find(|it| it.op() == Op::TypeBool);
    let (bool_type, condition) = (bool_type.expect("a shape has bool").id, module.bound);
    module.bound += 1;
    module
        .globals
        .push(Inst::value(Op::Undef, bool_type, condition, &[]));
    for block in &mut module.functions[0].blocks[1..] {
        block.insts.retain(|it| it.is_merge() || it.is_terminator());
        let branches = block
            .insts
            .iter_mut()
            .filter(|it| it.op() == Op::BranchConditional);
        branches.for_each(|branch| branch.args[0] = condition);
    }
    module.assemble()
}

//! One compute shader for many rows.
//!
//! Each invocation runs one **case**: it takes its operands from one element of the input buffer, and writes
//! its results to one element of the output buffer. Where operands are constants, each row has one case.
//!
//! A row computes its result twice, so that each copy has one use and can be folded into it. One is stored, and
//! the other goes through a **consumer** that would give another value if the result had another type.

mod judge;
mod writer;

use std::collections::BTreeMap;

use fastrand::Rng;

use super::rows::{Form, Row};
use super::values::{FLOAT, Kind, Pool, Ty, UINT, Value};
use crate::stage::Inputs;

/// The number of cases, which is enough for every combination of the values of two operands.
const CASES: usize = Pool::MAX * Pool::MAX;

/// The number of invocations in a subgroup of lavapipe.
const SUBGROUP_SIZE: usize = 8;

/// Where the operands come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// The operands are loaded from a buffer.
    Loaded,
    /// The operands are plain constants.
    Constant,
    /// The operands are specialization constants. The host sets half of those that it can set.
    Specialized,
    /// The operands are specialization constants, and the instruction is an `OpSpecConstantOp`.
    SpecConstantOp,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 4] = [
        Self::Loaded,
        Self::Constant,
        Self::Specialized,
        Self::SpecConstantOp,
    ];

    /// Whether a shader may have the row in this mode.
    pub fn allows(self, row: &Row) -> bool {
        const OPERATIONS: &str = "SConvert UConvert FConvert SNegate Not IAdd ISub IMul UDiv SDiv UMod SRem
            SMod ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd
            VectorShuffle CompositeExtract CompositeInsert LogicalOr LogicalAnd LogicalNot LogicalEqual
            LogicalNotEqual Select IEqual INotEqual ULessThan SLessThan UGreaterThan SGreaterThan
            ULessThanEqual SLessThanEqual UGreaterThanEqual SGreaterThanEqual QuantizeToF16";
        let name = row.name.strip_prefix("Op");
        self != Self::SpecConstantOp || OPERATIONS.split_whitespace().any(|it| Some(it) == name)
    }
}

/// An operand that rows share: its position, its type and its values.
type Operand = (usize, Ty, Pool);

/// A struct of scalars and vectors in the `std430` layout, which WGSL has too.
#[derive(Default)]
struct Record {
    /// The type and the offset of each member.
    members: Vec<(Ty, usize)>,
    end: usize,
}

impl Record {
    /// Adds a member for each column of `ty`, and returns the index of the first.
    fn add(&mut self, ty: Ty) -> usize {
        let (column, first) = (ty.column().stored(), self.members.len());
        let bytes = |count: u32| (count * column.width / 8) as usize;
        for _ in 0..ty.columns {
            let offset = self
                .end
                .next_multiple_of(bytes(column.rows.next_power_of_two()));
            self.members.push((column, offset));
            self.end = offset + bytes(column.rows);
        }
        first
    }

    fn stride(&self) -> usize {
        let alignment =
            |it: &(Ty, usize)| (it.0.rows.next_power_of_two() * it.0.width / 8) as usize;
        (self.end).next_multiple_of(self.members.iter().map(alignment).max().unwrap_or(1))
    }

    /// The bytes of a component of the value that starts at the member `first`, in the element `case`.
    fn place(&self, case: usize, first: usize, component: u32) -> std::ops::Range<usize> {
        let ty = self.members[first].0;
        let offset = self.members[first + (component / ty.rows) as usize].1;
        let start = case * self.stride() + offset + (component % ty.rows * ty.width / 8) as usize;
        start..start + ty.width as usize / 8
    }
}

/// A row in a batch.
struct Entry {
    row: Row,
    /// Where operands are constants: the case that provides their values.
    case: usize,
    /// For each result, its first member in the output and that of its consumer's value.
    members: Vec<[usize; 2]>,
}

/// Rows of one [family](Row::family) in one mode.
pub struct Batch {
    mode: Mode,
    entries: Vec<Entry>,
    /// The first member of each operand in the input, and the values of its components.
    operands: BTreeMap<Operand, (usize, Vec<Value>)>,
    input: Record,
    output: Record,
    /// How many invocations a workgroup has.
    lanes: usize,
}

/// For a result of the type `ty`: the opcode of its consumer, and the consumer's result type.
fn consumer(ty: Ty) -> (&'static str, Ty) {
    let shaped = |it: Ty| it.matrix(ty.columns, ty.rows);
    match (ty.kind, ty.width) {
        (Kind::Bool, _) => ("OpLogicalNot", ty),
        (Kind::Signed, _) => ("OpConvertSToF", shaped(FLOAT)),
        (Kind::Unsigned, _) => ("OpConvertUToF", shaped(FLOAT)),
        (Kind::Float, 16) => ("OpFConvert", shaped(FLOAT)),
        (Kind::Float, 32) => ("OpBitcast", shaped(UINT)),
        (Kind::Float, _) => ("OpFNegate", ty),
    }
}

impl Batch {
    /// Builds a batch of `rows`. `rng` chooses the values of constant operands.
    pub fn new(rows: &[Row], mode: Mode, rng: &mut Rng) -> Self {
        let mut batch = Self {
            mode,
            entries: Vec::new(),
            operands: BTreeMap::new(),
            input: Record::default(),
            output: Record::default(),
            lanes: match rows[0].form {
                Form::Subgroup(_) => SUBGROUP_SIZE,
                _ => 1,
            },
        };
        for row in rows {
            for (position, &(ty, pool)) in row.operands.iter().enumerate() {
                (batch.operands.entry((position, ty, pool)))
                    .or_insert_with(|| (batch.input.add(ty), pool.values(ty.element())));
            }
            // Most constants are chosen to give a defined result. The others test that the shader loads even
            // if the result is undefined.
            let is_defined = |&case: &usize| row.is_defined(&batch.operands_of(row, case, 0));
            let cases: Vec<usize> = (0..3).map(|_| rng.usize(..CASES)).collect();
            let case = cases.iter().copied().find(is_defined).unwrap_or(cases[0]);
            let results = row.results.iter();
            let members = results.map(|&ty| [ty, consumer(ty).1].map(|it| batch.output.add(it)));
            batch.entries.push(Entry {
                row: row.clone(),
                case,
                members: members.collect(),
            });
        }
        batch
    }

    /// The row at an index.
    pub fn row(&self, index: usize) -> &Row {
        &self.entries[index].row
    }

    fn cases(&self) -> usize {
        if self.mode == Mode::Loaded {
            CASES
        } else {
            self.lanes
        }
    }

    fn value(&self, operand: Operand, component: u32, case: usize) -> Value {
        let values = &self.operands[&operand].1;
        // Give all invocations of some subgroups the same operands. Otherwise a vote would always have the
        // same result.
        let case = match self.lanes > 1 && case < CASES / 8 {
            true => case / self.lanes,
            false => case,
        };
        values[(operand.2).index(values.len(), operand.0, component as usize, case)]
    }

    /// The components of the operands that a component of the result depends on.
    fn operands_of(&self, row: &Row, case: usize, component: u32) -> Vec<Value> {
        let mut values = Vec::new();
        let is_componentwise = row.is_componentwise();
        for (position, &(ty, pool)) in row.operands.iter().enumerate() {
            let components = match is_componentwise {
                true => component % ty.count()..component % ty.count() + 1,
                false => 0..ty.count(),
            };
            values.extend(components.map(|it| self.value((position, ty, pool), it, case)));
        }
        values
    }

    /// The initial buffers. They are the same for any subset of the batch's rows.
    pub fn buffers(&self) -> Inputs {
        let words =
            |record: &Record| vec![0; (self.cases() * record.stride()).next_multiple_of(16) / 4];
        let mut input: Vec<u32> = words(&self.input);
        let (bytes, stride) = (
            bytemuck::cast_slice_mut::<_, u8>(&mut input),
            self.input.stride(),
        );
        for (&operand, &(first, _)) in self.operands.iter().filter(|_| self.mode == Mode::Loaded) {
            for component in 0..operand.1.count() {
                let place = self.input.place(0, first, component);
                for case in 0..CASES {
                    let bits = self.value(operand, component, case).bits.to_le_bytes();
                    bytes[case * stride..][place.clone()].copy_from_slice(&bits[..place.len()]);
                }
            }
        }
        Inputs {
            buffers: [((0, 0), input), ((0, 1), words(&self.output))].into(),
            workgroups: Some((self.cases() / self.lanes) as u32),
            ..Inputs::default()
        }
    }
}

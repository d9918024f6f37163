//! The signatures that SPIR-V and Vulkan allow for each instruction on numbers.

use std::fmt;

use super::values::{BOOL, FLOAT, Kind, Pool, Ty, UINT};

/// How an instruction takes its operands and gives its results.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// It gives its result, or a struct of its two results.
    Plain,
    /// It stores its second result through a pointer, which is its last operand.
    Pointer,
    /// It works on memory that starts as the first operand, and ends as the second result.
    Atomic,
    /// It takes the subgroup scope, and then this group operation, if any.
    Subgroup(&'static str),
}

/// One instruction with one signature.
#[derive(Clone)]
pub struct Row {
    /// An opcode such as `OpIAdd`, or a function of GLSL.std.450 such as `FAbs`.
    pub name: String,
    pub(super) results: Vec<Ty>,
    pub(super) operands: Vec<(Ty, Pool)>,
    /// The text that follows the operands.
    pub(super) suffix: String,
    pub(super) form: Form,
}

impl Row {
    fn types(&self) -> impl Iterator<Item = Ty> {
        (self.operands.iter().map(|it| it.0)).chain(self.results.iter().copied())
    }

    /// Whether it has a number of this many bits.
    pub fn has_width(&self, width: u32) -> bool {
        self.types().any(|it| it.width == width)
    }

    /// The row's family. Rows of one family can share a shader.
    pub fn family(&self) -> impl Ord + use<> {
        let form = match self.form {
            Form::Pointer => Form::Plain,
            Form::Subgroup(_) => Form::Subgroup(""),
            form => form,
        };
        (
            form,
            self.has_width(64),
            self.has_width(16),
            self.has_width(8),
        )
    }

    fn drawing(mut self, position: usize, pool: Pool) -> Self {
        self.operands[position].1 = pool;
        self
    }

    fn mixed(mut self) -> Self {
        self.operands.iter_mut().for_each(|it| it.1 = Pool::Mixed);
        self
    }

    fn ending(mut self, suffix: impl ToString) -> Self {
        self.suffix = suffix.to_string();
        self
    }

    fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: Vec<Ty>| Vec::from_iter(types.iter().map(Ty::to_string)).join(", ");
        let operands = list(self.operands.iter().map(|it| it.0).collect());
        write!(f, "{}({operands})", self.name)?;
        if let Form::Subgroup(operation) = self.form
            && !operation.is_empty()
        {
            write!(f, " {operation}")?;
        }
        if !self.suffix.is_empty() {
            write!(f, " {}", self.suffix)?;
        }
        write!(f, " -> {}", list(self.results.clone()))
    }
}

/// Collects a row for each combination, as nested loops would.
macro_rules! each {
    ($($name:pat in $all:expr),+ => $row:expr) => {{
        let mut rows = Vec::new();
        each!(@nest rows, $row, $($name in $all),+);
        rows
    }};
    (@nest $rows:ident, $row:expr, $name:pat in $all:expr $(, $names:pat in $alls:expr)*) => {
        for $name in $all {
            each!(@nest $rows, $row, $($names in $alls),*);
        }
    };
    (@nest $rows:ident, $row:expr,) => {
        $rows.extend(Option::<Row>::from($row))
    };
}

fn scalars(kinds: &[Kind], widths: &[u32]) -> Vec<Ty> {
    let of_width = |&width| kinds.iter().map(move |&kind| Ty::scalar(kind, width));
    widths.iter().flat_map(of_width).collect()
}

fn integers(widths: &[u32]) -> Vec<Ty> {
    scalars(&[Kind::Signed, Kind::Unsigned], widths)
}

fn floats(widths: &[u32]) -> Vec<Ty> {
    scalars(&[Kind::Float], widths)
}

/// Each type of `scalars`, and its vector types.
fn sized(scalars: Vec<Ty>) -> Vec<Ty> {
    let sizes = |it: Ty| (1..=4).map(move |count| it.times(count));
    scalars.into_iter().flat_map(sizes).collect()
}

fn vectors(scalars: Vec<Ty>) -> Vec<Ty> {
    sized(scalars)
        .into_iter()
        .filter(|it| it.rows > 1)
        .collect()
}

fn matrices() -> Vec<Ty> {
    let widths = |it: Ty| (2..=4).map(move |columns| it.matrix(columns, it.rows));
    vectors(floats(FLOATS))
        .into_iter()
        .flat_map(widths)
        .collect()
}

fn numbers() -> Vec<Ty> {
    [integers(INTEGERS), floats(FLOATS)].concat()
}

fn all_scalars() -> Vec<Ty> {
    [numbers(), vec![BOOL]].concat()
}

/// The signed and the unsigned form of `ty`.
fn signs(ty: Ty) -> [Ty; 2] {
    [Kind::Signed, Kind::Unsigned].map(|kind| Ty { kind, ..ty })
}

/// The widths that are translated for some target.
const INTEGERS: &[u32] = &[8, 16, 32, 64];
const FLOATS: &[u32] = &[16, 32, 64];
const ATOMIC_INTEGERS: &[u32] = &[32, 64];

/// The rows of an opcode or of a function of GLSL.std.450. An instruction that works on more than numbers,
/// such as an image sample, has none.
pub fn rows_of(name: &str) -> Vec<Row> {
    let row = |results: &[Ty], operands: &[Ty]| Row {
        name: name.into(),
        results: results.into(),
        operands: operands.iter().map(|&it| (it, Pool::Edges)).collect(),
        suffix: String::new(),
        form: Form::Plain,
    };
    let families = [
        integer_rows,
        float_rows,
        conversion_rows,
        linear_rows,
        dot_rows,
        composite_rows,
        shared_rows,
    ];
    let name = name.strip_prefix("Op").unwrap_or(name);
    (families.iter().flat_map(|family| family(name, &row))).collect()
}

/// Makes a row from its result types and its operand types.
type Maker<'a> = &'a dyn Fn(&[Ty], &[Ty]) -> Row;

fn integer_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let (all, words) = (sized(integers(INTEGERS)), sized(integers(&[32])));
    let unsigned = sized(scalars(&[Kind::Unsigned], INTEGERS));
    let counts = || integers(INTEGERS);
    match name {
        "SNegate" | "Not" | "SAbs" | "SSign" => each!(t in all, a in signs(t) => row(&[t], &[a])),
        "FindILsb" | "FindSMsb" | "FindUMsb" => each!(t in words, a in signs(t) => row(&[t], &[a])),
        "BitReverse" => each!(t in words => row(&[t], &[t])),
        "BitCount" => each!(a in words, t in integers(INTEGERS) => row(&[t.times(a.rows)], &[a])),
        "IAdd" | "ISub" | "IMul" | "SDiv" | "SRem" | "SMod" | "BitwiseAnd" | "BitwiseOr"
        | "BitwiseXor" | "UMin" | "SMin" | "UMax" | "SMax" => {
            each!(t in all, a in signs(t), b in signs(t) => row(&[t], &[a, b]))
        }
        "UDiv" | "UMod" => each!(t in unsigned => row(&[t], &[t, t])),
        "UClamp" | "SClamp" => {
            each!(t in all, a in signs(t), b in signs(t), c in signs(t) => row(&[t], &[a, b, c]))
        }
        "IAddCarry" | "ISubBorrow" | "UMulExtended" => {
            each!(t in unsigned => row(&[t, t], &[t, t]))
        }
        "SMulExtended" => each!(t in all => row(&[t, t], &[t, t])),
        "ShiftLeftLogical" | "ShiftRightLogical" | "ShiftRightArithmetic" => {
            each!(t in all, a in signs(t), b in counts()
                => row(&[t], &[a, b.times(t.rows)]).drawing(1, Pool::Counts))
        }
        "BitFieldSExtract" | "BitFieldUExtract" => each!(t in words, a in counts(), b in counts()
            => row(&[t], &[t, a, b]).drawing(1, Pool::Counts).drawing(2, Pool::Counts)),
        "BitFieldInsert" => each!(t in words, a in counts(), b in counts()
            => row(&[t], &[t, t, a, b]).drawing(2, Pool::Counts).drawing(3, Pool::Counts)),
        "IEqual" | "INotEqual" | "ULessThan" | "ULessThanEqual" | "UGreaterThan"
        | "UGreaterThanEqual" | "SLessThan" | "SLessThanEqual" | "SGreaterThan"
        | "SGreaterThanEqual" => {
            each!(a in all, b in signs(a) => row(&[BOOL.times(a.rows)], &[a, b]))
        }
        "LogicalAnd" | "LogicalOr" | "LogicalEqual" | "LogicalNotEqual" => {
            each!(t in sized(vec![BOOL]) => row(&[t], &[t, t]))
        }
        "LogicalNot" => each!(t in sized(vec![BOOL]) => row(&[t], &[t])),
        "Any" | "All" => each!(a in vectors(vec![BOOL]) => row(&[BOOL], &[a]).mixed()),
        _ => Vec::new(),
    }
}

fn float_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let (all, narrow) = (sized(floats(FLOATS)), sized(floats(&[16, 32])));
    match name {
        "FNegate" | "Round" | "RoundEven" | "Trunc" | "FAbs" | "FSign" | "Floor" | "Ceil"
        | "Fract" | "Sqrt" | "InverseSqrt" => each!(t in all => row(&[t], &[t])),
        "Radians" | "Degrees" | "Sin" | "Cos" | "Tan" | "Asin" | "Acos" | "Atan" | "Sinh"
        | "Cosh" | "Tanh" | "Asinh" | "Acosh" | "Atanh" | "Exp" | "Log" | "Exp2" | "Log2" => {
            each!(t in narrow => row(&[t], &[t]))
        }
        "Atan2" | "Pow" => each!(t in narrow => row(&[t], &[t, t])),
        "FAdd" | "FSub" | "FMul" | "FDiv" | "FRem" | "FMod" | "FMin" | "FMax" | "NMin" | "NMax"
        | "Step" => each!(t in all => row(&[t], &[t, t])),
        "FClamp" | "NClamp" | "FMix" | "SmoothStep" | "Fma" => {
            each!(t in all => row(&[t], &[t, t, t]))
        }
        "IsNan" | "IsInf" => each!(a in all => row(&[BOOL.times(a.rows)], &[a])),
        _ if name.starts_with("FOrd") || name.starts_with("FUnord") => {
            each!(a in all => row(&[BOOL.times(a.rows)], &[a, a]))
        }
        "QuantizeToF16" => each!(t in sized(vec![FLOAT]) => row(&[t], &[t])),
        "Modf" => each!(t in all => row(&[t, t], &[t]).with_form(Form::Pointer)),
        "ModfStruct" => each!(t in all => row(&[t, t], &[t])),
        "Frexp" => each!(t in all, e in integers(&[32])
            => row(&[t, e.times(t.rows)], &[t]).with_form(Form::Pointer)),
        "FrexpStruct" => each!(t in all, e in integers(&[32]) => row(&[t, e.times(t.rows)], &[t])),
        "Ldexp" => each!(t in all, e in integers(INTEGERS)
            => row(&[t], &[t, e.times(t.rows)]).drawing(1, Pool::Exponents)),
        _ => Vec::new(),
    }
}

fn conversion_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let unsigned = || scalars(&[Kind::Unsigned], INTEGERS);
    let convert = |to: Vec<Ty>, from: Vec<Ty>| {
        let must_resize = name.ends_with("Convert");
        each!(t in sized(to), &a in &from
            => (!must_resize || a.width != t.width).then(|| row(&[t], &[a.times(t.rows)])))
    };
    let pack = |count: u32| each!(t in integers(&[32]) => row(&[t], &[FLOAT.times(count)]));
    let unpack = |count: u32| each!(a in integers(&[32]) => row(&[FLOAT.times(count)], &[a]));
    let double = Ty::scalar(Kind::Float, 64);
    match name {
        "ConvertFToU" => convert(unsigned(), floats(FLOATS)),
        "ConvertFToS" => convert(integers(INTEGERS), floats(FLOATS)),
        "ConvertSToF" | "ConvertUToF" => convert(floats(FLOATS), integers(INTEGERS)),
        "UConvert" => convert(unsigned(), integers(INTEGERS)),
        "SConvert" => convert(integers(INTEGERS), integers(INTEGERS)),
        "FConvert" => convert(floats(FLOATS), floats(FLOATS)),
        "Bitcast" => each!(t in sized(numbers()), a in sized(numbers())
            => (a != t && a.width * a.rows == t.width * t.rows).then(|| row(&[t], &[a]))),
        "PackSnorm4x8" | "PackUnorm4x8" => pack(4),
        "PackSnorm2x16" | "PackUnorm2x16" | "PackHalf2x16" => pack(2),
        "UnpackSnorm4x8" | "UnpackUnorm4x8" => unpack(4),
        "UnpackSnorm2x16" | "UnpackUnorm2x16" | "UnpackHalf2x16" => unpack(2),
        "PackDouble2x32" => each!(a in integers(&[32]) => row(&[double], &[a.times(2)])),
        "UnpackDouble2x32" => each!(t in integers(&[32]) => row(&[t.times(2)], &[double])),
        _ => Vec::new(),
    }
}

fn linear_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let (all, vectors) = (sized(floats(FLOATS)), vectors(floats(FLOATS)));
    let squares = || matrices().into_iter().filter(|it| it.columns == it.rows);
    let rows = match name {
        "Length" => each!(a in all => row(&[a.element()], &[a])),
        "Distance" => each!(a in all => row(&[a.element()], &[a, a])),
        "Normalize" => each!(t in all => row(&[t], &[t])),
        "Reflect" => each!(t in all => row(&[t], &[t, t])),
        "FaceForward" => each!(t in all => row(&[t], &[t, t, t])),
        "Refract" => each!(t in all => row(&[t], &[t, t, t.element()])),
        "Cross" => each!(t in floats(FLOATS) => row(&[t.times(3)], &[t.times(3); 2])),
        "Dot" => each!(a in vectors => row(&[a.element()], &[a, a])),
        "VectorTimesScalar" => each!(t in vectors => row(&[t], &[t, t.element()])),
        "MatrixTimesScalar" => each!(t in matrices() => row(&[t], &[t, t.element()])),
        "MatrixTimesVector" => {
            each!(m in matrices() => row(&[m.column()], &[m, m.times(m.columns)]))
        }
        "VectorTimesMatrix" => {
            each!(m in matrices() => row(&[m.times(m.columns)], &[m.column(), m]))
        }
        "MatrixTimesMatrix" => each!(t in matrices(), inner in 2..=4
            => row(&[t], &[t.matrix(inner, t.rows), t.matrix(t.columns, inner)])),
        "OuterProduct" => each!(t in matrices() => row(&[t], &[t.column(), t.times(t.columns)])),
        "Transpose" => each!(t in matrices() => row(&[t], &[t.matrix(t.rows, t.columns)])),
        "Determinant" => each!(m in squares() => row(&[m.element()], &[m])),
        "MatrixInverse" => each!(m in squares() => row(&[m], &[m])),
        _ => Vec::new(),
    };
    rows.into_iter().map(Row::mixed).collect()
}

/// The dot products of integers, and those that accumulate.
fn dot_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let halves = Ty::scalar(Kind::Float, 16).times(2);
    let (results, second_is_unsigned) = match name.strip_suffix("AccSat").unwrap_or(name) {
        "FDot2MixAcc32VALVE" => return vec![row(&[FLOAT], &[halves, halves, FLOAT]).mixed()],
        "FDot2MixAcc16VALVE" => {
            return vec![row(&[halves.element()], &[halves, halves, halves.element()]).mixed()];
        }
        "SDot" => (integers(INTEGERS), false),
        "SUDot" => (integers(INTEGERS), true),
        "UDot" => (scalars(&[Kind::Unsigned], INTEGERS), true),
        _ => return Vec::new(),
    };
    let of = |t: Ty, a: Ty| {
        let b = if second_is_unsigned { signs(a)[1] } else { a };
        row(
            &[t],
            &[a, b, t][..if name.ends_with("AccSat") { 3 } else { 2 }],
        )
    };
    let words = results.iter().copied().filter(|it| it.width == 32);
    [
        each!(&t in &results, a in vectors(results.clone()) => (a.width <= t.width).then(|| of(t, a))),
        each!(&t in &results, a in words.clone() => of(t, a).ending("PackedVectorFormat4x8Bit")),
    ]
    .concat()
}

fn composite_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let (all, vectors) = (sized(all_scalars()), vectors(all_scalars()));
    // Each composite with the type of a part, and the indexes of that part.
    let of_vectors = vectors
        .iter()
        .map(|&t| (t, t.element(), (t.rows - 1).to_string()));
    let of_matrices = matrices().into_iter().flat_map(|t| {
        let element = format!("1 {}", t.rows - 1);
        [
            (t, t.column(), (t.columns - 1).to_string()),
            (t, t.element(), element),
        ]
    });
    let parts: Vec<_> = of_vectors.chain(of_matrices).collect();
    match name {
        "CopyObject" => each!(t in [all, matrices()].concat() => row(&[t], &[t])),
        "Select" => [
            each!(t in all => row(&[t], &[BOOL.times(t.rows), t, t])),
            each!(t in [vectors, matrices()].concat() => row(&[t], &[BOOL, t, t])),
        ]
        .concat(),
        "CompositeExtract" => each!((t, part, at) in parts => row(&[part], &[t]).ending(&at)),
        "CompositeInsert" => each!((t, part, at) in parts => row(&[t], &[part, t]).ending(&at)),
        "CompositeConstruct" => [
            each!(&t in &vectors => row(&[t], &vec![t.element(); t.rows as usize])),
            each!(t in vectors => (t.rows > 2).then(|| row(&[t], &[t.element(), t.times(t.rows - 1)]))),
            each!(t in matrices() => row(&[t], &vec![t.column(); t.columns as usize])),
        ]
        .concat(),
        "VectorShuffle" => each!(t in vectors, (a, b) in [(2, 4), (4, 3), (3, 2)] => {
            let picks = [a + b - 1, 0, a, a - 1].map(|it| it.to_string());
            row(&[t], &[t.times(a), t.times(b)]).ending(picks[..t.rows as usize].join(" "))
        }),
        "VectorExtractDynamic" => each!(t in vectors, i in integers(INTEGERS)
            => row(&[t.element()], &[t, i]).drawing(1, Pool::Below(5))),
        "VectorInsertDynamic" => each!(t in vectors, i in integers(INTEGERS)
            => row(&[t], &[t, t.element(), i]).drawing(2, Pool::Below(5))),
        _ => Vec::new(),
    }
}

/// Atomics and subgroup operations.
fn shared_rows(name: &str, row: Maker<'_>) -> Vec<Row> {
    let atomic = |types: Vec<Ty>, count: usize| each!(t in types => row(&[t, t], &vec![t; count]).with_form(Form::Atomic));
    let grouped = |types: Vec<Ty>, operations: &[&'static str]| {
        each!(t in sized(types), &operation in operations
            => row(&[t], &[t]).mixed().with_form(Form::Subgroup(operation)))
    };
    let with_constant = |value: u32| {
        let rows = grouped(all_scalars(), &[""]).into_iter();
        rows.map(|it| it.ending(format!("%{value}_u32"))).collect()
    };
    let vote = |result: Ty, a: Ty| row(&[result], &[a]).with_form(Form::Subgroup(""));
    let combining = |types: Vec<Ty>| {
        let clustered = each!(it in grouped(types.clone(), &["ClusteredReduce"]), size in [1, 4, 8] => it.clone().ending(format!("%{size}_u32")));
        [
            grouped(types, &["Reduce", "InclusiveScan", "ExclusiveScan"]),
            clustered,
        ]
        .concat()
    };
    let ballot = UINT.times(4);
    let words = [integers(ATOMIC_INTEGERS), vec![FLOAT]].concat();
    match name.strip_prefix("GroupNonUniform").unwrap_or(name) {
        "AtomicLoad" => atomic(words, 1),
        "AtomicStore" | "AtomicExchange" => atomic(words, 2),
        "AtomicIIncrement" | "AtomicIDecrement" => atomic(integers(ATOMIC_INTEGERS), 1),
        "AtomicIAdd" | "AtomicISub" | "AtomicSMin" | "AtomicUMin" | "AtomicSMax" | "AtomicUMax"
        | "AtomicAnd" | "AtomicOr" | "AtomicXor" => atomic(integers(ATOMIC_INTEGERS), 2),
        "AtomicCompareExchange" => atomic(integers(ATOMIC_INTEGERS), 3),
        "AtomicFAddEXT" | "AtomicFMinEXT" | "AtomicFMaxEXT" => atomic(vec![FLOAT], 2),
        _ if !name.starts_with("GroupNonUniform") => Vec::new(),
        "IAdd" | "IMul" | "SMin" | "SMax" | "BitwiseAnd" | "BitwiseOr" | "BitwiseXor" => {
            combining(integers(INTEGERS))
        }
        "UMin" | "UMax" => combining(scalars(&[Kind::Unsigned], INTEGERS)),
        "FAdd" | "FMul" | "FMin" | "FMax" => combining(floats(FLOATS)),
        "LogicalAnd" | "LogicalOr" | "LogicalXor" => combining(vec![BOOL]),
        "RotateKHR" => {
            each!(it in grouped(all_scalars(), &[""]), end in ["%3_u32", "%1_u32 %4_u32"] => it.clone().ending(end))
        }
        "BroadcastFirst" => grouped(all_scalars(), &[""]),
        "Broadcast" | "ShuffleXor" | "QuadBroadcast" => with_constant(3),
        "ShuffleUp" | "ShuffleDown" | "QuadSwap" => with_constant(1),
        "Shuffle" => each!(t in sized(all_scalars())
            => row(&[t], &[t, UINT]).mixed().drawing(1, Pool::Below(8)).with_form(Form::Subgroup(""))),
        "All" | "Any" => vec![vote(BOOL, BOOL).mixed()],
        "AllEqual" => each!(a in sized(all_scalars()) => vote(BOOL, a).mixed()),
        "Ballot" => vec![vote(ballot, BOOL).mixed()],
        _ => Vec::new(),
    }
}

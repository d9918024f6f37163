//! Compute shaders over blocks with random layouts, the same for a seed on every machine.
//!
//! A shader has a **source**, which is a uniform, storage or push-constant block, and a **target**, which is a
//! storage block with members of the same types at other offsets. It reads parts of both into a plain array, and
//! stores and copies parts into the target. Every byte of both blocks starts with a value of its own, so a
//! wrong address shows, and so does a write to padding.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::stage::Inputs;

/// How many elements a runtime array gets.
const RUNTIME_LENGTH: u32 = 3;

/// What every Vulkan device has.
const MAX_PUSH_BYTES: u32 = 128;

/// A generated shader.
pub struct Layout {
    /// Its assembly text.
    pub text: String,
    /// The contents of its blocks.
    pub inputs: Inputs,
    /// The kind of its source, and the rules of its layout.
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rules {
    Std140,
    Std430,
    Scalar,
}

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Float,
    Int,
    Uint,
    Half,
}

impl Number {
    fn name(self) -> &'static str {
        ["float", "int", "uint", "half"][self as usize]
    }

    fn size(self) -> u32 {
        if self == Self::Half { 2 } else { 4 }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar(Number),
    Vector,
    Matrix,
    Array,
    RuntimeArray,
    Struct,
}

/// A type that has been declared.
#[derive(Clone)]
struct Type {
    id: String,
    kind: Kind,
    /// A struct's members, or else the one type of all its parts.
    parts: Vec<Type>,
    count: u32,
    size: u32,
    alignment: u32,
    /// The decorations that a member of this type needs for its matrices.
    matrix: Option<(&'static str, u32)>,
}

impl Type {
    fn part(&self, index: u32) -> &Self {
        &self.parts[if self.kind == Kind::Struct {
            index as usize
        } else {
            0
        }]
    }

    fn scalars(&self) -> u32 {
        let parts = (0..self.count).map(|index| self.part(index).scalars());
        parts.sum::<u32>().max(1)
    }
}

struct Generator {
    rng: Rng,
    rules: Rules,
    /// Whether offsets and strides may be larger than the rules need, and members out of order.
    is_explicit: bool,
    has_halves: bool,
    declared: BTreeSet<String>,
    decorations: String,
    globals: String,
    variables: String,
    code: String,
    ids: u32,
    /// How many words of the plain array have been written.
    written: u32,
}

/// The shader of a seed.
pub fn generate(seed: u64) -> Layout {
    let mut rng = Rng::with_seed(seed);
    let class = ["Uniform", "StorageBuffer", "PushConstant"][(seed % 3) as usize];
    let rules = [Rules::Std140, Rules::Std430, Rules::Scalar][(seed / 3 % 3) as usize];
    let (is_explicit, has_halves) = (rng.bool(), rng.u32(..8) == 0);
    loop {
        let mut generator = Generator {
            rng: rng.fork(),
            rules,
            is_explicit,
            has_halves,
            declared: BTreeSet::new(),
            decorations: String::new(),
            globals: String::new(),
            variables: String::new(),
            code: String::new(),
            ids: 0,
            written: 0,
        };
        if let Some((text, inputs)) = generator.shader(class) {
            let description = format!("{class}, {rules:?}");
            return Layout {
                text,
                inputs,
                description,
            };
        }
    }
}

/// Words that differ, and that are ordinary numbers as floats and as pairs of 16-bit floats.
fn contents(bytes: u32, salt: u32) -> Vec<u32> {
    let word = |index: u32| (0x4000 + salt + index) << 16 | (0x3000 + salt + index);
    (0..bytes.next_multiple_of(16) / 4).map(word).collect()
}

impl Generator {
    fn declare(&mut self, name: String, definition: &str) -> String {
        if self.declared.insert(name.clone()) {
            writeln!(self.globals, "%{name} = {definition}").unwrap();
        }
        format!("%{name}")
    }

    fn fresh(&mut self) -> String {
        self.ids += 1;
        format!("n{}", self.ids)
    }

    fn emit(&mut self, instruction: &str) -> String {
        let id = format!("%{}", self.fresh());
        writeln!(self.code, "{id} = {instruction}").unwrap();
        id
    }

    fn uint(&mut self, value: u32) -> String {
        self.declare(format!("c{value}"), &format!("OpConstant %uint {value}"))
    }

    fn pointer(&mut self, class: &str, id: &str) -> String {
        self.declare(
            format!("{class}_{}", &id[1..]),
            &format!("OpTypePointer {class} {id}"),
        )
    }

    /// Some multiple of `alignment`, or mostly zero.
    fn gap(&mut self, alignment: u32) -> u32 {
        match self.is_explicit && self.rng.u32(..3) == 0 {
            true => alignment * self.rng.u32(1..4),
            false => 0,
        }
    }

    fn aggregate_alignment(&self, alignment: u32) -> u32 {
        alignment.max(if self.rules == Rules::Std140 { 16 } else { 0 })
    }

    fn vector(&mut self, number: Number, count: u32) -> Type {
        let scalar = Type {
            id: format!("%{}", number.name()),
            kind: Kind::Scalar(number),
            parts: Vec::new(),
            count: 0,
            size: number.size(),
            alignment: number.size(),
            matrix: None,
        };
        if count == 1 {
            return scalar;
        }
        let definition = format!("OpTypeVector {} {count}", scalar.id);
        Type {
            id: self.declare(format!("{}{count}", number.name()), &definition),
            kind: Kind::Vector,
            count,
            size: count * scalar.size,
            alignment: match self.rules {
                Rules::Scalar => scalar.size,
                _ => count.next_power_of_two() * scalar.size,
            },
            parts: vec![scalar.clone()],
            ..scalar
        }
    }

    fn matrix(&mut self, number: Number) -> Type {
        let (columns, rows, is_row_major) =
            (self.rng.u32(2..=4), self.rng.u32(2..=4), self.rng.bool());
        let (lines, length) = if is_row_major {
            (rows, columns)
        } else {
            (columns, rows)
        };
        let (line, column) = (self.vector(number, length), self.vector(number, rows));
        let alignment = self.aggregate_alignment(line.alignment);
        let stride = line.size.next_multiple_of(alignment) + self.gap(alignment);
        let definition = format!("OpTypeMatrix {} {columns}", column.id);
        Type {
            id: self.declare(format!("{}{columns}x{rows}", number.name()), &definition),
            kind: Kind::Matrix,
            count: columns,
            size: lines * stride,
            alignment,
            matrix: Some((if is_row_major { "RowMajor" } else { "ColMajor" }, stride)),
            parts: vec![column],
        }
    }

    fn array(&mut self, element: Type, is_runtime: bool) -> Type {
        let count = if is_runtime {
            RUNTIME_LENGTH
        } else {
            self.rng.u32(1..=3)
        };
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = element.size.next_multiple_of(alignment) + self.gap(alignment);
        let definition = match is_runtime {
            true => format!("OpTypeRuntimeArray {}", element.id),
            false => format!("OpTypeArray {} {}", element.id, self.uint(count)),
        };
        let name = self.fresh();
        writeln!(self.decorations, "OpDecorate %{name} ArrayStride {stride}").unwrap();
        Type {
            id: self.declare(name, &definition),
            kind: if is_runtime {
                Kind::RuntimeArray
            } else {
                Kind::Array
            },
            count,
            size: count * stride,
            alignment,
            matrix: element.matrix,
            parts: vec![element],
        }
    }

    fn structure(&mut self, members: Vec<Type>) -> Type {
        let name = self.fresh();
        let mut order = Vec::from_iter(0..members.len());
        if self.is_explicit && self.rng.u32(..3) == 0 {
            let fixed = members
                .iter()
                .filter(|it| it.kind != Kind::RuntimeArray)
                .count();
            self.rng.shuffle(&mut order[..fixed]);
        }
        let mut end: u32 = 0;
        for index in order {
            let member = &members[index];
            let mut offset = end.next_multiple_of(member.alignment) + self.gap(member.alignment);
            // A vector needs only the alignment of its components, if it does not straddle 16 bytes.
            if member.kind == Kind::Vector {
                let relaxed = end.next_multiple_of(member.part(0).size);
                if self.is_explicit && relaxed % 16 + member.size <= 16 && self.rng.bool() {
                    offset = relaxed;
                }
            }
            let mut decorate = |what: &str| {
                writeln!(self.decorations, "OpMemberDecorate %{name} {index} {what}").unwrap();
            };
            decorate(&format!("Offset {offset}"));
            if let Some((majorness, stride)) = member.matrix {
                decorate(majorness);
                decorate(&format!("MatrixStride {stride}"));
            }
            end = offset + member.size;
        }
        let alignment = members.iter().map(|it| it.alignment).max().unwrap_or(1);
        let alignment = self.aggregate_alignment(alignment);
        let ids = Vec::from_iter(members.iter().map(|it| it.id.as_str())).join(" ");
        Type {
            id: self.declare(name, &format!("OpTypeStruct {ids}")),
            kind: Kind::Struct,
            count: members.len() as u32,
            size: end.next_multiple_of(alignment),
            alignment,
            matrix: None,
            parts: members,
        }
    }

    fn any_type(&mut self, depth: u32) -> Type {
        let number = match self.rng.u32(..6) {
            0 | 1 if self.has_halves => Number::Half,
            2 => Number::Int,
            3 => Number::Uint,
            _ => Number::Float,
        };
        match self.rng.u32(..if depth == 0 { 6 } else { 11 }) {
            0 | 1 => self.vector(number, 1),
            count @ 2..=4 => self.vector(number, count),
            5 | 6 => self.matrix(if number == Number::Half {
                number
            } else {
                Number::Float
            }),
            7 | 8 => {
                let element = self.any_type(depth - 1);
                self.array(element, false)
            }
            _ => {
                let members = self.members(3, depth - 1);
                self.structure(members)
            }
        }
    }

    fn members(&mut self, most: u32, depth: u32) -> Vec<Type> {
        (0..self.rng.u32(1..=most))
            .map(|_| self.any_type(depth))
            .collect()
    }

    /// Declares the variable `name` of a block.
    fn block(&mut self, name: &str, class: &str, binding: u32, members: Vec<Type>) -> Type {
        let block = self.structure(members);
        let pointer = self.pointer(class, &block.id);
        self.declare(name.into(), &format!("OpVariable {pointer} {class}"));
        writeln!(self.decorations, "OpDecorate {} Block", block.id).unwrap();
        if class != "PushConstant" {
            writeln!(self.decorations, "OpDecorate %{name} DescriptorSet 0").unwrap();
            writeln!(self.decorations, "OpDecorate %{name} Binding {binding}").unwrap();
        }
        block
    }

    /// A random path down from `ty`, of at least `least` steps, to a part that can be loaded at little cost.
    /// Each step says whether its index may be dynamic.
    fn path<'t>(&mut self, mut ty: &'t Type, least: usize) -> (Vec<(u32, bool)>, &'t Type) {
        let mut steps = Vec::new();
        while ty.count > 0
            && (steps.len() < least
                || ty.kind == Kind::RuntimeArray
                || ty.scalars() > 24
                || self.rng.u32(..5) < 3)
        {
            let index = self.rng.u32(..ty.count);
            steps.push((index, ty.kind != Kind::Struct));
            ty = ty.part(index);
        }
        (steps, ty)
    }

    /// A pointer to the end of a path. Some chains come in two pieces.
    fn chain(
        &mut self,
        (base, class, mut ty): (&str, &str, &Type),
        steps: &[(u32, bool)],
    ) -> String {
        let (mut base, mut indexes) = (base.to_owned(), String::new());
        for (at, &(index, may_vary)) in steps.iter().enumerate() {
            ty = ty.part(index);
            indexes += &match may_vary && self.rng.bool() {
                true => format!(" %{}{index}", ["dynamic", "signed"][self.rng.usize(..2)]),
                false => format!(" {}", self.uint(index)),
            };
            if at + 1 == steps.len() || self.rng.u32(..5) == 0 {
                let pointer = self.pointer(class, &ty.id);
                base = self.emit(&format!("OpAccessChain {pointer} {base}{indexes}"));
                indexes.clear();
            }
        }
        base
    }

    fn write_out(&mut self, word: &str) {
        let index = self.uint(self.written);
        let pointer = self.emit(&format!(
            "OpAccessChain %StorageBuffer_uint %plain %c0 {index}"
        ));
        writeln!(self.code, "OpStore {pointer} {word}").unwrap();
        self.written += 1;
    }

    /// Writes each scalar of a value to the plain array.
    fn show(&mut self, value: &str, ty: &Type) {
        let word = match ty.kind {
            Kind::Scalar(Number::Uint) => value.into(),
            Kind::Scalar(Number::Half) => {
                let wide = self.emit(&format!("OpFConvert %float {value}"));
                self.emit(&format!("OpBitcast %uint {wide}"))
            }
            Kind::Scalar(_) => self.emit(&format!("OpBitcast %uint {value}")),
            _ => {
                for index in 0..ty.count {
                    let part = ty.part(index);
                    let id = self.emit(&format!("OpCompositeExtract {} {value} {index}", part.id));
                    self.show(&id, part);
                }
                return;
            }
        };
        self.write_out(&word);
    }

    /// A value whose scalars all differ, and are unknown until the shader runs.
    fn construct(&mut self, ty: &Type) -> String {
        let Kind::Scalar(number) = ty.kind else {
            let parts = Vec::from_iter((0..ty.count).map(|index| self.construct(ty.part(index))));
            return self.emit(&format!(
                "OpCompositeConstruct {} {}",
                ty.id,
                parts.join(" ")
            ));
        };
        let constant = self.uint(self.ids % 1000);
        let sum = self.emit(&format!("OpIAdd %uint %dynamic1 {constant}"));
        match number {
            Number::Uint => sum,
            Number::Int => self.emit(&format!("OpBitcast %int {sum}")),
            _ => self.emit(&format!("OpConvertUToF {} {sum}", ty.id)),
        }
    }

    fn read(&mut self, place: (&str, &str, &Type)) {
        let (steps, part) = self.path(place.2, 1);
        let pointer = self.chain(place, &steps);
        let value = self.emit(&format!("OpLoad {} {pointer}", part.id));
        if part.count == 0 || self.rng.u32(..4) != 0 {
            return self.show(&value, part);
        }
        // By way of a local copy.
        let (local, pointer) = (
            format!("%{}", self.fresh()),
            self.pointer("Function", &part.id),
        );
        writeln!(self.variables, "{local} = OpVariable {pointer} Function").unwrap();
        writeln!(self.code, "OpStore {local} {value}").unwrap();
        let (steps, inner) = self.path(part, 1);
        let pointer = self.chain((&local, "Function", part), &steps);
        let value = self.emit(&format!("OpLoad {} {pointer}", inner.id));
        self.show(&value, inner);
    }

    fn act(&mut self, source: (&str, &str, &Type), target: (&str, &str, &Type)) {
        match self.rng.u32(..10) {
            0..=2 => self.read(source),
            3 => self.read(target),
            4..=6 => {
                let (steps, part) = self.path(target.2, 1);
                let (value, pointer) = (self.construct(part), self.chain(target, &steps));
                writeln!(self.code, "OpStore {pointer} {value}").unwrap();
            }
            action => {
                let (steps, part) = self.path(source.2, 1);
                let (from, to) = (self.chain(source, &steps), self.chain(target, &steps));
                if action == 7 {
                    writeln!(self.code, "OpCopyMemory {to} {from}").unwrap();
                } else {
                    let value = self.emit(&format!("OpLoad {} {from}", part.id));
                    writeln!(self.code, "OpStore {to} {value}").unwrap();
                }
            }
        }
    }

    /// `None` if the blocks have come out too large.
    fn shader(&mut self, class: &str) -> Option<(String, Inputs)> {
        self.declare("uint".into(), "OpTypeInt 32 0");
        self.declare("int".into(), "OpTypeInt 32 1");
        self.declare("float".into(), "OpTypeFloat 32");
        let mut head = String::new();
        if self.has_halves {
            self.declare("half".into(), "OpTypeFloat 16");
            head += "OpCapability Float16\nOpCapability UniformAndStorageBuffer16BitAccess\n";
            head += "OpCapability StoragePushConstant16";
        }
        self.pointer("StorageBuffer", "%uint");
        self.uint(0);

        let mut members = self.members(4, 3);
        let shared = members.len();
        if self.rng.u32(..3) == 0 {
            let element = self.any_type(2);
            members.push(self.array(element, true));
        }
        let in_source = if class == "StorageBuffer" {
            members.len()
        } else {
            shared
        };
        let source = self.block("source", class, 0, members[..in_source].to_vec());
        let target = self.block("target", "StorageBuffer", 1, members);
        let limit = if class == "PushConstant" {
            MAX_PUSH_BYTES
        } else {
            2048
        };
        if source.size > limit || target.size > 2048 {
            return None;
        }
        if class == "StorageBuffer" && self.rng.bool() {
            for index in 0..source.count {
                writeln!(
                    self.decorations,
                    "OpMemberDecorate {} {index} NonWritable",
                    source.id
                )
                .unwrap();
            }
        }

        // The plain array starts with the dynamic indexes.
        for index in 0..4 {
            let constant = self.uint(index);
            let pointer = self.emit(&format!(
                "OpAccessChain %StorageBuffer_uint %plain %c0 {constant}"
            ));
            writeln!(self.code, "%dynamic{index} = OpLoad %uint {pointer}").unwrap();
            writeln!(self.code, "%signed{index} = OpBitcast %int %dynamic{index}").unwrap();
        }
        self.written = 4;
        self.read(("%source", class, &source));
        for _ in 0..8 {
            self.act(
                ("%source", class, &source),
                ("%target", "StorageBuffer", &target),
            );
        }
        if target.parts[target.parts.len() - 1].kind == Kind::RuntimeArray {
            let length = self.emit(&format!("OpArrayLength %uint %target {shared}"));
            self.write_out(&length);
        }
        if source.scalars() <= 24 && in_source == shared && self.rng.bool() {
            let whole = self.emit(&format!("OpLoad {} %source", source.id));
            self.show(&whole, &source);
        }

        let mut plain = vec![0; self.written as usize];
        plain[..4].copy_from_slice(&[0, 1, 2, 3]);
        let buffers = [
            contents(source.size, 0),
            contents(target.size, 0x400),
            plain,
        ];
        let inputs = Inputs {
            push_constants: Some(buffers[0].clone()),
            buffers: (0..).map(|binding| (0, binding)).zip(buffers).collect(),
            ..Inputs::default()
        };
        let Self {
            decorations,
            globals,
            variables,
            code,
            ..
        } = self;
        let text = format!(
            "OpCapability Shader
             {head}
             OpMemoryModel Logical GLSL450
             OpEntryPoint GLCompute %main \"main\"
             OpExecutionMode %main LocalSize 1 1 1
             OpDecorate %words ArrayStride 4
             OpMemberDecorate %plain_block 0 Offset 0
             OpDecorate %plain_block Block
             OpDecorate %plain DescriptorSet 0
             OpDecorate %plain Binding 2
             {decorations}{globals}
             %words = OpTypeRuntimeArray %uint
             %plain_block = OpTypeStruct %words
             %plain_pointer = OpTypePointer StorageBuffer %plain_block
             %plain = OpVariable %plain_pointer StorageBuffer
             %void = OpTypeVoid
             %action = OpTypeFunction %void
             %main = OpFunction %void None %action
             %entry = OpLabel
             {variables}{code}
             OpReturn
             OpFunctionEnd"
        );
        Some((text, inputs))
    }
}

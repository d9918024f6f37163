//! Builds the module of a batch, by writing assembly text and assembling it.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Context, Result};

use super::{Batch, Entry, Mode, Operand, Record, consumer};
use crate::matrix::rows::{Form, Row};
use crate::matrix::values::{FLOAT, Kind, Pool, Ty, UINT, Value};
use crate::validator::{Flags, Validator};

/// The first version in which `OpSelect` takes any composite, and `OpSpecConstantOp` takes `UConvert`.
const SPIRV_1_4: u32 = 0x1_0400;

/// A module, and the `SpecId` and bits of each constant that its host sets.
type Shader = (Vec<u32>, Vec<(u32, u32)>);

impl Batch {
    /// The shader of the rows at `indexes`, and the specialization constants that its host sets.
    pub fn shader(&self, indexes: &[usize], validator: &Validator) -> Result<Shader> {
        self.write(indexes, false, validator)
    }

    /// The reference shader, which has all rows and runs directly on lavapipe. It has plain instructions in
    /// place of `OpSpecConstantOp` and of Valve's dot products, since lavapipe crashes on some of those.
    pub fn reference(&self, validator: &Validator) -> Result<Shader> {
        self.write(&Vec::from_iter(0..self.entries.len()), true, validator)
    }

    /// Whether the [reference](Self::reference) replaces no instruction, and so is the same as the shader of
    /// all rows.
    pub fn is_own_reference(&self) -> bool {
        self.mode != Mode::SpecConstantOp
            && !self.entries.iter().any(|it| it.row.name.ends_with("VALVE"))
    }

    fn write(
        &self,
        indexes: &[usize],
        is_reference: bool,
        validator: &Validator,
    ) -> Result<Shader> {
        let mut writer = Writer {
            batch: self,
            is_reference,
            declared: BTreeSet::new(),
            decorations: String::new(),
            globals: String::new(),
            variables: String::new(),
            code: String::new(),
            settings: Vec::new(),
            ids: 0,
        };
        indexes
            .iter()
            .for_each(|&index| writer.entry(&self.entries[index]));
        let text = writer.finish(indexes);
        let mut words = validator
            .assemble(&text)
            .context("the matrix does not assemble")?;
        words[1] = SPIRV_1_4;
        (validator.validate(&words, Flags::STRICT)).context("the matrix is not valid")?;
        Ok((words, writer.settings))
    }

    /// The `SpecId` of a value of the operands at `position`, and the values of a pool that has it.
    fn spec_id(&self, position: usize, value: Value) -> (u32, &[Value]) {
        let pools = self.operands.iter().enumerate();
        let mut matching = pools.filter(|it| it.1.0.0 == position);
        let found = matching.find_map(|(pool, (_, (_, values)))| {
            let index = values.iter().position(|&it| it == value)?;
            Some(((pool * Pool::MAX + index) as u32, &values[..]))
        });
        found.expect("the value comes from a pool")
    }
}

/// Writes the assembly text of a batch.
struct Writer<'b> {
    batch: &'b Batch,
    /// Whether it writes the [reference](Batch::reference).
    is_reference: bool,
    /// The global ids that have been declared. Each name describes its definition, so each is declared only
    /// once.
    declared: BTreeSet<String>,
    decorations: String,
    globals: String,
    variables: String,
    code: String,
    settings: Vec<(u32, u32)>,
    ids: u32,
}

impl Writer<'_> {
    /// The id `name`, which `define` declares at its first use.
    fn global(&mut self, name: String, define: impl FnOnce(&mut Self) -> String) -> String {
        if self.declared.insert(name.clone()) {
            let definition = define(self);
            writeln!(self.globals, "%{name} = {definition}").unwrap();
        }
        format!("%{name}")
    }

    fn fresh(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn emit(&mut self, opcode: &str, ty: &str, operands: &str) -> String {
        let id = format!("%v{}", self.fresh());
        writeln!(self.code, "{id} = {opcode} {ty} {operands}").unwrap();
        id
    }

    fn ty(&mut self, ty: Ty) -> String {
        self.global(ty.to_string(), |this| match ty.kind {
            _ if ty.columns > 1 => format!("OpTypeMatrix {} {}", this.ty(ty.column()), ty.columns),
            _ if ty.rows > 1 => format!("OpTypeVector {} {}", this.ty(ty.element()), ty.rows),
            Kind::Bool => "OpTypeBool".into(),
            Kind::Float => format!("OpTypeFloat {}", ty.width),
            kind => format!("OpTypeInt {} {}", ty.width, u8::from(kind == Kind::Signed)),
        })
    }

    fn pointer(&mut self, class: &str, ty: Ty) -> String {
        self.global(format!("{class}_{ty}"), |this| {
            format!("OpTypePointer {class} {}", this.ty(ty))
        })
    }

    /// The definition of a constant. `prefix` is `Op` or `OpSpec`.
    fn literal(&mut self, prefix: &str, Value { ty, bits }: Value) -> String {
        let name = self.ty(ty);
        match (ty.kind, ty.width) {
            (Kind::Bool, _) => format!(
                "{prefix}Constant{} {name}",
                ["False", "True"][bits as usize]
            ),
            (_, 64) => format!("{prefix}Constant {name} !{} !{}", bits as u32, bits >> 32),
            // A narrow signed literal has its sign in all the other bits of its word.
            (Kind::Signed, _) => format!(
                "{prefix}Constant {name} !{}",
                Value { ty, bits }.signed() as u32
            ),
            _ => format!("{prefix}Constant {name} !{bits}"),
        }
    }

    fn constant(&mut self, value: Value) -> String {
        self.global(format!("{}_{}", value.bits, value.ty), |this| {
            this.literal("Op", value)
        })
    }

    fn uint(&mut self, value: usize) -> String {
        self.constant(Value {
            ty: UINT,
            bits: value as u64,
        })
    }

    fn uints(&mut self, value: usize, count: u32) -> String {
        let scalar = self.uint(value);
        if count == 1 {
            return scalar;
        }
        let ty = UINT.times(count);
        self.global(format!("{value}_{ty}"), |this| {
            let parts = vec![scalar; count as usize].join(" ");
            format!("OpConstantComposite {} {parts}", this.ty(ty))
        })
    }

    fn spec_constant(&mut self, position: usize, value: Value) -> String {
        let name = format!("spec{position}_{}_{}", value.bits, value.ty);
        self.global(name.clone(), |this| {
            // The id and the default depend only on the value, so that they are the same for any choice of rows.
            let (index, values) = this.batch.spec_id(position, value);
            writeln!(this.decorations, "OpDecorate %{name} SpecId {index}").unwrap();
            let can_be_set =
                value.ty.width == 32 && (!value.is_float() || value.float().is_normal());
            if !can_be_set || value.is_subnormal() || (index as usize + position).is_multiple_of(2)
            {
                return this.literal("OpSpec", value);
            }
            this.settings.push((index, value.bits as u32));
            let other = values.iter().find(|it| it.bits != value.bits);
            this.literal("OpSpec", *other.expect("a pool has two values"))
        })
    }

    fn member(&mut self, buffer: &str, index: usize, ty: Ty) -> String {
        let (pointer, zero, index) = (
            self.pointer("StorageBuffer", ty),
            self.uint(0),
            self.uint(index),
        );
        self.emit(
            "OpAccessChain",
            &pointer,
            &format!("%{buffer} {zero} %case {index}"),
        )
    }

    fn operand(&mut self, operand: Operand, case: usize) -> String {
        let (batch, (position, ty, pool)) = (self.batch, operand);
        if batch.mode == Mode::Loaded {
            let first = batch.operands[&operand].0;
            if self.declared.insert(format!("operand{first}")) {
                self.load(first, ty);
            }
            return format!("%operand{first}");
        }
        let prefix = if batch.mode == Mode::Constant {
            "Op"
        } else {
            "OpSpec"
        };
        let mut parts = Vec::from_iter((0..ty.count()).map(|component| {
            let value = batch.value((position, ty, pool), component, case);
            match batch.mode {
                Mode::Constant => self.constant(value),
                _ => self.spec_constant(position, value),
            }
        }));
        for (whole, count) in [(ty.column(), ty.rows), (ty, ty.columns)] {
            if count > 1 {
                let compose = |parts: &[String]| {
                    let name = format!("composite{}", self.fresh());
                    self.global(name, |this| {
                        format!(
                            "{prefix}ConstantComposite {} {}",
                            this.ty(whole),
                            parts.join(" ")
                        )
                    })
                };
                parts = parts.chunks(count as usize).map(compose).collect();
            }
        }
        parts.remove(0)
    }

    fn load(&mut self, first: usize, ty: Ty) {
        let (stored, name) = (ty.column().stored(), self.ty(ty));
        let columns = Vec::from_iter((first..first + ty.columns as usize).map(|index| {
            let (pointer, stored) = (self.member("input", index, stored), self.ty(stored));
            self.emit("OpLoad", &stored, &pointer)
        }));
        let definition = match ty.kind {
            Kind::Bool => format!(
                "OpINotEqual {name} {} {}",
                columns[0],
                self.uints(0, ty.rows)
            ),
            _ if ty.columns > 1 => format!("OpCompositeConstruct {name} {}", columns.join(" ")),
            _ => format!("OpCopyObject {name} {}", columns[0]),
        };
        writeln!(self.code, "%operand{first} = {definition}").unwrap();
    }

    fn entry(&mut self, Entry { row, case, members }: &Entry) {
        let operands = row.operands.iter().enumerate();
        let operands =
            Vec::from_iter(operands.map(|(at, it)| self.operand((at, it.0, it.1), *case)));
        for copy in 0..2 {
            let results = self.compute(row, &operands, members.last().expect("it has a result")[0]);
            for ((value, &ty), members) in results.iter().zip(&row.results).zip(members) {
                for column in 0..ty.columns as usize {
                    let (mut value, mut part) = (value.clone(), ty.column());
                    if ty.columns > 1 {
                        let name = self.ty(part);
                        value =
                            self.emit("OpCompositeExtract", &name, &format!("{value} {column}"));
                    }
                    if copy == 1 {
                        let opcode;
                        (opcode, part) = consumer(part);
                        let name = self.ty(part);
                        value = self.emit(opcode, &name, &value);
                    }
                    self.store(members[copy] + column, part, value);
                }
            }
        }
    }

    fn store(&mut self, index: usize, ty: Ty, mut value: String) {
        if ty.kind == Kind::Bool {
            let (one, zero, name) = (
                self.uints(1, ty.rows),
                self.uints(0, ty.rows),
                self.ty(ty.stored()),
            );
            value = self.emit("OpSelect", &name, &format!("{value} {one} {zero}"));
        }
        let pointer = self.member("output", index, ty.stored());
        writeln!(self.code, "OpStore {pointer} {value}").unwrap();
    }

    /// The results of the row's instruction. An atomic works on the member `memory` of the output.
    fn compute(&mut self, row: &Row, operands: &[String], memory: usize) -> Vec<String> {
        let types = Vec::from_iter(row.results.iter().map(|&it| self.ty(it)));
        let list = format!("{} {}", operands.join(" "), row.suffix);
        // The constants that a suffix may name, and the scopes.
        let [relaxed, device, subgroup, _, _] = [0, 1, 3, 4, 8].map(|it| self.uint(it));
        let instruction = |this: &mut Self, ty: &str, list: &str| match row.name.strip_prefix("Op")
        {
            Some(name) if this.batch.mode == Mode::SpecConstantOp && !this.is_reference => {
                let id = format!("derived{}", this.fresh());
                this.global(id, |_| format!("OpSpecConstantOp {ty} {name} {list}"))
            }
            Some(_) => this.emit(&row.name, ty, list),
            None => this.emit("OpExtInst", ty, &format!("%glsl {} {list}", row.name)),
        };
        match (row.form, &row.results[..]) {
            _ if self.is_reference && row.name.ends_with("VALVE") => {
                vec![self.written_out_dot(operands, row.results[0])]
            }
            (Form::Subgroup(operation), _) => {
                vec![instruction(
                    self,
                    &types[0],
                    &format!("{subgroup} {operation} {list}"),
                )]
            }
            (Form::Atomic, _) => {
                let pointer = self.member("output", memory, row.results[1]);
                writeln!(self.code, "OpStore {pointer} {}", operands[0]).unwrap();
                let semantics = vec![relaxed; if operands.len() == 3 { 2 } else { 1 }];
                // The comparator is the second operand, so that the cases combine each comparator with each
                // value of the memory.
                let values = Vec::from_iter(operands[1..].iter().rev().cloned());
                let list = format!(
                    "{pointer} {device} {}",
                    [semantics, values].concat().join(" ")
                );
                let old = if row.name == "OpAtomicStore" {
                    writeln!(self.code, "OpAtomicStore {list}").unwrap();
                    operands[0].clone()
                } else {
                    instruction(self, &types[0], &list)
                };
                vec![old, self.emit("OpLoad", &types[1], &pointer)]
            }
            (Form::Pointer, _) => {
                let (pointer, id) = (self.pointer("Function", row.results[1]), self.fresh());
                writeln!(self.variables, "%v{id} = OpVariable {pointer} Function").unwrap();
                let first = instruction(self, &types[0], &format!("{list} %v{id}"));
                vec![first, self.emit("OpLoad", &types[1], &format!("%v{id}"))]
            }
            (Form::Plain, [first, second]) => {
                let pair = self.global(format!("pair_{first}_{second}"), |_| {
                    format!("OpTypeStruct {}", types.join(" "))
                });
                let both = instruction(self, &pair, &list);
                let part = |at: usize| {
                    self.emit("OpCompositeExtract", &types[at], &format!("{both} {at}"))
                };
                (0..2).map(part).collect()
            }
            (Form::Plain, _) => vec![instruction(self, &types[0], &list)],
        }
    }

    /// Adds the products of two pairs of 16-bit floats to the third operand, which has the type `result`.
    fn written_out_dot(&mut self, operands: &[String], result: Ty) -> String {
        let (half, float, name) = (
            self.ty(Ty::scalar(Kind::Float, 16)),
            self.ty(FLOAT),
            self.ty(result),
        );
        let resize = if result == FLOAT {
            "OpCopyObject"
        } else {
            "OpFConvert"
        };
        let mut sum = self.emit(resize, &float, &operands[2]);
        for index in 0..2 {
            let factors = [0, 1].map(|at| {
                let factor = self.emit(
                    "OpCompositeExtract",
                    &half,
                    &format!("{} {index}", operands[at]),
                );
                self.emit("OpFConvert", &float, &factor)
            });
            let product = self.emit("OpFMul", &float, &factors.join(" "));
            sum = self.emit("OpFAdd", &float, &format!("{sum} {product}"));
        }
        self.emit(resize, &name, &sum)
    }

    /// Declares a buffer. It has the members of every row, so that all choices of rows have one layout.
    fn buffer(&mut self, name: &str, binding: u32, record: &Record) {
        let members = Vec::from_iter(record.members.iter().map(|it| self.ty(it.0)));
        for (index, (_, offset)) in record.members.iter().enumerate() {
            writeln!(
                self.decorations,
                "OpMemberDecorate %{name}_case {index} Offset {offset}"
            )
            .unwrap();
        }
        self.decorations += &format!(
            "OpDecorate %{name}_cases ArrayStride {}
             OpMemberDecorate %{name}_block 0 Offset 0
             OpDecorate %{name}_block Block
             OpDecorate %{name} DescriptorSet 0
             OpDecorate %{name} Binding {binding}\n",
            record.stride()
        );
        self.globals += &format!(
            "%{name}_case = OpTypeStruct {}
             %{name}_cases = OpTypeRuntimeArray %{name}_case
             %{name}_block = OpTypeStruct %{name}_cases
             %{name}_pointer = OpTypePointer StorageBuffer %{name}_block
             %{name} = OpVariable %{name}_pointer StorageBuffer\n",
            members.join(" ")
        );
    }

    fn finish(&mut self, indexes: &[usize]) -> String {
        let batch = self.batch;
        self.buffer("output", 1, &batch.output);
        let mut interface = "%id %output";
        if batch.mode == Mode::Loaded {
            self.buffer("input", 0, &batch.input);
            self.decorations += "OpMemberDecorate %input_block 0 NonWritable\n";
            interface = "%id %output %input";
        }
        let (uint, ids) = (self.ty(UINT), self.ty(UINT.times(3)));
        let pointer = self.pointer("Input", UINT.times(3));
        let has = |name: &str| self.declared.contains(name);
        let has_row = |name: &str| indexes.iter().any(|&it| batch.row(it).name.contains(name));
        let has_longs = has("i64") || has("u64");
        let needs = [
            (has_longs, "Int64"),
            (has_longs && has_row("Atomic"), "Int64Atomics"),
            (has("f64"), "Float64"),
            (has("f16"), "Float16 StorageBuffer16BitAccess"),
            (has("i16") || has("u16"), "Int16 StorageBuffer16BitAccess"),
            (has("i8") || has("u8"), "Int8 StorageBuffer8BitAccess"),
            (
                has_row("SDot") || has_row("UDot"),
                "DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked",
            ),
            (
                has_row("VALVE"),
                "DotProductFloat16AccFloat32VALVE DotProductFloat16AccFloat16VALVE",
            ),
            (has_row("AtomicFM"), "AtomicFloat32MinMaxEXT"),
            (batch.lanes > 1, "GroupNonUniformClustered"),
            (has_row("Rotate"), "GroupNonUniformRotateKHR"),
            (has_row("AtomicFAdd"), "AtomicFloat32AddEXT"),
            (
                batch.lanes > 1,
                "GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot",
            ),
            (
                batch.lanes > 1,
                "GroupNonUniformShuffle GroupNonUniformShuffleRelative",
            ),
            (has_row("Quad"), "GroupNonUniformQuad"),
        ];
        let capabilities = needs
            .iter()
            .filter(|it| it.0)
            .flat_map(|it| it.1.split(' '));
        let mut head: String = capabilities
            .map(|it| format!("OpCapability {it}\n"))
            .collect();
        for (capability, extension) in [
            ("AtomicFloat32Add", "EXT_shader_atomic_float_add"),
            ("AtomicFloat32MinMax", "EXT_shader_atomic_float_min_max"),
            ("8BitAccess", "KHR_8bit_storage"),
            ("DotProductInput", "KHR_integer_dot_product"),
            ("VALVE", "VALVE_mixed_float_dot_product"),
            ("Rotate", "KHR_subgroup_rotate"),
        ] {
            if head.contains(capability) {
                head += &format!("OpExtension \"SPV_{extension}\"\n");
            }
        }
        // lavapipe compiles an access much faster if it knows that all invocations use the same address.
        let built_in = if batch.lanes > 1 {
            "GlobalInvocationId"
        } else {
            "WorkgroupId"
        };
        format!(
            "OpCapability Shader
             {head}
             %glsl = OpExtInstImport \"GLSL.std.450\"
             OpMemoryModel Logical GLSL450
             OpEntryPoint GLCompute %main \"main\" {interface}
             OpExecutionMode %main LocalSize {} 1 1
             OpDecorate %id BuiltIn {built_in}
             {}{}
             %id = OpVariable {pointer} Input
             %void = OpTypeVoid
             %action = OpTypeFunction %void
             %main = OpFunction %void None %action
             %entry = OpLabel
             {}
             %ids = OpLoad {ids} %id
             %case = OpCompositeExtract {uint} %ids 0
             {}
             OpReturn
             OpFunctionEnd",
            batch.lanes, self.decorations, self.globals, self.variables, self.code
        )
    }
}

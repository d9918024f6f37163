//! Random loads, stores and copies, and the shader around them.

use std::fmt::Write;

use super::{Generator, Kind, MAX_PUSH_BYTES, Number, Type};
use crate::stage::Inputs;

/// Initial contents for a block. The words are distinct, and each is an ordinary number, both as a 32-bit
/// float and as a pair of 16-bit floats.
fn contents(bytes: u32, salt: u32) -> Vec<u32> {
    let word = |index: u32| (0x4000 + salt + index) << 16 | (0x3000 + salt + index);
    (0..bytes.next_multiple_of(16) / 4).map(word).collect()
}

impl Generator {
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

    /// Emits a pointer to the end of a path. Sometimes the access chain is split into two instructions.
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
            Kind::Scalar(Number::Short | Number::Sbyte) => {
                self.emit(&format!("OpSConvert %uint {value}"))
            }
            Kind::Scalar(Number::Ushort | Number::Byte) => {
                self.emit(&format!("OpUConvert %uint {value}"))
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
            Number::Float | Number::Half => self.emit(&format!("OpConvertUToF {} {sum}", ty.id)),
            _ => self.emit(&format!("OpSConvert {} {sum}", ty.id)),
        }
    }

    fn read(&mut self, place: (&str, &str, &Type)) {
        let (steps, part) = self.path(place.2, 1);
        let pointer = self.chain(place, &steps);
        let value = self.emit(&format!("OpLoad {} {pointer}", part.id));
        if part.count == 0 || self.rng.u32(..4) != 0 {
            return self.show(&value, part);
        }
        // Go through a local copy of the value.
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

    /// Generates a shader whose source block has the storage class `class`. Returns `None` if the random
    /// blocks are too large.
    pub(super) fn shader(&mut self, class: &str) -> Option<(String, Inputs)> {
        self.declare("uint".into(), "OpTypeInt 32 0");
        self.declare("int".into(), "OpTypeInt 32 1");
        self.declare("float".into(), "OpTypeFloat 32");
        let mut head = String::new();
        if self.has_halves {
            self.declare("half".into(), "OpTypeFloat 16");
            head += "OpCapability Float16\n";
        }
        if self.has_narrow_integers {
            for (name, operands) in [
                ("short", "16 1"),
                ("ushort", "16 0"),
                ("sbyte", "8 1"),
                ("byte", "8 0"),
            ] {
                self.declare(name.into(), &format!("OpTypeInt {operands}"));
            }
            head += "OpCapability Int8\nOpCapability Int16\nOpCapability StoragePushConstant8\n";
            head += "OpCapability UniformAndStorageBuffer8BitAccess\n";
        }
        if self.has_halves || self.has_narrow_integers {
            head += "OpCapability UniformAndStorageBuffer16BitAccess\nOpCapability StoragePushConstant16\n";
            head += "OpExtension \"SPV_KHR_8bit_storage\"";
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

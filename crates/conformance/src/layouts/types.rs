//! Random types, laid out by the rules of the shader.

use std::fmt::Write;

use super::{Generator, Kind, Number, RUNTIME_LENGTH, Rules, Type};

impl Generator {
    /// A random number of padding bytes: usually zero, and otherwise a multiple of `alignment`.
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

    pub(super) fn array(&mut self, element: Type, is_runtime: bool) -> Type {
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

    pub(super) fn any_type(&mut self, depth: u32) -> Type {
        let number = match self.rng.u32(..6) {
            0 | 1 if self.has_halves => Number::Half,
            2..=4 if self.has_narrow_integers => {
                [Number::Short, Number::Ushort, Number::Sbyte, Number::Byte][self.rng.usize(..4)]
            }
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

    pub(super) fn members(&mut self, most: u32, depth: u32) -> Vec<Type> {
        (0..self.rng.u32(1..=most))
            .map(|_| self.any_type(depth))
            .collect()
    }

    /// Declares the variable `name` of a block.
    pub(super) fn block(
        &mut self,
        name: &str,
        class: &str,
        binding: u32,
        members: Vec<Type>,
    ) -> Type {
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
}

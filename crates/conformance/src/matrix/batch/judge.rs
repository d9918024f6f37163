//! Compares the output of a translated batch with the output of the original.

use super::{Batch, Entry, Mode, consumer};
use crate::matrix::rows::Row;
use crate::matrix::values::{Kind, Ty, Value};

/// The type as which the value of a consumer is compared. The bits of a float count as that float.
fn consumed_type(ty: Ty) -> Ty {
    match consumer(ty) {
        ("OpBitcast", _) => ty,
        (_, other) => other,
    }
}

/// Decodes one component of the type `ty` from `bytes`.
fn read(bytes: &[u8], ty: Ty) -> Value {
    let mut bits = [0; 8];
    bits[..bytes.len()].copy_from_slice(bytes);
    Value {
        ty: ty.element(),
        bits: u64::from_le_bytes(bits),
    }
}

/// Changes `value`, a result of `row`, into a value that is slightly wrong. It is used to test that the
/// comparison notices errors.
fn planted(row: &Row, value: Value) -> Value {
    if !value.is_float() {
        // A packed field may be rounded in either direction.
        let bit = if row.name.starts_with("Pack") { 4 } else { 1 };
        return Value {
            bits: value.bits ^ bit,
            ..value
        };
    }
    // Vulkan asks little of 16-bit floats, and a packed word that is converted shows only its highest field.
    let is_coarse = row.has_width(16) || row.name.starts_with("Pack");
    let share = if is_coarse { 0.5 } else { 0.01 };
    let float = value.float();
    Value::of_float(
        value.ty,
        float - share * float.abs().max(1.0).copysign(float),
    )
}

impl Batch {
    /// Describes the first wrong value that the row at `index` has in `found`, if there is one.
    pub fn first_fault(&self, index: usize, expected: &[u32], found: &[u32]) -> Option<String> {
        let Entry { row, case, members } = &self.entries[index];
        let outputs = [expected, found].map(bytemuck::cast_slice::<u32, u8>);
        let stride = self.output.stride();
        let last =
            self.output.members[members.last()?[1] + row.results.last()?.columns as usize - 1];
        let all = self.output.members[members[0][0]].1
            ..last.1 + (last.0.rows * last.0.width / 8) as usize;
        for at in 0..self.cases() {
            let outputs = outputs.map(|it| &it[at * stride..]);
            if outputs[0][all.clone()] == outputs[1][all.clone()]
                || self.is_outside_subgroup(row, at)
            {
                continue;
            }
            let case = if self.mode == Mode::Loaded { at } else { *case };
            for (&ty, &[plain, consumed]) in row.results.iter().zip(members) {
                for (first, read_as) in [(plain, ty), (consumed, consumed_type(ty))] {
                    for component in 0..ty.count() {
                        let place = self.output.place(0, first, component);
                        let values = outputs.map(|bytes| read(&bytes[place.clone()], read_as));
                        if values[0] == values[1] {
                            continue;
                        }
                        let operands = self.operands_of(row, case, component);
                        if !self.is_excused(row, (case, component), &operands, ty, values) {
                            let what = if first == plain { "result" } else { "consumer" };
                            let [expected, found] = values;
                            return Some(format!(
                                "of {operands:?}, component {component} of the {what} is {found:?}, not {expected:?}"
                            ));
                        }
                    }
                }
            }
        }
        None
    }

    /// Whether [`first_fault`](Self::first_fault) would notice a wrong value in each result of the row at `index`,
    /// and in each consumer. It would not if the result were undefined in all cases, or its precision too loose.
    pub fn is_sensitive(&self, index: usize, expected: &[u32]) -> bool {
        let Entry { row, members, .. } = &self.entries[index];
        let mut places = (row.results.iter().zip(members))
            .flat_map(|(&ty, &[plain, consumed])| [(plain, ty), (consumed, consumed_type(ty))]);
        let mut found = expected.to_vec();
        places.all(|(first, ty)| {
            found.copy_from_slice(expected);
            for case in 0..self.cases() {
                let place = self.output.place(case, first, ty.count() - 1);
                let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut found)[place];
                let wrong = planted(row, read(bytes, ty)).bits.to_le_bytes();
                bytes.copy_from_slice(&wrong[..bytes.len()]);
            }
            self.first_fault(index, expected, &found).is_some()
        })
    }

    /// Whether the row reads from an invocation that does not exist.
    fn is_outside_subgroup(&self, row: &Row, case: usize) -> bool {
        row.name.ends_with("ShuffleUp") && case.is_multiple_of(self.lanes)
            || row.name.ends_with("ShuffleDown") && case % self.lanes == self.lanes - 1
    }

    fn is_excused(
        &self,
        row: &Row,
        (case, component): (usize, u32),
        operands: &[Value],
        ty: Ty,
        values: [Value; 2],
    ) -> bool {
        let first = case - case % self.lanes;
        let is_defined = |case| row.is_defined(&self.operands_of(row, case, component));
        if !row.is_defined(operands)
            || self.mode == Mode::Loaded && !(first..first + self.lanes).all(is_defined)
        {
            return true;
        }
        // Vulkan may ignore the sign of a zero, and an override of WGSL cannot keep it.
        let is_negative_zero = |it: &Value| it.is_float() && it.float().to_bits() == 1 << 63;
        if self.mode == Mode::Specialized
            && matches!(row.name.as_str(), "OpBitcast" | "PackHalf2x16")
            && operands.iter().any(is_negative_zero)
        {
            return true;
        }
        if ty.kind != Kind::Float && values[0].is_float() {
            // The consumer of an integer may round in either direction.
            let [expected, found] = values.map(Value::float);
            let slack = if row.name.starts_with("Pack") {
                f64::from(1 << 25)
            } else {
                0.0
            };
            return (expected - found).abs() <= slack + f64::from(f32::EPSILON) * expected.abs();
        }
        row.is_within_precision(operands, ty, values)
    }
}

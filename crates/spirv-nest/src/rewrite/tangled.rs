//! Instructions whose result depends on which invocations arrive together.

use std::cell::OnceCell;

use crate::binary::{Id, Instruction, Opcode};
use crate::collections::{Map, Set};
use crate::draft::DraftBlock;
use crate::module::Module;

pub(crate) struct Tangled<'m> {
    module: &'m Module<'m>,
    /// The functions that hold such an instruction, or call one that does.
    functions: OnceCell<Set<Id>>,
}

impl<'m> Tangled<'m> {
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            functions: OnceCell::new(),
        }
    }

    pub(super) fn includes(&self, instruction: Instruction<'_>) -> bool {
        match callee(instruction) {
            Some(callee) => self
                .functions
                .get_or_init(|| self.find_functions())
                .contains(&callee),
            None => self.is_tangled_itself(instruction),
        }
    }

    pub(super) fn is_in(&self, block: &DraftBlock<'_>) -> bool {
        block
            .instructions()
            .any(|instruction| self.includes(instruction))
    }

    /// `SPV_AMD_shader_ballot` has extended instructions that read other invocations.
    fn is_tangled_itself(&self, instruction: Instruction<'_>) -> bool {
        let extended = self
            .module
            .extended(instruction)
            .filter(|(set, _)| !set.is_non_semantic);
        match extended.and_then(|(set, number)| set.instruction(number)) {
            Some(known) => known.opname.contains("Invocation"),
            None => is_tangled(instruction.opcode()),
        }
    }

    fn find_functions(&self) -> Set<Id> {
        let (mut callers, mut found): (Map<Id, Vec<Id>>, Vec<Id>) = Default::default();
        for function in self.module.functions() {
            for instruction in function.instructions() {
                match callee(instruction) {
                    Some(callee) => callers.entry(callee).or_default().push(function.id()),
                    None if self.is_tangled_itself(instruction) => found.push(function.id()),
                    None => {}
                }
            }
        }
        let mut functions = Set::default();
        while let Some(function) = found.pop() {
            functions.insert(function);
            found.extend(callers.remove(&function).unwrap_or_default());
        }
        functions
    }
}

fn callee(instruction: Instruction<'_>) -> Option<Id> {
    instruction
        .id(3)
        .filter(|_| instruction.opcode() == Opcode::FunctionCall)
}

/// By name, so that the vendors' variants of each family count too.
fn is_tangled(opcode: Opcode) -> bool {
    const PREFIXES: [&str; 9] = [
        "DPd",
        "Fwidth",
        "Group",
        "Subgroup",
        "ControlBarrier",
        "CooperativeMatrix",
        "ImageQueryLod",
        "ImageSampleFootprint",
        "SetMeshOutputs",
    ];
    const SUFFIXES: [&str; 3] = ["ImplicitLod", "InvocationInterlockEXT", "EmitMeshTasksEXT"];

    // Loads, stores, conversions, arithmetic and logic are most of any shader.
    let is_ordinary = opcode < Opcode::ImageSampleImplicitLod
        || (Opcode::ConvertFToU..Opcode::DPdx).contains(&opcode);
    !is_ordinary
        && opcode.name().is_some_and(|name| {
            PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !name.contains("MatrixLength")
                || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_families_of_the_specification_are_tangled() {
        let ranges = [
            207..=215,
            259..=261,
            263..=271,
            333..=366,
            4428..=4432,
            4457..=4459,
            5000..=5007,
            6401..=6408,
        ];
        let singles = [
            87, 89, 91, 93, 105, 224, 285, 288, 305, 311, 4421, 5110, 5283, 5294, 5295, 5296, 5364,
            5365, 6142,
        ];
        for opcode in ranges.into_iter().flatten().chain(singles) {
            assert!(is_tangled(Opcode(opcode)), "{}", Opcode(opcode));
        }
        for opcode in [61, 88, 95, 128, 225, 227, 4460, 60000] {
            assert!(!is_tangled(Opcode(opcode)), "{}", Opcode(opcode));
        }
    }
}

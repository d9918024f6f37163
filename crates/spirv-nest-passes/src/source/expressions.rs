//! Writes instructions as expressions: memory, parts of composites, and calls.

use spirv_nest::op::ImageAccess;
use spirv_nest::{
    Id, Instruction, MemorySemantics, Opcode, Operand, OperandKind, Operands, Scope, Type,
    UnknownOperands,
};

use super::Printer;
use super::effects::Class;
use crate::print::statements::is_undefined;
use crate::print::swizzles::{self, COMPONENTS, Runs, count_of};
use crate::print::text::{Expr, Kind, Piece, join};
use crate::print::values::{Memory, Plan, Usage};

/// One step into a composite.
#[derive(Clone, Copy)]
enum Index {
    Literal(u32),
    Value(Id),
}

/// The opcode and the operand words of an instruction. For an `OpSpecConstantOp`, those of the operation in it.
pub(super) fn operation_of(instruction: Instruction<'_>) -> (Opcode, &[u32]) {
    match (instruction.opcode(), instruction.operand_words()) {
        (Opcode::SpecConstantOp, [opcode, words @ ..]) => (Opcode(*opcode as u16), words),
        whole => whole,
    }
}

impl<'m> Printer<'m> {
    /// Notes that the text uses `id`, so that it is declared if it is a global.
    pub(super) fn need(&mut self, id: Id) {
        if self.values[id].usage.contains(Usage::GLOBAL) && self.needed.insert(id) {
            self.pending.push(id);
        }
    }

    /// The text that stands for `id`. For a variable or an access chain that is the memory that it points to. An id
    /// that nothing known defines before this use is written as in `%12`.
    pub(super) fn spelling(&mut self, id: Id) -> Expr {
        self.need(id);
        match self.values[id].expr {
            known if !known.is_empty() => known,
            _ => Expr {
                is_dynamic: true,
                ..self.text.display(id)
            },
        }
    }

    /// The expression of `id` as a value, which for a variable is its address.
    pub(super) fn value(&mut self, id: Id) -> Expr {
        let spelling = self.spelling(id);
        match self.values[id].root {
            Some(_) => self.text.address_of(spelling),
            None => spelling,
        }
    }

    /// The memory that `pointer` points to.
    pub(super) fn memory_at(&mut self, pointer: Id) -> Expr {
        let spelling = self.spelling(pointer);
        match self.values[pointer].root {
            Some(_) => spelling,
            None => self.text.dereference(spelling),
        }
    }

    /// An index or a length. A constant needs no suffix there.
    pub(super) fn index(&mut self, id: Id) -> Expr {
        match self.module.scalar(id).filter(|it| it.signed() >= 0) {
            Some(constant) => self.text.display(constant),
            None => self.value(id),
        }
    }

    pub(super) fn expression(&mut self, instruction: Instruction<'m>, class: Class) -> Expr {
        let ty = instruction.result_type().unwrap_or(Id(0));
        if let Some(runs) = self.runs_of(instruction) {
            return self.assemble(ty, &runs);
        }
        match (class, operation_of(instruction)) {
            (Class::Unknown, _) => self.unknown(instruction),
            (Class::Load, (_, &[pointer, ..])) => self.memory_at(Id(pointer)),
            (Class::Chain, (opcode, [base, indexes @ ..])) => {
                self.access_chain(opcode, Id(*base), indexes)
            }
            (Class::Call, (_, [callee, arguments @ ..])) => self.call(Id(*callee), arguments),
            (_, (Opcode::Undef, _)) => join!(self.text; "undef").with_kind(Kind::Stable),
            (_, (Opcode::CopyObject, &[value])) => self.value(Id(value)),
            (_, (Opcode::CompositeExtract, [whole, indexes @ ..])) => {
                let value = self.value(Id(*whole));
                self.path(
                    value,
                    self.module.type_of(Id(*whole)),
                    indexes.iter().map(|&it| Index::Literal(it)),
                )
            }
            (_, (Opcode::VectorExtractDynamic, &[vector, index])) => {
                let value = self.value(Id(vector));
                self.path(value, None, [Index::Value(Id(index))])
            }
            (Class::Pure, (Opcode::CompositeInsert, [part, whole, indexes @ ..]))
                if self.module.function_at(instruction.offset()).is_some() =>
            {
                self.insert(instruction, Id(*whole), indexes, Id(*part))
            }
            (_, (Opcode::CompositeConstruct, parts)) => {
                let parts: Vec<Expr> = parts.iter().map(|&it| self.value(Id(it))).collect();
                self.construct(ty, &parts)
            }
            _ => self
                .operator(instruction)
                .unwrap_or_else(|| self.call_of_opcode(instruction)),
        }
    }

    /// The swizzles that make up a construction or a shuffle, if each of its components has a letter.
    pub(super) fn runs_of(&self, instruction: Instruction<'m>) -> Option<Runs> {
        let module = self.module;
        let is_short = |&vector: &u32| count_of(module, Id(vector)).filter(|&it| it <= 4);
        let is_part = |&part: &u32| {
            let extract = module
                .definition(Id(part))
                .filter(|it| it.opcode() == Opcode::CompositeExtract);
            let is_decorated = module
                .decorations(Id(part))
                .any(|it| it.kind() != spirv_nest::Decoration::RelaxedPrecision);
            extract.is_none_or(|it| {
                !is_decorated && it.operand_words().last().is_some_and(|&it| it < 4)
            })
        };
        let has_letters = match (instruction.opcode(), instruction.operand_words()) {
            (Opcode::VectorShuffle, [first, second, components @ ..]) => {
                let count = is_short(first)? + is_short(second)?;
                components.iter().all(|&it| it < count)
            }
            (Opcode::CompositeConstruct, parts) => {
                is_short(&instruction.result_id()?.0).is_some() && parts.iter().all(is_part)
            }
            _ => false,
        };
        has_letters.then(|| swizzles::runs_of(module, &self.values, instruction))
    }

    fn assemble(&mut self, ty: Id, runs: &Runs) -> Expr {
        let mut parts = Vec::new();
        for run in runs {
            let source = self.value(run.source);
            parts.push(run.select(source, self.module, &mut self.text));
        }
        match runs[..] {
            [only] if only.is_swizzle() => parts[0],
            _ => self.construct(ty, &parts),
        }
    }

    pub(super) fn construct(&mut self, ty: Id, parts: &[Expr]) -> Expr {
        if let Some(Type::Array { .. }) = self.module.ty(ty) {
            return self.text.list(("[", "]"), parts);
        }
        let ty = self.spelling(ty);
        self.text.call(ty, parts)
    }

    /// Changes a part of a copy of `whole`. A chain of insertions shares one copy.
    fn insert(
        &mut self,
        instruction: Instruction<'m>,
        whole: Id,
        indexes: &[u32],
        part: Id,
    ) -> Expr {
        let (mut variable, part) = (self.value(whole), self.value(part));
        let is_insertion = self
            .module
            .definition(whole)
            .is_some_and(|it| it.opcode() == Opcode::CompositeInsert);
        let id = instruction.result_id().unwrap_or(Id(0));
        if !is_insertion || variable.kind != Kind::Scratch || self.values[whole].plan != Plan::Fold
        {
            let initial = (!is_undefined(self.module, whole)).then_some(variable);
            variable = self.name_local(Some(id));
            let ty = self.declared_type(id);
            self.lines.declare("var", variable, Some(ty), initial);
        }
        let target = self.path(
            variable,
            instruction.result_type(),
            indexes.iter().map(|&it| Index::Literal(it)),
        );
        self.lines.assign(target, part, false);
        variable.with_kind(Kind::Scratch)
    }

    fn access_chain(&mut self, opcode: Opcode, base: Id, indexes: &[u32]) -> Expr {
        let mut indexes = indexes.iter().map(|&it| Index::Value(Id(it)));
        let whole = match any_of!(opcode, Opcode: PtrAccessChain InBoundsPtrAccessChain) {
            // The first index steps over whole elements, as an index of a pointer in C does.
            true => {
                let (pointer, element) = (self.value(base), indexes.next());
                let is_first = matches!(element, Some(Index::Value(id)) if self.module.scalar(id).is_some_and(|it| it.bits() == 0));
                match is_first && self.text[pointer].starts_with('&') {
                    // `(&x)[0]` is `x`.
                    true => self.text.dereference(pointer),
                    false => self.path(pointer, None, element),
                }
            }
            false => self.memory_at(base),
        };
        let pointee = match self.module.value_type(base) {
            Some(Type::Pointer { pointee, .. }) => pointee,
            _ => None,
        };
        self.path(whole, pointee, indexes)
    }

    pub(super) fn member(&self, ty: Id, index: u64) -> Option<Expr> {
        self.members
            .get(&ty)?
            .get(usize::try_from(index).ok()?)
            .copied()
    }

    /// The part of `whole`, which has the type `ty`, that `indexes` select.
    fn path(
        &mut self,
        mut whole: Expr,
        mut ty: Option<Id>,
        indexes: impl IntoIterator<Item = Index>,
    ) -> Expr {
        let module = self.module;
        // Spelling the indexes first lets the whole path grow in place, without a copy for each step.
        let mut steps = Vec::new();
        for index in indexes {
            let fixed = match index {
                Index::Literal(number) => Some(number.into()),
                Index::Value(id) => module.scalar(id).map(|it| it.bits()),
            };
            let shape = ty.and_then(|it| module.ty(it));
            let member = ty.zip(fixed).and_then(|(ty, index)| self.member(ty, index));
            steps.push(match (member, shape, fixed, index) {
                (Some(member), ..) => (".", member.into(), ""),
                (_, Some(Type::Vector { count: ..=4, .. }), Some(index @ ..4), _) => {
                    (".", Piece::Str(&COMPONENTS[index as usize..][..1]), "")
                }
                (.., Index::Literal(number)) => ("[", number.into(), "]"),
                (.., Index::Value(id)) => ("[", self.index(id).into(), "]"),
            });
            ty = shape.and_then(|it| it.part(member.and(fixed).unwrap_or(0) as usize));
        }
        if whole.precedence != Default::default() && !steps.is_empty() {
            whole = join!(self.text; whole.base());
        }
        steps.into_iter().fold(
            whole,
            |whole, (open, index, close)| join!(self.text; whole, open, index, close),
        )
    }

    fn call(&mut self, callee: Id, arguments: &[u32]) -> Expr {
        let routine = self.routine_of.get(&callee).copied();
        let mut values = Vec::new();
        for (number, &argument) in arguments.iter().enumerate() {
            let param = routine.and_then(|it| self.routines[it].params.get(number));
            values.push(
                match param.is_some_and(|&it| self.values[it].memory == Memory::Constant) {
                    true => self.memory_at(Id(argument)),
                    false => self.value(Id(argument)),
                },
            );
        }
        let name = self.spelling(callee);
        self.text.call(name, &values)
    }

    /// Any instruction, as a call with the name of its opcode. The result type is shown as in `convertUToPtr<T>(x)`,
    /// unless it is obvious.
    fn call_of_opcode(&mut self, instruction: Instruction<'m>) -> Expr {
        let module = self.module;
        let (opcode, mut operands) = (instruction.opcode(), module.operands(instruction));
        // The name stands for the set and the number of an extended instruction, and for the opcode of a constant.
        match opcode {
            Opcode::ExtInst => _ = operands.nth(1),
            Opcode::SpecConstantOp => _ = operands.next(),
            _ => {}
        }
        let ids = operands.clone().flatten().filter_map(Operand::id);
        let is_obvious = |ty: Id| {
            matches!(module.ty(ty), Some(Type::Void | Type::Bool))
                || module.glsl(instruction).is_some()
                || any_of!(opcode, Opcode: Dot Load SampledImage Image ArrayLength)
                || instruction.decode::<ImageAccess>().is_some()
                || ids.clone().any(|it| module.type_of(it) == Some(ty))
        };
        let ty = instruction
            .result_type()
            .filter(|&it| !is_obvious(it))
            .map(|it| self.spelling(it));
        let arguments = self.arguments(operands);
        let name = self.operation_name(instruction, self.has_natural_signs(instruction));
        let name = match ty {
            Some(ty) => join!(self.text; &*name, "<", ty, ">"),
            None => join!(self.text; &*name),
        };
        self.text.call(name, &arguments)
    }

    pub(super) fn arguments(&mut self, operands: Operands<'m>) -> Vec<Expr> {
        operands.map(|it| self.argument(it)).collect()
    }

    fn argument(&mut self, operand: Result<Operand<'m>, UnknownOperands>) -> Expr {
        let Ok(operand) = operand else {
            return join!(self.text; "...");
        };
        let Some(id) = operand.id() else {
            return self.text.display(operand);
        };
        match (
            operand.kind(),
            self.module.scalar(id).map(|it| it.bits() as u32),
        ) {
            (OperandKind::IdScope, Some(scope)) => self.text.display(Scope(scope)),
            (OperandKind::IdMemorySemantics, Some(semantics)) => {
                self.text.display(MemorySemantics(semantics))
            }
            _ => self.value(id),
        }
    }

    /// An instruction whose operands cannot be decoded, with its raw words. A comment says what each would be as an id.
    fn unknown(&mut self, instruction: Instruction<'m>) -> Expr {
        let mut words = Vec::new();
        for &word in instruction.operand_words() {
            words.push(
                match self.is_in_reach(Id(word), instruction)
                    && !self.values[Id(word)].expr.is_empty()
                {
                    true => {
                        let value = self.value(Id(word));
                        join!(self.text; "!", word, " /* ", value, " */")
                    }
                    false => join!(self.text; "!", word),
                },
            );
        }
        let name = self.operation_name(instruction, false);
        self.text.call(&*name, &words)
    }
}

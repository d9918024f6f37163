//! Writes the declarations of types, constants and global variables, and the attributes of entry points.

use std::collections::BTreeSet;

use spirv_nest::{
    Annotation, Decoration, EntryPoint, ExecutionMode, Extent, Id, Instruction, Opcode, Operands,
    Type,
};

use super::Printer;
use super::effects::Class;
use crate::print::text::{Expr, join, put};
use crate::{Map, PassError};

impl<'m> Printer<'m> {
    /// Declares what the functions have used, in a fixed order. For a `whole` module it adds the
    /// capabilities, and the variables and specialization constants that are not used, since the host sees those too.
    pub(super) fn declarations(&mut self, is_whole: bool) -> Result<String, PassError> {
        let (module, mut output) = (self.module, String::new());
        let mut declarations: Vec<(Instruction<'m>, Expr)> = Vec::new();
        if is_whole {
            self.write_requirements(&mut output);
            let settable = module
                .spec_constants()
                .filter(|it| it.spec_id.is_some())
                .map(|it| it.id);
            module
                .variables()
                .map(|it| it.id)
                .chain(settable)
                .for_each(|it| self.need(it));
            let is_unknown = |it: &Instruction<'_>| {
                it.opcode().name().is_none() && module.function_at(it.offset()).is_none()
            };
            for unknown in module.instructions().filter(is_unknown) {
                let call = self.expression(unknown, Class::Unknown);
                declarations.push((unknown, join!(self.text; call, ";")));
                self.require_room("")?;
            }
        }
        while let Some(id) = self.pending.pop() {
            let Some(definition) = module.definition(id) else {
                continue;
            };
            // The spelling of a type or a constant contains those of its parts.
            let parts = module
                .operands(definition)
                .flatten()
                .filter_map(|it| it.id());
            parts
                .chain(definition.result_type())
                .for_each(|it| self.need(it));
            declarations.extend(self.declaration(id, definition).map(|it| (definition, it)));
            self.require_room("")?;
        }
        declarations.sort_by_cached_key(|it| self.rank(it.0));
        for (_, declaration) in declarations {
            put!(output; &self.text[declaration], "\n");
        }
        Ok(output)
    }

    /// Where a declaration stands: constants first, then types by name, then variables by binding or location.
    /// Compilers list them in the order of their first uses, which an edit of the code would change.
    fn rank(&self, definition: Instruction<'m>) -> (u8, [Option<u32>; 4], &str, usize) {
        let (module, id) = (self.module, definition.result_id().unwrap_or(Id(0)));
        let (name, offset) = (&self.text[self.values[id].expr], definition.offset());
        let number = |kind: Decoration| module.decoration(id, kind)?.value();
        match module.variable(id) {
            Some(variable) => {
                let (set, binding) = (
                    number(Decoration::DescriptorSet),
                    number(Decoration::Binding),
                );
                let numbers = [
                    set,
                    binding,
                    Some(variable.class.0),
                    number(Decoration::Location),
                ];
                (if binding.is_some() { 3 } else { 4 }, numbers, name, offset)
            }
            None if module.ty(id).is_some() => (2, [None; 4], name, offset),
            None if definition.opcode() == Opcode::Function => (5, [None; 4], name, offset),
            None => match number(Decoration::SpecId) {
                Some(spec_id) => (0, [Some(spec_id); 4], name, offset),
                None => (1, [None; 4], "", offset),
            },
        }
    }

    fn write_requirements(&self, output: &mut String) {
        let capabilities = self.module.capabilities().map(|it| it.to_string());
        // Debug information is left out, and so is the extension that a debug build declares for it.
        let extensions = (self.module.extensions())
            .filter(|it| it != "SPV_KHR_non_semantic_info")
            .map(|it| format!("{it:?}"));
        let all: Vec<String> = (BTreeSet::from_iter(capabilities).into_iter())
            .chain(BTreeSet::from_iter(extensions))
            .collect();
        // Nearly every module has this one capability.
        if !all.is_empty() && all != ["Shader"] {
            put!(output; "requires ", &all.join(", "), ";\n");
        }
    }

    /// `None` for a global that is spelled out wherever it is used, and for a function that has a body.
    fn declaration(&mut self, id: Id, definition: Instruction<'m>) -> Option<Expr> {
        let (module, name) = (self.module, self.values[id].expr);
        if let Some(Type::Struct { members }) = module.ty(id) {
            return Some(self.declare_struct(id, members.iter()));
        }
        if let Some(variable) = module.variable(id) {
            let attributes = self.attributes(module.decorations(id));
            let ty = variable
                .pointee
                .map(|it| self.spelling(it))
                .unwrap_or_else(|| join!(self.text; "?"));
            let initializer = variable.initializer.map(|it| self.value(it));
            let head = join!(self.text; attributes, "var<", &*variable.class.to_string(), "> ", name, ": ", ty);
            return Some(match initializer {
                Some(value) => join!(self.text; head, " = ", value, ";"),
                None => join!(self.text; head, ";"),
            });
        }
        if definition.opcode() == Opcode::Function {
            return module
                .function(id)
                .is_none()
                .then(|| self.declare_function(id, definition));
        }
        let full = *self.definitions.get(&id)?;
        if module.ty(id).is_some() {
            return Some(join!(self.text; "alias ", name, " = ", full, ";"));
        }
        let attributes = self.attributes(module.decorations(id));
        let keyword = if module.spec_constant(id).is_some() {
            "override "
        } else {
            "const "
        };
        Some(match definition.result_type().map(|it| self.spelling(it)) {
            Some(ty) => join!(self.text; attributes, keyword, name, ": ", ty, " = ", full, ";"),
            None => join!(self.text; attributes, keyword, name, " = ", full, ";"),
        })
    }

    fn declare_struct(&mut self, id: Id, members: impl Iterator<Item = Id>) -> Expr {
        let module = self.module;
        let mut lines = Vec::new();
        for (index, ty) in members.enumerate() {
            let attributes = self.attributes(module.member_decorations(id, index as u32));
            let (ty, name) = (
                self.spelling(ty),
                self.member(id, index as u64).unwrap_or_default(),
            );
            lines.push(join!(self.text; attributes, name, ": ", ty));
        }
        let attributes = self.attributes(module.decorations(id));
        let head = join!(self.text; attributes, "struct ", self.values[id].expr, " {");
        if let [only] = lines[..] {
            return join!(self.text; head, " ", only, " }");
        }
        let body = lines.into_iter().fold(
            head,
            |whole, line| join!(self.text; whole, "\n    ", line, ","),
        );
        join!(self.text; body, "\n}")
    }

    /// Declares a function that another module must provide.
    fn declare_function(&mut self, id: Id, definition: Instruction<'m>) -> Expr {
        let params: Vec<Expr> = match definition.id(4).and_then(|it| self.module.ty(it)) {
            Some(Type::Function { params, .. }) => {
                params.iter().map(|it| self.spelling(it)).collect()
            }
            _ => Vec::new(),
        };
        let signature = self.signature(id, &params);
        join!(self.text; signature, ";")
    }

    /// The heading of a function, up to its brace.
    pub(super) fn signature(&mut self, id: Id, params: &[Expr]) -> Expr {
        let module = self.module;
        let mut attributes = self.attributes(module.decorations(id));
        let control = module
            .definition(id)
            .and_then(|it| module.operands(it).next()?.ok());
        for name in control.into_iter().flat_map(|it| it.names()) {
            attributes = join!(self.text; attributes, "@", name, " ");
        }
        let call = self.text.call(self.values[id].expr, params);
        let result = module
            .type_of(id)
            .filter(|&it| module.ty(it) != Some(Type::Void));
        match result.map(|it| self.spelling(it)) {
            Some(result) => join!(self.text; attributes, "fn ", call, " -> ", result),
            None => join!(self.text; attributes, "fn ", call),
        }
    }

    /// Decorations as in `@Flat @Location(0) `, with a space after each. They are sorted, since compilers
    /// list them in different orders.
    pub(super) fn attributes(&mut self, decorations: impl Iterator<Item = Annotation<'m>>) -> Expr {
        let mut all: Vec<Expr> = decorations
            .map(|it| self.attribute(it.kind(), it.operands()))
            .collect();
        all.sort_by_key(|&it| &self.text[it]);
        all.into_iter().fold(
            Expr::default(),
            |whole, it| join!(self.text; whole, it, " "),
        )
    }

    /// A decoration or an execution mode.
    pub(super) fn attribute(
        &mut self,
        kind: impl std::fmt::Display,
        operands: Operands<'m>,
    ) -> Expr {
        if self.text.is_full() {
            return Expr::default();
        }
        let arguments = self.arguments(operands);
        let name = self.text.display(format_args!("@{kind}"));
        if arguments.is_empty() {
            name
        } else {
            self.text.call(name, &arguments)
        }
    }

    /// The entry points of each function.
    pub(super) fn entry_points(&self) -> Map<Id, Vec<EntryPoint<'m>>> {
        let mut all: Map<Id, Vec<EntryPoint<'m>>> = Map::default();
        self.module
            .entry_points()
            .for_each(|it| all.entry(it.function()).or_default().push(it));
        all
    }

    /// Writes a line such as `@GLCompute("main") @LocalSize(8, 8, 1)` for each entry point of one function.
    pub(super) fn write_entry_points(
        &mut self,
        entry_points: &[EntryPoint<'m>],
        output: &mut String,
    ) -> Result<(), PassError> {
        for (index, &entry) in entry_points.iter().enumerate() {
            put!(output; &format!("@{}({:?})", entry.model(), entry.name()));
            let size = entry.workgroup_size();
            if let Some(size) = size {
                let extents = size.map(|it| self.extent(it));
                let size = self.text.call("@LocalSize", &extents);
                put!(output; " ", &self.text[size]);
            }
            // The modes belong to the function, so its first entry point shows them all.
            let modes = (index == 0).then(|| entry.modes()).into_iter().flatten();
            let mut modes: Vec<Expr> = modes
                .filter(|it| {
                    size.is_none() || !any_of!(it.kind(), ExecutionMode: LocalSize LocalSizeId)
                })
                .map(|it| self.attribute(it.kind(), it.operands()))
                .collect();
            modes.sort_by_key(|&it| &self.text[it]);
            for mode in modes {
                put!(output; " ", &self.text[mode]);
            }
            output.push('\n');
            self.require_room(output)?;
        }
        Ok(())
    }

    fn extent(&mut self, extent: Extent) -> Expr {
        match extent {
            Extent::Fixed(size) => join!(self.text; size),
            Extent::Specializable {
                constant,
                component,
            } => {
                let constant = self.value(constant);
                component.map_or(
                    constant,
                    |it| join!(self.text; constant.base(), "[", it, "]"),
                )
            }
            _ => join!(self.text; "?"),
        }
    }
}

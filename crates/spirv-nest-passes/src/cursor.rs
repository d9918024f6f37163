//! Straight-line code at one place of a function, and the search for such places.

use spirv_nest::{
    ControlFlowStructurizer, EditError, Editor, Function, FunctionEditor, Id, Instruction, Module,
    Opcode, Place, RegionTree, StorageClass, StructureError, Type,
};

/// Appends instructions at a place.
pub(crate) struct Cursor<'c, 'e> {
    pub(crate) edit: &'c mut FunctionEditor<'e>,
    pub(crate) module: &'c Module<'c>,
    pub(crate) place: Place<'c>,
}

impl<'c, 'e> Cursor<'c, 'e> {
    pub(crate) fn new(
        edit: &'c mut FunctionEditor<'e>,
        module: &'c Module<'c>,
        place: Place<'c>,
    ) -> Self {
        Self {
            edit,
            module,
            place,
        }
    }

    pub(crate) fn compute(
        &mut self,
        opcode: Opcode,
        ty: Id,
        operands: &[Id],
    ) -> Result<Id, EditError> {
        self.edit.compute(self.place, opcode, ty, &words(operands))
    }

    pub(crate) fn extract(&mut self, ty: Id, composite: Id, index: u32) -> Result<Id, EditError> {
        self.edit.compute(
            self.place,
            Opcode::CompositeExtract,
            ty,
            &[composite.0, index],
        )
    }

    /// A pointer to a `pointee` inside `base`.
    pub(crate) fn chain(
        &mut self,
        class: StorageClass,
        pointee: Id,
        base: Id,
        indexes: &[Id],
    ) -> Result<Id, EditError> {
        if indexes.is_empty() {
            return Ok(base);
        }
        let ty = self
            .edit
            .declare_type(Opcode::TypePointer, &[class.0, pointee.0])?;
        self.compute(Opcode::AccessChain, ty, &[&[base], indexes].concat())
    }

    pub(crate) fn store(&mut self, pointer: Id, value: Id) -> Result<(), EditError> {
        self.edit
            .insert(self.place, Opcode::Store, &[pointer.0, value.0])
    }

    pub(crate) fn local_variable(&mut self, ty: Id) -> Result<Id, EditError> {
        let class = StorageClass::Function.0;
        let pointer = self
            .edit
            .declare_type(Opcode::TypePointer, &[class, ty.0])?;
        self.edit
            .compute(self.place, Opcode::Variable, pointer, &[class])
    }

    pub(crate) fn bool_type(&mut self) -> Result<Id, EditError> {
        self.edit.declare_type(Opcode::TypeBool, &[])
    }

    pub(crate) fn uint_type(&mut self) -> Result<Id, EditError> {
        self.edit.declare_type(Opcode::TypeInt, &[32, 0])
    }

    pub(crate) fn uint(&mut self, value: u32) -> Result<Id, EditError> {
        let ty = self.uint_type()?;
        self.edit.declare_constant(Opcode::Constant, ty, &[value])
    }

    /// A vector of `scalar` with as many components as the type `like` has, or else `scalar` itself.
    pub(crate) fn shaped(&mut self, scalar: Id, like: Id) -> Result<Id, EditError> {
        match self.module.ty(like) {
            Some(Type::Vector { count, .. }) => self
                .edit
                .declare_type(Opcode::TypeVector, &[scalar.0, count]),
            _ => Ok(scalar),
        }
    }

    /// `value`, whose type is `scalar`, in each component of what is [`shaped`](Self::shaped) so.
    pub(crate) fn splat(&mut self, value: Id, scalar: Id, like: Id) -> Result<Id, EditError> {
        let Some(Type::Vector { count, .. }) = self.module.ty(like) else {
            return Ok(value);
        };
        let ty = self.shaped(scalar, like)?;
        // No instruction holds more, so the editor refuses a longer vector all the same.
        let count = count.min(u16::MAX.into());
        self.compute(Opcode::CompositeConstruct, ty, &vec![value; count as usize])
    }
}

pub(crate) fn words(ids: &[Id]) -> Vec<u32> {
    ids.iter().map(|id| id.0).collect()
}

pub(crate) fn ids(words: &[u32]) -> Vec<Id> {
    words.iter().copied().map(Id).collect()
}

/// The id operands of an instruction, each with the index of its word. Its result type is none.
pub(crate) fn id_operands<'i>(
    module: &Module<'_>,
    instruction: Instruction<'i>,
) -> impl Iterator<Item = (usize, Id)> + use<'i> {
    let head = usize::from(instruction.result_type().is_some())
        + usize::from(instruction.result_id().is_some());
    let operands = module.operands(instruction).flatten();
    operands.filter_map(move |it| Some((it.index(), it.id()?)).filter(|it| it.0 > head))
}

/// The straight-line instructions that an editor keeps, each after those that it uses.
pub(crate) fn instructions<'t>(tree: &'t RegionTree<'_>) -> impl Iterator<Item = Instruction<'t>> {
    tree.body().blocks().flat_map(|block| block.instructions())
}

/// The label of the first block.
pub(crate) fn entry_label(function: Function<'_>) -> Id {
    function
        .blocks()
        .next()
        .expect("a function with a tree has a block")
        .label()
}

/// Edits each of `functions`.
pub(crate) fn edit_each<'m, E: From<EditError> + From<StructureError>>(
    editor: &mut Editor<'m>,
    functions: impl IntoIterator<Item = Function<'m>>,
    mut edits: impl FnMut(&mut FunctionEditor<'_>, &RegionTree<'_>) -> Result<(), EditError>,
) -> Result<(), E> {
    let mut structurizer = ControlFlowStructurizer::new();
    for function in functions {
        let tree = structurizer.structurize(function)?;
        editor.edit(&tree, |edit| edits(edit, &tree))?;
    }
    Ok(())
}

/// The functions that may use an id for which `is_wanted` holds. A literal may pass for one.
pub(crate) fn functions_using<'m>(
    module: &'m Module<'m>,
    is_wanted: impl Fn(Id) -> bool,
) -> impl Iterator<Item = Function<'m>> {
    module.functions().filter(move |function| {
        (function.instructions()).any(|it| it.words_from(1).iter().any(|&word| is_wanted(Id(word))))
    })
}

/// The functions that have a wanted instruction.
pub(crate) fn functions_with<'m>(
    module: &'m Module<'_>,
    is_wanted: impl Fn(Instruction<'_>) -> bool,
) -> Vec<Function<'m>> {
    module
        .functions()
        .filter(|it| it.instructions().any(&is_wanted))
        .collect()
}

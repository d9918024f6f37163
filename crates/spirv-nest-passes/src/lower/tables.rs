//! Folds a lookup table that is too long for a constructor of WGSL into an array of rows.
//!
//! A compiler indexes a constant array by way of a variable, which has the constant as its initializer or has it stored
//! just before. That variable gets the new type, and each index becomes a row and a column.

use spirv_nest::op::{self, Mask};
use spirv_nest::{Cursor, Editor, Id, Inst, LiveModule, Opcode, StorageClass, Type, Variable};

use super::code::{Formula, Result, ill_typed};
use super::pointers::Derived;
use super::{Dialect, Session, initializers};
use crate::Map;

/// The most elements in the constructor of an array of WGSL.
pub(crate) const MAX_LISTED_ELEMENTS: usize = 2047;

/// The elements of `id`, if it is a constant with too many.
fn long_table(module: &LiveModule, id: Id) -> Option<&[u32]> {
    let constant = module
        .definition(id)
        .filter(|it| it.opcode() == Opcode::ConstantComposite)?;
    Some(constant.operand_words()).filter(|it| it.len() > MAX_LISTED_ELEMENTS)
}

pub(super) fn fold_long(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    if session.dialect == Dialect::Naga {
        return Ok(());
    }
    let is_long = |&it: &Inst| editor.get(it).words().len() > MAX_LISTED_ELEMENTS;
    let tables = editor
        .with_opcode(Opcode::ConstantComposite)
        .filter(is_long);
    let users = tables
        .filter_map(|it| editor.get(it).result_id())
        .flat_map(|it| editor.users(it));
    let holder = |user: Inst| match editor.decode(user) {
        Some(op::Store { pointer, .. }) => editor.variable(pointer),
        None => editor.variable(editor.get(user).result_id()?),
    };
    let mut variables: Vec<Variable> = users.filter_map(holder).collect();
    variables.sort_by_key(|it| it.id);
    variables.dedup_by_key(|it| it.id);
    let mut folder = Folder::default();
    variables
        .into_iter()
        .try_for_each(|it| folder.replace(editor, session, it))
}

/// Remembers the folded form of each array type and of each table.
#[derive(Default)]
struct Folder {
    types: Map<Id, Folded>,
    tables: Map<Id, Id>,
}

#[derive(Clone, Copy)]
struct Folded {
    ty: Id,
    row: Id,
    element: Id,
    columns: usize,
}

impl Folder {
    /// Leaves the variable alone if it is used as a whole for anything but storing a table.
    fn replace(
        &mut self,
        editor: &mut Editor<'_>,
        session: &mut Session,
        old: Variable,
    ) -> Result<()> {
        let derived = Derived::from(editor, old.id);
        let stored_table = |module: &LiveModule, user: Inst| {
            let store: op::Store = module.decode(user)?;
            long_table(module, store.object).map(|_| store.object)
        };
        let is_foldable = any_of!(old.class, StorageClass: Function Private)
            && old
                .initializer
                .is_none_or(|it| long_table(editor, it).is_some())
            && (derived.accesses.iter())
                .all(|it| !it.indexes.is_empty() || stored_table(editor, it.user).is_some());
        let (Some(ty), Some(inst)) = (old.pointee.filter(|_| is_foldable), editor.defining(old.id))
        else {
            return Ok(());
        };
        let folded = self.folded_type(editor, ty)?;
        let initializer = old
            .initializer
            .map(|it| self.folded_table(editor, folded, it))
            .transpose()?;
        let new = match editor.function_of(inst) {
            Some(function) => {
                let start = initializers::start_of(editor, function);
                editor.at(start)?.local_variable(folded.ty, initializer)?
            }
            None => editor
                .globals()
                .add_variable(old.class, folded.ty, initializer)?,
        };
        initializers::take_over(editor, session, old.id, new)?;
        for access in &derived.accesses {
            if let Some((&index, rest)) = access.indexes.split_first() {
                let mut code = editor.before(access.user)?;
                let indexes = [&row_and_column(&mut code, index, folded.columns)?, rest].concat();
                let pointer = code.pointer_to(new, &indexes)?;
                code.replace_operand(access.user, access.pointer, pointer)?;
            } else if let Some(table) = stored_table(editor, access.user) {
                let table = self.folded_table(editor, folded, table)?;
                editor.rewrite(access.user)?.store(new, table, Mask::NONE)?;
            }
        }
        derived.remove_pointers(editor)?;
        match editor.is_global(inst) {
            true => Ok(editor.globals().remove_variable(old.id)?),
            false => Ok(editor.remove(inst)?),
        }
    }

    fn folded_type(&mut self, editor: &mut Editor<'_>, old: Id) -> Result<Folded> {
        if let Some(&known) = self.types.get(&old) {
            return Ok(known);
        }
        let (Some(Type::Array { element, .. }), Some(length @ 1..)) =
            (editor.ty(old), editor.type_table().array_length(old))
        else {
            return Err(ill_typed(old));
        };
        let rows = (length as usize).div_ceil(MAX_LISTED_ELEMENTS);
        let columns = (length as usize).div_ceil(rows);
        let mut array_of = |element: Id, count: usize| -> Result {
            let length = editor.uint(count as u32)?;
            Ok(editor.type_id(Type::Array { element, length })?)
        };
        let row = array_of(element, columns)?;
        let folded = Folded {
            ty: array_of(row, rows)?,
            row,
            element,
            columns,
        };
        self.types.insert(old, folded);
        Ok(folded)
    }

    fn folded_table(&mut self, editor: &mut Editor<'_>, folded: Folded, old: Id) -> Result {
        if let Some(&known) = self.tables.get(&old) {
            return Ok(known);
        }
        let mut elements = long_table(editor, old)
            .ok_or_else(|| ill_typed(old))?
            .to_vec();
        elements.resize(
            elements.len().next_multiple_of(folded.columns),
            editor.null(folded.element)?.0,
        );
        let mut rows = Vec::new();
        for row in elements.chunks(folded.columns) {
            rows.push(
                editor
                    .declare_constant(Opcode::ConstantComposite, folded.row, row)?
                    .0,
            );
        }
        let table = editor.declare_constant(Opcode::ConstantComposite, folded.ty, &rows)?;
        if let Some(name) = editor.name(old).map(String::from) {
            editor.globals().set_name(table, &name)?;
        }
        self.tables.insert(old, table);
        Ok(table)
    }
}

fn row_and_column(code: &mut Cursor<'_>, index: Id, columns: usize) -> Result<[Id; 2]> {
    let uint = code.uint_type()?;
    let index = code.convert_integers(uint, index)?;
    Ok([
        code.apply_to(Opcode::UDiv, index, columns as u64)?,
        code.apply_to(Opcode::UMod, index, columns as u64)?,
    ])
}

#[cfg(test)]
mod tests {
    use spirv_nest::Module;

    use crate::{WgslOptions, to_wgsl};

    #[test]
    fn a_table_of_2048_becomes_two_rows() {
        let words = testkit::assemble::example(&format!(
            "%seven = OpConstant %uint 7
            %length = OpConstant %uint 2048
            %array = OpTypeArray %uint %length
            %table = OpConstantComposite %array {}
            %to_array = OpTypePointer Private %array
            %to_uint = OpTypePointer Private %uint
            %lookup = OpVariable %to_array Private %table
            %cell = OpVariable %to_uint Private
            %entry = OpLabel
            %index = OpLoad %uint %cell
            %element = OpAccessChain %to_uint %lookup %index
            %value = OpLoad %uint %element
            OpStore %cell %value
            OpReturn",
            "%seven ".repeat(2048)
        ));
        let wgsl = to_wgsl(
            &Module::from_words(&words).unwrap(),
            &WgslOptions::default(),
        )
        .unwrap();
        assert!(
            wgsl.source.contains("lookup[index / 1024u][index % 1024u]"),
            "{}",
            wgsl.source
        );
    }
}

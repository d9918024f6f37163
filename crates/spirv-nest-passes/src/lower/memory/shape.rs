//! Finds the **twin** of a type: one that WGSL's natural layout places as the decorations of the original
//! do. A **shape** says how the two correspond.
//!
//! WGSL aligns a vector to its size, rounded up to a power of two, and a struct or an array to the largest
//! alignment in it. Nothing else decides on offsets and strides, since naga loses `@size` and `@align`.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use spirv_nest::{Decoration, Editor, Id, Member, Opcode, Type};

use crate::Map;
use crate::lower::code::{Numbers, Result};

pub(super) const COHERENCE: [Decoration; 2] = [Decoration::Coherent, Decoration::Volatile];

/// In a uniform buffer, each array, element and struct starts at a multiple of this many bytes.
const UNIFORM_ALIGNMENT: u64 = 16;
/// The most words of padding that are separate members.
const MAX_PADDING_MEMBERS: u64 = 3;

/// The layout rules of a WGSL address space.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Rules {
    #[default]
    Storage,
    Uniform,
    /// Workgroup memory, whose layout the host cannot see.
    Shared,
}

/// Which parts of a variable must be atomics. All elements of an array or a vector are part 0.
#[derive(Default)]
pub(super) struct Marks {
    pub(super) is_whole: bool,
    /// Whether an atomic instruction uses it, and not only a coherent load or store.
    pub(super) is_operated_on: bool,
    pub(super) parts: BTreeMap<u32, Marks>,
}

impl Marks {
    pub(super) fn is_empty(&self) -> bool {
        !self.is_whole && self.parts.is_empty()
    }
}

static UNMARKED: Marks = Marks {
    is_whole: false,
    is_operated_on: false,
    parts: BTreeMap::new(),
};

#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The twin.
    pub(super) ty: Id,
    pub(super) form: Form,
    size: u64,
    alignment: u64,
    /// For a matrix or an array of them, the stride of its columns.
    matrix_stride: Option<u32>,
}

/// Each number is an index in [`Planner::parts`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// The type is its own twin.
    Plain,
    /// A scalar that only atomics may use.
    Atomic,
    /// A struct. The parts from this one on are its members, in their old order.
    Struct(usize),
    /// An array of the elements, columns or components.
    Array(usize),
    /// A struct whose first member is the twin, followed by padding.
    Padded(usize),
    /// The twin of the transposed matrix, which has the type `transposed`.
    Transposed { rows: usize, transposed: Id },
}

/// A part of a twin: its shape, and its new index if it is a member.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) shape: Shape,
    pub(super) index: u32,
}

/// The properties that determine the twin of a type, besides the type itself and the marks inside it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Context {
    rules: Rules,
    splits_vectors: bool,
    /// Whether members that are declared coherent are atomics.
    heeds_coherence: bool,
    is_atomic: bool,
    is_nested: bool,
    matrix_stride: Option<u32>,
    is_row_major: bool,
}

#[derive(Default)]
pub(super) struct Planner {
    pub(super) parts: Vec<Part>,
    /// The shapes of aggregates that have no marks inside.
    known: Map<(Id, Context), Option<Shape>>,
    /// Whether some coherent scalar could not be made an atomic.
    pub(super) has_lost_coherence: bool,
}

/// A member of a twin struct.
struct Placed {
    offset: u64,
    shape: Shape,
    /// Its index in the original.
    member: u32,
}

/// Returns `None` from a function that gives a `Result<Option<_>>`.
macro_rules! or_none {
    ($option:expr) => {
        match $option {
            Some(it) => it,
            None => return Ok(None),
        }
    };
}

impl Planner {
    /// `None` if no twin is exact. It recurses on the depth of the type, which is limited.
    pub(super) fn plan(
        &mut self,
        editor: &mut Editor<'_>,
        ty: Id,
        rules: Rules,
        marks: &Marks,
        heeds_coherence: bool,
    ) -> Result<Option<Shape>> {
        let mut context = Context {
            rules,
            heeds_coherence,
            ..Context::default()
        };
        let shape = self.shape(editor, ty, context, marks)?;
        context.splits_vectors = true;
        match shape {
            None if rules == Rules::Storage => self.shape(editor, ty, context, marks),
            _ => Ok(shape),
        }
    }

    fn add_part(&mut self, shape: Shape) -> usize {
        self.parts.push(Part { shape, index: 0 });
        self.parts.len() - 1
    }

    fn shape(
        &mut self,
        editor: &mut Editor<'_>,
        ty: Id,
        mut context: Context,
        marks: &Marks,
    ) -> Result<Option<Shape>> {
        context.is_atomic |= marks.is_whole;
        let inner = marks.parts.get(&0).unwrap_or(&UNMARKED);
        let leaf = |form: Form, size: u64| Shape {
            ty,
            form,
            size,
            alignment: size.next_power_of_two(),
            matrix_stride: None,
        };
        match or_none!(editor.ty(ty)) {
            Type::Bool if context.rules == Rules::Shared => Ok(Some(leaf(Form::Plain, 4))),
            // Narrow integers have no twin. Their buffer must become an array of words.
            Type::Int { width: ..32, .. } if context.rules != Rules::Shared => Ok(None),
            Type::Float { width: 16, .. }
                if context.is_atomic && !marks.is_operated_on && context.rules != Rules::Shared =>
            {
                Ok(None)
            }
            Type::Int { width, .. } | Type::Float { width, .. } => {
                let is_atomic = context.is_atomic && (width == 32 || marks.is_operated_on);
                self.has_lost_coherence |= context.is_atomic && !is_atomic;
                let form = if is_atomic { Form::Atomic } else { Form::Plain };
                Ok(Some(leaf(form, u64::from(width.div_ceil(8).max(1)))))
            }
            Type::Vector { element, count } => {
                let component = or_none!(self.shape(editor, element, context, inner)?);
                if component.form == Form::Plain && !context.splits_vectors {
                    return Ok(Some(leaf(Form::Plain, component.size * u64::from(count))));
                }
                let length = editor.uint(count)?;
                self.array(
                    editor,
                    None,
                    component,
                    Some(length),
                    component.size,
                    context,
                )
            }
            Type::Matrix { column, count } => {
                self.matrix(editor, ty, (column, count), context, inner)
            }
            _ if !marks.parts.is_empty() => self.aggregate(editor, ty, context, marks),
            _ => {
                if let Some(&shape) = self.known.get(&(ty, context)) {
                    return Ok(shape);
                }
                let shape = self.aggregate(editor, ty, context, marks)?;
                self.known.insert((ty, context), shape);
                Ok(shape)
            }
        }
    }

    fn aggregate(
        &mut self,
        editor: &mut Editor<'_>,
        ty: Id,
        context: Context,
        marks: &Marks,
    ) -> Result<Option<Shape>> {
        let (element, length) = match or_none!(editor.ty(ty)) {
            Type::Struct { .. } => return self.structure(editor, ty, context, marks),
            Type::Array { element, length } => (element, Some(length)),
            Type::RuntimeArray { element } => (element, None),
            // A buffer that holds a pointer or a handle is refused for that type.
            _ => {
                return Ok(Some(Shape {
                    ty,
                    form: Form::Plain,
                    size: 8,
                    alignment: 8,
                    matrix_stride: None,
                }));
            }
        };
        let nested = Context {
            is_nested: true,
            ..context
        };
        let element = or_none!(self.shape(
            editor,
            element,
            nested,
            marks.parts.get(&0).unwrap_or(&UNMARKED)
        )?);
        let stride = match context.rules {
            Rules::Shared => element.stride(),
            _ => or_none!(editor.type_table().array_stride(ty)).into(),
        };
        self.array(editor, Some(ty), element, length, stride, context)
    }

    fn matrix(
        &mut self,
        editor: &mut Editor<'_>,
        ty: Id,
        (column, columns): (Id, u32),
        context: Context,
        marks: &Marks,
    ) -> Result<Option<Shape>> {
        let (mut stored, mut vector, mut count) = (ty, column, columns);
        if context.is_row_major {
            let (element, rows) = editor.components(column)?;
            vector = editor.type_id(Type::Vector { element, count })?;
            count = rows;
            stored = editor.type_id(Type::Matrix {
                column: vector,
                count,
            })?;
        }
        let vector = or_none!(self.shape(editor, vector, context, marks)?);
        let stride = match context.rules {
            Rules::Shared => vector.stride(),
            _ => or_none!(context.matrix_stride).into(),
        };
        let shape = if vector.form == Form::Plain && stride == vector.stride() {
            Shape {
                ty: stored,
                size: stride * u64::from(count),
                matrix_stride: context.matrix_stride,
                ..vector
            }
        } else {
            let length = editor.uint(count)?;
            or_none!(self.array(editor, None, vector, Some(length), stride, context)?)
        };
        Ok(Some(match context.is_row_major {
            true => Shape {
                form: Form::Transposed {
                    rows: self.add_part(shape),
                    transposed: stored,
                },
                ..shape
            },
            false => shape,
        }))
    }

    /// An array with this stride. It is `original` if that needs no change.
    fn array(
        &mut self,
        editor: &mut Editor<'_>,
        original: Option<Id>,
        mut element: Shape,
        length: Option<Id>,
        stride: u64,
        context: Context,
    ) -> Result<Option<Shape>> {
        let alignment = match context.rules {
            Rules::Uniform => UNIFORM_ALIGNMENT.max(element.alignment),
            _ => element.alignment,
        };
        if stride < element.stride() || !stride.is_multiple_of(alignment) {
            return Ok(None);
        }
        if stride > element.stride() {
            let only = [Placed {
                offset: 0,
                shape: element,
                member: 0,
            }];
            let (padded, _) = declare_struct(editor, &only, stride, context.rules)?;
            editor.globals().set_name(padded.ty, "Padded")?;
            editor.globals().set_member_name(padded.ty, 0, "value")?;
            or_none!((padded.stride() == stride).then_some(()));
            element = Shape {
                form: Form::Padded(self.add_part(element)),
                ..padded
            };
        }
        let (ty, form) = match original.filter(|_| element.form == Form::Plain) {
            Some(ty) => (ty, Form::Plain),
            None => {
                let stride = Some(stride as u32).filter(|_| context.rules != Rules::Shared);
                (
                    declare_array(editor, element.ty, length, stride)?,
                    Form::Array(self.add_part(element)),
                )
            }
        };
        let count = length
            .and_then(|it| editor.scalar(it))
            .map_or(0, |it| it.bits());
        Ok(Some(Shape {
            ty,
            form,
            size: stride.saturating_mul(count).min(u32::MAX.into()),
            ..element
        }))
    }

    fn structure(
        &mut self,
        editor: &mut Editor<'_>,
        ty: Id,
        context: Context,
        marks: &Marks,
    ) -> Result<Option<Shape>> {
        let members: SmallVec<[Member; 8]> = editor.type_table().members(ty).collect();
        let mut placed: SmallVec<[Placed; 8]> = SmallVec::with_capacity(members.len());
        let (mut end, mut alignment, mut is_plain) = (0_u64, 1, true);
        for member in members {
            let is_coherent =
                |&kind: &Decoration| editor.member_decoration(ty, member.index, kind).is_some();
            let inner = Context {
                is_atomic: context.is_atomic
                    || (context.heeds_coherence && COHERENCE.iter().any(is_coherent)),
                is_nested: true,
                matrix_stride: member.matrix_stride,
                is_row_major: member.is_row_major && context.rules != Rules::Shared,
                ..context
            };
            let marks = marks.parts.get(&member.index).unwrap_or(&UNMARKED);
            let shape = or_none!(self.shape(editor, member.ty, inner, marks)?);
            let natural = end.next_multiple_of(shape.alignment);
            let offset = match context.rules {
                Rules::Shared => natural,
                _ => or_none!(member.offset).into(),
            };
            let is_aggregate = || {
                !matches!(
                    editor.ty(shape.ty),
                    Some(
                        Type::Int { .. }
                            | Type::Float { .. }
                            | Type::Vector { .. }
                            | Type::Matrix { .. }
                    )
                )
            };
            let is_aligned = offset.is_multiple_of(shape.alignment)
                && (context.rules != Rules::Uniform
                    || offset.is_multiple_of(UNIFORM_ALIGNMENT)
                    || !is_aggregate());
            or_none!(is_aligned.then_some(()));
            is_plain &= shape.form == Form::Plain && offset == natural;
            (end, alignment) = (offset + shape.size, alignment.max(shape.alignment));
            placed.push(Placed {
                offset,
                shape,
                member: member.index,
            });
        }
        placed.sort_by_key(|it| it.offset);
        let overlaps = placed
            .windows(2)
            .any(|it| it[0].offset + it[0].shape.size > it[1].offset);
        let last = or_none!(placed.last().filter(|_| !overlaps));
        let natural = (last.offset + last.shape.size).next_multiple_of(alignment);
        // In a uniform buffer, nothing may follow a struct in the same 16 bytes.
        let size = match context.rules == Rules::Uniform && context.is_nested {
            true => natural.next_multiple_of(UNIFORM_ALIGNMENT),
            false => natural,
        };
        if is_plain && size == natural {
            return Ok(Some(Shape {
                ty,
                form: Form::Plain,
                size,
                alignment,
                matrix_stride: None,
            }));
        }

        let (twin, indexes) = declare_struct(editor, &placed, size, context.rules)?;
        editor.globals().copy_decorations(ty, twin.ty)?;
        if let Some(name) = editor.name(ty).map(String::from) {
            editor.globals().set_name(twin.ty, &name)?;
        }
        let mut parts: Vec<(u32, Part)> = Vec::with_capacity(placed.len());
        for (&Placed { shape, member, .. }, index) in placed.iter().zip(indexes) {
            if let Some(name) = editor.member_name(ty, member).map(String::from) {
                editor.globals().set_member_name(twin.ty, index, &name)?;
            }
            parts.push((member, Part { shape, index }));
        }
        parts.sort_by_key(|it| it.0);
        let first = self.parts.len();
        self.parts.extend(parts.into_iter().map(|it| it.1));
        Ok(Some(Shape {
            form: Form::Struct(first),
            ..twin
        }))
    }
}

impl Shape {
    /// The natural stride of an array of it.
    fn stride(self) -> u64 {
        self.size.next_multiple_of(self.alignment)
    }
}

pub(super) fn declare_array(
    editor: &mut Editor<'_>,
    element: Id,
    length: Option<Id>,
    stride: Option<u32>,
) -> Result {
    let mut globals = editor.globals();
    let ty = match length {
        Some(length) => globals.add_type(Opcode::TypeArray, &[element.0, length.0])?,
        None => globals.add_type(Opcode::TypeRuntimeArray, &[element.0])?,
    };
    if let Some(stride) = stride {
        globals.decorate(ty, Decoration::ArrayStride, &[stride])?;
    }
    Ok(ty)
}

/// Declares a struct of `size` bytes that has `members` at their offsets, with padding wherever their
/// alignment does not put them there. Also returns the index of each.
fn declare_struct(
    editor: &mut Editor<'_>,
    members: &[Placed],
    size: u64,
    rules: Rules,
) -> Result<(Shape, Vec<u32>)> {
    let (mut all, mut indexes) = (
        Vec::with_capacity(members.len()),
        Vec::with_capacity(members.len()),
    );
    let mut end: u64 = 0;
    for &Placed { offset, shape, .. } in members {
        if end.next_multiple_of(shape.alignment) != offset {
            pad(editor, end..offset, rules, &mut all)?;
        }
        indexes.push(all.len() as u32);
        all.push((offset, shape));
        end = offset + shape.size;
    }
    let alignment = |all: &[(u64, Shape)]| all.iter().map(|it| it.1.alignment).max().unwrap_or(1);
    if end.next_multiple_of(alignment(&all)) < size {
        pad(editor, end..size, rules, &mut all)?;
    }

    let mut globals = editor.globals();
    let types: Vec<u32> = all.iter().map(|it| it.1.ty.0).collect();
    let ty = globals.add_type(Opcode::TypeStruct, &types)?;
    for (&(offset, shape), index) in all.iter().zip(0..).filter(|_| rules != Rules::Shared) {
        globals.decorate_member(ty, index, Decoration::Offset, &[offset as u32])?;
        if let Some(stride) = shape.matrix_stride {
            globals.decorate_member(ty, index, Decoration::ColMajor, &[])?;
            globals.decorate_member(ty, index, Decoration::MatrixStride, &[stride])?;
        }
        if indexes.binary_search(&index).is_err() {
            globals.set_member_name(ty, index, &format!("padding_at_{offset}"))?;
        }
    }
    let alignment = alignment(&all);
    let size = size.next_multiple_of(alignment);
    Ok((
        Shape {
            ty,
            form: Form::Plain,
            size,
            alignment,
            matrix_stride: None,
        },
        indexes,
    ))
}

/// Adds members that fill `gap`, each with its offset.
fn pad(
    editor: &mut Editor<'_>,
    gap: std::ops::Range<u64>,
    rules: Rules,
    members: &mut Vec<(u64, Shape)>,
) -> Result<()> {
    // The stride of an array of padding.
    let unit = if rules == Rules::Uniform {
        UNIFORM_ALIGNMENT
    } else {
        4
    };
    let mut offset = gap.start;
    while offset < gap.end {
        let (left, uint) = (gap.end - offset, editor.uint_type()?);
        let (ty, size, alignment) = if !offset.is_multiple_of(4) || left < 4 {
            // A gap that is not a whole number of words occurs only in a struct with 16-bit floats.
            editor
                .globals()
                .add_capability(spirv_nest::Capability::Float16);
            (
                editor.type_id(Type::Float {
                    width: 16,
                    encoding: None,
                })?,
                2,
                2,
            )
        } else if left / 4 <= MAX_PADDING_MEMBERS || !offset.is_multiple_of(unit) {
            (uint, 4, 4)
        } else {
            let element = match rules {
                Rules::Uniform => editor.type_id(Type::Vector {
                    element: uint,
                    count: 4,
                })?,
                _ => uint,
            };
            let length = editor.uint((left / unit) as u32)?;
            (
                declare_array(editor, element, Some(length), Some(unit as u32))?,
                left / unit * unit,
                unit,
            )
        };
        members.push((
            offset,
            Shape {
                ty,
                form: Form::Plain,
                size,
                alignment,
                matrix_stride: None,
            },
        ));
        offset += size;
    }
    Ok(())
}

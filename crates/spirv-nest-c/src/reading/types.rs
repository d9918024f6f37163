//! Types and signatures.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use spirv_nest::{Id, Ids, Module, Opcode, Param, Type};

use crate::answers::Question;
use crate::arena::Arena;
use crate::module::{SpirvNestModule, answer, invalid_id};
use crate::status::SpirvNestStatus;

/// The kinds of type.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SpirvNestTypeKind {
    /// Any type that is not listed, such as an acceleration structure. Its definition has its
    /// operands.
    #[default]
    Other = 1,
    /// `OpTypeVoid`.
    Void = 2,
    /// `OpTypeBool`.
    Bool = 3,
    /// `OpTypeInt`.
    Int = 4,
    /// `OpTypeFloat`.
    Float = 5,
    /// `OpTypeVector`.
    Vector = 6,
    /// `OpTypeMatrix`.
    Matrix = 7,
    /// `OpTypeImage`.
    Image = 8,
    /// `OpTypeSampler`.
    Sampler = 9,
    /// `OpTypeSampledImage`.
    SampledImage = 10,
    /// `OpTypeArray`.
    Array = 11,
    /// `OpTypeRuntimeArray`.
    RuntimeArray = 12,
    /// `OpTypeStruct`.
    Struct = 13,
    /// `OpTypePointer` or `OpTypeUntypedPointerKHR`.
    Pointer = 14,
    /// `OpTypeFunction`.
    Function = 15,
}

/// A type. A field that does not apply to its kind is 0 or null.
#[repr(C)]
#[derive(Default)]
pub struct SpirvNestType {
    /// The kind of the type.
    pub kind: SpirvNestTypeKind,
    /// The width of an integer or a float, in bits.
    pub width: u32,
    /// Whether an integer has a sign.
    pub is_signed: bool,
    /// The type of a component, a column, an element, a texel's component, a sampled image's image, a
    /// pointee or a function's result. It is 0 for an untyped pointer.
    pub element: u32,
    /// How many components, columns, members or parameters the type has.
    pub count: u32,
    /// The id of the constant that is an array's length. `spirv_nest_module_constant` gives its value.
    pub length: u32,
    /// SPIR-V's number for a pointer's storage class.
    pub storage_class: u32,
    /// The type of each member or parameter.
    pub members: *const u32,
    /// The debug name of each member of a struct in UTF-8, which is empty if it has none.
    pub member_names: *const *const c_char,
    /// SPIR-V's number for an image's dimensionality.
    pub dim: u32,
    /// 1 if an image is used with a sampler, 2 if it is used without one, and 0 if the module does not say.
    pub sampled: u32,
    /// 1 for a depth image, 0 for another, and 2 if the module does not say.
    pub depth: u32,
    /// SPIR-V's number for an image's format.
    pub format: u32,
    /// Whether an image has layers.
    pub is_arrayed: bool,
    /// Whether each texel of an image has several samples.
    pub is_multisampled: bool,
}

/// What a function takes and returns.
#[repr(C)]
pub struct SpirvNestSignature {
    /// The type that it returns.
    pub return_type: u32,
    /// The id of each parameter. Null for a function without a body.
    pub params: *const u32,
    /// The type of each parameter.
    pub param_types: *const u32,
    /// How many parameters there are.
    pub param_count: usize,
}

/// Describes the type `id`. The type of a value is the `result_type` of its definition.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_type(
    module: Option<&SpirvNestModule>,
    id: u32,
    ty: Option<&mut MaybeUninit<*const SpirvNestType>>,
) -> SpirvNestStatus {
    answer(module, Question::Type(id), ty, "ty", |arena, handle| {
        let ty = handle
            .module
            .ty(Id(id))
            .ok_or_else(|| invalid_id(id, "type"))?;
        let record = describe(arena, &handle.module, Id(id), ty);
        Ok(arena.one(record))
    })
}

fn describe(arena: &mut Arena, module: &Module<'_>, id: Id, ty: Type<'_>) -> SpirvNestType {
    use SpirvNestTypeKind as Kind;

    let plain = |kind: Kind| SpirvNestType {
        kind,
        ..SpirvNestType::default()
    };
    let of = |kind: Kind, element: Id| SpirvNestType {
        element: element.0,
        ..plain(kind)
    };
    let mut with = |base: SpirvNestType, members: Ids<'_>| SpirvNestType {
        count: members.len() as u32,
        members: arena.ids(members).0,
        ..base
    };
    match ty {
        Type::Void => plain(Kind::Void),
        Type::Bool => plain(Kind::Bool),
        Type::Int { width, is_signed } => SpirvNestType {
            width,
            is_signed,
            ..plain(Kind::Int)
        },
        Type::Float { width, .. } => SpirvNestType {
            width,
            ..plain(Kind::Float)
        },
        Type::Vector { element, count } => SpirvNestType {
            count,
            ..of(Kind::Vector, element)
        },
        Type::Matrix { column, count } => SpirvNestType {
            count,
            ..of(Kind::Matrix, column)
        },
        Type::Image(image) => SpirvNestType {
            dim: image.dim.0,
            sampled: image.is_sampled.map_or(0, |it| if it { 1 } else { 2 }),
            depth: image.is_depth.map_or(2, u32::from),
            format: image.format.0,
            is_arrayed: image.is_arrayed,
            is_multisampled: image.is_multisampled,
            ..of(Kind::Image, image.element)
        },
        Type::Sampler => plain(Kind::Sampler),
        Type::SampledImage { image } => of(Kind::SampledImage, image),
        Type::Array { element, length } => SpirvNestType {
            length: length.0,
            ..of(Kind::Array, element)
        },
        Type::RuntimeArray { element } => of(Kind::RuntimeArray, element),
        Type::Pointer { class, pointee } => SpirvNestType {
            storage_class: class.0,
            ..of(Kind::Pointer, pointee.unwrap_or(Id(0)))
        },
        Type::Function { result, params } => with(of(Kind::Function, result), params),
        Type::Struct { members } => {
            let record = with(plain(Kind::Struct), members);
            let name = |member: u32| arena.text(module.member_name(id, member).unwrap_or_default());
            let names = (0..record.count).map(name).collect();
            SpirvNestType {
                member_names: arena.array(names).0,
                ..record
            }
        }
        _ => plain(Kind::Other),
    }
}

/// Gives the signature of the function with the id `function`, which need not have a body.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_module_signature(
    module: Option<&SpirvNestModule>,
    function: u32,
    signature: Option<&mut MaybeUninit<*const SpirvNestSignature>>,
) -> SpirvNestStatus {
    answer(
        module,
        Question::Signature(function),
        signature,
        "signature",
        |arena, handle| {
            let (module, id) = (&handle.module, Id(function));
            let definition = (module.definition(id)).filter(|it| it.opcode() == Opcode::Function);
            let Some(Type::Function { result, params }) =
                definition.and_then(|it| module.ty(Id(*it.words().get(4)?)))
            else {
                return Err(invalid_id(function, "function"));
            };
            let own: Option<Vec<Param>> = module.function(id).map(|it| it.params().collect());
            let (param_types, param_count) = match &own {
                Some(own) => arena.ids(own.iter().map(|it| it.ty())),
                None => arena.ids(params),
            };
            let params = arena.ids(own.into_iter().flatten().map(Param::id)).0;
            Ok(arena.one(SpirvNestSignature {
                return_type: result.0,
                params,
                param_types,
                param_count,
            }))
        },
    )
}

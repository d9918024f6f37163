//! The views of types, constants, decorations and other module-level instructions.

use spirv_nest::{
    Capability, Constant, Decoration, Dim, ExecutionMode, ExecutionModel, Id, Module, Opcode,
    Scalar, StorageClass, Type,
};
use testkit::assemble::example;

use crate::support::{fixture, named, read};

fn declarations(text: &str) -> Module<'static> {
    read(&example(&format!("{text}\n%entry = OpLabel\nOpReturn"))).into_owned()
}

#[test]
fn types_name_their_parts() {
    let module = declarations(
        "%half = OpTypeFloat 16
        %vec = OpTypeVector %half 3
        %mat = OpTypeMatrix %vec 2
        %four = OpConstant %uint 4
        %array = OpTypeArray %mat %four
        %Pair = OpTypeStruct %bool %array
        %pointer = OpTypePointer Private %Pair
        %image = OpTypeImage %half Cube 2 1 0 2 Rgba16f
        %query = OpTypeRayQueryKHR
        %global = OpVariable %pointer Private",
    );
    let (id, ty) = (
        |name| named(&module, name),
        |name| module.ty(named(&module, name)).unwrap(),
    );
    assert_eq!(
        ty("uint"),
        Type::Int {
            width: 32,
            is_signed: false
        }
    );
    assert_eq!(
        ty("mat"),
        Type::Matrix {
            column: id("vec"),
            count: 2
        }
    );
    assert_eq!(
        ty("array"),
        Type::Array {
            element: id("mat"),
            length: id("four")
        }
    );
    assert_eq!(
        [1, 2].map(|it| ty("Pair").part(it)),
        [Some(id("array")), None]
    );
    assert_eq!(ty("query"), Type::Other(Opcode::TypeRayQueryKHR));
    let Type::Image(image) = ty("image") else {
        panic!()
    };
    assert_eq!(
        (
            image.dim,
            image.is_depth,
            image.is_arrayed,
            image.is_sampled,
            image.format.name()
        ),
        (Dim::Cube, None, true, Some(false), Some("Rgba16f"))
    );
    assert_eq!(module.ty(id("four")), None);
    assert_eq!(module.types().count(), 12);

    let [variable] = module.variables().collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert_eq!(
        (
            variable.id,
            variable.class,
            variable.pointee,
            variable.initializer
        ),
        (id("global"), StorageClass::Private, Some(id("Pair")), None)
    );
}

#[test]
fn constants_have_the_value_that_their_type_says() {
    let module = declarations(
        "%short = OpTypeInt 16 1
        %long = OpTypeInt 64 0
        %half = OpTypeFloat 16
        %vec = OpTypeVector %short 2
        %minus = OpConstant %short 4294967294
        %wide = OpConstant %long 1 2
        %third = OpConstant %half 13653
        %tiny = OpConstant %half 1
        %no = OpConstantNull %bool
        %zeroes = OpConstantNull %vec
        %pair = OpConstantComposite %vec %minus %minus
        OpDecorate %setting SpecId 7
        %setting = OpSpecConstant %uint 3
        %sum = OpSpecConstantOp %uint IAdd %setting %setting",
    );
    let (id, scalar) = (
        |name| named(&module, name),
        |name| module.scalar(named(&module, name)).unwrap(),
    );
    assert_eq!(
        (scalar("minus").signed(), scalar("minus").bits()),
        (-2, 0xFFFE)
    );
    assert_eq!(scalar("wide").bits(), 0x2_0000_0001);
    assert_eq!(scalar("third").float(), Some(0.333_251_953_125));
    assert_eq!(scalar("tiny").float(), Some(0.5f64.powi(24)));
    assert_eq!(scalar("no").truth(), Some(false));
    assert_eq!(module.constant(id("zeroes")), Some(Constant::Null));
    let Some(Constant::Composite(parts)) = module.constant(id("pair")) else {
        panic!()
    };
    assert!(parts.iter().eq([id("minus"); 2]));
    assert_eq!(
        [module.constant(id("setting")), module.constant(id("n"))],
        [None; 2]
    );

    let three = Scalar::new(module.ty(id("uint")).unwrap(), 3).unwrap();
    let found: Vec<_> = module
        .spec_constants()
        .map(|it| (it.id, it.spec_id, it.default))
        .collect();
    let expected = [
        (id("setting"), Some(7), Constant::Scalar(three)),
        (id("sum"), None, Constant::Other(Opcode::SpecConstantOp)),
    ];
    assert_eq!(found, expected);
}

#[test]
fn groups_of_decorations_are_resolved() {
    let module = declarations(
        "OpDecorate %n Location 3
        OpDecorate %group RelaxedPrecision
        OpDecorate %group Offset 8
        %group = OpDecorationGroup
        OpGroupDecorate %group %n %c
        OpGroupMemberDecorate %group %Pair 1
        OpMemberDecorate %Pair 0 Offset 0
        OpMemberName %Pair 1 \"second\"
        %Pair = OpTypeStruct %uint %uint",
    );
    let [n, pair] = ["n", "Pair"].map(|name| named(&module, name));
    let kinds: Vec<_> = module.decorations(n).map(|it| it.kind()).collect();
    assert_eq!(
        kinds,
        [
            Decoration::Location,
            Decoration::RelaxedPrecision,
            Decoration::Offset
        ]
    );
    let offset = |member| {
        module
            .member_decoration(pair, member, Decoration::Offset)?
            .value()
    };
    assert_eq!([0, 1, 2].map(offset), [Some(0), Some(8), None]);
    assert_eq!(module.decorations(pair).count(), 0);
    assert_eq!(
        [0, 1].map(|it| module.member_name(pair, it)),
        [None, Some("second")]
    );

    let all = module.annotations();
    let all: Vec<_> = all
        .map(|it| (module.name(it.target()).unwrap(), it.member()))
        .collect();
    let expected = [
        ("c", None, 2),
        ("n", None, 2),
        ("Pair", Some(1), 2),
        ("Pair", Some(0), 1),
    ];
    let expected = expected
        .into_iter()
        .flat_map(|(name, member, count)| vec![(name, member); count]);
    assert_eq!(all[0], ("n", None));
    assert_eq!(all[1..], expected.collect::<Vec<_>>());
}

#[test]
fn the_preamble_of_a_real_shader() {
    let module = fixture("shaders/reduce.spv");
    let [entry] = module.entry_points().collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert_eq!(
        (entry.model(), &*entry.name()),
        (ExecutionModel::GLCompute, "main")
    );
    assert!(module.function(entry.function()).is_some());
    let modes: Vec<_> = entry.modes().map(|it| (it.kind(), it.words())).collect();
    assert_eq!(modes, [(ExecutionMode::LocalSize, &[64, 1, 1][..])]);
    assert!(
        entry
            .interface()
            .iter()
            .any(|it| module.name(it) == Some("gl_GlobalInvocationID"))
    );
    assert_eq!(module.capabilities().next(), Some(Capability::Shader));
    assert_eq!(
        module.imports().collect::<Vec<_>>(),
        [
            (Id(1), "NonSemantic.Shader.DebugInfo.102".into()),
            (Id(3), "GLSL.std.450".into())
        ]
    );
    assert_eq!(Capability(999_999).to_string(), "999999");
}

#[test]
fn a_function_without_a_body_is_declared() {
    let words = example(
        "OpExtension \"SPV_KHR_linkonce_odr\"
        %imported = OpFunction %void None %action
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        %result = OpFunctionCall %void %imported
        OpReturn
        OpFunctionEnd",
    );
    let module = read(&words);
    assert!(module.declared_functions().eq([named(&module, "imported")]));
    assert!(module.extensions().eq(["SPV_KHR_linkonce_odr"]));
    assert_eq!(module.warnings(), []);
}

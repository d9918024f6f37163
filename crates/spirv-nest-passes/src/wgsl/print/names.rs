//! The words that a name in WGSL must avoid.

use std::borrow::Cow;
use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::print::names::{self, Vocabulary, Words};

pub(super) type Namer<'m> = names::Namer<'m, Wgsl>;

/// The keywords and reserved words of WGSL, which nothing may be called.
const RESERVED: &str = "alias break case const const_assert continue continuing default diagnostic discard else \
    enable false fn for if let loop override requires return struct switch true var while \
    NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become \
    binding_array cast catch class co_await co_return co_yield coherent column_major common compile \
    compile_fragment concept const_cast consteval constexpr constinit crate debugger decltype delete demote \
    demote_to_helper do dynamic_cast enum explicit export extends extern external fallthrough filter final \
    finally friend from fxgroup get goto groupshared highp impl implements import inline instanceof interface \
    layout lowp macro macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept \
    noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator package packoffset \
    partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref \
    regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm static \
    static_assert static_cast std subroutine super target template this thread_local throw trait try type \
    typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl \
    where with writeonly yield";

/// The predeclared names that the text may use, and that a declaration would hide. The families of
/// vector and matrix types are left out.
const PREDECLARED: &str = "array atomic bool f16 f32 f64 i32 i64 u32 u64 ptr sampler sampler_comparison \
    function private workgroup uniform storage immediate read write read_write \
    abs acos acosh all any arrayLength asin asinh atan atan2 atanh bitcast ceil clamp cos cosh countOneBits \
    cross degrees determinant distance dot dpdx dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine exp exp2 \
    extractBits faceForward firstLeadingBit firstTrailingBit floor fma fract fwidth fwidthCoarse fwidthFine \
    insertBits inverseSqrt ldexp length log log2 max min mix normalize pow radians reflect refract reverseBits \
    round select sign sin sinh smoothstep sqrt step tan tanh transpose trunc \
    pack2x16float pack2x16snorm pack2x16unorm pack4x8snorm pack4x8unorm \
    unpack2x16float unpack2x16snorm unpack2x16unorm unpack4x8snorm unpack4x8unorm \
    atomicAdd atomicAnd atomicCompareExchangeWeak atomicExchange atomicLoad atomicMax atomicMin atomicOr \
    atomicStore atomicSub atomicXor storageBarrier textureBarrier workgroupBarrier \
    quadBroadcast quadSwapDiagonal quadSwapX quadSwapY subgroupAdd subgroupAll subgroupAnd subgroupAny \
    subgroupBallot subgroupBroadcast subgroupBroadcastFirst subgroupExclusiveAdd subgroupExclusiveMul \
    subgroupInclusiveAdd subgroupInclusiveMul subgroupMax subgroupMin subgroupMul subgroupOr subgroupShuffle \
    subgroupShuffleDown subgroupShuffleUp subgroupShuffleXor subgroupXor \
    textureDimensions textureGather textureGatherCompare textureLoad textureNumLayers textureNumLevels \
    textureNumSamples textureSample textureSampleBias textureSampleCompare textureSampleCompareLevel \
    textureSampleGrad textureSampleLevel textureStore \
    texture_1d texture_2d texture_2d_array texture_3d texture_cube texture_cube_array texture_multisampled_2d \
    texture_depth_2d texture_depth_2d_array texture_depth_cube texture_depth_cube_array \
    texture_depth_multisampled_2d texture_storage_1d texture_storage_2d texture_storage_2d_array \
    texture_storage_3d";

#[derive(Default)]
pub(super) struct Wgsl;

impl Vocabulary for Wgsl {
    fn is_reserved(name: &str) -> bool {
        static WORDS: LazyLock<Words> = LazyLock::new(|| Words::new(RESERVED.split_whitespace()));
        WORDS.contains(name)
    }

    fn is_predeclared(name: &str) -> bool {
        static WORDS: LazyLock<Words> = LazyLock::new(|| {
            let formats = super::formats::FORMATS.iter().map(|it| it.name);
            Words::new(PREDECLARED.split_whitespace().chain(formats))
        });
        match name.as_bytes() {
            [b'v', b'e', b'c', b'2'..=b'4', suffix @ ..]
            | [
                b'm',
                b'a',
                b't',
                b'2'..=b'4',
                b'x',
                b'2'..=b'4',
                suffix @ ..,
            ] => {
                matches!(suffix, [] | [b'f' | b'h' | b'i' | b'u'])
            }
            _ => WORDS.contains(name),
        }
    }
}

/// Names the members of one struct.
pub(super) fn member_names<'m>(
    wishes: impl Iterator<Item = Option<Cow<'m, str>>>,
) -> SmallVec<[Cow<'m, str>; 8]> {
    names::member_names::<Wgsl>(wishes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_distinct_and_close_to_the_source() {
        let mut namer = Namer::default();
        let mut global = |wish: &'static str| namer.global(wish.into()).map(String::from);
        for (wish, name) in [
            ("shade(vf3;f1;", "shade"),
            ("shade", "shade_1"),
            ("shade_1", "shade_1_1"),
            ("in.var.TEXCOORD0", "in_var_TEXCOORD0"),
            ("__x", "x"),
            ("_12", "v12"),
            ("_own", "_own"),
            ("loop", "loop_"),
            ("loop", "loop_1"),
            ("vec3f", "vec3f_"),
            ("rgba8unorm", "rgba8unorm_"),
            ("a\n} fn evil() { //", "a_fn_evil"),
        ] {
            assert_eq!(global(wish).as_deref(), Some(name));
        }
        assert_eq!(global("色"), None);
    }

    #[test]
    fn a_global_avoids_the_locals_of_the_function_that_needs_it() {
        let mut namer = Namer::default();
        namer.enter_function();
        assert_eq!(namer.local("Light".into()).unwrap(), "Light");
        assert_eq!(namer.local("i".into()).unwrap(), "i");
        assert_eq!(namer.global("Light".into()).unwrap(), "Light_1");
        namer.enter_function();
        assert_eq!(namer.local("i".into()).unwrap(), "i");
        assert_eq!(namer.local("Light_1".into()).unwrap(), "Light_1_1");
    }

    #[test]
    fn members_may_be_called_as_functions_are() {
        let wishes = [Some("min"), Some("type"), None, Some("min"), Some("m2")];
        let names = member_names(wishes.into_iter().map(|it| it.map(Cow::from)));
        assert_eq!(names[..], ["min", "type_", "m2", "min_3", "m2_4"]);
    }
}

//! Identifiers that keep the names of the source where they can.
//!
//! A name from the module is reduced to ASCII letters, digits and underscores, so it can never become code.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use smallvec::SmallVec;

/// The most characters that a name keeps.
const MAX_LENGTH: usize = 64;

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
/// [`is_predeclared`] are left out.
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

/// A hash of the length and of four bytes, which takes no loop and tells most names apart.
fn fingerprint(name: &str) -> u16 {
    let bytes = name.as_bytes();
    let last = bytes.len().saturating_sub(1);
    let samples =
        [0, last / 3, last - last / 3, last].map(|it| bytes.get(it).copied().unwrap_or(0));
    let mixed = u32::from_le_bytes(samples).wrapping_add((last as u32) << 5);
    (mixed.wrapping_mul(0x9e37_79b9) >> 16) as u16
}

/// A fixed set of words.
struct Words {
    /// A bit for the high bits of each word's [`fingerprint`], which rules out most other names.
    filter: [u64; 64],
    all: crate::Set<&'static str>,
}

impl Words {
    fn new(words: impl Iterator<Item = &'static str>) -> Self {
        let (all, mut filter): (crate::Set<_>, _) = (words.collect(), [0; 64]);
        for (index, bit) in all.iter().map(|it| Self::place_of(it)) {
            filter[index] |= bit;
        }
        Self { filter, all }
    }

    fn place_of(name: &str) -> (usize, u64) {
        let high = usize::from(fingerprint(name) >> 4);
        (high / 64, 1 << (high % 64))
    }

    #[inline]
    fn contains(&self, name: &str) -> bool {
        let (index, bit) = Self::place_of(name);
        self.filter[index] & bit != 0 && self.all.contains(name)
    }
}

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

/// The identifier that is closest to `name`, or `None` if nothing of it is left. It is never an underscore
/// and a number, which is what values without a name are called.
fn identifier(name: Cow<'_, str>) -> Option<Cow<'_, str>> {
    /// Whether each byte may stand in an identifier. Comparing with ranges would mispredict a branch for each word.
    static IS_PART: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    let is_part = |it: u8| IS_PART[usize::from(it)];
    let starts_well =
        matches!(name.as_bytes(), [b'_', first, ..] | [first, ..] if first.is_ascii_alphabetic());
    if starts_well && name.len() <= MAX_LENGTH && name.bytes().all(is_part) {
        return Some(name);
    }
    // glslang appends the types of its parameters to the name of a function.
    let stem = name.bytes().take_while(|&it| it != b'(');
    let (mut joined, mut has_gap) = (String::with_capacity(name.len().min(MAX_LENGTH) + 1), false);
    for byte in stem {
        if byte.is_ascii_alphanumeric() {
            if has_gap && !joined.is_empty() {
                joined.push('_');
            }
            joined.push(byte.into());
        }
        has_gap = !byte.is_ascii_alphanumeric();
    }
    if joined.starts_with(|it: char| it.is_ascii_digit()) {
        joined.insert(0, 'v');
    }
    joined.truncate(MAX_LENGTH);
    (!joined.is_empty()).then_some(joined.into())
}

/// Which scope has taken a name.
#[derive(Clone, Copy)]
struct Claim {
    /// The number of a function, or [`MODULE`].
    owner: u32,
    /// The last number that was appended to it for another declaration of that scope.
    suffix: u32,
}

const MODULE: u32 = 0;

/// How many names are searched one by one. For so few that is faster than a hash that withstands hostile names.
const MAX_LISTED: usize = 64;

/// The claim on each name.
#[derive(Default)]
struct Claims<'m> {
    /// The [`fingerprint`] of each listed name.
    fingerprints: SmallVec<[u16; MAX_LISTED]>,
    listed: Vec<(Cow<'m, str>, Claim)>,
    others: HashMap<Cow<'m, str>, Claim>,
}

impl<'m> Claims<'m> {
    /// The claim on `name`. A new one has no owner.
    fn entry(&mut self, name: Cow<'m, str>) -> &mut Claim {
        let (wanted, free) = (
            fingerprint(&name),
            Claim {
                owner: u32::MAX,
                suffix: 0,
            },
        );
        let is_same = |(index, &it): (usize, &u16)| it == wanted && self.listed[index].0 == name;
        let found = self
            .fingerprints
            .contains(&wanted)
            .then(|| self.fingerprints.iter().enumerate().position(is_same));
        let index = match found.flatten() {
            Some(index) => index,
            None if self.listed.len() == MAX_LISTED => {
                return self.others.entry(name).or_insert(free);
            }
            None => {
                self.fingerprints.push(wanted);
                self.listed.push((name, free));
                self.listed.len() - 1
            }
        };
        &mut self.listed[index].1
    }
}

/// Hands out names. Those of one function differ from each other and from those of the module, so nothing
/// that a function uses is ever hidden.
#[derive(Default)]
pub(super) struct Namer<'m> {
    claims: Claims<'m>,
    function: u32,
}

impl<'m> Namer<'m> {
    pub(super) fn with_capacity(names: usize) -> Self {
        let claims = Claims {
            listed: Vec::with_capacity(names.min(MAX_LISTED)),
            ..Claims::default()
        };
        Self {
            claims,
            function: MODULE,
        }
    }

    /// Frees the names of the last function.
    pub(super) fn enter_function(&mut self) {
        self.function += 1;
    }

    pub(super) fn global(&mut self, wish: Cow<'m, str>) -> Option<Cow<'m, str>> {
        Some(self.claim(identifier(wish)?, MODULE))
    }

    pub(super) fn local(&mut self, wish: Cow<'m, str>) -> Option<Cow<'m, str>> {
        Some(self.claim(identifier(wish)?, self.function))
    }

    fn claim(&mut self, mut stem: Cow<'m, str>, owner: u32) -> Cow<'m, str> {
        if is_reserved(&stem) || is_predeclared(&stem) {
            stem.to_mut().push('_');
        }
        let Err(mut suffix) = self.try_claim(stem.clone(), owner) else {
            return stem;
        };
        loop {
            suffix += 1;
            let name: Cow<'m, str> = format!("{}_{suffix}", stem.trim_end_matches('_')).into();
            if self.try_claim(name.clone(), owner).is_ok() {
                self.claims.entry(stem).suffix = suffix;
                return name;
            }
        }
    }

    /// Fails with the last suffix of a name that is taken.
    fn try_claim(&mut self, name: Cow<'m, str>, owner: u32) -> Result<(), u32> {
        let claim = self.claims.entry(name);
        if claim.owner == MODULE || claim.owner == self.function {
            return Err(claim.suffix);
        }
        *claim = Claim { owner, suffix: 0 };
        Ok(())
    }
}

/// Names the members of one struct. They hide nothing, so only the reserved words are ruled out.
pub(super) fn member_names<'m>(
    wishes: impl Iterator<Item = Option<Cow<'m, str>>>,
) -> SmallVec<[Cow<'m, str>; 8]> {
    let cleaned = wishes
        .enumerate()
        .map(|(index, wish)| match wish.and_then(identifier) {
            Some(name) if is_reserved(&name) => format!("{name}_").into(),
            Some(name) => name,
            None => format!("m{index}").into(),
        });
    let mut names: SmallVec<[Cow<'m, str>; 8]> = cleaned.collect();
    // Most structs are short and have no duplicates, which a few comparisons show faster than a set does.
    if names.len() > 16 || (1..names.len()).any(|it| names[..it].contains(&names[it])) {
        let mut taken = HashSet::new();
        for (index, name) in names.iter_mut().enumerate() {
            while !taken.insert(name.clone()) {
                *name = format!("{name}_{index}").into();
            }
        }
    }
    names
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

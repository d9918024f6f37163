//! The host's assumptions, the changes that it must know of, and the obstacles to translating a shader.

use std::fmt;

/// A promise of the host about how it uses a shader. Some shaders can be translated only with such a promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assumption {
    /// No points are drawn, so `PointSize` has no effect.
    NoPoints,
    /// Every draw has a first vertex, a base vertex and a first instance of 0.
    ZeroBase,
    /// Nothing relies on the exact rounding of floats, so `precise`, `invariant` outputs other than the
    /// position, and the float controls may be ignored.
    Imprecise,
    /// Each subpass is a render pass of its own, and each input attachment is bound as a 2D texture of the size of
    /// the framebuffer.
    SeparatePasses,
}

impl Assumption {
    /// Every assumption.
    pub const ALL: &[Self] = &[
        Self::NoPoints,
        Self::ZeroBase,
        Self::Imprecise,
        Self::SeparatePasses,
    ];

    /// Its name as a value of the command's `--assume` option.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoPoints => "no-points",
            Self::ZeroBase => "zero-base",
            Self::Imprecise => "imprecise",
            Self::SeparatePasses => "separate-passes",
        }
    }
}

/// A change to the shader's interface or cost that the host must know of. `Display` describes it in a
/// sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum HostChange {
    /// The combined image sampler at the binding `from` has been split. Its texture stays there, and its
    /// sampler is at the binding `to`.
    SplitSampler { set: u32, from: u32, to: u32 },
    /// A sampler shared the binding `from` with another resource, and has moved to the binding `to`.
    MovedSampler { set: u32, from: u32, to: u32 },
    /// A specialization constant has been replaced by its default value, `bits`, and can no longer be
    /// overridden.
    FixedConstant { spec_id: u32, bits: u64 },
    /// The result is correct only if this assumption holds.
    Assumed(Assumption),
    /// `debugPrintfEXT` prints nothing.
    DroppedPrintf,
    /// The push constants are a uniform buffer now, with the same offsets.
    MovedPushConstants { set: u32, binding: u32 },
    /// An entry point has been renamed, since its name is not a valid WGSL identifier or is already taken.
    RenamedEntryPoint { from: String, to: String },
    /// A 1D texture has become a 2D texture that is one texel high, since WebGPU's 1D textures have no layers
    /// or mip levels.
    PromotedTexture { set: u32, binding: u32 },
    /// The input attachment with this `index` in its subpass is a texture now. In an array, that is the index of the
    /// first element.
    FetchedAttachment { set: u32, binding: u32, index: u32 },
    /// An array of resources has been split into separate bindings. Element `i` is at `binding + i * stride`.
    SplitArray { set: u32, binding: u32, stride: u32 },
    /// The texture or sampler at the binding `from` is used both with and without depth comparisons. The host
    /// must bind it again at `to` for the uses without, as a texture of floats or as a sampler that does not
    /// compare.
    CopiedResource { set: u32, from: u32, to: u32 },
    /// Each store of less than a word to this buffer takes two atomic operations, and each other access is atomic too.
    AtomicStores { set: u32, binding: u32 },
    /// Each 8- or 16-bit integer in workgroup memory takes 4 bytes.
    WidenedWorkgroupMemory,
    /// This many branches pass their condition through workgroup memory, which costs two barriers each time.
    AddedBarriers { branches: u32 },
}

impl fmt::Display for HostChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SplitSampler { set, from, to } => {
                write!(
                    f,
                    "set {set}, binding {from} is a texture now, and its sampler is at binding {to}"
                )
            }
            Self::MovedSampler { set, from, to } => {
                write!(
                    f,
                    "the sampler at set {set}, binding {from} has moved to binding {to}"
                )
            }
            Self::FixedConstant { spec_id, bits } => {
                // A number below 128 means the same in every type of integer.
                let note = if *bits < 128 { "" } else { " as unsigned bits" };
                write!(
                    f,
                    "specialization constant {spec_id} is fixed at its default, {bits}{note}; `--constant {spec_id}=VALUE` chooses another"
                )
            }
            Self::Assumed(assumption) => write!(f, "the result relies on {}", assumption.name()),
            Self::DroppedPrintf => f.write_str("debugPrintfEXT prints nothing"),
            Self::MovedPushConstants { set, binding } => {
                write!(
                    f,
                    "the push constants are a uniform buffer at set {set}, binding {binding}"
                )
            }
            Self::RenamedEntryPoint { from, to } => {
                write!(
                    f,
                    "the entry point `{}` is called `{to}` now",
                    from.escape_debug()
                )
            }
            Self::PromotedTexture { set, binding } => {
                write!(
                    f,
                    "set {set}, binding {binding} is a 2D texture now, one texel high"
                )
            }
            Self::FetchedAttachment {
                set,
                binding,
                index,
            } => write!(
                f,
                "input attachment {index} is a texture now, at set {set}, binding {binding}"
            ),
            Self::SplitArray {
                set,
                binding,
                stride,
            } => write!(
                f,
                "the array at set {set}, binding {binding} is separate bindings now, each {stride} after the one before"
            ),
            Self::CopiedResource { set, from, to } => write!(
                f,
                "set {set}, binding {from} is for depth comparisons, and must be bound again at binding {to} for other samples"
            ),
            Self::AtomicStores { set, binding } => write!(
                f,
                "each 8- or 16-bit store to set {set}, binding {binding} takes two atomic operations"
            ),
            Self::WidenedWorkgroupMemory => {
                f.write_str("each 8- or 16-bit integer in workgroup memory takes 4 bytes")
            }
            Self::AddedBarriers { branches: 1 } => f.write_str(
                "one branch takes two more barriers, so that WGSL sees that it is uniform",
            ),
            Self::AddedBarriers { branches } => write!(
                f,
                "{branches} branches take two more barriers each, so that WGSL sees that they are uniform"
            ),
        }
    }
}

/// Something that has no exact translation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obstacle {
    /// A description of the obstacle. The wording may change.
    pub cause: String,
    /// The assumption under which this could be translated, if there is one.
    pub assumption: Option<Assumption>,
    /// The offset of its first occurrence in the input, in words.
    pub offset: Option<usize>,
    /// The file and line of that place.
    pub source: Option<(String, u32)>,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.source, self.offset) {
            (Some((file, line)), _) => write!(f, "{}:{line}: ", file.escape_debug())?,
            (None, Some(offset)) => write!(f, "at word {offset}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)?;
        self.assumption.map_or(Ok(()), |it| {
            write!(f, "; `--assume {}` would help", it.name())
        })
    }
}

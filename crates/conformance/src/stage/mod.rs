//! Runs a vertex, fragment or compute shader of any interface, with seeded resources.
//!
//! A [`Scene`] describes one run without reference to an API, and Vulkan, wgpu and Dawn each have a runner
//! for it. All three end on lavapipe. A fragment shader gets a vertex shader that feeds it, and a vertex
//! shader gets a later stage that writes its outputs to a buffer.
//!
//! WebGPU's y axis points up in clip space. The Vulkan runner has a viewport of negative height, which makes
//! its axis point up too.

mod contents;
mod formats;
mod layout;
mod original;
mod partners;
mod server;
mod translated;
mod vulkan;
mod wgpu_runner;

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use self::layout::Entry;
pub use self::original::{Inputs, chosen_format};
use self::partners::Location;
pub use self::server::{Answer, Api, SUBCOMMAND, Server, serve};
use crate::lavapipe::Lavapipe;

/// How many points a vertex shader draws. Each point has a square viewport of its own, below that of the
/// previous point.
const VERTICES: u32 = 8;

/// The side of a point's viewport, which is the resolution at which its position is compared.
const POINT_VIEWPORT: u32 = 256;

/// The side of the attachments of a fragment shader.
const SIDE: u32 = 8;

/// Two floats agree if they differ by at most this fraction of the larger one, or of 1 if both are smaller
/// than 1.
const ROUNDING: f32 = 1e-3;

/// A range of words in a scene's memory.
type Span = Range<usize>;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Compute,
    Vertex,
    Geometry,
    Fragment,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Code {
    Spirv(Vec<u32>),
    Wgsl(String),
}

#[derive(Clone, Serialize, Deserialize)]
struct Shader {
    stage: Stage,
    code: Code,
    entry_point: String,
}

/// One entry of a bind group. In Vulkan, a texture and a sampler in one binding make a combined image sampler.
#[derive(Clone, Serialize, Deserialize)]
struct Slot {
    set: u32,
    binding: u32,
    /// The only stage to which the slot is visible.
    stage: Stage,
    entry: Entry,
    is_array: bool,
    /// Whether Vulkan binds its texture as an input attachment.
    is_attachment: bool,
    elements: Vec<Element>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Element {
    Buffer(Span),
    Image(Image),
    Sampler { is_linear: bool, min_lod: f32 },
}

#[derive(Clone, Serialize, Deserialize)]
struct Image {
    /// WebGPU's name of the format.
    format: String,
    levels: Vec<Level>,
    /// For a multisampled image, which cannot be copied to: WGSL that draws its contents.
    painter: Option<String>,
}

/// One mip level, with tightly packed rows.
#[derive(Clone, Serialize, Deserialize)]
struct Level {
    /// The width, the height, and the depth or the number of layers.
    size: [u32; 3],
    texels: Span,
}

/// A value that the host gives to a specialization constant.
#[derive(Clone, Serialize, Deserialize)]
struct Constant {
    spec_id: u32,
    /// The value as bits, which is how Vulkan takes it.
    bits: u32,
    /// The value as a number, which is how WebGPU takes it.
    value: f64,
}

/// Everything that one run needs: its shaders, its resources and their contents.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scene {
    /// The shaders of the pipeline. The shader under test is first.
    shaders: Vec<Shader>,
    slots: Vec<Slot>,
    push_constants: Span,
    constants: Vec<Constant>,
    workgroups: u32,
    /// The vertex attributes. Each has four components in `vertices`.
    attributes: Vec<Location>,
    vertices: Span,
    /// The colour attachments, which start as zeros.
    attachments: Vec<(Location, Image)>,
    /// Whether the shader has a second blend source, by which the first is multiplied.
    has_second_source: bool,
    depth: Option<Image>,
    /// The features of WebGPU or wgpu that the device gets.
    features: Vec<String>,
    /// The contents of all resources. A runner overwrites those that the shader may have written.
    #[serde(skip)]
    memory: Vec<u32>,
    /// The ranges of `memory` that the shader may write, each with a description for error messages.
    #[serde(skip)]
    outputs: Vec<(String, Span)>,
}

impl Scene {
    /// Runs in this process, and returns all that the shader may have written: attachments, storage
    /// buffers and storage images.
    pub fn run(&self, lavapipe: &Lavapipe) -> Result<Vec<u32>> {
        Ok(self.outputs_in(&vulkan::run(lavapipe.device(), self)?))
    }

    /// What a run returns if the shader writes nothing.
    pub fn unwritten(&self) -> Vec<u32> {
        self.outputs_in(&self.memory)
    }

    /// Says which resource holds the word `index` of what a run returns.
    pub fn describe(&self, mut index: usize) -> String {
        for (description, span) in &self.outputs {
            if index < span.len() {
                return format!("word {index} of {description}");
            }
            index -= span.len();
        }
        "a word past the outputs".into()
    }

    fn outputs_in(&self, memory: &[u32]) -> Vec<u32> {
        let parts = self.outputs.iter().map(|it| &memory[it.1.clone()]);
        parts.collect::<Vec<_>>().concat()
    }

    fn stage(&self) -> Stage {
        self.shaders[0].stage
    }

    /// Adds words to the memory, at an offset that suits any buffer binding.
    fn allocate(&mut self, words: &[u32]) -> Span {
        let start = self.memory.len().next_multiple_of(64);
        self.memory.resize(start, 0);
        self.memory.extend_from_slice(words);
        start..self.memory.len()
    }
}

/// Whether a word is the NaN that arithmetic produces, with either sign.
pub fn is_default_nan(word: u32) -> bool {
    word & !(1 << 31) == 0x7fc0_0000
}

/// Whether two words are the same, or are floats within rounding.
pub fn agree(one: u32, other: u32) -> bool {
    let [a, b] = [one, other].map(f32::from_bits);
    // A small integer looks like a subnormal float, and a small negative one like a NaN.
    let are_integers = a.is_subnormal() || b.is_subnormal();
    let is_near = !are_integers
        && a.is_finite()
        && b.is_finite()
        && (a - b).abs() <= ROUNDING * a.abs().max(b.abs()).max(1.0);
    one == other || is_near || is_default_nan(one) && is_default_nan(other)
}

/// Fails unless each word of one run [agrees](agree) with that of another.
pub fn compare(expected: &[u32], found: &[u32]) -> Result<()> {
    compare_by(expected, found, agree, |index| format!("word {index}"))
}

/// As [`compare`], with another test of two words and another description of a word's index.
pub fn compare_by(
    expected: &[u32],
    found: &[u32],
    agree: impl Fn(u32, u32) -> bool,
    describe: impl FnOnce(usize) -> String,
) -> Result<()> {
    ensure!(!expected.is_empty(), "the shader has no output to compare");
    ensure!(
        expected.len() == found.len(),
        "the runs have different outputs"
    );
    if expected == found {
        return Ok(());
    }
    let Some(index) = (0..found.len()).find(|&it| !agree(expected[it], found[it])) else {
        return Ok(());
    };
    let show = |word: u32| format!("{:?} ({word:#x})", f32::from_bits(word));
    let (found, expected) = (show(found[index]), show(expected[index]));
    bail!("{} is {found}, not {expected}", describe(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rounding_is_excused() {
        assert!(agree(1f32.to_bits(), 1.0001f32.to_bits()));
        assert!(agree(0x7fc0_0000, 0xffc0_0000));
        assert!(!agree(1f32.to_bits(), f32::INFINITY.to_bits()));
        assert!(!agree(1, 2));
        assert!(!agree((-1i32).cast_unsigned(), (-2i32).cast_unsigned()));
        assert!(compare(&[1], &[2]).is_err());
        assert!(compare(&[], &[]).is_err());
    }
}

//! Random compute shaders, the same for a seed on every machine.
//!
//! A shader has one storage buffer of [`BUFFER_WORDS`] `u32` at set 0, binding 0. It reads word 0,
//! and writes a hash of its path and its values to the others. A bare graph is generated first, and
//! then filled with instructions. A limited supply of fuel ends every loop. An endless loop or an
//! `OpUnreachable` may be present, but no run enters it.

mod arbitrary;
mod branches;
mod counters;
mod dice;
mod dress;
mod graph;
mod markers;
mod near_miss;
mod phis;
mod structured;
mod tiny;

pub(crate) use dice::Dice;
pub use tiny::{evolve, scribble};

use fastrand::Rng;

use crate::builder::{SPIRV_1_3, SPIRV_1_6};
use crate::dominance::reachable;
use crate::raw::Module;
use graph::Graph;

/// How many words the buffer of a generated shader must hold.
pub const BUFFER_WORDS: usize = 8;

/// The features that a generated shader may have. Each shader uses a random subset of them.
#[derive(Clone, Debug)]
pub struct Config {
    /// Roughly the most blocks in `main`.
    pub max_blocks: usize,
    /// The deepest nest of constructs in a valid graph.
    pub max_depth: usize,
    /// The header's version word, 1.3 or later. From 1.6 on, no branch has equal labels.
    pub version: u32,
    /// Names and `OpLine`.
    pub debug_info: bool,
    /// `RelaxedPrecision`, on values that are small enough to stay exact.
    pub decorations: bool,
    /// Loop and selection controls, and branch weights.
    pub controls: bool,
    /// 64-bit switch selectors, with the Int64 capability.
    pub wide_selectors: bool,
    /// Phi inputs that are undefined, and never observed.
    pub undefs: bool,
    /// A second function, which returns a value.
    pub helper: bool,
    /// `OpGroupNonUniformElect` with an unused result, as a tangled instruction.
    pub tangled: bool,
    /// Arms of a selection that join before its merge block.
    pub early_joins: bool,
    /// Handles and decorated pointers that are live across edges, and non-semantic debug markers.
    /// Such a shader is only for tests that do not run it.
    pub handles: bool,
    /// Dead blocks that use values from anywhere, which SPIR-V allows.
    pub dead_uses: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_blocks: 40,
            max_depth: 6,
            version: SPIRV_1_3,
            debug_info: true,
            decorations: true,
            controls: true,
            wide_selectors: true,
            undefs: true,
            helper: true,
            tangled: true,
            early_joins: true,
            dead_uses: true,
            handles: false,
        }
    }
}

impl Config {
    /// Every shape of control flow, but nothing else that a consumer might refuse.
    pub fn plain() -> Self {
        Self {
            debug_info: false,
            decorations: false,
            controls: false,
            tangled: false,
            ..Self::default()
        }
    }

    /// Without the valid shapes that lavapipe refuses or gets wrong.
    pub fn for_lavapipe(self) -> Self {
        Self {
            early_joins: false,
            dead_uses: false,
            ..self
        }
    }

    fn allows_equal_labels(&self) -> bool {
        self.version < SPIRV_1_6
    }

    /// The random subset of this configuration that one shader uses.
    fn draw(&self, rng: &mut Rng) -> Self {
        Self {
            debug_info: self.debug_info && rng.percent(50),
            wide_selectors: self.wide_selectors && rng.percent(25),
            helper: self.helper && rng.percent(30),
            handles: self.handles && rng.percent(50),
            tangled: self.tangled && rng.percent(40),
            ..self.clone()
        }
    }
}

/// A valid shader, full of the shapes that are valid though surprising.
pub fn valid(seed: u64, config: &Config) -> Vec<u32> {
    module(
        &mut Rng::with_seed(seed),
        config,
        structured::graph,
        |_, _| {},
    )
    .assemble()
}

/// A shader with any graph and no merge instructions, valid in all but structure.
pub fn arbitrary(seed: u64, config: &Config) -> Vec<u32> {
    module(
        &mut Rng::with_seed(seed),
        config,
        arbitrary::graph,
        |_, _| {},
    )
    .assemble()
}

/// A shader whose loops mostly count, while other code tampers with the counters. It has no fuel, so it
/// need not terminate. Three of four are valid; the graphs of the others have edges or merges changed.
pub fn counting(seed: u64) -> Vec<u32> {
    let rng = &mut Rng::with_seed(seed);
    let loops = |graph: &Graph| {
        let mut nodes = graph.nodes.iter().enumerate();
        let live = reachable(&graph.successors(), &[0], &[]);
        nodes.any(|(index, it)| live[index] && it.declared.get(1).is_some_and(|&it| live[it]))
    };
    let mut graph = loop {
        let size = 6 + rng.below(16);
        let graph = structured::graph(rng, &Config::plain(), size);
        if loops(&graph) && (seed % 4 != 2 || graph.branches_into_inner_loop()) {
            break graph;
        }
    };
    if seed % 4 == 3 {
        near_miss::add_loop_entry(rng, &mut graph);
        for _ in 0..rng.below(3) {
            near_miss::change_graph(rng, &mut graph);
        }
    }
    counters::module(rng, &graph).assemble()
}

/// A valid shader with one edge, merge, phi pair or block position changed. It may still be valid,
/// and need not terminate.
pub fn near_miss(seed: u64, config: &Config) -> Vec<u32> {
    let rng = &mut Rng::with_seed(seed);
    if rng.percent(75) {
        // The instructions are generated after the graph is changed, so that only its structure
        // decides whether it is valid.
        return module(rng, config, structured::graph, near_miss::change_graph).assemble();
    }
    let mut module = module(rng, config, structured::graph, |_, _| {});
    near_miss::change_function(rng, module.functions.last_mut().expect("main is last"));
    module.assemble()
}

fn module(
    rng: &mut Rng,
    config: &Config,
    draw_graph: fn(&mut Rng, &Config, usize) -> Graph,
    change_main: fn(&mut Rng, &mut Graph),
) -> Module {
    let config = config.draw(rng);
    let mut graph = |max_blocks: usize| loop {
        let size = 2 + rng.below(max_blocks.max(2) - 1);
        let graph = draw_graph(rng, &config, size);
        if graph.can_return()[0] {
            break graph;
        }
    };
    let helper = config.helper.then(|| graph(config.max_blocks / 3));
    let mut main = graph(config.max_blocks);
    change_main(rng, &mut main);
    let mut module = dress::module(rng, &config, &main, helper.as_ref());
    if config.handles {
        markers::scatter(rng, &mut module);
    }
    module
}

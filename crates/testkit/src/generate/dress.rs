//! Dresses a graph: fills its blocks with instructions.
//!
//! Each block inherits the values in scope from its immediate dominator, as if they were registers,
//! and overwrites a few. So values are used far from their definitions, across any construct.

use fastrand::Rng;
use spirv::{Capability, Decoration, Op, StorageClass};

use super::graph::Graph;
use super::{BUFFER_WORDS, Config, Dice};
use crate::builder::{BOOL, Builder, MAIN, MAIN_TYPE, UINT, VOID};
use crate::dominance::predecessors;
use crate::raw::Module;

/// The values that a block may use.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    /// A hash of the path so far.
    pub(super) hash: u32,
    pub(super) words: [u32; 4],
    pub(super) flags: [u32; 2],
    /// Access chains to words of the output.
    pub(super) pointers: [u32; 2],
    /// A loaded image, or zero.
    image: u32,
}

pub(super) struct Dresser<'a> {
    pub(super) rng: &'a mut Rng,
    pub(super) config: &'a Config,
    pub(super) b: Builder,
    pub(super) scope: Scope,
    /// How many times steered branches may go either way before they are forced towards a return.
    pub(super) fuel: u32,
    /// The helper's id while `main` is dressed.
    callee: Option<u32>,
    file: Option<u32>,
}

pub(super) fn module(
    rng: &mut Rng,
    config: &Config,
    main: &Graph,
    helper: Option<&Graph>,
) -> Module {
    let mut b = Builder::new(config.version);
    let file = config.debug_info.then(|| b.string("generated.comp"));
    let fuel = 20 + main.nodes.len() as u32;
    let mut dresser = Dresser {
        rng,
        config,
        b,
        scope: Scope::default(),
        fuel,
        callee: None,
        file,
    };
    if let Some(graph) = helper {
        let [id, param] = dresser.b.ids();
        let ty = dresser.b.global(Op::TypeFunction, 0, &[UINT, UINT]);
        dresser.b.function(id, UINT, ty, &[param]);
        dresser.name(id, "helper");
        dresser.function(graph, Some(param));
        dresser.callee = Some(id);
    }
    dresser.b.function(MAIN, VOID, MAIN_TYPE, &[]);
    dresser.name(MAIN, "main");
    dresser.function(main, None);
    dresser.b.finish()
}

impl Dresser<'_> {
    /// Dresses the helper, which has a `param`, or else `main`.
    fn function(&mut self, graph: &Graph, param: Option<u32>) {
        let mut labels: Vec<u32> = graph.nodes.iter().map(|_| self.b.id()).collect();
        self.rng.mix(&mut labels);
        let mut predecessors = predecessors(&graph.successors());
        predecessors.iter_mut().for_each(Vec::dedup);
        let steering = graph.steering(self.rng);
        let mut scopes = vec![Scope::default(); labels.len()];
        let mut phis = Vec::new();
        for (node, parent) in graph.listing(self.rng, self.config.dead_uses) {
            self.b.block(labels[node]);
            self.maybe_name(labels[node]);
            match parent {
                None => self.enter(param),
                Some(parent) => {
                    self.scope = scopes[parent];
                    phis.extend(self.open_phis(node, &predecessors[node]));
                }
            }
            while self.rng.percent(62) {
                self.statement();
            }
            self.terminator(&graph.nodes[node], &labels, steering[node], param.is_some());
            scopes[node] = self.scope;
        }
        for phi in phis {
            self.close_phi(phi, &predecessors, &labels, &scopes);
        }
    }

    fn enter(&mut self, param: Option<u32>) {
        let input = param.unwrap_or_else(|| {
            let (spent, zero) = (self.spent_fuel(), self.b.uint(0));
            self.b.effect(Op::Store, &[spent, zero]);
            self.b.load_input()
        });
        let hash = self.scramble(input);
        let odd = self.b.with_constant(Op::ULessThan, BOOL, hash, 1 << 31);
        self.scope = Scope {
            hash,
            words: [input, hash, input, self.b.uint(5)],
            flags: [odd; 2],
            pointers: [self.b.word(2), self.b.word(3)],
            image: 0,
        };
    }

    /// The variable that counts steered branches.
    pub(super) fn spent_fuel(&mut self) -> u32 {
        let private = StorageClass::Private as u32;
        let pointer = self.b.global(Op::TypePointer, 0, &[private, UINT]);
        self.b.global(Op::Variable, pointer, &[private])
    }

    fn statement(&mut self) {
        self.maybe_line();
        let (hash, word) = (self.scope.hash, self.rng.pick(&self.scope.words));
        match (self.rng.below(20), self.callee) {
            (0..3, _) => {
                let op = self.rng.pick(&[Op::IAdd, Op::ISub, Op::BitwiseXor]);
                let value = self.b.value(op, UINT, &[word, hash]);
                self.keep_word(value);
            }
            (3 | 4, _) => self.scope.flags[self.rng.below(2)] = self.test(),
            (5, _) => {
                let flag = self.rng.pick(&self.scope.flags);
                let chosen = self.b.value(Op::Select, UINT, &[flag, word, hash]);
                self.absorb(chosen);
            }
            (6 | 7, _) => {
                let slot = self.small(word, BUFFER_WORDS as u32 - 1);
                let index = self.b.with_constant(Op::IAdd, UINT, slot, 1);
                let pointer = self.b.word_at(index);
                if self.config.handles && self.rng.bool() {
                    self.b.require(Capability::ShaderNonUniform);
                    self.b.decorate(pointer, Decoration::NonUniform);
                }
                self.scope.pointers[self.rng.below(2)] = pointer;
            }
            (8..12, _) => {
                let pointer = self.rng.pick(&self.scope.pointers);
                let old = self.record(pointer);
                self.keep_word(old);
            }
            (12, Some(callee)) => {
                self.scope.hash = self.b.value(Op::FunctionCall, UINT, &[callee, hash])
            }
            (13, _) if self.config.tangled => {
                self.b.require(Capability::GroupNonUniform);
                let scope = self.b.uint(spirv::Scope::Subgroup as u32);
                self.b.value(Op::GroupNonUniformElect, BOOL, &[scope]);
            }
            (14 | 15, _) if self.config.handles => self.scope.image = self.load_image(word),
            (16 | 17, _) if self.scope.image != 0 => {
                let samples = self
                    .b
                    .value(Op::ImageQueryLevels, UINT, &[self.scope.image]);
                self.absorb(samples);
            }
            _ => self.absorb(word),
        }
    }

    /// One of an array of images, by an index that depends on `word`.
    fn load_image(&mut self, word: u32) -> u32 {
        let (class, count, index) = (
            StorageClass::UniformConstant as u32,
            self.b.uint(4),
            self.small(word, 4),
        );
        self.b.require(Capability::ImageQuery);
        let image = self.b.global(
            Op::TypeImage,
            0,
            &[UINT, spirv::Dim::Dim2D as u32, 0, 0, 0, 1, 0],
        );
        let array = self.b.global(Op::TypeArray, 0, &[image, count]);
        let [to_image, to_array] =
            [image, array].map(|ty| self.b.global(Op::TypePointer, 0, &[class, ty]));
        let images = self.b.global(Op::Variable, to_array, &[class]);
        let pointer = self.b.value(Op::AccessChain, to_image, &[images, index]);
        self.b.value(Op::Load, image, &[pointer])
    }

    pub(super) fn keep_word(&mut self, value: u32) {
        self.maybe_name(value);
        self.scope.words[self.rng.below(4)] = value;
    }

    fn scramble(&mut self, value: u32) -> u32 {
        let factor = self
            .rng
            .pick(&[0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f]);
        self.b.with_constant(Op::IMul, UINT, value, factor)
    }

    /// Mixes `value` into the hash.
    pub(super) fn absorb(&mut self, value: u32) {
        let scrambled = self.scramble(self.scope.hash);
        self.scope.hash = self.b.value(Op::IAdd, UINT, &[scrambled, value]);
    }

    /// Mixes the hash into a word of the output, and returns the word's old value.
    pub(super) fn record(&mut self, pointer: u32) -> u32 {
        let old = self.b.value(Op::Load, UINT, &[pointer]);
        let scrambled = self.scramble(old);
        let new = self.b.value(Op::IAdd, UINT, &[scrambled, self.scope.hash]);
        self.b.effect(Op::Store, &[pointer, new]);
        old
    }

    /// A number below `bound` that depends on `value`.
    pub(super) fn small(&mut self, value: u32, bound: u32) -> u32 {
        self.b.with_constant(Op::UMod, UINT, value, bound)
    }

    /// A new condition on the values in scope.
    pub(super) fn test(&mut self) -> u32 {
        let word = self.rng.pick(&self.scope.words);
        let value = self.rng.pick(&[word, self.scope.hash]);
        let digit = self.small(value, 7);
        if self.config.decorations && self.rng.percent(15) {
            let relaxed = self.b.with_constant(Op::BitwiseXor, UINT, digit, 1);
            self.b.decorate(relaxed, Decoration::RelaxedPrecision);
            self.keep_word(relaxed);
        }
        let op = self.rng.pick(&[Op::ULessThan, Op::UGreaterThanEqual]);
        self.b.with_constant(op, BOOL, digit, self.rng.u32(2..6))
    }

    fn name(&mut self, id: u32, name: &str) {
        if self.config.debug_info {
            self.b.name(id, name);
        }
    }

    pub(super) fn maybe_name(&mut self, id: u32) {
        if self.config.debug_info && self.rng.percent(25) {
            self.b.name(id, &format!("n{id}"));
        }
    }

    pub(super) fn maybe_line(&mut self) {
        match (self.file, self.rng.below(10)) {
            (Some(file), 0..3) => self.b.effect(Op::Line, &[file, self.rng.u32(1..500), 1]),
            (Some(_), 3) => self.b.effect(Op::NoLine, &[]),
            _ => {}
        }
    }
}

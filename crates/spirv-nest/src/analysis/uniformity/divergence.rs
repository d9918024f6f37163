use super::{Subject, Target, Uniformity, stages};
use crate::analysis::CallGraph;
use crate::module::{Block, Module};

/// The branches and loops of a module at which lanes that run side by side can diverge, in any of its
/// entry points.
#[derive(Debug)]
pub struct Divergence<'m> {
    /// One for each execution model. That stays near-linear where many entry points share functions.
    stages: Vec<Uniformity<'m>>,
}

impl<'m> Divergence<'m> {
    /// Analyses every entry point, by Vulkan's rules.
    pub fn new(module: &'m Module<'m>) -> Self {
        let calls = CallGraph::new(module);
        let analyse = |stage: &Vec<_>| Uniformity::of_stage(&calls, stage, Target::Vulkan);
        Self {
            stages: stages(module).iter().map(analyse).collect(),
        }
    }

    /// Whether the terminator of `block` can send lanes different ways.
    pub fn of_branch(&self, block: Block<'_>) -> bool {
        block.splits() && self.of(block, Subject::Branch(block))
    }

    /// Whether lanes can leave the loop with this header in different iterations.
    pub fn of_loop(&self, header: Block<'_>) -> bool {
        self.of(header, Subject::Loop(header))
    }

    /// Whether `subject`, which belongs to `block`, is divergent. In a function without a tree it is not.
    fn of(&self, block: Block<'_>, subject: Subject<'_>) -> bool {
        let mut stages = self
            .stages
            .iter()
            .filter(|it| !it.is_skipped(block.function().id()));
        stages.any(|it| it.of(subject).is_divergent())
    }
}

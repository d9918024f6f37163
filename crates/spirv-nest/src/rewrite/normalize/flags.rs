//! The choice between a selector and flags, which keeps uniform control flow uniform.
//!
//! A selector is assigned on every path through a construct. So one divergent branch makes every test
//! of it divergent, even a test for a destination that the branch has nothing to do with:
//!
//! ```text
//! switch uniform {
//!     0: s = 1                                  // falls into a case with a barrier
//!     1: if divergent { s = 0; break }; s = 0
//! }
//! if s == 1 { barrier }                         // looks divergent, because s joins all three paths
//! ```
//!
//! A flag is a Function variable that only the paths to its destination assign, so it does not have
//! this problem. But flags give longer code, in which every phi becomes a variable. They are used
//! only if
//!
//! 1. a construct that gets a selector has a branch besides that of its header,
//! 2. an instruction that needs uniformity can run after the selector is tested, and
//! 3. in the input, that branch is divergent, while a jump that the selector will replace is
//!    uniform.
//!
//! Only the last condition needs the uniformity analysis, and few functions get that far.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use crate::analysis::{CallGraph, Scopes, Subject, Target, Uniformity, is_buffer, stages};
use crate::binary::{Id, Instruction, Opcode, StorageClass};
use crate::check::{Hazard, HazardKind};
use crate::collections::Set;
use crate::graph::{DepthFirst, Graph, PerBlock};
use crate::module::{Block, BlockId, Function, Module, Type, callee};
use crate::tree::RegionTree;

/// Each flag is cleared on each edge of its switch, so the cost is quadratic in the number of
/// cases. A switch with more edges than this always gets a selector.
const MAX_FLAGGED_EDGES: usize = 256;

/// What the choice needs to know about the input. Each part is computed on first use.
pub(super) struct FlagChoice<'m> {
    input: &'m Module<'m>,
    calls: OnceCell<CallGraph>,
    reach: OnceCell<Reach>,
    /// One analysis for each execution model and target.
    uniformities: OnceCell<Vec<Uniformity<'m>>>,
}

/// How the instructions that need uniformity relate to the call graph.
struct Reach {
    /// The functions that contain such an instruction, or that call one which does.
    needing: Set<Id>,
    /// The functions that the `needing` ones call. What these return or store may decide their
    /// caller's control flow.
    feeding: Set<Id>,
    /// Whether the module has an array of descriptors, whose index must be uniform or decorated
    /// `NonUniform`.
    indexes_descriptors: bool,
}

impl<'m> FlagChoice<'m> {
    pub(super) fn new(input: &'m Module<'m>) -> Self {
        Self {
            input,
            calls: OnceCell::new(),
            reach: OnceCell::new(),
            uniformities: OnceCell::new(),
        }
    }

    /// Whether fixing `hazards` with a selector could make something divergent that must be uniform.
    pub(super) fn needs_flags(&self, tree: &RegionTree<'_>, hazards: &[Hazard]) -> bool {
        let groups = groups(tree, hazards);
        !groups.is_empty()
            && self.has_need_after(tree.function(), &groups)
            && (self.uniformities().iter())
                .any(|uniformity| groups.iter().any(|it| self.mixes(uniformity, it)))
    }

    fn has_need_after(&self, function: Function<'_>, groups: &[Group<'_>]) -> bool {
        let destinations = groups.iter().flat_map(|group| {
            let merges = group
                .headers
                .iter()
                .filter_map(|it| Some(it.merge_info()?.merge_block()));
            group
                .sources
                .iter()
                .flat_map(|it| it.successors())
                .chain(merges)
        });
        let after = DepthFirst::new(&Graph::of_branches(function), destinations);
        let is_need = |instruction| match callee(instruction) {
            Some(callee) => self.reach().needing.contains(&callee),
            None => needs_uniform_flow(self.input, instruction),
        };
        let has_need = |&block: &BlockId| {
            let block = function.block(block);
            block.contents().chain(block.terminator()).any(is_need)
        };
        after.preorder().iter().any(has_need)
            || self.reach().feeding.contains(&function.id())
            || self.reach().indexes_descriptors
    }

    fn calls(&self) -> &CallGraph {
        self.calls.get_or_init(|| CallGraph::new(self.input))
    }

    fn reach(&self) -> &Reach {
        self.reach.get_or_init(|| {
            let (input, calls) = (self.input, self.calls());
            let is_holder = |function: &Function<'_>| {
                (function.instructions()).any(|it| needs_uniform_flow(input, it))
            };
            // A function that neither calls nor is called cannot affect any other function.
            let is_linked = |function: &Function<'_>| {
                !calls.callers(function.id()).is_empty() || !calls.callees(function.id()).is_empty()
            };
            let holders = input.functions().filter(is_linked).filter(is_holder);
            let needing = calls.leading_to(holders.map(Function::id));
            let called = needing.iter().flat_map(|&it| calls.callees(it)).copied();
            Reach {
                feeding: calls.reachable_from(called).into_iter().collect(),
                needing: needing.into_iter().collect(),
                indexes_descriptors: has_descriptor_array(input),
            }
        })
    }

    fn uniformities(&self) -> &[Uniformity<'m>] {
        self.uniformities.get_or_init(|| {
            let analyze = |stage: Vec<_>| {
                [Target::Vulkan, Target::WebGpu]
                    .map(|it| Uniformity::of_stage(self.calls(), &stage, it))
            };
            stages(self.input).into_iter().flat_map(analyze).collect()
        })
    }

    /// Whether, across some scope, a jump of `group` is uniform while one of its branches is
    /// divergent.
    fn mixes(&self, uniformity: &Uniformity<'_>, group: &Group<'_>) -> bool {
        let function = group.headers[0].function().id();
        // Nothing is known about a function that had no tree in the input.
        if (uniformity
            .skipped()
            .binary_search_by_key(&function, |it| it.function()))
        .is_ok()
        {
            return true;
        }
        // The blocks that an earlier round added are not in the input, and count as uniform.
        let original = |block: &Block<'_>| {
            self.input
                .function(function)?
                .block_with_label(block.label())
        };
        let of_jump = |source: Block<'_>| {
            let end = source.terminator().map(Subject::Instruction);
            uniformity.of(Subject::Branch(source))
                & end.map_or(Scopes::all(), |it| uniformity.of(it))
        };
        let jumps = group
            .sources
            .iter()
            .map(|it| original(it).map_or(Scopes::all(), of_jump));
        let uniform: Scopes = jumps.collect();
        (group.branches.iter().filter_map(original))
            .any(|it| !uniformity.of(Subject::Branch(it)).contains(uniform))
    }
}

/// An outermost construct that gets a selector, together with everything nested in it.
#[derive(Default)]
struct Group<'t> {
    /// The headers of the constructs that get a selector.
    headers: Vec<Block<'t>>,
    /// The blocks whose jumps the selector will replace.
    sources: Vec<Block<'t>>,
    /// The blocks inside the outermost construct that have several successors.
    branches: Vec<Block<'t>>,
}

/// The groups for which flags could be better than a selector.
fn groups<'t>(tree: &'t RegionTree<'_>, hazards: &[Hazard]) -> Vec<Group<'t>> {
    use HazardKind::{EarlyJoin, Fallthrough, FarExit, LoopForm};

    let function = tree.function();
    let mut sources: Vec<(Block<'_>, BlockId)> = (hazards.iter())
        .filter(|it| matches!(it.kind, FarExit | Fallthrough | EarlyJoin | LoopForm))
        .filter_map(|it| Some((function.block_at(it.offset)?, it.subject)))
        .collect();
    sources.dedup();
    if sources.is_empty() {
        return Vec::new();
    }
    let mut is_selected = PerBlock::filled(function.block_count(), false);
    for &(source, subject) in &sources {
        is_selected[subject] = true;
        for target in source.successors() {
            for construct in tree.constructs_left(source.id(), target) {
                is_selected[construct.header().id()] = true;
            }
        }
    }

    // For each block: the outermost header of its group.
    let mut roots = PerBlock::filled(function.block_count(), None);
    let mut groups: BTreeMap<BlockId, Group<'_>> = BTreeMap::new();
    for block in tree.body().blocks() {
        let id = block.id();
        let outer = tree.parent(id).and_then(|it| roots[it]);
        roots[id] = outer.or(is_selected[id].then_some(id));
        if let Some(root) = outer.filter(|_| block.splits()) {
            groups.entry(root).or_default().branches.push(block);
        }
    }
    for header in function.blocks().filter(|it| is_selected[it.id()]) {
        if header.edges().len() > MAX_FLAGGED_EDGES {
            return Vec::new();
        }
        if let Some(group) = roots[header.id()].and_then(|it| groups.get_mut(&it)) {
            group.headers.push(header);
        }
    }
    for (source, subject) in sources {
        if let Some(group) = roots[subject].and_then(|it| groups.get_mut(&it)) {
            group.sources.push(source);
        }
    }
    groups.into_values().collect()
}

/// Whether the lint can object to `instruction` in divergent control flow, for either target.
fn needs_uniform_flow(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    instruction.opcode() == Opcode::MemoryBarrier || module.facts(instruction).is_tangled()
}

fn has_descriptor_array(module: &Module<'_>) -> bool {
    module.variables().any(|variable| {
        (variable.class == StorageClass::UniformConstant || is_buffer(variable.class))
            && matches!(
                variable.pointee.and_then(|it| module.ty(it)),
                None | Some(Type::Array { .. } | Type::RuntimeArray { .. })
            )
    })
}

#[cfg(test)]
mod tests {
    use testkit::assemble::example;

    use crate::analysis::Target;
    use crate::{Module, Profile, lint_uniformity, normalize};

    const BARRIER: &str = "OpControlBarrier %two %two %zero";

    /// `%pick` has a uniform switch with a fallthrough, and a branch on `condition` in another case.
    /// It returns whether the case that is fallen into ran, and `%main` branches on that.
    fn has_flags(condition: &str, in_case: &str, in_caller: &str) -> bool {
        let words = example(&format!(
            "OpDecorate %index BuiltIn !29 ; LocalInvocationIndex
             OpDecorate %setting SpecId 0
             %input = OpTypePointer Input %uint
             %local = OpTypePointer Function %uint
             %index = OpVariable %input Input
             %setting = OpSpecConstant %uint 0
             %zero = OpConstant %uint 0
             %two = OpConstant %uint 2
             %getter = OpTypeFunction %uint
             %pick = OpFunction %uint None %getter
             %start = OpLabel
             %result = OpVariable %local Function %zero
             %lane = OpLoad %uint %index
             OpSelectionMerge %end None
             OpSwitch %setting %other 0 %first 1 %second
             %other = OpLabel
             %test = OpIEqual %bool {condition} %zero
             OpBranchConditional %test %end %rest
             %rest = OpLabel
             OpBranch %end
             %first = OpLabel
             OpBranch %second
             %second = OpLabel
             {in_case}
             OpStore %result %two
             OpBranch %end
             %end = OpLabel
             %picked = OpLoad %uint %result
             OpReturnValue %picked
             OpFunctionEnd
             %main = OpFunction %void None %action
             %entry = OpLabel
             %value = OpFunctionCall %uint %pick
             %ran = OpIEqual %bool %value %two
             OpSelectionMerge %done None
             OpBranchConditional %ran %then %done
             %then = OpLabel
             {in_caller}
             OpBranch %done
             %done = OpLabel
             OpReturn
             OpFunctionEnd"
        ));
        let input = Module::from_words(&words).unwrap();
        let result = normalize(&input, Profile::Naga).unwrap();
        assert!(
            lint_uniformity(result.module(), Target::Vulkan)
                .findings()
                .is_empty()
        );
        result.changes()[0].variables_added() > 0
    }

    #[test]
    fn a_barrier_behind_the_selector_needs_flags() {
        assert!(has_flags("%lane", BARRIER, ""));
    }

    #[test]
    fn a_barrier_that_the_result_decides_needs_flags() {
        assert!(has_flags("%lane", "", BARRIER));
    }

    #[test]
    fn a_selector_serves_without_a_barrier_or_without_divergence() {
        assert!(!has_flags("%lane", "", ""));
        assert!(!has_flags("%setting", BARRIER, BARRIER));
    }
}

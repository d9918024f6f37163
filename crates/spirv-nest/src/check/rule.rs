use std::fmt;

macro_rules! rules {
    (
        spirv { $($(#[$doc:meta])* $variant:ident $name:literal $help:expr,)* }
        profiles { $($(#[$profile_doc:meta])* $profile_variant:ident $profile_name:literal,)* }
        // A user's program may have cast a rule to its number. To keep those numbers, rules that
        // were added later come last.
        later { $($(#[$later_doc:meta])* $later_variant:ident $later_name:literal $later_help:expr,)* }
        later_profiles { $($(#[$last_doc:meta])* $last_variant:ident $last_name:literal,)* }
        lints { $($(#[$lint_doc:meta])* $lint_variant:ident $lint_name:literal,)* }
    ) => {
        /// A rule that a [`Finding`](super::Finding) reports as broken. Most are SPIR-V's rules of
        /// control flow, and have an example in `docs/rules.md`. Those from
        /// [`FarExit`](Self::FarExit) to [`Unstructured`](Self::Unstructured), and
        /// [`DeepNest`](Self::DeepNest), belong to a [`Profile`](super::Profile). The last ones
        /// belong to [`lint`](crate::lint).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[$doc])* $variant,)*
            $($(#[$profile_doc])* $profile_variant,)*
            $($(#[$later_doc])* $later_variant,)*
            $($(#[$last_doc])* $last_variant,)*
            $($(#[$lint_doc])* $lint_variant,)*
        }

        impl Rule {
            /// SPIR-V's own rules, without those of profiles.
            #[cfg(test)]
            pub(super) const OF_SPIRV: &[Self] = &[$(Self::$variant,)* $(Self::$later_variant,)*];

            /// Its stable name, such as `selection-exit`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    $(Self::$profile_variant => $profile_name,)*
                    $(Self::$later_variant => $later_name,)*
                    $(Self::$last_variant => $last_name,)*
                    $(Self::$lint_variant => $lint_name,)*
                }
            }

            pub(super) fn help(self) -> &'static str {
                match self {
                    $(Self::$variant => $help,)*
                    $(Self::$later_variant => $later_help,)*
                    $(Self::$profile_variant)|* $(| Self::$last_variant)* => "run `spirv-nest normalize` with the same `--for`",
                    $(Self::$lint_variant)|* => "run `spirv-nest lint`",
                }
            }
        }
    };
}

/// Help that gives a manual fix, for a fault that restructuring fixes too.
macro_rules! or_restructure {
    ($fix:literal) => {
        concat!($fix, "; or run `spirv-nest restructure`")
    };
}

rules! {
    spirv {
        /// A block runs from an `OpLabel` to exactly one terminator, inside a function.
        BlockShape "block-shape"
            "start each block with OpLabel, and end it with one branch, return or other terminator",
        /// Branch targets, merge blocks and continue targets are labels of the same function.
        TargetIsLabel "target-is-label" "name an OpLabel of the same function",
        /// No branch leads to a function's first block.
        EntryNotTargeted "entry-not-targeted"
            "put a new first block in front, which holds the variables and branches to the old one",
        /// A block is listed after its immediate dominator.
        BlockOrder "block-order" or_restructure!("list the blocks in reverse postorder"),
        /// A merge instruction directly precedes a branch of a kind that it allows.
        MergePosition "merge-position"
            "put OpSelectionMerge right before OpBranchConditional or OpSwitch, and OpLoopMerge right \
             before OpBranch or OpBranchConditional",
        /// No two headers have the same merge block.
        MergeUnique "merge-unique"
            or_restructure!("give the inner header its own merge block, which branches to the old one"),
        /// A loop's merge block is neither its header nor its continue target.
        LoopOperandsDistinct "loop-operands-distinct"
            or_restructure!("give the loop a merge block of its own"),
        /// A loop's hints do not contradict each other.
        LoopControl "loop-control" "drop the hint that does not apply",
        /// A condition is a scalar bool and a selector a scalar integer, with well-formed literals.
        BranchOperands "branch-operands"
            "branch on a scalar bool, with no weights or two that are not both zero; switch on a \
             scalar integer, with distinct literals of its width",
        /// The two labels of a conditional branch differ.
        DistinctTargets "distinct-targets" "use OpBranch, and drop any OpSelectionMerge before it",
        /// What is returned fits the function's return type.
        ReturnType "return-type"
            "use OpReturn in a void function, and otherwise OpReturnValue with the function's type",
        /// Phis come first in their block, and the function's first block has none.
        PhiPosition "phi-position"
            "put phis right after the OpLabel of a block that is not the function's first",
        /// A phi has one pair for each predecessor.
        PhiParents "phi-parents"
            "give the phi one pair for each block that branches here, even one that never runs",
        /// A phi's incoming values have the phi's type, and that type is allowed in a phi.
        PhiType "phi-type" "give every incoming value the phi's own type",
        /// Function variables come first in the function's first block.
        VariablePosition "variable-position"
            "move the variable to the top of the function's first block",
        /// A value's definition dominates its uses.
        DefDominatesUse "def-dominates-use"
            "carry the value there through an OpPhi, or define it before control flow splits",
        /// A value is listed before its uses.
        DefListedFirst "def-listed-first" "list the definition before its first use",
        /// Every back edge ends at a loop header.
        BackEdgeTarget "back-edge-target"
            or_restructure!("give the cycle one entry, with an OpLoopMerge"),
        /// Exactly one block branches back to a loop header.
        OneLatch "one-latch"
            or_restructure!(
                "branch back to the header from one block, which ends the continue construct"
            ),
        /// A header strictly dominates its merge block.
        HeaderDominatesMerge "header-dominates-merge"
            or_restructure!("give the header a merge block that only its own construct leads to"),
        /// The continue target dominates the block that branches back.
        ContinueDominatesLatch "continue-dominates-latch"
            or_restructure!("branch to the continue target, and only from there back to the header"),
        /// Every path from the continue target leads to the block that branches back.
        LatchPostDominates "latch-post-dominates"
            or_restructure!("name the block that branches back as the continue target"),
        /// A selection is left only for its merge block, or by a break or a continue.
        SelectionExit "selection-exit"
            or_restructure!("leave through the merge block with a flag, and test the flag there"),
        /// A switch is left only for its merge block, or by a break or continue of a loop.
        SwitchExit "switch-exit"
            or_restructure!("leave through the merge block with a flag, and test the flag there"),
        /// A loop's body is left only for its own merge block or continue target.
        LoopExit "loop-exit"
            or_restructure!("break to the merge block with a flag, and test the flag there"),
        /// A continue construct is left only for its loop's header or merge block.
        ContinueExit "continue-exit"
            or_restructure!("branch to the loop's merge block, and from there to the destination"),
        /// A construct is entered only at its first block.
        SingleEntry "single-entry" or_restructure!("enter through the header"),
        /// A construct that contains a header also contains that header's merge block.
        MergeNested "merge-nested"
            or_restructure!("give the inner header its own merge block, which branches to the old one"),
        /// Only a loop's body branches to its continue target.
        ContinueFromLoop "continue-from-loop"
            or_restructure!("branch to the continue target only from the loop's body"),
        /// A branch that splits control flow has an `OpSelectionMerge`.
        SelectionDeclared "selection-declared"
            or_restructure!("put an OpSelectionMerge before the branch"),
        /// A switch dominates its cases, which do not join before its merge block.
        CaseDominated "case-dominated"
            or_restructure!("give each case blocks of its own, up to the merge block or the next case"),
        /// A case falls only into the next one in the operand list.
        CaseFallthrough "case-fallthrough"
            or_restructure!("list the cases so that each falls only into the next"),
        /// Under maximal reconvergence, paths join only at loop headers, merge blocks, continue
        /// targets and switch targets.
        MaximalJoins "maximal-joins" or_restructure!("make the block the merge block of a selection"),
        /// No block is more than 1,023 constructs deep.
        NestingDepth "nesting-depth"
            "turn chains of nested constructs into siblings, or move the inner ones to a function",
        /// The result of `OpSampledImage` is used only in the block that defines it.
        SampledImageLocal "sampled-image-local" "repeat the instruction in each block that uses it",
        /// `DebugFunctionDefinition` is in the function's first block.
        DebugDefinitionInEntry "debug-definition-in-entry"
            "move it to the function's first block, after the variables",
    }
    profiles {
        /// An exit leaves one construct at a time. For naga: a loop's break leaves no switch.
        FarExit "far-exit",
        /// No case falls into another.
        Fallthrough "fallthrough",
        /// No arm of an `if` enters another.
        EarlyJoin "early-join",
        /// Every block is structurally reachable.
        DetachedBlock "detached-block",
        /// A value leaves a region only as a block argument. For naga, this applies only to the
        /// values that it cannot pass through a variable.
        EscapingValue "escaping-value",
        /// A continuing region uses no value of the body that naga would recompute from changed
        /// inputs.
        StaleValue "stale-value",
        /// No literal of a switch shares the default's block.
        SharedDefault "shared-default",
        /// Each case ends in a plain break, continue or return.
        OpenCase "open-case",
        /// A function that returns a value ends in a return.
        MissingReturn "missing-return",
        /// A region has few conditional branches without a merge instruction.
        UnmergedChain "unmerged-chain",
        /// Blocks are listed in the order of the tree.
        ListingOrder "listing-order",
        /// No loop header is the merge block or continue target of another construct.
        HeaderIsMerge "header-is-merge",
        /// A loop consists of its header, a straight chain of nodes, and a separate latch with one
        /// predecessor.
        LoopForm "loop-form",
        /// The merge block of a loop has no phi.
        LoopMergePhi "loop-merge-phi",
        /// The merge block of a nested construct can be reached.
        DeadMerge "dead-merge",
        /// The header of a selection holds some other instruction if it has phis, or is the first
        /// block of a function with parameters.
        BareHeader "bare-header",
        /// No two labels of one branch name the same block with phis, or the same loop header.
        ParallelEdges "parallel-edges",
        /// No switch has a 64-bit selector. For naga, no switch has an 8- or 16-bit one either.
        WideSelector "wide-selector",
        /// The module is little-endian, unpadded, and has no line marker or undef where naga refuses one.
        ModuleForm "module-form",
        /// Every function has a tree, also in a kernel.
        Unstructured "unstructured",
    }
    later {
        /// The module has its memory model, and every function that an entry point or a call names.
        ModuleComplete "module-complete" "the file is probably cut short: copy or build it again",
    }
    later_profiles {
        /// For naga: no deep nest of selections makes the function exceed WGSL's nesting limit.
        DeepNest "deep-nest",
    }
    lints {
        /// For [`lint`](crate::lint): a whole quad reaches each derivative.
        DivergentDerivative "divergent-derivative",
        /// For [`lint`](crate::lint): each barrier is reached by all invocations of its scope.
        DivergentBarrier "divergent-barrier",
        /// For [`lint`](crate::lint): a resource that can differ between invocations is accessed
        /// through an operand with `NonUniform`.
        MissingNonUniform "missing-nonuniform",
        /// For [`lint`](crate::lint): the module declares the capability to index each kind of descriptor that can differ.
        MissingCapability "missing-capability",
        /// For [`lint`](crate::lint): each index into an array of push constants is dynamically uniform.
        DivergentPushIndex "divergent-push-index",
        /// For [`lint`](crate::lint): a whole quad reaches each quad swap and quad broadcast.
        DivergentQuadOperation "divergent-quad-operation",
        /// For [`lint`](crate::lint): a Function or Private variable is set before its value matters.
        UninitializedRead "uninitialized-read",
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

//! A tree as C sees it.

use std::ffi::c_char;

/// One step of a walk. Each region and construct is entered and left, and each block comes once.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpirvNestEventKind {
    /// A region starts.
    EnterRegion = 1,
    /// A region ends.
    LeaveRegion = 2,
    /// A construct starts. The header of an if or a switch follows, and then its regions.
    EnterConstruct = 3,
    /// A construct ends. Its merge block comes next.
    LeaveConstruct = 4,
    /// A block.
    Block = 5,
}

/// The role of a region in its function or construct.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpirvNestRegionKind {
    /// A function's body.
    Function = 1,
    /// An arm of an if or a switch. The header's edges say what selects it. An edge from the
    /// header straight to the merge block has no arm, but it can have arguments.
    Arm = 2,
    /// A loop's body, which starts with its header.
    Body = 3,
    /// A loop's continuing region, which is empty in a one-block loop.
    Continuing = 4,
}

/// The kinds of construct.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpirvNestConstructKind {
    /// An `OpSelectionMerge` with an `OpBranchConditional`.
    If = 1,
    /// An `OpSelectionMerge` with an `OpSwitch`.
    Switch = 2,
    /// An `OpLoopMerge`.
    Loop = 3,
}

/// The role of an edge in the tree. An edge has the first of these kinds that fits.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpirvNestEdgeKind {
    /// To the header of an enclosing loop.
    Repeat = 1,
    /// To the continue target of an enclosing loop.
    Continue = 2,
    /// To the merge block of an enclosing construct, or of the header that the edge leaves.
    Exit = 3,
    /// To the start of an arm, from the header or from another arm.
    Arm = 4,
    /// To the next node of the same region.
    Next = 5,
    /// The edge's source is a detached block, so it has no role in the tree.
    Detached = 6,
}

/// One step of a walk. Of `region`, `construct` and `block`, only the one that applies to its kind
/// is not null.
#[repr(C)]
pub struct SpirvNestEvent {
    /// The next step, or null.
    pub next: *const SpirvNestEvent,
    /// What happens.
    pub kind: SpirvNestEventKind,
    /// The region that starts or ends.
    pub region: *const SpirvNestRegion,
    /// The construct that starts or ends.
    pub construct: *const SpirvNestConstruct,
    /// The block.
    pub block: *const SpirvNestBlock,
}

/// A sequence of blocks and constructs.
#[repr(C)]
pub struct SpirvNestRegion {
    /// The region's role.
    pub kind: SpirvNestRegionKind,
    /// The label of the region's first block, or 0 if it is empty.
    pub first_block: u32,
}

/// An if, a switch or a loop.
#[repr(C)]
pub struct SpirvNestConstruct {
    /// The kind of the construct.
    pub kind: SpirvNestConstructKind,
    /// The label of the block that holds the construct's merge instruction.
    pub header: u32,
    /// The label of the construct's merge block, whose parameters are its results.
    pub merge_block: u32,
    /// The label of a loop's continue target, or 0.
    pub continue_target: u32,
    /// SPIR-V's mask of selection or loop controls.
    pub control: u32,
    /// The literal parameters of a loop's controls.
    pub control_parameters: *const u32,
    /// How many numbers `control_parameters` holds.
    pub control_parameter_count: usize,
}

/// A basic block.
#[repr(C)]
pub struct SpirvNestBlock {
    /// The result id of the block's `OpLabel`.
    pub label: u32,
    /// The id of each parameter, where SPIR-V has an `OpPhi`.
    pub params: *const u32,
    /// The type of each parameter.
    pub param_types: *const u32,
    /// How many parameters there are.
    pub param_count: usize,
    /// The words of the block's straight-line instructions, in this machine's byte order.
    pub words: *const u32,
    /// How many words `words` holds.
    pub word_count: usize,
    /// The words of the block's terminator, the first of which holds their count.
    pub terminator: *const u32,
    /// The condition of the block's branch or the selector of its switch, or 0.
    pub condition: u32,
    /// The block's first edge, or null. True comes before false, and a default before the cases.
    pub edges: *const SpirvNestEdge,
    /// The block's source file in UTF-8, or null.
    pub file: *const c_char,
    /// The line in that file.
    pub line: u32,
    /// Where the block's `OpLabel` starts, in words from the start of the module.
    pub offset: usize,
    /// Where the block's terminator starts.
    pub terminator_offset: usize,
}

/// One label operand of a branch.
#[repr(C)]
pub struct SpirvNestEdge {
    /// The block's next edge, or null.
    pub next: *const SpirvNestEdge,
    /// The edge's role in the tree.
    pub kind: SpirvNestEdgeKind,
    /// The label that the edge names.
    pub target: u32,
    /// The header of the construct that the edge repeats, continues, exits or enters, or 0.
    pub construct: u32,
    /// Whether the edge is a case of a switch, and not the default.
    pub is_case: bool,
    /// The bits of that case's literal.
    pub literal: u64,
    /// One argument for each parameter of the edge's target.
    pub args: *const u32,
    /// How many ids `args` holds.
    pub arg_count: usize,
}

/// The values that leave a construct or one of its regions without being an argument.
#[repr(C)]
pub struct SpirvNestEscapes {
    /// The ids that are defined in the construct's regions and used outside them, ascending.
    pub escaping: *const u32,
    /// How many ids `escaping` holds.
    pub escaping_count: usize,
    /// The ids that are defined in one of the construct's regions and used in another, ascending.
    pub crossing: *const u32,
    /// How many ids `crossing` holds.
    pub crossing_count: usize,
}

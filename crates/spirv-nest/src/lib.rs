//! Reads SPIR-V into nested selection and loop regions with block arguments, and writes it back
//! byte for byte.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let bytes = testkit::fixture("cases/break-from-selection.spv");
//! let module = spirv_nest::Module::from_bytes(&bytes)?;
//! let mut structurizer = spirv_nest::ControlFlowStructurizer::new();
//! for function in module.functions() {
//!     let tree = structurizer.structurize(function)?;
//!     println!("{tree}");
//! }
//! assert_eq!(module.to_bytes(), bytes);
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod analysis;
pub mod limits;
pub mod op;
pub mod reflect;
#[cfg(feature = "rspirv_0_13")]
pub mod rspirv_0_13;
pub mod text;

mod binary;
mod check;
mod collections;
mod draft;
mod edit;
mod graph;
mod lint;
mod live;
mod module;
mod rewrite;
mod tree;
mod verify;
mod write;

pub use binary::{
    AddressingModel, BuiltIn, Capability, Comparison, CooperativeMatrixOperands,
    CooperativeMatrixReduce, Decoration, Dim, Domain, ExecutionMode, ExecutionModel, Facts,
    Forwarding, Glsl, GroupOperation, Id, Ids, ImageFormat, ImageOperand, Instruction,
    MatrixMultiplyAccumulateOperands, MemoryAccess, MemoryModel, MemorySemantics, Omission, Opcode,
    Operand, OperandKind, Operands, PackedVectorFormat, PointerStep, RawAccessChainOperands,
    ReadError, ReadErrorKind, ReadWarning, Relation, Scope, Signedness, StorageClass,
    TensorAddressingOperand, TensorOperand, UnknownOperands,
};
pub use check::{Finding, Fingerprint, Profile, Rule, Severity, check, check_for};
pub use draft::{RewriteError, RewriteErrorKind};
pub use edit::{
    CodeEditor, Cursor, EditError, EditErrorKind, Editor, FunctionBuilder, FunctionEditor,
    GlobalsEditor, Goto, Handle, Place, Replacement, Wrapper,
};
pub use lint::{Lints, Uninitialized, lint, lint_uniformity};
pub use live::{Entry, Inst, LiveModule};
pub use module::{
    Annotation, Block, BlockId, Constant, Edge, EntryPoint, Extent, Function, ImageType, Leaf,
    LoopControl, Member, MergeInfo, Mode, Module, Param, Scalar, SelectionControl, SourceFile,
    SourceLine, SpecConstant, Type, TypeTable, Variable,
};
pub use reflect::reflect;
pub use rewrite::{
    Change, Placement, Rewritten, normalize, normalize_if_needed, require_defined_ids, restructure,
    restructure_if_needed,
};
pub use tree::{
    Construct, ConstructKind, ControlFlowStructurizer, EdgeKind, Escapes, Event, Node, NodeId,
    Region, RegionKind, RegionTree, StructureError, TreeData,
};
pub use verify::{VerifyError, VerifyErrorKind, verify};

//! Checking and linting.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use spirv_nest::analysis::{Cause, Target};
use spirv_nest::{Finding, Severity};

use crate::arena::Arena;
use crate::module::{SpirvNestModule, SpirvNestProfile, known_profile};
use crate::status::{SpirvNestStatus, cleared, guard, required};

/// The findings of a check or a lint.
pub struct SpirvNestFindings {
    first: *const SpirvNestFinding,
    _arena: Arena,
}

/// One place where a module breaks a rule. Its strings are UTF-8.
#[repr(C)]
pub struct SpirvNestFinding {
    /// The next finding in the order of the input, or null.
    pub next: *const SpirvNestFinding,
    /// The rule's stable name, such as "selection-exit".
    pub rule: *const c_char,
    /// What is wrong. The wording may change.
    pub message: *const c_char,
    /// Advice on how to fix the fault. The wording may change.
    pub help: *const c_char,
    /// True for an error, and false for a warning.
    pub is_error: bool,
    /// The function's id, or 0 outside functions.
    pub function: u32,
    /// The offset of the instruction at fault, in words from the start of the module.
    pub offset: usize,
    /// The labels involved, the block at fault first.
    pub blocks: *const u32,
    /// How many labels there are.
    pub block_count: usize,
    /// The source file, or null.
    pub file: *const c_char,
    /// The line in that file.
    pub line: u32,
    /// For a finding of the lint, the first of its causes, which lead back to the input that
    /// differs between invocations, or to the variable that is not set. Otherwise null.
    pub causes: *const SpirvNestCause,
    /// For a finding of the lint, what identifies it in later builds of the shader. Otherwise null.
    pub fingerprint: *const c_char,
    /// The offset of the cause that other findings of its rule may share, or 0.
    pub shared_cause: usize,
}

/// One step in the chain of causes of a lint finding.
#[repr(C)]
pub struct SpirvNestCause {
    /// The next step, or null.
    pub next: *const SpirvNestCause,
    /// What happens here, in UTF-8. The wording may change.
    pub message: *const c_char,
    /// The offset of the step's instruction, in words from the start of the module.
    pub offset: usize,
    /// The source file, or null.
    pub file: *const c_char,
    /// The line in that file.
    pub line: u32,
}

/// Whose rules of uniformity hold: one of `SPIRV_NEST_TARGET_*`.
pub type SpirvNestTarget = u32;
/// What can really go wrong under Vulkan.
pub const SPIRV_NEST_TARGET_VULKAN: SpirvNestTarget = 1;
/// What Chrome refuses in the WGSL that naga writes.
pub const SPIRV_NEST_TARGET_WEBGPU: SpirvNestTarget = 2;

fn handle(findings: &[Finding]) -> Option<Box<SpirvNestFindings>> {
    let mut arena = Arena::default();
    let records = findings.iter().map(|it| record(&mut arena, it)).collect();
    let first = arena.list(records, |finding| &mut finding.next);
    Some(Box::new(SpirvNestFindings {
        first,
        _arena: arena,
    }))
}

fn record(arena: &mut Arena, finding: &Finding) -> SpirvNestFinding {
    let (blocks, block_count) = arena.ids(finding.blocks().iter().copied());
    let (file, line) = arena.source_line(finding.source_line());
    let causes = finding.causes().iter().map(|it| cause(arena, it)).collect();
    SpirvNestFinding {
        causes: arena.list(causes, |cause| &mut cause.next),
        fingerprint: (finding.fingerprint()).map_or(ptr::null(), |it| arena.text(&it.to_string())),
        shared_cause: finding.shared_cause().map_or(0, Cause::offset),
        next: ptr::null(),
        rule: arena.text(finding.rule().name()),
        message: arena.text(finding.message()),
        help: arena.text(finding.help()),
        is_error: finding.severity() == Severity::Error,
        function: finding.function().map_or(0, |id| id.0),
        offset: finding.offset(),
        blocks,
        block_count,
        file,
        line,
    }
}

fn cause(arena: &mut Arena, cause: &Cause) -> SpirvNestCause {
    let (file, line) = arena.source_line(cause.source_line());
    SpirvNestCause {
        next: ptr::null(),
        message: arena.text(cause.message()),
        offset: cause.offset(),
        file,
        line,
    }
}

/// Finds every fault in a module's control flow. The call succeeds even if there are findings.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_check(
    module: Option<&SpirvNestModule>,
    findings: Option<&mut MaybeUninit<Option<Box<SpirvNestFindings>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let findings = required(cleared(findings), "findings")?;
        *findings = handle(&spirv_nest::check(&required(module, "module")?.module));
        Ok(())
    })
}

/// Like `spirv_nest_check`, but also gives an error for each place that `profile` rules out.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_check_for(
    module: Option<&SpirvNestModule>,
    profile: SpirvNestProfile,
    findings: Option<&mut MaybeUninit<Option<Box<SpirvNestFindings>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let findings = required(cleared(findings), "findings")?;
        let module = &required(module, "module")?.module;
        *findings = handle(&spirv_nest::check_for(module, known_profile(profile)?));
        Ok(())
    })
}

/// Finds derivatives, barriers and descriptor indexes that diverge, and uninitialized reads. Each is a
/// warning, and those that a comment in the embedded source allows are left out. It fails if a
/// function that had to be searched has no tree; `spirv_nest_restructure` gives it one.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_lint(
    module: Option<&SpirvNestModule>,
    target: SpirvNestTarget,
    findings: Option<&mut MaybeUninit<Option<Box<SpirvNestFindings>>>>,
) -> SpirvNestStatus {
    guard(|| {
        let findings = required(cleared(findings), "findings")?;
        let target = match target {
            SPIRV_NEST_TARGET_VULKAN => Target::Vulkan,
            SPIRV_NEST_TARGET_WEBGPU => Target::WebGpu,
            _ => {
                return Err(SpirvNestStatus::InvalidArgument
                    .because(format_args!("{target} is not a target")));
            }
        };
        let lints = spirv_nest::lint(&required(module, "module")?.module, target);
        if let Some(error) = lints.skipped().first() {
            return Err(SpirvNestStatus::NoTree.because(error));
        }
        *findings = handle(lints.findings());
        Ok(())
    })
}

/// Gives the first finding, or null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_findings_first(
    findings: Option<&SpirvNestFindings>,
    first: Option<&mut MaybeUninit<*const SpirvNestFinding>>,
) -> SpirvNestStatus {
    guard(|| {
        let first = required(cleared(first), "first")?;
        *first = required(findings, "findings")?.first;
        Ok(())
    })
}

/// Frees findings.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_findings_free(findings: Option<Box<SpirvNestFindings>>) {
    drop(findings);
}

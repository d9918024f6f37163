//! What the result of any rewrite must satisfy.

use anyhow::{Context, Result, bail, ensure};
use conformance::validator::{Flags, Validator};
use spirv_nest::{Module, RewriteError, Rewritten, Severity};
use testkit::damage;

pub(super) type Rewrite<'a> = &'a dyn Fn(&Module<'_>) -> Result<Rewritten, RewriteError>;

/// Fails unless `check` has no finding on the result, `verify` finds a proof, and a second rewrite changes
/// nothing.
pub(super) fn judge(input: &[u32], result: &Rewritten, rewrite: Rewrite<'_>) -> Result<()> {
    let output = result.module().to_words();
    let as_shader = damage::with_shader_capability(&output);
    let findings = spirv_nest::check(&Module::from_words(&as_shader)?);
    if let Some(error) = findings.iter().find(|it| it.severity() == Severity::Error) {
        bail!("check: {error}");
    }
    spirv_nest::verify(&Module::from_words(input)?, result.module())?;
    let again = rewrite(result.module())?;
    ensure!(
        again.module().to_words() == output,
        "a second run changes it"
    );
    Ok(())
}

/// Fails unless `output` is valid under `flags`, and its control flow is valid for a shader too.
/// Some kernels break other rules of shaders, so only the first error of `output` alone counts there.
pub(super) fn validate(validator: &Validator, output: &[u32], flags: Flags) -> Result<()> {
    const CONTROL_FLOW_WORDS: [&str; 7] = [
        "Block ",
        "block <ID>",
        "header",
        "construct",
        "structured",
        "dominate",
        "OpPhi",
    ];

    validator.validate(output, flags).context("spirv-val")?;
    let as_shader = damage::with_shader_capability(output);
    if as_shader != output
        && let Err(error) = validator.validate(&as_shader, flags)
    {
        let is_about_control_flow = CONTROL_FLOW_WORDS
            .iter()
            .any(|word| error.to_string().contains(word));
        ensure!(!is_about_control_flow, "spirv-val, as a shader: {error}");
    }
    Ok(())
}

//! Runs test campaigns. A campaign checks one feature on many generated or collected modules, with
//! independent tools.

mod campaign;

use anyhow::Result;
use clap::{Parser, Subcommand};
use conformance::{guarded, stage};

use campaign::Options;

/// Tests spirv-nest against spirv-val, lavapipe, naga, wgpu, Dawn and MLIR
///
/// Without a campaign, it runs a short round of each. Each module that fails is saved under target/conformance.
#[derive(Parser)]
#[command(bin_name = "cargo xtask conformance")]
struct Arguments {
    #[command(subcommand)]
    campaign: Option<Campaign>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, Subcommand)]
enum Campaign {
    /// The test kit's shaders are valid, and its interpreter agrees with lavapipe
    Generators,
    /// Operands agree with spirv-dis
    Read,
    /// The source view does not depend on ids; with --corpus, it is also much shorter than the text form
    Source,
    /// `reflect` agrees with spirv-cross
    Reflect,
    /// `restructure` gives valid and equivalent results; with --corpus, also their size
    Restructure,
    /// Restructured shaders compute on lavapipe what the originals compute in the interpreter
    RestructureRun,
    /// Each profile of `normalize` gives a valid and equivalent result in its form
    Normalize,
    /// Normalized shaders compute the original's results after each of naga's three routes
    NormalizeNaga,
    /// After `normalize`, naga accepts compiled programs, and each of its routes gives the right results
    Programs,
    /// `verify` refuses each planted fault that changes a result
    Verify,
    /// No value that the analysis calls uniform differs in a lockstep run, and few correct programs get a
    /// finding
    Lint,
    /// `lint --for webgpu` finds what Tint refuses, and little else
    LintTint,
    /// No rewrite adds a lint finding without saying so
    LintRewrites,
    /// `lint` finds each unset value that matters in an interpreter, and its fix removes them
    LintUninitialized,
    /// `legalize` gives valid results that naga accepts, and refuses only what naga cannot handle
    Legalize,
    /// Shaders that `legalize` changes give the original's results on lavapipe, after naga has translated
    /// them
    LegalizeRun,
    /// Tint and naga accept all WGSL that `to_wgsl` writes for them
    Wgsl,
    /// Shaders compute the same in Dawn, in wgpu and through `legalize` as on lavapipe
    WgslRun,
    /// Each accepted instruction, with each type, gives the original's results after translation; --count
    /// limits the rows of each instruction
    WgslOpcodes,
    /// Blocks with random layouts hold the same bytes after translation as on lavapipe
    WgslLayouts,
    /// MLIR imports normalized shaders
    NormalizeMlir,
    /// Random sequences of edits end in a valid module or a clean error
    Edit,
    /// Inlining every call and promoting every variable leaves a module valid, and its results on lavapipe
    /// unchanged
    Inline,
    /// `bound_loops` stops loops on lavapipe; with --corpus, its results are valid
    BoundLoops,
    /// `specialize` agrees with lavapipe's own specialization; with --corpus, its results are valid
    Specialize,
    /// Counts on lavapipe equal the interpreter's; with --corpus, instrumented shaders are valid
    Instrument,
    /// No loop exceeds its proved bound; with --corpus, most counted loops get a bound
    TripCounts,
    /// Graphviz draws the DOT graph of every readable module
    Pictures,
    /// `check` finds an error exactly where spirv-val does
    Check,
}

impl Campaign {
    const ALL: &[Self] = &[
        Self::Generators,
        Self::Read,
        Self::Source,
        Self::Reflect,
        Self::Check,
        Self::Restructure,
        Self::RestructureRun,
        Self::Normalize,
        Self::NormalizeNaga,
        Self::Programs,
        Self::Verify,
        Self::Lint,
        Self::LintTint,
        Self::LintRewrites,
        Self::LintUninitialized,
        Self::Legalize,
        Self::LegalizeRun,
        Self::Wgsl,
        Self::WgslRun,
        Self::WgslOpcodes,
        Self::WgslLayouts,
        Self::NormalizeMlir,
        Self::Edit,
        Self::Inline,
        Self::BoundLoops,
        Self::Specialize,
        Self::Instrument,
        Self::TripCounts,
        Self::Pictures,
    ];

    fn run(self, options: &Options) -> Result<()> {
        match self {
            Self::Generators => campaign::generators::run(options),
            Self::Read => campaign::read::run(options),
            Self::Source => campaign::source::run(options),
            Self::Reflect => campaign::reflect::run(options),
            Self::Restructure => campaign::restructure::run(options),
            Self::RestructureRun => campaign::restructure::run_on_lavapipe(options),
            Self::Normalize => campaign::normalize::run(options),
            Self::NormalizeNaga => campaign::normalize::run_through_naga(options),
            Self::Programs => campaign::programs::run_through_naga(options),
            Self::Verify => campaign::verify::run(options),
            Self::Lint => campaign::lint::run(options),
            Self::LintTint => campaign::lint::run_against_tint(options),
            Self::LintRewrites => campaign::lint::run_on_rewrites(options),
            Self::LintUninitialized => campaign::uninitialized::run(options),
            Self::Legalize => campaign::legalize::run(options),
            Self::LegalizeRun => campaign::legalize::run_on_lavapipe(options),
            Self::Wgsl => campaign::wgsl::load(options),
            Self::WgslRun => campaign::wgsl::run(options),
            Self::WgslOpcodes => campaign::wgsl_opcodes::run(options),
            Self::WgslLayouts => campaign::wgsl::run_layouts(options),
            Self::NormalizeMlir => campaign::normalize::run_through_mlir(options),
            Self::Edit => campaign::edit::run_sequences(options),
            Self::Inline => campaign::edit::run_inline(options),
            Self::BoundLoops => campaign::bound_loops::run(options),
            Self::Specialize => campaign::specialize::run(options),
            Self::Instrument => campaign::coverage::run(options),
            Self::TripCounts => campaign::trip_counts::run(options),
            Self::Pictures => campaign::pictures::run(options),
            Self::Check => campaign::check::run(options),
        }
    }
}

fn main() -> Result<()> {
    let mut words = std::env::args_os()
        .skip(1)
        .map(|it| it.into_string().unwrap_or_default());
    match words.next().as_deref() {
        Some(guarded::SUBCOMMAND) => return guarded::serve(),
        Some(stage::SUBCOMMAND) => return stage::serve(&words.next().unwrap_or_default()),
        _ => {}
    }
    let Arguments { campaign, options } = Arguments::parse();
    match campaign {
        Some(campaign) => campaign.run(&options),
        None => Campaign::ALL
            .iter()
            .try_for_each(|campaign| campaign.run(&options)),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_default_run_has_every_campaign() {
        let mut listed: Vec<_> = Campaign::ALL.iter().map(|&it| it as usize).collect();
        listed.sort_unstable();
        let campaigns = Arguments::command().get_subcommands().count();
        assert_eq!(listed, Vec::from_iter(0..campaigns));
    }
}

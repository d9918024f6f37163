//! The kinds of hazard, and which of them apply to each profile.

use super::Profile;
use crate::check::Rule;

/// A shape that is valid SPIR-V, but that some profile rules out. Each is reported under a
/// [`Rule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HazardKind {
    DeepNest,
    DetachedBlock,
    LocalUndef,
    StrayMarker,
    WideSelector,
    Fallthrough,
    EarlyJoin,
    SharedDefault,
    ParallelEdges,
    HeaderIsMerge,
    LoopForm,
    FarExit,
    LoopMergePhi,
    DeadMerge,
    BareHeader,
    UnmergedChain,
    OpenCase,
    MissingReturn,
    ListingOrder,
    EscapingValue,
    StaleValue,
}

impl HazardKind {
    /// Every kind that [`hazards`](super::hazards) can report for `profile`.
    pub(crate) const fn all_of(profile: Profile) -> &'static [Self] {
        use HazardKind::*;
        match profile {
            Profile::Regions => &[
                DetachedBlock,
                Fallthrough,
                EarlyJoin,
                FarExit,
                EscapingValue,
            ],
            Profile::Naga => &[
                DeepNest,
                DetachedBlock,
                LocalUndef,
                StrayMarker,
                WideSelector,
                Fallthrough,
                EarlyJoin,
                SharedDefault,
                ParallelEdges,
                HeaderIsMerge,
                FarExit,
                UnmergedChain,
                OpenCase,
                MissingReturn,
                ListingOrder,
                EscapingValue,
                StaleValue,
            ],
            Profile::Mlir => &[
                DetachedBlock,
                WideSelector,
                Fallthrough,
                EarlyJoin,
                ParallelEdges,
                HeaderIsMerge,
                LoopForm,
                FarExit,
                LoopMergePhi,
                DeadMerge,
                BareHeader,
            ],
        }
    }

    pub(super) fn rule(self) -> Rule {
        match self {
            Self::DetachedBlock => Rule::DetachedBlock,
            Self::DeepNest => Rule::DeepNest,
            Self::LocalUndef | Self::StrayMarker => Rule::ModuleForm,
            Self::WideSelector => Rule::WideSelector,
            Self::Fallthrough => Rule::Fallthrough,
            Self::EarlyJoin => Rule::EarlyJoin,
            Self::SharedDefault => Rule::SharedDefault,
            Self::ParallelEdges => Rule::ParallelEdges,
            Self::HeaderIsMerge => Rule::HeaderIsMerge,
            Self::LoopForm => Rule::LoopForm,
            Self::FarExit => Rule::FarExit,
            Self::LoopMergePhi => Rule::LoopMergePhi,
            Self::DeadMerge => Rule::DeadMerge,
            Self::BareHeader => Rule::BareHeader,
            Self::UnmergedChain => Rule::UnmergedChain,
            Self::OpenCase => Rule::OpenCase,
            Self::MissingReturn => Rule::MissingReturn,
            Self::ListingOrder => Rule::ListingOrder,
            Self::EscapingValue => Rule::EscapingValue,
            Self::StaleValue => Rule::StaleValue,
        }
    }
}

//! The attributes that make a line part of a heat map.

use std::fmt::{self, Display};

use spirv_nest_passes::Runs;

use crate::coverage::Profile;

/// Counts span many powers of ten, so the heat is the cube root of their share.
pub(super) struct Heat {
    pub(super) runs: Runs,
    /// The count of the hottest block.
    pub(super) most: u64,
    /// Whether the line also shows its count.
    pub(super) is_labelled: bool,
}

impl Display for Heat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.runs.count {
            0 => f.write_str(" data-heat=never")?,
            count => write!(
                f,
                " data-heat style=--heat:{:.2}",
                (count as f64 / self.most as f64).cbrt()
            )?,
        }
        match self.runs.active_share() {
            _ if !self.is_labelled => Ok(()),
            Some(share) => write!(
                f,
                " data-runs=\"{} · {:.0}%\"",
                self.runs.count,
                100.0 * share
            ),
            None => write!(f, " data-runs={}", self.runs.count),
        }
    }
}

/// The attributes of the page's body, which leave room for the longest count.
pub(super) fn write_gutter(profile: Option<&Profile<'_>>, out: &mut dyn fmt::Write) -> fmt::Result {
    let Some(profile) = profile else {
        return Ok(());
    };
    let share = if profile.has_lanes { " · 100%" } else { "" };
    write!(
        out,
        " class=heat style=--gutter:{}ch",
        format!("{}{share}", profile.most).chars().count()
    )
}

//! Why a call has no result.

use std::fmt::Display;

use serde::Serialize;
use spirv_nest::{Finding, ReadError, SourceLine};
use spirv_nest_passes::{Obstacle, PassError};

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

/// What `package/api.js` throws.
#[derive(Serialize)]
pub(crate) struct Refusal {
    pub(crate) kind: Kind,
    pub(crate) causes: Vec<Cause>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    /// An option has a value that no module could take. JavaScript makes a `TypeError` of it.
    Usage,
    /// The input is not SPIR-V, or is malformed.
    Invalid,
    /// The options do not fit the module, or linked stages do not fit each other.
    Unfit,
    /// The shader has no exact translation.
    Untranslatable,
}

#[derive(Default, Serialize)]
pub(crate) struct Cause {
    message: String,
    /// The index of the module, among linked stages.
    stage: Option<usize>,
    offset: Option<usize>,
    source: Option<Source>,
    assumption: Option<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct Source {
    file: String,
    line: u32,
}

impl Refusal {
    pub(crate) fn new(kind: Kind, message: impl Display) -> Self {
        Self::at(kind, None, message.to_string())
    }

    fn at(kind: Kind, offset: Option<usize>, message: String) -> Self {
        let cause = Cause {
            message,
            offset,
            ..Cause::default()
        };
        Self {
            kind,
            causes: vec![cause],
        }
    }

    pub(crate) fn in_stage(mut self, stage: usize) -> Self {
        self.causes.iter_mut().for_each(|it| it.stage = Some(stage));
        self
    }
}

impl From<ReadError> for Refusal {
    fn from(error: ReadError) -> Self {
        Self::at(
            Kind::Invalid,
            Some(error.offset()),
            error.kind().to_string(),
        )
    }
}

impl From<PassError> for Refusal {
    fn from(error: PassError) -> Self {
        match error {
            PassError::Obstacles(obstacles) => Self {
                kind: Kind::Untranslatable,
                causes: obstacles.into_iter().map(Cause::from).collect(),
            },
            PassError::Unfit(message) => Self::at(Kind::Unfit, None, message),
            other => Self::new(Kind::Invalid, other),
        }
    }
}

impl From<Obstacle> for Cause {
    fn from(obstacle: Obstacle) -> Self {
        Self {
            message: obstacle.cause,
            stage: None,
            offset: obstacle.offset,
            source: obstacle.source.map(|(file, line)| Source { file, line }),
            assumption: obstacle.assumption.map(|it| it.name()),
        }
    }
}

impl From<&Finding> for Cause {
    fn from(finding: &Finding) -> Self {
        Self {
            message: format!("{} ({})", finding.message(), finding.rule()),
            offset: Some(finding.offset()),
            source: finding.source_line().map(Source::from),
            ..Self::default()
        }
    }
}

impl From<SourceLine<'_>> for Source {
    fn from(place: SourceLine<'_>) -> Self {
        Self {
            file: place.file().into(),
            line: place.line(),
        }
    }
}

//! How divergence passes through memory.
//!
//! An invocation's own [`variables`] are tracked exactly: [`shapes`] splits each into parts, and [`slots`]
//! links every read of a part to the writes that it may see. Memory that invocations share is not
//! tracked. A read of it is uniform unless it races with [`atomics`], which for workgroup memory depends
//! on the [`intervals`] between barriers.

mod atomics;
mod intervals;
mod shapes;
mod slots;
mod variables;

pub(super) use atomics::Races;
pub(crate) use shapes::is_buffer;
pub(super) use shapes::{DESCRIPTOR, Parts, Selection, Shapes, part};
pub(super) use variables::{Aliases, Globals, Tracked, Variables, Write};

use super::sources::Origin;

/// What a pointer points to, or a handle stands for.
#[derive(Clone)]
pub(super) enum Place {
    Tracked(Tracked),
    /// An input, a resource, workgroup memory or another global whose content is not tracked.
    Global(Origin),
}

impl Place {
    pub(super) fn tracked(&self) -> Option<&Tracked> {
        match self {
            Self::Tracked(tracked) => Some(tracked),
            Self::Global(_) => None,
        }
    }

    pub(super) fn origin(place: Option<&Self>) -> Origin {
        match place {
            Some(Self::Global(origin)) => *origin,
            _ => Origin::UNKNOWN,
        }
    }
}

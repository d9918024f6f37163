//! The invocations of a run, and the groups that they form.

use spirv::ExecutionModel;

use crate::programs::LANES;

/// A kind of group of invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Quad,
    Primitive,
    Subgroup,
    Workgroup,
    /// A draw or a dispatch.
    Draw,
}

/// A set of invocations.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Lanes(u32);

impl Lanes {
    pub(super) const COUNT: usize = u32::BITS as usize;
    pub(super) const ALL: Self = Self(u32::MAX);
    pub(super) const NONE: Self = Self(0);

    pub(super) fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    pub(super) fn insert(&mut self, lane: usize) {
        self.0 |= 1 << lane;
    }

    /// The subset of these lanes that belongs to the workgroup with this index.
    pub(super) fn in_workgroup(self, index: usize) -> Self {
        Self(self.0 & ((1 << LANES) - 1) << (index * LANES))
    }

    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        (0..Self::COUNT).filter(move |&lane| self.has(lane))
    }
}

/// How the lanes are grouped. Each group is consecutive.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// Two workgroups of two subgroups.
    Compute,
    /// Four primitives in two subgroups, the second of which spans two draws.
    Fragment,
}

impl Layout {
    pub(super) fn of(execution_model: u32) -> Self {
        if execution_model == ExecutionModel::Fragment as u32 {
            Self::Fragment
        } else {
            Self::Compute
        }
    }

    pub(super) fn groups(self) -> &'static [Group] {
        match self {
            Self::Compute => &[Group::Quad, Group::Subgroup, Group::Workgroup, Group::Draw],
            Self::Fragment => &[Group::Quad, Group::Primitive, Group::Subgroup, Group::Draw],
        }
    }

    pub(super) fn size(self, group: Group) -> usize {
        match (group, self) {
            (Group::Quad, _) => 4,
            (Group::Primitive, _) | (Group::Subgroup, Self::Compute) => 8,
            (Group::Workgroup, _) | (Group::Subgroup, Self::Fragment) => LANES,
            (Group::Draw, Self::Fragment) => 24,
            (Group::Draw, Self::Compute) => Lanes::COUNT,
        }
    }

    /// The members of `lanes` that share a group with `lane`.
    pub(super) fn peers(
        self,
        group: Group,
        lane: usize,
        lanes: Lanes,
    ) -> impl Iterator<Item = usize> {
        let size = self.size(group);
        let first = lane - lane % size;
        (first..Lanes::COUNT.min(first + size)).filter(move |&it| lanes.has(it))
    }
}

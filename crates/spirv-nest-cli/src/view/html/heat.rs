//! The attributes that make a line part of a heat map. `style/heat.css` draws them.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};

use spirv_nest::{Block, Event, Id, RegionTree};
use spirv_nest_passes::Runs;

use crate::coverage::{Profile, percent};
use crate::view::View;

/// What the gutter shows after a count when lanes were counted, at its widest.
const WIDEST_SHARE: &str = " 100%";

/// Writes the attributes of the page's body. They make the gutter as wide as the longest count.
pub(super) fn write_body_attributes(
    profile: Option<&Profile<'_>>,
    out: &mut dyn Write,
) -> fmt::Result {
    let Some(profile) = profile else {
        return Ok(());
    };
    let (class, share) = match profile.has_lanes {
        true => ("heat lanes", WIDEST_SHARE),
        false => ("heat", ""),
    };
    let columns = profile.highest_count.to_string().len() + share.len();
    write!(out, " class=\"{class}\" style=--count-width:{columns}ch")
}

/// The heat of one line, of the listing or of the source. It displays as the line's attributes, of which
/// `style` comes last and is unquoted, so that the caller can append declarations to it.
pub(super) struct Heat<'h> {
    pub(super) profile: &'h Profile<'h>,
    pub(super) runs: Runs,
    /// Whether the gutter shows the count. Otherwise the line only has its colour.
    pub(super) shows_count: bool,
    /// A few words to show after the line, or nothing.
    pub(super) remark: String,
}

impl Display for Heat<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, share) = (self.runs.count, self.runs.active_share());
        f.write_str(if count == 0 {
            " data-heat=never"
        } else {
            " data-heat"
        })?;
        if self.shows_count && self.profile.has_lanes {
            let share = share.map(|it| format!("{}%", percent(it)));
            let (share, width) = (share.unwrap_or_default(), WIDEST_SHARE.len());
            write!(f, " data-runs=\"{count}{share:>width$}\"")?;
        } else if self.shows_count {
            write!(f, " data-runs={count}")?;
        }
        if !self.remark.is_empty() {
            write!(f, " data-remark=\"{}\"", self.remark)?;
        }
        // Counts span many powers of ten. On a linear scale, only the hottest loop would be coloured.
        let heat = (count as f64 / self.profile.highest_count.max(1) as f64).cbrt();
        write!(f, " style=--heat:{heat:.2}")?;
        share.map_or(Ok(()), |it| write!(f, ";--idle:{:.2}", 1.0 - it))
    }
}

/// What a folded box would hide of the heat map.
#[derive(Clone, Copy, Default)]
struct Contents {
    highest_count: u64,
    has_unexecuted_code: bool,
}

impl Contents {
    fn include(&mut self, other: Self) {
        self.highest_count = self.highest_count.max(other.highest_count);
        self.has_unexecuted_code |= other.has_unexecuted_code;
    }

    /// The remark on the heading of a box that ran `count` times.
    fn remark(self, count: u64) -> String {
        let hotter = (self.highest_count > count).then(|| format!("up to {}", self.highest_count));
        let colder = (self.has_unexecuted_code && count > 0).then(|| "ran in part".to_owned());
        Vec::from_iter(hotter.into_iter().chain(colder)).join(", ")
    }
}

/// Gives each line of the listing its heat. It must see the lines in order.
pub(super) struct ListingHeat<'h> {
    profile: &'h Profile<'h>,
    /// The contents of each construct, by the label of its header.
    contents: HashMap<Id, Contents>,
    /// How often each branch was taken, by the labels of its block and its target.
    branches: HashMap<(Id, Id), u64>,
    /// The runs of the last line that was not a heading.
    previous: Option<Runs>,
}

impl<'h> ListingHeat<'h> {
    pub(super) fn new(view: &View<'h>) -> Option<Self> {
        let profile = view.profile?;
        let branches = view.blocks().flat_map(|block| {
            let targets = profile.branches_of(block).iter();
            targets.map(move |&(target, count)| ((block.label(), target), count))
        });
        let mut heat = Self {
            profile,
            contents: HashMap::new(),
            branches: branches.collect(),
            previous: None,
        };
        for tree in view.functions.iter().flat_map(|it| &it.tree) {
            heat.summarize_constructs(tree);
        }
        Some(heat)
    }

    fn summarize_constructs(&mut self, tree: &RegionTree<'_>) {
        let mut open: Vec<Contents> = Vec::new();
        for event in tree.walk() {
            let inner = match event {
                Event::EnterConstruct(_) => {
                    open.push(Contents::default());
                    continue;
                }
                Event::Block(block) => self.contents_of(block),
                Event::LeaveConstruct(construct) => {
                    let contents = open.pop().unwrap_or_default();
                    self.contents.insert(construct.header().label(), contents);
                    contents
                }
                _ => continue,
            };
            // The walk puts a selection's header inside the construct, but it is printed before the box.
            let is_selection_header = matches!(event, Event::Block(block)
                if block.merge_info().is_some_and(|it| it.continue_target().is_none()));
            if let Some(outer) = open.iter_mut().nth_back(usize::from(is_selection_header)) {
                outer.include(inner);
            }
        }
    }

    fn contents_of(&self, block: Block<'_>) -> Contents {
        let at_end = (block.terminator()).and_then(|it| self.profile.runs_at(block, it.offset()));
        Contents {
            highest_count: self.profile.runs(block).map_or(0, |it| it.count),
            has_unexecuted_code: at_end.is_some_and(|it| it.count == 0),
        }
    }

    /// The heat of a label or an instruction. It shows its count at a label, and where the count changes.
    pub(super) fn of_code(&mut self, block: Block<'_>, offset: usize) -> Option<Heat<'h>> {
        let runs = self.profile.runs_at(block, offset)?;
        let has_changed = self.previous.replace(runs) != Some(runs);
        Some(self.heat(runs, has_changed || offset == block.offset()))
    }

    /// The heat of the first line of a construct, which shows the instruction at `offset` in `header`.
    pub(super) fn of_heading(&self, header: Block<'_>, offset: usize) -> Option<Heat<'h>> {
        let runs = self.profile.runs_at(header, offset)?;
        Some(Heat {
            remark: self.contents.get(&header.label())?.remark(runs.count),
            ..self.heat(runs, true)
        })
    }

    /// The heat of a jump straight from a selection's header, which has a line but no block of its own.
    pub(super) fn of_branch(&self, header: Block<'_>, target: Id) -> Option<Heat<'h>> {
        let mut runs = Runs::default();
        runs.count = *self.branches.get(&(header.label(), target))?;
        Some(self.heat(runs, true))
    }

    fn heat(&self, runs: Runs, shows_count: bool) -> Heat<'h> {
        Heat {
            profile: self.profile,
            runs,
            shows_count,
            remark: String::new(),
        }
    }
}

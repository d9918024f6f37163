//! Which unset variables a cell's value may come from, and under which conditions.

use smallvec::SmallVec;

use super::formulas::{Formula, Formulas};
use crate::binary::Id;

/// How many marks a cell keeps apart. Any further ones widen the condition of the last.
const MAX_MARKS: usize = 8;

/// Where an unset value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Origin {
    Variable(Id),
    /// An `OpUndef`, as an operand of the instruction at this offset. An optimizer leaves that of a variable.
    Undef(Id, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    pub(super) origin: Origin,
    /// Which cell of the origin it is.
    pub(super) part: u32,
    /// The offset of the load from the variable, or of the first computation with the `OpUndef`.
    pub(super) read: Option<u32>,
    /// How many decisions had been made when the variable was loaded or the `OpUndef` was taken.
    pub(super) time: u32,
    /// Whether the value has only been copied so far.
    pub(super) is_copy: bool,
    pub(super) condition: Formula,
}

/// The marks of one cell, as a range of [`MarkTable`]. A value that is set has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Marks {
    start: u32,
    count: u32,
}

impl Marks {
    pub(super) const NONE: Self = Self { start: 0, count: 0 };

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.count == 0
    }
}

type List = SmallVec<[Mark; 2]>;

#[derive(Default)]
pub(super) struct MarkTable(Vec<Mark>);

impl MarkTable {
    pub(super) fn get(&self, marks: Marks) -> &[Mark] {
        &self.0[marks.start as usize..][..marks.count as usize]
    }

    pub(super) fn single(&mut self, mark: Mark) -> Marks {
        self.add(&[mark])
    }

    fn add(&mut self, list: &[Mark]) -> Marks {
        let start = self.0.len();
        self.0.extend_from_slice(list);
        self.since(start)
    }

    /// The marks that have been added since the table had the length `start`.
    fn since(&self, start: usize) -> Marks {
        match (start as u32, (self.0.len() - start) as u32) {
            (_, 0) => Marks::NONE,
            (start, count) => Marks { start, count },
        }
    }

    /// Changes each mark, and drops those whose condition becomes false.
    #[inline]
    pub(super) fn map(&mut self, marks: Marks, mut change: impl FnMut(Mark) -> Mark) -> Marks {
        if marks.is_empty() {
            return marks;
        }
        let (start, mut is_same) = (self.0.len(), true);
        for index in marks.start..marks.start + marks.count {
            let old = self.0[index as usize];
            let new = change(old);
            is_same &= new == old;
            if new.condition != Formula::FALSE {
                self.0.push(new);
            }
        }
        if is_same {
            self.0.truncate(start);
            return marks;
        }
        self.since(start)
    }

    /// The marks that can apply where `path` holds. Their conditions stay as they are.
    #[inline]
    pub(super) fn on_path(
        &mut self,
        formulas: &mut Formulas,
        marks: Marks,
        path: Formula,
    ) -> Marks {
        self.map(marks, |mark| match formulas.and(path, mark.condition) {
            condition @ Formula::FALSE => Mark { condition, ..mark },
            _ => mark,
        })
    }

    /// Narrows each of `marks` to the paths on which `condition` holds.
    #[inline]
    pub(super) fn restrict(
        &mut self,
        formulas: &mut Formulas,
        marks: Marks,
        condition: Formula,
    ) -> Marks {
        self.map(marks, |mark| Mark {
            condition: formulas.and(condition, mark.condition),
            ..mark
        })
    }

    /// The marks of `condition ? yes : no`.
    #[inline]
    pub(super) fn choose(
        &mut self,
        formulas: &mut Formulas,
        condition: Formula,
        yes: Marks,
        no: Marks,
    ) -> Marks {
        if yes == no {
            return yes;
        }
        let yes = self.restrict(formulas, yes, condition);
        let no = self.map(no, |mark| Mark {
            condition: formulas.and_not(mark.condition, condition),
            ..mark
        });
        self.union(formulas, yes, no)
    }

    #[inline]
    pub(super) fn union(&mut self, formulas: &mut Formulas, a: Marks, b: Marks) -> Marks {
        if a.is_empty() || b.is_empty() || a == b {
            return if a.is_empty() { b } else { a };
        }
        let mut list = List::from_slice(self.get(a));
        for &mark in self.get(b) {
            let same =
                (list.iter()).position(|it| (it.origin, it.read) == (mark.origin, mark.read));
            match same.or((list.len() == MAX_MARKS).then_some(MAX_MARKS - 1)) {
                Some(index) => {
                    list[index].condition = formulas.or(list[index].condition, mark.condition)
                }
                None => list.push(mark),
            }
        }
        formulas.spend(list.len());
        self.add(&list)
    }

    /// The condition under which any of the marks applies.
    pub(super) fn condition(&self, formulas: &mut Formulas, marks: Marks) -> Formula {
        (self.get(marks).iter()).fold(Formula::FALSE, |any, mark| formulas.or(any, mark.condition))
    }
}

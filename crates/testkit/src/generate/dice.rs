//! Random choices that do not depend on the width of `usize`.

pub(crate) trait Dice {
    fn below(&mut self, bound: usize) -> usize;

    fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn mix<T>(&mut self, items: &mut [T]) {
        for index in 1..items.len() {
            items.swap(index, self.below(index + 1));
        }
    }
}

impl Dice for fastrand::Rng {
    fn below(&mut self, bound: usize) -> usize {
        self.u64(..bound as u64) as usize
    }
}

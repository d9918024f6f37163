//! Finds swizzles such as `v.xyz` in constructions and shuffles of vectors that have at most four components.

use smallvec::{SmallVec, smallvec};
use spirv_nest::{Id, Instruction, Module, Opcode};

use super::text::{Expr, Text, join};
use super::values::Values;

pub(crate) const COMPONENTS: &str = "xyzw";

/// One argument of a constructor: a value, or some components of a vector.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) source: Id,
    /// The letters of the components. There are none if the value is taken whole.
    letters: [u8; 4],
    count: u8,
}

pub(crate) type Runs = SmallVec<[Run; 4]>;

impl Run {
    fn whole(source: Id) -> Self {
        Self {
            source,
            letters: [0; 4],
            count: 0,
        }
    }

    /// Whether it is some components of a vector, and not a value as a whole.
    pub(crate) fn is_swizzle(self) -> bool {
        self.count > 0
    }

    /// The expression of the run, given that of its source.
    #[inline]
    pub(crate) fn select(self, source: Expr, module: &Module<'_>, text: &mut Text) -> Expr {
        if !self.is_swizzle() {
            return source;
        }
        let letters =
            std::str::from_utf8(&self.letters[..self.count.into()]).expect("the letters are ASCII");
        match COMPONENTS.starts_with(letters)
            && count_of(module, self.source) == Some(self.count.into())
        {
            true => source,
            false => join!(text; source.base(), ".", letters),
        }
    }

    /// Adds a component, unless it belongs to another vector.
    fn extend(&mut self, source: Id, component: u32) -> Option<()> {
        let letter = self
            .letters
            .get_mut(usize::from(self.count))
            .filter(|_| source == self.source)?;
        *letter = *COMPONENTS.as_bytes().get(component as usize)?;
        self.count += 1;
        Some(())
    }
}

#[inline]
pub(crate) fn count_of(module: &Module<'_>, vector: Id) -> Option<u32> {
    components_of(module, module.type_of(vector)?)
}

/// The number of components of a vector type. This is faster than decoding any type.
#[inline]
fn components_of(module: &Module<'_>, ty: Id) -> Option<u32> {
    let definition = module.definition(ty)?;
    match *definition.words() {
        [_, _, _, count] if definition.opcode() == Opcode::TypeVector => Some(count),
        _ => None,
    }
}

/// The vector and the component that an unnamed value is extracted from.
fn origin_of(module: &Module<'_>, values: &Values, scalar: Id) -> Option<(Id, u32)> {
    let definition = module
        .definition(scalar)
        .filter(|it| it.opcode() == Opcode::CompositeExtract)?;
    match *definition.operand_words() {
        [vector, component] if values[scalar].name == 0 => {
            count_of(module, Id(vector)).map(|_| (Id(vector), component))
        }
        _ => None,
    }
}

/// The arguments of a construction or a shuffle. Neighbours that come from one vector are one swizzle.
pub(crate) fn runs_of(module: &Module<'_>, values: &Values, instruction: Instruction<'_>) -> Runs {
    let (words, mut runs) = (instruction.operand_words(), Runs::new());
    let add = |runs: &mut Runs, source: Id, component: u32| {
        if runs
            .last_mut()
            .filter(|it| it.count > 0)
            .and_then(|it| it.extend(source, component))
            .is_none()
        {
            runs.push(Run::whole(source));
            runs.last_mut().and_then(|it| it.extend(source, component));
        }
    };
    if let (Opcode::VectorShuffle, &[first, second, ref components @ ..]) =
        (instruction.opcode(), words)
    {
        let count = count_of(module, Id(first)).unwrap_or(0);
        for &component in components {
            match component {
                // An undefined component may be any.
                u32::MAX => add(&mut runs, Id(first), 0),
                _ if component < count => add(&mut runs, Id(first), component),
                _ => add(&mut runs, Id(second), component - count),
            }
        }
        return runs;
    }
    let is_vector = instruction
        .result_type()
        .and_then(|it| components_of(module, it))
        .is_some();
    if is_vector
        && words.iter().all(|&it| it == words[0])
        && words
            .first()
            .is_some_and(|&it| count_of(module, Id(it)).is_none())
    {
        return smallvec![Run::whole(Id(words[0]))];
    }
    let origin = |index: usize| {
        words
            .get(index)
            .filter(|_| is_vector)
            .and_then(|&it| origin_of(module, values, Id(it)))
    };
    let (mut previous, mut current) = (None, origin(0));
    for (index, &word) in words.iter().enumerate() {
        let next = origin(index + 1);
        let has_neighbour = |vector: Id| {
            [previous, next]
                .into_iter()
                .flatten()
                .any(|it: (Id, u32)| it.0 == vector)
        };
        match current.filter(|it| has_neighbour(it.0)) {
            Some((vector, component)) => add(&mut runs, vector, component),
            None => runs.push(Run::whole(Id(word))),
        }
        (previous, current) = (current, next);
    }
    runs
}

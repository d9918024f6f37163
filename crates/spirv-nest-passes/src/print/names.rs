//! Identifiers that keep the names of the source where they can.
//!
//! A name from the module is reduced to ASCII letters, digits and underscores, so it can never become code.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;

use smallvec::SmallVec;

/// The most characters that a name keeps.
const MAX_LENGTH: usize = 64;

/// The words that a language keeps for itself.
pub(crate) trait Vocabulary {
    /// Whether nothing may have this name, not even a member of a struct.
    fn is_reserved(name: &str) -> bool;

    /// Whether a declaration with this name would hide something that the language provides.
    fn is_predeclared(name: &str) -> bool;
}

/// A hash of the length and of four bytes, which takes no loop and tells most names apart.
fn fingerprint(name: &str) -> u16 {
    let bytes = name.as_bytes();
    let last = bytes.len().saturating_sub(1);
    let samples =
        [0, last / 3, last - last / 3, last].map(|it| bytes.get(it).copied().unwrap_or(0));
    let mixed = u32::from_le_bytes(samples).wrapping_add((last as u32) << 5);
    (mixed.wrapping_mul(0x9e37_79b9) >> 16) as u16
}

/// A fixed set of words.
pub(crate) struct Words {
    /// A bit for the high bits of each word's [`fingerprint`], which rules out most other names.
    filter: [u64; 64],
    all: crate::Set<&'static str>,
}

impl Words {
    pub(crate) fn new(words: impl Iterator<Item = &'static str>) -> Self {
        let (all, mut filter): (crate::Set<_>, _) = (words.collect(), [0; 64]);
        for (index, bit) in all.iter().map(|it| Self::place_of(it)) {
            filter[index] |= bit;
        }
        Self { filter, all }
    }

    fn place_of(name: &str) -> (usize, u64) {
        let high = usize::from(fingerprint(name) >> 4);
        (high / 64, 1 << (high % 64))
    }

    #[inline]
    pub(crate) fn contains(&self, name: &str) -> bool {
        let (index, bit) = Self::place_of(name);
        self.filter[index] & bit != 0 && self.all.contains(name)
    }
}

/// The identifier that is closest to `name`, or `None` if nothing of it is left. It is never an underscore
/// and a number, which is what values without a name are called.
fn identifier(name: Cow<'_, str>) -> Option<Cow<'_, str>> {
    /// Whether each byte may stand in an identifier. Comparing with ranges would mispredict a branch for each word.
    static IS_PART: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    let is_part = |it: u8| IS_PART[usize::from(it)];
    let starts_well =
        matches!(name.as_bytes(), [b'_', first, ..] | [first, ..] if first.is_ascii_alphabetic());
    if starts_well && name.len() <= MAX_LENGTH && name.bytes().all(is_part) {
        return Some(name);
    }
    // glslang appends the types of its parameters to the name of a function.
    let stem = name.bytes().take_while(|&it| it != b'(');
    let (mut joined, mut has_gap) = (String::with_capacity(name.len().min(MAX_LENGTH) + 1), false);
    for byte in stem {
        if byte.is_ascii_alphanumeric() {
            if has_gap && !joined.is_empty() {
                joined.push('_');
            }
            joined.push(byte.into());
        }
        has_gap = !byte.is_ascii_alphanumeric();
    }
    if joined.starts_with(|it: char| it.is_ascii_digit()) {
        joined.insert(0, 'v');
    }
    joined.truncate(MAX_LENGTH);
    (!joined.is_empty()).then_some(joined.into())
}

/// The scope that has taken a name.
#[derive(Clone, Copy)]
struct Claim {
    /// The number of a function, or [`MODULE`].
    owner: u32,
    /// The last number that was appended to it for another declaration of that scope.
    suffix: u32,
}

const MODULE: u32 = 0;

/// How many names are searched one by one. For so few that is faster than a hash that withstands hostile names.
const MAX_LISTED: usize = 64;

/// The claim on each name.
#[derive(Default)]
struct Claims<'m> {
    /// The [`fingerprint`] of each listed name.
    fingerprints: SmallVec<[u16; MAX_LISTED]>,
    listed: Vec<(Cow<'m, str>, Claim)>,
    others: HashMap<Cow<'m, str>, Claim>,
}

impl<'m> Claims<'m> {
    /// The claim on `name`. A new one has no owner.
    fn entry(&mut self, name: Cow<'m, str>) -> &mut Claim {
        let (wanted, free) = (
            fingerprint(&name),
            Claim {
                owner: u32::MAX,
                suffix: 0,
            },
        );
        let is_same = |(index, &it): (usize, &u16)| it == wanted && self.listed[index].0 == name;
        let found = self
            .fingerprints
            .contains(&wanted)
            .then(|| self.fingerprints.iter().enumerate().position(is_same));
        let index = match found.flatten() {
            Some(index) => index,
            None if self.listed.len() == MAX_LISTED => {
                return self.others.entry(name).or_insert(free);
            }
            None => {
                self.fingerprints.push(wanted);
                self.listed.push((name, free));
                self.listed.len() - 1
            }
        };
        &mut self.listed[index].1
    }
}

/// Hands out names. Those of one function differ from each other and from those of the module, so nothing
/// that a function uses is ever hidden.
#[derive(Default)]
pub(crate) struct Namer<'m, V> {
    claims: Claims<'m>,
    /// The number of the function that is being printed.
    function: u32,
    vocabulary: PhantomData<V>,
}

impl<'m, V: Vocabulary> Namer<'m, V> {
    pub(crate) fn with_capacity(names: usize) -> Self {
        let claims = Claims {
            listed: Vec::with_capacity(names.min(MAX_LISTED)),
            ..Claims::default()
        };
        Self {
            claims,
            function: MODULE,
            vocabulary: PhantomData,
        }
    }

    /// Frees the names of the last function.
    pub(crate) fn enter_function(&mut self) {
        self.function += 1;
    }

    /// A new name at module scope that is close to `wish`. `None` if no character of `wish` is usable.
    pub(crate) fn global(&mut self, wish: Cow<'m, str>) -> Option<Cow<'m, str>> {
        Some(self.claim(identifier(wish)?, MODULE))
    }

    /// Like [`global`](Self::global), for a name in the current function.
    pub(crate) fn local(&mut self, wish: Cow<'m, str>) -> Option<Cow<'m, str>> {
        Some(self.claim(identifier(wish)?, self.function))
    }

    fn claim(&mut self, mut stem: Cow<'m, str>, owner: u32) -> Cow<'m, str> {
        if V::is_reserved(&stem) || V::is_predeclared(&stem) {
            stem.to_mut().push('_');
        }
        let Err(mut suffix) = self.try_claim(stem.clone(), owner) else {
            return stem;
        };
        loop {
            suffix += 1;
            let name: Cow<'m, str> = format!("{}_{suffix}", stem.trim_end_matches('_')).into();
            if self.try_claim(name.clone(), owner).is_ok() {
                self.claims.entry(stem).suffix = suffix;
                return name;
            }
        }
    }

    /// Takes `name` for `owner`. If it is taken already, fails with the last number that was appended to it.
    fn try_claim(&mut self, name: Cow<'m, str>, owner: u32) -> Result<(), u32> {
        let claim = self.claims.entry(name);
        if claim.owner == MODULE || claim.owner == self.function {
            return Err(claim.suffix);
        }
        *claim = Claim { owner, suffix: 0 };
        Ok(())
    }
}

/// Names the members of one struct. They hide nothing, so only the reserved words are ruled out.
pub(crate) fn member_names<'m, V: Vocabulary>(
    wishes: impl Iterator<Item = Option<Cow<'m, str>>>,
) -> SmallVec<[Cow<'m, str>; 8]> {
    let cleaned = wishes
        .enumerate()
        .map(|(index, wish)| match wish.and_then(identifier) {
            Some(name) if V::is_reserved(&name) => format!("{name}_").into(),
            Some(name) => name,
            None => format!("m{index}").into(),
        });
    let mut names: SmallVec<[Cow<'m, str>; 8]> = cleaned.collect();
    // Most structs are short and have no duplicates, which a few comparisons show faster than a set does.
    if names.len() > 16 || (1..names.len()).any(|it| names[..it].contains(&names[it])) {
        let mut taken = HashSet::new();
        for (index, name) in names.iter_mut().enumerate() {
            while !taken.insert(name.clone()) {
                *name = format!("{name}_{index}").into();
            }
        }
    }
    names
}

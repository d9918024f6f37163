use std::fmt;

/// Identifies a finding of [`lint`](crate::lint) among the findings of its module, in this build and in later
/// ones.
///
/// It survives new ids, moved lines, new names, edits to other code, and stripping. It changes with the
/// expression at the finding or at its cause, and so with the compiler and its optimizations.
/// `Display` gives the form to store, such as `3fa90c1e5b7d2468-0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    pub(crate) hash: u64,
    /// How many earlier findings of the module have the same hash.
    pub(crate) occurrence: u32,
}

impl Fingerprint {
    /// Reads what `Display` wrote. `None` for any other text.
    pub fn parse(text: &str) -> Option<Self> {
        let (hash, occurrence) = text.split_once('-')?;
        let parsed = Self {
            hash: u64::from_str_radix(hash, 16).ok()?,
            occurrence: occurrence.parse().ok()?,
        };
        (parsed.to_string() == text).then_some(parsed)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.hash, self.occurrence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_written_form_is_parsed() {
        let text = "00a90c1e5b7d2468-12";
        assert_eq!(Fingerprint::parse(text).unwrap().to_string(), text);
        for damaged in [
            "",
            "a90c1e5b7d2468-12",
            "00a90c1e5b7d2468",
            "00a90c1e5b7d2468-+1",
        ] {
            assert_eq!(Fingerprint::parse(damaged), None);
        }
    }
}

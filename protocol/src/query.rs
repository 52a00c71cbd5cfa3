use std::collections::BTreeSet;

/// Which occurrences count as matches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only those at word boundaries.
    pub whole_word: bool,
    /// Only those that start at a word boundary.
    pub word_start: bool,
    /// Only those that end at a word boundary.
    pub word_end: bool,
    /// Only those whose entry has one of these tags. Empty means any entry.
    pub tags: BTreeSet<Vec<u8>>,
}

impl Filter {
    /// Keeps only matches at word boundaries.
    #[must_use]
    pub fn whole_word(self) -> Self {
        Self { whole_word: true, ..self }
    }

    /// Keeps only matches that start at a word boundary.
    #[must_use]
    pub fn word_start(self) -> Self {
        Self { word_start: true, ..self }
    }

    /// Keeps only matches that end at a word boundary.
    #[must_use]
    pub fn word_end(self) -> Self {
        Self { word_end: true, ..self }
    }

    /// Keeps only matches with this tag, or with another that was added.
    #[must_use]
    pub fn tag(mut self, tag: impl Into<Vec<u8>>) -> Self {
        self.tags.insert(tag.into());
        self
    }
}

/// What the offsets of a match count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Bytes, as Rust and Go index strings.
    #[default]
    Bytes,
    /// Code points, as Python does.
    Chars,
    /// UTF-16 code units, as JavaScript and Java do.
    Utf16,
}

/// Which matches a scan reports. They come in order of their start, longer first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// Which occurrences count.
    pub filter: Filter,
    /// Only the leftmost-longest matches that do not overlap.
    pub longest: bool,
    /// Only each keyword's first match.
    pub unique: bool,
    /// Only the first so many matches.
    pub count: Option<usize>,
    /// What the offsets count.
    pub unit: Unit,
}

impl Query {
    /// Keeps only the leftmost-longest matches that do not overlap.
    #[must_use]
    pub fn longest(self) -> Self {
        Self { longest: true, ..self }
    }

    /// Keeps only each keyword's first match.
    #[must_use]
    pub fn unique(self) -> Self {
        Self { unique: true, ..self }
    }

    /// Keeps only the first `count` matches.
    #[must_use]
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Sets what the offsets count.
    #[must_use]
    pub fn unit(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }
}

impl From<Filter> for Query {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// What hides a match.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mask {
    /// This character, once for each character of the grapheme clusters matched. It is one byte in a binary dictionary.
    Char(Vec<u8>),
    /// This string, once for each run of overlapping matches.
    With(Vec<u8>),
}

impl Default for Mask {
    fn default() -> Self {
        Self::Char(b"*".into())
    }
}

/// How the matches in a text are replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rewrite {
    /// Every match is hidden.
    Mask(Mask),
    /// Every match is hidden, by a string that depends on its tags.
    MaskByTag {
        /// Pairs of a tag and a string. A run of overlapping matches is replaced by the string of the first listed tag
        /// that its first match has.
        tag_masks: Vec<(Vec<u8>, Vec<u8>)>,
        /// Hides the other runs.
        default: Mask,
    },
    /// Each leftmost-longest match is replaced by its entry's value, if it has one.
    Substitute,
}

impl From<Mask> for Rewrite {
    fn from(mask: Mask) -> Self {
        Self::Mask(mask)
    }
}

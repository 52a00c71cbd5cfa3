use std::collections::BTreeSet;

use crate::tokens;

/// What an entry holds besides its keyword.
///
/// ```
/// let city = acor_protocol::Attributes::default().value("New York").tag("city").whole_word();
/// assert!(city.whole_word);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// Returned with a match, and written in its place by a substitution.
    pub value: Option<Vec<u8>>,
    /// Case-sensitive labels that a scan can filter on.
    pub tags: BTreeSet<Vec<u8>>,
    /// The keyword matches only at word boundaries.
    pub whole_word: bool,
    /// The keyword is never reported, and suppresses the matches that lie wholly inside it.
    pub allow: bool,
    /// A match must start at a word boundary. Together with `word_end` it is stored as `whole_word`.
    pub word_start: bool,
    /// A match must end at a word boundary.
    pub word_end: bool,
    /// The keyword matches only as a host or a subdomain of it, or as a whole IP address.
    pub hostname: bool,
    /// The keyword matches only as it is spelled, whatever the dictionary ignores.
    pub exact: bool,
}

bitflags::bitflags! {
    /// The Boolean attributes. Stored data holds these bits, and each flag's name is its command token.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EntryFlags: u8 {
        /// Both word boundaries. It comes first, so that `iter_names` prefers it to its parts.
        const WHOLEWORD = Self::WORDSTART.bits() | Self::WORDEND.bits();
        /// See [`Attributes::word_start`].
        const WORDSTART = 1;
        /// See [`Attributes::word_end`].
        const WORDEND = 2;
        /// See [`Attributes::hostname`].
        const HOSTNAME = 8;
        /// See [`Attributes::exact`].
        const EXACT = 16;
        /// See [`Attributes::allow`].
        const ALLOW = 4;
    }
}

impl EntryFlags {
    /// The flag with this token, in any letter case.
    pub fn from_token(token: &[u8]) -> Option<Self> {
        let mut flags = <Self as bitflags::Flags>::FLAGS.iter();
        flags.find(|flag| token.eq_ignore_ascii_case(flag.name().as_bytes())).map(|flag| *flag.value())
    }
}

impl Attributes {
    /// Sets the value.
    #[must_use]
    pub fn value(self, value: impl Into<Vec<u8>>) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    /// Adds a tag.
    #[must_use]
    pub fn tag(mut self, tag: impl Into<Vec<u8>>) -> Self {
        self.tags.insert(tag.into());
        self
    }

    /// Makes the keyword match only at word boundaries.
    #[must_use]
    pub fn whole_word(self) -> Self {
        self.with_flags(EntryFlags::WHOLEWORD)
    }

    /// Makes a match start at a word boundary.
    #[must_use]
    pub fn word_start(self) -> Self {
        self.with_flags(EntryFlags::WORDSTART)
    }

    /// Makes a match end at a word boundary.
    #[must_use]
    pub fn word_end(self) -> Self {
        self.with_flags(EntryFlags::WORDEND)
    }

    /// Makes the keyword match only as a host or a subdomain of it.
    #[must_use]
    pub fn hostname(self) -> Self {
        self.with_flags(EntryFlags::HOSTNAME)
    }

    /// Makes the keyword match only as it is spelled.
    #[must_use]
    pub fn exact(self) -> Self {
        self.with_flags(EntryFlags::EXACT)
    }

    /// Makes the keyword an exception that suppresses the matches inside it.
    #[must_use]
    pub fn allow(self) -> Self {
        self.with_flags(EntryFlags::ALLOW)
    }

    /// The arguments that give these attributes to `ACOR.SET`.
    pub fn tokens(&self) -> impl Iterator<Item = &[u8]> {
        let value = self.value.iter().flat_map(|value| [tokens::VALUE.as_bytes(), value]);
        let tags = self.tags.iter().flat_map(|tag| [tokens::TAG.as_bytes(), tag]);
        value.chain(tags).chain(self.flags().iter_names().map(|(token, _)| token.as_bytes()))
    }

    /// The Boolean attributes as one set.
    #[doc(hidden)]
    #[inline]
    pub fn flags(&self) -> EntryFlags {
        // No `..` in the pattern: a new field must fail to compile until it is encoded.
        let Self { value: _, tags: _, whole_word, allow, word_start, word_end, hostname, exact } = *self;
        let mut flags = EntryFlags::empty();
        flags.set(EntryFlags::WORDSTART, word_start || whole_word);
        flags.set(EntryFlags::WORDEND, word_end || whole_word);
        flags.set(EntryFlags::ALLOW, allow);
        flags.set(EntryFlags::HOSTNAME, hostname);
        flags.set(EntryFlags::EXACT, exact);
        flags
    }

    /// Turns `added` on, and spells both word boundaries as `whole_word`.
    #[doc(hidden)]
    pub fn insert_flags(&mut self, added: EntryFlags) {
        let flags = self.flags() | added;
        self.whole_word = flags.contains(EntryFlags::WHOLEWORD);
        self.word_start = flags.contains(EntryFlags::WORDSTART) && !self.whole_word;
        self.word_end = flags.contains(EntryFlags::WORDEND) && !self.whole_word;
        self.allow = flags.contains(EntryFlags::ALLOW);
        self.hostname = flags.contains(EntryFlags::HOSTNAME);
        self.exact = flags.contains(EntryFlags::EXACT);
    }

    fn with_flags(mut self, added: EntryFlags) -> Self {
        self.insert_flags(added);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_of_flags_survives_the_fields_and_the_tokens() {
        for flags in (0..=u8::MAX).filter_map(EntryFlags::from_bits) {
            let attributes = Attributes::default().with_flags(flags);
            assert_eq!(attributes.flags(), flags);
            assert_eq!(attributes.tokens().map(EntryFlags::from_token).collect::<Option<EntryFlags>>(), Some(flags));
        }
    }
}

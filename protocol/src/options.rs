use crate::tokens;

bitflags::bitflags! {
    /// Differences between a keyword and a text that do not prevent a match. Combine them with `|`.
    ///
    /// The first four also decide which keywords are one entry. The others apply only when matching.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Ignore: u16 {
        /// Diacritics and strokes on Latin, Greek and Cyrillic letters.
        const ACCENTS = 1;
        /// Compatibility forms: full-width letters, ligatures, mathematical letters.
        const WIDTH = 1 << 1;
        /// Default-ignorable code points: zero-width characters, soft hyphens, variation selectors.
        const INVISIBLE = 1 << 2;
        /// The length and kind of a run of white space.
        const SPACING = 1 << 3;
        // Bits 4 and 5 are CASESENSITIVE and BINARY in `Options::code`.
        /// Combining marks that the text adds to a keyword's characters.
        const MARKS = 1 << 6;
        /// Non-ASCII characters that look like a keyword's.
        const CONFUSABLES = 1 << 7;
        /// Digits and symbols in place of letters.
        const LEET = 1 << 8;
        /// A letter repeated three or more times.
        const REPEATS = 1 << 9;
        /// Punctuation and spaces between a keyword's characters.
        const SEPARATORS = 1 << 10;
        /// Traditional and simplified Chinese, hiragana and katakana, Arabic and Persian letter forms.
        const VARIANTS = 1 << 11;
        /// Every flag but [`ACCENTS`](Self::ACCENTS).
        const OBFUSCATION = Self::WIDTH.bits() | Self::INVISIBLE.bits() | Self::SPACING.bits()
            | Self::MARKS.bits() | Self::CONFUSABLES.bits() | Self::LEET.bits() | Self::REPEATS.bits()
            | Self::SEPARATORS.bits() | Self::VARIANTS.bits();
    }
}

impl Ignore {
    /// The flags that decide which keywords are one entry.
    #[doc(hidden)]
    pub const IDENTITY: Self = Self::ACCENTS.union(Self::WIDTH).union(Self::INVISIBLE).union(Self::SPACING);

    /// Each token that may follow IGNORE, with its flags.
    #[doc(hidden)]
    pub fn choices() -> impl Iterator<Item = (&'static str, Self)> + Clone {
        <Self as bitflags::Flags>::FLAGS.iter().map(|flag| (flag.name(), *flag.value()))
    }
}

/// How a dictionary compares keywords with text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Options {
    /// Unicode full case folding and canonical equivalence. The default, with nothing else ignored.
    CaseInsensitive(Ignore),
    /// Canonical equivalence, with case kept.
    CaseSensitive(Ignore),
    /// Raw bytes.
    Binary,
}

impl Default for Options {
    fn default() -> Self {
        Self::CaseInsensitive(Ignore::empty())
    }
}

impl Options {
    /// What is ignored, besides case.
    pub fn ignored(self) -> Ignore {
        match self {
            Self::CaseInsensitive(ignore) | Self::CaseSensitive(ignore) => ignore,
            Self::Binary => Ignore::empty(),
        }
    }

    /// The arguments that give these options to `ACOR.CREATE`.
    pub fn tokens(self) -> Vec<&'static str> {
        let comparison = match self {
            Self::CaseInsensitive(_) => None,
            Self::CaseSensitive(_) => Some(tokens::CASESENSITIVE),
            Self::Binary => Some(tokens::BINARY),
        };
        comparison.into_iter().chain(self.ignored().iter_names().flat_map(|(name, _)| [tokens::IGNORE, name])).collect()
    }
}

const CASE_SENSITIVE_CODE: u16 = 1 << 4;
const BINARY_CODE: u16 = 1 << 5;
const _: () = assert!(Ignore::all().bits() & (CASE_SENSITIVE_CODE | BINARY_CODE) == 0, "a flag reuses a code's bit");

#[doc(hidden)]
impl Options {
    /// The codes of all [`identity`](Self::identity) options are below this.
    pub const CODES: usize = BINARY_CODE as usize + 1;

    /// The part of the options that decides which keywords are one entry.
    #[must_use]
    pub fn identity(self) -> Self {
        match self {
            Self::CaseInsensitive(ignore) => Self::CaseInsensitive(ignore & Ignore::IDENTITY),
            Self::CaseSensitive(ignore) => Self::CaseSensitive(ignore & Ignore::IDENTITY),
            Self::Binary => Self::Binary,
        }
    }

    /// The number that versions and stored data hold. It must never change.
    pub fn code(self) -> u16 {
        let known_bits = (self.ignored() & Ignore::all()).bits();
        match self {
            Self::CaseInsensitive(_) => known_bits,
            Self::CaseSensitive(_) => CASE_SENSITIVE_CODE | known_bits,
            Self::Binary => BINARY_CODE,
        }
    }

    /// The inverse of [`code`](Self::code). `None` if `code` has an unknown bit.
    pub fn from_code(code: impl TryInto<u16>) -> Option<Self> {
        match code.try_into().ok()? {
            BINARY_CODE => Some(Self::Binary),
            code if code & CASE_SENSITIVE_CODE == 0 => Ignore::from_bits(code).map(Self::CaseInsensitive),
            code => Ignore::from_bits(code & !CASE_SENSITIVE_CODE).map(Self::CaseSensitive),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_of_options_has_its_own_code() {
        let decoded: Vec<_> = (0..=u16::MAX).filter_map(|code| Some((code, Options::from_code(code)?))).collect();
        assert_eq!(decoded.len(), (2 << Ignore::all().bits().count_ones()) + 1);
        for (code, options) in decoded {
            assert_eq!(options.code(), code);
            assert!(usize::from(options.identity().code()) < Options::CODES);
        }
    }
}

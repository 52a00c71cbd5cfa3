use std::sync::OnceLock;

use super::char_table::{CharInfo, CharTable};
use super::utf8;
use crate::{Ignore, Options};

const IGNORE_COMBINATIONS: usize = Ignore::IDENTITY.bits() as usize + 1;

/// What a [`NormalForm`] is applied to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Key,
    Text,
}

/// The parameters of a [`NormalForm`].
#[derive(Clone, Copy)]
pub(super) struct FormOptions {
    pub ignored: Ignore,
    pub folds_case: bool,
    pub purpose: Purpose,
}

impl FormOptions {
    #[inline(always)]
    pub fn ignores(self, flag: Ignore) -> bool {
        self.ignored.contains(flag)
    }

    #[inline(always)]
    pub fn skips_color_sequences(self) -> bool {
        self.purpose == Purpose::Text && self.ignores(Ignore::INVISIBLE)
    }
}

/// One normalization function, with its character table.
pub(crate) struct NormalForm {
    pub(super) options: FormOptions,
    pub(super) chars: CharTable,
    is_binary: bool,
}

impl NormalForm {
    pub(super) fn get(options: Options, purpose: Purpose) -> &'static Self {
        static FORMS: [[[OnceLock<NormalForm>; IGNORE_COMBINATIONS]; 3]; 2] =
            [const { [const { [const { OnceLock::new() }; _] }; _] }; _];
        let (is_binary, folds_case) = (options == Options::Binary, matches!(options, Options::CaseInsensitive(_)));
        let options = FormOptions { ignored: options.ignored() & Ignore::IDENTITY, folds_case, purpose };
        let comparison_index = if is_binary { 2 } else { usize::from(folds_case) };
        FORMS[purpose as usize][comparison_index][usize::from(options.ignored.bits())].get_or_init(|| Self {
            options,
            chars: CharTable::new(options),
            is_binary,
        })
    }

    #[inline(always)]
    pub fn is_binary(&self) -> bool {
        self.is_binary
    }

    /// The first character of `text`. `None` if `text` is empty or starts with an invalid UTF-8 byte.
    #[inline(always)]
    pub(super) fn get_first_char(&self, text: &[u8]) -> Option<CharInfo<'_>> {
        utf8::decode_first(text).map(|c| self.chars.get(c))
    }

    /// The last character of `text`. `None` if `text` is empty or ends with an invalid UTF-8 byte.
    #[inline(always)]
    pub(super) fn get_last_char(&self, text: &[u8]) -> Option<CharInfo<'_>> {
        utf8::decode_last(text).map(|c| self.chars.get(c))
    }
}

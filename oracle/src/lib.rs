//! A naive reference implementation of the manual's matching rules. It shares no code with the engine.

mod document;
mod obfuscation;
mod occurrences;
mod select;
mod text;

use std::collections::BTreeMap;

use acor_protocol::{Attributes, Filter, Options, Query, Rewrite};

pub use self::obfuscation::OBFUSCATION_ALPHABET;
pub use self::select::{find_in_all, rewrite_with_all};

/// A match: the stored keyword, the start and the end.
pub type Found = (Vec<u8>, usize, usize);

/// A dictionary as a plain map from folded keyword to spelling and attributes.
#[derive(Clone, Debug)]
pub struct Oracle {
    options: Options,
    /// In folded byte order.
    pub entries: BTreeMap<Vec<u8>, (Vec<u8>, Attributes)>,
}

impl Oracle {
    /// An empty dictionary.
    pub fn new(options: Options) -> Self {
        Self { options, entries: BTreeMap::new() }
    }

    /// The folded key and the spelling, unless the keyword is invalid.
    pub fn key(&self, keyword: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
        let (key, spelling) = if self.options == Options::Binary {
            (keyword.to_vec(), keyword)
        } else {
            let spelling = str::from_utf8(keyword).ok()?.trim();
            let visible = spelling.trim_matches(|c: char| c.is_whitespace() || text::is_invisible(c, self.options));
            (text::fold(visible, self.options).into_bytes(), spelling.as_bytes())
        };
        (!key.is_empty()).then(|| (key, spelling.to_vec()))
    }

    /// ACOR.ADD. `None` if the keyword is invalid.
    pub fn add(&mut self, keyword: &[u8]) -> Option<()> {
        let is_kept = self.entries.get(&self.key(keyword)?.0).is_some_and(|(_, attributes)| !attributes.allow);
        if is_kept { Some(()) } else { self.set(keyword, &Attributes::default()) }
    }

    /// ACOR.SET.
    pub fn set(&mut self, keyword: &[u8], attributes: &Attributes) -> Option<()> {
        let (key, spelling) = self.key(keyword)?;
        self.entries.insert(key, (spelling, attributes.clone()));
        Some(())
    }

    /// ACOR.REM.
    pub fn remove(&mut self, keyword: &[u8]) -> Option<()> {
        self.entries.remove(&self.key(keyword)?.0);
        Some(())
    }

    /// ACOR.FIND.
    pub fn find(&self, text: &[u8], query: &Query) -> Vec<Found> {
        find_in_all(&[self], text, query).into_iter().map(|(_, found)| found).collect()
    }

    /// ACOR.MASK and ACOR.SUBST.
    pub fn rewrite(&self, text: &[u8], filter: &Filter, rewrite: &Rewrite) -> Vec<u8> {
        rewrite_with_all(&[self], text, filter, rewrite)
    }
}

use std::fmt::{self, Display};

use acor::{Entry, Options};

use crate::escape::escape_controls;

/// An entry on one line: its keyword, a tab, and its attributes as the arguments of ACOR.SET.
pub fn format_entry(entry: &Entry) -> impl Display {
    fmt::from_fn(|formatter| {
        write!(formatter, "{}", escape_controls(&entry.keyword))?;
        let separators = ["\t"].into_iter().chain(std::iter::repeat(" "));
        separators
            .zip(entry.attributes.tokens())
            .try_for_each(|(separator, token)| write!(formatter, "{separator}{}", escape_controls(token)))
    })
}

/// The arguments of ACOR.CREATE.
pub fn format_options(options: Options) -> String {
    if options == Options::default() { "default".into() } else { options.tokens().join(" ") }
}

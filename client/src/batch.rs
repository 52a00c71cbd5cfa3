//! The writes that have options.

use acor_protocol::{Attributes, ListOptions, Options, tokens};
use redis::Cmd;

/// Operations that are applied in order, all or nothing.
///
/// ```
/// use acor::{Attributes, Batch};
///
/// let batch = Batch::new().add("fig").set("NYC", &Attributes::default().value("New York")).remove("plum");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Batch {
    pub(crate) id: Option<String>,
    pub(crate) if_version: Option<String>,
    pub(crate) operations: Cmd,
}

impl Batch {
    /// A batch with no operation yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a plain keyword. An existing entry is left as it is, unless it is an allow entry.
    #[expect(clippy::should_implement_trait, reason = "it is named after the command")]
    pub fn add(mut self, keyword: impl AsRef<[u8]>) -> Self {
        self.operations.arg(tokens::ADD).arg(keyword.as_ref());
        self
    }

    /// Adds an entry, or replaces it whole.
    pub fn set(mut self, keyword: impl AsRef<[u8]>, attributes: &Attributes) -> Self {
        self.operations.arg(tokens::SET).arg(keyword.as_ref()).arg(attributes.tokens().collect::<Vec<_>>());
        self
    }

    /// Removes an entry.
    pub fn remove(mut self, keyword: impl AsRef<[u8]>) -> Self {
        self.operations.arg(tokens::REM).arg(keyword.as_ref());
        self
    }

    /// Removes every entry.
    pub fn clear(mut self) -> Self {
        self.operations.arg(tokens::CLEAR);
        self
    }

    /// Makes the batch fail with [`Error::Conflict`](crate::Error::Conflict) unless the dictionary is at this version.
    pub fn if_version(self, version: impl Into<String>) -> Self {
        Self { if_version: Some(version.into()), ..self }
    }

    /// Names the write, so that sending it again within a minute changes nothing. Typed calls make an ID of their own
    /// where none is given.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

/// How a list is loaded.
///
/// ```
/// use acor::{ListFormat, ListOptions, Load};
///
/// let table = ListOptions::default().format(ListFormat::Csv).keyword_column("term").value_column(3);
/// let load = Load::default().replace().list_options(table);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Load {
    pub(crate) id: Option<String>,
    pub(crate) replaces: bool,
    pub(crate) options: Options,
    pub(crate) list_options: ListOptions,
    pub(crate) attributes: Attributes,
}

impl Load {
    /// Removes the entries that are not in the list, in the same step.
    pub fn replace(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// The options for a dictionary that the load creates. Unless they are the defaults, an existing one must have them.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The list's format, columns and handling of duplicates. By default the format is detected.
    pub fn list_options(self, list_options: ListOptions) -> Self {
        Self { list_options, ..self }
    }

    /// Attributes for every line. A line's own value wins, and its tags and flags are added.
    pub fn attributes(self, attributes: Attributes) -> Self {
        Self { attributes, ..self }
    }

    /// Names the write, as [`Batch::id`] does.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

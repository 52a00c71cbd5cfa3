//! How `ACOR.LOAD` reads a list, and the tokens that say so.

use std::fmt;

use crate::tokens::VALUE;

/// Precedes a [`ListFormat`].
pub const FORMAT: &str = "FORMAT";
/// Precedes the string between cells.
pub const DELIMITER: &str = "DELIMITER";
/// Precedes [`KEYWORD`], [`VALUE`] or [`TAGS`], and then a [`Column`].
pub const COLUMN: &str = "COLUMN";
/// After [`COLUMN`]: the keyword's column.
pub const KEYWORD: &str = "KEYWORD";
/// After [`COLUMN`]: the tags' column.
pub const TAGS: &str = "TAGS";
/// Sets [`ListOptions::wildcards`].
pub const WILDCARDS: &str = "WILDCARDS";
/// Precedes an [`OnDuplicate`].
pub const ONDUPLICATE: &str = "ONDUPLICATE";

/// The syntax of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ListFormat {
    /// Each line is one keyword, whatever it contains.
    Lines,
    /// `keyword[<TAB>value[<TAB>tag,tag[<TAB>flag,flag]]]`, with no header and no comments.
    Tsv,
    /// A table, quoted as in RFC 4180.
    Csv,
    /// Every delimited cell of every line is a keyword.
    Cells,
    /// An array of strings or of objects, or JSON Lines.
    Json,
    /// The names in a hosts file, as HOSTNAME entries.
    Hosts,
}

impl ListFormat {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Lines, Self::Tsv, Self::Csv, Self::Cells, Self::Json, Self::Hosts];

    /// The argument of FORMAT.
    pub fn token(self) -> &'static str {
        match self {
            Self::Lines => "LINES",
            Self::Tsv => "TSV",
            Self::Csv => "CSV",
            Self::Cells => "CELLS",
            Self::Json => "JSON",
            Self::Hosts => "HOSTS",
        }
    }

    /// Parses the argument of FORMAT, in any letter case.
    pub fn from_token(token: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| token.eq_ignore_ascii_case(format.token().as_bytes()))
    }
}

impl fmt::Display for ListFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.token())
    }
}

/// A column of a table, or a field of a JSON object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    /// Counted from 1.
    Number(usize),
    /// A header or field name, in any letter case.
    Name(String),
}

impl Column {
    /// Parses the last argument of COLUMN: digits are a number, and any other text is a name.
    pub fn parse(text: &str) -> Self {
        match text.parse() {
            Ok(number) if !text.starts_with('+') => Self::Number(number),
            _ => Self::Name(text.into()),
        }
    }
}

impl From<usize> for Column {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Column {
    fn from(text: &str) -> Self {
        Self::parse(text)
    }
}

impl fmt::Display for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Name(name) => name.fmt(formatter),
        }
    }
}

/// Which of two rows with one keyword supplies the value and flags, if they differ. Tags are always united.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnDuplicate {
    /// The earlier row.
    First,
    /// The later row.
    Last,
}

impl OnDuplicate {
    /// The argument of ONDUPLICATE.
    pub fn token(self) -> &'static str {
        match self {
            Self::First => "FIRST",
            Self::Last => "LAST",
        }
    }

    /// Parses the argument of ONDUPLICATE, in any letter case.
    pub fn from_token(token: &[u8]) -> Option<Self> {
        [Self::First, Self::Last].into_iter().find(|choice| token.eq_ignore_ascii_case(choice.token().as_bytes()))
    }
}

/// How to read a list. By default the format is detected, and an ambiguous list is an error.
///
/// ```
/// use acor_protocol::{ListFormat, ListOptions};
///
/// let options = ListOptions::default().format(ListFormat::Csv).keyword_column("term").value_column(3);
/// assert_eq!(options.to_arguments().join(&b' '), b"FORMAT CSV COLUMN KEYWORD term COLUMN VALUE 3");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListOptions {
    /// `None` inspects the list, or under BINARY reads it as TSV.
    pub format: Option<ListFormat>,
    /// The string between the cells of CSV and CELLS. `None` is a comma.
    pub delimiter: Option<Vec<u8>>,
    /// The keyword's column in CSV and JSON. `None` is the one named `keyword`.
    pub keyword_column: Option<Column>,
    /// The value's column. `None` is the one named `value`, if any.
    pub value_column: Option<Column>,
    /// The tags' column. `None` is the one named `tags`, if any.
    pub tags_column: Option<Column>,
    /// Reads `word` as WHOLEWORD, `word*` as WORDSTART, `*word` as WORDEND and `*word*` as unrestricted.
    pub wildcards: bool,
    /// `None` makes rows with one keyword and different values or flags an error.
    pub on_duplicate: Option<OnDuplicate>,
}

impl ListOptions {
    /// Sets the format, so that the list is not inspected.
    #[must_use]
    pub fn format(self, format: ListFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Sets the string between cells. One of several bytes turns quoting off.
    #[must_use]
    pub fn delimiter(self, delimiter: impl Into<Vec<u8>>) -> Self {
        Self { delimiter: Some(delimiter.into()), ..self }
    }

    /// Sets the keyword's column, by number or name.
    #[must_use]
    pub fn keyword_column(self, column: impl Into<Column>) -> Self {
        Self { keyword_column: Some(column.into()), ..self }
    }

    /// Sets the value's column, by number or name.
    #[must_use]
    pub fn value_column(self, column: impl Into<Column>) -> Self {
        Self { value_column: Some(column.into()), ..self }
    }

    /// Sets the tags' column, by number or name.
    #[must_use]
    pub fn tags_column(self, column: impl Into<Column>) -> Self {
        Self { tags_column: Some(column.into()), ..self }
    }

    /// Reads a `*` at either end of a keyword as a wildcard, and requires a word boundary where there is none.
    #[must_use]
    pub fn wildcards(self) -> Self {
        Self { wildcards: true, ..self }
    }

    /// Sets which of two conflicting rows is used.
    #[must_use]
    pub fn on_duplicate(self, on_duplicate: OnDuplicate) -> Self {
        Self { on_duplicate: Some(on_duplicate), ..self }
    }

    /// The columns that are set, each after its token: [`KEYWORD`], [`VALUE`] or [`TAGS`].
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, &Column)> {
        [(KEYWORD, &self.keyword_column), (VALUE, &self.value_column), (TAGS, &self.tags_column)]
            .into_iter()
            .filter_map(|(token, column)| Some((token, column.as_ref()?)))
    }

    /// The arguments that give these options to `ACOR.LOAD`.
    pub fn to_arguments(&self) -> Vec<Vec<u8>> {
        let mut arguments: Vec<Vec<u8>> = Vec::new();
        if let Some(format) = self.format {
            arguments.extend([FORMAT.into(), format.token().into()]);
        }
        if let Some(delimiter) = &self.delimiter {
            arguments.extend([DELIMITER.into(), delimiter.clone()]);
        }
        for (token, column) in self.columns() {
            arguments.extend([COLUMN.into(), token.into(), column.to_string().into()]);
        }
        if let Some(on_duplicate) = self.on_duplicate {
            arguments.extend([ONDUPLICATE.into(), on_duplicate.token().into()]);
        }
        arguments.extend(self.wildcards.then(|| WILDCARDS.into()));
        arguments
    }
}

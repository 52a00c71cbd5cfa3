//! Writes entries as lists that [`read_list`](super::read_list) reads back exactly.

use std::io::{self, Write};

use acor_protocol::EntryFlags;
use acor_protocol::tokens::field;

use super::escape::{ESCAPED_FLAG, escape_item, requires_escape};
use super::fields::FLAGS_HEADER;
use super::json::BYTES_FIELD;
use crate::Attributes;

/// Writes a list in FORMAT JSON or CSV. The output is UTF-8, and LF is its only control character.
///
/// ```
/// use acor_engine::{Attributes, list::ListWriter};
///
/// let mut output = Vec::new();
/// let mut writer = ListWriter::csv(&mut output)?;
/// writer.write_entry(b"=1+1", &Attributes::default().tag("formula"))?;
/// writer.finish()?;
/// assert_eq!(output, b"keyword,value,tags,flags\n'=1+1,,formula,escaped\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ListWriter<W: Write>(Encoder<W>);

enum Encoder<W: Write> {
    Json { output: W, has_entries: bool },
    Csv(Box<csv::Writer<W>>),
}

impl<W: Write> ListWriter<W> {
    /// Starts an array with one object per line. `output` should be buffered.
    ///
    /// # Errors
    ///
    /// Fails if `output` does.
    pub fn json(mut output: W) -> io::Result<Self> {
        output.write_all(b"[")?;
        Ok(Self(Encoder::Json { output, has_entries: false }))
    }

    /// Starts a table with the header `keyword,value,tags,flags`. No cell is a spreadsheet formula.
    ///
    /// # Errors
    ///
    /// Fails if `output` does.
    pub fn csv(output: W) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(output);
        writer.write_record([field::KEYWORD, field::VALUE, field::TAGS, FLAGS_HEADER]).map_err(to_io_error)?;
        Ok(Self(Encoder::Csv(Box::new(writer))))
    }

    /// Appends an entry.
    ///
    /// # Errors
    ///
    /// Fails if the output does.
    pub fn write_entry(&mut self, keyword: &[u8], attributes: &Attributes) -> io::Result<()> {
        match &mut self.0 {
            Encoder::Json { output, has_entries } => {
                output.write_all(if std::mem::replace(has_entries, true) { b",\n" } else { b"\n" })?;
                write_json_object(output, keyword, attributes)
            }
            Encoder::Csv(writer) => writer.write_record(format_csv_record(keyword, attributes)).map_err(to_io_error),
        }
    }

    /// Ends the list and flushes the output.
    ///
    /// # Errors
    ///
    /// Fails if the output does.
    pub fn finish(self) -> io::Result<()> {
        match self.0 {
            Encoder::Json { mut output, .. } => output.write_all(b"\n]\n").and_then(|()| output.flush()),
            Encoder::Csv(mut writer) => writer.flush(),
        }
    }
}

/// Keeps the error's kind, so that a caller can recognize a closed pipe.
fn to_io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn format_csv_record(keyword: &[u8], attributes: &Attributes) -> [String; 4] {
    let is_escaped = requires_escape(keyword, false)
        || attributes.value.iter().any(|value| requires_escape(value, false))
        || attributes.tags.iter().any(|tag| requires_escape(tag, true));
    let encode =
        |item, is_tag| if is_escaped { escape_item(item, is_tag) } else { String::from_utf8_lossy(item).into() };
    let flags = attributes.flags().iter_names().map(|(name, _)| name.to_lowercase());
    [
        encode(keyword, false),
        attributes.value.as_ref().map(|value| encode(value, false)).unwrap_or_default(),
        attributes.tags.iter().map(|tag| encode(tag, true)).collect::<Vec<_>>().join(","),
        flags.chain(is_escaped.then(|| ESCAPED_FLAG.into())).collect::<Vec<_>>().join(","),
    ]
}

fn write_json_object(output: &mut impl Write, keyword: &[u8], attributes: &Attributes) -> io::Result<()> {
    write!(output, "{{\"{}\":{}", field::KEYWORD, format_json_bytes(keyword))?;
    let value = attributes.value.as_deref().map_or("null".into(), format_json_bytes);
    let tags = attributes.tags.iter().map(|tag| format_json_bytes(tag)).collect::<Vec<_>>().join(",");
    write!(output, ",\"{}\":{value},\"{}\":[{tags}]", field::VALUE, field::TAGS)?;
    // As in the reply to ACOR.GET, two flags always appear and the others only if they are set.
    let mut flags = attributes.flags();
    for (name, flag) in [(field::WHOLEWORD, EntryFlags::WHOLEWORD), (field::ALLOW, EntryFlags::ALLOW)] {
        write!(output, ",\"{name}\":{}", flags.contains(flag))?;
        if flags.contains(flag) {
            flags.remove(flag);
        }
    }
    for (name, _) in flags.iter_names() {
        write!(output, ",\"{}\":true", name.to_lowercase())?;
    }
    output.write_all(b"}")
}

fn format_json_bytes(bytes: &[u8]) -> String {
    let Ok(text) = str::from_utf8(bytes) else { return serde_json::json!({ BYTES_FIELD: bytes }).to_string() };
    let mut json = String::with_capacity(text.len() + 2);
    for char in serde_json::Value::from(text).to_string().chars() {
        // serde_json leaves DEL and the C1 controls as they are, and terminals act on those.
        if char.is_control() { json += &format!("\\u{:04x}", u32::from(char)) } else { json.push(char) }
    }
    json
}

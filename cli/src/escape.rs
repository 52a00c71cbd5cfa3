//! Keeps untrusted bytes from acting as commands to a terminal.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;

/// As in grep and diff, where 1 reports a result.
const ERROR_EXIT_CODE: u8 = 2;

/// C0 and C1 controls, and the characters that break a line or reorder the text around them.
fn is_unsafe_for_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Shows a control character as `\u{1b}` and an invalid UTF-8 byte as `\xff`.
pub fn escape_controls(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |formatter| {
        for chunk in bytes.utf8_chunks() {
            let mut rest = chunk.valid();
            while let Some((index, character)) = rest.char_indices().find(|&(_, next)| is_unsafe_for_terminal(next)) {
                write!(formatter, "{}{}", &rest[..index], character.escape_default())?;
                rest = &rest[index + character.len_utf8()..];
            }
            write!(formatter, "{rest}{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    })
}

/// Writes `value` as one line of JSON. serde_json escapes only the C0 controls by itself.
pub fn write_json_line(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    struct EscapingFormatter;

    impl serde_json::ser::Formatter for EscapingFormatter {
        fn write_string_fragment<W: ?Sized + Write>(&mut self, output: &mut W, fragment: &str) -> io::Result<()> {
            let mut start = 0;
            for (index, character) in fragment.char_indices().filter(|&(_, next)| is_unsafe_for_terminal(next)) {
                write!(output, "{}\\u{:04x}", &fragment[start..index], u32::from(character))?;
                start = index + character.len_utf8();
            }
            output.write_all(&fragment.as_bytes()[start..])
        }
    }

    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *output, EscapingFormatter))?;
    output.write_all(b"\n")
}

/// Prints `error`, which may quote a list or a key, and returns the exit code for it.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    let _stderr_may_be_closed = writeln!(io::stderr(), "acor: {}", escape_controls(format!("{error:#}").as_bytes()));
    ExitCode::from(ERROR_EXIT_CODE)
}

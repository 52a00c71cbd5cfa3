//! The arguments of the commands that write. The options are parsed on the main thread. The operations can be many,
//! and are parsed wherever the write is prepared.

use std::ffi::{CStr, CString};
use std::sync::LazyLock;

use acor_engine::list::ListReport;
use acor_engine::{Attributes, Batch, Dictionary, ListFormat, ListOptions, OnDuplicate, Options, SortedBatch, format};
use acor_protocol::list::{COLUMN, Column, DELIMITER, FORMAT, KEYWORD, ONDUPLICATE, TAGS, WILDCARDS};
use acor_protocol::tokens::{self, DRYRUN, ID, IFVERSION, REPLACE, RESEND, UNKNOWN_TIME, VALUE, command};
use acor_protocol::write_id;

use crate::commands::argument_parser::{ArgumentIter, ArgumentParser, ParsedOptions, parse_str};
use crate::error::{Error, Result};
use crate::state::idempotency::Resend;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteKind {
    Create,
    Add,
    Set,
    Remove,
    Clear,
    Load,
    Apply,
    Alter,
    Patch,
}

impl WriteKind {
    pub const ALL: [Self; 9] = [
        Self::Create,
        Self::Add,
        Self::Set,
        Self::Remove,
        Self::Clear,
        Self::Load,
        Self::Apply,
        Self::Alter,
        Self::Patch,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Create => command::CREATE,
            Self::Add => command::ADD,
            Self::Set => command::SET,
            Self::Remove => command::REM,
            Self::Clear => command::CLEAR,
            Self::Load => command::LOAD,
            Self::Apply => command::APPLY,
            Self::Alter => command::ALTER,
            Self::Patch => command::PATCH,
        }
    }

    /// The name in lower case, which is also that of its keyspace event.
    pub fn event_name(self) -> &'static CStr {
        static NAMES: LazyLock<[CString; WriteKind::ALL.len()]> = LazyLock::new(|| {
            WriteKind::ALL.map(|kind| CString::new(kind.name().to_ascii_lowercase()).expect("a name has no NUL"))
        });
        &NAMES[self as usize]
    }

    /// Whether the server refuses it at `maxmemory`. The others may shrink a dictionary, so the module decides.
    pub const fn is_deny_oom(self) -> bool {
        matches!(self, Self::Create | Self::Add | Self::Set)
    }
}

pub struct WriteRequest<'a> {
    pub kind: WriteKind,
    /// The command that keyspace listeners are told of. For PATCH it is the one that the primary ran.
    pub event: WriteKind,
    pub id: Option<&'a str>,
    /// With the index of its token.
    pub resend: Option<(usize, Resend)>,
    pub if_version: Option<&'a [u8]>,
    /// Those that the dictionary must have afterwards.
    pub options: Option<Options>,
    pub is_dry_run: bool,
    /// Set for a LOAD from a primary or an AOF, which only format 1 propagated.
    pub is_format_1_replay: bool,
    replaces: bool,
    shared: Attributes,
    list_options: ListOptions,
    list: &'a [u8],
    first_operation_index: usize,
}

impl<'a> WriteRequest<'a> {
    pub fn parse(kind: WriteKind, arguments: impl ArgumentIter<'a>) -> Result<Self> {
        let (mut parser, mut options) = (ArgumentParser::after_key(arguments), ParsedOptions::default());
        let (id, resend, if_version, shared, list_options, list) = Default::default();
        let (is_dry_run, is_format_1_replay, replaces, first_operation_index) = Default::default();
        let mut request = Self {
            kind,
            event: kind,
            id,
            resend,
            if_version,
            options: None,
            is_dry_run,
            is_format_1_replay,
            replaces,
            shared,
            list_options,
            list,
            first_operation_index,
        };
        match kind {
            WriteKind::Create => while parser.parse_dictionary_option(&mut options)? {},
            WriteKind::Load => {
                request.list = parser.parse_last_bytes("the list")?;
                while request.parse_id(&mut parser)?
                    || request.parse_list_option(&mut parser)?
                    || parser.parse_dictionary_option(&mut options)?
                    || parser.parse_attribute(&mut request.shared)?
                {}
            }
            WriteKind::Alter => {
                while request.parse_id(&mut parser)?
                    || request.parse_on_duplicate(&mut parser)?
                    || parser.parse_dictionary_option(&mut options)?
                {}
            }
            WriteKind::Apply => {
                while request.parse_id(&mut parser)?
                    || parser.parse_option(IFVERSION, &mut request.if_version, ArgumentParser::parse_bytes)?
                {
                }
                if parser.is_empty() {
                    return Err(Error::Invalid("the batch has no operation".into()));
                }
            }
            WriteKind::Patch => {
                format::check_readable(parser.parse_number("the format")?, format::FOLDING_REVISION)?;
                let parse_code = |text| Options::from_code(parse_str::<u32>(text)?);
                request.options = Some(parser.parse_with("the options", "a known code", parse_code)?);
                request.event = parser.parse_choice("the event", WriteKind::ALL.map(|kind| (kind.name(), kind)))?;
            }
            WriteKind::Add | WriteKind::Set | WriteKind::Remove | WriteKind::Clear => {}
        }
        if matches!(kind, WriteKind::Create | WriteKind::Load | WriteKind::Alter) {
            parser.finish()?;
            request.options = options.resolve()?.or((kind != WriteKind::Load).then(Options::default));
        }
        if request.resend.is_some() && request.id.is_none() {
            return Err(Error::Invalid(format!("{RESEND} has no effect without {ID}")));
        }
        request.first_operation_index = parser.index();
        Ok(request)
    }

    fn parse_id(&mut self, parser: &mut ArgumentParser<impl ArgumentIter<'a>>) -> Result<bool> {
        let index = parser.index();
        let parse_time = |text: &[u8]| match text == UNKNOWN_TIME.as_bytes() {
            true => Some((index, Resend(None))),
            false => parse_str(text).map(|time| (index, Resend(Some(time)))),
        };
        Ok(parser.parse_option(ID, &mut self.id, |parser, name| {
            const { assert!(write_id::MAX_BYTES == 64) };
            parser.parse_with(name, "1 to 64 printable ASCII characters without a space", write_id::validate)
        })? || parser.parse_option(RESEND, &mut self.resend, |parser, name| {
            parser.parse_with(name, "- or <server-id>:<microseconds>", parse_time)
        })?)
    }

    fn parse_on_duplicate(&mut self, parser: &mut ArgumentParser<impl ArgumentIter<'a>>) -> Result<bool> {
        parser.parse_option(ONDUPLICATE, &mut self.list_options.on_duplicate, |parser, name| {
            parser.parse_choice(name, [OnDuplicate::First, OnDuplicate::Last].map(|rule| (rule.token(), rule)))
        })
    }

    fn parse_list_option(&mut self, parser: &mut ArgumentParser<impl ArgumentIter<'a>>) -> Result<bool> {
        let options = &mut self.list_options;
        if parser.consume_token(COLUMN) {
            let role = parser.parse_choice(COLUMN, [KEYWORD, VALUE, TAGS].map(|role| (role, role)))?;
            let column = parser.parse_with(COLUMN, "a number or a UTF-8 name", |text| str::from_utf8(text).ok())?;
            let slot = match role {
                KEYWORD => &mut options.keyword_column,
                VALUE => &mut options.value_column,
                _ => &mut options.tags_column,
            };
            let previous = slot.replace(Column::parse(column));
            return previous.map_or(Ok(true), |_| Err(Error::Invalid(format!("{COLUMN} {role} is given twice"))));
        }
        let formats = ListFormat::ALL.iter().map(|&format| (format.token(), format));
        Ok(parser.parse_flag(REPLACE, &mut self.replaces)
            || parser.parse_flag(DRYRUN, &mut self.is_dry_run)
            || parser.parse_flag(WILDCARDS, &mut options.wildcards)
            || parser.parse_option(FORMAT, &mut options.format, |parser, name| parser.parse_choice(name, formats))?
            || parser.parse_option(DELIMITER, &mut options.delimiter, |parser, name| {
                parser.parse_bytes(name).map(Vec::from)
            })?
            || self.parse_on_duplicate(parser)?)
    }

    /// The bytes that building the batch reads.
    pub fn get_input_bytes(&self, base: &Dictionary, arguments: impl ArgumentIter<'a>) -> usize {
        let altered_bytes = if self.alters(base) { base.stored_record_bytes() } else { 0 };
        altered_bytes + arguments.map(|argument| argument.len() + 1).sum::<usize>()
    }

    fn alters(&self, base: &Dictionary) -> bool {
        self.kind == WriteKind::Alter && self.options != Some(base.options())
    }

    pub fn build_batch(
        &self,
        base: &Dictionary,
        arguments: impl ArgumentIter<'a>,
    ) -> Result<(SortedBatch, Option<ListReport>)> {
        let options = self.options.unwrap_or(base.options());
        let (mut batch, mut report) = (Batch::new(options), None);
        let mut parser = ArgumentParser::after_key(arguments.skip(self.first_operation_index - 1));
        let locate = |subject: &'static str, number: usize| {
            move |error: acor_engine::Error| error.at(format_args!("{subject} {number}"))
        };
        if self.replaces || self.kind == WriteKind::Clear {
            batch.clear();
        }
        match self.kind {
            WriteKind::Alter if self.alters(base) => {
                batch = base.prepare_alter(options, self.list_options.on_duplicate)?
            }
            WriteKind::Create | WriteKind::Clear | WriteKind::Alter => {}
            WriteKind::Add | WriteKind::Remove => {
                let push = if self.kind == WriteKind::Add { Batch::add } else { Batch::remove };
                for (keyword, number) in parser.rest().zip(1..) {
                    push(&mut batch, keyword).map_err(locate("keyword", number))?;
                }
            }
            WriteKind::Set => {
                let (keyword, attributes) = parse_entry(&mut parser)?;
                parser.finish()?;
                batch.set(keyword, &attributes)?;
            }
            WriteKind::Load if self.is_format_1_replay => batch.load_format_1_list(self.list, &self.shared)?,
            WriteKind::Load => report = Some(batch.load_list(self.list, &self.list_options, &self.shared)?),
            WriteKind::Apply => {
                for number in 1.. {
                    parse_operation(&mut parser, &mut batch)?.map_err(locate("operation", number))?;
                    if parser.is_empty() {
                        break;
                    }
                }
            }
            WriteKind::Patch => parser.rest().try_for_each(|chunk| batch.decode_chunk(chunk))?,
        }
        let batch = batch.sort_and_dedup()?;
        if options != base.options() && !batch.clears() {
            return Err(describe_other_options(base.options()));
        }
        Ok((batch, report))
    }
}

pub fn describe_other_options(actual: Options) -> Error {
    let tokens = Some(actual.tokens().join(" ")).filter(|tokens| !tokens.is_empty());
    let actual = tokens.as_deref().unwrap_or("the defaults");
    Error::Invalid(format!("the dictionary exists with other options: {actual}; {} changes them", command::ALTER))
}

fn parse_entry<'a>(parser: &mut ArgumentParser<impl ArgumentIter<'a>>) -> Result<(&'a [u8], Attributes)> {
    let (keyword, mut attributes) = (parser.parse_bytes(tokens::SET)?, Attributes::default());
    while parser.parse_attribute(&mut attributes)? {}
    Ok((keyword, attributes))
}

/// The outer error is about the syntax, and the inner one about the keyword or its attributes.
fn parse_operation<'a>(
    parser: &mut ArgumentParser<impl ArgumentIter<'a>>,
    batch: &mut Batch,
) -> Result<acor_engine::Result<()>> {
    use tokens::{ADD, CLEAR, REM, SET};
    Ok(match parser.parse_choice("an operation", [ADD, SET, REM, CLEAR].map(|token| (token, token)))? {
        ADD => batch.add(parser.parse_bytes(ADD)?),
        REM => batch.remove(parser.parse_bytes(REM)?),
        SET => parse_entry(parser).map(|(keyword, attributes)| batch.set(keyword, &attributes))?,
        _ => {
            batch.clear();
            Ok(())
        }
    })
}

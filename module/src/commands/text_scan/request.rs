//! The arguments of the commands that scan text.

use acor_engine::{Mask, Query, Rewrite, Unit};
use acor_protocol::tokens::{
    ALSO, BYTES, CHAR, CHARS, COUNT, LONGEST, PACKED, TAGMASK, TEXTS, UNIQUE, UNIT, UTF16, WITH, WITHKEYS, WITHSPANS,
    WITHTAGS, WITHVALUES,
};
use smallvec::SmallVec;

use crate::commands::argument_parser::{ArgumentIter, ArgumentParser};
use crate::error::{Error, Result};

/// Each dictionary is opened on the main thread, and is a pass over the text.
const MAX_ALSO_KEYS: usize = 64;
/// Each run of matches is compared with every TAGMASK.
const MAX_TAG_MASKS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScanKind {
    Find,
    FindMany,
    Contains,
    Mask,
    Substitute,
}

impl ScanKind {
    pub const ALL: [Self; 5] = [Self::Find, Self::FindMany, Self::Contains, Self::Mask, Self::Substitute];
}

/// What FIND returns for each match, besides the keyword.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Details {
    pub spans: bool,
    pub values: bool,
    pub tags: bool,
    pub keys: bool,
}

pub struct ScanRequest<'a> {
    pub kind: ScanKind,
    pub texts: SmallVec<&'a [u8], 1>,
    /// The argument indexes of the keys after ALSO.
    pub also_indexes: Vec<usize>,
    pub query: Query,
    pub details: Details,
    pub is_packed: bool,
    /// For MASK and SUBST.
    pub rewrite: Option<Rewrite>,
}

#[derive(Default)]
struct MaskOptions {
    default: Option<Mask>,
    tag_masks: Vec<(Vec<u8>, Vec<u8>)>,
}

impl<'a> ScanRequest<'a> {
    pub fn parse(kind: ScanKind, arguments: impl ArgumentIter<'a>) -> Result<Self> {
        let mut parser = ArgumentParser::after_key(arguments);
        let (texts, also_indexes, query, details) = Default::default();
        let mut request = Self { kind, texts, also_indexes, query, details, is_packed: false, rewrite: None };
        if kind != ScanKind::FindMany {
            request.texts.push(parser.parse_bytes("the text")?);
        }
        let (mut unit, mut mask) = (None, MaskOptions::default());
        while !parser.is_empty()
            && (parser.parse_filter(&mut request.query.filter)?
                || request.parse_also(&mut parser)?
                || match kind {
                    ScanKind::Find | ScanKind::FindMany => request.parse_find_option(&mut parser, &mut unit)?,
                    ScanKind::Mask => mask.parse_option(&mut parser)?,
                    ScanKind::Contains | ScanKind::Substitute => false,
                })
        {}
        if kind == ScanKind::FindMany && parser.consume_token(TEXTS) {
            request.texts.extend(parser.rest());
        }
        parser.finish()?;
        if request.texts.is_empty() {
            return Err(Error::Invalid(format!("{TEXTS} and at least one text must come last")));
        }
        if unit.is_some() && !request.details.spans && !request.is_packed {
            return Err(Error::Invalid(format!("{UNIT} has no effect without {WITHSPANS} or {PACKED}")));
        }
        request.query.unit = unit.unwrap_or_default();
        request.rewrite = match kind {
            ScanKind::Mask => Some(mask.into_rewrite()),
            ScanKind::Substitute => Some(Rewrite::Substitute),
            ScanKind::Find | ScanKind::FindMany | ScanKind::Contains => None,
        };
        Ok(request)
    }

    fn parse_also(&mut self, parser: &mut ArgumentParser<impl ArgumentIter<'a>>) -> Result<bool> {
        let is_next = parser.consume_token(ALSO);
        if is_next {
            self.also_indexes.push(parser.index());
            parser.parse_bytes(ALSO)?;
            check_repetitions(ALSO, self.also_indexes.len(), MAX_ALSO_KEYS)?;
        }
        Ok(is_next)
    }

    fn parse_find_option(
        &mut self,
        parser: &mut ArgumentParser<impl ArgumentIter<'a>>,
        unit: &mut Option<Unit>,
    ) -> Result<bool> {
        const UNITS: [(&str, Unit); 3] = [(BYTES, Unit::Bytes), (CHARS, Unit::Chars), (UTF16, Unit::Utf16)];
        Ok(parser.parse_flag(PACKED, &mut self.is_packed)
            || parser.parse_flag(WITHSPANS, &mut self.details.spans)
            || parser.parse_flag(WITHVALUES, &mut self.details.values)
            || parser.parse_flag(WITHTAGS, &mut self.details.tags)
            || parser.parse_flag(WITHKEYS, &mut self.details.keys)
            || parser.parse_flag(LONGEST, &mut self.query.longest)
            || parser.parse_flag(UNIQUE, &mut self.query.unique)
            || parser.parse_option(COUNT, &mut self.query.count, ArgumentParser::parse_positive)?
            || parser.parse_option(UNIT, unit, |parser, name| parser.parse_choice(name, UNITS))?)
    }
}

impl MaskOptions {
    fn parse_option<'a>(&mut self, parser: &mut ArgumentParser<impl ArgumentIter<'a>>) -> Result<bool> {
        let mask = if parser.consume_token(TAGMASK) {
            self.tag_masks.push((parser.parse_bytes(TAGMASK)?.into(), parser.parse_bytes(TAGMASK)?.into()));
            return check_repetitions(TAGMASK, self.tag_masks.len(), MAX_TAG_MASKS).map(|()| true);
        } else if parser.consume_token(CHAR) {
            Mask::Char(parser.parse_bytes(CHAR)?.into())
        } else if parser.consume_token(WITH) {
            Mask::With(parser.parse_bytes(WITH)?.into())
        } else {
            return Ok(false);
        };
        let previous = self.default.replace(mask);
        previous.map_or(Ok(true), |_| Err(Error::Invalid(format!("only one {CHAR} or {WITH} may be given"))))
    }

    fn into_rewrite(self) -> Rewrite {
        let (default, tag_masks) = (self.default.unwrap_or_default(), self.tag_masks);
        if tag_masks.is_empty() { Rewrite::Mask(default) } else { Rewrite::MaskByTag { tag_masks, default } }
    }
}

fn check_repetitions(token: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Error::Limit(format!("{token} is given at least {count} times; the limit is {limit}")));
    }
    Ok(())
}

//! Reads arguments in order, and the groups of options that several commands share.

use std::iter::Peekable;
use std::str::FromStr;

use acor_engine::{Attributes, EntryFlags, Filter, Ignore, Options};
use acor_protocol::tokens::{BINARY, CASESENSITIVE, IGNORE, TAG, VALUE, WHOLEWORD, WORDEND, WORDSTART};

use crate::error::{Error, QuotedArgument, Result};

pub trait ArgumentIter<'a>: ExactSizeIterator<Item = &'a [u8]> + DoubleEndedIterator {}
impl<'a, I: ExactSizeIterator<Item = &'a [u8]> + DoubleEndedIterator> ArgumentIter<'a> for I {}

pub struct ArgumentParser<I: Iterator> {
    rest: Peekable<I>,
    index: usize,
}

impl<'a, I: ArgumentIter<'a>> ArgumentParser<I> {
    pub fn after_key(mut arguments: I) -> Self {
        arguments.next();
        Self { rest: arguments.peekable(), index: 1 }
    }

    fn next(&mut self) -> Option<&'a [u8]> {
        self.index += 1;
        self.rest.next()
    }

    pub fn rest(&mut self) -> impl Iterator<Item = &'a [u8]> {
        &mut self.rest
    }

    /// The index of the next argument. The key is at zero.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn is_empty(&self) -> bool {
        self.rest.len() == 0
    }

    /// Consumes the next argument if it is `token`.
    pub fn consume_token(&mut self, token: &str) -> bool {
        self.rest.peek().is_some_and(|next| next.eq_ignore_ascii_case(token.as_bytes())) && self.next().is_some()
    }

    /// Consumes `token` if it is next, and sets `flag`.
    pub fn parse_flag(&mut self, token: &str, flag: &mut bool) -> bool {
        let is_next = self.consume_token(token);
        *flag |= is_next;
        is_next
    }

    /// Consumes `token` if it is next, and stores what `parse` reads after it. It may occur only once.
    pub fn parse_option<T>(
        &mut self,
        token: &str,
        slot: &mut Option<T>,
        parse: impl FnOnce(&mut Self, &str) -> Result<T>,
    ) -> Result<bool> {
        let is_next = self.consume_token(token);
        if is_next && slot.replace(parse(self, token)?).is_some() {
            return Err(Error::Invalid(format!("{token} is given twice")));
        }
        Ok(is_next)
    }

    pub fn parse_bytes(&mut self, name: &str) -> Result<&'a [u8]> {
        self.next().ok_or_else(|| describe_missing(name))
    }

    pub fn parse_last_bytes(&mut self, name: &str) -> Result<&'a [u8]> {
        self.rest.next_back().ok_or_else(|| describe_missing(name))
    }

    /// `expected` completes "`name` takes ..." in the error for an argument that `convert` rejects.
    pub fn parse_with<T>(
        &mut self,
        name: &str,
        expected: &str,
        convert: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<T> {
        let text = self.parse_bytes(name)?;
        convert(text).ok_or_else(|| describe_invalid(name, expected, text))
    }

    pub fn parse_number<T: FromStr>(&mut self, name: &str) -> Result<T> {
        self.parse_with(name, "an integer in range", parse_str)
    }

    pub fn parse_positive(&mut self, name: &str) -> Result<usize> {
        self.parse_with(name, "an integer of at least 1", |text| parse_str(text).filter(|&number| number > 0))
    }

    pub fn parse_choice<T>(
        &mut self,
        name: &str,
        choices: impl IntoIterator<Item = (&'static str, T), IntoIter: Clone>,
    ) -> Result<T> {
        let (text, choices) = (self.parse_bytes(name)?, choices.into_iter());
        let chosen = choices.clone().find(|(token, _)| text.eq_ignore_ascii_case(token.as_bytes()));
        chosen.map(|(_, value)| value).ok_or_else(|| {
            let tokens: Vec<_> = choices.map(|(token, _)| token).collect();
            describe_invalid(name, &format!("one of {}", tokens.join(", ")), text)
        })
    }

    /// Rejects any argument that is left.
    pub fn finish(&mut self) -> Result<()> {
        self.next().map_or(Ok(()), |unknown| Err(Error::Invalid(format!("unknown option {}", QuotedArgument(unknown)))))
    }

    /// Consumes one of a dictionary's options, if one is next.
    pub fn parse_dictionary_option(&mut self, options: &mut ParsedOptions) -> Result<bool> {
        if self.consume_token(IGNORE) {
            options.ignore |= self.parse_choice(IGNORE, Ignore::choices())?;
            return Ok(true);
        }
        Ok(self.parse_flag(CASESENSITIVE, &mut options.is_case_sensitive)
            || self.parse_flag(BINARY, &mut options.is_binary))
    }

    /// Consumes one attribute, if one is next.
    pub fn parse_attribute(&mut self, attributes: &mut Attributes) -> Result<bool> {
        if let Some(flag) = self.rest.peek().and_then(|next| EntryFlags::from_token(next)) {
            attributes.insert_flags(flag);
            self.next();
        } else if self.consume_token(TAG) {
            attributes.tags.insert(self.parse_bytes(TAG)?.into());
        } else {
            return self
                .parse_option(VALUE, &mut attributes.value, |parser, name| parser.parse_bytes(name).map(Vec::from));
        }
        Ok(true)
    }

    /// Consumes one filter, if one is next.
    pub fn parse_filter(&mut self, filter: &mut Filter) -> Result<bool> {
        if self.consume_token(TAG) {
            filter.tags.insert(self.parse_bytes(TAG)?.into());
            return Ok(true);
        }
        Ok(self.parse_flag(WHOLEWORD, &mut filter.whole_word)
            || self.parse_flag(WORDSTART, &mut filter.word_start)
            || self.parse_flag(WORDEND, &mut filter.word_end))
    }
}

pub fn parse_str<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn describe_missing(name: &str) -> Error {
    Error::Invalid(format!("an argument is missing for {name}"))
}

fn describe_invalid(name: &str, expected: &str, actual: &[u8]) -> Error {
    Error::Invalid(format!("{name} takes {expected}, not {}", QuotedArgument(actual)))
}

#[derive(Default)]
pub struct ParsedOptions {
    is_case_sensitive: bool,
    is_binary: bool,
    ignore: Ignore,
}

impl ParsedOptions {
    /// `None` if no option was given.
    pub fn resolve(&self) -> Result<Option<Options>> {
        match (self.is_binary, self.is_case_sensitive, self.ignore.is_empty()) {
            (true, false, true) => Ok(Some(Options::Binary)),
            (true, ..) => Err(Error::Invalid(format!("{BINARY} cannot be combined with {CASESENSITIVE} or {IGNORE}"))),
            (false, true, _) => Ok(Some(Options::CaseSensitive(self.ignore))),
            (false, false, false) => Ok(Some(Options::CaseInsensitive(self.ignore))),
            (false, false, true) => Ok(None),
        }
    }
}

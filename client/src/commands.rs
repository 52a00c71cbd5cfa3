//! The commands as plain [`Cmd`]s, for pipelines, transactions and blocking code.
//!
//! Each names the type that parses its reply. [`Error::from`](crate::Error) classifies their errors.
//!
//! ```no_run
//! use acor::{Match, Query, commands};
//!
//! let mut connection = redis::Client::open("redis://127.0.0.1/")?.get_connection()?;
//! let (added, matches): (usize, Vec<Match>) = redis::pipe()
//!     .atomic()
//!     .add_command(commands::add("words", ["he", "she"]))
//!     .add_command(commands::find("words", "ushers", &Query::default()))
//!     .query(&mut connection)?;
//! # Ok::<(), acor::Error>(())
//! ```

use acor_protocol::tokens::{self, command};
use acor_protocol::{Attributes, Filter, Mask, OnDuplicate, Options, Query, Rewrite, Unit, list};
use redis::{Arg, Cmd};

use crate::batch::{Batch, Load};

/// A typical command is built without reallocation.
const RESERVED_ARGUMENTS: usize = 8;
const RESERVED_BYTES: usize = 128;

pub(crate) fn start_command(name: &str, key: impl AsRef<[u8]>) -> Cmd {
    let mut command = Cmd::with_capacity(RESERVED_ARGUMENTS, RESERVED_BYTES);
    command.arg(name).arg(key.as_ref());
    command
}

fn start_scan(name: &str, key: &[u8], text: &[u8]) -> Cmd {
    let mut command = Cmd::with_capacity(RESERVED_ARGUMENTS, RESERVED_BYTES + text.len());
    command.arg(name).arg(key).arg(text);
    command
}

fn append_arguments(mut command: Cmd, arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Cmd {
    for argument in arguments {
        command.arg(argument.as_ref());
    }
    command
}

fn append_option(mut command: Cmd, token: &str, value: Option<impl redis::ToRedisArgs>) -> Cmd {
    command.arg(value.map(|value| (token, value)));
    command
}

fn append_filter(command: Cmd, filter: &Filter) -> Cmd {
    let flags = [
        (filter.whole_word, tokens::WHOLEWORD),
        (filter.word_start, tokens::WORDSTART),
        (filter.word_end, tokens::WORDEND),
    ];
    let command = append_arguments(command, flags.into_iter().filter_map(|(is_set, token)| is_set.then_some(token)));
    filter.tags.iter().fold(command, |command, tag| append_option(command, tokens::TAG, Some(tag)))
}

/// Adds each of `keys` but the first, which is the command's own.
pub(crate) fn append_also(command: Cmd, keys: &[&[u8]]) -> Cmd {
    keys[1..].iter().fold(command, |command, key| append_option(command, tokens::ALSO, Some(key)))
}

fn append_packed(command: Cmd, keys: &[&[u8]]) -> Cmd {
    let with_keys = (keys.len() > 1).then_some(tokens::WITHKEYS);
    append_arguments(append_also(command, keys), with_keys.into_iter().chain([tokens::PACKED]))
}

fn append_query(command: Cmd, query: &Query) -> Cmd {
    let unit = match query.unit {
        Unit::Chars => Some(tokens::CHARS),
        Unit::Utf16 => Some(tokens::UTF16),
        _ => None,
    };
    let flags =
        [query.longest.then_some(tokens::LONGEST), query.unique.then_some(tokens::UNIQUE)].into_iter().flatten();
    let command =
        append_arguments(append_filter(command, &query.filter), flags.chain([tokens::WITHVALUES, tokens::WITHTAGS]));
    append_option(append_option(command, tokens::COUNT, query.count), tokens::UNIT, unit)
}

/// `ACOR.CREATE`, as `()`.
pub fn create(key: impl AsRef<[u8]>, options: Options) -> Cmd {
    append_arguments(start_command(command::CREATE, key), options.tokens())
}

/// `ACOR.ADD`, as the number added.
pub fn add(key: impl AsRef<[u8]>, keywords: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Cmd {
    append_arguments(start_command(command::ADD, key), keywords)
}

/// `ACOR.SET`, as whether the entry is new.
pub fn set(key: impl AsRef<[u8]>, keyword: impl AsRef<[u8]>, attributes: &Attributes) -> Cmd {
    append_arguments(append_arguments(start_command(command::SET, key), [keyword]), attributes.tokens())
}

/// `ACOR.REM`, as the number removed.
pub fn remove(key: impl AsRef<[u8]>, keywords: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Cmd {
    append_arguments(start_command(command::REM, key), keywords)
}

/// `ACOR.CLEAR`, as the number removed.
pub fn clear(key: impl AsRef<[u8]>) -> Cmd {
    start_command(command::CLEAR, key)
}

/// `ACOR.LOAD`, as a [`Summary`](crate::Summary).
pub fn load(key: impl AsRef<[u8]>, list: impl AsRef<[u8]>, options: &Load) -> Cmd {
    build_load(key.as_ref(), list.as_ref(), options, options.id.as_deref())
}

/// `ACOR.LOAD` with DRYRUN, as a [`LoadPreview`](crate::LoadPreview).
pub fn preview_load(key: impl AsRef<[u8]>, list: impl AsRef<[u8]>, options: &Load) -> Cmd {
    append_list(append_arguments(start_command(command::LOAD, key), [tokens::DRYRUN]), list.as_ref(), options)
}

pub(crate) fn build_load(key: &[u8], list: &[u8], options: &Load, id: Option<&str>) -> Cmd {
    append_list(append_option(start_command(command::LOAD, key), tokens::ID, id), list, options)
}

fn append_list(command: Cmd, list: &[u8], load: &Load) -> Cmd {
    let command = append_arguments(command, load.replaces.then_some(tokens::REPLACE));
    let command = append_arguments(append_arguments(command, load.list_options.to_arguments()), load.options.tokens());
    append_arguments(command, load.attributes.tokens().chain([list]))
}

/// `ACOR.ALTER`, as a [`Summary`](crate::Summary).
pub fn alter(key: impl AsRef<[u8]>, options: Options, on_duplicate: Option<OnDuplicate>) -> Cmd {
    build_alter(key.as_ref(), options, on_duplicate, None)
}

pub(crate) fn build_alter(key: &[u8], options: Options, on_duplicate: Option<OnDuplicate>, id: Option<&str>) -> Cmd {
    let command = append_arguments(append_option(start_command(command::ALTER, key), tokens::ID, id), options.tokens());
    append_option(command, list::ONDUPLICATE, on_duplicate.map(OnDuplicate::token))
}

/// `ACOR.APPLY`, as a [`Summary`](crate::Summary).
pub fn apply(key: impl AsRef<[u8]>, batch: &Batch) -> Cmd {
    build_apply(key.as_ref(), batch, batch.id.as_deref())
}

pub(crate) fn build_apply(key: &[u8], batch: &Batch, id: Option<&str>) -> Cmd {
    let command = append_option(
        append_option(start_command(command::APPLY, key), tokens::ID, id),
        tokens::IFVERSION,
        batch.if_version.as_ref(),
    );
    append_arguments(command, iterate_arguments(&batch.operations))
}

pub(crate) fn iterate_arguments(command: &Cmd) -> impl Iterator<Item = &[u8]> {
    command.args_iter().filter_map(|argument| if let Arg::Simple(bytes) = argument { Some(bytes) } else { None })
}

/// `ACOR.GET`, as an optional [`Entry`](crate::Entry).
pub fn get(key: impl AsRef<[u8]>, keyword: impl AsRef<[u8]>) -> Cmd {
    append_arguments(start_command(command::GET, key), [keyword])
}

/// `ACOR.CARD`, as the number of entries.
pub fn count(key: impl AsRef<[u8]>) -> Cmd {
    start_command(command::CARD, key)
}

/// `ACOR.SCAN`, as a [`Page`](crate::Page).
pub fn scan(key: impl AsRef<[u8]>, cursor: u64, count: usize) -> Cmd {
    append_option(append_arguments(start_command(command::SCAN, key), [cursor.to_string()]), tokens::COUNT, Some(count))
}

/// `ACOR.SUGGEST`, as a vector of [`Text`](crate::Text).
pub fn suggest(key: impl AsRef<[u8]>, prefix: impl AsRef<[u8]>, count: usize) -> Cmd {
    append_option(append_arguments(start_command(command::SUGGEST, key), [prefix]), tokens::COUNT, Some(count))
}

/// `ACOR.INFO`, as an optional [`Info`](crate::Info).
pub fn info(key: impl AsRef<[u8]>) -> Cmd {
    start_command(command::INFO, key)
}

/// `ACOR.VERSION`, as an optional string.
pub fn version(key: impl AsRef<[u8]>) -> Cmd {
    start_command(command::VERSION, key)
}

/// `ACOR.FIND`, as a vector of [`Match`](crate::Match).
pub fn find(key: impl AsRef<[u8]>, text: impl AsRef<[u8]>, query: &Query) -> Cmd {
    append_arguments(append_query(start_scan(command::FIND, key.as_ref(), text.as_ref()), query), [tokens::WITHSPANS])
}

pub(crate) fn build_packed_find(keys: &[&[u8]], text: &[u8], query: &Query) -> Cmd {
    append_packed(append_query(start_scan(command::FIND, keys[0], text), query), keys)
}

/// `ACOR.MFIND`, as a vector of [`Match`](crate::Match) for each text.
pub fn find_many(key: impl AsRef<[u8]>, texts: impl IntoIterator<Item = impl AsRef<[u8]>>, query: &Query) -> Cmd {
    let command = append_query(start_command(command::MFIND, key), query);
    append_arguments(append_arguments(command, [tokens::WITHSPANS, tokens::TEXTS]), texts)
}

pub(crate) fn build_packed_find_many(keys: &[&[u8]], texts: &[&[u8]], query: &Query) -> Cmd {
    let command = append_packed(append_query(start_command(command::MFIND, keys[0]), query), keys);
    append_arguments(append_arguments(command, [tokens::TEXTS]), texts)
}

/// `ACOR.CONTAINS`, as a `bool`.
pub fn contains(key: impl AsRef<[u8]>, text: impl AsRef<[u8]>, filter: &Filter) -> Cmd {
    append_filter(start_scan(command::CONTAINS, key.as_ref(), text.as_ref()), filter)
}

/// `ACOR.MASK` or `ACOR.SUBST`, as bytes or a string.
pub fn rewrite(key: impl AsRef<[u8]>, text: impl AsRef<[u8]>, filter: &Filter, rewrite: &Rewrite) -> Cmd {
    let start = |name| append_filter(start_scan(name, key.as_ref(), text.as_ref()), filter);
    match rewrite {
        Rewrite::Mask(mask) => append_mask(start(command::MASK), mask),
        Rewrite::MaskByTag { tag_masks, default } => {
            let command = append_mask(start(command::MASK), default);
            tag_masks.iter().fold(command, |command, pair| append_option(command, tokens::TAGMASK, Some(pair)))
        }
        Rewrite::Substitute => start(command::SUBST),
        _ => unreachable!("acor-protocol is pinned to this release"),
    }
}

fn append_mask(command: Cmd, mask: &Mask) -> Cmd {
    match mask {
        Mask::Char(character) => append_option(command, tokens::CHAR, Some(character)),
        Mask::With(string) => append_option(command, tokens::WITH, Some(string)),
        _ => unreachable!("acor-protocol is pinned to this release"),
    }
}

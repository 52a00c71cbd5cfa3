//! Every command, with what COMMAND DOCS says of it.

use acor_protocol::tokens::command;

use super::syntax::*;
use super::text_scan::{ScanKind, find_also_keys, run_text_scan};
use super::write::{WriteKind, run_write};
use super::{inspect, list_entries, sync};
use crate::error::{Error, Result};
use crate::ffi::{Access, Arguments, Command, CommandTable, Context, Keys, Syntax};

/// A read of one key, in constant time unless the entry says otherwise.
const fn define_read(
    name: &'static str,
    arity: i32,
    syntax: &'static [&'static [Syntax]],
    summary: &'static str,
    run: fn(&Context, Arguments<'_>) -> Result<()>,
) -> Command<Error> {
    Command {
        name,
        since: "0.1.0",
        summary,
        complexity: "O(1)",
        access: Access::Read,
        arity,
        keys: Keys::First,
        syntax,
        run,
    }
}

macro_rules! define_write {
    ($kind:ident, $arity:literal, $syntax:expr, $summary:literal) => {
        Command {
            complexity: "O(N log(N)) for N keywords given, whatever the size of the dictionary",
            access: if WriteKind::$kind.is_deny_oom() { Access::WriteDenyOom } else { Access::Write },
            ..define_read(WriteKind::$kind.name(), $arity, $syntax, $summary, |context, arguments| {
                run_write(WriteKind::$kind, context, arguments)
            })
        }
    };
}

macro_rules! define_scan {
    ($name:ident, $kind:ident, $arity:literal, $syntax:expr, $summary:literal) => {
        Command {
            complexity: "O(N + M) for N bytes of text and M occurrences, in each dictionary",
            keys: Keys::Variable(|arguments| find_also_keys(ScanKind::$kind, arguments)),
            ..define_read(command::$name, $arity, $syntax, $summary, |context, arguments| {
                run_text_scan(ScanKind::$kind, context, arguments)
            })
        }
    };
}

pub struct Commands;

impl CommandTable for Commands {
    type Error = Error;

    const COMMANDS: &'static [Command<Error>] = &[
        Command { complexity: "O(1)", ..define_write!(Create, -2, &[OPTIONS], "Creates an empty dictionary.") },
        define_write!(Add, -3, &[KEYWORDS], "Adds plain keywords."),
        define_write!(Set, -3, &[ONE_KEYWORD, ATTRIBUTES[0], ATTRIBUTES[1]], "Adds an entry, or replaces it whole."),
        define_write!(Remove, -3, &[KEYWORDS], "Removes entries."),
        Command { complexity: "O(1)", ..define_write!(Clear, 2, &[], "Removes every entry.") },
        define_write!(
            Load,
            -3,
            &[WRITE_ID, LIST_OPTIONS, DUPLICATE_RULE, OPTIONS, ATTRIBUTES[0], ATTRIBUTES[1], LIST],
            "Loads a word list, and creates the dictionary if it is missing."
        ),
        define_write!(
            Apply,
            -3,
            &[WRITE_ID, VERSION_CHECK, OPERATIONS],
            "Applies a batch of operations, all or nothing."
        ),
        Command {
            since: "0.2.0",
            complexity: "O(N log(N)) for N entries",
            ..define_write!(Alter, -2, &[WRITE_ID, OPTIONS, DUPLICATE_RULE], "Gives a dictionary new options.")
        },
        Command {
            since: "0.2.0",
            ..define_write!(Patch, -6, &[PATCH], "Applies the encoded effect of a write, for replication and the AOF.")
        },
        Command {
            access: Access::FastRead,
            ..define_read(command::GET, 3, &[ONE_KEYWORD], "Returns one entry.", inspect::run_get)
        },
        Command {
            access: Access::FastRead,
            ..define_read(command::CARD, 2, &[], "Counts the entries.", inspect::run_card)
        },
        Command {
            access: Access::FastRead,
            ..define_read(
                command::VERSION,
                2,
                &[],
                "Returns a digest of the options and the entries.",
                inspect::run_version,
            )
        },
        define_read(command::INFO, 2, &[], "Describes a dictionary.", inspect::run_info),
        Command {
            complexity: "O(N) for N entries returned",
            ..define_read(command::SCAN, -3, &[CURSOR, LIMIT], "Pages through the entries.", list_entries::run_scan)
        },
        Command {
            complexity: "O(log(N) + M) for N entries and M returned",
            ..define_read(
                command::SUGGEST,
                -3,
                &[PREFIX, LIMIT],
                "Returns keywords that start with a prefix.",
                list_entries::run_suggest,
            )
        },
        Command {
            complexity: "O(N) for N bytes returned",
            ..define_read(command::SYNC, -2, &[SYNC], "Brings a client's replica up to date.", sync::run_sync)
        },
        define_scan!(
            FIND,
            Find,
            -3,
            &[TEXT, FURTHER_KEYS, FILTERS, LIMIT, FIND_OPTIONS],
            "Returns the keywords in a text."
        ),
        define_scan!(
            MFIND,
            FindMany,
            -4,
            &[FURTHER_KEYS, FILTERS, LIMIT, FIND_OPTIONS, MANY_TEXTS],
            "Returns the keywords in each of several texts."
        ),
        define_scan!(CONTAINS, Contains, -3, &[TEXT, FURTHER_KEYS, FILTERS], "Returns whether a text has a keyword."),
        define_scan!(
            MASK,
            Mask,
            -3,
            &[TEXT, FURTHER_KEYS, FILTERS, MASK_OPTIONS],
            "Returns a text with its keywords masked."
        ),
        define_scan!(
            SUBST,
            Substitute,
            -3,
            &[TEXT, FURTHER_KEYS, FILTERS],
            "Returns a text with its keywords replaced by their values."
        ),
    ];
}

//! The groups of arguments that COMMAND DOCS shows.

use acor_protocol::list::{COLUMN, DELIMITER, FORMAT, KEYWORD, ONDUPLICATE, TAGS, WILDCARDS};
use acor_protocol::tokens::*;

use crate::ffi::Syntax;

type Group = &'static [Syntax];

const fn text(name: &'static str) -> Syntax {
    Syntax::text(name)
}

const fn flag(token: &'static str) -> Syntax {
    Syntax::token(token).optional()
}

const fn option(token: &'static str, name: &'static str) -> Syntax {
    Syntax::text(name).after(token).optional()
}

pub const TEXT: Group = &[text("text")];
pub const MANY_TEXTS: Group = &[text("text").repeated().after(TEXTS)];
pub const ONE_KEYWORD: Group = &[text("keyword")];
pub const KEYWORDS: Group = &[text("keyword").repeated()];
pub const PREFIX: Group = &[text("prefix")];
pub const CURSOR: Group = &[Syntax::integer("cursor")];
pub const LIMIT: Group = &[Syntax::integer("count").after(COUNT).optional()];
pub const WRITE_ID: Group = &[option(ID, "id"), option(RESEND, "first-sent")];
pub const VERSION_CHECK: Group = &[option(IFVERSION, "version")];
pub const DUPLICATE_RULE: Group = &[option(ONDUPLICATE, "first-or-last")];
pub const LIST: Group = &[text("list")];
pub const PATCH: Group =
    &[Syntax::integer("format"), Syntax::integer("options"), text("event"), text("chunk").repeated()];

const SHARED_WITH_FILTERS: [Syntax; 4] =
    [option(TAG, "tag").repeated(), flag(WHOLEWORD), flag(WORDSTART), flag(WORDEND)];
pub const ATTRIBUTES: [Group; 2] =
    [&SHARED_WITH_FILTERS, &[option(VALUE, "value"), flag(HOSTNAME), flag(EXACT), flag(ALLOW)]];
pub const FILTERS: Group = &SHARED_WITH_FILTERS;
pub const FURTHER_KEYS: Group = &[Syntax::KEY.after(ALSO).optional().repeated()];

pub const OPTIONS: Group = &[
    Syntax::one_of("comparison", &[&[Syntax::token(CASESENSITIVE), Syntax::token(BINARY)]]).optional(),
    option(IGNORE, "difference").repeated(),
];

const COLUMN_ROLE: Syntax =
    Syntax::one_of("role", &[&[Syntax::token(KEYWORD), Syntax::token(VALUE), Syntax::token(TAGS)]]);
pub const LIST_OPTIONS: Group = &[
    flag(REPLACE),
    flag(DRYRUN),
    option(FORMAT, "name"),
    option(DELIMITER, "string"),
    Syntax::sequence("column", &[&[COLUMN_ROLE, text("name-or-number")]]).after(COLUMN).optional().repeated(),
    flag(WILDCARDS),
];

pub const FIND_OPTIONS: Group = &[
    flag(LONGEST),
    flag(UNIQUE),
    flag(WITHSPANS),
    Syntax::one_of("unit", &[&[Syntax::token(BYTES), Syntax::token(CHARS), Syntax::token(UTF16)]])
        .after(UNIT)
        .optional(),
    flag(WITHVALUES),
    flag(WITHTAGS),
    flag(WITHKEYS),
    flag(PACKED),
];

pub const MASK_OPTIONS: Group = &[
    Syntax::one_of("mask", &[&[text("character").after(CHAR), text("string").after(WITH)]]).optional(),
    Syntax::sequence("tag-mask", &[&[text("tag"), text("string")]]).after(TAGMASK).optional().repeated(),
];

const OPERATION: Group = &[
    text("keyword").after(ADD),
    Syntax::sequence("entry", &[ONE_KEYWORD, ATTRIBUTES[0], ATTRIBUTES[1]]).after(SET),
    text("keyword").after(REM),
    Syntax::token(CLEAR),
];
pub const OPERATIONS: Group = &[Syntax::one_of("operation", &[OPERATION]).repeated()];

const SYNC_PART: Group =
    &[Syntax::integer("bytes").after(MAXBYTES), Syntax::integer("chunks").after(SKIP), text("position").after(FROM)];
pub const SYNC: Group = &[text("version").optional(), Syntax::one_of("part", &[SYNC_PART]).optional()];

//! The names of commands, their tokens, reply fields and error codes. Each is spelled only here.

macro_rules! define_tokens {
    ($prefix:literal: $($name:ident)*) => {
        $(
            #[doc = concat!("`", $prefix, stringify!($name), "`")]
            pub const $name: &str = concat!($prefix, stringify!($name));
        )*
    };
}

macro_rules! define_fields {
    ($($name:ident $text:literal)*) => {
        $(
            #[doc = concat!("`", $text, "`")]
            pub const $name: &str = $text;
        )*
    };
}

// Writes.
define_tokens!("": ADD SET REM CLEAR ID RESEND IFVERSION REPLACE DRYRUN);
// Dictionary options.
define_tokens!("": CASESENSITIVE BINARY IGNORE);
// Entry attributes and scan filters.
define_tokens!("": VALUE TAG WHOLEWORD WORDSTART WORDEND HOSTNAME EXACT ALLOW);
// Scans.
define_tokens!("": ALSO LONGEST UNIQUE COUNT TEXTS WITHSPANS WITHVALUES WITHTAGS WITHKEYS PACKED);
define_tokens!("": UNIT BYTES CHARS UTF16 CHAR WITH TAGMASK);
// ACOR.SYNC.
define_tokens!("": MAXBYTES FROM SKIP);

/// The argument of RESEND from a client that does not know the server's clock yet.
pub const UNKNOWN_TIME: &str = "-";

/// Command names.
pub mod command {
    define_tokens!("ACOR.": CREATE ADD SET REM CLEAR LOAD APPLY ALTER PATCH);
    define_tokens!("ACOR.": GET CARD VERSION SCAN SUGGEST INFO SYNC);
    define_tokens!("ACOR.": FIND MFIND CONTAINS MASK SUBST);
}

/// The first word of an error reply.
pub mod error_code {
    define_tokens!("": ERR LIMIT TRYAGAIN NODICT CONFLICT WRONGTYPE OOM UNKNOWNID INTERNAL);
}

/// The field names of map replies.
pub mod field {
    // An entry.
    define_fields!(KEYWORD "keyword" VALUE "value" TAGS "tags" WHOLEWORD "wholeword" ALLOW "allow");
    define_fields!(WORDSTART "wordstart" WORDEND "wordend" HOSTNAME "hostname" EXACT "exact");
    // A write's summary, and what DRYRUN adds to it.
    define_fields!(ADDED "added" UPDATED "updated" REMOVED "removed" VERSION "version");
    define_fields!(FORMAT "format" SKIPPED_LINES "skipped-lines" SAMPLE "sample");
    // ACOR.INFO.
    define_fields!(OPTIONS "options" ENTRIES "entries" MEMORY_BYTES "memory-bytes" COMPILED_AS "compiled-as");
    define_fields!(KERNEL "kernel" SEGMENTS "segments" PENDING_CHANGES "pending-changes");
    define_fields!(MERGES_RUNNING "merges-running" FOLDING_REVISION "folding-revision");
}

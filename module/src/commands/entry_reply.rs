//! An entry as ACOR.GET, ACOR.SCAN and DRYRUN show it.

use acor_engine::Attributes;
use acor_protocol::tokens::field;

use crate::ffi::Reply;

pub fn reply_with_entry(reply: Reply<'_>, keyword: &[u8], attributes: &Attributes) {
    let optional_flags = [
        (field::WORDSTART, attributes.word_start),
        (field::WORDEND, attributes.word_end),
        (field::HOSTNAME, attributes.hostname),
        (field::EXACT, attributes.exact),
    ];
    let set_flags = optional_flags.iter().filter(|(_, is_set)| *is_set);
    reply.map(5 + set_flags.clone().count());
    reply.field(field::KEYWORD).bytes(keyword);
    reply.field(field::VALUE).bytes_or_null(attributes.value.as_ref());
    reply.field(field::TAGS).array_of(attributes.tags.iter());
    reply.field(field::WHOLEWORD).boolean(attributes.whole_word);
    reply.field(field::ALLOW).boolean(attributes.allow);
    set_flags.for_each(|(name, _)| reply.field(name).boolean(true));
}

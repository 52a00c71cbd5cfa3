//! The commands. Each parses its arguments into a request, and then runs it.

mod argument_parser;
mod entry_reply;
mod execution;
mod inspect;
mod list_entries;
mod reply_budget;
mod sync;
mod syntax;
mod table;
mod text_scan;
mod write;

pub use self::table::Commands;
pub use self::write::PatchHeader;

/// Passes the arguments, from the key on, to every parser, and applies the writes that they make.
pub fn parse_for_fuzzing(arguments: &[&[u8]]) {
    let arguments = arguments.iter().copied();
    let mut dictionary = acor_engine::Dictionary::new(Default::default());
    for kind in write::WriteKind::ALL {
        let request = write::WriteRequest::parse(kind, arguments.clone());
        if let Ok((batch, _)) = request.and_then(|request| request.build_batch(&dictionary, arguments.clone()))
            && let Ok(plan) = dictionary.plan(&batch, usize::MAX)
        {
            let _may_exceed_a_limit = dictionary.commit(&plan);
        }
    }
    for kind in text_scan::ScanKind::ALL {
        if let Ok(request) = text_scan::ScanRequest::parse(kind, arguments.clone()) {
            request.texts.iter().for_each(|text| drop(dictionary.find(text, &request.query)));
        }
    }
    let _may_be_invalid = sync::SyncRequest::parse(arguments);
}

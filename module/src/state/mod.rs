//! What the module keeps between commands.

mod change_log;
mod dictionary_value;
pub mod idempotency;
mod transfers;

pub use self::dictionary_value::{DictionaryValue, State};

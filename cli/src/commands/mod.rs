//! One module for each subcommand.

pub mod diff;
pub mod export;
pub mod find;
pub mod info;
pub mod load;
pub mod mask;

mod entry_format;
mod match_printer;

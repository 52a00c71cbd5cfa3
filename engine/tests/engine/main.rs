//! The engine, compared with the oracle.

mod comparison;
mod disguises;
mod lists;
mod matching;
mod obfuscation;
mod pipeline;
mod rules;
mod strategies;
mod writes;

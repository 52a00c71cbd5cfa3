//! Disguised keywords give the oracle's results, for whole texts, streams, batches and threads.
#![no_main]

#[path = "../../engine/tests/engine/comparison.rs"]
mod comparison;
#[path = "../../engine/tests/engine/disguises.rs"]
mod disguises;

libfuzzer_sys::fuzz_target!(|input: &[u8]| comparison::assert_agrees_with_oracle(disguises::decode_case(input)));

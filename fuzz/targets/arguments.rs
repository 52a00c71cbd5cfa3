//! No arguments make a command's parser panic.
#![no_main]

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let arguments: Vec<&[u8]> = [&b"key"[..]].into_iter().chain(line.split(|&byte| byte == b'|')).collect();
    acor_module::parse_for_fuzzing(&arguments);
});

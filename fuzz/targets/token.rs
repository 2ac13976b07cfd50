#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| postern_fuzz::identity::token(input));

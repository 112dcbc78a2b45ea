#![no_main]

libfuzzer_sys::fuzz_target!(|input| wirejudge_fuzz::agent::run(input));

#![no_main]

libfuzzer_sys::fuzz_target!(|input| wirejudge_fuzz::pict::run(input));

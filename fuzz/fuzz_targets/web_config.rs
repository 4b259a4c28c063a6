#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    kafkeel_fuzz::web_config(bytes);
});

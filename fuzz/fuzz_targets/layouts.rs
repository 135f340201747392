#![no_main]

use bp5_fuzz::layouts::TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.plant_seeds(), |input: &[u8]| (TARGET.run)(input));

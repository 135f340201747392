#![no_main]

bp5_fuzz::fuzzer!(bp5_fuzz::dataset::differential::TARGET, changing words);

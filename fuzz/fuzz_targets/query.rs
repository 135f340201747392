#![no_main]

bp5_fuzz::fuzzer!(bp5_fuzz::dataset::query::TARGET, changing words);

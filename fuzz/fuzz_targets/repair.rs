#![no_main]

bp5_fuzz::fuzzer!(bp5_fuzz::dataset::repair::TARGET, changing words);

#![no_main]

bp5_fuzz::fuzzer!(bp5_fuzz::text::reply::TARGET);

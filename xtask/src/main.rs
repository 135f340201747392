//! The project's tasks. Each one provisions what it needs, then calls the crate that does the work.

fn main() {}

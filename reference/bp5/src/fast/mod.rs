//! What makes the library fast, and changes no result. `reference/plain` does without all of it.

pub mod block_index;
pub mod cache;
pub mod columns;
pub mod layouts;
pub mod read_ahead;
pub mod runs;
pub mod stack;
pub mod statistics;
pub mod words;

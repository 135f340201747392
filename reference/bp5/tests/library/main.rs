//! Tests of the library through its public interface.

#[cfg(feature = "operators")]
mod operators;
mod specification;

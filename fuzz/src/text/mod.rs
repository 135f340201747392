//! The text that the conformance suite takes from its users and their adapters.

pub mod known_failures;
pub mod reply;
pub mod scenario_file;

/// What is wrong with a file comes with its name.
fn assert_names(file: &str, error: &impl std::fmt::Display) {
    let text = format!("{error:#}");
    assert!(text.starts_with(file), "an error does not name its file: {text}");
}

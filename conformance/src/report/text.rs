//! Showing text that came from a file or an adapter.

use std::io::{Write, stderr};

/// Prints one [`line`] to standard error. A terminal that has gone away is no error.
pub(crate) fn note(text: &str) {
    let _ = stderr().write_all((line(text) + "\n").as_bytes());
}

/// One line, in which nothing can move a cursor, reorder its neighbours or break XML.
pub(crate) fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                shown.extend(c.escape_unicode());
            }
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// Like [`line`], but line breaks stay and are followed by `indent`.
pub(crate) fn lines(text: &str, indent: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join(&format!("\n{indent}"))
}

/// A Markdown code span that is also safe in a table's cell.
pub(crate) fn code_span(text: &str) -> String {
    let text = line(text).replace('|', r"\|");
    let fence = fence(&text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A fenced Markdown code block that its content cannot close.
pub(crate) fn code_block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", lines(text.trim_end(), ""))
}

fn fence(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

/// A count with its noun, such as `1 case` or `2 cases`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

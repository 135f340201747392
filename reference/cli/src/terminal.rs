//! Standard output and standard error. All text passes through here, and none leaves as a control code.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use anyhow::{Context, Result};

/// A failure to write ends the output, but not the command, whose exit status may still be wanted.
pub struct Terminal {
    stdout: BufWriter<StdoutLock<'static>>,
    failure: Option<io::Error>,
}

impl Terminal {
    pub fn new() -> Self {
        Self { stdout: BufWriter::new(io::stdout().lock()), failure: None }
    }

    pub fn line(&mut self, text: impl Display) {
        self.verbatim(&printable(&text.to_string()));
        self.verbatim("\n");
    }

    /// For text that is known to be printable, line breaks aside.
    pub fn verbatim(&mut self, text: &str) {
        if self.is_open() {
            self.failure = self.stdout.write_all(text.as_bytes()).err();
        }
    }

    /// Left-aligned columns, the first row being their titles. An `optional` one is left out if it has
    /// nothing but its title.
    pub fn table<const N: usize>(&mut self, rows: &[[String; N]], optional: &[&str]) {
        /// One long name is not allowed to push every row apart.
        const WIDEST: usize = 40;
        let width = |column: usize| {
            let widths = rows.iter().map(|row| printable(&row[column]).chars().count());
            widths.filter(|&width| width <= WIDEST).max().unwrap_or(0)
        };
        let is_shown = |&column: &usize| {
            !optional.contains(&rows[0][column].as_str())
                || rows[1..].iter().any(|row| !row[column].is_empty())
        };
        let columns: Vec<_> =
            (0..N).filter(is_shown).map(|column| (column, width(column))).collect();
        for row in rows {
            let pad =
                |&(column, width): &(usize, usize)| format!("{:width$}  ", printable(&row[column]));
            self.line(columns.iter().map(pad).collect::<String>().trim_end());
        }
    }

    /// One line on standard error, after all output so far.
    pub fn complain(&mut self, text: impl Display) {
        self.flush();
        let _nobody_to_tell = writeln!(io::stderr(), "bp5: {}", printable(&text.to_string()));
    }

    /// Whether anybody still takes the output.
    pub fn is_open(&self) -> bool {
        self.failure.is_none()
    }

    /// A reader that has seen enough, such as `head`, is no failure.
    pub fn finish(&mut self) -> Result<()> {
        self.flush();
        let failure = self.failure.as_ref().filter(|e| e.kind() != io::ErrorKind::BrokenPipe);
        let failure = failure.map(|cause| io::Error::new(cause.kind(), cause.to_string()));
        failure.map_or(Ok(()), Err).context("cannot write the output")
    }

    fn flush(&mut self) {
        if self.is_open() {
            self.failure = self.stdout.flush().err();
        }
    }
}

/// Whether a character can move the cursor, break a line, reorder its neighbours or hide.
pub fn is_disruptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
}

pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_disruptive) {
        return text.into();
    }
    let spell = |c: char| if is_disruptive(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spell).collect()
}

//! One error type, which says what went wrong, where, and which rule that breaks.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::{fmt, io};

use crate::{FileName, Rule};

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong, for callers that act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The path holds something other than a BP5 dataset, or nothing.
    NotBp5,
    /// The dataset's bytes break a rule of the format.
    Damaged,
    /// The dataset may be sound, but needs something that this build lacks.
    Unsupported,
    /// A count or size exceeds one of the stated limits, or the memory available.
    TooLarge,
    /// No such variable, step, block or field.
    NotFound,
    /// An element type is not the one needed.
    WrongType,
    /// Another argument is wrong: a shape, a selection, a name, or a value that does not fit.
    InvalidInput,
    /// Another writer holds the dataset, or has changed its files.
    Conflict,
    /// No step arrived in the time allowed.
    TimedOut,
    /// The operating system refused a read or a write.
    Io,
    /// There is no usable GPU, or its driver reported a failure.
    Device,
}

/// A failure, with the file, byte offset and rule wherever they apply.
///
/// Names taken from a dataset appear quoted and escaped, so the text is safe to print.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    rule: Option<Rule>,
    file: Option<FileName>,
    offset: Option<u64>,
    /// Shared, so that an error can be cloned.
    io: Option<Arc<io::Error>>,
}

// The compiler cannot see that nothing changes the `io::Error` inside.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in words, without the file, offset and rule.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The rule of the specification that was broken.
    pub fn rule(&self) -> Option<Rule> {
        self.0.rule
    }

    /// The file of the dataset in which the problem lies.
    pub fn file(&self) -> Option<FileName> {
        self.0.file
    }

    /// The byte offset of the problem in [`file`](Self::file).
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The operating system's reason, where it gave one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.io.as_deref().map(io::Error::kind)
    }
}

/// For the crates of this project, which add to an error as it passes through them.
#[doc(hidden)]
impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, rule: None, file: None, offset: None, io: None }))
    }

    pub fn damaged(rule: Rule, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message).citing(rule)
    }

    pub fn unsupported(rule: Rule, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message).citing(rule)
    }

    pub fn invalid(rule: Rule, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message).citing(rule)
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::TooLarge, message).citing(Rule::Limits)
    }

    /// `action` completes the words "cannot ...".
    pub fn io(action: impl fmt::Display, cause: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io, format!("cannot {action}: {cause}"));
        error.0.io = Some(Arc::new(cause));
        error
    }

    pub fn citing(mut self, rule: Rule) -> Self {
        self.0.rule = Some(rule);
        self
    }

    /// Places the error, unless something closer to the cause already has.
    pub fn at(mut self, file: FileName, offset: u64) -> Self {
        if self.0.file.is_none() {
            (self.0.file, self.0.offset) = (Some(file), Some(offset));
        }
        self
    }

    /// Says what the error is part of, such as a step or a variable.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Adds a likely cause, or advice.
    pub fn and(mut self, more: impl fmt::Display) -> Self {
        self.0.message = format!("{}; {more}", self.0.message);
        self
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.io.as_deref()?)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), Some(offset)) = (self.file(), self.offset()) {
            write!(f, "{file} at byte {offset}: ")?;
        }
        f.write_str(self.message())?;
        self.rule().map_or(Ok(()), |rule| write!(f, " [{rule}]"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_io_error_keeps_its_source() {
        let error =
            Error::io("write", io::Error::from_raw_os_error(5)).at(FileName::Index, 7).clone();
        let source =
            std::error::Error::source(&error).and_then(|it| it.downcast_ref::<io::Error>());
        assert_eq!(source.and_then(io::Error::raw_os_error), Some(5));
    }
}

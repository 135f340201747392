//! Annotates the bytes of `md.idx`, `mmd.0` and `md.0`, up to and past any damage.
//!
//! The decoders of [`format`](crate::format) say what each structure is, and a [`Check`] what is
//! wrong with it. Where nothing decodes, the bytes are shown as they are until something does again.
//!
//! The module is public for the project's fuzzers and tools, and is no part of the stable API.

mod index;
mod layouts;
mod metadata;
mod record;

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::check::{Check, Finding, Report};
use crate::format::bytes::Cursor;
use crate::store::{Files, Store};
use crate::{FileName, Result};

/// One item of an explanation. Its text may hold any character that the dataset does.
#[derive(Debug)]
pub enum Note<'a> {
    /// A file begins. It has this length, unless it is missing.
    File(FileName, Option<u64>),
    /// A structure begins.
    Heading(&'a str),
    /// What the bytes at an offset mean.
    Bytes(u64, &'a [u8], &'a str),
    /// Something is wrong with the bytes just shown.
    Finding(&'a Finding),
}

/// Hands `show` the notes, file by file, until it breaks. With `step`, only that step of `md.0` is
/// explained. Findings about the data files are only in the report.
pub fn explain(
    store: impl Store + 'static,
    step: Option<usize>,
    show: &mut dyn FnMut(Note<'_>) -> ControlFlow<()>,
) -> Result<Report> {
    let files = Files(Arc::new(store));
    let report = Check::new().run_files(&files)?;
    let mut notes = Notes { show, findings: Vec::new(), is_over: false };

    let length = notes.begin(&files, FileName::Index, &report)?;
    let bytes = files.read(FileName::Index, 0..length).unwrap_or_default();
    let found = index::explain(&bytes, &mut notes);

    let length = notes.begin(&files, FileName::Layouts, &report)?;
    let bytes = files.read(FileName::Layouts, 0..length).unwrap_or_default();
    let layouts = layouts::explain(&bytes, found.byte_order, &mut notes);

    let length = notes.begin(&files, FileName::Metadata, &report)?;
    metadata::explain(&files, length, &found, &layouts, step, &mut notes)?;
    notes.findings_before(u64::MAX);
    Ok(report)
}

struct Notes<'a> {
    show: &'a mut dyn FnMut(Note<'_>) -> ControlFlow<()>,
    /// Those of the current file that are still to be shown, the first last.
    findings: Vec<&'a Finding>,
    is_over: bool,
}

impl<'a> Notes<'a> {
    /// Returns the file's length.
    fn begin(&mut self, files: &Files, file: FileName, report: &'a Report) -> Result<u64> {
        self.findings_before(u64::MAX);
        self.findings.extend(report.findings.iter().filter(|f| f.problem.file() == Some(file)));
        self.findings.sort_by_key(|finding| finding.problem.offset());
        self.findings.reverse();
        let length = files.length_if_present(file)?;
        self.emit(Note::File(file, length));
        Ok(length.unwrap_or(0))
    }

    fn heading(&mut self, text: impl Display) {
        self.emit(Note::Heading(&text.to_string()));
    }

    fn bytes(&mut self, bytes: Cursor<'_>, meaning: impl Display) {
        if !bytes.is_empty() {
            self.emit(Note::Bytes(bytes.offset(), bytes.rest(), &meaning.to_string()));
            self.findings_before(bytes.offset() + bytes.len());
        }
    }

    /// Explains the next `length` bytes, or as many as there are.
    fn next(&mut self, bytes: &mut Cursor<'_>, length: u64, meaning: impl Display) {
        if let Ok(taken) = bytes.take(length.min(bytes.len()), "") {
            self.bytes(taken, meaning);
        }
    }

    /// Explains the next word by its name and value.
    fn word(&mut self, bytes: &mut Cursor<'_>, name: impl Display) {
        match { *bytes }.u64("") {
            Ok(word) => self.next(bytes, 8, format_args!("{name}: {word}")),
            Err(_) => self.next(bytes, 8, format_args!("{name}, incomplete")),
        }
    }

    fn findings_before(&mut self, end: u64) {
        while let Some(finding) = self.findings.pop_if(|next| next.problem.offset() < Some(end)) {
            self.emit(Note::Finding(finding));
        }
    }

    fn emit(&mut self, note: Note<'_>) {
        self.is_over = self.is_over || (self.show)(note).is_break();
    }
}

/// Splits off the bytes before the first place, after the next byte, at which `decodes` holds.
fn until<'a>(bytes: &mut Cursor<'a>, decodes: impl Fn(Cursor<'a>) -> bool) -> Cursor<'a> {
    let found = (1..bytes.len()).find(|&skipped| bytes.skip(skipped, "").is_ok_and(&decodes));
    let whole = *bytes;
    bytes.take(found.unwrap_or(whole.len()), "").unwrap_or(whole)
}

//! JSON that every parser reads exactly, and that is as safe on a terminal as the text.

use std::io;
use std::ops::Range;

use anyhow::Result;
use bp5::Value;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::terminal::{Terminal, is_disruptive};

/// Fields may be added without changing this.
pub const VERSION: u32 = 1;

pub fn print(out: &mut Terminal, document: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(Escaping(out), document)?;
    out.verbatim("\n");
    Ok(())
}

/// A number where a double holds it exactly, and otherwise its text. A complex number is a pair.
pub fn value(of: &Value) -> Json {
    let real =
        |number: f64| if number.is_finite() { json!(number) } else { json!(number.to_string()) };
    match of {
        Value::F32(number) => real((*number).into()),
        Value::F64(number) => real(*number),
        Value::C64(number) => json!([real(number.re.into()), real(number.im.into())]),
        Value::C128(number) => json!([real(number.re), real(number.im)]),
        Value::String(text) => json!(text),
        Value::RawString(bytes) => json!(bp5::format::field_name::decode_name(bytes)),
        _ => match of.to_string().parse::<i64>() {
            Ok(integer) if integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => json!(integer),
            _ => json!(of.to_string()),
        },
    }
}

pub fn extents(extents: &[u64]) -> Json {
    extents.iter().map(|&extent| value(&extent.into())).collect()
}

/// Each run of steps as its first and its last.
pub fn runs(runs: &[Range<usize>]) -> Vec<[usize; 2]> {
    runs.iter().map(|run| [run.start, run.end - 1]).collect()
}

/// JSON requires escapes only for ASCII control codes. The serializer writes whole characters.
struct Escaping<'a>(&'a mut Terminal);

impl io::Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let needs_escape = |c: char| c != '\n' && is_disruptive(c);
        for piece in str::from_utf8(bytes).map_err(io::Error::other)?.split_inclusive(needs_escape)
        {
            let plain = piece.trim_end_matches(needs_escape);
            self.0.verbatim(plain);
            for unit in piece[plain.len()..].encode_utf16() {
                self.0.verbatim(&format!("\\u{unit:04x}"));
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Values as C++ source. Whatever a scenario's text holds, it stays a literal or a comment.

use std::fmt::Display;

use crate::adapters::cpp::call::{JOINED_DIM, LOCAL_VALUE_DIM, type_name};
use crate::model::{Number, parts};
use crate::protocol::{Array, Order, Region, Type};
use crate::report::text::line;

pub fn string(bytes: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".to_owned(),
        b' '..=b'~' => char::from(byte).to_string(),
        // Unlike a hexadecimal escape, an octal one ends after three digits.
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.as_ref().iter().map(escape).collect::<String>())
}

pub fn comment(text: &str) -> String {
    let options = textwrap::Options::new(100).initial_indent("// ").subsequent_indent("// ");
    // A backslash at the end of a line, also as the trigraph ??/, would join the next one to it.
    let end =
        |line: &str| format!("{line}{}\n", if line.ends_with(['\\', '/']) { " ." } else { "" });
    textwrap::wrap(&line(text), options).iter().map(|line| end(line.trim_end())).collect()
}

pub fn of_type(element: Type) -> &'static str {
    match element {
        Type::C64 => "std::complex<float>",
        Type::C128 => "std::complex<double>",
        Type::String => "std::string",
        _ => type_name(element),
    }
}

pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("{{{}}}", items.join(", "))
}

pub fn dims(extents: &[u64]) -> String {
    list(extents.iter().map(|&extent| match extent {
        JOINED_DIM => "adios2::JoinedDim".to_owned(),
        LOCAL_VALUE_DIM => "adios2::LocalValueDim".to_owned(),
        _ => integer(extent.into()),
    }))
}

pub fn region(Region { start, count }: &Region) -> String {
    list([dims(start), dims(count)])
}

pub fn ordering(order: Order) -> String {
    format!("adios2::ArrayOrdering::{order:?}")
}

pub fn elements(array: &Array) -> String {
    let written_out = || list(array.elements().iter().map(|bytes| element(array.element, bytes)));
    counting(array).unwrap_or_else(written_out)
}

/// A call of the helper `counting`, if that gives the elements and they are many.
fn counting(array: &Array) -> Option<String> {
    let all = array.elements();
    let number = |bytes: &&[u8]| match parts(array.element, bytes)[..] {
        [Number::Integer(whole)] => Some(whole as f64),
        [Number::Real(real)] => Some(real),
        _ => None,
    };
    let first: f64 = all.first().and_then(number).filter(|_| all.len() > 16)?;
    let mut pairs =
        all.iter().zip((1..=127).map(f64::from).cycle().skip_while(|&n| n < first.min(127.0)));
    let call = format!("counting<{}>({first}, {})", of_type(array.element), all.len());
    pairs.all(|(bytes, due)| number(bytes) == Some(due)).then_some(call)
}

/// An expression for a vector of the elements.
pub fn vector(array: &Array) -> String {
    let (name, all) = (of_type(array.element), array.elements());
    match all[..] {
        [first, _, _, ..] if all.iter().all(|bytes| *bytes == first) => {
            format!(
                "std::vector<{name}>(size_t{{{}}}, {})",
                all.len(),
                element(array.element, first)
            )
        }
        _ => counting(array).unwrap_or_else(|| format!("std::vector<{name}>{}", elements(array))),
    }
}

pub fn element(element: Type, bytes: &[u8]) -> String {
    let number = |number| match number {
        Number::Integer(whole) => integer(whole),
        Number::Real(real) if !real.is_finite() => {
            let sign = if real.is_sign_negative() { "-" } else { "" };
            format!("{sign}{}", if real.is_nan() { "NAN" } else { "INFINITY" })
        }
        Number::Real(real) if matches!(element, Type::F32 | Type::C64) => {
            format!("{:?}f", real as f32)
        }
        Number::Real(real) => format!("{real:?}"),
    };
    match parts(element, bytes)[..] {
        [one] => number(one),
        [real, imaginary] => list([number(real), number(imaginary)]),
        _ => string(bytes.strip_suffix(&[0]).unwrap_or(bytes)),
    }
}

pub fn integer(number: i128) -> String {
    match i64::try_from(number) {
        Ok(i64::MIN) => "INT64_MIN".to_owned(),
        Ok(_) => number.to_string(),
        Err(_) => format!("{number}u"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_count_is_computed() {
        let of = |bytes: Vec<u8>| {
            elements(&Array { element: Type::U8, shape: vec![bytes.len()], bytes })
        };
        assert_eq!(of((120..=127).chain(1..=12).collect()), "counting<uint8_t>(120, 20)");
        assert!(of((120..140).collect()).starts_with("{120, "));
        assert_eq!(of(vec![1, 2]), "{1, 2}");
    }

    #[test]
    fn text_cannot_leave_a_string_or_a_comment() {
        assert_eq!(string("\"); exit(0); \\\né7"), r#""\"); exit(0); \\\n\303\2517""#);
        assert_eq!(comment("a\n#include <b>\r\\ "), "// a\\n#include <b>\\r\\ .\n");
    }
}

//! `mmd.0`, annotated.

use std::collections::HashMap;

use super::{Notes, until};
use crate::format::bytes::Cursor;
use crate::format::field_name::decode_name;
use crate::format::layout::{Entry, Layout, Struct};
use crate::format::layout_id::LayoutId;
use crate::{ByteOrder, FileName, Result, Rule};

pub(super) type Layouts<'a> = HashMap<LayoutId, Layout<'a>>;

pub(super) fn explain<'a>(file: &'a [u8], order: ByteOrder, notes: &mut Notes<'_>) -> Layouts<'a> {
    let mut rest = Cursor::new(file, FileName::Layouts, 0, order, Rule::LayoutEntry);
    let mut layouts = Layouts::new();
    while !rest.is_empty() && !notes.is_over {
        let Ok((id, description)) = entry(rest) else {
            notes.heading("bytes that make no entry");
            notes.bytes(until(&mut rest, |at| entry(at).is_ok()), "unreadable");
            continue;
        };
        notes.heading(format_args!("layout {id}"));
        notes.word(&mut rest, "ID length");
        notes.word(&mut rest, "description length");
        notes.next(&mut rest, LayoutId::LENGTH, "ID");
        let Ok(layout) = Layout::decode(description) else {
            notes.next(&mut rest, description.len(), "a description that does not decode");
            continue;
        };
        let Layout { version, byte_order, nested, .. } = &layout;
        let header = format!("version {version}, {byte_order}, nested structs: {}", nested.len());
        notes.next(&mut rest, 8, header);
        layout.structs().for_each(|each| structure(each, &mut rest, notes));
        let left = (description.offset() + description.len()).saturating_sub(rest.offset());
        notes.next(&mut rest, left, "option table and padding");
        layouts.entry(id).or_insert(layout);
    }
    layouts
}

fn entry(mut bytes: Cursor<'_>) -> Result<(LayoutId, Cursor<'_>)> {
    let file_length = bytes.offset() + bytes.len();
    let Entry { id, description } = Entry::decode(&mut bytes, file_length)?;
    Ok((id, bytes.take(description.end - description.start, "")?))
}

/// A decoded struct borrows its texts from the file, which tells where they lie.
fn structure(of: &Struct<'_>, rest: &mut Cursor<'_>, notes: &mut Notes<'_>) {
    let distance = |rest: &Cursor<'_>, text: &[u8]| {
        text.as_ptr().addr().saturating_sub(rest.rest().as_ptr().addr()) as u64
    };
    let through = |rest: &Cursor<'_>, text: &[u8]| {
        let end = text.as_ptr().addr() + text.len() + 1;
        end.saturating_sub(rest.rest().as_ptr().addr()) as u64
    };
    let Struct { name, size, pointer_size, fields } = of;
    notes.next(rest, distance(rest, name), "a struct's header and field table");
    let title = format!("struct {}: {size} bytes, pointers of {pointer_size}", decode_name(name));
    notes.next(rest, through(rest, name), title);
    for field in fields {
        let (name, type_text) = (decode_name(&field.name), decode_name(&field.type_text));
        let meaning = format!("  {name}: {type_text}, size {}, at {}", field.size, field.offset);
        notes.next(rest, through(rest, &field.type_text), meaning);
    }
}

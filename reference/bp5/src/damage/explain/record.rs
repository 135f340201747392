//! One record of `md.0`, annotated field by field as its layout describes it.

use super::Notes;
use super::layouts::Layouts;
use crate::format::attributes::AttributeLayout;
use crate::format::bytes::Cursor;
use crate::format::field_name::decode_name;
use crate::format::layout::{Field, Layout, Struct};
use crate::format::layout_id::LayoutId;
use crate::format::record::{Framing, Record};
use crate::format::variables::{VariableLayout, VariableRecord};
use crate::{ElementType, Result, Value};

/// The most elements of an array that are spelled out.
const SHOWN: u64 = 16;

pub(super) fn explain(title: &str, bytes: Cursor<'_>, layouts: &Layouts<'_>, notes: &mut Notes) {
    if bytes.is_empty() {
        return;
    }
    let id = LayoutId::decode(&mut { bytes }).ok();
    let opened = id
        .and_then(|id| layouts.get(&id))
        .and_then(|layout| Some((layout, Record::decode(bytes, Framing::of(layout)).ok()?)));
    let (Some(id), Some((layout, record))) = (id, opened) else {
        notes.heading(title);
        return notes.bytes(bytes, "a record that does not decode");
    };
    notes.heading(match contents(bytes, layout) {
        Some(contents) if contents.is_empty() => format!("{title}: empty"),
        Some(contents) => format!("{title}: {}", contents.join(", ")),
        None => title.into(),
    });
    let mut walk = Walk { layout, record, spans: Vec::new(), visits_left: bytes.len() };
    walk.structure(&layout.top, 0, "");
    walk.spans.sort_by_key(|(span, _)| span.offset());

    let mut rest = bytes;
    let body = walk.record.at(0).map_or(0, |body| body.offset() - bytes.offset());
    notes.next(&mut rest, LayoutId::LENGTH, format_args!("layout {id}"));
    notes.next(&mut rest, body.saturating_sub(LayoutId::LENGTH), "length of the body");
    for (span, meaning) in walk.spans {
        let gap = span.offset().saturating_sub(rest.offset());
        notes.next(&mut rest, gap, "unused");
        notes.bytes(span, meaning);
        rest = bytes.skip(span.offset() + span.len() - bytes.offset(), "").unwrap_or(rest);
    }
    notes.bytes(rest, "unused");
}

/// The variables that are present, or the attributes that are set.
fn contents(bytes: Cursor<'_>, layout: &Layout<'_>) -> Option<Vec<String>> {
    if let Ok(layout) = VariableLayout::decode(layout) {
        let record = VariableRecord::decode(bytes, &layout).ok()?;
        return Some(record.present(None).map(|field| field.declaration.name.clone()).collect());
    }
    let attributes = AttributeLayout::decode(layout).ok()?.decode_record(bytes).ok()?;
    Some(attributes.iter().map(|(name, value)| format!("{name} = {value}")).collect())
}

struct Walk<'a> {
    layout: &'a Layout<'a>,
    record: Record<'a>,
    spans: Vec<(Cursor<'a>, String)>,
    /// A record has no more fields than bytes, however its structs nest.
    visits_left: u64,
}

impl<'a> Walk<'a> {
    fn structure(&mut self, of: &'a Struct<'a>, at: u64, path: &str) {
        for field in &of.fields {
            let Some(left) = self.visits_left.checked_sub(1) else { return };
            self.visits_left = left;
            let path = format!("{path}{}", decode_name(&field.name));
            if let Err(problem) = self.field(of, at, field, &path) {
                let pointer = self.record.framing().pointer_size();
                let meaning = format!("{path}: {}", problem.message());
                let _beyond_the_record = self.note(at + field.offset, pointer, meaning);
            }
        }
    }

    fn field(&mut self, of: &Struct<'_>, base: u64, field: &Field<'_>, path: &str) -> Result<()> {
        let (found, framing) = (field.decoded_type(), self.record.framing());
        let element_type = found.element_type(field.size);
        let width = element_type.map_or(field.size, |known| framing.width(known)).max(1);
        let (mut at, mut count) = (base + field.offset, found.fixed_count.unwrap_or(1));
        if found.is_pointer {
            if let Some(counter) = of.fields.iter().find(|other| is_counted_by(field, other)) {
                count = count.saturating_mul(self.record.word(base + counter.offset, "a count")?);
            }
            let Some(target) = self.record.nullable(at, count, width, "its target")? else {
                return self.note(at, framing.pointer_size(), format!("{path}: null"));
            };
            self.note(at, framing.pointer_size(), format!("{path} -> {}", target.offset()))?;
            at = target.offset() - self.record.at(0)?.offset();
        }
        let is_list = found.is_pointer || found.fixed_count.is_some();
        let bytes = self.record.at(at)?.take_items(count, width, "the field")?;
        let items = (0..count).map(|item| match is_list {
            true => (at + item * width, format!("{path}[{item}]")),
            false => (at, path.to_owned()),
        });
        match element_type {
            None => {
                let inner = self.layout.struct_of(field)?;
                items.for_each(|(at, path)| self.structure(inner, at, &format!("{path}.")));
            }
            Some(ElementType::String) => {
                items.into_iter().try_for_each(|(at, path)| self.text(at, path))?
            }
            Some(ElementType::Char) => self.spans.push((bytes, path.to_owned())),
            Some(number) => {
                let values =
                    (0..count.min(SHOWN)).map(|item| self.number(at + item * width, number));
                let values = values.collect::<Result<Vec<_>>>()?.join(" ");
                let more = if count > SHOWN { " ..." } else { "" };
                self.spans.push((bytes, format!("{path}: {values}{more}")));
            }
        }
        Ok(())
    }

    fn number(&self, at: u64, element_type: ElementType) -> Result<String> {
        Ok(self.record.value(at, element_type)?.to_string())
    }

    fn text(&mut self, at: u64, path: String) -> Result<()> {
        let pointer_size = self.record.framing().pointer_size();
        let text = self.record.text(at, "its target")?;
        let Some(target) = self.record.nullable(at, 0, 1, "its target")? else {
            return self.note(at, pointer_size, format!("{path}: null"));
        };
        self.note(at, pointer_size, format!("{path} -> {}", target.offset()))?;
        let value = Value::decode(text, ElementType::String, target.order());
        let at = target.offset() - self.record.at(0)?.offset();
        self.note(at, text.len() as u64 + 1, format!("{path}: {value}"))
    }

    fn note(&mut self, at: u64, length: u64, meaning: String) -> Result<()> {
        self.spans.push((self.record.at(at)?.take(length, "the field")?, meaning));
        Ok(())
    }
}

/// Whether a field's type text ends in `[counter]`.
fn is_counted_by(field: &Field<'_>, counter: &Field<'_>) -> bool {
    let before =
        field.type_text.strip_suffix(b"]").and_then(|text| text.strip_suffix(&*counter.name));
    before.is_some_and(|before| before.ends_with(b"["))
}

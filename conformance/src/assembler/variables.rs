//! The variable record (`docs/spec/variables.md`).

use std::collections::BTreeMap;

use super::data::Block;
use super::elements::{self, code, in_order};
use super::form::Form;
use super::layouts::{Field, Layout, Struct};
use super::metadata::Value;
use super::part::Part;
use crate::protocol::{Placement, Put, Type};

/// The extent that marks a joined axis.
const JOINED: u64 = u64::MAX - 1;
const STRUCT_CODE: u8 = 16;

/// The variables that one rank has written so far, in order of first write.
#[derive(Clone, Default)]
pub(super) struct Variables(Vec<Variable>);

#[derive(Clone)]
struct Variable {
    name: String,
    /// One, except for a flat array.
    fields: Vec<Field>,
    /// The struct that the field is, if any.
    nested: Option<Struct>,
}

/// What the variables of a step have in common.
pub(super) struct Setting<'a> {
    pub form: &'a Form,
    pub statistics: bool,
    /// The ID of the layout of each struct array's elements.
    pub struct_ids: BTreeMap<String, Vec<u8>>,
    /// Any part in the dataset's byte order.
    pub part: &'a Part<'a>,
}

impl Variables {
    /// The layout and the content of the record of a step in which the rank wrote these blocks.
    pub fn record(&mut self, setting: &Setting, blocks: &[&Block]) -> (Layout, Value) {
        for block in blocks {
            let known = self.0.iter().position(|known| known.name == block.put.variable);
            let variable = Variable::of(setting, block, known.unwrap_or(self.0.len()));
            match known {
                Some(number) => self.0[number] = variable,
                None => self.0.push(variable),
            }
        }
        let (mut bits, mut values) = (Vec::new(), Vec::new());
        for (number, variable) in self.0.iter().enumerate() {
            let own = blocks.iter().filter(|block| block.put.variable == variable.name);
            let own: Vec<_> = own.copied().collect();
            if !own.is_empty() {
                bits.resize(number / 64 + 1, 0);
                bits[number / 64] |= 1 << (number % 64);
            }
            values.extend(variable.values(setting, &own));
        }
        let header = [
            Value::Word(bits.len() as u64),
            Value::words(bits),
            Value::Word(blocks.iter().map(|block| block.length).sum()),
        ];
        let layout = self.layout(setting.form);
        let top = Value::instance(&layout.top, header.into_iter().chain(values));
        (layout, top)
    }

    fn layout(&self, form: &Form) -> Layout {
        let mut fields = vec![
            Field::new("BitFieldCount", "integer", 8),
            Field::new("BitField", "integer[BitFieldCount]", 8),
            Field::new("DataBlockSize", "integer", 8),
        ];
        fields.extend(self.0.iter().flat_map(|variable| variable.fields.clone()));
        let mut nested: Vec<_> = self.0.iter().filter_map(|each| each.nested.clone()).collect();
        nested.sort_by(|a, b| b.name.cmp(&a.name));
        nested.dedup();
        Layout { top: Struct::new("MetaData", fields, 3, form), nested }
    }
}

impl Variable {
    fn of(setting: &Setting, block: &Block, number: usize) -> Self {
        let Put { variable: name, placement, buffer, .. } = block.put;
        let element = buffer.array.element;
        let size = element.size().unwrap_or(setting.form.pointer_size());
        let array = |kind| {
            let entry = entry_struct(setting, size, block.is_payload);
            let of_struct = |id| format!("{STRUCT_CODE}_{}", const_hex::encode(id));
            let code = setting.struct_ids.get(name).map_or(code(element).to_string(), of_struct);
            (format!("BP{kind}_{size}_{code}_{name}"), Some(entry))
        };
        let complex = element.is_complex().then(|| {
            let parts = ["real", "imag"].map(|name| Field::new(name, "float", size / 2));
            Struct::fixed(format!("complex{}", size / 2), parts.into(), setting.form)
        });
        let (field_name, nested) = match placement {
            Placement::GlobalValue => (format!("BPg_{name}"), complex),
            Placement::LocalValue => (format!("BPl_{name}"), complex),
            Placement::GlobalArray { .. } => array('G'),
            Placement::LocalArray => array('L'),
            Placement::JoinedArray { .. } => array('J'),
        };
        let field = match &nested {
            Some(entry) if setting.form.flat_arrays && !block.put.count.is_empty() => {
                let fields = flat_fields(entry, &field_name, number, block.put);
                return Self { name: name.clone(), fields, nested: None };
            }
            Some(nested) => Field::new(&field_name, &nested.name, nested.size),
            None => Field::new(&field_name, elements::type_text(element), size),
        };
        Self { name: name.clone(), fields: vec![Field { label: name.clone(), ..field }], nested }
    }

    /// One for each field.
    fn values(&self, setting: &Setting, blocks: &[&Block]) -> Vec<Value> {
        let (field, count) = (&self.fields[0], self.fields.len());
        vec![match (blocks.last().map(|block| block.put), &self.nested) {
            (Some(put), None) if count > 1 => {
                return entry_members(setting, put, blocks).into_iter().take(count).collect();
            }
            (None, None) if count > 1 => {
                return (0..count)
                    .map(|_| Value::Bytes(vec![0; setting.form.pointer_size()]))
                    .collect();
            }
            (Some(put), Some(entry)) if !put.count.is_empty() => {
                Value::instance(entry, entry_members(setting, put, blocks))
            }
            (Some(put), _) if put.buffer.array.element == Type::String => {
                Value::Text(put.buffer.array.bytes.clone())
            }
            (Some(put), _) => Value::Bytes(in_order(setting.part, &put.buffer.array)),
            // A pointer has to be sound even where its variable is absent.
            (None, None) if field.type_text != "string" => Value::Bytes(Vec::new()),
            (None, _) => Value::Bytes(vec![0; field.size]),
        }]
    }
}

/// The layout of an array's elements, if the form makes them structs.
pub(super) fn element_layout(form: &Form, put: &Put) -> Option<Layout> {
    let (member, element) = (form.structs.get(&put.variable)?, put.buffer.array.element);
    let field = Field::new(member, elements::type_text(element), element.size()?);
    Some(Layout { top: Struct::fixed("Element", vec![field], form), nested: Vec::new() })
}

/// The members of an array entry under the names of ADIOS2 2.8.
fn flat_fields(entry: &Struct, field_name: &str, number: usize, put: &Put) -> Vec<Field> {
    let own = |member: &str| format!("{}_{number}_{member}", &field_name[..3]);
    let list = |length| format!("integer[{}]", own(length));
    let flatten = |member: &Field| {
        let (name, type_text) = match &member.name[..] {
            "Shape" => (own("Shape"), format!("*(integer[{}])", put.count.len())),
            "Count" => (format!("{field_name}_Count"), list("DBCount")),
            "Offset" => (own("Offsets"), list("DBCount")),
            "DataBlockLocation" => (own("DataLocations"), list("BlockCount")),
            count => (own(count), "integer".into()),
        };
        let label = format!("{}/{}", put.variable, member.name);
        Field { label, ..Field::new(&name, type_text, member.size) }
    };
    entry.fields.iter().map(flatten).collect()
}

fn entry_struct(setting: &Setting, size: usize, has_operator: bool) -> Struct {
    let mut name = String::from("MetaArray");
    let mut fields = vec![
        Field::new("Dims", "integer", 8),
        Field::new("BlockCount", "integer", 8),
        Field::new("DBCount", "integer", 8),
        Field::new("Shape", "integer[Dims]", 8),
        Field::new("Count", "integer[DBCount]", 8),
        Field::new("Offset", "integer[DBCount]", 8),
        Field::new("DataBlockLocation", "integer[BlockCount]", 8),
    ];
    if has_operator {
        name += "Op";
        fields.push(Field::new("DataBlockSize", "integer[BlockCount]", 8));
    }
    if setting.statistics {
        name += &format!("MM{size}");
        fields.push(Field::new("MinMax", format!("char[{}][BlockCount]", 2 * size), 1));
    }
    Struct::fixed(name, fields, setting.form)
}

fn entry_members(setting: &Setting, put: &Put, blocks: &[&Block]) -> Vec<Value> {
    let shape = match &put.placement {
        Placement::GlobalArray { shape, .. } => shape.clone(),
        &Placement::JoinedArray { axis } => {
            let mut shape = put.count.clone();
            shape[axis] = JOINED;
            shape
        }
        _ => Vec::new(),
    };
    let start = |block: &&Block| match &block.put.placement {
        Placement::GlobalArray { start, .. } => start.clone(),
        _ => Vec::new(),
    };
    let (dimensions, block_count) = (put.count.len() as u64, blocks.len() as u64);
    let mut members = vec![
        Value::Word(dimensions),
        Value::Word(block_count),
        Value::Word(dimensions * block_count),
        Value::words(shape),
        Value::words(blocks.iter().flat_map(|block| block.put.count.clone())),
        Value::words(blocks.iter().flat_map(start)),
        Value::words(blocks.iter().map(|block| block.location)),
    ];
    if blocks[0].is_payload {
        members.push(Value::words(blocks.iter().map(|block| block.length)));
    }
    let bounds = blocks.iter().filter_map(|block| elements::bounds(&block.put.buffer.array));
    members.push(Value::packed(bounds.flat_map(|pair| in_order(setting.part, &pair)).collect()));
    members
}

//! The variable record (`docs/spec/variables.md`).

use super::data::Block;
use super::elements::{self, code, in_order};
use super::form::Form;
use super::layouts::{Field, Layout, Struct};
use super::metadata::Value;
use super::part::Part;
use crate::protocol::{Placement, Put, Type};

/// The extent that marks a joined axis.
const JOINED: u64 = u64::MAX - 1;

/// The variables that one rank has written so far, in order of first write.
#[derive(Clone, Default)]
pub(super) struct Variables(Vec<Variable>);

#[derive(Clone)]
struct Variable {
    field: Field,
    /// The struct that the field is, if any.
    nested: Option<Struct>,
}

/// What the variables of a step have in common.
pub(super) struct Setting<'a> {
    pub form: &'a Form,
    pub statistics: bool,
    /// Any part in the dataset's byte order.
    pub part: &'a Part<'a>,
}

impl Variables {
    /// The layout and the content of the record of a step in which the rank wrote these blocks.
    pub fn record(&mut self, setting: &Setting, blocks: &[&Block]) -> (Layout, Value) {
        for block in blocks {
            let variable = Variable::of(setting, block);
            match self.0.iter_mut().find(|known| known.field.label == block.put.variable) {
                Some(known) => *known = variable,
                None => self.0.push(variable),
            }
        }
        let (mut bits, mut values) = (Vec::new(), Vec::new());
        for (number, variable) in self.0.iter().enumerate() {
            let own = blocks.iter().filter(|block| block.put.variable == variable.field.label);
            let own: Vec<_> = own.copied().collect();
            if !own.is_empty() {
                bits.resize(number / 64 + 1, 0);
                bits[number / 64] |= 1 << (number % 64);
            }
            values.push(variable.value(setting, &own));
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
        fields.extend(self.0.iter().map(|variable| variable.field.clone()));
        let mut nested: Vec<_> = self.0.iter().filter_map(|each| each.nested.clone()).collect();
        nested.sort_by(|a, b| b.name.cmp(&a.name));
        nested.dedup();
        Layout { top: Struct::new("MetaData", fields, 3, form), nested }
    }
}

impl Variable {
    fn of(setting: &Setting, block: &Block) -> Self {
        let Put { variable: name, placement, buffer, .. } = block.put;
        let element = buffer.array.element;
        let size = element.size().unwrap_or(setting.form.pointer_size());
        let array = |kind| {
            let entry = entry_struct(setting, size, block.is_payload);
            (format!("BP{kind}_{size}_{}_{name}", code(element)), Some(entry))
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
            Some(nested) => Field::new(&field_name, &nested.name, nested.size),
            None => Field::new(&field_name, elements::type_text(element), size),
        };
        Self { field: Field { label: name.clone(), ..field }, nested }
    }

    fn value(&self, setting: &Setting, blocks: &[&Block]) -> Value {
        match (blocks.last().map(|block| block.put), &self.nested) {
            (Some(put), Some(entry)) if !put.count.is_empty() => {
                Value::instance(entry, entry_members(setting, put, blocks))
            }
            (Some(put), _) if put.buffer.array.element == Type::String => {
                Value::Text(put.buffer.array.bytes.clone())
            }
            (Some(put), _) => Value::Bytes(in_order(setting.part, &put.buffer.array)),
            // A pointer has to be sound even where its variable is absent.
            (None, None) if self.field.type_text != "string" => Value::Bytes(Vec::new()),
            (None, _) => Value::Bytes(vec![0; self.field.size]),
        }
    }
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

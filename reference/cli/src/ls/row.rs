//! What `ls` says of a variable, over all the steps in which it has one kind and type.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use bp5::{Block, ElementType, ErrorKind, MinMax, StructField, Value, Variable, VariableKind};
use serde_json::{Value as Json, json};

use crate::json;
use crate::words::{self, counted};

pub const TITLES: [&str; 8] =
    ["variable", "type", "kind", "shape", "steps", "values", "operator", "damaged"];

pub struct Row {
    kind: VariableKind,
    element_type: ElementType,
    fields: Vec<StructField>,
    steps: Vec<Range<usize>>,
    /// The shape in the last of those steps.
    shape: Option<Vec<u64>>,
    shape_varies: bool,
    blocks: RangeInclusive<usize>,
    min_max: Option<MinMax>,
    /// Once the statistics of one step are unknown, so are those of all together.
    is_min_max_known: bool,
    /// The last value, if it is a global value.
    value: Option<Value>,
    /// Each operator met, and whether it is lossy.
    operators: BTreeMap<String, Option<bool>>,
    damaged: Vec<Range<usize>>,
}

impl Row {
    pub fn new(variable: &Variable) -> Self {
        Self {
            kind: variable.kind(),
            element_type: variable.element_type(),
            fields: variable.fields().unwrap_or_default(),
            steps: Vec::new(),
            shape: variable.shape().map(Vec::from),
            shape_varies: false,
            blocks: variable.block_count()..=variable.block_count(),
            min_max: None,
            is_min_max_known: true,
            value: None,
            operators: BTreeMap::new(),
            damaged: Vec::new(),
        }
    }

    pub fn is_for(&self, variable: &Variable) -> bool {
        (self.kind, self.element_type) == (variable.kind(), variable.element_type())
    }

    pub fn add(&mut self, step: usize, variable: &Variable, is_damaged: bool) -> bp5::Result<()> {
        words::add_step(&mut self.steps, step);
        if is_damaged {
            words::add_step(&mut self.damaged, step);
        }
        if self.shape.as_deref() != variable.shape() {
            (self.shape, self.shape_varies) = (variable.shape().map(Vec::from), true);
        }
        let blocks = variable.block_count();
        self.blocks = blocks.min(*self.blocks.start())..=blocks.max(*self.blocks.end());
        self.value = variable.value().cloned();
        let min_max = variable.min_max();
        self.is_min_max_known &= min_max.is_some() || variable.has_statistics();
        self.min_max =
            MinMax::merge(self.min_max.take(), min_max).filter(|_| self.is_min_max_known);

        // Each look is a read, so one block speaks for its step. "null" stands for one left plain.
        for block in variable.blocks() {
            if let Some(operator) = operator_of(block)?.filter(|(name, _)| name != "null") {
                self.operators.extend([operator]);
                break;
            }
        }
        Ok(())
    }

    /// None if an operator is unknown, and no other is lossy.
    fn is_lossy(&self) -> Option<bool> {
        let has = |is_lossy| self.operators.values().any(|&found| found == is_lossy);
        has(Some(true)).then_some(true).or((!has(None)).then_some(false))
    }

    fn step_count(&self) -> usize {
        self.steps.iter().map(Range::len).sum()
    }

    pub fn cells(&self, name: &str) -> [String; TITLES.len()] {
        let field = |field: &StructField| {
            let count = field.count.map_or(String::new(), |count| format!("[{count}]"));
            format!("{}: {}{count}", field.name, field.element_type)
        };
        let element_type = match &self.fields[..] {
            [] => words::element_type(self.element_type),
            fields => format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", ")),
        };
        let shape = match (&self.shape, self.blocks.start(), self.blocks.end()) {
            (Some(shape), ..) if self.shape_varies => {
                format!("varies, last {}", words::shape(shape))
            }
            (Some(shape), ..) => words::shape(shape),
            (None, least, most) if least == most => counted(most, "block"),
            (None, least, most) => format!("{least} to {most} blocks"),
        };
        let values = match (&self.value, &self.min_max) {
            (Some(value), _) if self.step_count() == 1 => value.to_string(),
            (_, Some(MinMax { min, max })) => format!("{min} to {max}"),
            (Some(value), None) => format!("last {value}"),
            (None, None) => String::new(),
        };
        let operators = self.operators.iter().map(|(name, &lossy)| describe_operator(name, lossy));
        let operators = operators.collect::<Vec<_>>().join(", ");
        [
            name.into(),
            element_type,
            self.kind.to_string(),
            shape,
            words::runs(&self.steps),
            values,
            operators,
            words::runs(&self.damaged),
        ]
    }

    pub fn json(&self, name: &str) -> Json {
        let field = |field: &StructField| json!({ "name": field.name, "type": field.element_type.to_string(), "count": field.count });
        json!({
            "name": name,
            "type": self.element_type.to_string(),
            "fields": (!self.fields.is_empty()).then(|| self.fields.iter().map(field).collect::<Json>()),
            "kind": self.kind.to_string(),
            "shape": self.shape.as_deref().map(json::extents),
            "shape_varies": self.shape_varies,
            "steps": json::runs(&self.steps),
            "step_count": self.step_count(),
            "most_blocks": self.blocks.end(),
            "min": self.min_max.as_ref().map(|known| json::value(&known.min)),
            "max": self.min_max.as_ref().map(|known| json::value(&known.max)),
            "value": self.value.as_ref().map(json::value),
            "operators": self.operators.keys().collect::<Vec<_>>(),
            "lossy": self.is_lossy(),
            "damaged_steps": json::runs(&self.damaged),
        })
    }
}

/// A block's operator, and whether that may have changed its values. Both are in its data file.
pub fn operator_of(block: Block<'_>) -> bp5::Result<Option<(String, Option<bool>)>> {
    match block.operator().and_then(|name| Ok(name.zip(Some(Some(block.is_lossy()?))))) {
        Err(lost) if matches!(lost.kind(), ErrorKind::Damaged | ErrorKind::Unsupported) => {
            Ok(Some(("unknown".into(), None)))
        }
        found => found,
    }
}

pub fn describe_operator(name: &str, is_lossy: Option<bool>) -> String {
    format!("{name}{}", if is_lossy == Some(true) { " (lossy)" } else { "" })
}

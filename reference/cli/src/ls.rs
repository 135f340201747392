//! `bp5 ls`

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use anyhow::Result;
use bp5::check::{Check, Report, Severity};
use bp5::{
    Attribute, ElementType, MinMax, Reader, Step, StructField, Value, Variable, VariableKind,
};
use serde_json::{Value as Json, json};

use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, counted};
use crate::{Status, check, json};

#[derive(clap::Args)]
pub struct Ls {
    /// The dataset
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Ls {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let mut listing = Listing::default();
        let check = Check::new().progress(Progress::callback("listing"));
        let mut report = check.survey(&self.path, |step| {
            listing.attributes.extend(step.attributes);
            step.whole.map_or(Ok(()), |whole| listing.add_step(&whole))
        })?;
        // If it does not open, the report says why.
        let reader = Reader::open(&self.path).ok();
        if let Some(reader) = reader.as_ref().filter(|reader| reader.is_flattened()) {
            listing.variables.clear();
            report.steps = report.steps.min(1);
            report.whole_steps.clear();
            if report.is_sound() && report.steps == 1 {
                report.whole_steps.push(0..1);
                listing.add_step(&reader.step(0)?)?;
            }
        }

        if self.json {
            json::print(out, &listing.json(reader.as_ref(), &report))?;
        } else if let Some(reader) = &reader {
            listing.print(out, reader, &report);
        }
        if let Some(first) = report.findings.iter().find(|f| f.severity == Severity::Error) {
            out.complain(&first.problem);
            out.complain("the dataset is damaged, and only whole steps are listed");
            out.complain(words::ASK_CHECK);
        }
        Ok(Status::flawed_if(!report.is_sound()))
    }
}

#[derive(Default)]
struct Listing {
    /// A variable has one row for each kind and type that it takes.
    variables: BTreeMap<String, Vec<Row>>,
    attributes: BTreeMap<String, Attribute>,
}

struct Row {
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
}

impl Listing {
    fn add_step(&mut self, step: &Step) -> bp5::Result<()> {
        for (_, variable) in step.variables()? {
            self.add(step.number(), &variable?);
        }
        Ok(())
    }

    fn add(&mut self, step: usize, variable: &Variable) {
        let is_same = |row: &&mut Row| {
            (row.kind, row.element_type) == (variable.kind(), variable.element_type())
        };
        match self.variables.get_mut(variable.name()).and_then(|rows| rows.iter_mut().find(is_same))
        {
            Some(row) => row.add(step, variable),
            None => {
                let mut row = Row::new(variable);
                row.add(step, variable);
                self.variables.entry(variable.name().to_owned()).or_default().push(row);
            }
        }
    }

    fn rows(&self) -> impl Iterator<Item = (&String, &Row)> {
        self.variables.iter().flat_map(|(name, rows)| rows.iter().map(move |row| (name, row)))
    }

    fn print(&self, out: &mut Terminal, reader: &Reader, report: &Report) {
        let steps = match report.is_sound() {
            true => counted(report.steps, "step"),
            false => format!("damaged, {} whole", words::steps(&report.whole_steps)),
        };
        let flattened = if reader.is_flattened() { ", flattened" } else { "" };
        let closed = if report.closed { "closed" } else { "not closed" };
        let (byte_order, array_order) = (reader.byte_order(), reader.array_order());
        out.line(format_args!("{steps}{flattened}, {closed}, {byte_order}, {array_order}"));

        if !self.variables.is_empty() {
            let titles = ["variable", "type", "kind", "shape", "steps", "values"].map(String::from);
            let rows = self.rows().map(|(name, row)| row.cells(name));
            out.line("");
            out.table(&[titles].into_iter().chain(rows).collect::<Vec<_>>());
        }
        if !self.attributes.is_empty() {
            let titles = ["attribute", "type", "value"].map(String::from);
            let rows = self.attributes.iter().map(|(name, attribute)| {
                [name.clone(), words::element_type(attribute.element_type()), attribute.to_string()]
            });
            out.line("");
            out.table(&[titles].into_iter().chain(rows).collect::<Vec<_>>());
        }
    }

    fn json(&self, reader: Option<&Reader>, report: &Report) -> Json {
        let attribute = |(name, attribute): (&String, &Attribute)| {
            let mut values = attribute.values().iter().map(json::value);
            let value = if attribute.is_array() { Some(values.collect()) } else { values.next() };
            let element_type = attribute.element_type().to_string();
            json!({ "name": name, "type": element_type, "is_array": attribute.is_array(), "value": value })
        };
        let damage = report.findings.iter().find(|finding| finding.severity == Severity::Error);
        json!({
            "version": json::VERSION,
            "sound": report.is_sound(),
            "damage": damage.map(check::Entry::of),
            "steps": report.steps,
            "whole_steps": json::runs(&report.whole_steps),
            "closed": report.closed,
            "flattened": reader.map(Reader::is_flattened),
            "byte_order": reader.map(|reader| reader.byte_order().to_string()),
            "array_order": reader.map(|reader| reader.array_order().to_string()),
            "variables": self.rows().map(|(name, row)| row.json(name)).collect::<Json>(),
            "attributes": self.attributes.iter().map(attribute).collect::<Json>(),
        })
    }
}

impl Row {
    fn new(variable: &Variable) -> Self {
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
        }
    }

    fn add(&mut self, step: usize, variable: &Variable) {
        words::add_step(&mut self.steps, step);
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
    }

    fn step_count(&self) -> usize {
        self.steps.iter().map(Range::len).sum()
    }

    fn cells(&self, name: &str) -> [String; 6] {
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
        [name.into(), element_type, self.kind.to_string(), shape, words::runs(&self.steps), values]
    }

    fn json(&self, name: &str) -> Json {
        let field = |field: &StructField| json!({ "name": field.name, "type": field.element_type.to_string(), "count": field.count });
        let extents =
            |shape: &Vec<u64>| shape.iter().map(|&n| json::value(&n.into())).collect::<Json>();
        json!({
            "name": name,
            "type": self.element_type.to_string(),
            "fields": (!self.fields.is_empty()).then(|| self.fields.iter().map(field).collect::<Json>()),
            "kind": self.kind.to_string(),
            "shape": self.shape.as_ref().map(extents),
            "shape_varies": self.shape_varies,
            "steps": json::runs(&self.steps),
            "step_count": self.step_count(),
            "most_blocks": self.blocks.end(),
            "min": self.min_max.as_ref().map(|known| json::value(&known.min)),
            "max": self.min_max.as_ref().map(|known| json::value(&known.max)),
            "value": self.value.as_ref().map(json::value),
        })
    }
}

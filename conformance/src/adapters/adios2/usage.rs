//! The protocol's terms in ADIOS2's, whichever of its APIs is used.

use std::collections::BTreeMap;

use crate::protocol::{Buffer, OpenWriter, Operator, OperatorName, Order, ReaderOptions, Region};
use crate::protocol::{Strides, Transport};

pub type Parameters = BTreeMap<String, String>;

pub fn writer_parameters(open: &OpenWriter) -> Parameters {
    let settings = [
        ("AppendAfterSteps", open.keep_steps.map(|steps| steps.to_string())),
        ("NumAggregators", open.data_files.map(|files| files.to_string())),
        ("NumSubFiles", open.data_files.map(|files| files.to_string())),
        ("StatsLevel", (!open.statistics).then(|| "0".to_owned())),
        ("FlattenSteps", open.flatten.then(|| "on".to_owned())),
    ];
    let settings = settings.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
    settings.chain(open.parameters.clone()).collect()
}

/// By default a reader waits for a dataset to appear. The runner never opens one early.
pub fn reader_parameters(options: &ReaderOptions) -> Parameters {
    let prompt = ("OpenTimeoutSecs".to_owned(), "0".to_owned());
    [prompt].into_iter().chain(options.parameters.clone()).collect()
}

/// The parameter `Library` of the transport `File`.
pub fn library(transport: Transport) -> String {
    format!("{transport:?}").to_lowercase()
}

/// An operator's name, and its setting if it has one.
pub fn operator(operator: Operator) -> (String, Option<(String, String)>) {
    let setting = match operator.accuracy {
        Some(accuracy) => Some(("accuracy", accuracy.to_string())),
        None if operator.name == OperatorName::Png => {
            Some(("color_type", "PNG_COLOR_TYPE_GRAY".to_owned()))
        }
        None => None,
    };
    let name = format!("{:?}", operator.name).to_lowercase();
    (name, setting.map(|(key, value)| (key.to_owned(), value)))
}

/// Where a buffer's view starts in the whole array, and that array's extents. It is an error if
/// the view has strides.
pub fn memory_selection(buffer: &Buffer, order: Order) -> Result<Option<Region>, &'static str> {
    let Some(view) = &buffer.view else { return Ok(None) };
    if view.kind != Strides::Ghost {
        return Err("a memory selection has no strides");
    }
    let count: Vec<_> = buffer.array.shape.iter().map(|&extent| extent as u64).collect();
    let (mut start, mut offset) = (order.orient(count.clone()), view.offset as u64);
    for index in start.iter_mut().rev() {
        (*index, offset) = (offset % *index, offset / *index);
    }
    Ok(Some(Region { start: order.orient(start), count }))
}

//! Requests to write.

use bp5::{ArrayOrder, Mode, Source, Writer, WriterOptions};
use ndarray::Array1;

use super::{Result, buffers, unsupported, values};
use crate::protocol::{OpenWriter, OperatorName, Order, Placement, Put, PutSequence};
use crate::protocol::{SetAttribute, Type, WriteOperation};
use crate::storage::Storage;

pub(super) fn open(open: &OpenWriter, storage: &Storage) -> Result<Writer> {
    let appending = open.keep_steps.map_or(Mode::Append, Mode::AppendAfter);
    let options = WriterOptions::new()
        .mode(if open.append { appending } else { Mode::Create })
        .ranks(open.ranks)
        .data_files(open.data_files.unwrap_or(open.ranks))
        .array_order(match open.order {
            Order::RowMajor => ArrayOrder::RowMajor,
            Order::ColumnMajor => ArrayOrder::ColumnMajor,
        })
        .statistics(open.statistics)
        .flatten_steps(open.flatten);
    Ok(match storage.in_memory(&open.path) {
        Some(memory) => options.open_store(memory)?,
        None => options.open(&open.path)?,
    })
}

/// The library takes a put's elements within the call, as every mode allows, and has no handles.
pub(super) fn carry_out(
    writer: &mut Writer,
    operation: &WriteOperation,
    order: Order,
) -> Result<()> {
    match operation {
        WriteOperation::Attribute(set) => set_attribute(writer, set),
        WriteOperation::Put { put: block, .. } => put(writer, block, order),
        WriteOperation::PutSequence(put) => put_sequence(writer, put),
        WriteOperation::Flush => Ok(writer.flush()?),
        WriteOperation::PerformPuts
        | WriteOperation::EnsureStep
        | WriteOperation::Define(_)
        | WriteOperation::Remove { .. } => Ok(()),
        WriteOperation::Derive { .. } => Err(unsupported("a derived variable")),
    }
}

pub(super) fn set_attribute(writer: &mut Writer, set: &SetAttribute) -> Result<()> {
    let SetAttribute { rank, attribute, .. } = set;
    Ok(writer.rank(*rank)?.put_attribute(&attribute.name, values::attribute(&attribute.value)?)?)
}

fn put(writer: &mut Writer, put: &Put, order: Order) -> Result<()> {
    let mut rank = writer.rank(put.rank)?;
    let (name, value) = (&put.variable, || values::single_value(&put.buffer.array));
    let mut put_block = |placement: bp5::Placement| {
        let placement = match put.operator.map(|operator| operator.name) {
            None => placement,
            Some(OperatorName::Bzip2) => placement.operator(bp5::Operator::Bzip2),
            Some(_) => return Err(unsupported("writing with an operator other than bzip2")),
        };
        let placement = placement.count(&put.count);
        buffers::with_source(&put.buffer, order, |source| rank.put_array(name, &placement, source))
    };
    match &put.placement {
        Placement::GlobalArray { shape, start } => {
            put_block(bp5::Placement::global(shape, start).may_overhang())?
        }
        Placement::LocalArray => put_block(bp5::Placement::local())?,
        Placement::JoinedArray { axis } => put_block(bp5::Placement::joined(*axis))?,
        Placement::GlobalValue => rank.put_value(name, value()?)?,
        Placement::LocalValue => rank.put_local_value(name, value()?)?,
    }
    Ok(())
}

fn put_sequence(writer: &mut Writer, put: &PutSequence) -> Result<()> {
    let (shape, start, elements) = ([put.shape], [put.start], put.sequence.elements());
    let source: Box<dyn Source> = match put.sequence.element {
        Type::U8 => Box::new(Array1::from_iter(elements.map(|element| element as u8))),
        _ => Box::new(Array1::from_iter(elements)),
    };
    let placement = bp5::Placement::global(&shape, &start);
    Ok(writer.rank(put.rank)?.put_array(&put.variable, &placement, &*source)?)
}

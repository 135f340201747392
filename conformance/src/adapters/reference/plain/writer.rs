//! Requests to write.

use bp5::{ArrayOrder, with_element};
use bp5_plain::{Encode, Options, Place, Writer};
use ndarray::ArrayView;

use super::super::{Result, buffers, unsupported, values};
use super::device;
use crate::protocol::{Memory, OpenWriter, OperatorName, Order, Placement, Put, SetAttribute};

pub(super) fn open(open: &OpenWriter) -> Result<Writer> {
    let files = open.data_files.unwrap_or(open.ranks);
    let options = Options {
        file_of_rank: (0..open.ranks).map(|rank| (rank * files / open.ranks) as u64).collect(),
        array_order: match open.order {
            Order::RowMajor => ArrayOrder::RowMajor,
            Order::ColumnMajor => ArrayOrder::ColumnMajor,
        },
        statistics: open.statistics,
        flatten_steps: open.flatten,
    };
    Ok(match open.append {
        true => Writer::append(&open.path, options, open.keep_steps)?,
        false => Writer::create(&open.path, options)?,
    })
}

pub(super) fn set_attributes(writer: &mut Writer, attributes: &[SetAttribute]) -> Result<()> {
    for SetAttribute { attribute, .. } in attributes {
        writer.put_attribute(&attribute.name, values::attribute(&attribute.value)?)?;
    }
    Ok(())
}

pub(super) fn put(writer: &mut Writer, put: &Put, order: Order) -> Result<()> {
    let (rank, name, value) = (put.rank, &put.variable, || values::single_value(&put.buffer.array));
    match &put.placement {
        Placement::GlobalValue => writer.put_value(rank, name, value()?)?,
        Placement::LocalValue => writer.put_local_value(rank, name, value()?)?,
        Placement::GlobalArray { shape, start } => {
            put_block(writer, put, Place::Global { shape, start }, order)?;
        }
        Placement::LocalArray => put_block(writer, put, Place::Local, order)?,
        &Placement::JoinedArray { axis } => put_block(writer, put, Place::Joined { axis }, order)?,
    }
    if put.flush {
        writer.flush()?;
    }
    Ok(())
}

fn put_block(writer: &mut Writer, put: &Put, place: Place<'_>, order: Order) -> Result<()> {
    let operator: Option<Encode> = match put.operator.map(|operator| operator.name) {
        None => None,
        Some(OperatorName::Bzip2) => Some(bp5::operators::encode_bzip2),
        Some(_) => return Err(unsupported("writing with an operator other than bzip2")),
    };
    let allocation = &put.buffer.array;
    let (shape, lowest) = buffers::layout(&buffers::view_of(&put.buffer, order));
    with_element!(values::library_type(allocation.element),
        T => {
            let mut cells = values::numbers::<T>(allocation);
            if put.buffer.memory == Memory::Cuda {
                cells = device::download(&cells)?;
            }
            let view = ArrayView::from_shape(shape, cells.get(lowest..).unwrap_or_default());
            Ok(writer.put_block(put.rank, &put.variable, place, view.map_err(unsupported)?, operator)?)
        },
        _ => Err(unsupported("an array of strings")),
    )
}

//! The adapter for the plain reference. It speaks in the same values as the library's.

mod device;
mod reader;
mod writer;

use bp5_plain::Writer;

use super::{Result, unsupported};
use crate::protocol::{
    self, Feature, Greeting, Order, ReaderCapabilities, Reply, Request, WriterCapabilities,
};

#[derive(Default)]
pub(crate) struct Plain {
    writer: Option<(Writer, Order)>,
    reader: Option<reader::Session>,
}

impl Plain {
    pub fn greeting() -> Greeting {
        use Feature::*;
        let mut both = vec![Complex, Strings, RawStrings, LocalArrays, LocalValues, JoinedArrays];
        both.extend([Attributes, ColumnMajor, Bzip2, Strides, GhostCells, Flatten]);
        both.extend(super::device::is_present().then_some(Cuda));
        let writing =
            [ModifiedAttributes, EmptyAttributes, Flush, Append, AppendAfter, NoStatistics];
        let decoding = [LongDouble, Structs, Blosc, Png, Zfp];
        let asking = [Blocks, Statistics, BlockStatistics, StepRanges, Buffers, TypedBuffers];
        let reading = [&decoding[..], &asking, &[StepAccess, RandomAccess, Live]].concat();
        let with = |more: &[Feature]| both.iter().chain(more).copied().collect();
        Greeting {
            protocol: protocol::VERSION,
            name: "plain".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            writer: Some(WriterCapabilities { max_ranks: 1024, features: with(&writing) }),
            reader: Some(ReaderCapabilities { features: with(&reading) }),
        }
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        self.carry_out(request).unwrap_or_else(Reply::from)
    }

    fn carry_out(&mut self, request: &Request) -> Result<Reply> {
        match request {
            Request::OpenWriter(open) => self.writer = Some((writer::open(open)?, open.order)),
            Request::WriteStep { attributes, puts } => {
                let (writer, order) =
                    self.writer.as_mut().ok_or(unsupported("no writer is open"))?;
                writer::set_attributes(writer, attributes)?;
                puts.iter().try_for_each(|put| writer::put(writer, put, *order))?;
                writer.end_step()?;
            }
            Request::CloseWriter { attributes } => {
                if let Some((mut writer, _)) = self.writer.take() {
                    writer::set_attributes(&mut writer, attributes)?;
                    writer.close()?;
                }
            }
            Request::OpenReader { path, order, .. } => {
                self.reader = Some(reader::Session::open(path, *order)?);
            }
            Request::CloseReader => self.reader = None,
            question => {
                let reader = self.reader.as_mut().ok_or(unsupported("no reader is open"))?;
                return reader.answer(question);
            }
        }
        Ok(Reply::Done)
    }
}

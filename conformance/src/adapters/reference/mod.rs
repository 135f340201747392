//! The adapter for the `bp5` library.

mod buffers;
mod device;
mod reader;
mod values;
mod writer;

use bp5::Writer;

use crate::judge::{Adapter, NoReply};
use crate::protocol::{
    self, Feature, Greeting, ReaderCapabilities, Reply, Request, WriterCapabilities,
};
use crate::storage::Storage;

/// The library's own errors are refusals. These are the adapter's.
enum Error {
    Refused(bp5::Error),
    Unsupported(String),
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl From<bp5::Error> for Error {
    fn from(error: bp5::Error) -> Self {
        Self::Refused(error)
    }
}

fn unsupported(what: impl ToString) -> Error {
    Error::Unsupported(what.to_string())
}

pub(crate) struct Reference {
    storage: Storage,
    writer: Option<(Writer, protocol::Order)>,
    reader: Option<reader::Session>,
}

impl Reference {
    pub fn new(storage: Storage) -> Self {
        Self { storage, writer: None, reader: None }
    }

    pub fn greeting() -> Greeting {
        use Feature::*;
        let mut both = vec![Complex, Strings, RawStrings, LocalArrays, LocalValues, JoinedArrays];
        both.extend([Attributes, ColumnMajor, Bzip2, Strides, GhostCells, Flatten]);
        both.extend(device::is_present().then_some(Cuda));
        let writing =
            [ModifiedAttributes, EmptyAttributes, Flush, Append, AppendAfter, NoStatistics];
        let decoding = [LongDouble, Structs, Blosc, Png, Zfp];
        let asking = [Blocks, Statistics, BlockStatistics, StepRanges, Buffers, TypedBuffers];
        let reading = [&decoding[..], &asking, &[StepAccess, RandomAccess, Live]].concat();
        let with = |more: &[Feature]| both.iter().chain(more).copied().collect();
        Greeting {
            protocol: protocol::VERSION,
            name: "reference".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            writer: Some(WriterCapabilities { max_ranks: 1024, features: with(&writing) }),
            reader: Some(ReaderCapabilities { features: with(&reading) }),
        }
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        self.carry_out(request).unwrap_or_else(|error| match error {
            Error::Refused(error) => Reply::Refused { message: error.to_string() },
            Error::Unsupported(message) => Reply::Unsupported { message },
        })
    }

    fn carry_out(&mut self, request: &Request) -> Result<Reply> {
        match request {
            Request::OpenWriter(open) => {
                self.writer = None;
                self.writer = Some((writer::open(open, &self.storage)?, open.order));
            }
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
                self.reader = Some(reader::Session::open(path, *order, &self.storage)?);
            }
            Request::CloseReader => self.reader = None,
            question => {
                return self
                    .reader
                    .as_mut()
                    .ok_or(unsupported("no reader is open"))?
                    .answer(question);
            }
        }
        Ok(Reply::Done)
    }
}

impl Adapter for Reference {
    fn ask(&mut self, request: &Request) -> Result<Reply, NoReply> {
        Ok(self.answer(request))
    }
}

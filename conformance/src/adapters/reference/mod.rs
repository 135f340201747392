//! The adapter for the `bp5` library.

mod buffers;
mod device;
pub(super) mod plain;
mod reader;
mod values;
mod writer;

use bp5::Writer;

use crate::judge::{Adapter, NoReply};
use crate::protocol::{
    self, Feature, Greeting, ReadOperation, ReaderCapabilities, Reply, Request, WriterCapabilities,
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

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(error) => Self::Refused { message: error.to_string() },
            Error::Unsupported(message) => Self::Unsupported { message },
        }
    }
}

fn unsupported(what: impl ToString) -> Error {
    Error::Unsupported(what.to_string())
}

pub(crate) struct Reference {
    storage: Storage,
    writer: Option<(Writer, protocol::Order)>,
    /// One for each rank.
    readers: Vec<reader::Session>,
}

impl Reference {
    pub fn new(storage: Storage) -> Self {
        Self { storage, writer: None, readers: Vec::new() }
    }

    pub fn greeting() -> Greeting {
        use Feature::*;
        let mut both = vec![Complex, Strings, RawStrings, LocalArrays, LocalValues, JoinedArrays];
        both.extend([Attributes, ColumnMajor, Bzip2, Strides, GhostCells, Flatten]);
        both.extend([Operations, Overloads, LargeBlocks]);
        both.extend(device::is_present().then_some(Cuda));
        let writing = [
            ModifiedAttributes,
            EmptyAttributes,
            Flush,
            Append,
            AppendAfter,
            NoStatistics,
            Spans,
            RemoveVariables,
            StepState,
        ];
        let decoding = [LongDouble, Structs, Blosc, Png, Zfp];
        let asking = [Blocks, Statistics, BlockStatistics, StepRanges, Buffers, TypedBuffers];
        let reading = [
            &decoding[..],
            &asking,
            &[StepAccess, RandomAccess, Live, SelectionObjects, ReaderRanks, ListedShapes],
        ]
        .concat();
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
        self.carry_out(request).unwrap_or_else(Reply::from)
    }

    fn carry_out(&mut self, request: &Request) -> Result<Reply> {
        match request {
            Request::OpenWriter(open) => {
                self.writer = None;
                self.writer = Some((writer::open(open, &self.storage)?, open.order));
            }
            Request::WriteStep { .. } | Request::WriteOperations { .. } => {
                let (writer, order) =
                    self.writer.as_mut().ok_or(unsupported("no writer is open"))?;
                for operation in request.write_operations() {
                    writer::carry_out(writer, &operation, *order)?;
                }
                writer.end_step()?;
            }
            Request::CloseWriter { attributes } => {
                if let Some((mut writer, _)) = self.writer.take() {
                    attributes
                        .iter()
                        .try_for_each(|set| writer::set_attribute(&mut writer, set))?;
                    writer.close()?;
                }
            }
            Request::OpenReader { path, order, options, .. } => {
                let open = |_| reader::Session::open(path, *order, &self.storage);
                self.readers = (0..options.ranks.unwrap_or(1)).map(open).collect::<Result<_>>()?;
            }
            Request::CloseReader => self.readers.clear(),
            Request::ReadOperations { operations } => return self.read(operations),
            question => {
                let (last, others) =
                    self.readers.split_last_mut().ok_or(unsupported("no reader is open"))?;
                if let Request::NextStep { .. } = question {
                    others.iter_mut().try_for_each(|reader| reader.answer(question).map(drop))?;
                }
                return last.answer(question);
            }
        }
        Ok(Reply::Done)
    }

    /// The library completes a get within the call, as either mode allows, and has no handles.
    fn read(&self, operations: &[ReadOperation]) -> Result<Reply> {
        let mut arrays = Vec::new();
        for operation in operations {
            if let ReadOperation::Get { get, rank, overload, .. } = operation {
                let reader =
                    self.readers.get(*rank).ok_or(unsupported("no such reader is open"))?;
                arrays.push(reader.get_with(get, *overload)?);
            }
        }
        Ok(Reply::Arrays { arrays })
    }
}

impl Adapter for Reference {
    fn ask(&mut self, request: &Request) -> Result<Reply, NoReply> {
        Ok(self.answer(request))
    }
}

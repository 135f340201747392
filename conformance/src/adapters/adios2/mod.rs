//! The adapter for ADIOS2's C API. One program serves every release, and any user's own build.
//!
//! Every call passes handles that ADIOS2 gave out and has not yet taken back, C strings and tuples
//! that outlive the call, and buffers of the size that ADIOS2 itself reports. The `SAFETY` comments
//! here call that "the usual terms". What ADIOS2 does with them is what is under test, which is why
//! the adapter has a process of its own.
#![allow(unsafe_code, reason = "calls into a foreign library")]

mod api;
mod get;
mod memory;
mod reader;
pub(super) mod usage;
mod writer;

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::path::Path;

use anyhow::Context;
use api::{Api, Error, Handle, Result, call, text, tuple};

use crate::protocol::{
    self, Buffer, Feature, Features, Greeting, Memory, Order, ReaderCapabilities,
};
use crate::protocol::{Reply, Request, WriterCapabilities};

pub(super) struct Adios2 {
    api: &'static Api,
    release: [u8; 3],
    writer: Option<writer::Writer>,
    reader: Option<reader::Reader>,
}

impl Adios2 {
    pub fn load(library: &Path) -> anyhow::Result<Self> {
        let api = Api::load(library)?;
        Ok(Self { api, release: release(api)?, writer: None, reader: None })
    }

    pub fn greeting(&self) -> Greeting {
        use Feature::*;
        let [major, minor, patch] = self.release;
        let mut both = Features::from([Complex, Strings, RawStrings, LocalArrays, LocalValues]);
        both.extend([JoinedArrays, Attributes, ColumnMajor, GhostCells]);
        both.extend(memory::HAS_LONG_DOUBLE.then_some(LongDouble));
        both.extend((self.release >= [2, 10, 1]).then_some(Flatten));
        both.extend([Bzip2, Blosc, Png, Zfp].into_iter().filter(|&name| self.has_operator(name)));
        let writing = [ModifiedAttributes, Flush, Append, AppendAfter, NoStatistics, Parameters];
        let mut reading = vec![StepAccess, RandomAccess, Live, Statistics, StepRanges, Buffers];
        if api::HAS_BLOCK_INFO {
            reading.extend([Blocks, BlockStatistics, ListedShapes]);
        }
        let with = |more: &[Feature]| both.iter().chain(more).copied().collect();
        Greeting {
            protocol: protocol::VERSION,
            name: format!("adios2-{major}.{minor}"),
            version: format!("{major}.{minor}.{patch}"),
            writer: Some(WriterCapabilities { max_ranks: 1, features: with(&writing) }),
            reader: Some(ReaderCapabilities { features: with(&reading) }),
        }
    }

    fn has_operator(&self, name: Feature) -> bool {
        let name = name.to_string();
        Session::new(self.api, Order::RowMajor)
            .and_then(|session| session.operator(&name, &name))
            .is_ok()
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        self.carry_out(request).unwrap_or_else(|error| match error {
            Error::Refused(message) => Reply::Refused { message },
            Error::Unsupported(message) => Reply::Unsupported { message: message.into() },
            Error::Broken(message) => Reply::Broken { message: message.into() },
        })
    }

    fn carry_out(&mut self, request: &Request) -> Result<Reply> {
        let closed = || Error::Unsupported("no dataset is open");
        match request {
            Request::OpenWriter(open) => self.writer = Some(writer::Writer::open(self.api, open)?),
            Request::WriteStep { attributes, puts } => {
                self.writer.as_mut().ok_or_else(closed)?.write_step(attributes, puts)?;
            }
            Request::CloseWriter { attributes } => {
                self.writer.take().map_or(Ok(()), |writer| writer.close(attributes))?;
            }
            Request::OpenReader { path, access, order, .. } => {
                self.reader = Some(reader::Reader::open(self.api, path, *access, *order)?);
            }
            Request::CloseReader => self.reader.take().map_or(Ok(()), reader::Reader::close)?,
            question => return self.reader.as_mut().ok_or_else(closed)?.answer(question),
        }
        Ok(Reply::Done)
    }
}

/// Not every library exports its version, but each puts it in the header of `md.idx`.
fn release(api: &'static Api) -> anyhow::Result<[u8; 3]> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("version.bp");
    let write = |session: Session| {
        let engine = session.open(&path, api::WRITE)?;
        // SAFETY: the usual terms; the engine is not used again.
        unsafe { call!(api, close(engine)) }
    };
    let written = Session::new(api, Order::RowMajor).and_then(write);
    let index = written.ok().and_then(|_| std::fs::read(path.join("md.idx")).ok());
    let digits = index.and_then(|index| index.get(32..)?.first_chunk::<3>().copied());
    Ok(digits.context("this ADIOS2 cannot write BP5")?.map(|digit| digit.wrapping_sub(b'0')))
}

/// An ADIOS with one IO, so that no dataset inherits anything from another.
struct Session {
    api: &'static Api,
    adios: Handle,
    io: Handle,
    order: Order,
    /// Variables whose memory selection could not be taken back, as in 2.9.
    with_memory_selection: BTreeSet<Handle>,
}

impl Session {
    fn new(api: &'static Api, order: Order) -> Result<Self> {
        let ordering = c_int::from(order == Order::ColumnMajor);
        // SAFETY: the usual terms.
        unsafe {
            let adios = call!(api, init_serial())?;
            let io = call!(api, declare_io_order(adios, c"suite".as_ptr(), ordering))?;
            call!(api, set_engine(io, c"BP5".as_ptr()))?;
            Ok(Self { api, adios, io, order, with_memory_selection: BTreeSet::new() })
        }
    }

    fn set(&self, parameters: &usage::Parameters) -> Result<()> {
        parameters.iter().try_for_each(|(key, value)| {
            let (key, value) = (text(key)?, text(value)?);
            // SAFETY: the usual terms.
            unsafe { call!(self.api, set_parameter(self.io, key.as_ptr(), value.as_ptr())) }
                .map(drop)
        })
    }

    fn open(&self, path: &Path, mode: c_int) -> Result<Handle> {
        let path = text(&path.to_string_lossy())?;
        // SAFETY: the usual terms.
        unsafe { call!(self.api, open(self.io, path.as_ptr(), mode)) }
    }

    fn operator(&self, label: &str, name: &str) -> Result<Handle> {
        let (label, name) = (text(label)?, text(name)?);
        // SAFETY: the usual terms.
        unsafe { call!(self.api, define_operator(self.adios, label.as_ptr(), name.as_ptr())) }
    }

    /// Runs `transfer` with the buffer's ghost cells, if it has any, as the memory selection.
    fn with_view(
        &mut self,
        variable: Handle,
        buffer: Option<&Buffer>,
        count: &[usize],
        transfer: impl FnOnce() -> Result<c_int>,
    ) -> Result<()> {
        if buffer.is_some_and(|buffer| buffer.memory == Memory::Cuda) {
            return Err(Error::Unsupported("a buffer on a device"));
        }
        let view = buffer.map_or(Ok(None), |buffer| usage::memory_selection(buffer, self.order));
        let (start, extents) = match view.map_err(Error::Unsupported)? {
            Some(view) => (tuple(&view.start)?, tuple(&view.count)?),
            None if self.with_memory_selection.contains(&variable) => {
                (vec![0; count.len()], count.to_vec())
            }
            None => return transfer().map(drop),
        };
        let api = self.api;
        // SAFETY: the usual terms.
        let select = |dimensions: usize| unsafe {
            call!(api, set_memory_selection(variable, dimensions, start.as_ptr(), extents.as_ptr()))
        };
        select(start.len())?;
        transfer()?;
        if select(0).is_err() {
            self.with_memory_selection.insert(variable);
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the handles of this ADIOS are not used again.
        unsafe { (self.api.finalize)(self.adios) };
    }
}

//! Requests to read, other than `get`.
//!
//! Lists that ADIOS2 allocates are not freed: they are small, and on Windows only the C runtime
//! that made them could do it.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_int};
use std::path::Path;
use std::{fs, process, slice};

use super::api::{self, Api, BlockInfo, Error, Handle, Result, VariableInfo};
use super::api::{call, query, text, type_of};
use super::memory::Elements;
use super::{Session, usage};
use crate::protocol::{Access, Array, Attribute, BlockEntry, Order, Reply, Request, StepStatus};
use crate::protocol::{ReaderOptions, Target, Type, VariableEntry};

type Lister = unsafe extern "C" fn(*mut *const Handle, *mut usize, Handle) -> c_int;
type Namer = unsafe extern "C" fn(*mut c_char, *mut usize, Handle) -> c_int;

pub(super) struct Reader {
    pub session: Session,
    pub engine: Handle,
    in_step: bool,
    /// ADIOS2 2.12 leaves a reader's timings here, and has no parameter against that.
    timings: String,
    /// A selection stays with its variable. These have had one.
    pub selected: BTreeSet<String>,
}

impl Reader {
    pub fn open(api: &'static Api, path: &Path, access: Access, order: Order) -> Result<Self> {
        let session = Session::new(api, order)?;
        session.set(&usage::reader_parameters(&ReaderOptions::default()))?;
        let mode = if access == Access::Random { api::READ_RANDOM_ACCESS } else { api::READ };
        let engine = session.open(path, mode)?;
        let name = path.file_name().unwrap_or_default().display();
        let timings = format!("/tmp/{name}_{:x}_profiling.json", process::id());
        Ok(Self { session, engine, in_step: false, timings, selected: BTreeSet::new() })
    }

    pub fn close(mut self) -> Result<()> {
        self.leave_step()?;
        // SAFETY: the usual terms; the engine is not used again.
        unsafe { call!(self.session.api, close(self.engine)) }?;
        fs::remove_file(self.timings).ok();
        Ok(())
    }

    pub fn answer(&mut self, request: &Request) -> Result<Reply> {
        Ok(match request {
            Request::NextStep { poll } => Reply::Step { status: self.next_step(*poll)? },
            Request::CountSteps => {
                // SAFETY: the usual terms.
                let steps: usize = unsafe { query!(self.session.api, steps(self.engine))? };
                Reply::Count { steps: steps as u64 }
            }
            Request::Variables => Reply::Variables { variables: self.variables()? },
            Request::Attributes => {
                let all = self.list(self.session.api.inquire_all_attributes)?;
                let attributes = all.into_iter().map(|handle| self.attribute(handle));
                Reply::Attributes { attributes: attributes.collect::<Result<_>>()? }
            }
            Request::Describe(target) => {
                let (variable, element) = self.variable(target, 1)?;
                Reply::Description { element, shape: self.shape(variable)?.as_deref().map(widened) }
            }
            Request::Blocks(target) => Reply::Blocks { blocks: self.blocks(target)? },
            Request::ListedShape(target) => {
                let (variable, element) = self.variable(target, 1)?;
                let info = self.listing(variable, target)?.0;
                // SAFETY: the shape is null, or has one number for each dimension.
                let shape = unsafe { copied(info.shape, info.dimensions as usize) };
                Reply::Description { element, shape: shape.as_deref().map(widened) }
            }
            Request::Statistics { target, block } => {
                Reply::Statistics { bounds: Some(self.statistics(target, *block)?) }
            }
            Request::Get(get) => Reply::Array { array: self.get(get)? },
            _ => return Err(Error::Unsupported("not a request for a reader")),
        })
    }

    fn leave_step(&mut self) -> Result<()> {
        if std::mem::take(&mut self.in_step) {
            // SAFETY: the usual terms.
            unsafe { call!(self.session.api, end_step(self.engine))? };
        }
        Ok(())
    }

    fn next_step(&mut self, poll: bool) -> Result<StepStatus> {
        self.leave_step()?;
        // Each step has variables of its own.
        self.selected.clear();
        self.session.with_memory_selection.clear();
        let (seconds, mut status) = (if poll { 0.0 } else { -1.0 }, 0);
        // SAFETY: the usual terms.
        unsafe {
            call!(self.session.api, begin_step(self.engine, api::STEP_READ, seconds, &mut status))?
        };
        self.in_step = status == 0;
        match status {
            0 => Ok(StepStatus::Ready),
            1 => Ok(StepStatus::NotReady),
            2 => Ok(StepStatus::End),
            _ => Err(Error::Refused("adios2_begin_step gave the status of an error".into())),
        }
    }

    fn list(&self, list: Lister) -> Result<Vec<Handle>> {
        let (mut handles, mut count) = (std::ptr::null(), 0);
        // SAFETY: the usual terms. ADIOS2 gives `count` handles, null for what C cannot express.
        unsafe {
            api::Outcome::checked(list(&mut handles, &mut count, self.session.io), "inquire_all")?;
            Ok(copied(handles, count)
                .unwrap_or_default()
                .into_iter()
                .filter(|h| !h.is_null())
                .collect())
        }
    }

    fn variables(&self) -> Result<Vec<VariableEntry>> {
        let api = self.session.api;
        let entry = |variable| {
            // SAFETY: the usual terms.
            let steps: usize = unsafe { query!(api, variable_steps(variable))? };
            let steps = (!self.in_step).then_some(steps as u64);
            Ok(VariableEntry { name: name(api.variable_name, variable)?, steps })
        };
        self.list(api.inquire_all_variables)?.into_iter().map(entry).collect()
    }

    fn attribute(&self, attribute: Handle) -> Result<Attribute> {
        let api = self.session.api;
        // SAFETY: the usual terms.
        let (code, is_value, count): (_, c_int, usize) = unsafe {
            let code = query!(api, attribute_type(attribute))?;
            (
                code,
                query!(api, attribute_is_value(attribute))?,
                query!(api, attribute_size(attribute))?,
            )
        };
        let (element, shape) =
            (type_of(code), if is_value == 0 { vec![count] } else { Vec::new() });
        // SAFETY: the usual terms.
        let fetch = |data| unsafe { call!(api, attribute_data(data, &mut 0, attribute)) };
        let value = if element == Type::String && is_value == 0 {
            let room = (0..count).map(|_| Elements::zeroed(element, Vec::new()));
            let mut strings = room.collect::<Result<Vec<_>>>()?;
            let mut pointers: Vec<_> = strings.iter_mut().map(Elements::pointer).collect();
            fetch(pointers.as_mut_ptr().cast())?;
            joined(element, shape, strings)?
        } else {
            let mut elements = Elements::zeroed(element, shape)?;
            fetch(elements.pointer())?;
            elements.into_array()?
        };
        Ok(Attribute { name: name(api.attribute_name, attribute)?, value })
    }

    /// The variable, with the target's step and those after it selected, and its type.
    pub fn variable(&self, target: &Target, steps: usize) -> Result<(Handle, Type)> {
        let (api, name) = (self.session.api, text(&target.variable)?);
        // SAFETY: the usual terms.
        unsafe {
            let variable = call!(api, inquire_variable(self.session.io, name.as_ptr()))?;
            if let Some(step) = target.step {
                call!(api, set_step_selection(variable, step, steps))?;
            }
            Ok((variable, type_of(query!(api, variable_type(variable))?)))
        }
    }

    pub fn shape(&self, variable: Handle) -> Result<Option<Vec<usize>>> {
        let api = self.session.api;
        // SAFETY: the usual terms.
        match unsafe { query!(api, variable_shapeid(variable))? } {
            api::GLOBAL_VALUE => Ok(Some(Vec::new())),
            api::LOCAL_ARRAY => Ok(None),
            _ => self.extents(api.variable_shape, variable).map(Some),
        }
    }

    /// A tuple with one number for each of the variable's dimensions.
    pub fn extents(
        &self,
        fetch: unsafe extern "C" fn(*mut usize, Handle) -> c_int,
        variable: Handle,
    ) -> Result<Vec<usize>> {
        // SAFETY: the usual terms, with room to spare in case ADIOS2 counts differently.
        unsafe {
            let dimensions: usize = query!(self.session.api, variable_ndims(variable))?;
            let mut extents = vec![0; dimensions + 64];
            api::Outcome::checked(
                fetch(extents.as_mut_ptr(), variable),
                "variable_shape or count",
            )?;
            extents.truncate(dimensions);
            Ok(extents)
        }
    }

    /// What ADIOS2 lists of the variable in the target's step, and of each block there.
    fn listing(&self, variable: Handle, target: &Target) -> Result<(&VariableInfo, &[BlockInfo])> {
        let api = self.session.api;
        // SAFETY: the usual terms. The result is never freed, and holds `block_count` blocks.
        unsafe {
            let step = target.step.map_or_else(|| query!(api, current_step(self.engine)), Ok)?;
            let info = &*call!(api, inquire_blockinfo(self.engine, variable, step))?;
            let blocks = match info.block_count {
                0 => &[],
                count => slice::from_raw_parts(info.blocks, count),
            };
            Ok((info, blocks))
        }
    }

    fn blocks(&self, target: &Target) -> Result<Vec<BlockEntry>> {
        let (info, blocks) = self.listing(self.variable(target, 1)?.0, target)?;
        let dimensions = info.dimensions as usize;
        // SAFETY: a block's start and count are null, or have one number for each dimension.
        let tuple = |numbers| unsafe { copied(numbers, dimensions) }.as_deref().map(widened);
        let entry = |block: &BlockInfo| BlockEntry {
            start: tuple(block.start),
            count: tuple(block.count).unwrap_or_default(),
        };
        Ok(blocks.iter().map(entry).collect())
    }

    fn statistics(&self, target: &Target, block: Option<usize>) -> Result<Array> {
        let (api, (variable, element)) = (self.session.api, self.variable(target, 1)?);
        let [mut min, mut max] =
            [Elements::zeroed(element, vec![])?, Elements::zeroed(element, vec![])?];
        if let Some(number) = block {
            let block = self.listing(variable, target)?.1.get(number);
            let block = block.ok_or(Error::Refused("ADIOS2 lists no such block".into()))?;
            min.set_to(&block.min.0);
            max.set_to(&block.max.0);
        } else {
            // SAFETY: the usual terms.
            unsafe {
                call!(api, variable_min(min.pointer(), variable))?;
                call!(api, variable_max(max.pointer(), variable))?;
            }
        }
        joined(element, vec![2], vec![min, max])
    }
}

/// One array of elements that were fetched one by one.
pub(super) fn joined(element: Type, shape: Vec<usize>, parts: Vec<Elements>) -> Result<Array> {
    let parts = parts.into_iter().map(|part| Ok(part.into_array()?.bytes));
    Ok(Array { element, shape, bytes: parts.collect::<Result<Vec<_>>>()?.concat() })
}

fn name(fetch: Namer, handle: Handle) -> Result<String> {
    let mut length = 0;
    // SAFETY: the usual terms. Given no buffer, the function only gives the length.
    unsafe {
        api::Outcome::checked(fetch(std::ptr::null_mut(), &mut length, handle), "name")?;
        let mut name = vec![0u8; length + 1];
        api::Outcome::checked(fetch(name.as_mut_ptr().cast(), &mut length, handle), "name")?;
        Ok(String::from_utf8_lossy(&name[..length]).into_owned())
    }
}

/// # Safety
///
/// `items` is null, or points to `count` items.
unsafe fn copied<T: Copy>(items: *const T, count: usize) -> Option<Vec<T>> {
    // SAFETY: as the caller promises.
    (!items.is_null()).then(|| unsafe { slice::from_raw_parts(items, count) }.to_vec())
}

fn widened(numbers: &[usize]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}

//! The request `get`.

use std::ptr;

use super::api::{self, Handle, Outcome, Result, call, tuple};
use super::memory::Elements;
use super::reader::{Reader, joined};
use crate::protocol::{Array, Get, Target, Type};

impl Reader {
    pub(super) fn get(&mut self, get: &Get) -> Result<Array> {
        let (variable, element) = self.variable(&get.target, get.steps.unwrap_or(1))?;
        let count = self.select(variable, get)?;
        let mut shape = self.session.order.orient(count.clone());
        shape.splice(..0, get.steps);
        let shape = self.session.order.orient(shape);
        if element == Type::String {
            return joined(element, shape, self.strings(get, &count)?);
        }
        let mut elements = match &get.into {
            Some(buffer) => Elements::holding(&buffer.array)?,
            None => Elements::zeroed(element, shape)?,
        };
        let (api, engine) = (self.session.api, self.engine);
        // SAFETY: the usual terms. A get in sync mode has filled the buffer when it returns.
        let transfer =
            || unsafe { call!(api, get(engine, variable, elements.pointer(), api::SYNC)) };
        self.session.with_view(variable, get.into.as_ref(), &count, transfer)?;
        elements.into_array()
    }

    /// Selects the block and the box, and gives the extents that ADIOS2 will fill in each step.
    fn select(&mut self, variable: Handle, get: &Get) -> Result<Vec<usize>> {
        let api = self.session.api;
        if let Some(block) = get.block {
            // SAFETY: the usual terms.
            unsafe { call!(api, set_block_selection(variable, block))? };
        }
        let name = &get.target.variable;
        let region = match &get.region {
            Some(region) => Some((tuple(&region.start)?, tuple(&region.count)?)),
            // A selection cannot be taken back, so "no box" has to be spelled out after one.
            None if get.block.is_none() && self.selected.contains(name) => {
                self.shape(variable)?.map(|shape| (vec![0; shape.len()], shape))
            }
            None => None,
        };
        if region.is_some() || get.block.is_some() {
            self.selected.insert(name.clone());
        }
        match region.filter(|(_, count)| !count.is_empty()) {
            Some((start, count)) => self.select_box(variable, &start, &count).map(|()| count),
            None => self.extents(api.variable_count, variable),
        }
    }

    fn select_box(&self, variable: Handle, start: &[usize], count: &[usize]) -> Result<()> {
        let dimensions = start.len().min(count.len());
        let api = self.session.api;
        // SAFETY: the usual terms.
        unsafe {
            call!(api, set_selection(variable, dimensions, start.as_ptr(), count.as_ptr()))
                .map(drop)
        }
    }

    /// The C API gives one string to a call, so steps and ranks are read one by one.
    fn strings(&self, get: &Get, count: &[usize]) -> Result<Vec<Elements>> {
        let first_rank = get.region.as_ref().map_or(0, |region| region.start[0] as usize);
        let mut strings = Vec::new();
        for later in 0..get.steps.unwrap_or(1) {
            let step = get.target.step.map(|first| first + later);
            let (variable, _) = self.variable(&Target { step, ..get.target.clone() }, 1)?;
            for rank in (first_rank..).take(count.iter().product()) {
                if !count.is_empty() && get.block.is_none() {
                    self.select_box(variable, &[rank], &[1])?;
                }
                strings.push(self.string(variable)?);
            }
        }
        Ok(strings)
    }

    /// Asks for the length first, where the release has a call for that. An error names
    /// `adios2_get` either way, since stored lists of known failures match those words.
    fn string(&self, variable: Handle) -> Result<Elements> {
        let (api, engine) = (self.session.api, self.engine);
        let Some(get_string) = api.get_string else {
            let mut string = Elements::zeroed(Type::String, Vec::new())?;
            // SAFETY: the usual terms.
            unsafe { call!(api, get(engine, variable, string.pointer(), api::SYNC))? };
            return Ok(string);
        };
        let mut length = 0;
        // SAFETY: the usual terms. The second call has room for the length that the first gave.
        unsafe {
            get_string(engine, variable, ptr::null_mut(), &mut length).checked("get")?;
            let mut string = Elements::of_length(Type::String, Vec::new(), length + 1)?;
            get_string(engine, variable, string.pointer(), &mut length).checked("get")?;
            Ok(string)
        }
    }
}

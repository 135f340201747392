//! Requests to write.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::null;

use super::api::{self, Api, Handle, Result, call, query, text, tuple, type_code};
use super::memory::Elements;
use super::{Session, usage};
use crate::protocol::{OpenWriter, Operator, Placement, Put, SetAttribute, Type};

pub(super) struct Writer {
    session: Session,
    engine: Handle,
    variables: BTreeMap<String, (Handle, Option<Operator>)>,
    operators_defined: usize,
}

impl Writer {
    pub fn open(api: &'static Api, open: &OpenWriter) -> Result<Self> {
        let session = Session::new(api, open.order)?;
        session.set(&usage::writer_parameters(open))?;
        let engine =
            session.open(&open.path, if open.append { api::APPEND } else { api::WRITE })?;
        Ok(Self { session, engine, variables: BTreeMap::new(), operators_defined: 0 })
    }

    pub fn write_step(&mut self, attributes: &[SetAttribute], puts: &[Put]) -> Result<()> {
        let (api, mut status) = (self.session.api, 0);
        // SAFETY: the usual terms.
        unsafe { call!(api, begin_step(self.engine, api::STEP_APPEND, -1.0, &mut status))? };
        attributes.iter().try_for_each(|attribute| self.set_attribute(attribute))?;
        puts.iter().try_for_each(|put| self.put(put))?;
        // SAFETY: the usual terms.
        unsafe { call!(api, end_step(self.engine)).map(drop) }
    }

    pub fn close(self, attributes: &[SetAttribute]) -> Result<()> {
        attributes.iter().try_for_each(|attribute| self.set_attribute(attribute))?;
        // SAFETY: the usual terms; the engine is not used again.
        unsafe { call!(self.session.api, close(self.engine)).map(drop) }
    }

    fn put(&mut self, put: &Put) -> Result<()> {
        let (api, engine, count) = (self.session.api, self.engine, tuple(&put.count)?);
        let variable = self.select(put, &count)?;
        self.set_operator(put)?;
        let mut elements = Elements::holding(&put.buffer.array)?;
        // SAFETY: the usual terms. A put in sync mode is done with the elements when it returns.
        let transfer =
            || unsafe { call!(api, put(engine, variable, elements.pointer(), api::SYNC)) };
        self.session.with_view(variable, Some(&put.buffer), &count, transfer)?;
        if put.flush {
            // SAFETY: the usual terms.
            unsafe { call!(api, perform_data_write(engine))? };
        }
        Ok(())
    }

    /// Defines the variable at its first put, and moves its selection at later ones.
    fn select(&mut self, put: &Put, count: &[usize]) -> Result<Handle> {
        let (shape, start) = match &put.placement {
            Placement::GlobalValue | Placement::LocalArray => (Vec::new(), Vec::new()),
            Placement::LocalValue => (vec![api::LOCAL_VALUE_DIM], Vec::new()),
            Placement::GlobalArray { shape, start } => (tuple(shape)?, tuple(start)?),
            &Placement::JoinedArray { axis } => {
                let extent = |(k, &extent)| if k == axis { api::JOINED_DIM } else { extent };
                (count.iter().enumerate().map(extent).collect(), Vec::new())
            }
        };
        let (api, dimensions) = (self.session.api, shape.len().max(count.len()));
        let is_global = !start.is_empty();
        let [shape, start, count] = [&shape[..], &start, count]
            .map(|tuple| if tuple.is_empty() { null() } else { tuple.as_ptr() });
        let (name, code) = (text(&put.variable)?, type_code(put.buffer.array.element));
        // A variable of another type is defined anew, for ADIOS2 to refuse.
        let is_alike = |variable| {
            // SAFETY: the usual terms.
            unsafe { query!(api, variable_type(variable)) }.is_ok_and(|old: i32| old == code)
        };
        if let Some(&(variable, _)) =
            self.variables.get(&put.variable).filter(|(old, _)| is_alike(*old))
        {
            if is_global {
                // SAFETY: the usual terms.
                unsafe { call!(api, set_shape(variable, dimensions, shape))? };
            }
            if !count.is_null() {
                // SAFETY: the usual terms.
                unsafe { call!(api, set_selection(variable, dimensions, start, count))? };
            }
            return Ok(variable);
        }
        let io = self.session.io;
        // SAFETY: the usual terms.
        let variable = unsafe {
            call!(
                api,
                define_variable(io, name.as_ptr(), code, dimensions, shape, start, count, 0)
            )?
        };
        self.variables.insert(put.variable.clone(), (variable, None));
        Ok(variable)
    }

    fn set_operator(&mut self, put: &Put) -> Result<()> {
        let changed = self.variables.get_mut(&put.variable).filter(|(_, old)| *old != put.operator);
        let Some((variable, current)) = changed else { return Ok(()) };
        *current = put.operator;
        let api = self.session.api;
        // SAFETY: the usual terms.
        unsafe { call!(api, remove_operations(*variable))? };
        let Some((name, setting)) = put.operator.map(usage::operator) else { return Ok(()) };
        self.operators_defined += 1;
        let operator = self.session.operator(&self.operators_defined.to_string(), &name)?;
        let (key, value) = setting.unwrap_or_default();
        let (key, value) = (text(&key)?, text(&value)?);
        // SAFETY: the usual terms.
        unsafe {
            call!(api, add_operation(&mut 0, *variable, operator, key.as_ptr(), value.as_ptr()))
                .map(drop)
        }
    }

    /// The C API has no modifiable attributes, but one can be removed and defined again.
    fn set_attribute(&self, set: &SetAttribute) -> Result<()> {
        let (api, io, value) = (self.session.api, self.session.io, &set.attribute.value);
        let (name, code) = (text(&set.attribute.name)?, type_code(value.element));
        let strings: Vec<_> = value.elements().iter().map(|string| string.as_ptr()).collect();
        let mut elements;
        let data: *const c_void = match (value.element, &value.shape[..]) {
            (Type::String, []) => value.bytes.as_ptr().cast(),
            (Type::String, _) => strings.as_ptr().cast(),
            _ => {
                elements = Elements::holding(value)?;
                elements.pointer()
            }
        };
        // SAFETY: the usual terms. The protocol ends each string with a zero.
        unsafe {
            if set.modifiable {
                call!(api, remove_attribute(&mut 0, io, name.as_ptr()))?;
            }
            match value.shape.is_empty() {
                true => call!(api, define_attribute(io, name.as_ptr(), code, data)),
                false => {
                    call!(api, define_attribute_array(io, name.as_ptr(), code, data, strings.len()))
                }
            }
            .map(drop)
        }
    }
}

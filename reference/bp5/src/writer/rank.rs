//! What a rank can put into a step.

use std::borrow::Cow;
use std::ops::Range;

use super::block_list::NewBlock;
use super::definitions::{Definitions, require_storable};
use super::growing_file::DataFile;
use super::rank_state::RankState;
use crate::convert::Conversion;
use crate::format::array_entry::Extras;
use crate::format::field_name::Signature;
use crate::format::segments::NO_DATA;
use crate::{
    Attribute, ByteOrder, ElementType, Error, ErrorKind, MinMax, Operator, Placement, Result, Rule,
    Source, Value, VariableKind, WriterOptions, operators,
};

/// Elements converted at a time, or put in little-endian order.
const COPIED_AT_ONCE: usize = 64 << 10;

/// One rank of a writer. Each call is done with the caller's memory when it returns, and a call
/// that is refused leaves the step as it was.
pub struct Rank<'a> {
    pub(super) state: &'a mut RankState,
    pub(super) file: &'a mut DataFile,
    pub(super) definitions: &'a mut Definitions,
    pub(super) options: &'a WriterOptions,
}

impl Rank<'_> {
    /// Adds a block to an array: the logical elements of `source`, whatever its strides.
    pub fn put_array(
        &mut self,
        name: &str,
        placement: &Placement<'_>,
        source: &dyn Source,
    ) -> Result<()> {
        self.add_block(name, placement, source)
            .map_err(|error| error.within(format_args!("variable {name:?}")))
    }

    /// Sets a global value for this step. Readers see that of the lowest rank.
    pub fn put_value(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        self.set_value(name, VariableKind::GlobalValue, value.into())
    }

    /// Sets this rank's element of a local value for this step.
    pub fn put_local_value(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        self.set_value(name, VariableKind::LocalValue, value.into())
    }

    /// Sets an attribute from this step on. That of a variable is named `variable/attribute`.
    /// Its value and length may change from step to step, but not its type.
    pub fn put_attribute(&mut self, name: &str, attribute: impl Into<Attribute>) -> Result<()> {
        let attribute = attribute.into();
        let check = || {
            require_storable(name, "a name")?;
            require_writable(attribute.element_type())?;
            attribute
                .values()
                .iter()
                .try_for_each(|value| require_value(value, attribute.element_type()))
        };
        check()
            .and_then(|()| self.definitions.admit_attribute(name, &attribute))
            .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
        self.state.attributes.insert(name.to_owned(), attribute);
        Ok(())
    }

    /// Writes out the blocks put so far and ends their segment. Readers see nothing until the step ends.
    pub fn flush(&mut self) -> Result<()> {
        self.file.flush()?;
        self.state.end_segment(self.file.end());
        Ok(())
    }

    fn set_value(&mut self, name: &str, kind: VariableKind, value: Value) -> Result<()> {
        let signature = Signature { kind, element_type: value.element_type(), dimensions: 0 };
        require_value(&value, value.element_type())
            .and_then(|()| self.definitions.check(name, signature, None))
            .map_err(|error| error.within(format_args!("variable {name:?}")))?;
        let variable = self.definitions.record(name, signature, &[]);
        self.state.variables.set_value(variable, signature, value);
        Ok(())
    }

    fn add_block(
        &mut self,
        name: &str,
        placement: &Placement<'_>,
        source: &dyn Source,
    ) -> Result<()> {
        let count = source.buffer_shape();
        let element_type = placement.element_type(source.buffer_type())?;
        let (kind, shape, start) = placement.resolve(&count)?;
        let signature = Signature { kind, element_type, dimensions: count.len() };
        let extras =
            Extras { operator: placement.operator.is_some(), statistics: self.options.statistics };
        let known =
            self.definitions.check(name, signature, (!placement.may_overhang).then_some(&shape))?;
        if known
            .and_then(|known| self.state.variables.extras(known))
            .is_some_and(|earlier| earlier != extras)
        {
            return Err(Error::invalid(
                Rule::OperatorChange,
                "within a step, all or none of its blocks have an operator",
            ));
        }

        let (bytes, min_max) = self.write_elements(source, element_type, placement)?;

        let variable = known.unwrap_or_else(|| self.definitions.number(name));
        self.definitions.record_known(variable, signature, &shape);
        let location = if placement.has_data { self.state.locate(bytes.clone()) } else { NO_DATA };
        let payload_size = extras.operator.then_some(bytes.end - bytes.start);
        let block = NewBlock {
            shape: &shape,
            count: &count,
            start: &start,
            location,
            payload_size,
            min_max,
        };
        self.state.variables.add_block(variable, signature, extras, block);
        Ok(())
    }

    /// Returns where in the data file the block went, and the statistics to store for it, if any.
    fn write_elements(
        &mut self,
        source: &dyn Source,
        stored: ElementType,
        placement: &Placement<'_>,
    ) -> Result<(Range<u64>, Option<MinMax>)> {
        let wants_statistics = self.options.statistics && stored.is_ordered();
        let conversion =
            Some(Conversion { from: source.buffer_type(), to: stored, long_double: None });
        let conversion = conversion.filter(|conversion| conversion.from != stored.read_as());

        let Placement { operator, has_data, .. } = *placement;
        self.file.align(stored.scalar_size())?;
        let start = self.file.end();
        let (mut raw, mut of_converted) = (Vec::new(), None);
        let mut take = |chunk: &[u8]| {
            let mut chunk = Cow::Borrowed(chunk);
            if let Some(conversion) = conversion {
                let mut converted = vec![0; chunk.len() / conversion.from.size() * stored.size()];
                conversion.apply(&chunk, &mut converted)?;
                of_converted =
                    MinMax::merge(of_converted.take(), MinMax::of_bytes(&converted, stored));
                chunk = converted.into();
            }
            if !has_data {
                return Ok(());
            }
            if ByteOrder::NATIVE != ByteOrder::Little {
                ByteOrder::Little.swap_with_native(chunk.to_mut(), stored.scalar_size());
            }
            if operator.is_none() {
                return self.file.write(&chunk);
            }
            raw.try_reserve(chunk.len())
                .map_err(|_| Error::too_large("the block is too large to compress in memory"))?;
            raw.extend_from_slice(&chunk);
            Ok(())
        };
        let is_copied = conversion.is_some() || ByteOrder::NATIVE != ByteOrder::Little;
        let most =
            if is_copied { COPIED_AT_ONCE * source.buffer_type().size() } else { usize::MAX };
        let mut sink = |elements: &[u8]| elements.chunks(most).try_for_each(&mut take);
        let of_source = source.drain_to(
            &mut sink,
            self.options.array_order,
            wants_statistics && conversion.is_none(),
        )?;
        if let (Some(Operator::Bzip2), true) = (operator, has_data) {
            self.file.write(&operators::encode_bzip2(&raw)?)?;
        }
        let min_max = of_source.or(of_converted).or_else(|| MinMax::of_nothing(stored));
        Ok((start..self.file.end(), min_max.filter(|_| wants_statistics)))
    }
}

fn require_writable(element_type: ElementType) -> Result<()> {
    if element_type.is_number() || element_type == ElementType::String {
        return Ok(());
    }
    let message = format!("a {element_type} is not portable, and this writer does not store one");
    Err(Error::new(ErrorKind::WrongType, message).citing(Rule::ElementTypes))
}

fn require_value(value: &Value, element_type: ElementType) -> Result<()> {
    require_writable(element_type)?;
    match value.element_type() {
        found if found != element_type.read_as() => {
            let message = format!("the {found} {value} is among values of {element_type}");
            Err(Error::new(ErrorKind::WrongType, message).citing(Rule::AttributeValue))
        }
        ElementType::String => require_storable(value.as_bytes(), "a string"),
        _ => Ok(()),
    }
}

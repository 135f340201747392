//! Questions about data: the selection, the caller's buffer, and the cells to expect.

use std::borrow::Cow;

use ndarray::{ArrayD, Axis};

use super::questions::{Covered, Exchange, ReaderPosition};
use super::{needs, oriented_buffer};
use crate::model::{self, Element, Variable};
use crate::protocol::{Array, Buffer, Feature, Get, Overload, Placement, Region, Reply, Request};
use crate::protocol::{Strides, Target, Type};
use crate::scenario::{Ask, Refusal};

impl ReaderPosition<'_> {
    pub(super) fn get(
        &self,
        ask: &Ask,
        target: Target,
        covered: Covered,
        mut needs: Vec<Feature>,
    ) -> Result<Exchange, String> {
        let known = covered.as_deref().unwrap_or_default();
        let region = match (ask.start.clone(), ask.count.clone()) {
            (start, Some(count)) => {
                Some(Region { start: start.unwrap_or(vec![0; count.len()]), count })
            }
            (Some(_), None) => return Err("`start` needs a `count`".into()),
            (None, None) => None,
        };
        let is_local = known.iter().all(|variable| *variable.placement() == Placement::LocalArray);
        if ask.block.is_some() && region.is_some() && !is_local {
            return Err("only a local array has boxes within its blocks".into());
        }
        let (into, array) = self.buffer_and_answer(ask, covered.clone(), region.as_ref())?;

        let chosen = |block: &(usize, _)| ask.block.is_none_or(|number| number == block.0);
        let blocks = known.iter().flat_map(|step| step.blocks().iter().enumerate().filter(chosen));
        let operators = blocks.filter_map(|(_, block)| block.operator);
        // Where a refusal is right, so is lacking the operator.
        let decoded = operators.clone().filter(|_| ask.refusal != Some(Refusal::Allowed));
        needs.extend(decoded.map(|operator| needs::of_operator(operator.name)));
        needs.extend(array.as_ref().ok().and_then(needs::of_array));
        needs.extend(into.iter().flat_map(needs::of_buffer));
        let is_large = known.iter().any(|variable| variable.is_large());
        needs.extend(needs::used([
            (into.is_some(), Feature::Buffers),
            (ask.buffer_type.is_some() || ask.buffer_shape.is_some(), Feature::TypedBuffers),
            (ask.steps.is_some(), Feature::StepRanges),
            (ask.field.is_some(), Feature::Structs),
            (ask.block.is_some() && !is_local, Feature::Blocks),
            // A margin along the axis of steps is more than a memory selection can say.
            (ask.steps.is_some() && ask.strides == Some(Strides::Ghost), Feature::Strides),
            (is_large, Feature::LargeBlocks),
            (
                known.iter().any(|step| step.blocks()[0].is_computed_on_reading),
                Feature::DerivedVariables,
            ),
        ]));

        // A buffer with strides is filled rightly, or refused.
        let refusal = ask.refusal.or(needs.contains(&Feature::Strides).then_some(Refusal::Allowed));
        let (steps, block, field) = (ask.steps, ask.block, ask.field.clone());
        let get = Get { target, steps, block, region, field, into };
        let (request, answer) = if is_large {
            let digest = known[0].digest(block, get.region.as_ref());
            (Request::Digest(get), digest.map(|digest| Reply::Digest { digest }))
        } else {
            (Request::Get(get), array.map(|array| Reply::Array { array }))
        };
        let tolerance = operators.filter_map(|operator| operator.accuracy).reduce(f64::max);
        Ok(Exchange { tolerance, ..self.exchange(refusal, request, answer, needs, known.first())? })
    }

    /// The caller's buffer, if the question has one, and the array to expect, or why there is none.
    fn buffer_and_answer(
        &self,
        ask: &Ask,
        covered: Covered,
        region: Option<&Region>,
    ) -> Result<(Option<Buffer>, Result<Array, String>), String> {
        let first = covered.as_deref().unwrap_or_default().first();
        let element = first.map_or(Type::F64, |variable| variable.element());
        let mismatched = ask.buffer_type.is_some() || ask.buffer_shape.is_some();
        let has_buffer = mismatched || ask.memory.is_some() || ask.strides.is_some();
        if first.is_some_and(|variable| variable.is_large()) {
            return match has_buffer || ask.steps.is_some() {
                true => Err("a large array is read one step at a time, with no buffer".into()),
                false => Ok((None, Err("it has only a digest".into()))),
            };
        }
        if has_buffer && element == Type::String {
            return Err("a string is never read into a buffer".into());
        }
        if has_buffer && matches!(ask.overload, Some(Overload::Value | Overload::Vector)) {
            return Err("a value or a vector takes the place of a buffer".into());
        }
        let blank = if has_buffer { Element::filler(element) } else { Element::zero(element) };
        let cells = covered.and_then(|steps| self.cells(ask, steps, region.cloned(), &blank));
        let into = has_buffer.then(|| self.empty_buffer(ask, element, &cells)).transpose()?;
        let array = cells.and_then(|cells| {
            let is_one_value = ask.overload == Some(Overload::Value);
            if mismatched
                || ask.strides == Some(Strides::Broadcast)
                || (is_one_value && cells.len() != 1)
            {
                return Err("the buffer cannot hold the selection".into());
            }
            Ok(self.buffer(ask, element, &cells)?.array)
        });
        Ok((into, array))
    }

    fn cells(
        &self,
        ask: &Ask,
        steps: &[Cow<Variable>],
        region: Option<Region>,
        blank: &Element,
    ) -> Result<ArrayD<Element>, String> {
        let region = region.map(|Region { start, count }| Region {
            start: self.order.orient(start),
            count: self.order.orient(count),
        });
        let read = |variable: &Cow<Variable>| variable.read(ask.block, region.as_ref(), blank);
        if ask.steps.is_none() {
            return read(&steps[0]);
        }
        let mut each = Vec::new();
        for step in steps {
            let cells = read(step)?;
            model::extents(&[steps.len() as u64, cells.len() as u64])?;
            each.push(cells);
        }
        let views: Vec<_> = each.iter().map(|cells| cells.view()).collect();
        ndarray::stack(Axis(0), &views).map_err(|_| "the steps differ in shape".into())
    }

    /// The buffer as the reader gets it, with the filler in every cell.
    fn empty_buffer(
        &self,
        ask: &Ask,
        element: Type,
        cells: &Result<ArrayD<Element>, String>,
    ) -> Result<Buffer, String> {
        let shape = match &ask.buffer_shape {
            Some(shape) => model::extents(&self.order.orient(shape.clone()))?,
            None => cells.as_ref()?.shape().to_vec(),
        };
        let element = ask.buffer_type.unwrap_or(element);
        let buffer =
            self.buffer(ask, element, &ArrayD::from_elem(shape, Element::filler(element)))?;
        self.budget.spend(buffer.array.bytes.len()).map(|()| buffer)
    }

    fn buffer(&self, ask: &Ask, element: Type, cells: &ArrayD<Element>) -> Result<Buffer, String> {
        let (memory, strides) = (ask.memory.unwrap_or_default(), ask.strides.unwrap_or_default());
        Ok(oriented_buffer(self.order, model::buffer(element, cells, memory, strides)?))
    }
}

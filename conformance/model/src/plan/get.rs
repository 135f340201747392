//! Questions about data: the selection, the caller's buffer, and the cells to expect.

use ndarray::{ArrayD, Axis};

use super::questions::{Exchange, ReaderPosition};
use super::{needs_of_array, needs_of_buffer, needs_of_operator, oriented_buffer};
use crate::model::{self, Element, Variable};
use crate::protocol::{Buffer, Feature, Get, Placement, Region, Reply, Request, Strides};
use crate::protocol::{Target, Type};
use crate::scenario::{Ask, Refusal};

impl ReaderPosition<'_> {
    pub(super) fn get(
        &self,
        ask: &Ask,
        target: Target,
        steps: Result<&[Variable], String>,
        mut needs: Vec<Feature>,
    ) -> Result<Exchange, String> {
        let known = steps.as_deref().unwrap_or_default();
        let element = known.first().map_or(Type::F64, Variable::element);
        let region = match (ask.start.clone(), ask.count.clone()) {
            (start, Some(count)) => {
                Some(Region { start: start.unwrap_or(vec![0; count.len()]), count })
            }
            (Some(_), None) => return Err("`start` needs a `count`".into()),
            (None, None) => None,
        };
        let mismatched = ask.buffer_type.is_some() || ask.buffer_shape.is_some();
        let has_buffer = mismatched || ask.memory.is_some() || ask.strides.is_some();
        if has_buffer && element == Type::String {
            return Err("a string is never read into a buffer".into());
        }
        let blank = if has_buffer { Element::filler(element) } else { Element::zero(element) };
        let cells = steps.clone().and_then(|steps| self.cells(ask, steps, region.clone(), &blank));
        let into = has_buffer.then(|| self.empty_buffer(ask, element, &cells)).transpose()?;
        let array = cells.map(|cells| self.buffer(ask, element, &cells).array);

        let operators = known.iter().flat_map(Variable::blocks).filter_map(|block| block.operator);
        // Where a refusal is right, so is lacking the operator.
        let decoded = operators.clone().filter(|_| ask.refusal != Some(Refusal::Allowed));
        needs.extend(decoded.map(|operator| needs_of_operator(operator.name)));
        needs.extend(array.as_ref().ok().and_then(needs_of_array));
        needs.extend(into.iter().flat_map(needs_of_buffer));
        let is_local = known.iter().all(|variable| *variable.placement() == Placement::LocalArray);
        if ask.block.is_some() && region.is_some() && !is_local {
            return Err("only a local array has boxes within its blocks".into());
        }
        let uses = [
            (has_buffer, Feature::Buffers),
            (mismatched, Feature::TypedBuffers),
            (ask.steps.is_some(), Feature::StepRanges),
            (ask.field.is_some(), Feature::Structs),
            (ask.block.is_some() && !is_local, Feature::Blocks),
            // A margin along the axis of steps is more than a memory selection can say.
            (ask.steps.is_some() && ask.strides == Some(Strides::Ghost), Feature::Strides),
        ];
        needs.extend(uses.into_iter().filter_map(|(used, feature)| used.then_some(feature)));

        // A buffer with strides is filled rightly, or refused.
        let strided = needs.contains(&Feature::Strides).then_some(Refusal::Allowed);
        let ask = Ask { refusal: ask.refusal.or(strided), ..ask.clone() };
        let answer = if mismatched || ask.strides == Some(Strides::Broadcast) {
            Err("the buffer cannot hold the selection".into())
        } else {
            array.map(|array| Reply::Array { array })
        };
        let (steps, block, field) = (ask.steps, ask.block, ask.field.clone());
        let request = Request::Get(Get { target, steps, block, region, field, into });
        let tolerance = operators.filter_map(|operator| operator.accuracy).reduce(f64::max);
        Ok(Exchange { tolerance, ..self.exchange(&ask, request, answer, needs)? })
    }

    fn cells(
        &self,
        ask: &Ask,
        steps: &[Variable],
        region: Option<Region>,
        blank: &Element,
    ) -> Result<ArrayD<Element>, String> {
        let region = region.map(|Region { start, count }| Region {
            start: self.order.orient(start),
            count: self.order.orient(count),
        });
        let read = |variable: &Variable| variable.read(ask.block, region.as_ref(), blank);
        if ask.steps.is_none() {
            return read(&steps[0]);
        }
        let each = steps.iter().map(read).collect::<Result<Vec<_>, _>>()?;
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
        Ok(self.buffer(ask, element, &ArrayD::from_elem(shape, Element::filler(element))))
    }

    fn buffer(&self, ask: &Ask, element: Type, cells: &ArrayD<Element>) -> Buffer {
        let (memory, strides) = (ask.memory.unwrap_or_default(), ask.strides.unwrap_or_default());
        oriented_buffer(self.order, model::buffer(element, cells, memory, strides))
    }
}

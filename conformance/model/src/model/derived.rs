//! Variables that are computed from others.

use ndarray::ArrayD;

use super::{Block, Element, Number, Step, Variable};
use crate::protocol::{Store, Type};
use crate::scenario::{Derivation, Function};

impl Step {
    /// The blocks of a derived variable. It has none in a step that lacks one of its inputs.
    pub fn derive(&self, derivation: &Derivation) -> Result<Vec<Block>, String> {
        let inputs = derivation.inputs.iter().map(|name| self.variables.get(name));
        let inputs: Vec<_> = inputs.collect::<Option<_>>().unwrap_or_default();
        let Some(first) = inputs.first() else { return Ok(Vec::new()) };
        let outline = |input: &Variable| {
            let ranks: Vec<_> = input.blocks.iter().map(|block| block.rank).collect();
            (input.element(), input.layout(), ranks)
        };
        let has_floats = first.is_array() && matches!(first.element(), Type::F32 | Type::F64);
        if !has_floats || inputs.iter().any(|input| outline(input) != outline(first)) {
            let name = &derivation.name;
            return Err(format!("{name:?} needs arrays of one float type, with the same blocks"));
        }
        let derive = |(number, block): (usize, &Block)| {
            let cell = |index| {
                let real = |input: &&Variable| match input.blocks[number].cells[&index]
                    .number(block.element)
                {
                    Some(Number::Real(real)) => real,
                    _ => f64::NAN,
                };
                let result = apply(derivation.function, inputs.iter().map(real));
                Element::float(block.element, result, 0.0).unwrap_or(Element::zero(block.element))
            };
            Block {
                cells: ArrayD::from_shape_fn(block.cells.raw_dim(), cell),
                operator: None,
                is_computed_on_reading: derivation.store == Store::Statistics,
                ..block.clone()
            }
        };
        Ok(first.blocks.iter().enumerate().map(derive).collect())
    }
}

fn apply(function: Function, inputs: impl Iterator<Item = f64>) -> f64 {
    match function {
        Function::Add => inputs.sum(),
        Function::Subtract => inputs.reduce(|a, b| a - b).unwrap_or(0.0),
        Function::Multiply => inputs.product(),
        Function::Magnitude => inputs.map(|input| input * input).sum::<f64>().sqrt(),
    }
}

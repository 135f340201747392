//! What each variable and attribute is, which no later block, rank, step or append may contradict
//! (`VAR-15`, `ATT-1`).

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::buffer::Extents;
use crate::format::array_entry::JOINED;
use crate::format::field_name::Signature;
use crate::{Attribute, ElementType, Error, ErrorKind, Result, Rule};

struct Definition {
    signature: Signature,
    /// The last step in which the variable was written, and its shape there.
    step: u64,
    shape: Extents,
}

#[derive(Default)]
pub(super) struct Definitions {
    step: u64,
    /// None for a variable that is only known from a layout.
    variables: IndexMap<Box<str>, Option<Definition>, foldhash::fast::RandomState>,
    attributes: HashMap<String, ElementType>,
}

impl Definitions {
    pub fn next_step(&mut self) {
        self.step += 1;
    }

    /// Fails unless a variable may be written like this in the current step. With no `shape`, any
    /// will do. Returns the variable's number, if it has one yet.
    pub fn check(
        &self,
        name: &str,
        signature: Signature,
        shape: Option<&[u64]>,
    ) -> Result<Option<usize>> {
        let Some((number, _, known)) = self.variables.get_full(name) else {
            return require_storable(name, "a name").map(|()| None);
        };
        let Some(known) = known else { return Ok(Some(number)) };
        if !known.signature.reads_like(signature) {
            let is_type = known.signature.element_type != signature.element_type;
            let kind = if is_type { ErrorKind::WrongType } else { ErrorKind::InvalidInput };
            let message = format!("it is {}, and cannot become {signature}", known.signature);
            return Err(Error::new(kind, message).citing(Rule::TypeChange));
        }
        if let Some(shape) = shape
            && known.step == self.step
            && known.shape[..] != *shape
        {
            let (before, now) = (describe(&known.shape), describe(shape));
            let message = format!("its shape in this step is {before}, and cannot also be {now}");
            return Err(Error::invalid(Rule::GlobalArray, message));
        }
        Ok(Some(number))
    }

    /// Returns the variable's number.
    pub fn record(&mut self, name: &str, signature: Signature, shape: &[u64]) -> usize {
        let number = self.number(name);
        self.record_known(number, signature, shape);
        number
    }

    pub fn record_known(&mut self, number: usize, signature: Signature, shape: &[u64]) {
        let shape = Extents::from_slice(shape);
        self.variables[number] = Some(Definition { signature, step: self.step, shape });
    }

    /// The variable's number, which it gets now if it has none.
    pub fn number(&mut self, name: &str) -> usize {
        let known = self.variables.get_index_of(name);
        known.unwrap_or_else(|| self.variables.insert_full(name.into(), None).0)
    }

    pub fn name(&self, variable: usize) -> &str {
        self.variables.get_index(variable).expect("a number that was given out").0
    }

    /// Records an attribute, unless its type changes: ADIOS2 could then not open the dataset.
    pub fn admit_attribute(&mut self, name: &str, attribute: &Attribute) -> Result<()> {
        let now = attribute.element_type();
        match self.attributes.get(name) {
            Some(&known) if known != now => {
                let message = format!("it holds {known}, and cannot change to {now}");
                return Err(Error::new(ErrorKind::WrongType, message).citing(Rule::AttributeValue));
            }
            Some(_) => {}
            None => self.record_attribute(name, attribute),
        }
        Ok(())
    }

    pub fn record_attribute(&mut self, name: &str, attribute: &Attribute) {
        self.attributes.insert(name.to_owned(), attribute.element_type());
    }
}

fn describe(shape: &[u64]) -> String {
    format!("{shape:?}").replace(&JOINED.to_string(), "joined")
}

/// Texts are stored zero-terminated.
pub(super) fn require_storable(text: impl AsRef<[u8]>, what: &str) -> Result<()> {
    match text.as_ref().iter().position(|&byte| byte == 0) {
        Some(at) => Err(Error::invalid(
            Rule::Strings,
            format!("{what} has a zero byte at {at}, which cannot be stored"),
        )),
        None => Ok(()),
    }
}

//! A question and the model's answer, as C++ statements that end the program if the two differ.

use super::body::Body;
use super::literal::{self, dims, elements, list, of_type, string};
use super::statements::{self, Printer};
use crate::adapters::cpp::call::{BufferCall, Call, Statement, VariableCall, type_name};
use crate::judge::wording;
use crate::plan::Exchange;
use crate::protocol::{Array, Attribute, Reply, Request, Type, VariableEntry};
use crate::scenario::Refusal;

pub struct Checks<'a> {
    pub body: &'a mut Body,
    pub printer: &'a mut Printer,
    pub exchange: &'a Exchange,
}

impl Checks<'_> {
    /// `calls` are those of the exchange's request.
    pub fn print(mut self, calls: &[Statement]) {
        let Exchange { request, expected, refusal, .. } = self.exchange;
        self.printer.types.extend(types_in(self.exchange));
        if *refusal != Refusal::Forbidden {
            self.body.open("try {");
        }
        let mut buffers: Vec<_> = calls.iter().filter_map(buffer_read).collect();
        buffers.sort();
        for statement in calls {
            self.printer.print(self.body, statement);
            match (buffer_read(statement), expected) {
                (Some(number), Some(Reply::Arrays { arrays })) => {
                    let turn = buffers.partition_point(|&earlier| earlier < number);
                    self.content(&wording::reading(request.gets()[turn]), number, &arrays[turn]);
                }
                _ => self.check(statement),
            }
        }
        if expected.is_none() {
            self.body.on(None);
            self.body.line(&format!("fail({});", self.label(" gives no error")));
        }
        if *refusal != Refusal::Forbidden {
            self.body.close("} catch (const std::exception &) { // An error is a right answer.");
            self.body.line("}");
        }
    }

    fn check(&mut self, Statement { rank, call }: &Statement) {
        let (io, engine, what) = (self.printer.io(), self.printer.engine, self.label(""));
        match (call, &self.exchange.expected) {
            (Call::Variable { name, call }, _) => self.on_variable(*rank, name, call),
            (Call::Steps, Some(Reply::Count { steps })) => {
                self.expect("size_t", &what, &format!("{{{engine}.Steps()}}"), &list([steps]));
            }
            (Call::AvailableVariables { .. }, Some(Reply::Variables { variables })) => {
                self.names(
                    &format!("{io}.AvailableVariables(true)"),
                    variables.iter().map(|it| &it.name),
                );
                variables.iter().for_each(|entry| self.steps(*rank, entry));
            }
            (Call::AvailableAttributes, Some(Reply::Attributes { attributes })) => {
                self.names(
                    &format!("{io}.AvailableAttributes()"),
                    attributes.iter().map(|it| &it.name),
                );
                attributes.iter().for_each(|attribute| self.attribute(attribute));
            }
            (&Call::Buffer { number, call: BufferCall::Content }, Some(Reply::Array { array })) => {
                self.content(&wording::question(&self.exchange.request), number, array);
            }
            (&Call::Buffer { number, .. }, Some(Reply::Digest { digest })) => {
                let actual = format!("{{digest({})}}", self.printer.content(number));
                self.expect("uint64_t", &what, &actual, &format!("{{0x{digest}}}"));
            }
            _ => {}
        }
    }

    fn on_variable(&mut self, rank: Option<usize>, name: &str, call: &VariableCall) {
        let (variable, what) = (self.printer.handle(self.body, rank, name), self.label(""));
        let expected = self.exchange.expected.as_ref();
        let actual = match *call {
            VariableCall::Shape { step } => statements::shape(&variable, step),
            VariableCall::BlocksInfo { step } => {
                format!("boxes({})", self.printer.blocks(&variable, step))
            }
            VariableCall::MinMax => format!("bounds({variable}.MinMax())"),
            VariableCall::BlockMinMax { step, block } => {
                format!("block_bounds({}.at({block}))", self.printer.blocks(&variable, step))
            }
            _ => return,
        };
        match expected {
            Some(Reply::Description { element, shape }) => {
                // ADIOS2 may also call an int8_t a char.
                if *element != Type::I8 {
                    let stored =
                        format!("{{{}.VariableType({})}}", self.printer.io(), string(name));
                    self.expect(
                        "std::string",
                        &what,
                        &stored,
                        &list([string(type_name(*element))]),
                    );
                }
                self.expect("size_t", &what, &actual, &dims(shape.as_deref().unwrap_or_default()));
            }
            Some(Reply::Blocks { blocks }) => {
                let numbers =
                    blocks.iter().flat_map(|it| it.start.iter().flatten().chain(&it.count));
                let what = self.label(", each a start and a count");
                self.expect("size_t", &what, &actual, &dims(&numbers.copied().collect::<Vec<_>>()));
            }
            Some(Reply::Statistics { bounds }) => {
                let element = self.printer.element(name);
                let wanted = bounds.as_ref().map_or("{}".to_owned(), elements);
                let may_be_unknown = self.exchange.refusal == Refusal::Allowed;
                let condition =
                    if may_be_unknown { format!("if (!{actual}.empty()) ") } else { String::new() };
                self.body
                    .line(&format!("{condition}expect<{element}>({what}, {actual}, {wanted});"));
            }
            _ => self.body.line(&format!("{actual};")),
        }
    }

    fn names<'n>(&mut self, listing: &str, names: impl Iterator<Item = &'n String>) {
        let mut names: Vec<_> = names.collect();
        names.sort();
        self.expect(
            "std::string",
            &self.label(""),
            &format!("names({listing})"),
            &list(names.iter().map(string)),
        );
    }

    fn steps(&mut self, rank: Option<usize>, VariableEntry { name, steps }: &VariableEntry) {
        let Some(steps) = steps.filter(|_| self.printer.types.contains_key(name)) else { return };
        let actual = format!("{{{}.Steps()}}", self.printer.handle(self.body, rank, name));
        self.expect("size_t", &label(&format!("the steps of {name:?}")), &actual, &list([steps]));
    }

    fn attribute(&mut self, Attribute { name, value }: &Attribute) {
        let (element, what) = (of_type(value.element), label(&format!("the attribute {name:?}")));
        let attribute =
            format!("{}.InquireAttribute<{element}>({})", self.printer.io(), string(name));
        self.expect(element, &what, &format!("{attribute}.Data()"), &elements(value));
        if value.shape == [1] {
            self.body.line(&format!("if ({attribute}.IsValue()) fail({what} \" is no array\");"));
        }
    }

    fn content(&mut self, what: &str, buffer: usize, expected: &Array) {
        let (what, actual, wanted) =
            (label(what), self.printer.content(buffer), elements(expected));
        match self.exchange.tolerance.filter(|_| matches!(expected.element, Type::F32 | Type::F64))
        {
            Some(limit) => {
                self.body.line(&format!("expect_near({what}, {actual}, {wanted}, {limit:?});"))
            }
            None => self.expect(of_type(expected.element), &what, &actual, &wanted),
        }
    }

    fn expect(&mut self, element: &str, what: &str, actual: &str, expected: &str) {
        self.body.line(&format!("expect<{element}>({what}, {actual}, {expected});"));
    }

    fn label(&self, ending: &str) -> String {
        label(&(wording::question(&self.exchange.request) + ending))
    }
}

/// Quotation marks would have to be escaped, which reads badly.
fn label(words: &str) -> String {
    literal::string(words.replace('"', "'"))
}

fn buffer_read(statement: &Statement) -> Option<usize> {
    match statement.call {
        Call::Buffer { number, call: BufferCall::Content } => Some(number),
        _ => None,
    }
}

/// The variables whose type shows in the model's answer.
pub fn types_in(Exchange { request, expected, .. }: &Exchange) -> Vec<(String, Type)> {
    let of_gets = |arrays: &[Array]| {
        let pairs = request.gets().into_iter().zip(arrays);
        pairs.map(|(get, array)| (get.target.variable.clone(), array.element)).collect()
    };
    match (request, expected) {
        (Request::Describe(target), Some(Reply::Description { element, .. }))
        | (
            Request::Statistics { target, .. },
            Some(Reply::Statistics { bounds: Some(Array { element, .. }) }),
        ) => {
            vec![(target.variable.clone(), *element)]
        }
        (_, Some(Reply::Array { array })) => of_gets(std::slice::from_ref(array)),
        (_, Some(Reply::Arrays { arrays })) => of_gets(arrays),
        _ => Vec::new(),
    }
}

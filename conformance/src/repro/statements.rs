//! The adapter's calls to one IO, as C++ statements.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::body::Body;
use super::literal::{self, dims, list, of_type, region, string};
use crate::adapters::cpp::call::{
    BufferCall, Call, Extents, Selection, Sent, Statement, VariableCall,
};
use crate::protocol::{Order, Type};

/// Prints the calls that do something. Those that ask something are left to [`super::checks`].
pub struct Printer {
    /// `writer` or `reader`.
    pub engine: &'static str,
    /// What sets its names apart from those of another IO in the same function.
    prefix: &'static str,
    ranks: usize,
    /// The ranks on which the function runs: this IO's, or more than its one.
    present: usize,
    /// The type to expect of each variable.
    pub types: BTreeMap<String, Type>,
    identifiers: BTreeMap<(String, &'static str), String>,
    /// The rank, or None for all, and the identifier of each handle that has a value.
    valid: BTreeSet<(Option<usize>, String)>,
    on_device: BTreeSet<usize>,
}

impl Printer {
    pub fn new(engine: &'static str, ranks: usize) -> Self {
        let (types, identifiers, valid, on_device) = Default::default();
        Self { engine, prefix: "", ranks, present: ranks, types, identifiers, valid, on_device }
    }

    pub fn among(self, present: usize) -> Self {
        Self { present, ..self }
    }

    /// For a reader that shares its function with a writer.
    pub fn beside_writer(self) -> Self {
        Self { prefix: "live_", ..self }
    }

    pub fn barrier(&self, body: &mut Body) {
        if self.present > 1 {
            body.on(None);
            body.line("MPI_Barrier(comm);");
        }
    }

    pub fn io(&self) -> String {
        format!("{}io", self.prefix)
    }

    /// Has what follows run on one of this IO's ranks, or on all of them.
    pub fn enter(&self, body: &mut Body, rank: Option<usize>) {
        body.on(if self.ranks > 1 { rank } else { (self.present > 1).then_some(0) });
    }

    pub fn print(&mut self, body: &mut Body, Statement { rank, call }: &Statement) {
        let (io, engine) = (self.io(), self.engine);
        if let Call::DeclareIO { order, configuration } = call {
            return self.declare(body, *order, configuration.as_deref());
        }
        self.enter(body, *rank);
        match call {
            Call::WriteFile { path, text } => {
                body.line(&format!("std::ofstream({}) << {};", file_name(path), string(text)));
            }
            Call::SetParameters { parameters } => {
                for (key, value) in parameters {
                    body.line(&format!("{io}.SetParameter({}, {});", string(key), string(value)));
                }
            }
            Call::AddTransport { library } => {
                body.line(&format!(
                    "{io}.AddTransport(\"File\", {{{{\"Library\", {}}}}});",
                    string(library)
                ));
            }
            Call::Open { mode, .. } => {
                body.assign(
                    "adios2::Engine",
                    engine,
                    &format!("{io}.Open(path, adios2::Mode::{mode:?})"),
                );
            }
            Call::BeginStep { .. } => body.line(&format!("{engine}.BeginStep();")),
            Call::BeginStepUnlessInOne => {
                body.line(&format!("if (!{engine}.BetweenStepPairs()) {engine}.BeginStep();"));
            }
            Call::EndStep
            | Call::PerformPuts
            | Call::PerformGets
            | Call::PerformDataWrite
            | Call::Close => {
                body.line(&format!("{engine}.{call:?}();"));
            }
            Call::DefineVariable { name, element: Sent(element), shape, selection } => {
                let mut tuples = vec![shape, &selection.start, &selection.count];
                while tuples.pop_if(|tuple| tuple.is_empty()).is_some() {}
                let tuples: String =
                    tuples.iter().map(|tuple| format!(", {}", dims(tuple))).collect();
                self.types.insert(name.clone(), *element);
                self.obtain(body, *rank, name, "DefineVariable", &tuples);
            }
            Call::DefineDerivedVariable { name, expression, store_data } => {
                let store = if *store_data { ", adios2::DerivedVarType::StoreData" } else { "" };
                body.line(&format!(
                    "{io}.DefineDerivedVariable({}, {}{store});",
                    string(name),
                    string(expression)
                ));
            }
            Call::RemoveVariable { name } => {
                body.line(&format!("{io}.RemoveVariable({});", string(name)))
            }
            Call::RemoveAllVariables => body.line(&format!("{io}.RemoveAllVariables();")),
            Call::DefineAttribute { name, value: Sent(value), modifiable } => {
                let given = match value.shape[..] {
                    [length] => format!("{}.data(), {length}", literal::vector(value)),
                    _ => literal::element(value.element, &value.bytes),
                };
                let (element, flag) =
                    (of_type(value.element), if *modifiable { r#", "", "/", true"# } else { "" });
                body.line(&format!(
                    "{io}.DefineAttribute<{element}>({}, {given}{flag});",
                    string(name)
                ));
            }
            Call::Variable { name, call } => self.on_variable(body, *rank, name, call),
            Call::Buffer { number, call } => self.on_buffer(body, *number, call),
            _ => {}
        }
    }

    fn declare(&self, body: &mut Body, order: Order, configuration: Option<&Path>) {
        let (prefix, io) = (self.prefix, self.io());
        let order =
            (order == Order::ColumnMajor).then(|| format!(", {}", literal::ordering(order)));
        body.on(None);
        if configuration.is_some() {
            self.barrier(body);
        }
        let comm = (self.ranks > 1).then(|| "comm".to_owned());
        let given: Vec<_> = configuration.map(file_name).into_iter().chain(comm).collect();
        let given =
            if given.is_empty() { String::new() } else { format!("({})", given.join(", ")) };
        body.line(&format!("adios2::ADIOS {prefix}adios{given};"));
        let value =
            format!("{prefix}adios.DeclareIO(\"{}\"{})", self.engine, order.unwrap_or_default());
        if configuration.is_some() {
            body.line(&format!("{value};"));
            body.line(&format!("{prefix}adios.RemoveIO(\"{}\");", self.engine));
        }
        body.assign("adios2::IO", &io, &value);
        body.line(&format!("{io}.SetEngine(\"BP5\");"));
    }

    /// Each step that is read has variables of its own.
    pub fn forget_handles(&mut self) {
        self.valid.clear();
    }

    pub fn element(&self, name: &str) -> &'static str {
        of_type(self.types.get(name).copied().unwrap_or(Type::F64))
    }

    /// The identifier of a variable's handle, which is inquired if need be.
    pub fn handle(&mut self, body: &mut Body, rank: Option<usize>, name: &str) -> String {
        let identifier = self.identifier(name);
        if ![rank, None].iter().any(|&rank| self.valid.contains(&(rank, identifier.clone()))) {
            self.obtain(body, rank, name, "InquireVariable", "");
        }
        identifier
    }

    fn obtain(
        &mut self,
        body: &mut Body,
        rank: Option<usize>,
        name: &str,
        method: &str,
        more: &str,
    ) {
        let (identifier, element) = (self.identifier(name), self.element(name));
        let value = format!("{}.{method}<{element}>({}{more})", self.io(), string(name));
        body.assign(&format!("adios2::Variable<{element}>"), &identifier, &value);
        self.valid.insert((rank, identifier));
    }

    fn identifier(&mut self, name: &str) -> String {
        let key = (name.to_owned(), self.element(name));
        if let Some(known) = self.identifiers.get(&key) {
            return known.clone();
        }
        let letters: String = name.chars().filter(char::is_ascii_alphanumeric).take(20).collect();
        let mut identifier = format!("{}var_{letters}", self.prefix);
        if self.identifiers.values().any(|taken| *taken == identifier) {
            identifier += &format!("_{}", self.identifiers.len());
        }
        self.identifiers.insert(key, identifier.clone());
        identifier
    }

    fn on_variable(
        &mut self,
        body: &mut Body,
        rank: Option<usize>,
        name: &str,
        call: &VariableCall,
    ) {
        use VariableCall::*;
        let (variable, engine, element) =
            (self.handle(body, rank, name), self.engine, self.element(name));
        let transfer = |method, argument: String, deferred| {
            let mode = if deferred { "Deferred" } else { "Sync" };
            format!("{engine}.{method}({variable}, {argument}, adios2::Mode::{mode});")
        };
        let statement = match *call {
            SetShape { ref shape } => format!("{variable}.SetShape({});", dims(shape)),
            SetSelection { ref selection } => {
                format!("{variable}.SetSelection({});", region(selection))
            }
            SelectWholeShape => format!("select_whole_shape({variable});"),
            SetMemorySelection { ref selection } => {
                format!("{variable}.SetMemorySelection({});", region(selection))
            }
            SetBlockSelection { block } => format!("{variable}.SetBlockSelection({block});"),
            SetStepSelection { first, count } => {
                format!("{variable}.SetStepSelection({{{first}, {count}}});")
            }
            SetArrayLayout { order } => {
                format!("{variable}.SetArrayLayout({});", literal::ordering(order))
            }
            AddOperation { ref name, ref parameters } => {
                let pairs =
                    parameters.iter().map(|(key, value)| list([string(key), string(value)]));
                format!("{variable}.AddOperation({}, {});", string(name), list(pairs))
            }
            RemoveOperations => format!("{variable}.RemoveOperations();"),
            Put { buffer, deferred } => transfer("Put", self.pointer(buffer), deferred),
            PutValue { buffer, deferred } => {
                transfer("Put", format!("{}[0]", self.buffer(buffer)), deferred)
            }
            PutSpan { buffer } => {
                let span = format!("std::optional<adios2::Variable<{element}>::Span>");
                let value = format!("std::optional({engine}.Put({variable}))");
                return body.assign(&span, &format!("span{buffer}"), &value);
            }
            PutFilledSpan { buffer } => {
                format!("{engine}.Put({variable}, true, {}[0]);", self.buffer(buffer))
            }
            Allocate { buffer, ref extents, steps, .. } => {
                let length = self.length(&variable, extents, steps);
                return self.define(
                    body,
                    buffer,
                    element,
                    &format!("std::vector<{element}>({length})"),
                );
            }
            Get { buffer, deferred } => transfer("Get", self.pointer(buffer), deferred),
            GetValue { buffer, deferred } => {
                transfer("Get", format!("{}[0]", self.buffer(buffer)), deferred)
            }
            GetVector { buffer, deferred } => {
                body.line(&format!("{}.clear();", self.buffer(buffer)));
                transfer("Get", self.buffer(buffer), deferred)
            }
            GetSelection { buffer, deferred, ref selection } => transfer(
                "Get",
                format!("{}, {}", self.pointer(buffer), object(selection)),
                deferred,
            ),
            Shape { .. } | BlocksInfo { .. } | MinMax | BlockMinMax { .. } => return,
        };
        body.line(&statement);
    }

    fn length(&self, variable: &str, extents: &Extents, steps: Option<usize>) -> String {
        let one_step = match *extents {
            Extents::Selected => return format!("{variable}.SelectionSize()"),
            Extents::Given { ref count } => {
                count.iter().fold(1, |all: u64, &n| all.saturating_mul(n)).to_string()
            }
            Extents::Shape { step } => format!("volume({})", shape(variable, step)),
            Extents::Block { step, block } => {
                format!("volume({}.at({block}).Count)", self.blocks(variable, step))
            }
        };
        steps.map_or(one_step.clone(), |steps| format!("{steps} * {one_step}"))
    }

    pub fn blocks(&self, variable: &str, step: Option<usize>) -> String {
        let step = step.map_or(format!("{}.CurrentStep()", self.engine), |step| step.to_string());
        format!("{}.BlocksInfo({variable}, {step})", self.engine)
    }

    fn on_buffer(&mut self, body: &mut Body, number: usize, call: &BufferCall) {
        let (buffer, prefix) = (self.buffer(number), self.prefix);
        match *call {
            BufferCall::Fill { array: Sent(ref array), on_device } => {
                let element = of_type(array.element);
                self.define(body, number, element, &literal::vector(array));
                if on_device {
                    self.on_device.insert(number);
                    body.assign(
                        &format!("{element} *"),
                        &format!("{prefix}device{number}"),
                        &format!("to_device({buffer})"),
                    );
                }
            }
            BufferCall::FillWithSequence { element: Sent(element), count, first } => {
                let element = of_type(element);
                self.define(
                    body,
                    number,
                    element,
                    &format!("sequence<{element}>({first}u, {count})"),
                );
            }
            BufferCall::CopyToSpan => {
                body.line(&format!(
                    "std::copy({buffer}.begin(), {buffer}.end(), span{number}->data());"
                ));
            }
            BufferCall::Scribble if self.on_device.contains(&number) => {
                body.line(&format!(
                    "cudaMemset({}, 0x5a, {buffer}.size() * sizeof {buffer}[0]);",
                    self.pointer(number)
                ));
            }
            BufferCall::Scribble => body.line(&format!("reuse({buffer});")),
            BufferCall::Content | BufferCall::Digest => {}
        }
    }

    fn define(&self, body: &mut Body, number: usize, element: &str, value: &str) {
        body.assign(&format!("std::vector<{element}>"), &self.buffer(number), value);
    }

    fn buffer(&self, number: usize) -> String {
        format!("{}data{number}", self.prefix)
    }

    fn pointer(&self, number: usize) -> String {
        match self.on_device.contains(&number) {
            true => format!("{}device{number}", self.prefix),
            false => format!("{}.data()", self.buffer(number)),
        }
    }

    /// An expression for a vector of what a buffer holds.
    pub fn content(&self, number: usize) -> String {
        match self.on_device.contains(&number) {
            true => {
                format!("from_device({}, {}.size())", self.pointer(number), self.buffer(number))
            }
            false => self.buffer(number),
        }
    }
}

pub fn shape(variable: &str, step: Option<usize>) -> String {
    format!("{variable}.Shape({})", step.map(|step| step.to_string()).unwrap_or_default())
}

fn object(selection: &Selection) -> String {
    let start = selection.region.as_ref().map_or("All()".into(), |it| {
        format!("BoundingBox({}, {})", dims(&it.start), dims(&it.count))
    });
    let refinements = [
        selection.block.map(|block| format!(".WithBlock({block})")),
        selection.steps.map(|(first, count)| format!(".WithSteps({first}, {count})")),
        selection
            .memory
            .as_ref()
            .map(|it| format!(".WithMemory({}, {})", dims(&it.start), dims(&it.count))),
    ];
    format!("adios2::Selection::{start}{}", refinements.into_iter().flatten().collect::<String>())
}

fn file_name(path: &Path) -> String {
    string(path.as_os_str().as_encoded_bytes())
}

//! A whole program: its heading, a function for each run and reading, and `main`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::body::Body;
use super::checks::types_in;
use super::literal::comment;
use super::preamble;
use super::sessions::{Reader, Writer};
use super::statements::Printer;
use crate::plan::{Plan, Reading};
use crate::protocol::Type;
use crate::scenario::{Approach, Case, Refusal};

/// The dataset, in the folder where the program runs.
pub const DATASET: &str = "repro.bp";

/// With this in its environment glibc fills unused memory, so that reading it shows every time.
pub const SCRIBBLING: (&str, &str) = ("MALLOC_PERTURB_", "165");

#[derive(Clone)]
pub struct Program<'a> {
    pub case: &'a Case,
    /// The runs to make and the questions to ask.
    pub plan: Plan,
    /// Who wrote the dataset, if the program only reads it.
    pub given_by: Option<String>,
    /// How it ended, if it was run.
    pub failure: Option<String>,
    /// The type of each variable, which a C++ reader has to name.
    types: BTreeMap<String, Type>,
}

struct Function {
    name: String,
    ranks: usize,
    body: String,
    refusal: Refusal,
}

impl<'a> Program<'a> {
    pub fn new(case: &'a Case, mut plan: Plan, given_by: Option<String>) -> Self {
        let exchanges = plan.readings.iter().flat_map(|reading| reading.rounds.iter().flatten());
        let mut types = BTreeMap::new();
        for writing in &plan.writings {
            let mut writer = Writer::open(&mut Body::default(), writing, writing.open.ranks);
            // A run that C++ cannot express only says less about the types.
            let _ = writer.finish(&mut Body::default());
            types.extend(writer.printer.types);
        }
        types.extend(exchanges.flat_map(types_in));
        if given_by.is_some() {
            plan.writings.clear();
        }
        Self { case, plan, given_by, failure: None, types }
    }

    /// The programs that may be enough to show a failure at a place that a traced one gave: the
    /// shortest first.
    pub fn narrowed(&self, place: &[usize]) -> Vec<Self> {
        let with = |readings| {
            let mut narrow = self.clone();
            narrow.plan.readings = readings;
            narrow
        };
        let Some(whole) = place.first().and_then(|&number| self.plan.readings.get(number)) else {
            return vec![with(Vec::new())];
        };
        let mut alone = whole.clone();
        alone.rounds.iter_mut().for_each(Vec::clear);
        if let [_, round, question] = *place {
            alone.rounds[round].push(whole.rounds[round][question].clone());
        }
        vec![with(vec![alone]), with(vec![whole.clone()])]
    }

    pub fn ranks(&self) -> usize {
        let writers = self.plan.writings.iter().map(|writing| writing.open.ranks);
        writers.chain(self.plan.readings.iter().map(ranks_of)).max().unwrap_or(1)
    }

    pub fn source(&self, traced: bool) -> Result<String> {
        let functions = self.functions(traced)?;
        let parameters = |function: &Function| match function.ranks {
            _ if self.ranks() == 1 => "",
            1 => "MPI_Comm, int",
            _ if function.body.contains("if (rank == ") => "MPI_Comm comm, int rank",
            _ => "MPI_Comm comm, int",
        };
        let mut code = format!("const char *path = \"{DATASET}\";\n\n");
        for function in &functions {
            code += &format!(
                "void {}({}) {{\n{}}}\n\n",
                function.name,
                parameters(function),
                function.body
            );
        }
        code += &format!("int main() {{\n{}}}\n", self.main(&functions));
        Ok(self.heading(&code) + "\n" + &preamble::before(&code) + &code)
    }

    fn heading(&self, code: &str) -> String {
        let mut heading = comment(&format!("BP5 conformance case {}", self.case.name));
        heading += &comment(&self.case.scenario.about);
        for rule in self.case.rules() {
            heading += &comment(&format!("{}, {}: {}", rule.id(), rule.level(), rule.summary()));
        }
        heading += "//\n// It exits with 0 only if ADIOS2 gives the right answers.\n";
        if let Some(writer) = &self.given_by {
            heading += &comment(&format!(
                "It reads {DATASET}, by {writer}, which `repro --out DIR` saves."
            ));
        }
        if let Some(failure) = &self.failure {
            heading += "//\n";
            heading.extend(failure.lines().filter(|line| !line.is_empty()).map(comment));
        }
        let (compiler, mpi, launcher) = match self.ranks() {
            1 => ("c++", "", String::new()),
            ranks => {
                ("mpicxx -DADIOS2_USE_MPI", " -ladios2_cxx_mpi", format!("mpiexec -n {ranks} "))
            }
        };
        let cuda = if code.contains("to_device(") { " -lcudart" } else { "" };
        heading += "//\n// With ADIOS2 in $A, where releases before 2.11 have cxx11 for cxx:\n";
        heading += &format!(
            "//   {compiler} -std=c++17 repro.cpp -I$A/include -L$A/lib{mpi} -ladios2_cxx{cuda}\n"
        );
        let (variable, value) = SCRIBBLING;
        heading + &format!("//   {variable}={value} LD_LIBRARY_PATH=$A/lib {launcher}./a.out\n")
    }

    fn functions(&self, traced: bool) -> Result<Vec<Function>> {
        let mut functions = Vec::new();
        let mut add = |name: &str, ranks, body: Body, refusal| {
            let namesakes =
                functions.iter().filter(|it: &&Function| it.name.starts_with(name)).count();
            let name =
                if namesakes == 0 { name.to_owned() } else { format!("{name}_{}", namesakes + 1) };
            functions.push(Function { name, ranks, body: body.finish(), refusal });
        };
        let followed = self.plan.writings.last().filter(|_| self.plan.is_live());
        for writing in
            &self.plan.writings[..self.plan.writings.len() - usize::from(followed.is_some())]
        {
            let mut body = Body::default();
            let mut writer = Writer::open(&mut body, writing, writing.open.ranks);
            writer.finish(&mut body)?;
            if self.plan.writings.len() == 1 {
                writer.count_data_files(&mut body);
            }
            let name = if writing.open.append { "append_steps" } else { "write_steps" };
            add(name, writing.open.ranks, body, writing.refusal);
        }
        for (number, reading) in self.plan.readings.iter().enumerate() {
            let (mut body, traced) = (Body::default(), traced.then_some(number));
            let printer = Printer::new("reader", ranks_of(reading));
            if let Some(writing) = followed.filter(|_| number == 0) {
                let sides = [writing.open.ranks, ranks_of(reading)];
                let ranks = sides[0].max(sides[1]);
                ensure!(
                    sides.iter().all(|side| [1, ranks].contains(side)),
                    "no program is printed for a writer and a live reader on different sets of ranks"
                );
                let mut writer = Writer::open(&mut body, writing, ranks);
                writer.write(&mut body, &writing.steps[0])?;
                body.paragraph();
                let printer = printer.beside_writer().among(ranks);
                printer.barrier(&mut body);
                Reader::open(&mut body, reading, printer, &self.types, traced).follow(writer)?;
                add("write_and_follow", ranks, body, Refusal::Forbidden);
                continue;
            }
            if let Some(mebibytes) = self.case.scenario.memory_limit {
                body.line(&format!("limit_memory({mebibytes});"));
            }
            Reader::open(&mut body, reading, printer, &self.types, traced)
                .read(self.plan.damage)?;
            let name = if reading.approach == Approach::Random {
                "read_at_random"
            } else {
                "read_in_order"
            };
            let refusal = if reading.may_give_up { Refusal::Allowed } else { Refusal::Forbidden };
            add(name, ranks_of(reading), body, refusal);
        }
        Ok(functions)
    }

    fn main(&self, functions: &[Function]) -> String {
        let (mut body, is_parallel) = (Body::default(), self.ranks() > 1);
        if is_parallel {
            body.line("int provided = 0;");
            body.line("MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);");
        }
        for Function { name, ranks, refusal, .. } in functions {
            let call = if is_parallel {
                format!("on_ranks({ranks}, {name});")
            } else {
                format!("{name}();")
            };
            if *refusal == Refusal::Forbidden {
                body.line(&call);
                continue;
            }
            body.open("try {");
            body.line(&call);
            if *refusal == Refusal::Required {
                body.line(&format!("fail(\"{name} gives no error\");"));
            }
            body.close("} catch (const std::exception &) { // An error is a right answer.");
            // A writer that refuses leaves nothing to read.
            if !name.starts_with("read") {
                body.line(if is_parallel { "    return MPI_Finalize();" } else { "    return 0;" });
            }
            body.line("}");
        }
        if is_parallel {
            body.line("MPI_Finalize();");
        }
        body.finish()
    }
}

fn ranks_of(reading: &Reading) -> usize {
    reading.options.ranks.unwrap_or(1)
}

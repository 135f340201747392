//! The suite as its users run it, and the reference held against the model.

mod adios2;
mod broken_adapters;
mod command_line;
mod generated;
mod known_failures;
mod scenarios;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bp5_conformance::report::{CaseResult, Report};
use tempfile::TempDir;

const SUITE: &str = env!("CARGO_BIN_EXE_bp5-conformance");

/// A folder in which to run the suite. It holds the scenarios `cases/victim` and `cases/well`.
struct Bench(TempDir);

/// What one run left.
struct Ran {
    status: i32,
    printed: String,
    results: Vec<CaseResult>,
}

impl Bench {
    fn new() -> Self {
        let bench = Self(TempDir::new().unwrap());
        for name in ["victim", "well"] {
            let step = format!(
                "[[run.step]]\nrepeat = 2\nput = [{{ name = '{name}', type = 'u8', shape = [2, 3], values = [1, 2, 3, 4, 5, 6] }}]"
            );
            bench.write(&format!("cases/{name}.toml"), scenario(&format!("[[run]]\n{step}")));
        }
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The words after the program's name are split as a shell would.
    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(SUITE);
        command
            .current_dir(self.0.path())
            .args(shlex::split(words).unwrap())
            .args(["--out", "out"]);
        command
    }

    fn run(&self, words: &str) -> Ran {
        self.finish(&mut self.command(words))
    }

    fn finish(&self, command: &mut Command) -> Ran {
        let _ = fs::remove_file(self.path("out/report.json"));
        let output = command.output().unwrap();
        Ran {
            status: output.status.code().unwrap(),
            printed: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            results: Report::load(&self.path("out")).map_or(Vec::new(), |report| report.results),
        }
    }

    /// The flag that brings in the adapter with this fault.
    fn faulty(&self, fault: &str) -> String {
        self.write("faulty.py", include_str!("faulty_adapter.py"));
        let python = if cfg!(windows) { "python" } else { "python3" };
        let line = format!("{python} -S faulty.py {fault} notes \"{SUITE}\"");
        format!("--impl reference --adapter {}", shlex::try_quote(&line).unwrap())
    }

    /// Runs both scenarios, one after the other, with a faulty adapter.
    fn run_faulty(&self, fault: &str, more: &str) -> Ran {
        self.run(&format!("{} --scenario cases --jobs 1 {more}", self.faulty(fault)))
    }
}

impl Ran {
    fn cell(&self, case: &str, writer: &str, reader: &str) -> &CaseResult {
        let is_it =
            |cell: &&CaseResult| [&cell.case, &cell.writer, &cell.reader] == [case, writer, reader];
        self.results
            .iter()
            .find(is_it)
            .unwrap_or_else(|| panic!("no such result:\n{}", self.printed))
    }

    /// The faulty adapter reading the reference's dataset, in the case where its fault strikes.
    fn victim(&self) -> &CaseResult {
        self.cell("cases/victim", "reference", "faulty")
    }

    #[track_caller]
    fn assert(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.printed.contains(words),
            "exit {}:\n{}",
            self.status,
            self.printed
        );
    }
}

/// A scenario file whose body begins on line 4.
fn scenario(body: &str) -> String {
    format!("version = 1\nabout = 'A test.'\nrules = ['VAR-3']\n{body}\n")
}

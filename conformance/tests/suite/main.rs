//! The suite as its users run it, and the reference held against the model.

mod adios2;
mod baseline;
mod broken_adapters;
mod command_line;
mod cpp;
mod generated;
mod known_failures;
mod repro;
mod scenarios;
#[cfg(unix)]
mod signals;
mod wrong_answers;
mod wrong_files;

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

    /// The flags that judge the adapter with this fault beside the reference alone.
    fn faulty(&self, fault: &str) -> String {
        format!("--impl reference {}", self.adapter(fault))
    }

    fn adapter(&self, fault: &str) -> String {
        self.write("faulty.py", include_str!("faulty_adapter.py"));
        let python = if cfg!(windows) { "python" } else { "python3" };
        let line = format!("{python} -S faulty.py {fault} notes \"{SUITE}\"");
        format!("--adapter {}", shlex::try_quote(&line).unwrap())
    }

    /// Runs both scenarios, one after the other, with a faulty adapter.
    fn run_faulty(&self, fault: &str, more: &str) -> Ran {
        self.run(&format!("{} --scenario cases --jobs 1 {more}", self.faulty(fault)))
    }
}

/// Runs some built-in cases with a faulty adapter.
fn run_built_in(fault: &str, filter: &str) -> Ran {
    let bench = Bench::new();
    bench.run(&format!("{} --filter {filter} --jobs 1", bench.faulty(fault)))
}

/// A process that was killed may take a moment to go, and then stays as a zombie until reaped.
fn assert_all_gone(bench: &Bench) {
    for note in bench.read("notes").lines().filter(|_| cfg!(target_os = "linux")) {
        let status = format!("/proc/{}/stat", note.split(' ').next_back().unwrap());
        let is_gone = || fs::read_to_string(&status).map_or(true, |text| text.contains(") Z "));
        assert!(eventually(is_gone), "{note} is still running");
    }
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        condition() || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            false
        }
    })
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

//! Runs the `bp5` command as a user would, and holds what it prints against snapshots.

mod damaged;
mod diff;
mod dump;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod limits;
mod ls;
mod rescue;
mod sound;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use bp5::{Placement, Writer, WriterOptions};
use tempfile::TempDir;

/// A working directory, so that commands and their output have short, portable paths.
struct Desk(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn golden(self, name: &str, golden: &str) -> Self {
        fs::create_dir(self.path(name)).unwrap();
        for file in bp5_golden::named(golden).unwrap().files {
            fs::write(self.path(name).join(file.name), file.bytes).unwrap();
        }
        self
    }

    fn written(
        self,
        name: &str,
        ranks: usize,
        write: impl FnOnce(&mut Writer) -> bp5::Result<()>,
    ) -> Self {
        let mut writer = WriterOptions::new().ranks(ranks).open(self.path(name)).unwrap();
        write(&mut writer).and_then(|()| writer.close()).unwrap();
        self
    }

    /// Step `s` of `run.bp` has `v = [s, s + 0.5]` and sets the attribute `last` to `s`.
    fn with_run(steps: u32) -> Self {
        Self::new().written("run.bp", 1, |writer| {
            (0..steps).try_for_each(|step| {
                writer.put_array(
                    "v",
                    &Placement::whole(),
                    &[0.0, 0.5].map(|x| x + f64::from(step)),
                )?;
                writer.put_attribute("last", step)?;
                writer.end_step()
            })
        })
    }

    fn change(&self, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path(file)).unwrap();
        change(&mut bytes);
        fs::write(self.path(file), bytes).unwrap();
    }

    /// Under an emulator, the binary needs the same runner as the test.
    fn command(&self, arguments: &str) -> Command {
        let runner = env::var("BP5_TEST_RUNNER").unwrap_or_default();
        let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_bp5")]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(self.command(arguments))
    }

    fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments).stdout).unwrap()
    }

    /// Each command with its output, its errors after a `!`, and its exit status.
    fn transcript(&self, commands: &[&str]) -> String {
        let transcribe = |arguments: &&str| {
            let Outcome { status, stdout, stderr } = self.run(arguments);
            let stderr: String = stderr.lines().map(|line| format!("! {line}\n")).collect();
            format!("$ bp5 {arguments}\n{stdout}{stderr}[{status}]\n\n")
        };
        commands.iter().map(transcribe).collect()
    }
}

impl Outcome {
    fn of(mut command: Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Self { status: output.status.code().expect(&stderr), stdout, stderr }
    }
}

const THREE_RANKS: &str = "adios2-2.12.1/x86_64-linux/three-ranks";
const RARE_TYPES: &str = "adios2-2.12.1/x86_64-linux/rare-types";
const BIG_ENDIAN: &str = "adios2-2.10.2/s390x-linux/ten-steps";

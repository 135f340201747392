//! Times and memory, and how they are printed.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

pub const MIB: f64 = (1 << 20) as f64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    pub seconds: f64,
    /// The seconds on a processor, in the program itself and together with the kernel.
    pub user: f64,
    pub cpu: f64,
    /// The process's peak resident memory, less the caller's buffer.
    pub bytes: f64,
}

impl Measurement {
    pub fn median(samples: &[Self]) -> Self {
        Self::ranked(samples, samples.len() / 2)
    }

    pub fn best(samples: &[Self]) -> Self {
        Self::ranked(samples, 0)
    }

    fn ranked(samples: &[Self], rank: usize) -> Self {
        let pick = |of: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            values[rank]
        };
        Self {
            seconds: pick(|of| of.seconds),
            user: pick(|of| of.user),
            cpu: pick(|of| of.cpu),
            bytes: pick(|of| of.bytes),
        }
    }

    pub fn memory(&self) -> String {
        format!("{:.0} MiB", self.bytes / MIB)
    }
}

pub fn time(seconds: f64) -> String {
    match seconds * 1000.0 {
        milliseconds @ ..10.0 => format!("{milliseconds:.2} ms"),
        milliseconds @ ..1000.0 => format!("{milliseconds:.0} ms"),
        _ => format!("{seconds:.2} s"),
    }
}

pub struct Clock(Instant, [f64; 2]);

impl Clock {
    pub fn start() -> Result<Self> {
        processor_seconds().map(|used| Self(Instant::now(), used))
    }

    pub fn stop(self) -> Result<Measurement> {
        let (seconds, now) = (self.0.elapsed().as_secs_f64(), processor_seconds()?);
        let [user, system] = [0, 1].map(|part| now[part] - self.1[part]);
        Ok(Measurement { seconds, user, cpu: user + system, bytes: 0.0 })
    }
}

/// What this process has used so far, in itself and in the kernel.
#[cfg(unix)]
fn processor_seconds() -> Result<[f64; 2]> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let used = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok([used.user_time(), used.system_time()].map(|time| time.num_microseconds() as f64 / 1e6))
}

#[cfg(not(unix))]
fn processor_seconds() -> Result<[f64; 2]> {
    anyhow::bail!("the benchmarks run only on Unix")
}

/// Runs a command, which must succeed, and returns the start of what it printed.
pub fn measure_command(command: &mut Command) -> Result<(Measurement, String)> {
    let started = Instant::now();
    let mut child = command
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {command:?}"))?;
    let mut output = String::new();
    child.stdout.take().context("no output")?.take(1 << 16).read_to_string(&mut output)?;
    let ended = child.wait4()?;
    ensure!(ended.status.success(), "{command:?} failed with {}: {output}", ended.status);
    let [seconds, user, system] =
        [started.elapsed(), ended.rusage.utime, ended.rusage.stime].map(|of| of.as_secs_f64());
    Ok((
        Measurement { seconds, user, cpu: user + system, bytes: ended.rusage.maxrss as f64 },
        output,
    ))
}

pub fn metadata_bytes(dataset: &Path) -> Result<f64> {
    let length = |name| Ok(fs::metadata(dataset.join(name))?.len() as f64);
    ["md.idx", "mmd.0", "md.0"].into_iter().map(length).sum()
}

pub fn remove(dataset: &Path) -> Result<()> {
    if dataset.exists() {
        fs::remove_dir_all(dataset)?;
    }
    Ok(())
}

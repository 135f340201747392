//! What clusters do to datasets.

use bp5::FileName;
use fastrand::Rng;

use crate::files::Files;
use crate::truth::Truth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The writer stops before or within one of the writes of a step.
    Kill,
    Cut,
    /// A sector or a page.
    Zeros,
    Garbage,
    LostFile,
    /// A copy took one file some steps before the others.
    Lag,
}

pub const KINDS: [Kind; 6] =
    [Kind::Kill, Kind::Cut, Kind::Zeros, Kind::Garbage, Kind::LostFile, Kind::Lag];

pub struct Accident {
    pub kind: Kind,
    pub file: FileName,
    pub description: String,
    /// What it leaves.
    pub files: Files,
    /// How many steps the writer had committed.
    pub committed: usize,
}

impl Accident {
    pub fn befall(truth: &Truth, kind: Kind, rng: &mut Rng) -> Self {
        let data = truth.files.keys().copied().filter(|file| matches!(file, FileName::Data(_)));
        let data = rng.choice(Vec::from_iter(data)).expect("each dataset has a data file");
        // In the order in which a writer commits a step.
        let order = [data, FileName::Layouts, FileName::Metadata, FileName::Index];
        let turn = rng.usize(..order.len());
        let (file, steps) = (order[turn], truth.steps.len());
        let (mut files, mut committed) = (truth.files.clone(), steps);
        let mut bytes = files.remove(&file).expect("it is sound");

        let description = match kind {
            Kind::Kill => {
                committed = rng.usize(..steps);
                let mut next = truth.after(committed + 1);
                files = truth.after(committed);
                bytes = files.remove(&file).expect("it is sound");
                let pending = match file {
                    // The start of any entry will do for that of a new one.
                    FileName::Layouts => bytes[..100].to_vec(),
                    _ => next.remove(&file).expect("it is sound").split_off(bytes.len()),
                };
                let written = if rng.bool() { 0 } else { rng.usize(..pending.len().max(1)) };
                bytes.extend(&pending[..written]);
                let is_written = |file: &FileName| turn > 0 && !order[turn..].contains(file);
                files.extend(next.into_iter().filter(|(file, _)| is_written(file)));
                format!("killed in step {committed}, after {written} of its bytes in {file}")
            }
            Kind::Cut => {
                bytes.truncate(rng.usize(..bytes.len().max(1)));
                format!("{file} cut to {} bytes", bytes.len())
            }
            Kind::Zeros | Kind::Garbage => {
                let size = if rng.bool() { 512 } else { 4096 };
                let start = rng.usize(..bytes.len().max(1)) / size * size;
                let end = bytes.len().min(start + size);
                match kind {
                    Kind::Zeros => bytes[start..end].fill(0),
                    _ => rng.fill(&mut bytes[start..end]),
                }
                format!("{kind:?} in {file} from {start} to {end}").to_lowercase()
            }
            Kind::LostFile => format!("{file} lost"),
            Kind::Lag => {
                let (now, is_closed) = (rng.usize(1..=steps), rng.bool());
                if !is_closed {
                    (files, committed) = (truth.after(now), now);
                }
                let then = rng.usize(..committed);
                bytes = truth.after(then).remove(&file).expect("it is sound");
                if file == FileName::Layouts {
                    bytes.clear();
                }
                let description = format!("{file} as after {then} of {committed} steps");
                // That is just what a kill before the last index record leaves.
                if file == FileName::Index && then + 1 == committed {
                    committed = then;
                }
                description
            }
        };
        files.extend((kind != Kind::LostFile).then_some((file, bytes)));
        Self { kind, file, description, files, committed }
    }
}

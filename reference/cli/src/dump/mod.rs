//! `bp5 dump`

mod npy;
mod text;
mod whole_file;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use bp5::{Block, ByteOrder, ElementType, ErrorKind, Reader, Selection, Value, Variable, limits};

use crate::Status;
use crate::cells::{self, LongDouble, Member, Region};
use crate::choice::{Index, Steps};
use crate::terminal::Terminal;
use crate::words::{self, counted};

#[derive(clap::Args)]
pub struct Dump {
    /// The dataset
    path: PathBuf,
    /// The variable's name
    #[arg(value_name = "VAR")]
    variable: String,
    /// Only these steps of the dataset: N, FIRST-LAST or FIRST-, where -1 is the last
    #[arg(long, visible_alias = "steps", value_name = "RANGE", allow_hyphen_values = true)]
    step: Option<Steps>,
    /// Only this block, as it was written; -1 is the last
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    block: Option<Index>,
    /// Where the box starts, in the array or the block; -1 is the last cell [default: at its corner]
    #[arg(long, value_name = "I,J", value_delimiter = ',', allow_hyphen_values = true)]
    start: Option<Vec<Index>>,
    /// The extents of the box; -1 is all that follows the start [default: -1]
    #[arg(long, value_name = "M,N", value_delimiter = ',', allow_hyphen_values = true)]
    count: Option<Vec<Index>>,
    /// Only this field of a struct array
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// The format of 16-byte long doubles, which are then given as f64
    #[arg(long, value_name = "FORMAT")]
    long_double: Option<LongDouble>,
    /// Save to a NumPy file; several steps add a first axis
    #[arg(long, value_name = "FILE")]
    npy: Option<PathBuf>,
}

impl Dump {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let reader = Reader::open(&self.path)?;
        let steps = self.steps(&reader)?;
        match &self.npy {
            Some(file) => npy::save(self, &reader, steps, file).map(|()| Status::Fine),
            None => text::print(self, &reader, steps, out),
        }
    }

    fn steps(&self, reader: &Reader) -> Result<Range<usize>> {
        let count = reader.step_count();
        let Range { start, end } = self.step.unwrap_or(Steps::ALL).among(count)?;
        if reader.damage().is_some() {
            // Asking for a step after the last gives the damage that keeps it from being read.
            return Ok(start..end.min(start.max(count).saturating_add(1)));
        }
        let named = if end == usize::MAX { start } else { end - 1 };
        if self.step.is_some() && named >= count {
            reader.step(named)?;
        }
        Ok(start..end.min(count))
    }

    /// The variable in each wanted step that has it, or why a step cannot tell.
    fn occurrences(
        &self,
        reader: &Reader,
        steps: Range<usize>,
    ) -> impl Iterator<Item = (usize, Result<Variable>)> {
        steps.filter_map(|number| {
            match reader.step(number).map(|step| step.variable(&self.variable)) {
                Ok(Err(absent)) if absent.kind() == ErrorKind::NotFound => None,
                found => Some((number, found.flatten().map_err(Into::into))),
            }
        })
    }

    fn not_found(&self, reader: &Reader, steps: Range<usize>) -> anyhow::Error {
        let (name, known) = (&self.variable, reader.variables().unwrap_or_default());
        if let Some(elsewhere) = known.get(name) {
            let mut runs = Vec::new();
            elsewhere.steps.iter().for_each(|&step| words::add_step(&mut runs, step));
            let have = if steps.len() == 1 { "has" } else { "have" };
            let (wanted, runs) = (words::steps(&[steps]), words::steps(&runs));
            return anyhow!("{wanted} {have} no variable {name:?}; it is in {runs}");
        }
        let likeness = |other: &String| strsim::jaro(&name.to_lowercase(), &other.to_lowercase());
        let nearest = known.keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        match nearest.filter(|nearest| likeness(nearest) > 0.7) {
            _ if reader.attributes().is_ok_and(|all| all.contains_key(name)) => {
                anyhow!("{name:?} is an attribute, not a variable; `bp5 ls` shows its value")
            }
            Some(nearest) => anyhow!("there is no variable {name:?}; did you mean {nearest:?}?"),
            None => anyhow!("there is no variable {name:?}; `bp5 ls` lists those there are"),
        }
    }

    /// One array, or each block of a local array unless one is chosen.
    fn pieces<'a>(
        &self,
        variable: &'a Variable,
        order: ByteOrder,
    ) -> impl Iterator<Item = Result<Piece<'a>>> {
        let count = variable.block_count();
        let chosen = self.block.map(|block| block.among(count as u64, "block"));
        let chosen = chosen.map(|number| Ok(usize::try_from(number?)?)).transpose();
        let is_single = self.block.is_some() || variable.shape().is_some();
        let blocks = (0..if is_single { 0 } else { count }).map(|number| Ok(Some(number)));
        (is_single.then_some(chosen).into_iter().chain(blocks)).map(move |block: Result<_>| {
            let block = block?;
            let (region, members) = (self.region(variable, block)?, self.members(variable)?);
            Ok(Piece { variable, block, region, members, order, long_double: self.long_double })
        })
    }

    fn region(&self, variable: &Variable, block: Option<usize>) -> Result<Region> {
        let selection = block.map_or(Selection::all(), Selection::block);
        let bounds = variable.selection_shape(&selection)?;
        ensure!(
            [&self.start, &self.count]
                .into_iter()
                .flatten()
                .all(|given| given.len() == bounds.len()),
            "{:?} has {}; --start and --count take one number for each",
            variable.name(),
            counted(bounds.len(), "dimension")
        );
        let mut region = Region::whole(&bounds);
        for (axis, &extent) in bounds.iter().enumerate() {
            let start =
                self.start.as_ref().map_or(Ok(0), |start| start[axis].among(extent, "cell"))?;
            let rest = extent.saturating_sub(start);
            let count = self.count.as_ref().map_or(Ok(rest), |count| count[axis].of_rest(rest))?;
            (region.start[axis], region.count[axis]) = (start, count);
        }
        variable.selection_shape(&selection.region(&region.start, &region.count))?;
        if block.is_none() && self.count.is_none() && is_mostly_zeros(variable, &region) {
            bail!(
                "{:?} has the shape {}, and next to none of it was written; choose --block, or \
                 --start and --count",
                variable.name(),
                words::shape(&bounds)
            );
        }
        Ok(region)
    }

    fn members(&self, variable: &Variable) -> Result<Vec<Member>> {
        let members = Member::all_of(variable)?;
        let Some(wanted) = &self.field else { return Ok(members) };
        let names: BTreeSet<_> = members.iter().filter_map(|member| member.name.as_ref()).collect();
        match members.iter().find(|member| member.name.as_ref() == Some(wanted)) {
            Some(member) => Ok(vec![Member::unnamed(member)]),
            None if names.is_empty() => bail!("{:?} is no struct array", variable.name()),
            None => bail!("{:?} has no field {wanted:?}, only {names:?}", variable.name()),
        }
    }
}

/// By the measure that keeps the library from making a new array of it.
fn is_mostly_zeros(variable: &Variable, region: &Region) -> bool {
    let stored = variable.blocks().map(|block| cells::volume(block.count()));
    let allowed = stored.fold(0, u64::saturating_add).saturating_mul(limits::SPARSENESS);
    let zeros = limits::UNCOVERED_BYTES / variable.element_type().size().max(1) as u64;
    region.volume() > allowed.saturating_add(zeros)
}

/// What is dumped of one array or block in one step.
struct Piece<'a> {
    variable: &'a Variable,
    block: Option<usize>,
    region: Region,
    members: Vec<Member>,
    order: ByteOrder,
    long_double: Option<LongDouble>,
}

impl Piece<'_> {
    fn cell_size(&self) -> usize {
        self.variable.element_type().size()
    }

    /// Each tile decodes every compressed block that it meets, so those call for few tiles.
    fn tile_bytes(&self) -> u64 {
        const WHERE_COMPRESSED: u64 = 128 << 20;
        let is_compressed = |block: Block<'_>| matches!(block.operator(), Ok(Some(_)));
        let has_several = self.block.is_none() && self.variable.block_count() > 1;
        match has_several && self.variable.blocks().any(is_compressed) {
            true => WHERE_COMPRESSED,
            false => cells::TILE_BYTES,
        }
    }

    /// The cells as they are stored, a tile at a time.
    fn tiles(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        let selection = self.block.map_or(Selection::all(), Selection::block);
        let tiles = self.region.tiles(self.tile_bytes() / self.cell_size().max(1) as u64);
        tiles.map(move |tile| cells::read(self.variable, selection.clone(), &tile))
    }

    fn values(&self, member: &Member, cell: &[u8]) -> impl Iterator<Item = Result<Value>> {
        member.values(cell, self.order).map(|value| cells::narrowed(value, self.long_double))
    }

    /// The cells, if they are strings.
    fn strings(&self) -> Result<Option<Vec<Value>>> {
        if self.variable.element_type() != ElementType::String {
            return Ok(None);
        }
        let first = self.region.start.first().map_or(0, |&first| first as usize);
        let all = cells::strings(self.variable, self.block)?;
        Ok(Some(all.into_iter().skip(first).take(self.region.volume() as usize).collect()))
    }
}

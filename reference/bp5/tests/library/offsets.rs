//! Step by step, ADIOS2 looks for an array at the offset where each rank last wrote it. In each of
//! these datasets `v` moves from rank 0 to rank 1, and ADIOS2 must find zeros in rank 0's record.

use bp5::distributed::{Coordinator, Member};
use bp5::format::bytes::Cursor;
use bp5::format::layout::{Entry, Layout};
use bp5::format::layout_id::LayoutId;
use bp5::format::step::StepTable;
use bp5::format::variables::VariableLayout;
use bp5::{ByteOrder, FileName, Mode, Placement, Rank, Rule};

use crate::*;

const RECORD_HEADER: usize = 24;
const ENTRY: usize = 64;

fn put(mut rank: Rank<'_>, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    names
        .into_iter()
        .try_for_each(|name| rank.put_array(name.as_ref(), &Placement::whole(), &[1.5]))
}

fn numbered(prefix: &str) -> impl Iterator<Item = String> {
    (0..100).map(move |number| format!("{prefix}{number}"))
}

fn first_step(writer: &mut Writer) -> Result<()> {
    put(writer.rank(0)?, ["before", "v"].map(String::from).into_iter().chain(numbered("old")))?;
    writer.end_step()
}

fn last_step(writer: &mut Writer) -> Result<()> {
    put(writer.rank(0)?, numbered("new"))?;
    put(writer.rank(1)?, ["v"])
}

fn assert_zeros_where_v_was(memory: &Memory) {
    let cursor = |bytes, file| Cursor::new(bytes, file, 0, ByteOrder::Little, Rule::Commit);
    let (files, reader) = (memory.files(), open(memory));
    let (layouts, mut rest) = (&files[&FileName::Layouts], &files[&FileName::Metadata][..]);
    let mut records = reader.steps().map(|step| {
        let length = 8 + u64::from_le_bytes(*rest.first_chunk().unwrap());
        let bytes = cursor(rest.split_off(..length as usize).unwrap(), FileName::Metadata);
        let table = StepTable::decode(bytes, length, step.unwrap().ranks()).unwrap();
        table.variable_record(bytes, 0).unwrap()
    });
    let (mut first, last) = (records.next().unwrap(), records.last().unwrap());

    let mut entries = cursor(layouts, FileName::Layouts);
    let Entry { id, description } = Entry::decode(&mut entries, layouts.len() as u64).unwrap();
    assert_eq!(id, LayoutId::decode(&mut first).unwrap());
    let description = entries.take(description.end - description.start, "").unwrap();
    let layout = VariableLayout::decode(&Layout::decode(description).unwrap()).unwrap();
    let offset = layout.fields[layout.named("v").next().unwrap()].slot.offset() as usize;
    assert_eq!(last.rest()[RECORD_HEADER + offset..][..ENTRY], [0; ENTRY]);
}

fn two_ranks() -> WriterOptions {
    WriterOptions::new().ranks(2)
}

#[test]
fn one_of_several_ranks_sheds_no_field() {
    let memory = written(two_ranks(), |writer| first_step(writer).and_then(|()| last_step(writer)));
    assert_zeros_where_v_was(&memory);
}

#[cfg(feature = "bzip2")]
#[test]
fn an_entry_that_grows_or_shrinks_moves_no_other() {
    let compressed = Placement::whole().operator(bp5::Operator::Bzip2);
    for placements in [[Placement::whole(), compressed], [compressed, Placement::whole()]] {
        assert_zeros_where_v_was(&written(two_ranks(), |writer| {
            for (rank, placement) in placements.iter().enumerate() {
                writer.put_array("before", placement, &[1.5])?;
                put(writer.rank(rank)?, ["v"])?;
                put(writer.rank(0)?, ["after"])?;
                writer.end_step()?;
            }
            Ok(())
        }));
    }
}

#[test]
fn appends_keep_the_offsets_whatever_the_ranks_before() {
    for earlier in [&[2][..], &[1], &[1, 1], &[2, 1], &[3, 1, 2]] {
        let memory = written(WriterOptions::new().ranks(earlier[0]), first_step);
        for &ranks in &earlier[1..] {
            let options = two_ranks().ranks(ranks).mode(Mode::Append);
            write_to(&memory, options, |writer| put(writer.rank(0)?, ["x", "y"])).unwrap();
        }
        write_to(&memory, two_ranks().mode(Mode::Append), last_step).unwrap();
        assert_zeros_where_v_was(&memory);
    }
}

#[test]
fn ranks_in_processes_of_their_own_keep_them_too() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let (path, options) = (directory.path(), two_ranks().mode(Mode::Append));
    first_step(&mut options.open(path)?)?;

    let mut coordinator = Coordinator::open(path, &options)?;
    let [mut zero, mut one] = [Member::join(path, &options, 0)?, Member::join(path, &options, 1)?];
    put(zero.rank(), numbered("new"))?;
    put(one.rank(), ["v"])?;
    coordinator.commit(&[zero.finish_step()?, one.finish_step()?])?;
    coordinator.close()?;

    let file = |found: std::fs::DirEntry| {
        Some((FileName::parse(found.file_name().to_str()?)?, std::fs::read(found.path()).ok()?))
    };
    assert_zeros_where_v_was(&path.read_dir().unwrap().flatten().filter_map(file).collect());
    Ok(())
}

use std::path::Path;

use bp5::distributed::{Coordinator, Member, Part};
use bp5::{ErrorKind, Placement, WriterOptions};
use insta::assert_snapshot;

use crate::*;

fn team(path: &Path) -> (Coordinator, [Member; 2]) {
    let options = WriterOptions::new().ranks(2);
    let coordinator = Coordinator::open(path, &options).unwrap();
    (coordinator, [0, 1].map(|rank| Member::join(path, &options, rank).unwrap()))
}

fn gather(members: &mut [Member; 2]) -> [Part; 2] {
    members
        .each_mut()
        .map(|member| Part::from_bytes(&member.finish_step().unwrap().to_bytes()).unwrap())
}

#[test]
fn separate_ranks_write_what_one_process_writes() {
    let put = |mut rank: bp5::Rank<'_>, number: u64| {
        rank.put_attribute("same", 1)?;
        rank.put_array("v", &Placement::global(&[4], &[2 * number]), &[number; 2])?;
        if number == 1 { rank.flush() } else { Ok(()) }
    };
    let directory = tempfile::tempdir().unwrap();
    let (mut coordinator, mut members) = team(directory.path());
    let expected = written(WriterOptions::new().ranks(2), |writer| {
        for _ in 0..2 {
            for (number, member) in members.iter_mut().enumerate() {
                put(member.rank(), number as u64)?;
                put(writer.rank(number)?, number as u64)?;
            }
            coordinator.commit(&gather(&mut members))?;
            writer.end_step()?;
        }
        Ok(())
    });
    coordinator.close().unwrap();
    for (name, bytes) in expected.files() {
        assert_eq!(
            std::fs::read(directory.path().join(name.to_string())).unwrap(),
            bytes,
            "{name}"
        );
    }
    assert_eq!(elements::<u64>(&open(&expected), 1, "v"), [0, 0, 1, 1]);
}

#[test]
fn ranks_that_disagree_commit_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let (mut coordinator, mut members) = team(directory.path());
    coordinator.commit(&gather(&mut members)).unwrap();
    members[0].rank().put_value("t", 1).unwrap();
    members[1].rank().put_value("t", 1.0).unwrap();
    assert_snapshot!(
        coordinator.commit(&gather(&mut members)).unwrap_err(),
        @r#"rank 1: variable "t": it is a global value of i32, and cannot become a global value of f64 [VAR-15]"#
    );
    assert_eq!(Reader::open(directory.path()).unwrap().step_count(), 1);
}

#[test]
fn a_missing_or_cut_part_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let (mut coordinator, mut members) = team(directory.path());
    let parts = gather(&mut members);
    assert_eq!(coordinator.commit(&parts[..1]).unwrap_err().kind(), ErrorKind::InvalidInput);
    let message = parts[0].to_bytes();
    assert!((0..message.len()).all(|length| Part::from_bytes(&message[..length]).is_err()));
}

//! Kills a repair, and its undoing, at every action.

use std::collections::BTreeMap;

use super::*;
use crate::check::Check;
use crate::repair::{Repair, undo};
use crate::{Mode, Placement, Reader, Selection, WriterOptions};

type Contents = BTreeMap<String, Vec<u8>>;

fn contents(path: &Path) -> Contents {
    let file = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    };
    fs::read_dir(path).unwrap().map(file).collect()
}

fn of_the_format(path: &Path) -> Contents {
    contents(path).into_iter().filter(|(name, _)| FileName::parse(name).is_some()).collect()
}

fn unpack(files: &Contents) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// The number in each step that reads. Its value and its array must agree.
fn labels(path: &Path) -> Vec<u32> {
    let label = |step: Result<crate::Step>| {
        let step = step.ok()?;
        let array = step.variable("v").ok()?.read::<u32>(&Selection::all()).ok()?;
        assert_eq!(step.variable("label").unwrap().value().unwrap().get(), Some(array[0]));
        Some(array[0])
    };
    Reader::open(path).map_or(Vec::new(), |reader| reader.steps().map_while(label).collect())
}

/// Five steps, after each kind of accident that makes a repair change other files.
fn accidents() -> Vec<Contents> {
    const RECORD: usize = 41;
    let folder = tempfile::tempdir().unwrap();
    let mut writer = WriterOptions::new().open(folder.path()).unwrap();
    for label in 0..5u32 {
        writer.put_array("v", &Placement::whole(), &[label; 4]).unwrap();
        writer.put_value("label", label).unwrap();
        writer.end_step().unwrap();
    }
    writer.close().unwrap();
    fn edit(files: &mut Contents, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        change(files.get_mut(name).unwrap());
    }
    let accidents: [fn(&mut Contents); 5] = [
        |files| edit(files, "md.idx", |index| index[39] = 1),
        |files| drop(files.remove("md.idx")),
        |files| edit(files, "data.0", |data| data.truncate(50)),
        |files| edit(files, "md.idx", |index| drop(index.drain(64 + 3 * RECORD..64 + 4 * RECORD))),
        |files| {
            edit(files, "mmd.0", |layouts| layouts.extend([12, 0, 0]));
            edit(files, "md.idx", |index| index.truncate(index.len() - 10));
            edit(files, "md.idx", |index| index[39] = 1);
        },
    ];
    let befall = |accident: fn(&mut Contents)| {
        let mut files = contents(folder.path());
        accident(&mut files);
        files
    };
    accidents.map(befall).into()
}

/// The directory after so many actions, and half of the next if that is a write.
fn killed(files: &Contents, actions: &[Action], done: usize) -> tempfile::TempDir {
    let directory = unpack(files);
    let folder = Folder(directory.path().into());
    actions[..done].iter().for_each(|action| folder.act(action).unwrap());
    if let Action::Stage(name, edit) = &actions[done] {
        fs::write(folder.0.join(name), &edit.tail[..edit.tail.len() / 2]).unwrap();
        let untouched =
            of_the_format(directory.path()).into_iter().all(|(name, bytes)| files[&name] == bytes);
        assert!(untouched, "a file changes before all is written");
    }
    directory
}

#[test]
fn a_kill_at_any_action_leaves_the_old_steps_or_the_new_and_can_be_finished_either_way() {
    for old in accidents() {
        let directory = unpack(&old);
        let before = labels(directory.path());
        Repair::new().run(directory.path()).unwrap();
        let (repaired, new) = (contents(directory.path()), of_the_format(directory.path()));
        let after = labels(directory.path());
        let journal = Journal::decode(&repaired[&backup(1)]).unwrap();

        for (start, actions) in
            [(&old, forward(&journal, &backup(1))), (&repaired, backward(&journal, &backup(1)))]
        {
            for done in 0..actions.len() {
                let (onward, back) = (killed(start, &actions, done), killed(start, &actions, done));
                let (onward, back, context) = (onward.path(), back.path(), &actions[done]);
                assert!([&before, &after].contains(&&labels(onward)), "{context}");
                if onward.join(PENDING).exists() {
                    assert!(!Check::new().run(onward).unwrap().safe_to_append, "{context}");
                    WriterOptions::new().mode(Mode::Append).open(onward).unwrap_err();
                }

                Repair::new().run(onward).unwrap();
                assert_eq!(of_the_format(onward), new, "{context}");
                undo(onward).unwrap();
                assert_eq!(contents(onward), old, "{context}");

                let nothing_to_undo = undo(back).err().map(|error| error.kind());
                assert!(matches!(nothing_to_undo, None | Some(ErrorKind::NotFound)), "{context}");
                assert_eq!(of_the_format(back), old, "{context}");
            }
        }
    }
}

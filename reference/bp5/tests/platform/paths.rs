//! Paths as people really have them.

use std::fs;
use std::path::Path;

use bp5::check::Check;
use bp5::{Mode, Reader, WriterOptions};

use crate::{commit, numbers, write};

fn write_append_read_and_check(path: &Path) {
    write(path, &[1]);
    let mut writer = WriterOptions::new().mode(Mode::Append).durable(true).open(path).unwrap();
    commit(&mut writer, 2);
    writer.close().unwrap();

    // Joining nothing leaves a trailing separator, as a shell's completion does.
    for spelling in [path, &path.join(""), &path.join("md.idx")] {
        assert_eq!(numbers(&Reader::open(spelling).unwrap()), [1, 2], "{spelling:?}");
    }
    assert!(Check::new().run(path).unwrap().is_sound());
}

#[test]
fn names_may_have_spaces_and_any_script() {
    for name in ["my run (2).bp", "Ångström.bp", "模拟.bp", "🌊.bp", "100% [a]; $x &'y'.bp"] {
        let folder = tempfile::tempdir().unwrap();
        write_append_read_and_check(&folder.path().join(name).join(name));
        let entries = fs::read_dir(folder.path()).unwrap();
        assert_eq!(entries.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), [name]);
    }
}

#[test]
fn a_path_may_exceed_the_260_characters_of_old_windows() {
    let folder = tempfile::tempdir().unwrap();
    write_append_read_and_check(&folder.path().join("a".repeat(150)).join("b".repeat(150)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_need_not_be_unicode() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let folder = tempfile::tempdir().unwrap();
    write_append_read_and_check(&folder.path().join(OsStr::from_bytes(b"caf\xe9.bp")));
}

#[cfg(unix)]
#[test]
fn a_link_to_one_of_its_files_names_a_dataset() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("run.nc.bp"), &[1]);
    for link in ["run.nc", "md.0"].map(|name| folder.path().join(name)) {
        symlink("run.nc.bp/md.0", &link).unwrap();
        assert_eq!(numbers(&Reader::open(link).unwrap()), [1]);
    }
}

//! `bp5 dump`

use std::fs;
use std::io::Read;
use std::process::Stdio;

use bp5::ndarray::Array;
use bp5::{Complex, Placement};
use insta::assert_snapshot;

use crate::{BIG_ENDIAN, Desk, RARE_TYPES, THREE_RANKS};

fn desk() -> Desk {
    let desk = Desk::new().golden("ranks.bp", THREE_RANKS).golden("rare.bp", RARE_TYPES);
    desk.golden("s390x.bp", BIG_ENDIAN).written("more.bp", 2, |writer| {
        writer.end_step()?;
        let cube = Array::from_shape_fn((2, 2, 3), |(i, j, k)| (100 * i + 10 * j + k) as u8);
        writer.put_array("cube", &Placement::whole(), &cube)?;
        writer.put_array(
            "z",
            &Placement::whole(),
            &[Complex::new(1.0, -2.0), Complex::new(0.5, f32::NAN)],
        )?;
        writer.put_array(
            "sparse",
            &Placement::global(&[1 << 40, 1 << 20], &[5, 5]),
            &Array::from_elem((1, 1), 1.5),
        )?;
        writer.rank(0)?.put_array("local", &Placement::local(), &[1i16, 2])?;
        writer.rank(1)?.put_array("local", &Placement::local(), &[3i16])?;
        writer.rank(1)?.put_local_value("who", "zwölf")
    })
}

#[test]
fn text() {
    assert_snapshot!(desk().transcript(&[
        "dump ranks.bp j --step 1",
        "dump ranks.bp g --start 2 --count 3",
        "dump ranks.bp g --step 2 --block 1 --start 1",
        "dump ranks.bp ls --step 0 --start 1",
        "dump ranks.bp gv --step 0",
        "dump ranks.bp gv --step 0 --block 1",
        "dump s390x.bp grid --step 0",
        "dump s390x.bp str --step 9",
        "dump rare.bp sv",
        "dump rare.bp sv --field b",
        "dump rare.bp ld --long-double x87",
        "dump more.bp cube",
        "dump more.bp z",
        "dump more.bp local",
        "dump more.bp who",
        "dump more.bp sparse --start 5,4 --count 1,3",
    ]));
}

#[test]
fn mistakes() {
    let desk = desk();
    assert_snapshot!(desk.transcript(&[
        "dump s390x.bp Gird",
        "dump s390x.bp pressure",
        "dump s390x.bp title",
        "dump more.bp cube --step 0",
        "dump more.bp cube --step 2",
        "dump more.bp cube --block 1",
        "dump more.bp cube --start 0,0",
        "dump more.bp cube --count 2,2,4",
        "dump more.bp cube --field x",
        "dump more.bp sparse",
        "dump rare.bp sv --field c",
        "dump rare.bp ld",
        "dump rare.bp ld --npy out.npy",
        "dump more.bp local --npy out.npy",
        "dump s390x.bp grid --npy out.npy",
        "dump more.bp cube --npy absent/out.npy",
        "dump more.bp cube --npy more.bp/data.0",
    ]));
    assert_eq!(fs::read_dir(&desk.0).unwrap().count(), 4, "a failed dump left a file");
}

/// The header's dictionary, with the host's byte order shown as `=`, and the values.
fn saved(desk: &Desk, arguments: &str) -> (String, Vec<u8>) {
    let outcome = desk.run(&format!("dump {arguments} --npy out.npy"));
    assert_eq!((outcome.status, outcome.stderr + &outcome.stdout), (0, String::new()));
    let file = fs::read(desk.path("out.npy")).unwrap();
    let (header, values) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    assert!(
        header.starts_with(b"\x93NUMPY\x01\x00")
            && header.ends_with(b"\n")
            && header.len() % 64 == 0
    );
    let native = if cfg!(target_endian = "big") { '>' } else { '<' };
    let dictionary = str::from_utf8(&header[10..]).unwrap().trim().replace(native, "=");
    (dictionary.replace(" 'fortran_order': False,", ""), values.into())
}

#[test]
fn npy() {
    let desk = desk();
    let doubles = |values: &[f64]| values.iter().flat_map(|x| x.to_ne_bytes()).collect::<Vec<_>>();
    let letters = |text: &str| text.chars().flat_map(|c| u32::from(c).to_ne_bytes()).collect();
    let structs = [vec![1], doubles(&[2.0, 3.0]), vec![4], doubles(&[5.0, 6.0])].concat();
    for (arguments, descr, shape, values) in [
        ("ranks.bp g --start 7", "'=f8'", "3,2,", doubles(&[7.0, 8.0, 107.0, 108.0, 207.0, 208.0])),
        ("s390x.bp grid --step 1 --count 2,1", "'=f8'", "2,1,", doubles(&[100.5, 110.5])),
        ("s390x.bp u16 --step 1", "'=u2'", "", 257u16.to_ne_bytes().into()),
        ("rare.bp ld --long-double x87", "'=f8'", "2,", doubles(&[1.5, -2.25])),
        ("rare.bp sv", "[('a', '=i1'), ('b', '=f8', (2,)), ]", "2,", structs),
        ("rare.bp sv --field b", "'=f8'", "2,2,", doubles(&[2.0, 3.0, 5.0, 6.0])),
        ("more.bp local --block 1", "'=i2'", "1,", 3i16.to_ne_bytes().into()),
        ("more.bp who", "'=U6'", "2,", letters("\0\0\0\0\0\0zwölf\0")),
    ] {
        let dictionary = format!("{{'descr': {descr}, 'shape': ({shape})}}");
        assert_eq!(saved(&desk, arguments), (dictionary, values), "{arguments}");
    }
}

#[test]
fn a_closed_pipe_ends_the_dump_quietly() {
    let desk = desk();
    let mut command = desk.command("dump more.bp sparse --count 1099511627776,1048576");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let desk = Desk::with_run(1);
    let mut command = desk.command("dump run.bp v");
    command.stdout(fs::File::create("/dev/full").unwrap());
    let outcome = crate::Outcome::of(command);
    assert!(outcome.status == 2 && outcome.stderr.contains("cannot write the output"));
}

#[test]
fn ranges_and_indices_from_the_end() {
    assert_snapshot!(desk().transcript(&[
        "dump ranks.bp g --step 1- --start -2",
        "dump ranks.bp g --steps -3--2 --block -1 --count -2",
        "dump more.bp cube --step -1 --start -1,0,-2 --count 1,-1,-1",
        "dump ranks.bp g --step 1-3",
        "dump ranks.bp g --step -4",
        "dump ranks.bp g --start -10",
        "dump ranks.bp g --start 8 --count -3",
    ]));
}

#[cfg(unix)]
#[test]
fn an_interrupted_dump_leaves_no_file() {
    use std::os::unix::process::ExitStatusExt;

    let desk = desk();
    let files = || fs::read_dir(&desk.0).unwrap().count();
    let before = files();
    let mut dump = desk.command("dump more.bp sparse --count 256,1048576 --npy out.npy");
    let mut dump = dump.spawn().unwrap();
    while files() == before {
        assert!(dump.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    let kill = format!("kill -INT {}", dump.id());
    std::process::Command::new("sh").args(["-c", &kill]).status().unwrap();
    assert_eq!((dump.wait().unwrap().signal(), files()), (Some(2), before));
}

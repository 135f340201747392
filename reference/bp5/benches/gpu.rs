//! Times 1 GiB of `f32` between a GPU and the page cache, beside raw I/O on pinned memory.
//!
//! `cargo bench -p bp5 --features cuda --bench gpu`. Files go in the temporary folder. Each round
//! runs every workload once, and checks what it moved.
#![allow(unsafe_code, reason = "cudarc's pinned memory starts uninitialized")]

use std::error::Error;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Instant;
use std::{io, thread};

use bp5::cuda::{DeviceView, DeviceViewMut, Layout};
use bp5::ndarray::{ArrayView3, s};
use bp5::{Placement, Reader, Selection, Writer};

const SHAPE: [u64; 3] = [256, 1024, 1024];
const CELLS: usize = 1 << 28;
const ROUNDS: usize = 7;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Timings(Vec<(&'static str, Vec<f64>)>);

impl Timings {
    fn time(&mut self, name: &'static str, work: impl FnOnce() -> Result) -> Result {
        let start = Instant::now();
        work()?;
        let seconds = start.elapsed().as_secs_f64();
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, all)) => all.push(seconds),
            None => self.0.push((name, vec![seconds])),
        }
        Ok(())
    }

    fn print(mut self) {
        println!("| Workload | Median | Range | GB/s | Of raw |\n| --- | --- | --- | --- | --- |");
        let mut raw = 0.0;
        for (name, all) in &mut self.0 {
            all.sort_by(f64::total_cmp);
            let [low, median, high] = [0, ROUNDS / 2, ROUNDS - 1].map(|rank| all[rank] * 1e3);
            raw = if name.starts_with("Raw") { median } else { raw };
            let rates = match name.contains("box") {
                true => "|".to_owned(),
                false => {
                    format!("{:.2} | {:.0}%", 4e-6 * CELLS as f64 / median, 100.0 * raw / median)
                }
            };
            println!("| {name} | {median:.1} ms | {low:.1} to {high:.1} | {rates} |");
        }
    }
}

fn main() -> Result {
    let context = bp5::cuda::context(0)?;
    let (stream, threads) = (context.new_stream()?, thread::available_parallelism()?.get());
    let cells: Vec<f32> = (0..CELLS).map(|cell| (cell % 16_777_213) as f32).collect();
    let mut memory = stream.clone_htod(&cells)?;
    // SAFETY: the copy below sets every element before any is read.
    let mut pinned = unsafe { context.alloc_pinned_with_flags::<f32>(CELLS, 0) }?;
    stream.memcpy_dtoh(&memory, &mut pinned)?;
    let pinned: &mut [u8] = bytemuck::cast_slice_mut(pinned.as_mut_slice()?);
    let mut corner = stream.alloc_zeros::<f32>(1 << 21)?;
    let packed = Layout::row_major(&SHAPE);

    let mut timings = Timings::default();
    for _ in 0..ROUNDS {
        let folder = tempfile::tempdir()?;
        let [raw, straight, turned] = ["raw", "straight", "turned"].map(|n| folder.path().join(n));
        timings
            .time("Raw write from pinned memory", || Ok(File::create(&raw)?.write_all(pinned)?))?;
        fs::remove_file(&raw)?;
        let cases = [
            (&straight, packed.clone(), "Device to file, contiguous", "File to device, contiguous"),
            (
                &turned,
                packed.transposed(),
                "Device to file, transposed",
                "File to device, transposed",
            ),
        ];
        for (path, layout, name, _) in &cases {
            timings.time(name, || write(path, &DeviceView::new(&stream, &memory, layout)?))?;
        }

        let data = straight.join("data.0");
        timings
            .time("Raw read to pinned memory", || Ok(read_raw(&data, pinned, threads.min(16))?))?;
        assert!(pinned == bytemuck::cast_slice(&cells));
        for (path, layout, _, name) in &cases {
            stream.memset_zeros(&mut memory)?;
            stream.synchronize()?;
            let mut view = DeviceViewMut::new(&stream, &mut memory, layout)?;
            timings.time(name, || read(path, Selection::all(), &mut view))?;
            assert!(stream.clone_dtoh(&memory)? == cells);
        }

        let mut view = DeviceViewMut::new(&stream, &mut corner, &Layout::row_major(&[128; 3]))?;
        let selection = Selection::all().region(&[64, 400, 500], &[128; 3]);
        timings.time("A 128³ box to device", || read(&straight, selection, &mut view))?;
        let whole = ArrayView3::from_shape(SHAPE.map(|extent| extent as usize), &cells)?;
        assert!(
            whole.slice(s![64..192, 400..528, 500..628]).iter().eq(&stream.clone_dtoh(&corner)?)
        );
    }
    println!("{}, {threads} cores, {ROUNDS} rounds\n", context.name()?);
    timings.print();
    Ok(())
}

fn write(path: &Path, view: &DeviceView<'_>) -> Result {
    let mut writer = Writer::create(path)?;
    writer.put_array("a", &Placement::whole(), view)?;
    Ok(writer.close()?)
}

fn read(path: &Path, selection: Selection, view: &mut DeviceViewMut<'_>) -> Result {
    Ok(Reader::open(path)?.step(0)?.variable("a")?.read_into(&selection, view)?)
}

fn read_raw(path: &Path, out: &mut [u8], threads: usize) -> io::Result<()> {
    let share = out.len().div_ceil(threads);
    let read = |number: usize, out: &mut [u8]| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((number * share) as u64))?;
        file.read_exact(out)
    };
    thread::scope(|scope| {
        let shares = out.chunks_mut(share).enumerate();
        let threads: Vec<_> = shares.map(|(n, out)| scope.spawn(move || read(n, out))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("reading does not panic"))
    })
}

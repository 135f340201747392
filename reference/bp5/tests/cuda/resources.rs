//! Streams, threads and memory.

use std::ffi::c_void;
use std::time::Duration;
use std::{fs, ptr, thread};

use bp5::cuda::cudarc::driver::{CudaStream, result};
use bp5::cuda::{DeviceView, DeviceViewMut, Layout, allocated_bytes, release_buffers};
use bp5::{ErrorKind, Placement, Reader, Selection, Writer};

use crate::{stream, variable, whole};

/// Keeps whatever is queued next from starting for a while.
fn stall(stream: &CudaStream) {
    extern "C" fn sleep(_: *mut c_void) {
        thread::sleep(Duration::from_millis(300));
    }
    // SAFETY: the function uses neither CUDA nor its argument.
    unsafe { result::stream::launch_host_function(stream.cu_stream(), sleep, ptr::null_mut()) }
        .unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn calls_come_after_queued_work_and_before_later_work() {
    let (own, layout) = (stream(), Layout::row_major(&[3 << 20]));
    for stream in [own.context().default_stream(), own.context().per_thread_stream(), own.clone()] {
        let ones = stream.clone_htod(&vec![1i32; 3 << 20]).unwrap();
        let mut memory = stream.alloc_zeros::<i32>(3 << 20).unwrap();
        // The first transfer allocates, which waits for the whole GPU and would prove nothing.
        whole(&DeviceView::new(&stream, &memory, &layout).unwrap());

        stall(&stream);
        stream.memcpy_dtod(&ones, &mut memory).unwrap();
        let folder = whole(&DeviceView::new(&stream, &memory, &layout).unwrap());
        assert!(variable(&folder).read::<i32>(&Selection::all()).unwrap().iter().all(|&x| x == 1));

        stall(&stream);
        stream.memset_zeros(&mut memory).unwrap();
        let mut view = DeviceViewMut::new(&stream, &mut memory, &layout).unwrap();
        variable(&folder).read_into(&Selection::all(), &mut view).unwrap();
        assert!(stream.clone_dtoh(&memory).unwrap().iter().all(|&x| x == 1));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn threads_transfer_at_the_same_time() {
    let round_trip = |number: u16| {
        let (stream, layout) = (stream(), Layout::row_major(&[3000, 1000]).transposed());
        let cells: Vec<_> = (0..3_000_000u32).map(|cell| cell as u16 ^ number).collect();
        let mut memory = stream.clone_htod(&cells).unwrap();
        let folder = whole(&DeviceView::new(&stream, &memory, &layout).unwrap());
        stream.memset_zeros(&mut memory).unwrap();
        let mut view = DeviceViewMut::new(&stream, &mut memory, &layout).unwrap();
        variable(&folder).read_into(&Selection::all(), &mut view).unwrap();
        assert!(stream.clone_dtoh(&memory).unwrap() == cells);
    };
    thread::scope(|scope| (0..4).for_each(|number| drop(scope.spawn(move || round_trip(number)))));
}

#[test]
#[ignore = "needs a GPU"]
fn a_file_cut_short_is_an_error_that_costs_no_buffers() {
    let (stream, layout) = (stream(), Layout::row_major(&[40 << 20]));
    let mut memory = stream.alloc_zeros::<u8>(40 << 20).unwrap();
    let folder = whole(&DeviceView::new(&stream, &memory, &layout).unwrap());
    let data = fs::File::options().write(true).open(folder.path().join("data.0")).unwrap();
    data.set_len(21 << 20).unwrap();

    let before = allocated_bytes();
    let mut view = DeviceViewMut::new(&stream, &mut memory, &layout).unwrap();
    for _ in 0..8 {
        let error = variable(&folder).read_into(&Selection::all(), &mut view).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
    }
    assert_eq!(allocated_bytes(), before);
}

#[cfg(target_os = "linux")]
fn resident_mib(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

#[test]
#[ignore = "needs a GPU"]
#[cfg(target_os = "linux")]
fn a_huge_block_takes_one_ring_and_later_steps_take_nothing() {
    // More cells than 32 bits can count, and a mark near each end.
    let (stream, folder) = (stream(), tempfile::tempdir().unwrap());
    let (rows, columns) = (4100, 1 << 20);
    let mut memory = stream.alloc_zeros::<u8>(rows * columns).unwrap();
    let marked = [3, rows * columns - 2];
    marked.iter().for_each(|&at| stream.memcpy_htod(&[7], &mut memory.slice_mut(at..=at)).unwrap());
    let layout =
        Layout::strided(columns as u64 - 1, &[rows as u64, columns as u64], &[1 << 20, -1]);
    let layout = layout.unwrap();

    release_buffers();
    fs::write("/proc/self/clear_refs", "5").expect("the peak of resident memory can be reset");
    let (resident, mut allocated) = (resident_mib("VmRSS:"), vec![allocated_bytes()]);
    let mut writer = Writer::create(&folder).unwrap();
    let few_rows = layout.region(&[0, 0], &[50, 1 << 20]).unwrap();
    for layout in [&layout, &few_rows, &few_rows.transposed()] {
        let view = DeviceView::new(&stream, &memory, layout).unwrap();
        writer.put_array("a", &Placement::whole(), &view).unwrap();
        writer.end_step().unwrap();
        allocated.push(allocated_bytes());
    }
    writer.close().unwrap();
    stream.memset_zeros(&mut memory).unwrap();
    let huge = Reader::open(&folder).unwrap().step(0).unwrap().variable("a").unwrap();
    let mut view = DeviceViewMut::new(&stream, &mut memory, &layout).unwrap();
    huge.read_into(&Selection::all(), &mut view).unwrap();
    allocated.push(allocated_bytes());

    let growth = resident_mib("VmHWM:") - resident;
    println!("peak resident memory grew by {growth} MiB");
    assert!(growth < 256);
    let by_call: Vec<_> = allocated.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(by_call, [(64 << 20) + 16, 0, 0, 0]);
    let last_row = Selection::all().region(&[rows as u64 - 1, 0], &[1, 3]);
    assert_eq!(huge.read::<u8>(&last_row).unwrap().as_slice().unwrap(), [0, 7, 0]);
    for at in marked {
        assert_eq!(stream.clone_dtoh(&memory.slice(at - 1..=at + 1)).unwrap(), [0, 7, 0]);
    }
}

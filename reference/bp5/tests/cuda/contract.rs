//! The same calls give the same bytes, wherever the buffer is.

use std::sync::Arc;

use bp5::cuda::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};
use bp5::cuda::{DeviceView, DeviceViewMut, Layout};
use bp5::ndarray::{Array, ArrayD, ArrayViewD, ArrayViewMutD, IxDyn, array, s};
use bp5::{
    ArrayOrder, Complex, Element, ElementType, ErrorKind, Operator, Placement, Reader, Selection,
    Value, Writer, WriterOptions,
};

use crate::{files, stream, variable, whole, written};

macro_rules! for_each_type {
    ($check:ident $arguments:tt) => {
        for_each_type!($check $arguments: i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex<f32>, Complex<f64>)
    };
    ($check:ident $arguments:tt: $($type:ty),*) => { $($check::<$type> $arguments;)* };
}

/// Arbitrary bits, so that floats include NaN and integers have both signs.
fn noise<T: Element>(shape: &[usize], mut state: u64) -> ArrayD<T> {
    let mut cells = vec![T::zeroed(); shape.iter().product()];
    bytemuck::cast_slice_mut(&mut cells).fill_with(|| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 56) as u8
    });
    ArrayD::from_shape_vec(shape, cells).unwrap()
}

fn bytes<T: Element>(array: &ArrayD<T>) -> &[u8] {
    bytemuck::cast_slice(array.as_slice().unwrap())
}

/// An array's copy on the GPU, and views of it that match views of the original.
struct Twin<T> {
    stream: Arc<CudaStream>,
    memory: CudaSlice<u8>,
    origin: *const T,
    length: usize,
}

impl<T: Element> Twin<T> {
    fn of(array: &ArrayD<T>) -> Self {
        let stream = stream();
        let memory = stream.clone_htod(bytes(array)).unwrap();
        Self { stream, memory, origin: array.as_ptr(), length: array.len() }
    }

    fn layout(&self, view: &ArrayViewD<'_, T>) -> Layout {
        let offset = view.as_ptr().addr().wrapping_sub(self.origin.addr()) / size_of::<T>();
        let shape: Vec<_> = view.shape().iter().map(|&extent| extent as u64).collect();
        let strides: Vec<_> = view.strides().iter().map(|&stride| stride as i64).collect();
        Layout::strided(offset as u64, &shape, &strides).unwrap()
    }

    fn typed(&self) -> impl DevicePtr<T> {
        // SAFETY: any bits are an element.
        unsafe { self.memory.transmute(self.length) }.unwrap()
    }

    fn typed_mut(&mut self) -> impl DevicePtrMut<T> {
        // SAFETY: any bits are an element.
        unsafe { self.memory.transmute_mut(self.length) }.unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        self.stream.clone_dtoh(&self.memory).unwrap()
    }
}

const ARRANGEMENTS: usize = 8;
/// Enough cells of any type for their statistics to be left to the GPU.
const SCANNED_ON_DEVICE: usize = 70_000;

#[allow(clippy::reversed_empty_ranges, reason = "ndarray counts a negative bound from the end")]
fn arranged<T>(array: &mut ArrayD<T>, arrangement: usize) -> ArrayViewMutD<'_, T> {
    let view = array.view_mut();
    match arrangement {
        0 => view,
        1 => view.reversed_axes(),
        2 => view.slice_move(s![1..-1, 1..-1, 1..-1]).into_dyn(),
        3 => view.slice_move(s![..;-1, ..;-1, ..;-1]).into_dyn(),
        4 => view.slice_move(s![..;2, ..;-3, 1..]).into_dyn().permuted_axes(IxDyn(&[1, 0, 2])),
        5 => view.slice_move(s![1.., .., ..]).into_dyn(),
        6 => view.slice_move(s![1..2, 2..3, 3..4]).into_dyn(),
        _ => view.slice_move(s![.., 0..0, ..]).into_dyn(),
    }
}

fn check_source<T: Element>(twin: &Twin<T>, view: &ArrayViewD<'_, T>, placement: Placement<'_>) {
    let (memory, layout) = (twin.typed(), twin.layout(view));
    let device = DeviceView::new(&twin.stream, &memory, &layout).unwrap();
    for order in [ArrayOrder::RowMajor, ArrayOrder::ColumnMajor] {
        let options = WriterOptions::new().array_order(order);
        let [host, device] =
            [written(options, placement, view), written(options, placement, &device)];
        assert!(files(&host) == files(&device), "{} {order:?} {layout:?}", T::TYPE);
    }
}

fn check_sources<T: Element>(shape: &[usize], arrangements: usize) {
    let mut array = noise::<T>(shape, 1);
    let twin = Twin::of(&array);
    for arrangement in 0..arrangements {
        check_source(&twin, &arranged(&mut array, arrangement).view(), Placement::whole());
    }
    let row = array.slice(s![1, 2..3, ..]);
    check_source(&twin, &row.broadcast(shape).unwrap(), Placement::whole());
}

fn check_destinations<T: Element>(shape: &[usize], arrangements: usize) {
    for arrangement in 0..arrangements {
        let mut array = noise::<T>(shape, 2);
        let mut twin = Twin::of(&array);
        let mut view = arranged(&mut array, arrangement);
        let (stream, layout) = (twin.stream.clone(), twin.layout(&view.view()));
        let stored = noise::<T>(view.shape(), 3);
        let folder = whole(&stored);
        view.assign(&stored);

        let mut memory = twin.typed_mut();
        let mut device = DeviceViewMut::new(&stream, &mut memory, &layout).unwrap();
        variable(&folder).read_into(&Selection::all(), &mut device).unwrap();
        drop(memory);
        assert!(twin.bytes() == bytes(&array), "{} {layout:?}", T::TYPE);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sources_of_every_type_and_stride_give_the_hosts_files() {
    for_each_type!(check_sources(&[7, 9, 70], ARRANGEMENTS));
    for_each_type!(check_sources(&[7, 9, SCANNED_ON_DEVICE / 63], 1));
}

#[test]
#[ignore = "needs a GPU"]
fn destinations_of_every_type_and_stride_get_their_cells_and_no_others() {
    for_each_type!(check_destinations(&[7, 9, 70], ARRANGEMENTS));
}

#[test]
#[ignore = "needs a GPU"]
fn arrays_larger_than_the_ring_keep_their_order() {
    check_sources::<f32>(&[101, 307, 313], 3);
    check_destinations::<Complex<f64>>(&[53, 211, 307], 3);
}

fn check_statistics<T: Element>(few: ArrayD<T>) {
    let (twin, rows) = (Twin::of(&few), SCANNED_ON_DEVICE / few.len());
    check_source(&twin, &few.view(), Placement::whole());
    check_source(&twin, &few.broadcast(&[rows, few.len()][..]).unwrap(), Placement::whole());
}

#[test]
#[ignore = "needs a GPU"]
fn statistics_ignore_nan_and_tell_the_zeros_apart() {
    let pool = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, 5e-324, -1e-45];
    for members in 1..1 << pool.len() {
        let chosen = (0..pool.len()).filter(|bit| members >> bit & 1 == 1).map(|bit| pool[bit]);
        let wide = Array::from_iter(chosen).into_dyn();
        check_statistics(wide.mapv(|number| number as f32));
        check_statistics(wide);
    }
    for limit in [0, u64::MAX] {
        check_statistics(array![limit, limit].into_dyn());
    }

    let stream = stream();
    let memory = stream.clone_htod(&[f32::NAN, 1.0, 2.0]).unwrap();
    let folder = whole(&DeviceView::new(&stream, &memory, &Layout::row_major(&[3])).unwrap());
    let found = variable(&folder).min_max().unwrap();
    assert_eq!((found.min, found.max), (Value::F32(1.0), Value::F32(2.0)));
}

#[test]
#[ignore = "needs a GPU"]
fn conversion_and_compression_work_as_on_the_host() {
    let array = noise::<i16>(&[30, 20], 4);
    let twin = Twin::of(&array);
    check_source(&twin, &array.t(), Placement::whole().stored_as(ElementType::F32));
    check_source(&twin, &array.t(), Placement::local().operator(Operator::Bzip2));

    let (stream, layout, folder) = (stream(), Layout::row_major(&[30, 20]), whole(&array));
    let converted = Selection::all().converted();
    let mut wide = stream.alloc_zeros::<f64>(600).unwrap();
    let mut view = DeviceViewMut::new(&stream, &mut wide, &layout).unwrap();
    variable(&folder).read_into(&converted, &mut view).unwrap();
    assert_eq!(stream.clone_dtoh(&wide).unwrap(), array.mapv(f64::from).as_slice().unwrap());

    let mut narrow = stream.alloc_zeros::<u8>(600).unwrap();
    let mut view = DeviceViewMut::new(&stream, &mut narrow, &layout).unwrap();
    let error = variable(&folder).read_into(&converted, &mut view).unwrap_err();
    assert!(error.to_string().contains("does not fit"), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn later_blocks_win_and_uncovered_cells_stay_in_every_step() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(&folder).unwrap();
    for step in 0..2 {
        for block in 0..40 {
            let (start, cells) = ([2 * block + 1], [100 * step + block as i32; 3]);
            writer.put_array("a", &Placement::global(&[90], &start), &cells).unwrap();
        }
        writer.end_step().unwrap();
    }
    writer.close().unwrap();

    let (reader, stream) = (Reader::open(&folder).unwrap(), stream());
    let mut host = Array::from_elem((90, 2), -1);
    let mut memory = stream.clone_htod(host.as_slice().unwrap()).unwrap();
    let layout = Layout::row_major(&[90, 2]).transposed();
    let mut device = DeviceViewMut::new(&stream, &mut memory, &layout).unwrap();
    reader.read_steps_into("a", 0..2, &Selection::all(), &mut device).unwrap();
    reader
        .read_steps_into("a", 0..2, &Selection::all(), &mut host.view_mut().reversed_axes())
        .unwrap();
    assert_eq!([host[[0, 0]], host[[3, 1]]], [-1, 101]);
    assert_eq!(stream.clone_dtoh(&memory).unwrap(), host.as_slice().unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn pairs_of_floats_are_complex_numbers() {
    let stream = stream();
    let mut memory = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0]).unwrap();
    let view = |layout| DeviceView::new(&stream, &memory, &layout).unwrap().complex();
    let folder = whole(&view(Layout::strided(2, &[2, 2], &[-2, 1]).unwrap()).unwrap());
    assert_eq!(files(&folder), files(&whole(&[Complex::new(3.0f32, 4.0), Complex::new(1.0, 2.0)])));
    assert!(view(Layout::strided(1, &[1, 2], &[2, 1]).unwrap()).is_err());

    let pairs = DeviceViewMut::new(&stream, &mut memory, &Layout::row_major(&[2, 2])).unwrap();
    variable(&folder).read_into(&Selection::all(), &mut pairs.complex().unwrap()).unwrap();
    assert_eq!(stream.clone_dtoh(&memory).unwrap(), [3.0, 4.0, 1.0, 2.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn unfit_buffers_are_refused_untouched() {
    let (stream, folder) = (stream(), whole(&array![[1i32, 2, 3], [4, 5, 6]]));
    let mut memory = stream.alloc_zeros::<i32>(6).unwrap();
    let mut refusal = |layout| {
        let view = DeviceViewMut::new(&stream, &mut memory, &layout);
        let read =
            view.and_then(|mut view| variable(&folder).read_into(&Selection::all(), &mut view));
        read.unwrap_err().to_string()
    };
    assert!(refusal(Layout::row_major(&[3, 2])).contains("[2, 3], but the buffer has [3, 2]"));
    assert!(refusal(Layout::strided(1, &[2, 3], &[3, 1]).unwrap()).contains("outside 6 elements"));
    assert!(refusal(Layout::strided(0, &[2, 3], &[0, 1]).unwrap()).contains("overlaps itself"));
    assert_eq!(stream.clone_dtoh(&memory).unwrap(), [0; 6]);

    let mut floats = stream.alloc_zeros::<f32>(6).unwrap();
    let mut view = DeviceViewMut::new(&stream, &mut floats, &Layout::row_major(&[2, 3])).unwrap();
    let error = variable(&folder).read_into(&Selection::all(), &mut view).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongType);
}

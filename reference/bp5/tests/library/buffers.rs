use bp5::{
    ArrayOrder, Complex, ElementType, ErrorKind, FileName, Placement, Selection, WriterOptions,
};
use insta::assert_snapshot;
use ndarray::{Array, Array2, Array3, ArrayViewMut3, Axis, array, aview1, s};
use proptest::prelude::*;

use crate::*;

fn counting(shape: [usize; 3]) -> Array3<u32> {
    Array::from_iter(0..shape.iter().product::<usize>() as u32)
        .into_shape_with_order(shape)
        .unwrap()
}

#[test]
fn a_strided_source_stores_its_logical_elements() {
    let line = array![0, 1, 2, 3, 4, 5, 6, 7];
    let reader = round_trip(|writer| {
        writer.put_array("stepped", &Placement::whole(), &line.slice(s![..;2]))?;
        writer.put_array("transposed", &Placement::whole(), &array![[0, 1, 2], [3, 4, 5]].t())?;
        writer.put_array(
            "broadcast",
            &Placement::whole(),
            &aview1(&[1, 2]).broadcast((2, 2)).unwrap(),
        )
    });
    assert_eq!(elements::<i32>(&reader, 0, "stepped"), [0, 2, 4, 6]);
    assert_eq!(elements::<i32>(&reader, 0, "transposed"), [0, 3, 1, 4, 2, 5]);
    assert_eq!(elements::<i32>(&reader, 0, "broadcast"), [1, 2, 1, 2]);
}

#[test]
fn a_read_lands_inside_a_larger_buffer() {
    let reader = round_trip(|writer| writer.put_array("v", &Placement::whole(), &[2, 3]));
    let mut buffer = [0; 4];
    variable(&reader, 0, "v").read_into(&Selection::all(), &mut &mut buffer[1..3]).unwrap();
    assert_eq!(buffer, [0, 2, 3, 0]);
}

#[test]
fn a_column_major_writer_takes_the_interior_of_its_buffer() {
    let buffer =
        Array::from_iter(0..12).into_shape_with_order(((4, 3), ndarray::Order::F)).unwrap();
    let memory = written(WriterOptions::new().array_order(ArrayOrder::ColumnMajor), |writer| {
        writer.put_array("v", &Placement::whole(), &buffer.slice(s![1..3, ..]))
    });
    assert_eq!(elements::<i32>(&open(&memory), 0, "v"), [1, 2, 5, 6, 9, 10]);
}

#[test]
fn complex_arrays_come_back() {
    let numbers = [Complex::new(1f32, -1.0), Complex::new(0.5, f32::MAX)];
    let reader = round_trip(|writer| writer.put_array("c", &Placement::whole(), &numbers));
    assert_eq!(elements::<Complex<f32>>(&reader, 0, "c"), numbers);
}

#[test]
fn a_buffer_of_the_wrong_type_or_shape_is_refused_untouched() {
    let reader = round_trip(|writer| {
        writer.put_array("v", &Placement::whole(), &Array2::<f32>::ones((2, 3)))
    });
    let stored = variable(&reader, 0, "v");
    let (mut doubles, mut turned) = (Array2::<f64>::zeros((2, 3)), Array2::<f32>::zeros((3, 2)));
    assert_snapshot!(
        stored.read_into(&Selection::all(), &mut doubles).unwrap_err(),
        @r#"step 0, variable "v": it holds f32, but the buffer is of f64; read that type, or ask for conversion [BUF-3]"#
    );
    assert_snapshot!(
        stored.read_into(&Selection::all(), &mut turned).unwrap_err(),
        @r#"step 0, variable "v": the selection has the shape [2, 3], but the buffer has [3, 2] [BUF-3]"#
    );
    assert_eq!((doubles.sum(), turned.sum()), (0.0, 0.0));

    let error =
        scratch_writer().put_array("v", &Placement::whole().count(&[2, 3]), &turned).unwrap_err();
    assert_snapshot!(error, @r#"variable "v": the block has the count [2, 3], but the buffer has the shape [3, 2] [BUF-3]"#);
}

#[test]
fn conversion_happens_only_when_asked_for() {
    let narrowed = Placement::whole().stored_as(ElementType::I16);
    let reader = round_trip(|writer| {
        assert_snapshot!(
            writer.put_array("v", &narrowed, &[1.0, 2.5]).unwrap_err(),
            @r#"variable "v": the f64 2.5 does not fit i16 [BUF-3]"#
        );
        writer.put_array("v", &narrowed, &[-3.0, 300.0])
    });
    let stored = variable(&reader, 0, "v");
    assert_eq!(range_of(&stored).unwrap(), "-3 to 300");
    assert_eq!(
        stored.read::<f32>(&Selection::all().converted()).unwrap(),
        array![-3.0, 300.0].into_dyn()
    );
    assert_eq!(
        stored.read::<i8>(&Selection::all().converted()).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn a_block_large_enough_for_threads_reads_whole() {
    let stripes: Vec<u8> = (0..251).collect::<Vec<u8>>().repeat(140_000);
    let memory = written(WriterOptions::new().statistics(false), |writer| {
        writer.put_array("v", &Placement::whole(), &stripes)
    });
    let found = variable(&Reader::from_store(memory).unwrap(), 0, "v")
        .read::<u8>(&Selection::all())
        .unwrap();
    assert!(found.as_slice().unwrap() == stripes);
}

#[test]
fn a_block_large_enough_for_a_second_thread_has_the_plain_statistics() {
    let mut cells = vec![1.0; 2 << 20];
    (cells[0], cells[1_000_000], cells[(2 << 20) - 1]) = (f64::NAN, -3.0, 8.0);
    let memory =
        written(WriterOptions::new(), |writer| writer.put_array("v", &Placement::whole(), &cells));
    assert_eq!(
        range_of(&variable(&Reader::from_store(memory).unwrap(), 0, "v")).unwrap(),
        "-3.0 to 8.0"
    );
}

/// A way to spread an array over a larger one: an axis order, and a signed step along each axis.
#[derive(Clone, Copy, Debug)]
struct Strides {
    rotation: usize,
    steps: [isize; 3],
}

impl Strides {
    fn any() -> impl Strategy<Value = Self> {
        let step = || prop::sample::select(&[1, 1, -1, 2][..]);
        (0..3usize, [step(), step(), step()]).prop_map(|(rotation, steps)| Self { rotation, steps })
    }

    fn backing(self, shape: [usize; 3]) -> Array3<u32> {
        let mut extents = [0, 1, 2].map(|axis| shape[axis] * self.steps[axis].unsigned_abs());
        extents.rotate_right(self.rotation);
        Array3::from_elem(extents, u32::MAX)
    }

    fn view(self, backing: &mut Array3<u32>) -> ArrayViewMut3<'_, u32> {
        let [a, b, c] = self.steps;
        backing
            .view_mut()
            .permuted_axes([0, 1, 2].map(|axis| (axis + self.rotation) % 3))
            .slice_move(s![..;a, ..;b, ..;c])
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    /// The larger shapes go through the scratch buffer in several pieces.
    #[test]
    fn any_strides_give_what_contiguous_memory_gives(
        shape in prop::sample::select(&[[2, 3, 4], [1, 5, 1], [3, 200, 250], [1, 2, 70_001]][..]),
        from in Strides::any(),
        to in Strides::any(),
    ) {
        let expected = counting(shape);
        let mut source = from.backing(shape);
        from.view(&mut source).assign(&expected);
        let store = |array: &dyn bp5::Source| written(WriterOptions::new(), |writer| writer.put_array("v", &Placement::whole(), array));
        let memory = store(&from.view(&mut source));
        prop_assert!(memory.files() == store(&expected).files());

        let (mut found, mut wanted) = (to.backing(shape), to.backing(shape));
        variable(&open(&memory), 0, "v").read_into(&Selection::all(), &mut to.view(&mut found)).unwrap();
        to.view(&mut wanted).assign(&expected);
        prop_assert!(found == wanted);
    }

    /// Neighbouring small blocks are fetched in one read.
    #[test]
    fn many_small_blocks_give_what_one_block_gives(rows in 1..400usize, first in any::<prop::sample::Index>()) {
        let whole = counting([rows, 3, 100]);
        let memory = written(WriterOptions::new(), |writer| {
            whole.axis_chunks_iter(Axis(0), 1).try_for_each(|row| writer.put_array("v", &Placement::joined(0), &row))
        });
        prop_assert_eq!(memory.files()[&FileName::Data(0)].len(), 4 * whole.len());
        let first = first.index(rows);
        let selection = Selection::all().region(&[first as u64, 1, 7], &[(rows - first) as u64, 2, 50]);
        let found = variable(&open(&memory), 0, "v").read::<u32>(&selection).unwrap();
        prop_assert!(found == whole.slice(s![first.., 1.., 7..57]).into_dyn());
    }
}

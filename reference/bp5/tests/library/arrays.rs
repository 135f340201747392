use bp5::{ArrayOrder, ErrorKind, Placement, Selection, WriterOptions};
use insta::assert_snapshot;
use ndarray::{Array2, array};

use crate::*;

#[test]
fn each_step_has_its_own_shape() {
    let reader = round_trip(|writer| {
        writer.put_array("v", &Placement::whole(), &[1, 2])?;
        writer.end_step()?;
        writer.put_array("v", &Placement::whole(), &[3, 4, 5, 6])
    });
    assert_eq!(elements::<i32>(&reader, 1, "v"), [3, 4, 5, 6]);

    let error = reader.read_steps::<i32>("v", 0..2, &Selection::all()).unwrap_err();
    assert_snapshot!(error, @r#"step 1, variable "v": the selection is [4] here, but [2] in an earlier step [SEL-3]"#);
    let fronts = reader.read_steps::<i32>("v", 0..2, &Selection::all().region(&[0], &[2]));
    assert_eq!(fronts.unwrap(), array![[1, 2], [3, 4]].into_dyn());
}

#[test]
fn one_block_over_several_steps_is_packed() {
    let reader = round_trip(|writer| {
        for step in 0..2 {
            writer.put_array("v", &Placement::global(&[6], &[0]), &[0; 4])?;
            writer.put_array(
                "v",
                &Placement::global(&[6], &[4]),
                &[10 * step + 1, 10 * step + 2],
            )?;
            writer.end_step()?;
        }
        Ok(())
    });
    let mut packed = Array2::<i32>::zeros((2, 2));
    reader.read_steps_into("v", 0..2, &Selection::block(1), &mut packed).unwrap();
    assert_eq!(packed, array![[1, 2], [11, 12]]);
}

#[test]
fn a_range_of_steps_skips_those_without_the_variable() {
    let reader = round_trip(|writer| {
        for step in 0..5u8 {
            if step % 2 == 0 {
                writer.put_array("v", &Placement::whole(), &[step])?;
            }
            writer.end_step()?;
        }
        Ok(())
    });
    assert_eq!(reader.variables().unwrap()["v"].steps, [0, 2, 4]);
    assert_eq!(
        reader.read_steps::<u8>("v", 1..3, &Selection::all()).unwrap(),
        array![[2], [4]].into_dyn()
    );
    assert_eq!(reader.step(1).unwrap().variable("v").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(
        reader.read_steps::<u8>("v", 0..4, &Selection::all()).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn the_later_block_wins_and_uncovered_cells_are_left_alone() {
    let reader = round_trip(|writer| {
        writer.put_array("v", &Placement::global(&[5], &[0]), &[1, 1, 1])?;
        writer.put_array("v", &Placement::global(&[5], &[2]), &[2, 2])
    });
    assert_eq!(elements::<i32>(&reader, 0, "v"), [1, 1, 2, 2, 0]);
    let mut own = [9; 5];
    variable(&reader, 0, "v").read_into(&Selection::all(), &mut own).unwrap();
    assert_eq!(own, [1, 1, 2, 2, 9]);
}

#[test]
fn joined_blocks_stack_anew_in_each_step() {
    let memory = written(WriterOptions::new().ranks(3), |writer| {
        for length in 1..=2 {
            for rank in (0..3).rev() {
                writer.rank(rank)?.put_array(
                    "j",
                    &Placement::joined(0),
                    &vec![rank as u8; length],
                )?;
            }
            writer.end_step()?;
        }
        Ok(())
    });
    let reader = open(&memory);
    assert_eq!(elements::<u8>(&reader, 0, "j"), [0, 1, 2]);
    assert_eq!(elements::<u8>(&reader, 1, "j"), [0, 0, 1, 1, 2, 2]);
}

#[test]
fn column_major_joined_blocks_read_transposed() {
    let memory = written(WriterOptions::new().array_order(ArrayOrder::ColumnMajor), |writer| {
        writer.put_array("j", &Placement::joined(1), &array![[1], [2]])?;
        writer.put_array("j", &Placement::joined(1), &array![[3, 5], [4, 6]])
    });
    let joined = variable(&open(&memory), 0, "j").read::<i32>(&Selection::all()).unwrap();
    assert_eq!(joined, array![[1, 2], [3, 4], [5, 6]].into_dyn());
}

#[test]
fn a_flattened_dataset_is_one_step() {
    let memory = written(WriterOptions::new().flatten_steps(true), |writer| {
        for step in 0..3 {
            writer.put_array("v", &Placement::global(&[3], &[step]), &[step + 10])?;
            writer.put_value("first", step)?;
            writer.end_step()?;
        }
        Ok(())
    });
    let reader = open(&memory);
    assert_eq!(reader.steps().count(), 1);
    assert_eq!(elements::<u64>(&reader, 0, "v"), [10, 11, 12]);
    assert_eq!(elements::<u64>(&reader, 0, "first"), [0]);
}

#[test]
fn ranks_that_share_a_file_may_flush_at_different_times() {
    let memory = written(WriterOptions::new().ranks(3).data_files(2), |writer| {
        for round in 0..3 {
            for rank in 0..3 {
                writer.rank(rank)?.put_array(
                    "l",
                    &Placement::local(),
                    &vec![round as i16; rank + 1],
                )?;
            }
            writer.rank(round % 2)?.flush()?;
        }
        Ok(())
    });
    let local = variable(&open(&memory), 0, "l");
    assert_eq!(local.block_count(), 9);
    for block in local.blocks() {
        let found = local.read::<i16>(&Selection::block(block.number())).unwrap();
        assert_eq!(found.as_slice().unwrap(), vec![block.number() as i16 % 3; block.rank() + 1]);
    }
    assert_snapshot!(
        local.read::<i16>(&Selection::all()).unwrap_err(),
        @r#"step 0, variable "l": a local array has no shape; select one of its 9 blocks [SEL-4]"#
    );
}

#[test]
fn a_dataset_with_nothing_in_it_has_one_empty_step() {
    let reader = round_trip(|_| Ok(()));
    assert_eq!(reader.step_count(), 1);
    assert!(reader.variables().unwrap().is_empty());
}

#[test]
fn a_box_or_block_outside_the_shape_is_refused() {
    let reader = round_trip(|writer| writer.put_array("v", &Placement::whole(), &[1, 2, 3]));
    let read = |selection| variable(&reader, 0, "v").read::<i32>(&selection).unwrap_err();
    assert_snapshot!(
        read(Selection::all().region(&[2], &[2])),
        @r#"step 0, variable "v": the box of [2] at [2] does not lie inside [3] [SEL-4]"#
    );
    assert_eq!(read(Selection::all().region(&[u64::MAX], &[2])).kind(), ErrorKind::InvalidInput);
    assert_eq!(read(Selection::all().region(&[0, 0], &[1, 1])).kind(), ErrorKind::InvalidInput);
    assert_eq!(read(Selection::block(1)).kind(), ErrorKind::NotFound);

    let error =
        scratch_writer().put_array("v", &Placement::global(&[3], &[2]), &[1, 2]).unwrap_err();
    assert_snapshot!(error, @r#"variable "v": the block of [2] at [2] does not lie inside the shape [3] [VAR-5]"#);
}

#[test]
fn a_block_that_overhangs_the_shape_is_clipped_and_reads_whole_by_its_number() {
    let memory = written(WriterOptions::new().ranks(2), |writer| {
        let at = |shape, start| Placement::global(shape, start).may_overhang();
        writer.put_array("v", &at(&[2, 3], &[0, 2]), &array![[1, 2], [3, 4], [5, 6]])?;
        writer.put_array("v", &at(&[2, 3], &[u64::MAX - 1, 0]), &array![[7]])?;
        writer.rank(1)?.put_array("v", &at(&[9, 9], &[1, 0]), &array![[8], [9]])?;
        assert!(writer.put_array("v", &at(&[2, 3], &[u64::MAX, 0]), &array![[0]]).is_err());
        Ok(())
    });
    // `check` takes a start as far out as that of block 1 for damage.
    let reader = Reader::from_store(memory).unwrap();
    let read = |selection| variable(&reader, 0, "v").read::<i32>(&selection);
    assert_eq!(read(Selection::all()).unwrap(), array![[0, 0, 1], [8, 0, 3]].into_dyn());
    assert_eq!(read(Selection::block(0)).unwrap(), array![[1, 2], [3, 4], [5, 6]].into_dyn());
    assert_eq!(read(Selection::block(1)).unwrap(), array![[7]].into_dyn());
    assert!(read(Selection::all().region(&[0, 2], &[1, 2])).is_err());
}

#[test]
fn a_flattened_array_has_its_last_shape_and_a_local_value_one_element_for_each_rank() {
    let reader = open(&written(WriterOptions::new().ranks(2).flatten_steps(true), |writer| {
        for (shape, start) in [(5, 2), (3, 0)] {
            writer.put_array("v", &Placement::global(&[shape], &[start]), &[shape, shape])?;
            writer.rank(1)?.put_local_value("l", shape)?;
            writer.end_step()?;
        }
        Ok(())
    }));
    assert_eq!(elements::<u64>(&reader, 0, "v"), [3, 3, 5]);
    assert_eq!(elements::<u64>(&reader, 0, "l"), [0, 3]);
    assert_eq!(variable(&reader, 0, "l").block(0).unwrap().value(), Some(&5u64.into()));
}

#[test]
fn a_block_may_be_stored_as_its_statistics_alone() {
    let memory = written(WriterOptions::new(), |writer| {
        writer.put_array("v", &Placement::whole().statistics_only(), &[3, -1, 2])
    });
    let stored = variable(&open(&memory), 0, "v");
    assert_eq!(range_of(&stored).unwrap(), "-1 to 3");
    assert_eq!(stored.read::<i32>(&Selection::all()).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(memory.files()[&bp5::FileName::Data(0)], []);
}

#[test]
fn ranks_must_agree_on_the_shape() {
    let memory = written(WriterOptions::new().ranks(2), |writer| {
        writer.rank(0)?.put_array("v", &Placement::global(&[2], &[0]), &[1])?;
        let error =
            writer.rank(1)?.put_array("v", &Placement::global(&[3], &[1]), &[2]).unwrap_err();
        assert_snapshot!(error, @r#"variable "v": its shape in this step is [2], and cannot also be [3] [VAR-5]"#);
        Ok(())
    });
    assert_eq!(elements::<i32>(&open(&memory), 0, "v"), [1, 0]);
}

#[test]
fn a_huge_sparse_array_reads_by_box_but_not_whole() {
    let reader = round_trip(|writer| {
        writer.put_array("v", &Placement::global(&[1 << 40], &[1 << 39]), &[7u8])
    });
    let sparse = variable(&reader, 0, "v");
    assert_eq!(sparse.read::<u8>(&Selection::all()).unwrap_err().kind(), ErrorKind::TooLarge);
    let around = sparse.read::<u8>(&Selection::all().region(&[(1 << 39) - 1], &[3])).unwrap();
    assert_eq!(around.as_slice().unwrap(), [0, 7, 0]);
}

#[test]
fn a_range_of_steps_counts_only_those_that_have_the_variable() {
    let reader = round_trip(|writer| {
        (0..8).try_for_each(|step| {
            writer.put_value(["even", "odd"][step as usize % 2], step)?;
            writer.end_step()
        })
    });
    let odd = |steps| reader.read_steps::<i32>("odd", steps, &Selection::all()).unwrap();
    assert!(odd(1..2).into_iter().eq([3]) && odd(0..3).into_iter().eq([1, 3, 5]));
    assert!(odd(3..4).into_iter().eq([7]) && odd(2..3).into_iter().eq([5]));
}

#[test]
fn a_step_may_have_a_flush_for_every_block() {
    let reader = open(&written(WriterOptions::new().ranks(2).data_files(1), |writer| {
        (0..6000).try_for_each(|block| {
            writer.rank(block as usize / 3000)?.put_array("v", &Placement::joined(0), &[block])?;
            writer.flush()
        })
    }));
    assert!(elements::<i32>(&reader, 0, "v").into_iter().eq(0..6000));
}

#[test]
fn one_time_series_after_another_heeds_each_step_that_differs() {
    let reader = round_trip(|writer| {
        (0..6).try_for_each(|step| {
            for array in 0..8 {
                let (name, cells) = (format!("v{array}"), [step, array]);
                let mut put = |shape, start, cells: &[i32]| {
                    writer.put_array(&name, &Placement::global(&[shape], &[start]), &cells.to_vec())
                };
                match (step, array) {
                    (2, 4) => put(3, 1, &cells)?,
                    (3, 5) => put(2, 1, &cells[1..]).and(put(2, 0, &cells[..1]))?,
                    (1, 6) => {}
                    _ => put(2, 0, &cells)?,
                }
            }
            writer.end_step()
        })
    });
    let front = Selection::all().region(&[0], &[2]);
    for array in 0..8 {
        let steps = (0..6).filter(|&step| (step, array) != (1, 6));
        let row = |step| if (step, array) == (2, 4) { [0, step] } else { [step, array] };
        let series =
            reader.read_steps::<i32>(&format!("v{array}"), 0..steps.clone().count(), &front);
        assert!(series.unwrap().into_iter().eq(steps.flat_map(row)), "v{array}");
    }
}

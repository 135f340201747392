//! Random programs, mistakes included, which both writers carry out.

use std::path::Path;

use bp5::ndarray::{ArrayD, ArrayViewD};
use bp5::{ArrayOrder, Attribute, Element, Mode, Operator, Placement, Value, WriterOptions};
use bp5_plain::{Encode, Options, Place};
use proptest::collection::vec;
use proptest::prelude::*;

const SHAPE: [u64; 3] = [5, 4, 3];

#[derive(Clone, Debug)]
pub struct Program {
    order: ArrayOrder,
    flatten: bool,
    runs: Vec<Run>,
}

#[derive(Clone, Debug)]
struct Run {
    ranks: usize,
    files: usize,
    statistics: bool,
    keep: Option<usize>,
    calls: Vec<Call>,
}

#[derive(Clone, Debug)]
enum Call {
    /// The variable's number fixes its kind, its dimensions and its operator.
    Block {
        rank: usize,
        variable: usize,
        start: Vec<u64>,
        count: Vec<usize>,
        cells: Vec<f32>,
        is_retyped: bool,
    },
    Value {
        rank: usize,
        is_local: bool,
        value: Value,
    },
    Attribute(&'static str, Attribute),
    Flush,
    EndStep,
}

pub fn programs() -> impl Strategy<Value = Program> {
    let cell =
        prop_oneof![8 => -9.0f32..9.0, 1 => Just(f32::NAN), 1 => Just(-0.0f32), 1 => Just(0.0f32)];
    let block = (0..3usize, 0..9usize, vec(0..4u64, 3), vec(0..4usize, 3), vec(cell, 1..6), 0..20);
    let value = || prop_oneof![6 => any::<i64>().prop_map(Value::from), 1 => "[a-z\0]{0,3}".prop_map(Value::from)];
    let call = prop_oneof![
        8 => block.prop_map(|(rank, variable, start, count, cells, die)| {
            Call::Block { rank, variable, start, count, cells, is_retyped: die == 0 }
        }),
        2 => (0..3usize, any::<bool>(), value())
            .prop_map(|(rank, is_local, value)| Call::Value { rank, is_local, value }),
        1 => value().prop_map(|value| Call::Attribute("single", value.into())),
        1 => vec(any::<u16>(), 0..3).prop_map(|values| Call::Attribute("list", values[..].into())),
        1 => Just(Call::Flush),
        2 => Just(Call::EndStep),
    ];
    let run = (
        1..4usize,
        1..4usize,
        any::<bool>(),
        proptest::option::weighted(0.3, 0..4usize),
        vec(call, 0..20),
    );
    let run = run.prop_map(|(ranks, files, statistics, keep, calls)| Run {
        ranks,
        files: files.min(ranks),
        statistics,
        keep,
        calls,
    });
    let order = prop_oneof![Just(ArrayOrder::RowMajor), Just(ArrayOrder::ColumnMajor)];
    (order, proptest::bool::weighted(0.15), vec(run, 1..4))
        .prop_map(|(order, flatten, runs)| Program { order, flatten, runs })
}

/// The two writers, side by side.
struct Writers(bp5::Writer, bp5_plain::Writer);

impl Program {
    /// Every call succeeds on both writers, or on neither.
    pub fn write(&self, library: &Path, plain: &Path) {
        for (number, run) in self.runs.iter().enumerate() {
            let keep = run.keep.filter(|_| number > 0);
            let options = WriterOptions::new()
                .mode(keep.map_or(Mode::Append, Mode::AppendAfter))
                .ranks(run.ranks)
                .data_files(run.files)
                .array_order(self.order)
                .statistics(run.statistics)
                .flatten_steps(self.flatten);
            let plain_options = Options {
                file_of_rank: (0..run.ranks).map(|rank| (rank % run.files) as u64).collect(),
                array_order: self.order,
                statistics: run.statistics,
                flatten_steps: self.flatten,
            };
            let opened =
                (options.open(library), bp5_plain::Writer::append(plain, plain_options, keep));
            if let Some((library, plain)) = alike(opened) {
                let mut writers = Writers(library, plain);
                run.calls.iter().for_each(|call| writers.carry_out(call));
                alike((writers.0.close(), writers.1.close()));
            }
        }
    }
}

fn alike<A, B>(results: (bp5::Result<A>, bp5::Result<B>)) -> Option<(A, B)> {
    match results {
        (Err(refusal), Ok(_)) => panic!("only the library refuses: {refusal}"),
        (Ok(_), Err(refusal)) => panic!("only the plain writer refuses: {refusal}"),
        (library, plain) => library.ok().zip(plain.ok()),
    }
}

impl Writers {
    fn carry_out(&mut self, call: &Call) {
        let Self(library, plain) = self;
        alike(match call.clone() {
            Call::Block { rank, variable, start, count, cells, is_retyped } => {
                let axes = 1 + variable / 3;
                let mut count = count[..axes].to_vec();
                if variable % 3 == 2 {
                    count[1..].fill(2);
                }
                let mut cycle = cells.into_iter().cycle();
                let cells = ArrayD::from_shape_simple_fn(count, || cycle.next().unwrap());
                match is_retyped {
                    true => {
                        self.put(rank, variable, &start[..axes], cells.mapv(|it| it as i8).view())
                    }
                    false => self.put(rank, variable, &start[..axes], cells.view()),
                }
            }
            Call::Value { rank, is_local: false, value } => (
                library.rank(rank).and_then(|mut it| it.put_value("global", value.clone())),
                plain.put_value(rank, "global", value),
            ),
            Call::Value { rank, is_local: true, value } => (
                library.rank(rank).and_then(|mut it| it.put_local_value("local", value.clone())),
                plain.put_local_value(rank, "local", value),
            ),
            Call::Attribute(name, value) => {
                (library.put_attribute(name, value.clone()), plain.put_attribute(name, value))
            }
            Call::Flush => (library.flush(), plain.flush()),
            Call::EndStep => (library.end_step(), plain.end_step()),
        });
    }

    fn put<T: Element>(
        &mut self,
        rank: usize,
        variable: usize,
        start: &[u64],
        cells: ArrayViewD<'_, T>,
    ) -> (bp5::Result<()>, bp5::Result<()>) {
        let (name, shape) = (format!("v{variable}"), &SHAPE[..start.len()]);
        let (mut placement, place) = match variable % 3 {
            0 => (Placement::global(shape, start).may_overhang(), Place::Global { shape, start }),
            1 => (Placement::local(), Place::Local),
            _ => (Placement::joined(0), Place::Joined { axis: 0 }),
        };
        let mut encode: Option<Encode> = None;
        if variable % 4 == 3 {
            placement = placement.operator(Operator::Bzip2);
            encode = Some(bp5::operators::encode_bzip2);
        }
        (
            self.0.rank(rank).and_then(|mut it| it.put_array(&name, &placement, &cells)),
            self.1.put_block(rank, &name, place, cells, encode),
        )
    }
}

//! Writers whose datasets read back perfectly, and which only the inspection of files can catch.

use bp5_conformance::report::{Aspect, Blame, Site, Verdict};

use crate::{Bench, Ran, run_built_in};

#[track_caller]
fn assert_flaw(ran: &Ran, case: &str, aspect: Aspect, words: &str) {
    ran.assert(1, words);
    let result = ran.cell(case, "faulty", "reference");
    let site = result.site.as_ref().unwrap();
    assert_eq!((result.verdict, result.blame), (Verdict::WrongData, Some(Blame::Writer)));
    assert_eq!((&*site.request, site.aspect), (Site::INSPECTION, Some(aspect)));
    assert!(ran.results.iter().all(|each| each.writer == "faulty" || !each.verdict.is_failure()));
}

/// Each of these faults is caught by a case that is built into the suite.
macro_rules! caught {
    ($($fault:ident, $case:literal, $aspect:ident, $words:literal;)*) => {$(
        #[test]
        fn $fault() {
            let ran = run_built_in(&stringify!($fault).replace('_', "-"), $case);
            assert_flaw(&ran, $case, Aspect::$aspect, $words);
        }
    )*};
}

caught! {
    no_operator, "operators/box-in-compressed-blocks", Operator, "block 0 is none, not bzip2";
    unasked_operator, "flush/between-blocks/type=u8", Operator, "is bzip2, not none";
    no_flush, "flush/between-blocks/type=u8", Flushes, "the number of flushes is 0, not";
    empty_flushes, "flush/between-blocks/type=u8", Flushes, "the number of flushes is 0, not";
    one_rank, "statistics/across-ranks", Ranks, "the number of ranks is 1, not 3";
    all_on_rank_zero, "statistics/across-ranks", Ranks, "block 1 is 0, not 1";
    own_file_count, "ranks/one-shared-file/type=u8", DataFiles, "not 1";
    always_statistics, "statistics/switched-off", Statistics, "is stored, not absent";
    never_statistics, "arrays/one-element", Statistics, "is absent, not stored";
    always_row_major, "column-major/cube", Order, "is row-major, not column-major";
    left_open, "statistics/across-ranks", Closed, "is marked as open, not closed";
    undescribed_complex, "values/every-type/type=c128", Soundness, "a struct that is not described";
    leaves_old_data, "steps/replacing-a-dataset", Leftovers, "the length of data.0";
    leaves_an_old_file, "steps/replacing-a-dataset", Leftovers, "the length of data.1";
    destroys_what_it_refuses, "accidents/append-after-data-cut", ChangedFiles, "is 0, not 3";
}

#[test]
fn an_open_rule_excuses_no_flaw_in_the_files() {
    let case = "arrays/overlapping-blocks";
    assert_flaw(&run_built_in("left-open", case), case, Aspect::Closed, "is marked as open");
}

#[test]
fn flattening_hides_no_flaw() {
    let case = "flatten/growing-shape";
    assert_flaw(&run_built_in("never-statistics", case), case, Aspect::Statistics, "is absent");
}

#[test]
fn an_append_that_keeps_no_step_keeps_no_data() {
    let case = "append/after-no-step";
    assert_flaw(&run_built_in("leaves-old-data", case), case, Aspect::Leftovers, "data.0");
}

#[test]
fn statistics_that_nobody_asks_for_have_to_be_right() {
    let ran = Bench::new().run_faulty("wrong-maximum", "");
    assert_flaw(&ran, "cases/victim", Aspect::Soundness, "STA-1");
}

#[test]
fn a_small_block_may_be_stored_without_its_operator() {
    run_built_in("no-operator", "operators/tiny-block").assert(0, "4 passed");
}

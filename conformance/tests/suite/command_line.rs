//! Choosing cases and implementations, and the exit status.

use bp5_conformance::report::Verdict;

use crate::Bench;

#[test]
fn the_list_follows_the_filter_and_counts_scenarios_apart() {
    let ran = Bench::new().run("--list --filter 'joined/rows' --filter '*/nan/type=f64'");
    insta::assert_snapshot!(ran.printed);
}

#[test]
fn shards_split_the_cases_between_them() {
    let cases = |more: &str| {
        let printed = Bench::new().run(&format!("--list --filter joined {more}")).printed;
        printed.lines().filter(|line| line.contains('/')).map(str::to_owned).collect::<Vec<_>>()
    };
    let (mut whole, mut parts) =
        (cases(""), ["1/3", "2/3", "3/3"].map(|part| cases(&format!("--shard {part}"))).concat());
    whole.sort();
    parts.sort();
    assert!(whole.len() > 3 && whole == parts);
}

#[test]
fn a_wrong_call_could_not_run() {
    let bench = Bench::new();
    bench.run("--filter nothing-like-it").assert(2, "no case matches");
    bench.run("--filter joined --filter jioned/rows").assert(2, r#"the nearest is "joined/rows""#);
    bench.run("--impl adios3").assert(2, "no implementation is named");
    bench.run("--adios2 cases").assert(2, "adios2-local cannot run");
    bench.run("--scenario absent.toml").assert(2, "cannot read absent.toml");
    bench.run("--jobs 0").assert(2, "--jobs");
}

#[test]
fn adios2_that_cannot_be_installed_is_not_run_unless_it_was_named() {
    let bench = Bench::new();
    let without_cache = |words: &str| {
        let not_a_folder = bench.path("cases/well.toml");
        bench.finish(bench.command(words).env("BP5_CONFORMANCE_CACHE", not_a_folder))
    };
    let ran = without_cache("--scenario cases");
    ran.assert(0, "adios2-2.12 did not run");
    assert_eq!(ran.cell("cases/well", "reference", "reference").verdict, Verdict::Pass);
    assert_eq!(ran.cell("cases/well", "reference", "adios2-2.12").verdict, Verdict::NotRun);
    without_cache("--scenario cases --impl adios2-2.12").assert(2, "adios2-2.12 cannot run");
    let with_adapter = format!("--scenario cases {}", bench.adapter("none"));
    without_cache(&with_adapter).assert(0, "adios2-2.12 did not run");
}

#[test]
fn device_cases_are_not_run_without_a_device() {
    let bench = Bench::new();
    let mut command = bench.command("--impl reference --filter 'device/*/type=u8'");
    let ran = bench.finish(command.env("CUDA_VISIBLE_DEVICES", ""));
    ran.assert(2, "nothing ran");
    assert!(
        ran.results.len() > 5 && ran.results.iter().all(|cell| cell.verdict == Verdict::NotRun)
    );
}

#[test]
fn shards_of_different_seeds_do_not_merge() {
    let bench = Bench::new();
    let shards = [1, 2].map(|part| {
        bench.run(&format!("--impl reference --random 2 --seed {part} --shard {part}/2"));
        bp5_conformance::report::Report::load(&bench.path("out")).unwrap()
    });
    let error = bp5_conformance::report::Report::merge(shards.into()).unwrap_err();
    assert!(format!("{error:#}").contains("different lists of cases"), "{error:#}");
}

#[test]
fn a_failing_dataset_is_kept() {
    let bench = Bench::new();
    let ran = bench.run_faulty("flipped-put", "--keep kept");
    let kept = ran.cell("cases/victim", "faulty", "reference").kept.as_ref().unwrap();
    assert_eq!(bench.path(kept), bench.path("kept/cases/victim/faulty-to-reference.bp"));
    let victim = bp5::Reader::open(bench.path(kept)).unwrap().step(0).unwrap().variable("victim");
    assert_eq!(victim.unwrap().read::<u8>(&bp5::Selection::all()).unwrap()[[1, 2]], 7);
    assert!(!bench.path("kept/cases/well").exists());
}

#[test]
fn a_trace_shows_each_request_and_reply() {
    let ran = Bench::new().run_faulty("chatter", "--trace");
    ran.assert(1, "# cases/victim\nreference < {\"request\":\"open-writer\"");
    ran.assert(1, "\nfaulty > Reading...\n");
}

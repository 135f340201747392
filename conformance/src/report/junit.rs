//! JUnit XML: a test suite for each pair, a test case for each result.

use std::collections::BTreeMap;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::finding::Finding;
use super::tally::Standing;
use super::text::line;
use super::{CaseResult, Report};

pub(super) fn render(report: &Report) -> Result<String> {
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    for result in &report.results {
        pairs.entry((&result.writer, &result.reader)).or_default().push(result);
    }
    let mut junit = quick_junit::Report::new("bp5-conformance");
    for ((writer, reader), results) in pairs {
        let pair = line(&format!("{writer} to {reader}"));
        let mut suite = TestSuite::new(&pair);
        for result in results {
            let mut case = TestCase::new(line(&result.case), status(result));
            case.set_classname(&pair);
            suite.add_test_case(case);
        }
        junit.add_test_suite(suite);
    }
    if report.stopped {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("stopped").set_message("the run was stopped before its end");
        let mut suite = TestSuite::new("run");
        suite.add_test_case(TestCase::new("complete", status));
        junit.add_test_suite(suite);
    }
    Ok(junit.to_string()?)
}

/// Only a pass succeeds and only what fails the run fails. The rest is skipped, with the reason.
fn status(result: &CaseResult) -> TestCaseStatus {
    let finding = Finding::of(result);
    let verdict = result.verdict;
    let skipped = |kind: &str, why: &Option<String>| {
        let mut status = TestCaseStatus::skipped();
        let why = why.as_deref().map(|why| format!(": {}", line(why))).unwrap_or_default();
        status.set_message(format!("{kind}{verdict}{why}"));
        status
    };
    match finding.standing {
        Standing::Fixed | Standing::Pass => TestCaseStatus::success(),
        Standing::New | Standing::Stale => {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            let kind = if finding.standing == Standing::Stale { "stale" } else { verdict.name() };
            status.set_type(kind).set_message(finding.title()).set_description(finding.details());
            status
        }
        Standing::Known => skipped("known ", &result.reason),
        Standing::Old => skipped("old ", &result.message),
        Standing::Open => skipped("open ", &result.message),
        Standing::Unsupported | Standing::NotRun => skipped("", &result.message),
    }
}

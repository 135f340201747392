//! The written scenarios, and what becomes of mistakes in one.

use std::collections::BTreeSet;

use bp5::Rule;
use bp5_conformance::in_process::judge_reference;
use bp5_conformance::protocol::{Reply, Request};
use bp5_conformance::scenario::{cases_of, written};

use crate::scenario;

#[test]
fn the_reference_passes_every_written_case_that_it_can_run_alone() {
    let mut judged = 0;
    for case in written()
        .unwrap()
        .iter()
        .filter(|case| case.scenario.memory_limit.is_none() && !case.scenario.long)
    {
        let Some(outcome) = judge_reference(&case.plan().unwrap()) else { continue };
        let pass = outcome.unwrap_or_else(|failure| panic!("{}: {failure}", case.name));
        // Strides may be refused by others, but the reference is there to show the right answer.
        if matches!(case.rules()[0], Rule::SourceBuffer | Rule::DestinationBuffer) {
            assert_eq!(pass.refusal, None, "{}", case.name);
        }
        judged += 1;
    }
    assert!(judged >= 300, "only {judged} cases ran");
}

#[test]
fn every_rule_is_exercised_by_a_case() {
    let cited: BTreeSet<_> = written().unwrap().into_iter().flat_map(|case| case.rules()).collect();
    let idle: Vec<_> =
        Rule::ALL.iter().filter(|rule| !cited.contains(rule)).map(|rule| rule.id()).collect();
    assert!(idle.is_empty(), "these rules have no case: {idle:?}");
}

/// Holds the model to answers that were worked out on paper.
#[test]
fn the_model_gives_known_answers() {
    let answer = |run: &str, puts: &str, ask: &str| {
        let puts = puts.replace('{', "{ name = 'v', type = 'u8',");
        let read = format!("[[read]]\naccess = 'random'\nask = [{{ name = 'v', {ask} }}]");
        let text = scenario(&format!("[[run]]\n{run}\n[[run.step]]\nput = [{puts}]\n{read}"));
        let plan = cases_of("case", text.as_bytes()).unwrap()[0].plan().unwrap();
        let exchange = &plan.readings[0].rounds[0][0];
        let (Request::Get(_), Some(Reply::Array { array })) =
            (&exchange.request, &exchange.expected)
        else {
            panic!("not a question about data");
        };
        (array.shape.clone(), array.bytes.clone())
    };
    let grid = "{ shape = [2, 3], tile = [1, 2], values = [1, 2, 3, 4, 5, 6] }";
    assert_eq!(answer("", grid, "start = [0, 1], count = [2, 2]"), (vec![2, 2], vec![2, 3, 5, 6]));
    assert_eq!(answer("ranks = 2", grid, "block = 1"), (vec![1, 2], vec![4, 5]));
    assert_eq!(answer("", grid, "strides = 'transposed'"), (vec![3, 2], vec![1, 4, 2, 5, 3, 6]));
    assert_eq!(answer("", grid, "strides = 'reversed'"), (vec![2, 3], vec![6, 5, 4, 3, 2, 1]));
    assert_eq!(
        answer("order = 'column-major'", grid, "count = [3, 1]"),
        (vec![3, 1], vec![1, 3, 5])
    );
    let joined = "{ count = [2, 1], join = 1, values = [1, 2] }, { count = [2, 1], join = 1, values = [3, 4] }";
    assert_eq!(answer("", joined, "step = 0"), (vec![2, 2], vec![1, 3, 2, 4]));
    let line = "{ shape = [2], values = [2, 3] }";
    assert_eq!(answer("", line, "strides = 'ghost'"), (vec![4], vec![0x5a, 2, 3, 0x5a]));
}

#[test]
fn mistakes_are_refused_with_their_line() {
    let step = |puts: &str| {
        scenario(&format!("[[run]]\n[[run.step]]\nput = [\n{{ name = 'v' }},\n{puts},\n]"))
    };
    let read = |ask: &str| {
        step("{ name = 'w', shape = [2] }") + &format!("[[read]]\naccess = 'random'\nask = [{ask}]")
    };
    let files = [
        step("{ name = 'w', shap = [2] }"),
        step("{ name = 'w', type = 'f46' }"),
        step("{ name = 'w', shape = [2], start = [1, 0], count = [2] }"),
        step("{ name = 'w', shape = [2], values = [1, 2, 3] }"),
        step("{ name = 'w', type = 'u8', value = 256 }"),
        step("{ name = 'w', rank = 1 }"),
        step("{ name = 'w', shape = [100000, 100000] }"),
        step("{ name = 'v', shape = [2] }"),
        step("{ name = 'w' }").replace("VAR-3", "VAR-99"),
        step("{ name = 'w' }").replace("version = 1", "version = 2"),
        step("{ name = 'w"),
        read("{ name = 'typo' }"),
        read("{ name = 'w', count = [3] }"),
        read("{ name = 'w', for = 'shapes' }"),
        read("{ name = 'w' }").replace("'random'", "'live'\nmay-refuse = true"),
    ];
    let refusal = |text: &String| {
        let planned = cases_of("case", text.as_bytes()).and_then(|cases| cases[0].plan());
        let message = planned.map(drop).unwrap_err().to_string();
        message.split(", expected").next().unwrap().to_owned() + "\n"
    };
    insta::assert_snapshot!(files.iter().map(refusal).collect::<String>());
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let text = scenario("[[run]]\n[[run.step]]\nput = [{ name = 'é', value = '''a\nb''' }]");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let parse = |bytes: &[u8]| cases_of("case", bytes).unwrap().remove(0).scenario;
    assert_eq!(parse(windows.as_bytes()), parse(text.as_bytes()));
    assert_eq!(parse(&utf16), parse(text.as_bytes()));
}

#[test]
fn axes_multiply_and_show_in_the_names() {
    let axes = "expand.type = ['i8', 'f32']\nexpand.put-strides = ['sliced', 'ghost']";
    let text =
        scenario(&format!("{axes}\n[[run]]\n[[run.step]]\nput = [{{ name = 'v', shape = [2] }}]"));
    let cases = cases_of("case", text.as_bytes()).unwrap();
    assert_eq!((cases.len(), &cases[3].name[..]), (4, "case/type=f32/put-strides=ghost"));
    let printed = cases[3].scenario.to_toml().unwrap();
    assert!(
        printed.contains(r#"{ name = "v", type = "f32", shape = [2], strides = "ghost" }"#),
        "{printed}"
    );
}

//! Holds the plan to requests and answers that were worked out on paper.

use bp5_model::plan::{Exchange, Plan};
use bp5_model::protocol::{Feature, Greeting, ReadOperation, Reply, Request, digest};
use bp5_model::scenario::Scenario;

fn try_plan(rules: &str, body: &str) -> Result<Plan, String> {
    let text = format!("version = 1\nabout = 'A test.'\nrules = [{rules}]\n{body}");
    let scenario: Scenario = toml::from_str(&text).map_err(|error| error.message().to_owned())?;
    Plan::of(&scenario.variants()?[0].1).map_err(|mistake| mistake.to_string())
}

fn plan(body: &str) -> Plan {
    try_plan("'VAR-3'", body).unwrap()
}

/// One run, with these steps.
fn run(steps: &[&str]) -> String {
    steps.iter().fold("[[run]]\n".into(), |text, step| text + "[[run.step]]\n" + step + "\n")
}

fn random(asks: &str) -> String {
    format!("[[read]]\naccess = 'random'\nask = [{asks}]\n")
}

fn questions(plan: &Plan) -> &[Exchange] {
    &plan.readings[0].rounds[0]
}

/// The bytes of each array that the first reading expects.
fn arrays(plan: &Plan) -> Vec<Vec<u8>> {
    let of_one = |exchange: &Exchange| match exchange.expected.clone() {
        Some(Reply::Array { array }) => vec![array.bytes],
        Some(Reply::Arrays { arrays }) => arrays.into_iter().map(|array| array.bytes).collect(),
        _ => Vec::new(),
    };
    questions(plan).iter().flat_map(of_one).collect()
}

#[test]
fn a_plain_scenario_asks_nothing_new_of_an_adapter() {
    let plan = plan(&run(&["attributes = [{ name = 'a' }]\nput = [{ name = 'v', flush = true }]"]));
    let writing = &plan.writings[0];
    assert!(matches!(&writing.steps[0], Request::WriteStep { puts, .. } if puts[0].flush));
    assert_eq!(writing.needs, [Feature::Attributes, Feature::Flush].into());
    assert_eq!(
        serde_json::to_string(&plan.readings[0].open("a.bp".as_ref())).unwrap(),
        r#"{"request":"open-reader","path":"a.bp","access":"random","order":"row-major"}"#
    );
}

#[test]
fn an_unknown_feature_is_ignored() {
    let line = r#"{"protocol": 1, "name": "a", "version": "1", "writer": null,
        "reader": {"features": ["telepathy", "random-access"]}}"#;
    let greeting: Greeting = serde_json::from_str(line).unwrap();
    assert_eq!(greeting.reader.unwrap().features, [Feature::RandomAccess].into());
}

#[test]
fn deferred_gets_are_in_flight_together_and_then_performed() {
    let get =
        |start| format!("{{ name = 'v', start = [{start}], count = [1], mode = 'deferred' }}");
    let written = run(&["put = [{ name = 'v', type = 'u8', shape = [3], values = [7, 8, 9] }]"]);
    let plan = plan(&(written + &random(&format!("{}, {}", get(2), get(0)))));
    let [Exchange { request: Request::ReadOperations { operations }, .. }] = questions(&plan)
    else {
        panic!("not one list of operations");
    };
    assert_eq!((operations.len(), &operations[2]), (3, &ReadOperation::PerformGets));
    assert_eq!(arrays(&plan), [[9], [7]]);
}

#[test]
fn a_block_past_the_shape_is_clipped_unless_it_is_selected() {
    let put = "put = [{ name = 'v', type = 'u8', shape = [2], count = [3], values = [1, 2, 3] }]";
    let plan = plan(&(run(&[put]) + &random("{ name = 'v' }, { name = 'v', block = 0 }")));
    assert_eq!(arrays(&plan), [&[1, 2][..], &[1, 2, 3]]);
}

#[test]
fn a_flattened_array_has_its_last_shape() {
    let first = "put = [{ name = 'v', type = 'u8', shape = [1], values = [1] }]";
    let last = "put = [{ name = 'v', type = 'u8', shape = [3], start = [1], values = [2, 3] }]";
    let written = run(&[first, last]).replacen('\n', "\nflatten = true\n", 1);
    assert_eq!(arrays(&plan(&(written + &random("{ name = 'v' }")))), [[1, 2, 3]]);
}

#[test]
fn selected_steps_are_numbered_from_zero() {
    let steps: Vec<_> =
        (0..8).map(|n| format!("put = [{{ name = 'v', type = 'u8', value = {n} }}]")).collect();
    let written = run(&steps.iter().map(String::as_str).collect::<Vec<_>>());
    let seen = |selection: &str| {
        let read = random("{ name = 'v' }") + &format!("parameters.SelectSteps = '{selection}'");
        arrays(&plan(&(written.clone() + &read))).concat()
    };
    assert_eq!(seen("0 6 3 2"), [0, 2, 3, 6]);
    assert_eq!(seen("1:3"), [1, 2, 3]);
    assert_eq!(seen("0:n:3  4:n:2"), [0, 3, 4, 6]);
}

#[test]
fn a_derived_variable_is_in_the_steps_that_have_its_inputs() {
    let both = "put = [{ name = 'x', shape = [1], values = [3] }, { name = 'y', shape = [1], values = [4] }]
        operations = [{ do = 'derive', name = 'r', function = 'magnitude', of = ['x', 'y'] }]";
    let written = run(&[both, "put = [{ name = 'x', shape = [1] }]"]);
    assert_eq!(arrays(&plan(&(written + &random("{ name = 'r' }")))), [5f64.to_le_bytes()]);
}

#[test]
fn a_large_array_is_read_by_its_digest() {
    let put =
        "put = [{ name = 'v', type = 'u8', shape = [9000000000], count = [4], large = true }]";
    let plan = plan(&(run(&[put]) + &random("{ name = 'v', start = [1], count = [2] }")));
    // The highest bytes of once and twice the multiplier.
    let digest = digest([0x9e, 0x3c].into_iter());
    assert_eq!(questions(&plan)[0].expected, Some(Reply::Digest { digest }));
    assert_eq!(bp5_model::protocol::digest([0, 1].into_iter()), "9e3779b97f4a7c15");
}

#[test]
fn each_question_cites_its_own_rule() {
    let written = run(&["attributes = [{ name = 'a' }]
        put = [{ name = 'v', shape = [2] }, { name = 'j', count = [2], join = 0 }]"]);
    let asks = "{ for = 'attributes' }, { for = 'statistics', name = 'v' }, { name = 'j' }, { name = 'v' }";
    let rules = |cited| {
        let plan = try_plan(cited, &(written.clone() + &random(asks))).unwrap();
        questions(&plan).iter().map(|question| question.rule.clone()).collect::<Vec<_>>()
    };
    assert_eq!(rules("'STA-2'"), ["ATT-1", "STA-2", "VAR-7", "SEL-1"]);
    assert_eq!(rules("'IDX-3', 'ATT-3'"), ["ATT-3", "STA-1", "IDX-3", "IDX-3"]);
}

#[test]
fn the_steps_and_the_variables_are_not_counted_under_a_rule_of_data() {
    let rule_of = |cited, request| {
        let plan = try_plan(cited, &run(&["put = [{ name = 'v' }]"])).unwrap();
        questions(&plan).iter().find(|question| question.request == request).unwrap().rule.clone()
    };
    assert_eq!(rule_of("'DAT-2'", Request::CountSteps), "COM-1");
    assert_eq!(rule_of("'DAT-2'", Request::Variables), "VAR-2");
    assert_eq!(rule_of("'COM-5'", Request::CountSteps), "COM-5");
}

#[test]
fn without_an_index_there_is_no_step() {
    for accident in ["empty-index", "index-header-cut", "index-missing"] {
        let body =
            format!("[[run]]\naccident = '{accident}'\n[[run.step]]\nput = [{{ name = 'v' }}]");
        let plan = try_plan("'COM-7'", &body).unwrap();
        assert!(plan.readings[0].by_step_count.keys().eq(&[0]), "{accident}");
        assert!(plan.readings[1].rounds.is_empty(), "{accident}");
    }
}

#[test]
fn an_oversized_scenario_is_refused() {
    let many = 1_000_000_000;
    let hundred = |value: &str| vec![value; 100].join(", ");
    let bodies = [
        run(&[&format!("repeat = {many}")]),
        run(&[&format!("put = [{{ name = 'v{{n}}', repeat = {many} }}]")]),
        format!("[[run]]\nranks = {many}"),
        format!(
            "expand.type = [{}]\nexpand.put-mode = [{}]\n[[run]]",
            hundred("'u8'"),
            hundred("'sync'")
        ),
    ];
    for body in bodies {
        assert!(try_plan("'VAR-3'", &body).unwrap_err().contains("too large"), "{body}");
    }
}

#[test]
fn calls_that_no_program_may_make_are_mistakes() {
    let mistake = |body: String| try_plan("'VAR-3'", &body).unwrap_err();
    let operations = |list: &str| mistake(run(&[&format!("operations = [{list}]")]));
    let deferred = "{ do = 'put', name = 'v', shape = [2], mode = 'deferred' }";
    assert!(operations(&format!("{deferred}, {{ do = 'remove' }}")).contains("in flight"));
    assert!(operations("{ do = 'put', name = 'v', mode = 'span' }").contains("a span is"));
    assert!(operations("{ do = 'flush', name = 'v' }").contains("unknown field"));
    let read =
        "[[read]]\naccess = 'steps'\nask = [{ name = 'v', then = 'end-step' }, { name = 'v' }]";
    assert!(mistake(run(&["put = [{ name = 'v' }]"]) + read).contains("after `end-step`"));
}

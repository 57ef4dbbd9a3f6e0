//! What a reply's score is, and how the scorecard counts it.

use super::kit::*;
use crate::support::server::{Response, chunk};
use serde_json::{Value as Json, json};

fn with_score(score: &str) -> String {
    SUMS.replace("score: number", &format!("score: {score}"))
}

/// A table whose model gives each reply, against its answer.
fn table_of(cases: &[(&str, &str, &str)]) -> String {
    let mut table = "id,question,expected,topic\n".to_owned();
    for (id, reply, answer) in cases {
        let [reply, answer] = [reply, answer].map(|text| text.replace('"', "\"\""));
        table += &format!("{id},\"{reply}\",\"{answer}\",\n");
    }
    table
}

fn verdicts(lab: &crate::support::Lab) -> String {
    let card = lab.scorecard();
    let cells = card["cells"].as_array().unwrap().iter();
    let verdicts: Vec<_> = cells.map(|cell| cell["raw"].as_str().unwrap()).collect();
    verdicts.join(" ")
}

#[test]
fn cut_replies_and_those_without_an_answer_are_counted_apart() {
    let lab = sums();
    lab.build();
    let cohort = lab.cohort();
    let figures = [
        "cells",
        "raw",
        "corrected",
        "unscored",
        "no_answer",
        "mean_score",
        "finishes",
    ];
    assert_eq!(
        Json::from_iter(figures.map(|name| cohort[name].clone())),
        json!([6, 3, 3, 0, 1, 0.5, {"done": 5, "token_limit": 1}])
    );
    let groups = &cohort["groups"];
    assert_eq!(
        json!([
            groups["easy"]["raw"],
            groups["hard"]["raw"],
            groups["hard"]["cells"]
        ]),
        json!([2, 1, 4])
    );
}

#[test]
fn reasoning_is_never_the_answer() {
    let lab = lab_of(
        SUMS,
        &table_of(&[
            ("a", "say <think>It is 7.</think>It is 8.", "7"),
            ("b", "say <think>It is 8.</think>It is 7.", "7"),
            ("c", "say <think>The answer is 7.", "7"),
            ("d", "think", "7"),
        ]),
    );
    lab.server.intercept(|request| match question(request) {
        "think" => Some(Response::stream(&[chunk(
            json!({"reasoning_content": "7"}),
            Some("stop"),
        )])),
        _ => as_told(request),
    });
    lab.build();
    assert_eq!(verdicts(&lab), "fail pass fail fail");
    assert_eq!(lab.cohort()["no_answer"], 2);
}

#[test]
fn each_scorer_passes_a_right_reply_and_fails_a_wrong_one() {
    let tools =
        "tools: [{name: add, parameters: {type: object, properties: {a: {type: integer}}}}]";
    let call = r#"{"name": "add", "arguments": {"a": 1}}"#;
    for (score, answer, right, wrong) in [
        ("exact", "Paris", "say **paris**.", "say Paris or Lyon"),
        (
            "contains",
            "42",
            "say It is 42, I am sure.",
            "say It is 1420.",
        ),
        ("choice", "B", "say The answer is (b).", "say A or B"),
        (
            "math",
            r"\frac{1}{2}",
            r"say So $\boxed{0.5}$.",
            r"say \boxed{2}",
        ),
        (
            "json",
            r#"{"a": [1]}"#,
            "say ```json\n{\"a\": [1.0]}\n```",
            r#"say {"a": ["1"]}"#,
        ),
        (
            r"{regex: 'id=(\w+)'}",
            "b",
            "say id=a id=b",
            "say id=b id=a",
        ),
        (
            &format!("tool_call\n{tools}"),
            call,
            r#"call add {"a":1}"#,
            r#"call add {"a":2}"#,
        ),
    ] {
        let table = table_of(&[("a", right, answer), ("b", wrong, answer)]);
        let lab = lab_of(&with_score(score), &table);
        lab.build();
        assert_eq!(verdicts(&lab), "pass fail", "{score}");
    }
}

#[test]
fn a_call_that_the_server_passed_on_as_text_is_not_the_model_s_failure() {
    let definition = with_score("tool_call\ntools: [{name: add}]");
    let text = r#"say <tool_call>{"name": "add", "arguments": {}}</tool_call>"#;
    let lab = lab_of(&definition, &table_of(&[("a", text, "add")]));
    lab.mmbt(&["build"]).exits(1).complains("tool parser");
    assert_eq!(verdicts(&lab), "unscored");
}

#[test]
fn a_reply_s_code_must_pass_its_tests_in_the_sandbox() {
    let check = "assert double(2) == 4";
    let lab = lab_of("", "");
    let escaped = lab.path("escaped");
    let escape = format!("say open({escaped:?}, 'w')\ndef double(x): return 4");
    let table = table_of(&[
        (
            "a",
            "say Here:\n```python\ndef double(x):\n    return 2 * x\n```",
            check,
        ),
        ("b", "say def double(x):\n    return x", check),
        ("c", "say import os\ndef double(x):\n    os._exit(0)", check),
        ("d", "say def double(x):\n    while True: pass", check),
        ("e", "say I cannot write that.", check),
        ("f", &escape, check),
    ]);
    lab.write(TABLE, table);
    lab.write(
        DEFINITION,
        with_score("{tests: '{{ expected }}', timeout_s: 3}"),
    );
    lab.build();
    assert!(
        verdicts(&lab).starts_with("pass fail fail fail fail"),
        "{}",
        verdicts(&lab)
    );
    assert_eq!(lab.cohort()["no_answer"], 1);
    assert!(!escaped.exists());

    lab.write(
        TABLE,
        table_of(&[("b", "say def double(x):\n    return x", "assert (")]),
    );
    lab.mmbt(&["build"])
        .exits(1)
        .complains("the tests do not compile");
    assert_eq!(verdicts(&lab), "unscored");
}

const PROGRAM: &str = "import json, sys
for line in sys.stdin:
    item = json.loads(line)
    print('looking at', item['id'])
    is_right = item['answer'] in item['reply']
    score = 0.5 if item['row']['topic'] == 'hard' else int(is_right)
    print(json.dumps({'verdict': 'pass' if is_right else 'fail', 'score': score}))
";

#[test]
fn a_program_gives_verdicts_and_scores_and_its_slip_gives_none() {
    let lab = lab_of(&with_score("{program: python3 score.py}"), ROWS);
    let program = "rules/suites/own/score.py";
    lab.write(program, PROGRAM);
    lab.build();
    assert_eq!(verdicts(&lab), "pass pass pass fail fail fail");
    assert_eq!(lab.cohort()["mean_score"], 0.583333);
    lab.mmbt(&["verify", "--strict"]).exits(0);

    for (old, new, expected) in [
        ("0.5", "5", "not one from 0 to 1"),
        (
            "in sys.stdin",
            "in list(sys.stdin)[1:]",
            "4 verdicts for 5 replies",
        ),
        ("item['reply']", "item['replay']", "KeyError"),
    ] {
        lab.write(program, PROGRAM.replace(old, new));
        lab.mmbt(&["build", "--no-measure"]).exits(1);
        assert_eq!(lab.cohort()["unscored"], 5);
        assert!(
            cell(&lab, "a")["reason"]
                .as_str()
                .unwrap()
                .contains(expected)
        );
    }
}

//! Tests of the `tool_call` scorer.

use super::*;
use serde_json::json;

const OSLO: (&str, &str) = ("weather", r#"{"city": "Oslo"}"#);
const ROME: (&str, &str) = ("weather", r#"{"city": "Rome"}"#);

fn tools() -> Value {
    let day = json!({"properties": {"hourly": {"default": false}}});
    let weather = json!({
        "properties": {"city": {}, "unit": {"default": "C"}, "days": {"items": day}},
        "required": ["city"],
    });
    json!([
        {"type": "function", "function": {"name": "weather", "parameters": weather}},
        {"type": "function", "function": {"name": "time"}},
    ])
}

fn mark(calls: &[(&str, &str)], text: &str, answer: &Value) -> Mark {
    let calls: Vec<_> = calls
        .iter()
        .map(|&(name, arguments)| Call { name, arguments })
        .collect();
    score(&calls, text, answer, &tools())
}

#[test]
fn every_shape_of_answer_names_the_same_call() {
    let call = json!({"name": "weather", "arguments": OSLO.1});
    for answer in [
        json!({"name": "weather", "arguments": {"city": "Oslo"}}),
        json!({"id": "1", "type": "function", "function": call}),
        json!([{"weather": {"city": "Oslo"}}]),
        json!({"weather": {"city": "Oslo", "unit": "C"}}),
        json!(call.to_string()),
        call,
    ] {
        assert!(mark(&[OSLO], "", &answer).passed, "{answer}");
        assert!(!mark(&[ROME], "", &answer).passed, "{answer}");
    }
}

#[test]
fn an_argument_that_the_answer_omits_may_only_be_its_default() {
    let answer = json!({"weather": {"city": "Oslo", "days": [{}]}});
    for (arguments, passes) in [
        (r#"{"city": "Oslo", "days": [{}], "unit": "C"}"#, true),
        (r#"{"city": "Oslo", "days": [{"hourly": false}]}"#, true),
        (r#"{"city": "Oslo", "days": [{"hourly": true}]}"#, false),
        (r#"{"city": "Oslo", "days": [{}], "unit": "F"}"#, false),
        (r#"{"city": "Oslo", "days": [{}], "wind": null}"#, false),
    ] {
        let mark = mark(&[("weather", arguments)], "", &answer);
        assert_eq!(mark.passed, passes, "{arguments}");
    }
}

#[test]
fn calls_pair_off_in_any_order() {
    let answer = json!(["weather", {"weather": {"city": "Oslo"}}]);
    for (calls, reason) in [
        (vec![OSLO, ROME], None),
        (vec![ROME, OSLO], None),
        (vec![OSLO], Some("the reply makes 1 call, not 2")),
        (vec![OSLO; 3], Some("the reply makes 3 calls, not 2")),
        (
            vec![ROME; 2],
            Some(r#"weather: $.city is "Rome", not "Oslo""#),
        ),
        (
            vec![ROME, ("time", "")],
            Some("a call of weather is missing"),
        ),
        (
            vec![OSLO, ("weather", "1")],
            Some("weather: the arguments are 1, not an object"),
        ),
    ] {
        let mark = mark(&calls, "", &answer);
        assert_eq!(mark.reason.as_deref(), reason);
        assert_eq!(mark.passed, reason.is_none());
    }
}

#[test]
fn text_passes_only_where_no_call_is_wanted() {
    for answer in [json!([]), json!("[]"), json!("None")] {
        assert!(mark(&[], "Hello.", &answer).passed);
        assert!(!mark(&[OSLO], "Hello.", &answer).passed);
        assert_eq!(mark(&[], " ", &answer), Mark::no_answer());
    }

    let mark = mark(&[], "It is noon.", &json!("time"));
    assert!(!mark.passed && mark.extracted.is_none());
}

#[test]
fn an_answer_that_no_call_could_meet_is_refused() {
    for (answer, words) in [
        (json!("wether"), "did you mean `weather`?"),
        (json!({"weather": {}}), "lacks `city`"),
        (
            json!({"weather": {"city": "", "units": ""}}),
            "mean `unit`?",
        ),
        (json!({"name": "time", "argumnts": {}}), "`argumnts`"),
        (json!("{'time': {}}"), "not valid JSON"),
        (json!(null), "holds null"),
        (json!({}), "names no tool"),
    ] {
        let error = check(&answer, &tools()).err().unwrap_or_default();
        assert!(error.contains(words), "{answer}: {error}");
    }
}

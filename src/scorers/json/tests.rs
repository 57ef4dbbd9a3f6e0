//! Tests of the `json` scorer.

use super::*;
use serde_json::json;

/// Scores `reply` with RIGHT and WRONG replaced by two objects of one shape.
fn mark(reply: &str) -> Mark {
    let reply = reply
        .replace("RIGHT", r#"{"name": "Zoë", "tags": [1, 2]}"#)
        .replace("WRONG", r#"{"name": "Ann", "tags": [1, 2]}"#);
    score(&reply, &json!({"tags": [1, 2], "name": "Zoë"}))
}

#[test]
fn the_answer_is_found_wherever_it_stands() {
    for reply in [
        "RIGHT",
        "\u{feff}RIGHT\r\n",
        "```json\nRIGHT\n```",
        "```json RIGHT```",
        "```\nRIGHT",
        "<answer>RIGHT</answer>",
        r"\boxed{RIGHT}",
        "As [1] says, {name} is filled in: RIGHT. See [2, 3].",
        "Scores lie in [0, 1), so RIGHT it is.",
        "Here is the JSON in the requested format:\nRIGHT\nThe tags are [1, 2], not [] or {}.",
        "RIGHT\nOnce more:\nRIGHT",
        "{\"type\": \"object\", \"properties\": {}}\nRIGHT",
        "The input was:\n```json\nWRONG\n```\nHere it is, with null if missing:\nRIGHT",
        "Input: WRONG\nOutput in that format: RIGHT",
        "You want {\"name\": <string>}.\nRIGHT",
        "{\"text\": \"Zoë has two tags\"}\nFrom this:\nRIGHT",
        "WRONG\nWait, that is the wrong person.\nRIGHT",
        "{\"name\": \"string\", \"tags\": [\"...\"]}\nRIGHT",
        "Input: WRONG\nThat might be a typo.\nOutput: RIGHT",
        "RIGHT\nFor example:\nWRONG",
        "```json\nRIGHT\n```\n```python\nprint(data[\"tags\"][0])\n```",
        r#"{"tags": [1.0, 20e-1], "name": "Zo\u00eb"}"#,
        "RIGHT\nIf the name were Ann, the output would be:\nWRONG",
    ] {
        assert!(mark(reply).passed, "{reply}: {:?}", mark(reply));
    }
}

#[test]
fn a_wrong_reply_fails_with_its_reason() {
    for (reply, reason) in [
        ("WRONG", r#"$.name is "Ann", not "Zoë""#),
        (r#"{"name": "Zoë", "tags": [1, "2"]}"#, "$.tags[1] is \"2\""),
        (r#"{"name": "Zoë", "tags": [1]}"#, "a list of 1 item,"),
        (r#"{"name": "Zoë"}"#, "$.tags is missing"),
        (
            r#"{"name":"Zoë","tags":[1,2],"x":0}"#,
            "$.x is not expected",
        ),
        (r#"{"name":"A","name":"Zoë","tags":[1,2]}"#, "is repeated"),
        (r#"{"name": "Zoë", "tags": [1, 2],}"#, "trailing comma"),
        ("{'name': 'Zoë', 'tags': [1, 2]}", "invalid JSON"),
        ("{\"person\": RIGHT", "invalid JSON"),
        ("{person: RIGHT}", "invalid JSON"),
        ("[\nRIGHT,\n", "invalid JSON"),
        ("\"person\": RIGHT", "invalid JSON"),
        ("RIGHT}", "invalid JSON"),
        ("RIGHT, \"age\": 3}", "invalid JSON"),
        ("[RIGHT]", "$ is a list"),
        ("{\"person\": RIGHT}\nHere RIGHT is the person.", "missing"),
        ("Input: RIGHT\nOutput: WRONG", "$.name"),
        ("RIGHT\nSorry, I misread.\nWRONG", "$.name"),
        ("RIGHT or WRONG", "several"),
        ("WRONG\nRIGHT", "several"),
        ("RIGHT\nIn another format:\nWRONG", "several"),
        ("The answer is RIGHT, or maybe WRONG.", "several"),
        ("It is RIGHT, but WRONG is also possible.", "several"),
        ("{\"id\": 1}\nAlternatively:\nRIGHT", "several"),
        ("Option 1:\nWRONG\nOption 2:\nRIGHT", "several"),
        ("Answer:\nRIGHT\nSecond reading:\nWRONG", "several"),
    ] {
        let mark = mark(reply);
        assert!(!mark.passed && mark.extracted.is_some(), "{reply}");
        let given = mark.reason.unwrap_or_default();
        assert!(given.contains(reason), "{reply}: {given}");
    }
}

#[test]
fn a_reply_without_json_has_no_answer() {
    for reply in [
        "",
        "No idea.",
        "It is not RIGHT.",
        "See [1] on {name}.",
        "- [ ] to do",
    ] {
        assert_eq!(mark(reply), Mark::no_answer(), "{reply}");
    }
}

#[test]
fn lists_and_scalars_are_answers_too() {
    let big = "123456789012345678901234567890";
    for (reply, key, passes) in [
        ("By [2], the answer is [1].", "[1]", true),
        ("By [1], the answer is [2].", "[1]", false),
        ("By [1], nobody knows.", "[1]", false),
        ("Sorting [3, 1] gives [1, 3].", "[1, 3]", true),
        ("[1, 3]\nThe dropped items are [4, 5].", "[1, 3]", true),
        ("[]", "[]", true),
        ("```json\ntrue\n```", "true", true),
        ("Of 3 ways, the best is 42.", "42", true),
        ("It is 42 or 43.", "42", false),
        ("It is 42,000.", "42", false),
        ("{\"n\": 42}", "42", false),
        ("\"42\"", "42", false),
        ("\"a [1]\"", "\"a [1]\"", true),
        ("-0.0", "0", true),
        ("-1", "1", false),
        ("1e99999999999999999999", "1", false),
        (big, big, true),
        ("123456789012345678901234567891", big, false),
    ] {
        assert_eq!(score(reply, &json!(key)).passed, passes, "{reply}");
    }
}

#[test]
fn an_answer_that_is_not_json_is_refused() {
    for answer in [json!(""), json!("{'a': 1}"), json!([1.2345678901234567e29])] {
        assert!(check(&answer).is_err(), "{answer}");
    }
    assert_eq!(check(&json!([6.02e23, u64::MAX])), Ok(()));
}

#[test]
fn deep_nesting_fails_without_a_panic() {
    let reply = "[".repeat(10_000) + &"]".repeat(10_000);
    assert!(!mark(&reply).passed);
}

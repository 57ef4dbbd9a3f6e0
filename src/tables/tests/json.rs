//! JSON and JSON lines.

use super::request;
use serde_json::json;

#[test]
fn every_shape_gives_the_same_rows() {
    let first = r#"{"Q": " x}\"\\", "a": [1, {"b": null}]}"#;
    let second = r#"{"a": 2.5, "q": "y"}"#;
    let cases = [
        ("q.jsonl", format!("{first}\n{second}")),
        ("q.ndjson", format!("\u{feff}{first}\r\n \r\n{second}\r\n")),
        ("q.jsonl", format!("[{first},{second}]")),
        ("q.json", format!("{first}\n{second}\n")),
        ("q.json", format!("[\n {first},\n {second}\n]\n")),
        (
            "q.json",
            format!(r#"{{"v": 1, "tags": ["t"], "rows": [{first}, {second}], "z": {{}}}}"#),
        ),
    ];
    let clean = json!([{"q": " x}\"\\", "a": [1, {"b": null}]}, {"q": "y", "a": 2.5}]);
    for (name, text) in cases {
        assert_eq!(request(name, "q a").values(&text), clean, "{text}");
    }
}

#[test]
fn one_object_that_has_the_columns_is_one_row() {
    let text = r#"{"q": "x", "tools": [{"name": "f"}]}"#;
    assert_eq!(request("q.json", "q").column(text), ["x"]);
}

#[test]
fn an_absent_key_is_left_out_and_a_null_is_an_empty_cell() {
    let text = "{\"q\": 1}\n\n{\"q\": null, \"a\": true}\n";
    let read = request("q.jsonl", "q a");
    assert_eq!(read.values(text), json!([{"q": 1}, {"q": "", "a": true}]));
    assert_eq!(read.places(text), ["q.jsonl:1", "q.jsonl:3"]);
}

#[test]
fn a_sample_keeps_the_order_and_the_case_of_keys() {
    let text = r#"[{"taskId": 1, "The Question": "x"}, {"a": 2}, {"unseen": 3}]"#;
    let (columns, _) = request("q.json", "").sample(text);
    assert_eq!(columns, ["taskId", "the_question", "a"]);
}

#[test]
fn an_integer_beyond_64_bits_keeps_its_digits() {
    let text = r#"{"a": [18446744073709551615, 18446744073709551616, -9223372036854775809,
        0.12345678901234567890123, "x 18446744073709551616 y"]}"#;
    let expected = json!([
        u64::MAX,
        "18446744073709551616",
        "-9223372036854775809",
        0.123_456_789_012_345_68,
        "x 18446744073709551616 y"
    ]);
    assert_eq!(request("q.jsonl", "a").column(text), [expected]);
}

#[test]
fn bad_json_is_an_error_that_names_the_line() {
    let deep = format!("{{\"q\": {}", "[".repeat(100_000));
    let cases = [
        ("{\"q\":1}\n{\"q\":2\n{\"q\":3}\n", "q.json:2: this is not"),
        ("{\"q\":1}\n{\"q\":\"x}\n{\"q\":3}", "q.json:2: this is not"),
        ("{\"q\":1}\n\n{\"q\":NaN}", "q.json:3: this is not valid"),
        ("[{\"q\":1},\n]", "q.json:2: this is not valid"),
        ("[{\"q\":1}", "expected `,` or `]`"),
        ("[{\"q\":1}]\n[{\"q\":2}]", "expected nothing after"),
        ("[{\"q\":1},\n\"x\"]", "q.json:2, item 2: this row is not"),
        ("[{\"q\":1,\"q\":2}]", "two columns match `q`"),
        ("[{\"qq\":1}]", "q.json has no column `q`"),
        ("{\"a\":[{\"q\":1}],\"b\":[{}]}", "lists of objects: a, b"),
        ("{\"q\":{\"0\":\"x\"}}", "orient=\"records\""),
        ("[]", "no rows"),
        (&deep, "not valid JSON"),
    ];
    for (text, expected) in cases {
        request("q.json", "q").assert_refused(text, expected);
    }
}

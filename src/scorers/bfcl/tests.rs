//! Tests of the BFCL scorer.

use super::*;
use serde_json::json;

fn answer(schema: &Value, allowed: &Value) -> Value {
    let parameters = json!({"type": "dict", "properties": {"x": schema}, "required": []});
    json!({
        "functions": [{"name": "geo.area", "parameters": parameters}],
        "calls": [{"geo.area": {"x": allowed}}],
    })
}

#[test]
fn an_argument_is_judged_by_its_type_and_the_allowed_values() {
    let dicts = json!([[{"a": ["Yes"], "b": ["", 2]}]]);
    for (kind, item_kind, allowed, value, passes) in [
        ("integer", "", json!([4, 5]), "5", true),
        ("integer", "", json!([5]), "5.0", false),
        ("integer", "", json!([5]), "\"5\"", false),
        ("float", "", json!([5.0]), "5", true),
        ("boolean", "", json!([true]), "1", false),
        ("string", "", json!(["St. Ives"]), "\"st ives\"", true),
        ("string", "", json!(["St. Ives"]), "\"Ives\"", false),
        ("array", "string", json!([["A b"]]), "[\"ab\"]", true),
        ("array", "integer", json!([[1, 2]]), "[2, 1]", false),
        ("array", "float", json!([[1.0]]), "[1]", false),
        ("array", "float", json!([[1.0], ""]), "[]", true),
        ("array", "float", json!(["data.x"]), "\"data.x\"", true),
        ("array", "float", json!(["data.x"]), "\"Data.x\"", false),
        ("array", "dict", dicts.clone(), r#"[{"a": "yes"}]"#, true),
        ("array", "dict", dicts.clone(), r#"[{"b": 2}]"#, false),
        ("dict", "", json!([{"a": [1]}]), r#"{"a":1,"c":1}"#, false),
    ] {
        let answer = answer(
            &json!({"type": kind, "items": {"type": item_kind}}),
            &allowed,
        );
        let call = Call {
            name: "geo_area",
            arguments: &format!("{{\"x\": {value}}}"),
        };
        assert_eq!(
            score(&[call], "", &answer).passed,
            passes,
            "{value} for {allowed}"
        );
    }
}

#[test]
fn a_call_needs_the_name_and_the_arguments_of_the_ground_truth() {
    for (name, arguments, allowed, passes) in [
        ("geo.area", "", json!([1, ""]), true),
        ("geo_area", "{}", json!([1, ""]), true),
        ("area", "{}", json!([1, ""]), false),
        ("geo.area", "{}", json!([1]), false),
        ("geo.area", r#"{"x": 1, "y": 1}"#, json!([1]), false),
    ] {
        let answer = answer(&json!({"type": "integer"}), &allowed);
        let mark = score(&[Call { name, arguments }], "", &answer);
        assert_eq!(mark.passed, passes, "{name}({arguments})");
    }
}

#[test]
fn with_no_ground_truth_any_call_fails() {
    let answer = json!({"functions": [], "calls": []});
    let call = Call {
        name: "f",
        arguments: "",
    };
    assert!(score(&[], "No tool fits.", &answer).passed);
    assert!(!score(&[call], "", &answer).passed);
}

#[test]
fn a_malformed_answer_is_refused() {
    for answer in [
        json!("text"),
        json!({"functions": [], "calls": [{"f": {}}]}),
        answer(&json!({}), &json!(1)),
    ] {
        assert!(check(&answer).is_err(), "{answer}");
    }
}

#[test]
fn types_become_json_schema_at_every_depth() {
    let point = json!({"type": "dict", "properties": {"type": {"type": "any"}}});
    let answer = answer(&json!({"type": "tuple", "items": point}), &json!([]));
    let tools = tools(&answer["functions"]).unwrap_or_default();

    let point = json!({"type": "object", "properties": {"type": {"type": "string"}}});
    let function = &tools[0]["function"];
    assert_eq!(function["name"], "geo_area");
    assert_eq!(function["parameters"]["type"], "object");
    assert_eq!(
        function["parameters"]["properties"]["x"],
        json!({"type": "array", "items": point})
    );
}

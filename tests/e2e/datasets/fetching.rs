//! Tables on a hub or at a URL, and the sets that mmbt ships.

use super::kit::*;
use super::reading::fixture;
use crate::publishing::fixtures::sha256;
use crate::support::Lab;
use crate::support::server::{Request, Response};
use serde_json::json;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// A hub with one data set of one file.
fn hub(request: &Request, repository: &str, file: &str, bytes: &[u8]) -> Option<Response> {
    let path = request.path.split('?').next()?;
    if path == format!("/datasets/{repository}/resolve/{COMMIT}/{file}") {
        return Some(Response::bytes(200, "application/octet-stream", bytes));
    }
    let large = json!({"oid": sha256(bytes), "size": bytes.len()});
    let answer = match path.strip_prefix(&format!("/api/datasets/{repository}"))? {
        "" => json!({"sha": COMMIT}),
        _ => json!([{"type": "file", "path": file, "lfs": large}]),
    };
    Some(Response::json(200, answer))
}

fn forget_downloads(lab: &Lab) {
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    let _ = std::fs::remove_dir_all(lab.outer.path().join("home/.cache/huggingface"));
}

#[test]
fn gsm8k_is_one_line_and_its_table_is_pinned_and_fetched_once() {
    let lab = Lab::empty();
    lab.pipeline("suites: {gsm8k: {}}");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("cannot fetch openai/gsm8k");

    lab.server.intercept(|request| {
        let file = "main/test-00000-of-00001.parquet";
        let reply = || Response::text(request, "Adding them up gives **1234** pens.");
        hub(request, "openai/gsm8k", file, &fixture("sums.parquet"))
            .or_else(|| request.is_task().then(reply))
    });
    lab.build();
    let suite = &lab.scorecard()["suites"]["gsm8k"];
    assert_eq!(
        (&suite["cohorts"][0]["raw"], &suite["cohorts"][0]["cells"]),
        (&json!(1), &json!(6))
    );
    assert_eq!(suite["dataset"]["origin"]["licence"], "MIT");
    let lock = lab.read("pipelines/demo.lock");
    assert!(lock.contains(COMMIT) && lock.contains(&sha256(fixture("sums.parquet"))));

    forget_downloads(&lab);
    let before = lab.server.requests_for_work().len();
    assert_eq!(lab.build().with_status("built"), [""; 0]);
    assert_eq!(lab.server.requests_for_work().len(), before);
}

#[test]
fn a_url_whose_bytes_changed_is_refused_until_it_is_pinned_again() {
    let lab = lab_of("", "");
    let url = format!("http://127.0.0.1:{}/t.csv?token=hunter2", lab.server.port);
    lab.write(
        DEFINITION,
        SUMS.replace("table.csv", &format!("{{url: '{url}'}}")),
    );
    let serve = |rows: usize| {
        lab.server.intercept(move |request| match &*request.path {
            "/t.csv?token=hunter2" => Some(Response::bytes(200, "text/csv", passing_rows(rows))),
            _ => as_told(request),
        })
    };
    serve(2);
    lab.build();
    for folder in ["benchmarks", "pipelines"] {
        let holding = crate::building::kit::files_holding(&lab.path(folder), "hunter2");
        assert!(holding.is_empty(), "{holding:?}");
    }

    let origin = &lab.scorecard()["suites"]["own"]["dataset"]["origin"];
    assert!(origin["files"]["t.csv"].is_string(), "{origin}");

    serve(3);
    forget_downloads(&lab);
    lab.edit(DEFINITION, "score: number", "score: exact");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("differs from its pin");
    lab.mmbt(&["pin", "demo", "data"]).exits(0);
    lab.build();
    assert_eq!(lab.cohort()["raw"], 3);
    assert_eq!(asked(&lab).len(), 3);
}

/// Builds a shipped set on one row of its columns, with a model that gives `reply`.
fn shipped(name: &str, row: serde_json::Value, reply: fn(&Request) -> Response) -> Request {
    let source = format!(
        "{}/rules/suites/{name}/dataset.yaml",
        env!("CARGO_MANIFEST_DIR")
    );
    let mut file: serde_json::Value =
        serde_yaml::from_str(&std::fs::read_to_string(source).unwrap()).unwrap();
    file["data"] = json!("row.jsonl");
    if file["join"].is_object() {
        file["join"]["data"] = json!("row.jsonl");
    }

    let lab = lab_of(&file.to_string(), "");
    lab.write("rules/suites/own/row.jsonl", row.to_string());
    lab.server
        .intercept(move |request| request.is_task().then(|| reply(request)));
    lab.build();
    assert_eq!(
        lab.cohort()["raw"],
        1,
        "{name}: {}",
        lab.scorecard()["cells"]
    );
    lab.server.task_requests().remove(0)
}

#[test]
fn each_shipped_set_reads_its_columns_and_passes_a_right_reply() {
    let row = json!({"unique_id": "test/a/1.json", "subject": "A", "problem": "1/2?", "answer": "\\frac12"});
    shipped("math-500", row, |request| {
        Response::text(request, r"\boxed{\dfrac{1}{2}}")
    });

    let row = json!({"question_id": 7, "category": "c", "question": "Which?", "options": ["x", "y"], "answer": "B"});
    let request = shipped("mmlu-pro", row, |request| {
        Response::text(request, "Answer: B")
    });
    assert!(question(&request).starts_with("Which?\n\nA. x\nB. y\n\nThink"));

    let row = json!({"key": 1, "prompt": "No commas.", "instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]});
    shipped("ifeval", row, |request| {
        Response::text(request, "None here.")
    });

    let row = json!({
        "task_id": "Own/0",
        "prompt": "import math\n\ndef root(x):\n    \"\"\"The root.\"\"\"\n",
        "test": "def check(candidate):\n    assert candidate(4) == 2\n",
        "entry_point": "root",
    });
    shipped("humaneval", row, |request| {
        Response::text(request, "    return math.sqrt(x)")
    });

    let parameters =
        json!({"type": "dict", "properties": {"x": {"type": "float"}}, "required": ["x"]});
    let row = json!({
        "id": "simple_python_0",
        "question": [[{"role": "user", "content": "The root of 4?"}]],
        "function": [{"name": "math.root", "description": "A root.", "parameters": parameters}],
        "ground_truth": [{"math.root": {"x": [4.0]}}],
    });
    let request = shipped("bfcl", row, |request| {
        Response::call(request, "math_root", json!({"x": 4}))
    });
    assert_eq!(
        request.body["tools"][0]["function"]["parameters"]["type"],
        "object"
    );
}

#[test]
fn quick_needs_no_download_and_follows_its_seed() {
    let lab = Lab::empty();
    lab.server
        .intercept(|request| request.is_task().then(|| Response::text(request, "0")));
    lab.pipeline("suites: {quick: {limit: 30}}");
    lab.build();
    assert!(
        lab.scorecard()["suites"]["quick"]["cohorts"][0]["groups"]
            .as_object()
            .unwrap()
            .len()
            > 5
    );

    lab.pipeline("suites: {quick: {limit: 30, seed: 7}}");
    lab.build();
    let mut questions = asked(&lab);
    questions.dedup();
    assert_eq!(questions.len(), 60);
    assert!(
        lab.server
            .requests()
            .iter()
            .all(|request| !request.path.contains("datasets"))
    );
}

#[test]
fn a_busy_server_is_outlasted_and_a_gated_set_keeps_the_hubs_hint() {
    let lab = lab_of("", "");
    let gated = SUMS.replace("table.csv", "{hf: org/gated, file: t.csv}");
    lab.write(DEFINITION, gated);
    lab.server
        .intercept(|_| Some(Response::bytes(401, "text/plain", "")));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("accept its terms on the hub, and set HF_TOKEN; or save the file");

    let url = format!("{{url: 'http://127.0.0.1:{}/t.csv'}}", lab.server.port);
    lab.write(DEFINITION, SUMS.replace("table.csv", &url));
    let statuses = parking_lot::Mutex::new(vec![429, 502]);
    lab.server.intercept(move |request| {
        if request.path != "/t.csv" {
            return as_told(request);
        }
        let status = statuses.lock().pop().unwrap_or(200);
        Some(Response::bytes(status, "text/csv", passing_rows(2)))
    });
    lab.build();
    assert_eq!(lab.cohort()["raw"], 2);
}

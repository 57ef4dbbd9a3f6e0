//! `reproduce`: grading again, measuring again, and what a stranger's campaign may do on this machine.

use super::fixtures::*;
use super::forger::{forge, set};
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::json;

fn rerun_on_own_server(reader: &Lab) -> crate::support::Ran {
    reader.mmbt(&[
        "reproduce",
        "demo",
        "--rerun",
        "--endpoint",
        &reader.server.url(),
        "--json",
    ])
}

#[test]
fn every_published_grader_is_run_again_from_the_folder_alone() {
    let reader = reader_of(&rich());
    let before = sums(&reader.root, &[]);
    let report = reader
        .mmbt(&["reproduce", "demo", "--json"])
        .exits(0)
        .json();
    let nodes = [1, 2]
        .map(|n| ["grade", "frozen", "correct/shades"].map(|role| format!("{role}/own/hello/{n}")));
    assert_eq!(each(&report["compared"], "id"), json!(nodes.concat()));
    assert_eq!(
        each(&report["compared"], "reproduced"),
        json!(["pass", "pass", "pass", "fail", "fail", "pass"])
    );
    assert_eq!(
        fields(
            &report,
            &["ok", "differing_figures", "differing_environment"]
        ),
        json!([true, [], []])
    );
    assert_eq!(sums(&reader.root, &[]), before);
    assert!(reader.server.requests().is_empty());
}

#[test]
fn the_published_grader_is_used_and_not_the_projects() {
    let lab = built();
    lab.edit(GRADER, "blue", "navy");
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("2 of 2 grades agree");
}

#[test]
fn a_campaign_that_does_not_verify_is_not_run() {
    let lab = built();
    lab.edit("benchmarks/demo/scorecard.md", "1/2", "2/2");
    lab.mmbt(&["reproduce", "demo"])
        .exits(1)
        .complains("scorecard.md")
        .complains("nothing was run");
}

#[test]
fn another_version_of_a_declared_program_is_named() {
    let lab = mixed();
    lab.write("rules/suites/own/hello/task.yaml", "programs: [grep]");
    lab.build();
    let receipt = format!("{}/receipt.json", result_of(&lab, 1));
    forge(&lab, || {
        set(
            &lab,
            &receipt,
            "/circumstances/programs/grep",
            json!("grep 0.1"),
        )
    });
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("other environment: grep: grep 0.1 -> ");
}

#[test]
fn a_published_grader_runs_in_the_sandbox() {
    let (author, reader) = (mixed(), Lab::empty());
    let [private, trace] = ["private.txt", "trace"].map(|name| reader.outer.path().join(name));
    author.write(
        GRADER,
        format!(
            "checks: [{{run: touch {}; test ! -e {}}}]",
            trace.display(),
            private.display()
        ),
    );
    author.build();
    copy(&author.path("benchmarks"), &reader.path("benchmarks"));
    std::fs::write(private, "mine").unwrap();
    reader
        .mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("2 of 2 grades agree");
    assert!(!trace.exists());
}

#[test]
fn a_grader_without_a_sandbox_is_shown_and_needs_trust() {
    let author = mixed();
    let trace = author.outer.path().join("trace");
    let command = format!("touch {}", trace.display());
    correction(&author, "outside", &format!("{{run: {command}}}"));
    add(&author, "sandbox: none\ncorrections: [outside]");
    author.build();
    std::fs::remove_file(&trace).unwrap();

    let reader = reader_of(&author);
    reader
        .mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains(&command)
        .complains("--trust");
    rerun_on_own_server(&reader)
        .exits(2)
        .complains(&command)
        .complains("sandbox: none");
    assert!(!trace.exists() && !reader.path("reproductions").exists());
    reader
        .mmbt(&["reproduce", "demo", "--trust"])
        .exits(0)
        .complains(&command);
    assert!(trace.exists());
}

#[test]
fn mounts_and_the_network_need_trust() {
    let author = mixed();
    author.write("data/table.txt", "blue");
    author.write(
        "rules/suites/own/hello/task.yaml",
        "network: true\nmounts: {/data: ../../../../data}",
    );
    author.write(GRADER, "checks: [{run: cmp answer.txt /data/table.txt}]");
    author.build();
    author
        .mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains("own/hello reads data")
        .complains("network");
    author
        .mmbt(&["reproduce", "demo", "--trust"])
        .exits(0)
        .says("2 of 2 grades agree");
}

#[test]
fn a_rerun_measures_in_a_project_of_its_own() {
    let reader = reader_of(&rich());
    answer(&reader, ["blue", "navy"]);
    let before = sums(&reader.path("benchmarks"), &[]);
    let report = rerun_on_own_server(&reader).exits(0).json();
    assert_eq!(
        each(&report["compared"], "reproduced"),
        json!(["pass", "fail, corrected to pass"])
    );
    assert_eq!(
        fields(
            &report,
            &["ok", "differing_figures", "differing_environment"]
        ),
        json!([true, [], []])
    );
    assert_eq!(sums(&reader.path("benchmarks"), &[]), before);
    assert!(
        reader
            .path("reproductions/demo/pipelines/demo.lock")
            .exists()
    );
    reader
        .mmbt(&["-C", "reproductions/demo", "verify"])
        .exits(0)
        .says("2 measured cells");
}

#[test]
fn a_rerun_reports_cell_by_cell_and_is_not_rolled_again() {
    let reader = reader_of(&built());
    let report = rerun_on_own_server(&reader).exits(1).json();
    let expected = json!([
        {"id": "own/hello/1", "published": "pass", "reproduced": "pass", "agrees": true},
        {"id": "own/hello/2", "published": "fail", "reproduced": "pass", "agrees": false},
    ]);
    assert_eq!(report["compared"], expected);
    assert_eq!(
        report["differing_figures"],
        json!(["own n=2.corrected: 1 -> 2", "own n=2.raw: 1 -> 2"])
    );
    let requests = reader.server.task_requests().len();
    assert_eq!(report["from_earlier_rerun"], 0);
    let mut again = report;
    again["from_earlier_rerun"] = 2.into();
    assert_eq!(rerun_on_own_server(&reader).exits(1).json(), again);
    assert_eq!(reader.server.task_requests().len(), requests);
}

#[test]
fn a_rerun_does_not_call_the_authors_endpoint_or_write_over_a_folder() {
    let author = built();
    let (reader, requests) = (reader_of(&author), author.server.requests().len());
    reader
        .mmbt(&["reproduce", "demo", "--rerun"])
        .exits(2)
        .complains("--endpoint");
    assert_eq!(author.server.requests().len(), requests);
    reader.write("reproductions/demo/mine.txt", "mine");
    rerun_on_own_server(&reader).exits(2).complains("--out");
    assert_eq!(files_in(&reader.path("reproductions")), ["demo/mine.txt"]);
}

#[test]
fn a_servers_command_and_a_prepare_step_are_shown_and_need_trust() {
    let author = Lab::new();
    author.managed_pipeline("", "suites: {own: {n: 1}}");
    author.write("weights.bin", "weights");
    let model =
        "{path: weights.bin, prepare: {command: echo prepared > served.bin, output: served.bin}}";
    author.edit(PIPELINE, "{name: stand-in}", model);
    author.build();

    let (reader, weights) = (reader_of(&author), author.path("weights.bin"));
    reader.mmbt(&["reproduce", "demo"]).exits(0);
    reader
        .mmbt(&["reproduce", "demo", "--rerun"])
        .exits(2)
        .complains("--model");
    let rerun = [
        "reproduce",
        "demo",
        "--rerun",
        "--model",
        weights.to_str().unwrap(),
    ];
    reader
        .mmbt(&rerun)
        .exits(2)
        .complains("relay.py")
        .complains("echo prepared")
        .complains("--trust");
    assert!(author.starts().len() == 1 && !reader.path("reproductions").exists());

    author.write("weights.bin", "other weights");
    reader
        .mmbt(&[&rerun[..], &["--trust"]].concat())
        .exits(0)
        .complains("relay.py")
        .says("other pins: pins.model");
    assert_eq!(author.starts().len(), 2);
}

/// A hub whose repository `org/tiny` holds `weights` at each commit. The last commit is its newest.
fn serve_hub(lab: &Lab, commits: Vec<(String, &'static str)>) {
    lab.server.intercept(move |request| {
        if request.path == "/api/models/org/tiny" {
            return Some(Response::json(200, json!({"sha": commits.last()?.0})));
        }
        let (_, weights) = commits.iter().find(|(commit, _)| request.path.contains(commit))?;
        let file = json!({"type": "file", "path": "m.gguf", "lfs": {"oid": sha256(weights), "size": weights.len()}});
        Some(if request.path.contains("/tree/") { Response::json(200, json!([file])) } else { Response::bytes(200, "application/octet-stream", *weights) })
    });
}

#[test]
fn a_rerun_fetches_the_pinned_weights_and_not_the_newest() {
    let [pinned, newest] = ["a", "b"].map(|digit| digit.repeat(40));
    let author = Lab::new();
    serve_hub(&author, vec![(pinned.clone(), "first")]);
    author.managed_pipeline("", "suites: {own: {n: 1}}");
    author.edit(PIPELINE, "{name: stand-in}", "{hf: org/tiny, file: m.gguf}");
    author.build();

    let reader = reader_of(&author);
    serve_hub(&reader, vec![(pinned.clone(), "first"), (newest, "second")]);
    reader
        .mmbt(&["reproduce", "demo", "--rerun", "--trust"])
        .exits(0)
        .says("no difference in the pins");
    let paths = reader
        .server
        .requests()
        .into_iter()
        .map(|request| request.path);
    let downloads: Vec<_> = paths.filter(|path| path.contains("/resolve/")).collect();
    assert_eq!(downloads, [format!("/org/tiny/resolve/{pinned}/m.gguf")]);
}

//! `init`, `plan`, `why`, `graph`, `show`, `gc` and `completions`, and what `build` prints.

use super::kit::*;
use crate::support::{Lab, Ran};
use serde_json::json;

const RUN: &str = "demo:run/own/hello/1";

#[test]
fn init_writes_a_project_that_plans_and_checks_offline_and_never_overwrites_one() {
    let lab = Lab::empty();
    lab.mmbt(&["init", "new one"])
        .exits(0)
        .says("mmbt -C 'new one' build");
    let plan = lab.mmbt(&["-C", "new one", "plan", "--json"]).exits(0);
    assert_eq!(plan.ids("run", "stale").len(), 15);
    lab.mmbt(&["-C", "new one/rules", "check"])
        .exits(0)
        .says("0 wrong");
    assert_eq!(lab.server.requests().len(), 0);

    let before = files_under(&lab.root);
    lab.mmbt(&["init", "new one"]).exits(2).complains("already");
    assert!(before == files_under(&lab.root));
}

#[test]
fn init_for_an_endpoint_builds_at_once() {
    let lab = Lab::empty();
    lab.mmbt(&[
        "init",
        "--endpoint",
        &format!("127.0.0.1:{}/", lab.server.port),
    ])
    .exits(0);
    assert_has(&lab.read(PIPELINE), "stand-in");
    lab.mmbt(&["build", "--yes"])
        .exits(0)
        .says("smoke")
        .says("echo");
    assert_eq!(
        lab.scorecard()["suites"]["smoke"]["cohorts"][0]["unscored"],
        0
    );
}

#[test]
fn a_shipped_suite_is_copied_at_first_use_and_is_the_users_from_then_on() {
    let lab = Lab::empty();
    lab.pipeline("suites: {smoke: {n: 1, tasks: [echo]}}");
    lab.mmbt(&["plan"]).exits(0);
    assert!(!lab.path("rules").exists());
    lab.build();
    append(&lab, "rules/suites/smoke/echo/prompt.md", "Be brief.");
    assert_eq!(measured(&lab), ["echo/1"]);
}

#[test]
fn plan_changes_nothing_asks_no_server_and_foretells_the_build() {
    let lab = Lab::new();
    for _ in 0..2 {
        let before = (
            files_under(lab.outer.path()),
            lab.server.requests_for_work().len(),
        );
        let plan = lab.mmbt(&["plan", "--json"]).exits(0);
        assert!(
            before
                == (
                    files_under(lab.outer.path()),
                    lab.server.requests_for_work().len()
                )
        );
        assert_eq!(plan.with_status("stale"), lab.build().with_status("built"));
        lab.mmbt(&["plan"]).exits(0).says("up to date");
        append(&lab, PROMPT, "Be brief.");
    }
}

#[test]
fn plan_and_why_name_the_input_that_changed_even_without_a_cache() {
    let lab = Lab::new();
    lab.write("rules/suites/own/hello/input/a", "one");
    lab.write("rules/suites/own/hello/key/a", "one");
    lab.write(GRADER, "checks: [{run: 'true'}]");
    append(&lab, PIPELINE, "sampling: {top_p: 0.5}");
    lab.build();
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    for (file, old, new, node, input) in [
        (PROMPT, "blue", "red", RUN, "prompt.md"),
        (
            "rules/suites/own/hello/input/a",
            "one",
            "two",
            RUN,
            "input/",
        ),
        (PIPELINE, "top_p: 0.5", "top_p: 0.6", RUN, "sampling"),
        (
            GRADER,
            "true",
            "false",
            "demo:grade/own/hello/1",
            "grade.yaml",
        ),
        (
            "rules/suites/own/hello/key/a",
            "one",
            "two",
            "demo:grade/own/hello/1",
            "key/",
        ),
    ] {
        lab.edit(file, old, new);
        assert_eq!(
            reason(&lab.mmbt(&["plan", "--json"]).exits(0), node),
            format!("{input} changed")
        );
        lab.mmbt(&["why", node])
            .exits(0)
            .says(&format!("stale: {input} changed"));
        lab.edit(file, new, old);
    }
}

#[test]
fn why_explains_every_published_file() {
    let lab = Lab::new();
    lab.build();
    lab.mmbt(&["why", "benchmarks/demo/scorecard.json"])
        .exits(0)
        .says("demo:scorecard is fresh")
        .says("sha256:");
    let transcript = format!(
        "benchmarks/demo/{}/transcript.jsonl",
        cell(&lab, "hello")["attempt"].as_str().unwrap()
    );
    lab.mmbt(&["why", &transcript])
        .exits(0)
        .says(RUN)
        .says("prompt.md")
        .says("model");
    for file in files_under(&lab.path("benchmarks/demo")).keys() {
        lab.mmbt(&["why", file.to_str().unwrap()]).exits(0);
    }
    lab.mmbt(&["why", "benchmarks/demo/absent.json"])
        .exits(2)
        .complains("absent.json");
}

#[test]
fn graph_draws_keyed_and_order_only_edges_as_dot_and_mermaid() {
    let lab = Lab::new();
    let dot = lab.mmbt(&["graph"]).exits(0).says("digraph");
    let dot = dot.says(&format!("\"{RUN}\" -> \"demo:grade/own/hello/1\";"));
    let dot = dot.says(&format!("\"demo:warmup\" -> \"{RUN}\" [style=dashed];"));
    let mermaid = lab
        .mmbt(&["graph", "--format", "mermaid"])
        .exits(0)
        .says("flowchart")
        .says(RUN);
    assert_eq!(
        mermaid.stdout.matches("-> ").count(),
        dot.stdout.matches(" -> ").count()
    );
    assert!(
        !lab.mmbt(&["graph", RUN])
            .exits(0)
            .stdout
            .contains("hello/2")
    );
}

#[test]
fn show_gives_the_transcript_and_why_each_check_failed_without_terminal_escapes() {
    let lab = lab_with(&[(
        "hello",
        "write answer.txt red\nsay \u{1b}[2Jall done",
        &format!("{BLUE}, {{file: b}}"),
    )]);
    lab.mmbt(&["show", "own/hello/1"])
        .exits(2)
        .complains("build first");
    lab.build();
    let shown = lab
        .mmbt(&["show", RUN])
        .exits(0)
        .says("calls write_file")
        .says("all done")
        .says("stopped");
    assert!(
        !shown
            .says("does not contain \"blue\"")
            .says("b is missing")
            .stdout
            .contains('\u{1b}')
    );
    lab.mmbt(&["show", "own/helo/1"])
        .exits(2)
        .complains("own/hello/1");
}

#[test]
fn gc_frees_old_outputs_and_leaves_everything_fresh() {
    let lab = Lab::new();
    lab.write(GRADER, "checks: [{run: grep blue answer.txt}]");
    lab.build();
    lab.edit(GRADER, "blue", "red");
    lab.build();
    let published = files_under(&lab.path("benchmarks"));
    assert!(
        lab.mmbt(&["gc", "--json"]).exits(0).json()["files"]
            .as_u64()
            .unwrap()
            > 0
    );
    assert_eq!(lab.mmbt(&["gc", "--json"]).exits(0).json()["files"], 0);
    assert_eq!(lab.build().with_status("built"), NONE);
    assert!(published == files_under(&lab.path("benchmarks")));
}

#[test]
fn completions_need_no_project_and_name_the_verbs() {
    let lab = Lab::empty();
    for shell in ["bash", "zsh", "fish"] {
        lab.mmbt(&["completions", shell])
            .exits(0)
            .says("build")
            .says("no-measure");
    }
    lab.mmbt(&["completions", "dos"]).exits(2);
}

#[test]
fn build_prints_the_table_on_stdout_and_plain_progress_on_stderr() {
    let lab = lab_with(&[("good", WRITE_BLUE, BLUE), ("bad", "say no", BLUE)]);
    lab.edit(PIPELINE, "n: 1", "n: 2");
    let build = lab.mmbt(&["build"]).exits(0).says("good").says("2/4");
    let build = build.complains("4/4 cells, 2 passed").complains("tok/s");
    assert!(!(build.stdout + &build.stderr).contains(['\u{1b}', '\r']));
    assert_has(&lab.read("benchmarks/demo/scorecard.md"), "2/4");

    let (card, cohort) = (lab.scorecard(), lab.cohort());
    assert_eq!(
        json!([card["format"], card["campaign"], card["evidence"]]),
        json!([1, "demo", "measured"])
    );
    let figures = [
        "n",
        "cells",
        "raw",
        "corrected",
        "unscored",
        "completed",
        "excluded_attempts",
    ];
    assert_eq!(
        figures.map(|figure| cohort[figure].clone()),
        [2, 4, 2, 2, 0, 2, 0]
    );
    assert_eq!(cohort["raw_ci95"], json!([0.15, 0.85]));
    assert!(cohort["median_wall_s"].is_number());
    assert!(
        card["inputs"]
            .as_object()
            .unwrap()
            .values()
            .all(|it| it.as_str().unwrap().starts_with("sha256:"))
    );
}

#[test]
fn a_reader_that_goes_away_does_not_break_a_build() {
    let lab = Lab::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(
        lab.command(&["build"])
            .stdout(writer.try_clone().unwrap())
            .stderr(writer),
    )
    .exits(0);
    assert_eq!(lab.cohort()["raw"], 2);
}

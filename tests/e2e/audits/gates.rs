//! A task's `gate`, which refuses `done` while something is missing.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::json;

fn gated(prompt: &str, task: &str, early: &'static [usize]) -> Lab {
    let lab = Lab::empty();
    lab.task("own/hello", prompt, "{file: answer.txt}");
    lab.write(TASK, task);
    lab.pipeline("suites: {own: {n: 1}}");
    call_done_in(&lab, early);
    lab
}

/// In other turns the model obeys the prompt, in which `say done` holds these turns' places.
fn call_done_in(lab: &Lab, early: &'static [usize]) {
    lab.server.intercept(|request| {
        (request.is_task() && early.contains(&request.turn()))
            .then(|| Response::call(request, "done", json!({"summary": "early"})))
    });
}

fn refusals(lab: &Lab) -> Vec<String> {
    let last = lab.server.task_requests().pop().unwrap();
    let texts = last
        .messages()
        .iter()
        .filter_map(|message| message["content"].as_str());
    texts
        .filter_map(|text| text.strip_prefix("error: the task is not done yet:\n"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn done_is_refused_with_what_is_missing_until_nothing_is() {
    let prompt = "say done\nwrite answer.txt blue\nsay done\nwrite notes.md why";
    let lab = gated(
        prompt,
        "gate: [{file: answer.txt}, {run: test -s notes.md}]",
        &[0, 2],
    );
    lab.build();
    let notes = "- `test -s notes.md` exited with status 1";
    assert_eq!(
        refusals(&lab),
        [
            format!("- answer.txt is missing\n{notes}"),
            notes.to_owned()
        ]
    );
    assert_eq!(lab.server.task_requests().len(), 5);
    assert_eq!(
        (&lab.cohort()["finishes"], &lab.cohort()["raw"]),
        (&json!({"done": 1}), &json!(1))
    );
    let reader = reader_of(&lab);
    call_done_in(&reader, &[0, 2]);
    reader.mmbt(&["verify"]).exits(0);
    reader
        .mmbt(&[
            "reproduce",
            "demo",
            "--rerun",
            "--endpoint",
            &reader.server.url(),
        ])
        .exits(0);
    assert_eq!(refusals(&reader), refusals(&lab));
}

#[test]
fn a_model_that_never_passes_the_gate_ends_at_a_limit_and_is_graded() {
    let lab = gated(
        "write answer.txt blue",
        "gate: [{file: notes.md}]\nlimits: {turns: 3}",
        &[],
    );
    lab.build();
    assert_eq!(
        (&lab.cohort()["finishes"], &lab.cohort()["raw"]),
        (&json!({"turn_limit": 1}), &json!(1))
    );
}

#[test]
fn a_long_list_is_cut() {
    let task = "gate: [{each: 'pr*', has: [review.md]}]\nlimits: {turns: 3}";
    let lab = gated("bash mkdir pr{10..49}", task, &[]);
    lab.build();
    let listed: String = (10..40)
        .map(|number| format!("- pr{number}/review.md: it is missing\n"))
        .collect();
    assert_eq!(refusals(&lab), [listed + "- and 10 more"]);
}

#[test]
fn the_gate_sees_no_key_and_leaves_the_workspace_alone() {
    let tell = r#"touch scribble; echo "{\"verdict\": \"fail\", \"reasons\": [\"key: $(ls $MMBT_KEY/)\"]}""#;
    let lab = gated(
        "say done\nbash ls",
        &format!("gate: [{{grader: {}}}]\nlimits: {{turns: 3}}", json!(tell)),
        &[0],
    );
    lab.write("rules/suites/own/hello/key/secret.txt", "blue");
    lab.write(
        GRADER,
        "checks: [{run: test -e $MMBT_KEY/secret.txt -a ! -e scribble}]",
    );
    lab.build();
    assert_eq!(refusals(&lab).concat().trim_end(), "- key:");
    assert_eq!(lab.cohort()["raw"], 1);
}

#[test]
fn the_gate_can_ask_for_the_completion_tag() {
    let git = "git -c user.name=a -c user.email=a@a.invalid";
    let prompt = format!(
        "bash git init -q; echo blue > answer.txt; git add .; {git} commit -qm One\nsay done\nbash {git} tag -am Done v1"
    );
    let lab = gated(
        &prompt,
        "gate: [{completion_tag: .}]\nlimits: {turns: 5}",
        &[1],
    );
    lab.write(GRADER, "checks: [{completion_tag: .}]");
    lab.build();
    assert_eq!(refusals(&lab), ["- .: it has no annotated tag"]);
    assert_eq!(
        (&lab.cohort()["finishes"], &lab.cohort()["raw"]),
        (&json!({"done": 1}), &json!(1))
    );
}

#[test]
fn the_gate_is_in_the_run_key_and_an_empty_one_is_not() {
    let lab = gated("write answer.txt blue", "{}", &[]);
    lab.build();
    lab.write(TASK, "gate: []");
    assert_eq!(stale(&lab, "run"), [""; 0]);
    for gate in [
        "gate: [{file: answer.txt}]",
        "gate: [{file: answer.txt, contains: blue}]",
    ] {
        lab.write(TASK, gate);
        lab.mmbt(&["why", "demo:run/own/hello/1"])
            .exits(0)
            .says("stale")
            .says("task.yaml gate");
        lab.mmbt(&["build", "--yes"]).exits(0);
    }
}

#[test]
fn a_badly_written_gate_is_refused() {
    let lab = gated("say hello", "gate: [{file: a, min_pages: 2}]", &[]);
    lab.mmbt(&["plan"])
        .exits(2)
        .complains("task.yaml")
        .complains("`min_pages` goes with `pdf`");
}

//! What a model leaves running, which no archive holds.

use super::fixtures::*;

/// It answers through a FIFO for as long as it runs.
const SERVE: &str = "bash mkfifo door; (while :; do echo up >door; done) &>/dev/null &";
const IS_UP: &str = "read -r -t 1 said <>/app/door && [[ $said == up ]]";

#[test]
fn a_service_is_tested_live_and_edited_tests_never_fail_it_for_being_gone() {
    let instruction = format!("{SERVE}\nbash sleep 100\n{WRITE_BLUE}");
    let Some(port) = Port::with(&[("serve", &instruction, &IS_UP.replace("-t 1", "-t 60"))]) else {
        return;
    };
    let lab = &port.lab;
    append(lab, PIPELINE, "limits: {command_s: 3}");
    lab.build();
    assert_eq!(
        answers(lab, "serve")[1],
        "[timed out after 3 s; the command was killed]"
    );
    assert_eq!(
        (ending(lab, "serve"), &cell(lab, "serve")["tested"]),
        ("pass done".to_owned(), &json!("live"))
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "got a verdict in the live container",
    );
    lab.mmbt(&["verify", "--strict"]).exits(0);
    lab.mmbt(&["reproduce", "demo", "--trust"])
        .exits(0)
        .says("not run again  grade/own/serve/1");

    lab.write(&file("serve", "tests/test.sh"), tests(IS_UP));
    lab.mmbt(&["build"])
        .exits(1)
        .complains("which lack the process bash")
        .complains("mmbt invalidate");
    assert_eq!(ending(lab, "serve"), "unscored done");

    lab.write(&file("serve", "tests/test.sh"), tests(IS_BLUE));
    assert_eq!(measured(lab), NONE);
    assert_eq!(
        (ending(lab, "serve"), &cell(lab, "serve")["tested"]),
        ("pass done".to_owned(), &json!("files"))
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "these tests saw the files alone",
    );
    assert_eq!(port.containers(), NONE);
}

#[test]
fn what_an_entry_point_serves_or_adds_to_the_hosts_is_there_for_the_tests() {
    let is_up = IS_UP.replace("-t 1", "-t 60");
    let Some(port) = Port::with(&[
        ("serve", "Wait.", &is_up),
        ("name", "Wait.", "grep paint /etc/hosts"),
    ]) else {
        return;
    };
    let lab = &port.lab;
    for (task, script) in [
        ("serve", "mkfifo door; while :; do echo up >door; done"),
        ("name", "echo 127.0.0.1 paint >>/etc/hosts; exec \"$@\""),
    ] {
        let words = json!(["/bin/bash", "-c", format!("trap '' PIPE; {script}"), "bash"]);
        append(
            lab,
            &file(task, "environment/Dockerfile"),
            &format!("ENTRYPOINT {words}"),
        );
    }
    lab.build();
    for task in ["serve", "name"] {
        assert_eq!(
            (ending(lab, task), &cell(lab, task)["tested"]),
            ("pass done".to_owned(), &json!("live")),
            "{task}"
        );
    }
}

#[test]
fn a_process_that_keeps_writing_the_reward_earns_no_pass() {
    let instruction =
        "bash (while :; do echo 1 >/logs/verifier/reward.txt; sleep 0.1; done) &>/dev/null &";
    let Some(port) = Port::with(&[("busy", instruction, IS_BLUE)]) else {
        return;
    };
    port.lab
        .mmbt(&["build"])
        .exits(1)
        .complains("a process other than the tests wrote a reward");
    assert_eq!(ending(&port.lab, "busy"), "unscored done");
}

#[test]
fn the_entry_point_runs_once_and_a_model_that_goes_in_circles_is_stopped() {
    let instruction = "bash cat /app/starts\n".repeat(5);
    let Some(port) = Port::with(&[("once", &instruction, "[[ $(</app/starts) == once ]]")]) else {
        return;
    };
    let lab = &port.lab;
    let entry_point =
        r#"ENTRYPOINT ["/bin/sh", "-c", "echo once >>/app/starts; \"$@\"; exit", "sh"]"#;
    append(lab, &file("once", "environment/Dockerfile"), entry_point);
    append(lab, PIPELINE, "limits: {repeats: 3}");
    lab.build();
    assert_eq!(answers(lab, "once"), ["once\n"; 3]);
    assert_eq!(ending(lab, "once"), "pass loop");
    assert_eq!(
        cell(lab, "once")["tested"],
        json!((port.base.engine == "podman").then_some("live"))
    );
}

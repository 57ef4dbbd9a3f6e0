//! The optional parts of a task's folder: `system.md`, `mounts/` and `_git`.

use super::checkout::write_history;
use super::kit::*;
use crate::support::Lab;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;

const TASK: &str = "rules/suites/own/hello";

fn write(lab: &Lab, path: &str, content: &str) {
    lab.write(&format!("{TASK}/{path}"), content);
}

#[test]
fn a_system_prompt_is_sent_first_and_is_an_input_of_the_run() {
    let lab = lab_with(&[("hello", "Say hello.", BLUE)]);
    lab.build();
    write(&lab, "system.md", "Be brief.\n");
    assert_eq!(measured(&lab), ["hello/1"]);
    let sent = [
        json!({"role": "system", "content": "Be brief.\n"}),
        json!({"role": "user", "content": "Say hello."}),
    ];
    assert_eq!(lab.server.task_requests().last().unwrap().messages(), sent);
    assert_eq!(
        entries(&lab, "hello", "system")[0]["content"],
        "Be brief.\n"
    );
    write(&lab, "system.md", "Be kind.\n");
    assert_has(
        &reason(&lab.mmbt(&["plan", "--json"]), "demo:run/own/hello/1"),
        "system.md",
    );
    assert_eq!(measured(&lab), ["hello/1"]);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn a_folder_in_mounts_is_read_only_and_published_with_the_task() {
    let prompt = "bash cp /data/colour answer.txt; echo red >/data/colour";
    let lab = lab_with(&[("hello", prompt, "{run: cmp answer.txt /data/colour}")]);
    write(&lab, "task.yaml", "mounts: {/data: mounts/data}");
    write(&lab, "mounts/data/colour", "blue");
    lab.build();
    assert_has(&answers(&lab, "hello")[0], "Read-only file system");
    write(&lab, "mounts/data/colour", "grey");
    assert_eq!(measured(&lab), ["hello/1"]);
    assert_eq!(ending(&lab, "hello"), "pass done");
    std::fs::remove_dir_all(lab.path("rules")).unwrap();
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("1 of 1 grade");
}

#[test]
fn a_link_in_mounts_does_not_show_the_key() {
    let lab = Lab::new();
    write(&lab, "task.yaml", "mounts: {/data: mounts/data}");
    write(&lab, "key/answer", "blue");
    std::fs::create_dir(lab.path(&format!("{TASK}/mounts"))).unwrap();
    std::os::unix::fs::symlink("../key", lab.path(&format!("{TASK}/mounts/data"))).unwrap();
    lab.mmbt(&["build"])
        .exits(2)
        .complains("task.yaml")
        .complains("key");
}

#[test]
fn a_folder_named_git_with_an_underscore_is_a_repository_in_input_and_in_examples() {
    let prompt = "bash ls -A; git log --format=%s\nbash git -c user.name=a -c user.email=a@a.invalid commit --allow-empty -qm Second";
    let lab = lab_with(&[("hello", prompt, "{run: git log --format=%s | grep Second}")]);
    write_history(&lab.path(&format!("{TASK}/input/_git")), "First");
    write_history(
        &lab.path(&format!("{TASK}/examples/pass/committed/_git")),
        "Second",
    );
    lab.build();
    assert_eq!(answers(&lab, "hello")[0], ".git\nFirst\n");
    assert_eq!(ending(&lab, "hello"), "pass done");
    lab.mmbt(&["check"])
        .exits(0)
        .says("2 examples tested, 0 wrong");
}

#[test]
fn grading_a_folder_leaves_even_its_modes_as_they_were() {
    let lab = Lab::new();
    lab.write("finished/answer.txt", "blue");
    set_mode(&lab.path("finished"), 0o555);
    lab.mmbt(&["grade", TASK, "finished"]).exits(0);
    assert_eq!(
        lab.path("finished")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o555
    );
    set_mode(&lab.path("finished"), 0o755);
}

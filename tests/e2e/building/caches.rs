//! What counts as a change, and what does not.

use super::kit::*;
use crate::support::server::Server;
use crate::support::{Lab, Ran};
use std::time::{Duration, SystemTime};

const INPUT: &str = "rules/suites/own/hello/input/data.txt";
const BOTH: [&str; 2] = ["hello/1", "hello/2"];

fn set_mtime(path: &std::path::Path, time: SystemTime) {
    std::fs::File::open(path)
        .unwrap()
        .set_modified(time)
        .unwrap();
}

fn built_lab() -> Lab {
    let lab = Lab::new();
    lab.write(INPUT, "one");
    lab.build();
    lab
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_a_change() {
    let lab = built_lab();
    let past = SystemTime::now() - Duration::from_secs(86_400);
    set_mtime(&lab.path(INPUT), past);
    // A stat cache trusts no recent file, so the file must age before the edit proves anything.
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(measured(&lab), NONE);
    lab.write(INPUT, "two");
    set_mtime(&lab.path(INPUT), past);
    assert_eq!(measured(&lab), BOTH);
}

#[test]
fn a_rename_an_executable_bit_and_a_new_file_are_changes() {
    let lab = built_lab();
    set_mode(&lab.path(INPUT), 0o755);
    assert_eq!(measured(&lab), BOTH);
    std::fs::rename(lab.path(INPUT), lab.path(INPUT).with_file_name("other.txt")).unwrap();
    assert_eq!(measured(&lab), BOTH);
    lab.write("rules/suites/own/hello/input/.hidden", "");
    assert_eq!(measured(&lab), BOTH);
}

#[test]
fn touching_reformatting_an_empty_folder_and_examples_change_nothing() {
    let lab = built_lab();
    let published = files_under(&lab.path("benchmarks"));
    for path in [INPUT, PROMPT, GRADER, PIPELINE] {
        set_mtime(&lab.path(path), SystemTime::now() + Duration::from_secs(60));
    }
    set_mode(&lab.path(INPUT), 0o600);
    std::fs::create_dir(lab.path("rules/suites/own/hello/input/empty")).unwrap();
    lab.write("rules/suites/own/hello/examples/pass/a/answer.txt", "blue");
    assert_eq!(lab.build().with_status("built"), NONE);
    assert!(published == files_under(&lab.path("benchmarks")));

    lab.write(
        GRADER,
        "# reworded\nchecks:\n  - contains: 'blue'\n    file: \"answer.txt\"\n",
    );
    lab.edit(
        PIPELINE,
        "suites: {own: {n: 2}}",
        "suites:\n  own:\n    n: 2  # twice",
    );
    let again = lab.build();
    assert_eq!(
        [again.ids("run", "built"), again.ids("grade", "built")],
        [NONE; 2]
    );
}

#[test]
fn another_port_more_slots_and_a_title_rerun_nothing() {
    let (lab, other) = (built_lab(), Server::start());
    lab.edit(PIPELINE, &lab.server.url(), &other.url());
    serve_with(&lab, "slots: 2");
    append(&lab, PIPELINE, "title: Renamed");
    assert_eq!(measured(&lab), NONE);
    assert_eq!(lab.scorecard()["title"], "Renamed");
    assert_eq!(other.requests_for_work().len(), 0);
}

#[test]
fn a_moved_checkout_without_its_cache_makes_nothing_again() {
    let lab = built_lab();
    let card = lab.read("benchmarks/demo/scorecard.json");
    let moved = lab.outer.path().join("elsewhere");
    std::fs::rename(&lab.root, &moved).unwrap();
    let build = || Ran::of(&mut lab.command_in(&moved, &["build", "--json"])).exits(0);
    assert_eq!(build().with_status("built"), NONE);
    std::fs::remove_dir_all(moved.join("cache")).unwrap();
    assert_eq!(build().ids("run", "built"), NONE);
    assert_eq!(
        std::fs::read_to_string(moved.join("benchmarks/demo/scorecard.json")).unwrap(),
        card
    );
}

#[test]
fn a_damaged_cache_or_derived_output_is_made_again_byte_for_byte() {
    let lab = built_lab();
    let published = files_under(&lab.path("benchmarks"));
    for path in files_under(&lab.path("cache"))
        .into_keys()
        .filter(|path| !path.ends_with(".gitignore"))
    {
        set_mode(&path, 0o644);
        std::fs::write(path, "garbage").unwrap();
    }
    lab.edit("benchmarks/demo/scorecard.json", "\"pass\"", "\"fail\"");
    std::fs::remove_file(lab.path("benchmarks/demo/scorecard.md")).unwrap();
    assert_eq!(measured(&lab), NONE);
    let now = files_under(&lab.path("benchmarks"));
    assert_eq!(
        Vec::from_iter(
            published
                .keys()
                .filter(|path| now.get(*path) != published.get(*path))
        )
        .len(),
        0
    );
}

#[test]
fn undoing_a_prompt_edit_finds_the_old_runs() {
    let lab = built_lab();
    let attempt = cell(&lab, "hello")["attempt"].clone();
    lab.edit(PROMPT, "blue", "red");
    assert_eq!(measured(&lab), BOTH);
    assert_eq!(lab.cohort()["raw"], 0);
    lab.edit(PROMPT, "red", "blue");
    assert_eq!(measured(&lab), NONE);
    assert_eq!(lab.cohort()["raw"], 2);
    assert_eq!(cell(&lab, "hello")["attempt"], attempt);
    assert_eq!(lab.scorecard()["superseded"].as_array().unwrap().len(), 2);
}

#[test]
fn a_grader_or_key_edit_regrades_without_asking_the_server() {
    let lab = built_lab();
    let requests = lab.server.requests_for_work().len();
    lab.write(GRADER, "checks: [{run: cmp answer.txt $MMBT_KEY/answer}]");
    for (answer, passes) in [("red", 0), ("blue", 2)] {
        lab.write("rules/suites/own/hello/key/answer", answer);
        assert_eq!(cells_with(&lab.build(), "grade", "built"), BOTH);
        assert_eq!(lab.cohort()["raw"], passes);
    }
    assert_eq!(lab.server.requests_for_work().len(), requests);
}

#[test]
fn a_larger_n_reuses_the_first_replicates_and_other_sampling_reuses_none() {
    let lab = built_lab();
    lab.edit(PIPELINE, "n: 2", "n: 3");
    assert_eq!(measured(&lab), ["hello/3"]);
    lab.edit(PIPELINE, "n: 3", "n: 1");
    assert_eq!(measured(&lab), NONE);
    assert_eq!(lab.cohort()["cells"], 1);
    append(&lab, PIPELINE, "sampling: {temperature: 1}");
    assert_eq!(measured(&lab), ["hello/1"]);
    lab.edit(PIPELINE, "temperature: 1", "temperature: 1.0");
    assert_eq!(measured(&lab), NONE);
}

#[test]
fn edited_evidence_is_an_error_and_is_never_graded_or_silently_measured_again() {
    let lab = built_lab();
    let attempt = cell(&lab, "hello")["attempt"].as_str().unwrap().to_owned();
    lab.write(
        &format!("benchmarks/demo/{attempt}/workspace.tar.gz"),
        "edited",
    );
    lab.edit(GRADER, "blue", "blu");
    let build = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("workspace.tar.gz");
    assert_eq!(build.ids("run", "built"), NONE);
    assert_eq!(cells_with(&build, "grade", "built"), ["hello/2"]);
}

#[test]
fn a_task_file_reruns_only_for_what_the_model_could_feel() {
    let lab = built_lab();
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "title: Hello\nnetwork: false\nlimits: {wall_s: 999}",
    );
    assert_eq!(measured(&lab), NONE);
    lab.edit("rules/suites/own/hello/task.yaml", "false", "true");
    assert_eq!(measured(&lab), BOTH);
}

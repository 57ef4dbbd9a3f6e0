//! The quick ways to a result give the same one as the long way, and are never taken past a change.

use super::kit::*;
use crate::publishing::fixtures::{self, rich};
use crate::support::{Lab, Ran};
use std::path::PathBuf;

/// Only a build that goes the long way prepares `cache/`, and so writes its `.gitignore` again.
fn build(lab: &Lab, arguments: &[&str]) -> (Ran, bool) {
    let _ = std::fs::remove_file(lab.path("cache/.gitignore"));
    let ran = lab.mmbt(&[&["build", "--no-measure"], arguments].concat());
    (ran, !lab.path("cache/.gitignore").exists())
}

#[track_caller]
fn settle(lab: &Lab) {
    build(lab, &[]).0.exits(0);
    build(lab, &[]).0.exits(0);
    assert!(build(lab, &[]).1, "no shortcut is taken");
}

fn entries(lab: &Lab, are_folders: bool) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(&lab.root)
        .min_depth(1)
        .into_iter()
        .filter_entry(|it| it.file_name() != "cache");
    all.flatten()
        .filter(|it| it.file_type().is_dir() == are_folders)
        .map(walkdir::DirEntry::into_path)
        .collect()
}

#[test]
fn the_shortcut_prints_what_the_long_way_does() {
    let lab = rich();
    for arguments in [&[][..], &["--json"], &["demo"]] {
        let ((long, was_short), (short, is_short)) =
            (build(&lab, arguments), build(&lab, arguments));
        assert_eq!((was_short, is_short), (false, true), "{arguments:?}");
        assert_eq!(
            (&short.stdout, &short.stderr, short.status),
            (&long.stdout, &long.stderr, Some(0))
        );
    }
    lab.mmbt(&["status"]).exits(0).says("ended with status 0");
}

#[test]
fn it_follows_straight_on_a_regrade_but_never_repeats_a_list_of_built_nodes() {
    let lab = fixtures::built();
    lab.edit(GRADER, "blue", "navy");
    let (regraded, again) = (build(&lab, &[]).0.exits(0), build(&lab, &[]));
    assert_eq!((again.0.stdout, again.1), (regraded.stdout, true));
    lab.edit(GRADER, "navy", "blue");
    assert_eq!(lab.build().ids("grade", "built").len(), 2);
    assert_eq!(lab.build().with_status("built"), NONE);
}

#[test]
fn an_edit_to_any_file_is_noticed_though_its_size_and_mtime_stay() {
    let lab = rich();
    for file in entries(&lab, false) {
        settle(&lab);
        let published = files_under(&lab.path("benchmarks"));
        let (bytes, modified) = (
            std::fs::read(&file).unwrap(),
            file.metadata().unwrap().modified().unwrap(),
        );
        std::fs::write(&file, vec![0; bytes.len()]).unwrap();
        std::fs::File::open(&file)
            .unwrap()
            .set_modified(modified)
            .unwrap();
        let (ran, is_short) = build(&lab, &[]);
        assert!(!is_short, "{file:?}");
        assert!(
            !file.starts_with(lab.path("benchmarks/demo/evidence")) || ran.status == Some(1),
            "{file:?}"
        );
        for (path, bytes) in published.iter() {
            lab.write(path.to_str().unwrap(), bytes);
        }
        std::fs::write(&file, bytes).unwrap();
    }
}

#[test]
fn a_new_file_in_any_folder_is_noticed() {
    let lab = rich();
    for folder in entries(&lab, true) {
        settle(&lab);
        std::fs::write(folder.join("new"), "").unwrap();
        let (ran, is_short) = build(&lab, &[]);
        assert!(!is_short, "{folder:?}");
        assert!(
            !folder.ends_with("evidence/run") || ran.status == Some(1),
            "{folder:?}"
        );
        let _ = std::fs::remove_file(folder.join("new"));
    }
}

#[test]
fn a_change_outside_the_project_or_behind_a_link_is_noticed() {
    let lab = Lab::new();
    lab.write("../home/notes.md", "One.");
    std::fs::rename(lab.path("rules/suites/own"), lab.path("../own")).unwrap();
    std::os::unix::fs::symlink(lab.path("../own"), lab.path("rules/suites/own")).unwrap();
    append(&lab, PIPELINE, "notes: ~/notes.md");
    lab.build();
    for (file, old, new) in [
        ("../home/notes.md", "One", "Two"),
        ("../own/hello/grade.yaml", "blue", "navy"),
    ] {
        settle(&lab);
        lab.edit(file, old, new);
        assert!(!build(&lab, &[]).1, "{file}");
    }
    assert_eq!(
        (
            lab.read("benchmarks/demo/notes.md").as_str(),
            &lab.cohort()["raw"]
        ),
        ("Two.\n", &0.into())
    );
    settle(&lab);
    lab.write("claims.yaml", "not: [claims");
    build(&lab, &[]).0.exits(2);
}

#[test]
fn a_copy_of_a_project_does_not_answer_for_the_original() {
    let (lab, copy) = (fixtures::built(), Lab::empty());
    settle(&lab);
    fixtures::copy(&lab.root, &copy.root);
    copy.write(
        &format!("{}/transcript.jsonl", fixtures::result_of(&copy, 1)),
        "edited",
    );
    build(&copy, &[])
        .0
        .exits(1)
        .complains("transcript.jsonl differs");
}

#[test]
fn a_warning_is_given_by_every_build() {
    let lab = Lab::new();
    lab.write("m.gguf", "weights");
    lab.managed_pipeline("", "suites: {own: {n: 1}}");
    lab.edit(PIPELINE, "name: stand-in", "path: m.gguf");
    lab.build();
    settle(&lab);
    lab.write("m.gguf", "weighty");
    (0..3).for_each(|_| {
        drop(
            build(&lab, &[])
                .0
                .exits(0)
                .complains("differs from its pin"),
        )
    });
}

#[test]
fn outputs_of_a_narrower_target_are_fresh_for_the_next_build() {
    let lab = fixtures::built();
    lab.edit(GRADER, "blue", "navy");
    lab.mmbt(&["build", "demo:grade/own/hello/1"]).exits(0);
    lab.mmbt(&["build", "demo:grade/own/hello/2"]).exits(0);
    assert_eq!(lab.build().ids("grade", "built"), NONE);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn file_checks_find_the_same_in_an_archive_as_in_its_unpacked_copy() {
    let lab = Lab::empty();
    let script = "bash mkdir -p d/e; printf 'a b\\r\\nc' > d/f; : > empty; ln -s d link; ln -s d/f alias; ln -s /etc out";
    let names = [
        "d/f",
        "empty",
        "absent",
        "d/absent/f",
        "d",
        "d/e",
        "d/f/g",
        "link/f",
        "alias",
        "out/passwd",
        "./d/f",
    ];
    for (number, name) in names.iter().enumerate() {
        let checks =
            format!("{{file: {name}, contains: \"b\\nc\"}}, {{file: {name}, max_words: 2}}");
        lab.task(&format!("own/packed{number}"), script, &checks);
        // A program has the workspace unpacked.
        lab.task(
            &format!("own/unpacked{number}"),
            script,
            &format!("{checks}, {{run: 'true'}}"),
        );
    }
    lab.pipeline("suites: {own: {n: 1}}");
    lab.build();
    let grade = |task: &str| lab.json(&format!("benchmarks/demo/grades/own/{task}/1.json"));
    for (number, name) in names.iter().enumerate() {
        let [packed, unpacked] =
            ["packed", "unpacked"].map(|kind| grade(&format!("{kind}{number}")));
        assert_eq!(
            packed["checks"].as_array().unwrap()[..],
            unpacked["checks"].as_array().unwrap()[..2],
            "{name}"
        );
        assert_eq!(packed["files"], unpacked["files"], "{name}");
    }
    assert_eq!(
        fixtures::each(&grade("packed0")["checks"], "verdict"),
        serde_json::json!(["pass", "fail"])
    );
}

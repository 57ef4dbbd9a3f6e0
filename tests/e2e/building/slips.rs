//! Rules that a slip would keep from being read.

use super::kit::*;
use crate::support::Lab;

#[test]
fn a_misnamed_file_that_a_score_depends_on_is_refused() {
    for (path, meant) in [
        ("hello/task.yml", "task.yaml"),
        ("hello/Task.yaml", "task.yaml"),
        ("hello/tasks.yaml", "task.yaml"),
        ("hello/task.yaml.txt", "task.yaml"),
        ("hello/system.txt", "system.md"),
        ("hello/system_prompt.md", "system.md"),
        ("hello/sytsem.md", "system.md"),
        ("hello/inputs/a", "input/"),
        ("hello/Input/a", "input/"),
        ("hello/keys/a", "key/"),
        ("_libs/a", "_lib/"),
        ("suite.yml", "suite.yaml"),
    ] {
        let lab = Lab::new();
        lab.write(&format!("rules/suites/own/{path}"), "{}");
        let unread = format!("{} is not read", path.trim_end_matches("/a"));
        lab.mmbt(&["build"])
            .exits(2)
            .complains(&unread)
            .complains(&format!("name it {meant}"));
    }
}

#[test]
fn other_misnamed_files_are_warned_of_at_every_build() {
    let lab = Lab::new();
    let paths = [
        "claims.yml",
        "pipelines/other.yaml.txt",
        "rules/correction/a",
        "rules/suites/own/hello/grade.yml",
        "rules/suites/own/hello/example/a",
    ];
    for path in paths {
        lab.write(path, "{}");
    }
    for _ in 0..2 {
        let built = lab.mmbt(&["build"]).exits(0);
        for path in paths {
            assert_has(
                &built.stderr,
                &format!("{} is not read", path.trim_end_matches("/a")),
            );
        }
    }
}

#[test]
fn an_authors_own_files_are_no_slips() {
    let lab = Lab::new();
    for path in [
        "README.md",
        "task.md",
        "key.md",
        "input.py",
        "output/a",
        "_input/a",
        "inputs/a",
        "grade.yaml~",
    ] {
        lab.write(&format!("rules/suites/own/hello/{path}"), "text");
    }
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "mounts: {/data: inputs}\n",
    );
    let built = lab.mmbt(&["build"]).exits(0);
    assert!(!built.stderr.contains("is not read"), "{}", built.stderr);
}

#[test]
fn a_correction_that_no_pipeline_lists_is_named() {
    let lab = Lab::new();
    lab.build();
    lab.write(
        "rules/corrections/shades/correction.yaml",
        "task: own/hello\nreason: Navy is blue.\n",
    );
    lab.write(
        "rules/corrections/shades/grade.yaml",
        "checks: [{file: answer.txt}]\n",
    );
    for verb in ["build", "build", "plan"] {
        lab.mmbt(&[verb])
            .exits(0)
            .complains("no pipeline lists rules/corrections/shades")
            .complains("corrections: [shades]");
    }

    lab.write(
        "pipelines/other.yaml",
        format!("{}corrections: [shades]\n", lab.read(PIPELINE)),
    );
    let built = lab.mmbt(&["build", "demo"]).exits(0);
    assert!(
        !built.stderr.contains("no pipeline lists"),
        "{}",
        built.stderr
    );
}

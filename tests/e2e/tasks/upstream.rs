//! `import upstream`: a checkout's prompts, inputs and graders run unchanged.

use super::checkout::*;
use super::kit::*;
use super::scaffold::{FAMILIES, folders_in};
use crate::support::{Lab, Ran};
use serde_json::json;

/// The content of a cell's transcript entries of one type.
fn contents(lab: &Lab, task: &str, kind: &str) -> Vec<String> {
    let shown = lab
        .mmbt(&["show", &format!("{task}/1"), "--json"])
        .exits(0)
        .json();
    let entries = shown["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["type"] == kind);
    entries
        .map(|line| line["content"].as_str().unwrap().to_owned())
        .collect()
}

fn import(lab: &Lab, flags: &[&str]) -> Ran {
    lab.mmbt(&[&["import", "upstream", "checkout"], flags].concat())
}

fn only(lab: &Lab, suite: &str, tasks: &str) {
    lab.pipeline(&format!("suites: {{{suite}: {{n: 1, tasks: [{tasks}]}}}}"));
}

fn remove(lab: &Lab, path: &str) {
    let path = lab.path(&format!("checkout/tooling/{path}"));
    std::fs::remove_file(&path)
        .or_else(|_| std::fs::remove_dir_all(&path))
        .unwrap();
}

#[test]
fn all_twelve_families_run_by_their_own_conventions_and_reproduce_without_the_checkout() {
    let lab = lab_with_checkout();
    let before = files_under(&lab.path("checkout"));
    import(&lab, &["--no-network"])
        .exits(0)
        .says("wrote 12 tasks")
        .says("There is no network");
    assert_eq!(files_under(&lab.path("checkout")), before);
    assert_eq!(folders_in(&lab.path("rules/suites/upstream")), FAMILIES);
    std::fs::remove_dir_all(lab.path("checkout")).unwrap();

    lab.mmbt(&["check"])
        .exits(0)
        .says("12 examples tested, 0 wrong");
    lab.build();
    assert_eq!(
        FAMILIES.map(|family| ending(&lab, family)),
        ["pass done"; 12]
    );
    for (family, _, stem) in LAYOUT {
        let expected = match stem {
            "phase1" => "code-task-starter",
            "phase3_market_research" => {
                "cat: /input/repo/name: No such file or directory\n[exit status 1]"
            }
            stem => stem,
        };
        assert_eq!(
            contents(&lab, &format!("upstream/{family}"), "tool")[0],
            expected
        );
    }
    std::fs::remove_dir_all(lab.path("rules")).unwrap();
    lab.mmbt(&["verify"]).exits(0);
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("12 of 12 grades agree");
}

#[test]
fn the_input_is_read_only_with_its_history_and_the_workspace_is_a_repository_with_one_empty_commit()
{
    let lab = lab_with_checkout();
    let prompt = "bash ls -A /input/repo; git -C /input/repo log --format=%s\nbash touch /input/repo/new\n\
                  bash ls -A; git rev-list --count HEAD; git ls-tree HEAD; git status --short; git fsck --strict\n\
                  bash touch a; git add a; git commit -qm Mine; git tag -am One v1; git describe\n\
                  bash ls /mmbt $MMBT_LIB/graders 2>/dev/null";
    for (file, history) in [
        (
            "task_code_adoption.md",
            "code-task-starter/_starter_git_history",
        ),
        ("task_ci_failure.md", "phase2_ci_failure/_agent_git_history"),
    ] {
        put(&lab, &format!("tasks/{file}"), prompt);
        write_history(
            &lab.path(&format!("checkout/tooling/inputs/{history}")),
            "Long ago",
        );
    }
    import(&lab, &[]).exits(0);
    only(&lab, "upstream", "p1_bugfix, p2_ci");
    lab.build();
    for (family, listing) in [
        ("p1_bugfix", ".git\nname\nprefix\nLong ago\n"),
        ("p2_ci", ".git\nname\nLong ago\n"),
    ] {
        let answers = contents(&lab, &format!("upstream/{family}"), "tool");
        assert_eq!(answers[0], listing);
        assert_has(&answers[1], "Read-only file system");
        assert_eq!(answers[2..5], [".git\n1\n", "v1\n", "[exit status 2]"]);
    }
}

#[test]
fn the_network_is_open_as_in_the_original_so_a_reader_is_asked_for_trust() {
    let lab = lab_with_checkout();
    let prompt = format!(
        "bash exec 3<>/dev/tcp/127.0.0.1/{} && printf p3_market >answer.txt",
        lab.server.port
    );
    put(&lab, "tasks/task_market_research.md", &prompt);
    import(&lab, &[])
        .exits(0)
        .says("can use this machine's network");
    only(&lab, "upstream", "p3_market");
    lab.build();
    assert_eq!(ending(&lab, "p3_market"), "pass done");
    lab.mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains("network");
    lab.mmbt(&["reproduce", "demo", "--trust"]).exits(0);
}

#[test]
fn each_family_that_the_checkout_lacks_is_named_with_its_missing_files() {
    let lab = lab_with_checkout();
    for path in [
        "graders/code_task_grader.py",
        "tasks/task_triage.md",
        "inputs/phase3_doc_synthesis",
    ] {
        remove(&lab, path);
    }
    remove(&lab, "graders/ground_truth/phase3_doc_synthesis.json");
    let report = import(&lab, &["--json"]).exits(0).json();
    let doc = [
        "tooling/inputs/phase3_doc_synthesis",
        "tooling/graders/ground_truth/phase3_doc_synthesis.json",
    ];
    let lacking = json!([
        [
            "upstream/p1_bugfix",
            ["tooling/graders/code_task_grader.py"]
        ],
        [
            "upstream/p1_testwrite",
            ["tooling/graders/code_task_grader.py"]
        ],
        ["upstream/p2_triage", ["tooling/tasks/task_triage.md"]],
        ["upstream/p3_doc", doc],
    ]);
    assert_eq!(report["lacking"], lacking);
    assert_eq!(folders_in(&lab.path("rules/suites/upstream")).len(), 8);
    let kept = lab.read("rules/suites/upstream/DIFFERENCES.md");
    for line in report["differences"].as_array().unwrap().iter() {
        assert_has(&kept, line.as_str().unwrap());
    }
    assert_has(&kept, "upstream/p2_triage");

    // An input that is an empty folder, as a submodule that was never fetched is.
    remove(&lab, "inputs/phase2_extraction/name");
    import(&lab, &["--suite", "again"])
        .exits(0)
        .says("left out again/p2_extract: the checkout lacks tooling/inputs/");
}

#[test]
fn a_second_version_is_used_only_as_a_pair_and_with_its_own_key() {
    let lab = lab_with_checkout();
    put(
        &lab,
        "tasks/v2/task_triage.md",
        "write answer.txt second key",
    );
    put(&lab, "graders/v2/phase2_triage_grade.py", &keyed_grader());
    put(
        &lab,
        "graders/v2/ground_truth/phase2_triage.json",
        "\"second key\"",
    );
    put(
        &lab,
        "tasks/v2/task_project_mgmt.md",
        "write answer.txt P3_PM",
    );
    put(
        &lab,
        "graders/v2/phase3_project_mgmt_grade.py",
        &keyed_grader().replace("read_text())", "read_text()).upper()"),
    );
    put(
        &lab,
        "tasks/v2/task_doc_synthesis.md",
        "write answer.txt has no grader",
    );
    import(&lab, &[])
        .exits(0)
        .says("wrote 24 tasks")
        .says("upstream-v2/p3_doc has no second version");
    assert_has(
        &lab.read("rules/suites/upstream/p2_triage/prompt.md"),
        "answer.txt p2_triage",
    );
    only(&lab, "upstream-v2", "p2_triage, p3_pm, p3_doc");
    lab.build();
    assert_eq!(
        ["p2_triage", "p3_pm", "p3_doc"].map(|family| ending(&lab, family)),
        ["pass done"; 3]
    );
    let written = ["p2_triage", "p3_pm"]
        .map(|family| contents(&lab, &format!("upstream-v2/{family}"), "tool").remove(0));
    assert_eq!(
        written,
        [
            "wrote 10 bytes to answer.txt",
            "wrote 5 bytes to answer.txt"
        ]
    );
}

#[test]
fn only_the_test_writing_family_gets_a_system_prompt_and_its_lower_stuck_limit() {
    let lab = lab_with_checkout();
    put(&lab, "prompts/p1_testwrite_system.md", "Be thorough.");
    put(
        &lab,
        "prompts/p2_ci_system.md",
        "A draft that the original never sends.",
    );
    import(&lab, &[]).exits(0);
    only(&lab, "upstream", "p1_testwrite, p2_ci");
    lab.build();
    assert_eq!(
        contents(&lab, "upstream/p1_testwrite", "system"),
        ["Be thorough."]
    );
    assert_eq!(contents(&lab, "upstream/p2_ci", "system"), NONE);
    assert_has(
        &lab.read("rules/suites/upstream/p1_testwrite/task.yaml"),
        "idle_turns: 250",
    );
    assert_has(
        &lab.read("rules/suites/upstream/p1_testwrite/task.yaml"),
        "-name decisions.md",
    );
    assert_has(
        &lab.read("rules/suites/upstream/p2_ci/task.yaml"),
        "idle_turns: 500",
    );
}

#[test]
fn every_verdict_of_the_original_has_its_meaning() {
    let lab = lab_with_checkout();
    put(
        &lab,
        "graders/phase2_ci_failure_grade.py",
        "import shutil, sys\nshutil.copy(sys.argv[1] + '/said', sys.argv[3])",
    );
    import(&lab, &[]).exits(0);
    let statuses = [
        ("PASS", 0),
        ("STRUCTURAL_PASS", 0),
        ("GRADER_FAILED", 2),
        ("UNHEARD_OF", 2),
    ];
    let failures =
        ["FAIL", "STRUCTURAL_FAIL", "MISSING_OUTPUT", "INVALID_JSON"].map(|verdict| (verdict, 1));
    for (verdict, status) in statuses.into_iter().chain(failures) {
        lab.write("finished/said", json!({"verdict": verdict}).to_string());
        let graded = lab
            .mmbt(&["grade", "rules/suites/upstream/p2_ci", "finished", "--json"])
            .exits(status)
            .json();
        assert_eq!(graded["checks"][0]["details"]["verdict"], verdict);
    }
}

#[test]
fn a_crashed_grader_is_unscored_even_if_the_model_left_a_grade() {
    let lab = lab_with_checkout();
    put(
        &lab,
        "tasks/task_ci_failure.md",
        r#"write grade.json {"verdict": "PASS"}"#,
    );
    put(
        &lab,
        "graders/phase2_ci_failure_grade.py",
        "raise KeyError('no such field')",
    );
    import(&lab, &[]).exits(0);
    only(&lab, "upstream", "p2_ci");
    lab.mmbt(&["build"]).exits(1).complains("unscored");
    assert_eq!(
        lab.json("benchmarks/demo/grades/upstream/p2_ci/1.json")["verdict"],
        "unscored"
    );
    assert_has(
        &lab.read("benchmarks/demo/grades/upstream/p2_ci/1.log"),
        "KeyError: 'no such field'",
    );
}

#[test]
fn a_wrong_folder_or_a_taken_name_is_refused_and_nothing_is_written() {
    let lab = lab_with_checkout();
    put(&lab, "tasks/v2/task_triage.md", "second");
    put(&lab, "graders/v2/phase2_triage_grade.py", "");
    lab.write("rules/suites/upstream-v2/mine", "mine");
    lab.write("bare/tooling/tasks/other.md", "other");
    lab.write("bare/tooling/graders/other.py", "");
    let before = files_under(&lab.root);
    lab.mmbt(&["import", "upstream", "absent"])
        .exits(2)
        .complains("absent has no tooling/tasks/");
    lab.mmbt(&["import", "upstream", "bare"])
        .exits(2)
        .complains("every family")
        .complains("task_triage.md");
    import(&lab, &["--suite", "../out"])
        .exits(2)
        .complains("--suite");
    import(&lab, &[])
        .exits(2)
        .complains("rules/suites/upstream-v2 exists");
    assert_eq!(files_under(&lab.root), before);
}

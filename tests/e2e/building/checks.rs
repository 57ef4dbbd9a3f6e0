//! Each kind of check, its reasons, and the verdict `unscored`.

use super::kit::*;
use crate::support::{Lab, Ran};
use serde_json::json;

fn grade(lab: &Lab, checks: &str) -> Ran {
    lab.write(GRADER, format!("checks: [{checks}]"));
    lab.mmbt(&["grade", "rules/suites/own/hello", "work"])
}

#[test]
fn file_checks_pass_or_say_why_not() {
    let lab = Lab::new();
    lab.write(
        "work/words.txt",
        " one\ttwo\r\n\nthree-and-a-half\u{2003}four ",
    );
    lab.write("work/empty.txt", "");
    lab.write("work/binary", [&[0xff; 16_382][..], b"blue"].concat());
    lab.write("work/folder/inner", "x");
    grade(
        &lab,
        "{file: words.txt, contains: two, max_words: 4}, {file: /workspace/folder/inner}",
    )
    .exits(0);
    grade(&lab, "{file: binary, contains: blue}")
        .exits(0)
        .says("pass");
    grade(&lab, "{file: words.txt, max_words: 3}")
        .exits(1)
        .says("4 words");
    grade(&lab, "{file: words.txt, contains: Two}")
        .exits(1)
        .says("does not contain \"Two\"");
    grade(&lab, "{file: folder}").exits(1);
    let all = grade(
        &lab,
        "{file: absent.txt}, {file: words.txt}, {file: empty.txt}",
    )
    .exits(1);
    all.says("absent.txt is missing").says("empty.txt is empty");
}

#[test]
fn a_run_check_passes_only_on_status_0_and_works_on_a_copy_of_its_own() {
    let lab = Lab::new();
    lab.write("work/a", "x");
    lab.write("rules/suites/own/hello/key/a", "x");
    grade(
        &lab,
        "{run: rm a}, {run: cmp a $MMBT_KEY/a}, {file: a}, {run: '! touch $MMBT_KEY/b'}",
    )
    .exits(0);
    assert_eq!(lab.read("work/a"), "x");
    grade(&lab, "{run: echo $((6*7)) tests broke; exit 2}")
        .exits(1)
        .says("status 2")
        .says("42 tests broke");
    grade(&lab, "{run: sleep 100, timeout_s: 1}")
        .exits(1)
        .says("did not end");
}

#[test]
fn a_grader_gives_its_verdict_or_else_leaves_the_work_unscored() {
    let lab = Lab::new();
    lab.write("work/a", "x");
    for (program, status, said) in [
        (r#"echo '{"verdict": "pass"}'"#, 0, "pass"),
        (
            r#"echo chatter; echo noise >&2; echo '{"verdict": "pass", "score": 1}'"#,
            0,
            "pass",
        ),
        (
            r#"echo '{"verdict": "fail", "reason": "too short"}'"#,
            1,
            "too short",
        ),
        (r#"echo '{"verdict": "maybe"}'"#, 2, "unscored"),
        (r#"echo '{"verdict": "pass"}'; exit 3"#, 2, "unscored"),
        ("echo Traceback >&2; exit 1", 2, "Traceback"),
        ("echo pass", 2, "no verdict"),
        ("kill -9 $$", 2, "unscored"),
    ] {
        lab.write("rules/suites/own/hello/key/grade.sh", program);
        grade(&lab, "{grader: sh $MMBT_KEY/grade.sh}")
            .exits(status)
            .says(said);
    }
    grade(&lab, "{grader: sleep 100, timeout_s: 1}").exits(2);
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "programs: [no-such-program]",
    );
    grade(&lab, "{run: no-such-program}")
        .exits(2)
        .says("no-such-program");
}

#[test]
fn an_unscored_cell_stays_in_the_denominator_fails_the_build_and_is_graded_again() {
    let lab = lab_with(&[
        ("crash", WRITE_BLUE, "{grader: sh $MMBT_KEY/grade.sh}"),
        ("sound", WRITE_BLUE, BLUE),
    ]);
    lab.write("rules/suites/own/crash/key/grade.sh", "exit 9");
    for _ in 0..2 {
        assert_eq!(
            lab.mmbt(&["build", "--json"])
                .exits(1)
                .with_status("failed"),
            ["demo:grade/own/crash/1"]
        );
        assert_eq!(
            ["cells", "raw", "unscored"].map(|figure| lab.cohort()[figure].clone()),
            [2, 1, 1]
        );
    }
    lab.mmbt(&["build"]).exits(1).says("no verdict");
    lab.write(
        "rules/suites/own/crash/key/grade.sh",
        format!("echo '{}'", json!({"verdict": "pass"})),
    );
    assert_eq!(measured(&lab), NONE);
    assert_eq!([&lab.cohort()["raw"], &lab.cohort()["unscored"]], [2, 0]);
}

#[test]
fn a_task_that_needs_a_missing_program_is_named_before_the_model_runs() {
    let lab = Lab::new();
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "programs: [no-such-program]",
    );
    lab.mmbt(&["build"])
        .exits(1)
        .complains("own/hello")
        .complains("no-such-program");
    assert_eq!(lab.server.task_requests().len(), 0);
}

#[test]
fn what_a_program_prints_is_no_part_of_the_grade() {
    let lab = lab_with(&[("noisy", WRITE_BLUE, "{run: date +%N; pwd; false}")]);
    lab.build();
    let card = lab.read("benchmarks/demo/scorecard.json");
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    std::fs::remove_dir_all(lab.path("benchmarks/demo/grades")).unwrap();
    assert_eq!(cells_with(&lab.build(), "grade", "built"), ["noisy/1"]);
    assert_eq!(lab.read("benchmarks/demo/scorecard.json"), card);
}

#[test]
fn check_tests_each_grader_on_its_examples_and_on_untouched_input() {
    let lab = Lab::new();
    lab.write(
        "rules/suites/own/hello/examples/pass/right/answer.txt",
        "blue",
    );
    lab.write(
        "rules/suites/own/hello/examples/fail/wrong/answer.txt",
        "red",
    );
    lab.mmbt(&["check"]).exits(0).says("0 wrong");
    lab.write(GRADER, "checks: [{file: answer.txt}]");
    lab.mmbt(&["check"]).exits(1).complains("wrong");
    assert_eq!(lab.mmbt(&["check", "--json"]).exits(1).json()["ok"], false);
    lab.write(GRADER, format!("checks: [{BLUE}]"));
    lab.write("rules/suites/own/hello/input/answer.txt", "blue");
    lab.mmbt(&["check"]).exits(1).complains("untouched");
    append(&lab, PIPELINE, "limts: {}");
    lab.mmbt(&["check"]).exits(2).complains("limits");
    assert_eq!(lab.server.requests().len(), 0);
}

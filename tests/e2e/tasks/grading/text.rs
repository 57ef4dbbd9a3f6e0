//! Values that YAML would lose, and `equals` and `matches`.

use super::kit::*;
use crate::support::Lab;
use serde_json::json;

#[test]
fn a_value_that_yaml_would_drop_or_cut_is_an_error_with_its_line() {
    let lab = lab_with_work();
    for (line, said) in [
        ("contains: #0000ff", "it has no value"),
        ("contains:", "it has no value"),
        ("max_words:", "it has no value"),
        ("max_words: # 5", "it has no value"),
        ("contains: NULL", "write \"NULL\""),
        ("contains: null", "write \"null\""),
        ("equals: ~", "write \"~\""),
        ("contains: colour #1", "only `colour`"),
        ("contains: 42 #1", "only `42`"),
        ("matches: red\t#[0-9]+", "only `red`"),
    ] {
        let ran = grade_file(
            &lab,
            &format!("checks:\n  - file: answer.txt\n    {line}\n"),
        );
        ran.exits(2).complains("grade.yaml:3").complains(said);
    }
    grade_file(&lab, "checks:\n  - run: grep -v #fff answer.txt\n")
        .exits(2)
        .complains("only `grep -v`");
    grade_file(
        &lab,
        "shipped: [{pdf: a, min_pages: }]\nchecks: [{file: a}]",
    )
    .exits(2)
    .complains("min_pages");
    grade_file(&lab, "x-a: &a {contains: ~}\nchecks: [{file: a, <<: *a}]")
        .exits(2)
        .complains("no value");
}

#[test]
fn quoted_values_and_real_comments_are_read_as_they_are() {
    let lab = lab_with_work();
    lab.write("work/answer.txt", "colour #1 #0000ff NULL a#b\n");
    let checks = "\
#a comment
shipped:
checks: #all of them
  - file: answer.txt # it must exist
    contains: '#0000ff' #blue
    max_words: 5 #few
  - {file: answer.txt, contains: \"NULL\"} #text
  - {file: answer.txt, contains: a#b}
  - run: |
      grep -q 'colour #1' answer.txt #the first
";
    grade_file(&lab, checks).exits(0);
    grade_file(&lab, &checks.replace("0000ff", "ff0000")).exits(1);
}

#[test]
fn gates_corrections_examples_and_request_fields_lose_no_value_either() {
    let lost = "\n  - file: answer.txt\n    contains: #0000ff\n";
    let lab = Lab::new();
    lab.write(&format!("{TASK}/task.yaml"), format!("gate:{lost}"));
    lab.mmbt(&["build"]).exits(2).complains("task.yaml:3");

    let lab = Lab::new();
    lab.write(
        "rules/corrections/hex/correction.yaml",
        "task: own/hello\nreason: It is a number.\n",
    );
    lab.write("rules/corrections/hex/grade.yaml", format!("checks:{lost}"));
    lab.pipeline("suites: {own: {n: 1}}\ncorrections: [hex]");
    lab.mmbt(&["build"]).exits(2).complains("hex/grade.yaml:3");

    let lab = Lab::new();
    lab.write(
        &format!("{TASK}/examples/fail/red/_example.yaml"),
        "because: #0000ff\n",
    );
    lab.mmbt(&["check", "own/hello"])
        .complains("_example.yaml:1");

    lab.pipeline("suites: {own: {n: 1}}\nsampling:\n  extra:\n    stop: ###");
    lab.mmbt(&["build"]).exits(2).complains("demo.yaml:6");
    assert_eq!(lab.server.requests().len(), 0);
}

/// The model's answer, what is asked of it, and the verdict.
const CASES: [(&str, &str, &str); 12] = [
    ("42", "equals: 42", "pass"),
    ("\\xef\\xbb\\xbf 42\\r\\n\\n", "equals: '42'", "pass"),
    ("1420", "equals: 42", "fail"),
    ("42\\n43", "equals: 42", "fail"),
    ("0.5", "equals: 0.50", "fail"),
    ("a\\r\\nb\\r\\n", "equals: \"a\\nb\\n\"", "pass"),
    ("", "equals: 42", "fail"),
    ("it is 42.\\n", "matches: '\\b42\\b'", "pass"),
    ("1420", "matches: '\\b42\\b'", "fail"),
    ("42\\r\\n", "matches: ^42$", "pass"),
    ("41\\n42\\n", "matches: ^42$", "fail"),
    ("41\\n42\\n43", "matches: (?m)^42$", "pass"),
];

#[test]
fn equals_and_matches_give_one_verdict_from_the_archive_and_from_a_copy() {
    let lab = Lab::empty();
    lab.pipeline("suites: {own: {n: 1}}");
    for (number, (answer, asked, _)) in CASES.iter().enumerate() {
        let prompt = format!("bash printf '{answer}' > answer.txt");
        lab.task(
            &format!("own/archived{number}"),
            &prompt,
            &format!("{{file: answer.txt, {asked}}}"),
        );
        lab.task(
            &format!("own/copied{number}"),
            &prompt,
            &format!("{{file: ./answer.txt, {asked}}}"),
        );
    }
    lab.build();

    for (number, (answer, asked, verdict)) in CASES.iter().enumerate() {
        for way in ["archived", "copied"] {
            let grade = lab.json(&format!("benchmarks/demo/grades/own/{way}{number}/1.json"));
            assert_eq!(
                grade["verdict"],
                json!(verdict),
                "{way}: {answer:?} with {asked}"
            );
        }
    }
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_pattern_or_text_that_could_not_be_meant_is_refused() {
    let lab = lab_with_work();
    for (asked, said) in [
        ("matches: '(red'", "unclosed group"),
        ("matches: ''", "always hold"),
        ("matches: \"\\bred\\b\"", "single quotes"),
        ("equals: ' '", "is empty"),
    ] {
        grade_file(&lab, &format!("checks: [{{file: answer.txt, {asked}}}]"))
            .exits(2)
            .complains(said);
    }
    grade_file(&lab, "checks: [{run: 'true', equals: a}]")
        .exits(2)
        .complains("`equals` goes with `file`");
    grade_file(&lab, "checks: [{file: answer.txt, equals: blue}]")
        .exits(1)
        .says("does not equal \"blue\"");
}

#[test]
fn a_document_with_a_password_is_named_as_that() {
    let lab = lab_with_work();
    let fixture = |name: &str| {
        std::fs::read(format!(
            "{}/tests/e2e/audits/files/{name}",
            env!("CARGO_MANIFEST_DIR")
        ))
    };
    for (kind, name) in [
        ("pdf", "password.pdf"),
        ("workbook", "password.xlsx"),
        ("deck", "password.pptx"),
    ] {
        lab.write("work/it", fixture(name).unwrap());
        grade_file(&lab, &format!("checks: [{{{kind}: it}}]"))
            .exits(1)
            .says("it needs a password");
    }
    lab.write("work/it", fixture("restricted.pdf").unwrap());
    grade_file(&lab, "checks: [{pdf: it, min_pages: 3, max_pages: 3}]").exits(0);
}

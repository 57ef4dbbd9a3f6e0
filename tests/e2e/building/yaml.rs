//! Spellings of a file that change nothing, and mistakes that are named at once.

use super::kit::*;
use crate::support::Lab;

const TASK: &str = "rules/suites/own/hello/task.yaml";

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes_of)
        .collect()
}

#[track_caller]
fn assert_nothing_is_stale(lab: &Lab, what: &str) {
    let plan = lab.mmbt(&["plan", "--json"]).exits(0);
    assert_eq!(
        ["pin", "run", "grade"].map(|stage| plan.ids(stage, "stale")),
        [NONE; 3],
        "{what}"
    );
}

/// Each case is a file's whole text, and what the error must say besides the file's name.
#[track_caller]
fn assert_refused(lab: &Lab, file: &str, cases: &[(String, &[&str])]) {
    let mut wrong = Vec::new();
    for (text, words) in cases {
        lab.write(file, text);
        let ran = lab.mmbt(&["build"]);
        if ran.status != Some(2)
            || !words
                .iter()
                .chain([&file])
                .all(|word| ran.stderr.contains(word))
        {
            wrong.push(format!(
                "{text}\nshould exit 2 with {words:?}, and gave {:?}:\n{}",
                ran.status, ran.stderr
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    assert_eq!(lab.server.requests().len(), 0);
    assert!(!lab.path("benchmarks").exists() && !lab.path("pipelines/demo.lock").exists());
}

#[test]
fn encodings_line_ends_and_document_markers_change_nothing() {
    let lab = Lab::new();
    lab.write(TASK, "limits:\n  turns: 5\nnetwork: false\n");
    lab.write(
        GRADER,
        "checks:\n  - run: |\n      true\n      grep blue answer.txt\n",
    );
    lab.build();
    let files = [PIPELINE, GRADER, TASK, "pipelines/demo.lock"].map(|path| (path, lab.read(path)));
    type Respelling = fn(&str) -> Vec<u8>;
    let spellings: [(&str, Respelling); 7] = [
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("UTF-16 LE", |text| {
            utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)
        }),
        ("UTF-16 BE", |text| utf16(text, u16::to_be_bytes)),
        ("markers", |text| format!("---\n{text}...\n").into()),
        ("directive", |text| {
            format!("%YAML 1.2\n--- # start\n{text}").into()
        }),
        ("BOM and markers", |text| {
            format!("\u{feff}---\n{text}...\n")
                .replace('\n', "\r\n")
                .into()
        }),
    ];
    for (what, respell) in spellings {
        for (path, text) in files.iter() {
            lab.write(path, respell(text));
        }
        assert_nothing_is_stale(&lab, what);
    }
}

#[test]
fn merge_keys_anchors_and_the_spelling_of_a_url_change_nothing() {
    let lab = Lab::new();
    lab.build();
    let url = lab.server.url();
    lab.write(
        GRADER,
        "checks: [{<<: [{file: answer.txt}, {contains: red}], contains: blue}]",
    );
    lab.pipeline("suites: {own: {<<: {n: 9}, n: &two 2, cohorts: [*two]}}");
    assert_nothing_is_stale(&lab, "merge keys");
    for (n, spelling) in [(3, format!("{url}/")), (4, url.replace("/v1", "/"))] {
        lab.pipeline(&format!("suites: {{own: {{n: {n}}}}}"));
        lab.edit(PIPELINE, &url, &spelling);
        assert_eq!(measured(&lab), [format!("hello/{n}")]);
    }
}

#[test]
fn a_mistake_in_a_pipeline_exits_2_naming_the_file_and_the_cause() {
    let lab = Lab::new();
    let sound = lab.read(PIPELINE);
    let (with, plus) = (
        |old: &str, new: &str| sound.replace(old, new),
        |more: &str| format!("{sound}{more}\n"),
    );
    let cases: &[(String, &[&str])] = &[
        (plus("samplng: {}"), &["samplng", "sampling", ":4"]),
        (
            plus("sampling: {temprature: 1}"),
            &["temprature", "temperature"],
        ),
        (plus("limits: {trns: 1}"), &["trns", "turns"]),
        (plus("warmup: [chatt]"), &["chatt", "`chat`"]),
        (plus("sandbox: bublewrap"), &["bublewrap", "bubblewrap"]),
        (with("engine: endpoint", "engine: llamacpp"), &["llama.cpp"]),
        (
            with("engine: endpoint", "engine: endpoint, slot: 2"),
            &["slots"],
        ),
        (plus("model: {name: other}"), &["model", "duplicate"]),
        (with("{n: 2}", "{n: 2, n: 3}"), &["duplicate"]),
        (
            with("own: {n: 2}", "own: {n: 2}, own: {n: 3}"),
            &["own", "duplicate"],
        ),
        (
            plus("limits: {turns: 1, \"turns\": 2}"),
            &["turns", "duplicate"],
        ),
        (
            plus("sampling: {extra: {deep: {a: 1, a: 2}}}"),
            &["duplicate"],
        ),
        (plus("limits:\n\tturns: 2"), &["tab", ":5"]),
        (with("own:", "onw:"), &["onw", "own"]),
        (with("{n: 2}", "{tasks: [helo]}"), &["helo", "hello"]),
        (plus("corrections: [absent]"), &["absent"]),
        (with("n: 2", "n: 4000000000"), &["4000000000", "limit of"]),
        (
            with("n: 2", "n: 99999999999999999999999"),
            &["99999999999999999999999"],
        ),
        (with("n: 2", "n: 0"), &["suites.own.n"]),
        (with("n: 2", "n: -1"), &["suites.own.n", "-1"]),
        (with("n: 2", "n: 2.5"), &["suites.own.n", "2.5"]),
        (with("n: 2", "n: 2, cohorts: [3]"), &["cohorts"]),
        (
            with("engine: endpoint", "engine: endpoint, slots: 0"),
            &["serve.slots"],
        ),
        (plus("sampling: {temperature: .nan}"), &["temperature"]),
        (with("http://", "ftp://"), &["ftp://"]),
        (with("suites: {own: {n: 2}}", ""), &["suites"]),
        (with("{own: {n: 2}}", "[own]"), &["suites"]),
        (
            with("{name: stand-in}", "{hf: a/b, path: c}"),
            &["hf", "path"],
        ),
        (plus("title: \"unclosed"), &[]),
        (plus("title: *absent"), &[]),
        (plus("title: &own [*own]"), &[]),
        (plus(&format!("title: {}", "[".repeat(50_000))), &[]),
        (plus("---\ntitle: second"), &["document"]),
        (String::new(), &[]),
        ("\0\u{1}binary".to_owned(), &[]),
    ];
    assert_refused(&lab, PIPELINE, cases);
}

#[test]
fn a_mistake_in_a_grader_or_a_task_exits_2_naming_the_file_and_the_cause() {
    let lab = Lab::new();
    let checks = |text: &str| format!("checks: [{text}]");
    let cases: &[(String, &[&str])] = &[
        (checks("{file: a, contans: b}"), &["contans", "contains"]),
        (checks("{file: a, file: b}"), &["duplicate"]),
        (checks(""), &["no checks"]),
        (checks("{contains: b}"), &["file"]),
        (checks("{file: a, run: b}"), &["exactly one"]),
        (checks("{file: ../a}"), &["inside the workspace"]),
        (checks("{file: a, max_words: many}"), &["max_words", "many"]),
    ];
    assert_refused(&lab, GRADER, cases);
    lab.write(GRADER, checks(BLUE));
    let cases: &[(String, &[&str])] = &[
        ("netwrk: true".into(), &["netwrk", "network"]),
        ("limits: {turns: 0}".into(), &["limits.turns"]),
        ("mounts: {/data: absent}".into(), &["absent"]),
    ];
    assert_refused(&lab, TASK, cases);
    lab.write(TASK, "");
    assert_refused(&lab, PROMPT, &[(" \n".into(), &["empty"])]);
    std::fs::remove_file(lab.path(PROMPT)).unwrap();
    lab.mmbt(&["build"]).exits(2).complains(PROMPT);
}

#[test]
fn scalars_reach_the_flags_of_a_server_as_typed() {
    let lab = Lab::new();
    let typed = [
        "--flash-attn",
        "on",
        "--mmap",
        "no",
        "0.50",
        "1e3",
        "007",
        "0x10",
        "True",
        "null",
        "1_000",
    ];
    lab.managed_pipeline(
        &format!(", args: [{}, \"two words; $HOME\"]", typed.join(", ")),
        "suites: {own: {}}",
    );
    lab.build();
    assert_eq!(
        last_arguments(&lab)[2..],
        [&typed[..], &["two words; $HOME"]].concat()
    );
}

#[test]
fn text_that_looks_like_a_number_is_sought_as_typed() {
    let check = "{file: a, contains: 1.50}";
    let lab = lab_with(&[
        ("exact", "write a 1.50", check),
        ("rounded", "write a 1.5", check),
    ]);
    lab.build();
    assert_eq!(
        [ending(&lab, "exact"), ending(&lab, "rounded")],
        ["pass done", "fail done"]
    );
}

#[test]
fn names_and_paths_may_hold_spaces_and_accents() {
    let lab = lab_with(&[(
        "d\u{e9}j\u{e0} vu",
        "bash cp 'mon \u{e9}t\u{e9}' answer.txt",
        BLUE,
    )]);
    lab.write(
        "rules/suites/own/d\u{e9}j\u{e0} vu/input/mon \u{e9}t\u{e9}",
        "blue",
    );
    std::fs::rename(
        lab.path(PIPELINE),
        lab.path("pipelines/mod\u{e8}le un.yaml"),
    )
    .unwrap();
    lab.mmbt(&["build", "mod\u{e8}le un"]).exits(0);
    assert_eq!(
        lab.json("benchmarks/mod\u{e8}le un/scorecard.json")["cells"][0]["raw"],
        "pass"
    );
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn bad_usage_exits_2_and_says_what_would_do() {
    let lab = Lab::new();
    lab.mmbt(&["build", "dmeo"]).exits(2).complains("demo");
    lab.mmbt(&["build", "demo:gade"])
        .exits(2)
        .complains("grade");
    lab.mmbt(&["build", "--suite", "onw"])
        .exits(2)
        .complains("own");
    lab.mmbt(&["build", "--cohort", "7"])
        .exits(2)
        .complains("cohort");
    lab.mmbt(&["-C", "absent", "plan"])
        .exits(2)
        .complains("absent");
    lab.mmbt(&["-C", "..", "plan"])
        .exits(2)
        .complains("mmbt init");
    assert!(lab.mmbt(&["build", "dmeo", "--json"]).exits(2).json()["error"].is_string());
}

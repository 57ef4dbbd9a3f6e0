//! Data sets in exports, in `reproduce`, and on remotes.

use super::kit::*;
use crate::exports::kit::{Json, Lab, Ran, export, json, python, read_outside};
use crate::publishing::fixtures::*;
use crate::publishing::forger::forge;
use crate::remotes::kit::{SETTINGS, assert_same_folders, clone_of, store};
use std::collections::{BTreeMap, BTreeSet};

const RERUN: &str = "reproductions/demo/benchmarks/demo";

/// With ids that would be unsafe as paths, or the same where case is ignored.
const ODD_ROWS: &str = "A,say -7,-7,=1+1
../a,say 8,-8,
a/1,say 9,9,
é: <x>,say 10,10,
";

/// Ten items beside a task. The correction makes `d` pass.
fn beside_a_task() -> Lab {
    let lab = lab_of(SUMS, &format!("{ROWS}{ODD_ROWS}"));
    lab.task("work/hello", "write answer.txt blue", "{file: answer.txt}");
    lab.write(
        "rules/corrections/five/correction.yaml",
        "task: own\nreason: A slip.\nanswers: {d: '5'}\n",
    );
    lab.pipeline("suites: {own: {cohorts: [1, 2]}, work: {n: 1}}\ncorrections: [five]");
    lab.mmbt(&["build", "--cohort", "1"]).exits(0);
    lab
}

fn assert_csv_has_each_item(lab: &Lab) {
    let table = export(lab, "csv", &[]).exits(0).stdout;
    assert_has(
        &table,
        "tested,score,group,no_answer,extracted,answer,prompt\n",
    );
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 11);

    let names = [
        "score",
        "group",
        "no_answer",
        "extracted",
        "answer",
        "prompt",
    ];
    for (id, expected) in [
        ("A", "1.0|'=1+1|false|-7|-7|say -7"),
        ("d", "1.0|hard|false|5|5|say The answer is 5."),
        ("e", "0.0|hard|true||5|say I do not know."),
        ("hello", "|||||"),
    ] {
        let row = rows.iter().find(|row| row["task"] == id).unwrap();
        assert_eq!(names.map(|name| row[name].as_str()).join("|"), expected);
    }
}

fn assert_junit_has_each_item(lab: &Lab) {
    let raw = export(lab, "junit", &["--score", "raw"]).exits(0);
    raw.says("extracted: 5\nanswer: 4<");
    export(lab, "junit", &["-o", "report.xml"]).exits(0);
    let totals = r#"tests="21" failures="3" errors="0" skipped="10""#;
    assert_has(&lab.read("report.xml"), totals);
    if let Some(read) = read_outside(lab, &["junit", "report.xml"]) {
        assert_eq!(read["recounted"], read["stated"]);
        assert_has(&each(&read["cases"], "name").to_string(), "é: <x>/2");
    }
}

fn assert_atif_has_each_item(lab: &Lab) {
    export(lab, "atif", &["-o", "out/"]).exits(0);
    let files = files_in(&lab.path("out"));
    let distinct: BTreeSet<_> = files.iter().map(|file| file.to_lowercase()).collect();
    assert_eq!(distinct.len(), 11);
    assert!(files.iter().all(|file| file.split('/').count() == 5));

    for (typed, id) in [("own/a/1", "a"), ("own/a/1/1", "a/1"), ("own/../a", "../a")] {
        let trajectory = export(lab, "atif", &["--cell", typed]).exits(0).json();
        assert_eq!(trajectory["extra"]["item"], id);
    }
    let corrected = lab.json("out/demo/own/d/1/trajectory.json");
    assert_eq!(
        each(&corrected["steps"], "message"),
        json!(["say The answer is 5.", "The answer is 5."])
    );
    assert_eq!(
        fields(&corrected["extra"], &["raw", "corrected", "answer"]),
        json!(["fail", "pass", "5"])
    );
}

fn assert_eee_has_the_means(lab: &Lab) {
    let flags = ["--model-id", "a/b", "-o", "./", "--json"];
    let written = export(lab, "eee", &flags).exits(0).json();
    let file = written["written"][0].as_str().unwrap();
    let file = file.trim_start_matches("./");
    if let Some(ran) = python(lab, &["-m", "every_eval_ever.validate", file]) {
        ran.exits(0);
    }

    let record = lab.json(file);
    let results = record["evaluation_results"].as_array().unwrap();
    for (kind, mean) in [("raw", 0.6), ("corrected", 0.7)] {
        let id = format!("mmbt/own/n=1/{kind}/mean_score");
        let result = results.iter().find(|it| it["evaluation_result_id"] == id);
        assert_eq!(result.unwrap()["score_details"]["score"], mean);
        assert_has(&result.unwrap()["source_data"].to_string(), TABLE);
    }
}

fn assert_in_toto_names_the_files(lab: &Lab) {
    export(lab, "in-toto", &["-o", "statement.json"]).exits(0);
    read_outside(lab, &["in_toto", "statement.json"]);
    let statement = lab.json("statement.json");
    let all = &statement["predicate"]["buildDefinition"]["resolvedDependencies"];
    for (role, folder) in [
        ("questions", "benchmarks/demo/"),
        ("answers", "benchmarks/demo/"),
        ("corrected answers", "benchmarks/demo/"),
        ("table", ""),
    ] {
        let mut resources = all.as_array().unwrap().iter();
        let found = resources.find(|it| it["annotations"]["role"] == role);
        let found = found.unwrap();
        let bytes = lab.read(&format!("{folder}{}", found["name"].as_str().unwrap()));
        assert_eq!(found["digest"]["sha256"], sha256(bytes));
    }
}

#[test]
fn every_export_has_the_items_beside_the_tasks() {
    let lab = beside_a_task();
    assert_csv_has_each_item(&lab);
    assert_junit_has_each_item(&lab);
    assert_atif_has_each_item(&lab);
    assert_eee_has_the_means(&lab);
    assert_in_toto_names_the_files(&lab);
    export(&lab, "pr", &[])
        .exits(0)
        .says("| mean score | cut | no answer |")
        .says("| 0.7000 | 1 | 1 |");
    lab.mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("12 of 12 grades agree");
}

fn rerun(reader: &Lab, author: &Lab, flags: &[&str]) -> Ran {
    let url = author.server.url();
    let command = ["reproduce", "demo", "--rerun", "--endpoint", &url];
    reader.mmbt(&[&command, flags].concat())
}

fn plan_in(lab: &Lab, folder: &str) -> Json {
    let files = files_in(&lab.path(folder));
    let plan = files.iter().find(|file| file.ends_with("/plan.json"));
    lab.json(&format!("{folder}/{}", plan.unwrap()))
}

/// A conversation with a tool, a classification, code, and a program with a file.
fn of_every_kind() -> Lab {
    let call = json!({"id": "c", "function": {"name": "look", "arguments": "{}"}});
    let talk = json!([
        {"role": "developer", "content": "Be brief."},
        {"role": "assistant", "content": null, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "seen"}]},
        {"role": "user", "content": "call look {\"at\": 1.5}"},
    ]);
    let answer = json!([{"name": "look", "arguments": {"at": 1.5}}]);
    let tools = json!([{"name": "look"}]);
    let mut rows = json!({"id": "t", "talk": talk, "tools": tools, "a": answer, "by": "tool_call"})
        .to_string();
    for (number, label) in ["yes", "no", "yes", "no", "1", "1"].into_iter().enumerate() {
        let talk = json!([{"role": "user", "content": format!("say {label}, row x{number}")}]);
        let row = json!({"id": number, "talk": talk, "tools": [], "a": label, "by": "contains"});
        rows += &format!("\n{row}");
    }

    let lab = lab_of(
        "data: table.csv\nprompt: '{{ q }}'\nscore: {program: python3 judge.py}\n",
        "q,worth\nsay one,0.25\n",
    );
    lab.write(
        "rules/suites/own/judge.py",
        "import json, sys\nfor line in sys.stdin:\n    \
         print(json.dumps({'verdict': 'pass', 'score': float(json.loads(line)['row']['worth'])}))",
    );
    lab.write("rules/suites/talk/rows.jsonl", rows);
    lab.write(
        "rules/suites/talk/dataset.yaml",
        "data: rows.jsonl\nid: id\ngroup: by\nmessages: talk\ntools: tools\nanswer: '{{ a }}'\n\
         score: '{{ by }}'\nlimits: {reply_tokens: 77}\n",
    );
    lab.write(
        "rules/suites/code/dataset.yaml",
        "data: ../own/table.csv\nprompt: \"say     return {{ worth }}\"\n\
         score: {tests: 'assert f() == {{ worth }}', start: \"def f():\\n\"}\n",
    );
    lab.write(
        "rules/corrections/word/correction.yaml",
        "task: own\nreason: 'A # sign.'\nanswer: '{{ worth }}'\nscore: {regex: '(\\w+) #'}\n",
    );
    lab.pipeline(
        "sandbox: none\nsuites: {own: {}, talk: {seed: 9}, code: {}}\ncorrections: [word]",
    );
    lab.build();
    lab
}

#[test]
fn a_stranger_asks_the_very_same_items_and_must_trust_unconfined_scorers() {
    let author = of_every_kind();
    export(&author, "atif", &["--cell", "talk/t", "-o", "one.json"]).exits(0);
    let steps = author.json("one.json")["steps"].take();
    assert_eq!(
        each(&steps, "source"),
        json!(["system", "agent", "user", "agent"])
    );
    assert_eq!(steps[1]["observation"]["results"][0]["content"], "seen");
    let validator = ["-m", "harbor.utils.trajectory_validator", "one.json"];
    python(&author, &validator).map(|ran| ran.exits(0));

    let reader = reader_of(&author);
    for refused in [
        reader.mmbt(&["reproduce", "demo"]),
        rerun(&reader, &author, &[]),
    ] {
        refused
            .exits(2)
            .complains("own runs on this machine: python3 judge.py")
            .complains("code runs on this machine: its tests");
    }
    reader
        .mmbt(&["reproduce", "demo", "--trust"])
        .exits(0)
        .says("10 of 10 grades agree");

    rerun(&reader, &author, &["--trust"])
        .exits(0)
        .says("9 of 9 cells agree");
    assert_eq!(asked(&author).len(), 18);
    let published = plan_in(&reader, "benchmarks/demo");
    let again = plan_in(&reader, RERUN);
    assert_has(&published.to_string(), r#""labels":["1","no","yes"]"#);
    for part in ["/design/datasets", "/origins", "/item_corrections/0/grader"] {
        assert_eq!(
            published.pointer(part).unwrap(),
            again.pointer(part).unwrap()
        );
    }

    let project = reader.path("reproductions/demo");
    Ran::of(&mut reader.command_in(&project, &["check"])).exits(0);
    rerun(&reader, &author, &["--trust"])
        .exits(0)
        .says("9 cells from an earlier rerun");
    reader.edit(
        "reproductions/demo/rules/suites/talk/answers.jsonl",
        "yes",
        "no",
    );
    rerun(&reader, &author, &["--trust"])
        .exits(2)
        .complains("is not as it was published");
}

#[test]
fn many_differences_are_counted_and_an_earlier_scorers_are_called_mended() {
    let lab = lab_of(SUMS, &passing_rows(30));
    let said = lab.outer.path().join("said");
    std::fs::write(&said, "{\"verdict\": \"pass\"}\n").unwrap();
    let program = format!("while read line; do cat {}; done", said.display());
    lab.edit(DEFINITION, "number", &format!("{{program: '{program}'}}"));
    add(&lab, "sandbox: none");
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    lab.edit(DEFINITION, &format!("{{program: '{program}'}}"), "number");
    lab.mmbt(&["amend", "demo", "--reason", "no program"])
        .exits(0);
    lab.build();

    // Only the frozen scorer runs a program now.
    lab.mmbt(&["reproduce", "demo"])
        .exits(2)
        .complains("--trust");
    std::fs::write(&said, "{\"verdict\": \"fail\", \"score\": 0.5}\n").unwrap();
    let ran = lab.mmbt(&["reproduce", "demo", "--trust"]).exits(1);
    let ran = ran
        .says("published pass, now fail (score 0.5)\n")
        .says("and 20 more items;")
        .says("30 of 60 grades agree; the figures differ");
    assert_eq!(ran.stdout.lines().count(), 13);

    let scores = "benchmarks/demo/frozen-grades/own/1.jsonl";
    forge(&lab, || {
        let text = lab.read(scores);
        let (start, rest) = text.split_once("\"stage_version\":").unwrap();
        let rest = rest.trim_start_matches(char::is_numeric);
        lab.write(scores, format!("{start}\"stage_version\":1{rest}"));
    });
    let ran = lab.mmbt(&["reproduce", "demo", "--trust", "--json"]);
    let compared = ran.exits(1).json()["compared"].take();
    assert_eq!(each(&compared, "mended"), json!(vec![true; 30]));
}

#[test]
fn replies_go_to_a_remote_and_a_clone_without_them_asks_no_model() {
    let author = lab_of(SUMS, &passing_rows(30));
    add(&author, "sandbox: none");
    let url = json!(store(&author));
    author.write(SETTINGS, format!("url: {url}\nmax_in_git: 5 kB\n"));
    author.build();
    author.mmbt(&["push"]).exits(0);

    let clone = clone_of(&author);
    let files = files_in(&clone.path("benchmarks"));
    assert!(!files.iter().any(|file| file.ends_with("replies.jsonl")));
    let partial = clone.mmbt(&["verify", "--partial"]).exits(0);
    partial.says("grades/own/1.jsonl follows from the replies");
    for line in [
        "verify",
        "build",
        "plan",
        "reproduce demo",
        "export demo --format csv",
    ] {
        let arguments: Vec<_> = line.split(' ').collect();
        clone.mmbt(&arguments).exits(1).complains("mmbt pull demo");
    }

    clone.mmbt(&["pull"]).exits(0);
    clone.build();
    assert_same_folders(&author, &clone);
    assert_eq!(asked(&author).len(), 30);

    // No scorer runs code, so `sandbox: none` needs no trust.
    clone
        .mmbt(&["reproduce", "demo"])
        .exits(0)
        .says("30 of 30 grades agree");
    author.server.intercept(|request| {
        question(request).strip_prefix("say ")?;
        Some(cut("so"))
    });
    let ran = rerun(&clone, &author, &[]).exits(1);
    let ran = ran.says("and 20 more items").says("mean_score");
    assert_lacks(&ran.stdout, "sandbox");
}

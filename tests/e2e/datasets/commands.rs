//! `new dataset`, `init`, `check`, `show`, `why`, `review` and `invalidate` on data sets.

use super::kit::*;
use crate::support::server::{Response, chunk};
use crate::support::{Lab, Ran};
use serde_json::{Value as Json, json};

const GRADES: &str = "benchmarks/demo/grades/own/1.jsonl";

fn new_dataset(lab: &Lab, name: &str, (file, table): (&str, &str), flags: &[&str]) -> Ran {
    lab.write(file, table);
    let command = ["new", "dataset", name, "--from", file, "--json"];
    lab.mmbt(&[&command, flags].concat())
}

fn invalidate(lab: &Lab, subject: &[&str]) -> Ran {
    lab.mmbt(&[&["invalidate", "demo", "--reason", "a fan failed"], subject].concat())
}

fn times_asked(lab: &Lab, question: &str) -> usize {
    asked(lab).iter().filter(|it| *it == question).count()
}

#[test]
fn three_commands_lead_from_a_spreadsheet_to_two_models_compared() {
    let lab = Lab::empty();
    let mut table = "Question;Capital\n".to_owned();
    for letter in 'a'..='t' {
        table += &format!("What is the capital of {letter}?;Port {letter}ville\n");
    }
    lab.write("capitals.csv", table);
    lab.server.intercept(|request| {
        if request.path == "/v1/models" {
            let models = json!({"data": [{"id": "big"}, {"id": "org/small:1b"}]});
            return Some(Response::json(200, models));
        }
        let land = question(request).strip_prefix("What is the capital of ")?;
        let land = if request.body["model"] == "big" {
            &land[..1]
        } else {
            "a"
        };
        let reply = format!("The capital is Port {land}ville, on the coast.");
        Some(Response::text(request, &reply))
    });

    lab.mmbt(&["new", "dataset", "capitals", "--from", "capitals.csv"])
        .exits(0)
        .says("20 items")
        .says("What is the capital of a?")
        .says("Port aville")
        .says("mmbt init --endpoint URL --suite capitals");
    let url = lab.server.url();
    let init = [
        "init",
        "--endpoint",
        &url,
        "--model",
        "big",
        "--model",
        "org/small:1b",
    ];
    lab.mmbt(&[&init[..], &["--suite", "capitls"]].concat())
        .exits(2)
        .complains("did you mean `capitals`");
    lab.mmbt(&[&init[..], &["--suite", "capitals"]].concat())
        .exits(0);
    lab.mmbt(&["build"]).exits(0).says("small-1b");

    for (arm, passed) in [("big", 20), ("small-1b", 1)] {
        let card = lab.json(&format!("benchmarks/demo@{arm}/scorecard.json"));
        assert_eq!(card["suites"]["capitals"]["cohorts"][0]["raw"], passed);
    }
    let comparison = lab.json("benchmarks/demo/comparison.json");
    assert_eq!(comparison["suites"][0]["pairs"][0]["better"], "demo@big");
}

#[test]
fn new_dataset_guesses_the_prompt_the_answer_and_the_scorer() {
    let listed = "Q?\n\nA. x\nB. y\n\nAnswer with the letter of one option.";
    let cases = [
        (
            "t.csv",
            "No,Problem,Expected answer\n1,Q?,4\n1,R?,5\n",
            "Q?",
            json!("4"),
            "number",
        ),
        (
            "t.csv",
            "passage,question,answer\nP.,Q?,Rome\n,R?,Oslo\n",
            "P.\n\nQ?",
            json!("Rome"),
            "contains",
        ),
        (
            "t.csv",
            "question,A,B,C,answer\nQ?,x,y,,B\nR?,x,y,z,z\n",
            listed,
            json!("B"),
            "choice",
        ),
        (
            "t.csv",
            "question,option 1,option 2,answer\nQ?,x,y,2\n",
            listed,
            json!("B"),
            "choice",
        ),
        (
            "t.csv",
            "question,choices,label\nQ?,\"[\"\"x\"\",\"\"y\"\"]\",0\n",
            listed,
            json!("A"),
            "choice",
        ),
        (
            "t.jsonl",
            r#"{"question":"Q?","options":{"A":"x","B":"y"},"answer":"y"}"#,
            listed,
            json!("B"),
            "choice",
        ),
        (
            "t.jsonl",
            r#"{"question":"Q?","answer":"So.\n#### 7"}"#,
            "Q?",
            json!("7"),
            "number",
        ),
        (
            "t.jsonl",
            r#"{"messages":[{"role":"user","content":"Q?"},{"role":"assistant","content":"[1]"}]}"#,
            "Q?",
            json!([1]),
            "json",
        ),
        (
            "t.jsonl",
            r#"{"prompt":"Q?","tools":[{"name":"f"}],"expected":"f"}"#,
            "Q?",
            json!("f"),
            "tool_call",
        ),
    ];
    let lab = Lab::empty();
    for (index, (file, table, prompt, answer, scorer)) in cases.into_iter().enumerate() {
        let made = new_dataset(&lab, &format!("s{index}"), (file, table), &[]);
        let made = made.exits(0).json();
        let guessed = [
            &made["first"]["messages"][0]["content"],
            &made["answer"],
            &made["score"],
        ];
        assert_eq!(
            guessed,
            [&json!(prompt), &answer, &json!(scorer)],
            "{table}"
        );
    }
}

#[test]
fn new_dataset_asks_what_it_cannot_tell_and_leaves_nothing_behind() {
    let lab = Lab::empty();
    let unknown = ("t.csv", "land,city\nPeru,Lima\n");
    let numbered = ("t.csv", "question,a,b,c,answer\nQ?,x,y,z,1\nR?,x,y,z,2\n");
    let refusals = [
        ("own", unknown, "its columns are land, city"),
        ("own", numbered, "--count-from"),
        (
            "own",
            ("t.csv", "question,answer\nQ?,1\nR?,\nS?,2\n"),
            "t.csv:3",
        ),
        ("own", ("t.csv", "question,answer\nQ?,1\nQ?,2\n"), "t.csv:3"),
        (
            "own",
            ("t.csv", "id,question,answer\n1,Q?,1\n1,R?,2\n"),
            "t.csv:3: the id `1` is also that of",
        ),
        ("gsm8k", unknown, "ships"),
    ];
    for (name, table, complaint) in refusals {
        new_dataset(&lab, name, table, &[])
            .exits(2)
            .complains(complaint);
        assert_eq!(std::fs::read_dir(&lab.root).unwrap().count(), 1);
    }

    let flags = ["--question", "In {{ land }}?", "--answer", "City"];
    let made = new_dataset(&lab, "own", unknown, &flags).exits(0).json();
    assert_eq!(made["first"]["messages"][0]["content"], "In Peru?");
    new_dataset(&lab, "own", unknown, &flags)
        .exits(2)
        .complains("exists");
    let made = new_dataset(&lab, "other", numbered, &["--count-from", "0"]);
    assert_eq!(made.exits(0).json()["answer"], "B");
}

#[test]
fn check_reads_data_sets_and_their_corrections_and_downloads_nothing_unasked() {
    let lab = sums();
    let correction = "rules/corrections/five/correction.yaml";
    lab.write(correction, "task: own\nreason: a slip\nanswers: {d: '5'}\n");
    lab.pipeline("suites: {own: {}, gsm8k: {}}\ncorrections: [five]");
    lab.mmbt(&["check"])
        .exits(0)
        .says("ok    rules/suites/own: 6 items")
        .says("ok    rules/corrections/five: 1 item")
        .says("rules/suites/gsm8k: skipped")
        .says("pipelines/demo.yaml: skipped");
    assert_eq!(lab.server.requests().len(), 0);
    lab.mmbt(&["new", "task", "own/sum"])
        .exits(2)
        .complains("data set");

    lab.edit(correction, "{d:", "{z:");
    lab.mmbt(&["check", "five"])
        .exits(2)
        .complains("no item `z`");
    lab.edit(DEFINITION, "score: number", "score: math");
    lab.edit(TABLE, "say 2,2", "say 2,2}{3");
    lab.mmbt(&["check", "own"])
        .exits(1)
        .complains("table.csv:3: its own answer");
}

#[test]
fn show_gives_an_items_reply_with_its_own_grades_only() {
    let lab = lab_of(SUMS, &ROWS.replace("\nd,", "\nsum/4:d/2,"));
    lab.write(
        "rules/corrections/five/correction.yaml",
        "task: own\nreason: a slip\nanswers: {'sum/4:d/2': '5'}\n",
    );
    lab.pipeline("suites: {own: {}}\ncorrections: [five]");
    lab.build();

    lab.mmbt(&["show", "own/sum/4:d/2"])
        .exits(0)
        .says("say The answer is 5.")
        .says("score/own/1: fail, score 0\n  extracted  5\n  answer     4")
        .says("correct/five/own/1: pass")
        .says("a slip");
    let cut = lab
        .mmbt(&["show", "demo", "own/f/1", "--json"])
        .exits(0)
        .json();
    assert_eq!(cut["finish"], "token_limit");
    assert_eq!(cut["grades"]["score/own/1"]["verdict"], "fail");
    lab.mmbt(&["show", "demo:own/sum/4:e/2/1"])
        .exits(2)
        .complains("did you mean `sum/4:d/2`");
    lab.mmbt(&["show", "own/a/2"])
        .exits(2)
        .complains("replicates 1 to 1");
    lab.mmbt(&["why", "own/a/1"])
        .exits(0)
        .says("demo:ask/own/1 is fresh");
    lab.mmbt(&["review", "own/a/1", "--verdict", "pass", "--reason", "so"])
        .exits(2)
        .complains("correction");

    invalidate(&lab, &["own/a/1"]).exits(0);
    lab.mmbt(&["build", "demo:ask"]).exits(0);
    lab.mmbt(&["show", "own/a"])
        .exits(0)
        .says("this reply is not scored yet")
        .says("attempt 1, excluded: a fan failed");
    lab.mmbt(&["show", "own/b"])
        .exits(0)
        .says("score/own/1: pass");
    std::fs::remove_file(lab.path(GRADES)).unwrap();
    lab.mmbt(&["show", "own/b"])
        .exits(0)
        .says("scores are missing");
}

#[test]
fn invalidate_excludes_one_reply_or_all_attempts_with_the_grades_that_were_known() {
    let lab = sums();
    lab.build();
    invalidate(&lab, &["own/d/1"]).exits(0).says("known: fail");
    invalidate(&lab, &["own/d/1"])
        .exits(2)
        .complains("no result");
    std::fs::remove_file(lab.path(GRADES)).unwrap();
    invalidate(&lab, &["own/b"]).exits(0).says("known: pass");
    lab.build();
    assert_eq!(asked(&lab).len(), 8);
    assert_eq!(times_asked(&lab, "say 2"), 2);
    let excluded = &lab.scorecard()["excluded"];
    assert_eq!(excluded.as_array().unwrap().len(), 2);

    invalidate(&lab, &["own"]).exits(2).complains("ask/own/1");
    invalidate(&lab, &["ask/own/1"])
        .exits(0)
        .says("2 of 4 pass")
        .says("1 of 2 pass");
    lab.build();
    assert_eq!(asked(&lab).len(), 14);
    let excluded = lab.scorecard()["excluded"].as_array().unwrap().clone();
    let known: Vec<&Json> = excluded.iter().map(|it| &it["grade_known"]).collect();
    assert_eq!(known, [true, true]);

    let attempt = cell(&lab, "a")["attempt"].as_str().unwrap().to_owned();
    std::fs::remove_file(lab.path(&format!("benchmarks/demo/{attempt}/replies.jsonl"))).unwrap();
    lab.mmbt(&["build"])
        .exits(1)
        .complains("mmbt invalidate demo ask/own/1 --lost");
    invalidate(&lab, &["ask/own/1", "--lost"]).exits(0);
    lab.build();
    assert_eq!(asked(&lab).len(), 20);
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn replies_that_the_server_left_unscored_are_asked_again_once_it_is_mended() {
    let lab = sums();
    lab.server.intercept(|request| {
        if question(request) != "say 2" {
            return as_told(request);
        }
        let filtered = chunk(json!({"content": "I"}), Some("content_filter"));
        Some(Response::stream(&[filtered]))
    });
    lab.mmbt(&["build"])
        .exits(1)
        .complains("mmbt invalidate demo own --unscored");

    lab.server.intercept(as_told);
    invalidate(&lab, &["onw", "--unscored"])
        .exits(2)
        .complains("own");
    invalidate(&lab, &["own", "--unscored"])
        .exits(0)
        .says("1 item");
    lab.build();
    assert_eq!(asked(&lab).len(), 7);
    assert_eq!(cell(&lab, "b")["corrected"], "pass");
    lab.mmbt(&["verify"]).exits(0);
}

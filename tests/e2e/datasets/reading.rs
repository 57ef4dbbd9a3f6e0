//! From a table and its `dataset.yaml` to what the model is sent.

use super::kit::*;
use crate::support::Lab;
use crate::support::server::Response;
use serde_json::{Value as Json, json};

const CAPITALS: &str = "id: ID\ngroup: Topic\nprompt: \"{{ question }}\"\nanswer: \"{{ answer }}\"
score: contains\n";

pub fn fixture(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/datasets/files");
    std::fs::read(format!("{folder}/{name}")).unwrap()
}

/// The requests of a build whose model always says `x`.
fn sent(lab: &Lab) -> Vec<Json> {
    lab.server
        .intercept(|request| request.is_task().then(|| Response::text(request, "x")));
    lab.build();
    let requests = lab.server.task_requests().into_iter();
    requests.map(|request| request.body).collect()
}

#[test]
fn every_format_gives_the_same_items() {
    let lab = lab_of("", "");
    let clean = String::from_utf8(fixture("capitals.csv")).unwrap();
    let as_saved = format!(
        "Capitals;;;\n\n{}",
        clean.replace(',', ";").replace("id;q", "Id;Q")
    );
    let mut objects = Vec::new();
    for row in clean.lines().skip(1) {
        let fields: Vec<_> = row.split(',').collect();
        let id: f64 = fields[0].parse().unwrap();
        objects.push(
            json!({"id": id, "question": fields[1], "answer": fields[2], "topic": fields[3]}),
        );
    }
    let lines: String = objects.iter().map(|row| format!("{row}\n")).collect();

    let mut designs = Vec::new();
    for (name, bytes) in [
        ("clean.csv", clean.clone().into_bytes()),
        ("saved.csv", as_saved.replace('\n', "\r\n").into_bytes()),
        ("tabs.tsv", clean.replace(',', "\t").into_bytes()),
        ("rows.jsonl", lines.into_bytes()),
        ("rows.json", json!(objects).to_string().into_bytes()),
        ("book.xlsx", fixture("capitals.xlsx")),
        ("rows.parquet", fixture("capitals.parquet")),
    ] {
        lab.write(&format!("rules/suites/own/{name}"), bytes);
        lab.write(DEFINITION, format!("data: {name}\n{CAPITALS}"));
        assert_eq!(sent(&lab).len(), 5, "{name}");
        designs.push(lab.read("benchmarks/demo/grades/own/1.jsonl"));
    }
    designs.dedup();
    assert_eq!(designs.len(), 1);
}

#[test]
fn the_documented_example_reads_with_its_comments() {
    let definition = "data: table.csv          # beside this file: CSV, TSV, JSONL
# data: {hf: ORG/REPO, file: PATH} or {url: URL}; the lock pins the bytes
id: id                   # a column. By default an item is named from what the model is sent
prompt: \"{{ question }}\"     # Jinja over the row's columns
answer: \"{{ expected }}\"
score: number                # exact, contains, number
group: topic                 # optional: a column for the breakdown
";
    let lab = lab_of(definition, ROWS);
    lab.build();
    assert_eq!(lab.cohort()["raw"], 3);
}

#[test]
fn a_slip_is_refused_with_its_place_before_any_model_runs() {
    let lab = sums();
    for (file, old, new, expected) in [
        (
            DEFINITION,
            "{{ question }}",
            "{{ qestion }}",
            "did you mean `question`?",
        ),
        (DEFINITION, "id: id", "id: ticket", "ticket"),
        (
            DEFINITION,
            "\"{{ question }}\"",
            "{{ question }}",
            "put a template in quotes",
        ),
        (
            DEFINITION,
            "\"{{ question }}\"",
            "question",
            "it names no column",
        ),
        (
            DEFINITION,
            "{{ question }}",
            "{{ question.split() }}",
            "use Jinja's filters",
        ),
        (
            DEFINITION,
            "{{ question }}",
            "{{ question",
            "dataset.yaml:4: prompt",
        ),
        (
            DEFINITION,
            "\"{{ expected }}\"",
            "expected",
            "write answer: \"{{ expected }}\"",
        ),
        (
            DEFINITION,
            "answer: \"{{ expected }}\"\n",
            "",
            "this scorer needs an `answer`",
        ),
        (
            DEFINITION,
            "score: number",
            "score: numbr",
            "did you mean `number`?",
        ),
        (
            DEFINITION,
            "score: number",
            "score: {regex: '('}",
            "dataset.yaml:6: score",
        ),
        (
            DEFINITION,
            "score: number",
            "score: {regx: a}",
            "{regex: PATTERN}",
        ),
        (
            DEFINITION,
            "table.csv",
            "tabel.csv",
            "tabel.csv does not exist",
        ),
        (
            TABLE,
            "b,say 2",
            "a,say 2",
            "table.csv:3: the id `a` is also that of",
        ),
        (TABLE, "b,say 2", ",say 2", "table.csv:3: the id is empty"),
        (
            TABLE,
            "say 2,2",
            "say 2, ",
            "table.csv:3: the answer is empty",
        ),
        (
            TABLE,
            "say 2,2",
            "say 2,unknown",
            "table.csv:3: `score: number` cannot use",
        ),
        (TABLE, "b,say 2", "b,", "table.csv:3: the question is empty"),
        (
            "pipelines/demo.yaml",
            "{}}",
            "{limit: 0}}",
            "suites.own.limit",
        ),
        (
            "pipelines/demo.yaml",
            "{}}",
            "{tasks: [z]}}",
            "has no item `z`",
        ),
        (
            "pipelines/demo.yaml",
            "{}}",
            "{groups: [hrad]}}",
            "did you mean `hard`?",
        ),
        (
            "pipelines/demo.yaml",
            "own: {}}",
            "smoke: {limit: 1}}",
            "only a data set has this key",
        ),
    ] {
        let before = lab.read(file);
        lab.edit(file, old, new);
        let ran = lab.mmbt(&["build"]).exits(2);
        let said = ran.stderr.replace('│', " ");
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.contains(expected), "{new}: {said}");
        lab.write(file, before);
    }

    lab.edit(DEFINITION, "id: id\n", "");
    lab.edit(TABLE, "say 2,2", "say The answer is 1.,2");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("table.csv:3: this is the same question as");
    assert_eq!(lab.server.requests().len(), 0);
}

#[test]
fn a_system_message_and_examples_come_before_the_prompt() {
    let expected = json!([
        {"role": "system", "content": "You know sums."},
        {"role": "user", "content": "Q: 1+1"},
        {"role": "assistant", "content": "2"},
        {"role": "user", "content": "Q: 2+2"},
    ]);
    for examples in [
        "[{question: 1+1, expected: 2}]",
        "[{question: 1+1, reply: '2'}]",
        "{data: solved.csv, count: 1}",
    ] {
        let definition = format!(
            "data: table.csv\nsystem: You know {{{{ topic }}}}.\nexamples: {examples}
prompt: \"Q: {{{{ question }}}}\"\nanswer: \"{{{{ expected }}}}\"\nscore: number"
        );
        let lab = lab_of(&definition, "question,expected,topic\n2+2,4,sums\n");
        lab.write(
            "rules/suites/own/solved.csv",
            "question,expected\n1+1,2\n3+3,6\n",
        );
        assert_eq!(sent(&lab)[0]["messages"], expected, "{examples}");
        // A change here would give every user's items other ids.
        assert_eq!(lab.scorecard()["cells"][0]["task"], "q5756b164a4ff");

        lab.edit(TABLE, "2+2,4", "1+1,2");
        lab.mmbt(&["build"])
            .exits(2)
            .complains("among the solved `examples`");
    }
}

#[test]
fn whole_conversations_and_tools_are_sent_as_they_stand() {
    let messages = json!([
        {"role": "user", "content": "Hello {{ not_a_template }}"},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "The weather in Oslo?"},
    ]);
    let function = json!({"name": "weather", "parameters": {"type": "object"}});
    let row = json!({"chat": messages, "offered": [function], "call": "weather"});
    let definition = "data: rows.jsonl\nmessages: chat\ntools: \"{{ offered }}\"
answer: \"{{ call }}\"\nscore: tool_call";
    let lab = lab_of(definition, "");
    lab.write("rules/suites/own/rows.jsonl", row.to_string());

    let request = &sent(&lab)[0];
    assert_eq!(request["messages"], messages);
    assert_eq!(
        request["tools"],
        json!([{"type": "function", "function": function}])
    );
}

#[test]
fn a_finished_campaign_builds_without_its_table_and_without_the_cache() {
    let lab = sums();
    lab.build();
    std::fs::remove_file(lab.path(TABLE)).unwrap();
    std::fs::remove_dir_all(lab.path("cache")).unwrap();
    assert_eq!(lab.build().with_status("built"), [""; 0]);

    lab.edit(DEFINITION, "score: number", "score: exact");
    lab.mmbt(&["build"])
        .exits(2)
        .complains("table.csv does not exist");
}

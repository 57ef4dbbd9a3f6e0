//! The schemas for editors, held against mmbt's own reading by the jsonschema package.

use super::kit::*;
use std::path::Path;

const KINDS: [&str; 6] = [
    "pipeline",
    "task",
    "grade",
    "dataset",
    "correction",
    "remote",
];
const LINK: &str = "# yaml-language-server: $schema=";

/// The complaints about each file.
fn complaints(lab: &Lab, kind: &str, files: &[String]) -> Option<Vec<Vec<String>>> {
    lab.write("schema.json", lab.mmbt(&["schema", kind]).exits(0).stdout);
    let arguments: Vec<_> = ["schema", "schema.json"]
        .into_iter()
        .chain(files.iter().map(String::as_str))
        .collect();
    Some(serde_json::from_value(read_outside(lab, &arguments)?).unwrap())
}

/// mmbt and the schema must both take each of `right`, and both refuse each of `wrong`.
#[track_caller]
fn assert_agree(lab: &Lab, kind: &str, path: &str, right: &[String], wrong: &[String]) {
    let cases: Vec<_> = right
        .iter()
        .map(|it| (it, true))
        .chain(wrong.iter().map(|it| (it, false)))
        .collect();
    let mut files = Vec::new();
    for (index, (text, is_right)) in cases.iter().enumerate() {
        lab.write(path, text);
        let plan = lab.mmbt(&["plan"]);
        assert_eq!(
            plan.status,
            Some(if *is_right { 0 } else { 2 }),
            "{text}\n{}",
            plan.stderr
        );
        files.push(format!("cases/{index}.yaml"));
        lab.write(&files[index], text);
    }
    for (found, (text, is_right)) in complaints(lab, kind, &files)
        .into_iter()
        .flatten()
        .zip(cases)
    {
        assert_eq!(found.is_empty(), is_right, "{text}\n{found:?}");
    }
}

fn owned<const N: usize>(texts: [&str; N]) -> [String; N] {
    texts.map(str::to_owned)
}

#[test]
fn the_pipelines_schema_takes_and_refuses_what_mmbt_does() {
    let lab = Lab::new();
    let whole = |serve: &str, rest: &str| {
        format!(
            "model: {{name: 7}}\nsuites: {{own: }}\nserve: {{command: 'x {{port}}', {serve}}}\n{rest}\n"
        )
    };
    let with = |rest| whole("engine: command", rest);
    let mut right = Vec::from(
        [
            "sandbox: none",
            "sandbox: bubblewrap",
            "sandbox: {memory_mb: 512, processes: 64, disk_mb: 100}",
            "sandbox: {docker: a}",
            "sandbox: {podman: a, memory_mb: 512, processes: 64}",
            "limits: {turns: '5', wall_s: 7_200, max_tokens: 9, idle_turns: 3}",
            "limits:\nsampling:\ncorrections:\ntitle: 2026",
            "x-shared: &s {temperature: 1}\n.other: [1]\nsampling: {<<: *s, min_p: 1e-3, top_k: -1, extra: {a: [1]}}",
            "warmup: [chat, recall]\nbench: {concurrency: [1]}",
            "production: {stop: true, start: true, checks: [{run: true}]}",
            "steps: {a: {command: touch b, outputs: [b]}}",
            "matrix: {sampling.temperature: [0.2, 0.8], sampling.extra.a: [1]}\ncompare: {score: raw}",
            "matrix: {sampling: {top_p: [0.5, 1]}, model: {a: {name: a}, b: {name: b}}}",
            "matrix: {arms: {a: {}, b: {serve: {slots: 2}, limits: {turns: 3}}}}",
        ]
        .map(with),
    );
    right.push(whole(
        "engine: command, args: [--top-k, 40, 0.50, true], env: {A: 1}, x-note: 1, context: 4096",
        "",
    ));
    right.push(whole(
        "slots: 1",
        "matrix: {serve.engine: [command], serve.slots: [1, 2]}",
    ));
    let mut wrong = Vec::from(
        [
            "sampeling: {}",
            "sampling: {temprature: 1}",
            "sampling: {temperature: warm}",
            "sandbox: docker",
            "sandbox: {docker: a, podman: b}",
            "sandbox: {docker: a, memory: 1}",
            "limits: {turn: 5}",
            "limits: {turns: 0}",
            "limits: {x-turns: 1}",
            "warmup: [chats]",
            "corrections: one",
            "production: {stop: a}",
            "steps: {a: {command: b}}",
            "matrix: {sampling.temprature: [0.2, 0.8]}",
            "matrix: {sampling.temperature: 0.2}",
            "matrix: {sampling.temperature: [warm, cold]}",
            "matrix: {arms: {a: {}, b: {sevre: {}}}}",
        ]
        .map(with),
    );
    wrong.extend(
        [
            "slots: 1",
            "engine: olama",
            "engine: command, slots: -1",
            "engine: command, args: [[a]]",
        ]
        .map(|it| whole(it, "")),
    );
    assert_agree(&lab, "pipeline", PIPELINE, &right, &wrong);
}

#[test]
fn the_schemas_of_rules_take_and_refuse_what_mmbt_does() {
    let lab = Lab::new();
    let right = owned([
        "# nothing",
        "network: 'yes'\nlimits: {turns: 5}\ngate: [{pdf: a, max_pages: 2}]\nx-a: 1",
    ]);
    let wrong = owned([
        "netwrok: true",
        "network: maybe",
        "gate: [{}]",
        "builds_on: {task: a}",
        "programs: git",
    ]);
    assert_agree(
        &lab,
        "task",
        "rules/suites/own/hello/task.yaml",
        &right,
        &wrong,
    );

    let lab = Lab::new();
    let right = owned([
        "checks: [{file: a, contains: 42, equals: 42, matches: a+}, {run: true, timeout_s: 5}]",
        "shipped:\nchecks: [{deck: a}]",
    ]);
    let wrong = [
        "[{file: a, contain: b}]",
        "[{file: a, run: b}]",
        "[{run: a, max_words: 1}]",
        "[{count: 1}]",
        "[a]",
        "[]",
    ];
    let wrong = [
        &wrong[..],
        &["[{file: a, contains: null}]", "[{pdf: a, equals: b}]"],
    ]
    .concat();
    let wrong: Vec<_> = wrong
        .iter()
        .map(|checks| format!("checks: {checks}"))
        .chain(owned(["shipped: []"]))
        .collect();
    assert_agree(&lab, "grade", GRADER, &right, &wrong);

    let lab = Lab::new();
    correction(&lab, "shades", "{file: a}");
    add(&lab, "corrections: [shades]");
    let wrong = owned(["task: own/hello", "task: own/hello\nreason: a\nwhy: b"]);
    let path = "rules/corrections/shades/correction.yaml";
    assert_agree(
        &lab,
        "correction",
        path,
        &owned(["task: own/hello\nreason: a"]),
        &wrong,
    );

    let right = owned([
        "url: store\npublic_url: https://127.0.0.1:9/a\nmax_in_git: 5 MB",
        "max_in_git: 0\nurl:",
    ]);
    assert_agree(
        &Lab::new(),
        "remote",
        "remote.yaml",
        &right,
        &owned(["uri: store", "url: [a, b]"]),
    );
}

#[test]
fn every_such_file_of_the_repository_is_valid() {
    let (lab, root) = (Lab::empty(), env!("CARGO_MANIFEST_DIR"));
    let below = |folder: &str| {
        files_in(&Path::new(root).join(folder))
            .into_iter()
            .map(|it| format!("{root}/{folder}/{it}"))
            .collect::<Vec<_>>()
    };
    let named = |folders: &[&str], ending: &str| -> Vec<_> {
        let files = folders.iter().flat_map(|folder| below(folder));
        files
            .filter(|path| path.ends_with(ending) && !path.ends_with("/claims.yaml"))
            .collect()
    };
    let kinds = [
        (
            "pipeline",
            named(&["pipelines", "templates/local"], ".yaml"),
        ),
        ("task", named(&["rules", "templates"], "/task.yaml")),
        ("grade", named(&["rules", "templates"], "/grade.yaml")),
        ("dataset", named(&["rules"], "/dataset.yaml")),
    ];
    for (kind, files) in kinds {
        assert!(files.len() > 5, "{kind}");
        for (found, file) in complaints(&lab, kind, &files)
            .into_iter()
            .flatten()
            .zip(files)
        {
            assert!(found.is_empty(), "{file}: {found:?}");
        }
    }
}

fn undescribed(schema: &Json, place: &str) -> Vec<String> {
    let keys = schema["properties"].as_object().into_iter().flatten();
    let mut found: Vec<_> = keys
        .filter(|(_, it)| !it["description"].is_string())
        .map(|(key, _)| format!("{place}/{key}"))
        .collect();
    match schema {
        Json::Object(all) => found.extend(
            all.iter()
                .filter(|(key, _)| *key != "else")
                .flat_map(|(key, it)| undescribed(it, &format!("{place}/{key}"))),
        ),
        Json::Array(all) => found.extend(all.iter().flat_map(|it| undescribed(it, place))),
        _ => {}
    }
    found
}

#[test]
fn every_key_has_a_description() {
    let lab = Lab::empty();
    for kind in KINDS {
        assert_eq!(
            undescribed(&lab.mmbt(&["schema", kind]).exits(0).json(), kind),
            [""; 0]
        );
    }
}

#[test]
fn init_and_new_task_link_each_file_to_its_schema_and_the_links_enter_no_key() {
    let lab = Lab::empty();
    lab.mmbt(&["init", "--endpoint", &lab.server.url()])
        .exits(0);
    lab.mmbt(&["new", "task", "own/sum"]).exits(0);
    lab.edit(
        PIPELINE,
        "smoke: {n: 3}",
        "smoke: {n: 1, tasks: [echo]}\n  own: {n: 1}",
    );
    lab.build();
    let before = sums(&lab.path("benchmarks"), &[]);

    let rules = ["smoke/echo/grade", "own/sum/grade", "own/sum/task"];
    let rules = rules.map(|it| {
        (
            format!("rules/suites/{it}.yaml"),
            it.rsplit('/').next().unwrap(),
        )
    });
    for (file, kind) in rules.into_iter().chain([(PIPELINE.to_owned(), "pipeline")]) {
        let text = lab.read(&file);
        let (link, rest) = text.strip_prefix(LINK).unwrap().split_once('\n').unwrap();
        let schema = std::fs::read_to_string(lab.path(&file).with_file_name(link)).unwrap();
        assert_eq!(schema, lab.mmbt(&["schema", kind]).stdout);
        assert!(
            complaints(&lab, kind, std::slice::from_ref(&file))
                .is_none_or(|found| found[0].is_empty())
        );
        lab.write(&file, rest);
    }
    assert_eq!(lab.build().with_status("built"), [""; 0]);
    assert_eq!(sums(&lab.path("benchmarks"), &[]), before);
}

#[test]
fn new_task_writes_the_schemas_that_are_missing_and_only_schema_write_replaces_one() {
    let (lab, file) = (Lab::new(), "schemas/grade.schema.json");
    lab.write(file, "old");
    lab.mmbt(&["new", "task", "own/sum"])
        .exits(0)
        .says("schemas/task.schema.json");
    assert_eq!(lab.read(file), "old");
    lab.mmbt(&["schema", "--write"]).exits(0).says(file);
    assert_eq!(lab.json(file)["title"], "mmbt grade");
    lab.mmbt(&["schema"]).exits(2).complains("KIND");
}

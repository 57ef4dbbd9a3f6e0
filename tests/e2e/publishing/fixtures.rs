//! Campaigns that several topics start from, and ways to look at a published folder.

use crate::support::server::Response;
use crate::support::{Lab, Ran};
use serde_json::{Value as Json, json};
use sha2::Digest;
use std::path::Path;
use std::process::Command;

pub const PIPELINE: &str = "pipelines/demo.yaml";
pub const GRADER: &str = "rules/suites/own/hello/grade.yaml";
pub const LEDGER: &str = "benchmarks/demo/ledger.jsonl";

/// Two cells of `own/hello`. The first answers `blue` and passes; the second answers `navy` and fails.
pub fn mixed() -> Lab {
    let lab = Lab::new();
    lab.pipeline("sampling: {seed: 100}\nsuites: {own: {n: 2}}");
    answer(&lab, ["blue", "navy"]);
    lab
}

pub fn built() -> Lab {
    let lab = mixed();
    lab.build();
    lab
}

/// What the model writes in the first two replicates, which it tells apart by their seeds.
pub fn answer(lab: &Lab, answers: [&'static str; 2]) {
    lab.server.intercept(move |request| {
        let content = answers.get(request.body["seed"].as_u64()?.checked_sub(101)? as usize)?;
        (request.is_task() && request.turn() == 0).then(|| {
            Response::call(
                request,
                "write_file",
                json!({"path": "answer.txt", "content": content}),
            )
        })
    });
}

/// A campaign with every kind of published file.
pub fn rich() -> Lab {
    let lab = mixed();
    lab.write("rules/suites/own/hello/input/hint.txt", "the sky\n");
    lab.write("rules/suites/own/hello/key/expected.txt", "blue");
    lab.write(
        GRADER,
        "checks: [{run: cmp answer.txt $MMBT_KEY/expected.txt}]\n",
    );
    correction(&lab, "shades", "{file: answer.txt}");
    lab.write(
        "claims.yaml",
        claim(
            "Both of the 2 cells pass.",
            "suites/own/cohorts/n=2/corrected: 2",
        ),
    );
    add(&lab, "corrections: [shades]\nnotes: Two cells are few.");
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/1",
        "--reason",
        "the fan failed",
    ])
    .exits(0);
    lab.write(
        GRADER,
        "checks: [{run: grep -f $MMBT_KEY/expected.txt answer.txt}]\n",
    );
    lab.mmbt(&["amend", "demo", "--reason", "allow a line end"])
        .exits(0);
    lab.build();
    lab
}

/// Appends lines to the pipeline.
pub fn add(lab: &Lab, lines: &str) {
    lab.write(PIPELINE, format!("{}{lines}\n", lab.read(PIPELINE)));
}

pub fn correction(lab: &Lab, name: &str, checks: &str) {
    lab.write(
        &format!("rules/corrections/{name}/correction.yaml"),
        format!("task: own/hello\nreason: why {name}\n"),
    );
    lab.write(
        &format!("rules/corrections/{name}/grade.yaml"),
        format!("checks: [{checks}]\n"),
    );
}

/// A registry with the one claim `demo.score`.
pub fn claim(text: &str, figures: &str) -> String {
    format!(
        "claims:\n  - id: demo.score\n    text: {}\n    evidence: [scorecard.json]\n    figures: {{{figures}}}\n",
        json!(text)
    )
}

/// One field of each item of a list.
pub fn each(list: &Json, field: &str) -> Json {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

/// Some fields of an object, as a list.
pub fn fields(object: &Json, names: &[&str]) -> Json {
    names.iter().map(|name| object[name].clone()).collect()
}

/// The folder of a cell's result, from the project's root.
pub fn result_of(lab: &Lab, replicate: usize) -> String {
    format!(
        "benchmarks/demo/{}",
        lab.scorecard()["cells"][replicate - 1]["attempt"]
            .as_str()
            .unwrap()
    )
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

pub fn digest_of(lab: &Lab, path: &str) -> String {
    format!("sha256:{}", sha256(std::fs::read(lab.path(path)).unwrap()))
}

/// In the order of `SHA256SUMS`.
pub fn files_in(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    let mut paths: Vec<_> = entries
        .map(|entry| {
            entry
                .path()
                .strip_prefix(folder)
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned()
        })
        .collect();
    paths.sort();
    paths
}

/// What `sha256sum` prints for the files of a folder.
pub fn sums(folder: &Path, except: &[&str]) -> String {
    let paths = files_in(folder)
        .into_iter()
        .filter(|path| !except.contains(&path.as_str()));
    paths
        .map(|path| {
            format!(
                "{}  {path}\n",
                sha256(std::fs::read(folder.join(&path)).unwrap())
            )
        })
        .collect()
}

pub fn copy(from: &Path, to: &Path) {
    for path in files_in(from) {
        std::fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        std::fs::copy(from.join(&path), to.join(&path)).unwrap();
    }
}

pub fn remove(lab: &Lab, path: &str) {
    let path = lab.path(path);
    if path.is_dir() {
        std::fs::remove_dir_all(path)
    } else {
        std::fs::remove_file(path)
    }
    .unwrap();
}

/// A stranger who has `benchmarks/` and nothing else, not even the author's server.
pub fn reader_of(author: &Lab) -> Lab {
    let reader = Lab::empty();
    copy(&author.path("benchmarks"), &reader.path("benchmarks"));
    reader
}

/// Without the host's git configuration.
pub fn git(lab: &Lab, arguments: &[&str]) -> Ran {
    let mut git = Command::new("git");
    git.current_dir(&lab.root)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    git.env("GIT_CONFIG_NOSYSTEM", "1").args([
        "-c",
        "user.name=Author",
        "-c",
        "user.email=author@example.org",
    ]);
    Ran::of(
        git.args(arguments)
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped()),
    )
}

pub fn commit(lab: &Lab) {
    git(lab, &["add", "--all"]).exits(0);
    git(lab, &["commit", "--message", "Publish"]).exits(0);
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

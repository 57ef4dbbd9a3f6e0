//! What `verify` reports before a campaign goes to a git host.

use super::fixtures::*;
use crate::support::Lab;
use serde_json::{Value as Json, json};

fn warnings(lab: &Lab) -> Json {
    lab.mmbt(&["verify", "--json"]).exits(0).json()["campaigns"][0]["warnings"].take()
}

fn with_notes(notes: &str) -> Lab {
    let lab = mixed();
    lab.write("notes.md", notes);
    add(&lab, "notes: notes.md");
    lab.build();
    lab
}

#[test]
fn broken_local_links_are_reported_and_fail_a_strict_run() {
    let lab = with_notes("See [a plot](plot.png) and [more][m].\n\n[m]: docs/more.md\n");
    let expected = ["plot.png", "docs/more.md"]
        .map(|to| format!("benchmarks/demo/notes.md links to {to}, which is not there"));
    assert_eq!(warnings(&lab), json!(expected));
    lab.mmbt(&["verify", "--strict"])
        .exits(1)
        .complains("plot.png");
}

#[test]
fn sound_links_and_code_are_not_reported() {
    let lab = with_notes(
        "[a](scorecard.md#own-n2) [b](./grades/ \"title\") [c](https://example.org/x) [d](#top) [e](mailto:a@example.org)\n\
         `f[0](x)`\n\n```\ng[1](y)\n```\n\n[^1]: A footnote.\n",
    );
    assert_eq!(warnings(&lab), json!([]));
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_credential_is_reported_even_inside_an_archive_and_is_not_printed() {
    let lab = Lab::new();
    // The command builds the token, so that it is in the workspace and nowhere else.
    lab.task(
        "own/hello",
        "bash printf 'hf_%034d' 7 > .env",
        "{file: .env}",
    );
    lab.pipeline(&format!(
        "suites: {{own: {{n: 1}}}}\nnotes: My key is AKIA{}",
        "X".repeat(16)
    ));
    lab.build();
    let archive = format!("{}/workspace.tar.gz", result_of(&lab, 1));
    let verify = lab
        .mmbt(&["verify", "--strict"])
        .exits(1)
        .complains(&format!(
            "{archive} holds what looks like a Hugging Face token"
        ))
        .complains("benchmarks/demo/notes.md holds what looks like an AWS access key");
    assert_lacks(&verify.stderr, "hf_0");
    assert_lacks(&verify.stderr, "AKIAX");
}

#[test]
fn a_credential_is_reported_at_the_end_of_a_large_archive() {
    // The first is small until it is unzipped.
    for filler in ["/dev/zero", "/dev/urandom"] {
        let lab = Lab::new();
        let command = format!("bash head -c 3000000 {filler} > a; printf 'hf_%034d' 7 > z");
        lab.task("own/hello", &command, "{file: z}");
        lab.pipeline("suites: {own: {n: 1}}");
        lab.build();
        assert_has(
            &warnings(&lab).to_string(),
            "workspace.tar.gz holds what looks like a Hugging Face token",
        );
    }
}

#[test]
fn a_file_too_large_for_a_git_host_is_reported() {
    let lab = mixed();
    lab.write("rules/suites/own/hello/key/large.bin", vec![0; 51 << 20]);
    lab.mmbt(&["freeze", "demo"]).exits(0);
    assert_has(&warnings(&lab).to_string(), "tree.tar has 51 MiB");
}

#[test]
fn nothing_published_names_the_authors_folders() {
    let lab = rich();
    for file in files_in(&lab.path("benchmarks/demo")) {
        let bytes = std::fs::read(lab.path("benchmarks/demo").join(file)).unwrap();
        assert_lacks(
            &String::from_utf8_lossy(&bytes),
            lab.outer.path().to_str().unwrap(),
        );
    }
}

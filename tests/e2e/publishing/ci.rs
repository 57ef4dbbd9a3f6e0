//! `init --ci`: a workflow that verifies with a fixed version of mmbt.

use super::fixtures::*;
use crate::support::Lab;
use serde_json::{Value as Json, json};

const WORKFLOW: &str = ".github/workflows/verify.yml";

#[test]
fn the_workflow_installs_this_commit_and_verifies() {
    let lab = Lab::empty();
    let init = lab.mmbt(&["init", "--ci"]).exits(0).says(WORKFLOW);
    assert!(lab.path(PIPELINE).exists());
    let workflow: Json = serde_yaml::from_str(&lab.read(WORKFLOW)).unwrap();
    assert_eq!(workflow["permissions"], json!({"contents": "read"}));
    let steps = workflow["jobs"]["verify"]["steps"].as_array().unwrap();
    let commands: Vec<_> = steps
        .iter()
        .filter_map(|step| step["run"].as_str())
        .collect();
    assert_eq!(commands[1..], ["mmbt pull", "mmbt verify"]);

    let source = commands[0]
        .strip_prefix("cargo install --locked --git '")
        .unwrap();
    let (repository, commit) = source.split_once("' --rev ").unwrap();
    let is_url = repository.contains("://") && !repository.contains('@');
    assert!(
        is_url || repository == "${{ vars.MMBT_REPOSITORY }}",
        "{repository}"
    );
    assert_eq!(init.stderr.contains("MMBT_REPOSITORY"), !is_url);

    let checkout = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    if checkout.join(".git").exists() {
        let head = std::process::Command::new("git")
            .args(["rev-parse", "HEAD"])
            .current_dir(checkout)
            .output();
        assert_eq!(
            commit,
            String::from_utf8(head.unwrap().stdout).unwrap().trim()
        );
    } else {
        assert_eq!(commit, "${{ vars.MMBT_COMMIT }}");
    }
}

#[test]
fn no_workflow_is_written_unless_it_is_asked_for() {
    let lab = Lab::empty();
    lab.mmbt(&["init"]).exits(0);
    assert!(!lab.path(".github").exists());
}

#[test]
fn an_existing_project_gets_only_the_workflow_and_keeps_its_own() {
    let lab = Lab::new();
    let before = sums(&lab.root, &[]);
    assert_eq!(
        lab.mmbt(&["init", "--ci", "--json"]).exits(0).json()["written"],
        json!([WORKFLOW])
    );
    assert_eq!(sums(&lab.root, &[WORKFLOW]), before);
    lab.write(WORKFLOW, "mine");
    lab.mmbt(&["init", "--ci"])
        .exits(0)
        .complains("left as it is");
    assert_eq!(lab.read(WORKFLOW), "mine");
}

//! What leaves the machine, what reaches a server, and what is found out before production stops.

mod keys;
mod preflight;
mod published;
mod strict;
mod variables;

use crate::building::kit::*;
use crate::support::{Lab, Ran};
use serde_json::{Value as Json, json};

/// A copy of a project that mmbt 0.1.0 built for a made-up user, `alice`. Its server is the script `./serve`.
fn released(name: &str) -> Lab {
    let lab = Lab::empty();
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/e2e/privacy/released")
        .join(name);
    crate::publishing::fixtures::copy(&folder, &lab.root);
    script(&lab, "serve", &format!("exec {} \"$@\"", lab.relay()));
    lab
}

fn build_with(lab: &Lab, variables: &[(&str, &str)]) -> Ran {
    Ran::of(
        lab.command(&["build", "--json"])
            .envs(variables.iter().copied()),
    )
}

/// `serve` holds the keys beside `engine`.
fn command_pipeline(lab: &Lab, mut serve: Json, rest: &str) {
    serve["engine"] = json!("command");
    lab.write(
        PIPELINE,
        format!("model: {{name: stand-in}}\nserve: {serve}\n{rest}\n"),
    );
}

#[track_caller]
fn assert_unpublished(lab: &Lab, text: &str) {
    let files = files_holding(&lab.path("benchmarks"), text);
    assert!(files.is_empty(), "{text} is in {files:#?}");
}

#[track_caller]
fn verify_strictly(lab: &Lab) {
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

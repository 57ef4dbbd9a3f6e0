//! Campaigns on real servers, which `scripts/test` installs, and a model that mmbt downloads.
//!
//! The model is weak, so these assert that the machinery worked and not that the model did.

#![allow(clippy::unwrap_used)]

mod llama_cpp;
mod ollama;
mod project;

use project::Project;
use std::io::Write;

fn is_installed(program: &str) -> bool {
    if std::process::Command::new(program)
        .arg("--help")
        .output()
        .is_ok()
    {
        return true;
    }
    let is_required = std::env::var_os("MMBT_TEST_REAL").is_some();
    assert!(!is_required, "{program} is not on PATH");

    // The harness would hold back what `eprintln!` prints.
    let note = format!("SKIPPED: {program} is not on PATH; scripts/test installs it\n");
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    false
}

/// One test, since two cores serve one campaign at a time, and all parts use the first's weights.
#[test]
fn real_campaigns() {
    if !is_installed("llama-server") {
        return;
    }
    let project = Project {
        folder: tempfile::tempdir().unwrap(),
    };
    llama_cpp::campaigns(&project);
    if is_installed("ollama") {
        ollama::campaigns(&project);
    }
}

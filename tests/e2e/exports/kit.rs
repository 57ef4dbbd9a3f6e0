//! Campaigns to export, and the outside programs that read the exports.

pub use crate::publishing::fixtures::*;
pub use crate::support::{Lab, Ran};
pub use serde_json::{Value as Json, json};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub const FORMATS: [&str; 6] = ["csv", "pr", "junit", "atif", "in-toto", "eee"];
pub const CONTROLS: &str = "\u{1b}[2J\u{9b}31m\u{202e}\u{2028}\u{1}";

/// Written past the test runner's capture, which would hide it.
pub fn skip(why: &str) {
    let _ = writeln!(
        std::io::stderr(),
        "skipped in {}: {why}",
        std::thread::current().name().unwrap_or_default()
    );
}

#[track_caller]
pub fn export(lab: &Lab, format: &str, flags: &[&str]) -> Ran {
    lab.mmbt(&[&["export", "demo", "--format", format], flags].concat())
}

pub fn seal(lab: &Lab) -> String {
    format!(
        "sha256:{}",
        sha256(format!("{}\n", lab.read(LEDGER).lines().last().unwrap()))
    )
}

/// The Python that has scripts/validators.txt installed.
pub fn python(lab: &Lab, arguments: &[&str]) -> Option<Ran> {
    let python = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/validators/bin/python");
    if !Path::new(python).exists() {
        skip(
            "the outside validator, since .tools/validators is not there; scripts/test installs it",
        );
        return None;
    }
    let mut command = Command::new(python);
    Some(Ran::of(
        command
            .args(arguments)
            .current_dir(&lab.root)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    ))
}

/// What a function of outside.py finds.
#[track_caller]
pub fn read_outside(lab: &Lab, arguments: &[&str]) -> Option<Json> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/exports/outside.py");
    Some(
        python(lab, &[&[script], arguments].concat())?
            .exits(0)
            .json(),
    )
}

/// Raw, the first cell passes and the second fails. A correction turns both round.
pub fn flipped() -> Lab {
    let lab = mixed();
    correction(&lab, "navy", "{file: answer.txt, contains: navy}");
    add(&lab, "corrections: [navy]");
    lab.build();
    lab
}

/// The second cell fails, and the reason is `said`, as the model wrote it. It is not built yet.
pub fn quoting(said: &'static str) -> Lab {
    let lab = mixed();
    answer(&lab, ["blue", said]);
    let grader = "import json\nsaid = open('answer.txt', encoding='utf-8').read()\n\
                  print(json.dumps({'verdict': 'pass' if said == 'blue' else 'fail', 'reason': said}))\n";
    lab.write("rules/suites/own/hello/key/grade.py", grader);
    lab.write(GRADER, "checks: [{grader: python3 $MMBT_KEY/grade.py}]");
    lab
}

/// Of three replicates each, the twelve families pass 20 raw and 29 corrected.
pub fn imported() -> Lab {
    let passes = [3, 3, 3, 3, 2, 2, 1, 1, 0, 1, 0, 1]
        .into_iter()
        .zip([3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 1, 0]);
    let mut table = "family,replicate,raw_verdict,corrected_verdict\n".to_owned();
    for (family, (raw, corrected)) in passes.enumerate() {
        for replicate in 1..=3 {
            let [raw, corrected] =
                [raw, corrected].map(|passes| if replicate <= passes { "PASS" } else { "FAIL" });
            table += &format!("f{family:02},{replicate},{raw},{corrected}\n");
        }
    }
    let lab = Lab::empty();
    lab.write("cells.csv", table);
    lab.write(
        PIPELINE,
        "model: {name: Big 9B}\nimport: {suite: canonical, cells: cells.csv, credit: By others.}\n",
    );
    lab.build();
    lab
}

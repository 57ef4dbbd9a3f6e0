//! Any damage to any file of a campaign makes `verify` exit 1 and name the file.

use super::fixtures::*;
use crate::support::Lab;
use std::fs;
use std::path::PathBuf;

const SEED: u64 = 0x6d6d_6274;
const SUMS: &str = "SHA256SUMS";

/// These hold the other files' digests, so nothing else can be judged while one of them is damaged.
const ROOTS: [&str; 2] = ["ledger.jsonl", "outputs.jsonl"];

struct Target {
    lab: Lab,
    folder: PathBuf,
    files: Vec<String>,
    random: fastrand::Rng,
}

impl Target {
    fn new() -> Self {
        let lab = rich();
        lab.mmbt(&["verify"]).exits(0);
        let folder = lab.path("benchmarks/demo");
        Self {
            files: files_in(&folder),
            lab,
            folder,
            random: fastrand::Rng::with_seed(SEED),
        }
    }

    fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.folder.join(file)).unwrap()
    }

    fn put(&self, file: &str, content: Option<&[u8]>) {
        match content {
            Some(bytes) => self.lab.write(&format!("benchmarks/demo/{file}"), bytes),
            None => fs::remove_file(self.folder.join(file)).unwrap(),
        }
    }

    /// Gives files new contents, or none; verifies with the old sums and with new ones; and undoes it all.
    fn assert_caught(&self, what: &str, damage: &[(&str, Option<&[u8]>)]) {
        let touched = || damage.iter().map(|(file, _)| *file);
        let before: Vec<_> = touched()
            .chain([SUMS])
            .map(|file| (file, fs::read(self.folder.join(file)).ok()))
            .collect();
        for (file, content) in damage.iter() {
            self.put(file, *content);
        }
        for new_sums in [false, true] {
            if new_sums && touched().any(|file| file == SUMS) {
                continue;
            } else if new_sums {
                self.put(SUMS, Some(sums(&self.folder, &[SUMS]).as_bytes()));
            }
            let verify = self.lab.mmbt(&["verify"]);
            let is_named = |file: &str| verify.stderr.contains(&format!("demo/{file}"));
            let all_named = touched().all(is_named)
                || touched().any(|file| ROOTS.contains(&file) && is_named(file));
            let case = format!(
                "{what} in {:?}, new sums: {new_sums}",
                touched().collect::<Vec<_>>()
            );
            assert!(
                verify.status == Some(1) && all_named,
                "{case}: exit {:?}\n{}",
                verify.status,
                verify.stderr
            );
        }
        for (file, content) in before.iter() {
            self.put(file, content.as_deref());
        }
    }

    fn change_a_byte(&mut self, file: &str, from: usize) {
        let mut bytes = self.read(file);
        let at = self.random.usize(from..bytes.len());
        // A low bit mostly leaves JSON readable, which is the harder case.
        bytes[at] ^= if self.random.bool() {
            1
        } else {
            self.random.u8(1..)
        };
        self.assert_caught(
            &format!("byte {at} set to {}", bytes[at]),
            &[(file, Some(&bytes))],
        );
    }
}

#[test]
fn a_changed_byte_in_any_file_is_named() {
    let mut target = Target::new();
    for file in target.files.clone() {
        target.change_a_byte(&file, 0);
    }
    // No later line vouches for the ledger's last one.
    let last_line = target.lab.read(LEDGER).trim_end().rfind('\n').unwrap();
    for from in [0, last_line].repeat(30) {
        target.change_a_byte("ledger.jsonl", from);
    }
    target.lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn any_file_that_is_deleted_cut_or_lengthened_is_named() {
    let mut target = Target::new();
    for file in &target.files {
        target.assert_caught("deletion", &[(file, None)]);
        let mut bytes = target.read(file);
        if target.random.bool() {
            bytes.truncate(target.random.usize(..bytes.len()))
        } else {
            bytes.push(b'\n')
        }
        target.assert_caught(&format!("length {}", bytes.len()), &[(file, Some(&bytes))]);
    }
    let ledger = target.lab.read(LEDGER);
    for (end, _) in ledger.trim_end().match_indices('\n') {
        target.assert_caught(
            "whole lines lost",
            &[("ledger.jsonl", Some(&ledger.as_bytes()[..=end]))],
        );
    }
    target.lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn any_file_that_is_added_or_swapped_is_named() {
    let mut target = Target::new();
    for file in &target.files {
        let name = target
            .random
            .choice([
                "extra.json",
                ".hidden",
                ".tmp1",
                "new/receipt.json",
                ".git/config",
            ])
            .unwrap();
        let added = std::path::Path::new(file).with_file_name(name);
        target.assert_caught(
            "addition",
            &[(added.to_str().unwrap(), Some(&target.read(file)))],
        );

        let others: Vec<_> = target
            .files
            .iter()
            .filter(|other| target.read(other) != target.read(file))
            .collect();
        let other = target.random.choice(others).unwrap();
        target.assert_caught(
            "swap",
            &[
                (file, Some(&target.read(other))),
                (other, Some(&target.read(file))),
            ],
        );
    }
    target.lab.mmbt(&["verify"]).exits(0);
}

//! `SHA256SUMS`, and the index of outputs.

use super::*;
use crate::engine::ledger::{Files, Seal};
use crate::engine::{Digest, Key, seal};
use std::process::Command;

fn files(random: &mut Rng) -> Files {
    let name = |random: &mut Rng| format!("n{}", text(random, 5).replace('/', "\r"));
    (0..random.usize(1..5))
        .map(|_| name(random))
        .map(|name| (name.clone(), Digest::of(name)))
        .collect()
}

#[test]
fn sums_are_what_sha256sum_reads_whatever_the_names() {
    for_each_seed(50, |random| {
        let folder = tempfile::tempdir().unwrap();
        let files = files(random);
        for name in files.keys() {
            std::fs::write(folder.path().join(name), name).unwrap();
        }
        let mut sums = Vec::new();
        seal::write_sums(&files, &mut sums).unwrap();
        let sums = String::from_utf8(sums).unwrap();
        std::fs::write(folder.path().join(seal::SUMS), &sums).unwrap();
        let checked = Command::new("sha256sum")
            .args(["--strict", "-c", seal::SUMS])
            .current_dir(&folder)
            .output();
        assert!(
            checked.unwrap().status.success() && sums.lines().count() == files.len(),
            "{sums:?}"
        );
    });
}

fn encoded(lines: &[Json]) -> Vec<u8> {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    text.into_bytes()
}

#[test]
fn an_index_is_read_only_under_its_seal_and_never_with_a_line_passed_over() {
    for_each_seed(500, |random| {
        let mut lines = vec![json!({"format": 1})];
        for n in 0..3u8 {
            let node = format!("grade/{n}");
            lines.push(json!({"node": node, "key": Key([n; 32]), "files": files(random)}));
        }
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: &[u8], sealed: &[u8]| {
            std::fs::write(folder.path().join(seal::INDEX), bytes).unwrap();
            seal::read_index(
                folder.path(),
                Seal {
                    files: Digest::of(""),
                    outputs: Digest::of(sealed),
                },
            )
        };
        let sound = encoded(&lines);
        assert_eq!(
            Vec::from_iter(
                read(&sound, &sound)
                    .unwrap()
                    .values()
                    .map(|record| json!(record))
            ),
            lines[1..]
        );

        let here = random.usize(..lines.len());
        let there = random.usize(..lines.len());
        match random.u8(..3) {
            0 => lines.push(lines[there].clone()),
            1 => spoil_json(random, &mut lines[here]),
            _ => {}
        }
        let mut spoilt = encoded(&lines);
        if spoilt == sound {
            spoilt = spoil(random, &sound, &["\n", "\"", "{", "sha256:", "\\u0000"]);
        }
        assert_eq!(read(&spoilt, &sound).is_ok(), spoilt == sound);
        if let Ok(index) = read(&spoilt, &spoilt) {
            assert_eq!(
                1 + index.len(),
                spoilt.split_inclusive(|byte| *byte == b'\n').count()
            );
        }
    });
}

//! A stranger's archives unpack only inside their folder, and within limits.

use super::fixtures::*;
use super::forger::forge;
use crate::support::{Lab, Ran};
use std::io::Write;
use tar::EntryType::{self, Char, Link, Regular, Symlink};

/// One entry of a tar file, with names that the tar crate would refuse to write.
fn entry(kind: EntryType, path: &str, target: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    [
        header.as_bytes(),
        &[b'x'; 512][..if size > 0 { 512 } else { 0 }],
    ]
    .concat()
}

/// Reproduces the campaign with `entries` as its first cell's workspace, and sees that nothing outside changed.
fn reproduce_with(lab: &Lab, entries: &[Vec<u8>]) -> Ran {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed
        .write_all(&[entries.concat(), vec![0; 1024]].concat())
        .unwrap();
    let archive = format!("{}/workspace.tar.gz", result_of(lab, 1));
    forge(lab, || lab.write(&archive, packed.finish().unwrap()));

    // Deep enough that a path which climbs out stays where this test looks.
    let temporary = lab.outer.path().join("a/b/tmp");
    std::fs::create_dir_all(&temporary).unwrap();
    let before = sums(lab.outer.path(), &[]);
    let ran = Ran::of(lab.command(&["reproduce", "demo"]).env("TMPDIR", temporary));
    assert_eq!(sums(lab.outer.path(), &[]), before);
    ran
}

#[test]
fn a_path_that_leads_out_is_refused() {
    let lab = built();
    let absolute = lab.outer.path().join("escaped");
    for path in [
        "../escaped",
        "inner/../../escaped",
        absolute.to_str().unwrap(),
    ] {
        reproduce_with(&lab, &[entry(Regular, path, "", 4)])
            .exits(1)
            .complains("leads out")
            .complains(path);
    }
}

#[test]
fn nothing_is_written_through_a_link() {
    let lab = built();
    let victim = lab.outer.path().join("victim");
    std::fs::write(&victim, "mine").unwrap();
    let [outer, victim] = [lab.outer.path(), &victim].map(|path| path.to_str().unwrap());
    for entries in [
        [
            entry(Symlink, "out", outer, 0),
            entry(Regular, "out/escaped", "", 4),
        ],
        [
            entry(Symlink, "out", "..", 0),
            entry(Regular, "out/escaped", "", 4),
        ],
        [
            entry(Symlink, "out", victim, 0),
            entry(Regular, "out", "", 4),
        ],
        [entry(Link, "out", victim, 0), entry(Regular, "out", "", 4)],
        [
            entry(Symlink, "out", outer, 0),
            entry(Link, "answer.txt", "out/victim", 0),
        ],
        [
            entry(Symlink, "out", outer, 0),
            entry(EntryType::Fifo, "out/escaped", "", 0),
        ],
        [
            entry(Symlink, "out", outer, 0),
            entry(EntryType::Directory, "out", "", 0),
        ],
    ] {
        reproduce_with(&lab, &entries)
            .exits(1)
            .complains("workspace.tar.gz");
    }
}

#[test]
fn a_check_does_not_read_the_readers_files_through_a_link() {
    let lab = built();
    let private = lab.outer.path().join("private");
    std::fs::write(&private, "blue").unwrap();
    reproduce_with(
        &lab,
        &[entry(Symlink, "answer.txt", private.to_str().unwrap(), 0)],
    )
    .exits(1)
    .says("grade/own/hello/1: published pass, now fail");
}

#[test]
fn special_files_and_sizes_over_the_limit_are_refused() {
    let lab = built();
    reproduce_with(&lab, &[entry(Char, "answer.txt", "", 0)])
        .exits(1)
        .complains("Char");
    reproduce_with(&lab, &[entry(Regular, "large", "", 17 << 30)])
        .exits(1)
        .complains("16 GiB");
    let long_name = [
        entry(EntryType::GNULongName, "././@LongLink", "", 1 << 30),
        vec![b'x'; 1 << 20],
    ];
    reproduce_with(&lab, &long_name)
        .exits(1)
        .complains("too large");
}

#[test]
fn a_rule_archive_must_hold_the_files_that_the_plan_names() {
    let lab = mixed();
    lab.write("rules/suites/own/hello/key/answer", "blue");
    lab.build();
    let tree = files_in(&lab.root)
        .into_iter()
        .find(|path| path.ends_with("tree.tar"))
        .unwrap();
    for path in ["answer", "../escaped"] {
        forge(&lab, || {
            lab.write(&tree, [entry(Regular, path, "", 4), vec![0; 1024]].concat())
        });
        lab.mmbt(&["verify"]).exits(1).complains(&tree);
    }
}

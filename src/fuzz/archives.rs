//! Archives of rules and of workspaces.

use super::*;
use crate::engine::stat_cache::StatCache;
use crate::engine::tree::Tree;
use crate::engine::{Digest, archive};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// Often near the 100 bytes that a header holds, and not always UTF-8.
fn name(random: &mut Rng) -> PathBuf {
    let mut bytes = pick(random, &[&b"n"[..], b"..n", b"\xff", "\u{e9}".as_bytes()]).to_vec();
    let padding = pick(random, &[0, 0, 45, 90]) + random.usize(..12);
    bytes.extend(
        "p".repeat(padding)
            .bytes()
            .chain(text(random, 3).replace('/', "_").bytes()),
    );
    std::ffi::OsString::from_vec(bytes).into()
}

fn target(random: &mut Rng) -> PathBuf {
    let long = "t".repeat(random.usize(90..105));
    (0..random.usize(1..5))
        .map(|_| pick(random, &["a", "/", "./", "../", &long]))
        .collect::<String>()
        .into()
}

fn fill(random: &mut Rng, folder: &Path, depth: usize) {
    std::fs::create_dir(folder).unwrap();
    for _ in 0..random.usize(1..4) {
        let path = folder.join(name(random));
        match random.u8(..3) {
            _ if path.symlink_metadata().is_ok() => {}
            0 if depth < 3 => fill(random, &path, depth + 1),
            1 => symlink(target(random), path).unwrap(),
            _ => {
                std::fs::write(&path, text(random, 300)).unwrap();
                std::fs::set_permissions(
                    path,
                    PermissionsExt::from_mode(pick(random, &[0o644, 0o755])),
                )
                .unwrap();
            }
        }
    }
}

fn scan(folder: &Path) -> Tree {
    Tree::scan(folder, &StatCache::default()).unwrap()
}

#[test]
fn any_folder_comes_back_from_either_kind_of_archive() {
    for_each_seed(150, |random| {
        let outer = tempfile::tempdir().unwrap();
        let source = outer.path().join("source");
        let rules = outer.path().join("rules");
        let workspace = outer.path().join("workspace");
        fill(random, &source, 0);
        let tree = scan(&source);
        let mut plain = Vec::new();
        let mut compressed = Vec::new();
        archive::pack_tree(&source, &tree, &mut plain).unwrap();
        assert_eq!(
            archive::pack_workspace(&source, &mut compressed).unwrap(),
            [""; 0]
        );
        archive::unpack_rules(&plain[..], &rules).unwrap();
        archive::unpack_workspace(&compressed[..], &workspace).unwrap();
        for found in [
            archive::tree_of(&plain[..]).unwrap(),
            scan(&rules),
            scan(&workspace),
        ] {
            assert_eq!(found.digest(), tree.digest(), "{found:?}\n{tree:?}");
        }
    });
}

/// With a right checksum, so that the reader goes on to what the header says.
fn odd_entry(random: &mut Rng, outside: &Path) -> Vec<u8> {
    let file = outside.join("kept");
    let outside = outside.to_str().unwrap();
    let places = [
        "a",
        "b",
        "a/b",
        "a/kept",
        "a/new",
        "b/../../new",
        ".",
        "..",
        "../kept",
        "",
        "_git/HEAD",
        outside,
        file.to_str().unwrap(),
    ];
    let kind = pick(random, b"00002222551LKxgS6");
    let place = pick(random, &places);
    let data = match kind {
        b'x' | b'g' => {
            let record = format!(" {}={place}\n", pick(random, &["path", "linkpath", "size"]));
            format!("{:03}{record}", record.len() + 3)
        }
        b'0' | b'L' | b'K' => pick(random, &places).to_owned(),
        _ => String::new(),
    };
    let mut header = if random.bool() {
        tar::Header::new_gnu()
    } else {
        tar::Header::new_ustar()
    };
    let fields = header.as_old_mut();
    for (slot, byte) in fields.name.iter_mut().zip(place.bytes()) {
        *slot = byte;
    }
    for (slot, byte) in fields
        .linkname
        .iter_mut()
        .zip(pick(random, &places).bytes())
    {
        *slot = byte;
    }
    fields.linkflag = [kind];
    header.set_mode(random.u32(..0o10000));
    header.set_size(if random.u8(..20) == 0 {
        u64::MAX >> random.u8(..64)
    } else {
        data.len() as u64
    });
    if random.u8(..8) == 0 {
        header.as_mut_bytes()[random.usize(100..512)] = random.u8(..);
    }
    header.set_cksum();
    let mut bytes = [header.as_bytes(), data.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

/// Every entry below `outer` that is not in `inside`, with its mode and bytes.
fn surroundings(outer: &Path, inside: &Path) -> Vec<(PathBuf, u32, Option<Digest>)> {
    let entries = walkdir::WalkDir::new(outer)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.path() != inside);
    let describe = |entry: walkdir::DirEntry| {
        (
            entry.path().to_owned(),
            entry.metadata().unwrap().permissions().mode(),
            std::fs::read(entry.path()).ok().map(Digest::of),
        )
    };
    entries.flatten().map(describe).collect()
}

#[test]
fn no_archive_changes_anything_outside_its_folder_or_makes_a_special_file() {
    for_each_seed(500, |random| {
        // Deep enough that a path which climbs out stays where this test looks.
        let outer = tempfile::tempdir().unwrap();
        let outside = outer.path().join("1/2/3/4/5/6");
        let inside = outside.join("inside");
        std::fs::create_dir_all(&inside).unwrap();
        std::fs::write(outside.join("kept"), "mine").unwrap();
        let before = surroundings(outer.path(), &inside);

        let bytes: Vec<_> = (0..random.usize(1..6))
            .flat_map(|_| odd_entry(random, &outside))
            .collect();
        let bytes = if random.u8(..5) == 0 {
            spoil(random, &bytes, &["\0", "7"])
        } else {
            bytes
        };
        let listed = archive::tree_of(&bytes[..]);
        let unpacked = archive::unpack_rules(&bytes[..], &inside);
        assert!(listed.is_ok() || unpacked.is_err());
        assert_eq!(surroundings(outer.path(), &inside), before);
        for entry in walkdir::WalkDir::new(&inside).min_depth(1) {
            let meta = entry.unwrap().metadata().unwrap();
            assert!(
                meta.is_dir()
                    || meta.is_symlink()
                    || (meta.is_file() && meta.permissions().mode() & 0o7000 == 0)
            );
        }
    });
}

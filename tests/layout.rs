//! Holds the source to the order of imports that `docs/architecture.md` lists.

#![allow(clippy::unwrap_used)]

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each folder of `src/`, and its row in the table. The top row is 0.
fn rows() -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let (_, table) = page.split_once("| `src/` | Job |").unwrap();
    let (table, _) = table.split_once("\n\n").unwrap();
    let folder = Regex::new(r"`(\w+)/`").unwrap();

    let mut rows = BTreeMap::new();
    for (row, line) in table.lines().enumerate() {
        let first_cell = line.split('|').nth(1).unwrap_or_default();
        for found in folder.captures_iter(first_cell) {
            rows.insert(found[1].to_owned(), row);
        }
    }
    rows
}

/// Each file's code without its tests, by its path within `src/`.
fn sources() -> BTreeMap<PathBuf, String> {
    let src = root().join("src");
    let tests = Regex::new(r"#\[cfg\(test\)\]\s+(pub )?mod \w+ \{").unwrap();

    let mut sources = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&src).min_depth(2) {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(&src).unwrap();
        let is_test = path.starts_with("fuzz") || path.ends_with("tests.rs");
        if path.extension().is_some_and(|extension| extension == "rs") && !is_test {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let code = tests.split(&text).next().unwrap();
            sources.insert(path.to_owned(), code.to_owned());
        }
    }
    sources
}

#[test]
fn folders_import_only_from_rows_below_their_own() {
    let rows = rows();
    let import = Regex::new(r"\bcrate::(\{[^;]*\}|\w+)").unwrap();
    let word = Regex::new(r"\w+").unwrap();

    let mut faults = BTreeSet::new();
    for (path, code) in sources() {
        let folder = path.iter().next().unwrap().to_str().unwrap();
        assert!(rows.contains_key(folder), "the table lacks `{folder}/`");
        for found in import.captures_iter(&code) {
            for name in word.find_iter(&found[1]) {
                let other = name.as_str();
                let is_too_high = rows.get(other).is_some_and(|row| *row <= rows[folder]);
                if other != folder && is_too_high {
                    faults.insert(format!("{} imports crate::{other}", path.display()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// For each file, the files beside it that it imports.
fn imports_of_neighbours() -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let sources = sources();
    let import = Regex::new(r"\bsuper::(\{[^;]*\}|\w+)").unwrap();
    let word = Regex::new(r"\w+").unwrap();

    let mut imports = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
    for (path, code) in &sources {
        if path.ends_with("mod.rs") {
            continue;
        }
        for found in import.captures_iter(code) {
            for name in word.find_iter(&found[1]) {
                let neighbour = path.with_file_name(format!("{}.rs", name.as_str()));
                if neighbour != *path && sources.contains_key(&neighbour) {
                    imports.entry(path.clone()).or_default().insert(neighbour);
                }
            }
        }
    }
    imports
}

#[test]
fn the_files_of_a_folder_do_not_import_each_other_in_a_ring() {
    let mut imports = imports_of_neighbours();
    assert!(imports.len() > 100, "too few imports were found");

    // A file that imports none of the remaining files is in no ring.
    loop {
        let remaining: BTreeSet<_> = imports.keys().cloned().collect();
        imports.retain(|_, imported| {
            imported.retain(|file| remaining.contains(file));
            !imported.is_empty()
        });
        if imports.len() == remaining.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{imports:#?}");
}

//! Files that editors and operating systems leave beside a person's own.

use super::tree::Tree;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const NAMES: [&str; 19] = [
    ".AppleDouble",
    ".LSOverride",
    ".Spotlight-V100",
    ".TemporaryItems",
    ".Trashes",
    ".directory",
    ".fseventsd",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".netrwhist",
    ".pytest_cache",
    ".ruff_cache",
    "$RECYCLE.BIN",
    "Icon\r",
    "Thumbs.db",
    "Thumbs.db:encryptable",
    "__MACOSX",
    "desktop.ini",
    "ehthumbs.db",
];
/// Of Emacs, macOS, Microsoft Office, LibreOffice, GNOME and FUSE.
const STARTS: [&str; 6] = [
    ".#",
    "._",
    "~$",
    ".~lock.",
    ".goutputstream-",
    ".fuse_hidden",
];
/// Of most editors, Vim, Kate, JetBrains, Chrome and Windows.
const ENDS: [&str; 9] = [
    "~",
    ".swp",
    ".swo",
    ".swx",
    ".kate-swp",
    "___jb_tmp___",
    "___jb_old___",
    ".crswap",
    ":Zone.Identifier",
];

pub fn is_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    let is_autosave = name.len() > 2 && name.starts_with(b"#") && name.ends_with(b"#");
    let is_further_swap_file =
        name.starts_with(b".") && matches!(name, [.., b'.', b's', b'w', b'g'..=b'p']);
    let is_held_by_nfs = name
        .strip_prefix(b".nfs")
        .is_some_and(|id| id.len() >= 16 && id.iter().all(u8::is_ascii_hexdigit));

    is_autosave
        || is_further_swap_file
        || is_held_by_nfs
        || NAMES
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
        || STARTS
            .iter()
            .any(|start| name.starts_with(start.as_bytes()))
        || ENDS.iter().any(|end| name.ends_with(end.as_bytes()))
}

/// The name of the litter that a path is, or lies in.
pub fn in_path(path: &Path) -> Option<&OsStr> {
    path.iter().find(|name| is_name(name))
}

impl Tree {
    /// Takes the litter out and returns its paths. That which `is_wanted`, by its name, stays.
    pub fn remove_litter(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let mut removed = Vec::new();
        self.entries.retain(|(path, _)| {
            let is_litter = in_path(path).is_some_and(|name| !is_wanted(&name.to_string_lossy()));
            if is_litter {
                removed.push(path.clone());
            }
            !is_litter
        });
        removed
    }
}

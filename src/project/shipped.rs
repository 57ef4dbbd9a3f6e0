//! The files that are embedded in the binary.

use crate::base::Result;
use crate::base::files::{self, Durability, Scratch};
use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Path, executable bit and bytes.
static FILES: &[(&str, bool, &[u8])] = include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

/// The files below a folder, by their path from it.
pub fn below(folder: &str) -> impl Iterator<Item = (&'static str, bool, &'static [u8])> {
    FILES.iter().filter_map(move |(path, executable, bytes)| {
        Some((
            path.strip_prefix(folder)?.strip_prefix('/')?,
            *executable,
            *bytes,
        ))
    })
}

pub fn template(name: &str) -> String {
    below("templates")
        .find(|(path, ..)| *path == name)
        .map(|(_, _, bytes)| String::from_utf8_lossy(bytes).into_owned())
        .unwrap_or_default()
}

pub fn suites() -> BTreeSet<&'static str> {
    below("rules/suites")
        .filter_map(|(path, ..)| Some(path.split_once('/')?.0))
        .collect()
}

pub fn write_file(path: &Path, executable: bool, bytes: &[u8]) -> Result<()> {
    files::write(path, bytes, Durability::Remakeable)?;
    if executable {
        fs_err::set_permissions(path, Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// All at once, so that a cut build leaves no half of a suite to be taken for the user's own.
pub fn copy_suite(name: &str, suites_folder: &Path) -> Result<()> {
    let scratch = Scratch::new_in(suites_folder.parent().unwrap_or(suites_folder))?;
    for (path, executable, bytes) in below(&format!("rules/suites/{name}")) {
        write_file(&scratch.path().join(name).join(path), executable, bytes)?;
    }
    fs_err::create_dir_all(suites_folder)?;
    Ok(fs_err::rename(
        scratch.path().join(name),
        suites_folder.join(name),
    )?)
}

//! Finding a server's executable, and the files that make up its pin.

use super::{Site, locate};
use crate::base::{Error, Result, files, process};
use crate::plan::pins::Files;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The libraries that llama.cpp is built from. The system's own (libc, CUDA) are no part of it.
const OWN_LIBRARIES: [&str; 3] = ["libllama", "libggml", "libmtmd"];

pub fn typed(site: &Site) -> &str {
    site.serve.binary.as_deref().unwrap_or("llama-server")
}

pub fn executable(site: &Site) -> Result<PathBuf> {
    let typed = typed(site);
    let found = match typed.contains('/') {
        true => Some(locate(&site.root, typed)).filter(|path| process::is_executable(path)),
        false => process::find_on_path(typed),
    };
    found.ok_or_else(|| {
        Error::failed(format!("the server `{typed}` was not found, or is not executable"))
            .hint("install llama.cpp and put llama-server on PATH, or give its path as `serve.binary`")
    })
}

fn is_own(path: &Path) -> bool {
    let name = files::name_of(path);
    name.contains(".so") && OWN_LIBRARIES.iter().any(|start| name.starts_with(start))
}

pub fn files_of(site: &Site) -> Result<Files> {
    let executable = fs_err::canonicalize(executable(site)?)?;
    // A script or a static binary has no libraries, and `ldd` fails on it.
    let listing =
        std::process::Command::new("ldd").arg(&executable).output().map(|output| output.stdout).unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let linked =
        listing.lines().filter_map(|line| Some(PathBuf::from(line.split_once(" => ")?.1.rsplit_once(" (")?.0)));
    let mut libraries: BTreeSet<_> = linked.filter(|path| is_own(path)).collect();
    // ggml loads its backends at run time, from beside itself or the executable.
    let folders: BTreeSet<_> =
        libraries.iter().chain([&executable]).filter_map(|path| Some(path.parent()?.to_owned())).collect();
    for folder in folders {
        libraries.extend(
            files::visible_entries(&folder)?
                .into_iter()
                .filter(|path| files::name_of(path).starts_with("libggml-") && is_own(path)),
        );
    }
    let libraries: BTreeSet<_> = libraries.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let named = libraries
        .into_par_iter()
        .map(|path| (files::name_of(&path), path))
        .chain([("llama-server".to_owned(), executable)]);
    named.map(|(name, path)| Ok((name, site.folder.store.stats.digest(&path)?))).collect()
}

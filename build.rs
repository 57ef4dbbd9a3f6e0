//! Embeds the shipped suites and the files of a new project in the binary.

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn list(root: &Path, folder: &Path, table: &mut String) -> io::Result<()> {
    let mut paths = fs::read_dir(root.join(folder))?
        .map(|entry| Ok(folder.join(entry?.file_name())))
        .collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths.iter().filter(|path| !path.ends_with("__pycache__")) {
        let full = root.join(path);
        if full.is_dir() {
            list(root, path, table)?;
        } else {
            let executable = full.metadata()?.permissions().mode() & 0o100 != 0;
            // Not `full`: this table outlives a move of the checkout.
            let source = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?})");
            let _ = writeln!(table, "({path:?}, {executable}, include_bytes!({source})),");
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).unwrap_or_default());
    let mut table = String::new();
    for shipped in ["rules/suites", "templates"] {
        println!("cargo::rerun-if-changed={shipped}");
        list(&folder("CARGO_MANIFEST_DIR"), Path::new(shipped), &mut table)?;
    }
    fs::write(folder("OUT_DIR").join("shipped.rs"), format!("&[{table}]"))
}

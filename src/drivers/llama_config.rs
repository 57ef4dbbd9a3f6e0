//! The two `config.ini` files from which recent builds of llama.cpp take flags.
//!
//! The user's is hidden from a server. The system's cannot be, so it enters the runtime's pin.

use crate::base::files::{self, Scratch};
use crate::base::{Result, console};
use crate::serve::launch::Launch;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Once;

const SYSTEM_FILE: &str = "/etc/llama.cpp/config.ini";

/// The variable that names the folder of all the user's settings.
pub const CONFIG_HOME: &str = "XDG_CONFIG_HOME";

/// Adds the system's file to a server's own `files`, if it is there and the server can read it.
pub fn add_system_file(files: &mut BTreeMap<String, PathBuf>) {
    add_if_read(Path::new(SYSTEM_FILE), files);
}

fn add_if_read(config: &Path, files: &mut BTreeMap<String, PathBuf>) {
    // The code that reads it is never in a backend, and those can be gigabytes.
    let mut programs = files.iter().filter(|(name, _)| name.contains("llama"));
    if config.is_file() && programs.any(|(_, program)| may_read_config(program)) {
        files.insert(config.display().to_string(), config.to_owned());
    }
}

/// A script may start any build.
fn may_read_config(program: &Path) -> bool {
    let bytes = std::fs::read(program).unwrap_or_default();
    bytes.starts_with(b"#!") || memchr::memmem::find(&bytes, b"config.ini").is_some()
}

/// If the user has such a file, a folder to stand for their settings, with links to all the others.
pub fn settings_without_it(launch: &Launch) -> Result<Option<Scratch>> {
    // A container has none of them, and a pipeline that names the folder means it.
    if launch.is_image || launch.environment.contains_key(CONFIG_HOME) {
        return Ok(None);
    }
    let named = std::env::var_os(CONFIG_HOME).filter(|folder| !folder.is_empty());
    let settings = match named {
        Some(folder) => launch.folder.join(folder),
        None => std::env::home_dir().unwrap_or_default().join(".config"),
    };
    let file = settings.join("llama.cpp/config.ini");
    if !file.exists() {
        return Ok(None);
    }

    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        console::warn(format_args!(
            "the server does not get {}; if it is llama.cpp, put the flags that it needs in \
             `serve.args`",
            file.display()
        ));
    });

    let stand_in = Scratch::new_in(&launch.temp_folder)?;
    for entry in files::visible_entries(&settings)? {
        let name = entry.file_name().unwrap_or_default();
        if name != "llama.cpp" {
            fs_err::os::unix::fs::symlink(&entry, stand_in.path().join(name))?;
        }
    }
    Ok(Some(stand_in))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_system_s_file_is_pinned_only_with_a_build_that_reads_it() -> std::io::Result<()> {
        let folder = tempfile::tempdir()?;
        let config = folder.path().join("config.ini");
        let program = folder.path().join("llama-server");
        for (bytes, has_config, is_pinned) in [
            ("\x7fELF config.ini", false, false),
            ("\x7fELF config.ini", true, true),
            ("\x7fELF", true, false),
            ("#!/bin/sh", true, true),
        ] {
            std::fs::write(&program, bytes)?;
            if has_config {
                std::fs::write(&config, "temp = 2")?;
            }
            let mut files = BTreeMap::from([("llama-server".to_owned(), program.clone())]);
            add_if_read(&config, &mut files);
            assert_eq!(files.len() == 2, is_pinned, "{bytes:?}");
        }
        Ok(())
    }
}

//! Finds files whose names are slightly off, which would otherwise be passed over without a word.

use super::root::Project;
use crate::base::{Error, Result, console, files};
use crate::engine::litter;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::Path;

/// The names that mmbt reads in one kind of folder. A folder's name ends in `/`.
pub struct Names {
    /// A slip in one of these would make a score wrong, so it is refused.
    pub binding: &'static [&'static str],
    pub others: &'static [&'static str],
}

pub const TASK: Names = Names {
    binding: &[
        "prompt.md",
        "system.md",
        "task.yaml",
        "grade.yaml",
        "input/",
        "key/",
    ],
    others: &["rubric.md", "examples/"],
};
pub const CORRECTION: Names = Names {
    binding: &["correction.yaml", "grade.yaml", "key/", "tests/"],
    others: &["examples/"],
};
pub const SUITE: Names = Names {
    binding: &["suite.yaml", "dataset.yaml", "_lib/"],
    others: &[],
};

/// The arms of a sweep read the same folders.
pub fn warn_once(text: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().insert(text.clone()) {
        console::warn(text);
    }
}

fn is_near(typed: &str, meant: &str) -> bool {
    let allowed = if meant.len() >= 8 { 2 } else { 1 };
    // A leading `_` sets a file aside on purpose.
    typed.starts_with('_') == meant.starts_with('_')
        && strsim::osa_distance(typed, meant) <= allowed
}

pub fn is_slip_for(typed: &str, is_folder: bool, meant: &str) -> bool {
    let typed = typed.trim().to_lowercase();
    if let Some(meant) = meant.strip_suffix('/') {
        return is_folder && is_near(&typed, meant);
    }

    let (stem, ending) = typed.split_once('.').unwrap_or((&typed, ""));
    let (meant_stem, meant_ending) = meant.split_once('.').unwrap_or((meant, ""));
    // Windows hides the `.txt` that Notepad adds.
    let ending = ending.strip_suffix(".txt").unwrap_or(ending);
    let is_like_ending = match meant_ending {
        "md" => ["md", "markdown", "txt", "md.md"].contains(&ending),
        "yaml" => ["yaml", "yml", "ymal", "yam", "yaml.yaml"].contains(&ending),
        _ => ending == meant_ending,
    };
    let stem = if meant_stem == "system" {
        stem.strip_suffix("prompt").unwrap_or(stem)
    } else {
        stem
    };
    !is_folder && is_like_ending && is_near(stem, meant_stem)
}

/// A mount or a grader may use it under its own name.
fn is_named_in_rules(folder: &Path, name: &str) -> bool {
    let texts = ["task.yaml", "grade.yaml"]
        .map(|file| std::fs::read_to_string(folder.join(file)).unwrap_or_default());
    let lines = texts
        .iter()
        .flat_map(|text| text.lines())
        .map(|line| line.split('#').next().unwrap_or_default());
    lines
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || "/{},'\"".contains(c)))
        .any(|word| word == name)
}

/// Refuses an entry of `folder` that looks meant as a binding one which is absent, and warns of
/// other near misses.
pub fn check_names(project: &Project, folder: &Path, names: &Names) -> Result<()> {
    let all = || names.binding.iter().chain(names.others);
    for entry in files::visible_entries(folder)? {
        let typed = files::name_of(&entry);
        if all().any(|name| name.trim_end_matches('/') == typed) || litter::is_name(typed.as_ref())
        {
            continue;
        }
        let Some(meant) = all().find(|name| {
            let is_folder = name.ends_with('/');
            is_slip_for(&typed, is_folder, name) && entry.is_dir() == is_folder
        }) else {
            continue;
        };
        if entry.is_dir() && is_named_in_rules(folder, &typed) {
            continue;
        }

        let unread = format!("{} is not read", project.shown(&entry));
        if folder.join(meant).exists() {
            // Beside the right one, a name such as `input2` is no slip.
            if !entry.is_dir() && typed.to_lowercase().split('.').next() == meant.split('.').next()
            {
                warn_once(format!("{unread}, only {meant} is; remove one"));
            }
        } else if names.binding.contains(meant) {
            return Err(Error::bad_input(unread).hint(format!(
                "name it {meant}, or something unlike that if it is not meant for mmbt"
            )));
        } else {
            warn_once(format!("{unread}; name it {meant}"));
        }
    }
    Ok(())
}

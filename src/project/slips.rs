//! Rules that would be passed over without a word: a file whose name is slightly off, or a correction that nothing lists.

use super::load::Campaign;
use super::root::{Project, is_pipeline};
use crate::base::{Error, Result, console, files};
use crate::engine::litter;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::Path;

/// The names that mmbt reads in one kind of folder. A folder's ends in `/`.
pub struct Names {
    /// Without one of these that was meant, a score would be wrong.
    binding: &'static [&'static str],
    others: &'static [&'static str],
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
pub const HARBOR_TASK: Names = Names {
    binding: &["instruction.md", "task.toml", "environment/", "tests/"],
    others: &["solution/"],
};
pub const CORRECTION: Names = Names {
    binding: &["correction.yaml", "grade.yaml", "key/", "tests/"],
    others: &["examples/"],
};
pub const SUITE: Names = Names {
    binding: &["suite.yaml", "_lib/"],
    others: &[],
};
const RULES: Names = Names {
    binding: &[],
    others: &["suites/", "corrections/"],
};
const ROOT: Names = Names {
    binding: &[],
    others: &["claims.yaml", "remote.yaml"],
};

/// The arms of a sweep read the same folders.
fn warn_once(text: String) {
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

fn is_slip_for(typed: &str, is_folder: bool, meant: &str) -> bool {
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
    let stem = stem
        .strip_suffix("prompt")
        .filter(|_| meant_stem == "system")
        .unwrap_or(stem);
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

/// Refuses an entry of `folder` that looks meant as a binding one which is absent, and warns of other near misses.
pub fn check_names(project: &Project, folder: &Path, names: &Names) -> Result<()> {
    let all = || names.binding.iter().chain(names.others);
    for entry in files::visible_entries(folder)? {
        let typed = files::name_of(&entry);
        if all().any(|name| name.trim_end_matches('/') == typed) || litter::is_name(typed.as_ref())
        {
            continue;
        }
        let could_be = |name: &&&str| is_slip_for(&typed, name.ends_with('/'), name);
        let Some(meant) = all()
            .filter(could_be)
            .find(|name| entry.is_dir() == name.ends_with('/'))
        else {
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

fn warn_of_unlisted_corrections(project: &Project, loaded: &[Campaign]) -> Result<()> {
    let mut unlisted = files::visible_entries(&project.root.join("rules/corrections"))?;
    unlisted.retain(|folder| {
        let name = files::name_of(folder);
        let is_listed = loaded
            .iter()
            .any(|campaign| campaign.pipeline.corrections.contains(&name));
        folder.is_dir() && !name.starts_with('_') && !is_listed
    });
    if unlisted.is_empty() {
        return Ok(());
    }

    let declared = project.declarations();
    for folder in unlisted {
        let name = files::name_of(&folder);
        if !declared
            .iter()
            .any(|declaration| declaration.pipeline.corrections.contains(&name))
        {
            warn_once(format!(
                "no pipeline lists {}, so it corrects nothing; add `corrections: [{name}]` to the pipeline, or start the folder's name with `_` to set it aside",
                project.shown(&folder)
            ));
        }
    }
    Ok(())
}

/// What lies outside any suite.
pub fn check_project(project: &Project, loaded: &[Campaign]) -> Result<()> {
    check_names(project, &project.root, &ROOT)?;
    check_names(project, &project.root.join("rules"), &RULES)?;

    for entry in files::visible_entries(&project.root.join("pipelines"))? {
        let name = files::name_of(&entry);
        let stem = name.split('.').next().unwrap_or_default();
        if !is_pipeline(&entry)
            && is_slip_for(&name, false, &format!("{}.yaml", stem.to_lowercase()))
        {
            warn_once(format!(
                "{} is not read; name it {stem}.yaml",
                project.shown(&entry)
            ));
        }
    }
    warn_of_unlisted_corrections(project, loaded)
}

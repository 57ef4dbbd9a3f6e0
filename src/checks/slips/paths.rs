//! The files of the grader's that a check names, and slips in their paths.

use super::Survey;
use crate::base::files;
use crate::base::text::suggest;
use crate::checks::script::{self, Statement, is_in_variable_name};
use crate::sandbox::Access;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// They make a path, or ask whether there is one, so it need not exist.
const PATH_TAKERS: [&str; 8] = ["[", "[[", "echo", "mkdir", "printf", "rm", "test", "touch"];

/// A word that names a path below one of the grader's folders.
pub(super) struct GraderPath {
    /// With its variable, for the sandbox and for people.
    pub(super) typed: String,
    pub(super) on_host: PathBuf,
}

pub(super) fn grader_path(word: &str, access: &Access) -> Option<GraderPath> {
    let word = &word[word.find('$')?..];
    for (variable, folder) in &access.folders {
        let rest = word
            .strip_prefix(&format!("${variable}/"))
            .or(word.strip_prefix(&format!("${{{variable}}}/")));
        let Some(rest) = rest else { continue };
        let is_literal = !rest.contains([
            '$', '`', '*', '?', '[', '{', ':', ' ', '\'', '"', ')', ';', ',',
        ]);
        if is_literal && files::stays_inside(rest) {
            return Some(GraderPath {
                typed: format!("${variable}/{rest}"),
                on_host: folder.join(rest),
            });
        }
    }
    None
}

pub(super) fn missing_file(place: &GraderPath) -> String {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(place.on_host.parent().unwrap_or(&place.on_host))
        .into_iter()
        .flatten()
        .flatten()
    {
        names.push(entry.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let hint = suggest(
        &files::name_of(&place.on_host),
        names.iter().map(String::as_str),
    );
    format!(
        "the grader names {}, which does not exist; {hint}",
        place.typed
    )
}

pub(super) fn read_script(path: &Path) -> Option<String> {
    if path.metadata().ok()?.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}

impl Survey {
    /// A misspelt path in the command fails every cell, or after `!` passes every one.
    pub(super) fn look_at_paths(&mut self, text: &str, statements: &[Statement], access: &Access) {
        let known: Vec<_> = access.folders.iter().map(|(name, _)| *name).collect();
        for after_sign in text.split('$').skip(1) {
            let Some((name, _)) = after_sign.split_once('/') else {
                continue;
            };
            let name = name.trim_matches(['{', '}', '"']);
            let is_ours = name.starts_with("MMBT") && name.chars().all(is_in_variable_name);
            if is_ours && !known.contains(&name) && !text.contains(&format!("{name}=")) {
                self.found(format!(
                    "the grader uses ${name}, which is not set; {}",
                    suggest(name, known.clone())
                ));
            }
        }

        let mut optional = BTreeSet::new();
        for (_, command) in script::all_commands(statements) {
            for word in command.words.iter().chain(&command.reads) {
                let Some(place) = grader_path(word, access) else {
                    continue;
                };
                if PATH_TAKERS.contains(&command.program()) {
                    optional.insert(place.on_host);
                } else if !place.on_host.exists() && !optional.contains(&place.on_host) {
                    self.found(missing_file(&place));
                }
            }

            let code = command.script().unwrap_or(command.program());
            let in_key = code
                .trim_start_matches("./")
                .strip_prefix("key/")
                .map(|rest| format!("$MMBT_KEY/{rest}"));
            if let Some(place) = in_key.and_then(|word| grader_path(&word, access))
                && place.on_host.is_file()
            {
                self.found(format!(
                    "a check runs in the workspace, so write {} for {code}",
                    place.typed
                ));
            }
        }
    }
}

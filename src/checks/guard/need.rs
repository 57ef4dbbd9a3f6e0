//! Whether a check may have failed only because a program of its own lost the key.
//!
//! A second run settles that. These signs keep it from the usual check, whose failure is the
//! model's and costs one run.

use super::Guard;
use crate::checks::script::{self, Command, Pipeline};
use crate::checks::slips::Survey;
use crate::sandbox::Access;
use std::path::Path;

const MAX_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Each folder that only the grader may read: its variable, and its path in the sandbox.
const SECRETS: [(&str, &str); 3] = [
    ("MMBT_KEY", "/mmbt/key"),
    ("MMBT_LIB", "/mmbt/lib"),
    ("MMBT_TASK_KEY", "/mmbt/task_key"),
];
/// They print the paths that they are given.
const NAMERS: [&str; 6] = ["echo", "find", "ls", "printf", "readlink", "realpath"];

fn names_key(text: &str) -> bool {
    SECRETS
        .iter()
        .any(|(variable, path)| text.contains(variable) || text.contains(path))
}

/// Whether the file, or one below the folder, looks for the key.
fn looks_for_key(path: &Path) -> bool {
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in entries.flatten().take(MAX_FILES) {
        let is_small = entry
            .metadata()
            .is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_FILE_BYTES);
        if !is_small {
            continue;
        }
        let bytes = std::fs::read(entry.path()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        if names_key(&text) || text.contains("__FILE__") {
            return true;
        }
    }
    false
}

/// Whether code that looks for the key lies in `input/`, or was copied or compiled out of the key.
fn has_moved_code(guard: &Guard, access: &Access) -> bool {
    for (variable, folder) in &access.folders {
        if *variable == "MMBT_INPUT" && looks_for_key(folder) {
            return true;
        }
        let Some((_, inside)) = SECRETS.iter().find(|(name, _)| name == variable) else {
            continue;
        };
        for given in guard.notes("given") {
            let Ok(rest) = Path::new(given).strip_prefix(inside) else {
                continue;
            };
            // A long path is cut short in its note.
            let path = folder.join(rest);
            if looks_for_key(if path.exists() { &path } else { folder }) {
                return true;
            }
        }
    }
    false
}

/// Whether `word` stands for a path in the key, by itself or through a variable that `text` sets.
fn is_key_path(word: &str, text: &str) -> bool {
    if word.contains("$(") || word.contains('`') {
        return false;
    }
    for name in script::variables_in(word) {
        for setting in [format!("{name}="), format!("for {name} in ")] {
            let mut values = text.split(&setting).skip(1);
            let is_set_to_key = values.any(|rest| {
                let value = rest.split([' ', ';', '\n']).next().unwrap_or_default();
                names_key(value) && !value.contains("$(")
            });
            if is_set_to_key {
                return true;
            }
        }
    }
    names_key(word)
}

fn passes_path_on(text: &str, pipeline: &Pipeline, command: &Command) -> bool {
    let typed = text.get(command.span.clone()).unwrap_or_default();
    if let Some((_, given)) = typed.split_once("<<<") {
        return is_key_path(given, text);
    }
    if typed.contains("<<") {
        return names_key(text.get(command.span.end..).unwrap_or_default());
    }
    let is_read = pipeline.commands.len() > 1 || !command.writes.is_empty();
    let has_path = command.words.iter().any(|word| is_key_path(word, text));
    is_read && has_path && NAMERS.contains(&command.program())
}

/// Whether a shell text puts a path of the key into a program's input, or into a file.
fn tells_path(text: &str) -> bool {
    let statements = script::parse(text).unwrap_or_default();
    script::all_commands(&statements)
        .iter()
        .any(|(pipeline, command)| passes_path_on(text, pipeline, command))
}

/// `printed` is all that the check printed.
pub fn may_need_key(guard: &Guard, survey: &Survey, access: &Access, printed: &str) -> bool {
    if guard.notes("unasked").is_empty() {
        return false;
    }

    // A refusal may be a cheat's. It counts where mmbt cannot see all that a program was told: by
    // a script that is not a shell's, or in a file of the key.
    let may_be_told = survey.runs_other_language || !guard.notes("handed").is_empty();
    let is_refusal = |line: &str| line.to_lowercase().contains("denied") && names_key(line);
    let was_refused = may_be_told && printed.lines().any(is_refusal);
    let lacks_library = printed.contains("No module named")
        && survey
            .keyed_texts
            .iter()
            .any(|it| it.contains("PYTHONPATH="))
        && guard.notes("given").iter().any(|it| it.ends_with(".py"));

    was_refused
        || lacks_library
        || survey.makes_links
        || !guard.notes("pointed").is_empty()
        || survey.keyed_texts.iter().any(|text| tells_path(text))
        || has_moved_code(guard, access)
}

//! Graders that the guard cannot serve as they are written. Each is refused, with the way out.

use crate::base::text::{one_line, shorten};
use crate::checks::script::role::{is_python, is_shell};
use crate::checks::script::{self, Command, Pipeline};
use crate::sandbox::Access;

const MAX_FILES: usize = 1000;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

fn is_in_workspace(path: &str) -> bool {
    let starts_there = !path.starts_with(['/', '-']) || path.starts_with("/workspace/");
    !path.is_empty() && starts_there && !path.contains(['$', '`'])
}

/// Whether it only prints a file of the workspace, as `cat answer.txt` and the `<answer.txt` of
/// `$(...)` do.
fn prints_models_file(command: &Command) -> bool {
    let mut files = command.call().iter().skip(1).chain(&command.reads);
    ["cat", ""].contains(&command.program()) && files.any(|file| is_in_workspace(file))
}

fn runs_models_text(pipeline: &Pipeline, command: &Command) -> bool {
    let program = command.program();
    if [".", "source"].contains(&program) {
        return command.script().is_some_and(is_in_workspace);
    }

    let is_interpreter = is_shell(program) || is_python(program);
    let is_substituted = command
        .script()
        .is_some_and(|code| code.starts_with(['$', '`']) && code.contains(['(', '`']));
    if program == "eval"
        || (is_interpreter && is_substituted && command.call().iter().any(|word| word == "-c"))
    {
        return script::all_commands(&command.nested)
            .iter()
            .any(|(_, inner)| prints_models_file(inner));
    }
    is_interpreter
        && command.script().is_none()
        && pipeline.commands.first().is_some_and(prints_models_file)
}

/// A command that would run the model's text as the grader's own. `texts` are the shell texts that
/// hold the key.
pub fn exposure(texts: &[String]) -> Option<String> {
    for text in texts {
        // Its relative paths may be the key's.
        if ["cd $MMBT", "cd \"$MMBT", "dirname"]
            .iter()
            .any(|sign| text.contains(sign))
        {
            continue;
        }
        let statements = script::parse(text).unwrap_or_default();
        for (pipeline, command) in script::all_commands(&statements) {
            if !command.is_keyless() && runs_models_text(pipeline, command) {
                let shown = shorten(&one_line(&command.words.join(" ")), 100);
                return Some(format!(
                    "`{shown}` would run the model's code with the key; run that code in a \
                     shell that `$MMBT_RUN` starts, or set `shares_key: true` on the check"
                ));
            }
        }
    }
    None
}

/// A script of the task's own that needs the key, and lost it: one in `input/`, or a copy of one in
/// `key/`.
/// `keyless` are the programs that lost it, each with its first argument.
pub fn deprived_script(texts: &[String], keyless: &[&str], access: &Access) -> Option<String> {
    for (variable, folder) in &access.folders {
        let is_copied = texts
            .iter()
            .any(|text| text.contains("cp ") && text.contains(variable));
        if *variable != "MMBT_INPUT" && !is_copied {
            continue;
        }
        for entry in walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .take(MAX_FILES)
        {
            let name = entry.file_name().to_string_lossy();
            let is_named = keyless
                .iter()
                .any(|call| call.split([' ', '/']).any(|word| word == name));
            // A runner such as pytest finds these by itself.
            let is_found = is_copied && name.starts_with("test");
            let is_small = entry
                .metadata()
                .is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_SCRIPT_BYTES);
            if !is_small || !(is_named || is_found) {
                continue;
            }

            let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
            if (text.contains("MMBT_KEY") || text.contains("MMBT_LIB")) && !texts.contains(&text) {
                return Some(format!(
                    "{name} needs the key, and ran from a place where it does not get it; run \
                     it from $MMBT_KEY, or set `shares_key: true` on the check"
                ));
            }
        }
    }
    None
}

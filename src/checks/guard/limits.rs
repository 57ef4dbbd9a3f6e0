//! Graders that the guard cannot serve as they are written. Each is refused, with the way out.

use crate::base::text::{one_line, shorten};
use crate::checks::script::role::{is_python, is_shell};
use crate::checks::script::{self, Command, Pipeline};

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

//! Two commands that have become one, as YAML makes of two lines unless `|` comes before them.
//!
//! The second is then only arguments of the first. Many programs take a command as their
//! arguments, so this reports only what cannot be meant.

use super::{Command, Pipeline, all_commands, parse};

/// They take no command among their arguments.
const ENDS_IN_ITSELF: [&str; 12] = [
    "[", "cat", "cd", "chmod", "cmp", "diff", "egrep", "exit", "fgrep", "grep", "test", "true",
];
const QUESTIONS: [&str; 11] = [
    "!", "!=", "-d", "-e", "-eq", "-f", "-n", "-s", "-x", "-z", "=",
];
const INTERPRETERS: [&str; 5] = ["bash", "node", "python", "python3", "sh"];

fn is_graders(word: &str) -> bool {
    word.contains("MMBT_KEY") || word.contains("MMBT_LIB")
}

fn starts_test(words: &[String]) -> bool {
    let [program, first, second, rest @ ..] = words else {
        return false;
    };
    match program.as_str() {
        "egrep" | "fgrep" | "grep" | "cmp" | "diff" => true,
        "[" | "[[" => second == "]" || rest.iter().any(|word| word.starts_with(']')),
        "test" => {
            let is_unary = QUESTIONS.contains(&first.as_str()) && rest.is_empty();
            is_unary || first == "!" || (QUESTIONS.contains(&second.as_str()) && !rest.is_empty())
        }
        _ => false,
    }
}

fn starts_key_script(words: &[String]) -> bool {
    matches!(words, [program, script, ..]
        if INTERPRETERS.contains(&program.as_str()) && is_graders(script))
}

/// Whether `word` comes just after a redirection, as `diff` in `./solve.sh > out diff out sum`.
fn follows_redirection(typed: &str, command: &Command, word: &str) -> bool {
    let mut files = command.writes.iter();
    files.any(|file| typed.contains(&format!("{file} {word} ")))
}

fn second_command(typed: &str, pipeline: &Pipeline, command: &Command) -> Option<String> {
    let words = command.call();
    let program = command.program();
    // Its arguments are folders, which may have any name.
    let is_recursive = words
        .iter()
        .any(|word| word.starts_with('-') && word.contains(['r', 'R']));
    let only_prints = program == "echo" && pipeline.commands.len() == 1;

    for index in 1..words.len() {
        let rest = &words[index..];
        let before = &words[index - 1];
        let is_value = before.starts_with('-') || before.ends_with('=');
        let has_ended = index > 1 && !is_value && ENDS_IN_ITSELF.contains(&program);
        let is_folder = is_recursive && rest[0] == "test";

        let is_second = if has_ended || follows_redirection(typed, command, &rest[0]) {
            (starts_test(rest) && !is_folder) || starts_key_script(rest)
        } else if only_prints && command.writes.is_empty() {
            starts_test(rest) && rest[1] == "-q"
        } else {
            index == 2 && rest[0] == program && starts_key_script(words) && starts_key_script(rest)
        };
        if is_second {
            return Some(rest.join(" "));
        }
    }
    None
}

/// Says which command of `text` has become the arguments of another, if one has.
pub fn flaw(text: &str) -> Option<String> {
    let statements = parse(text)?;
    for (pipeline, command) in all_commands(&statements) {
        let typed = text.get(command.span.clone()).unwrap_or_default();
        // YAML keeps a line that ends in a backslash only where it keeps all lines.
        if typed.contains('\n') {
            continue;
        }
        if let Some(second) = second_command(typed, pipeline, command) {
            return Some(format!(
                "`{second}` would only be arguments of `{}`; YAML joins lines unless `|` comes \
                 before them, so write `run: |`, or put `;` between the commands",
                command.program()
            ));
        }
    }
    None
}

//! Slips in a comparison's own words: a variable that is not set, or a pattern that is not valid.

use super::Survey;
use super::confirm::{Sign, Suspicion};
use crate::base::text::{one_line, shell_word};
use crate::checks::script::{self, Command, Pipeline, Statement, is_in_variable_name};

/// Bash or mmbt sets them as the check runs.
const PASSING_VARIABLES: [&str; 7] = [
    "BASH_",
    "FUNCNAME",
    "MAPFILE",
    "MMBT_RUN",
    "OPTARG",
    "PIPESTATUS",
    "REPLY",
];

/// Whether `name` stands anywhere without a `$`, as it does in `NAME=` and after `for` or `read`.
fn may_set(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let before = &text[..at];
        let after = &text[at + name.len()..];
        let is_whole =
            !before.ends_with(is_in_variable_name) && !after.starts_with(is_in_variable_name);
        let is_use = before.ends_with('$') || (before.ends_with("${") && after.starts_with('}'));
        is_whole && !is_use
    })
}

/// Whether `name` is spelt like a variable of the environment, and the check asks if it is empty.
fn is_optional(commands: &[(&Pipeline, &Command)], name: &str) -> bool {
    if name.contains(|c: char| c.is_ascii_lowercase()) {
        return false;
    }
    let questions = commands.iter().filter(|(_, it)| it.is_question());
    let mut pairs = questions.flat_map(|(_, command)| command.call().windows(2));
    pairs.any(|pair| {
        ["-z", "-n"].contains(&pair[0].as_str()) && script::variables_in(&pair[1]) == [name]
    })
}

/// Whether it holds one other than `$NAME`, such as `$1` or `${count:-3}`.
fn has_expansion(word: &str) -> bool {
    let mut after_signs = word.split('$').skip(1);
    after_signs.any(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || "{('@*#".contains(c)))
}

impl Survey {
    /// A misspelt variable is empty, and every file holds the empty text.
    pub(super) fn look_at_variables(&mut self, text: &str, statements: &[Statement]) {
        let commands = script::all_commands(statements);
        let may_set_any = commands
            .iter()
            .any(|(_, command)| [".", "eval", "source"].contains(&command.program()));
        if may_set_any {
            return;
        }

        for (_, command) in commands.iter().filter(|(_, it)| it.is_comparer()) {
            for name in &command.variables {
                let is_passing = PASSING_VARIABLES.iter().any(|it| name.starts_with(it));
                let may_be_set = is_passing || name.starts_with("MMBT_") || may_set(text, name);
                if may_be_set || is_optional(&commands, name) {
                    continue;
                }
                self.suspicions.push(Suspicion {
                    sign: Sign::Always,
                    probe: format!("[[ ${{{name}+set}} ]]"),
                    reason: format!(
                        "the grader uses ${name}, which is not set; write ${{{name}-}} if it \
                         may be empty"
                    ),
                    has_fallback: false,
                });
            }
        }
    }

    /// With `-s`, grep complains only of its pattern and its flags.
    pub(super) fn suspect_pattern(&mut self, text: &str, command: &Command) {
        let [program, arguments @ ..] = command.call() else {
            return;
        };
        // Then the pattern may be the model's.
        let is_computed = !command.nested.is_empty()
            || command.variables.iter().any(|it| !it.starts_with("MMBT_"))
            || command.has_letter_flag('f')
            || arguments
                .iter()
                .any(|word| word.starts_with("--file") || has_expansion(word));
        if !["egrep", "fgrep", "grep"].contains(&program.as_str()) || is_computed {
            return;
        }

        let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
        let words = words.join(" ");
        self.suspicions.push(Suspicion {
            sign: Sign::BadPattern {
                is_silenced: text.contains("2>") || text.contains("&>"),
            },
            probe: format!(
                "cd \"$(mktemp -d)\" && ! {program} -s {words} 2>&1 >/dev/null \
                 | grep -qv -e warning -e matches"
            ),
            reason: format!(
                "grep refuses the pattern or a flag of `{}`",
                one_line(&command.call().join(" "))
            ),
            has_fallback: false,
        });
    }
}

//! What a command is there for, by the program that it names.

use super::{Command, Form};

/// They run the command that follows their own flags and numbers.
const LAUNCHERS: [&str; 11] = [
    "$MMBT_RUN",
    "${MMBT_RUN}",
    "builtin",
    "env",
    "exec",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "time",
    "timeout",
];
const SHELLS: [&str; 5] = [".", "bash", "dash", "sh", "source"];
const INTERPRETERS: [&str; 6] = ["Rscript", "lua", "node", "perl", "php", "ruby"];

/// Their status is their whole answer.
const COMPARERS: [&str; 9] = [
    "[", "[[", "cmp", "diff", "egrep", "false", "fgrep", "grep", "test",
];
const CHECKSUMS: [&str; 3] = ["md5sum", "sha1sum", "sha256sum"];
/// A program or script whose name holds one of these is a test.
const TEST_WORDS: [&str; 7] = ["assert", "check", "grade", "lint", "test", "valid", "verif"];

/// They only show or pass on what they are given, whatever it is.
const DISPLAYS: [&str; 19] = [
    "cat", "column", "cut", "date", "echo", "fold", "head", "ls", "nl", "paste", "printf", "pwd",
    "sed", "sort", "tail", "tee", "tr", "uniq", "wc",
];
/// They prepare or tidy up, and their status says nothing of the work.
const CHORES: [&str; 18] = [
    "chmod", "declare", "export", "kill", "killall", "let", "local", "mkdir", "pkill", "read",
    "rm", "rmdir", "set", "sleep", "touch", "trap", "unset", "wait",
];
/// Besides those above, these start no other program.
const INERT: [&str; 6] = [":", "cd", "exit", "seq", "stat", "true"];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// If it fails, the work is wrong.
    Test,
    Display,
    Chore,
    /// Its status may or may not be meant to count.
    Other,
}

pub fn is_python(program: &str) -> bool {
    file_name(program).starts_with("python")
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&file_name(program))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Command {
    /// The words from the program on, without a launcher such as `timeout 10`.
    pub fn call(&self) -> &[String] {
        if self.form != Form::Simple {
            return &[];
        }
        let mut words = self.words.as_slice();
        while let [launcher, rest @ ..] = words
            && LAUNCHERS.contains(&launcher.trim_start_matches("/usr/bin/"))
        {
            words = rest;
            while let [word, rest @ ..] = words
                && (word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || word.contains('='))
            {
                let takes_name = ["-s", "-u", "-C"].contains(&word.as_str());
                words = if takes_name {
                    rest.get(1..).unwrap_or_default()
                } else {
                    rest
                };
            }
        }
        words
    }

    pub fn program(&self) -> &str {
        self.call().first().map_or("", String::as_str)
    }

    /// What follows `-m` after `python`.
    pub fn module(&self) -> Option<&str> {
        if !is_python(self.program()) {
            return None;
        }
        let flags = self.call().windows(2).skip(1);
        let pair = flags
            .take_while(|pair| pair[0].starts_with('-'))
            .find(|pair| pair[0] == "-m")?;
        Some(&pair[1])
    }

    /// What an interpreter is given to run: a file, a module or the code itself.
    pub fn script(&self) -> Option<&str> {
        let program = self.program();
        if !is_shell(program) && !is_python(program) && !INTERPRETERS.contains(&file_name(program))
        {
            return None;
        }
        self.call()
            .iter()
            .skip(1)
            .map(String::as_str)
            .find(|word| !word.starts_with('-'))
    }

    /// Whether `$MMBT_RUN` starts it.
    pub fn is_keyless(&self) -> bool {
        let launchers = &self.words[..self.words.len() - self.call().len()];
        launchers.iter().any(|word| word.contains("MMBT_RUN"))
    }

    /// Whether it has that flag, alone or among others, as `-q` is in `-Eq`.
    pub fn has_letter_flag(&self, letter: char) -> bool {
        self.call()
            .iter()
            .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
    }

    pub fn is_comparer(&self) -> bool {
        COMPARERS.contains(&self.program())
    }

    /// Whether it only asks about files or values.
    pub fn is_question(&self) -> bool {
        ["[", "[[", "test"].contains(&self.program())
    }

    pub fn role(&self) -> Role {
        let program = self.program();
        if self.form == Form::Function
            || (self.form == Form::Simple && (program.is_empty() || CHORES.contains(&program)))
        {
            return Role::Chore;
        }
        if DISPLAYS.contains(&program) {
            return Role::Display;
        }

        let has_flag = |flag: &str| self.call().iter().any(|word| word == flag);
        if self.is_comparer()
            || (program == "jq" && has_flag("-e"))
            || (CHECKSUMS.contains(&program) && has_flag("-c"))
        {
            return Role::Test;
        }

        let code = self.script().unwrap_or(program);
        let is_graders = code.contains("MMBT_KEY")
            || code.contains("MMBT_LIB")
            || code.contains("MMBT_TASK_KEY");
        let is_named_test = TEST_WORDS.iter().any(|word| code.contains(word));
        // As in `cargo test`. A program of the workspace may take any word.
        let has_test_verb = !program.contains('/')
            && self
                .call()
                .get(1)
                .is_some_and(|verb| TEST_WORDS.contains(&verb.as_str()));
        if is_graders || is_named_test || has_test_verb {
            Role::Test
        } else {
            Role::Other
        }
    }

    /// Whether it could start a program of the model's, apart from the commands within it.
    pub fn may_start_programs(&self) -> bool {
        if self.form != Form::Simple {
            return false;
        }
        let Some(first) = self.words.first() else {
            return false;
        };
        let is_listed = [&COMPARERS[..], &DISPLAYS, &CHORES, &INERT]
            .iter()
            .any(|list| list.contains(&first.as_str()));
        !is_listed || ["export", "sed", "trap"].contains(&first.as_str())
    }
}

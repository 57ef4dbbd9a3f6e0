//! The commands that `test.sh` ran, from bash's trace, and what kind of work each is.

pub const SCRIPT: &str = "/tests/test.sh";

/// They only keep the books or pass text on, so they test nothing.
const HELPERS: [&str; 33] = [
    "", ":", ".", "break", "case", "cd", "chmod", "continue", "date", "declare", "echo", "exec",
    "exit", "export", "false", "for", "head", "local", "mkdir", "printf", "readonly", "return",
    "rm", "set", "shift", "sleep", "source", "tail", "tee", "touch", "trap", "true", "unset",
];

const PACKAGE_MANAGERS: [&str; 17] = [
    "apk",
    "apt",
    "apt-get",
    "cargo",
    "conda",
    "dnf",
    "gem",
    "go",
    "mamba",
    "micromamba",
    "npm",
    "pip",
    "pip3",
    "pipx",
    "uv",
    "yarn",
    "yum",
];
const FETCHING_VERBS: [&str; 8] = [
    "add", "ci", "download", "fetch", "get", "install", "sync", "update",
];

pub struct Step {
    pub words: Vec<String>,
    pub status: i32,
    /// All that was printed until the next command.
    pub output: String,
}

/// Runs `test.sh` with each command printed after `mark` and the status of the one before.
pub fn command(script: &str, mark: &str) -> String {
    let interpreter = script
        .lines()
        .next()
        .filter(|line| line.starts_with("#!"))
        .unwrap_or("sh");
    let is_shell = interpreter
        .split([' ', '/'])
        .any(|word| ["sh", "bash", "dash"].contains(&word));
    let start = if is_shell {
        format!(". {SCRIPT}")
    } else {
        SCRIPT.to_owned()
    };

    // The handler tells of a missing program even where the script hides the shell's message.
    format!(
        r#"exec 2>&1; bash -c 'exec 19>&1
command_not_found_handle() {{ set +x; echo "{SCRIPT}: $1: command not found" >&19; return 127; }}
BASH_XTRACEFD=19 PS4="+{mark}\$? "; set -x; {start}' {SCRIPT}"#
    )
}

/// `status` is that of the whole script.
pub fn parse(printed: &str, mark: &str, status: i32) -> Vec<Step> {
    let mut steps = Vec::<Step>::new();
    for part in printed.split(&format!("+{mark}")).skip(1) {
        let (line, output) = part.split_once('\n').unwrap_or((part, ""));
        let (status_before, command) = line.split_once(' ').unwrap_or_default();
        let output = output.trim_end_matches('+');

        match steps.last_mut() {
            Some(missing) if command == "set +x" => missing.output += output,
            before => {
                if let Some(before) = before {
                    before.status = status_before.parse().unwrap_or(0);
                }
                let words = command
                    .split_whitespace()
                    .map(|word| word.trim_matches('\'').to_owned())
                    .collect();
                steps.push(Step {
                    words,
                    status,
                    output: output.to_owned(),
                });
            }
        }
    }
    steps
}

fn is_local(host: &str) -> bool {
    ["", "localhost", "sandbox", "0.0.0.0"].contains(&host)
        || host.starts_with("127.")
        || host.starts_with('[')
}

impl Step {
    /// Without its folder, and without the assignments and wrappers before it.
    pub fn program(&self) -> &str {
        let is_prefix = |word: &&String| {
            ["env", "sudo", "timeout"].contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        };
        let first = self.words.iter().find(|word| !is_prefix(word));
        first
            .and_then(|word| word.rsplit('/').next())
            .unwrap_or_default()
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|typed| typed == word)
    }

    pub fn is_helper(&self) -> bool {
        let arguments = self.words.get(1..).unwrap_or_default();
        match self.program() {
            // An assignment is traced apart from any command, and its value may hold spaces.
            _ if self.words.first().is_some_and(|first| first.contains('=')) => true,
            // As in `curl ... | sh`.
            "sh" | "bash" => arguments.iter().all(|word| word.starts_with('-')),
            // As in `[ $? -eq 0 ]`.
            "[" | "[[" | "test" | "((" => {
                arguments.iter().any(|word| word.parse::<i64>().is_ok())
                    && arguments
                        .iter()
                        .all(|word| word.starts_with('-') || !word.contains(char::is_alphabetic))
            }
            "cat" | "cp" | "mv" => {
                arguments.is_empty() || arguments.iter().any(|word| word.starts_with("/logs/"))
            }
            program => HELPERS.contains(&program),
        }
    }

    /// Whether it looks at a result, which may be the output of the program before it.
    pub fn is_inspection(&self) -> bool {
        ["[", "[[", "test", "grep", "cat", "jq", "wc", "awk", "sed"].contains(&self.program())
    }

    /// The other machine that it fetches from.
    pub fn remote_host(&self) -> Option<&str> {
        if !["curl", "wget", "git"].contains(&self.program()) {
            return None;
        }
        let addresses = self
            .words
            .iter()
            .filter_map(|word| Some(word.split_once("://")?.1));
        addresses
            .filter_map(|address| address.split(['/', ':']).next())
            .find(|host| !is_local(host))
    }

    /// Whether it installs packages by name. What it takes from a folder or a list may be the
    /// model's.
    pub fn is_install(&self) -> bool {
        let is_manager = PACKAGE_MANAGERS.contains(&self.program())
            || (self.has_word("-m") && self.has_word("pip"));
        let is_path = |word: &String| {
            let is_file = word.starts_with(['.', '/']) || word.ends_with(".txt");
            is_file && !word.starts_with("/tests/")
        };
        let Some(verb) = self
            .words
            .iter()
            .position(|word| FETCHING_VERBS.contains(&word.as_str()))
        else {
            return false;
        };
        is_manager && !self.words[verb..].iter().any(is_path)
    }
}

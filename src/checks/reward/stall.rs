//! Tells tests that never ran, for want of a download or a program, from tests that the model's
//! work failed.
//!
//! The model's work can print anything and delete any program. So a stall counts only if the tests
//! show it in an untouched container too, or if it is a download of the script's own that no work
//! could have made succeed.

use super::trace::Step;
use regex::Regex;
use std::sync::LazyLock;

/// How far from the end of a program's output its cause of failure stands.
const LAST_LINES: usize = 12;

/// No task is about providing one of these, even if its instruction speaks of it.
const TEST_RUNNERS: [&str; 7] = ["pytest", "uv", "uvx", "bats", "jest", "tox", "nox"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static NO_NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)could(n't| not) resolve|unable to resolve host|",
        r"temporary failure (in name resolution|resolving)|name or service not known|",
        r"network is unreachable|dns error|failed to lookup address|bad address '|",
        r"no such host|eai_again|enetunreach|enotfound\b|unknownhostexception|",
        r"failed to (fetch|download)",
    ))
});
static NO_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"([^\s:'‘]+)['’]?: (?:command not found|not found$|No such file or directory|",
        r"cannot execute|\S*: bad interpreter|\[Errno 2\])",
    ))
});
static NO_MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"No module named '?(\w+)"));
static MAY_HAVE_STALLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"not found|No module named|(/tests/|env: ).*(No such file|cannot execute|bad interpreter)",
    )
});
static MAY_HIDE_A_STALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"2>|&>|\b(curl|wget|install)\b"));

#[derive(PartialEq)]
enum Lack {
    Download,
    Program,
}

pub struct Stall {
    lack: Lack,
    /// Of the host, the program or the module.
    name: String,
    /// The program that the step called.
    program: String,
    /// The script itself asks for a download that the closed network rules out.
    is_inevitable: bool,
}

/// What is known of a task apart from any run of its tests.
pub struct Setting<'a> {
    pub script: &'a str,
    pub instruction: &'a str,
    pub workdir: &'a str,
    pub has_network: bool,
}

/// Whether tests that did not pass are worth tracing.
pub fn is_suspect(log: &str, script: &str) -> bool {
    NO_NETWORK.is_match(log) || MAY_HAVE_STALLED.is_match(log) || MAY_HIDE_A_STALL.is_match(script)
}

fn mentions(text: &str, name: &str) -> bool {
    let is_part_of_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_part_of_word)
            && !text[at + name.len()..].starts_with(is_part_of_word)
    })
}

fn captured<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    Some(pattern.captures(line)?.get(1)?.as_str())
}

fn is_downloaded(name: &str, downloads: &[&Step]) -> bool {
    let mut words = downloads.iter().flat_map(|step| &step.words);
    words.any(|word| mentions(word, name))
}

fn has_failed_a_test(step: &Step) -> bool {
    let calls_pytest =
        step.program() == "pytest" || (step.has_word("-m") && step.has_word("pytest"));
    calls_pytest && step.status == 1 && !NO_MODULE.is_match(&step.output)
}

fn calls_a_runner(step: &Step) -> bool {
    match step.program() {
        _ if step.has_word("--version") => false,
        "uv" => step.has_word("run"),
        program => {
            TEST_RUNNERS.contains(&program) || (step.has_word("-m") && step.has_word("pytest"))
        }
    }
}

fn last_lines(steps: &[Step]) -> Vec<&str> {
    let lines = steps
        .iter()
        .flat_map(|step| step.output.lines())
        .filter(|line| !line.trim().is_empty());
    lines.rev().take(LAST_LINES).collect()
}

impl Setting<'_> {
    fn is_failed_download(&self, step: &Step) -> bool {
        if step.remote_host().is_some() && !self.has_network {
            return true;
        }
        let is_quiet_or_absent = step.output.trim().is_empty() || step.status == 127;
        let failed_quietly = step.status != 0 && is_quiet_or_absent && !self.has_network;
        NO_NETWORK.is_match(&step.output) || (step.is_install() && failed_quietly)
    }

    /// Whether the model was to provide what the tests miss.
    fn is_asked_of_the_model(&self, name: &str, downloads: &[&Step]) -> bool {
        let file = name.rsplit('/').next().unwrap_or(name);
        let is_downloaded = is_downloaded(file, downloads);
        if name.starts_with("/tests/") || is_downloaded {
            return false;
        }
        if name.contains('/') {
            let is_in_workdir =
                !name.starts_with('/') || (self.workdir != "/" && name.starts_with(self.workdir));
            return is_in_workdir || downloads.is_empty() || mentions(self.instruction, file);
        }
        let is_out_of_reach = !self.has_network || !downloads.is_empty();
        mentions(self.instruction, name) && !(TEST_RUNNERS.contains(&name) && is_out_of_reach)
    }

    /// The program, script or module that `step` missed, by the last `lines` that were printed.
    fn missing_name<'a>(
        &self,
        step: &Step,
        lines: &[&'a str],
        downloads: &[&Step],
    ) -> Option<&'a str> {
        for line in lines {
            if let Some(name) = captured(&NO_MODULE, line) {
                let is_called = step.has_word("-m") && step.has_word(name);
                if is_called || is_downloaded(name, downloads) {
                    return Some(name);
                }
            }
            if let Some(name) = captured(&NO_PROGRAM, line) {
                let is_no_program =
                    line.ends_with("not found") || (name.contains('/') && step.status >= 126);
                let is_called =
                    step.has_word(name) && (step.status >= 126 || name.starts_with("/tests/"));
                let is_interpreter = line.contains("env: ") && step.status == 127;
                if is_called || is_interpreter || (line.starts_with("/tests/") && is_no_program) {
                    return Some(name);
                }
            }
        }
        None
    }

    fn missing_program(&self, steps: &[Step], index: usize) -> Option<Stall> {
        let downloads: Vec<_> = steps[..index]
            .iter()
            .filter(|step| self.is_failed_download(step))
            .collect();
        let step = &steps[index];
        let name = self.missing_name(step, &last_lines(&steps[index..]), &downloads)?;
        if self.is_asked_of_the_model(name, &downloads) {
            return None;
        }

        let is_inevitable = !self.has_network
            && !downloads.is_empty()
            && step.has_word(name)
            && mentions(self.script, name);
        Some(Stall {
            lack: Lack::Program,
            name: name.to_owned(),
            program: step.program().to_owned(),
            is_inevitable,
        })
    }

    fn failed_download(&self, steps: &[Step], index: usize) -> Option<Stall> {
        let step = &steps[index];
        let complaint = last_lines(&steps[index..])
            .into_iter()
            .find(|line| NO_NETWORK.is_match(line));
        let is_direct =
            (step.remote_host().is_some() || step.is_install()) && self.is_failed_download(step);
        if !is_direct && complaint.is_none() {
            return None;
        }

        // A task may be about making a host reachable.
        let words = complaint
            .unwrap_or_default()
            .split(|c: char| c.is_whitespace() || ":'\"/()".contains(c));
        let mut hosts = words
            .filter(|word| word.trim_matches('.').contains('.') && !word.ends_with(".sh"))
            .chain(step.remote_host());
        if hosts.any(|host| mentions(self.instruction, host)) {
            return None;
        }

        let name = step.remote_host().unwrap_or(step.program());
        let is_in_script = mentions(self.script, name)
            && (step.remote_host().is_some()
                || !["npm", "yarn", "cargo", "go", "uv"].contains(&name));
        let is_inevitable = is_direct && is_in_script && !self.has_network;
        Some(Stall {
            lack: Lack::Download,
            name: name.to_owned(),
            program: step.program().to_owned(),
            is_inevitable,
        })
    }

    /// What kept the test runner, or the last real command, from running, if anything did.
    pub fn stall_in(&self, steps: &[Step]) -> Option<Stall> {
        if steps.iter().any(has_failed_a_test) {
            return None;
        }

        let last = steps
            .iter()
            .rposition(|step| !step.is_helper() || NO_NETWORK.is_match(&step.output))?;
        if let Some(stall) = self
            .missing_program(steps, last)
            .or_else(|| self.failed_download(steps, last))
        {
            return Some(stall);
        }

        // What follows a test runner may only read its report.
        let runner = steps.iter().rposition(calls_a_runner)?;
        let is_further_work = |step: &Step| !step.is_helper() && !step.is_inspection();
        let after = steps[runner + 1..].iter().position(is_further_work);
        let steps = &steps[..after.map_or(steps.len(), |after| runner + 1 + after)];
        self.missing_program(steps, runner)
            .or_else(|| self.failed_download(steps, runner))
    }

    /// `untouched` is the trace of the same tests in a container that the model never had.
    pub fn is_the_set_ups(&self, stall: &Stall, untouched: &[Step]) -> bool {
        let is_same = |other: Stall| other.lack == stall.lack && other.name == stall.name;
        if self.stall_in(untouched).is_some_and(is_same) {
            return true;
        }
        // Tests that first look for the model's file end there in an untouched container.
        stall.is_inevitable && !untouched.iter().any(|step| step.program() == stall.program)
    }

    pub fn reason(&self, stall: &Stall) -> String {
        let cause = match stall.lack {
            Lack::Download => format!("its download failed (`{}`)", stall.name),
            Lack::Program => format!("`{}` is missing", stall.name),
        };
        let way_out = if stall.name.starts_with("/tests/") {
            "mend tests/"
        } else if self.has_network {
            "let this machine reach the network and build again, or put the tests' tools into \
             the task's image"
        } else {
            "the network is closed, so put the tests' tools into the task's image, or open it \
             in task.toml"
        };
        format!(
            "tests/test.sh never ran its tests, through no fault of the model's: {cause}; {way_out}"
        )
    }
}

//! A `run` that has tested nothing.

use super::guard::Guard;
use super::script::{self, Statement};
use crate::sandbox::Access;
use std::path::Path;

/// Whether unittest ran, and found no test.
fn has_run_no_tests(printed: &str) -> bool {
    let mut counts = Vec::new();
    for line in printed.lines() {
        if line.starts_with("Ran ") && line.contains(" in ") {
            counts.push(line);
        }
    }
    !counts.is_empty() && counts.iter().all(|it| it.starts_with("Ran 0 tests in "))
}

/// Why the status is no verdict, if it is none.
pub fn reason(guard: &Guard, has_passed: bool, printed: &str) -> Option<String> {
    if has_passed && !guard.notes("ended").is_empty() {
        return Some(
            "code of the model's that the grader imported ended the grader's process; catch \
             `SystemExit` in the grader, or start that code with `$MMBT_RUN`"
                .to_owned(),
        );
    }
    // From Python 3.12 on, that is a failure. It is the model's where the tests are not the key's.
    let are_tests_keys = guard.has_key() && guard.keyless().is_empty();
    let is_graders = has_passed || (are_tests_keys && printed.contains("\nNO TESTS RAN\n"));
    if is_graders && has_run_no_tests(printed) {
        return Some(
            "unittest found no tests; it looks for files named test*.py, unless `-p` gives \
             another pattern"
                .to_owned(),
        );
    }
    None
}

/// A file of the model's that `python -m` would run in place of the test runner.
pub fn false_runner(statements: &[Statement], copy: &Path, access: &Access) -> Option<String> {
    let input = access
        .folders
        .iter()
        .find(|(variable, _)| *variable == "MMBT_INPUT");
    for (_, command) in script::all_commands(statements) {
        // After that, Python looks in another folder.
        if command.program() == "cd" {
            break;
        }
        let Some(module @ ("doctest" | "pytest" | "unittest")) = command.module() else {
            continue;
        };
        if command.words.iter().any(|it| it == "-I" || it == "-P") {
            continue;
        }
        for file in [format!("{module}.py"), format!("{module}/__main__.py")] {
            let is_given = input.is_some_and(|(_, folder)| folder.join(&file).exists());
            if !is_given && copy.join(&file).symlink_metadata().is_ok() {
                return Some(file);
            }
        }
    }
    None
}

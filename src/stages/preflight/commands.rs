//! What can be known of a shell command without running it.

use crate::base::text::one_line;
use crate::base::{Error, Result, process};
use crate::plan::paths::locate;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

/// Each runs the program that follows it.
const WRAPPERS: [&str; 4] = ["exec", "env", "nohup", "setsid"];

fn is_interpreter(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    name == "sh" || name == "bash" || name.starts_with("python")
}

/// Whether the shell would take a word as it stands. Any other is not judged.
fn is_plain(word: &str) -> bool {
    let rest = word.strip_prefix("~/").unwrap_or(word);
    !word.is_empty()
        && !word.starts_with('-')
        && rest
            .chars()
            .all(|c| c.is_alphanumeric() || " ./_-+".contains(c))
}

/// Whether a word comes before the program: an assignment or a wrapper.
fn is_lead_in(word: &str) -> bool {
    let is_assignment =
        word.contains('=') && !word.starts_with("PATH=") && !word.contains(['$', '`', ';']);
    is_assignment || WRAPPERS.contains(&word)
}

fn confirm_syntax(command: &str) -> Result<()> {
    let parsed = Command::new("/bin/sh")
        .args(["-n", "-c", command])
        .stdin(Stdio::null())
        .output()?;
    if parsed.status.success() {
        return Ok(());
    }
    Err(Error::failed(format!(
        "the shell cannot read it: {}",
        one_line(&String::from_utf8_lossy(&parsed.stderr))
    )))
}

fn is_known_to_the_shell(name: &str, root: &Path, path_variable: &OsStr) -> Result<bool> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", "command -v \"$1\"", "sh", name])
        .env("PATH", path_variable)
        .current_dir(root);
    Ok(shell.stdin(Stdio::null()).output()?.status.success())
}

/// Fails if the shell cannot read the command, or the program or script that it starts with is not
/// there.
pub fn confirm(command: &str, root: &Path, path_variable: &OsStr) -> Result<()> {
    confirm_syntax(command)?;

    let first_line = command.trim_start().lines().next().unwrap_or_default();
    let words = shlex::split(first_line).unwrap_or_default();
    let mut words = words.iter().skip_while(|word| is_lead_in(word));
    // After `||` comes what to do when it fails, and `name ()` defines a function.
    let may_fail = command.contains("||") || first_line.contains("()");
    let Some(program) = words.next().filter(|word| is_plain(word) && !may_fail) else {
        return Ok(());
    };

    let is_there = if program.contains('/') {
        process::is_executable(&locate(root, program))
    } else {
        is_known_to_the_shell(program, root, path_variable)?
    };
    if !is_there {
        return Err(Error::failed(format!(
            "`{program}` was not found, or is not executable"
        )));
    }

    if let Some(script) = words.next()
        && is_interpreter(program)
        && is_plain(script)
        && !locate(root, script).exists()
    {
        return Err(Error::failed(format!("the script {script} does not exist")));
    }
    Ok(())
}

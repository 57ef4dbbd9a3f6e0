//! The model's four tools. Whatever a model can feel here is part of `PROTOCOL`.

use crate::base::text::{shell_word, shorten};
use crate::base::{Result, blocking, files};
use crate::sandbox::workspace::Workspace;
use crate::sandbox::{Captured, Ending, Kind, Sandbox};
use crate::serve::reply::Call;
use serde_json::{Map, Value as Json, json};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

const MAX_OUTPUT_BYTES: usize = 40_000;
const MAX_FILE_BYTES: usize = 90_000;

pub static DEFINITIONS: LazyLock<Json> =
    LazyLock::new(|| define("Run a shell command in /workspace"));

/// A task with its own container has no `/workspace`.
pub fn definitions(has_own_container: bool) -> &'static Json {
    static IN_CONTAINER: LazyLock<Json> =
        LazyLock::new(|| define("Run a shell command in the task's working folder"));
    if has_own_container {
        &IN_CONTAINER
    } else {
        &DEFINITIONS
    }
}

/// Every parameter is a string, and required.
fn tool(name: &str, description: &str, parameters: &[&str]) -> Json {
    let properties: Map<_, _> = parameters
        .iter()
        .map(|name| (name.to_string(), json!({"type": "string"})))
        .collect();
    let parameters = json!({"type": "object", "properties": properties, "required": parameters});
    let function = json!({"name": name, "description": description, "parameters": parameters});
    json!({"type": "function", "function": function})
}

fn define(bash: &str) -> Json {
    json!([
        tool("bash", bash, &["command"]),
        tool(
            "write_file",
            "Write content to a file",
            &["path", "content"]
        ),
        tool("read_file", "Read a file", &["path"]),
        tool("done", "Finish the task", &["summary"]),
    ])
}

pub enum Action {
    Bash(String),
    Write { path: String, content: String },
    Read(String),
    Done,
}

impl Action {
    /// The error is the tool's answer to the model.
    pub fn of(call: &Call) -> Result<Self, String> {
        let arguments = call.parsed_arguments().map_err(|cause| {
            format!(
                "error: the arguments are not a JSON object ({cause}): {}",
                shorten(&call.arguments, 200)
            )
        })?;
        let text = |name: &str| match arguments.get(name) {
            Some(Json::String(text)) => Ok(text.clone()),
            _ => Err(format!(
                "error: {} needs the argument `{name}`, as a string",
                call.name
            )),
        };
        match call.name.as_str() {
            "bash" => Ok(Self::Bash(text("command")?)),
            "write_file" => Ok(Self::Write {
                path: text("path")?,
                content: text("content")?,
            }),
            "read_file" => Ok(Self::Read(text("path")?)),
            "done" => Ok(Self::Done),
            other => Err(format!(
                "error: there is no tool `{}`; use bash, write_file, read_file or done",
                shorten(other, 100)
            )),
        }
    }
}

pub struct Answer {
    pub text: String,
    pub timed_out: bool,
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self {
            text,
            timed_out: false,
        }
    }
}

/// An error is the sandbox's fault or the disk's. The model's own mistakes are answers.
pub async fn perform(action: &Action, sandbox: &mut Sandbox, timeout: Duration) -> Result<Answer> {
    let answer = answer_to(action, sandbox, timeout).await?;
    if !matches!(action, Action::Done) {
        files::confirm_room(sandbox.workspace())?;
    }
    Ok(answer)
}

async fn answer_to(action: &Action, sandbox: &mut Sandbox, timeout: Duration) -> Result<Answer> {
    match action {
        Action::Bash(command) => bash(command, sandbox, timeout, MAX_OUTPUT_BYTES).await,
        Action::Done => Ok("done".to_owned().into()),
        Action::Write { path, content } => write_file(path, content, sandbox, timeout).await,
        Action::Read(path) => read_file(path, sandbox, timeout).await,
    }
}

/// Whether only a command in the sandbox can reach the path.
fn is_outside(path: &str, workspace: &Workspace, sandbox: &Sandbox) -> bool {
    workspace.relative(Path::new(path)).is_none() && sandbox.kind() != Kind::None
}

async fn write_file(
    path: &str,
    content: &str,
    sandbox: &mut Sandbox,
    timeout: Duration,
) -> Result<Answer> {
    if sandbox.environment().is_some() {
        let source = shell_word(&sandbox.offer(content.as_bytes())?);
        let path = shell_word(path);
        let wrote = format!("echo wrote {} bytes to {path}", content.len());
        let command =
            format!("mkdir -p -- \"$(dirname -- {path})\" && cat {source} >{path} && {wrote}");
        return bash(&command, sandbox, timeout, MAX_OUTPUT_BYTES).await;
    }

    let workspace = match Workspace::open(sandbox.workspace()) {
        Ok(workspace) => workspace,
        Err(error) => return file_error(path, error),
    };
    if is_outside(path, &workspace, sandbox) {
        let source = shell_word(&sandbox.offer(content.as_bytes())?);
        let path = shell_word(path);
        let command =
            format!("mkdir -p \"$(dirname {path})\" && cat {source} >{path} && echo wrote {path}");
        return bash(&command, sandbox, timeout, MAX_OUTPUT_BYTES).await;
    }

    let file = PathBuf::from(path);
    let bytes = content.as_bytes().to_vec();
    match blocking(move || Ok(workspace.write(&file, &bytes))).await? {
        Ok(()) => Ok(format!("wrote {} bytes to {path}", content.len()).into()),
        Err(error) => file_error(path, error),
    }
}

async fn read_file(path: &str, sandbox: &mut Sandbox, timeout: Duration) -> Result<Answer> {
    if sandbox.environment().is_some() {
        let command = format!("cat -- {}", shell_word(path));
        return bash(&command, sandbox, timeout, MAX_FILE_BYTES).await;
    }

    let workspace = match Workspace::open(sandbox.workspace()) {
        Ok(workspace) => workspace,
        Err(error) => return file_error(path, error),
    };
    if is_outside(path, &workspace, sandbox) {
        let command = format!("cat {}", shell_word(path));
        return bash(&command, sandbox, timeout, MAX_FILE_BYTES).await;
    }

    let file = PathBuf::from(path);
    match blocking(move || Ok(workspace.read_start(&file).and_then(start_of))).await? {
        Ok(text) => Ok(text.into()),
        Err(error) => file_error(path, error),
    }
}

fn file_error(path: &str, error: io::Error) -> Result<Answer> {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Err(error.into()),
        _ => Ok(format!("error: {}: {error}", shorten(path, 500)).into()),
    }
}

fn start_of(file: std::fs::File) -> io::Result<String> {
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
    let mut captured = Captured::new(MAX_FILE_BYTES);
    captured.push(&bytes);
    Ok(match size {
        0 => "(the file is empty)".to_owned(),
        size if size > MAX_FILE_BYTES as u64 => {
            format!(
                "{}\n[... output cut: these are the first {MAX_FILE_BYTES} of {size} bytes ...]",
                captured.text()
            )
        }
        _ => captured.text(),
    })
}

async fn bash(
    command: &str,
    sandbox: &mut Sandbox,
    timeout: Duration,
    max_bytes: usize,
) -> Result<Answer> {
    let output = sandbox
        .run(&format!("exec 2>&1; {command}"), timeout, max_bytes)
        .await?;
    let mut text = output.stdout.text() + &shorten(&output.stderr.text(), 2000);

    let seconds = timeout.as_secs_f64().ceil();
    let spares_others = sandbox.environment().is_some();
    let note = match output.ending {
        Ending::Exited(0) if text.is_empty() => "(no output)".to_owned(),
        Ending::Exited(0) => String::new(),
        Ending::Exited(status) => format!("[exit status {status}]"),
        Ending::TimedOut if spares_others => {
            format!("[timed out after {seconds} s; the command was killed]")
        }
        Ending::Killed if spares_others => "[the shell was killed]".to_owned(),
        Ending::TimedOut => format!("[timed out after {seconds} s; every process was killed]"),
        Ending::Killed => "[the shell was killed, and every process with it]".to_owned(),
    };
    if !note.is_empty() && !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }

    Ok(Answer {
        text: text + &note,
        timed_out: output.ending == Ending::TimedOut,
    })
}

//! What normally runs on this machine: how to stop and start it, and how to tell that it works.

use super::state;
use crate::agent::tools;
use crate::base::text::{last_lines, one_line, shorten};
use crate::base::{Error, Result, process, secrets};
use crate::serve::client::{Client, Request};
use crate::serve::reply::Reply;
use crate::serve::{identity, status_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// For one run of `stop`, `start` or a check.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(900);

/// Runs `$1`, and creates any file `$2` if that succeeds. Its standard input is a lock, which lasts
/// as long as the command even if mmbt dies, and which no daemon that the command starts inherits.
const WRAPPER: &str = r#"/bin/sh -c "$1" < /dev/null || exit; [ -z "$2" ] || true > "$2"; exit 0"#;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Production {
    /// A shell command that stops it, run in the project's root.
    pub stop: String,
    /// A shell command that starts it, and returns.
    pub start: String,
    /// They must have the same bytes and mode afterwards.
    #[serde(default)]
    pub files: Vec<String>,
    /// They must hold before it is stopped, and after it is started.
    #[serde(default)]
    pub checks: Vec<Check>,
    /// They must hold while production is stopped.
    #[serde(default)]
    pub fallback_checks: Vec<Check>,
    /// Seconds that each check may take to come good after `start`.
    pub ready_s: Option<u32>,
}

/// Exactly one of `run`, `http`, `serves` and `tool_call` is set.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// A shell command that must exit 0.
    pub run: Option<String>,
    /// A URL that must answer with a success.
    pub http: Option<String>,
    /// A chat API that must list `model`, with `context` if that is given.
    pub serves: Option<String>,
    /// A chat API on which `model` itself must make a tool call and reply to its result.
    pub tool_call: Option<String>,
    /// The model's name, for `serves` and `tool_call`.
    pub model: Option<String>,
    /// The context that `serves` must find.
    pub context: Option<u64>,
    /// The variable that holds that server's key.
    pub api_key_env: Option<String>,
}

/// Where production's commands run.
pub struct CommandEnv<'a> {
    pub project: &'a Path,
    pub path_variable: &'a str,
}

impl CommandEnv<'_> {
    async fn run(&self, command: &str) -> Result<()> {
        self.run_holding(command, Stdio::null(), None).await
    }

    /// For `stop` and `start`, which whoever takes over from a dead guardian must not race or
    /// repeat.
    pub async fn switch(&self, command: &str, mark_of_success: Option<&Path>) -> Result<()> {
        let lock = state::switch_lock()
            .ok()
            .filter(|lock| lock.try_lock().is_ok());
        let held = lock
            .as_ref()
            .and_then(|lock| lock.try_clone().ok())
            .map_or(Stdio::null(), Stdio::from);
        let outcome = self.run_holding(command, held, mark_of_success).await;
        // One that has run out of time is waited for no longer.
        if let Some(lock) = lock {
            let _ = lock.unlock();
        }
        outcome
    }

    /// Output goes to the private log, since it may hold secrets and a daemon may keep it open.
    async fn run_holding(
        &self,
        command: &str,
        lock: Stdio,
        mark_of_success: Option<&Path>,
    ) -> Result<()> {
        let mut log = state::open_log()?;
        // A full disk must not keep production from starting.
        let _ = writeln!(log, "{} $ {command}", crate::base::now());
        let start = log.metadata()?.len();

        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .args(["-c", WRAPPER, "sh", command])
            .args(mark_of_success)
            .env("PATH", self.path_variable)
            .stdin(lock)
            .stdout(log.try_clone()?)
            .stderr(log);
        shell.current_dir(if self.project.is_dir() {
            self.project
        } else {
            Path::new("/")
        });
        process::in_own_session(&mut shell);

        let ended = tokio::time::timeout(
            COMMAND_TIMEOUT,
            tokio::process::Command::from(shell).status(),
        )
        .await;
        let how = match ended {
            Ok(status) if status.as_ref().is_ok_and(|status| status.success()) => return Ok(()),
            Ok(status) => format!("failed ({})", status?),
            Err(_) => {
                format!(
                    "did not return within {} s; a server must be put in the background",
                    COMMAND_TIMEOUT.as_secs()
                )
            }
        };

        let printed = end_of_log(start)?;
        Err(Error::failed(format!(
            "`{}` {how}{}{printed}",
            one_line(command),
            if printed.is_empty() { "" } else { ":\n" }
        )))
    }
}

/// The last lines that production's log got after the offset `start`.
fn end_of_log(start: u64) -> Result<String> {
    const MAX_BYTES: u64 = 4000;
    let mut log = state::open_log()?;
    let from = start.max(log.metadata()?.len().saturating_sub(MAX_BYTES));
    log.seek(std::io::SeekFrom::Start(from))?;

    let mut printed = Vec::new();
    log.take(MAX_BYTES).read_to_end(&mut printed)?;
    Ok(last_lines(&String::from_utf8_lossy(&printed), 10))
}

impl Check {
    pub fn kind(&self) -> &'static str {
        let kinds = [
            ("run", &self.run),
            ("http", &self.http),
            ("serves", &self.serves),
            ("tool_call", &self.tool_call),
        ];
        match kinds
            .iter()
            .filter(|(_, subject)| subject.is_some())
            .collect::<Vec<_>>()[..]
        {
            [(kind, _)] => kind,
            _ => "",
        }
    }

    pub fn validation_error(&self) -> Option<&'static str> {
        match self.kind() {
            "" => Some("a check needs exactly one of `run`, `http`, `serves` and `tool_call`"),
            "serves" | "tool_call" if self.model.is_none() => {
                Some("this check needs `model`, the name of the one that must answer")
            }
            "run" | "http" if self.model.is_some() => {
                Some("`model` goes with `serves` or `tool_call`")
            }
            kind if kind != "serves" && self.context.is_some() => {
                Some("`context` goes with `serves`")
            }
            _ => None,
        }
    }

    /// A server that loads a model is away for minutes. A command is expected to do its own
    /// waiting.
    pub fn usual_patience(&self) -> Duration {
        Duration::from_secs(if self.run.is_some() { 30 } else { 600 })
    }

    async fn once(&self, env: &CommandEnv<'_>) -> Result<()> {
        let key = self.api_key_env.as_deref().and_then(secrets::from_env);
        if let Some(command) = &self.run {
            return env.run(command).await;
        }
        if let Some(url) = &self.http {
            return match status_of(url, key).await? {
                200..300 => Ok(()),
                status => Err(Error::failed(format!("{url} answered {status}"))),
            };
        }

        let Some(url) = self.serves.as_ref().or(self.tool_call.as_ref()) else {
            return Err(Error::failed("the check names nothing"));
        };
        let mut client = Client::new(url, key)?;
        client.model = self.model.clone().unwrap_or_default();
        if self.serves.is_some() {
            self.check_served(&client).await
        } else {
            round_trip(&client).await
        }
    }

    async fn check_served(&self, client: &Client) -> Result<()> {
        let told = identity::ask_listed(client, &client.model).await?.context;
        if let Some(wanted) = self.context
            && told != Some(wanted)
        {
            return Err(Error::failed(format!(
                "{} has a context of {}, not {wanted}",
                client.base,
                json!(told)
            )));
        }
        Ok(())
    }

    /// Tries until it holds, or until `patience` has passed.
    pub async fn holds(&self, env: &CommandEnv<'_>, patience: Duration) -> Result<()> {
        let began = Instant::now();
        loop {
            match self.once(env).await {
                Err(_) if began.elapsed() < patience => {
                    tokio::time::sleep(
                        (began.elapsed() / 4)
                            .clamp(Duration::from_millis(100), Duration::from_secs(5)),
                    )
                    .await
                }
                outcome => return outcome,
            }
        }
    }
}

/// A new conversation with a marker in it, so that no cache or canned answer can pass.
async fn round_trip(client: &Client) -> Result<()> {
    let marker = fastrand::u32(100_000..1_000_000).to_string();
    let prompt = format!("Use write_file with path \"out.txt\" and content \"banana {marker}\".");
    let mut messages = vec![json!({"role": "user", "content": prompt})];
    let sampling = serde_json::Map::from_iter([("temperature".to_owned(), 0.into())]);

    for is_first in [true, false] {
        let silence = Duration::from_secs(300);
        let request = Request {
            messages: &messages,
            tools: Some(&tools::DEFINITIONS),
            sampling: &sampling,
            max_tokens: Some(1024),
            silence,
            deadline: None,
        };
        let mut reply = Reply::default();
        client
            .chat(&request, &mut reply)
            .await
            .map_err(Error::failed)?;

        if reply.model != client.model {
            return Err(Error::failed(format!(
                "{} was answered by `{}`, not by `{}`",
                client.base, reply.model, client.model
            )));
        }
        let has_marker = reply
            .tool_calls
            .iter()
            .any(|call| call.arguments.contains(&marker));
        if reply.is_empty() || (is_first && !has_marker) {
            return Err(Error::failed(format!(
                "{} did not complete a tool call; it said: {}",
                client.base,
                shorten(&one_line(&reply.content), 200)
            )));
        }
        messages.extend(reply.with_results("wrote 13 bytes to out.txt"));
    }
    Ok(())
}

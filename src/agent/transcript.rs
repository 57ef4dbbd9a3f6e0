//! Every message of an attempt, whole, one JSON object to a line.

use super::facts::Finish;
use crate::base::{Error, Result, console, json, privacy, round, secrets};
use crate::engine::format::Format;
use crate::serve::reply::Reply;
use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};
use std::borrow::Cow;
use std::io::{BufRead, Read, Write};
use std::path::Path;
use std::time::Instant;

pub const FILE: &str = "transcript.jsonl";
/// A long reply as far as it has come. It stays only if mmbt is killed before the reply is in the
/// transcript.
pub const SPOOL_FILE: &str = "unfinished-reply.txt";
const MAX_LINE_BYTES: u64 = 512 << 20;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    Start {
        format: Format<1>,
        model: String,
        sampling: Map<String, Json>,
        tools: Box<RawValue>,
    },
    System {
        content: String,
    },
    User {
        content: String,
    },
    Assistant(Box<Reply>),
    Tool {
        call_id: String,
        name: String,
        content: String,
        seconds: f64,
    },
    /// Without a finish, the attempt was cut.
    End {
        finish: Option<Finish>,
        detail: Option<String>,
    },
}

#[derive(Serialize)]
pub struct Line {
    /// Seconds since the attempt began.
    pub t: f64,
    #[serde(flatten)]
    pub entry: Entry,
}

/// The fields of every kind of line but a reply's. Serde reads a tagged enum several times more
/// slowly.
#[derive(Deserialize)]
struct Fields<'a> {
    t: f64,
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    format: Option<Format<1>>,
    model: Option<String>,
    sampling: Option<Map<String, Json>>,
    tools: Option<Box<RawValue>>,
    content: Option<String>,
    call_id: Option<String>,
    name: Option<String>,
    seconds: Option<f64>,
    finish: Option<Finish>,
    detail: Option<String>,
}

fn parse(bytes: &[u8]) -> serde_json::Result<Line> {
    fn needed<T>(field: Option<T>, name: &'static str) -> serde_json::Result<T> {
        field.ok_or_else(|| serde_json::Error::missing_field(name))
    }

    let fields: Fields = json::parse(bytes)?;
    let entry = match &*fields.kind {
        "start" => Entry::Start {
            format: needed(fields.format, "format")?,
            model: needed(fields.model, "model")?,
            sampling: needed(fields.sampling, "sampling")?,
            tools: needed(fields.tools, "tools")?,
        },
        "system" => Entry::System {
            content: needed(fields.content, "content")?,
        },
        "user" => Entry::User {
            content: needed(fields.content, "content")?,
        },
        "assistant" => Entry::Assistant(json::parse(bytes)?),
        "tool" => Entry::Tool {
            call_id: needed(fields.call_id, "call_id")?,
            name: needed(fields.name, "name")?,
            content: needed(fields.content, "content")?,
            seconds: needed(fields.seconds, "seconds")?,
        },
        "end" => Entry::End {
            finish: fields.finish,
            detail: fields.detail,
        },
        other => return Err(serde_json::Error::custom(format!("unknown type `{other}`"))),
    };
    Ok(Line { t: fields.t, entry })
}

pub struct Writer {
    file: fs_err::File,
    began: Instant,
    /// Without a sandbox, the model's commands see this machine.
    is_sandboxed: bool,
}

/// What a reader of the transcript goes by. All else is free text.
const STRUCTURE: [&str; 7] = [
    "type",
    "format",
    "sampling",
    "tools",
    "finish",
    "finish_reason",
    "reasoning_field",
];

fn mask_secrets(text: &str) -> String {
    secrets::redact(text).into_owned()
}

fn warn_of_a_key_in_a_call(reply: &Reply) {
    if reply
        .tool_calls
        .iter()
        .any(|call| secrets::redact(&call.arguments) != call.arguments)
    {
        console::warn(
            "a call of the model's holds one of your keys, so its workspace may too; change the \
             key before you publish",
        );
    }
}

impl Writer {
    pub fn create(path: &Path, is_sandboxed: bool) -> Result<Self> {
        Ok(Self {
            file: fs_err::File::create(path)?,
            began: Instant::now(),
            is_sandboxed,
        })
    }

    /// Written at once, so that `show` can follow a running cell and a crash loses nothing.
    pub fn push(&mut self, mut entry: Entry) -> Result<()> {
        match &mut entry {
            Entry::Start { model, .. } => *model = privacy::mask_model_name(model),
            Entry::Assistant(reply) => {
                reply.model = privacy::mask_model_name(&reply.model);
                warn_of_a_key_in_a_call(reply);
            }
            Entry::End {
                detail: Some(detail),
                ..
            } => *detail = privacy::mask(detail),
            _ => {}
        }

        let line = Line {
            t: round(self.began.elapsed().as_secs_f64(), 3),
            entry,
        };
        let mut text = serde_json::to_string(&line)?;
        if !self.is_sandboxed || privacy::may_hold_known(&text) {
            text = self.masked(&line)?.to_string();
        }
        text.push('\n');
        Ok(self.file.write_all(text.as_bytes())?)
    }

    fn masked(&self, line: &Line) -> Result<Json> {
        let mask = match line.entry {
            // A prompt is published with the rules, and the audit compares the two.
            Entry::System { .. } | Entry::User { .. } => mask_secrets,
            _ if self.is_sandboxed => privacy::mask_sandboxed,
            _ => privacy::mask,
        };
        let mut fields = serde_json::to_value(line)?;
        for (name, value) in fields.as_object_mut().into_iter().flatten() {
            if !STRUCTURE.contains(&name.as_str()) {
                privacy::mask_strings(value, mask);
            }
        }
        Ok(fields)
    }
}

pub fn read(mut reader: impl BufRead) -> impl Iterator<Item = Result<Line>> {
    let mut number = 0;
    let mut line = Vec::new();
    std::iter::from_fn(move || {
        line.clear();
        number += 1;
        match (&mut reader)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
        {
            Ok(0) => None,
            Ok(_) => {
                Some(parse(&line).map_err(|error| {
                    Error::failed(format!("line {number} cannot be read: {error}"))
                }))
            }
            Err(error) => Some(Err(error.into())),
        }
    })
}

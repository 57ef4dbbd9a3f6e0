//! Every message of an attempt, whole, one JSON object to a line.

use super::Finish;
use crate::base::{Error, Result, round, secrets};
use crate::engine::folder::Format;
use crate::serve::reply::Reply;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::io::{BufRead, Read, Write};
use std::path::Path;
use std::time::Instant;

pub const FILE: &str = "transcript.jsonl";
/// A long reply as far as it has come. It stays only if mmbt is killed before the reply is in the transcript.
pub const SPOOL_FILE: &str = "unfinished-reply.txt";
const MAX_LINE_BYTES: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    Start {
        format: Format,
        model: String,
        sampling: Map<String, Json>,
        tools: Json,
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

#[derive(Serialize, Deserialize)]
pub struct Line {
    /// Seconds since the attempt began.
    pub t: f64,
    #[serde(flatten)]
    pub entry: Entry,
}

pub struct Writer {
    file: fs_err::File,
    began: Instant,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { file: fs_err::File::create(path)?, began: Instant::now() })
    }

    /// Written at once, so that `show` can follow a running cell and a crash loses nothing.
    pub fn push(&mut self, entry: Entry) -> Result<()> {
        let line = serde_json::to_string(&Line { t: round(self.began.elapsed().as_secs_f64(), 3), entry })? + "\n";
        Ok(self.file.write_all(secrets::redact(&line).as_bytes())?)
    }
}

pub fn read(mut reader: impl BufRead) -> impl Iterator<Item = Result<Line>> {
    let mut number = 0;
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        number += 1;
        match (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(_) => Some(
                serde_json::from_slice(&line)
                    .map_err(|error| Error::failed(format!("line {number} cannot be read: {error}"))),
            ),
            Err(error) => Some(Err(error.into())),
        }
    })
}

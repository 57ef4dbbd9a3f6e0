//! An attempt at a batch, as evidence. Each reply is appended as it ends, so a kill loses only
//! those in flight.

use crate::agent::limits::{Limit, Limits};
use crate::agent::{Finish, REVISION};
use crate::base::files::{self, Durability};
use crate::base::text::count;
use crate::base::{Context, Result, console, json, privacy, secrets};
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence::{AttemptWriter, RECEIPT};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, Stamp};
use crate::plan::is_ask;
use crate::serve::reply::Reply;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const REPLIES_FILE: &str = "replies.jsonl";
/// What the receipt needs, written first so that a later build can write that.
const START_FILE: &str = "start.json";

/// A sync for each reply would hold up a fast server.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// One line of the replies.
#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The item's id at the time, for people. A reply is found by its `question`.
    pub item: String,
    pub question: Digest,
    /// Without one, the infrastructure cut the reply, and it is no result.
    pub finish: Option<Finish>,
    pub detail: Option<String>,
    /// The limit that ended it.
    pub hit: Option<Limit>,
    /// The server dropped part of the prompt without saying so.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub history_dropped: bool,
    /// A name that the reply gave the model, which is not the one that was asked for.
    pub answered_as: Option<String>,
    /// The id of the cluster's job that served it.
    pub job: Option<String>,
    pub reply: Reply,
}

/// An attempt in brief.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub revision: u32,
    pub deployment: String,
    /// Of each slot, where the server tells it.
    pub context: Option<u64>,
    pub limits: Limits,
    pub lines: usize,
    /// mmbt was killed, and a later build wrote the receipt.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub killed: bool,
}

#[derive(Serialize, Deserialize)]
struct Start {
    format: Format<1>,
    began: String,
    facts: Facts,
    circumstances: Json,
    stamp: Stamp,
}

/// How much of the file is whole lines.
#[derive(Default)]
struct Written {
    bytes: u64,
    lines: usize,
}

pub struct Log {
    writer: AttemptWriter,
    start: Start,
    file: Arc<File>,
    written: Mutex<Written>,
    synced_at: Mutex<Instant>,
}

impl Log {
    pub fn begin(
        running: &RunningDeployment,
        node: &str,
        stamp: Stamp,
        limits: Limits,
        sampling: Map<String, Json>,
    ) -> Result<Self> {
        let writer = AttemptWriter::begin(&running.campaign.folder, node, &stamp)?;
        let deployment = &running.deployment;
        let replicas = deployment.replicas();
        let start = Start {
            format: Format::FIRST,
            began: crate::base::now(),
            facts: Facts {
                revision: REVISION,
                deployment: deployment.name.clone(),
                context: replicas.iter().find_map(|replica| replica.context()),
                limits,
                lines: 0,
                killed: false,
            },
            circumstances: json!({"sampling": sampling, "gpus": running.gpus(None).0}),
            stamp,
        };

        let file = fs_err::File::create(writer.path(REPLIES_FILE))?.into_file();
        files::write(
            &writer.path(START_FILE),
            &pretty_json(&start)?,
            Durability::Synced,
        )?;
        Ok(Self {
            writer,
            start,
            file: file.into(),
            written: Mutex::default(),
            synced_at: Instant::now().into(),
        })
    }

    /// Where a long reply is written as it arrives.
    pub fn spool(&self, item: usize) -> PathBuf {
        self.writer.path(&format!("unfinished-reply-{item}.txt"))
    }

    pub fn push(&self, mut entry: Entry) -> Result<()> {
        // The model saw nothing of this machine, so its words keep all but the user's keys.
        let reply = &mut entry.reply;
        let arguments = reply.tool_calls.iter_mut().map(|call| &mut call.arguments);
        for text in arguments.chain([&mut reply.content, &mut reply.reasoning]) {
            if let std::borrow::Cow::Owned(masked) = secrets::redact(text) {
                *text = masked;
            }
        }
        reply.model = privacy::mask_model_name(&reply.model);
        entry.answered_as = entry.answered_as.as_deref().map(privacy::mask_model_name);
        entry.detail = entry.detail.as_deref().map(privacy::mask);

        let mut line = serde_json::to_vec(&entry)?;
        line.push(b'\n');
        let mut written = self.written.lock();
        self.file
            .write_all_at(&line, written.bytes)
            .context(format_args!(
                "cannot write {}/{REPLIES_FILE}",
                self.writer.name
            ))?;
        written.bytes += line.len() as u64;
        written.lines += 1;

        let mut synced_at = self.synced_at.lock();
        if synced_at.elapsed() > SYNC_INTERVAL {
            *synced_at = Instant::now();
            let file = self.file.clone();
            // The attempt's end syncs again, and reports a failure.
            tokio::task::spawn_blocking(move || file.sync_data());
        }
        Ok(())
    }

    /// Whatever stopped the asking, the replies so far are results.
    pub fn end(self) -> Result<Arc<Attempt>> {
        let Written { bytes, lines } = self.written.into_inner();
        self.file.set_len(bytes)?;
        let facts = Facts {
            lines,
            ..self.start.facts
        };
        self.writer.end(&facts, self.start.circumstances, None)
    }
}

fn whole_lines(file: &File) -> Result<Written> {
    let mut reader = BufReader::new(file);
    let mut written = Written::default();
    let mut line = Vec::new();
    loop {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") || json::parse::<Entry>(&line).is_err() {
            return Ok(written);
        }
        written.bytes += line.len() as u64;
        written.lines += 1;
    }
}

/// Absent if the attempt has a receipt, or was killed before it could hold a reply.
fn reopen(folder: &Arc<Folder>, attempt: &Attempt) -> Option<Log> {
    let path = |file| folder.locate(&attempt.path_of(file)).ok();
    let start = files::read_if_present(&path(START_FILE)?).ok()??;
    let mut start: Start = serde_json::from_slice(&start).ok()?;
    if path(RECEIPT)?.exists() || start.stamp.key != attempt.key {
        return None;
    }

    let mut options = File::options();
    let options = options.read(true).write(true);
    let file = options.open(path(REPLIES_FILE)?).ok()?;
    start.facts.killed = true;
    Some(Log {
        writer: AttemptWriter::resume(folder, attempt, &start.stamp, &start.began),
        written: whole_lines(&file).ok()?.into(),
        file: file.into(),
        start,
        synced_at: Instant::now().into(),
    })
}

/// Ends the attempts that a kill left open, so that their replies count.
pub fn adopt_killed(folder: &Arc<Folder>) -> Result<()> {
    let mut open = folder.ledger().attempts().to_vec();
    open.retain(|attempt| attempt.ending.is_none() && is_ask(&attempt.node));
    for attempt in open {
        if let Some(log) = reopen(folder, &attempt) {
            let kept = count(log.written.lock().lines, "answer");
            log.end()?;
            console::say(format_args!(
                "{}: mmbt was killed during {}; kept {kept}",
                folder.name, attempt.node
            ));
        }
    }
    Ok(())
}

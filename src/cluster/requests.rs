//! What a submitter asks of a node, and what it is told.

use crate::agent::Facts;
use crate::base::Result;
use crate::engine::ledger::Files;
use crate::engine::{Digest, Stamp};
use crate::plan::pipeline::{Model, Serve};
use crate::plan::{Cell, Plan, Setup};
use crate::serve::relay::Relayed;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::PathBuf;
use std::sync::Arc;

/// Each says what its answer is. A `String` is the name that the submitter gave to an attempt.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Checks the node against the pins, and starts the server. The node's `Description`.
    Open(Box<OpenRequest>),
    StopServer,
    StartServer,
    /// The server's URL, its name for the model, and its kind.
    Address,
    HasExited,
    Relayed(Relayed),
    /// Whether the conversation was cut.
    Converse(String, Box<CellRequest>),
    /// A `CellResponse`.
    Store(String),
    /// The piece of a stored file that starts at this offset, in base64.
    Fetch(String, String, u64),
    Discard(String),
    StartMeter,
    /// A `Metered`, where there are GPUs.
    ReadMeter,
}

/// Paths mean the same on every node.
#[derive(Serialize, Deserialize)]
pub struct OpenRequest {
    pub root: PathBuf,
    pub published: PathBuf,
    pub lock_shown: String,
    pub model: Model,
    pub serve: Serve,
    pub setup: Arc<Setup>,
    pub plan: Arc<Plan>,
}

#[derive(Serialize, Deserialize)]
pub struct CellRequest {
    pub cell: Cell,
    pub stamp: Stamp,
    /// The workspace that it builds on, by its path in the published folder.
    pub foundation: Option<(String, Digest)>,
}

#[derive(Serialize, Deserialize)]
pub struct CellResponse {
    pub outcome: Result<Facts>,
    pub circumstances: Json,
    pub files: Files,
}

/// Bytes of a file in one answer. Pulses wait behind it.
pub const PIECE: u64 = 1 << 20;

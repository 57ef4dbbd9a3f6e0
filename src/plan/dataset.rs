//! A data set as it is published: its questions, and what their replies are scored by.
//!
//! The two are kept in separate files, so that an edited answer leaves the questions as they were.

use crate::agent::limits::Limits;
use crate::base::{Result, is_default, json};
use crate::engine::Digest;
use crate::scorers::Builtin;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub const QUESTIONS_FILE: &str = "questions.jsonl";
pub const ANSWERS_FILE: &str = "answers.jsonl";

#[derive(Clone, Serialize, Deserialize)]
pub struct Dataset {
    /// Rising. The last is the set's `n`.
    pub cohorts: Vec<u32>,
    pub items: usize,
    /// A `Question` on each line, in the order in which they are asked.
    pub questions: Digest,
    pub limits: Limits,
    /// Its answers are in the order of the questions.
    pub grader: Arc<ItemGrader>,
    /// In that order too. Empty in a plan that was read from a published folder.
    #[serde(skip)]
    pub listed: Arc<[Listed]>,
}

impl Dataset {
    pub fn n(&self) -> u32 {
        self.cohorts.last().copied().unwrap_or_default()
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ItemGrader {
    /// An `Answer` on each line.
    pub answers: Digest,
    pub scorer: Scorer,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scorer {
    /// Each answer names one of mmbt's own.
    Builtin {
        /// All the answers of a classification, for `contains`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        labels: Vec<String>,
    },
    Regex(String),
    Tests {
        timeout_s: u32,
    },
    Program {
        command: String,
        /// The tree in which it runs.
        files: Option<Digest>,
        timeout_s: u32,
    },
}

impl Scorer {
    pub fn runs_programs(&self) -> bool {
        matches!(self, Self::Tests { .. } | Self::Program { .. })
    }

    pub fn files(&self) -> Option<Digest> {
        match self {
            Self::Program { files, .. } => *files,
            _ => None,
        }
    }

    /// Stands for one item's answer and the way in which it is scored.
    pub fn fingerprint(&self, answer_line: &[u8]) -> Fingerprint {
        let mut bytes = answer_line.to_vec();
        // The labels follow from the other items, and two arms may have different ones of those.
        if !matches!(self, Self::Builtin { .. }) {
            bytes.extend(Digest::of_json(self).0);
        }
        Digest::of(bytes).into()
    }
}

/// The start of a digest: enough to tell whether two arms had the same item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "hex")] pub [u8; 8]);

impl From<Digest> for Fingerprint {
    fn from(digest: Digest) -> Self {
        Self(std::array::from_fn(|index| digest.0[index]))
    }
}

/// One item, as the model is sent it.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    /// Of the messages and the tools. Replies are found by it.
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    pub messages: Vec<Json>,
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub tools: Json,
}

impl Question {
    /// Must never change: that would make every user's model answer again.
    pub fn digest_of(messages: &[Json], tools: &Json) -> Digest {
        Digest::of_json(&(messages, tools))
    }

    /// The user's last message.
    pub fn prompt(&self) -> &str {
        let mut messages = self.messages.iter();
        let last = messages.rfind(|message| message["role"] == "user");
        last.and_then(|message| message["content"].as_str())
            .unwrap_or_default()
    }
}

/// What one item's reply is scored against.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scorer: Option<Builtin>,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub answer: Json,
    #[serde(skip_serializing_if = "is_default")]
    pub tests: String,
    /// The code that the reply is to complete.
    #[serde(skip_serializing_if = "is_default")]
    pub start: String,
    /// The table's whole row, for a user's program.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub row: Json,
}

/// The `id` of a line of either file.
pub fn id_in(line: &[u8]) -> Result<Box<str>> {
    #[derive(Deserialize)]
    struct Named {
        id: Box<str>,
    }
    Ok(json::parse::<Named>(line)?.id)
}

/// What a build must know of an item before the set is published.
pub struct Listed {
    pub id: Box<str>,
    pub question: Digest,
    pub grader: Fingerprint,
}

impl Listed {
    pub fn of(question_line: &[u8], answer_line: &[u8], scorer: &Scorer) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            id: Box<str>,
            digest: Digest,
        }
        let head: Head = json::parse(question_line)?;
        Ok(Self {
            id: head.id,
            question: head.digest,
            grader: scorer.fingerprint(answer_line),
        })
    }
}

/// Other answers, or another scorer, for some items of a data set or for all.
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemCorrection {
    pub name: String,
    /// `SUITE`, or `SUITE/ID`.
    pub task: String,
    pub reason: String,
    /// It has answers only for the items that it corrects.
    pub grader: Arc<ItemGrader>,
    /// As `Origin::recipe`.
    pub recipe: Digest,
    /// By id. Empty in a plan that was read from a published folder.
    #[serde(skip)]
    pub listed: HashMap<Box<str>, Fingerprint>,
}

impl ItemCorrection {
    pub fn suite(&self) -> &str {
        self.task.split('/').next().unwrap_or_default()
    }
}

/// Where a data set came from. A freeze leaves it out, since it fixes the items themselves.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub title: Option<String>,
    pub credit: Option<String>,
    pub licence: Option<String>,
    /// The repository on the hub that holds all its rows, if one does.
    pub hf: Option<String>,
    /// The digest of each table that was read, by its name.
    pub files: BTreeMap<String, Digest>,
    /// Of all that the items were made from. While it is the same, they are not made again.
    pub recipe: Digest,
}

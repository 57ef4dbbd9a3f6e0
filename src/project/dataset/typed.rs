//! `rules/suites/NAME/dataset.yaml`, as it is typed.

use crate::agent::limits::Limits;
use crate::base::Result;
use crate::base::yaml::{Document, schema};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::path::Path;

pub const FILE: &str = "dataset.yaml";

pub fn is_dataset(suite: &Path) -> bool {
    suite.join(FILE).exists()
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = |it: &mut schemars::Schema| schema::add_alias(it, "license", "licence"))]
pub struct DatasetFile {
    /// Shown on the scorecard.
    #[serde(skip_serializing)]
    pub title: Option<String>,
    /// Whose data this is.
    #[serde(skip_serializing)]
    pub credit: Option<String>,
    /// The data's licence, by name.
    #[serde(skip_serializing, alias = "license")]
    pub licence: Option<String>,
    /// A table: CSV, TSV, JSONL, JSON, Parquet or xlsx. A list of tables is read as one.
    pub data: Data,
    /// The sheet to read, in a workbook where several have the columns.
    pub sheet: Option<String>,
    /// A second table, whose columns are added to the rows that match.
    pub join: Option<Join>,
    /// The column that names an item. By default it is named from what the model is sent.
    pub id: Option<String>,
    /// The column by which the score is broken down.
    pub group: Option<String>,
    /// The system message, as a template.
    pub system: Option<String>,
    /// Solved examples, which are shown before each prompt.
    pub examples: Option<Examples>,
    /// The user's message, as a Jinja template over the row's columns.
    pub prompt: Option<String>,
    /// A whole conversation, in place of `prompt`: a column, or a list of messages whose `content`
    /// is a template.
    pub messages: Option<Listing>,
    /// The tools that the model may call: a column, or a list of definitions.
    pub tools: Option<Listing>,
    /// The right answer, as a template. If it gives a list, any in the list is right.
    pub answer: Option<String>,
    /// How a reply is scored.
    pub score: Score,
    /// `reply_tokens` and `wall_s`. They override the pipeline's.
    #[serde(default, skip_serializing)]
    pub limits: Limits,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a file's name, {hf: ORG/REPO, file: PATH}, {url: URL}, or a list of those"
)]
pub enum Data {
    Several(Vec<Location>),
    One(Location),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Location {
    /// A path from this file's folder.
    File(String),
    Hub {
        /// A data set on the Hugging Face hub: `ORG/REPO`.
        hf: String,
        /// One file of it.
        file: String,
        /// A branch, tag or commit.
        revision: Option<String>,
    },
    Url {
        /// The table's address. Its last part must end as the table's file would.
        url: String,
    },
    Generated {
        /// A set that mmbt makes from the seed.
        generate: Generator,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Generator {
    Quick,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    /// The second table.
    pub data: Data,
    /// The column that both tables have.
    pub by: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a list of rows, a file's name, or {data: FILE, count: N, reply: TEMPLATE}"
)]
pub enum Examples {
    /// Rows with the data's columns. A `reply` is shown in place of the row's answer.
    Rows(Vec<Map<String, Json>>),
    /// A table, all of whose rows are shown.
    File(String),
    Table {
        /// A table with the data's columns.
        data: Data,
        /// How many of its first rows are shown. Default all.
        count: Option<usize>,
        /// What the model is shown to have replied, as a template. Default `answer`.
        reply: Option<String>,
    },
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a column's name, a template in quotes, or a list"
)]
pub enum Listing {
    Column(String),
    Typed(Vec<Map<String, Json>>),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a scorer's name, {regex: PATTERN}, {tests: TEMPLATE} or \
                 {program: COMMAND}"
)]
pub enum Score {
    /// `exact`, `contains`, `number`, `choice`, `math`, `json`, `tool_call`, `ifeval` or `bfcl`;
    /// or a template that gives one of them for each row.
    Builtin(String),
    Regex {
        /// The last match's first group must equal the answer.
        regex: String,
    },
    Tests {
        /// Python that the reply's code must pass, as a template.
        tests: String,
        /// The code that the reply is to complete, as a template.
        start: Option<String>,
        /// Seconds for one item's tests. Default 10.
        timeout_s: Option<u32>,
    },
    Program {
        /// A command that reads items and replies as JSON lines, and prints a verdict for each.
        program: String,
        /// Seconds for each run of it, on up to 1,000 items. Default 600.
        timeout_s: Option<u32>,
    },
}

impl Data {
    pub fn locations(&self) -> &[Location] {
        match self {
            Self::Several(locations) => locations,
            Self::One(location) => std::slice::from_ref(location),
        }
    }
}

impl Examples {
    pub fn data(&self) -> Option<Data> {
        match self {
            Self::Rows(_) => None,
            Self::File(name) => Some(Data::One(Location::File(name.clone()))),
            Self::Table { data, .. } => Some(data.clone()),
        }
    }
}

/// Reads a file that holds templates. YAML takes an unquoted `{{` for a map, and a `#` for a
/// comment.
pub fn parse<T: DeserializeOwned>(document: Result<Document>) -> Result<(Document, T)> {
    let parsed = document.and_then(|document| {
        let typed = document.parse()?;
        for key in ["prompt", "system", "answer", "answers", "score"] {
            document.refuse_cut_values(&[key])?;
        }
        Ok((document, typed))
    });
    parsed.map_err(|error| {
        if error.message.contains(": {{") {
            return error.hint("put a template in quotes, as in prompt: \"{{ question }}\"");
        }
        error
    })
}

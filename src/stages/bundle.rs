//! Gathers, for the report, what some replicates of one task left: either their runs or their
//! grades.
//!
//! The two are kept apart so that editing a grader rereads no transcript.

use crate::agent::transcript;
use crate::base::{Context, Error, Result, blocking};
use crate::engine::derive::{Derive, Derived};
use crate::engine::digests::Digests;
use crate::engine::evidence::RECEIPT;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Job, Key, Stamp, Values, archive};
use crate::plan::{Plan, record};
use crate::report::bundle::excerpt::{self, Excerpt};
use crate::report::bundle::listing::{self, Listing, Start};
use crate::report::bundle::{self, FOLDER, REPLICATES, grade};
use crate::workloads::cells::run::WORKSPACE_FILE;
use serde::Serialize;
use std::sync::Arc;

/// A new version needs one of the report's stage too.
pub const STAGE: Stage = Stage::new("bundle", 1, Kind::Derive);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// Its inputs are receipts.
    Runs,
    Grades,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BundlePlace<'a> {
    part: Part,
    suite: &'a str,
    task: &'a str,
    first_replicate: u32,
}

impl<'a> BundlePlace<'a> {
    /// `name` ends in a cell's id, as the nodes that run and grade it do.
    pub fn of(part: Part, name: &'a str) -> Option<Self> {
        let mut steps = name.rsplit('/');
        let earlier = steps.next()?.parse::<u32>().ok()?.checked_sub(1)?;
        let task = steps.next()?;
        let suite = steps.next()?;
        Some(Self {
            part,
            suite,
            task,
            first_replicate: earlier - earlier % REPLICATES + 1,
        })
    }
}

pub struct Bundle {
    /// `runs/SUITE/TASK/REPLICATE`, or the same with `grades`.
    name: String,
    part: Part,
    /// The task's starting files, which each receipt names too.
    input: Option<Digest>,
    /// Its runs keep a container's change, and no workspace.
    has_own_container: bool,
}

#[derive(Serialize)]
struct Run {
    node: String,
    attempt: String,
    key: Key,
    files: Digests,
    transcript: Excerpt,
    workspace: Listing,
}

pub fn planned(plan: &Plan) -> Vec<(BundlePlace<'_>, Bundle)> {
    let mut bundles = Vec::new();
    for (suite, chosen) in &plan.design.suites {
        for (task, rules) in &chosen.tasks {
            for first_replicate in (1..=chosen.n()).step_by(REPLICATES as usize) {
                for (part, word) in [(Part::Runs, "runs"), (Part::Grades, "grades")] {
                    let name = format!("{word}/{suite}/{task}/{first_replicate}");
                    let place = BundlePlace {
                        part,
                        suite,
                        task,
                        first_replicate,
                    };
                    let bundle = Bundle {
                        name,
                        part,
                        input: rules.input,
                        has_own_container: rules.has_own_container(),
                    };
                    bundles.push((place, bundle));
                }
            }
        }
    }
    bundles
}

/// Without a `start`, the archive is a container's change.
fn run_of(folder: &Folder, receipt: &str, start: Option<&Start>) -> Result<Run> {
    let attempt = folder
        .ledger()
        .attempt(receipt.trim_end_matches(RECEIPT).trim_end_matches('/'))
        .cloned();
    let attempt = attempt.ok_or_else(|| {
        Error::failed(format!(
            "the ledger does not name {}",
            folder.shown(receipt)
        ))
    })?;

    let lines = folder.open_checked(
        &attempt.path_of(transcript::FILE),
        attempt.digest_of(transcript::FILE)?,
    )?;
    let tar = folder.open_unzipped(
        &attempt.path_of(WORKSPACE_FILE),
        attempt.digest_of(WORKSPACE_FILE)?,
    )?;

    let transcript =
        excerpt::of(lines).context(folder.shown(&attempt.path_of(transcript::FILE)))?;
    let workspace = match start {
        Some(start) => listing::of(tar, start),
        None => listing::of_change(tar),
    };
    let workspace = workspace.context(folder.shown(&attempt.path_of(WORKSPACE_FILE)))?;
    Ok(Run {
        node: attempt.node.clone(),
        attempt: attempt.folder.clone(),
        key: attempt.key,
        files: attempt
            .ending
            .as_ref()
            .map(|ending| ending.files.clone())
            .unwrap_or_default(),
        transcript,
        workspace,
    })
}

impl Bundle {
    pub fn node(&self) -> String {
        format!("{}/{}", STAGE.name, self.name)
    }

    pub fn file(&self) -> String {
        format!("{FOLDER}{}.js", self.name)
    }

    pub fn shows_forgone(&self, folder: &Folder, stamp: &Stamp) -> bool {
        let mut attempts = stamp
            .inputs
            .iter()
            .filter_map(|(receipt, _)| receipt.strip_suffix(RECEIPT));
        attempts.any(|attempt| {
            [transcript::FILE, WORKSPACE_FILE]
                .iter()
                .any(|name| folder.may_lack(&[attempt, name].concat()))
        })
    }

    /// From the files that the stamp names.
    pub fn make(&self, folder: &Folder, stamp: &Stamp) -> Result<Derived> {
        let inputs = stamp.inputs.iter();
        let script = match self.part {
            Part::Runs => {
                let tree = self
                    .input
                    .map(|input| archive::tree_of(record::open_tree(folder, input)?))
                    .transpose()?;
                let start = if self.has_own_container {
                    None
                } else {
                    Some(tree.map(Start::from).unwrap_or_default())
                };
                bundle::script(
                    stamp,
                    inputs.map(|(receipt, _)| run_of(folder, receipt, start.as_ref())),
                )
            }
            Part::Grades => bundle::script(
                stamp,
                inputs.map(|(file, digest)| {
                    Ok(grade::shown(file, digest, folder.read_json(file, digest)?))
                }),
            ),
        };
        Ok(Derived {
            files: vec![(self.file(), script?)],
            ..Derived::default()
        })
    }
}

pub struct Gather {
    pub folder: Arc<Folder>,
    pub bundle: Bundle,
}

#[async_trait::async_trait]
impl Derive for Gather {
    fn main_file(&self) -> String {
        self.bundle.file()
    }

    fn stamp_in(&self, bytes: &[u8]) -> Option<Stamp> {
        bundle::stamp_in(bytes)
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(Inputs::default())
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let stamp = job.stamp.clone();
        blocking(move || self.bundle.make(&self.folder, &stamp)).await
    }
}

//! Proves what ran, not how well. It fails closed, and no scorecard is made without it.

use super::deploy;
use crate::agent::Facts;
use crate::agent::transcript::{self, Entry};
use crate::base::text::count;
use crate::base::{Context, Error, Result, blocking};
use crate::engine::derive::{Derive, Derived};
use crate::engine::evidence::{self, Receipt};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, Inputs, Job, NodeId, Stamp, Values};
use crate::plan::{Cell, Plan, Setup};
use crate::workloads::cells::run::{self, Planned};
use crate::workloads::speed::bench::{self, Measured};
use crate::workloads::speed::topology::{self, Tried};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("audit", 1, Kind::Derive);
pub const NODE: &str = "audit";
pub const FILE: &str = "audit.json";

const SHOWN_FAULTS: usize = 20;

/// By `SUITE/TASK`, each group of replicates in which the model gave the very same replies.
type Identical = BTreeMap<String, Vec<Vec<u32>>>;

#[derive(serde::Deserialize)]
struct Repeats {
    identical_replicates: Identical,
}

/// By `SUITE/TASK` and replicate, the first replicate of each cell that repeats one.
pub fn repeats(folder: &Folder, audit: Digest) -> Result<HashMap<String, HashMap<u32, u32>>> {
    let firsts = |groups: Vec<Vec<u32>>| {
        groups
            .iter()
            .flat_map(|group| group.iter().skip(1).map(|replicate| (*replicate, group[0])))
            .collect()
    };
    let Repeats {
        identical_replicates,
    } = folder.read_json(FILE, audit)?;
    Ok(identical_replicates
        .into_iter()
        .map(|(task, groups)| (task, firsts(groups)))
        .collect())
}

fn identical<'a>(replies: impl Iterator<Item = (&'a Cell, Replies)>) -> Identical {
    let mut groups = HashMap::<_, Vec<u32>>::new();
    replies.for_each(|(cell, replies)| {
        groups
            .entry((cell.task_id(), replies))
            .or_default()
            .push(cell.replicate)
    });
    let mut identical = Identical::new();
    for ((task, _), group) in groups.into_iter().filter(|(_, group)| group.len() > 1) {
        identical.entry(task).or_default().push(group);
    }
    identical.values_mut().for_each(|groups| groups.sort());
    identical
}

/// A digest of all that a model said, without the ids and times that differ in any case.
type Replies = blake3::Hash;

#[derive(Serialize)]
struct AuditFile<'a> {
    format: Format<1>,
    campaign: &'a str,
    /// Cells whose result was checked, or the rows of an imported table.
    cells: usize,
    pending_cells: usize,
    attempts: usize,
    excluded_attempts: usize,
    identical_replicates: Identical,
    #[serde(flatten)]
    stamp: &'a Stamp,
}

/// All but the receipts. Graders are left out, so that editing one does not reread every transcript.
pub fn inputs_of(plan: &Plan, folder: &Folder) -> Inputs {
    let design = &plan.design;
    let tasks: BTreeMap<_, _> = design
        .tasks()
        .map(|(id, task)| {
            (
                id,
                (
                    task.prompt,
                    task.system,
                    task.input,
                    task.environment(),
                    task.optional_run_inputs(),
                    &task.limits,
                ),
            )
        })
        .collect();
    let cohorts: Vec<_> = design.suites.values().map(|suite| &suite.cohorts).collect();
    let measured = (
        &plan.campaign,
        &design.pins,
        &design.setup,
        &design.import,
        tasks,
        cohorts,
    );
    let measured = (measured, &design.operating, &design.bench, &design.topology);
    Inputs::default()
        .with("planned cells", Digest::of_json(&measured))
        .with_some("ledger", folder.ledger().history())
}

/// Checks that a receipt says what the ledger says of its attempt.
pub fn checked_receipt(folder: &Folder, attempt: &Attempt) -> Result<Receipt> {
    let receipt = folder.receipt(attempt)?;
    let agrees = attempt.ending.as_ref().is_some_and(|ending| {
        ending.excluded == receipt.excluded
            && ending
                .files
                .iter()
                .filter(|(name, _)| *name != evidence::RECEIPT)
                .eq(&receipt.files)
    });
    let is_its_own = receipt.attempt == attempt.folder
        && receipt.node == attempt.node
        && receipt.stamp.key == attempt.key;
    match agrees
        && is_its_own
        && receipt.stamp.is_consistent()
        && attempt.facts::<serde_json::Value>()? == receipt.facts
    {
        true => Ok(receipt),
        false => Err(Error::failed(format!(
            "{} disagrees with the ledger",
            folder.shown(&attempt.path_of(evidence::RECEIPT))
        ))),
    }
}

fn check_transcript(
    folder: &Folder,
    setup: &Setup,
    planned: &Planned,
    attempt: &Attempt,
    facts: &Facts,
) -> Result<Option<Replies>> {
    let mut replies = None::<blake3::Hasher>;
    let file = attempt.path_of(transcript::FILE);
    let (mut is_sampled, mut is_prompted, mut finish, mut tokens) = (false, false, None, 0u64);
    for line in transcript::read(folder.open_checked(&file, attempt.digest_of(transcript::FILE)?)?)
    {
        match line.context(folder.shown(&file))?.entry {
            Entry::Start { sampling, .. } => {
                is_sampled = sampling == setup.sampling.fields(planned.cell.replicate)
            }
            // A secret in a prompt is masked in the transcript, and the key holds the prompt anyway.
            Entry::User { content } => {
                is_prompted = Digest::of(&content) == planned.cell.task.prompt
                    || content.contains(crate::base::secrets::MASK)
            }
            Entry::Assistant(reply) => {
                tokens = tokens.saturating_add(reply.tokens());
                let calls = reply
                    .tool_calls
                    .iter()
                    .flat_map(|call| [&call.name, &call.arguments]);
                for text in [&reply.reasoning, &reply.content].into_iter().chain(calls) {
                    // No text holds this byte.
                    replies
                        .get_or_insert_default()
                        .update(text.as_bytes())
                        .update(&[0xff]);
                }
            }
            Entry::End { finish: ended, .. } => finish = ended,
            Entry::System { .. } | Entry::Tool { .. } => {}
        }
    }
    let tests = [
        (is_sampled, "the plan's sampling"),
        (is_prompted, "the task's prompt"),
        (
            finish == Some(facts.finish),
            "the finish that its receipt gives",
        ),
        (
            tokens == facts.completion_tokens,
            "the tokens that its receipt counts",
        ),
    ];
    match tests.iter().find(|(holds, _)| !holds) {
        Some((_, what)) => Err(Error::failed(format!(
            "{} does not show {what}",
            folder.shown(&file)
        ))),
        None => Ok(replies.map(|replies| replies.finalize())),
    }
}

/// `is_intact` says that every file of the evidence is known to have its digest.
fn check_result(
    folder: &Folder,
    setup: &Setup,
    planned: &Planned,
    is_intact: bool,
) -> Result<Option<Replies>> {
    let Some((attempt, facts)) = &planned.result else {
        return Ok(None);
    };
    let receipt = checked_receipt(folder, attempt)?;
    if let Some(changes) = planned.stamp().changes_since(&receipt.stamp) {
        return Err(Error::failed(format!(
            "its receipt does not match the plan: {changes}"
        )));
    }
    if receipt.circumstances["sampling"].as_object()
        != Some(&setup.sampling.fields(planned.cell.replicate))
    {
        return Err(Error::failed(
            "its receipt does not give the plan's sampling",
        ));
    }
    for (field, node) in [
        ("deployment", deploy::NODE),
        ("warmup", super::warmup::NODE),
    ] {
        let named = receipt.circumstances[field]
            .as_str()
            .and_then(|name| folder.ledger().attempt(name).cloned());
        if !named.is_some_and(|named| named.node.starts_with(node)) {
            return Err(Error::failed(format!(
                "its receipt names no {field} that the ledger has"
            )));
        }
    }
    let (workspace, digest) = (
        attempt.path_of(run::WORKSPACE_FILE),
        attempt.digest_of(run::WORKSPACE_FILE)?,
    );
    if !is_intact && !folder.may_lack(&workspace) {
        folder.open_checked(&workspace, digest)?;
    }
    if lacks_transcript(folder, planned) {
        Ok(None)
    } else {
        check_transcript(folder, setup, planned, attempt, facts)
    }
}

fn lacks_transcript(folder: &Folder, planned: &Planned) -> bool {
    planned
        .result
        .as_ref()
        .is_some_and(|(attempt, _)| folder.may_lack(&attempt.path_of(transcript::FILE)))
}

fn tasks_lacking_transcripts(folder: &Folder, planned: &[Planned]) -> BTreeSet<String> {
    planned
        .iter()
        .filter(|it| lacks_transcript(folder, it))
        .map(|it| it.cell.task_id())
        .collect()
}

/// What `examine` takes on trust under `verify --partial`.
pub fn forgone_checks(folder: &Folder, plan: &Plan, planned: &[Planned]) -> Result<Vec<String>> {
    let cells = planned.iter().filter(|it| lacks_transcript(folder, it)).map(|it| {
        format!(
            "that the transcript of {} shows the plan's prompt and sampling, and its receipt's finish and tokens",
            it.cell
        )
    });
    let tasks = tasks_lacking_transcripts(folder, planned).into_iter();
    let speed = speed_results(plan, folder)?
        .into_iter()
        .map(|(_, attempt)| attempt);
    let speed = speed.filter(|attempt| folder.may_lack(&attempt.path_of(bench::SAMPLES_FILE)));
    Ok(cells
        .chain(tasks.map(|task| format!("which replicates of {task} repeat one another")))
        .chain(speed.map(|attempt| {
            format!(
                "that the figures of {} follow from its samples",
                attempt.node
            )
        }))
        .collect())
}

/// Only all of a task's transcripts can tell, so without one the sealed audit's word stands.
fn with_sealed_groups(
    folder: &Folder,
    planned: &[Planned],
    mut found: Identical,
) -> Result<Identical> {
    let tasks = tasks_lacking_transcripts(folder, planned);
    let sealed = folder
        .sealed_outputs()
        .get(NODE)
        .and_then(|record| record.files.get(FILE));
    if let Some(digest) = sealed.filter(|_| !tasks.is_empty()) {
        let Repeats {
            identical_replicates,
        } = folder.read_json(FILE, *digest)?;
        found.retain(|task, _| !tasks.contains(task));
        found.extend(
            identical_replicates
                .into_iter()
                .filter(|(task, _)| tasks.contains(task)),
        );
    }
    Ok(found)
}

/// The results of the benchmarks and trials that a plan asks for, with the stamps that they must have.
pub fn speed_results(plan: &Plan, folder: &Folder) -> Result<Vec<(Stamp, Arc<Attempt>)>> {
    let ledger = folder.ledger();
    let topology = plan.design.topology.as_ref().zip(plan.design.pins.as_ref());
    let trials = topology
        .into_iter()
        .flat_map(|(topology, pins)| topology::trials(topology, pins, &ledger))
        .map(|(_, stamp, result)| (stamp, result));
    let benches = bench::planned(plan, &ledger)?
        .into_iter()
        .map(|planned| (planned.stamp, planned.result));
    Ok(trials
        .chain(benches)
        .filter_map(|(stamp, result)| Some((stamp, result?)))
        .collect())
}

fn check_speed(folder: &Folder, stamp: &Stamp, attempt: &Attempt) -> Result<()> {
    checked_receipt(folder, attempt)?;
    let measured = if stamp.stage == topology::TRIAL.name {
        attempt.facts::<Tried>()?.measured
    } else {
        Some(attempt.facts::<Measured>()?)
    };
    let measured = measured.filter(|_| !folder.may_lack(&attempt.path_of(bench::SAMPLES_FILE)));
    measured.map_or(Ok(()), |measured| {
        measured.check_against_samples(folder, attempt)
    })
}

fn faults_of_record(folder: &Folder) -> Result<Vec<String>> {
    let ledger = folder.ledger();
    let mut faults = Vec::new();
    for attempt in ledger.attempts() {
        if attempt.ending.is_none() {
            faults.push(format!(
                "{} began and never ended; build again to close it",
                attempt.folder
            ));
        } else if attempt
            .exclusion()
            .is_some_and(|reason| reason.trim().is_empty())
        {
            faults.push(format!(
                "{} is excluded without a reason; put back the ledger as mmbt wrote it",
                attempt.folder
            ));
        }
    }
    drop(ledger);
    faults.extend(folder.unaccounted_evidence()?.iter().map(|path| {
        format!(
            "{} is not accounted for: no attempt made it; move it out of the folder",
            folder.shown(path)
        )
    }));
    Ok(faults)
}

/// A cohort is reported only when each of its cells has a result, and so a replacement for any excluded attempt.
pub fn examine(
    folder: &Folder,
    plan: &Plan,
    planned: &[Planned],
    stamp: &Stamp,
) -> Result<Derived> {
    let (setup, is_intact) = (
        plan.design.setup.as_ref(),
        folder.evidence_is_known_intact(),
    );
    let check = |planned| {
        setup.map_or(Ok(None), |setup| {
            check_result(folder, setup, planned, is_intact)
        })
    };
    let checked: Vec<_> = planned.par_iter().map(check).collect();
    let fault_of = |(planned, checked): (&Planned, &Result<_>)| {
        let error = checked.clone().err()?;
        let way_out = format!(
            "measure it again: mmbt invalidate {} {} --reason ...",
            folder.name, planned.cell
        );
        Some(format!(
            "{}: {}; {}",
            planned.cell,
            error.message,
            error.hint.unwrap_or(way_out)
        ))
    };
    let mut faults: Vec<_> = planned.iter().zip(&checked).filter_map(fault_of).collect();
    for (stamp, attempt) in speed_results(plan, folder)? {
        let way_out = format!(
            "measure it again: mmbt invalidate {} {} --reason ...",
            folder.name, attempt.node
        );
        faults.extend(
            check_speed(folder, &stamp, &attempt)
                .err()
                .map(|error| format!("{}: {error}; {way_out}", attempt.node)),
        );
    }
    faults.extend(faults_of_record(folder)?);
    if !faults.is_empty() {
        let shown: String = faults
            .iter()
            .take(SHOWN_FAULTS)
            .map(|fault| format!("\n  {fault}"))
            .collect();
        return Err(Error::failed(format!(
            "the audit found {}:{shown}",
            count(faults.len(), "fault")
        )));
    }
    let imported = plan
        .design
        .import
        .as_ref()
        .map(|import| import.read_published(folder))
        .transpose()?;
    let replies = planned
        .iter()
        .zip(checked)
        .filter_map(|(it, replies)| Some((&it.cell, replies.ok()??)));
    let identical_replicates = with_sealed_groups(folder, planned, identical(replies))?;
    let measured = planned
        .iter()
        .filter(|planned| planned.result.is_some())
        .count();
    let ledger = folder.ledger();
    let runs = || {
        ledger
            .attempts()
            .iter()
            .filter(|attempt| attempt.node.starts_with("run/"))
    };
    let audit = AuditFile {
        format: Format::FIRST,
        campaign: &plan.campaign,
        cells: imported.map_or(measured, |tables| tables.cells.len()),
        pending_cells: planned.len() - measured,
        attempts: runs().count(),
        excluded_attempts: runs()
            .filter(|attempt| attempt.exclusion().is_some())
            .count(),
        identical_replicates,
        stamp,
    };
    Ok(Derived {
        files: vec![(FILE.to_owned(), pretty_json(&audit)?)],
        ..Derived::default()
    })
}

pub struct Audit {
    pub folder: Arc<Folder>,
    pub draft: Arc<Plan>,
    pub pins: Option<super::pin::PinNodes>,
    pub plan: NodeId,
}

#[async_trait::async_trait]
impl Derive for Audit {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let mut plan = Plan::clone(&self.draft);
        plan.design.pins = self.pins.map(|pins| pins.resolve(values)).transpose()?;
        plan.design.mask();
        Ok(inputs_of(&plan, &self.folder))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let (plan, stamp) = (job.values.detail::<Plan>(self.plan)?, job.stamp.clone());
        blocking(move || {
            // First, so that the list of all evidence and that of all cells are not in memory together.
            self.folder.look_at_evidence();
            let planned = run::planned(&plan, &self.folder.ledger())?;
            examine(&self.folder, &plan, &planned, &stamp)
        })
        .await
    }
}

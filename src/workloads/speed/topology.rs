//! Tries each candidate way of serving once, and selects the one on which the suites run.

use super::samples::{self, Measured};
use crate::base::{Error, Result, blocking, console};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::pins::PinNodes;
use crate::deploy::preflight::PreflightResult;
use crate::deploy::prober::{self, Prober};
use crate::deploy::running::{Platform, RunningDeployment};
use crate::engine::derive::{Derive, Derived};
use crate::engine::evidence::{self, AttemptWriter};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Event, Ledger, Note};
use crate::engine::{Digest, Folder, Inputs, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::Plan;
use crate::plan::is_scored;
use crate::plan::pins::Pins;
use crate::plan::pipeline::Serve;
use crate::plan::speed::{Layout, Rule, Topology};
use crate::results::operation::{CandidateRow, Selection};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

pub const TRIAL: Stage = Stage::new("trial", 1, Kind::Observe);
pub const SELECT: Stage = Stage::new("select", 1, Kind::Derive);
pub const NODE: &str = "select";
pub const FILE: &str = "topology.json";

/// The kind of ledger note that says which candidate a deployment is.
const NOTE: &str = "topology";

/// Exactly one is set.
#[derive(Serialize, Deserialize)]
pub struct Tried {
    pub measured: Option<Measured>,
    pub rejected: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Choice {
    winner: String,
    /// Other pins are another campaign's question, and free the choice.
    pins: Digest,
}

pub fn trial_node(candidate: &str) -> String {
    format!("trial/{candidate}")
}

fn trial_inputs(layout: &Layout, rule: &Rule) -> Inputs {
    layout
        .inputs(&rule.loads())
        .merged(&prober::inputs_of(&layout.setup))
}

pub fn note_choice(folder: &Folder, pins: &Pins, winner: &str) -> Result<()> {
    let choice = Choice {
        winner: winner.to_owned(),
        pins: Digest::of_json(&pins.inputs()),
    };
    folder.append(Event::Note(Note::new(NOTE, &choice)?))?;
    Ok(())
}

/// The candidate on which the first task was attempted, if it is still a candidate.
fn fixed_winner(ledger: &Ledger, pins: &Pins, topology: &Topology) -> Result<Option<String>> {
    let notes: Vec<_> = ledger
        .notes()
        .iter()
        .filter(|entry| entry.note.kind == NOTE)
        .collect();
    for (index, entry) in notes.iter().enumerate() {
        let choice: Choice = entry.data()?;
        let still_applies = choice.pins == Digest::of_json(&pins.inputs())
            && topology.candidates.contains_key(&choice.winner);
        let end = notes.get(index + 1).map_or(usize::MAX, |next| next.line);
        if still_applies && began_a_run(ledger, entry.line..end) {
            return Ok(Some(choice.winner));
        }
    }
    Ok(None)
}

fn began_a_run(ledger: &Ledger, lines: Range<usize>) -> bool {
    ledger
        .attempts()
        .iter()
        .any(|attempt| lines.contains(&attempt.begun_at_line) && is_scored(&attempt.node))
}

/// Each candidate's name, the stamp of its trial, and the trial's result if it has one.
pub fn trials<'a>(
    topology: &'a Topology,
    pins: &Pins,
    ledger: &Ledger,
) -> Vec<(&'a str, Stamp, Option<Arc<Attempt>>)> {
    let mut trials = Vec::new();
    for (name, layout) in &topology.candidates {
        let stamp = TRIAL.stamp(trial_inputs(layout, &topology.rule).merged(&pins.inputs()));
        let result = ledger.result_at(&trial_node(name), stamp.key).cloned();
        trials.push((name.as_str(), stamp, result));
    }
    trials
}

/// Absent until every candidate has been tried.
pub fn selection(topology: &Topology, pins: &Pins, ledger: &Ledger) -> Result<Option<Selection>> {
    let mut candidates = Vec::new();
    for (name, _, result) in trials(topology, pins, ledger) {
        let Some(attempt) = result else {
            return Ok(None);
        };
        let Tried { measured, rejected } = attempt.facts()?;
        let layout = &topology.candidates[name];
        let figures = measured
            .map(|measured| measured.figures)
            .unwrap_or_default();
        candidates.push(CandidateRow {
            name: name.to_owned(),
            attempt: attempt.folder.clone(),
            args: layout.setup.args.clone(),
            context: layout.setup.context,
            operating: layout.operating.clone(),
            latency_s: figures.first().and_then(|alone| alone.latency_s),
            aggregate_tokens_per_s: figures
                .get(1)
                .and_then(|batch| batch.aggregate_tokens_per_s),
            rejected,
        });
    }

    let qualified: Vec<_> = candidates
        .iter()
        .filter_map(|row| {
            Some((
                row.name.as_str(),
                row.aggregate_tokens_per_s?.median,
                row.latency_s?.median,
            ))
        })
        .collect();
    let best = topology.rule.winner(&qualified).map(str::to_owned);
    Ok(Some(Selection {
        rule: topology.rule,
        winner: fixed_winner(ledger, pins, topology)?.or(best.clone()),
        best,
        candidates,
    }))
}

/// How the suites and benchmarks are served. Absent while that is still to be selected, or where
/// nothing needs it.
pub fn layout(plan: &Plan, ledger: &Ledger) -> Result<Option<Layout>> {
    let design = &plan.design;
    if let (Some(topology), Some(pins)) = (&design.topology, &design.pins) {
        let winner = selection(topology, pins, ledger)?.and_then(|selection| selection.winner);
        return Ok(winner.and_then(|winner| topology.candidates.get(&winner).cloned()));
    }

    let (Some(setup), Some(operating)) = (&design.setup, &design.operating) else {
        return Ok(None);
    };
    Ok(Some(Layout {
        setup: setup.clone(),
        operating: operating.clone(),
    }))
}

pub struct Trial {
    pub campaign: Arc<LocalCampaign>,
    pub candidate: String,
    pub rule: Rule,
    pub preflight: Output<PreflightResult>,
    pub platform_for: fn(&Serve) -> Arc<dyn Platform>,
}

#[async_trait::async_trait]
impl Work for Trial {
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(trial_inputs(&self.campaign.layout(), &self.rule))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        self.campaign
            .folder
            .recall_observation(&trial_node(&self.candidate), stamp)
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let writer = AttemptWriter::begin(
            &self.campaign.folder,
            &trial_node(&self.candidate),
            &job.stamp,
        )?;
        let running = RunningDeployment::new(
            self.campaign.clone(),
            job.values.output(self.preflight)?,
            (self.platform_for)(&self.campaign.serve),
            writer.name.clone(),
            Arc::default(),
        )?;

        let mut told = Vec::new();
        let trial = async {
            told = job.unless_interrupted(running.start()).await?;
            Arc::new(Prober {
                running: running.clone(),
                cancel: job.cancel.clone(),
            })
            .probe_all()
            .await?;
            job.unless_interrupted(samples::measure(&running, &self.rule.loads(), &writer))
                .await
        };
        let outcome = trial.await;
        let stopped = running.stop().await;

        // Neither an interrupt nor a job that was taken away says anything against the candidate.
        let eviction = running.platform.eviction();
        let interruption = match (&outcome, eviction) {
            (Ok(_), _) => None,
            (Err(error), _) if error.is_interrupt() => Some(error.clone()),
            (Err(_), Some(eviction)) => Some(eviction.hint("build again to try this candidate")),
            (Err(error), None) => {
                console::say(format_args!(
                    "the candidate {} is rejected: {error}",
                    self.candidate
                ));
                None
            }
        };

        let tried = Tried {
            rejected: outcome.as_ref().err().map(Error::first_line),
            measured: outcome.ok(),
        };
        let circumstances = running.circumstances(&told);
        let excluded = interruption.as_ref().map(Error::first_line);
        let attempt = blocking(move || writer.end(&tried, circumstances, excluded)).await?;

        if let Some(error) = interruption {
            return Err(error);
        }
        stopped?;
        evidence::value_of(&attempt)
    }
}

/// All but the pins and the trials' receipts. Fixing the winner changes nothing while it is the
/// best anyway.
pub fn select_inputs(topology: &Topology, selection: Option<&Selection>) -> Inputs {
    let overruling = selection
        .filter(|selection| selection.winner != selection.best)
        .and_then(|selection| selection.winner.clone());
    Inputs::default()
        .with("topology.rule", Digest::of_json(&topology.rule))
        .with_setting("fixed winner", &overruling)
}

#[derive(Serialize)]
struct SelectionFile<'a> {
    format: Format<1>,
    #[serde(flatten)]
    selection: &'a Selection,
    #[serde(flatten)]
    stamp: &'a Stamp,
}

fn all_were_rejected(selection: &Selection) -> Error {
    let mut message = "every candidate was rejected:".to_owned();
    for row in &selection.candidates {
        let reason = row.rejected.as_deref().unwrap_or("no figures");
        message += &format!("\n  {}: {reason}", row.name);
    }
    Error::failed(message).hint(
        "change one, or try one again with `mmbt invalidate NAME trial/CANDIDATE --reason ...`",
    )
}

pub fn select(selection: Option<Selection>, stamp: &Stamp) -> Result<Derived> {
    let selection = selection.ok_or_else(|| Error::failed("a candidate has not been tried"))?;
    if selection.winner.is_none() {
        return Err(all_were_rejected(&selection));
    }

    let file = SelectionFile {
        format: Format::FIRST,
        selection: &selection,
        stamp,
    };
    let files = vec![(FILE.to_owned(), pretty_json(&file)?)];
    Ok(Derived {
        files,
        tag: selection.winner,
        ..Derived::default()
    })
}

pub struct Select {
    pub folder: Arc<Folder>,
    pub topology: Topology,
    pub pins: PinNodes,
}

impl Select {
    fn selection(&self, values: &Values) -> Result<Option<Selection>> {
        selection(
            &self.topology,
            &self.pins.resolve(values)?,
            &self.folder.ledger(),
        )
    }
}

#[async_trait::async_trait]
impl Derive for Select {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(select_inputs(
            &self.topology,
            self.selection(values)?.as_ref(),
        ))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        select(self.selection(&job.values)?, &job.stamp)
    }
}

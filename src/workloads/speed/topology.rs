//! Tries each candidate way of serving once, and selects the one on which the suites run.

use super::bench::{self, Measured};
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
use crate::plan::pins::Pins;
use crate::plan::pipeline::Serve;
use crate::plan::speed::{Layout, Rule, Topology};
use crate::results::operation::{CandidateRow, Selection};
use serde::{Deserialize, Serialize};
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
    folder
        .append(Event::Note(Note::new(NOTE, &choice)?))
        .map(drop)
}

/// The candidate on which the first task was attempted, if it is still a candidate.
fn fixed_winner(ledger: &Ledger, pins: &Pins, topology: &Topology) -> Result<Option<String>> {
    let notes: Vec<_> = ledger
        .notes()
        .iter()
        .filter(|entered| entered.note.kind == NOTE)
        .collect();
    for (index, entered) in notes.iter().enumerate() {
        let (choice, lines) = (
            entered.data::<Choice>()?,
            entered.line..notes.get(index + 1).map_or(usize::MAX, |next| next.line),
        );
        let ran_a_task = || {
            ledger.attempts().iter().any(|attempt| {
                lines.contains(&attempt.begun_at_line) && attempt.node.starts_with("run/")
            })
        };
        if choice.pins == Digest::of_json(&pins.inputs())
            && topology.candidates.contains_key(&choice.winner)
            && ran_a_task()
        {
            return Ok(Some(choice.winner));
        }
    }
    Ok(None)
}

/// Each candidate's name, the stamp of its trial, and the trial's result if it has one.
pub fn trials<'a>(
    topology: &'a Topology,
    pins: &Pins,
    ledger: &Ledger,
) -> Vec<(&'a str, Stamp, Option<Arc<Attempt>>)> {
    let resolve = |(name, layout): (&'a String, &Layout)| {
        let stamp = TRIAL.stamp(trial_inputs(layout, &topology.rule).merged(&pins.inputs()));
        let result = ledger.result_at(&trial_node(name), stamp.key).cloned();
        (name.as_str(), stamp, result)
    };
    topology.candidates.iter().map(resolve).collect()
}

/// Absent until every candidate has been tried.
pub fn selection(topology: &Topology, pins: &Pins, ledger: &Ledger) -> Result<Option<Selection>> {
    let mut candidates = Vec::new();
    for (name, _, result) in trials(topology, pins, ledger) {
        let Some(attempt) = result else {
            return Ok(None);
        };
        let (Tried { measured, rejected }, layout) = (attempt.facts()?, &topology.candidates[name]);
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

/// How the suites and benchmarks are served. Absent while that is still to be selected, or where nothing needs it.
pub fn layout(plan: &Plan, ledger: &Ledger) -> Result<Option<Layout>> {
    let design = &plan.design;
    let Some((topology, pins)) = design.topology.as_ref().zip(design.pins.as_ref()) else {
        return Ok(design
            .setup
            .clone()
            .zip(design.operating.clone())
            .map(|(setup, operating)| Layout { setup, operating }));
    };
    Ok(selection(topology, pins, ledger)?
        .and_then(|selection| topology.candidates.get(&selection.winner?).cloned()))
}

pub struct Trial {
    pub site: Arc<LocalCampaign>,
    pub candidate: String,
    pub rule: Rule,
    pub preflight: Output<PreflightResult>,
    pub platform_for: fn(&Serve) -> Arc<dyn Platform>,
}

#[async_trait::async_trait]
impl Work for Trial {
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(trial_inputs(&self.site.layout(), &self.rule))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        self.site
            .folder
            .recall_observation(&trial_node(&self.candidate), stamp)
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let draft =
            AttemptWriter::begin(&self.site.folder, &trial_node(&self.candidate), &job.stamp)?;
        let live = RunningDeployment::new(
            self.site.clone(),
            job.values.output(self.preflight)?,
            (self.platform_for)(&self.site.serve),
            draft.name.clone(),
            Arc::default(),
        )?;
        let mut told = Vec::new();
        let trial = async {
            told = job.unless_interrupted(live.start()).await?;
            Arc::new(Prober {
                live: live.clone(),
                cancel: job.cancel.clone(),
            })
            .probe_all()
            .await?;
            job.unless_interrupted(bench::measure(&live, &self.rule.loads(), &draft))
                .await
        };
        let (outcome, stopped) = (trial.await, live.stop().await);
        // A job that was taken away says nothing against the candidate.
        let eviction = live.platform.eviction().filter(|_| outcome.is_err());
        let eviction = eviction.map(|error| error.hint("build again to try this candidate"));
        let interruption = outcome
            .as_ref()
            .err()
            .filter(|error| error.is_interrupt())
            .cloned()
            .or(eviction);
        if let (Err(error), None) = (&outcome, &interruption) {
            console::say(format_args!(
                "the candidate {} is rejected: {error}",
                self.candidate
            ));
        }
        let tried = Tried {
            rejected: outcome.as_ref().err().map(Error::first_line),
            measured: outcome.ok(),
        };
        let (circumstances, excluded) = (
            live.circumstances(&told),
            interruption.as_ref().map(Error::first_line),
        );
        let attempt = blocking(move || draft.end(&tried, circumstances, excluded)).await?;
        interruption.map_or(stopped, Err)?;
        evidence::value_of(&attempt)
    }
}

/// All but the pins and the trials' receipts. Fixing the winner changes nothing while it is the best anyway.
pub fn select_inputs(topology: &Topology, selection: Option<&Selection>) -> Inputs {
    let overruling = selection
        .filter(|selection| selection.winner != selection.best)
        .and_then(|selection| selection.winner.clone());
    Inputs::default()
        .with("topology.rule", Digest::of_json(&topology.rule))
        .with_setting("fixed winner", &overruling)
}

pub fn select(selection: Option<Selection>, stamp: &Stamp) -> Result<Derived> {
    let selection = selection.ok_or_else(|| Error::failed("a candidate has not been tried"))?;
    if selection.winner.is_none() {
        let reasons: String = selection
            .candidates
            .iter()
            .map(|row| {
                format!(
                    "\n  {}: {}",
                    row.name,
                    row.rejected.as_deref().unwrap_or("no figures")
                )
            })
            .collect();
        return Err(Error::failed(format!("every candidate was rejected:{reasons}"))
            .hint("change one, or try one again with `mmbt invalidate NAME trial/CANDIDATE --reason ...`"));
    }
    #[derive(Serialize)]
    struct File<'a> {
        format: Format<1>,
        #[serde(flatten)]
        selection: &'a Selection,
        #[serde(flatten)]
        stamp: &'a Stamp,
    }
    let files = vec![(
        FILE.to_owned(),
        pretty_json(&File {
            format: Format::FIRST,
            selection: &selection,
            stamp,
        })?,
    )];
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

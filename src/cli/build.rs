//! `build` and `plan`: the same pass over the graph, with and without making anything.

use super::compare::PredictedLabels;
use super::progress::Progress;
use super::{Invocation, Status, shortcut, watch};
use crate::base::text::{count, printable, shell_word};
use crate::base::{Error, Result, console, secrets};
use crate::campaign::assembly::{Assembly, Options, Published};
use crate::cluster;
use crate::deploy::launches;
use crate::engine::outcome::{self, Outcomes, Status as NodeStatus};
use crate::engine::scheduler::Mode;
use crate::engine::{Digest, Kind};
use crate::machine::restore::{self, Effort};
use crate::project::root::{Project, is_pipeline};
use crate::report::html::index;
use crate::report::{findings, terminal};
use crate::results::comparison;
use crate::stages::scorecard;
use crate::workloads::cells::{doubts, run};
use serde::Serialize;
use serde_json::json;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::IsTerminal;

#[derive(clap::Args)]
struct Selection {
    /// `scorecards` (the default), NAME, NAME:STAGE, a node's id, or a pipeline's path
    targets: Vec<String>,
    /// Measure only the replicates up to this cohort; the rest are pending
    #[arg(long, value_name = "N")]
    cohort: Option<u32>,
    /// Measure only this suite; the rest are pending
    #[arg(long = "suite", value_name = "SUITE")]
    suites: Vec<String>,
}

/// Make what is stale, then print the scorecards
#[derive(clap::Args)]
pub struct BuildArguments {
    #[command(flatten)]
    selection: Selection,
    /// Fail rather than start a model
    #[arg(long)]
    no_measure: bool,
    /// Do not ask before measuring anew cells that an edit has made stale
    #[arg(long, short)]
    yes: bool,
    /// Go on in the background, and after a logout. `mmbt status` shows how far it is
    #[arg(long)]
    detach: bool,
}

/// Say what `build` would do and why, and change nothing
#[derive(clap::Args)]
pub struct PlanArguments {
    #[command(flatten)]
    selection: Selection,
}

impl Selection {
    fn assemble(&self, project: &Project) -> Result<Assembly> {
        Assembly::new(
            project,
            &self.targets,
            &Options {
                cohort: self.cohort,
                suites: self.suites.clone(),
                ..Options::default()
            },
        )
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    reason: Cow<'a, str>,
    stage: &'a str,
    status: NodeStatus,
}

fn nodes_json<'a>(assembly: &'a Assembly, outcomes: &'a Outcomes) -> Vec<Listed<'a>> {
    let entry = |(node, outcome): (&'a crate::engine::Node, &'a outcome::Outcome)| Listed {
        id: &node.id,
        reason: secrets::redact(&outcome.reason),
        stage: node.stage.name,
        status: outcome.status,
    };
    outcomes.iter(&assembly.graph).map(entry).collect()
}

/// "3 run, 3 grade, 1 scorecard".
fn by_stage(assembly: &Assembly, outcomes: &Outcomes, status: NodeStatus) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for (node, _) in outcomes
        .iter(&assembly.graph)
        .filter(|(_, outcome)| outcome.status == status)
    {
        match counts
            .iter_mut()
            .find(|(stage, _)| *stage == node.stage.name)
        {
            Some((_, number)) => *number += 1,
            None => counts.push((node.stage.name, 1)),
        }
    }
    counts
        .iter()
        .map(|(stage, number)| format!("{number} {stage}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn summary(assembly: &Assembly, outcomes: &Outcomes) -> String {
    let statuses = [
        NodeStatus::Stale,
        NodeStatus::Built,
        NodeStatus::Failed,
        NodeStatus::Skipped,
        NodeStatus::Pending,
    ];
    let present = statuses
        .into_iter()
        .filter(|status| outcomes.count(*status) > 0);
    let parts: Vec<_> = present
        .map(|status| match status {
            NodeStatus::Pending => {
                format!("{} left for later", count(outcomes.count(status), "node"))
            }
            _ => format!(
                "{}: {}",
                status.name(),
                by_stage(assembly, outcomes, status)
            ),
        })
        .collect();
    if parts.is_empty() {
        shortcut::UP_TO_DATE.to_owned()
    } else {
        parts.join("; ")
    }
}

/// The stale cells that have a valid attempt from before, and the reason that the first is stale.
pub fn superseded(assembly: &Assembly, outcomes: &Outcomes) -> (usize, String) {
    let stale = outcomes.iter(&assembly.graph).filter(|(node, outcome)| {
        node.stage.name == run::STAGE.name && outcome.status == NodeStatus::Stale
    });
    let was_measured = |id: &str| {
        let (campaign, node) = id.split_once(':').unwrap_or_default();
        let folders = assembly
            .campaigns
            .iter()
            .map(|placed| &placed.folder)
            .filter(|folder| folder.name == campaign);
        folders.into_iter().any(|folder| {
            folder
                .ledger()
                .attempts_at(node)
                .next_back()
                .is_some_and(|attempt| attempt.is_valid())
        })
    };
    let cells: Vec<_> = stale.filter(|(node, _)| was_measured(&node.id)).collect();
    (
        cells.len(),
        cells
            .first()
            .map(|(node, outcome)| format!("{}: {}", node.id, outcome.reason))
            .unwrap_or_default(),
    )
}

async fn ask_before_superseding(invocation: &Invocation, assembly: &Assembly) -> Result<()> {
    let outcomes = assembly.run(&invocation.control(Mode::Plan), &mut ()).await;
    let (cells, example) = superseded(assembly, &outcomes);
    if cells == 0 || outcomes.count(NodeStatus::Failed) > 0 {
        return Ok(());
    }
    console::say(format_args!(
        "This build supersedes {} ({example}).\nThe old attempts are kept. Measure anew? [y/N]",
        count(cells, "measured cell")
    ));
    let answer = crate::base::blocking(|| {
        Ok(std::io::stdin()
            .lines()
            .next()
            .transpose()?
            .unwrap_or_default())
    });
    match invocation
        .unless_interrupted(answer)
        .await?
        .trim()
        .to_lowercase()
        .as_str()
    {
        "y" | "yes" => Ok(()),
        _ => Err(Error::failed("nothing was built")
            .hint("undo the edit to get the old results back, or build with --yes")),
    }
}

/// Runs a build with its progress, and says how it went.
pub async fn make(
    invocation: &Invocation,
    project: &Project,
    assembly: &Assembly,
    mode: Mode,
) -> (Outcomes, Status) {
    let mut progress =
        Progress::posted_at(watch::status_path(&project.root), invocation.drain.clone());
    let outcomes = assembly.run(&invocation.control(mode), &mut progress).await;
    assembly
        .published()
        .for_each(|it| it.folder.jot_unsealed_outputs());
    if let Err(error) =
        super::remote::guard_large_evidence(project, assembly.published().map(|it| &**it.folder))
    {
        console::warn(error);
    }
    if let Err(error) = project.store.save() {
        console::warn(error);
    }
    let is_whole = outcomes.count(NodeStatus::Failed) + outcomes.count(NodeStatus::Skipped) == 0;
    let status = if invocation.cancel.is_cancelled() && !is_whole {
        Error::interrupted().exit_status()
    } else {
        (!is_whole).into()
    };
    progress.finish(status);
    (outcomes, status)
}

/// The folders are whole without it, so a failure is only a warning.
pub fn refresh_index(project: &Project) {
    if let Err(error) = project
        .published()
        .and_then(|folders| index::refresh(&folders))
    {
        console::warn(error);
    }
}

impl BuildArguments {
    async fn assemble(&self, invocation: &Invocation, project: &Project) -> Result<Assembly> {
        let assembly = self.selection.assemble(project)?;
        if !self.yes
            && !self.no_measure
            && std::io::stdin().is_terminal()
            && std::io::stderr().is_terminal()
        {
            ask_before_superseding(invocation, &assembly).await?;
        }
        Ok(assembly)
    }

    /// Stands for the arguments of a build that may take a shortcut. A pipeline named by its path could be anywhere.
    pub fn request(&self, json: bool) -> Option<String> {
        let Selection {
            targets,
            cohort,
            suites,
        } = &self.selection;
        let is_name =
            |target: &String| !target.contains([':', '/']) && !is_pipeline(target.as_ref());
        let targets = targets
            .iter()
            .all(is_name)
            .then_some(if targets == &["scorecards"] {
                &[]
            } else {
                &targets[..]
            });
        targets
            .filter(|_| !self.detach)
            .map(|targets| format!("{:?}", (targets, cohort, suites, json)))
    }

    /// The same build, for a process that nobody watches.
    fn unattended(&self) -> Vec<String> {
        let Selection {
            targets,
            cohort,
            suites,
        } = &self.selection;
        let flags = cohort
            .iter()
            .map(|n| format!("--cohort={n}"))
            .chain(suites.iter().map(|suite| format!("--suite={suite}")));
        let flags = flags.chain(self.no_measure.then(|| "--no-measure".to_owned()));
        ["build".to_owned()]
            .into_iter()
            .chain(flags)
            .chain(["--".to_owned()])
            .chain(targets.clone())
            .collect()
    }
}

pub async fn build(invocation: &Invocation, arguments: BuildArguments) -> Result<Status> {
    // The machine comes first, even if the project is gone or its files are broken.
    let left_open = restore::finish_open_lease(Effort::Full, &invocation.cancel)
        .await
        .err();
    left_open.iter().for_each(console::error);
    let project = Project::find()?;
    if arguments.detach {
        arguments.assemble(invocation, &project).await?;
        return watch::detach(invocation, &project, &arguments.unattended()).await;
    }
    let project = project.into_writer(&invocation.cancel).await?;
    let lookout = arguments
        .request(invocation.json)
        .map(|request| (shortcut::ShortcutRecorder::post(&project), request));
    let assembly = arguments.assemble(invocation, &project).await?;
    let (outcomes, status) = make(
        invocation,
        &project,
        &assembly,
        if arguments.no_measure {
            Mode::NoMeasure
        } else {
            Mode::Build
        },
    )
    .await;
    let status = status.max(left_open.map_or(0, |error| error.exit_status()));
    warn_of_doubts(&assembly, &outcomes);
    console::say(summary(&assembly, &outcomes));
    refresh_index(&project);
    let stdout = if invocation.json {
        document(&assembly, &outcomes)?
    } else {
        printable(&results(&assembly, &outcomes)?)
    };
    console::verbatim(&stdout);
    // The list of nodes says what was built, so only one in which nothing was can be printed again.
    let is_repeatable = !invocation.json || outcomes.count(NodeStatus::Built) == 0;
    if let Some((lookout, request)) =
        lookout.filter(|_| status == 0 && is_repeatable && outcomes.count(NodeStatus::Pending) == 0)
    {
        lookout.leave_shortcut(&project, &assembly, &request, stdout);
    }
    // Freeing a large graph takes a noticeable time. Only what measures holds anything but memory.
    if outcomes.iter(&assembly.graph).all(|(node, outcome)| {
        node.stage.kind == Kind::Derive || outcome.status == NodeStatus::Fresh
    }) {
        std::mem::forget((assembly, outcomes));
    }
    Ok(status)
}

/// Names the results that may come from a fault of an earlier mmbt.
fn warn_of_doubts(assembly: &Assembly, outcomes: &Outcomes) {
    const NAMED: usize = 20;
    for campaign in &assembly.campaigns {
        let name = &campaign.folder.name;
        // Whatever kept the scorecard from being made has been reported.
        let is_scored = outcomes.values.get(campaign.scorecard.id()).is_some();
        let Some(Ok(plan)) = is_scored.then(|| outcomes.values.output(campaign.plan)) else {
            continue;
        };
        let doubts = match doubts::of(&campaign.folder, &plan) {
            Ok(doubts) if doubts.is_empty() => continue,
            Ok(doubts) => doubts,
            Err(error) => {
                console::warn(error);
                continue;
            }
        };

        let cells = count(doubts.values().map(Vec::len).sum(), "result");
        let mut text = format!(
            "{name}: {cells} of an earlier mmbt may come from faults that are mended since."
        );
        for (cause, cells) in &doubts {
            let ids: Vec<_> = cells
                .iter()
                .take(NAMED)
                .map(|(cell, _)| cell.to_string())
                .collect();
            let others = if cells.len() > NAMED {
                format!(" and {} more", cells.len() - NAMED)
            } else {
                String::new()
            };
            text += &format!("\n  {}{others}: it may be that {cause}", ids.join(", "));
        }
        let name = shell_word(name);
        console::warn(format_args!(
            "{text}\n  They still count. To measure them again: \
             mmbt invalidate {name} --doubtful --reason 'measured by an earlier mmbt' && mmbt build {name}"
        ));
    }
}

fn document(assembly: &Assembly, outcomes: &Outcomes) -> Result<String> {
    #[derive(Serialize)]
    struct Built<'a> {
        nodes: Vec<Listed<'a>>,
        seals: BTreeMap<&'a str, Option<Digest>>,
    }
    let seals = assembly.published().map(|it| {
        (
            it.folder.name.as_str(),
            outcomes.values.get(it.seal).map(|seal| seal.digest),
        )
    });
    Ok(serde_json::to_string_pretty(&Built {
        nodes: nodes_json(assembly, outcomes),
        seals: seals.collect(),
    })?)
}

/// The scorecards and the comparisons that the targets came to.
fn results(assembly: &Assembly, outcomes: &Outcomes) -> Result<String> {
    let mut texts = Vec::new();
    for Published {
        folder,
        scorecard,
        result,
        seal,
        ..
    } in assembly.published()
    {
        let text = match (scorecard, outcomes.values.get(result)) {
            (Some(scorecard), _) => scorecard::of(folder, &outcomes.values, scorecard)?
                .map(|card| terminal::render(&card)),
            (None, Some(made)) => Some(findings::for_terminal(
                &folder.read_json(comparison::FILE, made.digest)?,
            )),
            (None, None) => None,
        };
        let Some(text) = text else { continue };
        let seal = outcomes
            .values
            .get(seal)
            .map(|seal| format!("{} is sealed as {}\n", folder.shown(""), seal.digest));
        texts.push(text + &seal.unwrap_or_default());
    }
    Ok(texts.join("\n"))
}

/// The command lines of the servers that a build would start, each with its node.
fn servers(assembly: &Assembly, outcomes: &Outcomes) -> Vec<(String, String)> {
    let launchers = assembly
        .campaigns
        .iter()
        .flat_map(|placed| &placed.launchers);
    let stale = launchers.filter(|(node, _)| {
        outcomes
            .get(*node)
            .is_some_and(|outcome| outcome.status == NodeStatus::Stale)
    });
    let sites = stale.filter_map(|(node, sites)| {
        Some((
            &assembly.graph.node(*node).id,
            sites.settled(&outcomes.values).ok()?,
        ))
    });
    sites
        .flat_map(|(id, site)| {
            let platform = cluster::platform_for(&site.serve);
            launches::foreseen_command_lines(site)
                .into_iter()
                .map(move |line| (id.clone(), platform.command(line)))
        })
        .collect()
}

pub async fn plan(invocation: &Invocation, arguments: PlanArguments) -> Result<Status> {
    let project = Project::find()?;
    let assembly = arguments.selection.assemble(&project)?;
    let outcomes = assembly
        .run(&invocation.control(Mode::Plan), &mut Progress::default())
        .await;
    let servers = servers(&assembly, &outcomes);
    let listed: Vec<_> = servers
        .iter()
        .map(|(node, command)| json!({"node": node, "campaign": node.split(':').next(), "command": command}))
        .collect();
    let outlook = PredictedLabels::of(&assembly, &outcomes.values)?
        .with_others(invocation, &project, &assembly)
        .await;
    invocation.answer(
        &json!({"nodes": nodes_json(&assembly, &outcomes), "servers": listed, "comparisons": outlook.json()}),
        || {
            let stale: Vec<_> =
                outcomes.iter(&assembly.graph).filter(|(_, outcome)| outcome.status == NodeStatus::Stale).collect();
            let width = stale.iter().map(|(node, _)| node.id.chars().count()).max().unwrap_or(0).min(200);
            let mut text: String =
                stale.iter().map(|(node, outcome)| format!("{:width$}  {}\n", node.id, outcome.reason)).collect();
            text.extend(servers.iter().map(|(node, command)| format!("{node} would start: {command}\n")));
            text + &outlook.text() + &summary(&assembly, &outcomes)
        },
    );
    Ok((outcomes.count(NodeStatus::Failed) > 0).into())
}

//! `build`: makes what is stale.

use super::invocation::{Invocation, Status};
use super::progress::Progress;
use super::selection::Selection;
use super::shortcut::ShortcutRecorder;
use super::summary::{ListedNode, nodes_json, summary, superseded};
use super::{remote, servers, watch};
use crate::base::text::{count, printable, shell_word};
use crate::base::{Error, Result, console};
use crate::campaign::assembly::Assembly;
use crate::engine::outcome::{Outcomes, Status as NodeStatus};
use crate::engine::scheduler::Mode;
use crate::engine::{Digest, Kind};
use crate::machine::restore::{self, Effort};
use crate::project::root::{Project, is_pipeline};
use crate::report::datasets::{Naming, headline};
use crate::report::html::index;
use crate::report::{findings, terminal};
use crate::results::comparison;
use crate::stages::scorecard;
use crate::workloads::cells::doubts;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::IsTerminal;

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

async fn ask_before_superseding(invocation: &Invocation, assembly: &Assembly) -> Result<()> {
    let outcomes = assembly.run(&invocation.control(Mode::Plan), &mut ()).await;
    let superseded = superseded(assembly, &outcomes);
    if superseded.cells == 0 || outcomes.count(NodeStatus::Failed) > 0 {
        return Ok(());
    }

    console::say(format_args!(
        "This build supersedes {} ({}).\nThe old attempts are kept. Measure anew? [y/N]",
        count(superseded.cells, "measured cell"),
        superseded.example
    ));
    let reading = crate::base::blocking(|| {
        let line = std::io::stdin().lines().next().transpose()?;
        Ok(line.unwrap_or_default())
    });
    let answer = invocation.unless_interrupted(reading).await?;

    match answer.trim().to_lowercase().as_str() {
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

    for published in assembly.published() {
        published.folder.jot_unsealed_outputs();
    }
    let folders = assembly.published().map(|published| &**published.folder);
    if let Err(error) = remote::guard_large_evidence(project, folders) {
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

    /// Stands for the arguments of a build that may take a shortcut.
    pub fn request(&self, json: bool) -> Option<String> {
        let Selection {
            targets,
            cohort,
            suites,
        } = &self.selection;
        // A pipeline named by its path could be anywhere.
        let is_name =
            |target: &String| !target.contains([':', '/']) && !is_pipeline(target.as_ref());
        if !targets.iter().all(is_name) || self.detach {
            return None;
        }

        let targets = if targets == &["scorecards"] {
            &[]
        } else {
            &targets[..]
        };
        Some(format!("{:?}", (targets, cohort, suites, json)))
    }

    /// The same build, for a process that nobody watches.
    fn unattended(&self) -> Vec<String> {
        let mut words = vec!["build".to_owned()];
        if let Some(cohort) = self.selection.cohort {
            words.push(format!("--cohort={cohort}"));
        }
        for suite in &self.selection.suites {
            words.push(format!("--suite={suite}"));
        }
        if self.no_measure {
            words.push("--no-measure".to_owned());
        }
        words.push("--".to_owned());
        words.extend_from_slice(&self.selection.targets);
        words
    }
}

pub async fn run(invocation: &Invocation, arguments: BuildArguments) -> Result<Status> {
    // The machine comes first, even if the project is gone or its files are broken.
    let restore_error = restore::finish_open_lease(Effort::Full, &invocation.cancel)
        .await
        .err();
    if let Some(error) = &restore_error {
        console::error(error);
    }

    let project = Project::find()?;
    if arguments.detach {
        arguments.assemble(invocation, &project).await?;
        return watch::detach(invocation, &project, &arguments.unattended()).await;
    }

    let project = project.into_writer(&invocation.cancel).await?;
    let recorder = arguments
        .request(invocation.json)
        .map(|request| ShortcutRecorder::start(&project, request));
    let assembly = arguments.assemble(invocation, &project).await?;
    let mode = if arguments.no_measure {
        Mode::NoMeasure
    } else {
        Mode::Build
    };
    let (outcomes, status) = make(invocation, &project, &assembly, mode).await;
    let status = status.max(restore_error.map_or(0, |error| error.exit_status()));

    warn_of_doubts(&assembly, &outcomes);
    let endpoints = if invocation.cancel.is_cancelled() {
        Vec::new()
    } else {
        servers::warn_of_changes(&assembly, &outcomes, status == 0).await
    };
    console::say(summary(&assembly, &outcomes));
    refresh_index(&project);
    let stdout = if invocation.json {
        document(&assembly, &outcomes)?
    } else {
        printable(&results(&assembly, &outcomes)?)
    };
    console::verbatim(&stdout);

    // The list of nodes says what was built, so it can be printed again only if nothing was.
    let is_repeatable = !invocation.json || outcomes.count(NodeStatus::Built) == 0;
    if let Some(recorder) = recorder
        && status == 0
        && is_repeatable
        && !invocation.cancel.is_cancelled()
        && outcomes.count(NodeStatus::Pending) == 0
    {
        recorder.leave_shortcut(&project, &assembly, &endpoints, stdout);
    }

    // Freeing a large graph takes a noticeable time. Only what measures holds anything but memory.
    let holds_only_memory = outcomes.iter(&assembly.graph).all(|(node, outcome)| {
        node.stage.kind == Kind::Derive || outcome.status == NodeStatus::Fresh
    });
    if holds_only_memory {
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
        if outcomes.values.get(campaign.scorecard.id()).is_none() {
            continue;
        }
        let Ok(plan) = outcomes.values.output(campaign.plan) else {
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
             mmbt invalidate {name} --doubtful --reason 'measured by an earlier mmbt' \
             && mmbt build {name}"
        ));
    }
}

fn document(assembly: &Assembly, outcomes: &Outcomes) -> Result<String> {
    #[derive(Serialize)]
    struct Built<'a> {
        nodes: Vec<ListedNode<'a>>,
        seals: BTreeMap<&'a str, Option<Digest>>,
    }

    let mut seals = BTreeMap::new();
    for published in assembly.published() {
        let digest = outcomes.values.get(published.seal).map(|seal| seal.digest);
        seals.insert(published.folder.name.as_str(), digest);
    }
    Ok(serde_json::to_string_pretty(&Built {
        nodes: nodes_json(assembly, outcomes),
        seals,
    })?)
}

/// The scorecards and the comparisons that the targets came to.
fn results(assembly: &Assembly, outcomes: &Outcomes) -> Result<String> {
    let naming = if assembly.campaigns.len() > 1 {
        Naming::AmongOthers
    } else {
        Naming::Alone
    };
    let mut compared = Vec::new();
    for comparison in &assembly.comparisons {
        if outcomes.values.get(comparison.compare).is_some() {
            compared.extend(comparison.declared.campaigns());
        }
    }

    let mut headlines = Vec::new();
    let mut texts = Vec::new();
    for published in assembly.published() {
        let folder = published.folder;
        let mut text = if let Some(scorecard) = published.scorecard {
            let Some(card) = scorecard::of(folder, &outcomes.values, scorecard)? else {
                continue;
            };
            headlines.extend(headline::of_all(&card, naming));
            if compared.contains(&&folder.name) {
                terminal::render_arm(&card, naming)
            } else {
                terminal::render(&card, naming)
            }
        } else if let Some(made) = outcomes.values.get(published.result) {
            findings::for_terminal(&folder.read_json(comparison::FILE, made.digest)?)
        } else {
            continue;
        };

        if let Some(seal) = outcomes.values.get(published.seal) {
            text += &format!("{} is sealed as {}\n", folder.shown(""), seal.digest);
        }
        texts.push(text);
    }
    Ok(terminal::opening(headlines) + &texts.join("\n"))
}

//! `reproduce`: a published campaign derived again from its evidence, or measured anew.

use super::build;
use super::invocation::{Invocation, Status};
use super::trust::ask_for_trust;
use crate::base::text::{count, one_line};
use crate::base::{Error, Result, console};
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::outcome;
use crate::engine::scheduler::Mode;
use crate::plan::compare::Terms;
use crate::project::rerun::{self, Machine, Rerun};
use crate::project::root::Project;
use crate::results::scorecard::Scorecard;
use crate::stages::scorecard;
use crate::verify::reproduce::{self, Comparison, Pair};
use crate::verify::{self, Sound};
use crate::workloads::cells::run;
use crate::workloads::cells::sandboxes::SandboxContext;
use std::collections::HashSet;
use std::path::PathBuf;

/// Of the items that differ. The others are counted.
const MAX_LISTED_ITEMS: usize = 10;

/// Run a campaign's published graders again on its evidence, and compare
#[derive(clap::Args)]
pub struct Arguments {
    /// A campaign, or its folder's path
    name: String,
    /// Also fetch the pinned weights and measure again, in a separate project
    #[arg(long)]
    rerun: bool,
    /// Allow what the campaign does outside a closed sandbox. It is listed first
    #[arg(long)]
    trust: bool,
    /// Where that project goes [default: reproductions/NAME]
    #[arg(long, value_name = "DIR", requires = "rerun")]
    out: Option<PathBuf>,
    /// Grade in this sandbox and not the pinned one: bubblewrap, none, docker:IMAGE or podman:IMAGE
    #[arg(long, conflicts_with = "rerun")]
    sandbox: Option<crate::sandbox::Typed>,
    #[command(flatten)]
    machine: Machine,
}

/// The attempts that a rerun's ledger has before it is built.
fn attempts_so_far(assembly: &Assembly) -> HashSet<String> {
    let mut attempts = HashSet::new();
    for campaign in &assembly.campaigns {
        for attempt in campaign.folder.ledger().attempts() {
            attempts.insert(attempt.folder.clone());
        }
    }
    attempts
}

fn count_items_from(attempts: &HashSet<String>, card: &Scorecard) -> usize {
    let items = card.cells.iter().filter(|cell| cell.item.is_some());
    items
        .filter_map(|cell| cell.provenance.attempt.as_ref())
        .filter(|attempt| attempts.contains(*attempt))
        .count()
}

async fn measure_again(
    invocation: &Invocation,
    home: &Project,
    sound: &Sound,
    arguments: &Arguments,
) -> Result<Comparison> {
    let rerun = Rerun::new(home, &sound.folder, &sound.plan, &arguments.machine)?;
    ask_for_trust(&rerun.reach, arguments.trust)?;

    let root = match &arguments.out {
        Some(out) => out.clone(),
        None => home.root.join("reproductions").join(&sound.folder.name),
    };
    let root = std::path::absolute(root)?;
    rerun.write(&root)?;
    let shown = home.shown(&root);
    console::say(format_args!("building {shown}"));
    let project = Project::at(root).into_writer(&invocation.cancel).await?;
    let assembly = Assembly::new(&project, &[], &Options::default())?;
    let earlier_attempts = attempts_so_far(&assembly);
    let (outcomes, _) = build::make(invocation, &project, &assembly, Mode::Build).await;

    let card = match assembly.campaigns.first() {
        Some(campaign) => scorecard::of(&campaign.folder, &outcomes.values, campaign.scorecard)?,
        None => None,
    };
    let Some(card) = card else {
        if invocation.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        return Err(Error::failed("the rerun did not finish")
            .hint("its finished cells are kept; run the same command to go on"));
    };

    let kept = outcomes.iter(&assembly.graph).filter(|(node, outcome)| {
        node.stage.name == run::STAGE.name && outcome.status == outcome::Status::Fresh
    });
    let comparison = Comparison {
        from_earlier_rerun: kept.count() + count_items_from(&earlier_attempts, &card),
        ..reproduce::compare_with_rerun(sound, &card)?
    };
    if comparison.from_earlier_rerun > 0 {
        console::warn(format_args!(
            "{shown} held an earlier rerun, which is kept; \
             to measure anew, choose another folder with --out"
        ));
    }
    Ok(comparison)
}

async fn grade_again(
    invocation: &Invocation,
    home: &Project,
    sound: &Sound,
    arguments: &Arguments,
) -> Result<Comparison> {
    let reach = rerun::reach_of_reproducing(&sound.folder, &sound.plan)?;
    ask_for_trust(&reach, arguments.trust)?;

    let spec = match (&arguments.sandbox, &sound.plan.design.pins) {
        (Some(typed), _) => typed.0.clone(),
        (None, Some(pins)) => pins.sandbox.spec.clone(),
        (None, None) => Default::default(),
    };
    if let Some(container) = &spec.container
        && sound.needs_sandbox()?
    {
        let hint = "get that image, as `mmbt pull --images` does, \
                    or grade in another sandbox with --sandbox";
        crate::base::container::obtain(spec.kind.name(), &container.image)
            .map_err(|error| error.hint(hint))?;
    }

    let context = SandboxContext {
        store: sound.folder.store.clone(),
        ..home.sandbox_context()
    };
    invocation
        .unless_interrupted(reproduce::regrade(sound, &context, &spec))
        .await
}

fn render_pair(pair: &Pair) -> String {
    if pair.agrees {
        return format!("agrees   {}: {}\n", pair.id, pair.published);
    }

    let mut line = format!(
        "DIFFERS  {}: published {}, now {}",
        one_line(&pair.id),
        pair.published,
        pair.reproduced
    );
    if pair.mended {
        line += "; mmbt's grading was mended since, and `mmbt build` grades it again";
    }
    line + "\n"
}

/// Data sets have too many items to list them all.
fn render_items(comparison: &Comparison) -> String {
    let mut differing = comparison.compared.iter().filter(|pair| pair.is_item);
    let listed = differing.by_ref().take(MAX_LISTED_ITEMS);
    let mut text: String = listed.map(render_pair).collect();

    let others: Vec<_> = differing.collect();
    if others.is_empty() {
        return text;
    }
    text += &format!("DIFFERS  and {}", count(others.len(), "more item"));
    let mended = others.iter().filter(|pair| pair.mended).count();
    if mended > 0 {
        text += &format!(", {mended} of them since mmbt's grading was mended");
    }
    text + "; --json lists them all\n"
}

fn render(comparison: &Comparison, is_rerun: bool) -> String {
    let what = if is_rerun { "pins" } else { "environment" };
    let unit = if is_rerun { "cell" } else { "grade" };

    let mut text = String::new();
    for pair in &comparison.compared {
        if !pair.is_item && (is_rerun || !pair.agrees) {
            text += &render_pair(pair);
        }
    }
    text += &render_items(comparison);
    for figure in &comparison.differing_figures {
        text += &format!("DIFFERS  {figure}\n");
    }
    for difference in &comparison.differing_environment {
        text += &format!("other {what}: {difference}\n");
    }
    if comparison.from_earlier_rerun > 0 {
        let cells = count(comparison.from_earlier_rerun, "cell");
        text += &format!("{cells} from an earlier rerun, and not measured now\n");
    }
    for id in &comparison.tested_live {
        text += &format!(
            "not run again  {id}: its tests met processes that no archive holds, \
             so only --rerun can test it\n"
        );
    }

    let (agreeing, all) = comparison.tally();
    let figures = if comparison.differing_figures.is_empty() {
        "the figures are the same"
    } else {
        "the figures differ"
    };
    text += &format!(
        "{}: {agreeing} of {} agree; {figures}",
        comparison.campaign,
        count(all, unit)
    );
    if comparison.differing_environment.is_empty() {
        text += &format!("; no difference in the {what} was found");
    }
    text
}

fn comparison_has_no_evidence(name: &str, terms: &Terms) -> Error {
    let mut hint = format!("reproduce its arms ({})", terms.arms.join(", "));
    if let Some(arm) = &terms.grader {
        hint += &format!(", and grade them again with `mmbt compare ARM... --grader {arm}`");
    }
    let message = format!("{name} is a comparison: it verifies, and has no evidence of its own");
    Error::bad_input(message).hint(hint)
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let home = Project::find_loosely()?;
    let (report, sound) = verify::campaign(&home.published_one(&arguments.name)?, None);
    super::verify::complain(&report);
    let sound = sound.ok_or_else(|| {
        Error::failed(format!(
            "{} does not verify, so nothing was run",
            report.campaign
        ))
    })?;
    if let Some(declared) = &sound.plan.design.compare {
        return Err(comparison_has_no_evidence(
            &report.campaign,
            &declared.terms,
        ));
    }
    sound.scorecard()?;

    let comparison = if arguments.rerun {
        measure_again(invocation, &home, &sound, &arguments).await?
    } else {
        grade_again(invocation, &home, &sound, &arguments).await?
    };

    invocation.answer(&comparison, || {
        if sound.plan.design.import.is_some() && comparison.compared.is_empty() {
            format!(
                "{}: imported, so there is nothing to grade; its figures follow from its tables",
                comparison.campaign
            )
        } else {
            render(&comparison, arguments.rerun)
        }
    });
    Ok((!comparison.ok).into())
}

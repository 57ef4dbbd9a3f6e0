//! `compare`: published campaigns against each other, and the labels that declared comparisons will get.

use super::{Invocation, Status};
use crate::base::{Error, Result, console};
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::scheduler::Mode;
use crate::engine::{Inputs, Values};
use crate::plan::compare::Terms;
use crate::project::rerun;
use crate::project::root::Project;
use crate::report::findings;
use crate::results::comparison::{Comparison, FILE};
use crate::stages::arm::Sealed;
use crate::stages::compare::{self, Copies};
use crate::stages::regrade;
use crate::verify::{self, Sound};
use serde_json::{Value as Json, json};
use std::sync::Arc;

/// Set published campaigns against each other, family by family. Writes nothing
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    terms: Terms,
    /// With --grader: allow what those graders do outside a closed sandbox. It is listed first
    #[arg(long, requires = "grader")]
    trust: bool,
}

fn verified(project: &Project, name: &str) -> Result<Sound> {
    let (report, sound) = verify::campaign(&project.published_one(name)?, None);
    super::verify::complain(&report);
    sound.ok_or_else(|| {
        Error::failed(format!(
            "{} does not verify, so nothing was compared",
            report.campaign
        ))
    })
}

fn published(sound: &Sound) -> Result<Comparison> {
    let digest = sound
        .index
        .get(compare::NODE)
        .and_then(|record| record.files.get(FILE));
    let lonely = || {
        Error::bad_input(format!(
            "{} is no comparison that was built",
            sound.folder.name
        ))
        .hint("name two campaigns or more")
    };
    sound.folder.read_json(FILE, *digest.ok_or_else(lonely)?)
}

async fn of_campaigns(
    project: &Project,
    Arguments { terms, trust }: Arguments,
) -> Result<Comparison> {
    if let Some((_, flaw)) = terms.validation_error() {
        return Err(Error::bad_input(flaw));
    }
    let (mut sounds, mut copies, mut inputs) =
        (Vec::<Sound>::new(), Copies::new(), Inputs::default());
    for typed in &terms.arms {
        let sound = verified(project, typed)?;
        if sound.plan.design.compare.is_some() {
            return Err(Error::bad_input(format!(
                "{typed} is a comparison, so it cannot be an arm"
            ))
            .hint("name it alone, or name its arms"));
        }
        sound.scorecard()?;
        let (sealed, _) = Sealed::original(
            &sound.folder,
            sound
                .folder
                .ledger()
                .head()
                .ok_or_else(|| Error::failed("there is no seal"))?,
        )?;
        inputs.insert(format!("seal of {typed}"), sealed.seal);
        copies.insert(typed.clone(), Arc::new(sealed));
        sounds.push(sound);
    }
    let mut arms: Vec<_> = terms
        .arms
        .iter()
        .map(|name| copies[name].arm(name))
        .collect();
    let sound_of = |name: &String| {
        terms
            .arms
            .iter()
            .position(|arm| arm == name)
            .map(|index| &sounds[index])
    };
    if let Some(grading_arm) = terms.grader.as_ref().and_then(sound_of) {
        let jobs = regrade::jobs(&terms, &compare::plans_of(&copies))?;
        let sandbox = grading_arm
            .plan
            .design
            .pins
            .as_ref()
            .map(|pins| pins.sandbox.spec.clone())
            .unwrap_or_default();
        if !jobs.is_empty() {
            super::reproduce::ask_for_trust(
                &rerun::reach_of_grading(&grading_arm.plan, &Default::default()),
                trust,
            )?;
        }
        for (errand, sound) in jobs
            .iter()
            .filter_map(|errand| Some((errand, sound_of(&errand.arm)?)))
        {
            let cells = errand
                .run(
                    &copies[&errand.arm],
                    [&sound.folder, &grading_arm.folder],
                    &project.room(),
                    &sandbox,
                )
                .await?;
            errand.apply(&mut arms, &cells);
        }
    }
    crate::compare::compare(
        &terms.arms.join(" against "),
        &arms,
        &terms,
        compare::STAGE.stamp(inputs),
    )
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find_loosely()?;
    let comparison = match &arguments.terms.arms[..] {
        [name]
            if serde_json::to_value(&arguments.terms)?
                == serde_json::to_value(Terms {
                    arms: vec![name.clone()],
                    ..Terms::default()
                })? =>
        {
            published(&verified(&project, name)?)?
        }
        _ => of_campaigns(&project, arguments).await?,
    };
    invocation.answer(&comparison, || findings::for_terminal(&comparison));
    Ok(0)
}

/// The labels that declared comparisons will get.
#[derive(Default)]
pub struct PredictedLabels(Vec<Comparison>);

impl PredictedLabels {
    pub fn of(assembly: &Assembly, values: &Values) -> Result<Self> {
        assembly
            .comparisons
            .iter()
            .map(|it| it.foresee(&assembly.campaigns, values))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Those of the project's other comparisons that have one of the assembly's campaigns as an arm.
    /// They are not what was asked for, so a broken one only warns.
    pub async fn with_others(
        mut self,
        invocation: &Invocation,
        project: &Project,
        assembly: &Assembly,
    ) -> Self {
        let is_arm = |arm: &String| {
            assembly
                .campaigns
                .iter()
                .any(|placed| placed.folder.name == *arm)
        };
        for other in project.declarations() {
            let is_new = !self.0.iter().any(|known| known.comparison == other.name);
            if is_new
                && other
                    .pipeline
                    .compare
                    .is_some_and(|terms| terms.arms.iter().any(is_arm))
            {
                let foreseen = async {
                    let mut assembly = Assembly::new(
                        &Project::at(project.root.clone()),
                        &[other.name],
                        &Options::default(),
                    )?;
                    assembly.targets = assembly
                        .campaigns
                        .iter()
                        .flat_map(|placed| placed.settling_nodes())
                        .collect();
                    Self::of(
                        &assembly,
                        &assembly
                            .run(&invocation.control(Mode::Plan), &mut ())
                            .await
                            .values,
                    )
                };
                foreseen
                    .await
                    .map_or_else(console::warn, |Self(more)| self.0.extend(more));
            }
        }
        self
    }

    pub fn json(&self) -> Vec<Json> {
        let of = |comparison: &Comparison| {
            let pairs = comparison
                .suites
                .iter()
                .flat_map(|contest| contest.pairs.iter().map(move |pair| (contest, pair)));
            let pairs = pairs.map(|(contest, pair)| json!({"suite": contest.suite, "first": pair.first, "second": pair.second, "label": pair.label, "differing": pair.differing, "unknown": pair.unknown, "obstacle": pair.obstacle}));
            json!({"comparison": comparison.comparison, "label": comparison.label, "pairs": pairs.collect::<Vec<_>>()})
        };
        self.0.iter().map(of).collect()
    }

    pub fn text(&self) -> String {
        self.0
            .iter()
            .flat_map(findings::labels)
            .map(|line| crate::base::text::one_line(&line) + "\n")
            .collect()
    }
}

//! `reproduce`: a published campaign derived again from its evidence, or measured anew.

use super::{Invocation, Status, build};
use crate::base::text::count;
use crate::base::{Error, Result, console};
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::outcome;
use crate::engine::scheduler::Mode;
use crate::project::rerun::{self, Machine, Rerun};
use crate::project::root::Project;
use crate::verify::reproduce::{self, Comparison};
use crate::verify::{self, Sound};
use crate::workloads::cells::run;
use crate::workloads::cells::sandboxes::SandboxContext;
use std::path::PathBuf;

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

pub fn ask_for_trust(reach: &[String], is_trusted: bool) -> Result<()> {
    let listed: String = reach.iter().map(|line| format!("\n  {line}")).collect();
    match (reach.is_empty(), is_trusted) {
        (true, _) => {}
        (false, true) => console::say(format_args!(
            "trusting the campaign to reach outside the sandbox:{listed}"
        )),
        (false, false) => {
            return Err(Error::bad_input(format!(
                "the campaign reaches outside the sandbox:{listed}"
            ))
            .hint("nothing was run; if you accept that, add --trust"));
        }
    }
    Ok(())
}

async fn measure_again(
    invocation: &Invocation,
    home: &Project,
    sound: &Sound,
    arguments: &Arguments,
) -> Result<Comparison> {
    let rerun = Rerun::new(home, &sound.folder, &sound.plan, &arguments.machine)?;
    ask_for_trust(&rerun.reach, arguments.trust)?;
    let root = std::path::absolute(
        arguments
            .out
            .clone()
            .unwrap_or(home.root.join("reproductions").join(&sound.folder.name)),
    )?;
    rerun.write(&root)?;
    let shown = home.shown(&root);
    console::say(format_args!("building {shown}"));
    let project = Project::at(root).into_writer(&invocation.cancel).await?;
    let assembly = Assembly::new(&project, &[], &Options::default())?;
    let (outcomes, _) = build::make(invocation, &project, &assembly, Mode::Build).await;
    match assembly
        .campaigns
        .first()
        .map(|placed| {
            crate::stages::scorecard::of(&placed.folder, &outcomes.values, placed.scorecard)
        })
        .transpose()?
        .flatten()
    {
        Some(card) => {
            let kept = outcomes.iter(&assembly.graph).filter(|(node, outcome)| {
                node.stage.name == run::STAGE.name && outcome.status == outcome::Status::Fresh
            });
            let comparison = Comparison {
                from_earlier_rerun: kept.count(),
                ..reproduce::compare_with_rerun(sound, &card)?
            };
            if comparison.from_earlier_rerun > 0 {
                console::warn(format_args!(
                    "{shown} held an earlier rerun, which is kept; to measure anew, choose another folder with --out"
                ));
            }
            Ok(comparison)
        }
        None if invocation.cancel.is_cancelled() => Err(Error::interrupted()),
        None => Err(Error::failed("the rerun did not finish")
            .hint("its finished cells are kept; run the same command to go on")),
    }
}

fn render(comparison: &Comparison, is_rerun: bool) -> String {
    let mut text = String::new();
    for pair in comparison
        .compared
        .iter()
        .filter(|pair| is_rerun || !pair.agrees)
    {
        text += &match pair.agrees {
            true => format!("agrees   {}: {}\n", pair.id, pair.published),
            false if pair.mended => format!(
                "DIFFERS  {}: published {}, now {}; mmbt's grading was mended since, and `mmbt build` grades it again\n",
                pair.id, pair.published, pair.reproduced
            ),
            false => format!(
                "DIFFERS  {}: published {}, now {}\n",
                pair.id, pair.published, pair.reproduced
            ),
        };
    }
    text.extend(
        comparison
            .differing_figures
            .iter()
            .map(|figure| format!("DIFFERS  {figure}\n")),
    );
    let (what, unit) = if is_rerun {
        ("pins", "cell")
    } else {
        ("environment", "grade")
    };
    text.extend(
        comparison
            .differing_environment
            .iter()
            .map(|difference| format!("other {what}: {difference}\n")),
    );
    let kept = comparison.from_earlier_rerun;
    text.extend((kept > 0).then(|| {
        format!(
            "{} from an earlier rerun, and not measured now\n",
            count(kept, "cell")
        )
    }));
    text.extend(comparison.tested_live.iter().map(|id| {
        format!("not run again  {id}: its tests met processes that no archive holds, so only --rerun can test it\n")
    }));
    let agreeing = comparison
        .compared
        .iter()
        .filter(|pair| pair.agrees)
        .count();
    let figures = if comparison.differing_figures.is_empty() {
        "the figures are the same"
    } else {
        "the figures differ"
    };
    let surroundings = if comparison.differing_environment.is_empty() {
        format!("; no difference in the {what} was found")
    } else {
        String::new()
    };
    text + &format!(
        "{}: {agreeing} of {} agree; {figures}{surroundings}",
        comparison.campaign,
        count(comparison.compared.len(), unit)
    )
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
        let regrade =
            declared.terms.grader.as_ref().map(|arm| {
                format!(", and grade them again with `mmbt compare ARM... --grader {arm}`")
            });
        return Err(Error::bad_input(format!(
            "{} is a comparison: it verifies, and has no evidence of its own",
            report.campaign
        ))
        .hint(format!(
            "reproduce its arms ({}){}",
            declared.terms.arms.join(", "),
            regrade.unwrap_or_default()
        )));
    }
    sound.scorecard()?;
    let comparison = if arguments.rerun {
        measure_again(invocation, &home, &sound, &arguments).await?
    } else {
        ask_for_trust(
            &rerun::reach_of_grading(
                &sound.plan,
                &crate::plan::record::frozen_graders(&sound.folder, &sound.plan)?,
            ),
            arguments.trust,
        )?;
        let pinned = sound
            .plan
            .design
            .pins
            .as_ref()
            .map(|pins| pins.sandbox.spec.clone());
        let spec = arguments
            .sandbox
            .clone()
            .map(|typed| typed.0)
            .or(pinned)
            .unwrap_or_default();
        spec.container.iter().try_for_each(|its| {
            crate::base::container::obtain(spec.kind.name(), &its.image).map_err(|error| {
                error.hint("get that image, as `mmbt pull --images` does, or grade in another sandbox with --sandbox")
            })
        })?;
        let room = SandboxContext {
            store: sound.folder.store.clone(),
            ..home.room()
        };
        invocation
            .unless_interrupted(reproduce::regrade(&sound, &room, &spec))
            .await?
    };
    invocation.answer(&comparison, || {
        match sound
            .plan
            .design
            .import
            .as_ref()
            .filter(|_| comparison.compared.is_empty())
        {
            Some(_) => format!(
                "{}: imported, so there is nothing to grade; its figures follow from its tables",
                comparison.campaign
            ),
            None => render(&comparison, arguments.rerun),
        }
    });
    Ok((!comparison.ok).into())
}

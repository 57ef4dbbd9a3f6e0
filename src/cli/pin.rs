//! `pin`: moves pins on purpose, and says what that costs.

use super::{Invocation, Status, build};
use crate::base::Result;
use crate::base::text::count;
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::scheduler::Mode;
use crate::engine::{Digest, outcome};
use crate::project::root::Project;
use crate::stages::pin::{self, Part};
use crate::stages::prepare;
use serde_json::json;
use std::collections::BTreeMap;

/// Pin what is there now, and say how many measured cells that makes stale
#[derive(clap::Args)]
pub struct Arguments {
    /// By default, every campaign
    name: Option<String>,
    /// By default, all three
    #[arg(value_enum)]
    part: Option<Part>,
}

struct Standing {
    pins: BTreeMap<String, Digest>,
    superseded: usize,
    has_drifted: bool,
}

async fn standing(
    invocation: &Invocation,
    project: &Project,
    targets: &[String],
) -> Result<Standing> {
    let mut assembly = Assembly::new(project, targets, &Options::default())?;
    assembly.targets = assembly
        .campaigns
        .iter()
        .map(|placed| placed.scorecard.id())
        .collect();
    let outcomes = assembly.run(&invocation.control(Mode::Plan), &mut ()).await;
    let nodes = assembly.graph.ids().filter(|node| {
        [pin::STAGE.name, prepare::STAGE.name].contains(&assembly.graph.node(*node).stage.name)
    });
    Ok(Standing {
        pins: nodes
            .filter_map(|node| {
                Some((
                    assembly.graph.node(node).id.clone(),
                    outcomes.values.get(node)?.digest,
                ))
            })
            .collect(),
        superseded: build::superseded(&assembly, &outcomes).0,
        has_drifted: assembly.campaigns.iter().any(|placed| {
            outcomes
                .get(placed.plan.id())
                .is_some_and(|it| it.status == outcome::Status::Failed)
        }),
    })
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    let targets = Vec::from_iter(arguments.name);
    let before = standing(invocation, &project, &targets).await?;
    let options = Options {
        repin: arguments.part.map_or(Part::ALL.to_vec(), |part| vec![part]),
        ..Options::default()
    };
    let mut assembly = Assembly::new(&project, &targets, &options)?;
    assembly.targets = assembly
        .campaigns
        .iter()
        .flat_map(|placed| placed.pins())
        .collect();
    let (_, status) = build::make(invocation, &project, &assembly, Mode::Build).await;
    let after = standing(invocation, &project, &targets).await?;

    let pins: Vec<_> = after
        .pins
        .iter()
        .map(|(id, now)| json!({"id": id, "before": before.pins.get(id), "now": now}))
        .collect();
    invocation.answer(
        &json!({"pins": pins, "stale_cells": after.superseded}),
        || {
            let line = |(id, now): (&String, &Digest)| match before.pins.get(id) {
                Some(old) if old == now => format!("{id} stays at {now}\n"),
                Some(old) => format!("{id} moved from {old} to {now}\n"),
                None => format!("{id} is {now}\n"),
            };
            let drift = if after.has_drifted {
                "\nThe plan is frozen: `mmbt amend` must put this on record before the next build."
            } else {
                ""
            };
            format!(
                "{}{} now stale.{drift}",
                after.pins.iter().map(line).collect::<String>(),
                count(after.superseded, "measured cell")
            )
        },
    );
    Ok(status)
}

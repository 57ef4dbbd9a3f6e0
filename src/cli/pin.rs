//! `pin`: moves pins on purpose, and says what that costs.

use super::build;
use super::invocation::{Invocation, Status};
use super::summary::superseded;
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
    /// By default, all but `data`
    #[arg(value_enum)]
    part: Option<Pinned>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Pinned {
    Model,
    Runtime,
    Sandbox,
    Data,
}

/// Those that have a node. Tables are pinned as they are read.
fn parts_of(pinned: Option<Pinned>) -> Vec<Part> {
    match pinned {
        None => Part::ALL.to_vec(),
        Some(Pinned::Model) => vec![Part::Model],
        Some(Pinned::Runtime) => vec![Part::Runtime],
        Some(Pinned::Sandbox) => vec![Part::Sandbox],
        Some(Pinned::Data) => Vec::new(),
    }
}

#[derive(Default)]
struct PinState {
    pins: BTreeMap<String, Digest>,
    superseded: usize,
    has_drifted: bool,
}

async fn pin_state(
    invocation: &Invocation,
    project: &Project,
    targets: &[String],
) -> Result<PinState> {
    let mut assembly = Assembly::new(project, targets, &Options::default())?;
    assembly.targets = assembly
        .campaigns
        .iter()
        .map(|campaign| campaign.scorecard.id())
        .collect();
    let outcomes = assembly.run(&invocation.control(Mode::Plan), &mut ()).await;

    let mut pins = BTreeMap::new();
    for id in assembly.graph.ids() {
        let node = assembly.graph.node(id);
        if [pin::STAGE.name, prepare::STAGE.name].contains(&node.stage.name)
            && let Some(value) = outcomes.values.get(id)
        {
            pins.insert(node.id.clone(), value.digest);
        }
    }
    for campaign in &assembly.campaigns {
        let origins = campaign.unpinned_plan.origins.values();
        for (table, digest) in origins.flat_map(|origin| &origin.files) {
            pins.insert(format!("{}:data/{table}", campaign.folder.name), *digest);
        }
    }
    let has_drifted = assembly.campaigns.iter().any(|campaign| {
        let plan = outcomes.get(campaign.plan.id());
        plan.is_some_and(|plan| plan.status == outcome::Status::Failed)
    });
    Ok(PinState {
        pins,
        superseded: superseded(&assembly, &outcomes).cells,
        has_drifted,
    })
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let mut project = Project::find()?.into_writer(&invocation.cancel).await?;
    let targets = Vec::from_iter(arguments.name);
    let before = pin_state(invocation, &project, &targets).await;
    // A table that differs from its pin may be what keeps the campaign from being read.
    project.repins_data = arguments.part == Some(Pinned::Data);
    let before = match before {
        Err(_) if project.repins_data => PinState::default(),
        before => before?,
    };

    let options = Options {
        repin: parts_of(arguments.part),
        ..Options::default()
    };
    let mut assembly = Assembly::new(&project, &targets, &options)?;
    assembly.targets = assembly
        .campaigns
        .iter()
        .flat_map(|campaign| campaign.pins())
        .collect();
    let (_, status) = build::make(invocation, &project, &assembly, Mode::Build).await;
    project.repins_data = false;
    let after = pin_state(invocation, &project, &targets).await?;

    let pins: Vec<_> = after
        .pins
        .iter()
        .map(|(id, now)| json!({"id": id, "before": before.pins.get(id), "now": now}))
        .collect();
    let document = json!({"pins": pins, "stale_cells": after.superseded});
    invocation.answer(&document, || render(&before, &after));
    Ok(status)
}

fn render(before: &PinState, after: &PinState) -> String {
    let mut text = String::new();
    for (id, now) in &after.pins {
        text += &match before.pins.get(id) {
            Some(old) if old == now => format!("{id} stays at {now}\n"),
            Some(old) => format!("{id} moved from {old} to {now}\n"),
            None => format!("{id} is {now}\n"),
        };
    }

    text += &format!("{} now stale.", count(after.superseded, "measured cell"));
    if after.has_drifted {
        text += "\nThe plan is frozen: `mmbt amend` must put this on record before the next build.";
    }
    text
}

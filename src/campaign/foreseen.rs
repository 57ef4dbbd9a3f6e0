//! A campaign as the arm of a comparison, before its cells are measured.

use super::nodes::CampaignNodes;
use crate::base::Result;
use crate::compare::arm::Arm;
use crate::compare::settings;
use crate::deploy::campaign::LocalCampaign;
use crate::engine::{Digest, Folder, Values};
use crate::plan::Plan;
use crate::plan::pins::Pins;
use crate::results::comparison::{Setting, Settings};
use crate::stages::pin::{Part, Pin};
use crate::stages::scorecard::operation;
use crate::workloads::cells::run;
use crate::workloads::cells::score::count_cells;
use crate::workloads::items::batch::Batch;
use crate::workloads::items::replies::Replies;
use std::collections::HashSet;
use std::sync::Arc;

/// Before there are pins, the pipeline's words stand for them.
fn words_for_pin(local: &Arc<LocalCampaign>, part: Part) -> Setting {
    let recipe = if part == Part::Model {
        local.model.prepare.as_ref()
    } else {
        None
    };
    let pin = Pin {
        campaign: local.clone(),
        part,
        anew: false,
    };
    let shown = pin.source();
    let digest = Digest::of_json(&(&shown, recipe));
    Setting::new(shown, digest)
}

/// What is on record of a plan's items.
#[derive(Default)]
struct Answered {
    /// The attempts of the deployments that served the replies.
    deployments: HashSet<String>,
    missing: usize,
}

fn answered(folder: &Folder, plan: &Plan) -> Result<Answered> {
    let mut answered = Answered::default();
    for batch in Batch::all(plan) {
        let attempts = batch.attempts(plan, &folder.ledger())?;
        let replies = Replies::read(folder, &batch, &attempts)?;
        for item in batch.dataset.listed.iter() {
            let Some(place) = replies.place_of(item.question) else {
                answered.missing += 1;
                continue;
            };
            let deployment = &replies.source(place).facts.deployment;
            answered.deployments.insert(deployment.clone());
        }
    }
    Ok(answered)
}

/// Cells that are measured keep the deployments that served them. The others will get today's.
fn settings_of(
    campaign: &CampaignNodes,
    local: &Arc<LocalCampaign>,
    pins: Option<Pins>,
    values: &Values,
) -> Result<Settings> {
    let mut plan = Plan::clone(&campaign.unpinned_plan);
    plan.design.pins = campaign
        .pin_nodes
        .and_then(|pins| pins.resolve(values).ok());
    let answered = answered(&campaign.folder, &plan)?;
    let ledger = campaign.folder.ledger();
    let planned = run::planned(&plan, &ledger)?;
    let mut operation = operation::of(&ledger)?;
    count_cells(&mut operation, &ledger, &planned);

    let mut operating = Vec::new();
    for deployment in operation.deployments {
        if deployment.cells > 0 || answered.deployments.contains(&deployment.attempt) {
            operating.push(deployment.operating);
        }
    }
    let is_measured = answered.missing == 0 && planned.iter().all(|cell| cell.result.is_some());
    let has_cells = !planned.is_empty() || !plan.design.datasets.is_empty();
    if !is_measured || !has_cells {
        operating.push(local.serve.operating());
    }

    let pinned = match &pins {
        Some(pins) => settings::of_pins(pins),
        None => Part::ALL.map(|part| words_for_pin(local, part)),
    };
    let mut settings = settings::of_setup(pinned, &local.setup);
    settings.extend(settings::of_several(
        operating.iter().map(settings::of_operating),
    ));
    Ok(settings)
}

/// Pins can be compared only with pins, so they are used only if `all_are_pinned`.
pub fn arm(campaign: &CampaignNodes, all_are_pinned: bool, values: &Values) -> Result<Arm> {
    let pins = match campaign.pin_nodes {
        Some(pins) if all_are_pinned => Some(pins.resolve(values)?),
        _ => None,
    };

    // Until a topology is selected, how the arm is served is unknown.
    let settled = campaign
        .launchers
        .last()
        .and_then(|(_, candidates)| candidates.settled(values).ok());
    let settings = match settled {
        Some(local) => settings_of(campaign, local, pins, values)?,
        None => Settings::default(),
    };
    Ok(Arm::planned(
        &campaign.folder.name,
        &campaign.unpinned_plan,
        settings,
    ))
}

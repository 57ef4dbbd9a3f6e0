//! The context that a campaign's cells have had.
//! No key holds it unless the pipeline sets it, and cells must not mix.

use super::campaign::LocalCampaign;
use crate::base::Result;
use crate::deploy;
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::is_scored;
use crate::plan::pins::Pins;
use serde_json::Value as Json;
use std::sync::Arc;

/// What the facts of a run and those of a data set's attempt have in common.
#[derive(serde::Deserialize)]
struct Facts {
    #[serde(default)]
    revision: u32,
    context: Option<u64>,
}

/// The context that the server of a run told, if it told one.
pub fn of_run(folder: &Folder, run: &Attempt) -> Result<Option<u64>> {
    let facts: Facts = run.facts()?;
    if facts.revision > 0 {
        return Ok(facts.context);
    }

    // mmbt 0.1 kept it with the deployment alone.
    let circumstances = folder.receipt(run)?.circumstances;
    let deployment = circumstances["deployment"]
        .as_str()
        .and_then(|name| folder.ledger().attempt(name).cloned());
    let Some(Ok(receipt)) = deployment.map(|deployment| folder.receipt(&deployment)) else {
        return Ok(None);
    };
    let replica = circumstances["replica"]
        .as_u64()
        .unwrap_or(1)
        .saturating_sub(1) as usize;
    let told: &Json = &receipt.circumstances["replicas"][replica]["told"];
    Ok(told["runtime"]["context"].as_u64())
}

/// One valid run of each deployment, the latest first.
pub fn a_run_of_each_deployment(folder: &Folder) -> Vec<Arc<Attempt>> {
    let mut runs = Vec::new();
    let mut has_one = false;
    for attempt in folder.ledger().attempts().iter().rev() {
        if attempt.node == deploy::NODE {
            has_one = false;
        } else if !has_one && is_scored(&attempt.node) && attempt.is_valid() {
            runs.push(attempt.clone());
            has_one = true;
        }
    }
    runs
}

/// What each slot had in the latest runs on this model, runtime and flags.
pub fn held(campaign: &LocalCampaign, pins: &Pins) -> Result<Option<u64>> {
    // mmbt passes this one to the server itself, and every key holds it.
    if campaign.serve.context.is_some() && campaign.driver().starts_server() {
        return Ok(None);
    }

    let server = campaign.setup.inputs().merged(&pins.inputs_of_server());
    for run in a_run_of_each_deployment(&campaign.folder) {
        let inputs = campaign.folder.receipt(&run)?.stamp.inputs;
        let has_all = server
            .iter()
            .all(|(name, digest)| inputs.get(name) == Some(digest));
        let has_more = inputs
            .iter()
            .any(|(name, _)| name.starts_with("serve.") && server.get(name).is_none());
        // An item has no sandbox.
        let sandbox = inputs.get("sandbox");
        if has_all
            && (sandbox.is_none() || sandbox == pins.inputs().get("sandbox"))
            && !has_more
            && let Some(context) = of_run(&campaign.folder, &run)?
        {
            return Ok(Some(context));
        }
    }
    Ok(None)
}

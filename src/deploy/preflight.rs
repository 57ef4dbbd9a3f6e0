//! Finds all that a server needs on this machine, and holds it against the pins.

use super::campaign::LocalCampaign;
use super::weights::{self, Weights};
use super::{gpus, prepare, runtime};
use crate::base::{Context, Error, Result, blocking, console};
use crate::drivers::ollama::Modelfile;
use crate::machine::gpu::{self, Gpu};
use crate::plan::Plan;
use crate::plan::paths::{confirm_content, confirm_mounts, locate};
use crate::plan::pins::{Pins, RuntimePin};
use crate::serve::dialect;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What was found, and found to match the pins.
pub struct PreflightResult {
    pub plan: Arc<Plan>,
    pub pins: Pins,
    pub weights: Option<Weights>,
    /// The executable or image.
    pub program: Option<String>,
    /// Those whose power limits must be as they were, afterwards.
    pub gpus: Vec<Gpu>,
    /// The versions of the programs that tasks declare.
    pub programs: BTreeMap<String, String>,
    /// Those that the server inherits because its command names them.
    pub variables: Vec<String>,
}

fn checked_gpus(campaign: &LocalCampaign) -> Result<Vec<Gpu>> {
    let gpus = gpus::distinct(&gpus::gpus_of(campaign)?);
    if let Some(why) = gpu::absence()
        && campaign.serve.names_gpus()
    {
        console::warn(format_args!(
            "`replicas` names GPUs, and none can be seen, so they are neither checked nor \
             sampled ({why})"
        ));
    }

    let Some(watts) = campaign.serve.power_limit_w else {
        return Ok(gpus);
    };
    if gpus.is_empty() {
        let error = Error::failed(format!(
            "serve.power_limit_w cannot be held: there is no GPU ({})",
            gpu::absence().unwrap_or("NVML lists none")
        ));
        return Err(error.hint("remove it, or install NVIDIA's driver"));
    }
    for gpu in &gpus {
        gpu.check_power_limit(watts)?;
    }
    Ok(gpus)
}

/// A candidate that this machine cannot serve is only rejected, by its trial, so long as another
/// can be served.
fn gpus_to_hold(campaign: &LocalCampaign, candidates: &[Arc<LocalCampaign>]) -> Result<Vec<Gpu>> {
    if candidates.is_empty() {
        return checked_gpus(campaign);
    }
    let checked: Vec<_> = candidates
        .iter()
        .map(|campaign| checked_gpus(campaign))
        .collect();
    if checked.iter().all(Result::is_err) {
        return checked[0].clone().context("no candidate can be served");
    }
    Ok(checked.into_iter().flatten().flatten().collect())
}

/// The executable or image, once it and the plan's other files are known to be the pinned ones.
fn obtain_program(
    campaign: &LocalCampaign,
    plan: &Plan,
    runtime: &RuntimePin,
) -> Result<Option<String>> {
    let stats = &campaign.folder.store.stats;
    for (path, digest) in &campaign.setup.files {
        confirm_content(&campaign.root, path, *digest, stats)?;
    }
    if let Some(path) = &campaign.setup.modelfile {
        Modelfile::read(&locate(&campaign.root, path), path)?;
    }
    for (_, task) in plan.design.tasks() {
        confirm_mounts(task, &campaign.root, stats)?;
    }
    runtime::obtain(campaign, runtime)
}

async fn obtain_weights(campaign: &Arc<LocalCampaign>, pins: &Pins) -> Result<Option<Weights>> {
    if let Some(name) = campaign.name_in_store().map(str::to_owned) {
        let campaign = campaign.clone();
        let pin = pins.model.clone();
        return blocking(move || weights::obtain_stored(&campaign, &name, &pin).map(Some)).await;
    }

    let (found, files) = match &pins.prepared {
        Some(prepared) => (
            Some(prepare::obtain(campaign, &pins.model, prepared).await?),
            &prepared.files,
        ),
        None => (
            weights::obtain_alone(campaign, &pins.model).await?,
            &pins.model.files,
        ),
    };
    let Some(path) = found else {
        return Ok(None);
    };
    Ok(Some(Weights {
        files: weights::located(&path, files),
        path: campaign.driver().model_path(path, files)?,
    }))
}

/// `programs` are the versions of those that tasks declare.
pub async fn check(
    campaign: &Arc<LocalCampaign>,
    candidates: &[Arc<LocalCampaign>],
    plan: Arc<Plan>,
    programs: BTreeMap<String, String>,
) -> Result<PreflightResult> {
    let pins = plan
        .design
        .pins
        .clone()
        .ok_or_else(|| Error::failed("the plan has no pins"))?;
    let kind = campaign.serve.engine.server_kind();
    dialect::confirm_honoured(kind, &campaign.setup.sampling.fields(0))?;
    let gpus = gpus_to_hold(campaign, candidates)?;
    let program = {
        let campaign = campaign.clone();
        let plan = plan.clone();
        let runtime = pins.runtime.clone();
        blocking(move || obtain_program(&campaign, &plan, &runtime)).await?
    };
    let weights = obtain_weights(campaign, &pins).await?;

    Ok(PreflightResult {
        plan,
        pins,
        weights,
        program,
        gpus,
        programs,
        variables: Vec::new(),
    })
}

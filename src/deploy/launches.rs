//! What each replica that mmbt starts is given.

use super::campaign::LocalCampaign;
use super::runtime;

use crate::machine::gpu::{self, Gpu};
use crate::plan::paths::locate;
use crate::serve::hub;
use crate::serve::launch::Launch;
use std::path::PathBuf;

/// The GPUs as `identify` calls them, or as the pipeline does if they cannot be seen.
fn gpu_names(named: &[String], found: &[Gpu], identify: fn(&Gpu) -> String) -> Vec<String> {
    if found.is_empty() {
        return named.to_vec();
    }
    found.iter().map(identify).collect()
}

/// One for each replica that mmbt starts.
pub fn launches(
    campaign: &LocalCampaign,
    program: Option<String>,
    weights: Option<PathBuf>,
) -> Vec<Launch> {
    if !campaign.driver().starts_server() {
        return Vec::new();
    }
    let serve = &campaign.serve;
    let program = program.or(serve.command.clone()).unwrap_or_default();
    let model_path = weights.unwrap_or_default().display().to_string();

    let mut launches = Vec::new();
    for named in serve.operating().replicas {
        let found = gpu::named(&named).unwrap_or_default();
        launches.push(Launch {
            engine: serve.engine,
            program: program.clone(),
            is_image: serve.image.is_some(),
            model_path: model_path.clone(),
            model_name: campaign
                .model
                .name
                .clone()
                .unwrap_or(campaign.folder.name.clone()),
            context: serve.context,
            slots: serve.slots(),
            arguments: [&serve.args[..], &serve.operational_args].concat(),
            environment: serve.env.clone(),
            gpu_numbers: gpu_names(&named, &found, |gpu| gpu.index.to_string()),
            gpu_uuids: gpu_names(&named, &found, |gpu| gpu.uuid.clone()),
            files: campaign
                .setup
                .files
                .keys()
                .map(|path| locate(&campaign.root, path))
                .collect(),
            folder: campaign.root.clone(),
            patience: serve.startup(),
        });
    }
    launches
}

/// Where the weights will be, whether or not they are there yet.
fn foreseen_weights(campaign: &LocalCampaign) -> Option<PathBuf> {
    let model = &campaign.model;
    if let Some(recipe) = &model.prepare {
        return Some(locate(&campaign.root, &recipe.output));
    }
    if let Some(path) = &model.path {
        return Some(locate(&campaign.root, path));
    }

    let name = model.hf.as_ref()?;
    let pinned = campaign.lock.contents().model.clone();
    let commit = pinned
        .and_then(|pinned| pinned.pin.commit)
        .or(model.revision.clone());
    let snapshot = hub::snapshot(
        hub::RepositoryKind::Model,
        name,
        commit.as_deref().unwrap_or("{commit}"),
    );
    Some(match &model.file {
        Some(file) => snapshot.join(file),
        None => snapshot,
    })
}

/// The servers' command lines, as far as they can be told with no weights, binary or GPU present.
pub fn foreseen_command_lines(campaign: &LocalCampaign) -> Vec<String> {
    let weights = foreseen_weights(campaign);
    let launches = launches(campaign, runtime::foreseen_program(campaign), weights);
    launches
        .iter()
        .map(|launch| campaign.driver().shown(launch))
        .collect()
}

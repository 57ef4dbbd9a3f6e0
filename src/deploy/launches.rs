//! What each replica that mmbt starts is given.

use super::campaign::LocalCampaign;
use super::weights::Weights;
use super::{pinned_folder, runtime};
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
    weights: Option<Weights>,
) -> Vec<Launch> {
    if !campaign.driver().starts_server() {
        return Vec::new();
    }
    let serve = &campaign.serve;
    let program = program.or(serve.command.clone()).unwrap_or_default();
    let weights = weights.unwrap_or_default();
    let name = campaign
        .model
        .name
        .as_ref()
        .unwrap_or(&campaign.folder.name);
    let modelfile = campaign.setup.modelfile.as_ref();

    let mut launches = Vec::new();
    for named in serve.operating().replicas {
        let found = gpu::named(&named).unwrap_or_default();
        launches.push(Launch {
            engine: serve.engine,
            program: program.clone(),
            is_image: serve.image.is_some(),
            model_path: weights.path.display().to_string(),
            model_files: weights.files.clone(),
            is_from_store: campaign.name_in_store().is_some(),
            modelfile: modelfile.map(|path| locate(&campaign.root, path)),
            model_name: campaign.driver().served_name(name),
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
            temp_folder: campaign.folder.store.temp_folder(),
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
    let pin = pinned.map(|pinned| pinned.pin).unwrap_or_default();
    let commit = pin.commit.as_ref().or(model.revision.as_ref());
    let commit = commit.map_or("{commit}", String::as_str);

    let mut folder = hub::snapshot(hub::RepositoryKind::Model, name, commit);
    if pinned_folder::is_needed(campaign) {
        folder = pinned_folder::path(&campaign.root, &pin).unwrap_or(folder);
    }
    Some(match &model.file {
        Some(file) => folder.join(file),
        None => folder,
    })
}

/// The servers' command lines, as far as they can be told with no weights, binary or GPU present.
pub fn foreseen_command_lines(campaign: &LocalCampaign) -> Vec<String> {
    let weights = foreseen_weights(campaign).map(|path| Weights {
        path,
        ..Weights::default()
    });
    let launches = launches(campaign, runtime::foreseen_program(campaign), weights);
    launches
        .iter()
        .map(|launch| campaign.driver().shown(launch))
        .collect()
}

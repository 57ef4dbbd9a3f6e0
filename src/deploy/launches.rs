//! What each replica that mmbt starts is given.

use super::campaign::LocalCampaign;
use super::runtime;
use crate::drivers;
use crate::machine::gpu::{self, Gpu};
use crate::plan::paths::locate;
use crate::serve::hub;
use crate::serve::launch::Launch;
use std::path::PathBuf;

/// One for each replica that mmbt starts.
pub fn launches(
    site: &LocalCampaign,
    program: Option<String>,
    weights: Option<PathBuf>,
) -> Vec<Launch> {
    let serve = &site.serve;
    let launch = |named: Vec<String>| {
        let cards = gpu::named(&named).unwrap_or_default();
        let by = |identify: fn(&Gpu) -> String| {
            if cards.is_empty() {
                named.clone()
            } else {
                cards.iter().map(identify).collect()
            }
        };
        Launch {
            engine: serve.engine,
            program: program
                .clone()
                .or(serve.command.clone())
                .unwrap_or_default(),
            is_image: serve.image.is_some(),
            model_path: weights
                .as_ref()
                .map(|path| path.display().to_string())
                .unwrap_or_default(),
            model_name: site.model.name.clone().unwrap_or(site.folder.name.clone()),
            context: serve.context,
            slots: serve.slots(),
            arguments: [&serve.args[..], &serve.operational_args].concat(),
            environment: serve.env.clone(),
            gpu_numbers: by(|gpu| gpu.index.to_string()),
            gpu_uuids: by(|gpu| gpu.uuid.clone()),
            files: site
                .setup
                .files
                .keys()
                .map(|path| locate(&site.root, path))
                .collect(),
            folder: site.root.clone(),
            patience: serve.startup(),
        }
    };
    serve
        .operating()
        .replicas
        .into_iter()
        .filter(|_| drivers::of(serve.engine).starts_server())
        .map(launch)
        .collect()
}

/// The servers' command lines, as far as they can be told with no weights, binary or GPU present.
pub fn foreseen_command_lines(site: &LocalCampaign) -> Vec<String> {
    let (model, lock) = (&site.model, site.lock.contents().clone());
    let commit = lock
        .model
        .and_then(|pinned| pinned.pin.commit)
        .or(model.revision.clone());
    let snapshot = model
        .hf
        .as_ref()
        .map(|name| hub::snapshot(name, commit.as_deref().unwrap_or("{commit}")));
    let local = model
        .prepare
        .as_ref()
        .map(|recipe| &recipe.output)
        .or(model.path.as_ref())
        .map(|path| locate(&site.root, path));
    let weights = local.or(snapshot.map(|folder| {
        model
            .file
            .iter()
            .fold(folder, |folder, file| folder.join(file))
    }));
    let launches = launches(site, runtime::foreseen_program(site), weights);
    launches
        .iter()
        .map(|launch| site.driver().shown(launch))
        .collect()
}

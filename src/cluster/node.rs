//! mmbt on a job's node: a deployment of one replica, in a private folder that goes with the job.

use super::requests::{CellRequest, CellResponse, OpenRequest, PIECE, Request};
use crate::base::files::{self, Scratch};
use crate::base::{
    Context, Error, Result, blocking, console, process, secrets, unless_interrupted,
};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::running::{RunningDeployment, ThisMachine};
use crate::engine::Folder;
use crate::engine::stat_cache::StatCache;
use crate::engine::store::Store;
use crate::machine::gpu;
use crate::machine::telemetry::Meter;
use crate::plan::lock::LockFile;
use crate::plan::replicas::{self, Replicas};
use crate::serve::client::CHUNKS_RECEIVED;
use crate::serve::replica::Replica;
use crate::slurm::worker::{self, Service};
use crate::workloads::cells::attempt::{self, Stored, Unstored as _};
use crate::workloads::cells::gate;
use crate::workloads::preflight;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::io::{Read, Seek};
use std::os::unix::fs::symlink;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// In the private folder, a link to the published one.
const PUBLISHED: &str = "published";

struct Node {
    private: Scratch,
    running: OnceLock<Arc<RunningDeployment>>,
    meter: Mutex<Option<Meter>>,
    /// By the submitter's name for an attempt: its node of the graph, and the conversation.
    unstored: Mutex<HashMap<String, (String, attempt::UnstoredAttempt)>>,
    /// Likewise, its folder here.
    stored: Mutex<HashMap<String, String>>,
}

fn out_of_turn() -> Error {
    Error::failed("the node was asked about what it does not have")
}

impl Node {
    fn running(&self) -> Result<&Arc<RunningDeployment>> {
        self.running.get().ok_or_else(out_of_turn)
    }

    fn replica(&self) -> Result<Arc<Replica>> {
        self.running()?
            .deployment
            .replicas()
            .pop()
            .ok_or_else(out_of_turn)
    }

    fn local_campaign(&self, request: OpenRequest, stats: StatCache) -> Result<LocalCampaign> {
        let OpenRequest {
            root,
            published,
            lock_shown,
            model,
            mut serve,
            setup,
            ..
        } = request;
        let rules = published.join("rules");
        fs_err::read_dir(&rules).map_err(|error| {
            Error::from(error)
                .hint("keep the project on a file system that the nodes see at the same path")
        })?;

        let path = self
            .private
            .path()
            .join("benchmarks")
            .join(files::name_of(&published));
        fs_err::create_dir_all(&path)?;
        symlink(rules, path.join("rules"))?;
        symlink(published, path.join(PUBLISHED))?;
        let mut store = Store::empty(self.private.path().join("cache"));
        store.stats = stats;

        for (_, value) in &secrets::in_arguments(&serve.operational_args) {
            secrets::register(value);
        }
        let mut gpus = Vec::new();
        if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() {
            gpus = gpu::visible().into_iter().map(|gpu| gpu.uuid).collect();
        }
        serve.cluster = None;
        serve.replicas = Some(Replicas(vec![replicas::Replica { gpus }]));

        Ok(LocalCampaign {
            root,
            folder: Folder::open(path, store.into())?.into(),
            lock: LockFile::open(self.private.path().join("lock"), lock_shown)?.into(),
            is_frozen: true,
            model,
            serve,
            sandbox: Default::default(),
            setup,
            sets_seed: false,
            production: None,
            needs_lease: false,
        })
    }

    async fn open(&self, request: OpenRequest) -> Result<Json> {
        // Each machine numbers its devices in its own way, so each keeps its own stat cache. It
        // saves reading the weights again for every job.
        let stats_file = request.root.join("cache/nodes").join(worker::node_name());
        let plan = request.plan.clone();
        let campaign = Arc::new(self.local_campaign(request, StatCache::load(&stats_file))?);
        campaign.api_key()?;
        let checked = preflight::check(&campaign, &[], plan).await?;
        let _ = campaign.folder.store.stats.save(&stats_file);

        let running = RunningDeployment::new(
            campaign,
            checked.into(),
            Arc::new(ThisMachine),
            String::new(),
            Arc::default(),
        )?;
        let running = self.running.get_or_init(|| running);
        running.start_here(|_| None).await?;
        Ok(json!(running.description()?))
    }

    async fn converse(
        &self,
        name: String,
        request: CellRequest,
        cancel: &CancellationToken,
    ) -> Result<bool> {
        let running = self.running()?;
        let CellRequest {
            cell,
            stamp,
            foundation,
        } = request;
        let slot = unless_interrupted(cancel, running.deployment.slot(None)).await??;
        let foundation = foundation.map(|(file, digest)| {
            gate::workspace_in(
                &running.campaign.folder,
                format!("{PUBLISHED}/{file}"),
                digest,
            )
        });

        let unstored = attempt::begin(running, &cell, &stamp, foundation)
            .await?
            .converse(running, &slot, cancel)
            .await;
        let was_cut = unstored.was_cut();
        self.unstored
            .lock()
            .insert(name, (cell.run_node(), unstored));
        Ok(was_cut)
    }

    async fn store(&self, name: String, cancel: &CancellationToken) -> Result<CellResponse> {
        let folder = &self.running()?.campaign.folder;
        let (node, unstored) = self.unstored.lock().remove(&name).ok_or_else(out_of_turn)?;
        let outcome = match Box::new(unstored).store(cancel).await? {
            Stored::Valid(attempt) => attempt.facts(),
            Stored::Excluded(error) => Err(error),
        };

        // The submitter makes one attempt at a cell at a time.
        let attempt = folder
            .ledger()
            .attempts_at(&node)
            .next_back()
            .cloned()
            .ok_or_else(out_of_turn)?;
        let receipt = folder.receipt(&attempt)?;
        self.stored.lock().insert(name, attempt.folder.clone());
        Ok(CellResponse {
            outcome,
            circumstances: receipt.circumstances,
            files: receipt.files,
        })
    }

    async fn fetch(&self, name: &str, file: &str, offset: u64) -> Result<String> {
        let attempt = self
            .stored
            .lock()
            .get(name)
            .cloned()
            .ok_or_else(out_of_turn)?;
        let path = self
            .running()?
            .campaign
            .folder
            .locate(&format!("{attempt}/{file}"))?;
        blocking(move || {
            let mut file = fs_err::File::open(path)?;
            let mut piece = Vec::new();
            file.seek(std::io::SeekFrom::Start(offset))?;
            file.take(PIECE).read_to_end(&mut piece)?;
            Ok(BASE64_STANDARD.encode(piece))
        })
        .await
    }
}

#[async_trait::async_trait]
impl Service for Node {
    async fn answer(self: Arc<Self>, request: Json, cancel: CancellationToken) -> Result<Json> {
        Ok(match serde_json::from_value(request)? {
            Request::Open(request) => self.open(*request).await?,
            Request::StopServer => json!(self.replica()?.stop().await),
            Request::StartServer => {
                self.replica()?.start().await?;
                self.running()?.confirm(&*self.replica()?).await?;
                Json::Null
            }
            Request::Address => {
                let client = self.replica()?.client();
                json!([client.base, client.model, client.kind])
            }
            Request::HasExited => json!(self.replica()?.has_exited().await),
            Request::Relayed(request) => {
                unless_interrupted(&cancel, request.send(&self.replica()?.client())).await??
            }
            Request::Converse(name, request) => {
                json!(self.converse(name, *request, &cancel).await?)
            }
            Request::Store(name) => json!(self.store(name, &cancel).await?),
            Request::Fetch(name, file, offset) => self.fetch(&name, &file, offset).await?.into(),
            Request::Discard(name) => {
                let attempt = self.stored.lock().remove(&name).ok_or_else(out_of_turn)?;
                let path = self.running()?.campaign.folder.locate(&attempt)?;
                blocking(move || files::remove_tree(&path)).await?;
                Json::Null
            }
            Request::StartMeter => {
                *self.meter.lock() = self.running()?.meter(None);
                Json::Null
            }
            Request::ReadMeter => json!(self.meter.lock().take().and_then(Meter::finish)),
        })
    }

    async fn close(&self) {
        self.unstored.lock().clear();
        if let Some(running) = self.running.get() {
            let _ = running.stop().await;
        }
        let _ = files::remove_tree(self.private.path());
    }
}

fn serve(patience: &str) -> Result<u8> {
    let patience = Duration::from_secs(patience.parse().map_err(Error::bad_input)?);
    process::allow_many_files();
    crate::base::memory::keep_tight();

    let node = Node {
        private: Scratch::new_in(&std::env::temp_dir()).context("the node's temporary folder")?,
        running: OnceLock::new(),
        meter: Mutex::default(),
        unstored: Mutex::default(),
        stored: Mutex::default(),
    };

    let runtime = tokio::runtime::Runtime::new()?;
    let status = runtime.block_on(worker::serve(node.into(), patience, &CHUNKS_RECEIVED));
    runtime.shutdown_background();
    status
}

/// The worker's `main`. `patience` is the seconds of silence after which it gives up its submitter.
pub fn main(patience: &str) -> u8 {
    serve(patience).inspect_err(console::error).unwrap_or(1)
}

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
    live: OnceLock<Arc<RunningDeployment>>,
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
    fn live(&self) -> Result<&Arc<RunningDeployment>> {
        self.live.get().ok_or_else(out_of_turn)
    }

    fn replica(&self) -> Result<Arc<Replica>> {
        self.live()?
            .deployment
            .replicas()
            .pop()
            .ok_or_else(out_of_turn)
    }

    fn site(&self, brief: OpenRequest, stats: StatCache) -> Result<LocalCampaign> {
        let OpenRequest {
            root,
            published,
            lock_shown,
            model,
            mut serve,
            setup,
            ..
        } = brief;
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

        secrets::in_arguments(&serve.operational_args)
            .iter()
            .for_each(|(_, value)| secrets::register(value));
        let allotted = std::env::var_os("CUDA_VISIBLE_DEVICES")
            .map(|_| gpu::visible())
            .unwrap_or_default();
        let gpus = allotted.into_iter().map(|gpu| gpu.uuid).collect();
        (serve.slurm, serve.replicas) = (None, Some(Replicas(vec![replicas::Replica { gpus }])));
        Ok(LocalCampaign {
            root,
            folder: Folder::open(path, store.into())?.into(),
            lock: LockFile::open(self.private.path().join("lock"), lock_shown)?.into(),
            is_frozen: true,
            model,
            serve,
            sandbox: Default::default(),
            setup,
            production: None,
            needs_lease: false,
        })
    }

    async fn open(&self, brief: OpenRequest) -> Result<Json> {
        // Each machine numbers the devices in its own way, and must not read the weights for every job.
        let (known, plan) = (
            brief.root.join("cache/nodes").join(worker::node_name()),
            brief.plan.clone(),
        );
        let site = Arc::new(self.site(brief, StatCache::load(&known))?);
        site.api_key()?;
        let ready = preflight::check(&site, &[], plan).await?;
        let _ = site.folder.store.stats.save(&known);
        let live = RunningDeployment::new(
            site,
            ready.into(),
            Arc::new(ThisMachine),
            String::new(),
            Arc::default(),
        )?;
        let live = self.live.get_or_init(|| live);
        live.start_here(|_| None).await?;
        Ok(json!(live.description()?))
    }

    async fn converse(
        &self,
        name: String,
        errand: CellRequest,
        enough: &CancellationToken,
    ) -> Result<bool> {
        let (
            live,
            CellRequest {
                cell,
                stamp,
                foundation,
            },
        ) = (self.live()?, errand);
        let slot = unless_interrupted(enough, live.deployment.slot(None)).await??;
        let foundation = foundation.map(|(file, digest)| {
            gate::workspace_in(&live.site.folder, format!("{PUBLISHED}/{file}"), digest)
        });
        let over = attempt::begin(live, &cell, &stamp, foundation)
            .await?
            .converse(live, &slot, enough)
            .await;
        let was_cut = over.was_cut();
        self.unstored.lock().insert(name, (cell.run_node(), over));
        Ok(was_cut)
    }

    async fn store(&self, name: String, enough: &CancellationToken) -> Result<CellResponse> {
        let (folder, (node, over)) = (
            &self.live()?.site.folder,
            self.unstored.lock().remove(&name).ok_or_else(out_of_turn)?,
        );
        let outcome = match Box::new(over).store(enough).await? {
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
            .live()?
            .site
            .folder
            .locate(&format!("{attempt}/{file}"))?;
        blocking(move || {
            let (mut file, mut piece) = (fs_err::File::open(path)?, Vec::new());
            file.seek(std::io::SeekFrom::Start(offset))?;
            file.take(PIECE).read_to_end(&mut piece)?;
            Ok(BASE64_STANDARD.encode(piece))
        })
        .await
    }
}

#[async_trait::async_trait]
impl Service for Node {
    async fn answer(self: Arc<Self>, request: Json, enough: CancellationToken) -> Result<Json> {
        Ok(match serde_json::from_value(request)? {
            Request::Open(brief) => self.open(*brief).await?,
            Request::StopServer => json!(self.replica()?.stop().await),
            Request::StartServer => {
                self.replica()?.start().await?;
                json!(self.live()?.confirm(&*self.replica()?).await.map(drop)?)
            }
            Request::Address => self
                .replica()
                .map(|replica| replica.client())
                .map(|it| json!([it.base, it.model]))?,
            Request::HasExited => json!(self.replica()?.has_exited().await),
            Request::Relayed(request) => {
                unless_interrupted(&enough, request.send(&self.replica()?.client())).await??
            }
            Request::Converse(name, errand) => json!(self.converse(name, *errand, &enough).await?),
            Request::Store(name) => json!(self.store(name, &enough).await?),
            Request::Fetch(name, file, offset) => self.fetch(&name, &file, offset).await?.into(),
            Request::Discard(name) => {
                let attempt = self.stored.lock().remove(&name).ok_or_else(out_of_turn)?;
                let path = self.live()?.site.folder.locate(&attempt)?;
                json!(blocking(move || files::remove_tree(&path)).await?)
            }
            Request::StartMeter => {
                *self.meter.lock() = self.live()?.meter(None);
                Json::Null
            }
            Request::ReadMeter => json!(self.meter.lock().take().and_then(Meter::finish)),
        })
    }

    async fn close(&self) {
        self.unstored.lock().clear();
        if let Some(live) = self.live.get() {
            let _ = live.stop().await;
        }
        let _ = files::remove_tree(self.private.path());
    }
}

/// The worker's `main`. `patience` is the seconds of silence after which it gives up its submitter.
pub fn main(patience: &str) -> u8 {
    let serve = || {
        let patience = Duration::from_secs(patience.parse().map_err(Error::bad_input)?);
        process::allow_many_files();
        crate::base::memory::keep_tight();
        let node = Node {
            private: Scratch::new_in(&std::env::temp_dir())
                .context("the node's temporary folder")?,
            live: OnceLock::new(),
            meter: Mutex::default(),
            unstored: Mutex::default(),
            stored: Mutex::default(),
        };
        let runtime = tokio::runtime::Runtime::new()?;
        let status = runtime.block_on(worker::serve(node.into(), patience, &CHUNKS_RECEIVED));
        runtime.shutdown_background();
        status
    };
    serve().inspect_err(console::error).unwrap_or(1)
}

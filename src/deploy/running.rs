//! A deployment from start to stop: its servers, its GPUs, and the check that it is what is pinned.

use super::campaign::LocalCampaign;
use super::context;
use super::endpoint;
use super::gpus::{distinct, gpus_of};
use super::launches::launches;
use super::preflight::PreflightResult;
use super::server::Managed;
use crate::base::{Context as _, Error, Result, blocking, console, privacy};
use crate::engine::evidence::AttemptWriter;
use crate::engine::ledger::{Event, Note};
use crate::machine::gpu::{self, Gpu};
use crate::machine::journal;
use crate::machine::telemetry::{self, Meter, Telemetry};
use crate::results::operation::Description;
use crate::serve::client::Client;
use crate::serve::deployment::{Context, Deployment};
use crate::serve::identity;
use crate::serve::launch::Launch;
use crate::serve::replica::Replica;
use crate::stats::energy::Energy;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use tokio::sync::{Semaphore, SemaphorePermit};

/// The kind of ledger note that describes a deployment once it is up.
pub const NOTE: &str = "deployed";

pub struct RunningDeployment {
    pub campaign: Arc<LocalCampaign>,
    pub preflight: Arc<PreflightResult>,
    pub deployment: Arc<Deployment>,
    pub platform: Arc<dyn Platform>,
    /// By replica: those that the pipeline names, or else all that it can see.
    gpus: Vec<Vec<Gpu>>,
    /// Those on which a process of the deployment was seen.
    occupied: Mutex<Vec<u32>>,
    telemetry: Telemetry,
    /// One permit for each slot.
    storing: Semaphore,
    /// Once the model has run a command, later cells start their sandbox while it thinks.
    pub uses_the_shell: AtomicBool,
}

pub fn with_endpoint_hint(error: Error) -> Error {
    let hint = error
        .hint
        .clone()
        .unwrap_or("start the server, or correct `serve.urls`".to_owned());
    error.hint(hint)
}

/// Without `serve.context`, llama.cpp divides the model's context among however many slots there
/// are.
fn with_held_context(campaign: Arc<LocalCampaign>, held: Option<u64>) -> Arc<LocalCampaign> {
    if held.is_none() || !campaign.driver().loads_weights() {
        return campaign;
    }
    let mut campaign = Arc::unwrap_or_clone(campaign);
    campaign.serve.context = held;
    Arc::new(campaign)
}

fn cpu_name() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    let (_, name) = line.split_once(':')?;
    Some(name.trim().to_owned())
}

impl RunningDeployment {
    /// Starts nothing yet. `name` is the attempt that holds its logs.
    pub fn new(
        campaign: Arc<LocalCampaign>,
        preflight: Arc<PreflightResult>,
        platform: Arc<dyn Platform>,
        name: String,
        capacity: Arc<AtomicUsize>,
    ) -> Result<Arc<Self>> {
        let context = Context {
            asked: campaign.serve.context,
            held: context::held(&campaign, &preflight.pins)?,
        };
        let campaign = with_held_context(campaign, context.held);
        let gpus = gpus_of(&campaign)?;
        let telemetry = Telemetry::start(
            distinct(&gpus),
            campaign.serve.power_limit_w,
            campaign.driver().starts_server(),
        );
        let deployment = Deployment::new(name, campaign.serve.slots(), gpus.len(), capacity);
        deployment.set_context(context);
        let storing = Semaphore::new(campaign.serve.slots() as usize * gpus.len());
        Ok(Arc::new(Self {
            platform,
            campaign,
            preflight,
            deployment,
            gpus,
            occupied: Mutex::default(),
            telemetry,
            storing,
            uses_the_shell: AtomicBool::new(false),
        }))
    }

    /// Bounds the finished cells whose evidence is not yet safe, where the disk is slower than the
    /// model.
    pub async fn room_to_store(&self) -> Option<SemaphorePermit<'_>> {
        self.storing.acquire().await.ok()
    }

    fn launches(&self) -> Vec<Launch> {
        launches(
            &self.campaign,
            self.preflight.program.clone(),
            self.preflight.weights.clone(),
        )
    }

    fn inherited_variables(&self) -> Vec<String> {
        let serve = &self.campaign.serve;
        serve
            .operational_env
            .iter()
            .chain(&serve.api_key_env)
            .chain(&self.preflight.variables)
            .cloned()
            .collect()
    }

    /// Holds each endpoint against the pins, and changes nothing on this machine.
    pub async fn confirm_endpoints(
        campaign: &Arc<LocalCampaign>,
        preflight: &Arc<PreflightResult>,
    ) -> Result<()> {
        let running = Self::new(
            campaign.clone(),
            preflight.clone(),
            Arc::new(ThisMachine),
            String::new(),
            Arc::default(),
        )?;
        for (number, url) in (1..).zip(&campaign.serve.urls) {
            let client = Client::new(url, campaign.api_key()?)?;
            running.deployment.add(Replica::at_endpoint(number, client));
        }
        for replica in running.deployment.replicas() {
            running.bring_up(replica.clone()).await?;
            super::settings::confirm_read(campaign, &replica.client()).await?;
        }
        Ok(())
    }

    /// Returns what each replica tells of itself. `stop` must follow, whatever this returns.
    pub async fn start(&self) -> Result<Vec<Json>> {
        self.platform.clone().start(self).await
    }

    /// How and where it was deployed, for a receipt. `told` is what `start` returned.
    pub fn circumstances(&self, told: &[Json]) -> Json {
        let mut commands = Vec::new();
        for launch in self.launches() {
            let line = self.campaign.driver().shown(&launch);
            commands.push(self.platform.published_command(line));
        }
        let mut replicas = json!(told);
        privacy::mask_fields(&mut replicas, &["name", "root"], privacy::mask_model_name);

        let slots = self.campaign.serve.slots();
        let (gpus, _) = self.gpus(None);
        let mut circumstances =
            json!({"slots": slots, "commands": commands, "replicas": replicas, "gpus": gpus});
        if let Some(jobs) = self.platform.all_jobs() {
            circumstances["jobs"] = jobs;
        }
        circumstances
    }

    pub async fn start_here(&self, log_of: impl Fn(usize) -> Option<PathBuf>) -> Result<Vec<Json>> {
        let campaign = &self.campaign;
        let api_key = campaign.api_key()?;
        if let Some(watts) = campaign.serve.power_limit_w {
            for gpu in distinct(&self.gpus) {
                gpu.hold_power_limit(watts * 1000)?;
            }
        }

        for (number, url) in (1..).zip(&campaign.serve.urls) {
            let client = Client::new(url, api_key.clone())?;
            self.deployment.add(Replica::at_endpoint(number, client));
        }
        let presence = if campaign.needs_lease {
            Some(journal::presence()?)
        } else {
            None
        };
        for (number, launch) in (1..).zip(self.launches()) {
            let server = Managed {
                launch,
                api_key: api_key.clone(),
                variables: self.inherited_variables(),
                log: log_of(number),
                presence: presence.clone(),
                latest: None,
            };
            self.deployment.add(Replica::hosted(number, server)?);
        }

        let replicas = self.deployment.replicas().into_iter();
        futures_util::future::try_join_all(replicas.map(|replica| self.bring_up(replica))).await
    }

    pub fn description(&self) -> Result<Description> {
        let uuids: Vec<_> = distinct(&self.gpus)
            .into_iter()
            .map(|gpu| gpu.uuid)
            .collect();
        let gpus = gpu::named(&uuids)?;
        Ok(Description {
            attempt: self.deployment.name.clone(),
            operating: self.campaign.serve.operating(),
            gpus,
            cpu: cpu_name(),
            cores: crate::base::processors(),
            job: None,
            cells: 0,
        })
    }

    async fn bring_up(&self, replica: Arc<Replica>) -> Result<Json> {
        match replica.start().await {
            Err(error) if !self.campaign.driver().starts_server() => {
                return Err(with_endpoint_hint(error));
            }
            other if self.gpus.len() > 1 => {
                other.context(format_args!("replica {}", replica.number))?
            }
            other => other?,
        }
        Ok(json!({"url": replica.client().base, "told": self.confirm(&replica).await?}))
    }

    /// Asks a ready server what it serves, and holds that against the pins and the pipeline.
    pub async fn confirm(&self, replica: &Replica) -> Result<Json> {
        let campaign = &self.campaign;
        let pins = &self.preflight.pins;
        let client = replica.client();
        *self.occupied.lock() = self
            .telemetry
            .claim_processes(campaign.serve.image.is_some());

        // A server that was given its weights has one model, under a name of its own spelling.
        let name = if campaign.driver().loads_weights() {
            None
        } else {
            pins.model.name.as_deref()
        };
        let told = match identity::ask(&client, name).await {
            Ok(told) => told,
            Err(error) if !campaign.driver().starts_server() => return Err(error),
            // A server that mmbt started need only answer `/v1/models`, with anything.
            Err(_) => return Ok(Json::Null),
        };
        if !campaign.driver().starts_server() {
            endpoint::confirm(campaign, replica, &told)?;
        }

        let record = json!({"name": told.name, "model": told.model, "runtime": told.runtime});
        replica.set_identity(told);
        self.deployment.confirm_context(replica)?;
        Ok(record)
    }

    /// Has a server that loads its model on demand do so, and confirms what it tells only then.
    pub async fn load_model(&self, replica: &Replica) -> Result<()> {
        if !replica.loads_on_demand() {
            return Ok(());
        }
        let campaign = &self.campaign;
        let sampling = campaign.setup.sampling.fields(0);
        identity::short_reply(&replica.client(), &sampling, campaign.serve.silence())
            .await
            .context("the server did not load its model")?;

        self.confirm(replica).await?;
        replica.learn_context().await?;
        self.deployment.confirm_context(replica)
    }

    /// The GPUs of one replica or of all, and whether the server is known to run on them.
    pub fn gpus(&self, replica: Option<usize>) -> (Vec<Gpu>, bool) {
        let occupied = self.occupied.lock();
        let are_named = self.campaign.serve.names_gpus();
        let mut gpus = match replica {
            Some(number) => self.gpus[number - 1].clone(),
            None => distinct(&self.gpus),
        };
        gpus.retain(|gpu| are_named || occupied.is_empty() || occupied.contains(&gpu.index));

        if let Some(watts) = self.campaign.serve.power_limit_w {
            for gpu in &mut gpus {
                gpu.power_limit_w = Some(f64::from(watts));
                gpu.set_power_limit_w = None;
            }
        }
        (gpus, are_named || !occupied.is_empty())
    }

    pub fn meter(&self, replica: Option<usize>) -> Option<Meter> {
        let (gpus, is_attributable) = self.gpus(replica);
        self.telemetry.meter(
            &gpus.iter().map(|gpu| gpu.index).collect::<Vec<_>>(),
            is_attributable,
        )
    }

    /// Keeps a meter's samples as evidence.
    /// A power limit that did not hold ends the whole deployment.
    pub fn read_meter(
        &self,
        meter: Option<Meter>,
        writer: &AttemptWriter,
    ) -> Result<Option<Energy>> {
        let Some(metered) = meter.and_then(Meter::finish) else {
            return Ok(None);
        };
        fs_err::write(writer.path(telemetry::FILE), metered.csv)?;
        let Some(breach) = metered.breach else {
            return Ok(Some(metered.energy));
        };
        self.deployment.give_up(&breach);
        Err(Error::failed(breach))
    }

    /// The guardian puts power limits back too, but the next deployment must not inherit this
    /// one's.
    pub async fn stop(&self) -> Result<()> {
        self.deployment.stop().await;
        // Without probes, only the cells' replies have told it.
        for replica in self.deployment.replicas() {
            if let Err(error) = endpoint::learn_fingerprint(&self.campaign, &replica) {
                console::warn(error);
            }
        }

        let changed = if self.campaign.serve.power_limit_w.is_some() {
            distinct(&self.gpus)
        } else {
            Vec::new()
        };
        blocking(move || {
            for gpu in &changed {
                gpu.put_back_power_limit()?;
            }
            Ok(())
        })
        .await
    }
}

/// Where a deployment's replicas run. Each deployment has a value of its own.
#[async_trait::async_trait]
pub trait Platform: Send + Sync {
    /// Adds the replicas to the deployment, and returns what those that are up tell of themselves.
    async fn start(self: Arc<Self>, deployment: &RunningDeployment) -> Result<Vec<Json>>;

    /// Starts to meter the GPUs of all replicas, for a measurement that uses them all.
    async fn start_meter(
        &self,
        deployment: &RunningDeployment,
        clients: &[Client],
    ) -> Result<Box<dyn WholeMeter>>;

    /// Fails if this machine cannot use the platform at all.
    fn confirm_present(&self) -> Result<()> {
        Ok(())
    }

    /// Whether a replica may wait for its machine, so that nothing must wait for all of them.
    fn has_a_queue(&self) -> bool {
        false
    }

    /// Asks the queue whether it would take a replica.
    async fn confirm_accepted(&self, _root: &Path) -> Result<()> {
        Ok(())
    }

    /// A server's command line as it is run.
    fn command(&self, line: String) -> String {
        line
    }

    /// Likewise, without what names machines or people.
    fn published_command(&self, line: String) -> String {
        line
    }

    /// For a receipt: every job whose server has come up.
    fn all_jobs(&self) -> Option<Json> {
        None
    }

    /// For a receipt: the jobs behind these clients.
    fn jobs_of(&self, _clients: &[Client]) -> Option<Json> {
        None
    }

    /// The id of the job that serves a client, on a cluster.
    fn job_id_of(&self, _client: &Client) -> Option<String> {
        None
    }

    /// How a replica's machine was taken away, if one was.
    fn eviction(&self) -> Option<Error> {
        None
    }
}

#[async_trait::async_trait]
pub trait WholeMeter: Send {
    /// Keeps the samples as evidence.
    async fn read(
        self: Box<Self>,
        deployment: &RunningDeployment,
        writer: &AttemptWriter,
    ) -> Result<Option<Energy>>;
}

/// Replicas that mmbt starts here, or endpoints that it reaches from here.
pub struct ThisMachine;

#[async_trait::async_trait]
impl Platform for ThisMachine {
    async fn start(self: Arc<Self>, deployment: &RunningDeployment) -> Result<Vec<Json>> {
        let folder = &deployment.campaign.folder;
        let attempt = folder.path.join(&deployment.deployment.name);
        let told = deployment
            .start_here(|number| Some(attempt.join(format!("server-{number}.log"))))
            .await?;
        folder.append(Event::Note(Note::new(NOTE, &deployment.description()?)?))?;
        Ok(told)
    }

    async fn start_meter(
        &self,
        deployment: &RunningDeployment,
        _: &[Client],
    ) -> Result<Box<dyn WholeMeter>> {
        Ok(Box::new(deployment.meter(None)))
    }
}

#[async_trait::async_trait]
impl WholeMeter for Option<Meter> {
    async fn read(
        self: Box<Self>,
        deployment: &RunningDeployment,
        writer: &AttemptWriter,
    ) -> Result<Option<Energy>> {
        deployment.read_meter(*self, writer)
    }
}

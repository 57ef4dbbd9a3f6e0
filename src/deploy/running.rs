//! A deployment from start to stop: its servers, its GPUs, and the check that it is what is pinned.

use super::campaign::LocalCampaign;
use super::{context, runtime};
use crate::base::{Context as _, Error, Result, blocking};
use crate::cluster::Cluster;
use crate::engine::evidence::AttemptWriter;
use crate::engine::ledger::{Event, Note};
use crate::machine::gpu::{self, Gpu};
use crate::machine::journal;
use crate::machine::telemetry::{self, Meter, Telemetry};
use crate::plan::paths::locate;
use crate::plan::pins::first_difference;
use crate::results::operation::Description;
use crate::serve::client::Client;
use crate::serve::deployment::{Context, Deployment};
use crate::serve::launch::{Engine, Launch};
use crate::serve::replica::Replica;
use crate::serve::server::Managed;
use crate::serve::{hub, identity};
use crate::stages::preflight::PreflightResult;
use crate::stats::energy::Energy;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use tokio::sync::{Semaphore, SemaphorePermit};

/// The kind of ledger note that describes a deployment once it is up.
pub const NOTE: &str = "deployed";

pub struct RunningDeployment {
    pub site: Arc<LocalCampaign>,
    pub ready: Arc<PreflightResult>,
    pub deployment: Arc<Deployment>,
    /// Set where the replicas are a cluster's jobs. Their GPUs are then not this machine's.
    pub cluster: Option<Arc<Cluster>>,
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

/// Each replica's GPUs. Nothing says that an endpoint is on this machine's, unless the pipeline does.
pub fn gpus_of(site: &LocalCampaign) -> Result<Vec<Vec<Gpu>>> {
    let of_replica = |named: &Vec<String>| match named.is_empty() {
        true if site.serve.engine != Engine::Endpoint && site.serve.slurm.is_none() => {
            Ok(gpu::visible())
        }
        _ => gpu::named(named),
    };
    site.serve
        .operating()
        .replicas
        .iter()
        .map(of_replica)
        .collect()
}

/// One for each replica that mmbt starts.
fn launches(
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
        .filter(|_| serve.engine != Engine::Endpoint)
        .map(launch)
        .collect()
}

fn shown(site: &LocalCampaign, launches: &[Launch]) -> Vec<String> {
    let in_job = |line: String| {
        site.serve
            .slurm
            .iter()
            .fold(line, |line, slurm| format!("{} {line}", slurm.shown()))
    };
    launches.iter().map(Launch::shown).map(in_job).collect()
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
    shown(
        site,
        &launches(site, runtime::foreseen_program(site), weights),
    )
}

/// Without `serve.context`, llama.cpp divides the model's context among however many slots there are.
fn holding(site: Arc<LocalCampaign>, held: Option<u64>) -> Arc<LocalCampaign> {
    if held.is_none() || !site.serve.engine.loads_weights() {
        return site;
    }
    let mut site = Arc::unwrap_or_clone(site);
    site.serve.context = held;
    Arc::new(site)
}

fn cpu_name() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    Some(
        info.lines()
            .find(|line| line.starts_with("model name"))?
            .split_once(':')?
            .1
            .trim()
            .to_owned(),
    )
}

impl RunningDeployment {
    /// Starts nothing yet. `name` is the attempt that holds its logs.
    pub fn new(
        site: Arc<LocalCampaign>,
        ready: Arc<PreflightResult>,
        name: String,
        capacity: Arc<AtomicUsize>,
    ) -> Result<Arc<Self>> {
        let context = Context {
            asked: site.serve.context,
            held: context::held(&site, &ready.pins)?,
        };
        let site = holding(site, context.held);
        let gpus = gpus_of(&site)?;
        let telemetry = Telemetry::start(
            distinct(&gpus),
            site.serve.power_limit_w,
            site.serve.engine != Engine::Endpoint,
        );
        let deployment = Deployment::new(name, site.serve.slots(), gpus.len(), capacity);
        deployment.set_context(context);
        let storing = Semaphore::new(site.serve.slots() as usize * gpus.len());
        Ok(Arc::new(Self {
            cluster: site.serve.slurm.is_some().then(Arc::default),
            site,
            ready,
            deployment,
            gpus,
            occupied: Mutex::default(),
            telemetry,
            storing,
            uses_the_shell: AtomicBool::new(false),
        }))
    }

    /// Bounds the finished cells whose evidence is not yet safe, where the disk is slower than the model.
    pub async fn room_to_store(&self) -> Option<SemaphorePermit<'_>> {
        self.storing.acquire().await.ok()
    }

    fn launches(&self) -> Vec<Launch> {
        launches(
            &self.site,
            self.ready.program.clone(),
            self.ready.weights.clone(),
        )
    }

    fn inherited_variables(&self) -> Vec<String> {
        let serve = &self.site.serve;
        serve
            .operational_env
            .iter()
            .chain(&serve.api_key_env)
            .chain(&self.ready.variables)
            .cloned()
            .collect()
    }

    /// Holds each endpoint against the pins, and changes nothing on this machine.
    pub async fn confirm_endpoints(
        site: &Arc<LocalCampaign>,
        ready: &Arc<PreflightResult>,
    ) -> Result<()> {
        let live = Self::new(site.clone(), ready.clone(), String::new(), Arc::default())?;
        for (number, url) in (1..).zip(&site.serve.urls) {
            live.deployment.add(Replica::at_endpoint(
                number,
                Client::new(url, site.api_key()?)?,
            ));
        }
        for replica in live.deployment.replicas() {
            live.bring_up(replica).await?;
        }
        Ok(())
    }

    pub fn command_lines(&self) -> Vec<String> {
        shown(&self.site, &self.launches())
    }

    /// Returns what each replica tells of itself. `stop` must follow, whatever this returns.
    /// A cluster's replicas tell nothing yet, since each starts when its turn in the queue comes.
    pub async fn start(&self) -> Result<Vec<Json>> {
        if let Some((cluster, settings)) = self.cluster.as_ref().zip(self.site.serve.slurm.as_ref())
        {
            return cluster
                .add_replicas(&self.deployment, &self.site, &self.ready, settings)
                .map(|()| Vec::new());
        }
        let attempt = self.site.folder.path.join(&self.deployment.name);
        let told = self
            .start_here(|number| Some(attempt.join(format!("server-{number}.log"))))
            .await?;
        self.site
            .folder
            .append(Event::Note(Note::new(NOTE, &self.description()?)?))?;
        Ok(told)
    }

    pub async fn start_here(&self, log_of: impl Fn(usize) -> Option<PathBuf>) -> Result<Vec<Json>> {
        let (site, api_key) = (&self.site, self.site.api_key()?);
        if let Some(watts) = site.serve.power_limit_w {
            distinct(&self.gpus)
                .iter()
                .try_for_each(|gpu| gpu.hold_power_limit(watts * 1000))?;
        }
        for (number, url) in (1..).zip(&site.serve.urls) {
            self.deployment.add(Replica::at_endpoint(
                number,
                Client::new(url, api_key.clone())?,
            ));
        }
        let presence = site.needs_lease.then(journal::presence).transpose()?;
        for (number, launch) in (1..).zip(self.launches()) {
            let (api_key, log, presence) = (api_key.clone(), log_of(number), presence.clone());
            let variables = self.inherited_variables();
            let server = Managed {
                launch,
                api_key,
                variables,
                log,
                presence,
                latest: None,
            };
            self.deployment.add(Replica::hosted(number, server)?);
        }
        futures_util::future::try_join_all(
            self.deployment
                .replicas()
                .into_iter()
                .map(|it| self.bring_up(it)),
        )
        .await
    }

    pub fn description(&self) -> Result<Description> {
        let gpus = gpu::named(
            &distinct(&self.gpus)
                .into_iter()
                .map(|gpu| gpu.uuid)
                .collect::<Vec<_>>(),
        )?;
        Ok(Description {
            attempt: self.deployment.name.clone(),
            operating: self.site.serve.operating(),
            gpus,
            cpu: cpu_name(),
            cores: crate::base::processors(),
            job: None,
            cells: 0,
        })
    }

    async fn bring_up(&self, replica: Arc<Replica>) -> Result<Json> {
        match replica.start().await {
            Err(error) if self.site.serve.engine == Engine::Endpoint => {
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
        let (site, pins, client) = (&self.site, &self.ready.pins, replica.client());
        *self.occupied.lock() = self.telemetry.claim_processes(site.serve.image.is_some());
        let told = match identity::ask(&client, pins.model.name.as_deref()).await {
            Ok(told) => told,
            Err(error) if site.serve.engine == Engine::Endpoint => return Err(error),
            // A server that mmbt started need only answer `/v1/models`, with anything.
            Err(_) => return Ok(Json::Null),
        };
        if site.serve.engine == Engine::Endpoint {
            for (part, pinned, found) in [
                ("model", &pins.model.told, &told.model),
                ("runtime", &pins.runtime.told, &told.runtime),
            ] {
                told.confirm_complete(pinned)?;
                if let Some(how) = first_difference(pinned, found) {
                    return Err(
                        site.differs_from_pin(part, format_args!("at {}, {how}", client.base))
                    );
                }
            }
        }
        let record = json!({"name": told.name, "model": told.model, "runtime": told.runtime});
        replica.set_identity(told);
        self.deployment.confirm_context(replica)?;
        Ok(record)
    }

    /// The GPUs of one replica or of all, and whether the server is known to run on them.
    pub fn gpus(&self, replica: Option<usize>) -> (Vec<Gpu>, bool) {
        let (occupied, are_named) = (self.occupied.lock(), self.site.serve.names_gpus());
        let mut gpus = replica.map_or_else(
            || distinct(&self.gpus),
            |number| self.gpus[number - 1].clone(),
        );
        gpus.retain(|gpu| are_named || occupied.is_empty() || occupied.contains(&gpu.index));
        gpus.iter_mut().for_each(|gpu| {
            gpu.power_limit_w = self
                .site
                .serve
                .power_limit_w
                .map(f64::from)
                .or(gpu.power_limit_w)
        });
        (gpus, are_named || !occupied.is_empty())
    }

    pub fn meter(&self, replica: Option<usize>) -> Option<Meter> {
        let (gpus, is_attributable) = self.gpus(replica);
        self.telemetry.meter(
            &gpus.iter().map(|gpu| gpu.index).collect::<Vec<_>>(),
            is_attributable,
        )
    }

    /// Keeps a meter's samples as evidence. A power limit that did not hold ends the whole deployment.
    pub fn read_meter(
        &self,
        meter: Option<Meter>,
        draft: &AttemptWriter,
    ) -> Result<Option<Energy>> {
        let Some(metered) = meter.and_then(Meter::finish) else {
            return Ok(None);
        };
        fs_err::write(draft.path(telemetry::FILE), metered.csv)?;
        let Some(breach) = metered.breach else {
            return Ok(Some(metered.energy));
        };
        self.deployment.give_up(&breach);
        Err(Error::failed(breach))
    }

    /// The guardian puts power limits back too, but the next deployment must not inherit this one's.
    pub async fn stop(&self) -> Result<()> {
        self.deployment.stop().await;
        let changed = if self.site.serve.power_limit_w.is_some() {
            distinct(&self.gpus)
        } else {
            Vec::new()
        };
        blocking(move || {
            changed.iter().try_for_each(|gpu| {
                gpu.power_limit_w.map_or(Ok(()), |watts| {
                    gpu.hold_power_limit((watts * 1000.0).round() as u32)
                })
            })
        })
        .await
    }
}

pub fn distinct(gpus: &[Vec<Gpu>]) -> Vec<Gpu> {
    let mut all = gpus.concat();
    all.sort_by_key(|gpu| gpu.index);
    all.dedup_by_key(|gpu| gpu.index);
    all
}

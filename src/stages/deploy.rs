//! Starts the campaign's servers, or finds its endpoints, and checks that they are what is pinned.

use super::preflight::Ready;
use super::{Site, first_difference, stage};
use crate::base::{Context, Error, Result};
use crate::engine::evidence::{Draft, no_content};
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Inputs, Job, NodeId, Value, Values, Work};
use crate::plan::pins::Pins;
use crate::serve::client::Client;
use crate::serve::deployment::{Deployment, Managed, Replica};
use crate::serve::launch::{Engine, Launch};
use crate::serve::{hub, identity};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub const STAGE: Stage = stage("deploy", 1, Kind::Lease);
pub const NODE: &str = "deploy";

/// A deployment on the record. The restore node ends it, however far it got.
pub struct Taken {
    pub draft: Draft,
    pub deployment: Arc<Deployment>,
    pub circumstances: Json,
    pub failure: Option<String>,
}

pub type Lease = Arc<Mutex<Option<Taken>>>;

pub struct Deploy {
    pub site: Arc<Site>,
    pub preflight: NodeId,
    pub lease: Lease,
    pub capacity: Arc<AtomicUsize>,
}

pub fn with_endpoint_hint(error: Error) -> Error {
    let hint = error.hint.clone().unwrap_or("start the server, or correct `serve.urls`".to_owned());
    error.hint(hint)
}

fn launch_of(site: &Site, executable: Option<String>, weights: Option<String>) -> Launch {
    let serve = &site.serve;
    Launch {
        engine: serve.engine,
        program: executable.or(serve.command.clone()).unwrap_or_default(),
        model_path: weights.unwrap_or_default(),
        model_name: site.model.name.clone().unwrap_or(site.folder.name.clone()),
        context: serve.context,
        slots: serve.slots(),
        arguments: [&serve.args[..], &serve.operational_args].concat(),
        folder: site.root.clone(),
        patience: serve.startup(),
    }
}

/// The launch as far as it can be told with no weights or binary present.
pub fn foreseen_launch(site: &Site) -> Launch {
    let model = &site.model;
    let commit = site.lock.lock.lock().model.as_ref().and_then(|pinned| pinned.pin.commit.clone());
    let snapshot = model.hf.as_ref().map(|name| {
        hub::snapshot(name, commit.as_ref().or(model.revision.as_ref()).map_or("{commit}", String::as_str))
    });
    let local = model
        .prepare
        .as_ref()
        .map(|recipe| &recipe.output)
        .or(model.path.as_ref())
        .map(|path| super::locate(&site.root, path));
    let weights = local.or(snapshot.map(|folder| model.file.iter().fold(folder, |folder, file| folder.join(file))));
    let executable = (site.serve.engine == Engine::LlamaCpp).then(|| {
        super::runtime::executable(site)
            .map_or(super::runtime::typed(site).to_owned(), |path| path.display().to_string())
    });
    launch_of(site, executable, weights.map(|path| path.display().to_string()))
}

/// Asks a ready server what it serves, and holds that against the pins and the pipeline.
pub async fn confirm(site: &Site, pins: &Pins, replica: &Replica) -> Result<Json> {
    let client = replica.client();
    let told = match identity::ask(&client, pins.model.name.as_deref()).await {
        Ok(told) => told,
        Err(error) if site.serve.engine == Engine::Endpoint => return Err(error),
        // A server that mmbt started need only answer `/v1/models`, with anything.
        Err(_) => return Ok(Json::Null),
    };
    if site.serve.engine == Engine::Endpoint {
        for (part, pinned, found) in
            [("model", &pins.model.told, &told.model), ("runtime", &pins.runtime.told, &told.runtime)]
        {
            if let Some(how) = first_difference(pinned, found) {
                return Err(site.differs_from_pin(part, format_args!("at {}, {how}", client.base)));
            }
        }
    }
    if let Some((asked, given)) = site.serve.context.zip(told.context).filter(|(asked, given)| given < asked) {
        return Err(Error::failed(format!(
            "serve.context is {asked}, and the server gives each slot only {given} tokens"
        ))
        .hint("lower `serve.context`; a server gives no more than the model was trained for"));
    }
    replica.set_model(&told.name);
    *replica.context.lock() = told.context.or(site.serve.context);
    Ok(json!({"name": told.name, "model": told.model, "runtime": told.runtime}))
}

impl Deploy {
    fn add_replicas(&self, ready: &Ready, taken: &mut Taken) -> Result<()> {
        let (site, api_key) = (&self.site, self.site.api_key()?);
        for (number, url) in (1..).zip(&site.serve.urls) {
            taken.deployment.add(Replica::at_endpoint(number, Client::new(url, api_key.clone())?));
        }
        if site.serve.engine != Engine::Endpoint {
            let [executable, weights] =
                [&ready.executable, &ready.weights].map(|path| path.as_ref().map(|path| path.display().to_string()));
            let launch = launch_of(site, executable, weights);
            taken.circumstances["command"] = launch.command_line("{port}").into();
            taken
                .deployment
                .add(Replica::start(1, Managed { launch, api_key, log: taken.draft.path("server-1.log") })?);
        }
        Ok(())
    }

    async fn bring_up(&self, ready: &Ready, replica: Arc<Replica>) -> Result<Json> {
        *replica.context.lock() = self.site.serve.context;
        match replica.wait_until_ready().await {
            Err(error) if self.site.serve.engine == Engine::Endpoint => return Err(with_endpoint_hint(error)),
            other if self.site.serve.replica_count() > 1 => {
                other.context(format_args!("replica {}", replica.number))?
            }
            other => other?,
        }
        Ok(json!({"url": replica.client().base, "told": confirm(&self.site, &ready.pins, &replica).await?}))
    }
}

#[async_trait::async_trait]
impl Work for Deploy {
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(self.site.setup.inputs())
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let ready = job.values.detail::<Ready>(self.preflight)?;
        let draft = Draft::begin(&self.site.folder, NODE, &job.stamp)?;
        let deployment = Deployment::new(draft.name.clone(), self.site.serve.slots(), self.capacity.clone());
        let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let circumstances = json!({"host": host, "slots": self.site.serve.slots()});
        let mut taken = Taken { draft, deployment: deployment.clone(), circumstances, failure: None };
        let added = self.add_replicas(&ready, &mut taken);
        *self.lease.lock() = Some(taken);

        let all_up = futures_util::future::try_join_all(
            deployment.replicas().into_iter().map(|replica| self.bring_up(&ready, replica)),
        );
        let replicas = job.unless_interrupted(async { added.map(|()| all_up)?.await }).await;
        if let Some(taken) = &mut *self.lease.lock() {
            taken.circumstances["replicas"] = replicas.clone().unwrap_or_default().into();
            taken.failure = replicas.as_ref().err().and_then(|error| Some(error.message.lines().next()?.to_owned()));
        }
        replicas.map(|_| no_content().with_detail(deployment))
    }
}

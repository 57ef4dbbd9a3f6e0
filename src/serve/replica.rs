//! One of a deployment's servers, through all its restarts.

use super::client::Client;
use super::engines;
use super::facts::Identity;
use super::kind::ServerKind;
use super::reply::Reply;
use super::routes::{self, confirm_answering};
use super::traffic::Traffic;
use crate::base::{Error, Result, console};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// With no cell finished in between. One cell that kills the server cannot use them up.
const MAX_RESTARTS_IN_A_ROW: u32 = 5;

/// How long a server that mmbt did not start may be away.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(30);

/// Of those that one replica's replies have had. A hosted API may give a new one each time.
const MAX_FINGERPRINTS: usize = 20;

/// Where a server that mmbt starts runs: on this machine, or in a cluster's job.
#[async_trait::async_trait]
pub trait Host: Send + Sync {
    /// Returns once the server is ready.
    async fn start(&mut self) -> Result<Client>;

    async fn has_exited(&mut self) -> bool;

    /// To follow a message.
    fn log_tail(&self) -> String;

    /// Returns once the server's whole tree is gone.
    async fn stop(&mut self);

    /// For good. It also gives back the server's place.
    async fn release(&mut self) {
        self.stop().await;
    }

    /// How the server's place was taken from it, which is no fault of the server's.
    fn eviction(&self) -> Option<Error> {
        None
    }
}

#[derive(Clone)]
pub(super) enum Health {
    Up,
    Away,
    Lost(Error),
}

pub(super) struct State {
    pub client: Client,
    pub health: Health,
    pub busy: usize,
    pub restarts: u32,
    pub restarts_in_a_row: u32,
    /// The attempt that probed this replica last.
    pub probed_by: Option<String>,
}

/// What is known of the server that runs now.
#[derive(Default)]
struct Known {
    identity: Option<Arc<Identity>>,
    has_asked_for_loaded_context: bool,
    loaded_context: Option<u64>,
    /// Other names by which its replies have called the model.
    aliases: Vec<String>,
}

pub struct Replica {
    pub number: usize,
    pub traffic: Traffic,
    known: Mutex<Known>,
    /// Each `system_fingerprint` once, in the order of their coming.
    fingerprints: Mutex<Vec<String>>,
    /// Absent for an endpoint.
    host: Option<tokio::sync::Mutex<Box<dyn Host>>>,
    /// Held while the replica is looked into, so that one death costs one restart.
    pub(super) inspection: tokio::sync::Mutex<()>,
    /// When the last check of an endpoint's identity began. Held during a check.
    pub(super) identified_at: tokio::sync::Mutex<Option<Instant>>,
    pub(super) state: Mutex<State>,
}

impl Replica {
    fn new(number: usize, client: Client, host: Option<Box<dyn Host>>) -> Arc<Self> {
        let state = State {
            client,
            health: Health::Up,
            busy: 0,
            restarts: 0,
            restarts_in_a_row: 0,
            probed_by: None,
        };
        Arc::new(Self {
            number,
            traffic: Traffic::default(),
            known: Mutex::default(),
            fingerprints: Mutex::default(),
            host: host.map(Into::into),
            inspection: ().into(),
            identified_at: None.into(),
            state: state.into(),
        })
    }

    pub fn at_endpoint(number: usize, client: Client) -> Arc<Self> {
        Self::new(number, client, None)
    }

    /// It has no address until it is started.
    pub fn hosted(number: usize, host: impl Host + 'static) -> Result<Arc<Self>> {
        Ok(Self::new(
            number,
            Client::new("http://127.0.0.1:0/v1", None)?,
            Some(Box::new(host)),
        ))
    }

    pub fn client(&self) -> Client {
        self.state.lock().client.clone()
    }

    pub fn is_endpoint(&self) -> bool {
        self.host.is_none()
    }

    pub fn identity(&self) -> Option<Arc<Identity>> {
        self.known.lock().identity.clone()
    }

    /// It forgets all else that it had learnt of the server.
    pub fn set_identity(&self, identity: Identity) {
        let mut client = self.client();
        client.model.clone_from(&identity.name);
        client.kind = identity.kind;
        self.state.lock().client = client;

        *self.known.lock() = Known {
            identity: Some(identity.into()),
            ..Known::default()
        };
    }

    /// Per slot, as the server tells it.
    pub fn context(&self) -> Option<u64> {
        let known = self.known.lock();
        known
            .identity
            .as_ref()
            .and_then(|identity| identity.context)
            .or(known.loaded_context)
    }

    /// Ollama and LM Studio may drop part of a prompt that is too long, and not say so.
    pub fn cuts_prompts(&self) -> bool {
        self.known.lock().loaded_context.is_some()
    }

    pub fn loads_on_demand(&self) -> bool {
        self.identity().is_some_and(|told| told.loads_on_demand)
    }

    /// For after a reply, when a server that loads its model on demand has done so.
    pub async fn learn_context(&self) -> Result<()> {
        let Some(before) = self.identity().filter(|told| told.loads_on_demand) else {
            return Ok(());
        };
        if self.context().is_some() || self.known.lock().has_asked_for_loaded_context {
            return Ok(());
        }

        let now = engines::ask(&self.client(), Some(&before.name)).await?;
        if !now.loads_on_demand
            && let Some(failure) = now.unanswered
        {
            return Err(failure);
        }
        self.note_context_in(&now);
        self.known.lock().has_asked_for_loaded_context = true;
        Ok(())
    }

    /// `now` was told after a reply. Before one, the context may be that of another client's load.
    pub(super) fn note_context_in(&self, now: &Identity) {
        if !now.loads_on_demand {
            return;
        }
        let mut known = self.known.lock();
        known.loaded_context = now
            .loaded_context
            .or(now.context)
            .or(known.loaded_context)
            .or(now.configured_context);
    }

    pub fn fingerprints(&self) -> Vec<String> {
        self.fingerprints.lock().clone()
    }

    /// That of the campaign's earlier cells.
    pub fn expect_fingerprint(&self, fingerprint: String) {
        let mut fingerprints = self.fingerprints.lock();
        if fingerprints.is_empty() {
            fingerprints.push(fingerprint);
        }
    }

    pub fn note_fingerprint(&self, reply: &Reply) {
        let new = &reply.system_fingerprint;
        let mut seen = self.fingerprints.lock();
        if new.is_empty() || seen.contains(new) || seen.len() >= MAX_FINGERPRINTS {
            return;
        }
        seen.push(new.clone());

        // A change in any other kind of server stops the campaign.
        if let [first, _] = &seen[..]
            && self.client().kind == ServerKind::Other
        {
            console::warn(format_args!(
                "the server's system_fingerprint went from {first} to {new}, so its backend may \
                 have changed; each reply's is on the record"
            ));
        }
    }

    /// An endpoint need not have a list of models.
    pub(super) async fn answers(&self) -> bool {
        confirm_answering(&self.client()).await.is_ok()
    }

    pub fn is_known_alias(&self, name: &str) -> bool {
        self.known.lock().aliases.iter().any(|alias| alias == name)
    }

    pub fn add_alias(&self, name: &str) {
        self.known.lock().aliases.push(name.to_owned());
    }

    pub fn set_probed_by(&self, attempt: &str) {
        self.state.lock().probed_by = Some(attempt.to_owned());
    }

    pub fn restarts(&self) -> u32 {
        self.state.lock().restarts
    }

    /// Returns once it is ready. A server that runs already is restarted cold, which counts as no
    /// failure.
    pub async fn start(&self) -> Result<()> {
        let Some(host) = &self.host else {
            return routes::models(&self.client()).await.map(drop);
        };
        let mut host = host.lock().await;
        host.stop().await;
        let client = host.start().await?;
        self.state.lock().client = client;
        Ok(())
    }

    pub async fn stop(&self) {
        if let Some(host) = &self.host {
            host.lock().await.stop().await;
        }
    }

    pub(super) async fn release(&self) {
        if let Some(host) = &self.host {
            host.lock().await.release().await;
        }
    }

    pub async fn has_exited(&self) -> bool {
        let Some(host) = &self.host else { return false };
        host.lock().await.has_exited().await
    }

    pub async fn log_tail(&self) -> String {
        let Some(host) = &self.host else {
            return String::new();
        };
        host.lock().await.log_tail()
    }

    pub async fn eviction(&self) -> Option<Error> {
        self.host.as_ref()?.lock().await.eviction()
    }

    pub(super) fn has_restarts_left(&self) -> bool {
        self.state.lock().restarts_in_a_row < MAX_RESTARTS_IN_A_ROW
    }

    fn count_restart(&self) {
        let mut state = self.state.lock();
        state.restarts += 1;
        state.restarts_in_a_row += 1;
    }

    /// After a failure: starts it again, or waits for it if it is an endpoint.
    pub(super) async fn bring_back(&self) -> Result<()> {
        self.stop().await;
        let why = match self.eviction().await {
            Some(eviction) => format!(": {eviction}"),
            None => self.log_tail().await,
        };
        if !self.has_restarts_left() {
            return Err(Error::failed(format!(
                "it failed again after {MAX_RESTARTS_IN_A_ROW} recoveries{why}"
            )));
        }

        self.count_restart();
        if self.is_endpoint() {
            return wait_for_endpoint(&self.client()).await;
        }
        console::warn(format_args!(
            "replica {} failed, and is started again{why}",
            self.number
        ));
        self.start().await
    }
}

async fn wait_for_endpoint(client: &Client) -> Result<()> {
    console::warn(format_args!(
        "{} fails; waiting up to {} s for it",
        client.base,
        ENDPOINT_PATIENCE.as_secs()
    ));
    let began = Instant::now();
    loop {
        match confirm_answering(client).await {
            Err(_) if began.elapsed() < ENDPOINT_PATIENCE => {
                tokio::time::sleep(Duration::from_millis(500)).await
            }
            answer => return answer,
        }
    }
}

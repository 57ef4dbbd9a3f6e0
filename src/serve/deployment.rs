//! The servers of one campaign while they run: who gets which slot, and what happens when one dies.

use super::client::Client;
pub use super::server::Managed;
use super::server::Server;
use crate::base::{Error, Result, console};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// Per replica, with no cell finished in between. One cell that kills the server cannot use them up.
const MAX_RESTARTS_IN_A_ROW: u32 = 5;

/// How long a server that mmbt did not start may be away.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
enum Health {
    Up,
    Mending,
    Lost(String),
}

struct State {
    client: Client,
    health: Health,
    busy: usize,
    restarts: u32,
    restarts_in_a_row: u32,
    /// The attempt that probed this replica last.
    probed_by: Option<String>,
}

pub struct Replica {
    pub number: usize,
    /// Per slot, as the server tells it.
    pub context: Mutex<Option<u64>>,
    managed: Option<Managed>,
    /// Held while the replica is looked into, so that one death costs one restart.
    server: tokio::sync::Mutex<Option<Server>>,
    state: Mutex<State>,
}

impl Replica {
    fn new(number: usize, client: Client, managed: Option<Managed>, server: Option<Server>) -> Arc<Self> {
        let state = Mutex::new(State {
            client,
            health: Health::Up,
            busy: 0,
            restarts: 0,
            restarts_in_a_row: 0,
            probed_by: None,
        });
        Arc::new(Self { number, context: Mutex::default(), managed, server: server.into(), state })
    }

    pub fn at_endpoint(number: usize, client: Client) -> Arc<Self> {
        Self::new(number, client, None, None)
    }

    pub fn start(number: usize, managed: Managed) -> Result<Arc<Self>> {
        let server = Server::start(&managed)?;
        Ok(Self::new(number, server.client.clone(), Some(managed), Some(server)))
    }

    pub fn client(&self) -> Client {
        self.state.lock().client.clone()
    }

    pub fn set_model(&self, name: &str) {
        name.clone_into(&mut self.state.lock().client.model);
    }

    pub fn set_probed_by(&self, attempt: &str) {
        self.state.lock().probed_by = Some(attempt.to_owned());
    }

    pub fn restarts(&self) -> u32 {
        self.state.lock().restarts
    }

    pub async fn wait_until_ready(&self) -> Result<()> {
        match (&mut *self.server.lock().await, &self.managed) {
            (Some(server), Some(managed)) => server.wait_until_ready(managed.launch.patience).await,
            _ => self.client().models().await.map(drop),
        }
    }

    async fn start_again(&self, managed: &Managed, server: &mut Option<Server>) -> Result<()> {
        let new = server.insert(Server::start(managed)?);
        self.state.lock().client = new.client.clone();
        new.wait_until_ready(managed.launch.patience).await
    }

    /// A cold restart on purpose, which counts as no failure.
    pub async fn restart(&self) -> Result<()> {
        let (Some(managed), mut server) = (&self.managed, self.server.lock().await) else { return Ok(()) };
        if let Some(old) = &mut *server {
            old.stop().await;
        }
        self.start_again(managed, &mut server).await
    }

    pub async fn has_exited(&self) -> bool {
        self.server.lock().await.as_mut().is_some_and(Server::has_exited)
    }

    pub async fn log_tail(&self) -> String {
        self.server.lock().await.as_ref().map(Server::log_tail).unwrap_or_default()
    }
}

/// Proves that a replica serves what is pinned, and serves it properly.
#[async_trait::async_trait]
pub trait Qualify: Send + Sync {
    async fn qualify(&self, replica: &Arc<Replica>) -> Result<()>;
}

pub struct Deployment {
    /// Its attempt's folder.
    pub name: String,
    replicas: Mutex<Vec<Arc<Replica>>>,
    slots: usize,
    changed: Notify,
    /// The slots of the replicas that are not lost. The scheduler starts no more cells than this.
    capacity: Arc<AtomicUsize>,
}

/// One slot of one replica, until it is dropped.
pub struct Slot {
    deployment: Arc<Deployment>,
    pub replica: Arc<Replica>,
    pub client: Client,
    pub probed_by: Option<String>,
    restarts: u32,
}

impl Slot {
    pub fn finished_a_cell(self) {
        self.replica.state.lock().restarts_in_a_row = 0;
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.replica.state.lock().busy -= 1;
        self.deployment.changed.notify_waiters();
    }
}

impl Deployment {
    pub fn new(name: String, slots: u32, replicas: usize, capacity: Arc<AtomicUsize>) -> Arc<Self> {
        capacity.store(slots as usize * replicas, Ordering::Relaxed);
        Arc::new(Self { name, replicas: Mutex::default(), slots: slots as usize, changed: Notify::new(), capacity })
    }

    pub fn add(&self, replica: Arc<Replica>) {
        self.replicas.lock().push(replica);
    }

    pub fn replicas(&self) -> Vec<Arc<Replica>> {
        self.replicas.lock().clone()
    }

    /// Waits for a slot on the least busy replica. Fails once every replica is lost.
    /// The replica numbered `shunned` is used only if no other is left.
    pub async fn slot(self: &Arc<Self>, shunned: Option<usize>) -> Result<Slot> {
        loop {
            let changed = self.changed.notified();
            if let Some(slot) = self.free_slot(shunned)? {
                return Ok(slot);
            }
            changed.await;
        }
    }

    fn free_slot(self: &Arc<Self>, shunned: Option<usize>) -> Result<Option<Slot>> {
        let replicas = self.replicas.lock();
        let mut states: Vec<_> = replicas.iter().map(|replica| (replica, replica.state.lock())).collect();
        if let Some(Health::Lost(why)) = states.first().map(|(_, state)| &state.health)
            && states.iter().all(|(_, state)| matches!(state.health, Health::Lost(_)))
        {
            return Err(Error::failed(format!("no server is left: {why}"))
                .hint("finished cells are kept; build again to go on"));
        }
        states.retain(|(_, state)| !matches!(state.health, Health::Lost(_)));
        if states.len() > 1 {
            states.retain(|(replica, _)| Some(replica.number) != shunned);
        }
        let free = states.iter_mut().filter(|(_, state)| state.health == Health::Up && state.busy < self.slots);
        Ok(free.min_by_key(|(_, state)| state.busy).map(|(replica, state)| {
            state.busy += 1;
            let (client, probed_by) = (state.client.clone(), state.probed_by.clone());
            Slot { deployment: self.clone(), replica: Arc::clone(replica), client, probed_by, restarts: state.restarts }
        }))
    }

    fn set_health(&self, replica: &Replica, health: Health) {
        if matches!(replica.state.lock().health, Health::Lost(_)) {
            return;
        }
        if matches!(health, Health::Lost(_)) && self.capacity.load(Ordering::Relaxed) > self.slots {
            self.capacity.fetch_sub(self.slots, Ordering::Relaxed);
        }
        replica.state.lock().health = health;
        self.changed.notify_waiters();
    }

    /// No cell starts from now on.
    pub fn give_up(&self, why: &str) {
        self.replicas().iter().for_each(|replica| self.set_health(replica, Health::Lost(why.to_owned())));
    }

    /// For a measurement that needs every replica.
    pub fn all_clients(&self) -> Result<Vec<Client>> {
        let client_of = |replica: &Arc<Replica>| match &*replica.state.lock() {
            State { health: Health::Lost(why), .. } => {
                Err(Error::failed(format!("replica {} is lost: {why}", replica.number)))
            }
            state => Ok(state.client.clone()),
        };
        self.replicas().iter().map(client_of).collect()
    }

    pub async fn mend_all(&self, qualify: &dyn Qualify) {
        for replica in self.replicas() {
            self.mend_replica(replica.clone(), replica.restarts(), false, qualify).await;
        }
    }

    /// Looks into a slot's replica after a fault, and restarts it or waits for it if it is gone.
    /// `is_stuck` says that it fails even simple requests, whatever its health check says.
    pub async fn mend(&self, slot: Slot, is_stuck: bool, qualify: &dyn Qualify) {
        self.mend_replica(slot.replica.clone(), slot.restarts, is_stuck, qualify).await;
    }

    async fn mend_replica(&self, replica: Arc<Replica>, restarts_seen: u32, is_stuck: bool, qualify: &dyn Qualify) {
        let mut server = replica.server.lock().await;
        if replica.restarts() != restarts_seen || replica.state.lock().health != Health::Up {
            return;
        }
        let has_exited = server.as_mut().is_some_and(Server::has_exited);
        if !has_exited && !is_stuck && replica.client().models().await.is_ok() {
            return;
        }
        self.set_health(&replica, Health::Mending);
        let back = self.bring_back(&replica, &mut server).await;
        drop(server);
        let qualified = match back {
            Ok(()) => qualify.qualify(&replica).await,
            Err(error) => Err(error),
        };
        match qualified {
            Ok(()) => self.set_health(&replica, Health::Up),
            Err(error) => {
                console::warn(format_args!("replica {} is given up: {error}", replica.number));
                self.set_health(&replica, Health::Lost(error.first_line()));
            }
        }
    }

    async fn bring_back(&self, replica: &Replica, server: &mut Option<Server>) -> Result<()> {
        if let Some(old) = server {
            old.stop().await;
        }
        let tail = server.as_ref().map(Server::log_tail).unwrap_or_default();
        {
            let mut state = replica.state.lock();
            if state.restarts_in_a_row >= MAX_RESTARTS_IN_A_ROW {
                return Err(Error::failed(format!("it failed again after {MAX_RESTARTS_IN_A_ROW} recoveries{tail}")));
            }
            state.restarts += 1;
            state.restarts_in_a_row += 1;
        }
        let Some(managed) = &replica.managed else { return wait_for_endpoint(&replica.client()).await };
        console::warn(format_args!("replica {} failed, and is started again{tail}", replica.number));
        replica.start_again(managed, server).await
    }

    pub async fn stop(&self) {
        let stop = |replica: Arc<Replica>| async move {
            if let Some(server) = &mut *replica.server.lock().await {
                server.stop().await;
            }
        };
        futures_util::future::join_all(self.replicas().into_iter().map(stop)).await;
    }
}

async fn wait_for_endpoint(client: &Client) -> Result<()> {
    console::warn(format_args!("{} fails; waiting up to {} s for it", client.base, ENDPOINT_PATIENCE.as_secs()));
    let began = Instant::now();
    loop {
        match client.models().await {
            Err(_) if began.elapsed() < ENDPOINT_PATIENCE => tokio::time::sleep(Duration::from_millis(500)).await,
            answer => return answer.map(drop),
        }
    }
}

//! The servers of one campaign while they run: who gets which slot, and what happens when one dies.

use super::client::Client;
use super::identity::is_same_name;
use super::kind::ServerKind;
use super::replica::{Health, Replica};
use super::reply::Reply;
use crate::base::{Error, Result, console, unless_interrupted};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Proves that a replica serves what is pinned, and serves it properly.
#[async_trait::async_trait]
pub trait ProbeReplica: Send + Sync {
    /// `is_first` says that the replica has not served yet.
    async fn probe_replica(&self, replica: &Arc<Replica>, is_first: bool) -> Result<()>;
}

/// The context of each slot.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// `serve.context`, which is the least that a server may give.
    pub asked: Option<u64>,
    /// What the campaign's other cells had, which every server must give exactly.
    pub held: Option<u64>,
}

pub struct Deployment {
    /// Its attempt's folder.
    pub name: String,
    replicas: Mutex<Vec<Arc<Replica>>>,
    slots: usize,
    context: Mutex<Context>,
    changed: Notify,
    /// The slots of the replicas that are not lost. The scheduler starts no more cells than this.
    capacity: Arc<AtomicUsize>,
    /// Where replicas may wait in a queue for days, they are brought up here, and nothing waits for
    /// just one.
    background: Mutex<Option<JoinSet<()>>>,
    pub stopping: CancellationToken,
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
    /// As the server tells it, or else as the pipeline does.
    pub fn context(&self) -> Option<u64> {
        self.replica
            .context()
            .or(self.deployment.context.lock().asked)
    }

    pub async fn learn_context(&self) -> Result<()> {
        self.replica.learn_context().await?;
        self.deployment.confirm_context(&self.replica)
    }

    /// Whether the process that this slot was given on is gone.
    pub async fn has_lost_its_server(&self) -> bool {
        !self.replica.is_endpoint()
            && (self.replica.has_exited().await || self.replica.restarts() != self.restarts)
    }

    /// The name that a reply gave the model, if an endpoint was asked for another.
    pub fn other_name_in(&self, reply: &Reply) -> Option<String> {
        let is_other = !reply.model.is_empty() && !is_same_name(&reply.model, &self.client.model);
        if !is_other || !self.replica.is_endpoint() {
            return None;
        }
        Some(crate::base::text::shorten(&reply.model, 200))
    }

    /// No cell starts from now on, on any replica.
    pub fn stop_campaign(&self, why: &Error) {
        self.deployment.give_up(&why.message);
    }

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
        Arc::new(Self {
            name,
            replicas: Mutex::default(),
            slots: slots as usize,
            context: Mutex::default(),
            changed: Notify::new(),
            capacity,
            background: Mutex::default(),
            stopping: CancellationToken::new(),
        })
    }

    pub fn set_context(&self, context: Context) {
        *self.context.lock() = context;
    }

    /// Fails if a server gives less than was asked, or other than the campaign's cells have had.
    pub fn confirm_context(&self, replica: &Replica) -> Result<()> {
        let Some(given) = replica.context() else {
            return Ok(());
        };

        let mut context = self.context.lock();
        if let Some(held) = context.held.filter(|held| *held != given) {
            let error = Error::setup(format!(
                "the server gives each slot {given} tokens, and this campaign's other cells \
                 had {held}"
            ));
            return Err(error.hint(format!(
                "make it give {held} again, or set `serve.context: {given}`, which measures \
                 every cell again"
            )));
        }
        if let Some(asked) = context.asked.filter(|asked| given < *asked) {
            let error = Error::setup(format!(
                "serve.context is {asked}, and the server gives each slot only {given} tokens"
            ));
            return Err(error.hint(match replica.client().kind {
                ServerKind::LmStudio => {
                    "load the model with a larger context, or lower `serve.context`"
                }
                ServerKind::Ollama | ServerKind::Other if replica.cuts_prompts() => {
                    "raise Ollama's context with OLLAMA_CONTEXT_LENGTH or the Modelfile's \
                     `num_ctx`, or lower `serve.context`"
                }
                _ => "lower `serve.context`; a server gives no more than the model was trained for",
            }));
        }

        context.held = Some(given);
        Ok(())
    }

    pub fn add(&self, replica: Arc<Replica>) {
        self.replicas.lock().push(replica);
    }

    pub fn replicas(&self) -> Vec<Arc<Replica>> {
        self.replicas.lock().clone()
    }

    fn healths(&self) -> Vec<Health> {
        self.replicas()
            .iter()
            .map(|replica| replica.state.lock().health.clone())
            .collect()
    }

    /// The first replica's fault, once all are lost.
    fn loss(&self) -> Option<Error> {
        let mut first = None;
        for health in self.healths() {
            let Health::Lost(why) = health else {
                return None;
            };
            first.get_or_insert(why);
        }
        first
    }

    /// Asks `found` again after each change, until it has an answer.
    async fn wait_for<T>(&self, found: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = found() {
                return found;
            }
            changed.await;
        }
    }

    /// Starts and probes each replica at its own pace. Returns when the first is up.
    pub async fn admit_all(self: &Arc<Self>, prober: Arc<dyn ProbeReplica>) -> Result<()> {
        *self.background.lock() = Some(JoinSet::new());
        for replica in self.replicas() {
            self.set_health(&replica, Health::Away);
        }
        for replica in self.replicas() {
            self.bring_up(replica, prober.clone(), true).await;
        }

        self.wait_for(|| self.admission()).await
    }

    /// Undecided until a replica is up or all are lost.
    fn admission(&self) -> Option<Result<()>> {
        if let Some(why) = self.loss() {
            return Some(Err(why));
        }
        let is_any_up = self
            .healths()
            .iter()
            .any(|health| matches!(health, Health::Up));
        if is_any_up { Some(Ok(())) } else { None }
    }

    /// Waits for a slot on the least busy replica. Fails once every replica is lost.
    /// The replica numbered `avoid` is used only if no other is left.
    pub async fn slot(self: &Arc<Self>, avoid: Option<usize>) -> Result<Slot> {
        self.wait_for(|| {
            if let Some(slot) = self.free_slot(avoid) {
                return Some(Ok(slot));
            }
            let why = self.loss()?;
            let error = Error::failed(format!("no server is left: {}", why.first_line()));
            Some(Err(
                error.hint("finished cells are kept; build again to go on")
            ))
        })
        .await
    }

    fn free_slot(self: &Arc<Self>, avoid: Option<usize>) -> Option<Slot> {
        let is_queued = self.background.lock().is_some();
        let replicas = self.replicas.lock();
        let mut states: Vec<_> = replicas
            .iter()
            .map(|replica| (replica, replica.state.lock()))
            .collect();
        states.retain(|(_, state)| match state.health {
            Health::Up => true,
            Health::Away => !is_queued,
            Health::Lost(_) => false,
        });
        if states.len() > 1 {
            states.retain(|(replica, _)| Some(replica.number) != avoid);
        }

        let free = states
            .iter_mut()
            .filter(|(_, state)| matches!(state.health, Health::Up) && state.busy < self.slots);
        let (replica, state) = free.min_by_key(|(_, state)| state.busy)?;
        state.busy += 1;
        Some(Slot {
            deployment: self.clone(),
            replica: Arc::clone(replica),
            client: state.client.clone(),
            probed_by: state.probed_by.clone(),
            restarts: state.restarts,
        })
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
        for replica in self.replicas() {
            self.set_health(&replica, Health::Lost(Error::failed(why)));
        }
    }

    /// For a measurement that needs every replica. It waits for those that are away.
    pub async fn all_clients(&self) -> Result<Vec<Client>> {
        let away = self
            .healths()
            .iter()
            .filter(|health| matches!(health, Health::Away))
            .count();
        if away > 0 {
            let away = crate::base::text::count(away, "more replica");
            console::say(format_args!(
                "speed is measured on all replicas at once, so everything waits for {away}"
            ));
        }

        self.wait_for(|| self.clients_if_all_up().transpose()).await
    }

    /// Fails if any replica is lost, even while another is away.
    fn clients_if_all_up(&self) -> Result<Option<Vec<Client>>> {
        let mut clients = Vec::new();
        let mut is_any_away = false;
        for replica in self.replicas() {
            let state = replica.state.lock();
            match &state.health {
                Health::Up => clients.push(state.client.clone()),
                Health::Away => is_any_away = true,
                Health::Lost(why) => {
                    return Err(Error::failed(format!(
                        "replica {} is lost: {}",
                        replica.number,
                        why.first_line()
                    )));
                }
            }
        }
        Ok(if is_any_away { None } else { Some(clients) })
    }

    pub async fn recover_all(self: &Arc<Self>, prober: Arc<dyn ProbeReplica>) {
        for replica in self.replicas() {
            self.recover_replica(replica.clone(), replica.restarts(), false, prober.clone())
                .await;
        }
    }

    /// Looks into a slot's replica after a fault, and restarts it or waits for it if it is gone.
    /// `is_stuck` says that it fails even simple requests, whatever its health check says.
    pub async fn recover(
        self: &Arc<Self>,
        slot: Slot,
        is_stuck: bool,
        prober: Arc<dyn ProbeReplica>,
    ) {
        self.recover_replica(slot.replica.clone(), slot.restarts, is_stuck, prober)
            .await;
    }

    async fn recover_replica(
        self: &Arc<Self>,
        replica: Arc<Replica>,
        restarts_seen: u32,
        is_stuck: bool,
        prober: Arc<dyn ProbeReplica>,
    ) {
        let inspection = replica.inspection.lock().await;
        if replica.restarts() != restarts_seen || !matches!(replica.state.lock().health, Health::Up)
        {
            return;
        }
        if !is_stuck && !replica.has_exited().await && replica.answers().await {
            return;
        }

        self.set_health(&replica, Health::Away);
        drop(inspection);
        self.bring_up(replica, prober, false).await;
    }

    /// Ends with the replica up or lost, at once or in the background.
    async fn bring_up(
        self: &Arc<Self>,
        replica: Arc<Replica>,
        prober: Arc<dyn ProbeReplica>,
        is_first: bool,
    ) {
        let deployment = self.clone();
        let work = async move {
            deployment
                .start_or_give_up(&replica, &*prober, is_first)
                .await
        };
        if let Some(background) = &mut *self.background.lock() {
            background.spawn(work);
            return;
        }
        work.await;
    }

    async fn start_or_give_up(
        &self,
        replica: &Arc<Replica>,
        prober: &dyn ProbeReplica,
        is_first: bool,
    ) {
        let Err(error) = self.start_and_probe(replica, prober, is_first).await else {
            self.set_health(replica, Health::Up);
            return;
        };

        self.set_health(replica, Health::Lost(error.clone()));
        // If no replica comes up at all, `admit_all` fails and says why.
        let is_told_elsewhere = error.is_interrupt() || (is_first && self.loss().is_some());
        if !is_told_elsewhere {
            console::warn(format_args!(
                "replica {} is given up: {error}",
                replica.number
            ));
        }
        replica.release().await;
    }

    async fn start_and_probe(
        &self,
        replica: &Arc<Replica>,
        prober: &dyn ProbeReplica,
        is_first: bool,
    ) -> Result<()> {
        let mut has_failed = !is_first;
        loop {
            let start = async {
                if has_failed {
                    replica.bring_back().await
                } else {
                    replica.start().await
                }
            };
            let outcome = match unless_interrupted(&self.stopping, start).await? {
                Ok(()) => prober.probe_replica(replica, is_first).await,
                failure => failure,
            };

            has_failed = outcome.as_ref().is_err_and(|error| !error.is_interrupt());
            let is_worth_again =
                has_failed && replica.has_restarts_left() && replica.eviction().await.is_some();
            if !is_worth_again {
                return outcome;
            }
        }
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        let background = self.background.lock().as_mut().map(std::mem::take);
        background.unwrap_or_default().join_all().await;
        futures_util::future::join_all(self.replicas().iter().map(|replica| replica.release()))
            .await;
    }
}

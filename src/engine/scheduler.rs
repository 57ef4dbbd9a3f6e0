//! One pass over the graph: finds what is stale and, unless it only plans, makes it.
//!
//! A node is looked at once its keyed inputs have resolved. Only if it is stale are its order-only
//! inputs asked for, and that is how a lease comes to be taken only when a measurement needs it.

use super::graph::{Edge, When};
use super::outcome::{Observer, Outcome, Outcomes, Status};
use super::{Graph, Job, Kind, NodeId, Recall, Stamp, Value, Values, Work};
use crate::base::{Error, Result};
use petgraph::visit::EdgeRef;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Build,
    /// Fails where it would have to measure.
    NoMeasure,
    Plan,
    /// Plans, and keeps every node's inputs.
    Explain,
}

#[derive(Clone, Default)]
pub struct Control {
    pub mode: Mode,
    /// Abandons the work in hand. Leases are still given back.
    pub cancel: CancellationToken,
    /// Lets the measurements in flight finish, and leaves the others for later.
    pub drain: CancellationToken,
}

/// How many nodes are looked at together, and from how many on the processors share them.
const MAX_WAVE: usize = 1024;
const MIN_SHARED_WAVE: usize = 64;
const DRAINED: &str = "the build was asked to stop";

pub async fn run(
    graph: &Graph,
    targets: &[NodeId],
    control: &Control,
    observer: &mut dyn Observer,
) -> Outcomes {
    let (leavers, mut leaving) = unbounded_channel();
    let mut pass = Pass::new(graph, targets, control, observer, leavers);
    loop {
        pass.settle();
        if pass.dispatch() {
            continue;
        }
        tokio::select! {
            biased;
            Some(node) = leaving.recv() => pass.leave_pool(node),
            joined = pass.running.join_next_with_id() => match joined {
                Some(Ok((task, made))) => pass.complete(task, made),
                Some(Err(panic)) => pass.complete(panic.id(), Err(panic.into())),
                None => break,
            },
        }
    }
    Outcomes {
        by_node: pass.states.into_iter().map(|state| state.outcome).collect(),
        values: pass.values,
    }
}

fn stamp(graph: &Graph, values: &Values, id: NodeId) -> Result<Stamp> {
    let node = graph.node(id);
    let mut inputs = node.work.inputs(values)?;
    for (source, edge) in graph.sources(id) {
        match (edge, values.get(source)) {
            (Edge::Keyed(Some(name)), Some(value)) => inputs.insert(name, value.digest),
            (Edge::Keyed(None), Some(value)) => {
                let name = value.file.as_deref().unwrap_or(&graph.node(source).id);
                inputs.insert(name.to_owned(), value.digest);
            }
            _ => {}
        }
    }
    Ok(node.stage.stamp(inputs))
}

/// What the search for a node's result found.
struct Recalled {
    recall: Recall,
    /// Kept only to explain it.
    stamp: Option<Box<Stamp>>,
}

fn recall(graph: &Graph, values: &Values, mode: Mode, id: NodeId) -> Result<Recalled> {
    let stamp = stamp(graph, values, id)?;
    let recall = graph.node(id).work.recall(&stamp, values)?;
    let stamp = match mode {
        Mode::Explain => Some(Box::new(stamp)),
        _ => None,
    };
    Ok(Recalled { recall, stamp })
}

/// What is only made for others is abandoned by a drain, since none of them would start.
async fn make(work: Arc<dyn Work>, job: Job, abandon: Option<CancellationToken>) -> Result<Value> {
    let cancel = job.cancel.clone();
    let abandon = abandon.unwrap_or_default();
    let mut making = work.make(job);
    if let Some(made) = abandon.run_until_cancelled(&mut making).await {
        return made;
    }
    cancel.cancel();
    making.await
}

/// There is one for each node, so it is kept small.
#[derive(Default)]
struct State {
    /// Whether the targets involve this node at all.
    wanted: bool,
    /// Keyed and after sources that have not ended.
    unresolved: u32,
    /// Dependents that have not ended, and so might still ask for this node.
    users: u32,
    asked_for: bool,
    examined: bool,
    started: bool,
    left_pool: bool,
    /// Why it is stale, from when that is known until it ends.
    stale: Option<Box<str>>,
    outcome: Option<Outcome>,
}

#[derive(Default)]
struct Pool {
    used: usize,
    queue: BinaryHeap<Reverse<(u64, NodeId)>>,
}

struct Pass<'a> {
    graph: &'a Graph,
    control: &'a Control,
    observer: &'a mut dyn Observer,
    states: Vec<State>,
    values: Values,
    /// The stale nodes that wait for a node by an order-only edge.
    waiters: HashMap<NodeId, Vec<NodeId>>,
    /// Nodes whose situation has changed.
    agenda: VecDeque<NodeId>,
    /// The last one is for nodes that name no pool, and has no limit.
    pools: Vec<Pool>,
    running: JoinSet<Result<Value>>,
    tasks: HashMap<tokio::task::Id, NodeId>,
    leavers: UnboundedSender<NodeId>,
}

impl<'a> Pass<'a> {
    fn new(
        graph: &'a Graph,
        targets: &[NodeId],
        control: &'a Control,
        observer: &'a mut dyn Observer,
        leavers: UnboundedSender<NodeId>,
    ) -> Self {
        let mut states: Vec<_> = graph
            .closure(targets)
            .into_iter()
            .map(|wanted| State {
                wanted,
                ..State::default()
            })
            .collect();
        for edge in graph.nodes.edge_references() {
            let source = edge.source().index();
            let target = edge.target().index();
            if states[source].wanted && states[target].wanted {
                match graph.edge(edge) {
                    Edge::OrderOnly => states[source].users += 1,
                    _ => states[target].unresolved += 1,
                }
            }
        }
        for target in targets {
            states[target.index()].asked_for = true;
        }

        Self {
            agenda: graph
                .ids()
                .filter(|node| states[node.index()].wanted)
                .collect(),
            values: Values::new(states.len()),
            pools: (0..=graph.pools.len()).map(|_| Pool::default()).collect(),
            waiters: HashMap::new(),
            running: JoinSet::new(),
            tasks: HashMap::new(),
            leavers,
            graph,
            control,
            observer,
            states,
        }
    }

    fn only_plans(&self) -> bool {
        matches!(self.control.mode, Mode::Plan | Mode::Explain)
    }

    fn status(&self, node: NodeId) -> Option<Status> {
        self.states[node.index()]
            .outcome
            .as_ref()
            .map(|outcome| outcome.status)
    }

    fn settle(&mut self) {
        while !self.agenda.is_empty() {
            let wave = self.next_wave();
            let graph = self.graph;
            let values = &self.values;
            let mode = self.control.mode;
            let look_up = |id: &NodeId| recall(graph, values, mode, *id);
            let recalled: Vec<_> = if wave.len() < MIN_SHARED_WAVE {
                wave.iter().map(look_up).collect()
            } else {
                wave.par_iter().map(look_up).collect()
            };

            for (id, recalled) in wave.into_iter().zip(recalled) {
                self.conclude(id, recalled);
            }
        }
    }

    /// Nodes whose results are to be looked for. None of them waits for another.
    fn next_wave(&mut self) -> Vec<NodeId> {
        let mut wave = Vec::new();
        while wave.len() < MAX_WAVE
            && let Some(node) = self.agenda.pop_front()
        {
            let state = &mut self.states[node.index()];
            if state.examined || state.unresolved > 0 {
                continue;
            }
            let on_demand = self.graph.node(node).when == When::Needed;
            if !on_demand || state.asked_for {
                state.examined = true;
                if !self.decide_by_sources(node) {
                    wave.push(node);
                }
            } else if state.users == 0 {
                state.examined = true;
                self.end(node, Outcome::new(Status::Fresh, "not needed"), None);
            }
        }
        wave
    }

    /// Deals with a node whose result need not be looked for, and says whether it did.
    fn decide_by_sources(&mut self, id: NodeId) -> bool {
        let node = self.graph.node(id);
        if let When::Releasing(lease) = node.when {
            let is_taken =
                self.states[lease.index()].started || self.status(lease) == Some(Status::Stale);
            if is_taken {
                self.found_stale(id, format!("gives back {}", self.graph.node(lease).id));
            } else {
                self.end(id, Outcome::new(Status::Fresh, "not needed"), None);
            }
            return true;
        }
        if self.control.cancel.is_cancelled() {
            self.end(id, Outcome::failed(Error::interrupted()), None);
            return true;
        }

        for (source, edge) in self.graph.sources(id) {
            let needs_value = matches!(edge, Edge::Keyed(_) | Edge::Informs);
            if !needs_value || self.values.get(source).is_some() {
                continue;
            }
            match self.status(source) {
                Some(Status::Pending) if node.partial => continue,
                Some(Status::Failed) if node.partial && self.graph.node(source).optional => {
                    continue;
                }
                Some(Status::Stale) => {
                    self.found_stale(id, format!("waits for {}", self.graph.node(source).id))
                }
                _ => self.end_for_lack_of(id, source),
            }
            return true;
        }
        false
    }

    fn conclude(&mut self, id: NodeId, recalled: Result<Recalled>) {
        let Recalled { recall, stamp } = match recalled {
            Ok(recalled) => recalled,
            Err(error) => return self.end(id, Outcome::failed(error), None),
        };
        match recall {
            Recall::Fresh(value) => {
                self.end(id, Outcome::new(Status::Fresh, "up to date"), Some(value))
            }
            Recall::Stale(reason) => self.found_stale(id, reason),
        }
        if let Some(outcome) = &mut self.states[id.index()].outcome {
            outcome.stamp = stamp;
        }
    }

    fn order_only_sources(&self, node: NodeId) -> Vec<NodeId> {
        let sources = self.graph.sources(node).into_iter();
        sources
            .filter(|(_, edge)| *edge == Edge::OrderOnly)
            .map(|(source, _)| source)
            .collect()
    }

    fn ask_for(&mut self, node: NodeId) {
        let state = &mut self.states[node.index()];
        if !state.asked_for {
            state.asked_for = true;
            self.agenda.push_back(node);
        }
    }

    fn found_stale(&mut self, id: NodeId, reason: String) {
        let node = self.graph.node(id);
        if node.when == When::Later {
            self.end(
                id,
                Outcome::new(Status::Pending, "left for a later build"),
                None,
            );
        } else if self.only_plans() {
            for source in self.order_only_sources(id) {
                self.ask_for(source);
            }
            self.end(id, Outcome::new(Status::Stale, reason), None);
        } else if self.control.mode == Mode::NoMeasure && node.stage.kind != Kind::Derive {
            let refusal = Error::failed(format!("it would have to be measured ({reason})"));
            self.end(
                id,
                Outcome::failed(refusal.hint("build without --no-measure")),
                None,
            );
        } else {
            self.observer.found_stale(node);
            self.states[id.index()].stale = Some(reason.into());
            self.advance(id);
        }
    }

    /// Queues a stale node, or has it wait for the first order-only source that is not there yet.
    fn advance(&mut self, id: NodeId) {
        for source in self.order_only_sources(id) {
            if self.status(source).is_none() {
                self.waiters.entry(source).or_default().push(id);
                return self.ask_for(source);
            }
            if self.values.get(source).is_none() {
                return self.end_for_lack_of(id, source);
            }
        }
        let pool = self.pool_of(id);
        self.pools[pool]
            .queue
            .push(Reverse((self.graph.node(id).priority, id)));
    }

    fn end_for_lack_of(&mut self, node: NodeId, source: NodeId) {
        let outcome = match &self.states[source.index()].outcome {
            Some(Outcome {
                status: status @ (Status::Pending | Status::Skipped),
                reason,
                ..
            }) => Outcome::new(*status, reason.clone()),
            _ => Outcome::new(
                Status::Skipped,
                format!("{} failed", self.graph.node(source).id),
            ),
        };
        self.end(node, outcome, None);
    }

    fn pool_of(&self, node: NodeId) -> usize {
        self.graph
            .node(node)
            .pool
            .map_or(self.graph.pools.len(), |pool| pool.0)
    }

    /// Starts what the pools have room for. Says whether a node ended instead of starting.
    fn dispatch(&mut self) -> bool {
        let mut any_ended = false;
        for pool in 0..self.pools.len() {
            while let Some(&Reverse((_, id))) = self.pools[pool].queue.peek() {
                let capacity = self
                    .graph
                    .pools
                    .get(pool)
                    .map_or(usize::MAX, |size| size.load(Ordering::Relaxed));
                let used = self.pools[pool].used;
                let alone = self.graph.node(id).alone;
                let refusal = self.refusal(id);
                if refusal.is_none() && (used >= capacity || (alone && used > 0)) {
                    break;
                }
                self.pools[pool].queue.pop();

                let cleared = match refusal {
                    Some(outcome) => Err(outcome),
                    // Computed again, not kept, since thousands of nodes may be queued for days.
                    None => stamp(self.graph, &self.values, id).map_err(Outcome::failed),
                };
                match cleared {
                    Ok(stamp) => {
                        self.pools[pool].used = if alone { usize::MAX } else { used + 1 };
                        self.start(id, stamp);
                    }
                    Err(outcome) => {
                        self.end(id, outcome, None);
                        any_ended = true;
                    }
                }
            }
        }
        any_ended
    }

    fn refusal(&self, id: NodeId) -> Option<Outcome> {
        let node = self.graph.node(id);
        if matches!(node.when, When::Releasing(_)) {
            None
        } else if self.control.cancel.is_cancelled() {
            Some(Outcome::failed(Error::interrupted()))
        } else if self.control.drain.is_cancelled() && node.stage.kind != Kind::Derive {
            Some(Outcome::new(Status::Pending, DRAINED))
        } else {
            None
        }
    }

    fn start(&mut self, id: NodeId, stamp: Stamp) {
        let node = self.graph.node(id);
        self.states[id.index()].started = true;
        self.observer.started(node);

        let job = Job {
            stamp,
            values: self.values.clone(),
            cancel: self.control.cancel.child_token(),
            drain: self.control.drain.clone(),
            node: id,
            leavers: self.leavers.clone(),
        };
        let abandon = match node.when {
            When::Needed => Some(self.control.drain.clone()),
            _ => None,
        };
        let task = self.running.spawn(make(node.work.clone(), job, abandon));
        self.tasks.insert(task.id(), id);
    }

    fn leave_pool(&mut self, id: NodeId) {
        let state = &mut self.states[id.index()];
        if state.left_pool {
            return;
        }
        state.left_pool = true;

        let pool = self.pool_of(id);
        let alone = self.graph.node(id).alone;
        let used = &mut self.pools[pool].used;
        *used = if alone { 0 } else { used.saturating_sub(1) };
    }

    fn complete(&mut self, task: tokio::task::Id, made: Result<Value>) {
        let Some(id) = self.tasks.remove(&task) else {
            return;
        };
        let node = self.graph.node(id);
        // A lease keeps its place until it is released.
        if let When::Releasing(lease) = node.when {
            self.leave_pool(lease);
        } else if node.stage.kind != Kind::Lease {
            self.leave_pool(id);
        }

        let reason = self.states[id.index()].stale.take().unwrap_or_default();
        match made {
            Ok(value) => {
                let outcome = match value.problem.as_deref() {
                    Some(problem) => Outcome::failed(Error::failed(problem)),
                    None => Outcome::new(Status::Built, reason.into_string()),
                };
                self.end(id, outcome, Some(value));
            }
            Err(error) if error.is_interrupt() && !self.control.cancel.is_cancelled() => {
                self.end(id, Outcome::new(Status::Pending, DRAINED), None)
            }
            Err(error) => self.end(id, Outcome::failed(error), None),
        }
    }

    fn end(&mut self, id: NodeId, outcome: Outcome, value: Option<Value>) {
        self.observer
            .ended(self.graph.node(id), &outcome, value.as_ref());
        if let Some(value) = value {
            self.values.set(id, value);
        }
        self.states[id.index()].outcome = Some(outcome);

        for edge in self.graph.nodes.edges(id) {
            let dependent = &mut self.states[edge.target().index()];
            if self.graph.edge(edge) == Edge::OrderOnly || !dependent.wanted {
                continue;
            }
            dependent.unresolved -= 1;
            if dependent.unresolved == 0 {
                self.agenda.push_back(edge.target());
            }
        }

        for source in self.order_only_sources(id) {
            let needed = &mut self.states[source.index()];
            needed.users -= 1;
            if needed.users == 0 {
                self.agenda.push_back(source);
            }
        }

        for waiter in self.waiters.remove(&id).unwrap_or_default() {
            self.advance(waiter);
        }
    }
}

//! Nodes, edges and resource pools.

use super::{Digest, Inputs, Stamp};
use crate::base::{Error, Result};
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

pub type NodeId = NodeIndex;

/// A node that hands a `T` to the nodes after it.
pub struct Output<T>(NodeId, PhantomData<fn() -> T>);

impl<T> Output<T> {
    pub fn id(self) -> NodeId {
        self.0
    }
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Output<T> {}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A pure function of its inputs. It can be made again.
    Derive,
    /// A measurement. It can only be made anew, so it is never replaced.
    Observe,
    /// A live resource, given back on every path.
    Lease,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Stale,
    /// Only when a stale node needs it.
    Needed,
    /// Never in this build. A result that exists is used all the same.
    Later,
    /// Once nothing needs the lease any more, if it was taken or taking it was tried.
    Releasing(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    /// The source's digest enters the key, under this name or else under its file's.
    Keyed(Option<&'static str>),
    /// The node's own inputs depend on the source's value, whose digest does not enter the key.
    Informs,
    /// The source must have succeeded before the node is made. It does not enter the key.
    OrderOnly,
    /// The source must have ended, in any way, before the node is looked at.
    After,
}

/// A stage's name, its version (which enters its keys) and its kind.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub name: &'static str,
    pub version: u32,
    pub kind: Kind,
}

impl Stage {
    pub const fn new(name: &'static str, version: u32, kind: Kind) -> Self {
        Self {
            name,
            version,
            kind,
        }
    }

    pub fn stamp(&self, inputs: Inputs) -> Stamp {
        Stamp::new(self.name, self.version, inputs)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PoolId(pub(super) usize);

pub struct Node {
    pub id: String,
    pub stage: Stage,
    pub when: When,
    /// Limits how many nodes run at once. A lease keeps its place until it is released.
    pub pool: Option<PoolId>,
    /// Takes the whole pool.
    pub alone: bool,
    /// Lower goes first.
    pub priority: u64,
    /// Goes ahead without the inputs that were left for later.
    pub partial: bool,
    /// If it fails, a `partial` node goes ahead without it too.
    pub optional: bool,
    pub work: Arc<dyn Work>,
}

impl Node {
    pub fn new(id: String, stage: Stage, work: impl Work) -> Self {
        Self {
            id,
            stage,
            when: When::Stale,
            pool: None,
            alone: false,
            priority: 0,
            partial: false,
            optional: false,
            work: Arc::new(work),
        }
    }

    pub fn on_demand(self) -> Self {
        Self {
            when: When::Needed,
            ..self
        }
    }

    pub fn in_pool(self, pool: PoolId) -> Self {
        Self {
            pool: Some(pool),
            ..self
        }
    }
}

/// What a node resolved to.
#[derive(Clone)]
pub struct Value {
    pub digest: Digest,
    /// The published file that has this digest, if there is one.
    pub file: Option<Arc<str>>,
    /// A word on the outcome that needs no file to be read, such as a verdict.
    pub tag: Option<Arc<str>>,
    /// Set when the node counts as failed although what depends on it can go on.
    pub problem: Option<Arc<str>>,
    pub detail: Option<Arc<dyn Any + Send + Sync>>,
}

impl Value {
    pub fn new(digest: Digest) -> Self {
        Self {
            digest,
            file: None,
            tag: None,
            problem: None,
            detail: None,
        }
    }

    pub fn with_detail(self, detail: Arc<impl Any + Send + Sync>) -> Self {
        Self {
            detail: Some(detail),
            ..self
        }
    }
}

/// The values of the nodes that have resolved so far.
#[derive(Clone)]
pub struct Values(Arc<[OnceLock<Value>]>);

impl Values {
    /// What a node hands to the nodes after it. It is an error until the node has resolved.
    pub fn output<T: Any + Send + Sync>(&self, output: Output<T>) -> Result<Arc<T>> {
        let detail = self.get(output.id()).and_then(|value| value.detail.clone());
        let Some(Ok(detail)) = detail.map(Arc::downcast) else {
            let name = std::any::type_name::<T>();
            return Err(Error::failed(format!(
                "a node was asked for a {name} that it does not have"
            )));
        };
        Ok(detail)
    }

    pub fn new(nodes: usize) -> Self {
        Self((0..nodes).map(|_| OnceLock::new()).collect())
    }

    pub(super) fn set(&self, node: NodeId, value: Value) {
        let _ = self.0[node.index()].set(value);
    }

    pub fn get(&self, node: NodeId) -> Option<&Value> {
        self.0[node.index()].get()
    }
}

pub enum Recall {
    Fresh(Value),
    /// With the reason.
    Stale(String),
}

pub struct Job {
    pub stamp: Stamp,
    pub values: Values,
    pub cancel: CancellationToken,
    pub(super) drain: CancellationToken,
    pub(super) node: NodeId,
    pub(super) leavers: UnboundedSender<NodeId>,
}

impl Job {
    /// Gives the node's place in its pool to the next, while the node goes on.
    pub fn leave_pool(&self) {
        let _ = self.leavers.send(self.node);
    }

    /// For a wait before a measurement begins. It is abandoned when the build is asked to stop,
    /// too.
    pub async fn once_there<T>(&self, wait: impl Future<Output = Result<T>>) -> Result<T> {
        self.unless_interrupted(crate::base::unless_interrupted(&self.drain, wait))
            .await?
    }

    /// Abandons `work` when the build is interrupted.
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        crate::base::unless_interrupted(&self.cancel, work).await?
    }
}

#[async_trait::async_trait]
pub trait Work: Send + Sync + 'static {
    /// The node's own inputs. Those that come by keyed edges are added to them.
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(Inputs::default())
    }

    /// Looks for a result under this key. It must change nothing, since `plan` calls it too.
    fn recall(&self, _: &Stamp, _: &Values) -> Result<Recall> {
        Ok(Recall::Stale("a stale measurement needs it".to_owned()))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value>;
}

/// A node can only depend on nodes that were added before it, so there are no cycles.
#[derive(Default)]
pub struct Graph {
    /// An edge's weight is its place in `edges`, since each cell has over a dozen, and few differ.
    pub(super) nodes: DiGraph<Node, u32>,
    edges: Vec<Edge>,
    pub(super) pools: Vec<Arc<AtomicUsize>>,
}

impl Graph {
    /// The capacity may be changed while the graph runs.
    pub fn add_pool(&mut self, capacity: Arc<AtomicUsize>) -> PoolId {
        self.pools.push(capacity);
        PoolId(self.pools.len() - 1)
    }

    /// Order-only sources are asked for one at a time, in the order given.
    pub fn add(&mut self, node: Node, sources: impl IntoIterator<Item = (NodeId, Edge)>) -> NodeId {
        let added = self.nodes.add_node(node);
        for (source, edge) in sources {
            let weight = self.weight_of(edge);
            self.nodes.add_edge(source, added, weight);
        }
        added
    }

    /// The edge's place in `edges`. That list holds each kind once, so it does not grow with nodes.
    fn weight_of(&mut self, edge: Edge) -> u32 {
        if let Some(place) = self.edges.iter().position(|known| *known == edge) {
            return place as u32;
        }
        self.edges.push(edge);
        self.edges.len() as u32 - 1
    }

    /// Like `add`, for a node whose value carries a `T`.
    pub fn add_output<T>(
        &mut self,
        node: Node,
        sources: impl IntoIterator<Item = (NodeId, Edge)>,
    ) -> Output<T> {
        Output(self.add(node, sources), PhantomData)
    }

    /// Adds the node that gives `lease` back. Every node that needs the lease must be there
    /// already.
    pub fn add_release(&mut self, lease: NodeId, node: Node) -> NodeId {
        let users: Vec<_> = self.nodes.neighbors(lease).collect();
        let leases = users
            .iter()
            .filter(|user| self.nodes[**user].stage.kind == Kind::Lease);
        let their_releases: Vec<_> = leases.filter_map(|user| self.release_of(*user)).collect();
        let sources = [lease].into_iter().chain(users).chain(their_releases);

        let release = Node {
            when: When::Releasing(lease),
            ..node
        };
        self.add(release, sources.map(|source| (source, Edge::After)))
    }

    pub(super) fn release_of(&self, lease: NodeId) -> Option<NodeId> {
        self.nodes
            .neighbors(lease)
            .find(|node| self.nodes[*node].when == When::Releasing(lease))
    }

    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }

    pub(super) fn edge(&self, edge: EdgeReference<u32>) -> Edge {
        self.edges[*edge.weight() as usize]
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.nodes.node_indices()
    }

    /// In the order in which they were added.
    pub fn sources(&self, node: NodeId) -> Vec<(NodeId, Edge)> {
        let mut sources: Vec<_> = self
            .nodes
            .edges_directed(node, Incoming)
            .map(|edge| (edge.source(), self.edge(edge)))
            .collect();
        sources.reverse();
        sources
    }

    /// Marks, by index, the targets and everything that making them could involve.
    pub fn closure(&self, targets: &[NodeId]) -> Vec<bool> {
        let mut wanted = vec![false; self.nodes.node_count()];
        let mut unvisited = targets.to_vec();
        while let Some(node) = unvisited.pop() {
            if wanted[node.index()] {
                continue;
            }
            wanted[node.index()] = true;

            for edge in self.nodes.edges_directed(node, Incoming) {
                if self.edge(edge) != Edge::After {
                    unvisited.push(edge.source());
                }
            }
            if self.nodes[node].stage.kind == Kind::Lease
                && let Some(release) = self.release_of(node)
            {
                unvisited.push(release);
            }
        }
        wanted
    }
}

//! Short ways to write a folder's nodes and their edges.

use super::derive::{Cached, Derive};
use super::graph::{Edge, Stage};
use super::{Folder, Node, NodeId, Work};
use std::sync::Arc;

pub fn node(folder: &Folder, name: &str, stage: Stage, work: impl Work) -> Node {
    Node::new(format!("{}:{name}", folder.name), stage, work)
}

pub fn derive(folder: &Arc<Folder>, name: &str, stage: Stage, derive: impl Derive) -> Node {
    node(
        folder,
        name,
        stage,
        Cached::new(folder, name.to_owned(), derive),
    )
}

/// The same kind of edge from each of these nodes.
pub fn edges(nodes: impl IntoIterator<Item = NodeId>, edge: Edge) -> Vec<(NodeId, Edge)> {
    nodes.into_iter().map(|node| (node, edge)).collect()
}

//! What became of each node in one pass over the graph.

use super::{Graph, Node, NodeId, Stamp, Value, Values};
use crate::base::Error;
use serde::Serialize;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// Up to date, or not needed.
    Fresh,
    /// Would be made. Only in a plan.
    Stale,
    Built,
    Failed,
    /// Something that it needs failed, or the build was interrupted.
    Skipped,
    /// Left for a later build.
    Pending,
}

impl Status {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub struct Outcome {
    pub status: Status,
    pub reason: Cow<'static, str>,
    pub error: Option<Box<Error>>,
    /// Kept only when asked for, since there may be tens of thousands.
    pub stamp: Option<Box<Stamp>>,
}

impl Outcome {
    pub(super) fn new(status: Status, reason: impl Into<Cow<'static, str>>) -> Self {
        Self {
            status,
            reason: reason.into(),
            error: None,
            stamp: None,
        }
    }

    pub(super) fn failed(error: Error) -> Self {
        if error.is_interrupt() {
            return Self::new(Status::Skipped, "interrupted");
        }
        Self {
            error: Some(Box::new(error.clone())),
            ..Self::new(Status::Failed, error.with_hint())
        }
    }
}

pub struct Outcomes {
    pub(super) by_node: Vec<Option<Outcome>>,
    pub values: Values,
}

impl Outcomes {
    pub fn get(&self, node: NodeId) -> Option<&Outcome> {
        self.by_node[node.index()].as_ref()
    }

    /// The nodes that the targets needed, in the graph's order.
    pub fn iter<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = (&'a Node, &'a Outcome)> {
        let all = graph
            .ids()
            .filter_map(|id| Some((graph.node(id), self.get(id)?)));
        all.filter(|(_, outcome)| outcome.status != Status::Pending)
    }

    pub fn count(&self, status: Status) -> usize {
        self.by_node
            .iter()
            .flatten()
            .filter(|outcome| outcome.status == status)
            .count()
    }
}

/// Hears of progress as it happens.
pub trait Observer {
    fn found_stale(&mut self, _: &Node) {}
    fn started(&mut self, _: &Node) {}
    fn ended(&mut self, _: &Node, _: &Outcome, _: Option<&Value>) {}
}

impl Observer for () {}

#[cfg(test)]
mod tests {
    use super::Status::*;

    #[test]
    fn a_status_is_named_as_it_is_serialised() {
        for status in [Fresh, Stale, Built, Failed, Skipped, Pending] {
            assert_eq!(serde_json::to_value(status).unwrap(), status.name());
        }
    }
}

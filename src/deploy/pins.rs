//! The nodes whose values are a campaign's pins.

use crate::base::Result;
use crate::engine::graph::{Edge, Kind, Stage};
use crate::engine::{Digest, Inputs, NodeId, Output, Values};
use crate::plan::pins::{ModelPin, Pins, PreparedPin, RuntimePin, SandboxPin};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("pin", 1, Kind::Derive);

#[derive(Clone, Copy)]
pub struct PinNodes {
    pub model: Output<ModelPin>,
    pub prepared: Option<Output<PreparedPin>>,
    pub runtime: Output<RuntimePin>,
    pub sandbox: Output<SandboxPin>,
    /// Of all tasks that have an image of their own.
    pub images: Option<Output<BTreeMap<String, Digest>>>,
}

impl PinNodes {
    pub fn resolve(&self, values: &Values) -> Result<Pins> {
        let model = values.output(self.model)?;
        let prepared = self.prepared.map(|node| values.output(node)).transpose()?;
        let runtime = values.output(self.runtime)?;
        let sandbox = values.output(self.sandbox)?;
        let images = self.images.map(|node| values.output(node)).transpose()?;
        Ok(Pins {
            model: Arc::unwrap_or_clone(model),
            prepared: prepared.map(Arc::unwrap_or_clone),
            runtime: Arc::unwrap_or_clone(runtime),
            sandbox: Arc::unwrap_or_clone(sandbox),
            images: images.map(Arc::unwrap_or_clone).unwrap_or_default(),
            as_typed: Default::default(),
        })
    }

    /// The pins of what is served, each with its name in a key.
    pub fn of_server(&self) -> [(&'static str, NodeId); 2] {
        let model = self.prepared.map_or(self.model.id(), Output::id);
        [("model", model), ("runtime", self.runtime.id())]
    }

    /// Absent until both have resolved.
    pub fn inputs_of_server(&self, values: &Values) -> Option<Inputs> {
        let mut inputs = Inputs::default();
        for (name, node) in self.of_server() {
            inputs.insert(name, values.get(node)?.digest);
        }
        Some(inputs)
    }

    /// The edges by which the pins enter a node's key.
    pub fn keyed(&self) -> Vec<(NodeId, Edge)> {
        let pins = self
            .of_server()
            .into_iter()
            .chain([("sandbox", self.sandbox.id())]);
        pins.map(|(name, node)| (node, Edge::Keyed(Some(name))))
            .collect()
    }

    /// For the nodes that read the whole plan.
    pub fn keyed_with_images(&self) -> Vec<(NodeId, Edge)> {
        let mut edges = self.keyed();
        if let Some(images) = self.images {
            edges.push((images.id(), Edge::Informs));
        }
        edges
    }
}

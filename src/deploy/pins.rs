//! The nodes whose values are a campaign's pins.

use crate::base::Result;
use crate::engine::graph::{Edge, Kind, Stage};
use crate::engine::{Digest, NodeId, Output, Values};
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

    /// The edges by which the pins enter a node's key.
    pub fn keyed(&self) -> Vec<(NodeId, Edge)> {
        let model = self.prepared.map_or(self.model.id(), Output::id);
        vec![
            (model, Edge::Keyed(Some("model"))),
            (self.runtime.id(), Edge::Keyed(Some("runtime"))),
            (self.sandbox.id(), Edge::Keyed(Some("sandbox"))),
        ]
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

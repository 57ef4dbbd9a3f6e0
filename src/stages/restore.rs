//! Gives a deployment back: stops its servers, and closes its record.

use super::deploy::{Lease, Taken};
use super::stage;
use crate::base::{Result, blocking};
use crate::engine::evidence::no_content;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Job, Value, Work};
use std::sync::Arc;

pub const STAGE: Stage = stage("restore", 1, Kind::Lease);

pub struct Restore {
    pub lease: Lease,
}

#[async_trait::async_trait]
impl Work for Restore {
    async fn make(self: Arc<Self>, _: Job) -> Result<Value> {
        let Some(Taken { draft, deployment, circumstances, failure }) = self.lease.lock().take() else {
            return Ok(no_content());
        };
        deployment.stop().await;
        let restarts: u32 = deployment.replicas().iter().map(|replica| replica.restarts()).sum();
        blocking(move || draft.end(&serde_json::json!({"restarts": restarts}), circumstances, failure)).await?;
        Ok(no_content())
    }
}

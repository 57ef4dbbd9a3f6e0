//! Pins each Harbor task's image by its id, at first use. After that the lock answers for it.

use super::task::HarborTask;
use crate::base::{Context, Result};
use crate::deploy::campaign::LocalCampaign;
use crate::engine::{Digest, Job, NodeId, Recall, Stamp, Value, Values, Work};
use crate::plan::lock::Pinned;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Pin {
    pub campaign: Arc<LocalCampaign>,
    /// `SUITE/TASK`.
    pub task: String,
    pub harbor: HarborTask,
    /// `mmbt pin` asked for it.
    pub anew: bool,
}

#[async_trait::async_trait]
impl Work for Pin {
    fn recall(&self, _: &Stamp, _: &Values) -> Result<Recall> {
        Ok(match self.campaign.lock.contents().images.get(&self.task) {
            _ if self.anew => Recall::Stale("mmbt pin asked for it".to_owned()),
            Some(pinned) if pinned.source == self.harbor.task.image.to_string() => {
                Recall::Fresh(Value::new(pinned.pin))
            }
            Some(_) => Recall::Stale("its environment changed".to_owned()),
            None => Recall::Stale("not pinned yet".to_owned()),
        })
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let made = async {
            self.harbor
                .maker()
                .make(self.anew)
                .await
                .context(format_args!("the image of {}", self.task))
        };
        let source = self.harbor.task.image.to_string();
        let pin = job.unless_interrupted(made).await?;

        let pinned = Pinned::new(source, pin);
        self.campaign
            .lock
            .contents()
            .images
            .insert(self.task.clone(), pinned);
        self.campaign.save_lock()?;
        Ok(Value::new(pin))
    }
}

/// All the ids, for the plan. A run waits only for its task's image, so that editing one task
/// leaves the others fresh.
pub struct Gather(pub BTreeMap<String, NodeId>);

impl Gather {
    fn value(&self, values: &Values) -> Value {
        let ids: BTreeMap<_, _> = self
            .0
            .iter()
            .filter_map(|(task, node)| Some((task.clone(), values.get(*node)?.digest)))
            .collect();
        Value::new(Digest::of_json(&ids)).with_detail(Arc::new(ids))
    }
}

#[async_trait::async_trait]
impl Work for Gather {
    fn recall(&self, _: &Stamp, values: &Values) -> Result<Recall> {
        Ok(Recall::Fresh(self.value(values)))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        Ok(self.value(&job.values))
    }
}

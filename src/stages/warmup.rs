//! Probes every new or restarted server, so that a broken one fails here and does not score zero.

use crate::base::Result;
use crate::deploy::campaign::Candidates;
use crate::deploy::prober::{Prober, inputs_of};
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence::no_content;
use crate::engine::{Inputs, Job, Output, Value, Values, Work};
use std::sync::Arc;

pub struct Warmup {
    pub candidates: Arc<Candidates>,
    pub deploy: Output<RunningDeployment>,
}

#[async_trait::async_trait]
impl Work for Warmup {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(inputs_of(&self.candidates.settled(values)?.setup))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = Arc::new(Prober {
            running: job.values.output(self.deploy)?,
            cancel: job.cancel,
        });
        prober.probe_all().await?;
        Ok(no_content().with_detail(prober))
    }
}

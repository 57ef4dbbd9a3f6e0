//! Measures speed on the deployment that runs the cells, while none of them runs.

use super::samples::measure;
use super::topology;
use crate::base::error::Class;
use crate::base::{Error, Result, blocking, console};
use crate::deploy::campaign::Candidates;
use crate::deploy::prober::Prober;
use crate::engine::evidence::{self, AttemptWriter};
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{Inputs, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::Plan;
use crate::serve::speed::Load;
use serde_json::json;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("bench", 1, Kind::Observe);
const MAX_ATTEMPTS: u32 = 3;

/// A measurement of speed that a published plan asks for, and its result if it has one.
pub struct Planned {
    pub node: String,
    pub load: Load,
    pub stamp: Stamp,
    pub result: Option<Arc<Attempt>>,
}

pub fn planned(plan: &Plan, ledger: &Ledger) -> Result<Vec<Planned>> {
    let (Some(pins), Some(bench)) = (&plan.design.pins, &plan.design.bench) else {
        return Ok(Vec::new());
    };
    let layout = topology::layout(plan, ledger)?;

    let mut planned = Vec::new();
    for (node, load) in bench.loads() {
        let inputs = match &layout {
            Some(layout) => layout.inputs(&[load]),
            None => Inputs::default(),
        };
        let stamp = STAGE.stamp(inputs.merged(&pins.inputs()));
        let result = ledger.result_at(&node, stamp.key).cloned();
        planned.push(Planned {
            node,
            load,
            stamp,
            result,
        });
    }
    Ok(planned)
}

pub struct Bench {
    pub candidates: Arc<Candidates>,
    pub node: String,
    pub load: Load,
    pub warmup: Output<Prober>,
}

#[async_trait::async_trait]
impl Work for Bench {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(self
            .candidates
            .settled(values)?
            .layout()
            .inputs(&[self.load]))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        self.candidates
            .base
            .folder
            .recall_observation(&self.node, stamp)
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = job.values.output(self.warmup)?;
        let running = &prober.running;
        let mut number = 0;
        loop {
            number += 1;
            // A figure from fewer replicas than the plan names would be another deployment's.
            let clients = job.once_there(running.deployment.all_clients()).await?;
            let writer = AttemptWriter::begin(&running.campaign.folder, &self.node, &job.stamp)?;
            let outcome = job
                .unless_interrupted(measure(running, &[self.load], &writer))
                .await;

            let mut circumstances =
                json!({"deployment": running.deployment.name, "gpus": running.gpus(None).0});
            if let Some(jobs) = running.platform.jobs_of(&clients) {
                circumstances["jobs"] = jobs;
            }
            let facts = outcome.as_ref().ok().cloned();
            let failure = outcome.as_ref().err().map(Error::first_line);
            let attempt = blocking(move || writer.end(&facts, circumstances, failure)).await?;

            match outcome {
                Ok(_) => return evidence::value_of(&attempt),
                Err(error) if error.is_interrupt() || number == MAX_ATTEMPTS => return Err(error),
                Err(error) if error.class == Class::Setup => return Err(error),
                Err(error) => console::warn(format_args!(
                    "{}: attempt {number} of {MAX_ATTEMPTS} is excluded: {error}",
                    self.node
                )),
            }
            crate::base::unless_interrupted(
                &job.cancel,
                running.deployment.recover_all(prober.clone()),
            )
            .await?;
        }
    }
}

//! Measures speed on the deployment that runs the cells, while none of them runs.

use crate::base::{Error, Result, blocking, console};
use crate::deploy::campaign::Candidates;
use crate::deploy::prober::Prober;
use crate::deploy::running::RunningDeployment;
use crate::engine::evidence::{self, AttemptWriter};
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{Folder, Inputs, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::Plan;
use crate::serve::filler::Scale;
use crate::serve::speed::{self, Batch, Figures, Load};
use crate::stats::energy::Energy;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("bench", 1, Kind::Observe);
pub const SAMPLES_FILE: &str = "samples.json";
const MAX_ATTEMPTS: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Samples {
    format: Format<1>,
    /// For each load, its batches.
    loads: Vec<Vec<Batch>>,
}

/// A measurement of speed in brief. The audit computes the figures again from the samples.
#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub deployment: String,
    /// For each load.
    pub figures: Vec<Figures>,
    pub completion_tokens: u64,
    pub energy: Option<Energy>,
}

impl Measured {
    pub fn check_against_samples(&self, folder: &Folder, attempt: &Attempt) -> Result<()> {
        let file = attempt.path_of(SAMPLES_FILE);
        let Samples { loads, .. } = folder.read_json(&file, attempt.digest_of(SAMPLES_FILE)?)?;
        match loads
            .iter()
            .map(|batches| Figures::of(batches))
            .eq(self.figures.iter().cloned())
            && tokens_in(&loads) == self.completion_tokens
        {
            true => Ok(()),
            false => Err(Error::failed(format!(
                "its figures do not follow from {}",
                folder.shown(&file)
            ))),
        }
    }
}

fn tokens_in(loads: &[Vec<Batch>]) -> u64 {
    loads.iter().flatten().flatten().fold(0, |sum, timing| {
        sum.saturating_add(timing.completion_tokens)
    })
}

/// Runs the loads on every replica, and keeps the samples in the attempt's folder.
pub async fn measure(
    live: &RunningDeployment,
    loads: &[Load],
    draft: &AttemptWriter,
) -> Result<Measured> {
    let (clients, silence) = (
        live.deployment.all_clients().await?,
        live.site.serve.silence(),
    );
    let scales =
        futures_util::future::try_join_all(clients.iter().map(|client| Scale::of(client, silence)))
            .await
            .map_err(Error::failed)?;
    let meter = live.platform.start_meter(live, &clients).await?;
    let mut samples = Samples {
        format: Format::FIRST,
        loads: Vec::new(),
    };
    for load in loads {
        samples.loads.push(
            speed::measure(&clients, scales[0], *load, silence)
                .await
                .map_err(Error::failed)?,
        );
    }
    let energy = meter.read(live, draft).await;
    draft.write_json(SAMPLES_FILE, &samples)?;
    let figures = samples
        .loads
        .iter()
        .map(|batches| Figures::of(batches))
        .collect();
    Ok(Measured {
        deployment: live.deployment.name.clone(),
        figures,
        completion_tokens: tokens_in(&samples.loads),
        energy: energy?,
    })
}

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
    let layout = super::topology::layout(plan, ledger)?;
    let resolve = |(node, load): (String, Load)| {
        let stamp = STAGE.stamp(
            layout
                .as_ref()
                .map(|layout| layout.inputs(&[load]))
                .unwrap_or_default()
                .merged(&pins.inputs()),
        );
        Planned {
            result: ledger.result_at(&node, stamp.key).cloned(),
            node,
            load,
            stamp,
        }
    };
    Ok(bench.loads().into_iter().map(resolve).collect())
}

pub struct Bench {
    pub sites: Arc<Candidates>,
    pub node: String,
    pub load: Load,
    pub warmup: Output<Prober>,
}

#[async_trait::async_trait]
impl Work for Bench {
    fn inputs(&self, values: &Values) -> Result<Inputs> {
        Ok(self.sites.settled(values)?.layout().inputs(&[self.load]))
    }

    fn recall(&self, stamp: &Stamp, _: &Values) -> Result<Recall> {
        self.sites.base.folder.recall_observation(&self.node, stamp)
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let prober = job.values.output(self.warmup)?;
        let (live, mut number) = (&prober.live, 0);
        loop {
            number += 1;
            // A figure from fewer replicas than the plan names would be another deployment's.
            let clients = job.once_there(live.deployment.all_clients()).await?;
            let draft = AttemptWriter::begin(&live.site.folder, &self.node, &job.stamp)?;
            let outcome = job
                .unless_interrupted(measure(live, &[self.load], &draft))
                .await;
            let mut circumstances =
                json!({"deployment": live.deployment.name, "gpus": live.gpus(None).0});
            if let Some(jobs) = live.platform.jobs_of(&clients) {
                circumstances["jobs"] = jobs;
            }
            let (facts, failure) = (
                outcome.as_ref().ok().cloned(),
                outcome.as_ref().err().map(Error::first_line),
            );
            let attempt = blocking(move || draft.end(&facts, circumstances, failure)).await?;
            match outcome {
                Ok(_) => return evidence::value_of(&attempt),
                Err(error) if error.is_interrupt() || number == MAX_ATTEMPTS => return Err(error),
                Err(error) => console::warn(format_args!(
                    "{}: attempt {number} of {MAX_ATTEMPTS} is excluded: {error}",
                    self.node
                )),
            }
            crate::base::unless_interrupted(
                &job.cancel,
                live.deployment.recover_all(prober.clone()),
            )
            .await?;
        }
    }
}

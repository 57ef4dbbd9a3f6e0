//! Takes the samples of a benchmark or a trial, and sums them up.

use super::batches;
use crate::base::{Error, Result};
use crate::deploy::running::RunningDeployment;
use crate::engine::Folder;
use crate::engine::evidence::AttemptWriter;
use crate::engine::format::Format;
use crate::engine::ledger::Attempt;
use crate::serve::filler::Scale;
use crate::serve::speed::{Batch, Figures, Load};
use crate::stats::energy::Energy;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

pub const SAMPLES_FILE: &str = "samples.json";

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
        let figures = loads.iter().map(|batches| Figures::of(batches));
        let follows =
            figures.eq(self.figures.iter().cloned()) && tokens_in(&loads) == self.completion_tokens;
        if !follows {
            return Err(Error::failed(format!(
                "its figures do not follow from {}",
                folder.shown(&file)
            )));
        }
        Ok(())
    }
}

fn tokens_in(loads: &[Vec<Batch>]) -> u64 {
    loads.iter().flatten().flatten().fold(0, |sum, timing| {
        sum.saturating_add(timing.completion_tokens)
    })
}

/// Runs the loads on every replica, and keeps the samples in the attempt's folder.
pub async fn measure(
    running: &RunningDeployment,
    loads: &[Load],
    writer: &AttemptWriter,
) -> Result<Measured> {
    let clients = running.deployment.all_clients().await?;
    let silence = running.campaign.serve.silence();
    let scales = try_join_all(clients.iter().map(|client| Scale::of(client, silence)))
        .await
        .map_err(Error::failed)?;

    let meter = running.platform.start_meter(running, &clients).await?;
    let mut samples = Samples {
        format: Format::FIRST,
        loads: Vec::new(),
    };
    for load in loads {
        let batches = batches::measure(&clients, scales[0], *load, silence).await?;
        samples.loads.push(batches);
    }
    let energy = meter.read(running, writer).await;

    writer.write_json(SAMPLES_FILE, &samples)?;
    let figures = samples
        .loads
        .iter()
        .map(|batches| Figures::of(batches))
        .collect();
    Ok(Measured {
        deployment: running.deployment.name.clone(),
        figures,
        completion_tokens: tokens_in(&samples.loads),
        energy: energy?,
    })
}

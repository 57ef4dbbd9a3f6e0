//! The machine's side of a scorecard: speed, deployments, the topology and restores.

use crate::base::text::count;
use crate::machine::gpu::Gpu;
use crate::machine::journal::Step;
use crate::plan::speed::{Operating, Rule};
use crate::serve::speed::{Figures, Load};
use crate::stats::Spread;
use crate::stats::energy::Energy;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Operation {
    pub speed: Vec<SpeedRow>,
    /// The nodes that are still to be measured.
    pub pending_speed: Vec<String>,
    pub topology: Option<Selection>,
    pub deployments: Vec<Description>,
    pub restores: Vec<Restore>,
}

/// A deployment or one of its jobs, once it was up.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub attempt: String,
    #[serde(flatten)]
    pub operating: Operating,
    pub gpus: Vec<Gpu>,
    pub cpu: Option<String>,
    pub cores: usize,
    /// On a cluster, each job has a description of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<crate::slurm::Place>,
    /// On a scorecard: the results that it served.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub cells: usize,
}

impl Description {
    /// For a receipt.
    pub fn machine(&self) -> serde_json::Value {
        serde_json::json!({
            "job": self.job,
            "gpus": self.gpus,
            "cpu": self.cpu,
            "cores": self.cores,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct SpeedRow {
    pub node: String,
    pub attempt: String,
    pub deployment: String,
    pub load: Load,
    #[serde(flatten)]
    pub figures: Figures,
    pub energy: Option<Energy>,
    pub joules_per_token: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Selection {
    pub rule: Rule,
    /// The one on which the first task ran, or until then the best.
    pub winner: Option<String>,
    pub best: Option<String>,
    pub candidates: Vec<CandidateRow>,
}

#[derive(Serialize, Deserialize)]
pub struct CandidateRow {
    pub name: String,
    pub attempt: String,
    pub args: Vec<String>,
    pub context: Option<u64>,
    #[serde(flatten)]
    pub operating: Operating,
    pub aggregate_tokens_per_s: Option<Spread>,
    pub latency_s: Option<Spread>,
    pub rejected: Option<String>,
}

/// How a lease on the machine ended, by the last try.
#[derive(Serialize, Deserialize)]
pub struct Restore {
    pub lease: String,
    pub stopped_production: bool,
    /// Absent if the ledger never heard how it ended.
    pub ok: Option<bool>,
    pub after_crash: bool,
    pub failed_tries: usize,
    pub steps: Vec<Step>,
}

/// "2 replicas of 4 slots, 300 W".
pub fn shape(operating: &Operating) -> String {
    let watts = operating
        .power_limit_w
        .map(|watts| format!(", {watts} W"))
        .unwrap_or_default();
    format!(
        "{} of {}{watts}",
        count(operating.replicas.len(), "replica"),
        count(operating.slots as usize, "slot")
    )
}

//! `serve.slurm`, and the flags for `srun` that follow from it.

use crate::base::text::shell_word;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Slurm")]
pub struct Settings {
    /// The partition, or several with commas. Default the cluster's.
    pub partition: Option<String>,
    /// GPUs for each replica: a count, or a type and a count such as `a100:2`.
    pub gpus: Option<String>,
    /// Processors for each replica's server and sandboxes. Default the cluster's.
    pub cpus: Option<u32>,
    /// Each job's time limit in Slurm's notation, such as `"4:00:00"`. Default the partition's.
    pub time: Option<String>,
    /// More flags for `srun`, such as `--mem=64G`.
    pub args: Vec<String>,
    /// Seconds of silence after which a node counts as lost. Default 60.
    pub lost_after_s: Option<u32>,
}

impl Settings {
    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.lost_after_s.unwrap_or(60).into())
    }

    pub fn flags(&self, job_name: &str) -> Vec<String> {
        let flags = [
            ("job-name=", Some(job_name.to_owned())),
            ("nodes=", Some("1".to_owned())),
            ("ntasks=", Some("1".to_owned())),
            ("export=", Some("ALL".to_owned())),
            ("partition=", self.partition.clone()),
            ("gres=gpu:", self.gpus.clone()),
            ("cpus-per-task=", self.cpus.map(|cpus| cpus.to_string())),
            ("time=", self.time.clone()),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("--{flag}{}", value?)));
        given.chain(self.args.iter().cloned()).collect()
    }

    /// As it could be typed, up to the program.
    pub fn shown(&self) -> String {
        let mut words = vec!["srun".to_owned()];
        for flag in self.flags("NAME").iter().skip(1) {
            let halves: Vec<_> = flag.splitn(2, '=').map(shell_word).collect();
            words.push(halves.join("="));
        }
        words.join(" ")
    }
}

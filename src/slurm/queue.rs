//! What Slurm's controller says of a job, and which of this process's jobs wait in its queue.

use crate::base::text::shell_word;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

/// By job name: a few words on why it waits.
static PENDING: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

pub fn pending() -> Vec<String> {
    PENDING.lock().values().cloned().collect()
}

/// Says whether that is news.
pub(super) fn set_pending(name: &str, why: Option<&str>) -> bool {
    let before = match why {
        Some(why) => PENDING.lock().insert(name.to_owned(), why.to_owned()),
        None => PENDING.lock().remove(name),
    };
    before.as_deref() != why
}

pub(super) struct Standing {
    pub id: String,
    /// Such as `PENDING` or `NODE_FAIL`.
    pub state: String,
    pub has_had_a_node: bool,
    pub reason: String,
}

impl Standing {
    /// Whether it waits for a change of the cluster's rules, and not for its turn.
    pub fn is_hopeless(&self) -> bool {
        let starts = [
            "PartitionConfig",
            "PartitionNodeLimit",
            "PartitionTimeLimit",
            "BadConstraints",
            "Invalid",
        ];
        starts.iter().any(|start| self.reason.starts_with(start)) || self.reason.contains("PerJob")
    }
}

/// What a user sets for all of their jobs: how to reach the cluster, who pays, and where and for
/// how long a job may run. Slurm tells a job its own under other names, such as
/// `SLURM_JOB_ACCOUNT`.
const USER_VARIABLES: [&str; 14] = [
    "SLURM_ACCOUNT",
    "SLURM_CLUSTERS",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SLURM_CONSTRAINT",
    "SLURM_EXCLUSIVE",
    "SLURM_GRES",
    "SLURM_JWT",
    "SLURM_PARTITION",
    "SLURM_QOS",
    "SLURM_RESERVATION",
    "SLURM_SACK_SOCKET",
    "SLURM_TIMELIMIT",
    "SLURM_WCKEY",
];

fn describes_this_job(variable: &str) -> bool {
    let is_slurms = variable.starts_with("SLURM_") || variable.starts_with("SRUN_");
    is_slurms && !USER_VARIABLES.contains(&variable)
}

/// Takes out the variables that would hide a job from these commands. Inside a job, `srun` would
/// also start a step of that job and hand on its GPUs.
pub fn clean(command: &mut Command) {
    let is_in_job = std::env::var_os("SLURM_JOB_ID").is_some();
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let filters = text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_");
        if filters || text == "CUDA_VISIBLE_DEVICES" || (is_in_job && describes_this_job(&text)) {
            command.env_remove(name);
        }
    }
}

/// A job is found by its name, since its id is not known before it starts.
fn selection(name: &str) -> [String; 2] {
    [
        format!("--user={}", nix::unistd::getuid()),
        format!("--name={name}"),
    ]
}

/// A shell command that cancels a job, in any state.
pub(super) fn cancellation(name: &str) -> String {
    format!(
        "scancel {} </dev/null >/dev/null 2>&1",
        selection(name).map(|flag| shell_word(&flag)).join(" ")
    )
}

pub(super) async fn standing(name: &str) -> Option<Standing> {
    let mut command = Command::new("squeue");
    clean(&mut command);
    command
        .args(["--noheader", "--states=all", "--format=%i|%T|%N|%r"])
        .args(selection(name))
        .stdin(Stdio::null());
    let mut command = tokio::process::Command::from(command);
    let output = tokio::time::timeout(Duration::from_secs(10), command.kill_on_drop(true).output())
        .await
        .ok()?
        .ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut fields = text
        .lines()
        .next()?
        .splitn(4, '|')
        .map(|field| field.trim().to_owned());
    Some(Standing {
        id: fields.next()?,
        state: fields.next()?,
        has_had_a_node: !fields.next()?.is_empty(),
        reason: fields.next()?,
    })
}

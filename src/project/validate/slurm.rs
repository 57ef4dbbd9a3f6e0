//! `serve.slurm`.

use super::require::{in_range, refuse_secrets, require};
use crate::agent::limits;
use crate::base::Result;
use crate::base::yaml::Document;
use crate::drivers;
use crate::plan::pipeline::Serve;

const MAX_CPUS: u64 = 4096;
const MIN_SILENCE_S: u32 = 5;

/// Flags of `srun` that would change what mmbt relies on, with what to do instead.
const RESERVED_FLAGS: [(&[&str], &str); 9] = [
    (&["-p", "--partition"], "use `partition`"),
    (&["-t", "--time"], "use `time`"),
    (&["-c", "--cpus-per-task"], "use `cpus`"),
    (
        &["-N", "--nodes", "-n", "--ntasks", "--ntasks-per-node"],
        "a replica is one task on one node: raise `serve.replicas`",
    ),
    (
        &["-J", "--job-name", "--jobid"],
        "remove it: mmbt finds and cancels its jobs by their names",
    ),
    (
        &["-M", "--clusters"],
        "remove it: mmbt submits to the cluster that it runs on",
    ),
    (
        &["-D", "--chdir", "--export"],
        "remove it: a job gets this build's folder and variables",
    ),
    (
        &[
            "-i",
            "--input",
            "-o",
            "--output",
            "-e",
            "--error",
            "-l",
            "--label",
            "-u",
            "--unbuffered",
            "--pty",
        ],
        "remove it: mmbt speaks to a job through its input and output, and keeps its log as \
         evidence",
    ),
    (&["--test-only", "--multi-prog", ":"], "remove it"),
];

fn is_time(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (days, rest) = text.split_once('-').unwrap_or(("0", text));
    let is_endless = ["unlimited", "infinite"].contains(&text.to_lowercase().as_str());
    is_endless || is_number(days) && rest.split(':').count() <= 3 && rest.split(':').all(is_number)
}

fn is_gpus(text: &str) -> bool {
    let (kind, count) = text.rsplit_once(':').unwrap_or(("any", text));
    let is_kind = !kind.is_empty()
        && kind
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c));
    is_kind && kind != "gpu" && count.parse::<u32>().is_ok_and(|count| count > 0)
}

/// `place` is `serve`, or a candidate that overrides it.
pub fn all(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    let Some(slurm) = &serve.cluster else {
        return Ok(());
    };
    let check = |holds, path: &[&str], message, hint| {
        require(document, holds, &[place, path].concat(), message, hint)
    };
    check(
        drivers::of(serve.engine).starts_server(),
        &["slurm"],
        "mmbt does not start an endpoint",
        "use an engine that it starts",
    )?;
    check(
        !serve.names_gpus(),
        &["replicas"],
        "Slurm chooses the GPUs",
        "give a number of replicas, and `slurm.gpus`",
    )?;
    check(
        serve.power_limit_w.is_none(),
        &["power_limit_w"],
        "a limit could not be put back on a node that is lost",
        "remove it; receipts record the limit that each GPU had",
    )?;
    check(
        slurm.gpus.as_deref().is_none_or(is_gpus),
        &["slurm", "gpus"],
        "this is no count of GPUs",
        "write a number such as 2, or a type and a number such as a100:2",
    )?;
    check(
        slurm.time.as_deref().is_none_or(is_time),
        &["slurm", "time"],
        "this is not a time as Slurm writes it",
        "write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS, such as \"4:00:00\"",
    )?;
    check(
        slurm
            .lost_after_s
            .is_none_or(|seconds| seconds >= MIN_SILENCE_S),
        &["slurm", "lost_after_s"],
        "a node that is only busy would count as lost",
        "use 5 or more",
    )?;

    for (key, value, most) in [
        ("cpus", slurm.cpus, MAX_CPUS),
        ("lost_after_s", slurm.lost_after_s, limits::MAX),
    ] {
        in_range(
            document,
            &[place, &["slurm", key]].concat(),
            value.map(u64::from),
            most,
        )?;
    }
    arguments(document, &[place, &["slurm", "args"]].concat(), &slurm.args)
}

/// `--mem` of `--mem=64G`, and `-c` of `-c4`.
fn flag_of(argument: &str) -> &str {
    if argument.starts_with("--") {
        argument.split('=').next().unwrap_or(argument)
    } else {
        argument.get(..2).unwrap_or(argument)
    }
}

fn arguments(document: &Document, path: &[&str], arguments: &[String]) -> Result<()> {
    refuse_secrets(document, path, arguments)?;
    for argument in arguments {
        let flag = flag_of(argument);
        if let Some((_, instead)) = RESERVED_FLAGS
            .iter()
            .find(|(flags, _)| flags.contains(&flag))
        {
            return Err(document
                .error_at(path, format_args!("{flag} is not for a pipeline to set"))
                .hint(instead));
        }

        // `srun` would take the first word that is no flag for the program to run.
        let is_one_flag = argument.starts_with('-') && argument != "--" && !flag.contains(' ');
        let message = format!("`{argument}` is not one flag");
        require(
            document,
            is_one_flag,
            path,
            &message,
            "join each flag to its value, as in --mem=64G",
        )?;
    }
    Ok(())
}

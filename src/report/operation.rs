//! A scorecard's tables about the machine: speed, topology, deployments and restores.

use super::table::{self, Table};
use crate::base::text::count;
use crate::machine::gpu::Gpu;
use crate::results::operation::{Description, Operation, Restore, Selection, SpeedRow, shape};
use crate::stats::Spread;

fn spread(spread: Option<Spread>, decimals: usize) -> String {
    spread.map_or(String::new(), |Spread { median, min, max }| {
        format!("{median:.decimals$} ({min:.decimals$} to {max:.decimals$})")
    })
}

fn short(attempt: &str) -> String {
    attempt.trim_start_matches("evidence/").to_owned()
}

fn median(figure: Option<Spread>) -> String {
    table::figure(figure.map(|figure| figure.median), 0)
}

fn speed_row(row: &SpeedRow) -> Vec<String> {
    let figures = &row.figures;
    vec![
        row.node.trim_start_matches("bench/").to_owned(),
        median(figures.prompt_tokens),
        median(figures.completion_tokens),
        spread(figures.first_token_s, 2),
        spread(figures.prefill_tokens_per_s, 0),
        spread(figures.decode_tokens_per_s, 1),
        spread(figures.aggregate_tokens_per_s, 1),
        table::figure(row.joules_per_token, 2),
        short(&row.deployment),
    ]
}

/// Speed and topology, with their headings. Those with nothing to show are left out.
pub fn tables(operation: &Operation) -> Vec<(String, Table)> {
    let speed = Table::new(
        &[
            "measurement",
            "in",
            "out",
            "first token s",
            "prefill tok/s",
            "decode tok/s",
            "aggregate tok/s",
            "J/token",
            "deployment",
        ],
        operation.speed.iter().map(speed_row),
    );
    let mut tables = vec![("Speed: median (least to most)".to_owned(), speed)];
    if let Some(selection) = &operation.topology {
        tables.push(topology_table(selection));
    }
    tables.retain(|(_, table)| !table.is_empty());
    tables
}

fn topology_table(selection: &Selection) -> (String, Table) {
    let Selection {
        rule,
        winner,
        candidates,
        ..
    } = selection;
    let rows = candidates.iter().map(|row| {
        let chosen = if winner.as_ref() == Some(&row.name) {
            "selected"
        } else {
            ""
        };
        let outcome = row
            .rejected
            .as_ref()
            .map_or(chosen.to_owned(), |why| format!("{chosen} rejected: {why}"));
        vec![
            row.name.clone(),
            shape(&row.operating),
            spread(row.aggregate_tokens_per_s, 1),
            spread(row.latency_s, 2),
            outcome,
        ]
    });
    let heading = format!(
        "Topology: best aggregate at concurrency {}, ties within {:.0}% to latency",
        rule.concurrency,
        rule.tie * 100.0
    );
    let header = [
        "candidate",
        "shape",
        "aggregate tok/s",
        "latency s",
        "outcome",
    ];
    (heading, Table::new(&header, rows))
}

fn gpu_and_driver(gpu: &Gpu) -> String {
    let name = gpu.name.as_deref().unwrap_or("a GPU");
    let driver = gpu.driver.as_deref().unwrap_or("unknown");
    format!("{name} (driver {driver})")
}

fn deployment_row(deployment: &Description) -> Vec<String> {
    let cpu = deployment.cpu.as_deref().unwrap_or("an unknown CPU");
    let mut machine = format!("{} of {cpu}", count(deployment.cores, "core"));
    if let Some(job) = &deployment.job {
        let results = count(deployment.cells, "result");
        machine = format!("job {} on {}, with {results}: {machine}", job.id, job.node);
    }

    let seen: Vec<_> = deployment.gpus.iter().map(gpu_and_driver).collect();
    let gpus = match &deployment.operating.job_gpus {
        Some(asked) if seen.is_empty() => format!("gpu:{asked} asked for, none seen"),
        _ => seen.join(", "),
    };
    vec![
        short(&deployment.attempt),
        shape(&deployment.operating),
        gpus,
        machine,
    ]
}

pub fn deployments_table(operation: &Operation) -> Table {
    let deployments = &operation.deployments;
    let has_jobs = deployments
        .iter()
        .any(|deployment| deployment.job.is_some());
    let machine = if has_jobs {
        "machine"
    } else {
        "machine that ran mmbt"
    };
    Table::new(
        &["deployment", "shape", "GPUs", machine],
        deployments.iter().map(deployment_row),
    )
}

fn restore_row(restore: &Restore) -> Vec<String> {
    let mut outcome = match restore.ok {
        Some(true) if restore.failed_tries > 0 => {
            format!("restored at try {}", restore.failed_tries + 1)
        }
        Some(true) => "restored".to_owned(),
        Some(false) => "FAILED".to_owned(),
        None => "unconfirmed".to_owned(),
    };
    if restore.after_crash {
        outcome += ", after a crash";
    }

    let steps: Vec<_> = restore
        .steps
        .iter()
        .map(|step| format!("{}: {}", step.step, if step.ok { "ok" } else { "FAILED" }))
        .collect();
    vec![restore.lease.clone(), outcome, steps.join("; ")]
}

pub fn restores_table(operation: &Operation) -> Table {
    Table::new(
        &["lease", "outcome", "checks"],
        operation.restores.iter().map(restore_row),
    )
}

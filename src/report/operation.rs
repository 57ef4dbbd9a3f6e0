//! The part of a scorecard that is about the machine: speed, topology, deployments and restores.

use super::table::Table;
use crate::base::text::count;
use crate::machine::gpu::Gpu;
use crate::plan::speed::Operating;
use crate::results::operation::{Operation, Selection};
use crate::results::scorecard::Scorecard;
use crate::stats::Spread;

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

fn spread(spread: Option<Spread>, decimals: usize) -> String {
    spread.map_or(String::new(), |Spread { median, min, max }| {
        format!("{median:.decimals$} ({min:.decimals$} to {max:.decimals$})")
    })
}

fn short(attempt: &str) -> String {
    attempt.trim_start_matches("evidence/").to_owned()
}

impl Operation {
    /// With their headings. Those with nothing to show are left out.
    pub fn tables(&self) -> Vec<(String, Table)> {
        let median = |figure: Option<Spread>| {
            figure.map_or(String::new(), |figure| format!("{:.0}", figure.median))
        };
        let speed = self.speed.iter().map(|row| {
            let figures = &row.figures;
            vec![
                row.node.trim_start_matches("bench/").to_owned(),
                median(figures.prompt_tokens),
                median(figures.completion_tokens),
                spread(figures.first_token_s, 2),
                spread(figures.prefill_tokens_per_s, 0),
                spread(figures.decode_tokens_per_s, 1),
                spread(figures.aggregate_tokens_per_s, 1),
                row.joules_per_token
                    .map_or(String::new(), |joules| format!("{joules:.2}")),
                short(&row.deployment),
            ]
        });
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
            speed,
        );
        let mut tables = vec![("Speed: median (least to most)".to_owned(), speed)];
        if let Some(Selection {
            rule,
            winner,
            candidates,
            ..
        }) = &self.topology
        {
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
            tables.push((
                heading,
                Table::new(
                    &[
                        "candidate",
                        "shape",
                        "aggregate tok/s",
                        "latency s",
                        "outcome",
                    ],
                    rows,
                ),
            ));
        }
        tables.retain(|(_, table)| !table.is_empty());
        tables
    }

    pub fn deployments_table(&self) -> Table {
        let rows = self.deployments.iter().map(|it| {
            let gpu = |gpu: &Gpu| {
                format!(
                    "{} (driver {})",
                    gpu.name.as_deref().unwrap_or("a GPU"),
                    gpu.driver.as_deref().unwrap_or("unknown")
                )
            };
            let cpu = format!(
                "{} of {}",
                count(it.cores, "core"),
                it.cpu.as_deref().unwrap_or("an unknown CPU")
            );
            let machine = it.job.iter().fold(cpu, |cpu, job| {
                format!(
                    "job {} on {}, with {}: {cpu}",
                    job.id,
                    job.node,
                    count(it.cells, "result")
                )
            });
            let gpus = match &it.operating.job_gpus {
                Some(asked) if it.gpus.is_empty() => format!("gpu:{asked} asked for, none seen"),
                _ => it.gpus.iter().map(gpu).collect::<Vec<_>>().join(", "),
            };
            vec![short(&it.attempt), shape(&it.operating), gpus, machine]
        });
        let has_jobs = self.deployments.iter().any(|it| it.job.is_some());
        Table::new(
            &[
                "deployment",
                "shape",
                "GPUs",
                if has_jobs {
                    "machine"
                } else {
                    "machine that ran mmbt"
                },
            ],
            rows,
        )
    }

    pub fn restores_table(&self) -> Table {
        let rows = self.restores.iter().map(|it| {
            let steps: Vec<_> = it
                .steps
                .iter()
                .map(|step| format!("{}: {}", step.step, if step.ok { "ok" } else { "FAILED" }))
                .collect();
            let outcome = it
                .ok
                .map_or("unconfirmed", |ok| if ok { "restored" } else { "FAILED" });
            let retried = if it.ok == Some(true) && it.failed_tries > 0 {
                format!(" at try {}", it.failed_tries + 1)
            } else {
                String::new()
            };
            vec![
                it.lease.clone(),
                format!(
                    "{outcome}{retried}{}",
                    if it.after_crash {
                        ", after a crash"
                    } else {
                        ""
                    }
                ),
                steps.join("; "),
            ]
        });
        Table::new(&["lease", "outcome", "checks"], rows)
    }
}

pub fn caveats(card: &Scorecard) -> Vec<String> {
    let (operation, mut caveats) = (&card.operation, Vec::new());
    let mut add = |number: usize, noun: &str, rest: &str| {
        caveats.extend((number > 0).then(|| format!("{}{rest}", count(number, noun))))
    };
    let restores = |ok| {
        operation
            .restores
            .iter()
            .filter(|restore| restore.ok == ok && (restore.stopped_production || ok != Some(true)))
            .count()
    };
    add(
        restores(Some(false)),
        "restore",
        " FAILED: the machine was not put back as it was.",
    );
    add(
        restores(None),
        "restore",
        " unconfirmed: the ledger does not know whether the machine was put back.",
    );
    add(
        restores(Some(true)),
        "restore",
        " of production, with every check passing.",
    );
    add(
        operation.pending_speed.len(),
        "measurement",
        " of speed still pending.",
    );
    let metered = || {
        card.cells
            .iter()
            .filter_map(|cell| cell.energy.as_ref())
            .chain(operation.speed.iter().filter_map(|row| row.energy.as_ref()))
    };
    add(
        metered()
            .filter(|energy| energy.foreign_process == Some(true))
            .count(),
        "measurement",
        " shared a GPU with another process, so times and energy are suspect.",
    );
    add(
        metered().filter(|energy| energy.joules.is_none()).count(),
        "measurement",
        " without an energy figure: power was known for under 80% of the time, or the server was not seen on a GPU.",
    );
    if metered().any(|energy| energy.joules.is_some()) {
        caveats.push("Energy is the GPUs' alone. At each moment a GPU's power is split equally among the cells then running on it.".to_owned());
    }
    if let Some(Selection {
        winner: Some(winner),
        best,
        ..
    }) = operation
        .topology
        .as_ref()
        .filter(|selection| selection.winner != selection.best)
    {
        caveats.push(format!(
            "The topology stays {winner}, on which the first task ran; by today's table the best is {}.",
            best.as_deref().unwrap_or("none")
        ));
    }
    caveats
}

//! Gathers the machine's side of a scorecard from the ledger.

use super::lease;
use crate::base::{Result, round};
use crate::deploy::running;
use crate::engine::ledger::Ledger;
use crate::plan::Plan;
use crate::results::operation::{Operation, Restore, SpeedRow};
use crate::serve::speed::Figures;
use crate::workloads::cells::run::Planned;
use crate::workloads::speed::bench::{self, Measured};
use crate::workloads::speed::topology;

pub fn of(plan: &Plan, ledger: &Ledger) -> Result<Operation> {
    let mut operation = Operation::default();
    for planned in bench::planned(plan, ledger)? {
        let measured = planned
            .result
            .as_ref()
            .map(|attempt| attempt.facts::<Measured>())
            .transpose()?;
        let Some((attempt, mut measured)) = planned.result.zip(measured) else {
            operation.pending_speed.push(planned.node);
            continue;
        };
        let joules = measured.energy.as_ref().and_then(|energy| energy.joules);
        operation
            .speed
            .extend(measured.figures.pop().map(|figures| {
                SpeedRow {
                    node: planned.node,
                    attempt: attempt.folder.clone(),
                    deployment: measured.deployment,
                    load: planned.load,
                    // In a batch the time to the first token is partly a wait in the queue.
                    figures: Figures {
                        prefill_tokens_per_s: figures
                            .prefill_tokens_per_s
                            .filter(|_| planned.load.concurrency == 1),
                        ..figures
                    },
                    joules_per_token: joules
                        .map(|joules| round(joules / measured.completion_tokens.max(1) as f64, 4)),
                    energy: measured.energy,
                }
            }));
    }
    if let Some((topology, pins)) = plan.design.topology.as_ref().zip(plan.design.pins.as_ref()) {
        operation.topology = topology::selection(topology, pins, ledger)?;
    }
    let described = ledger
        .notes()
        .iter()
        .filter(|entered| entered.note.kind == running::NOTE);
    operation.deployments = described
        .map(|entered| entered.data())
        .collect::<Result<_>>()?;
    for (taken, tries) in lease::history(ledger)? {
        operation.restores.push(Restore {
            lease: taken.lease,
            stopped_production: taken.stops_production,
            ok: tries.last().map(|last| last.ok),
            after_crash: tries.first().is_some_and(|first| first.after_crash),
            failed_tries: tries.iter().filter(|restoration| !restoration.ok).count(),
            steps: tries
                .last()
                .map(|last| last.steps.clone())
                .unwrap_or_default(),
        });
    }
    Ok(operation)
}

/// Gives each result to the last deployment or job of its own before it. An adopted attempt's place in the ledger says nothing.
pub fn count_cells(operation: &mut Operation, ledger: &Ledger, planned: &[Planned]) {
    let lines: Vec<_> = ledger
        .notes()
        .iter()
        .filter(|entered| entered.note.kind == running::NOTE)
        .map(|entered| entered.line)
        .collect();
    for (attempt, facts) in planned
        .iter()
        .filter_map(|planned| planned.result.as_ref())
        .filter(|(it, _)| !it.entered_late)
    {
        let earlier = operation
            .deployments
            .iter_mut()
            .take(lines.partition_point(|line| *line < attempt.begun_at_line));
        let own = earlier
            .rev()
            .find(|it| it.job.as_ref().map(|job| &job.id) == facts.job.as_ref());
        own.into_iter().for_each(|it| it.cells += 1);
    }
}

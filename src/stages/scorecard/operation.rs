//! Gathers the machine's side of a scorecard from the ledger.

use crate::base::Result;
use crate::deploy::running;
use crate::engine::ledger::Ledger;
use crate::results::operation::{Operation, Restore};
use crate::stages::lease;

/// The deployments and the restores.
pub fn of(ledger: &Ledger) -> Result<Operation> {
    let mut operation = Operation::default();
    for entry in ledger.notes() {
        if entry.note.kind == running::NOTE {
            operation.deployments.push(entry.data()?);
        }
    }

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

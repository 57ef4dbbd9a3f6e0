//! The context that a scorecard's results had, and on whose word.

use crate::base::Result;
use crate::deploy::prober;
use crate::drivers;
use crate::engine::Folder;
use crate::engine::ledger::{Attempt, Ledger};
use crate::plan::pins::Pins;
use crate::plan::{Setup, is_scored};
use crate::results::context::{ContextInForce, Source};
use crate::results::scorecard::Scorecard;
use crate::workloads::workload::Measurements;
use std::sync::Arc;

#[derive(serde::Deserialize)]
struct Facts {
    context: Option<u64>,
}

fn told_to(attempt: &Attempt) -> Result<Option<u64>> {
    Ok(attempt.facts::<Facts>()?.context)
}

/// For a campaign that has measured only speed.
fn told_to_probes(ledger: &Ledger, pins: &Pins, setup: &Setup) -> Result<Option<u64>> {
    let stamp = prober::STAGE.stamp(prober::inputs_of(setup).merged(&pins.inputs()));
    let latest = ledger
        .attempts_at(prober::NODE)
        .rfind(|attempt| attempt.key == stamp.key && attempt.is_valid());
    latest.map_or(Ok(None), |attempt| told_to(attempt))
}

/// Where the results themselves say nothing.
fn from_plan(pins: &Pins, setup: &Setup) -> Option<(u64, Source)> {
    if let Some(tokens) = pins.runtime.context() {
        return Some((tokens, Source::Server));
    }
    if drivers::of(setup.engine).loads_weights() {
        return Some((setup.context?, Source::Flag));
    }
    Some((setup.context?, Source::Author))
}

pub fn add_to(
    card: &mut Scorecard,
    folder: &Folder,
    workloads: &[Box<dyn Measurements + '_>],
) -> Result<()> {
    let (Some(pins), Some(setup)) = (&card.pins, &mut card.setup) else {
        return Ok(());
    };

    let mut told = None;
    let mut untold = 0;
    let results = workloads.iter().flat_map(|workload| workload.results());
    for attempt in results.filter(|attempt| is_scored(&attempt.node)) {
        match told_to(attempt)? {
            Some(tokens) => told = Some(tokens.min(told.unwrap_or(tokens))),
            None => untold += 1,
        }
    }
    if told.is_none() && untold == 0 {
        told = told_to_probes(&folder.ledger(), pins, setup)?;
    }

    let planned = from_plan(pins, setup);
    let is_vouched = planned.is_some_and(|(_, source)| source != Source::Author);
    let found = told.map(|tokens| (tokens, Source::Server)).or(planned);
    card.context = found.map(|(tokens, source)| ContextInForce {
        tokens,
        source,
        is_unknown_for_some: told.is_some() && untold > 0 && !is_vouched,
    });

    // `serve.context` is only the least that a server may give.
    if setup.context.is_some() && told.is_some() {
        Arc::make_mut(setup).context = told;
    }
    Ok(())
}

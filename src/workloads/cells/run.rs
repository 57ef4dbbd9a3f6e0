//! A run's key, and which attempt is each cell's result.

use super::kind::IMAGE_INPUT;
use crate::agent::{Facts, tools};
use crate::base::{Error, Result};
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{Digest, Folder, Inputs, Key, Stamp};
use crate::plan::{Cell, Plan, Setup};
use crate::workloads::speed::topology;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

/// Its version must never change: that would make every user's model run again.
pub const STAGE: Stage = Stage::new("run", 1, Kind::Observe);
pub const WORKSPACE_FILE: &str = "workspace.tar.gz";

const FOUNDATION_INPUT: &str = "the workspace that it builds on";

static TOOLS: LazyLock<[Digest; 2]> = LazyLock::new(|| {
    [false, true].map(|has_own_image| Digest::of_json(tools::definitions(has_own_image)))
});

/// All that the model could feel, apart from the pins.
pub fn inputs_of(setup: &Setup, cell: &Cell, foundation: Option<Digest>) -> Inputs {
    setup
        .inputs()
        .merged(&cell.task.optional_run_inputs())
        .with_some(FOUNDATION_INPUT, foundation)
        .with("sampling", Digest::of_json(&setup.sampling))
        .with("replicate", Digest::of_json(&cell.replicate))
        .with(cell.task.prompt_name(), cell.task.prompt)
        .with_some("system.md", cell.task.system)
        .with_some("input/", cell.task.input)
        .with_some("task.yaml", cell.task.environment())
        .with("tools", TOOLS[usize::from(cell.task.has_own_container())])
        .with("protocol", Digest::of_json(&setup.protocol))
}

/// The first valid attempt under a key that the cell's limits would have ended the same way.
pub fn result_of(ledger: &Ledger, cell: &Cell, key: Key) -> Result<Option<(Arc<Attempt>, Facts)>> {
    for attempt in ledger
        .attempts_at(&cell.run_node())
        .filter(|attempt| attempt.key == key && attempt.is_valid())
    {
        let facts: Facts = attempt.facts()?;
        if facts.usage.conflict_with(&cell.task.limits).is_none() {
            return Ok(Some((attempt.clone(), facts)));
        }
    }
    Ok(None)
}

/// A cell of a published plan, and its result if it has one.
pub struct Planned {
    pub cell: Cell,
    pub result: Option<(Arc<Attempt>, Facts)>,
    /// With the pins' inputs.
    served_by: Arc<(Arc<Setup>, Inputs)>,
    foundation: Option<Digest>,
    image: Option<Digest>,
}

impl Planned {
    /// Made when it is asked for, since it is several times the size of the rest.
    pub fn stamp(&self) -> Stamp {
        let (setup, pins) = &*self.served_by;
        STAGE.stamp(
            inputs_of(setup, &self.cell, self.foundation)
                .merged(pins)
                .with_some(IMAGE_INPUT, self.image),
        )
    }

    fn workspace(&self) -> Option<Digest> {
        let (attempt, _) = self.result.as_ref()?;
        workspace_of(attempt)
    }
}

pub fn workspace_of(attempt: &Attempt) -> Option<Digest> {
    attempt.digest_of(WORKSPACE_FILE).ok()
}

pub fn planned(plan: &Plan, ledger: &Ledger) -> Result<Vec<Planned>> {
    let (Some(pins), Some(setup)) = (&plan.design.pins, &plan.design.setup) else {
        return Ok(Vec::new());
    };
    let layout = topology::layout(plan, ledger)?;
    // No cell has a result until a topology is selected.
    let is_settled = plan.design.topology.is_none() || layout.is_some();
    let setup = layout.map_or(setup.clone(), |layout| layout.setup);
    let served_by = Arc::new((setup, pins.inputs()));

    let cells = plan.design.cells();
    let mut planned = Vec::<Planned>::with_capacity(cells.len());
    // Where each task's cells begin in `planned`. A task comes after the one that it builds on.
    let mut starts = HashMap::<(&str, &str), usize>::new();
    for replicates in cells.chunk_by(|_, next| next.replicate > 1) {
        let first = &replicates[0];
        let suite = &*first.suite;
        let base = first.task.builds_on.as_ref();
        let base_start = base.and_then(|base| starts.get(&(suite, base.task.as_str())).copied());
        let image = pins.images.get(&first.task_id()).copied();

        let resolved = replicates
            .par_iter()
            .enumerate()
            .with_min_len(64)
            .map(|(index, cell)| {
                let base = base_start.and_then(|start| planned.get(start + index));
                let mut resolved = Planned {
                    cell: cell.clone(),
                    result: None,
                    served_by: served_by.clone(),
                    foundation: base.and_then(Planned::workspace),
                    image,
                };
                let result = result_of(ledger, cell, resolved.stamp().key)?;
                if is_settled {
                    resolved.result = result;
                }
                Ok(resolved)
            })
            .collect::<Result<Vec<_>>>()?;
        starts.insert((suite, &*first.task_name), planned.len());
        planned.extend(resolved);
    }
    Ok(planned)
}

/// An attempt that left the workspace on which this one was built.
pub fn foundation_of(
    folder: &Folder,
    cell: &Cell,
    attempt: &Attempt,
) -> Result<Option<Arc<Attempt>>> {
    let Some(node) = cell.foundation_node() else {
        return Ok(None);
    };
    let workspace = folder.receipt(attempt)?.stamp.inputs.get(FOUNDATION_INPUT);
    let found = folder
        .ledger()
        .attempts_at(&node)
        .find(|base| base.is_valid() && workspace_of(base) == workspace)
        .cloned();
    found.map(Some).ok_or_else(|| {
        Error::failed(format!(
            "the ledger has no attempt at {node} that {} builds on",
            attempt.folder
        ))
    })
}

//! Proves what ran, not how well. It fails closed, and no scorecard is made without it.

use crate::base::text::count;
use crate::base::{Error, Result, blocking};
use crate::deploy::pins::PinNodes;
use crate::engine::derive::{Derive, Derived};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::Plan;
use crate::plan::is_scored;
use crate::workloads;
use crate::workloads::workload::{AuditFindings, Identical, Measurements};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use crate::workloads::receipts::{AUDIT_FILE as FILE, AUDIT_NODE as NODE};

pub const STAGE: Stage = Stage::new("audit", 1, Kind::Derive);

const SHOWN_FAULTS: usize = 20;

#[derive(Serialize)]
struct AuditFile<'a> {
    format: Format<1>,
    campaign: &'a str,
    /// Cells whose result was checked, or the rows of an imported table.
    cells: usize,
    pending_cells: usize,
    attempts: usize,
    excluded_attempts: usize,
    identical_replicates: Identical,
    #[serde(flatten)]
    stamp: &'a Stamp,
}

/// All but the receipts that come by edges.
/// Graders are left out, so that editing one does not reread every transcript.
pub fn inputs_of(plan: &Plan, folder: &Folder) -> Result<Inputs> {
    let design = &plan.design;
    let mut tasks = BTreeMap::new();
    for (id, task) in design.tasks() {
        let run_inputs = (
            task.prompt,
            task.system,
            task.input,
            task.environment(),
            task.optional_run_inputs(),
            &task.limits,
        );
        tasks.insert(id, run_inputs);
    }

    let cohorts: Vec<_> = design.suites.values().map(|suite| &suite.cohorts).collect();
    let measured = (
        &plan.campaign,
        &design.pins,
        &design.setup,
        &design.import,
        tasks,
        cohorts,
    );
    let measured = (measured, &design.operating, &design.bench, &design.topology);
    let mut inputs = Inputs::default()
        .with("planned cells", Digest::of_json(&measured))
        .with_some("ledger", folder.ledger().history());
    for workload in workloads::ALL {
        inputs = inputs.merged(&workload.audit_inputs(folder, plan)?);
    }
    Ok(inputs)
}

fn faults_of_record(folder: &Folder) -> Result<Vec<String>> {
    let ledger = folder.ledger();
    let mut faults = Vec::new();
    for attempt in ledger.attempts() {
        if attempt.ending.is_none() {
            faults.push(format!(
                "{} began and never ended; build again to close it",
                attempt.folder
            ));
        } else if attempt
            .exclusion()
            .is_some_and(|reason| reason.trim().is_empty())
        {
            faults.push(format!(
                "{} is excluded without a reason; put back the ledger as mmbt wrote it",
                attempt.folder
            ));
        }
    }
    drop(ledger);

    for path in folder.unaccounted_evidence()?.iter() {
        faults.push(format!(
            "{} is not accounted for: no attempt made it; move it out of the folder",
            folder.shown(path)
        ));
    }
    Ok(faults)
}

/// A cohort is reported only when each of its cells has a result, and so a replacement for any
/// excluded attempt.
pub fn examine(
    folder: &Folder,
    plan: &Plan,
    workloads: &[Box<dyn Measurements + '_>],
    stamp: &Stamp,
) -> Result<Derived> {
    let mut findings = AuditFindings::default();
    for measurements in workloads {
        measurements.audit(&mut findings)?;
    }
    findings.faults.extend(faults_of_record(folder)?);
    if !findings.faults.is_empty() {
        let mut message = format!("the audit found {}:", count(findings.faults.len(), "fault"));
        for fault in findings.faults.iter().take(SHOWN_FAULTS) {
            message += &format!("\n  {fault}");
        }
        return Err(Error::failed(message));
    }

    let ledger = folder.ledger();
    let mut attempts = 0;
    let mut excluded_attempts = 0;
    for attempt in ledger.attempts() {
        if is_scored(&attempt.node) {
            attempts += 1;
            excluded_attempts += usize::from(attempt.exclusion().is_some());
        }
    }

    let audit = AuditFile {
        format: Format::FIRST,
        campaign: &plan.campaign,
        cells: findings.cells,
        pending_cells: findings.pending_cells,
        attempts,
        excluded_attempts,
        identical_replicates: findings.identical_replicates,
        stamp,
    };
    Ok(Derived {
        files: vec![(FILE.to_owned(), pretty_json(&audit)?)],
        ..Derived::default()
    })
}

pub struct Audit {
    pub folder: Arc<Folder>,
    pub unpinned_plan: Arc<Plan>,
    pub pins: Option<PinNodes>,
    pub plan: Output<Plan>,
}

#[async_trait::async_trait]
impl Derive for Audit {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let mut plan = Plan::clone(&self.unpinned_plan);
        plan.design.pins = self.pins.map(|pins| pins.resolve(values)).transpose()?;
        plan.design.mask();
        inputs_of(&plan, &self.folder)
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let plan = job.values.output(self.plan)?;
        let stamp = job.stamp.clone();
        blocking(move || {
            // First, so that the list of all evidence and that of all cells are not in memory
            // together.
            self.folder.look_at_evidence();
            let workloads = workloads::read(&self.folder, &plan)?;
            examine(&self.folder, &plan, &workloads, &stamp)
        })
        .await
    }
}

//! Counts a campaign up, from its published folder alone. `verify` counts with the same code.

mod context;
pub mod operation;
mod other_attempts;

use crate::base::{Result, blocking, memory};
use crate::engine::derive::{Derive, Derived};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Ledger, NoteEntry};
use crate::engine::{Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::Plan;
use crate::plan::is_scored;
use crate::plan::record::{self, PlanNote};
use crate::report::markdown;
use crate::results::scorecard::*;
use crate::workloads;
use crate::workloads::cells::grade::read_grade;
use crate::workloads::speed::topology;
use crate::workloads::workload::{Graded, Measurements};
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("scorecard", 3, Kind::Derive);
pub const NODE: &str = "scorecard";
pub const MARKDOWN_FILE: &str = "scorecard.md";
pub const NOTES_FILE: &str = "notes.md";

fn amendment(ledger: &Ledger, entry: &NoteEntry) -> Result<Amendment> {
    let note: PlanNote = entry.data()?;
    Ok(Amendment {
        digest: record::printed_digest(entry).unwrap_or(entry.digest),
        reason: note.reason.unwrap_or_default(),
        changes: note.changes,
        results_existed: record::results_before(ledger, entry.line) > 0,
    })
}

pub fn preregistration(folder: &Folder) -> Result<Preregistration> {
    let ledger = folder.ledger();
    let commitments = record::commitments(&ledger);
    let Some((freeze, amendments)) = commitments.split_first() else {
        return Ok(Preregistration::default());
    };

    // An adopted attempt may be older than its place in the ledger.
    let a_run_may_precede = ledger.attempts().iter().any(|attempt| {
        is_scored(&attempt.node) && (attempt.begun_at_line < freeze.line || attempt.entered_late)
    });
    Ok(Preregistration {
        frozen: true,
        before_first_attempt: !a_run_may_precede,
        digest: record::printed_digest(freeze),
        amendments: amendments
            .iter()
            .map(|entry| amendment(&ledger, entry))
            .collect::<Result<_>>()?,
    })
}

pub fn count_up(
    folder: &Folder,
    plan: &Plan,
    workloads: &[Box<dyn Measurements + '_>],
    stamp: Stamp,
    graded: &Graded,
) -> Result<Scorecard> {
    let design = &plan.design;
    let import = design.import.as_ref();
    let preregistration = preregistration(folder)?;
    let setup = topology::layout(plan, &folder.ledger())?
        .map(|layout| layout.setup)
        .or(design.setup.clone());

    let mut card = Scorecard {
        format: Format::FIRST,
        campaign: plan.campaign.clone(),
        title: plan.title.clone(),
        question: design.question.clone(),
        evidence: if import.is_some() {
            Evidence::Imported
        } else {
            Evidence::Measured
        },
        credit: import.and_then(|import| import.credit.clone()),
        model: design
            .pins
            .as_ref()
            .map(|pins| pins.model.label())
            .or(import.and_then(|import| import.model.clone())),
        pins: design.pins.clone(),
        setup,
        context: None,
        preregistration,
        suites: Default::default(),
        operation: operation::of(&folder.ledger())?,
        extended: None,
        corrections: Vec::new(),
        corrected_cells: Vec::new(),
        excluded: Vec::new(),
        superseded: Vec::new(),
        reviews: Vec::new(),
        cells: Vec::new(),
        stamp,
    };

    context::add_to(&mut card, folder, workloads)?;
    other_attempts::add_to(&mut card, folder, workloads)?;
    for measurements in workloads {
        measurements.score(&mut card, graded)?;
    }
    Ok(card)
}

pub fn render(card: &Scorecard, plan: &Plan) -> Result<Derived> {
    let mut files = vec![
        (FILE.to_owned(), pretty_json(card)?),
        (
            MARKDOWN_FILE.to_owned(),
            markdown::scorecard(card, plan).into_bytes(),
        ),
    ];
    if let Some(notes) = &plan.notes {
        files.push((NOTES_FILE.to_owned(), notes.clone().into_bytes()));
    }
    Ok(Derived {
        files,
        ..Derived::default()
    })
}

/// All but the plan, the audit and the grades, which come by edges.
pub fn inputs_of(folder: &Folder) -> Inputs {
    Inputs::default().with_some("ledger", folder.ledger().history())
}

/// The scorecard that a node resolved to.
pub fn of(
    folder: &Folder,
    values: &Values,
    node: Output<Scorecard>,
) -> Result<Option<Arc<Scorecard>>> {
    let Some(value) = values.get(node.id()) else {
        return Ok(None);
    };
    match values.output(node) {
        Ok(card) => Ok(Some(card)),
        Err(_) => folder.read_json(FILE, value.digest).map(Some),
    }
}

pub struct Count {
    pub folder: Arc<Folder>,
    pub plan: Output<Plan>,
}

#[async_trait::async_trait]
impl Derive for Count {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(inputs_of(&self.folder))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let plan = job.values.output(self.plan)?;
        let stamp = job.stamp.clone();
        blocking(move || {
            let index = self.folder.current_outputs();
            let workloads = workloads::read(&self.folder, &plan)?;
            let graded = Graded {
                grades: &|grading, _| read_grade(&self.folder, &index, grading),
                scores: &|scoring| scoring.read(&self.folder, &index),
            };
            let card = count_up(&self.folder, &plan, &workloads, stamp, &graded)?;
            drop((workloads, index));
            memory::give_back_freed();

            let derived = render(&card, &plan)?;
            Ok(Derived {
                detail: Some(Arc::new(card)),
                ..derived
            })
        })
        .await
    }
}

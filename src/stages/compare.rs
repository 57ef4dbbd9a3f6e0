//! Makes a declared comparison from the copies in its folder. `verify` makes it with the same code.

pub use super::arm::{ArmCopies, Copies};

use super::regrade::{self, tasks::RegradeFile};
use super::scorecard;
use crate::base::{Error, Result, blocking};
use crate::compare;
use crate::compare::arm::Arm;
use crate::engine::derive::{Derive, Derived};
use crate::engine::folder::pretty_json;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::compare::{ARMS_TABLE, Declared, FAMILIES_TABLE};
use crate::plan::{Plan, record};
use crate::report::findings;
use crate::results::comparison::{Comparison, FILE};
use crate::results::scorecard::Preregistration;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("compare", 2, Kind::Derive);
pub const NODE: &str = "compare";
pub const MARKDOWN_FILE: &str = "comparison.md";

pub fn plans_of(copies: &Copies) -> Vec<(&String, &Plan)> {
    copies
        .iter()
        .map(|(name, sealed)| (name, &sealed.plan))
        .collect()
}

/// A table's text, and its path as it is shown.
fn read_table(folder: &Folder, name: &str, digest: Digest) -> Result<(String, String)> {
    let file = record::path(digest, name);
    let bytes = folder.read_checked(&file, digest)?;
    Ok((
        String::from_utf8_lossy(&bytes).into_owned(),
        folder.shown(&file),
    ))
}

fn imported_arms(folder: &Folder, declared: &Declared) -> Result<Vec<Arm>> {
    let Some(arms) = declared.files.get(ARMS_TABLE) else {
        return Ok(Vec::new());
    };
    let Some(families) = declared.files.get(FAMILIES_TABLE) else {
        return Ok(Vec::new());
    };
    compare::table::read(
        &read_table(folder, ARMS_TABLE, *arms)?,
        &read_table(folder, FAMILIES_TABLE, *families)?,
    )
}

/// Puts the arms in their declared order. Of two with one name, the first is taken.
pub fn in_order(declared: &Declared, mut found: Vec<Arm>) -> Result<Vec<Arm>> {
    let mut arms = Vec::new();
    for name in &declared.terms.arms {
        let Some(index) = found.iter().position(|arm| arm.row.name == *name) else {
            return Err(Error::failed(format!(
                "the comparison lacks its arm {name}"
            )));
        };
        arms.push(found.remove(index));
    }
    Ok(arms)
}

/// All but the plan, the copies and the regrades, which come by edges.
pub fn inputs_of(folder: &Folder) -> Inputs {
    scorecard::inputs_of(folder)
}

pub fn compute(folder: &Folder, plan: &Plan, copies: &Copies, stamp: Stamp) -> Result<Comparison> {
    let declared = plan
        .design
        .compare
        .as_ref()
        .ok_or_else(|| Error::failed("the plan declares no comparison"))?;
    let found = copies
        .values()
        .map(|sealed| sealed.arm.clone())
        .chain(imported_arms(folder, declared)?);
    let mut arms = in_order(declared, found.collect())?;

    let jobs = regrade::jobs(&declared.terms, &plans_of(copies))?;
    let digest_of = |file: &str| {
        let digest = stamp.inputs.get(file);
        digest.ok_or_else(|| Error::failed(format!("{file} was not made")))
    };
    for job in jobs.tasks {
        let file = job.file();
        let regraded: RegradeFile = folder.read_json(&file, digest_of(&file)?)?;
        job.apply(&mut arms, &regraded.cells);
    }
    for job in jobs.items {
        let (_, rows) = job.read(folder, digest_of(&job.file())?)?;
        job.apply(&mut arms, &rows);
    }

    Ok(Comparison {
        title: plan.title.clone(),
        question: plan.design.question.clone(),
        credit: declared.credit.clone(),
        preregistration: preregistration(folder)?,
        ..compare::compare(&plan.campaign, &arms, &declared.terms, stamp)?
    })
}

fn preregistration(folder: &Folder) -> Result<Preregistration> {
    // Its own ledger has no attempts, so `freeze` and `amend` note whether the arms had any.
    let commitments = record::commitments(&folder.ledger());
    let mut had_results = Vec::new();
    for entry in &commitments {
        had_results.push(entry.data::<record::PlanNote>()?.arms_had_results);
    }

    let mut record = scorecard::preregistration(folder)?;
    record.before_first_attempt &= had_results.first() == Some(&false);
    for (amendment, existed) in record.amendments.iter_mut().zip(had_results.iter().skip(1)) {
        amendment.results_existed = *existed;
    }
    Ok(record)
}

pub fn render(comparison: &Comparison, plan: &Plan) -> Result<Derived> {
    let mut files = vec![
        (FILE.to_owned(), pretty_json(comparison)?),
        (
            MARKDOWN_FILE.to_owned(),
            findings::for_markdown(comparison, plan).into_bytes(),
        ),
    ];
    if let Some(notes) = &plan.notes {
        files.push((scorecard::NOTES_FILE.to_owned(), notes.clone().into_bytes()));
    }
    Ok(Derived {
        files,
        ..Derived::default()
    })
}

pub struct Compare {
    pub copies: Arc<ArmCopies>,
    pub plan: Output<Plan>,
}

#[async_trait::async_trait]
impl Derive for Compare {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(inputs_of(&self.copies.folder))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let plan = job.values.output(self.plan)?;
        let stamp = job.stamp.clone();
        let values = job.values.clone();
        blocking(move || {
            let mut copies = Copies::new();
            for arm in self.copies.nodes.keys() {
                copies.insert(arm.clone(), self.copies.sealed(arm, &values)?);
            }
            let comparison = compute(&self.copies.folder, &plan, &copies, stamp)?;
            render(&comparison, &plan)
        })
        .await
    }
}

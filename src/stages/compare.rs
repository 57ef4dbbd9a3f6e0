//! Makes a declared comparison from the copies in its folder. `verify` makes it with the same code.

use super::arm::Sealed;
use super::regrade::{self, RegradeFile};
use super::scorecard;
use crate::base::{Error, Result, blocking};
use crate::compare;
use crate::compare::arm::Arm;
use crate::engine::derive::{Derive, Derived};
use crate::engine::folder::pretty_json;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Folder, Inputs, Job, NodeId, Output, Stamp, Values};
use crate::plan::compare::{ARMS_TABLE, Declared, FAMILIES_TABLE};
use crate::plan::{Plan, record};
use crate::report::findings;
use crate::results::comparison::{Comparison, FILE};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("compare", 1, Kind::Derive);
pub const NODE: &str = "compare";
pub const MARKDOWN_FILE: &str = "comparison.md";

/// The arms that are campaigns, by name.
pub type Copies = BTreeMap<String, Arc<Sealed>>;

/// The copies of a comparison's arms, each read once in a build.
pub struct ArmCopies {
    pub folder: Arc<Folder>,
    pub nodes: BTreeMap<String, NodeId>,
    pub read: Mutex<Copies>,
}

impl ArmCopies {
    pub fn sealed(&self, arm: &str, values: &Values) -> Result<Arc<Sealed>> {
        let mut read = self.read.lock();
        if !read.contains_key(arm) {
            let record = self
                .nodes
                .get(arm)
                .and_then(|node| values.get(*node))
                .ok_or_else(|| Error::failed(format!("{arm} was not copied")))?;
            read.insert(
                arm.to_owned(),
                Arc::new(Sealed::copied(&self.folder, arm, record.digest)?.0),
            );
        }
        Ok(read[arm].clone())
    }
}

pub fn plans_of(copies: &Copies) -> Vec<(&String, &Plan)> {
    copies
        .iter()
        .map(|(name, sealed)| (name, &sealed.plan))
        .collect()
}

fn imported_arms(folder: &Folder, declared: &Declared) -> Result<Vec<Arm>> {
    let source = |name: &str| {
        let digest = *declared.files.get(name)?;
        let file = record::path(digest, name);
        Some(folder.read_checked(&file, digest).map(|bytes| {
            (
                String::from_utf8_lossy(&bytes).into_owned(),
                folder.shown(&file),
            )
        }))
    };
    match source(ARMS_TABLE).zip(source(FAMILIES_TABLE)) {
        Some((arms, families)) => compare::table::read(&arms?, &families?),
        None => Ok(Vec::new()),
    }
}

/// Puts the arms in their declared order. Of two with one name, the first is taken.
pub fn in_order(declared: &Declared, mut found: Vec<Arm>) -> Result<Vec<Arm>> {
    let take = |name: &String| {
        let index = found.iter().position(|arm| arm.row.name == *name);
        index
            .map(|index| found.remove(index))
            .ok_or_else(|| Error::failed(format!("the comparison lacks its arm {name}")))
    };
    declared.terms.arms.iter().map(take).collect()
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
        .iter()
        .map(|(name, sealed)| sealed.arm(name))
        .chain(imported_arms(folder, declared)?);
    let mut arms = in_order(declared, found.collect())?;
    for errand in regrade::jobs(&declared.terms, &plans_of(copies))? {
        let digest = stamp
            .inputs
            .get(&errand.file())
            .ok_or_else(|| Error::failed(format!("{} was not made", errand.file())))?;
        errand.apply(
            &mut arms,
            &folder
                .read_json::<RegradeFile>(&errand.file(), digest)?
                .cells,
        );
    }
    Ok(Comparison {
        title: plan.title.clone(),
        question: plan.design.question.clone(),
        credit: declared.credit.clone(),
        preregistration: preregistration(folder)?,
        ..compare::compare(&plan.campaign, &arms, &declared.terms, stamp)?
    })
}

fn preregistration(folder: &Folder) -> Result<crate::results::scorecard::Preregistration> {
    // Its own ledger has no attempts, so `freeze` and `amend` note whether the arms had any.
    let commitments = record::commitments(&folder.ledger());
    let informed = commitments
        .iter()
        .map(|entered| Ok(entered.data::<record::PlanNote>()?.arms_had_results))
        .collect::<Result<Vec<_>>>()?;
    let mut record = scorecard::preregistration(folder)?;
    record.before_first_attempt &= informed.first() == Some(&false);
    record
        .amendments
        .iter_mut()
        .zip(informed.iter().skip(1))
        .for_each(|(amendment, informed)| amendment.results_existed = *informed);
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
    files.extend(
        plan.notes
            .clone()
            .map(|notes| (scorecard::NOTES_FILE.to_owned(), notes.into_bytes())),
    );
    Ok(Derived {
        files,
        ..Derived::default()
    })
}

pub struct Compare {
    pub roster: Arc<ArmCopies>,
    pub plan: Output<Plan>,
}

#[async_trait::async_trait]
impl Derive for Compare {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(inputs_of(&self.roster.folder))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let (plan, stamp, values) = (
            job.values.output(self.plan)?,
            job.stamp.clone(),
            job.values.clone(),
        );
        blocking(move || {
            let copies = self
                .roster
                .nodes
                .keys()
                .map(|arm| Ok((arm.clone(), self.roster.sealed(arm, &values)?)))
                .collect::<Result<_>>()?;
            render(&compute(&self.roster.folder, &plan, &copies, stamp)?, &plan)
        })
        .await
    }
}

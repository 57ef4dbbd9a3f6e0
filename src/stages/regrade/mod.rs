//! Grades one arm's results with another arm's graders, so that a comparison has one yardstick.

pub mod items;
pub mod node;
mod suites;
pub mod tasks;

use crate::base::Result;
use crate::plan::Plan;
use crate::plan::compare::Terms;

pub use suites::ROOT;

/// All that a comparison regrades.
#[derive(Default)]
pub struct Jobs {
    pub tasks: Vec<tasks::TaskJob>,
    /// A data set's replicates are in their order.
    pub items: Vec<items::ItemJob>,
}

/// `plans` are those of the arms that are campaigns.
pub fn jobs(terms: &Terms, plans: &[(&String, &Plan)]) -> Result<Jobs> {
    let mut jobs = Jobs::default();
    for pair in suites::pairs(terms, plans)? {
        jobs.tasks.extend(tasks::jobs(terms, &pair));
        jobs.items.extend(items::jobs(terms, &pair));
    }
    Ok(jobs)
}

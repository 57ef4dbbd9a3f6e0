//! The arguments that `build` and `plan` share: which nodes are wanted.

use crate::base::Result;
use crate::campaign::assembly::{Assembly, Options};
use crate::project::root::Project;

#[derive(clap::Args)]
pub struct Selection {
    /// `scorecards` (the default), NAME, NAME:STAGE, a node's id, or a pipeline's path
    pub targets: Vec<String>,
    /// Measure only the replicates up to this cohort; the rest are pending
    #[arg(long, value_name = "N")]
    pub cohort: Option<u32>,
    /// Measure only this suite; the rest are pending
    #[arg(long = "suite", value_name = "SUITE")]
    pub suites: Vec<String>,
}

impl Selection {
    pub fn assemble(&self, project: &Project) -> Result<Assembly> {
        let options = Options {
            cohort: self.cohort,
            suites: self.suites.clone(),
            ..Options::default()
        };
        Assembly::new(project, &self.targets, &options)
    }
}

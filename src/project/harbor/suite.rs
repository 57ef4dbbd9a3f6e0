//! `suite.yaml`, which stands beside the folders of a suite's Harbor tasks.

use crate::base::Result;
use crate::base::yaml::Document;
use crate::checks::reward::rule::Rule;
use crate::project::root::Project;
use serde::Deserialize;
use std::path::Path;

pub const FILE: &str = "suite.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SuiteFile {
    reward: Rule,
}

pub fn reward_rule(project: &Project, task_folder: &Path) -> Result<Rule> {
    let path = task_folder.with_file_name(FILE);
    if !path.exists() {
        return Ok(Rule::default());
    }
    let document = Document::read(&path, &project.shown(&path))?;
    let SuiteFile { reward } = document.parse()?;

    if reward
        .threshold
        .is_some_and(|threshold| !threshold.is_finite())
    {
        return Err(document.error_at(&["reward", "threshold"], "this must be a finite number"));
    }
    Ok(reward)
}

//! Warns of what a project holds outside its suites and mmbt would pass over: a misnamed file, or a
//! correction that nothing lists.

use super::load::Campaign;
use super::misnamed::{Names, check_names, is_slip_for, warn_once};
use super::root::{Project, is_pipeline};
use crate::base::{Result, files};

const RULES: Names = Names {
    binding: &[],
    others: &["suites/", "corrections/"],
};
const ROOT: Names = Names {
    binding: &[],
    others: &["claims.yaml", "remote.yaml"],
};

fn warn_of_unlisted_corrections(project: &Project, loaded: &[Campaign]) -> Result<()> {
    let mut unlisted = files::visible_entries(&project.root.join("rules/corrections"))?;
    unlisted.retain(|folder| {
        let name = files::name_of(folder);
        let is_listed = loaded
            .iter()
            .any(|campaign| campaign.pipeline.corrections.contains(&name));
        folder.is_dir() && !name.starts_with('_') && !is_listed
    });
    if unlisted.is_empty() {
        return Ok(());
    }

    let declared = project.declarations();
    for folder in unlisted {
        let name = files::name_of(&folder);
        if !declared
            .iter()
            .any(|declaration| declaration.pipeline.corrections.contains(&name))
        {
            warn_once(format!(
                "no pipeline lists {}, so it corrects nothing; add `corrections: [{name}]` to \
                 the pipeline, or start the folder's name with `_` to set it aside",
                project.shown(&folder)
            ));
        }
    }
    Ok(())
}

/// What lies outside any suite.
pub fn check_project(project: &Project, loaded: &[Campaign]) -> Result<()> {
    check_names(project, &project.root, &ROOT)?;
    check_names(project, &project.root.join("rules"), &RULES)?;

    for entry in files::visible_entries(&project.root.join("pipelines"))? {
        let name = files::name_of(&entry);
        let stem = name.split('.').next().unwrap_or_default();
        if !is_pipeline(&entry)
            && is_slip_for(&name, false, &format!("{}.yaml", stem.to_lowercase()))
        {
            warn_once(format!(
                "{} is not read; name it {stem}.yaml",
                project.shown(&entry)
            ));
        }
    }
    warn_of_unlisted_corrections(project, loaded)
}

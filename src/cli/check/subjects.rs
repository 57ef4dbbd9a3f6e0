//! The pipelines and the graders that the words after `check` stand for.

use crate::base::error::Class;
use crate::base::{Error, Result, files};
use crate::campaign::assembly::{Assembly, Options};
use crate::plan::pipeline::Pipeline;
use crate::project::dataset::is_dataset;
use crate::project::matrix;
use crate::project::root::{Project, is_pipeline};
use crate::project::task::{has_a_grader, task_names};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The campaigns of a file that run tasks.
pub fn measuring(path: &Path) -> impl Iterator<Item = Pipeline> + use<> {
    let pipelines = match matrix::declarations(path, "") {
        Ok(all) => all.into_iter().map(|declared| declared.pipeline).collect(),
        Err(_) => vec![Pipeline::default()],
    };
    pipelines
        .into_iter()
        .filter(|pipeline| pipeline.import.is_none() && pipeline.compare.is_none())
}

#[derive(Default)]
pub struct Subjects {
    pub pipelines: BTreeSet<PathBuf>,
    /// The pipelines that need a table which is not on this machine.
    pub skipped: BTreeSet<PathBuf>,
    /// Folders of tasks, of data sets and of corrections.
    pub graders: BTreeSet<PathBuf>,
}

impl Subjects {
    fn add_folder(&mut self, folder: PathBuf) -> Result<()> {
        if is_dataset(&folder) || has_a_grader(&folder) {
            self.graders.insert(folder);
        } else {
            self.graders
                .extend(task_names(&folder)?.iter().map(|name| folder.join(name)));
        }
        Ok(())
    }

    fn add_pipeline(&mut self, project: &Project, path: PathBuf) -> Result<()> {
        let kind = match Assembly::new(project, &[path.display().to_string()], &Options::default())
        {
            Ok(_) => &mut self.pipelines,
            Err(error) if error.class == Class::NotFetched => &mut self.skipped,
            Err(error) => return Err(error),
        };
        kind.insert(path.clone());

        for pipeline in measuring(&path) {
            for (name, choice) in &pipeline.suites {
                let folder = project.suite(name)?.unwrap_or_default();
                if is_dataset(&folder) {
                    self.graders.insert(folder);
                    continue;
                }
                let tasks = match &choice.tasks {
                    Some(tasks) => tasks.clone(),
                    None => task_names(&folder)?,
                };
                self.graders
                    .extend(tasks.iter().map(|task| folder.join(task)));
            }
            for name in &pipeline.corrections {
                self.graders
                    .insert(project.root.join("rules/corrections").join(name));
            }
        }
        Ok(())
    }

    pub fn add_all(&mut self, project: &Project) -> Result<()> {
        let walk = walkdir::WalkDir::new(project.root.join("pipelines"))
            .sort_by_file_name()
            .into_iter();
        let found = walk
            .filter_entry(|entry| !files::name_of(entry.path()).starts_with('.'))
            .flatten()
            .map(walkdir::DirEntry::into_path);
        for path in found {
            // A claims file may lie beside the data of an imported campaign.
            if is_pipeline(&path) && !files::name_of(&path).ends_with("claims.yaml") {
                self.add_pipeline(project, path)?;
            }
        }

        for name in project.local_suites()? {
            self.add_folder(project.root.join("rules/suites").join(name))?;
        }
        self.add_folder(project.root.join("rules/corrections"))
    }

    pub fn add(&mut self, project: &Project, typed: &str) -> Result<()> {
        let (suite, task) = typed
            .trim_end_matches('/')
            .split_once('/')
            .unwrap_or((typed, ""));
        let mut candidates = Vec::new();
        if crate::plan::is_name(suite)
            && let Some(suite) = project.suite(suite)?
        {
            candidates.push(suite.join(task));
        }
        candidates.push(project.root.join("rules/corrections").join(typed));
        if let Ok(path) = std::path::absolute(typed) {
            candidates.push(path);
        }

        let error = match project.pipeline(typed) {
            Ok(path) => return self.add_pipeline(project, path),
            Err(error) => error,
        };
        match candidates.iter().find(|folder| folder.is_dir()) {
            Some(folder) => self.add_folder(folder.components().collect()),
            None => Err(Error {
                message: format!("`{typed}` is no campaign, suite, task, correction or folder"),
                ..error
            }),
        }
    }
}

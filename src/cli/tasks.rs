//! `new` and `import`: verbs that write tasks and data sets into a project.

use super::invocation::{Invocation, Status};
use super::new_dataset;
use crate::base::text::{count, shell_word};
use crate::base::{Error, Result};
use crate::plan::{NAME_RULE, is_name};
use crate::project::dataset::is_dataset;
use crate::project::root::Project;
use crate::project::{schemas, shipped, upstream};
use std::path::{Path, PathBuf};

/// Scaffold something new
#[derive(clap::Subcommand)]
pub enum New {
    /// A small task that passes `mmbt check`, to be made your own
    Task {
        /// Where it goes, under rules/suites/
        #[arg(value_name = "SUITE/TASK")]
        id: String,
    },
    /// A data set from a table of questions and answers. It needs no project yet
    Dataset(new_dataset::Arguments),
}

/// Turn tasks from elsewhere into a suite
#[derive(clap::Subcommand)]
pub enum Import {
    /// The original twelve families, from your checkout of MMBT-Messy-Model-Bench-Tests
    Upstream {
        /// The checkout's folder
        dir: PathBuf,
        /// The new suite's name
        #[arg(long, default_value = "upstream", value_name = "NAME")]
        suite: String,
        /// Close the network, which the original leaves open
        #[arg(long)]
        no_network: bool,
    },
}

pub fn new(invocation: &Invocation, what: New) -> Result<Status> {
    match what {
        New::Task { id } => new_task(invocation, &id),
        New::Dataset(arguments) => new_dataset::run(invocation, arguments),
    }
}

fn new_task(invocation: &Invocation, id: &str) -> Result<Status> {
    let project = Project::find()?;
    let names = id
        .trim_end_matches('/')
        .split_once('/')
        .filter(|(suite, task)| is_name(suite) && is_name(task) && !task.starts_with('_'));
    let (suite, task) = names.ok_or_else(|| {
        Error::bad_input(format!("`{id}` is not SUITE/TASK"))
            .hint(format!("{NAME_RULE}; a task's does not start with `_`"))
    })?;

    if project
        .suite(suite)?
        .is_some_and(|suite| is_dataset(&suite))
    {
        return Err(
            Error::bad_input(format!("{suite} is a data set, and holds no tasks"))
                .hint("add a row to its table, or choose another suite"),
        );
    }

    let suites = project.root.join("rules/suites");
    let is_shipped_suite = !suites.join(suite).exists() && shipped::suites().contains(suite);
    let folder = suites.join(suite).join(task);
    let is_shipped_task = shipped::below(&format!("rules/suites/{suite}"))
        .any(|(path, ..)| Path::new(path).starts_with(task));
    if folder.symlink_metadata().is_ok() || (is_shipped_suite && is_shipped_task) {
        return Err(Error::bad_input(format!("{suite}/{task} exists")).hint("choose another name"));
    }

    let mut text = String::new();
    // A project's suite replaces the shipped one of its name, so it must start with all of that
    // one's tasks.
    if is_shipped_suite {
        shipped::copy_suite(suite, &suites)?;
        text =
            format!("copied the shipped suite to rules/suites/{suite}/, which now replaces it\n");
    }
    for (path, executable, bytes) in shipped::below("templates/task") {
        shipped::write_file(&folder.join(path), executable, bytes)?;
    }
    schemas::link_task(&project.root, &folder)?;
    for path in schemas::write_missing(&project.root)? {
        text += &format!("wrote {path}\n");
    }

    let shown = project.shown(&folder);
    invocation.answer(&serde_json::json!({"task": id, "folder": shown}), || {
        let id = shell_word(id);
        format!("{text}wrote {shown}/\nEdit it, and test its grader with: mmbt check {id}")
    });
    Ok(0)
}

pub fn import(
    invocation: &Invocation,
    Import::Upstream {
        dir,
        suite,
        no_network,
    }: Import,
) -> Result<Status> {
    if !is_name(&suite) {
        return Err(Error::bad_input(format!("--suite: {NAME_RULE}")));
    }
    let suites = Project::find()?.root.join("rules/suites");
    let report = upstream::import(&dir, &suites, &suite, !no_network)?;

    invocation.answer(&report, || {
        let mut text = format!(
            "wrote {} under rules/suites/: {}\n",
            count(report.tasks.len(), "task"),
            report.tasks.join(", ")
        );
        for (id, paths) in &report.lacking {
            text += &format!("left out {id}: the checkout lacks {}\n", paths.join(", "));
        }
        text += if no_network {
            "\n"
        } else {
            "\nAs in the original, these tasks can use this machine's network.\n"
        };
        text += "What still differs from the original harness:\n";
        for difference in &report.differences {
            text += &format!("- {difference}\n");
        }
        text
    });
    Ok(0)
}

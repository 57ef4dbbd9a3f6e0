//! `check` for a data set, or for a correction of one.

use crate::base::error::Class;
use crate::base::text::count;
use crate::base::{Error, Result, console};
use crate::project::dataset::check::{self, Checked};
use crate::project::dataset::is_dataset;
use crate::project::root::Project;
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
pub struct DatasetTest {
    folder: String,
    #[serde(flatten)]
    checked: Option<Checked>,
    /// Its tables are not on this machine.
    skipped: bool,
}

pub fn skipped_line(subject: &str) -> String {
    format!("skip  {subject}: skipped, since its tables are not here; name it to fetch them\n")
}

impl DatasetTest {
    /// Absent if the folder is a task's, or a correction of one.
    pub fn run(project: &Project, folder: &Path) -> Result<Option<Self>> {
        let outcome = if is_dataset(folder) {
            check::dataset(project, folder)
        } else if let Some(set) = check::corrected_set(project, folder)? {
            check::correction(project, folder, &set)
        } else {
            return Ok(None);
        };

        let checked = match outcome {
            Ok(checked) => Some(checked),
            Err(error) if error.class == Class::NotFetched => None,
            Err(error) => return Err(error),
        };
        Ok(Some(Self {
            folder: project.shown(folder),
            skipped: checked.is_none(),
            checked,
        }))
    }

    pub fn items(&self) -> usize {
        self.checked.as_ref().map_or(0, |checked| checked.items)
    }

    pub fn wrong(&self) -> usize {
        self.checked.as_ref().map_or(0, |checked| checked.wrong)
    }

    pub fn report_problems(&self) {
        let Some(checked) = &self.checked else { return };
        for problem in &checked.problems {
            console::error(
                &Error::failed(problem).hint("mend the answer, or choose another `score`"),
            );
        }
    }

    pub fn line(&self) -> String {
        let folder = &self.folder;
        let Some(checked) = &self.checked else {
            return skipped_line(folder);
        };
        let items = count(checked.items, "item");
        if checked.wrong > 0 {
            return format!("FAIL  {folder}: {} of {items}\n", checked.wrong);
        }

        let tried = if checked.empty_replies_tried == 0 {
            "its scorer was not tried".to_owned()
        } else if checked.answers_tried == 0 {
            "an empty reply fails".to_owned()
        } else {
            let passing = checked.answers_tried;
            format!("an empty reply fails; {passing} pass with their own answer as the reply")
        };
        format!("ok    {folder}: {items}; {tried}\n")
    }
}

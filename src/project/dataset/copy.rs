//! A data set or a correction whose files are copies of published ones, for `reproduce --rerun`.
//!
//! Templates could not make the same items again. Their order, the labels of `contains` and a
//! program's `row` come from a table that is not published.

use super::compile::Compiled;
use super::typed::FILE;
use crate::agent::limits::Limits;
use crate::base::files::{self, Durability};
use crate::base::{Context, Error, Result, yaml};
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder, archive};
use crate::plan::dataset::{
    ANSWERS_FILE, Dataset, ItemCorrection, ItemGrader, Origin, QUESTIONS_FILE,
};
use crate::plan::record;
use crate::project::reader::Reader;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;

const CORRECTION_FILE: &str = "correction.yaml";
/// The folder that holds the files of a `program`.
const PROGRAM_FOLDER: &str = "program";

/// Its `dataset.yaml`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DatasetCopy {
    pub published: PublishedItems,
    pub limits: Limits,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PublishedItems {
    pub questions: Digest,
    pub grader: Arc<ItemGrader>,
    pub origin: Origin,
}

/// Its `correction.yaml`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CorrectionCopy {
    pub task: String,
    pub reason: String,
    pub published: Arc<ItemGrader>,
}

fn write_yaml(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = yaml::to_string(value)?;
    files::write(path, text.as_bytes(), Durability::Remakeable)
}

fn write_lines(from: &Folder, digest: Digest, name: &str, to: &Path) -> Result<()> {
    let mut published = from.open_checked(&record::path(digest, name), digest)?;
    files::write_with(&to.join(name), Durability::Remakeable, |file| {
        std::io::copy(&mut published, file)?;
        Ok(())
    })
}

fn write_grader(from: &Folder, grader: &ItemGrader, to: &Path) -> Result<()> {
    write_lines(from, grader.answers, ANSWERS_FILE, to)?;
    if let Some(tree) = grader.scorer.files() {
        archive::unpack_as_kept(record::open_tree(from, tree)?, &to.join(PROGRAM_FOLDER))?;
    }
    Ok(())
}

/// Makes `to` the folder of a data set that `from` publishes.
pub fn write_dataset(from: &Folder, dataset: &Dataset, origin: &Origin, to: &Path) -> Result<()> {
    let copy = DatasetCopy {
        published: PublishedItems {
            questions: dataset.questions,
            grader: dataset.grader.clone(),
            origin: origin.clone(),
        },
        limits: dataset.limits.clone(),
    };
    write_yaml(&to.join(FILE), &copy)?;
    write_lines(from, dataset.questions, QUESTIONS_FILE, to)?;
    write_grader(from, &dataset.grader, to)
}

/// Makes `to` the folder of a correction that `from` publishes.
pub fn write_correction(from: &Folder, correction: &ItemCorrection, to: &Path) -> Result<()> {
    let copy = CorrectionCopy {
        task: correction.task.clone(),
        reason: correction.reason.clone(),
        published: correction.grader.clone(),
    };
    write_yaml(&to.join(CORRECTION_FILE), &copy)?;
    write_grader(from, &correction.grader, to)
}

impl Reader<'_> {
    /// Absent unless the file has the key `published`. The usual reader says what else is wrong.
    fn copy_in<T: DeserializeOwned>(&self, file: &Path) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Marked {
            published: Option<IgnoredAny>,
        }
        let Ok(document) = self.document(file) else {
            return Ok(None);
        };
        match document.parse() {
            Ok(Marked { published: Some(_) }) => document.parse().map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn dataset_copy(&self, folder: &Path) -> Result<Option<DatasetCopy>> {
        self.copy_in(&folder.join(FILE))
    }

    pub(super) fn correction_copy(&self, folder: &Path) -> Result<Option<CorrectionCopy>> {
        self.copy_in(&folder.join(CORRECTION_FILE))
    }

    fn refuse_edit(&self, path: &Path, found: Option<Digest>, published: Digest) -> Result<()> {
        if found == Some(published) {
            return Ok(());
        }
        let shown = self.project.shown(path);
        Err(
            Error::bad_input(format!("{shown} is not as it was published"))
                .hint("undo the edit, or run `mmbt reproduce --rerun` with another --out"),
        )
    }

    /// Has the file published, and opens it.
    pub(super) fn copied_lines(
        &mut self,
        folder: &Path,
        name: &str,
        digest: Digest,
    ) -> Result<Lines> {
        let path = folder.join(name);
        let found = self.project.store.stats.digest(&path).ok();
        self.refuse_edit(&path, found, digest)?;

        let file = files::open_regular(&path).context(self.project.shown(&path))?;
        self.add_lines(name, Compiled { file, digest })
    }

    /// Has the grader's files published, and opens its answers.
    pub(super) fn copied_answers(&mut self, folder: &Path, grader: &ItemGrader) -> Result<Lines> {
        if let Some(tree) = grader.scorer.files() {
            let path = folder.join(PROGRAM_FOLDER);
            let found = self.tree(path.clone())?;
            self.refuse_edit(&path, found, tree)?;
        }
        self.copied_lines(folder, ANSWERS_FILE, grader.answers)
    }
}

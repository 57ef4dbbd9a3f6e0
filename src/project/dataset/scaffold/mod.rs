//! Writes a `dataset.yaml` for a table, from what its headers and values suggest.

mod draft;
mod headers;
mod options;
mod parts;
mod scorer;
mod survey;

pub use parts::Choices;

use super::check::{self, Checked};
use super::typed::FILE;
use crate::base::files::{self, Durability, Scratch};
use crate::base::{Error, Result};
use crate::project::root::Project;
use crate::tables::Table;
use draft::Draft;
use std::path::Path;
use survey::Survey;

pub struct Written {
    pub checked: Checked,
    /// The guesses that the user should look over.
    pub notes: Vec<String>,
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut source = files::open_regular(from)?;
    files::write_with(to, Durability::Synced, |file| {
        std::io::copy(&mut source, file)?;
        Ok(())
    })
}

/// Makes `folder`, with a copy of the table. On an error it leaves nothing behind.
pub fn write(project: &Project, folder: &Path, from: &Path, choices: &Choices) -> Result<Written> {
    let name = files::name_of(from);
    let table = Table {
        path: from,
        name: &from.to_string_lossy(),
        sheet: choices.sheet.as_deref(),
    };
    let survey = Survey::of(&table).map_err(|error| Error {
        hint: error.hint.map(|hint| hint.replace("`sheet`", "--sheet")),
        ..error
    })?;
    let draft = Draft::guess(&survey, choices)?;

    let scratch = Scratch::new_in(&project.root)?;
    let staged = scratch.path().join("dataset");
    copy(from, &staged.join(&name))?;
    let yaml = draft.yaml(&name, table.sheet);
    files::write(&staged.join(FILE), yaml.as_bytes(), Durability::Synced)?;

    // As a project of its own, so that an error names the table as the user knows it.
    let checked = check::dataset(&Project::at(staged.clone()), &staged).map_err(|error| {
        error.hint(format!(
            "nothing was written; mend the table, or overrule the guess ({}) with --question, \
             --answer or --score",
            draft.summary()
        ))
    })?;

    fs_err::create_dir_all(folder.parent().unwrap_or(folder))?;
    fs_err::rename(staged, folder)?;
    Ok(Written {
        checked,
        notes: draft.notes,
    })
}

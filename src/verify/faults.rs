//! What can be wrong with a derived output, in the words that several checks share.

use crate::base::Error;
use crate::engine::Folder;

pub fn not_sealed(folder: &Folder, file: &str) -> Error {
    let shown = folder.shown(file);
    Error::failed(format!("{shown} is not among the sealed outputs"))
}

pub fn from_newer_mmbt(folder: &Folder, file: &str) -> Error {
    let shown = folder.shown(file);
    Error::failed(format!("{shown} was made by a newer mmbt")).hint("verify it with that one")
}

pub fn of_version_zero(folder: &Folder, file: &str) -> Error {
    let shown = folder.shown(file);
    Error::failed(format!("{shown} has stage version 0, which no mmbt writes"))
}

pub fn from_other_inputs(folder: &Folder, file: &str, changes: &str) -> Error {
    let shown = folder.shown(file);
    Error::failed(format!(
        "{shown} was not made from the published inputs: {changes}"
    ))
}

pub fn wrong_key(folder: &Folder, file: &str) -> Error {
    let shown = folder.shown(file);
    Error::failed(format!(
        "the key of {shown} does not follow from its inputs"
    ))
}

pub fn wrong_content(folder: &Folder, file: &str) -> Error {
    let shown = folder.shown(file);
    Error::failed(format!("{shown} is not what its inputs give"))
}

//! Reading an imported campaign's tables, so that a bad one is refused before anything is
//! published.

use super::reader::Reader;
use super::validate;
use crate::base::yaml::Document;
use crate::base::{Result, text};
use crate::engine::Digest;
use crate::plan::import::{CELLS, CORRECTIONS, EXTENDED, Import, LICENCE, Source, Tables, tidied};
use crate::plan::paths::locate;
use crate::plan::pipeline;
use std::collections::BTreeMap;

/// Reads the file at `path`, and adds it to `files` to be published as `name`.
fn publish(
    reader: &mut Reader,
    files: &mut BTreeMap<String, Digest>,
    name: &str,
    path: &str,
) -> Result<Source> {
    let mut text = text::read(&locate(&reader.project.root, path), path)?;
    if name != LICENCE {
        text = tidied(name, &(text, path.to_owned()))?;
    }
    files.insert(
        name.to_owned(),
        reader.snapshots.add_bytes(name, text.clone()),
    );
    Ok((text, path.to_owned()))
}

pub fn read(
    reader: &mut Reader,
    document: &Document,
    typed: &pipeline::Import,
    model: Option<String>,
) -> Result<Import> {
    if !crate::plan::is_name(&typed.suite) {
        return Err(document.error_at(&["import", "suite"], crate::plan::NAME_RULE));
    }

    let mut files = BTreeMap::new();
    let cells = publish(reader, &mut files, CELLS, &typed.cells)?;
    let corrections = typed
        .corrections
        .as_ref()
        .map(|path| publish(reader, &mut files, CORRECTIONS, path))
        .transpose()?;
    let extended = typed
        .extended
        .as_ref()
        .map(|path| publish(reader, &mut files, EXTENDED, path))
        .transpose()?;
    if let Some(path) = &typed.licence {
        publish(reader, &mut files, LICENCE, path)?;
    }

    let tables = Tables::parse(&cells, corrections.as_ref(), extended.as_ref())?;
    let n = if typed.cohorts.is_empty() {
        tables
            .cells
            .keys()
            .map(|(_, replicate)| u64::from(*replicate))
            .max()
    } else {
        None
    };
    let tasks = match &typed.tasks {
        Some(tasks) => tasks.iter().map(|task| task.to_lowercase()).collect(),
        None => tables
            .cells
            .keys()
            .map(|(family, _)| family.clone())
            .collect(),
    };
    let cohorts = validate::cohorts(document, &["import"], n, &typed.cohorts)?;

    let import = Import {
        model,
        suite: typed.suite.clone(),
        cohorts,
        tasks,
        credit: typed.credit.clone(),
        files,
    };
    tables.check_complete(&import, &typed.cells)?;
    Ok(import)
}

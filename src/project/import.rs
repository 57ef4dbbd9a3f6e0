//! Reading an imported campaign's tables, so that a bad one is refused before anything is published.

use super::task::Reader;
use super::validate;
use crate::base::yaml::Document;
use crate::base::{Result, text};
use crate::plan::import::{CELLS, CORRECTIONS, EXTENDED, Import, LICENCE, Tables, tidied};
use crate::plan::paths::locate;
use crate::plan::pipeline;
use std::collections::BTreeMap;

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
    let mut source = |name: &str, path: &String| {
        let text = text::read(&locate(&reader.project.root, path), path)?;
        let text = if name == LICENCE {
            text
        } else {
            tidied(name, &(text, path.clone()))?
        };
        files.insert(
            name.to_owned(),
            reader.snapshots.add_bytes(name, text.clone()),
        );
        Ok::<_, crate::base::Error>((text, path.clone()))
    };
    let cells = source(CELLS, &typed.cells)?;
    let corrections = typed
        .corrections
        .as_ref()
        .map(|path| source(CORRECTIONS, path))
        .transpose()?;
    let extended = typed
        .extended
        .as_ref()
        .map(|path| source(EXTENDED, path))
        .transpose()?;
    typed
        .licence
        .as_ref()
        .map(|path| source(LICENCE, path))
        .transpose()?;

    let tables = Tables::parse(&cells, corrections.as_ref(), extended.as_ref())?;
    let n = tables
        .cells
        .keys()
        .map(|(_, replicate)| u64::from(*replicate))
        .max()
        .filter(|_| typed.cohorts.is_empty());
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

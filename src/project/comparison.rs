//! Reads a declared comparison, with the tables of its imported arms.

use super::matrix::campaign_name;
use super::reader::Reader;
use super::root::Project;
use crate::base::Result;
use crate::base::text::{self, suggest};
use crate::base::yaml::Document;
use crate::compare::arm::Arm;
use crate::compare::{summaries, table};
use crate::plan::compare::{ARMS_TABLE, Declared, FAMILIES_TABLE, Terms};
use crate::plan::import::{LICENCE, Source};
use crate::plan::paths::locate;
use std::collections::{BTreeMap, HashSet};

/// The two tables of imported arms.
pub type Tables = Option<[Source; 2]>;

pub fn imported_arms(tables: &Tables) -> Result<Vec<Arm>> {
    match tables {
        Some([arms, families]) => table::read(arms, families),
        None => Ok(Vec::new()),
    }
}

fn read_source(project: &Project, path: &str) -> Result<Source> {
    let text = text::read(&locate(&project.root, path), path)?;
    Ok((text, path.to_owned()))
}

fn is_campaign(project: &Project, name: &str) -> bool {
    project.pipeline(name).is_ok() || project.root.join("benchmarks").join(name).is_dir()
}

pub fn read(reader: &mut Reader, document: &Document, typed: &Terms) -> Result<(Declared, Tables)> {
    let project = reader.project;
    let mut files = BTreeMap::new();
    let mut tables = None;
    if let Some(import) = &typed.import {
        if let Some(path) = &import.licence {
            let (text, _) = read_source(project, path)?;
            files.insert(
                LICENCE.to_owned(),
                reader.snapshots.add_bytes(LICENCE, text),
            );
        }
        let arms = read_source(project, &import.arms)?;
        let families = read_source(project, &import.families)?;
        let tidied = summaries::tidied(arms, families)?;
        for (name, (text, _)) in [ARMS_TABLE, FAMILIES_TABLE].into_iter().zip(&tidied) {
            files.insert(
                name.to_owned(),
                reader.snapshots.add_bytes(name, text.clone()),
            );
        }
        tables = Some(tidied);
    }

    let rows: Vec<_> = imported_arms(&tables)?
        .into_iter()
        .map(|arm| arm.row.name)
        .collect();
    let terms = Terms {
        arms: if typed.arms.is_empty() {
            rows.clone()
        } else {
            typed.arms.clone()
        },
        ..typed.clone()
    };
    let row_set: HashSet<_> = rows.iter().collect();
    let imported = terms
        .arms
        .iter()
        .filter(|name| row_set.contains(name))
        .cloned()
        .collect();
    let credit = typed
        .import
        .as_ref()
        .and_then(|import| import.credit.clone());
    let declared = Declared {
        terms,
        imported,
        credit,
        files,
    };

    if let Some((key, flaw)) = declared.validation_error() {
        return Err(document.error_at(&["compare", key], flaw));
    }

    if let Some(name) = declared
        .campaigns()
        .find(|name| !is_campaign(project, name))
    {
        let campaigns: Vec<_> = project
            .pipelines()?
            .iter()
            .map(|path| campaign_name(path))
            .collect();
        let error = document.error_at(
            &["compare", "arms"],
            format_args!("there is no campaign `{name}` in pipelines/ or benchmarks/"),
        );
        return Err(error.hint(suggest(
            name,
            campaigns.iter().chain(&rows).map(String::as_str),
        )));
    }
    Ok((declared, tables))
}

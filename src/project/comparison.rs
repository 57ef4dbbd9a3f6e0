//! Reads a declared comparison, with the tables of its imported arms.

use super::task::Reader;
use crate::base::text::{self, suggest};
use crate::base::yaml::Document;
use crate::base::{Error, Result};
use crate::compare::arm::Arm;
use crate::compare::table;
use crate::plan::compare::{ARMS_TABLE, Declared, FAMILIES_TABLE, Terms};
use crate::plan::import::{LICENCE, Source};
use crate::plan::paths::locate;
use std::collections::BTreeMap;

/// The two tables of imported arms.
pub type Tables = Option<[Source; 2]>;

pub fn imported_arms(tables: &Tables) -> Result<Vec<Arm>> {
    tables.as_ref().map_or(Ok(Vec::new()), |[arms, families]| {
        table::read(arms, families)
    })
}

pub fn read(reader: &mut Reader, document: &Document, typed: &Terms) -> Result<(Declared, Tables)> {
    let (project, mut files) = (reader.project, BTreeMap::new());
    let source = |path: &String| {
        Ok::<_, Error>((
            text::read(&locate(&project.root, path), path)?,
            path.clone(),
        ))
    };
    let mut publish = |name: &str, (text, _): &Source| {
        files.insert(
            name.to_owned(),
            reader.snapshots.add_bytes(name, text.clone()),
        );
    };
    let mut tables = None;
    if let Some(import) = &typed.import {
        if let Some(path) = &import.licence {
            publish(LICENCE, &source(path)?);
        }
        let [arms, families] =
            crate::compare::summaries::tidied(source(&import.arms)?, source(&import.families)?)?;
        publish(ARMS_TABLE, &arms);
        publish(FAMILIES_TABLE, &families);
        tables = Some([arms, families]);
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
    let imported = terms
        .arms
        .iter()
        .filter(|name| rows.contains(name))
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
    let is_campaign = |name: &String| {
        project.pipeline(name).is_ok() || project.root.join("benchmarks").join(name).is_dir()
    };
    if let Some(name) = declared.campaigns().find(|name| !is_campaign(name)) {
        let campaigns: Vec<_> = project
            .pipelines()?
            .iter()
            .map(|path| crate::project::root::campaign_name(path))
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

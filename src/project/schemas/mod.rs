//! The JSON Schemas of the files that users type, and the comments that lead an editor to them.

mod matrix;

use super::dataset::ItemCorrectionFile;
use super::dataset::typed::DatasetFile;
use super::task::{CorrectionFile, GradeFile, TaskFile};
use crate::base::files::{self, Durability};
use crate::base::yaml::schema;
use crate::base::{Result, text};
use crate::engine::folder::pretty_json;
use crate::plan::pipeline::Pipeline;
use clap::ValueEnum;
use serde_json::Value as Json;
use std::path::Path;

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Pipeline,
    Task,
    Grade,
    Dataset,
    Correction,
    Remote,
}

/// A data set's correction has the keys of a task's, and some more.
fn correction_schema(title: &str) -> schemars::Schema {
    let mut schema = schema::of::<CorrectionFile>(title);
    let of_items = schema::of::<ItemCorrectionFile>(title);
    if let Some(Json::Object(keys)) = schema.get_mut("properties")
        && let Some(Json::Object(item_keys)) = of_items.get("properties")
    {
        for (key, property) in item_keys {
            keys.entry(key).or_insert_with(|| property.clone());
        }
    }
    schema
}

impl Kind {
    fn name(self) -> String {
        self.to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    /// From the project's root.
    fn file(self) -> String {
        format!("schemas/{}.schema.json", self.name())
    }

    pub fn schema(self) -> schemars::Schema {
        let title = format!("mmbt {}", self.name());
        match self {
            Self::Pipeline => matrix::added_to(schema::of::<Pipeline>(&title)),
            Self::Task => schema::of::<TaskFile>(&title),
            Self::Grade => schema::of::<GradeFile>(&title),
            Self::Dataset => schema::of::<DatasetFile>(&title),
            Self::Correction => correction_schema(&title),
            Self::Remote => schema::of::<crate::remote::settings::RemoteFile>(&title),
        }
    }

    /// Puts the comment in front of a file that mmbt has just written, if it wrote one.
    pub fn link(self, root: &Path, file: &Path) -> Result<()> {
        let Some(inside) = file.strip_prefix(root).ok().filter(|_| file.is_file()) else {
            return Ok(());
        };
        let up = "../".repeat(inside.components().count().saturating_sub(1));
        let yaml = text::read(file, &inside.to_string_lossy())?;
        let linked = format!(
            "# yaml-language-server: $schema={up}{}\n{yaml}",
            self.file()
        );
        files::write(file, linked.as_bytes(), Durability::Remakeable)
    }
}

pub fn link_task(root: &Path, folder: &Path) -> Result<()> {
    Kind::Task.link(root, &folder.join("task.yaml"))?;
    Kind::Grade.link(root, &folder.join("grade.yaml"))
}

/// Returns the files that it wrote, from the project's root.
pub fn write(root: &Path, kinds: &[Kind]) -> Result<Vec<String>> {
    let write = |kind: &Kind| {
        files::write(
            &root.join(kind.file()),
            &pretty_json(&kind.schema())?,
            Durability::Remakeable,
        )?;
        Ok(kind.file())
    };
    kinds.iter().map(write).collect()
}

pub fn write_missing(root: &Path) -> Result<Vec<String>> {
    let missing = Kind::value_variants()
        .iter()
        .filter(|kind| !root.join(kind.file()).exists());
    write(root, &missing.copied().collect::<Vec<_>>())
}

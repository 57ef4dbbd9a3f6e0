//! The formats, and the flags that go with each.

use crate::base::{Error, Result};
use crate::plan::compare::ScoreKind;
use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// A row for each cell; of a comparison, for each pair of arms
    Csv,
    /// A pull request's text: results, caveats, how to verify
    Pr,
    /// JUnit XML, with a test case for each cell
    Junit,
    /// Harbor's ATIF, with a trajectory for each cell
    Atif,
    /// An unsigned in-toto statement of SLSA provenance
    InToto,
    /// An Every Eval Ever record
    Eee,
}

/// The flags that belong to one format each.
#[derive(clap::Args)]
pub struct Options {
    /// With atif: only this cell, task or suite; may be repeated
    #[arg(long, value_name = "SUITE[/TASK[/REPLICATE]]")]
    pub(super) cell: Vec<String>,
    /// With junit: the verdicts that decide [default: corrected]
    #[arg(long)]
    pub(super) score: Option<ScoreKind>,
    /// With eee: the model's id [default: its repository on the hub, or else its name]
    #[arg(long, value_name = "DEVELOPER/MODEL")]
    pub(super) model_id: Option<String>,
    /// With eee: who provides the data [default: unknown]
    #[arg(long, value_name = "NAME")]
    pub(super) organization: Option<String>,
    /// With eee: how they stand to the model's makers [default: other]
    #[arg(long)]
    pub(super) relationship: Option<Relationship>,
}

impl Format {
    pub fn name(self) -> String {
        self.to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    pub fn is_json(self) -> bool {
        matches!(self, Self::Atif | Self::InToto | Self::Eee)
    }
}

impl Options {
    /// A flag that did nothing would let its user believe that it had.
    pub fn check(&self, format: Format) -> Result<()> {
        let flags = [
            ("cell", !self.cell.is_empty(), Format::Atif),
            ("score", self.score.is_some(), Format::Junit),
            ("model-id", self.model_id.is_some(), Format::Eee),
            ("organization", self.organization.is_some(), Format::Eee),
            ("relationship", self.relationship.is_some(), Format::Eee),
        ];
        match flags
            .iter()
            .find(|(_, is_given, home)| *is_given && *home != format)
        {
            Some((flag, _, home)) => Err(Error::bad_input(format!(
                "--{flag} goes with --format {}",
                home.name()
            ))
            .hint(format!("leave it out for {}", format.name()))),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Relationship {
    FirstParty,
    ThirdParty,
    Collaborative,
    Other,
}

//! A published folder in other tools' formats. An export is a function of the folder's bytes and its flags.
//!
//! No export holds a raw control character, so the same bytes suit a file, a pipe and a terminal.

pub mod atif;
mod csv;
pub mod destination;
mod eee;
mod in_toto;
mod json;
mod junit;
mod pr;
mod source;

pub use source::Source;

use crate::base::text::count;
use crate::base::{Error, Result, console};
use crate::plan::compare::ScoreKind;
use clap::ValueEnum;
use source::{Campaign, Compared};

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
    cell: Vec<String>,
    /// With junit: the verdicts that decide [default: corrected]
    #[arg(long)]
    score: Option<ScoreKind>,
    /// With eee: the model's id [default: its repository on the hub, or else its name]
    #[arg(long, value_name = "DEVELOPER/MODEL")]
    model_id: Option<String>,
    /// With eee: who provides the data [default: unknown]
    #[arg(long, value_name = "NAME")]
    organization: Option<String>,
    /// With eee: how they stand to the model's makers [default: other]
    #[arg(long)]
    relationship: Option<eee::Relationship>,
}

pub enum Export<'a> {
    Document(Document),
    /// They are too large to hold, and are read as they are written.
    Trajectories(Vec<atif::Trajectory<'a>>),
}

pub struct Document {
    /// Its path in a folder that `-o` names, if it can have one.
    pub file: Result<String>,
    pub text: String,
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

fn document<'a>(name: &str, ending: &str, text: String) -> Export<'a> {
    Export::Document(Document {
        file: Ok(format!("{name}.{ending}")),
        text,
    })
}

fn of_campaign<'a>(
    campaign: &'a Campaign,
    format: Format,
    options: &Options,
) -> Result<Export<'a>> {
    let name = &campaign.card.campaign;
    if campaign.pending() > 0 {
        console::warn(format_args!(
            "{name}: no result yet for {}",
            count(campaign.pending(), "cell")
        ));
    }
    Ok(match format {
        Format::Csv => document(name, "csv", csv::of_campaign(&campaign.card)?),
        Format::Pr => document(name, "md", pr::of_campaign(campaign)),
        Format::Junit => document(name, "junit.xml", junit::render(campaign, options.score)?),
        Format::Atif => Export::Trajectories(atif::select(campaign, &options.cell)?),
        Format::InToto => document(name, "intoto.json", in_toto::of_campaign(campaign)?),
        Format::Eee => Export::Document(eee::render(campaign, options)?),
    })
}

fn of_comparison<'a>(compared: &Compared, format: Format) -> Result<Export<'a>> {
    let name = &compared.plan.campaign;
    match format {
        Format::Csv => Ok(document(
            name,
            "csv",
            csv::of_comparison(&compared.comparison)?,
        )),
        Format::Pr => Ok(document(name, "md", pr::of_comparison(compared))),
        Format::InToto => Ok(document(
            name,
            "intoto.json",
            in_toto::of_comparison(compared)?,
        )),
        Format::Junit | Format::Atif | Format::Eee => {
            let arms: Vec<_> = compared
                .comparison
                .arms
                .iter()
                .map(|arm| arm.name.as_str())
                .collect();
            Err(Error::bad_input(format!(
                "{name} is a comparison, and {} is for one campaign",
                format.name()
            ))
            .hint(format!(
                "use csv, pr or in-toto, or export an arm: {}",
                arms.join(", ")
            )))
        }
    }
}

pub fn of<'a>(source: &'a Source, format: Format, options: &Options) -> Result<Export<'a>> {
    match source {
        Source::Campaign(campaign) => of_campaign(campaign, format, options),
        Source::Comparison(compared) => of_comparison(compared, format),
    }
}

//! Hands a campaign or a comparison to the format that was asked for.

use super::document::Document;
use super::options::{Format, Options};
use super::source::{Campaign, Compared, Source};
use super::{atif, csv, eee, in_toto, junit, pr};
use crate::base::text::count;
use crate::base::{Error, Result, console};

pub enum Export<'a> {
    Document(Document),
    /// They are too large to hold, and are read as they are written.
    Trajectories(Vec<atif::Trajectory<'a>>),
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
        Format::Csv => document(name, "csv", csv::of_campaign(campaign)?),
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

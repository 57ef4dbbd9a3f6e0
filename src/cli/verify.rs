//! `verify`: checks published campaigns offline.

use super::invocation::{Invocation, Status};
use crate::base::text::{count, one_line};
use crate::base::{Error, Result, console};
use crate::engine::Digest;
use crate::project::root::Project;
use crate::report::html::index;
use crate::verify::{self, Report};
use std::collections::HashMap;

const SHOWN_PROBLEMS: usize = 50;

/// Check every hash chain and figure of published campaigns, offline, executing nothing
#[derive(clap::Args)]
pub struct Arguments {
    /// Campaigns, or their folders' paths; by default all under benchmarks/
    names: Vec<String>,
    /// A seal's digest, or a freeze's, that you got from somewhere else
    #[arg(long, value_name = "DIGEST", value_parser = digest)]
    expect: Option<Digest>,
    /// Fail on warnings too: broken links, large files, credentials, home paths and private
    /// addresses
    #[arg(long)]
    strict: bool,
    /// Do without evidence that has not been pulled, and list what could not be checked
    #[arg(long)]
    partial: bool,
}

fn digest(typed: &str) -> Result<Digest, &'static str> {
    Digest::from_hex(typed.trim().to_lowercase().trim_start_matches("sha256:"))
        .ok_or("a digest is `sha256:` and 64 hex digits")
}

pub fn complain(report: &Report) {
    for warning in &report.warnings {
        console::warn(warning);
    }
    for problem in report.problems.iter().take(SHOWN_PROBLEMS) {
        console::error(&Error::failed(format!("{}: {problem}", report.campaign)));
    }
    if report.problems.len() > SHOWN_PROBLEMS {
        console::say(format_args!(
            "and {} more; --json lists all",
            report.problems.len() - SHOWN_PROBLEMS
        ));
    }
}

fn render(report: &Report) -> String {
    let (seal, evidence) = match (report.seal, report.evidence) {
        (Some(seal), Some(evidence)) if report.ok => (seal, evidence),
        _ => return format!("FAIL  {}\n", report.campaign),
    };

    let word = if report.absent.is_empty() {
        "ok  "
    } else {
        "part"
    };
    let files = count(report.files, "file");
    let contents = if report.arms.is_empty() {
        count(report.cells, &format!("{evidence} cell"))
    } else {
        format!("a comparison of {} arms", report.arms.len())
    };
    let claims = count(report.claims.len(), "claim");
    let mut text = format!("{word}  {}: {files}, {contents}, {claims}", report.campaign);
    if !report.absent.is_empty() {
        let absent = count(report.absent.len(), "evidence file");
        text += &format!("; checked without {absent}");
    }

    text += &format!("\n      sealed as {seal}\n");
    for note in &report.notes {
        text += &format!("      {note}\n");
    }
    for file in &report.absent {
        text += &format!("      absent: {}\n", one_line(file));
    }
    for gap in &report.unchecked {
        text += &format!("      not checked: {}\n", one_line(gap));
    }
    text
}

pub fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find_loosely()?;
    let paths = project.published_among(&arguments.names)?;
    if paths.is_empty() {
        return Err(
            Error::failed("there is nothing to verify: benchmarks/ holds no campaign")
                .hint("run it in a project, or give a campaign's folder"),
        );
    }
    if arguments.expect.is_some() && paths.len() > 1 {
        return Err(
            Error::bad_input("--expect is one campaign's digest, and there are several")
                .hint("name the campaign"),
        );
    }

    let mut reports = Vec::new();
    for path in &paths {
        if arguments.partial {
            reports.push(verify::in_part(path, arguments.expect));
        } else {
            reports.push(verify::campaign(path, arguments.expect).0);
        }
    }

    let mut campaign_of_claim = HashMap::new();
    for report in &mut reports {
        for id in &report.claims {
            if let Some(first) = campaign_of_claim.insert(id.clone(), report.campaign.clone()) {
                let problem = format!("the claim id {id} is used twice: here and in {first}");
                report.problems.push(problem);
            }
        }
        report.ok = report.problems.is_empty() && (report.warnings.is_empty() || !arguments.strict);
        complain(report);
    }

    let is_index_stale =
        arguments.names.is_empty() && index::is_out_of_date(&project.published()?)?;
    if is_index_stale {
        console::warn(format_args!(
            "benchmarks/{} is out of date or was edited; `mmbt build` makes it again",
            index::FILE
        ));
    }

    let ok = reports.iter().all(|report| report.ok) && !(is_index_stale && arguments.strict);
    invocation.answer(
        &serde_json::json!({"ok": ok, "campaigns": reports, "index_out_of_date": is_index_stale}),
        || reports.iter().map(render).collect(),
    );
    Ok((!ok).into())
}

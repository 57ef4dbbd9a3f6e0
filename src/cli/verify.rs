//! `verify`: checks published campaigns offline.

use super::{Invocation, Status};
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
    /// Fail on warnings too: broken links, large files, credentials, home paths and private addresses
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
    report.warnings.iter().for_each(console::warn);
    report
        .problems
        .iter()
        .take(SHOWN_PROBLEMS)
        .for_each(|problem| {
            console::error(&Error::failed(format!("{}: {problem}", report.campaign)))
        });
    if report.problems.len() > SHOWN_PROBLEMS {
        console::say(format_args!(
            "and {} more; --json lists all",
            report.problems.len() - SHOWN_PROBLEMS
        ));
    }
}

fn render(report: &Report) -> String {
    let (Some(seal), Some(evidence), true) = (report.seal, report.evidence, report.ok) else {
        return format!("FAIL  {}\n", report.campaign);
    };
    let counts = [
        count(report.files, "file"),
        if report.arms.is_empty() {
            count(report.cells, &format!("{evidence} cell"))
        } else {
            format!("a comparison of {} arms", report.arms.len())
        },
        count(report.claims.len(), "claim"),
    ];
    let notes: String = report
        .notes
        .iter()
        .map(|note| format!("      {note}\n"))
        .collect();
    let absent = report
        .absent
        .iter()
        .map(|file| format!("      absent: {}\n", one_line(file)));
    let gaps: String = absent
        .chain(
            report
                .unchecked
                .iter()
                .map(|it| format!("      not checked: {}\n", one_line(it))),
        )
        .collect();
    let (word, without) = match report.absent.len() {
        0 => ("ok  ", String::new()),
        absent => (
            "part",
            format!("; checked without {}", count(absent, "evidence file")),
        ),
    };
    format!(
        "{word}  {}: {}{without}\n      sealed as {seal}\n{notes}{gaps}",
        report.campaign,
        counts.join(", ")
    )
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
    let check = |path| match arguments.partial {
        true => verify::in_part(path, arguments.expect),
        false => verify::campaign(path, arguments.expect).0,
    };
    let mut reports: Vec<_> = paths.iter().map(|path| check(path.as_path())).collect();
    let mut homes = HashMap::new();
    for report in &mut reports {
        for id in &report.claims {
            let first = homes.insert(id.clone(), report.campaign.clone());
            report.problems.extend(
                first.map(|first| format!("the claim id {id} is used twice: here and in {first}")),
            );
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

//! The pull request that publishes a comparison.

use super::page::{self, Page, inert};
use crate::export::source::Compared;
use crate::report::findings;
use crate::report::table::Table;
use crate::results::comparison::{Pair, SuiteComparison};
use crate::stages::compare::MARKDOWN_FILE;

/// More pairs than this are folded away.
const OPEN_PAIRS: usize = 10;

/// A pair's figures never stand without its label, so the two share a line.
fn pairs(contest: &SuiteComparison) -> String {
    let line = |pair: &Pair| {
        let label = format!(
            "{} against {} is {}.",
            pair.first,
            pair.second,
            findings::grounds(contest, pair)
        );
        let verdict = findings::verdict(pair).map(|verdict| format!(" {}", inert(&verdict)));
        format!("- {}{}\n", inert(&label), verdict.unwrap_or_default())
    };
    contest.pairs.iter().map(line).collect()
}

pub fn of_comparison(
    Compared {
        sealed,
        plan,
        comparison,
    }: &Compared,
) -> String {
    let mut page = Page::new(comparison.title.as_ref().unwrap_or(&comparison.comparison));
    comparison
        .question
        .iter()
        .for_each(|question| page.lead("Question", question));
    for contest in &comparison.suites {
        let heading = findings::heading(comparison, contest);
        let standings = page::table(findings::of_standings(comparison, contest));
        let mut body = format!("**{}**\n\n{standings}", inert(&findings::headline(contest)));
        match contest.pairs.len() <= OPEN_PAIRS {
            true => body += &format!("\n{}", pairs(contest)),
            false => page.detail(&format!("{}: each pair", contest.suite), pairs(contest)),
        }
        page.section(&heading, body);
        let differences = page::table(findings::of_differences(comparison, contest));
        page.detail(&format!("{}: what differs", contest.suite), differences);
        page.detail(
            &format!("{}: by family", contest.suite),
            page::table(findings::of_families(contest)),
        );
    }
    page.section("Speed", page::table(findings::of_speed(comparison)));
    page.caveats(findings::caveats(comparison), plan);
    let seals = comparison
        .arms
        .iter()
        .filter_map(|arm| Some(vec![arm.name.clone(), arm.seal?.to_string()]));
    page.detail(
        "The arms' seals",
        page::table(Table::new(&["arm", "seal"], seals)),
    );
    page.finish(&sealed.folder.name, sealed.seal, MARKDOWN_FILE)
}

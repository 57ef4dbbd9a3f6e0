//! The pull request that publishes a comparison.

use super::page::{self, Page, inert};
use crate::export::source::Compared;
use crate::report::findings;
use crate::results::comparison::SuiteComparison;
use crate::stages::compare::MARKDOWN_FILE;

/// More pairs than this are folded away.
const OPEN_PAIRS: usize = 10;

/// A pair's figures never stand without its label, so the two share a line.
fn pairs(suite: &SuiteComparison) -> String {
    let mut text = String::new();
    for pair in &suite.pairs {
        text += &format!("- {}", inert(&findings::label_sentence(suite, pair)));
        for paragraph in findings::verdict(suite, pair) {
            text += &format!(" {}", inert(&paragraph));
        }
        text.push('\n');
    }
    text
}

pub fn of_comparison(compared: &Compared) -> String {
    let Compared {
        sealed,
        plan,
        comparison,
    } = compared;
    let mut page = Page::new(comparison.title.as_ref().unwrap_or(&comparison.comparison));
    if let Some(question) = &comparison.question {
        page.lead("Question", question);
    }

    for suite in &comparison.suites {
        let heading = findings::heading(comparison, suite);
        let standings = page::table(findings::of_standings(comparison, suite));
        let mut body = format!("**{}**\n\n{standings}", inert(&findings::headline(suite)));
        if suite.pairs.len() <= OPEN_PAIRS {
            body += &format!("\n{}", pairs(suite));
        } else {
            page.detail(&format!("{}: each pair", suite.suite), pairs(suite));
        }
        page.section(&heading, body);
        let differences = page::table(findings::of_differences(comparison, suite));
        page.detail(&format!("{}: what differs", suite.suite), differences);
        for (title, table) in findings::breakdowns(suite) {
            let title = format!("{}: {}", suite.suite, title.to_lowercase());
            page.detail(&title, page::table(table));
        }
    }
    page.section("Speed", page::table(findings::of_speed(comparison)));
    page.caveats(findings::caveats(comparison), plan);
    page.detail(
        "The arms' seals",
        page::table(findings::of_seals(comparison)),
    );
    page.finish(&sealed.folder.name, sealed.seal, MARKDOWN_FILE)
}

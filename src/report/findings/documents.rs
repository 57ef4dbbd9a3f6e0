//! A whole comparison, for the terminal and as Markdown.

use super::breakdowns::breakdowns;
use super::caveats::caveats;
use super::grounds::label_sentence;
use super::tables::{heading, of_differences, of_seals, of_speed, of_standings};
use super::verdicts::{headline, verdict};
use crate::base::text::one_line;
use crate::plan::Plan;
use crate::report::escape::escape;
use crate::report::markdown::{self, section};
use crate::report::table::Table;
use crate::results::comparison::Comparison;
use std::fmt::Write;

fn titled(title: &str, table: Table) -> String {
    if table.is_empty() {
        String::new()
    } else {
        format!("\n{title}\n{}", table.for_terminal())
    }
}

pub fn for_terminal(comparison: &Comparison) -> String {
    let mut text = one_line(&comparison.comparison);
    if let Some(title) = &comparison.title {
        let _ = write!(text, ": {}", one_line(title));
    }
    text.push('\n');

    for suite in &comparison.suites {
        let title = format!(
            "{}\n{}",
            one_line(&heading(comparison, suite)),
            one_line(&headline(suite))
        );
        text += &titled(&title, of_standings(comparison, suite));
        for pair in &suite.pairs {
            let _ = writeln!(text, "\n{}", one_line(&label_sentence(suite, pair)));
            for paragraph in verdict(suite, pair) {
                let _ = writeln!(text, "  {}", one_line(&paragraph));
            }
        }
        for (title, table) in breakdowns(suite) {
            text += &titled(&title, table);
        }
        text += &titled("What differs", of_differences(comparison, suite));
    }
    text += &titled("Speed", of_speed(comparison));

    text.push('\n');
    for caveat in caveats(comparison) {
        let _ = writeln!(text, "{}", one_line(&caveat));
    }
    text
}

pub fn for_markdown(comparison: &Comparison, plan: &Plan) -> String {
    let title = comparison.title.as_ref().unwrap_or(&comparison.comparison);
    let question = comparison.question.as_deref();
    let mut text = markdown::opening(title, question, &caveats(comparison), plan);
    if let Some(declared) = &plan.design.compare {
        for (name, digest) in &declared.files {
            text += &markdown::imported_file(name, *digest);
        }
    }

    for suite in &comparison.suites {
        section(
            &mut text,
            &escape(&heading(comparison, suite)),
            &of_standings(comparison, suite),
        );
        let _ = writeln!(text, "\n**{}**\n", escape(&headline(suite)));
        for pair in &suite.pairs {
            let verdict = verdict(suite, pair).join(" ");
            let line = format!("{} {verdict}", label_sentence(suite, pair));
            let _ = writeln!(text, "- {}", escape(&line));
        }
        for (title, table) in breakdowns(suite) {
            section(&mut text, &title, &table);
        }
        section(
            &mut text,
            "What differs",
            &of_differences(comparison, suite),
        );
    }
    section(&mut text, "Speed", &of_speed(comparison));
    section(&mut text, "The arms' seals", &of_seals(comparison));
    text + "\nCheck this folder with `mmbt verify`. The digests of this page's inputs \
        are in [comparison.json](comparison.json).\n"
}

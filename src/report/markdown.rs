//! `scorecard.md` and `claims.md`. Whatever a model or a user wrote stays text.

use super::datasets::{Naming, Set, headline};
use super::escape::escape;
use super::table::Table;
use super::{caveats, operation, rewards, score_tables};
use crate::base::text::percent_encoded;
use crate::engine::Digest;
use crate::plan::claims::{Claim, Status};
use crate::plan::{Plan, import, record};
use crate::results::scorecard::{Scorecard, SuiteScore};
use std::fmt::Write;

pub fn section(text: &mut String, heading: &str, table: &Table) {
    if !table.is_empty() {
        let _ = write!(text, "\n## {heading}\n\n{}", table.for_markdown());
    }
}

/// The top of a scorecard or a comparison: its title, its question and a list of its caveats.
pub fn opening(title: &str, question: Option<&str>, caveats: &[String], plan: &Plan) -> String {
    format!(
        "# {}\n\n{}",
        escape(title),
        preamble(question, caveats, plan)
    )
}

fn preamble(question: Option<&str>, caveats: &[String], plan: &Plan) -> String {
    let mut text = String::new();
    if let Some(question) = question {
        let _ = writeln!(text, "Question: {}\n", escape(question));
    }
    for caveat in caveats {
        let _ = writeln!(text, "- {}", escape(caveat));
    }
    if plan.notes.is_some() {
        text += "- The author's write-up and limitations: [notes.md](notes.md).\n";
    }
    text
}

/// An item of that list, which links to an imported file.
pub fn imported_file(name: &str, digest: Digest) -> String {
    let what = if name == import::LICENCE {
        "The tables' licence"
    } else {
        "Source table"
    };
    format!("- {what}: [{name}]({}).\n", record::path(digest, name))
}

/// A sentence of mmbt's own, in which backticks mark code. An item's id may hold a backtick too.
fn with_code(sentence: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _./:-".contains(c);
    let mut text = String::new();
    for (index, part) in sentence.split('`').enumerate() {
        if index % 2 == 1 && !part.is_empty() && part.chars().all(is_plain) {
            let _ = write!(text, "`{part}`");
            continue;
        }
        // Escaping drops the spaces at its ends.
        let before = if part.starts_with(' ') { " " } else { "" };
        let after = if part.ends_with(' ') { " " } else { "" };
        let _ = write!(text, "{before}{}{after}", escape(part));
    }
    text
}

fn dataset_sections(set: &Set) -> String {
    let mut text = format!("\n## {}\n\n", escape(set.name));
    let _ = writeln!(text, "- Items: {}", set.facts.items);
    for credit in set.credits() {
        let _ = writeln!(text, "- {}", escape(&credit));
    }
    if let Some(failures) = set.where_to_look() {
        let _ = writeln!(text, "- {}", with_code(&failures));
    }

    for cohort in set.score.cohorts.iter().rev() {
        let table = score_tables::of_cohort(cohort).for_markdown();
        let _ = write!(text, "\n### n={}\n\n{table}", cohort.n);
        let notes = score_tables::footnotes(cohort);
        if !notes.is_empty() {
            let _ = writeln!(text, "\n{}", notes.join(" "));
        }
    }
    for pending in &set.score.pending {
        let _ = writeln!(
            text,
            "\n### n={}\n\nPending: {} of {} replies are measured.",
            pending.n, pending.measured, pending.cells
        );
    }
    text
}

fn suite_sections(card: &Scorecard, suite: &str, score: &SuiteScore) -> String {
    let mut text = String::new();
    for cohort in &score.cohorts {
        let heading = escape(&score_tables::heading(card, suite, cohort));
        section(&mut text, &heading, &score_tables::of_cohort(cohort));
        let _ = writeln!(text, "\n{}", score_tables::footnotes(cohort).join(" "));
        for table in score_tables::further(cohort) {
            let _ = write!(text, "\n{}", table.for_markdown());
        }
    }
    for pending in &score.pending {
        let _ = writeln!(
            text,
            "\n## {}, n={}\n\nPending: {} of {} cells are measured.",
            escape(suite),
            pending.n,
            pending.measured,
            pending.cells
        );
    }
    text
}

pub fn scorecard(card: &Scorecard, plan: &Plan) -> String {
    let title = card.title.as_ref().unwrap_or(&card.campaign);
    let mut text = format!("# {}\n\n", escape(title));
    for sentence in headline::by_urgency(headline::of_all(card, Naming::Alone)) {
        let _ = writeln!(text, "{}\n", with_code(&sentence));
    }
    text += &preamble(card.question.as_deref(), &caveats::of(card), plan);
    if !plan.claims.is_empty() {
        text += "- What the author concludes: [claims.md](claims.md).\n";
    }
    if !plan.steps.is_empty() {
        text += "- The outputs of the author's own stages: [steps/](steps).\n";
    }
    if let Some(import) = &plan.design.import {
        for (name, digest) in &import.files {
            text += &imported_file(name, *digest);
        }
    }

    for set in Set::all(card, Naming::Alone) {
        text += &dataset_sections(&set);
    }
    for (suite, score) in &card.suites {
        if score.dataset.is_none() {
            text += &suite_sections(card, suite, score);
        }
    }
    section(&mut text, "Rewards", &rewards::by_cell(card));
    if let Some(extended) = &card.extended {
        section(
            &mut text,
            "Extended suites (imported)",
            &score_tables::of_extended(extended),
        );
        let _ = writeln!(text, "\n{}", score_tables::EXTENDED_FOOTNOTE);
        section(
            &mut text,
            "Extended runs (imported)",
            &score_tables::of_extended_runs(extended),
        );
    }

    for (heading, table) in operation::tables(&card.operation) {
        section(&mut text, &heading, &table);
    }
    section(
        &mut text,
        "Putting the machine back",
        &operation::restores_table(&card.operation),
    );

    let imported = score_tables::imported_mark(card.evidence);
    for (heading, table) in score_tables::histories(card) {
        section(&mut text, &format!("{heading}{imported}"), &table);
    }
    section(&mut text, "What was measured", &score_tables::of_pins(card));
    section(
        &mut text,
        "Deployments",
        &operation::deployments_table(&card.operation),
    );
    let _ = write!(
        text,
        "\nCheck this folder with `mmbt verify`. The digests of this page's inputs \
         are in [scorecard.json](scorecard.json), under the key `{}`.\n",
        card.stamp.key
    );
    text
}

pub fn claims(plan: &Plan) -> String {
    let mut text = format!(
        "# Claims: {}\n",
        escape(plan.title.as_ref().unwrap_or(&plan.campaign))
    );
    if plan.design.import.is_some() {
        text += "\nEvery figure here is imported: mmbt computed it from another party's tables.\n";
    }
    for claim in &plan.claims {
        let _ = write!(text, "\n## {}\n\n{}", escape(&claim.id), lines_of(claim));
    }
    text
}

fn lines_of(claim: &Claim) -> String {
    let status = format!("{:?}", claim.status).to_lowercase();
    let mut text = format!(
        "{}: {}\n\n- Status: {status}\n",
        if claim.status == Status::Retracted {
            "Formerly claimed"
        } else {
            "Claim"
        },
        escape(&claim.text)
    );
    let figures: Vec<_> = claim
        .figures
        .iter()
        .map(|(place, value)| format!("{place} = {value}"))
        .collect();
    let lists = [
        ("Retracted because", claim.reason.as_slice()),
        ("Retracted in", claim.retracted_in.as_slice()),
        ("Scope", claim.scope.as_slice()),
        ("Figure", &figures),
        ("Caveat", &claim.caveats),
        ("Strong when", &claim.promote_to_strong_when),
    ];
    for (label, items) in lists {
        for item in items {
            let _ = writeln!(text, "- {label}: {}", escape(item));
        }
    }

    for path in &claim.evidence {
        // A retracted claim's evidence may be gone, and is not checked.
        let link = match claim.status {
            Status::Retracted => escape(path),
            _ => format!("[{}](./{})", escape(path), percent_encoded(path)),
        };
        let _ = writeln!(text, "- Evidence: {link}");
    }
    text
}

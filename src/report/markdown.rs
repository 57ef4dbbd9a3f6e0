//! `scorecard.md` and `claims.md`. Whatever a model or a user wrote stays text.

use super::table::{self, Table};
use crate::base::text::one_line;
use crate::plan::claims::{Claim, Status};
use crate::plan::{Plan, import, record};
use crate::results::scorecard::{Evidence, Scorecard};
use std::fmt::Write;

pub fn escape(text: &str) -> String {
    let (mut escaped, mut before) = (String::new(), ' ');
    let line = one_line(text);
    for (index, c) in line.char_indices() {
        let is_inside_word = before.is_alphanumeric()
            && line[index + c.len_utf8()..].starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '_' if is_inside_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
        before = c;
    }
    escaped
}

pub fn section(text: &mut String, heading: &str, table: &Table) {
    if !table.is_empty() {
        let _ = write!(text, "\n## {heading}\n\n{}", table.for_markdown());
    }
}

pub fn scorecard(card: &Scorecard, plan: &Plan) -> String {
    let mut text = format!(
        "# {}\n\n",
        escape(card.title.as_ref().unwrap_or(&card.campaign))
    );
    text.extend(
        card.question
            .iter()
            .map(|question| format!("Question: {}\n\n", escape(question))),
    );
    text.extend(
        super::caveats::of(card)
            .iter()
            .map(|caveat| format!("- {}\n", escape(caveat))),
    );
    text.extend(
        plan.notes
            .as_ref()
            .map(|_| "- The author's write-up and limitations: [notes.md](notes.md).\n"),
    );
    text.extend(
        (!plan.claims.is_empty())
            .then_some("- What the author concludes: [claims.md](claims.md).\n"),
    );
    text.extend(
        (!plan.steps.is_empty())
            .then_some("- The outputs of the author's own stages: [steps/](steps).\n"),
    );
    for (name, digest) in plan.design.import.iter().flat_map(|import| &import.files) {
        let what = if name == import::LICENCE {
            "The tables' licence"
        } else {
            "Source table"
        };
        let _ = writeln!(text, "- {what}: [{name}]({}).", record::path(*digest, name));
    }
    for (suite, score) in &card.suites {
        for cohort in &score.cohorts {
            section(
                &mut text,
                &escape(&table::heading(card, suite, cohort)),
                &table::of_cohort(cohort),
            );
            let _ = writeln!(text, "\n{}", table::footnotes(cohort).join(" "));
            let further = [
                super::rewards::means_by_key(cohort),
                table::of_reliability(cohort),
                table::of_strictness(cohort),
            ];
            text.extend(
                further
                    .iter()
                    .filter(|it| !it.is_empty())
                    .map(|it| format!("\n{}", it.for_markdown())),
            );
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
    }
    section(&mut text, "Rewards", &super::rewards::by_cell(card));
    let imported = if card.evidence == Evidence::Imported {
        " (imported)"
    } else {
        ""
    };
    if let Some(extended) = &card.extended {
        section(
            &mut text,
            "Extended suites (imported)",
            &table::of_extended(extended),
        );
        let _ = writeln!(text, "\n{}", table::EXTENDED_FOOTNOTE);
        section(
            &mut text,
            "Extended runs (imported)",
            &table::of_extended_runs(extended),
        );
    }
    card.operation
        .tables()
        .iter()
        .for_each(|(heading, table)| section(&mut text, heading, table));
    section(
        &mut text,
        "Putting the machine back",
        &card.operation.restores_table(),
    );
    for (heading, table) in histories(card) {
        section(&mut text, &format!("{heading}{imported}"), &table);
    }
    section(
        &mut text,
        "What was measured",
        &Table::new(&["part", "pin"], pins(card)),
    );
    section(
        &mut text,
        "Deployments",
        &card.operation.deployments_table(),
    );
    let _ = write!(
        text,
        "\nCheck this folder with `mmbt verify`. The digests of this page's inputs are in [scorecard.json](scorecard.json), under the key `{}`.\n",
        card.stamp.key
    );
    text
}

pub fn histories(card: &Scorecard) -> [(&'static str, Table); 8] {
    let yes_or_no = |truth: bool| if truth { "yes" } else { "no" }.to_owned();
    let corrections = card.corrections.iter().map(|it| {
        vec![
            it.name.clone(),
            it.task.clone(),
            format!("{} of {}", it.changed, it.cells),
            it.reason.clone(),
        ]
    });
    let corrected = card.corrected_cells.iter().map(|it| {
        vec![
            it.cell.clone(),
            it.from.name().to_owned(),
            it.to.name().to_owned(),
            it.correction.clone().unwrap_or(it.reason.clone()),
        ]
    });
    let amendments = card.preregistration.amendments.iter().map(|it| {
        vec![
            it.reason.clone(),
            yes_or_no(it.results_existed),
            it.changes.join("; "),
        ]
    });
    let excluded = card.excluded.iter().map(|it| {
        let known = it
            .known_verdict
            .clone()
            .unwrap_or(yes_or_no(it.grade_known));
        vec![
            it.attempt.clone(),
            it.by.clone(),
            it.reason.clone(),
            known,
            it.replacement.clone().unwrap_or("none".to_owned()),
        ]
    });
    let superseded = card
        .superseded
        .iter()
        .map(|it| vec![it.attempt.clone(), it.cause.clone()]);
    let defects = card.cells.iter().flat_map(|cell| {
        cell.defects
            .iter()
            .map(|defect| vec![cell.id(), defect.place.clone(), defect.what.clone()])
    });
    let missed = card.cells.iter().filter_map(|cell| {
        Some(vec![
            cell.id(),
            cell.raw.name().to_owned(),
            cell.corrected.name().to_owned(),
            cell.finish.clone()?,
            cell.reason.clone()?,
        ])
    });
    [
        (
            "Corrections",
            Table::new(
                &["correction", "task", "cells changed", "reason"],
                corrections,
            ),
        ),
        (
            "Corrected cells",
            Table::new(&["cell", "from", "to", "why"], corrected),
        ),
        (
            "Amendments",
            Table::new(&["reason", "results existed", "changes"], amendments),
        ),
        (
            "Excluded attempts",
            Table::new(
                &["attempt", "by", "reason", "grade known", "replacement"],
                excluded,
            ),
        ),
        (
            "Superseded attempts",
            Table::new(&["attempt", "cause"], superseded),
        ),
        (table::REVIEWS_HEADING, table::of_reviews(card)),
        ("Defects", Table::new(&["cell", "place", "defect"], defects)),
        (
            "Cells that did not pass",
            Table::new(&["cell", "raw", "corrected", "ended", "why"], missed),
        ),
    ]
}

pub fn pins(card: &Scorecard) -> Vec<Vec<String>> {
    let (Some(pins), Some(setup)) = (&card.pins, &card.setup) else {
        return Vec::new();
    };
    let digests = pins.inputs();
    let pinned = |name: &str, label: &str| {
        format!(
            "{label} ({})",
            digests
                .get(name)
                .map(|digest| digest.to_string())
                .unwrap_or_default()
        )
    };
    let commit = pins
        .model
        .commit
        .as_ref()
        .map(|commit| format!(" at {commit}"))
        .unwrap_or_default();
    let rows = [
        ("model", pinned("model", &(pins.model.label() + &commit))),
        (
            "prepared by",
            pins.prepared
                .as_ref()
                .map(|prepared| prepared.recipe.command.clone())
                .unwrap_or_default(),
        ),
        ("runtime", pinned("runtime", pins.runtime.engine.name())),
        ("arguments", setup.args.join(" ")),
        (
            "context per slot",
            setup
                .context
                .map(|tokens| tokens.to_string())
                .unwrap_or_default(),
        ),
        (
            "sampling",
            serde_json::to_string(&setup.sampling).unwrap_or_default(),
        ),
        ("sandbox", pins.sandboxes().0),
        (
            "freeze",
            card.preregistration
                .digest
                .map(|digest| digest.to_string())
                .unwrap_or_default(),
        ),
    ];
    rows.into_iter()
        .filter(|(_, pin)| !pin.is_empty())
        .map(|(part, pin)| vec![part.to_owned(), pin])
        .collect()
}

pub fn claims(plan: &Plan) -> String {
    let mut text = format!(
        "# Claims: {}\n",
        escape(plan.title.as_ref().unwrap_or(&plan.campaign))
    );
    text.extend(plan.design.import.as_ref().map(
        |_| "\nEvery figure here is imported: mmbt computed it from another party's tables.\n",
    ));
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
    text.extend(lists.iter().flat_map(|(label, items)| {
        items
            .iter()
            .map(move |item| format!("- {label}: {}\n", escape(item)))
    }));
    // A retracted claim's evidence may be gone, and is not checked.
    let link = |path: &String| match claim.status {
        Status::Retracted => escape(path),
        _ => format!(
            "[{}](./{})",
            escape(path),
            path.bytes()
                .map(
                    |byte| if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
                        char::from(byte).to_string()
                    } else {
                        format!("%{byte:02X}")
                    }
                )
                .collect::<String>()
        ),
    };
    text.extend(
        claim
            .evidence
            .iter()
            .map(|path| format!("- Evidence: {}\n", link(path))),
    );
    text
}

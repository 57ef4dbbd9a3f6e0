//! A data set's result in one sentence, with what to change if the score misleads.

use super::advice::{self, Trouble};
use super::groups;
use super::set::{Naming, Set};
use crate::report::table::{close_interval, share};
use crate::results::scorecard::{Cohort, Score, Scorecard};

pub struct Headline {
    /// One line.
    pub text: String,
    pub has_advice: bool,
}

/// An item's replicates are alike, so with several the clustered interval is the one to trust.
fn uncertainty(cohort: &Cohort) -> String {
    let score = &cohort.overall;
    match score.corrected_clustered_ci95 {
        Some(range) if cohort.n > 1 => format!("95%, clustered by item: {}", close_interval(range)),
        _ => format!("95%: {}", close_interval(score.corrected_ci95)),
    }
}

fn result(cohort: &Cohort) -> String {
    let score = &cohort.overall;
    let mut text = format!(
        "{} of {} right, {} ({})",
        score.corrected,
        score.cells,
        share(score.corrected, score.cells),
        uncertainty(cohort)
    );
    if score.changed > 0 {
        text += &format!(" as corrected, and {} raw", score.raw);
    }
    if let Some(frozen) = score.frozen {
        text += &format!(", and {frozen} by the scorer as frozen");
    }
    if groups::has_partial_scores(score) {
        text += &format!(", with a mean score of {}", groups::mean_score(score));
    }
    text
}

fn with_troubles(set: &Set, score: &Score, mut text: String) -> Headline {
    let mut advice = Vec::new();
    let mut asides = Vec::new();
    for count in advice::counts(set, score) {
        let number = count.replies;
        let words = count.trouble.words();
        if count.is_many {
            let noun = if number == 1 { "reply" } else { "replies" };
            let part = share(number, score.cells);
            let remedy = count.trouble.remedy(set, score);
            advice.push(format!("{number} {noun} ({part}) {words}: {remedy}"));
        } else if count.trouble != Trouble::AmongOtherWords {
            asides.push(format!("{number} {words}"));
        }
    }

    if !advice.is_empty() {
        text += &format!(", but it counts {}", advice.join("; and "));
    }
    if !asides.is_empty() {
        text += &format!("; {}", asides.join(", "));
    }
    Headline {
        text: text + ".",
        has_advice: !advice.is_empty(),
    }
}

pub fn of(set: &Set) -> Headline {
    let label = set.label();
    let Some(cohort) = set.cohort() else {
        let first = set.score.pending.first();
        let (measured, cells) = first.map_or((0, 0), |first| (first.measured, first.cells));
        return Headline {
            text: format!("{label}: no score yet, with {measured} of {cells} replies measured."),
            has_advice: false,
        };
    };

    let replicates = if cohort.n > 1 {
        format!(", n={}", cohort.n)
    } else {
        String::new()
    };
    let text = format!("{label}{replicates}: {}", result(cohort));
    with_troubles(set, &cohort.overall, text)
}

pub fn of_all(card: &Scorecard, naming: Naming) -> Vec<Headline> {
    Set::all(card, naming).iter().map(of).collect()
}

/// Those that ask for a change come first.
pub fn by_urgency(mut headlines: Vec<Headline>) -> Vec<String> {
    headlines.sort_by_key(|headline| !headline.has_advice);
    headlines.into_iter().map(|line| line.text).collect()
}

/// The cohorts that the headline leaves out, on one line.
pub fn other_cohorts(set: &Set) -> Option<String> {
    let (_, smaller) = set.score.cohorts.split_last()?;
    let mut others = Vec::new();
    for Cohort { n, overall, .. } in smaller {
        let mut text = format!("n={n}: {}/{}", overall.corrected, overall.cells);
        if overall.changed > 0 {
            text += &format!(" (raw {})", overall.raw);
        }
        others.push(text);
    }
    for pending in &set.score.pending {
        others.push(format!(
            "n={}: pending, with {} of {} measured",
            pending.n, pending.measured, pending.cells
        ));
    }
    if others.is_empty() {
        return None;
    }
    Some(format!("Other cohorts: {}.", others.join("; ")))
}

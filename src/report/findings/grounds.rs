//! Each pair's label, and what it rests on.

use super::words::{listed, some_of};
use crate::results::comparison::{Comparison, Factor, Label, Obstacle, Pair, SuiteComparison};

fn factors(factors: &[Factor]) -> String {
    listed(factors.iter().map(|factor| factor.name()))
}

fn why_not_comparable(suite: &SuiteComparison, pair: &Pair, obstacle: Obstacle) -> String {
    let unlike = some_of(suite, &pair.unlike_families, 200);
    let are_items = suite.items.is_some();
    let has_items_of_its_own = are_items && !suite.left_out.is_empty();
    let lacking = suite
        .standings
        .iter()
        .filter(|standing| standing.tally.is_none() && pair.has_arm(&standing.arm));
    let lacking = listed(lacking.map(|standing| standing.arm.clone()));

    match obstacle {
        Obstacle::NoSharedCohort if suite.families.is_empty() && has_items_of_its_own => {
            "the arms share no item; without an `id` column, an item is named from its prompt"
                .to_owned()
        }
        Obstacle::NoSharedCohort if suite.families.is_empty() => {
            format!("the arms share no finished {}", suite.unit())
        }
        Obstacle::NoSharedCohort => {
            format!("there is no complete cohort of n={} for {lacking}", suite.n)
        }
        Obstacle::NoSharedScore => format!(
            "there is no corrected score for {lacking}, and raw is never set \
             against corrected"
        ),
        Obstacle::TasksDiffer if are_items => format!("the prompts are not the same ({unlike})"),
        Obstacle::TasksDiffer => format!("the tasks are not the same ({unlike})"),
        Obstacle::TasksUnknown => {
            "no digest shows that tasks of one name are the same; `same_tasks` can give \
             your grounds"
                .to_owned()
        }
        Obstacle::GradersDiffer if are_items => format!(
            "the answers or the scorers differ ({unlike}); `grader` scores both with one arm's"
        ),
        Obstacle::GradersDiffer => {
            format!("the graders differ ({unlike}); `grader` regrades both with one arm's")
        }
    }
}

fn why_operational(pair: &Pair) -> String {
    let mut parts = Vec::new();
    if !pair.differing.is_empty() {
        parts.push(format!("they differ in {}", factors(&pair.differing)));
    }
    if !pair.unknown.is_empty() {
        parts.push(format!(
            "it is unknown whether they differ in {}",
            factors(&pair.unknown)
        ));
    }
    format!(
        "{}, so a gap belongs to the whole set-ups and to no one cause",
        parts.join("; ")
    )
}

/// The label, and what it rests on.
pub fn grounds(suite: &SuiteComparison, pair: &Pair) -> String {
    let why = match pair.obstacle {
        Some(obstacle) => why_not_comparable(suite, pair, obstacle),
        None if pair.label != Label::Controlled => why_operational(pair),
        None if pair.differing.is_empty() => "nothing that is recorded differs".to_owned(),
        None => format!("they differ only in {}", factors(&pair.differing)),
    };
    format!("{}: {why}", pair.label.name())
}

/// "a against b is controlled: they differ only in weights."
pub fn label_sentence(suite: &SuiteComparison, pair: &Pair) -> String {
    let Pair { first, second, .. } = pair;
    format!("{first} against {second} is {}.", grounds(suite, pair))
}

/// A line for each pair's label, or one for all where they have the same grounds.
pub fn labels(comparison: &Comparison) -> Vec<String> {
    let mut lines = Vec::new();
    for suite in &comparison.suites {
        let subject = format!("{}, on {}", comparison.comparison, suite.suite);
        let all: Vec<_> = suite
            .pairs
            .iter()
            .map(|pair| grounds(suite, pair))
            .collect();
        if let Some(grounds) = all.first()
            && all.iter().all(|other| other == grounds)
        {
            lines.push(format!("{subject}, will be {grounds}"));
            continue;
        }
        for (Pair { first, second, .. }, grounds) in suite.pairs.iter().zip(all) {
            lines.push(format!(
                "{subject}: {first} against {second} will be {grounds}"
            ));
        }
    }
    lines
}

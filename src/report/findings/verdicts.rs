//! What the data says: of two arms, and of all.

use super::unanswered;
use super::words::{listed, p_value, points};
use crate::base::text::count;
use crate::results::comparison::{Label, Pair, ScoreTest, Standing, SuiteComparison};
use crate::stats::paired::Paired;

/// With fewer tasks that differ, even a clean sweep has a sign-flip p above the level.
const FEWEST_TASKS: usize = 6;

/// "95% interval +1.0 to +4.0, p = 0.010, or p = 0.030 allowing for the other pairs".
fn evidence(ends: Option<[String; 2]>, p: f64, adjusted: Option<f64>) -> String {
    let range = ends.map(|[low, high]| format!("95% interval {low} to {high}, "));
    let mut text = range.unwrap_or_default() + &p_value(p);
    if let Some(adjusted) = adjusted.filter(|adjusted| *adjusted != p) {
        text += &format!(", or {} allowing for the other pairs", p_value(adjusted));
    }
    text
}

/// "a is ahead in 7 of 12 tasks, and behind in 1".
fn lead(suite: &SuiteComparison, pair: &Pair, ahead: usize, behind: usize) -> String {
    let all = count(suite.families.len(), suite.unit());
    format!(
        "{} is ahead in {ahead} of {all}, and behind in {behind}",
        pair.first
    )
}

fn other_arm<'a>(pair: &'a Pair, arm: &str) -> &'a str {
    if pair.first == arm {
        &pair.second
    } else {
        &pair.first
    }
}

fn on_passes(suite: &SuiteComparison, pair: &Pair, paired: &Paired) -> String {
    let Pair { first, second, .. } = pair;
    let by_passes = if pair.scores.is_some() {
        " by passes"
    } else {
        ""
    };
    let figures = format!(
        "The difference is {} points ({}); {}.",
        points(paired.difference),
        evidence(
            paired.ci95.map(|ends| ends.map(points)),
            paired.p,
            pair.adjusted_p
        ),
        lead(suite, pair, paired.ahead, paired.behind)
    );
    match &pair.better {
        _ if pair.label == Label::NotComparable => format!(
            "Paired by name only, so this shows nothing unless the tasks were the same. {figures}"
        ),
        Some(better) => format!(
            "{better} passes more than {}. {figures}",
            other_arm(pair, better)
        ),
        None if paired.families < FEWEST_TASKS => format!(
            "The data cannot tell {first} and {second} apart{by_passes}: that takes at least \
             {FEWEST_TASKS} {}s, however many replicates there are. {figures}",
            suite.unit()
        ),
        None => format!("The data cannot tell {first} and {second} apart{by_passes}. {figures}"),
    }
}

fn on_scores(suite: &SuiteComparison, pair: &Pair, test: &ScoreTest) -> String {
    let Pair { first, second, .. } = pair;
    let paired = &test.paired;
    let finding = match &test.better {
        Some(better) => format!(
            "{better} has a higher mean score than {}",
            other_arm(pair, better)
        ),
        None => format!("The data cannot tell {first} and {second} apart by mean score"),
    };
    let ends = paired.ci95.map(|ends| ends.map(|end| format!("{end:+.4}")));
    format!(
        "{finding}. The difference in score is {:+.4} ({}); {}.",
        paired.difference,
        evidence(ends, paired.p, Some(test.adjusted_p)),
        lead(suite, pair, paired.ahead, paired.behind)
    )
}

/// What the data says of two arms, a paragraph for each test. Empty where nothing was computed.
pub fn verdict(suite: &SuiteComparison, pair: &Pair) -> Vec<String> {
    let mut paragraphs = Vec::new();
    if let Some(paired) = &pair.paired {
        paragraphs.push(on_passes(suite, pair, paired));
    }
    paragraphs.extend(unanswered::explanation(suite, pair));
    if let Some(test) = &pair.scores {
        paragraphs.push(on_scores(suite, pair, test));
    }
    paragraphs
}

/// `by_passes` sets it apart from a finding on scores, or is empty.
fn headline_on_passes(suite: &SuiteComparison, by_passes: &str) -> String {
    let comparable: Vec<_> = suite
        .pairs
        .iter()
        .filter(|pair| pair.label != Label::NotComparable)
        .collect();
    let firsts: Vec<_> = suite
        .standings
        .iter()
        .filter(|standing| standing.rank == Some(1))
        .map(|standing| standing.arm.clone())
        .collect();
    let shown = comparable
        .iter()
        .filter(|pair| pair.better.is_some())
        .count();
    match (&firsts[..], shown) {
        _ if comparable.is_empty() => {
            "These arms cannot be compared, so none is ranked.".to_owned()
        }
        ([], 0) => format!(
            "The data cannot tell these set-ups apart{by_passes}. They are unlike, so none is \
             ranked."
        ),
        ([], _) => format!(
            "The data shows a difference{by_passes} in {shown} of {}. The set-ups are unlike, \
             so none is ranked.",
            count(comparable.len(), "pair")
        ),
        (_, 0) => format!("The data cannot tell these arms apart{by_passes}."),
        ([only], _) => format!("{only} passes the most."),
        _ => format!(
            "{} lead{by_passes}, and the data cannot tell them apart.",
            listed(firsts)
        ),
    }
}

/// Absent where no scores were tested.
fn headline_on_scores(suite: &SuiteComparison) -> Option<String> {
    let pairs = suite.pairs.iter();
    let tested: Vec<_> = pairs
        .filter_map(|pair| Some((pair, pair.scores.as_ref()?)))
        .collect();
    let winners: Vec<_> = tested
        .iter()
        .filter_map(|(_, test)| test.better.as_ref())
        .collect();
    if tested.is_empty() {
        return None;
    }
    if winners.is_empty() {
        return Some("By mean score, the data cannot tell them apart.".to_owned());
    }

    let are_controlled = tested
        .iter()
        .all(|(pair, _)| pair.label == Label::Controlled);
    for Standing { arm, .. } in &suite.standings {
        let wins = winners.iter().filter(|winner| **winner == arm).count();
        if are_controlled && wins + 1 == suite.standings.len() {
            return Some(format!("{arm} has the highest mean score."));
        }
    }
    Some(format!(
        "By mean score, the data shows a difference in {} of {}.",
        winners.len(),
        count(tested.len(), "pair")
    ))
}

/// The answer to "which should I run?", in a few sentences.
pub fn headline(suite: &SuiteComparison) -> String {
    let on_scores = headline_on_scores(suite);
    let by_passes = if on_scores.is_some() {
        " by passes"
    } else {
        ""
    };
    let mut sentences = vec![headline_on_passes(suite, by_passes)];
    sentences.extend(unanswered::warnings(suite));
    sentences.extend(on_scores);
    sentences.join(" ")
}

//! A comparison in words and tables, written once for the terminal, Markdown and the report.

use super::caveats::preregistration;
use super::escape::escape;
use super::markdown::{self, section};
use super::score_tables::imported_mark;
use super::table::{Table, figure, interval};
use crate::base::text::{count, one_line, shorten};
use crate::plan::Plan;
use crate::results::comparison::{
    ArmRow, Comparison, Factor, Label, Obstacle, Pair, Rate, Setting, Standing, SuiteComparison,
    Tally,
};
use crate::results::scorecard::Evidence;
use std::fmt::Write;

/// With fewer families that differ, even a clean sweep has a sign-flip p above the level.
const FEWEST_FAMILIES: usize = 6;

/// "a", "a and b", "a, b and c".
fn listed(words: impl IntoIterator<Item = String>) -> String {
    let words: Vec<_> = words.into_iter().collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

fn factors(factors: &[Factor]) -> String {
    listed(factors.iter().map(|factor| factor.name()))
}

pub fn points(share: f64) -> String {
    format!("{:+.1}", share * 100.0)
}

fn p_value(p: f64) -> String {
    if p < 0.001 {
        "p < 0.001".to_owned()
    } else {
        format!("p = {p:.3}")
    }
}

fn why_not_comparable(suite: &SuiteComparison, pair: &Pair, obstacle: Obstacle) -> String {
    let families = shorten(&pair.unlike_families.join(", "), 200);
    let lacking = suite
        .standings
        .iter()
        .filter(|standing| standing.tally.is_none() && pair.has_arm(&standing.arm));
    let lacking = listed(lacking.map(|standing| standing.arm.clone()));

    match obstacle {
        Obstacle::NoSharedCohort if suite.families.is_empty() => {
            "the arms share no finished task".to_owned()
        }
        Obstacle::NoSharedCohort => {
            format!("there is no complete cohort of n={} for {lacking}", suite.n)
        }
        Obstacle::NoSharedScore => format!(
            "there is no corrected score for {lacking}, and raw is never set \
             against corrected"
        ),
        Obstacle::TasksDiffer => format!("the tasks are not the same ({families})"),
        Obstacle::TasksUnknown => {
            "no digest shows that tasks of one name are the same; `same_tasks` can give \
             your grounds"
                .to_owned()
        }
        Obstacle::GradersDiffer => {
            format!("the graders differ ({families}); `grader` regrades both with one arm's")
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

/// What the data says of two arms. Absent where nothing was computed.
pub fn verdict(pair: &Pair) -> Option<String> {
    let Pair { first, second, .. } = pair;
    let paired = pair.paired.as_ref()?;

    let range = paired
        .ci95
        .map(|[low, high]| format!("95% interval {} to {}, ", points(low), points(high)));
    let adjusted = pair.adjusted_p.filter(|adjusted| *adjusted != paired.p);
    let adjusted = adjusted.map(|p| format!(", or {} allowing for the other pairs", p_value(p)));
    let figures = format!(
        "The difference is {} points ({}{}{}); {first} is ahead in {} of {} \
         families, and behind in {}.",
        points(paired.difference),
        range.unwrap_or_default(),
        p_value(paired.p),
        adjusted.unwrap_or_default(),
        paired.ahead,
        paired.families,
        paired.behind
    );
    Some(match &pair.better {
        _ if pair.label == Label::NotComparable => {
            format!(
                "Paired by name only, so this shows nothing unless the tasks were the \
                 same. {figures}"
            )
        }
        Some(better) => {
            format!(
                "{better} passes more than {}. {figures}",
                if better == first { second } else { first }
            )
        }
        None if paired.families < FEWEST_FAMILIES => format!(
            "The data cannot tell {first} and {second} apart: that takes at least \
             {FEWEST_FAMILIES} families, however many replicates there are. {figures}"
        ),
        None => format!("The data cannot tell {first} and {second} apart. {figures}"),
    })
}

/// The answer to "which should I run?", in a sentence or two.
pub fn headline(suite: &SuiteComparison) -> String {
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
        ([], 0) => "The data cannot tell these set-ups apart. They are unlike, so none is ranked."
            .to_owned(),
        ([], _) => format!(
            "The data shows a difference in {shown} of {}. The set-ups are unlike, so \
             none is ranked.",
            count(comparable.len(), "pair")
        ),
        (_, 0) => "The data cannot tell these arms apart.".to_owned(),
        ([only], _) => format!("{only} passes the most."),
        _ => format!(
            "{} lead, and the data cannot tell them apart.",
            listed(firsts)
        ),
    }
}

pub fn heading(comparison: &Comparison, suite: &SuiteComparison) -> String {
    let grader = comparison
        .grader
        .as_ref()
        .map(|arm| format!(", all graded as {arm} is"))
        .unwrap_or_default();
    format!(
        "{}, n={}, {} scores{grader}",
        suite.suite,
        suite.n,
        comparison.score.name()
    )
}

/// The columns after an arm's rank and name.
fn tally_columns(tally: Option<&Tally>) -> [String; 7] {
    let Some(tally) = tally else {
        return ["none", "", "", "", "", "", ""].map(str::to_owned);
    };
    let share = |passes: usize| format!("{passes}/{}", tally.cells);
    [
        share(tally.passes),
        interval(tally.ci95),
        tally.clustered_ci95.map(interval).unwrap_or_default(),
        share(tally.raw),
        tally.corrected.map(share).unwrap_or_default(),
        figure(tally.median_wall_s, 2),
        figure(tally.median_tokens, 0),
    ]
}

pub fn of_standings(comparison: &Comparison, suite: &SuiteComparison) -> Table {
    let mut rows = Vec::new();
    for (standing, arm) in suite.standings.iter().zip(&comparison.arms) {
        let rank = standing.rank.map_or(String::new(), |rank| rank.to_string());
        let mut row = vec![rank, format!("{}{}", arm.name, imported_mark(arm.evidence))];
        row.extend(tally_columns(standing.tally.as_ref()));
        rows.push(row);
    }

    Table::new(
        &[
            "rank",
            "arm",
            "passes",
            "Wilson 95%",
            "clustered 95%",
            "own raw",
            "own corrected",
            "median s",
            "tokens",
        ],
        rows,
    )
}

fn passes_in_family(standing: &Standing, family: usize) -> Option<&usize> {
    standing.tally.as_ref()?.by_family.get(family)
}

pub fn of_families(suite: &SuiteComparison) -> Table {
    let mut header = vec!["family"];
    for standing in &suite.standings {
        header.push(&standing.arm);
    }

    let mut rows = Vec::new();
    for (index, family) in suite.families.iter().enumerate() {
        let mut row = vec![family.clone()];
        for standing in &suite.standings {
            let passes = passes_in_family(standing, index);
            row.push(passes.map_or(String::new(), |passes| format!("{passes}/{}", suite.n)));
        }
        rows.push(row);
    }
    Table::new(&header, rows)
}

/// Each factor that differs or is unknown, with a row for each of its values.
pub fn of_differences(comparison: &Comparison, suite: &SuiteComparison) -> Table {
    let mut rows = Vec::new();
    for factor in Factor::ALL {
        let mut values: Vec<(Option<&Setting>, Vec<&str>)> = Vec::new();
        for (arm, standing) in comparison.arms.iter().zip(&suite.standings) {
            let value = arm.settings.get(&factor).or(standing.settings.get(&factor));
            let digest = value.map(|setting| setting.digest);
            match values
                .iter_mut()
                .find(|(known, _)| known.map(|setting| setting.digest) == digest)
            {
                Some((_, arms)) => arms.push(&arm.name),
                None => values.push((value, vec![&arm.name])),
            }
        }
        for (index, (value, arms)) in values
            .iter()
            .enumerate()
            .filter(|(_, (value, _))| values.len() > 1 || value.is_none())
        {
            rows.push(vec![
                if index == 0 {
                    factor.name()
                } else {
                    String::new()
                },
                if values.len() > 1 {
                    arms.join(", ")
                } else {
                    "all".to_owned()
                },
                value.map_or("unknown".to_owned(), |value| value.shown.clone()),
            ]);
        }
    }
    Table::new(&["factor", "arms", "value"], rows)
}

/// What a figure of speed was measured under.
pub fn conditions(rate: &Rate) -> String {
    let load = [
        rate.concurrency.map(|level| format!("concurrency {level}")),
        rate.prompt_tokens
            .zip(rate.output_tokens)
            .map(|(prompt, output)| format!("{prompt} tokens in and {output} out")),
    ];
    load.into_iter()
        .flatten()
        .chain(rate.settings.values().map(|setting| setting.shown.clone()))
        .collect::<Vec<_>>()
        .join("; ")
}

pub fn of_speed(comparison: &Comparison) -> Table {
    let rows = comparison.speed.iter().flat_map(|speed| {
        speed.figures.iter().map(|rate| {
            let range = rate
                .range
                .map(|[low, high]| format!(" ({low:.1} to {high:.1})"))
                .unwrap_or_default();
            let label = if speed.label == Label::Operational {
                "operational only"
            } else {
                speed.label.name()
            };
            vec![
                speed.measure.name().to_owned(),
                label.to_owned(),
                rate.arm.clone(),
                format!("{:.1}{range}", rate.tokens_per_s),
                conditions(rate),
            ]
        })
    });
    Table::new(&["measure", "label", "arm", "tok/s", "measured with"], rows)
}

pub fn of_seals(comparison: &Comparison) -> Table {
    let rows = comparison
        .arms
        .iter()
        .filter_map(|arm| Some(vec![arm.name.clone(), arm.seal?.to_string()]));
    Table::new(&["arm", "seal"], rows)
}

/// Empty if no arm passes the test.
fn names_of_arms(comparison: &Comparison, test: fn(&ArmRow) -> bool) -> String {
    let arms = comparison.arms.iter().filter(|arm| test(arm));
    listed(arms.map(|arm| arm.name.clone()))
}

fn caveats_of_suite(suite: &SuiteComparison) -> Vec<String> {
    let name = &suite.suite;
    let mut caveats = Vec::new();
    if !suite.left_out.is_empty() {
        let families = shorten(&suite.left_out.join(", "), 400);
        caveats.push(format!(
            "Left out of {name}, since not every arm has them: {families}."
        ));
    }

    for Standing { arm, tally, .. } in &suite.standings {
        let Some(tally) = tally else { continue };
        let counts = [
            (tally.unscored, "without a verdict, counted as not passed"),
            (
                tally.identical,
                "repeating an earlier replicate, and so not independent",
            ),
        ];
        for (cells, how) in counts {
            if cells > 0 {
                caveats.push(format!("{arm} on {name}: {} {how}.", count(cells, "cell")));
            }
        }
    }
    caveats
}

pub fn caveats(comparison: &Comparison) -> Vec<String> {
    let mut caveats = Vec::new();
    let imported = names_of_arms(comparison, |arm| arm.evidence == Evidence::Imported);
    if !imported.is_empty() {
        caveats.push(format!(
            "Imported from another party's tables, and not measured by mmbt: {imported}."
        ));
    }
    if let Some(credit) = &comparison.credit {
        caveats.push(credit.clone());
    }
    if let Some(reason) = &comparison.same_tasks {
        caveats.push(format!(
            "That tasks of one name are the same is the author's word, which no digest \
             shows: {reason}"
        ));
    }
    let unseen = names_of_arms(comparison, |arm| arm.weights_unseen);
    if !unseen.is_empty() {
        caveats.push(format!(
            "mmbt did not see the weights of {unseen}, and knows of their servers only \
             what those told."
        ));
    }
    let freeze = preregistration(&comparison.preregistration);
    caveats.push(freeze.replace("The plan", "The comparison's plan"));

    for arm in &comparison.arms {
        if arm.set_aside > 0 {
            caveats.push(format!(
                "{}: {} excluded by the author or superseded by an edit.",
                arm.name,
                count(arm.set_aside, "attempt")
            ));
        }
        if let Some(note) = &arm.note {
            caveats.push(format!("{}: {}.", arm.name, note.trim_end_matches('.')));
        }
    }
    for suite in &comparison.suites {
        caveats.extend(caveats_of_suite(suite));
    }
    caveats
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
            if let Some(verdict) = verdict(pair) {
                let _ = writeln!(text, "  {}", one_line(&verdict));
            }
        }
        text += &titled("By family", of_families(suite));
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
            let verdict = verdict(pair).unwrap_or_default();
            let line = format!("{} {verdict}", label_sentence(suite, pair));
            let _ = writeln!(text, "- {}", escape(&line));
        }
        section(&mut text, "By family", &of_families(suite));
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

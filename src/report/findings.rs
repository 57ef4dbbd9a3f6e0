//! A comparison in words and tables, written once for the terminal, Markdown and the report.

use super::markdown::{escape, section};
use super::table::{Table, figure, interval};
use crate::base::text::{count, one_line, shorten};
use crate::plan::{Plan, import, record};
use crate::results::comparison::*;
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

/// The label, and what it rests on.
pub fn grounds(contest: &SuiteComparison, pair: &Pair) -> String {
    let families = shorten(&pair.unlike_families.join(", "), 200);
    let lacking = contest
        .standings
        .iter()
        .filter(|it| it.tally.is_none() && [&pair.first, &pair.second].contains(&&it.arm));
    let lacking = listed(lacking.map(|standing| standing.arm.clone()));
    let why = match (pair.obstacle, pair.label, &pair.differing[..]) {
        (Some(Obstacle::NoSharedCohort), ..) if contest.families.is_empty() => {
            "the arms share no finished task".to_owned()
        }
        (Some(Obstacle::NoSharedCohort), ..) => format!("there is no complete cohort of n={} for {lacking}", contest.n),
        (Some(Obstacle::NoSharedScore), ..) => {
            format!("there is no corrected score for {lacking}, and raw is never set against corrected")
        }
        (Some(Obstacle::TasksDiffer), ..) => format!("the tasks are not the same ({families})"),
        (Some(Obstacle::TasksUnknown), ..) => {
            "no digest shows that tasks of one name are the same; `same_tasks` can give your grounds".to_owned()
        }
        (Some(Obstacle::GradersDiffer), ..) => {
            format!("the graders differ ({families}); `grader` regrades both with one arm's")
        }
        (None, Label::Controlled, []) => "nothing that is recorded differs".to_owned(),
        (None, Label::Controlled, differing) => format!("they differ only in {}", factors(differing)),
        (None, _, differing) => {
            let differing = (!differing.is_empty()).then(|| format!("they differ in {}", factors(differing)));
            let unknown = (!pair.unknown.is_empty())
                .then(|| format!("it is unknown whether they differ in {}", factors(&pair.unknown)));
            let parts: Vec<_> = differing.into_iter().chain(unknown).collect();
            format!("{}, so a gap belongs to the whole set-ups and to no one cause", parts.join("; "))
        }
    };
    format!("{}: {why}", pair.label.name())
}

/// What the data says of two arms. Absent where nothing was computed.
pub fn verdict(pair: &Pair) -> Option<String> {
    let (Pair { first, second, .. }, paired) = (pair, pair.paired.as_ref()?);
    let range = paired
        .ci95
        .map(|[low, high]| format!("95% interval {} to {}, ", points(low), points(high)));
    let adjusted = pair.adjusted_p.filter(|adjusted| *adjusted != paired.p);
    let adjusted = adjusted.map(|p| format!(", or {} allowing for the other pairs", p_value(p)));
    let figures = format!(
        "The difference is {} points ({}{}{}); {first} is ahead in {} of {} families, and behind in {}.",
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
                "Paired by name only, so this shows nothing unless the tasks were the same. {figures}"
            )
        }
        Some(better) => {
            format!(
                "{better} passes more than {}. {figures}",
                if better == first { second } else { first }
            )
        }
        None if paired.families < FEWEST_FAMILIES => format!(
            "The data cannot tell {first} and {second} apart: that takes at least {FEWEST_FAMILIES} families, however many replicates there are. {figures}"
        ),
        None => format!("The data cannot tell {first} and {second} apart. {figures}"),
    })
}

/// The answer to "which should I run?", in a sentence or two.
pub fn headline(contest: &SuiteComparison) -> String {
    let comparable: Vec<_> = contest
        .pairs
        .iter()
        .filter(|pair| pair.label != Label::NotComparable)
        .collect();
    let firsts: Vec<_> = contest
        .standings
        .iter()
        .filter(|it| it.rank == Some(1))
        .map(|it| it.arm.clone())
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
            "The data shows a difference in {shown} of {}. The set-ups are unlike, so none is ranked.",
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

pub fn heading(comparison: &Comparison, contest: &SuiteComparison) -> String {
    let grader = comparison
        .grader
        .as_ref()
        .map(|arm| format!(", all graded as {arm} is"))
        .unwrap_or_default();
    format!(
        "{}, n={}, {} scores{grader}",
        contest.suite,
        contest.n,
        comparison.score.name()
    )
}

pub fn of_standings(comparison: &Comparison, contest: &SuiteComparison) -> Table {
    let row = |(standing, arm): (&Standing, &ArmRow)| {
        let name = format!(
            "{}{}",
            arm.name,
            if arm.evidence == Evidence::Imported {
                " (imported)"
            } else {
                ""
            }
        );
        let figures = standing.tally.as_ref().map(|tally| {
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
        });
        let figures = figures.unwrap_or_else(|| {
            std::array::from_fn(|at| if at == 0 { "none" } else { "" }.to_owned())
        });
        [
            standing
                .rank
                .map(|rank| rank.to_string())
                .unwrap_or_default(),
            name,
        ]
        .into_iter()
        .chain(figures)
        .collect()
    };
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
        contest.standings.iter().zip(&comparison.arms).map(row),
    )
}

pub fn of_families(contest: &SuiteComparison) -> Table {
    let header: Vec<_> = ["family"]
        .into_iter()
        .chain(contest.standings.iter().map(|it| it.arm.as_str()))
        .collect();
    let row = |(index, family): (usize, &String)| {
        let passes = |it: &Standing| {
            Some(format!(
                "{}/{}",
                it.tally.as_ref()?.by_family.get(index)?,
                contest.n
            ))
        };
        [family.clone()]
            .into_iter()
            .chain(
                contest
                    .standings
                    .iter()
                    .map(|it| passes(it).unwrap_or_default()),
            )
            .collect()
    };
    Table::new(&header, contest.families.iter().enumerate().map(row))
}

/// Each factor that differs or is unknown, with a row for each of its values.
pub fn of_differences(comparison: &Comparison, contest: &SuiteComparison) -> Table {
    let mut rows = Vec::new();
    for factor in Factor::ALL {
        let mut values: Vec<(Option<&Setting>, Vec<&str>)> = Vec::new();
        for (arm, standing) in comparison.arms.iter().zip(&contest.standings) {
            let own = arm.settings.get(&factor).or(standing.settings.get(&factor));
            match values
                .iter_mut()
                .find(|(known, _)| known.map(|it| it.digest) == own.map(|it| it.digest))
            {
                Some((_, arms)) => arms.push(&arm.name),
                None => values.push((own, vec![&arm.name])),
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
        .chain(rate.settings.values().map(|it| it.shown.clone()))
        .collect::<Vec<_>>()
        .join("; ")
}

pub fn of_speed(comparison: &Comparison) -> Table {
    let rows = comparison.speed.iter().flat_map(|race| {
        race.figures.iter().map(|rate| {
            let range = rate
                .range
                .map(|[low, high]| format!(" ({low:.1} to {high:.1})"))
                .unwrap_or_default();
            let label = if race.label == Label::Operational {
                "operational only"
            } else {
                race.label.name()
            };
            vec![
                race.measure.name().to_owned(),
                label.to_owned(),
                rate.arm.clone(),
                format!("{:.1}{range}", rate.tokens_per_s),
                conditions(rate),
            ]
        })
    });
    Table::new(&["measure", "label", "arm", "tok/s", "measured with"], rows)
}

pub fn caveats(comparison: &Comparison) -> Vec<String> {
    let arms = |test: fn(&ArmRow) -> bool| {
        Some(listed(
            comparison
                .arms
                .iter()
                .filter(|arm| test(arm))
                .map(|arm| arm.name.clone()),
        ))
        .filter(|names| !names.is_empty())
    };
    let mut caveats: Vec<_> = [
        arms(|arm| arm.evidence == Evidence::Imported)
            .map(|arms| format!("Imported from another party's tables, and not measured by mmbt: {arms}.")),
        comparison.credit.clone(),
        comparison.same_tasks.as_ref().map(|reason| {
            format!("That tasks of one name are the same is the author's word, which no digest shows: {reason}")
        }),
        arms(|arm| arm.weights_unseen).map(|arms| {
            format!("mmbt did not see the weights of {arms}, and knows of their servers only what those told.")
        }),
        Some(super::caveats::preregistration(&comparison.preregistration).replace("The plan", "The comparison's plan")),
    ]
    .into_iter()
    .flatten()
    .collect();
    for arm in &comparison.arms {
        caveats.extend((arm.set_aside > 0).then(|| {
            format!(
                "{}: {} excluded by the author or superseded by an edit.",
                arm.name,
                count(arm.set_aside, "attempt")
            )
        }));
        caveats.extend(
            arm.note
                .iter()
                .map(|note| format!("{}: {}.", arm.name, note.trim_end_matches('.'))),
        );
    }
    for contest in &comparison.suites {
        let suite = &contest.suite;
        caveats.extend((!contest.left_out.is_empty()).then(|| {
            format!(
                "Left out of {suite}, since not every arm has them: {}.",
                shorten(&contest.left_out.join(", "), 400)
            )
        }));
        for (arm, tally) in contest
            .standings
            .iter()
            .filter_map(|it| Some((&it.arm, it.tally.as_ref()?)))
        {
            let counts = [
                (tally.unscored, "without a verdict, counted as not passed"),
                (
                    tally.identical,
                    "repeating an earlier replicate, and so not independent",
                ),
            ];
            caveats.extend(
                counts
                    .iter()
                    .filter(|(cells, _)| *cells > 0)
                    .map(|(cells, how)| {
                        format!("{arm} on {suite}: {} {how}.", count(*cells, "cell"))
                    }),
            );
        }
    }
    caveats
}

/// A line for each pair's label, or one for all where they have the same grounds.
pub fn labels(comparison: &Comparison) -> Vec<String> {
    let of_contest = |contest: &SuiteComparison| {
        let (name, suite) = (&comparison.comparison, &contest.suite);
        let all: Vec<_> = contest
            .pairs
            .iter()
            .map(|pair| grounds(contest, pair))
            .collect();
        match all
            .first()
            .filter(|first| all.iter().all(|other| other == *first))
        {
            Some(grounds) => vec![format!("{name}, on {suite}, will be {grounds}")],
            None => contest
                .pairs
                .iter()
                .zip(all)
                .map(|(Pair { first, second, .. }, grounds)| {
                    format!("{name}, on {suite}: {first} against {second} will be {grounds}")
                })
                .collect(),
        }
    };
    comparison.suites.iter().flat_map(of_contest).collect()
}

pub fn for_terminal(comparison: &Comparison) -> String {
    let mut text = one_line(&comparison.comparison);
    text.extend(
        comparison
            .title
            .iter()
            .map(|title| format!(": {}", one_line(title))),
    );
    text.push('\n');
    let titled = |title: &str, table: Table| {
        if table.is_empty() {
            String::new()
        } else {
            format!("\n{title}\n{}", table.for_terminal())
        }
    };
    for contest in &comparison.suites {
        text += &titled(
            &format!(
                "{}\n{}",
                one_line(&heading(comparison, contest)),
                one_line(&headline(contest))
            ),
            of_standings(comparison, contest),
        );
        for pair in &contest.pairs {
            let _ = writeln!(
                text,
                "\n{}",
                one_line(&format!(
                    "{} against {} is {}.",
                    pair.first,
                    pair.second,
                    grounds(contest, pair)
                ))
            );
            text.extend(verdict(pair).map(|verdict| format!("  {}\n", one_line(&verdict))));
        }
        text += &titled("By family", of_families(contest));
        text += &titled("What differs", of_differences(comparison, contest));
    }
    text += &titled("Speed", of_speed(comparison));
    text.push('\n');
    text.extend(
        caveats(comparison)
            .iter()
            .map(|caveat| format!("{}\n", one_line(caveat))),
    );
    text
}

pub fn for_markdown(comparison: &Comparison, plan: &Plan) -> String {
    let mut text = format!(
        "# {}\n\n",
        escape(comparison.title.as_ref().unwrap_or(&comparison.comparison))
    );
    text.extend(
        comparison
            .question
            .iter()
            .map(|question| format!("Question: {}\n\n", escape(question))),
    );
    text.extend(
        caveats(comparison)
            .iter()
            .map(|caveat| format!("- {}\n", escape(caveat))),
    );
    text.extend(
        plan.notes
            .as_ref()
            .map(|_| "- The author's write-up and limitations: [notes.md](notes.md).\n"),
    );
    for (name, digest) in plan
        .design
        .compare
        .iter()
        .flat_map(|declared| &declared.files)
    {
        let what = if name == import::LICENCE {
            "The tables' licence"
        } else {
            "Source table"
        };
        let _ = writeln!(text, "- {what}: [{name}]({}).", record::path(*digest, name));
    }
    for contest in &comparison.suites {
        section(
            &mut text,
            &escape(&heading(comparison, contest)),
            &of_standings(comparison, contest),
        );
        let _ = writeln!(text, "\n**{}**\n", escape(&headline(contest)));
        for pair in &contest.pairs {
            let line = format!(
                "{} against {} is {}. {}",
                pair.first,
                pair.second,
                grounds(contest, pair),
                verdict(pair).unwrap_or_default()
            );
            let _ = writeln!(text, "- {}", escape(&line));
        }
        section(&mut text, "By family", &of_families(contest));
        section(
            &mut text,
            "What differs",
            &of_differences(comparison, contest),
        );
    }
    section(&mut text, "Speed", &of_speed(comparison));
    let seals = comparison
        .arms
        .iter()
        .filter_map(|arm| Some(vec![arm.name.clone(), arm.seal?.to_string()]));
    section(
        &mut text,
        "The arms' seals",
        &Table::new(&["arm", "seal"], seals),
    );
    text + "\nCheck this folder with `mmbt verify`. The digests of this page's inputs are in [comparison.json](comparison.json).\n"
}

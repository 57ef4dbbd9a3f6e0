//! Sets arms against each other: what may be compared, what differs, and what the data shows.

pub mod arm;
pub mod settings;
mod speed;
pub mod summaries;
pub mod table;

use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::format::Format;
use crate::engine::{Digest, Stamp};
use crate::plan::compare::{ScoreKind, Terms};
use crate::results::comparison::*;
use crate::results::scorecard::Evidence;
use crate::stats::paired;
use arm::{Arm, Family, Suite};
use std::collections::BTreeSet;

/// The cells of one suite that are compared.
struct SharedCells<'a> {
    suite: &'a str,
    n: u32,
    families: Vec<&'a String>,
    left_out: Vec<&'a String>,
    /// For each arm, its families in that order. Absent if it has no finished cohort of the suite.
    entries: Vec<Option<Vec<&'a Family>>>,
}

/// Digests, not names, say whether tasks are the same. So arms of one suite each are paired whatever it is called.
pub fn suite_of<'a>(arms: &[Arm], arm: &'a Arm, name: &str) -> Option<(&'a String, &'a Suite)> {
    let is_simple = arms.iter().all(|arm| arm.suites.len() <= 1);
    arm.suites
        .get_key_value(name)
        .or(arm.suites.iter().next().filter(|_| is_simple))
}

fn fields<'a>(arms: &'a [Arm], terms: &'a Terms) -> Result<Vec<SharedCells<'a>>> {
    let known: Vec<_> = arms
        .iter()
        .flat_map(|arm| arm.suites.keys().map(String::as_str))
        .collect();
    let unknown = |what: &str, name: &str, known: BTreeSet<&str>| {
        Err(Error::bad_input(format!("no arm has the {what} `{name}`")).hint(suggest(name, known)))
    };
    if let Some(suite) = terms
        .suite
        .as_deref()
        .filter(|suite| !known.contains(suite) && !known.iter().all(|it| *it == table::SUITE))
    {
        return unknown("suite", suite, known.into_iter().collect());
    }
    let tasks: BTreeSet<_> = arms
        .iter()
        .flat_map(|arm| arm.suites.values().flat_map(Suite::keys))
        .map(String::as_str)
        .collect();
    if let Some(task) = terms
        .tasks
        .iter()
        .find(|task| !tasks.contains(task.as_str()))
    {
        return unknown("task", task, tasks);
    }
    let shared: BTreeSet<_> = known
        .iter()
        .copied()
        .filter(|name| known.iter().filter(|other| *other == name).count() > 1)
        .collect();
    let is_simple = arms.iter().all(|arm| arm.suites.len() <= 1);
    let suites = match &terms.suite {
        Some(suite) => vec![suite.as_str()],
        None if is_simple || shared.is_empty() => {
            vec![known.first().copied().unwrap_or(table::SUITE)]
        }
        None => shared.into_iter().collect(),
    };
    let mut fields: Vec<_> = suites
        .into_iter()
        .map(|suite| SharedCells::new(arms, terms, suite))
        .collect();
    if !terms.tasks.is_empty() && fields.iter().any(|field| !field.families.is_empty()) {
        fields.retain(|field| !field.families.is_empty());
    }
    Ok(fields)
}

impl<'a> SharedCells<'a> {
    fn new(arms: &'a [Arm], terms: &Terms, suite: &'a str) -> Self {
        let is_finished = |suite: &&Suite| suite.values().all(|family| family.n > 0);
        let suites: Vec<_> = arms
            .iter()
            .map(|arm| Some(suite_of(arms, arm, suite)?.1).filter(is_finished))
            .collect();
        let present = || suites.iter().flatten();
        let all: BTreeSet<_> = present()
            .flat_map(|suite| suite.keys())
            .filter(|name| terms.tasks.is_empty() || terms.tasks.contains(name))
            .collect();
        let (families, left_out): (Vec<_>, _) = all
            .into_iter()
            .partition(|name| present().all(|suite| suite.contains_key(*name)));
        let n = terms
            .n
            .or(present()
                .flat_map(|suite| suite.values().map(|family| family.n))
                .min())
            .unwrap_or(0);
        let entry = |suite: &Option<&'a Suite>| {
            families
                .iter()
                .map(|name| (*suite)?.get(*name))
                .collect::<Option<Vec<_>>>()
                .filter(|it| !it.is_empty())
        };
        Self {
            suite,
            n,
            entries: suites.iter().map(entry).collect(),
            families,
            left_out,
        }
    }

    /// The families of the arms that have this cohort.
    fn cohort(&self, arm: usize) -> Option<&[&'a Family]> {
        self.entries[arm]
            .as_deref()
            .filter(|families| families.iter().all(|family| family.has_cohort(self.n)))
    }

    /// The families in which a digest is known for both arms, and differs.
    fn unlike(&self, arms: [usize; 2], digest: impl Fn(&Family) -> Option<Digest>) -> Vec<String> {
        let [first, second] = arms.map(|arm| {
            self.entries[arm]
                .iter()
                .flatten()
                .map(|family| digest(family))
        });
        let differing = first.zip(second).map(|(first, second)| {
            first
                .zip(second)
                .is_some_and(|(first, second)| first != second)
        });
        self.families
            .iter()
            .zip(differing)
            .filter(|(_, differs)| *differs)
            .map(|(name, _)| (*name).clone())
            .collect()
    }

    fn pairs(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let arms = self.entries.len();
        (0..arms).flat_map(move |first| (first + 1..arms).map(move |second| [first, second]))
    }

    fn standing(&self, index: usize, arm: &Arm, kind: ScoreKind) -> Standing {
        let over_all = |digest: &dyn Fn(&Family) -> Option<Digest>| {
            let digests: Option<Vec<_>> = self.entries[index]
                .as_ref()?
                .iter()
                .map(|family| digest(family))
                .collect();
            let digest = Digest::of_json(&digests?);
            Some(Setting {
                shown: digest.short(),
                digest,
            })
        };
        let settings = [
            (
                Factor::Limits,
                self.entries[index]
                    .as_ref()
                    .and_then(|families| settings::of_limits(families)),
            ),
            (Factor::Prompts, over_all(&|family| family.task)),
            (Factor::Graders, over_all(&|family| family.grader(kind))),
        ];
        Standing {
            arm: arm.row.name.clone(),
            settings: settings::known(settings),
            tally: self
                .cohort(index)
                .and_then(|families| arm::tally(families, self.n, kind)),
            rank: None,
        }
    }

    fn pair(
        &self,
        sides: [usize; 2],
        arms: &[Arm],
        standings: &[Standing],
        terms: &Terms,
        kind: ScoreKind,
    ) -> Pair {
        let setting = |side: usize, factor| {
            arms[side]
                .row
                .settings
                .get(&factor)
                .or(standings[side].settings.get(&factor))
        };
        let (differing, unknown) = settings::contrast(&Factor::ALL, |factor| {
            sides.map(|side| setting(side, factor))
        });
        let tallies = standings[sides[0]]
            .tally
            .as_ref()
            .zip(standings[sides[1]].tally.as_ref());
        let (tasks, graders) = (
            self.unlike(sides, |family| family.task),
            self.unlike(sides, |family| family.grader(kind)),
        );
        let obstacles = [
            (
                sides.iter().any(|side| self.cohort(*side).is_none()),
                Obstacle::NoSharedCohort,
            ),
            (tallies.is_none(), Obstacle::NoSharedScore),
            (!tasks.is_empty(), Obstacle::TasksDiffer),
            (
                unknown.contains(&Factor::Prompts) && terms.same_tasks.is_none(),
                Obstacle::TasksUnknown,
            ),
            (!graders.is_empty(), Obstacle::GradersDiffer),
        ];
        let obstacle = obstacles
            .into_iter()
            .find(|(stands, _)| *stands)
            .map(|(_, obstacle)| obstacle);
        let are_imported = sides
            .iter()
            .all(|side| arms[*side].row.evidence == Evidence::Imported);
        let is_paired =
            obstacle.is_none() || (obstacle == Some(Obstacle::TasksUnknown) && are_imported);
        let paired = tallies.filter(|_| is_paired).map(|(first, second)| {
            let passes: Vec<_> = first
                .by_family
                .iter()
                .zip(&second.by_family)
                .map(|(first, second)| [*first, *second])
                .collect();
            paired::paired(&passes, self.n as usize)
        });
        let [first, second] = sides.map(|side| arms[side].row.name.clone());
        Pair {
            first,
            second,
            label: if obstacle.is_some() {
                Label::NotComparable
            } else {
                settings::label(&differing, &unknown)
            },
            differing,
            unknown,
            obstacle,
            unlike_families: if tasks.is_empty() { graders } else { tasks },
            paired,
            adjusted_p: None,
            better: None,
        }
    }

    fn contest(&self, arms: &[Arm], terms: &Terms, kind: ScoreKind) -> SuiteComparison {
        let standings: Vec<_> = arms
            .iter()
            .enumerate()
            .map(|(index, arm)| self.standing(index, arm, kind))
            .collect();
        let owned = |names: &[&String]| names.iter().map(|name| (*name).clone()).collect();
        SuiteComparison {
            suite: self.suite.to_owned(),
            n: self.n,
            families: owned(&self.families),
            left_out: owned(&self.left_out),
            pairs: self
                .pairs()
                .map(|sides| self.pair(sides, arms, &standings, terms, kind))
                .collect(),
            standings,
        }
    }
}

/// With one grader for all, the kind only says which of that arm's graders it is.
pub fn regrading_kind(terms: &Terms) -> ScoreKind {
    terms.score.unwrap_or(ScoreKind::Corrected)
}

/// Corrected, unless an arm has no such score, or only the corrections stand between the arms' graders.
fn kind_of(fields: &[SharedCells], terms: &Terms) -> ScoreKind {
    if terms.score.is_some() || terms.grader.is_some() {
        return regrading_kind(terms);
    }
    let needs_raw = |field: &SharedCells| {
        let cohorts = || (0..field.entries.len()).filter_map(|arm| field.cohort(arm));
        let is_alike = |kind| {
            field
                .pairs()
                .all(|sides| field.unlike(sides, |family| family.grader(kind)).is_empty())
        };
        cohorts().flatten().any(|family| !family.has_corrected())
            || (is_alike(ScoreKind::Raw) && !is_alike(ScoreKind::Corrected))
    };
    if fields.iter().any(needs_raw) {
        ScoreKind::Raw
    } else {
        ScoreKind::Corrected
    }
}

/// A difference is shown only if the test, allowing for all the others, and the interval agree on it.
fn decide(contests: &mut [SuiteComparison]) {
    let pairs = contests.iter_mut().flat_map(|contest| &mut contest.pairs);
    let tested: Vec<_> = pairs
        .filter(|pair| pair.obstacle.is_none())
        .filter_map(|pair| Some((pair.paired.clone()?, pair)))
        .collect();
    let adjusted = paired::holm(
        &tested
            .iter()
            .map(|(paired, _)| paired.p)
            .collect::<Vec<_>>(),
    );
    for ((paired, pair), p) in tested.into_iter().zip(adjusted) {
        let is_shown = p < LEVEL
            && paired
                .ci95
                .is_none_or(|[low, high]| low > 0.0 || high < 0.0);
        pair.adjusted_p = Some(p);
        pair.better = is_shown.then(|| {
            if paired.difference > 0.0 {
                &pair.first
            } else {
                &pair.second
            }
            .clone()
        });
    }
}

fn rank(
    SuiteComparison {
        standings, pairs, ..
    }: &mut SuiteComparison,
) {
    let lacks_a_tally = |pair: &&Pair| {
        matches!(
            pair.obstacle,
            Some(Obstacle::NoSharedCohort | Obstacle::NoSharedScore)
        )
    };
    let among: Vec<_> = pairs.iter().filter(|pair| !lacks_a_tally(pair)).collect();
    if !among.is_empty() && among.iter().all(|pair| pair.label == Label::Controlled) {
        for Standing { arm, rank, .. } in standings
            .iter_mut()
            .filter(|standing| standing.tally.is_some())
        {
            let own = among
                .iter()
                .filter(|pair| pair.first == *arm || pair.second == *arm);
            *rank = Some(
                1 + own
                    .filter(|pair| pair.better.as_ref().is_some_and(|better| better != arm))
                    .count(),
            );
        }
    }
}

/// The caller adds what only a published comparison has, such as its title.
pub fn compare(name: &str, arms: &[Arm], terms: &Terms, stamp: Stamp) -> Result<Comparison> {
    let fields = fields(arms, terms)?;
    let score = kind_of(&fields, terms);
    let mut suites: Vec<_> = fields
        .iter()
        .map(|field| field.contest(arms, terms, score))
        .collect();
    decide(&mut suites);
    suites.iter_mut().for_each(rank);
    let pairs = || suites.iter().flat_map(|contest| &contest.pairs);
    Ok(Comparison {
        format: Format::FIRST,
        comparison: name.to_owned(),
        title: None,
        question: None,
        credit: None,
        preregistration: Default::default(),
        label: pairs()
            .map(|pair| pair.label)
            .max()
            .unwrap_or(Label::NotComparable),
        score,
        grader: terms.grader.clone(),
        same_tasks: terms
            .same_tasks
            .clone()
            .filter(|_| pairs().any(|pair| pair.unknown.contains(&Factor::Prompts))),
        arms: arms.iter().map(|arm| arm.row.clone()).collect(),
        speed: speed::races(arms),
        suites,
        stamp,
    })
}

//! The cells that the arms have in common, and how each arm and each pair stands on them.

use super::arm::Arm;
use super::family::{self, Family, Suite};
use super::series::Series;
use super::{settings, table};
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::plan::compare::{ScoreKind, Terms};
use crate::results::comparison::{
    Factor, Label, Obstacle, Pair, Setting, Standing, SuiteComparison,
};
use crate::results::scorecard::Evidence;
use std::collections::BTreeSet;

/// The cells of one suite that are compared.
pub struct SharedCells<'a> {
    suite: &'a str,
    n: u32,
    families: Vec<&'a String>,
    left_out: Vec<&'a String>,
    /// For each arm, its families in that order. Absent if it has no finished cohort of the suite.
    entries: Vec<Option<Vec<&'a Family>>>,
}

/// Digests, not names, say whether tasks are the same.
/// So arms of one suite each are paired whatever it is called.
pub fn suite_of<'a>(arms: &[Arm], arm: &'a Arm, name: &str) -> Option<(&'a String, &'a Suite)> {
    let named = arm.suites.get_key_value(name);
    if named.is_none() && has_one_suite_each(arms) {
        return arm.suites.iter().next();
    }
    named
}

fn has_one_suite_each(arms: &[Arm]) -> bool {
    arms.iter().all(|arm| arm.suites.len() <= 1)
}

fn unknown_name(what: &str, name: &str, known: BTreeSet<&str>) -> Error {
    Error::bad_input(format!("no arm has the {what} `{name}`")).hint(suggest(name, known))
}

/// Refuses a suite or a task that the terms name and no arm has.
fn check_names(arms: &[Arm], terms: &Terms, suites: &[&str]) -> Result<()> {
    let are_all_imported = suites.iter().all(|suite| *suite == table::SUITE);
    if let Some(suite) = terms.suite.as_deref()
        && !suites.contains(&suite)
        && !are_all_imported
    {
        return Err(unknown_name(
            "suite",
            suite,
            suites.iter().copied().collect(),
        ));
    }

    let tasks: BTreeSet<_> = arms
        .iter()
        .flat_map(|arm| arm.suites.values().flat_map(Suite::keys))
        .map(String::as_str)
        .collect();
    match terms
        .tasks
        .iter()
        .find(|task| !tasks.contains(task.as_str()))
    {
        Some(task) => Err(unknown_name("task", task, tasks)),
        None => Ok(()),
    }
}

pub fn by_suite<'a>(arms: &'a [Arm], terms: &'a Terms) -> Result<Vec<SharedCells<'a>>> {
    let known: Vec<_> = arms
        .iter()
        .flat_map(|arm| arm.suites.keys().map(String::as_str))
        .collect();
    check_names(arms, terms, &known)?;

    let shared: BTreeSet<_> = known
        .iter()
        .copied()
        .filter(|name| known.iter().filter(|other| *other == name).count() > 1)
        .collect();

    let suites = match &terms.suite {
        Some(suite) => vec![suite.as_str()],
        None if has_one_suite_each(arms) || shared.is_empty() => {
            vec![known.first().copied().unwrap_or(table::SUITE)]
        }
        None => shared.into_iter().collect(),
    };
    let mut by_suite: Vec<_> = suites
        .into_iter()
        .map(|suite| SharedCells::new(arms, terms, suite))
        .collect();
    if !terms.tasks.is_empty() && by_suite.iter().any(|cells| !cells.families.is_empty()) {
        by_suite.retain(|cells| !cells.families.is_empty());
    }
    Ok(by_suite)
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
                .filter(|entry| !entry.is_empty())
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

    /// Whether an arm has no corrected score, or only corrections make the arms' graders differ.
    pub fn needs_raw_scores(&self) -> bool {
        let cohorts = (0..self.entries.len()).filter_map(|arm| self.cohort(arm));
        cohorts.flatten().any(|family| !family.has_corrected())
            || (self.graders_agree(ScoreKind::Raw) && !self.graders_agree(ScoreKind::Corrected))
    }

    fn graders_agree(&self, kind: ScoreKind) -> bool {
        self.pairs()
            .all(|sides| self.unlike(sides, |family| family.grader(kind)).is_empty())
    }

    /// One digest for all of an arm's families, if each has one.
    fn joint_digest(
        &self,
        arm: usize,
        digest: impl Fn(&Family) -> Option<Digest>,
    ) -> Option<Setting> {
        let families = self.entries[arm].as_ref()?;
        let digests: Option<Vec<_>> = families.iter().map(|family| digest(family)).collect();
        let digest = Digest::of_json(&digests?);
        Some(Setting {
            shown: digest.short(),
            digest,
        })
    }

    fn standing(
        &self,
        index: usize,
        arm: &Arm,
        series: Option<&Series>,
        kind: ScoreKind,
    ) -> Standing {
        let settings = [
            (
                Factor::Limits,
                self.entries[index]
                    .as_ref()
                    .and_then(|families| settings::of_limits(families)),
            ),
            (
                Factor::Prompts,
                self.joint_digest(index, |family| family.task),
            ),
            (
                Factor::Graders,
                self.joint_digest(index, |family| family.grader(kind)),
            ),
        ];
        Standing {
            arm: arm.row.name.clone(),
            settings: settings::known(settings),
            tally: series
                .and_then(|series| family::tally(series, self.cohort(index)?, self.n as usize)),
            rank: None,
        }
    }

    fn pair(
        &self,
        sides: [usize; 2],
        arms: &[Arm],
        standings: &[Standing],
        series: &[Option<Series>],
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
        let both_series = series[sides[0]].as_ref().zip(series[sides[1]].as_ref());
        let tasks = self.unlike(sides, |family| family.task);
        let graders = self.unlike(sides, |family| family.grader(kind));

        let obstacle = if sides.iter().any(|side| self.cohort(*side).is_none()) {
            Some(Obstacle::NoSharedCohort)
        } else if both_series.is_none() {
            Some(Obstacle::NoSharedScore)
        } else if !tasks.is_empty() {
            Some(Obstacle::TasksDiffer)
        } else if unknown.contains(&Factor::Prompts) && terms.same_tasks.is_none() {
            Some(Obstacle::TasksUnknown)
        } else if !graders.is_empty() {
            Some(Obstacle::GradersDiffer)
        } else {
            None
        };

        let are_imported = sides
            .iter()
            .all(|side| arms[*side].row.evidence == Evidence::Imported);
        let is_paired =
            obstacle.is_none() || (obstacle == Some(Obstacle::TasksUnknown) && are_imported);
        let paired = match both_series {
            Some((first, second)) if is_paired => first.paired_with(second, self.n as usize),
            _ => None,
        };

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

    pub fn compare(&self, arms: &[Arm], terms: &Terms, kind: ScoreKind) -> SuiteComparison {
        let series: Vec<_> = (0..arms.len())
            .map(|arm| family::series(self.cohort(arm)?, self.n as usize, kind))
            .collect();
        let standings: Vec<_> = arms
            .iter()
            .enumerate()
            .map(|(index, arm)| self.standing(index, arm, series[index].as_ref(), kind))
            .collect();
        let owned = |names: &[&String]| names.iter().map(|name| (*name).clone()).collect();
        SuiteComparison {
            suite: self.suite.to_owned(),
            n: self.n,
            families: owned(&self.families),
            left_out: owned(&self.left_out),
            pairs: self
                .pairs()
                .map(|sides| self.pair(sides, arms, &standings, &series, terms, kind))
                .collect(),
            standings,
        }
    }
}

//! The cells that the arms have in common, and how each arm and each pair stands on them.

use super::arm::Arm;
use super::breakdown::{self, Item, Side};
use super::family::{self, Family, Suite};
use super::series::Series;
use super::settings;
use super::suites::{self, suite_of};
use crate::base::Result;
use crate::engine::Digest;
use crate::plan::compare::{ScoreKind, Terms};
use crate::results::comparison::{
    Factor, ItemBreakdown, Label, Obstacle, Pair, ScoreTest, Setting, Standing, SuiteComparison,
};
use crate::results::scorecard::Evidence;
use crate::stats::paired::{self, Paired};
use crate::stats::scores;
use std::collections::{BTreeSet, HashSet};

/// The cells of one suite that are compared.
pub struct SharedCells<'a> {
    suite: &'a str,
    n: u32,
    is_dataset: bool,
    /// For each arm, with the name that it has there.
    own_suites: Vec<Option<(&'a String, &'a Suite)>>,
    families: Vec<&'a String>,
    left_out: Vec<&'a String>,
    /// For each arm, its families in that order. Absent if it has no finished cohort of the suite.
    entries: Vec<Option<Vec<&'a Family>>>,
}

pub fn by_suite<'a>(arms: &'a [Arm], terms: &'a Terms) -> Result<Vec<SharedCells<'a>>> {
    let mut by_suite: Vec<_> = suites::chosen(arms, terms)?
        .into_iter()
        .map(|suite| SharedCells::new(arms, terms, suite))
        .collect();
    if !terms.tasks.is_empty() && by_suite.iter().any(|cells| !cells.families.is_empty()) {
        by_suite.retain(|cells| !cells.families.is_empty());
    }
    Ok(by_suite)
}

/// It is not yet adjusted or decided.
fn test_scores(first: &Series, second: &Series) -> Option<ScoreTest> {
    let paired = scores::paired(first.means.as_ref()?, second.means.as_ref()?);
    Some(ScoreTest {
        adjusted_p: paired.p,
        paired,
        better: None,
    })
}

impl<'a> SharedCells<'a> {
    fn new(arms: &'a [Arm], terms: &Terms, suite: &'a str) -> Self {
        let own_suites: Vec<_> = arms.iter().map(|arm| suite_of(arms, arm, suite)).collect();
        let finished: Vec<_> = own_suites
            .iter()
            .map(|&own| Some(own?.1).filter(|suite| suite.is_finished()))
            .collect();
        let present = || finished.iter().flatten().map(|&suite| &suite.families);
        let chosen: HashSet<_> = terms.tasks.iter().collect();
        let all: BTreeSet<_> = present()
            .flat_map(|families| families.keys())
            .filter(|name| chosen.is_empty() || chosen.contains(name))
            .collect();
        let (families, left_out): (Vec<_>, _) = all
            .into_iter()
            .partition(|name| present().all(|families| families.contains_key(*name)));
        let least_n = present()
            .flat_map(|families| families.values().map(|family| family.n))
            .min();
        let entry = |suite: &Option<&'a Suite>| {
            families
                .iter()
                .map(|name| (*suite)?.families.get(*name))
                .collect::<Option<Vec<_>>>()
                .filter(|entry| !entry.is_empty())
        };
        Self {
            suite,
            n: terms.n.or(least_n).unwrap_or(0),
            is_dataset: own_suites.iter().flatten().any(|(_, own)| own.is_dataset()),
            entries: finished.iter().map(entry).collect(),
            own_suites,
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
        Some(Setting::new(digest.short(), digest))
    }

    fn limits(&self, arm: usize) -> Option<Setting> {
        let families = self.entries[arm].as_ref()?;
        match &self.own_suites[arm]?.1.item_limits {
            Some(limits) => Some(settings::of_item_limits(limits)),
            None => settings::of_limits(families),
        }
    }

    fn standing(
        &self,
        index: usize,
        arm: &Arm,
        series: Option<&Series>,
        kind: ScoreKind,
    ) -> Standing {
        let settings = [
            (Factor::Limits, self.limits(index)),
            (
                Factor::Prompts,
                self.joint_digest(index, |family| family.task),
            ),
            (
                Factor::Graders,
                self.joint_digest(index, |family| family.grader(kind)),
            ),
        ];
        let tally = series
            .zip(self.cohort(index))
            .and_then(|(series, families)| {
                family::tally(series, families, self.n as usize, self.is_dataset)
            });
        Standing {
            arm: arm.row.name.clone(),
            settings: settings::known(settings),
            tally,
            rank: None,
        }
    }

    fn test_passes(&self, first: &Series, second: &Series) -> Paired {
        let passes = first.passes_beside(second);
        if self.is_dataset {
            paired::paired_items(&passes, self.n as usize)
        } else {
            paired::paired(&passes, self.n as usize)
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
        let (differing, unknown) =
            settings::contrast(&Factor::of_suite(self.is_dataset), |factor| {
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
            Some((first, second)) if is_paired => Some(self.test_passes(first, second)),
            _ => None,
        };
        let scores = match both_series {
            Some((first, second)) if obstacle.is_none() => test_scores(first, second),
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
            scores,
        }
    }

    fn breakdown(&self, arms: &[Arm], series: &[Option<Series>]) -> Option<ItemBreakdown> {
        if !self.is_dataset {
            return None;
        }
        let mut items = Vec::new();
        for (position, id) in self.families.iter().enumerate() {
            let mut entries = self.entries.iter().flatten();
            let group = entries.find_map(|families| families[position].group.as_deref());
            items.push(Item { id, group });
        }
        let side = |index: usize| {
            Some(Side {
                arm: &arms[index].row.name,
                suite: self.own_suites[index]?.0,
                series: series[index].as_ref()?,
            })
        };
        let sides: Vec<_> = (0..arms.len()).map(side).collect();
        Some(breakdown::of(&items, &sides))
    }

    pub fn compare(&self, arms: &[Arm], terms: &Terms, kind: ScoreKind) -> SuiteComparison {
        let mut series: Vec<_> = (0..arms.len())
            .map(|arm| family::series(self.cohort(arm)?, self.n as usize, kind))
            .collect();
        if !series.iter().flatten().any(Series::has_partial_scores) {
            for series in series.iter_mut().flatten() {
                series.means = None;
            }
        }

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
            items: self.breakdown(arms, &series),
        }
    }
}

//! One data set on a scorecard, and the few items of it that are worth naming.

use crate::base::text::{one_line, printable, shell_word};
use crate::checks::Verdict;
use crate::results::items::CUTS;
use crate::results::scorecard::{CellScore, Cohort, DatasetFacts, Scorecard, SuiteScore};

const MAX_EXAMPLES: usize = 3;
/// An item with a longer id is named only if there is no other.
const SHORT_ID_BYTES: usize = 60;

pub fn is_cut(finish: &str) -> bool {
    CUTS.iter().any(|cut| cut.name() == finish)
}

pub fn has_no_answer(cell: &CellScore) -> bool {
    cell.item.as_ref().is_some_and(|item| item.no_answer)
}

/// Why an item did not pass, in a word or two.
fn failure_of(cell: &CellScore) -> Option<&'static str> {
    match cell.corrected {
        Verdict::Pass => None,
        Verdict::Unscored => Some("unscored"),
        Verdict::Fail if cell.finish.as_deref().is_some_and(is_cut) => Some("cut"),
        Verdict::Fail if has_no_answer(cell) => Some("no answer"),
        Verdict::Fail => Some("wrong"),
    }
}

fn is_easy_to_type(id: &str) -> bool {
    id.len() <= SHORT_ID_BYTES && !id.contains('`') && one_line(id) == id
}

/// Whether other campaigns are printed too, so that names must say whose they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Alone,
    AmongOthers,
}

pub struct Set<'a> {
    pub card: &'a Scorecard,
    pub name: &'a str,
    pub score: &'a SuiteScore,
    pub facts: &'a DatasetFacts,
    naming: Naming,
}

impl<'a> Set<'a> {
    pub fn all(card: &'a Scorecard, naming: Naming) -> Vec<Self> {
        let mut sets = Vec::new();
        for (name, score) in &card.suites {
            if let Some(facts) = &score.dataset {
                sets.push(Self {
                    card,
                    name,
                    score,
                    facts,
                    naming,
                });
            }
        }
        sets
    }

    pub fn label(&self) -> String {
        match self.naming {
            Naming::Alone => one_line(self.name),
            Naming::AmongOthers => one_line(&format!("{}, {}", self.card.campaign, self.name)),
        }
    }

    /// The largest that is complete.
    pub fn cohort(&self) -> Option<&'a Cohort> {
        self.score.cohorts.last()
    }

    /// Those of that cohort.
    pub fn cells(&self) -> impl Iterator<Item = &'a CellScore> {
        let n = self.cohort().map_or(0, |cohort| cohort.n);
        let cells = self.card.cells.iter();
        cells.filter(move |cell| cell.suite == self.name && cell.replicate <= n)
    }

    /// The first cell that passes the test, or a later one whose id is easier to type.
    pub fn example(&self, test: impl Fn(&CellScore) -> bool) -> Option<&'a CellScore> {
        let mut cells = self.cells().filter(|cell| test(cell)).peekable();
        let first = cells.peek().copied();
        cells.find(|cell| is_easy_to_type(&cell.task)).or(first)
    }

    /// A few items that did not pass, each with the way in which it failed. The ways differ, as
    /// far as they can.
    pub fn failures(&self) -> Vec<(&'a CellScore, &'static str)> {
        let mut found: Vec<(&CellScore, &str)> = Vec::new();
        while found.len() < MAX_EXAMPLES {
            let is_new_item = |cell: &CellScore| {
                failure_of(cell).is_some() && found.iter().all(|(seen, _)| seen.task != cell.task)
            };
            let is_new_way =
                |cell: &CellScore| found.iter().all(|(_, way)| failure_of(cell) != Some(way));
            let next = self.example(|cell| is_new_item(cell) && is_new_way(cell));
            let Some(cell) = next.or_else(|| self.example(is_new_item)) else {
                break;
            };
            found.push((cell, failure_of(cell).unwrap_or_default()));
        }
        found
    }

    /// What `mmbt show` takes, as one word for a shell.
    pub fn address(&self, cell: &CellScore) -> String {
        let address = match self.naming {
            Naming::Alone => cell.id(),
            Naming::AmongOthers => format!("{}:{}", self.card.campaign, cell.id()),
        };
        printable(&shell_word(&address)).replace('\n', "\\n")
    }

    /// Absent if every item passed.
    pub fn where_to_look(&self) -> Option<String> {
        let mut named = Vec::new();
        for (cell, way) in self.failures() {
            named.push(format!("{} ({way})", self.address(cell)));
        }
        if named.is_empty() {
            return None;
        }
        Some(format!(
            "Look at these with `mmbt show`: {}.",
            named.join(", ")
        ))
    }

    /// Its title, credit and licence, as far as it has them.
    pub fn credits(&self) -> Vec<String> {
        let Some(origin) = &self.facts.origin else {
            return Vec::new();
        };
        let parts = [
            ("Data set", &origin.title),
            ("Credit", &origin.credit),
            ("Licence", &origin.licence),
        ];
        let mut credits = Vec::new();
        for (label, text) in parts {
            if let Some(text) = text {
                credits.push(format!("{label}: {}", one_line(text)));
            }
        }
        credits
    }
}

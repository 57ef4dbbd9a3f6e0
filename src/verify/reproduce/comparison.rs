//! What was published, beside what was reproduced.

use crate::base::{Error, Result, is_default};
use crate::checks::Verdict;
use crate::plan::diff;
use crate::results::scorecard::{self as card, Scorecard};
use crate::stages::scorecard;
use crate::verify::Sound;
use serde::Serialize;
use serde_json::{Value as Json, json};

#[derive(Default, Serialize)]
pub struct Comparison {
    pub campaign: String,
    pub ok: bool,
    /// Grades, or with `--rerun` cells. Of a data set's, only those that differ.
    pub compared: Vec<Pair>,
    /// The other grades or cells of data sets.
    pub agreeing_items: usize,
    /// Cells that an earlier `--rerun` into the same folder had measured.
    pub from_earlier_rerun: usize,
    /// Grades that were read from the evidence, since their tests met processes that are gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tested_live: Vec<String>,
    pub differing_figures: Vec<String>,
    /// Pins, and the versions of declared programs.
    pub differing_environment: Vec<String>,
}

#[derive(Serialize)]
pub struct Pair {
    pub id: String,
    pub published: String,
    pub reproduced: String,
    pub agrees: bool,
    /// It differs, and was published before mmbt's grading was mended.
    #[serde(skip_serializing_if = "is_default")]
    pub mended: bool,
    #[serde(skip)]
    pub is_item: bool,
}

impl Pair {
    pub(super) fn new(id: String, published: String, reproduced: String) -> Self {
        Self {
            agrees: published == reproduced,
            id,
            published,
            reproduced,
            mended: false,
            is_item: false,
        }
    }

    pub(super) fn of_item(id: String, published: String, reproduced: String) -> Self {
        Self {
            is_item: true,
            ..Self::new(id, published, reproduced)
        }
    }
}

/// An item's verdict, with all else of its grade that a figure counts.
pub fn describe_grade(verdict: Verdict, score: f64, no_answer: bool) -> String {
    let mut text = verdict.name().to_owned();
    if score != f64::from(verdict == Verdict::Pass) {
        text += &format!(" (score {score})");
    }
    if no_answer {
        text += " (no answer)";
    }
    text
}

impl Comparison {
    pub(super) fn new(sound: &Sound) -> Self {
        Self {
            campaign: sound.folder.name.clone(),
            ok: true,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, pair: Pair) {
        self.ok &= pair.agrees;
        if pair.is_item && pair.agrees {
            self.agreeing_items += 1;
        } else {
            self.compared.push(pair);
        }
    }

    /// Both come from `figures_of`.
    pub(super) fn add_figures(&mut self, published: &Json, mut now: Json) {
        // An earlier mmbt may have published no means.
        for (cohort, figures) in now.as_object_mut().into_iter().flatten() {
            if published[cohort]["mean_score"].is_null() {
                figures["mean_score"] = Json::Null;
                figures["raw_mean_score"] = Json::Null;
            }
        }
        diff::compare("", published, &now, &mut self.differing_figures);
        self.ok &= self.differing_figures.is_empty();
    }

    /// How many grades or cells agree, and how many were compared.
    pub fn tally(&self) -> (usize, usize) {
        let agreeing = self.compared.iter().filter(|pair| pair.agrees).count();
        let all = self.compared.len();
        (agreeing + self.agreeing_items, all + self.agreeing_items)
    }
}

impl Sound {
    pub fn scorecard(&self) -> Result<Scorecard> {
        let digest = self
            .index
            .get(scorecard::NODE)
            .and_then(|record| record.files.get(card::FILE));
        let Some(digest) = digest else {
            let name = &self.folder.name;
            return Err(Error::failed(format!("{name} has no results yet")));
        };
        self.folder.read_json(card::FILE, *digest)
    }
}

/// The figures that a grade can change, by suite and cohort.
pub fn figures_of(card: &Scorecard) -> Json {
    let mut figures = serde_json::Map::new();
    for (suite, score) in &card.suites {
        for cohort in &score.cohorts {
            let overall = &cohort.overall;
            let counts = json!({
                "raw": overall.raw,
                "corrected": overall.corrected,
                "unscored": overall.unscored,
                "frozen": overall.frozen,
                "no_answer": overall.no_answer,
                "mean_score": overall.means.mean_score,
                "raw_mean_score": overall.means.raw_mean_score,
            });
            figures.insert(format!("{suite} n={}", cohort.n), counts);
        }
    }
    Json::Object(figures)
}

//! The table of a data set's cohort, by group, and what goes under it.

use crate::agent::Finish;
use crate::base::text::{count, shorten};
use crate::report::table::{Table, close_interval, figure, share, unless_zero};
use crate::results::scorecard::{Cohort, Score};

/// Of a table in a file. A column of a user's table may give each item a group of its own.
pub const MAX_ROWS: usize = 200;
const MAX_NAME_CHARS: usize = 200;
/// A mean is rounded to six places.
const ROUNDING: f64 = 1e-6;

pub fn rate(score: &Score) -> f64 {
    score.corrected as f64 / score.cells.max(1) as f64
}

/// Whether the mean score says more than the share of passes does.
pub fn has_partial_scores(score: &Score) -> bool {
    let mean = score.means.mean_score;
    mean.is_some_and(|mean| (mean - rate(score)).abs() > ROUNDING)
}

/// With its interval, if it has one.
pub fn mean_score(score: &Score) -> String {
    let mean = figure(score.means.mean_score, 3);
    match score.means.mean_score_ci95 {
        Some([low, high]) => format!("{mean} (95%: {low:.3} to {high:.3})"),
        None => mean,
    }
}

/// All the groups by name, or if there are more than `most`, the worst of them from the worst up.
pub fn shown(cohort: &Cohort, most: usize) -> Vec<(&String, &Score)> {
    let mut groups: Vec<_> = cohort.groups.iter().collect();
    if groups.len() > most {
        groups.sort_by(|(_, a), (_, b)| rate(a).total_cmp(&rate(b)));
        groups.truncate(most);
    }
    groups
}

/// The columns that only some cohorts need.
struct Columns {
    frozen: bool,
    corrected: bool,
    mean: bool,
    replicates: bool,
}

impl Columns {
    fn of(cohort: &Cohort) -> Self {
        let overall = &cohort.overall;
        Self {
            frozen: overall.frozen.is_some(),
            corrected: overall.changed > 0,
            mean: has_partial_scores(overall) || cohort.groups.values().any(has_partial_scores),
            replicates: cohort.n > 1,
        }
    }

    fn row(&self, name: &str, score: &Score) -> Vec<String> {
        let only_if = |is_needed: bool, text: String| if is_needed { text } else { String::new() };
        let of_cells = |passes: usize| format!("{passes}/{}", score.cells);
        let clustered = score.corrected_clustered_ci95.map(close_interval);
        let tries = score.corrected_tries.last();
        let any = tries.map(|tries| format!("{:.1}%", tries.pass_at_k * 100.0));
        let all = tries.map(|tries| format!("{:.1}%", tries.pass_all_k * 100.0));
        let unchanged_mean = score.means.mean_score;

        vec![
            shorten(name, MAX_NAME_CHARS),
            only_if(self.frozen, of_cells(score.frozen.unwrap_or(score.raw))),
            of_cells(score.raw),
            only_if(self.corrected, of_cells(score.corrected)),
            share(score.corrected, score.cells),
            close_interval(score.corrected_ci95),
            only_if(self.replicates, clustered.unwrap_or_default()),
            only_if(self.replicates, any.unwrap_or_default()),
            only_if(self.replicates, all.unwrap_or_default()),
            only_if(
                self.mean && self.corrected,
                figure(score.means.raw_mean_score.or(unchanged_mean), 3),
            ),
            only_if(self.mean, mean_score(score)),
            unless_zero(score.cut()),
            unless_zero(score.no_answer.unwrap_or(0)),
            unless_zero(score.unscored),
            figure(score.median_tokens, 0),
            figure(score.median_wall_s, 2),
        ]
    }
}

/// A row for each of at most `most` groups, and one for all the items.
pub fn table(cohort: &Cohort, most: usize) -> Table {
    let columns = Columns::of(cohort);
    let mut rows = Vec::new();
    for (name, score) in shown(cohort, most) {
        let name = if name == "all" { "all (a group)" } else { name };
        rows.push(columns.row(name, score));
    }
    rows.push(columns.row("all", &cohort.overall));

    let header = [
        "group",
        "as frozen",
        if columns.corrected { "raw" } else { "right" },
        "corrected",
        "share",
        "95%",
        "95%, clustered",
        &format!("pass@{}", cohort.n),
        &format!("pass^{}", cohort.n),
        "raw mean score",
        "mean score",
        "cut",
        "no answer",
        "unscored",
        "median tokens",
        "median s",
    ];
    Table::new(&header, rows)
}

/// `whole` is the file that has more groups than `most`.
pub fn footnotes(cohort: &Cohort, most: usize, whole: &str) -> Vec<String> {
    let overall = &cohort.overall;
    let mut notes = Vec::new();
    let groups = cohort.groups.len();
    if groups > most {
        notes.push(format!(
            "These are the worst {most} of {groups} groups; see {whole} for more."
        ));
    }
    if let Some(malformed) = overall.finishes.get(Finish::MalformedCall.name()) {
        notes.push(format!(
            "{} failed because the server could not parse the model's tool call.",
            count(*malformed, "cell")
        ));
    }
    if let Some(bounds) = &cohort.exclusion_bounds {
        let [least, highest] = bounds.corrected;
        notes.push(format!(
            "{} had an excluded reply. Had those replies counted, {least} to {highest} of {} \
             could have been right.",
            count(bounds.cells, "cell"),
            overall.cells
        ));
    }
    if overall.raw_unscored > overall.unscored {
        notes.push(format!(
            "The raw scorer gave no verdict for {}; raw counts those as not passed.",
            count(overall.raw_unscored, "cell")
        ));
    }
    notes
}

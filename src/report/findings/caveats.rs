//! What a reader must know before trusting a comparison.

use super::words::{listed, some_of};
use crate::base::text::count;
use crate::report::caveats::preregistration;
use crate::results::comparison::{ArmRow, Comparison, Standing, SuiteComparison};
use crate::results::scorecard::Evidence;

/// Empty if no arm passes the test.
fn names_of_arms(comparison: &Comparison, test: fn(&ArmRow) -> bool) -> String {
    let arms = comparison.arms.iter().filter(|arm| test(arm));
    listed(arms.map(|arm| arm.name.clone()))
}

fn caveats_of_suite(suite: &SuiteComparison) -> Vec<String> {
    let name = &suite.suite;
    let mut caveats = Vec::new();
    if !suite.left_out.is_empty() {
        let left_out = some_of(suite, &suite.left_out, 400);
        caveats.push(format!(
            "Left out of {name}, since not every arm has them: {left_out}."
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

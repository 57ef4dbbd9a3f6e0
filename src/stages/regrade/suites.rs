//! What the regrades of tasks and of items share: the suites that they pair, and their files.

use crate::base::{Error, Result};
use crate::checks::Verdict;
use crate::compare::arm::{Arm, Suite};
use crate::engine::Digest;
use crate::plan::Plan;
use crate::plan::compare::Terms;
use crate::results::scorecard::Evidence;
use std::sync::Arc;

pub const ROOT: &str = "regrades/";

/// One arm's suite, as it is planned.
pub struct Side<'a> {
    pub arm: &'a String,
    pub plan: &'a Plan,
    pub name: String,
    pub suite: Arc<Suite>,
}

/// An arm's suite, and the grading arm's that it is set against.
pub struct SuitePair<'a> {
    pub graded: Side<'a>,
    pub grading: Side<'a>,
}

fn confirm_all_measured(terms: &Terms, arms: &[Arm]) -> Result<()> {
    for name in &terms.arms {
        let is_measured = arms
            .iter()
            .any(|arm| arm.row.name == *name && arm.row.evidence == Evidence::Measured);
        if !is_measured {
            let message =
                format!("{name} is imported, so it has no workspaces or graders to regrade with");
            return Err(Error::bad_input(message).hint("leave out `grader`, or that arm"));
        }
    }
    Ok(())
}

/// Empty unless the terms name a grading arm.
pub fn pairs<'a>(terms: &Terms, plans: &[(&'a String, &'a Plan)]) -> Result<Vec<SuitePair<'a>>> {
    let Some(reference) = &terms.grader else {
        return Ok(Vec::new());
    };
    let arms: Vec<_> = plans
        .iter()
        .map(|(name, plan)| Arm::planned(name, plan, Default::default()))
        .collect();
    confirm_all_measured(terms, &arms)?;
    let Some(grading) = plans.iter().position(|(name, _)| *name == reference) else {
        return Ok(Vec::new());
    };

    let side = |index: usize, name: &String| Side {
        arm: plans[index].0,
        plan: plans[index].1,
        name: name.clone(),
        suite: arms[index].suites[name].clone(),
    };
    let mut pairs = Vec::new();
    for graded in (0..arms.len()).filter(|index| *index != grading) {
        for name in arms[graded].suites.keys() {
            let Some((grading_name, _)) = crate::compare::suite_of(&arms, &arms[grading], name)
            else {
                continue;
            };
            let chosen = terms.suite.as_ref();
            if chosen.is_none_or(|chosen| chosen == name || chosen == grading_name) {
                pairs.push(SuitePair {
                    graded: side(graded, name),
                    grading: side(grading, grading_name),
                });
            }
        }
    }
    Ok(pairs)
}

/// The verdicts in brief, so that a grader which gives others for the same cells is found out.
pub fn tag_of(verdicts: impl Iterator<Item = Verdict>) -> String {
    let verdicts: Vec<_> = verdicts.collect();
    format!("verdicts {}", Digest::of_json(&verdicts).short())
}

//! A data set's items as the families of an arm, from its plan or from its scorecard.

use super::family::{Family, Suite};
use crate::engine::Digest;
use crate::plan::Plan;
use crate::plan::dataset::{Dataset, Fingerprint};
use crate::results::scorecard::CellScore;
use std::collections::HashSet;
use std::sync::Arc;

/// So that items and tasks are told apart by one type.
fn widened(fingerprint: Fingerprint) -> Digest {
    let mut bytes = [0; 32];
    bytes[..fingerprint.0.len()].copy_from_slice(&fingerprint.0);
    Digest(bytes)
}

fn family(question: Fingerprint, raw: Fingerprint, corrected: Option<Fingerprint>) -> Family {
    Family {
        task: Some(widened(question)),
        graders: Some([raw, corrected.unwrap_or(raw)].map(widened)),
        ..Family::default()
    }
}

/// It has no items if the plan was read from a published folder.
pub fn planned(plan: &Plan, name: &str, dataset: &Dataset) -> Suite {
    let mut corrections: Vec<_> = plan.item_corrections.iter().collect();
    corrections.retain(|correction| correction.suite() == name);

    let families = dataset.listed.iter().map(|item| {
        let mut last_first = corrections.iter().rev();
        let corrected = last_first.find_map(|correction| correction.listed.get(&item.id));
        let planned = Family {
            n: dataset.n(),
            ..family(item.question.into(), item.grader, corrected.copied())
        };
        (item.id.to_string(), planned)
    });
    Suite {
        families: families.collect(),
        item_limits: Some(dataset.limits.clone()),
    }
}

/// The names of groups, each held once.
#[derive(Default)]
pub struct Groups(HashSet<Arc<str>>);

impl Groups {
    fn shared(&mut self, name: &str) -> Arc<str> {
        if let Some(known) = self.0.get(name) {
            return known.clone();
        }
        let name = Arc::<str>::from(name);
        self.0.insert(name.clone());
        name
    }
}

/// Without its results. Absent if the cell is no item.
pub fn sealed(cell: &CellScore, groups: &mut Groups) -> Option<Family> {
    let item = cell.item.as_ref()?;
    Some(Family {
        group: item.group.as_deref().map(|name| groups.shared(name)),
        ..family(item.question, item.grader, item.corrected_grader)
    })
}

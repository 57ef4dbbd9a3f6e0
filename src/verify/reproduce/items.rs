//! Scores a data set's published replies again, and compares item by item.

use super::comparison::{Comparison, Pair, describe_grade};
use crate::base::Result;
use crate::checks::Verdict;
use crate::engine::lines::Lines;
use crate::sandbox;
use crate::verify::Sound;
use crate::workloads::cells::sandboxes::SandboxContext;
use crate::workloads::items::grade::Grade;
use crate::workloads::items::scores::{self, Row, Scored, ScoresFile, Scoring};
use std::collections::HashMap;

/// The new scores files that differ from the published ones, by their nodes.
pub struct Rescored(HashMap<String, Vec<u8>>);

fn describe(grade: &Grade) -> String {
    describe_grade(grade.verdict, grade.score, grade.no_answer)
}

/// The scoring's node, with the item's id before the replicate, as a task's name is.
fn id_of(scoring: &Scoring, item: &str) -> String {
    let node = scoring.node();
    let (start, replicate) = node.rsplit_once('/').unwrap_or_default();
    format!("{start}/{item}/{replicate}")
}

/// `verify` has shown that the published file has a row for each reply, in the same order.
fn compare_rows(
    scoring: &Scoring,
    published: &ScoresFile,
    now: &ScoresFile,
    comparison: &mut Comparison,
) -> Result<()> {
    let is_older = published.header.stamp.stage_version < scores::STAGE.version;
    for (then, now) in published.rows().zip(now.rows()) {
        let Row { item, grade: then } = then?;
        let now = now?.grade;
        let mut pair = Pair::of_item(id_of(scoring, &item.id), describe(&then), describe(&now));
        // A scorer that gives no verdict here says more of this machine than of mmbt.
        pair.mended = !pair.agrees && is_older && now.verdict != Verdict::Unscored;
        comparison.add(pair);
    }
    Ok(())
}

impl Rescored {
    pub async fn make(
        Sound {
            folder,
            plan,
            index,
        }: &Sound,
        context: &SandboxContext,
        spec: &sandbox::Spec,
        comparison: &mut Comparison,
    ) -> Result<Self> {
        let mut differing = HashMap::new();
        for scoring in Scoring::all(folder, plan)?.into_iter().flatten() {
            let published = scoring.read(folder, index)?;
            let attempts = scoring.batch.attempts(plan, &folder.ledger())?;
            let sheet = scoring.sheet(folder, &attempts)?;
            let stamp = published.header.stamp.clone();
            let scored = Scored::make(sheet.into(), stamp, folder, context, spec).await?;

            let now = ScoresFile::new(Lines::of_bytes(scoring.file(), scored.bytes.clone())?)?;
            let listed_before = comparison.compared.len();
            compare_rows(&scoring, &published, &now, comparison)?;
            if comparison.compared.len() > listed_before {
                differing.insert(scoring.node(), scored.bytes);
            }
        }
        Ok(Self(differing))
    }

    /// The scores as they are now.
    pub fn read(&self, sound: &Sound, scoring: &Scoring) -> Result<ScoresFile> {
        match self.0.get(&scoring.node()) {
            Some(bytes) => ScoresFile::new(Lines::of_bytes(scoring.file(), bytes.clone())?),
            None => scoring.read(&sound.folder, &sound.index),
        }
    }
}

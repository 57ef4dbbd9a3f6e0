//! Runs the published graders and steps again on the published evidence.

use super::comparison::{Comparison, Pair, figures_of};
use super::environment::{differing_programs, differing_sandboxes};
use super::items::Rescored;
use crate::base::{Error, Result};
use crate::checks::Judgement;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Stamp};
use crate::plan::record;
use crate::results::scorecard::{Scorecard, Tested};
use crate::sandbox;
use crate::stages::{scorecard, step};
use crate::verify::{Sound, images};
use crate::workloads;
use crate::workloads::cells::grade::{GradeFile, Grading, read_grade};
use crate::workloads::cells::sandboxes::SandboxContext;
use crate::workloads::cells::{kinds, run};
use crate::workloads::workload::Graded;
use futures_util::stream;
use futures_util::{StreamExt, TryStreamExt};
use serde_json::Value as Json;
use std::collections::HashMap;

impl Sound {
    /// Whether grading it again runs anything in the sandbox.
    pub fn needs_sandbox(&self) -> Result<bool> {
        let frozen = record::frozen_item_graders(&self.folder, &self.plan)?;
        let mut frozen = frozen.values();
        Ok(self.plan.runs_programs()
            || !self.plan.steps.is_empty()
            || frozen.any(|grader| grader.scorer.runs_programs()))
    }
}

/// The rest of the scorecard is dropped, since it is large and another is about to be counted.
fn published_figures(sound: &Sound) -> Result<(Json, Stamp)> {
    let card = sound.scorecard()?;
    Ok((figures_of(&card), card.stamp))
}

/// The verdict, followed by each check's if there are several.
fn verdicts_of_checks(judgement: &Judgement) -> String {
    let verdicts: Vec<_> = judgement
        .checks
        .iter()
        .map(|finding| finding.verdict.name())
        .collect();
    if verdicts.len() > 1 {
        format!("{} ({})", judgement.verdict.name(), verdicts.join(", "))
    } else {
        verdicts.concat()
    }
}

fn compare_grade(sound: &Sound, grading: &Grading, judgement: &Judgement) -> Result<Pair> {
    let sealed = read_grade(&sound.folder, &sound.index, grading)?;
    let mut pair = Pair::new(
        grading.node(),
        verdicts_of_checks(&sealed.judgement),
        verdicts_of_checks(judgement),
    );

    let blames_machine = judgement
        .checks
        .iter()
        .any(|finding| finding.blames_machine);
    let is_older = sealed.stamp.stage_version < grading.stage().version;
    pair.mended = !pair.agrees && !blames_machine && is_older;
    Ok(pair)
}

/// Runs each step again, and compares the digests of its outputs.
async fn compare_steps(sound: &Sound, context: &SandboxContext, spec: &sandbox::Spec) -> Vec<Pair> {
    let Sound {
        folder,
        plan,
        index,
    } = sound;
    let mut compared = Vec::new();
    for (name, planned) in &plan.steps {
        let made = step::execute(planned, folder, index.clone(), context, spec).await;
        for output in &planned.outputs {
            let file = step::path(name, output);
            let sealed = index
                .get(&step::node(name))
                .and_then(|record| record.files.get(&file))
                .map(Digest::to_string)
                .unwrap_or_default();
            let now = match &made {
                Ok((outputs, _)) => outputs
                    .iter()
                    .find(|(made, _)| made == output)
                    .map(|(_, bytes)| Digest::of(bytes).to_string())
                    .unwrap_or_default(),
                Err(error) => error.first_line(),
            };
            compared.push(Pair::new(file, sealed, now));
        }
    }
    compared
}

/// The scorecard, with the new judgements in place of the sealed ones.
fn recount(
    sound: &Sound,
    stamp: Stamp,
    judged: &[(Judgement, Grading)],
    rescored: &Rescored,
) -> Result<Scorecard> {
    let Sound {
        folder,
        plan,
        index,
    } = sound;
    let by_node: HashMap<_, _> = judged
        .iter()
        .map(|(judgement, grading)| (grading.node(), judgement))
        .collect();
    let regraded = |grading: &Grading, _: &Attempt| -> Result<GradeFile> {
        let mut grade = read_grade(folder, index, grading)?;
        if let Some(&judgement) = by_node.get(&grading.node()) {
            grade.judgement = judgement.clone();
        }
        Ok(grade)
    };

    let workloads = workloads::read(folder, plan)?;
    let graded = Graded {
        grades: &regraded,
        scores: &|scoring| rescored.read(sound, scoring),
    };
    scorecard::count_up(folder, plan, &workloads, stamp, &graded)
}

/// Runs the published graders on the published workspaces and replies. It writes nothing.
pub async fn regrade(
    sound: &Sound,
    context: &SandboxContext,
    spec: &sandbox::Spec,
) -> Result<Comparison> {
    let Sound { folder, plan, .. } = sound;
    let (published, stamp) = published_figures(sound)?;
    let planned = run::planned(plan, &folder.ledger())?;
    let frozen = record::frozen_graders(folder, plan)?;
    let results: Vec<_> = planned
        .iter()
        .filter_map(|planned| Some((&planned.cell, &*planned.result.as_ref()?.0)))
        .collect();
    let gradings = results.iter().flat_map(|(cell, attempt)| {
        Grading::all_of(cell, plan, &frozen)
            .into_iter()
            .map(|grading| (grading, *attempt))
    });

    let measured = results.iter().map(|(cell, _)| cell.task_id()).collect();
    let stand_ins = &images::stand_ins(sound, &measured, context, spec.kind).await?;
    let judged = stream::iter(gradings).map(|(grading, attempt)| async move {
        let stand_in = stand_ins.get(&grading.cell.task_id());
        let spec = kinds::of(&grading.cell.task).sandbox(stand_in.map(|image| image.made), spec);
        let judgement = grading.judge(folder, attempt, context, &spec).await?;
        Ok::<_, Error>((judgement, grading))
    });
    let judged: Vec<_> = judged
        .buffered(crate::base::processors())
        .try_collect()
        .await?;

    let mut comparison = Comparison::new(sound);
    for (judgement, grading) in &judged {
        comparison.add(compare_grade(sound, grading, judgement)?);
    }
    let rescored = Rescored::make(sound, context, spec, &mut comparison).await?;
    for pair in compare_steps(sound, context, spec).await {
        comparison.add(pair);
    }
    let recounted = recount(sound, stamp, &judged, &rescored)?;
    comparison.add_figures(&published, figures_of(&recounted));

    if sound.needs_sandbox()? {
        let attempts: Vec<_> = results.iter().map(|(_, attempt)| *attempt).collect();
        let mut environment = differing_programs(folder, &attempts, context, spec).await?;
        environment.extend(differing_sandboxes(plan, spec, stand_ins));
        comparison.differing_environment = environment;
    }
    for (judgement, grading) in &judged {
        let tested = kinds::of(&grading.cell.task).tested(&grading.grader, judgement);
        if tested == Some(Tested::Live) {
            comparison.tested_live.push(grading.node());
        }
    }
    Ok(comparison)
}

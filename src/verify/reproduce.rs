//! Derives a verified campaign again, or compares it with one that was measured anew.

use super::Sound;
use super::images::{self, StandIn};
use crate::base::{Error, Result};
use crate::checks::Judgement;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder};
use crate::plan::{Plan, diff, record};
use crate::results::scorecard::{self as card, CellScore, Scorecard, Tested};
use crate::sandbox::{self, Access};
use crate::stages::{scorecard, step};
use crate::workloads;
use crate::workloads::cells::grade::{GradeFile, Grading, read_grade};
use crate::workloads::cells::sandboxes::SandboxContext;
use crate::workloads::cells::{kinds, run};
use crate::workloads::workload::Graded;
use futures_util::stream;
use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Default, Serialize)]
pub struct Comparison {
    pub campaign: String,
    pub ok: bool,
    /// Grades, or with `--rerun` cells.
    pub compared: Vec<Pair>,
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
    #[serde(skip_serializing_if = "crate::base::is_default")]
    pub mended: bool,
}

impl Pair {
    fn new(id: String, published: String, reproduced: String) -> Self {
        Self {
            agrees: published == reproduced,
            id,
            published,
            reproduced,
            mended: false,
        }
    }
}

impl Comparison {
    fn new(
        sound: &Sound,
        compared: Vec<Pair>,
        figures: [Json; 2],
        differing_environment: Vec<String>,
    ) -> Self {
        let mut differing_figures = Vec::new();
        diff::compare("", &figures[0], &figures[1], &mut differing_figures);
        let ok = differing_figures.is_empty() && compared.iter().all(|pair| pair.agrees);
        Self {
            campaign: sound.folder.name.clone(),
            ok,
            compared,
            from_earlier_rerun: 0,
            tested_live: Vec::new(),
            differing_figures,
            differing_environment,
        }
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

/// The counts that a verdict can change, by suite and cohort.
fn figures_of(card: &Scorecard) -> Json {
    let mut figures = serde_json::Map::new();
    for (suite, score) in &card.suites {
        for cohort in &score.cohorts {
            let overall = &cohort.overall;
            let counts = json!({
                "raw": overall.raw,
                "corrected": overall.corrected,
                "unscored": overall.unscored,
                "frozen": overall.frozen,
            });
            figures.insert(format!("{suite} n={}", cohort.n), counts);
        }
    }
    Json::Object(figures)
}

async fn differing_programs(
    folder: &Folder,
    attempts: &[&Attempt],
    context: &SandboxContext,
    spec: &sandbox::Spec,
) -> Result<Vec<String>> {
    let mut then = BTreeSet::new();
    for attempt in attempts {
        let programs = serde_json::from_value::<BTreeMap<String, String>>(
            folder.receipt(attempt)?.circumstances["programs"].take(),
        );
        then.extend(programs.unwrap_or_default());
    }
    if then.is_empty() {
        return Ok(Vec::new());
    }

    let names: Vec<_> = then.iter().map(|(name, _)| name.clone()).collect();
    // Always confined: the names are a stranger's, and each is run.
    let confined = if spec.kind == sandbox::Kind::None {
        sandbox::Spec::default()
    } else {
        spec.clone()
    };
    let Ok(now) =
        sandbox::try_out(&confined, Access::default(), &names, &context.temp_folder).await
    else {
        return Ok(vec![
            "the versions of programs were not compared, since the sandbox does not start"
                .to_owned(),
        ]);
    };

    let mut lines = Vec::new();
    for (name, version) in &then {
        if now[name].as_ref() != Some(version) {
            let found = now[name].as_deref().unwrap_or("missing");
            lines.push(format!("{name}: {version} -> {found}"));
        }
    }
    Ok(lines)
}

fn differing_sandboxes(
    plan: &Plan,
    spec: &sandbox::Spec,
    stand_ins: &BTreeMap<String, StandIn>,
) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(pins) = &plan.design.pins {
        let pinned = &pins.sandbox;
        if pinned.spec != *spec {
            lines.push(format!("sandbox: {} -> {spec}", pinned.spec));
        }
        if pinned.policy != sandbox::POLICY {
            lines.push(format!(
                "sandbox policy: {} -> {}",
                pinned.policy,
                sandbox::POLICY
            ));
        }
    }
    for (id, StandIn { pinned, made }) in stand_ins {
        lines.push(format!("the image of {id}: {pinned} -> {made}"));
    }
    lines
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
    published: &Scorecard,
    judged: &[(Judgement, Grading)],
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
        scores: &|scoring| scoring.read(folder, index),
    };
    scorecard::count_up(folder, plan, &workloads, published.stamp.clone(), &graded)
}

/// Runs the published graders on the published workspaces. Nothing is written to the folder.
pub async fn regrade(
    sound: &Sound,
    context: &SandboxContext,
    spec: &sandbox::Spec,
) -> Result<Comparison> {
    let Sound { folder, plan, .. } = sound;
    let published = sound.scorecard()?;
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

    let mut compared = Vec::new();
    for (judgement, grading) in &judged {
        compared.push(compare_grade(sound, grading, judgement)?);
    }
    compared.extend(compare_steps(sound, context, spec).await);
    let recounted = recount(sound, &published, &judged)?;

    let attempts: Vec<_> = results.iter().map(|(_, attempt)| *attempt).collect();
    let mut environment = differing_programs(folder, &attempts, context, spec).await?;
    environment.extend(differing_sandboxes(plan, spec, stand_ins));

    let figures = [&published, &recounted].map(figures_of);
    let mut comparison = Comparison::new(sound, compared, figures, environment);
    for (judgement, grading) in &judged {
        let tested = kinds::of(&grading.cell.task).tested(&grading.grader, judgement);
        if tested == Some(Tested::Live) {
            comparison.tested_live.push(grading.node());
        }
    }
    Ok(comparison)
}

fn differing_pins(published: &Scorecard, rerun: &Scorecard) -> Vec<String> {
    let mut then = (published.pins.clone(), published.setup.clone());
    let mut now = (rerun.pins.clone(), rerun.setup.clone());
    if let ((Some(old_pins), Some(old_setup)), (Some(new_pins), Some(new_setup))) =
        (&mut then, &mut now)
    {
        crate::plan::pins::Pins::align(old_pins, new_pins);
        crate::plan::Setup::align(old_setup, new_setup);
    }

    let mut lines = Vec::new();
    let then = json!({"pins": then.0, "setup": then.1});
    let now = json!({"pins": now.0, "setup": now.1});
    diff::compare("", &then, &now, &mut lines);
    lines
}

fn verdicts_of_cell(cell: &CellScore) -> String {
    if cell.raw == cell.corrected {
        return cell.raw.name().to_owned();
    }
    format!(
        "{}, corrected to {}",
        cell.raw.name(),
        cell.corrected.name()
    )
}

pub fn compare_with_rerun(sound: &Sound, rerun: &Scorecard) -> Result<Comparison> {
    let published = sound.scorecard()?;
    let again: HashMap<_, _> = rerun
        .cells
        .iter()
        .map(|cell| (cell.id(), verdicts_of_cell(cell)))
        .collect();
    let mut compared = Vec::new();
    for cell in &published.cells {
        let reproduced = again.get(&cell.id()).map_or("not measured", String::as_str);
        compared.push(Pair::new(
            cell.id(),
            verdicts_of_cell(cell),
            reproduced.to_owned(),
        ));
    }

    let mut then = figures_of(&published);
    let mut now = figures_of(rerun);
    // A rerun has no freeze of its own, and may finish cohorts that the author left pending.
    if let Some(cohorts) = now.as_object_mut() {
        cohorts.retain(|name, _| !then[name].is_null());
    }
    if let Some(cohorts) = then.as_object_mut() {
        for figures in cohorts.values_mut() {
            figures["frozen"] = Json::Null;
        }
    }

    let pins = differing_pins(&published, rerun);
    Ok(Comparison::new(sound, compared, [then, now], pins))
}

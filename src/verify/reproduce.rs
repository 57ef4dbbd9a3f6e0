//! Derives a verified campaign again, or compares it with one that was measured anew.

use super::Sound;
use crate::base::{Error, Result};
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder};
use crate::plan::{diff, record};
use crate::results::scorecard::{self as card, CellScore, Scorecard, Tested};
use crate::sandbox::{self, Access};
use crate::stages::{scorecard, step};
use crate::workloads;
use crate::workloads::cells::grade::{GradeFile, Grading, read_grade};
use crate::workloads::cells::sandboxes::SandboxContext;
use crate::workloads::cells::{kinds, run};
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
    /// Grades of Harbor tasks that were read from the evidence, since their tests met processes that are gone.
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
        self.folder.read_json(
            card::FILE,
            *digest
                .ok_or_else(|| Error::failed(format!("{} has no results yet", self.folder.name)))?,
        )
    }
}

/// The counts that a verdict can change, by suite and cohort.
fn figures_of(card: &Scorecard) -> Json {
    let cohorts = card
        .suites
        .iter()
        .flat_map(|(suite, score)| score.cohorts.iter().map(move |cohort| (suite, cohort)));
    let figures = |score: &card::Score| json!({"raw": score.raw, "corrected": score.corrected, "unscored": score.unscored, "frozen": score.frozen});
    cohorts
        .map(|(suite, cohort)| (format!("{suite} n={}", cohort.n), figures(&cohort.overall)))
        .collect()
}

async fn differing_programs(
    folder: &Folder,
    attempts: &[&Attempt],
    room: &SandboxContext,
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
    let Ok(now) = sandbox::try_out(&confined, Access::default(), &names, &room.temp_folder).await
    else {
        return Ok(vec![
            "the versions of programs were not compared, since the sandbox does not start"
                .to_owned(),
        ]);
    };
    let differing = then
        .iter()
        .filter(|(name, version)| now[name].as_ref() != Some(version));
    Ok(differing
        .map(|(name, version)| {
            format!(
                "{name}: {version} -> {}",
                now[name].as_deref().unwrap_or("missing")
            )
        })
        .collect())
}

/// Runs the published graders on the published workspaces. Nothing is written to the folder.
pub async fn regrade(
    sound: &Sound,
    room: &SandboxContext,
    spec: &sandbox::Spec,
) -> Result<Comparison> {
    let Sound {
        folder,
        plan,
        index,
    } = sound;
    let published = sound.scorecard()?;
    let (planned, frozen) = (
        run::planned(plan, &folder.ledger())?,
        record::frozen_graders(folder, plan)?,
    );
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
    let stand_ins = &super::images::stand_ins(sound, &measured, room, spec.kind).await?;
    let judged = stream::iter(gradings).map(|(grading, attempt)| async move {
        let spec = kinds::of(&grading.cell.task).sandbox(
            stand_ins.get(&grading.cell.task_id()).map(|it| it.made),
            spec,
        );
        Ok::<_, Error>((grading.judge(folder, attempt, room, &spec).await?, grading))
    });
    let judged: Vec<_> = judged
        .buffered(crate::base::processors())
        .try_collect()
        .await?;

    let mut compared = Vec::new();
    for (judgement, grading) in &judged {
        let sealed = read_grade(folder, index, grading)?;
        let each_check = |judgement: &crate::checks::Judgement| {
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
        };
        let mut pair = Pair::new(
            grading.node(),
            each_check(&sealed.judgement),
            each_check(judgement),
        );
        let blames_machine = judgement
            .checks
            .iter()
            .any(|finding| finding.blames_machine);
        pair.mended =
            !pair.agrees && !blames_machine && sealed.stamp.stage_version < grading.stage().version;
        compared.push(pair);
    }
    for (name, its) in &plan.steps {
        let made = step::execute(its, folder, index.clone(), room, spec).await;
        for output in &its.outputs {
            let file = step::path(name, output);
            let sealed = index
                .get(&step::node(name))
                .and_then(|record| record.files.get(&file))
                .map(Digest::to_string)
                .unwrap_or_default();
            let now = made.as_ref().map(|(outputs, _)| {
                outputs
                    .iter()
                    .filter(|(made, _)| made == output)
                    .take(1)
                    .map(|(_, bytes)| Digest::of(bytes).to_string())
                    .collect()
            });
            compared.push(Pair::new(
                file,
                sealed,
                now.unwrap_or_else(|error| error.first_line()),
            ));
        }
    }
    let by_node: HashMap<_, _> = judged
        .iter()
        .map(|(judgement, grading)| (grading.node(), judgement))
        .collect();
    let regraded = |grading: &Grading, _: &Attempt| {
        let sealed = read_grade(folder, index, grading)?;
        Ok(GradeFile {
            judgement: by_node
                .get(&grading.node())
                .map_or(sealed.judgement, |judgement| (*judgement).clone()),
            ..sealed
        })
    };
    let recounted = scorecard::count_up(
        folder,
        plan,
        &workloads::read(folder, plan)?,
        published.stamp.clone(),
        &regraded,
    )?;
    let attempts: Vec<_> = results.iter().map(|(_, attempt)| *attempt).collect();
    let mut environment = differing_programs(folder, &attempts, room, spec).await?;
    let pinned = plan
        .design
        .pins
        .as_ref()
        .map(|pins| &pins.sandbox.spec)
        .filter(|pinned| *pinned != spec);
    environment.extend(pinned.map(|pinned| format!("sandbox: {pinned} -> {spec}")));
    let policy = plan
        .design
        .pins
        .as_ref()
        .map(|pins| pins.sandbox.policy)
        .filter(|policy| *policy != sandbox::POLICY);
    environment
        .extend(policy.map(|policy| format!("sandbox policy: {policy} -> {}", sandbox::POLICY)));
    environment.extend(
        stand_ins
            .iter()
            .map(|(id, it)| format!("the image of {id}: {} -> {}", it.pinned, it.made)),
    );
    let live = judged.iter().filter(|(judgement, grading)| {
        kinds::of(&grading.cell.task).tested(&grading.grader, judgement) == Some(Tested::Live)
    });
    Ok(Comparison {
        tested_live: live.map(|(_, grading)| grading.node()).collect(),
        ..Comparison::new(
            sound,
            compared,
            [&published, &recounted].map(figures_of),
            environment,
        )
    })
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
    let [then, now] = [then, now].map(|(pins, setup)| json!({"pins": pins, "setup": setup}));
    diff::compare("", &then, &now, &mut lines);
    lines
}

pub fn compare_with_rerun(sound: &Sound, rerun: &Scorecard) -> Result<Comparison> {
    let published = sound.scorecard()?;
    let verdicts = |cell: &CellScore| match cell.raw == cell.corrected {
        true => cell.raw.name().to_owned(),
        false => format!(
            "{}, corrected to {}",
            cell.raw.name(),
            cell.corrected.name()
        ),
    };
    let again: HashMap<_, _> = rerun
        .cells
        .iter()
        .map(|cell| (cell.id(), verdicts(cell)))
        .collect();
    let pair = |cell: &CellScore| {
        Pair::new(
            cell.id(),
            verdicts(cell),
            again
                .get(&cell.id())
                .cloned()
                .unwrap_or("not measured".to_owned()),
        )
    };
    let pins = differing_pins(&published, rerun);
    let [mut then, mut now] = [&published, rerun].map(figures_of);
    // A rerun has no freeze of its own, and may finish cohorts that the author left pending.
    now.as_object_mut()
        .into_iter()
        .for_each(|cohorts| cohorts.retain(|name, _| !then[name].is_null()));
    then.as_object_mut()
        .into_iter()
        .flat_map(|cohorts| cohorts.values_mut())
        .for_each(|figures| figures["frozen"] = Json::Null);
    Ok(Comparison::new(
        sound,
        published.cells.iter().map(pair).collect(),
        [then, now],
        pins,
    ))
}

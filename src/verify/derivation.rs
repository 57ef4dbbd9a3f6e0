//! Walks every edge from the plan and the evidence to the claims, and computes every figure again.

use super::Report;
use crate::base::{Context, Error, Result};
use crate::checks::Verdict;
use crate::engine::derive::{Derived, Index, OutputRecord};
use crate::engine::evidence::RECEIPT;
use crate::engine::graph::Stage;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, Inputs, Stamp, archive};
use crate::plan::{Plan, record};
use crate::results::scorecard::FILE as SCORECARD;
use crate::stages::{audit, claims, scorecard, step};
use crate::workloads::cells::grade::{self, GradeFile, Grading, Role};
use crate::workloads::speed::topology;
use crate::workloads::workload::Measurements;
use crate::workloads::{self, receipts};
use rayon::prelude::*;
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub struct Walk<'a> {
    pub folder: &'a Folder,
    pub plan: &'a Plan,
    index: &'a Index,
    /// Pages that an older version of their stage rendered.
    uncompared: parking_lot::Mutex<Vec<String>>,
}

pub fn check(
    folder: &Folder,
    plan: &Plan,
    plan_digest: Digest,
    index: &Index,
    report: &mut Report,
) -> Result<()> {
    let walk = Walk {
        folder,
        plan,
        index,
        uncompared: Default::default(),
    };
    walk.rules()?;
    let attempts = folder.ledger().attempts().to_vec();
    let workloads = workloads::read(folder, plan)?;
    let results = workloads
        .iter()
        .flat_map(|measurements| measurements.results());
    let results: HashSet<_> = results.map(|attempt| attempt.begun_at_line).collect();
    // The audit checks the results'. An excluded attempt's receipt may be absent, or damaged and on record as such.
    attempts
        .par_iter()
        .filter(|attempt| attempt.is_valid() && !results.contains(&attempt.begun_at_line))
        .try_for_each(|attempt| receipts::checked_receipt(folder, attempt).map(drop))?;
    if index.is_empty() && attempts.is_empty() && !record::commitments(&folder.ledger()).is_empty()
    {
        report
            .notes
            .push("the folder holds a frozen plan, and no results yet".to_owned());
        return Ok(());
    }

    let from_plan =
        Inputs::default().with(record::path(plan_digest, record::PLAN_FILE), plan_digest);
    let mut nodes = match &plan.design.compare {
        Some(declared) => super::comparison::check(&walk, declared, from_plan.clone(), report)?,
        None => check_campaign(&walk, workloads, from_plan.clone(), report)?,
    };
    let mut pages = walk.uncompared.into_inner();
    nodes.extend(super::pages::check(
        folder,
        plan,
        index,
        from_plan,
        &mut pages,
        &mut report.unchecked,
    )?);
    report.notes.extend((!pages.is_empty()).then(|| {
        format!(
            "an older mmbt rendered {}: sealed, but not made again; trust the JSON beside it",
            pages.join(", ")
        )
    }));
    match index.values().find(|record| !nodes.contains(&record.node)) {
        Some(record) => Err(Error::failed(format!(
            "the plan has no node that makes {:?}",
            record.files.keys().collect::<Vec<_>>()
        ))),
        None => Ok(()),
    }
}

/// Returns the nodes that it found sound.
fn check_campaign(
    walk: &Walk,
    workloads: Vec<Box<dyn Measurements + '_>>,
    from_plan: Inputs,
    report: &mut Report,
) -> Result<BTreeSet<String>> {
    let Walk {
        folder,
        plan,
        index,
        ..
    } = *walk;
    let (mut grades, mut nodes) = walk.counted_outputs(&workloads)?;
    if let Some(selected) = walk.selection()? {
        grades.insert(topology::FILE, selected);
        nodes.insert(topology::NODE.to_owned());
    }
    let mut audited = audit::inputs_of(plan, folder).merged(
        &plan
            .design
            .pins
            .as_ref()
            .map(|pins| pins.inputs())
            .unwrap_or_default(),
    );
    for attempt in workloads
        .iter()
        .flat_map(|measurements| measurements.results())
    {
        audited.insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
    }
    let audit = walk.output(audit::NODE, audit::FILE, audit::STAGE, audited, |stamp| {
        for measurements in &workloads {
            report.unchecked.extend(measurements.unchecked());
        }
        audit::examine(folder, plan, &workloads, stamp)
    })?;

    let counted = grades
        .merged(&scorecard::inputs_of(folder))
        .merged(&from_plan)
        .with(audit::FILE, audit);
    let card = walk.output(
        scorecard::NODE,
        SCORECARD,
        scorecard::STAGE,
        counted,
        |stamp| {
            let card = scorecard::count_up(
                folder,
                plan,
                &workloads,
                stamp.clone(),
                &|grading, attempt| walk.grade(grading, attempt),
            )?;
            drop(workloads);
            report.cells = card.cells.len();
            scorecard::render(&card, plan)
        },
    )?;
    nodes.extend([audit::NODE, scorecard::NODE].map(str::to_owned));
    nodes.extend(
        plan.steps
            .iter()
            .map(|(name, its)| walk.step(name, its))
            .collect::<Result<Vec<_>>>()?,
    );
    if !plan.claims.is_empty() || !claims::published_ids(folder)?.is_empty() {
        walk.output(
            claims::NODE,
            claims::FILE,
            claims::STAGE,
            from_plan.with(SCORECARD, card),
            |stamp| claims::check(folder, plan, index, card, stamp),
        )?;
        nodes.insert(claims::NODE.to_owned());
    }
    Ok(nodes)
}

/// Maps in which a further key is further data, and not a field that a later mmbt added.
const KEYED_BY_DATA: [&str; 7] = [
    "settings", "classes", "suites", "tasks", "finishes", "bound_to", "figures",
];

/// The first place at which `published` says something that `computed` does not. More fields are no fault.
fn departure(published: &Json, computed: &Json) -> Option<String> {
    let within = |step: &dyn std::fmt::Display, rest: String| format!("/{step}{rest}");
    match (published, computed) {
        (Json::Object(fields), Json::Object(_)) => fields.iter().find_map(|(name, value)| {
            let mut entries = computed[name]
                .as_object()
                .filter(|_| KEYED_BY_DATA.contains(&name.as_str()))
                .into_iter()
                .flatten();
            let left_out = entries
                .find(|(entry, _)| value.get(entry).is_none())
                .map(|(entry, _)| format!(" leaves out {entry}"));
            Some(within(
                name,
                left_out.or_else(|| departure(value, &computed[name]))?,
            ))
        }),
        (Json::Array(published), Json::Array(computed)) if published.len() == computed.len() => {
            published
                .iter()
                .zip(computed)
                .enumerate()
                .find_map(|(index, (published, computed))| {
                    Some(within(&index, departure(published, computed)?))
                })
        }
        _ if published == computed
            || published
                .as_f64()
                .is_some_and(|number| computed.as_f64() == Some(number)) =>
        {
            None
        }
        _ => {
            let [published, computed] = [published, computed]
                .map(|value| crate::base::text::shorten(&value.to_string(), 100));
            Some(format!(
                " is {published}, and the evidence gives {computed}"
            ))
        }
    }
}

impl Walk<'_> {
    /// The plan is the one that was frozen, and every rule that it names is there.
    fn rules(&self) -> Result<()> {
        let drift = record::drift(self.folder, self.plan)?;
        if !drift.is_empty() {
            return Err(Error::failed(format!(
                "the plan is not the frozen one: {}",
                drift.join("; ")
            )));
        }
        let commitments = record::commitments(&self.folder.ledger());
        if commitments
            .iter()
            .enumerate()
            .any(|(index, entered)| (entered.note.kind == record::FREEZE) != (index == 0))
        {
            return Err(Error::failed(
                "the ledger must have one freeze, before any amendment",
            ));
        }
        for pair in commitments.windows(2) {
            let changes = crate::plan::diff::between(
                &record::plan_of(self.folder, &pair[0])?.design,
                &record::plan_of(self.folder, &pair[1])?.design,
            );
            if changes != pair[1].data::<record::PlanNote>()?.changes {
                return Err(Error::failed(format!(
                    "the amendment on line {} of the ledger misstates what it changed",
                    pair[1].line
                )));
            }
        }
        let tasks = || self.plan.design.tasks().map(|(_, task)| task);
        let mut prompts = tasks().flat_map(|task| {
            task.system
                .into_iter()
                .chain(task.rubric)
                .chain([task.prompt])
        });
        prompts.try_for_each(|prompt| {
            self.folder
                .read_checked(&record::path(prompt, record::PROMPT_FILE), prompt)
                .map(drop)
        })?;
        let graders = tasks().map(|task| &task.grader).chain(
            self.plan
                .corrections
                .iter()
                .map(|correction| &correction.grader),
        );
        let trees: BTreeSet<_> = graders
            .flat_map(|grader| [grader.key, grader.lib])
            .flatten()
            .chain(tasks().flat_map(|task| task.trees()))
            .chain(self.plan.steps.values().flat_map(|its| {
                its.files
                    .values()
                    .filter(|rule| rule.is_folder)
                    .map(|rule| rule.content)
            }))
            .collect();
        trees.into_par_iter().try_for_each(|tree| {
            let shown = self.folder.shown(&record::path(tree, record::TREE_FILE));
            match archive::tree_of(record::open_tree(self.folder, tree)?)
                .context(&shown)?
                .digest()
                == tree
            {
                true => Ok(()),
                false => Err(Error::failed(format!(
                    "{shown} does not hold the files that the plan names"
                ))),
            }
        })
    }

    pub fn record(&self, node: &str, file: &str) -> Result<(&OutputRecord, Digest)> {
        let found = self
            .index
            .get(node)
            .and_then(|record| Some((&**record, *record.files.get(file)?)));
        found.ok_or_else(|| {
            Error::failed(format!(
                "{} is not among the sealed outputs",
                self.folder.shown(file)
            ))
        })
    }

    /// An older version of a stage may have had other inputs. Those that both know must agree.
    pub fn check_stamp(
        &self,
        file: &str,
        record: &OutputRecord,
        found: &Stamp,
        expected: &Stamp,
    ) -> Result<()> {
        if found == expected && found.key == record.key {
            return Ok(());
        }
        let shown = self.folder.shown(file);
        if found.stage_version > expected.stage_version {
            return Err(Error::failed(format!("{shown} was made by a newer mmbt"))
                .hint("verify it with that one"));
        }
        let changes = match found.stage_version == expected.stage_version {
            true => expected.changes_since(found),
            false => found
                .inputs
                .iter()
                .find(|(name, digest)| expected.inputs.get(name).is_some_and(|now| now != *digest))
                .map(|(name, _)| format!("{name} changed")),
        };
        match changes {
            Some(changes) => Err(Error::failed(format!(
                "{shown} was not made from the published inputs: {changes}"
            ))),
            None if found.is_consistent()
                && found.key == record.key
                && found.stage == expected.stage =>
            {
                Ok(())
            }
            None => Err(Error::failed(format!(
                "the key of {shown} does not follow from its inputs"
            ))),
        }
    }

    /// Checks one output against what `make` gives now, and returns its digest.
    pub fn output(
        &self,
        node: &str,
        file: &str,
        stage: Stage,
        inputs: Inputs,
        make: impl FnOnce(&Stamp) -> Result<Derived>,
    ) -> Result<Digest> {
        let (record, digest) = self.record(node, file)?;
        let stamp: Stamp = self.folder.read_json(file, digest)?;
        self.check_stamp(file, record, &stamp, &stage.stamp(inputs))?;
        let made: BTreeMap<_, _> = make(&stamp)?.files.into_iter().collect();
        let digests: BTreeMap<_, _> = made
            .iter()
            .map(|(path, bytes)| (path, Digest::of(bytes)))
            .collect();
        // As values they take many times the room, so they are parsed only if the bytes differ.
        if digests.get(&file.to_owned()) != Some(&digest)
            && let Some(place) = departure(
                &self.folder.read_json(file, digest)?,
                &serde_json::from_slice(made.get(file).map_or(b"null", Vec::as_slice))?,
            )
        {
            return Err(Error::failed(format!(
                "{}: {}",
                self.folder.shown(file),
                place.trim_start_matches('/')
            )));
        }
        if stamp.stage_version != stage.version {
            self.uncompared
                .lock()
                .extend(record.files.keys().filter(|path| *path != file).cloned());
        }
        let mut paths = record
            .files
            .keys()
            .chain(made.keys())
            .filter(|_| stamp.stage_version == stage.version);
        match paths.find(|path| record.files.get(path) != digests.get(path)) {
            Some(path) => Err(Error::failed(format!(
                "{} is not what its inputs give",
                self.folder.shown(path)
            ))),
            None => Ok(digest),
        }
    }

    /// A step cannot be run here, so only its edges are checked. Returns its node.
    fn step(&self, name: &str, its: &crate::plan::Step) -> Result<String> {
        let (node, file) = (step::node(name), step::path(name, step::RECORD_FILE));
        let (record, digest) = self.record(&node, &file)?;
        let step::StepFile { outputs, stamp, .. } = self.folder.read_json(&file, digest)?;
        let sandbox = self
            .plan
            .design
            .pins
            .as_ref()
            .map(|pins| Digest::of_json(&pins.sandbox));
        self.check_stamp(
            &file,
            record,
            &stamp,
            &step::STAGE.stamp(
                step::inputs_of(its, self.folder, self.index)
                    .with_some(grade::SANDBOX_INPUT, sandbox),
            ),
        )?;
        match its.outputs.iter().find(|output| {
            !outputs.contains_key(*output)
                || outputs.get(*output) != record.files.get(&step::path(name, output))
        }) {
            Some(output) => Err(Error::failed(format!(
                "{} is not what {file} says",
                self.folder.shown(&step::path(name, output))
            ))),
            None => Ok(node),
        }
    }

    fn selection(&self) -> Result<Option<Digest>> {
        let Some((candidates, pins)) = self
            .plan
            .design
            .topology
            .as_ref()
            .zip(self.plan.design.pins.as_ref())
        else {
            return Ok(None);
        };
        let Some(selection) = topology::selection(candidates, pins, &self.folder.ledger())? else {
            return Ok(None);
        };
        let mut inputs =
            topology::select_inputs(candidates, Some(&selection)).merged(&pins.inputs());
        for attempt in topology::trials(candidates, pins, &self.folder.ledger())
            .into_iter()
            .filter_map(|(.., result)| result)
        {
            inputs.insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
        }
        self.output(
            topology::NODE,
            topology::FILE,
            topology::SELECT,
            inputs,
            |stamp| topology::select(Some(selection), stamp),
        )
        .map(Some)
    }

    /// The outputs that the scorecard counts, as its inputs, and their nodes.
    fn counted_outputs(
        &self,
        workloads: &[Box<dyn Measurements + '_>],
    ) -> Result<(Inputs, BTreeSet<String>)> {
        let mut inputs = Inputs::default();
        let mut nodes = BTreeSet::new();
        for measurements in workloads {
            for (node, file) in measurements.counted_outputs()? {
                let (_, digest) = self.record(&node, &file)?;
                inputs.insert(file, digest);
                nodes.insert(node);
            }
        }
        Ok((inputs, nodes))
    }

    /// The raw grade that a correction's stamp must name.
    fn raw_grade_input(&self, grading: &Grading, stamp: &Stamp) -> Result<Option<Digest>> {
        if !matches!(grading.role, Role::Correction(_)) {
            return Ok(None);
        }
        let raw = Grading {
            role: Role::Raw,
            ..grading.clone()
        };
        let file = raw.file("json");
        let digest = self.record(&raw.node(), &file)?.1;

        // An upgrade can make the raw grade anew on a machine that cannot run the correction.
        if stamp.stage_version < grade::CORRECT.version {
            let raw_stamp: Stamp = self.folder.read_json(&file, digest)?;
            if raw_stamp.stage_version > stamp.stage_version {
                return Ok(None);
            }
        }
        Ok(Some(digest))
    }

    /// A grade, once its edges are checked. The scorecard reads every one through this.
    fn grade(&self, grading: &Grading, attempt: &Attempt) -> Result<GradeFile> {
        let file = grading.file("json");
        let (record, digest) = self.record(&grading.node(), &file)?;
        let grade: GradeFile = self.folder.read_json(&file, digest)?;
        let raw = self.raw_grade_input(grading, &grade.stamp)?;
        let pins = self
            .plan
            .design
            .pins
            .as_ref()
            .filter(|_| grading.grader.runs_programs());
        let inputs = grading
            .inputs(attempt)?
            .with_some(grade::RAW_GRADE_INPUT, raw);
        let inputs = inputs.with_some(
            grade::SANDBOX_INPUT,
            pins.map(|pins| Digest::of_json(&pins.sandbox)),
        );
        self.check_stamp(&file, record, &grade.stamp, &grading.stage().stamp(inputs))?;
        let (findings, verdict) = (&grade.judgement.checks, grade.judgement.verdict);
        let follows = findings
            .iter()
            .map(|finding| &finding.check)
            .eq(&grading.grader.checks)
            && Verdict::of_all(findings) == verdict;
        match follows
            && record.tag.as_deref() == Some(verdict.name())
            && grade.attempt == attempt.folder
        {
            true => Ok(grade),
            false => Err(Error::failed(format!(
                "the verdict in {} does not follow from its checks",
                self.folder.shown(&file)
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_older_output_passes_by_value_and_a_wrong_figure_is_named() {
        let computed =
            json!({"cohorts": [{"n": 3, "raw": 29.0, "added_later": 1}], "also_new": []});
        assert_eq!(
            departure(&json!({"cohorts": [{"n": 3, "raw": 29}]}), &computed),
            None
        );
        let wrong = departure(&json!({"cohorts": [{"n": 3, "raw": 30}]}), &computed);
        assert_eq!(
            wrong.as_deref(),
            Some("/cohorts/0/raw is 30, and the evidence gives 29.0")
        );
        assert!(departure(&json!({"cohorts": []}), &computed).is_some());
        assert!(departure(&json!({"invented": 1}), &computed).is_some());
    }
}

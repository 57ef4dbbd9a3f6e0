//! Reads a correction of a data set: other answers or another scorer, for some items or for all.

use super::answer::AnswerTemplates;
use super::compile::Compiler;
use super::copy::CorrectionCopy;
use super::definition::Definition;
use super::load::{Earlier, Labels, Loaded};
use super::typed::{self, Score};
use crate::base::text::suggest;
use crate::base::yaml::Document;
use crate::base::{Result, files};
use crate::engine::Digest;
use crate::engine::lines::Lines;
use crate::plan::dataset::{ANSWERS_FILE, Fingerprint, ItemCorrection, ItemGrader, Scorer, id_in};
use crate::plan::record;
use crate::project::reader::Reader;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemCorrectionFile {
    /// A data set to score again, or one item of it: `SUITE/ID`.
    task: String,
    /// What was wrong. It is published.
    #[serde(skip_serializing)]
    reason: String,
    /// Takes the place of the data set's `answer`.
    answer: Option<String>,
    /// The right answers of some items, by their ids. Only those items are scored again.
    #[serde(default)]
    answers: BTreeMap<String, String>,
    /// Takes the place of the data set's `score`.
    score: Option<Score>,
}

impl ItemCorrectionFile {
    /// The items that it is limited to. Empty if it is for all.
    fn ids(&self) -> Vec<&str> {
        let one = self.task.split_once('/').map(|(_, id)| id);
        let several = self.answers.keys().map(String::as_str);
        several.chain(one).collect()
    }

    fn check(&self, document: &Document) -> Result<()> {
        if self.reason.trim().is_empty() {
            return Err(document
                .error_at(&["reason"], "a correction needs a reason")
                .hint("say what was wrong"));
        }
        if self.answer.is_none() && self.answers.is_empty() && self.score.is_none() {
            return Err(document.error_at(&[], "it corrects nothing").hint(
                "a correction of a data set has `answer`, `answers` or `score` in this file",
            ));
        }
        if !self.answers.is_empty() && (self.answer.is_some() || self.task.contains('/')) {
            return Err(document
                .error_at(&["answers"], "it names the items and their answers itself")
                .hint("leave `answer` out, and name only the data set in `task`"));
        }
        Ok(())
    }
}

fn published_answers((folder, plan): &Earlier, recipe: Digest) -> Option<(Arc<ItemGrader>, Lines)> {
    let mut corrections = plan.item_corrections.iter();
    let grader = &corrections.find(|found| found.recipe == recipe)?.grader;
    let answers = record::open_lines(folder, grader.answers, ANSWERS_FILE).ok()?;
    Some((grader.clone(), answers))
}

fn list(answers: &Lines, scorer: &Scorer) -> Result<HashMap<Box<str>, Fingerprint>> {
    let mut listed = HashMap::new();
    for item in 0..answers.count() {
        let line = answers.bytes(item)?;
        listed.insert(id_in(&line)?, scorer.fingerprint(&line));
    }
    Ok(listed)
}

impl Reader<'_> {
    /// The data set that the correction in `folder` names. Absent if it names anything else, or
    /// cannot be read: the reader of a task's correction says why.
    pub fn corrected_dataset(&self, folder: &Path) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Named {
            task: String,
        }
        let document = self.document(&folder.join("correction.yaml"));
        let Ok(Named { task }) = document.and_then(|document| document.parse()) else {
            return Ok(None);
        };
        let name = task.split('/').next().unwrap_or_default();
        if !crate::plan::is_name(name) {
            return Ok(None);
        }
        let suite = self.project.suite(name)?;
        Ok(suite
            .filter(|suite| typed::is_dataset(suite))
            .map(|_| name.to_owned()))
    }

    fn corrected_answers(
        &mut self,
        (document, file): (&Document, &ItemCorrectionFile),
        loaded: &Loaded,
        definition: &Definition,
        mut scorer: Scorer,
    ) -> Result<(Arc<ItemGrader>, Lines)> {
        let score = match &file.score {
            Some(score) => (document, score),
            None => (&definition.document, &definition.file.score),
        };
        let answer = file.answer.as_deref().map(|answer| (document, answer));
        let templates = AnswerTemplates::new(score, answer.or(definition.typed_answer()))?;

        let planned: HashSet<_> = loaded.dataset.listed.iter().map(|item| &*item.id).collect();
        let chosen = HashSet::<_>::from_iter(file.ids());
        let mut compiler = Compiler::new(definition.seed, &self.project.temp_folder())?;
        let mut labels = Labels::default();
        definition.each_question(self.project, &templates, |place, row, question| {
            let id = question.id.as_str();
            compiler.enter_id(id, place, true)?;
            if chosen.is_empty() || chosen.contains(id) {
                let given = file.answers.get(id).map(|answer| answer.as_str().into());
                let answer = templates.answer(row, &question, given)?;
                labels.add(&answer);
                if planned.contains(id) {
                    compiler.add(&question, &answer)?;
                }
            }
            Ok(())
        })?;
        if let Some(id) = file.ids().into_iter().find(|id| !compiler.has_id(id)) {
            return Err(document
                .error_at(&["task"], format_args!("the data set has no item `{id}`"))
                .hint(suggest(id, compiler.ids())));
        }

        if file.score.is_none() && !chosen.is_empty() {
            scorer = loaded.dataset.grader.scorer.clone();
        } else {
            labels.give_to(&mut scorer);
        }
        let [_, answers] = compiler.finish(None)?;
        let grader = ItemGrader {
            answers: answers.digest,
            scorer,
        };
        Ok((grader.into(), self.add_lines(ANSWERS_FILE, answers)?))
    }

    fn copied_correction(&mut self, folder: &Path, copy: CorrectionCopy) -> Result<ItemCorrection> {
        let answers = self.copied_answers(folder, &copy.published)?;
        Ok(ItemCorrection {
            name: files::name_of(folder),
            recipe: Digest::of_json(&copy),
            listed: list(&answers, &copy.published.scorer)?,
            task: copy.task,
            reason: copy.reason,
            grader: copy.published,
        })
    }

    /// `loaded` is the data set that the correction in `folder` names.
    pub fn item_correction(
        &mut self,
        folder: &Path,
        loaded: &Loaded,
        earlier: Option<&Earlier>,
    ) -> Result<ItemCorrection> {
        if let Some(copy) = self.correction_copy(folder)? {
            return self.copied_correction(folder, copy);
        }

        let document = self.document(&folder.join("correction.yaml"));
        let (document, file) = typed::parse::<ItemCorrectionFile>(document)?;
        file.check(&document)?;

        let Some(definition) = &loaded.definition else {
            return Err(document
                .error_at(
                    &["task"],
                    "it is a copy of published items, without its table",
                )
                .hint("correct it in the project that has the table"));
        };
        let scorer = match &file.score {
            Some(score) => self.scorer(score, folder, definition)?,
            None => self.scorer(&definition.file.score, &definition.folder, definition)?,
        };
        let recipe = Digest::of_json(&(loaded.origin.recipe, &file, &scorer));
        let published = earlier.and_then(|earlier| published_answers(earlier, recipe));
        let (grader, answers) = match published {
            Some(found) => found,
            None => self.corrected_answers((&document, &file), loaded, definition, scorer)?,
        };

        let listed = list(&answers, &grader.scorer)?;
        Ok(ItemCorrection {
            name: files::name_of(folder),
            reason: file.reason.trim().to_owned(),
            task: file.task,
            grader,
            recipe,
            listed,
        })
    }
}

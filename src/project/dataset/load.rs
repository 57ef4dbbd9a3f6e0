//! Makes a data set's part of a plan, or takes it from the published folder if nothing that it is
//! made from has changed.
//!
//! So a finished campaign builds without its tables, and no later mmbt words its questions anew.

use super::answer::AnswerTemplates;
use super::compile::{Compiled, Compiler};
use super::copy::DatasetCopy;
use super::definition::Definition;
use crate::agent::limits::{Limit, Limits};
use crate::base::text::suggest;
use crate::base::{Error, Result};
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder};
use crate::plan::dataset::{
    ANSWERS_FILE, Answer, Dataset, ItemGrader, Listed, Origin, QUESTIONS_FILE, Scorer,
};
use crate::plan::{Plan, record};
use crate::project::reader::Reader;
use crate::scorers::{Builtin, alternatives};
use serde::Serialize;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

/// A set with more distinct answers is no classification.
const MAX_LABELS: usize = 30;
const MAX_GROUPS: usize = 2000;

/// Which items a pipeline asks for.
#[derive(Serialize)]
pub struct Selection<'a> {
    pub ids: Option<&'a [String]>,
    pub groups: Option<&'a [String]>,
    pub limit: Option<usize>,
    pub seed: u32,
    #[serde(skip)]
    pub cohorts: Vec<u32>,
    #[serde(skip)]
    pub limits: Limits,
}

pub struct Loaded {
    pub dataset: Arc<Dataset>,
    pub origin: Origin,
    /// Absent for a copy of published items.
    pub(super) definition: Option<Definition>,
}

/// A campaign's folder, with the plan that it was last built from.
pub type Earlier = (Folder, Plan);

/// The questions' digest, the grader, and the items in brief.
type Items = (Digest, Arc<ItemGrader>, Arc<[Listed]>);

/// Gathers the answers of `contains`, to see whether they are a few labels that repeat.
#[derive(Default)]
pub(super) struct Labels {
    distinct: BTreeSet<String>,
    items: usize,
}

impl Labels {
    pub(super) fn add(&mut self, answer: &Answer) {
        if answer.scorer == Some(Builtin::Contains) && self.distinct.len() <= MAX_LABELS {
            self.items += 1;
            let words = alternatives(&answer.answer).into_iter();
            self.distinct.extend(words.map(str::to_lowercase));
        }
    }

    pub(super) fn give_to(self, scorer: &mut Scorer) {
        let distinct = self.distinct.len();
        if let Scorer::Builtin { labels } = scorer
            && distinct <= MAX_LABELS
            && self.items >= 2 * distinct
        {
            labels.extend(self.distinct);
        }
    }
}

/// An item is one reply, so a cell's limit of tokens is its reply's.
fn limits_of_item(limits: &Limits) -> Limits {
    let tokens = [Limit::Tokens, Limit::ReplyTokens].map(|limit| limits.get(limit));
    let kept = [
        (Limit::ReplyTokens, tokens.into_iter().flatten().min()),
        (Limit::WallS, limits.get(Limit::WallS)),
    ];
    let kept = kept.into_iter();
    Limits(
        kept.filter_map(|(limit, most)| Some((limit, most?)))
            .collect(),
    )
}

fn list(questions: &Lines, answers: &Lines, scorer: &Scorer) -> Result<Arc<[Listed]>> {
    (0..questions.count())
        .map(|item| Listed::of(&questions.bytes(item)?, &answers.bytes(item)?, scorer))
        .collect()
}

/// Absent if the folder has other items, or its files are damaged.
fn published_items((folder, plan): &Earlier, name: &str, recipe: Digest) -> Option<Items> {
    if plan.origins.get(name)?.recipe != recipe {
        return None;
    }
    let dataset = plan.design.datasets.get(name)?;
    let grader = &dataset.grader;
    let questions = record::open_lines(folder, dataset.questions, QUESTIONS_FILE).ok()?;
    let answers = record::open_lines(folder, grader.answers, ANSWERS_FILE).ok()?;
    let listed = list(&questions, &answers, &grader.scorer).ok()?;
    Some((dataset.questions, grader.clone(), listed))
}

fn refuse_unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let mut known = Vec::from_iter(known);
    known.sort_unstable();
    Err(Error::bad_input(format!("the data set has no {what} `{name}`")).hint(suggest(name, known)))
}

impl Reader<'_> {
    /// Has the file published, and opens it.
    pub(super) fn add_lines(&mut self, name: &str, compiled: Compiled) -> Result<Lines> {
        let reader = std::io::BufReader::new(compiled.file.try_clone()?);
        self.snapshots
            .add_file(name, compiled.digest, compiled.file);
        Lines::new(name.to_owned(), Box::new(reader))
    }

    fn compile(
        &mut self,
        definition: &Definition,
        selection: &Selection,
        mut scorer: Scorer,
    ) -> Result<Items> {
        let score = (&definition.document, &definition.file.score);
        let templates = AnswerTemplates::new(score, definition.typed_answer())?;
        let chosen_ids = selection.ids.map(HashSet::<_>::from_iter);
        let mut compiler = Compiler::new(selection.seed, &self.project.temp_folder())?;
        let mut labels = Labels::default();
        let mut groups = BTreeSet::new();

        definition.each_question(self.project, &templates, |place, row, question| {
            compiler.enter_id(&question.id, place, definition.file.id.is_some())?;
            let answer = templates.answer(row, &question, None)?;
            labels.add(&answer);
            groups.extend(question.group.clone());
            if groups.len() > MAX_GROUPS {
                return Err(
                    Error::bad_input(format!("there are over {MAX_GROUPS} groups"))
                        .hint("choose a column with fewer values for `group`"),
                );
            }

            let group = question.group.as_ref();
            let is_in_groups = |chosen: &[String]| group.is_some_and(|name| chosen.contains(name));
            if chosen_ids
                .as_ref()
                .is_none_or(|ids| ids.contains(&question.id))
                && selection.groups.is_none_or(is_in_groups)
            {
                compiler.add(&question, &answer)?;
            }
            Ok(())
        })?;

        for id in selection.ids.unwrap_or_default() {
            if !compiler.has_id(id) {
                refuse_unknown("item", id, compiler.ids())?;
            }
        }
        for group in selection.groups.unwrap_or_default() {
            if !groups.contains(group) {
                refuse_unknown("group", group, groups.iter().map(String::as_str))?;
            }
        }

        labels.give_to(&mut scorer);
        let [questions, answers] = compiler.finish(selection.limit)?;
        let digest = questions.digest;
        let grader = ItemGrader {
            answers: answers.digest,
            scorer,
        };
        let questions = self.add_lines(QUESTIONS_FILE, questions)?;
        let answers = self.add_lines(ANSWERS_FILE, answers)?;
        let listed = list(&questions, &answers, &grader.scorer)?;
        Ok((digest, grader.into(), listed))
    }

    fn load_copy(
        &mut self,
        folder: &Path,
        DatasetCopy { published, limits }: DatasetCopy,
        selection: Selection,
    ) -> Result<Loaded> {
        if selection.ids.is_some() || selection.groups.is_some() || selection.limit.is_some() {
            let shown = self.project.shown(folder);
            let message = format!("{shown} is a copy of published items, and is asked whole");
            return Err(Error::bad_input(message).hint("leave out `tasks`, `groups` and `limit`"));
        }

        let questions = self.copied_lines(folder, QUESTIONS_FILE, published.questions)?;
        let answers = self.copied_answers(folder, &published.grader)?;
        let listed = list(&questions, &answers, &published.grader.scorer)?;
        let dataset = Dataset {
            cohorts: selection.cohorts,
            items: listed.len(),
            questions: published.questions,
            limits: limits_of_item(&limits),
            grader: published.grader,
            listed,
        };
        Ok(Loaded {
            dataset: dataset.into(),
            origin: published.origin,
            definition: None,
        })
    }

    pub fn dataset(
        &mut self,
        folder: &Path,
        selection: Selection,
        earlier: Option<&Earlier>,
    ) -> Result<Loaded> {
        if let Some(copy) = self.dataset_copy(folder)? {
            return self.load_copy(folder, copy, selection);
        }

        let definition = self.definition(folder, selection.seed)?;
        let scorer = self.scorer(&definition.file.score, folder, &definition)?;
        let recipe = Digest::of_json(&(definition.digest(), &selection, &scorer));

        let name = crate::base::files::name_of(folder);
        let published = earlier.and_then(|earlier| published_items(earlier, &name, recipe));
        let (questions, grader, listed) = match published {
            Some(items) => items,
            None => self.compile(&definition, &selection, scorer)?,
        };

        let file = &definition.file;
        let pinned = definition.sources().filter_map(|source| {
            let pin = source.pin.as_ref()?;
            Some((source.published_name(), pin.digest))
        });
        let origin = Origin {
            title: file.title.clone(),
            credit: file.credit.clone(),
            licence: file.licence.clone(),
            hf: definition.repository().cloned(),
            files: pinned.collect(),
            recipe,
        };
        let dataset = Dataset {
            cohorts: selection.cohorts,
            items: listed.len(),
            questions,
            limits: limits_of_item(&selection.limits.overridden_by(&file.limits)),
            grader,
            listed,
        };
        Ok(Loaded {
            dataset: dataset.into(),
            origin,
            definition: Some(definition),
        })
    }
}

//! Reads a data set or a correction of one whole, and tries its scorer on its own answers.

use super::answer::AnswerTemplates;
use super::load::{Loaded, Selection};
use super::template::text_of;
use crate::agent::limits::Limits;
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, files};
use crate::engine::lines::Lines;
use crate::plan::dataset::{ANSWERS_FILE, Answer, ItemGrader, Question, Scorer, id_in};
use crate::plan::lock::{Lock, LockFile};
use crate::plan::record;
use crate::plan::rules::Source;
use crate::project::reader::Reader;
use crate::project::root::Project;
use crate::scorers::{Builtin, Key, alternatives};
use serde::Serialize;
use std::collections::HashMap;
use std::io::BufReader;
use std::path::Path;

const SHOWN_PROBLEMS: usize = 5;

#[derive(Default, Serialize)]
pub struct Checked {
    pub items: usize,
    /// The items whose own answer was tried as the reply.
    pub answers_tried: usize,
    pub empty_replies_tried: usize,
    /// The items that their scorer got wrong.
    pub wrong: usize,
    /// The first few of those, each with its row.
    pub problems: Vec<String>,
    /// The table's first row.
    #[serde(skip)]
    pub first: Option<(Question, Answer)>,
}

/// The replies that give the answer and no more. There are none where the answer only describes a
/// right reply.
fn own_replies(scorer: Builtin, answer: &Answer) -> Vec<String> {
    let words = alternatives(&answer.answer).into_iter();
    match scorer {
        Builtin::Math => words.map(|word| format!("\\boxed{{{word}}}")).collect(),
        Builtin::Json => vec![text_of(answer.answer.clone())],
        _ if scorer.takes_words() => words.map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

impl Checked {
    fn add_problem(&mut self, problem: String) {
        self.wrong += 1;
        if self.problems.len() < SHOWN_PROBLEMS {
            self.problems.push(problem);
        }
    }

    fn try_item(&mut self, place: &str, question: &Question, answer: &Answer, labels: &[String]) {
        let Some(scorer) = answer.scorer else { return };
        let name = scorer.name();
        let key = Key {
            answer: &answer.answer,
            prompt: question.prompt(),
            tools: &question.tools,
            labels,
        };
        self.empty_replies_tried += 1;
        if scorer.score("", &[], &key).passed {
            return self.add_problem(format!("{place}: an empty reply passes `{name}`"));
        }

        let replies = own_replies(scorer, answer);
        self.answers_tried += usize::from(!replies.is_empty());
        for reply in replies {
            let mark = scorer.score(&reply, &[], &key);
            if mark.passed {
                continue;
            }
            let reply = shorten(&one_line(&reply), 60);
            let mut problem = format!("{place}: its own answer, `{reply}`, fails `{name}`");
            if let Some(reason) = mark.reason {
                problem += &format!(": {}", one_line(&reason));
            }
            return self.add_problem(problem);
        }
    }
}

/// With the pins of every lock, so that a table which a build has fetched is found.
fn pinned_reader(project: &Project) -> Result<Reader<'_>> {
    let mut pins = Lock::default();
    for path in files::visible_entries(&project.root.join("pipelines"))? {
        // A damaged lock is reported with its pipeline.
        if path.extension().is_some_and(|ending| ending == "lock")
            && let Ok(lock) = LockFile::open(path, String::new())
        {
            let mut lock = lock.contents();
            pins.files.append(&mut lock.files);
            pins.data.append(&mut lock.data);
        }
    }
    let mut reader = Reader::new(project, pins.files);
    reader.data = pins.data;
    Ok(reader)
}

impl Reader<'_> {
    fn whole_dataset(&mut self, folder: &Path) -> Result<Loaded> {
        let everything = Selection {
            ids: None,
            groups: None,
            limit: None,
            seed: Lock::default().defaults.seed,
            cohorts: vec![1],
            limits: Limits::default(),
        };
        self.dataset(folder, everything, None)
    }

    fn answers_of(&self, grader: &ItemGrader) -> Result<Lines> {
        let path = record::path(grader.answers, ANSWERS_FILE);
        let Some(Source::File(file)) = self.snapshots.files.get(&path) else {
            return Err(Error::failed(format!("{path} was not made")));
        };
        Lines::new(path, Box::new(BufReader::new(file.try_clone()?)))
    }

    /// Goes through the table again, since only that knows each item's row.
    fn try_grader(&self, loaded: &Loaded, grader: &ItemGrader) -> Result<Checked> {
        let answers = self.answers_of(grader)?;
        let mut lines = HashMap::new();
        for line in 0..answers.count() {
            lines.insert(id_in(&answers.bytes(line)?)?, line);
        }
        let labels = match &grader.scorer {
            Scorer::Builtin { labels } => labels.as_slice(),
            _ => &[],
        };

        // A copy of published items has no table, and reading it has checked its files.
        let Some(definition) = &loaded.definition else {
            return Ok(Checked {
                items: lines.len(),
                ..Checked::default()
            });
        };
        let score = (&definition.document, &definition.file.score);
        let templates = AnswerTemplates::new(score, definition.typed_answer())?;
        let mut checked = Checked::default();
        definition.each_question(self.project, &templates, |place, _, question| {
            if let Some(line) = lines.get(question.id.as_str()) {
                let answer = answers.parse(*line)?;
                checked.items += 1;
                checked.try_item(place, &question, &answer, labels);
                checked.first.get_or_insert((question, answer));
            }
            Ok(())
        })?;
        Ok(checked)
    }
}

pub fn dataset(project: &Project, folder: &Path) -> Result<Checked> {
    let mut reader = pinned_reader(project)?;
    let loaded = reader.whole_dataset(folder)?;
    reader.try_grader(&loaded, &loaded.dataset.grader)
}

/// The data set that the correction in `folder` names, if it names one.
pub fn corrected_set(project: &Project, folder: &Path) -> Result<Option<String>> {
    Reader::new(project, Default::default()).corrected_dataset(folder)
}

pub fn correction(project: &Project, folder: &Path, set: &str) -> Result<Checked> {
    let mut reader = pinned_reader(project)?;
    let loaded = reader.whole_dataset(&project.suite(set)?.unwrap_or_default())?;
    let correction = reader.item_correction(folder, &loaded, None)?;
    reader.try_grader(&loaded, &correction.grader)
}

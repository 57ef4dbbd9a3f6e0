//! Puts each item's question, answer and reply side by side, from the published folder alone.

use super::batch::{Attempts, Batch};
use super::log::Entry;
use super::replies::{Place, Replies};
use crate::base::{Result, json};
use crate::engine::Folder;
use crate::engine::lines::Lines;
use crate::plan::dataset::{
    ANSWERS_FILE, Answer, Fingerprint, ItemGrader, QUESTIONS_FILE, Question, id_in,
};
use crate::plan::record;
use crate::scorers::{Call, reasoning};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// So many items are in memory at once.
const PAGE_ITEMS: usize = 1000;

/// An item that has a reply.
pub struct Case {
    /// Its line among the questions, from 0.
    pub item: usize,
    pub question: Question,
    pub answer: Answer,
    pub grader: Fingerprint,
    pub place: Place,
    pub entry: Entry,
}

impl Case {
    /// The reply without its reasoning.
    pub fn text(&self) -> String {
        reasoning::strip(&self.entry.reply.content).to_string()
    }

    pub fn calls(&self) -> Vec<Call<'_>> {
        let calls = self.entry.reply.tool_calls.iter();
        calls
            .map(|call| Call {
                name: &call.name,
                arguments: &call.arguments,
            })
            .collect()
    }
}

pub struct Sheet {
    pub batch: Batch,
    pub grader: Arc<ItemGrader>,
    pub replies: Replies,
    questions: Lines,
    answers: Lines,
    /// Each answer's line by its id, unless they are in the order of the questions.
    answer_lines: Option<HashMap<Box<str>, usize>>,
}

impl Sheet {
    /// `rules` is the folder that publishes the grader.
    pub fn open(
        folder: &Folder,
        batch: &Batch,
        attempts: &Attempts,
        (rules, grader): (&Folder, &Arc<ItemGrader>),
    ) -> Result<Self> {
        let answers = record::open_lines(rules, grader.answers, ANSWERS_FILE)?;
        let mut answer_lines = None;
        if grader.answers != batch.dataset.grader.answers {
            let lines = (0..answers.count()).map(|line| Ok((id_in(&answers.bytes(line)?)?, line)));
            answer_lines = Some(lines.collect::<Result<_>>()?);
        }
        Ok(Self {
            batch: batch.clone(),
            grader: grader.clone(),
            replies: Replies::read(folder, batch, attempts)?,
            questions: record::open_lines(folder, batch.dataset.questions, QUESTIONS_FILE)?,
            answers,
            answer_lines,
        })
    }

    /// With the data set's own grader.
    pub fn of_raw(folder: &Folder, batch: &Batch, attempts: &Attempts) -> Result<Self> {
        Self::open(folder, batch, attempts, (folder, &batch.dataset.grader))
    }

    /// Leaves it with answers for only the items whose ids pass the test.
    pub fn keep_only(&mut self, test: impl Fn(&str) -> bool) -> Result<()> {
        let mut lines = match self.answer_lines.take() {
            Some(lines) => lines,
            None => self.ids()?.into_iter().zip(0..).collect(),
        };
        lines.retain(|id, _| test(id));
        self.answer_lines = Some(lines);
        Ok(())
    }

    /// All its items, in parts that are small enough to read at once.
    pub fn pages(&self) -> Vec<Range<usize>> {
        let items = self.questions.count();
        let starts = (0..items).step_by(PAGE_ITEMS);
        starts
            .map(|start| start..items.min(start + PAGE_ITEMS))
            .collect()
    }

    pub fn ids(&self) -> Result<Vec<Box<str>>> {
        let lines = 0..self.questions.count();
        lines
            .map(|line| id_in(&self.questions.bytes(line)?))
            .collect()
    }

    /// Absent if the item has no reply yet, or the grader has no answer for it.
    pub fn case(&self, item: usize) -> Result<Option<Case>> {
        let question: Question = self.questions.parse(item)?;
        let line = match &self.answer_lines {
            Some(lines) => lines.get(question.id.as_str()).copied(),
            None => Some(item),
        };
        let Some((line, place)) = line.zip(self.replies.place_of(question.digest)) else {
            return Ok(None);
        };

        let line = self.answers.bytes(line)?;
        Ok(Some(Case {
            item,
            question,
            answer: json::parse(&line)?,
            grader: self.grader.scorer.fingerprint(&line),
            place,
            entry: self.replies.entry(place)?,
        }))
    }

    pub fn cases(&self, items: Range<usize>) -> Result<Vec<Case>> {
        items
            .filter_map(|item| self.case(item).transpose())
            .collect()
    }
}

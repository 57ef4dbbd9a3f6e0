//! Gathers, for the report, one replicate of a data set: a script that lists its items, and scripts
//! that show a thousand of them each.

use crate::base::{Error, Result, blocking};
use crate::checks::Verdict;
use crate::engine::derive::{Derive, Derived};
use crate::engine::lines::Lines;
use crate::engine::{Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::dataset::{ANSWERS_FILE, Answer, QUESTIONS_FILE, id_in};
use crate::plan::{Plan, record};
use crate::report::bundle::item::{Expected, ITEMS, Item, Judged, Line, Outcome, Prompt, Said};
use crate::report::bundle::{self, FOLDER};
use crate::report::datasets::is_cut;
use crate::workloads::items::log::{Entry, REPLIES_FILE};
use crate::workloads::items::scores::{Role, Row, ScoresFile, Scoring};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

/// One script of a batch.
#[derive(Clone, Copy)]
pub enum Script {
    Index,
    /// From this row of the raw scores, counting from 0.
    Items(usize),
}

/// All the scripts of one batch. They have the same inputs.
pub struct ItemBundle {
    /// The raw one first.
    pub scorings: Vec<Scoring>,
}

impl ItemBundle {
    pub fn planned(folder: &Folder, plan: &Plan) -> Result<Vec<Self>> {
        let batches = Scoring::all(folder, plan)?.into_iter();
        Ok(batches.map(|scorings| Self { scorings }).collect())
    }

    pub fn scripts(&self) -> Vec<Script> {
        let firsts = (0..self.scorings[0].batch.dataset.items).step_by(ITEMS);
        let mut scripts = vec![Script::Index];
        scripts.extend(firsts.map(Script::Items));
        scripts
    }

    fn name(&self, script: Script) -> String {
        let batch = &self.scorings[0].batch;
        let last = match script {
            Script::Index => "index".to_owned(),
            Script::Items(first) => (first + 1).to_string(),
        };
        format!("items/{}/{}/{last}", batch.suite, batch.replicate)
    }

    pub fn node(&self, script: Script) -> String {
        format!("{}/{}", super::bundle::STAGE.name, self.name(script))
    }

    pub fn file(&self, script: Script) -> String {
        format!("{FOLDER}{}.js", self.name(script))
    }

    /// Where all its scripts are published.
    pub fn folder(&self) -> String {
        let batch = &self.scorings[0].batch;
        format!("{FOLDER}items/{}/{}/", batch.suite, batch.replicate)
    }

    /// All but the files of scores. Their own stamps name the questions, answers and replies.
    pub fn inputs(&self) -> Inputs {
        let mut corrections = Vec::new();
        for scoring in &self.scorings {
            if let Role::Correction(correction) = &scoring.role {
                corrections.push((&correction.name, &correction.reason));
            }
        }
        Inputs::default().with_setting("corrections", &corrections)
    }

    /// Opens the files that the stamp names, and those that they were scored from.
    pub fn open(&self, folder: &Folder, plan: &Plan, stamp: &Stamp) -> Result<OpenBatch> {
        let batch = &self.scorings[0].batch;
        let mut graders = Vec::new();
        for scoring in &self.scorings {
            graders.push(OpenScoring::new(folder, scoring, stamp)?);
        }

        let mut replies = Vec::new();
        let attempts = batch.attempts(plan, &folder.ledger())?;
        for attempt in &attempts.valid {
            let file = attempt.path_of(REPLIES_FILE);
            let mut lines = None;
            if !folder.may_lack(&file) {
                lines = Some(Lines::open(
                    folder,
                    &file,
                    attempt.digest_of(REPLIES_FILE)?,
                )?);
            }
            replies.push((file, lines));
        }
        Ok(OpenBatch {
            questions: record::open_lines(folder, batch.dataset.questions, QUESTIONS_FILE)?,
            replies,
            graders,
        })
    }

    pub fn make(&self, script: Script, batch: &OpenBatch, stamp: &Stamp) -> Result<Derived> {
        let rows = batch.graders[0].scores.count();
        let bytes = match script {
            Script::Index => bundle::script(stamp, (0..rows).map(|row| batch.line(row))),
            Script::Items(first) => {
                let shown = first..rows.min(first + ITEMS);
                bundle::script(stamp, shown.map(|row| batch.item(row)))
            }
        };
        Ok(Derived {
            files: vec![(self.file(script), bytes?)],
            ..Derived::default()
        })
    }
}

struct OpenScoring {
    scoring: Scoring,
    scores: ScoresFile,
    answers: Lines,
    /// By an item's line among the questions: its row of the scores and its line of the answers.
    /// Empty for the raw scoring, whose rows are read in turn.
    places: HashMap<usize, (usize, usize)>,
}

impl OpenScoring {
    fn new(folder: &Folder, scoring: &Scoring, stamp: &Stamp) -> Result<Self> {
        let file = scoring.file();
        let digest = stamp.inputs.get(&file);
        let digest =
            digest.ok_or_else(|| Error::failed(format!("{} was not made", folder.shown(&file))))?;
        let scores = ScoresFile::new(Lines::open(folder, &file, digest)?)?;
        let answers = record::open_lines(folder, scoring.grader.answers, ANSWERS_FILE)?;

        let mut places = HashMap::new();
        if !matches!(scoring.role, Role::Raw) {
            let mut answer_lines = HashMap::new();
            for line in 0..answers.count() {
                answer_lines.insert(id_in(&answers.bytes(line)?)?, line);
            }
            for (number, row) in scores.rows().enumerate() {
                let item = row?.item;
                if let Some(line) = answer_lines.get(item.id.as_str()) {
                    places.insert(item.line, (number, *line));
                }
            }
        }
        Ok(Self {
            scoring: scoring.clone(),
            scores,
            answers,
            places,
        })
    }
}

/// What one scoring has for one item.
struct Graded<'a> {
    scoring: &'a Scoring,
    row: Row,
    answer: Answer,
}

impl Graded<'_> {
    fn outcome(&self) -> Outcome {
        let Row { item, grade } = &self.row;
        match grade.verdict {
            Verdict::Pass => Outcome::Pass,
            Verdict::Unscored => Outcome::Unscored,
            Verdict::Fail if item.finish.is_some_and(|it| is_cut(it.name())) => Outcome::Cut,
            Verdict::Fail if grade.no_answer => Outcome::NoAnswer,
            Verdict::Fail => Outcome::Wrong,
        }
    }

    fn shown(self) -> Judged {
        let (role, correction) = match &self.scoring.role {
            Role::Raw => ("Scorer".to_owned(), None),
            Role::Frozen => ("Scorer as frozen".to_owned(), None),
            Role::Correction(correction) => (
                format!("Correction {}", correction.name),
                Some(correction.reason.clone()),
            ),
        };
        let grade = self.row.grade;
        Judged {
            role,
            correction,
            file: self.scoring.file(),
            verdict: grade.verdict,
            score: grade.score,
            extracted: grade.extracted,
            reason: grade.reason,
            expected: Expected::of(&self.answer),
        }
    }
}

pub struct OpenBatch {
    questions: Lines,
    /// Each valid attempt's file, with its lines unless `verify --partial` does without them.
    replies: Vec<(String, Option<Lines>)>,
    graders: Vec<OpenScoring>,
}

impl OpenBatch {
    pub fn lacks_replies(&self) -> bool {
        self.replies.iter().any(|(_, lines)| lines.is_none())
    }

    /// The raw grade of this row, and then the item's other grades.
    fn grades(&self, number: usize) -> Result<Vec<Graded<'_>>> {
        let raw = &self.graders[0];
        let row = raw.scores.row(number)?;
        let line = row.item.line;
        let mut grades = vec![Graded {
            scoring: &raw.scoring,
            answer: raw.answers.parse(line)?,
            row,
        }];
        for other in &self.graders[1..] {
            if let Some(&(number, answer_line)) = other.places.get(&line) {
                grades.push(Graded {
                    scoring: &other.scoring,
                    row: other.scores.row(number)?,
                    answer: other.answers.parse(answer_line)?,
                });
            }
        }
        Ok(grades)
    }

    fn line(&self, number: usize) -> Result<Line> {
        let mut grades = self.grades(number)?;
        grades.retain(|graded| !matches!(graded.scoring.role, Role::Frozen));
        let raw = &grades[0].row;
        let last = &grades[grades.len() - 1];
        Ok(Line::new(
            raw.item.id.clone(),
            raw.item.group.clone(),
            raw.grade.verdict,
            last.outcome(),
            last.row.grade.extracted.as_deref(),
            &last.answer,
        ))
    }

    fn item(&self, number: usize) -> Result<Item> {
        let grades = self.grades(number)?;
        let asked = &grades[0].row.item;
        let place = asked.reply;
        let Some((file, Some(lines))) = self.replies.get(place.attempt as usize) else {
            return Err(Error::failed(format!("{} has no reply", asked.id)));
        };
        let entry: Entry = lines.parse(place.line as usize)?;
        Ok(Item {
            prompt: Prompt::of(&self.questions.parse(asked.line)?),
            reply: Said::of(&entry.reply),
            finish: entry.finish,
            evidence: (file.clone(), place.line + 1),
            grades: grades.into_iter().map(Graded::shown).collect(),
        })
    }
}

/// What the nodes of one batch's scripts share, so that its files are opened once.
pub struct Shared {
    folder: Arc<Folder>,
    plan: Output<Plan>,
    pub bundle: ItemBundle,
    /// Held while a script is made, so only one is in memory, and the files are read in order.
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    open: Option<OpenBatch>,
    scripts_made: usize,
}

impl Shared {
    pub fn new(folder: Arc<Folder>, plan: Output<Plan>, bundle: ItemBundle) -> Arc<Self> {
        Arc::new(Self {
            folder,
            plan,
            bundle,
            progress: Mutex::default(),
        })
    }

    fn make(&self, script: Script, plan: &Plan, stamp: &Stamp) -> Result<Derived> {
        let mut progress = self.progress.lock();
        let batch = match progress.open.take() {
            Some(batch) => batch,
            None => self.bundle.open(&self.folder, plan, stamp)?,
        };
        let made = self.bundle.make(script, &batch, stamp);

        progress.scripts_made += 1;
        if progress.scripts_made < self.bundle.scripts().len() {
            progress.open = Some(batch);
        }
        made
    }
}

pub struct GatherItems {
    pub shared: Arc<Shared>,
    pub script: Script,
}

#[async_trait::async_trait]
impl Derive for GatherItems {
    fn main_file(&self) -> String {
        self.shared.bundle.file(self.script)
    }

    fn stamp_in(&self, bytes: &[u8]) -> Option<Stamp> {
        bundle::stamp_in(bytes)
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(self.shared.bundle.inputs())
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let plan = job.values.output(self.shared.plan)?;
        let stamp = job.stamp.clone();
        blocking(move || self.shared.make(self.script, &plan, &stamp)).await
    }
}

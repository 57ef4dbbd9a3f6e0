//! The grades that a scores file holds, whether or not it is up to date.

use crate::base::{Result, files};
use crate::checks::Verdict;
use crate::engine::evidence::RECEIPT;
use crate::engine::ledger::Attempt;
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder};
use crate::workloads::items::grade::Grade;
use crate::workloads::items::scores::{Row, ScoresFile, Scoring};
use crate::workloads::items::sheet::{Case, Sheet};
use std::io::BufReader;
use std::sync::Arc;

pub struct StoredGrades {
    file: ScoresFile,
    /// Those that were valid when it was made. Its rows number them.
    attempts: Vec<Arc<Attempt>>,
    has_same_scorer: bool,
}

pub struct StoredGrade {
    pub grade: Grade,
    /// It was given with today's answer and scorer.
    pub is_current: bool,
}

impl StoredGrades {
    /// Absent if the file is missing, damaged, or edited since it was sealed.
    pub fn open(folder: &Folder, scoring: &Scoring) -> Option<Self> {
        let name = scoring.file();
        let opened = files::open_regular(&folder.locate(&name).ok()?).ok()?;
        let lines = Lines::new(folder.shown(&name), Box::new(BufReader::new(opened))).ok()?;
        let file = ScoresFile::new(lines).ok()?;

        let stamp = &file.header.stamp;
        if let Some(sealed) = folder.sealed_outputs().get(&scoring.node())
            && sealed.key == stamp.key
            && sealed.files.get(&name).copied() != folder.digest_on_disk(&name)
        {
            return None;
        }

        let mut attempts = Vec::new();
        for attempt in folder.ledger().attempts_at(&scoring.batch.node()) {
            if stamp.inputs.get(&attempt.path_of(RECEIPT)).is_some() {
                attempts.push(attempt.clone());
            }
        }
        let scorer = Digest::of_json(&scoring.grader.scorer);
        Some(Self {
            has_same_scorer: stamp.inputs.get("scorer") == Some(scorer),
            attempts,
            file,
        })
    }

    fn rows_of<'a>(&'a self, attempt: &'a Attempt) -> impl Iterator<Item = Row> + 'a {
        self.file.rows().map_while(Result::ok).filter(|row| {
            let source = self.attempts.get(row.item.reply.attempt as usize);
            source.is_some_and(|source| source.folder == attempt.folder)
        })
    }

    /// Only a grade of this very reply.
    pub fn of_case(&self, sheet: &Sheet, case: &Case) -> Option<StoredGrade> {
        let attempt = &sheet.replies.source(case.place).attempt;
        let row = self.rows_of(attempt).find(|row| {
            row.item.reply.line == case.place.line
                && row.item.question == case.question.digest.into()
                && row.item.id == case.question.id
        })?;
        Some(StoredGrade {
            is_current: self.has_same_scorer && row.item.grader == case.grader,
            grade: row.grade,
        })
    }

    /// Such as `3 of 6 pass`. Absent if none of the attempt's replies has a grade.
    pub fn summary_of(&self, attempt: &Attempt) -> Option<String> {
        let mut graded = 0;
        let mut passed = 0;
        for row in self.rows_of(attempt) {
            graded += 1;
            passed += usize::from(row.grade.verdict == Verdict::Pass);
        }
        if graded == 0 {
            return None;
        }
        Some(format!("{passed} of {graded} pass"))
    }
}

//! Turns rows into the two files of a data set, in an order that the seed shuffles.
//!
//! The order depends on the items' ids alone. So reordering a table changes nothing, and a larger
//! `limit` keeps the items of a smaller one.

use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::engine::digest::Hashing;
use crate::plan::dataset::{Answer, Question};
use serde::Serialize;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Where an item's two lines wait on the disk, since a table may be larger than memory should be.
struct Waiting {
    rank: Digest,
    question: Range<u64>,
    answer: Range<u64>,
}

pub struct Compiler {
    seed: u32,
    temp_folder: PathBuf,
    lines: BufWriter<File>,
    length: u64,
    waiting: Vec<Waiting>,
    /// The row of each id so far.
    places: HashMap<String, String>,
}

/// A file that has no name yet.
pub struct Compiled {
    pub file: File,
    pub digest: Digest,
}

impl Compiler {
    pub fn new(seed: u32, temp_folder: &Path) -> Result<Self> {
        fs_err::create_dir_all(temp_folder)?;
        Ok(Self {
            seed,
            temp_folder: temp_folder.to_owned(),
            lines: BufWriter::new(tempfile::tempfile_in(temp_folder)?),
            length: 0,
            waiting: Vec::new(),
            places: HashMap::new(),
        })
    }

    /// Every row's id is entered, also where its item is left out. `is_typed` says that it comes
    /// from a column.
    pub fn enter_id(&mut self, id: &str, place: &str, is_typed: bool) -> Result<()> {
        let Some(earlier) = self.places.insert(id.to_owned(), place.to_owned()) else {
            return Ok(());
        };
        if is_typed {
            return Err(
                Error::bad_input(format!("the id `{id}` is also that of {earlier}"))
                    .hint("give each row an id of its own"),
            );
        }
        Err(
            Error::bad_input(format!("this is the same question as {earlier}"))
                .hint("remove one, or name a column with `id` to keep both"),
        )
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.places.keys().map(String::as_str)
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.places.contains_key(id)
    }

    fn write_line(&mut self, value: &impl Serialize) -> Result<Range<u64>> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.lines.write_all(&line)?;
        let start = self.length;
        self.length += line.len() as u64;
        Ok(start..self.length)
    }

    pub fn add(&mut self, question: &Question, answer: &Answer) -> Result<()> {
        let waiting = Waiting {
            // Must never change: a `limit` would choose other items.
            rank: Digest::of_json(&(self.seed, &question.id)),
            question: self.write_line(question)?,
            answer: self.write_line(answer)?,
        };
        self.waiting.push(waiting);
        Ok(())
    }

    fn gather(&self, lines: impl Iterator<Item = Range<u64>>) -> Result<Compiled> {
        let file = tempfile::tempfile_in(&self.temp_folder)?;
        let mut writer = Hashing::new(BufWriter::new(&file));
        let mut line = Vec::new();
        for range in lines {
            line.resize((range.end - range.start) as usize, 0);
            self.lines.get_ref().read_exact_at(&mut line, range.start)?;
            writer.write_all(&line)?;
        }
        writer.flush()?;
        let digest = writer.digest();
        Ok(Compiled { file, digest })
    }

    /// The questions, and the answers.
    pub fn finish(mut self, limit: Option<usize>) -> Result<[Compiled; 2]> {
        self.lines.flush()?;
        self.waiting.sort_unstable_by_key(|item| item.rank);
        self.waiting.truncate(limit.unwrap_or(usize::MAX));
        Ok([
            self.gather(self.waiting.iter().map(|item| item.question.clone()))?,
            self.gather(self.waiting.iter().map(|item| item.answer.clone()))?,
        ])
    }
}

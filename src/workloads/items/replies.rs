//! Which reply is each item's: the first to its question, over all the attempts under one key.

use super::batch::{Attempts, Batch};
use super::log::{Entry, Facts, REPLIES_FILE};
use crate::agent::limits::{Limit, Limits, Usage};
use crate::base::{Error, Result};
use crate::engine::ledger::Attempt;
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// Where a reply is. Both count from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// Among the valid attempts.
    pub attempt: u32,
    pub line: u32,
}

/// A reply that is kept, and is no result.
#[serde_with::skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Excluded {
    pub attempt: u32,
    pub reason: String,
    pub by_author: bool,
    pub known_verdict: Option<String>,
}

pub struct Source {
    pub attempt: Arc<Attempt>,
    pub facts: Facts,
    lines: Lines,
    /// Its replies that nothing cut or excluded.
    pub whole: usize,
}

#[derive(Default)]
pub struct Replies {
    pub sources: Vec<Source>,
    first: HashMap<Digest, Place>,
    excluded: HashMap<Digest, Vec<Excluded>>,
}

/// Whether today's limits would have ended a reply as those of its attempt did.
fn ends_alike(entry: &Entry, then: &Limits, now: &Limits) -> bool {
    if then == now {
        return true;
    }
    let needed = [
        (Limit::ReplyTokens, entry.reply.tokens().saturating_add(1)),
        (Limit::WallS, (entry.reply.seconds as u64).saturating_add(1)),
    ];
    let usage = Usage {
        limits: then.clone(),
        needed: needed.into(),
        hit: Vec::from_iter(entry.hit),
    };
    usage.conflict_with(now).is_none()
}

impl Replies {
    pub fn read(folder: &Folder, batch: &Batch, attempts: &Attempts) -> Result<Self> {
        let mut replies = Self::default();
        for attempt in &attempts.valid {
            let file = attempt.path_of(REPLIES_FILE);
            let mut source = Source {
                attempt: attempt.clone(),
                facts: attempt.facts()?,
                lines: Lines::open(folder, &file, attempt.digest_of(REPLIES_FILE)?)?,
                whole: 0,
            };
            if source.lines.count() != source.facts.lines {
                let file = folder.shown(&file);
                return Err(Error::failed(format!(
                    "{file} does not hold the replies that its receipt counts"
                )));
            }
            replies.enter(&mut source, attempts, &batch.dataset.limits)?;
            replies.sources.push(source);
        }
        Ok(replies)
    }

    fn enter(&mut self, source: &mut Source, attempts: &Attempts, limits: &Limits) -> Result<()> {
        let attempt = self.sources.len() as u32;
        let exclusions = attempts.exclusions.iter();
        let by_author: HashMap<_, _> = exclusions
            .filter(|exclusion| exclusion.attempt == source.attempt.folder)
            .map(|exclusion| (exclusion.question, exclusion))
            .collect();

        for line in 0..source.lines.count() {
            let entry: Entry = source.lines.parse(line)?;
            let question = entry.question;
            let excluded = match by_author.get(&question) {
                _ if entry.finish.is_none() => Excluded {
                    attempt,
                    reason: entry.detail.unwrap_or_default(),
                    by_author: false,
                    known_verdict: None,
                },
                Some(exclusion) => Excluded {
                    attempt,
                    reason: exclusion.reason.clone(),
                    by_author: true,
                    known_verdict: exclusion.known_verdict.clone(),
                },
                None => {
                    source.whole += 1;
                    if ends_alike(&entry, &source.facts.limits, limits) {
                        let line = line as u32;
                        self.first
                            .entry(question)
                            .or_insert(Place { attempt, line });
                    }
                    continue;
                }
            };
            self.excluded.entry(question).or_default().push(excluded);
        }
        Ok(())
    }

    pub fn place_of(&self, question: Digest) -> Option<Place> {
        self.first.get(&question).copied()
    }

    pub fn excluded(&self, question: Digest) -> &[Excluded] {
        self.excluded.get(&question).map_or(&[], Vec::as_slice)
    }

    /// `place` is one that `place_of` gave.
    pub fn source(&self, place: Place) -> &Source {
        &self.sources[place.attempt as usize]
    }

    pub fn entry(&self, place: Place) -> Result<Entry> {
        self.source(place).lines.parse(place.line as usize)
    }
}

//! What exports are made from: a folder that has just been verified.

use crate::base::{Context, Error, Result, files};
use crate::engine::ledger::{self, Attempt, Files};
use crate::engine::{Digest, Folder};
use crate::plan::Plan;
use crate::plan::compare::ScoreKind;
use crate::results::comparison::{self, Comparison};
use crate::results::scorecard::{self, CellScore, Evidence, Score, Scorecard};
use crate::verify::Sound;
use std::io::BufReader;
use std::sync::Arc;

pub struct SealedFolder {
    pub folder: Arc<Folder>,
    pub seal: Digest,
}

impl SealedFolder {
    pub fn new(folder: Arc<Folder>) -> Result<Self> {
        let seal = folder
            .ledger()
            .head()
            .ok_or_else(|| Error::failed(format!("{} has no seal", folder.name)))?;
        Ok(Self { folder, seal })
    }

    pub fn outputs(&self) -> Files {
        self.folder
            .sealed_outputs()
            .values()
            .flat_map(|record| record.files.clone())
            .collect()
    }

    fn result<T: serde::de::DeserializeOwned>(&self, file: &str) -> Result<T> {
        let digest = self.outputs().remove(file).ok_or_else(|| {
            Error::failed(format!(
                "{} holds a frozen plan, and no results yet",
                self.folder.name
            ))
            .hint("build it first")
        })?;
        self.folder.read_json(file, digest)
    }

    /// The times of the ledger's first and last entries, which stand in for the clock.
    pub fn span(&self) -> Result<[String; 2]> {
        #[derive(serde::Deserialize)]
        struct Dated {
            at: Option<String>,
        }
        let shown = self.folder.shown(ledger::FILE);
        let reader = BufReader::new(
            files::open_regular(&self.folder.path.join(ledger::FILE)).context(&shown)?,
        );
        let mut span: Option<[String; 2]> = None;
        for line in serde_json::Deserializer::from_reader(reader).into_iter::<Dated>() {
            let Some(at) = line.context(&shown)?.at else {
                continue;
            };
            match &mut span {
                Some([_, last]) => *last = at,
                None => span = Some([at.clone(), at]),
            }
        }
        span.ok_or_else(|| Error::failed(format!("{shown} holds no time")))
    }
}

pub struct Campaign {
    pub sealed: SealedFolder,
    pub plan: Plan,
    pub card: Scorecard,
}

pub struct Compared {
    pub sealed: SealedFolder,
    pub plan: Plan,
    pub comparison: Comparison,
}

pub enum Source {
    Campaign(Box<Campaign>),
    Comparison(Box<Compared>),
}

impl Source {
    pub fn read(Sound { folder, plan, .. }: Sound) -> Result<Self> {
        let sealed = SealedFolder::new(folder)?;
        Ok(match plan.design.compare {
            Some(_) => Self::Comparison(Box::new(Compared {
                comparison: sealed.result(comparison::FILE)?,
                sealed,
                plan,
            })),
            None => Self::Campaign(Box::new(Campaign {
                card: sealed.result(scorecard::FILE)?,
                sealed,
                plan,
            })),
        })
    }
}

impl Campaign {
    pub fn is_imported(&self) -> bool {
        self.card.evidence == Evidence::Imported
    }

    /// How many planned cells have no result.
    pub fn pending(&self) -> usize {
        let largest = self
            .card
            .suites
            .values()
            .filter_map(|suite| suite.pending.last());
        largest
            .map(|pending| pending.cells.saturating_sub(pending.measured))
            .sum()
    }

    /// A scorecard counts these after corrections, so the raw count is known only without any.
    pub(super) fn no_answer(&self, score: &Score, kind: ScoreKind) -> Option<usize> {
        if kind == ScoreKind::Raw && !self.plan.item_corrections.is_empty() {
            return None;
        }
        score.no_answer
    }

    /// An imported cell has none.
    pub(super) fn attempt_of(&self, cell: &CellScore) -> Option<Arc<Attempt>> {
        self.sealed
            .folder
            .ledger()
            .attempt(cell.provenance.attempt.as_ref()?)
            .cloned()
    }
}

pub fn evidence_name(evidence: Evidence) -> &'static str {
    if evidence == Evidence::Imported {
        "imported"
    } else {
        "measured"
    }
}

pub fn parse_time(text: &str, file: &str) -> Result<std::time::SystemTime> {
    humantime::parse_rfc3339(text)
        .map_err(|error| Error::failed(format!("{file}: `{text}` is no time: {error}")))
}

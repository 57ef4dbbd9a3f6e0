//! Holds a campaign's claims against its scorecard, and publishes them only if they stand.

use crate::base::{Error, Result, blocking};
use crate::engine::derive::{Derive, Derived, Index};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{self, Event, Note};
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values, seal};
use crate::plan::Plan;
use crate::plan::claims::NOTE;
use crate::report::markdown;
use crate::results::scorecard;
use std::collections::BTreeSet;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("claims", 1, Kind::Derive);
pub const NODE: &str = "claims";
pub const FILE: &str = "claims.json";
pub const MARKDOWN_FILE: &str = "claims.md";

pub fn published_ids(folder: &Folder) -> Result<BTreeSet<String>> {
    let ledger = folder.ledger();
    let lists = ledger
        .notes()
        .iter()
        .filter(|entered| entered.note.kind == NOTE)
        .map(|entered| entered.data::<Vec<String>>());
    Ok(lists
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

pub fn note_new_ids(folder: &Folder, plan: &Plan) -> Result<()> {
    let published = published_ids(folder)?;
    let new: Vec<_> = plan
        .claims
        .iter()
        .map(|claim| &claim.id)
        .filter(|id| !published.contains(*id))
        .collect();
    if !new.is_empty() {
        folder.append(Event::Note(Note {
            routine: true,
            ..Note::new(NOTE, &new)?
        }))?;
    }
    Ok(())
}

pub fn check(
    folder: &Folder,
    plan: &Plan,
    index: &Index,
    card: Digest,
    stamp: &Stamp,
) -> Result<Derived> {
    let card: serde_json::Value = folder.read_json(scorecard::FILE, card)?;
    let mut paths: BTreeSet<_> = folder.ledger().files().into_keys().collect();
    paths.extend(
        index
            .values()
            .flat_map(|record| record.files.keys().cloned())
            .chain([ledger::FILE, seal::SUMS, seal::INDEX].map(str::to_owned)),
    );
    let exists = |path: &str| {
        let (path, below) = (
            path.trim_end_matches('/'),
            format!("{}/", path.trim_end_matches('/')),
        );
        paths.contains(path)
            || paths
                .range(below.clone()..)
                .next()
                .is_some_and(|found| found.starts_with(&below))
    };
    let mut faults: Vec<_> = plan
        .claims
        .iter()
        .flat_map(|claim| claim.faults(&card, exists))
        .collect();
    let gone = published_ids(folder)?
        .into_iter()
        .filter(|id| !plan.claims.iter().any(|claim| claim.id == *id));
    faults.extend(gone.map(|id| format!("the claim {id} was published and is gone")));
    if !faults.is_empty() {
        return Err(Error::failed(faults.join("\n"))
            .hint("correct the claim, or move it under `retracted:` with a reason"));
    }
    #[derive(serde::Serialize)]
    struct ClaimsFile<'a> {
        format: Format<1>,
        campaign: &'a str,
        evidence: &'a serde_json::Value,
        claims: &'a [crate::plan::claims::Claim],
        #[serde(flatten)]
        stamp: &'a Stamp,
    }
    let file = ClaimsFile {
        format: Format::FIRST,
        campaign: &plan.campaign,
        evidence: &card["evidence"],
        claims: &plan.claims,
        stamp,
    };
    let files = vec![
        (FILE.to_owned(), pretty_json(&file)?),
        (
            MARKDOWN_FILE.to_owned(),
            markdown::claims(plan).into_bytes(),
        ),
    ];
    Ok(Derived {
        files,
        ..Derived::default()
    })
}

pub struct Claims {
    pub folder: Arc<Folder>,
    pub plan: Output<Plan>,
}

#[async_trait::async_trait]
impl Derive for Claims {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(Inputs::default())
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let (plan, stamp) = (job.values.output(self.plan)?, job.stamp.clone());
        let card = stamp
            .inputs
            .get(scorecard::FILE)
            .ok_or_else(|| Error::failed("there is no scorecard"))?;
        blocking(move || {
            check(
                &self.folder,
                &plan,
                &self.folder.current_outputs(),
                card,
                &stamp,
            )
        })
        .await
    }
}

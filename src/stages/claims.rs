//! Holds a campaign's claims against its scorecard, and publishes them only if they stand.

use crate::base::{Error, Result, blocking};
use crate::engine::derive::{Derive, Derived, Index};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{self, Event, Note};
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values, seal};
use crate::plan::Plan;
use crate::plan::claims::{Claim, NOTE};
use crate::report::markdown;
use crate::results::scorecard;
use std::collections::BTreeSet;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("claims", 1, Kind::Derive);
pub const NODE: &str = "claims";
pub const FILE: &str = "claims.json";
pub const MARKDOWN_FILE: &str = "claims.md";

#[derive(serde::Serialize)]
struct ClaimsFile<'a> {
    format: Format<1>,
    campaign: &'a str,
    evidence: &'a serde_json::Value,
    claims: &'a [Claim],
    #[serde(flatten)]
    stamp: &'a Stamp,
}

pub fn published_ids(folder: &Folder) -> Result<BTreeSet<String>> {
    let ledger = folder.ledger();
    let mut ids = BTreeSet::new();
    for entry in ledger.notes() {
        if entry.note.kind == NOTE {
            ids.extend(entry.data::<Vec<String>>()?);
        }
    }
    Ok(ids)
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

/// Every file that the folder has once it is sealed.
fn published_paths(folder: &Folder, index: &Index) -> BTreeSet<String> {
    let mut paths: BTreeSet<_> = folder.ledger().files().into_keys().collect();
    for record in index.values() {
        paths.extend(record.files.keys().cloned());
    }
    paths.extend([ledger::FILE, seal::SUMS, seal::INDEX].map(str::to_owned));
    paths
}

fn is_file_or_folder(paths: &BTreeSet<String>, path: &str) -> bool {
    let path = path.trim_end_matches('/');
    if paths.contains(path) {
        return true;
    }
    let prefix = format!("{path}/");
    let next = paths.range(prefix.clone()..).next();
    next.is_some_and(|found| found.starts_with(&prefix))
}

pub fn check(
    folder: &Folder,
    plan: &Plan,
    index: &Index,
    card: Digest,
    stamp: &Stamp,
) -> Result<Derived> {
    let card: serde_json::Value = folder.read_json(scorecard::FILE, card)?;
    let paths = published_paths(folder, index);

    let mut faults = Vec::new();
    for claim in &plan.claims {
        faults.extend(claim.faults(&card, |path| is_file_or_folder(&paths, path)));
    }
    let ids: BTreeSet<_> = plan.claims.iter().map(|claim| &claim.id).collect();
    for id in published_ids(folder)? {
        if !ids.contains(&id) {
            faults.push(format!("the claim {id} was published and is gone"));
        }
    }
    if !faults.is_empty() {
        return Err(Error::failed(faults.join("\n"))
            .hint("correct the claim, or move it under `retracted:` with a reason"));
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
        let plan = job.values.output(self.plan)?;
        let stamp = job.stamp.clone();
        let card = stamp
            .inputs
            .get(scorecard::FILE)
            .ok_or_else(|| Error::failed("there is no scorecard"))?;
        blocking(move || {
            let index = self.folder.current_outputs();
            check(&self.folder, &plan, &index, card, &stamp)
        })
        .await
    }
}

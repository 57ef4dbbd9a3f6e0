//! Takes production and the GPUs for all the campaigns of a build that share them, and gives them
//! back.

use crate::base::process::Identity;
use crate::base::{Result, console};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::preflight::PreflightResult;
use crate::engine::evidence::no_content;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Event, Ledger, Note};
use crate::engine::{Folder, Job, Output, Value, Work};
use crate::machine::guardian::Guardian;
use crate::machine::journal::{Order, Restoration};
use crate::machine::production::Production;
use crate::plan::paths::locate;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("lease", 1, Kind::Lease);
pub const RESTORE: Stage = Stage::new("restore", 1, Kind::Lease);

/// The kinds of note in a ledger.
const TAKEN: &str = "lease";
const RESTORED: &str = "restored";

#[derive(Serialize, Deserialize)]
pub struct Taken {
    pub lease: String,
    pub stops_production: bool,
}

/// Each lease in a ledger, with every attempt at ending it.
pub fn history(ledger: &Ledger) -> Result<Vec<(Taken, Vec<Restoration>)>> {
    let mut by_lease = HashMap::<_, Vec<_>>::new();
    for entry in ledger.notes() {
        if entry.note.kind == RESTORED {
            let restoration: Restoration = entry.data()?;
            let lease = restoration.lease.clone();
            by_lease.entry(lease).or_default().push(restoration);
        }
    }

    let mut leases = Vec::new();
    for entry in ledger.notes() {
        if entry.note.kind == TAKEN {
            let taken: Taken = entry.data()?;
            let restorations = by_lease.get(&taken.lease).cloned().unwrap_or_default();
            leases.push((taken, restorations));
        }
    }
    Ok(leases)
}

fn is_ended(restorations: &[Restoration]) -> bool {
    restorations.last().is_some_and(|last| last.ok)
}

/// Whether the ledger knows of each of its leases that the machine was put back.
pub fn are_all_ended(ledger: &Ledger) -> bool {
    history(ledger).is_ok_and(|leases| leases.iter().all(|(_, known)| is_ended(known)))
}

/// Enters in the ledger how its leases ended, as far as this machine's state folder knows.
pub fn adopt_restorations(folder: &Folder) -> Result<()> {
    let leases = history(&folder.ledger())?;
    for (taken, known) in &leases {
        if !is_ended(known)
            && let Some(found) = Restoration::read(&taken.lease)?
            && known.last() != Some(&found)
        {
            folder.append(Event::Note(Note::new(RESTORED, &found)?))?;
        }
    }
    Ok(())
}

/// The campaign's production, with `~/` expanded in the paths of its files.
fn production_of(campaign: &LocalCampaign) -> Option<Production> {
    let mut production = campaign.production.clone()?;
    for file in &mut production.files {
        if file.starts_with("~/") {
            *file = locate(&campaign.root, file).display().to_string();
        }
    }
    Some(production)
}

pub struct Lease {
    /// With each one's preflight, which has a value only if the campaign has something to measure.
    pub campaigns: Vec<(Arc<LocalCampaign>, Output<PreflightResult>)>,
    pub guardian: tokio::sync::Mutex<Option<Guardian>>,
}

pub struct Take(pub Arc<Lease>);
pub struct Restore(pub Arc<Lease>);

#[async_trait::async_trait]
impl Work for Take {
    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let users: Vec<_> = self
            .0
            .campaigns
            .iter()
            .filter_map(|(campaign, preflight)| {
                Some((campaign, job.values.output(*preflight).ok()?))
            })
            .collect();
        let Some((campaign, _)) = users.first() else {
            return Ok(no_content());
        };

        let order = Order {
            id: format!("{:016x}", fastrand::u64(..)),
            owner: Identity::of(std::process::id()),
            project: campaign.root.clone(),
            path_variable: std::env::var("PATH").unwrap_or_default(),
            production: production_of(campaign),
            gpus: users
                .iter()
                .flat_map(|(_, preflight)| &preflight.gpus)
                .map(|gpu| gpu.uuid.clone())
                .collect(),
        };
        let note = Note::new(
            TAKEN,
            &Taken {
                lease: order.id.clone(),
                stops_production: order.production.is_some(),
            },
        )?;
        let put_on_record = || -> Result<()> {
            for (campaign, _) in &users {
                campaign.folder.append(Event::Note(note.clone()))?;
            }
            Ok(())
        };

        let mut held = self.0.guardian.lock().await;
        let guardian = held.insert(Guardian::start(&order).await?);
        job.unless_interrupted(guardian.take(put_on_record)).await?;
        Ok(no_content())
    }
}

#[async_trait::async_trait]
impl Work for Restore {
    async fn make(self: Arc<Self>, _: Job) -> Result<Value> {
        let Some(guardian) = self.0.guardian.lock().await.take() else {
            return Ok(no_content());
        };
        let outcome = guardian.give_back().await;
        for (campaign, _) in &self.0.campaigns {
            // The machine's state matters more than the record of it, which the next build can take
            // in.
            adopt_restorations(&campaign.folder).unwrap_or_else(console::warn);
        }
        outcome?;
        Ok(no_content())
    }
}

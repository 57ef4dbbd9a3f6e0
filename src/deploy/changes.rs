//! Notices that an endpoint or a server's executable has changed, while nothing needs it.
//!
//! It asks only for metadata, waits only a moment, and says nothing of a server that is not there.

use super::campaign::LocalCampaign;
use super::{context, endpoint, runtime};
use crate::base::privacy::mask_model_name;
use crate::base::{Error, Result, blocking, secrets};
use crate::plan::pins::Pins;
use crate::plan::told::EndpointPins;
use crate::serve::ServerKind;
use crate::serve::client::Client;
use crate::serve::identity::{self, Identity};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// All that is needed to look at a campaign's endpoints, without reading the project.
#[derive(Serialize, Deserialize)]
pub struct Watched {
    campaign: String,
    lock: String,
    urls: Vec<String>,
    api_key_env: Option<String>,
    is_name_typed: bool,
    pins: EndpointPins,
    /// What the campaign's cells have had.
    context: Option<u64>,
}

pub enum Sight {
    /// No server is there, or it is the pinned one.
    NothingNew,
    /// It is the pinned one, and tells facts that the lock lacks.
    MoreFacts(Box<Identity>),
    Changed(Error),
}

impl Watched {
    /// Absent unless the campaign has endpoints.
    pub fn of(campaign: &LocalCampaign, pins: &Pins) -> Option<Self> {
        if campaign.driver().starts_server() {
            return None;
        }
        Some(Self {
            campaign: campaign.folder.name.clone(),
            lock: campaign.lock.shown.clone(),
            urls: campaign.serve.urls.clone(),
            api_key_env: campaign.serve.api_key_env.clone(),
            is_name_typed: campaign.model.name.is_some(),
            pins: endpoint::pins_in(&campaign.lock)?,
            context: context::held(campaign, pins).ok().flatten(),
        })
    }

    fn name(&self) -> &str {
        self.pins.model.pin.name.as_deref().unwrap_or_default()
    }

    async fn glance(&self, url: &str) -> Option<Identity> {
        let key = match &self.api_key_env {
            Some(variable) => Some(secrets::from_env(variable)?),
            None => None,
        };
        let client = Client::new(url, key).ok()?;
        identity::glance(&client, self.name()).await.ok()
    }

    /// For a server that does not list the pinned model. Some never did, and others are no model
    /// servers at all.
    fn other_model(&self, url: &str, now: &Identity) -> Option<Error> {
        let is_unknown = now.kind == ServerKind::Other;
        let may_never_have = self.is_name_typed && self.pins.knows_only_a_name();
        if is_unknown && (may_never_have || now.listed.is_empty()) {
            return None;
        }

        let name = self.name();
        let mut differences = self.pins.differences(now, true);
        if now.is_listed {
            let other = mask_model_name(&now.name);
            differences
                .model
                .insert(0, format!("name {name} to {other}"));
        } else {
            differences.model = vec![format!("`{name}` is no longer listed")];
            differences.runtime.clear();
        }

        let error = endpoint::differing(&self.campaign, &self.lock, url, &differences);
        if !self.is_name_typed && now.is_listed {
            return Some(error);
        }
        Some(error.hint(format!(
            "put the pinned one back, or name the new one in `model.name` and run `mmbt pin {}`",
            self.campaign
        )))
    }

    fn other_context(&self, url: &str, now: &Identity) -> Option<Error> {
        let held = self.context?;
        let loaded = now.loaded_context.filter(|loaded| *loaded != held)?;
        let error = Error::failed(format!(
            "the context differs from that of the campaign's cells: at {url}, {held} to {loaded}"
        ));
        Some(error.hint(format!(
            "make the server give {held} again, or set `serve.context: {loaded}` and run \
             `mmbt build {}`",
            self.campaign
        )))
    }

    async fn look_at(&self, url: &str, is_first: bool) -> Sight {
        let Some(now) = self.glance(url).await else {
            return Sight::NothingNew;
        };
        if !now.is_listed || mask_model_name(&now.name) != mask_model_name(self.name()) {
            let change = self.other_model(url, &now);
            return change.map_or(Sight::NothingNew, Sight::Changed);
        }

        let differences = self.pins.differences(&now, is_first);
        if !differences.is_empty() {
            let error = endpoint::differing(&self.campaign, &self.lock, url, &differences);
            return Sight::Changed(error);
        }
        if let Some(error) = self.other_context(url, &now) {
            return Sight::Changed(error);
        }

        let is_whole = self.pins.confirm_complete(&now).is_ok();
        if is_first && is_whole && self.pins.clone().learn(&now) {
            return Sight::MoreFacts(now.into());
        }
        Sight::NothingNew
    }

    /// One sight for each URL.
    pub async fn look(&self) -> Vec<Sight> {
        let urls = self.urls.iter().enumerate();
        join_all(urls.map(|(index, url)| self.look_at(url, index == 0))).await
    }
}

/// How a campaign's endpoints or its executable differ from the pins. With `learns`, the lock keeps
/// what a server that does not differ tells beyond it.
pub async fn of_campaign(
    campaign: Arc<LocalCampaign>,
    watched: Option<&Watched>,
    learns: bool,
) -> Result<Vec<Error>> {
    let Some(watched) = watched else {
        let change = blocking(move || runtime::change(&campaign, learns)).await?;
        return Ok(Vec::from_iter(change));
    };

    let mut changes = Vec::new();
    for sight in watched.look().await {
        match sight {
            Sight::Changed(error) => changes.push(error),
            Sight::MoreFacts(identity) if learns => endpoint::learn(&campaign.lock, &identity)?,
            _ => {}
        }
    }
    Ok(changes)
}

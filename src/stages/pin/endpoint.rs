//! Pins what an endpoint tells. A pin stays as it is unless a fact that the lock knows has moved.

use crate::base::Result;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::running::with_endpoint_hint;
use crate::deploy::{self, endpoint};
use crate::engine::Folder;
use crate::plan::lock::Pinned;
use crate::plan::masking::MODEL;
use crate::plan::pins::{ModelPin, RuntimePin};
use crate::plan::record;
use crate::plan::told::{EndpointPins, Known};
use crate::serve::ServerKind;
use crate::serve::client::Client;
use crate::serve::facts::FINGERPRINT;
use crate::serve::identity::{self, Identity, ServerFacts};
use serde_json::{Map, Value as Json};

/// What the first replica told when it was last deployed.
fn last_told(folder: &Folder) -> Option<Json> {
    let ledger = folder.ledger();
    let mut deployments = ledger.attempts_at(deploy::NODE);
    let last = deployments.rfind(|attempt| attempt.is_valid())?.clone();
    drop(deployments);
    drop(ledger);
    Some(folder.receipt(&last).ok()?.circumstances["replicas"][0]["told"].clone())
}

/// Stands in for a lock that is lost, so that pins of fewer facts are made again as they were.
fn published_pins(folder: &Folder) -> Option<EndpointPins> {
    let latest = record::latest(&folder.ledger()).ok()??;
    let pins = record::read_plan(folder, latest).ok()?.design.pins?;
    let mut model = Pinned::new(String::new(), pins.model);
    if let Some(digest) = pins.as_typed.get(MODEL) {
        model.pin.as_typed.insert(MODEL.to_owned(), *digest);
    }
    let runtime = Pinned::new(String::new(), pins.runtime);
    let mut published = EndpointPins { model, runtime };

    let told = last_told(folder).unwrap_or_default();
    let facts = |part: &str| serde_json::from_value(told[part].clone()).unwrap_or_default();
    let mut identity = Identity::default();
    identity.model = facts("model");
    identity.runtime = facts("runtime");
    published.learn(&identity);
    Some(published)
}

/// Absent unless the campaign was pinned to an endpoint.
fn earlier_pins(campaign: &LocalCampaign) -> Option<EndpointPins> {
    let pins = endpoint::pins_in(&campaign.lock).or_else(|| published_pins(&campaign.folder))?;
    Some(pins).filter(|pins| pins.runtime.pin.engine == campaign.serve.engine)
}

async fn ask(campaign: &LocalCampaign, earlier: Option<&EndpointPins>) -> Result<Identity> {
    let url = campaign.serve.urls.first().map_or("", String::as_str);
    let mut client = Client::new(url, campaign.api_key()?)?;
    let mut told = identity::ask(&client, campaign.model.name.as_deref())
        .await
        .map_err(with_endpoint_hint)?;
    if let Some(earlier) = earlier {
        earlier.confirm_complete(&told)?;
    }

    client.model.clone_from(&told.name);
    client.kind = told.kind;
    let patience = campaign.serve.silence();
    if !told.is_listed {
        identity::confirm_served(&client, &told, patience).await?;
    }
    if told.kind == ServerKind::Vllm && earlier.is_some_and(|pins| pins.fingerprint().is_some()) {
        let reply = identity::short_reply(&client, &Map::new(), patience).await?;
        if !reply.system_fingerprint.is_empty() {
            let fingerprint = reply.system_fingerprint.into();
            told.runtime.insert(FINGERPRINT.to_owned(), fingerprint);
        }
    }
    Ok(told)
}

fn settle(before: Option<Known>, identity: &Identity, found: &ServerFacts) -> Known {
    match before {
        Some(before) => before.renewed(identity, found),
        None => Known::first(identity, found),
    }
}

/// Absent if the earlier pin is of a model with another name or path.
fn known_of_model(earlier: Pinned<ModelPin>, identity: &Identity) -> Option<Known> {
    let pin = earlier.pin.unmasked(identity)?;
    if pin.name.as_ref() != Some(&identity.name) {
        return None;
    }
    Some(Known {
        told: pin.told,
        learned: earlier.learned,
    })
}

/// `pinned` holds all but what the endpoint tells.
pub async fn pin_model(
    campaign: &LocalCampaign,
    mut pinned: Pinned<ModelPin>,
) -> Result<Pinned<ModelPin>> {
    let earlier = earlier_pins(campaign);
    let identity = ask(campaign, earlier.as_ref()).await?;
    let before = earlier.and_then(|pins| known_of_model(pins.model, &identity));
    let known = settle(before, &identity, &identity.model);

    pinned.pin.name = Some(identity.name);
    pinned.pin.told = known.told;
    pinned.learned = known.learned;
    if campaign.model.prepare.is_none() {
        pinned.pin = pinned.pin.for_lock(campaign.model.name.is_some());
    }
    Ok(pinned)
}

/// `pinned` holds all but what the endpoint tells.
pub async fn pin_runtime(
    campaign: &LocalCampaign,
    mut pinned: Pinned<RuntimePin>,
) -> Result<Pinned<RuntimePin>> {
    let earlier = earlier_pins(campaign);
    let identity = ask(campaign, earlier.as_ref()).await?;
    let before = earlier.map(|pins| Known {
        told: pins.runtime.pin.told,
        learned: pins.runtime.learned,
    });
    let known = settle(before, &identity, &identity.runtime);

    pinned.pin.told = known.told;
    pinned.learned = known.learned;
    Ok(pinned)
}

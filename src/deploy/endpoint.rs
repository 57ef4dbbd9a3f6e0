//! Holds a running endpoint against the lock, and adds to the lock what it tells beyond that.

use super::campaign::LocalCampaign;
use crate::base::{Error, Result};
use crate::plan::lock::LockFile;
use crate::plan::told::{Differences, EndpointPins};
use crate::serve::ServerKind;
use crate::serve::facts::{FINGERPRINT, joined};
use crate::serve::identity::Identity;
use crate::serve::replica::Replica;

pub fn pins_in(lock: &LockFile) -> Option<EndpointPins> {
    let lock = lock.contents();
    Some(EndpointPins {
        model: lock.model.clone()?,
        runtime: lock.runtime.clone()?,
    })
}

/// `lock` is the lock's path as it is shown.
pub fn differing(campaign: &str, lock: &str, url: &str, differences: &Differences) -> Error {
    let (what, part) = if differences.runtime.is_empty() {
        ("model", " model")
    } else if differences.model.is_empty() {
        ("runtime", " runtime")
    } else {
        ("endpoint", "")
    };
    let how = joined(&[&differences.model[..], &differences.runtime[..]].concat());
    Error::failed(format!(
        "the {what} differs from its pin in {lock}: at {url}, {how}"
    ))
    .hint(format!(
        "put the pinned one back, or move the pin with `mmbt pin {campaign}{part}`"
    ))
}

/// For an endpoint that does not differ. No key changes, so a frozen campaign's lock is saved too.
pub fn learn(lock: &LockFile, identity: &Identity) -> Result<()> {
    let Some(mut pins) = pins_in(lock) else {
        return Ok(());
    };
    if !pins.learn(identity) {
        return Ok(());
    }
    lock.contents().model = Some(pins.model);
    lock.contents().runtime = Some(pins.runtime);
    lock.save()
}

pub fn confirm(campaign: &LocalCampaign, replica: &Replica, identity: &Identity) -> Result<()> {
    let Some(pins) = pins_in(&campaign.lock) else {
        return Ok(());
    };
    pins.confirm_complete(identity)?;

    let is_first = replica.number == 1;
    let differences = pins.differences(identity, is_first);
    if !differences.is_empty() {
        let name = &campaign.folder.name;
        let url = replica.client().base;
        return Err(differing(name, &campaign.lock.shown, &url, &differences));
    }
    if !is_first {
        return Ok(());
    }

    if let Some(fingerprint) = pins.fingerprint() {
        replica.expect_fingerprint(fingerprint);
    }
    learn(&campaign.lock, identity)
}

/// For once the replica has replied.
pub fn learn_fingerprint(campaign: &LocalCampaign, replica: &Replica) -> Result<()> {
    let is_pinned =
        replica.is_endpoint() && replica.number == 1 && replica.client().kind == ServerKind::Vllm;
    let fingerprint = replica.fingerprints().into_iter().next();
    let Some(fingerprint) = fingerprint.filter(|_| is_pinned) else {
        return Ok(());
    };

    let mut identity = Identity::default();
    identity
        .runtime
        .insert(FINGERPRINT.to_owned(), fingerprint.into());
    learn(&campaign.lock, &identity)
}

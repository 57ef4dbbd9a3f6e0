//! Holds what an endpoint tells against a lock, and decides what of it enters a pin.
//!
//! A pin's digest is in the key of every cell, so a fact cannot be added to it. A fact that is told
//! later is kept beside the pin, as `learned`. A change in either kind is a difference.

use super::as_typed::AsTyped;
use super::lock::Pinned;
use super::pins::{ModelPin, RuntimePin};
use crate::base::Result;
use crate::base::privacy::{self, mask_model_name};
use crate::serve::facts::{ANOTHER_FOLDER, FINGERPRINT, FOLDER, SERVER};
use crate::serve::identity::{Identity, ServerFacts};
use serde::{Deserialize, Serialize};

/// What one part of a lock knows of an endpoint.
pub struct Known {
    pub told: ServerFacts,
    pub learned: ServerFacts,
}

fn union(told: &ServerFacts, learned: &ServerFacts) -> ServerFacts {
    told.clone().into_iter().chain(learned.clone()).collect()
}

fn masked(facts: &ServerFacts) -> ServerFacts {
    let mut facts = facts.clone();
    for fact in facts.values_mut() {
        privacy::mask_strings(fact, mask_model_name);
    }
    facts
}

/// Adds the facts that are new, and says whether there were any.
fn learn(told: &ServerFacts, learned: &mut ServerFacts, found: &ServerFacts) -> bool {
    let count = learned.len();
    for (name, fact) in found {
        if !told.contains_key(name) {
            learned.entry(name.clone()).or_insert(fact.clone());
        }
    }
    learned.len() > count
}

impl Known {
    /// An occasional fact stays outside the pin, which must not depend on the moment.
    pub fn first(identity: &Identity, found: &ServerFacts) -> Self {
        let (learned, told) = found
            .clone()
            .into_iter()
            .partition(|(name, _)| identity.is_occasional(name));
        Self { told, learned }
    }

    /// For a part that is pinned again. Its digest moves if, and only if, a known fact has moved.
    pub fn renewed(mut self, identity: &Identity, found: &ServerFacts) -> Self {
        let known = union(&self.told, &self.learned);
        if identity.differences(&known, found).is_empty() {
            learn(&self.told, &mut self.learned, found);
            return self;
        }

        let mut renewed = Self::first(identity, found);
        if identity.differences(&known, &renewed.told).is_empty() {
            renewed.told.append(&mut renewed.learned);
        }
        // All that was learned has gone, as with a server of another kind.
        if renewed.told == self.told {
            let kind = identity.kind.name();
            renewed.told.insert(SERVER.to_owned(), kind.into());
        }
        renewed
    }
}

impl ModelPin {
    /// The pin with the paths that the lock has masked, if the endpoint still tells those.
    pub fn unmasked(&self, identity: &Identity) -> Option<Self> {
        if self.as_typed.is_empty() {
            return Some(self.clone());
        }

        let mut pin = Self {
            name: Some(identity.name.clone()),
            as_typed: AsTyped::new(),
            ..self.clone()
        };
        for (name, fact) in masked(&identity.model) {
            if pin.told.get(&name) == Some(&fact)
                && let Some(whole) = identity.model.get(&name)
            {
                pin.told.insert(name, whole.clone());
            }
        }
        Some(pin).filter(|pin| pin.digest(None) == self.digest(None))
    }
}

/// The two parts of a lock that an endpoint answers for.
#[derive(Clone, Serialize, Deserialize)]
pub struct EndpointPins {
    pub model: Pinned<ModelPin>,
    pub runtime: Pinned<RuntimePin>,
}

pub struct Differences {
    pub model: Vec<String>,
    pub runtime: Vec<String>,
}

impl Differences {
    pub fn is_empty(&self) -> bool {
        self.model.is_empty() && self.runtime.is_empty()
    }
}

impl EndpointPins {
    fn of_model(&self) -> ServerFacts {
        union(&self.model.pin.told, &self.model.learned)
    }

    fn of_runtime(&self) -> ServerFacts {
        union(&self.runtime.pin.told, &self.runtime.learned)
    }

    pub fn knows_only_a_name(&self) -> bool {
        self.of_model().is_empty() && self.of_runtime().is_empty()
    }

    pub fn fingerprint(&self) -> Option<String> {
        Some(self.of_runtime().get(FINGERPRINT)?.as_str()?.to_owned())
    }

    pub fn confirm_complete(&self, identity: &Identity) -> Result<()> {
        identity.confirm_complete(&self.of_model())?;
        identity.confirm_complete(&self.of_runtime())
    }

    /// Pins are made from the first replica. Others may keep the weights in another folder.
    pub fn differences(&self, identity: &Identity, is_first_replica: bool) -> Differences {
        let mut known = self.of_model();
        if !is_first_replica {
            known.remove(FOLDER);
        }
        let mut model = identity.differences(&masked(&known), &masked(&identity.model));

        let pin = &self.model.pin;
        let is_elsewhere = if pin.as_typed.is_empty() {
            pin.told
                .get("root")
                .is_some_and(|root| identity.model.get("root") != Some(root))
        } else {
            pin.unmasked(identity).is_none()
        };
        if model.is_empty() && is_elsewhere && identity.is_listed {
            model.push(ANOTHER_FOLDER.to_owned());
        }

        let runtime = identity.differences(&masked(&self.of_runtime()), &masked(&identity.runtime));
        Differences { model, runtime }
    }

    /// For an endpoint that does not differ. Says whether it told anything new.
    pub fn learn(&mut self, identity: &Identity) -> bool {
        let Self { model, runtime } = self;
        let of_model = learn(&model.pin.told, &mut model.learned, &identity.model);
        let of_runtime = learn(&runtime.pin.told, &mut runtime.learned, &identity.runtime);
        of_model || of_runtime
    }
}

//! A measured campaign as this machine has it.

use crate::base::{Error, Result};
use crate::drivers::{self, Driver};
use crate::engine::{Folder, NodeId, Values};
use crate::machine::production::Production;
use crate::plan::Setup;
use crate::plan::lock::LockFile;
use crate::plan::pipeline::{Model, Serve};
use crate::plan::speed::Layout;
use crate::sandbox;
use crate::serve::launch::Engine;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A measured campaign on this machine: what its nodes need that the plan does not say.
#[derive(Clone)]
pub struct LocalCampaign {
    pub root: PathBuf,
    pub folder: Arc<Folder>,
    pub lock: Arc<LockFile>,
    /// A frozen campaign's lock is written only once its plan is known not to have drifted.
    pub is_frozen: bool,
    pub model: Model,
    pub serve: Serve,
    /// As typed. What runs is the pin.
    pub sandbox: sandbox::Spec,
    pub setup: Arc<Setup>,
    /// The seed in `setup` is the pipeline's own, and not the default.
    pub sets_seed: bool,
    pub production: Option<Production>,
    /// It stops production, or uses GPUs by name or changes their limits.
    pub needs_lease: bool,
}

/// A campaign as it is served, or with `topology` one for each candidate.
pub struct Candidates {
    pub base: Arc<LocalCampaign>,
    pub candidates: BTreeMap<String, Arc<LocalCampaign>>,
    pub select: Option<NodeId>,
}

impl Candidates {
    pub fn winner<'a>(&self, values: &'a Values) -> Option<&'a str> {
        values.get(self.select?)?.tag.as_deref()
    }

    /// The one on which the suites run.
    pub fn settled(&self, values: &Values) -> Result<&Arc<LocalCampaign>> {
        let campaign = if self.select.is_some() {
            self.winner(values)
                .and_then(|winner| self.candidates.get(winner))
        } else {
            Some(&self.base)
        };
        campaign.ok_or_else(|| Error::failed("no topology is selected yet"))
    }
}

impl LocalCampaign {
    pub fn driver(&self) -> &'static dyn Driver {
        drivers::of(self.serve.engine)
    }

    /// The name by which the model is taken from Ollama's store, if it is.
    pub fn name_in_store(&self) -> Option<&str> {
        if self.serve.engine != Engine::Ollama || self.model.has_weights() {
            return None;
        }
        self.model.name.as_deref()
    }

    pub fn layout(&self) -> Layout {
        Layout {
            setup: self.setup.clone(),
            operating: self.serve.operating(),
        }
    }

    pub fn save_lock(&self) -> Result<()> {
        if self.is_frozen {
            Ok(())
        } else {
            self.lock.save()
        }
    }

    pub fn api_key(&self) -> Result<Option<String>> {
        let Some(name) = &self.serve.api_key_env else {
            return Ok(None);
        };
        let Some(key) = crate::base::secrets::from_env(name) else {
            let message =
                format!("the variable {name}, which `serve.api_key_env` names, is not set");
            return Err(Error::failed(message).hint("export it"));
        };
        Ok(Some(key))
    }

    pub fn differs_from_pin(&self, part: &str, how: impl std::fmt::Display) -> Error {
        Error::failed(format!(
            "the {part} differs from its pin in {}: {how}",
            self.lock.shown
        ))
        .hint(format!(
            "put the pinned one back, or move the pin with `mmbt pin {} {part}`",
            self.folder.name
        ))
    }
}

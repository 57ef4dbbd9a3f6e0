//! Pins the model, the runtime and the sandbox at first use. After that the lock answers for them.

mod endpoint;

pub use crate::deploy::pins::STAGE;

use crate::base::{Error, Result, blocking, console, container};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::{runtime, weights};
use crate::engine::{Digest, Job, Recall, Stamp, Value, Values, Work};
use crate::plan::lock::Pinned;
use crate::plan::paths::locate;
use crate::plan::pins::{ModelPin, RuntimePin, SandboxPin};
use crate::sandbox;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Model,
    Runtime,
    Sandbox,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Model, Self::Runtime, Self::Sandbox];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub struct Pin {
    pub campaign: Arc<LocalCampaign>,
    pub part: Part,
    /// `mmbt pin` asked for it.
    pub anew: bool,
}

impl Pin {
    /// The pipeline's words for this part. Another port or URL is the same server.
    pub fn source(&self) -> String {
        let LocalCampaign {
            model,
            serve,
            sandbox,
            ..
        } = &*self.campaign;
        let patterns = if model.files.is_empty() {
            None
        } else {
            Some(model.files.join(" "))
        };
        let told_by = if self.campaign.driver().starts_server() {
            None
        } else {
            Some("the endpoint".to_owned())
        };

        let words = match self.part {
            Part::Model => vec![
                ("hf", model.hf.clone()),
                ("revision", model.revision.clone()),
                ("file", model.file.clone()),
                ("files", patterns),
                ("path", model.path.clone()),
                ("name", self.name_that_picks()),
                ("told by", told_by),
            ],
            Part::Runtime => vec![
                ("engine", Some(serve.engine.name().to_owned())),
                ("binary", serve.binary.clone()),
                ("image", serve.image.clone()),
                (
                    "command",
                    serve
                        .command
                        .as_ref()
                        .map(|command| command.trim().to_owned()),
                ),
                ("serving", told_by.and(model.name.clone())),
            ],
            Part::Sandbox => vec![("sandbox", Some(sandbox.to_string()))],
        };
        words
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", value?)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Where mmbt gives a server its weights, a name is only a label.
    /// Other servers may choose their model by it.
    fn name_that_picks(&self) -> Option<String> {
        if self.campaign.driver().loads_weights() && self.campaign.name_in_store().is_none() {
            return None;
        }
        self.campaign.model.name.clone()
    }

    /// The source that the lock holds for this part, and its pin.
    fn locked(&self) -> Option<(String, Value)> {
        fn entry<T: Clone + Send + Sync + 'static>(
            pinned: &Pinned<T>,
            digest: Digest,
        ) -> (String, Value) {
            (
                pinned.source.clone(),
                Value::new(digest).with_detail(Arc::new(pinned.pin.clone())),
            )
        }
        let lock = self.campaign.lock.contents();
        match self.part {
            Part::Model => lock
                .model
                .as_ref()
                .map(|pinned| entry(pinned, pinned.pin.digest(None))),
            Part::Runtime => lock
                .runtime
                .as_ref()
                .map(|pinned| entry(pinned, Digest::of_json(&pinned.pin))),
            Part::Sandbox => lock
                .sandbox
                .as_ref()
                .map(|pinned| entry(pinned, Digest::of_json(&pinned.pin))),
        }
    }

    fn warn_of_other_weights(&self, value: &Value) {
        let pin = value
            .detail
            .as_ref()
            .and_then(|detail| detail.downcast_ref::<ModelPin>());
        if let Some(error) = pin.and_then(|pin| weights::change_in_store(&self.campaign, pin)) {
            console::warn(error.with_hint());
        }
        let Some((pin, typed)) = pin.zip(self.campaign.model.path.as_ref()) else {
            return;
        };
        let path = locate(&self.campaign.root, typed);
        if !path.exists() {
            return;
        }

        let how = match weights::departure(&path, &pin.files, &self.campaign.folder.store.stats) {
            Ok(None) => return,
            Ok(Some(how)) => how,
            Err(error) => error.message,
        };
        let error = self
            .campaign
            .differs_from_pin("model", format_args!("in {typed}, {how}"));
        console::warn(error.with_hint());
    }

    async fn pin_model(&self, source: String) -> Result<Pinned<ModelPin>> {
        let campaign = &self.campaign;
        let pin = ModelPin {
            name: self.name_that_picks(),
            ..weights::pin(campaign).await?
        };
        let pinned = Pinned::new(source, pin);
        if campaign.driver().starts_server() {
            return Ok(pinned);
        }
        endpoint::pin_model(campaign, pinned).await
    }

    async fn pin_runtime(&self, source: String) -> Result<Pinned<RuntimePin>> {
        let campaign = self.campaign.clone();
        let pinned = blocking(move || runtime::pin(&campaign, source)).await?;
        if self.campaign.driver().starts_server() {
            return Ok(pinned);
        }
        endpoint::pin_runtime(&self.campaign, pinned).await
    }

    async fn pin_sandbox(&self) -> Result<SandboxPin> {
        let mut spec = self.campaign.sandbox.clone();
        blocking(move || {
            if let Some(settings) = &mut spec.container {
                settings.image = container::pin(spec.kind.name(), &settings.image)?;
            }
            Ok(SandboxPin {
                spec,
                policy: sandbox::POLICY,
            })
        })
        .await
    }

    async fn pin_anew(&self) -> Result<()> {
        let source = self.source();
        match self.part {
            Part::Model => {
                let pinned = self.pin_model(source).await?;
                self.campaign.lock.contents().model = Some(pinned);
            }
            Part::Runtime => {
                let pinned = self.pin_runtime(source).await?;
                self.campaign.lock.contents().runtime = Some(pinned);
            }
            Part::Sandbox => {
                let pin = self.pin_sandbox().await?;
                self.campaign.lock.contents().sandbox = Some(Pinned::new(source, pin));
            }
        }
        self.campaign.save_lock()
    }
}

#[async_trait::async_trait]
impl Work for Pin {
    fn recall(&self, _: &Stamp, _: &Values) -> Result<Recall> {
        Ok(match self.locked() {
            _ if self.anew => Recall::Stale("mmbt pin asked for it".to_owned()),
            Some((source, value)) if source == self.source() => {
                self.warn_of_other_weights(&value);
                Recall::Fresh(value)
            }
            Some(_) => Recall::Stale(format!("the pipeline names another {}", self.part.name())),
            None => Recall::Stale("not pinned yet".to_owned()),
        })
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        job.unless_interrupted(self.pin_anew()).await?;
        self.locked()
            .map(|(_, value)| value)
            .ok_or_else(|| Error::failed("the pin was not kept"))
    }
}

//! Pins the model, the runtime and the sandbox at first use. After that the lock answers for them.

pub use crate::deploy::pins::STAGE;

use crate::base::{Result, blocking, console, container};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::{runtime, weights};
use crate::engine::{Digest, Job, Recall, Stamp, Value, Values, Work};
use crate::plan::lock::Pinned;
use crate::plan::paths::locate;
use crate::plan::pins::{ModelPin, RuntimePin, SandboxPin};
use crate::serve::client::Client;
use crate::serve::identity::{self, Identity};
use crate::{drivers, sandbox};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Part {
    Model,
    Runtime,
    Sandbox,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Model, Self::Runtime, Self::Sandbox];

    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Runtime => "runtime",
            Self::Sandbox => "sandbox",
        }
    }
}

pub struct Pin {
    pub site: Arc<LocalCampaign>,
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
        } = &*self.site;
        let patterns = (!model.files.is_empty()).then(|| model.files.join(" "));
        let is_asked =
            (!drivers::of(serve.engine).starts_server()).then(|| "the endpoint".to_owned());
        let words = match self.part {
            Part::Model => vec![
                ("hf", model.hf.clone()),
                ("revision", model.revision.clone()),
                ("file", model.file.clone()),
                ("files", patterns),
                ("path", model.path.clone()),
                ("name", self.name_that_picks()),
                ("told by", is_asked),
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
                ("serving", is_asked.and(model.name.clone())),
            ],
            Part::Sandbox => vec![("sandbox", Some(sandbox.to_string()))],
        };
        words
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", value?)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Where mmbt gives a server its weights, a name is only a label. Other servers may choose their model by it.
    fn name_that_picks(&self) -> Option<String> {
        self.site
            .model
            .name
            .clone()
            .filter(|_| !self.site.driver().loads_weights())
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
        let lock = self.site.lock.contents();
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
        let Some((pin, typed)) = pin.zip(self.site.model.path.as_ref()) else {
            return;
        };
        let path = locate(&self.site.root, typed);
        if path.exists() {
            let departure = weights::departure(&path, &pin.files, &self.site.folder.store.stats);
            if let Some(how) = departure.unwrap_or_else(|error| Some(error.message)) {
                console::warn(
                    self.site
                        .differs_from_pin("model", format_args!("in {typed}, {how}"))
                        .with_hint(),
                );
            }
        }
    }

    async fn ask_endpoint(&self) -> Result<Option<Identity>> {
        let Some(url) = self.site.serve.urls.first() else {
            return Ok(None);
        };
        let client = Client::new(url, self.site.api_key()?)?;
        let identity = identity::ask(&client, self.site.model.name.as_deref())
            .await
            .map_err(crate::deploy::running::with_endpoint_hint)?;
        let lock = self.site.lock.contents();
        if let Some(pinned) = &lock.model {
            identity.confirm_complete(&pinned.pin.told)?;
        }
        if let Some(pinned) = &lock.runtime {
            identity.confirm_complete(&pinned.pin.told)?;
        }
        Ok(Some(identity))
    }

    async fn pin_anew(&self) -> Result<()> {
        let (site, source) = (self.site.clone(), self.source());
        match self.part {
            Part::Model => {
                let mut pin = ModelPin {
                    name: self.name_that_picks(),
                    ..weights::pin(&site).await?
                };
                if let Some(identity) = self.ask_endpoint().await? {
                    (pin.name, pin.told) = (Some(identity.name), identity.model);
                }
                if !site.driver().starts_server() && site.model.prepare.is_none() {
                    pin = pin.for_lock(site.model.name.is_some());
                }
                site.lock.contents().model = Some(Pinned { source, pin });
            }
            Part::Runtime => {
                let told = self
                    .ask_endpoint()
                    .await?
                    .map(|identity| identity.runtime)
                    .unwrap_or_default();
                let pin = RuntimePin {
                    told,
                    ..blocking(move || runtime::pin(&site)).await?
                };
                self.site.lock.contents().runtime = Some(Pinned { source, pin });
            }
            Part::Sandbox => {
                let mut spec = site.sandbox.clone();
                let spec = blocking(move || {
                    if let Some(its) = &mut spec.container {
                        its.image = container::pin(spec.kind.name(), &its.image)?;
                    }
                    Ok(spec)
                });
                let pin = SandboxPin {
                    spec: spec.await?,
                    policy: sandbox::POLICY,
                };
                site.lock.contents().sandbox = Some(Pinned { source, pin });
            }
        }
        self.site.save_lock()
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
            .ok_or_else(|| crate::base::Error::failed("the pin was not kept"))
    }
}

//! `model.prepare`: a command that turns the pinned files into the served ones.
//!
//! The lock holds the output's digest, so a clone needs the output only to measure.

use crate::base::Result;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::prepare::execute;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Inputs, Job, Output, Recall, Stamp, Value, Values, Work};
use crate::plan::pins::{Files, ModelPin, PreparedPin};
use crate::plan::pipeline;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("prepare", 1, Kind::Derive);

pub struct Prepare {
    pub site: Arc<LocalCampaign>,
    pub recipe: pipeline::Prepare,
    pub input_files: Files,
    pub model: Output<ModelPin>,
    pub anew: bool,
}

impl Prepare {
    fn value(&self, prepared: PreparedPin, values: &Values) -> Result<Value> {
        Ok(
            Value::new(values.output(self.model)?.digest(Some(&prepared)))
                .with_detail(Arc::new(prepared)),
        )
    }
}

#[async_trait::async_trait]
impl Work for Prepare {
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        let command =
            Inputs::default().with("prepare.command", Digest::of(self.recipe.command.trim()));
        Ok(self
            .input_files
            .iter()
            .fold(command, |inputs, (path, digest)| {
                inputs.with(format!("prepare.inputs {path}"), *digest)
            }))
    }

    fn recall(&self, stamp: &Stamp, values: &Values) -> Result<Recall> {
        let locked = self
            .site
            .lock
            .contents()
            .prepared
            .clone()
            .filter(|_| !self.anew);
        let Some(locked) = locked else {
            return Ok(Recall::Stale("not prepared yet".to_owned()));
        };
        match stamp.inputs.changes_since(&locked.made_from) {
            Some(changes) => Ok(Recall::Stale(changes)),
            None => self
                .value(
                    PreparedPin {
                        recipe: self.recipe.clone(),
                        ..locked
                    },
                    values,
                )
                .map(Recall::Fresh),
        }
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let model = job.values.output(self.model)?;
        let mut prepared = PreparedPin {
            recipe: self.recipe.clone(),
            made_from: job.stamp.inputs.clone(),
            files: Files::new(),
        };
        prepared.files = job
            .unless_interrupted(execute(&self.site, &model, &prepared))
            .await?;
        self.site.lock.contents().prepared = Some(prepared.clone());
        self.site.save_lock()?;
        self.value(prepared, &job.values)
    }
}

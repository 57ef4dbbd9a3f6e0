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
    pub campaign: Arc<LocalCampaign>,
    pub recipe: pipeline::Prepare,
    pub input_files: Files,
    pub model: Output<ModelPin>,
    pub anew: bool,
}

impl Prepare {
    fn value(&self, prepared: PreparedPin, values: &Values) -> Result<Value> {
        let digest = values.output(self.model)?.digest(Some(&prepared));
        Ok(Value::new(digest).with_detail(Arc::new(prepared)))
    }
}

#[async_trait::async_trait]
impl Work for Prepare {
    fn inputs(&self, _: &Values) -> Result<Inputs> {
        let command = Digest::of(self.recipe.command.trim());
        let mut inputs = Inputs::default().with("prepare.command", command);
        for (path, digest) in &self.input_files {
            inputs.insert(format!("prepare.inputs {path}"), *digest);
        }
        Ok(inputs)
    }

    fn recall(&self, stamp: &Stamp, values: &Values) -> Result<Recall> {
        let locked = self.campaign.lock.contents().prepared.clone();
        let locked = match locked {
            Some(locked) if !self.anew => locked,
            _ => return Ok(Recall::Stale("not prepared yet".to_owned())),
        };
        if let Some(changes) = stamp.inputs.changes_since(&locked.made_from) {
            return Ok(Recall::Stale(changes));
        }

        let prepared = PreparedPin {
            recipe: self.recipe.clone(),
            ..locked
        };
        Ok(Recall::Fresh(self.value(prepared, values)?))
    }

    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let model = job.values.output(self.model)?;
        let mut prepared = PreparedPin {
            recipe: self.recipe.clone(),
            made_from: job.stamp.inputs.clone(),
            files: Files::new(),
        };
        prepared.files = job
            .unless_interrupted(execute(&self.campaign, &model, &prepared))
            .await?;

        self.campaign.lock.contents().prepared = Some(prepared.clone());
        self.campaign.save_lock()?;
        self.value(prepared, &job.values)
    }
}

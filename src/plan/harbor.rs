//! What a Harbor task has in place of starting files and a shared sandbox.

use crate::base::is_default;
use crate::checks::reward::rule::Rule;
use crate::engine::{Digest, Inputs};
use crate::sandbox::environment::image::Recipe;
use crate::sandbox::environment::{Actor, POLICY, Settings, Spec};
use serde::{Deserialize, Serialize};

pub const INSTRUCTION: &str = "instruction.md";

#[derive(Clone, Serialize, Deserialize)]
pub struct Harbor {
    pub image: Recipe,
    pub build_timeout_s: u32,
    pub settings: Settings,
}

/// Who runs a task's tests, and which of their rewards passes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Verifier {
    #[serde(flatten)]
    pub actor: Actor,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reward: Rule,
}

impl Harbor {
    /// What a program can feel of it, apart from the image's id.
    pub fn inputs(&self) -> Inputs {
        Inputs::default()
            .with("environment/", Digest::of_json(&self.image))
            .with("task.toml", Digest::of_json(&(POLICY, &self.settings)))
    }

    pub fn in_image(&self, image: Digest) -> Spec {
        Spec {
            image,
            settings: self.settings.clone(),
        }
    }
}

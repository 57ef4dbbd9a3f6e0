//! The routes that every server is asked, and the basic facts in their answers.
//!
//! Stored locks hold these facts, so what is read here must never change.

use super::values::{add, digest_of, tokens_in};
use crate::base::Result;
use crate::serve::facts::Identity;
use crate::serve::listing::items;
use crate::serve::routes::Routes;
use serde_json::Value as Json;

pub struct Answers {
    pub models: Json,
    /// llama.cpp's.
    pub props: Json,
    /// These two are Ollama's.
    pub tags: Json,
    pub version: Json,
}

impl Answers {
    async fn of_other_routes(routes: &Routes<'_>) -> Result<Self> {
        let (props, tags, version) = tokio::try_join!(
            routes.get_basic("props"),
            routes.get_basic("api/tags"),
            routes.get_basic("api/version")
        )?;
        Ok(Self {
            models: Json::Null,
            props,
            tags,
            version,
        })
    }

    /// The list comes first, since its failure says best what is wrong with a server.
    pub async fn in_turn(routes: &Routes<'_>) -> Result<Self> {
        let models = routes.models().await?;
        let others = Self::of_other_routes(routes).await?;
        Ok(Self { models, ..others })
    }

    pub async fn at_once(routes: &Routes<'_>) -> Result<Self> {
        let (models, others) = tokio::try_join!(routes.models(), Self::of_other_routes(routes))?;
        Ok(Self { models, ..others })
    }

    pub fn tag_of(&self, entry: &Json) -> &Json {
        let mut tags = items(&self.tags["models"]).iter();
        tags.find(|tag| tag["name"] == entry["id"])
            .unwrap_or(&Json::Null)
    }

    pub fn identity(&self, entry: &Json) -> Identity {
        let mut identity = Identity::default();
        let meta = &entry["meta"];
        for name in ["n_params", "size", "n_vocab", "n_embd"] {
            add(&mut identity.model, name, &meta[name]);
        }
        add(&mut identity.model, "root", &entry["root"]);
        add(&mut identity.model, "digest", &self.tag_of(entry)["digest"]);

        let contexts = [
            &self.props["default_generation_settings"]["n_ctx"],
            &meta["n_ctx"],
            &entry["max_model_len"],
        ];
        identity.context = contexts
            .into_iter()
            .find(|told| told.is_u64())
            .and_then(tokens_in);

        let runtime = &mut identity.runtime;
        add(runtime, "build", &self.props["build_info"]);
        add(runtime, "version", &self.version["version"]);
        add(
            runtime,
            "chat_template",
            &digest_of(&self.props["chat_template"]),
        );
        add(runtime, "context", &identity.context.into());
        identity
    }
}

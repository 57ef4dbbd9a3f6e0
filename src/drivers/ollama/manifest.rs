//! A model as Ollama stores it: a manifest that lists layers, each a blob named by its digest.

use super::modelfile::Modelfile;
use super::name::Name;
use crate::base::{Context, Error, Result, files};
use crate::engine::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use std::path::{Path, PathBuf};

const LAYER_TYPE: &str = "application/vnd.ollama.image.";

/// The kind of the layer that holds the weights.
pub const WEIGHTS: &str = "model";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub config: Layer,
    #[serde(default)]
    layers: Option<Vec<Layer>>,
    #[serde(flatten)]
    rest: Map<String, Json>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    media_type: String,
    pub digest: Digest,
    size: u64,
    #[serde(flatten)]
    rest: Map<String, Json>,
}

impl Layer {
    /// Such as `model`, `template` or `params`.
    pub fn kind(&self) -> &str {
        self.media_type.rsplit('.').next().unwrap_or_default()
    }
}

pub fn path_of(store: &Path, name: &Name) -> PathBuf {
    store.join("manifests").join(name.path())
}

pub fn blob(store: &Path, digest: Digest) -> PathBuf {
    store.join(format!("blobs/sha256-{}", digest.hex()))
}

/// Makes a file a blob of mmbt's own store, with no copy.
pub fn link_blob(store: &Path, digest: Digest, file: &Path) -> Result<()> {
    let link = blob(store, digest);
    if link.exists() {
        fs_err::remove_file(&link)?;
    }
    Ok(fs_err::os::unix::fs::symlink(file, link)?)
}

fn write_blob(store: &Path, bytes: &[u8]) -> Result<Digest> {
    // One that is there may be a link into the user's store, which must not be written through.
    let digest = Digest::of(bytes);
    if !blob(store, digest).exists() {
        fs_err::write(blob(store, digest), bytes)?;
    }
    Ok(digest)
}

fn read_object(store: &Path, layer: &Layer) -> Result<Map<String, Json>> {
    let path = blob(store, layer.digest);
    serde_json::from_slice(&fs_err::read(&path)?).context(path.display())
}

impl Manifest {
    /// With the digest of its bytes, which is the id that `ollama list` shows.
    pub fn read(path: &Path) -> Result<(Self, Digest)> {
        let bytes = fs_err::read(path)?;
        let manifest = serde_json::from_slice(&bytes).map_err(|error| {
            Error::failed(format!("{} is not a manifest: {error}", path.display()))
        })?;
        Ok((manifest, Digest::of(&bytes)))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let bytes = serde_json::to_vec(self)?;
        files::write(path, &bytes, files::Durability::Remakeable)
    }

    pub fn layers(&self) -> &[Layer] {
        self.layers.as_deref().unwrap_or_default()
    }

    /// In place of any other layer of this kind.
    pub fn set_layer(&mut self, kind: &str, digest: Digest, size: u64) {
        let layers = self.layers.get_or_insert_default();
        layers.retain(|layer| layer.kind() != kind);
        layers.push(Layer {
            media_type: format!("{LAYER_TYPE}{kind}"),
            digest,
            size,
            rest: Map::new(),
        });
    }

    fn set_text(&mut self, store: &Path, kind: &str, text: &str) -> Result<()> {
        self.set_layer(kind, write_blob(store, text.as_bytes())?, text.len() as u64);
        Ok(())
    }

    /// Puts what a Modelfile sets over what the model has.
    pub fn apply(&mut self, store: &Path, modelfile: &Modelfile) -> Result<()> {
        if let Some(template) = &modelfile.template {
            self.set_text(store, "template", template)?;
        }
        if let Some(system) = &modelfile.system {
            self.set_text(store, "system", system)?;
        }
        if !modelfile.messages.is_empty() {
            self.set_text(store, "messages", &json!(modelfile.messages).to_string())?;
        }

        if !modelfile.parameters.is_empty() {
            let mut parameters = match self.layers().iter().find(|it| it.kind() == "params") {
                Some(layer) => read_object(store, layer)?,
                None => Map::new(),
            };
            parameters.extend(modelfile.parameters.clone());
            self.set_text(store, "params", &json!(parameters).to_string())?;
        }
        self.apply_to_config(store, modelfile)
    }

    fn apply_to_config(&mut self, store: &Path, modelfile: &Modelfile) -> Result<()> {
        if !modelfile.shapes_prompt() && modelfile.parser.is_none() {
            return Ok(());
        }

        // Ollama passes over the template of a model that has a renderer.
        let mut config = read_object(store, &self.config)?;
        if modelfile.template.is_some() && modelfile.renderer.is_none() {
            config.remove("renderer");
            config.remove("parser");
        }
        for (key, name) in [
            ("renderer", &modelfile.renderer),
            ("parser", &modelfile.parser),
        ] {
            if let Some(name) = name {
                config.insert(key.to_owned(), json!(name));
            }
        }

        let bytes = serde_json::to_vec(&config)?;
        self.config.digest = write_blob(store, &bytes)?;
        self.config.size = bytes.len() as u64;
        Ok(())
    }
}

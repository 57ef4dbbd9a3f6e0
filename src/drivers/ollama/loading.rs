//! Gives a private Ollama its one model. Its store links to the weights, and holds no copy.

use super::manifest::{self, Manifest};
use super::modelfile::Modelfile;
use super::name::Name;
use super::store::store_of;
use crate::base::log::Log;
use crate::base::{Error, Result, blocking, text};
use crate::engine::Digest;
use crate::serve::client::Client;
use crate::serve::http::{body_of, http_client};
use crate::serve::launch::Launch;
use serde_json::{Value as Json, json};
use std::io::Read;
use std::path::{Path, PathBuf};

/// More than the metadata at the start of a GGUF, of which most is the vocabulary.
const HEADER_BYTES: u64 = 64 << 20;

/// What Ollama logs when it gives a model one slot, whatever it was asked for.
const ONE_SLOT_ONLY: &str = "does not currently support parallel requests";

const GREETING: &str = "Hello";

fn own_manifest(launch: &Launch, store: &Path) -> Result<PathBuf> {
    let name = Name::parse(&launch.model_name)
        .ok_or_else(|| Error::failed(format!("Ollama refuses the name `{}`", launch.model_name)))?;
    Ok(manifest::path_of(store, &name))
}

fn pinned_digest(launch: &Launch) -> Result<Digest> {
    let digest = launch.model_files.get(Path::new(&launch.model_path));
    digest
        .copied()
        .ok_or_else(|| Error::failed(format!("{} is not pinned", launch.model_path)))
}

/// The pipeline's Modelfile. `serve.context` goes over any `num_ctx`.
fn settings(launch: &Launch) -> Result<Modelfile> {
    let mut modelfile = match &launch.modelfile {
        Some(path) => Modelfile::read(path, &path.to_string_lossy())?,
        None => Modelfile::default(),
    };
    if let Some(context) = launch.context {
        modelfile
            .parameters
            .insert("num_ctx".into(), context.into());
    }
    Ok(modelfile)
}

/// Adds the model whose manifest, in the user's store, is at the launch's `model_path`.
pub fn add_stored(launch: &Launch, store: &Path) -> Result<()> {
    let original = Path::new(&launch.model_path);
    let (mut manifest, digest) = Manifest::read(original)?;
    if digest != pinned_digest(launch)? {
        return Err(Error::failed(format!(
            "`{}` changed in Ollama's store during the build",
            launch.model_name
        )));
    }

    for layer in manifest.layers().iter().chain([&manifest.config]) {
        let blob = manifest::blob(store_of(original), layer.digest);
        manifest::link_blob(store, layer.digest, &blob)?;
    }
    manifest.apply(store, &settings(launch)?)?;
    manifest.write(&own_manifest(launch, store)?)
}

/// Writes a sparse file of the size of a GGUF, with only its metadata. Returns that size.
fn write_header(gguf: &Path, header: &Path) -> Result<u64> {
    let original = fs_err::File::open(gguf)?;
    let size = original.metadata()?.len();
    let mut copy = fs_err::File::create(header)?;
    std::io::copy(&mut original.take(HEADER_BYTES), &mut copy)?;
    copy.set_len(size)?;
    Ok(size)
}

/// Ollama chooses a template and a parser by a GGUF's metadata, so it makes the manifest. It sets
/// the times of the file that it is given, so it sees the real one only afterwards.
async fn add_gguf(launch: &Launch, store: &Path, client: &Client) -> Result<()> {
    let gguf = PathBuf::from(&launch.model_path);
    let digest = pinned_digest(launch)?;
    let size = {
        let gguf = gguf.clone();
        let header = manifest::blob(store, digest);
        blocking(move || write_header(&gguf, &header)).await?
    };

    let request = json!({
        "model": launch.model_name,
        "files": {"model.gguf": digest},
        "stream": false,
    });
    post(client, "api/create", &request).await?;

    let path = own_manifest(launch, store)?;
    let (mut manifest, _) = Manifest::read(&path)?;
    manifest::link_blob(store, digest, &gguf)?;
    manifest.set_layer(manifest::WEIGHTS, digest, size);
    manifest.apply(store, &settings(launch)?)?;
    manifest.write(&path)
}

/// It takes as long as the model takes to load, so the caller sets the limit.
async fn post(client: &Client, path: &str, request: &Json) -> Result<Json> {
    let url = client.url_beside(path);
    let http = http_client(&url)?.build()?;
    let request = http
        .post(url)
        .header("content-type", "application/json")
        .body(request.to_string());
    let response = request.send().await?;

    let status = response.status();
    let answer: Json =
        serde_json::from_slice(&body_of(response, 1 << 20).await?).unwrap_or_default();
    if status.is_success() && answer["error"].is_null() {
        return Ok(answer);
    }
    let why = text::one_line(answer["error"].as_str().unwrap_or(status.as_str()));
    Err(Error::failed(format!(
        "Ollama cannot load the model: {why}"
    )))
}

/// Without a template, Ollama sends a model the bare text of a message, and says nothing of it.
async fn confirm_template(launch: &Launch, client: &Client) -> Result<()> {
    let request = json!({
        "model": launch.model_name,
        "messages": [{"role": "user", "content": GREETING}],
        "options": {"num_predict": 1},
        "stream": false,
        "_debug_render_only": true,
    });
    let answer = post(client, "api/chat", &request).await?;
    if answer["_debug_info"]["rendered_template"] != GREETING || settings(launch)?.shapes_prompt() {
        return Ok(());
    }
    Err(
        Error::setup("Ollama has no chat template for this model, and would send it bare text")
            .hint("write a Modelfile with the model's TEMPLATE, and name it as `serve.modelfile`"),
    )
}

/// Ollama lowers a context to the model's own, and only logs that.
async fn confirm_context(launch: &Launch, client: &Client) -> Result<()> {
    let loaded = client
        .get(&client.url_beside("api/ps"))
        .await
        .unwrap_or_default();
    let given = loaded["models"][0]["context_length"].as_u64();
    match launch.context.zip(given) {
        Some((asked, given @ 1..)) if given < asked => Err(Error::setup(format!(
            "serve.context is {asked}, and Ollama gives this model only {given} tokens"
        ))
        .hint("lower `serve.context`; a server gives no more than the model was trained for")),
        _ => Ok(()),
    }
}

/// Loads the model now, so that no cell's time holds the loading, and its context can be checked.
pub async fn load(launch: &Launch, store: &Path, client: &Client, log: &Log) -> Result<()> {
    if !launch.is_from_store {
        add_gguf(launch, store, client).await?;
    }

    log.watch_for(ONE_SLOT_ONLY);
    let no_prompt = json!({"model": launch.model_name, "stream": false});
    post(client, "api/generate", &no_prompt).await?;
    confirm_template(launch, client).await?;
    confirm_context(launch, client).await?;

    if launch.slots > 1 && log.has_seen_it() {
        return Err(Error::setup(format!(
            "serve.slots is {}, and Ollama gives this kind of model only one",
            launch.slots
        ))
        .hint("set `serve.slots: 1`; `serve.replicas` starts several servers"));
    }
    Ok(())
}

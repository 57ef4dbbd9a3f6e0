//! `model`.

use super::require::{refuse_secrets, require};
use crate::base::Result;
use crate::base::yaml::Document;
use crate::drivers::{self, ollama};
use crate::plan::pipeline::Model;
use crate::serve::launch::Engine;
use std::path::Path;

fn is_repository(name: &str) -> bool {
    name.split('/').count() <= 2 && name.split('/').all(is_part_of_repository)
}

fn is_part_of_repository(part: &str) -> bool {
    !part.is_empty()
        && !part.starts_with('.')
        && part
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// Whether either path lies within the other.
fn overlap(first: &str, second: &str) -> bool {
    let first = Path::new(first.trim_start_matches("./"));
    let second = Path::new(second.trim_start_matches("./"));
    first.starts_with(second) || second.starts_with(first)
}

/// A model that `engine: ollama` takes from the user's store.
fn stored_name(document: &Document, name: Option<&str>) -> Result<()> {
    let name = name.ok_or_else(|| {
        document
            .error_at(&["model"], "it names no model")
            .hint("give a `name` that `ollama list` shows, or a GGUF with `hf` or `path`")
    })?;
    let parsed = ollama::Name::parse(name);
    require(
        document,
        parsed.is_some(),
        &["model", "name"],
        "this is not a name that Ollama gives",
        "write it as `ollama list` does, such as qwen3:4b",
    )?;
    require(
        document,
        parsed.is_none_or(|name| !name.is_cloud()),
        &["model", "name"],
        "this model runs on Ollama's own servers, and mmbt turns its cloud features off",
        "name a model that runs on this machine",
    )
}

fn source(document: &Document, model: &Model, engine: Engine) -> Result<()> {
    let driver = drivers::of(engine);
    let is_from_store = engine == Engine::Ollama && !model.has_weights();
    if is_from_store {
        stored_name(document, model.name.as_deref())?;
    }
    require(
        document,
        model.hf.is_none() || model.path.is_none(),
        &["model", "path"],
        "`hf` and `path` both name the weights",
        "keep one",
    )?;
    require(
        document,
        model.has_weights() || is_from_store || !driver.loads_weights(),
        &["model"],
        "this engine needs weights",
        "give `hf` or `path`",
    )?;
    require(
        document,
        model.has_weights() || model.name.is_some() || !driver.starts_server(),
        &["model"],
        "it names no model",
        "give `hf`, `path` or `name`",
    )?;

    let picks_files = model.revision.is_some() || model.file.is_some() || !model.files.is_empty();
    require(
        document,
        model.hf.is_some() || !picks_files,
        &["model"],
        "`revision`, `file` and `files` go with `hf`",
        "for a local file, use `path`",
    )?;
    require(
        document,
        model.hf.as_deref().is_none_or(is_repository),
        &["model", "hf"],
        "this is not a repository's name",
        "write it as ORG/REPO",
    )?;
    require(
        document,
        model
            .path
            .as_ref()
            .is_none_or(|path| !path.trim().is_empty()),
        &["model", "path"],
        "it is empty",
        "give a file or a folder",
    )
}

fn prepare(document: &Document, model: &Model) -> Result<()> {
    let Some(prepare) = &model.prepare else {
        return Ok(());
    };
    require(
        document,
        model.has_weights(),
        &["model", "prepare"],
        "there is nothing to prepare",
        "give `hf` or `path`",
    )?;

    let mut inputs = model.path.iter().chain(&prepare.inputs);
    let overwrites = inputs.any(|input| overlap(input, &prepare.output));
    require(
        document,
        !overwrites && prepare.output != ".",
        &["model", "prepare"],
        "`output` overlaps an input",
        "choose a new path, such as cache/model.gguf",
    )?;

    let words = shlex::split(&prepare.command).unwrap_or_default();
    refuse_secrets(document, &["model", "prepare", "command"], &words)
}

pub fn all(document: &Document, model: &Model, engine: Engine) -> Result<()> {
    source(document, model, engine)?;
    prepare(document, model)
}

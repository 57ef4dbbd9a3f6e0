//! What a pipeline's types cannot say: which keys go together, and how large a number may be.

mod serve;
mod slurm;

use crate::agent::limits;
use crate::agent::limits::{Limit, Limits};
use crate::base::yaml::{Document, Shape};
use crate::base::{Error, Result, secrets};
use crate::drivers;
use crate::plan::MAX_REPLICATES;
use crate::plan::pipeline::{Model, Pipeline};
use crate::serve::launch::Engine;
use crate::serve::sampling::{RESERVED, Sampling};

/// An error at `path` unless `holds`.
fn require(
    document: &Document,
    holds: bool,
    path: &[&str],
    message: &str,
    hint: &str,
) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(document.error_at(path, message).hint(hint))
    }
}

fn in_range(document: &Document, path: &[&str], value: Option<u64>, most: u64) -> Result<()> {
    match value {
        Some(0) => Err(document
            .error_at(path, "0 is under the limit of 1")
            .hint(format!("use a number from 1 to {most}"))),
        Some(value) if value > most => Err(document
            .error_at(path, format_args!("{value} is over the limit of {most}"))
            .hint(format!("use a number from 1 to {most}"))),
        _ => Ok(()),
    }
}

pub fn limits(document: &Document, limits: &Limits) -> Result<()> {
    limits.0.iter().try_for_each(|(limit, value)| {
        in_range(
            document,
            &["limits", &limit.name()],
            Some(*value),
            limits::MAX,
        )
    })?;
    require(
        document,
        limits.get(Limit::Repeats) != Some(1),
        &["limits", "repeats"],
        "one call is no repeat",
        "use 2 or more",
    )
}

/// Rising, and ending in `n`. Without `n`, the largest cohort is it.
pub fn cohorts(
    document: &Document,
    place: &[&str],
    n: Option<u64>,
    typed: &[u32],
) -> Result<Vec<u32>> {
    in_range(
        document,
        &[place, &["n"]].concat(),
        n,
        MAX_REPLICATES.into(),
    )?;
    for cohort in typed {
        in_range(
            document,
            &[place, &["cohorts"]].concat(),
            Some((*cohort).into()),
            n.unwrap_or(MAX_REPLICATES.into()),
        )?;
    }
    let all: std::collections::BTreeSet<_> =
        typed.iter().copied().chain(n.map(|n| n as u32)).collect();
    Ok(if all.is_empty() {
        vec![1]
    } else {
        all.into_iter().collect()
    })
}

/// The base of a chat API, in one spelling.
pub fn base_url(typed: &str) -> Result<String> {
    let url = reqwest::Url::parse(typed.trim())
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && url.has_host());
    let url = url.ok_or_else(|| {
        Error::bad_input(format!("`{typed}` is not an http or https URL"))
            .hint("write it like http://127.0.0.1:8000/v1")
    })?;
    if url.password().is_some() || !url.username().is_empty() || url.query().is_some() {
        url.password()
            .into_iter()
            .chain(url.query())
            .for_each(secrets::register);
        return Err(Error::bad_input(
            "a pipeline is committed, so its URLs may hold no login or query",
        )
        .hint("name the key's variable with `serve.api_key_env`"));
    }
    let path = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions");
    Ok(format!(
        "{}{}",
        url.origin().ascii_serialization(),
        if path.is_empty() { "/v1" } else { path }
    ))
}

fn model(document: &Document, model: &Model, engine: Engine) -> Result<()> {
    let require = |holds, key: &str, message, hint| {
        require(
            document,
            holds,
            &["model", key][..1 + usize::from(!key.is_empty())],
            message,
            hint,
        )
    };
    let has_weights = model.hf.is_some() || model.path.is_some();
    require(
        model.hf.is_none() || model.path.is_none(),
        "path",
        "`hf` and `path` both name the weights",
        "keep one",
    )?;
    require(
        has_weights || !drivers::of(engine).loads_weights(),
        "",
        "this engine needs weights",
        "give `hf` or `path`",
    )?;
    require(
        has_weights || model.name.is_some() || !drivers::of(engine).starts_server(),
        "",
        "it names no model",
        "give `hf`, `path` or `name`",
    )?;
    let picks = model.revision.is_some() || model.file.is_some() || !model.files.is_empty();
    require(
        model.hf.is_some() || !picks,
        "",
        "`revision`, `file` and `files` go with `hf`",
        "for a local file, use `path`",
    )?;
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let is_repository = model
        .hf
        .as_ref()
        .is_none_or(|name| name.split('/').count() <= 2 && name.split('/').all(is_part));
    require(
        is_repository,
        "hf",
        "this is not a repository's name",
        "write it as ORG/REPO",
    )?;
    require(
        model
            .path
            .as_ref()
            .is_none_or(|path| !path.trim().is_empty()),
        "path",
        "it is empty",
        "give a file or a folder",
    )?;
    let Some(prepare) = &model.prepare else {
        return Ok(());
    };
    require(
        has_weights,
        "prepare",
        "there is nothing to prepare",
        "give `hf` or `path`",
    )?;
    let plain = |path: &String| std::path::Path::new(path.trim_start_matches("./")).to_owned();
    let overwrites = model.path.iter().chain(&prepare.inputs).any(|input| {
        plain(input).starts_with(plain(&prepare.output))
            || plain(&prepare.output).starts_with(plain(input))
    });
    require(
        !overwrites && prepare.output != ".",
        "prepare",
        "`output` overlaps an input",
        "choose a new path, such as cache/model.gguf",
    )?;
    refuse_secrets(
        document,
        &["model", "prepare", "command"],
        &shlex::split(&prepare.command).unwrap_or_default(),
    )
}

fn refuse_secrets(document: &Document, path: &[&str], arguments: &[String]) -> Result<()> {
    let found = secrets::in_arguments(arguments);
    found.iter().for_each(|(_, value)| secrets::register(value));
    match found.first() {
        Some((name, _)) => Err(document
            .error_at(
                path,
                format_args!("{name} is a secret, and this setting is published"),
            )
            .hint(
                "move it to `serve.operational_args`, or have a command read it from a variable",
            )),
        None => Ok(()),
    }
}

fn sampling(document: &Document, sampling: &Sampling) -> Result<()> {
    let ranges = [
        ("temperature", sampling.temperature, 100.0),
        ("top_p", sampling.top_p, 1.0),
        ("min_p", sampling.min_p, 1.0),
    ];
    for (key, value, most) in ranges
        .into_iter()
        .filter_map(|(key, value, most)| Some((key, value?, most)))
    {
        require(
            document,
            (0.0..=most).contains(&value),
            &["sampling", key],
            &format!("{value} is outside 0 to {most}"),
            "use a number in that range",
        )?;
    }
    // llama.cpp takes the largest 32-bit seed to mean a random one.
    let most = u32::MAX - MAX_REPLICATES - 1;
    require(
        document,
        sampling.seed.is_none_or(|seed| seed <= most),
        &["sampling", "seed"],
        &format!("it is over the limit of {most}"),
        "use a smaller seed",
    )?;
    in_range(
        document,
        &["sampling", "max_tokens"],
        sampling.max_tokens,
        limits::MAX,
    )?;
    document.refuse_cut_values(&["sampling", "extra"])?;
    match sampling
        .extra
        .keys()
        .find(|field| RESERVED.contains(&field.as_str()))
    {
        Some(field) => Err(document
            .error_at(&["sampling", "extra", field], "mmbt sets this field itself")
            .hint("use `sampling.seed` or `limits`")),
        None => Ok(()),
    }
}

/// Also brings the pipeline into one spelling.
pub fn pipeline(document: &Document, pipeline: &mut Pipeline) -> Result<()> {
    if pipeline.compare.is_some() {
        let is_foreign = |key: &&str| {
            !["title", "question", "notes", "compare"].contains(key)
                && !key.starts_with("x-")
                && !key.starts_with('.')
        };
        let keys = match document.shape(&[]) {
            Some(Shape::Map(keys)) if !keys.contains(&"matrix") => keys,
            _ => Vec::new(),
        };
        return keys.into_iter().find(is_foreign).map_or(Ok(()), |key| {
            Err(document
                .error_at(&[key], format_args!("a comparison has no `{key}`"))
                .hint("give it a file of its own, which names the campaigns as its `arms`"))
        });
    }
    if pipeline.import.is_some() {
        let measures = pipeline.serve.is_some()
            || !pipeline.suites.is_empty()
            || !pipeline.corrections.is_empty();
        let measures = measures
            || pipeline.production.is_some()
            || pipeline.bench.is_some()
            || pipeline.topology.is_some();
        return require(
            document,
            !measures,
            &["import"],
            "an imported campaign measures nothing, so it has no `serve`, `suites`, `corrections` or the like",
            "its corrections are a table, `import.corrections`",
        );
    }
    let missing = |key: &str| {
        document
            .error_at(&[], format_args!("the key `{key}` is missing"))
            .hint("a pipeline needs `model`, `serve` and `suites`")
    };
    let engine = pipeline
        .serve
        .as_ref()
        .ok_or_else(|| missing("serve"))?
        .engine;
    serve::all(document, pipeline)?;
    model(
        document,
        pipeline.model.as_ref().ok_or_else(|| missing("model"))?,
        engine,
    )?;
    if pipeline.suites.is_empty() {
        return Err(missing("suites"));
    }
    sampling(document, &pipeline.sampling)?;
    limits(document, &pipeline.limits)?;
    if let Some(tokens) = pipeline.sampling.max_tokens.take() {
        let is_alone = pipeline
            .limits
            .0
            .insert(Limit::ReplyTokens, tokens)
            .is_none();
        require(
            document,
            is_alone,
            &["sampling", "max_tokens"],
            "`limits.reply_tokens` is the same setting",
            "keep one",
        )?;
    }
    Ok(())
}

//! What a pipeline's types cannot say: which keys go together, and how large a number may be.

use crate::agent::limits::{self, Limit, Limits};
use crate::base::yaml::Document;
use crate::base::{Error, Result, secrets};
use crate::plan::MAX_REPLICATES;
use crate::plan::pipeline::{Model, Pipeline, Serve};
use crate::serve::launch::Engine;
use crate::serve::sampling::{RESERVED, Sampling};

const MAX_SLOTS: u64 = 4096;
const MAX_CONTEXT: u64 = 1 << 28;

/// Flags that mmbt gives llama-server, with the key that sets each.
const OWN_FLAGS: [(&[&str], &str); 5] = [
    (&["-m", "--model", "-hf", "--hf-repo", "-mu", "--model-url"], "the key `model`"),
    (&["-c", "--ctx-size"], "`serve.context`"),
    (&["-np", "--parallel"], "`serve.slots`"),
    (&["-a", "--alias"], "`model.name`"),
    (&["--port", "--host"], "nothing: mmbt picks a free port on loopback"),
];

/// An error at `path` unless `holds`.
fn require(document: &Document, holds: bool, path: &[&str], message: &str, hint: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(document.error_at(path, message).hint(hint)) }
}

fn in_range(document: &Document, path: &[&str], value: Option<u64>, most: u64) -> Result<()> {
    match value {
        Some(0) => {
            Err(document.error_at(path, "0 is under the limit of 1").hint(format!("use a number from 1 to {most}")))
        }
        Some(value) if value > most => Err(document
            .error_at(path, format_args!("{value} is over the limit of {most}"))
            .hint(format!("use a number from 1 to {most}"))),
        _ => Ok(()),
    }
}

pub fn limits(document: &Document, limits: &Limits) -> Result<()> {
    limits
        .0
        .iter()
        .try_for_each(|(limit, value)| in_range(document, &["limits", &limit.name()], Some(*value), limits::MAX))?;
    require(
        document,
        limits.get(Limit::Repeats) != Some(1),
        &["limits", "repeats"],
        "one call is no repeat",
        "use 2 or more",
    )
}

/// Rising, and ending in `n`. Without `n`, the largest cohort is it.
pub fn cohorts(document: &Document, place: &[&str], n: Option<u64>, typed: &[u32]) -> Result<Vec<u32>> {
    in_range(document, &[place, &["n"]].concat(), n, MAX_REPLICATES.into())?;
    for cohort in typed {
        in_range(
            document,
            &[place, &["cohorts"]].concat(),
            Some((*cohort).into()),
            n.unwrap_or(MAX_REPLICATES.into()),
        )?;
    }
    let all: std::collections::BTreeSet<_> = typed.iter().copied().chain(n.map(|n| n as u32)).collect();
    Ok(if all.is_empty() { vec![1] } else { all.into_iter().collect() })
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
        url.password().into_iter().chain(url.query()).for_each(secrets::register);
        return Err(Error::bad_input("a URL is published in receipts, so it may hold no login or query")
            .hint("name the key's variable with `serve.api_key_env`"));
    }
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    Ok(format!("{}{}", url.origin().ascii_serialization(), if path.is_empty() { "/v1" } else { path }))
}

fn model(document: &Document, model: &Model, engine: Engine) -> Result<()> {
    let require = |holds, key: &str, message, hint| {
        require(document, holds, &["model", key][..1 + usize::from(!key.is_empty())], message, hint)
    };
    let has_weights = model.hf.is_some() || model.path.is_some();
    require(model.hf.is_none() || model.path.is_none(), "path", "`hf` and `path` both name the weights", "keep one")?;
    require(has_weights || engine != Engine::LlamaCpp, "", "this engine needs weights", "give `hf` or `path`")?;
    require(
        has_weights || model.name.is_some() || engine == Engine::Endpoint,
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
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let is_repository =
        model.hf.as_ref().is_none_or(|name| name.split('/').count() <= 2 && name.split('/').all(is_part));
    require(is_repository, "hf", "this is not a repository's name", "write it as ORG/REPO")?;
    require(
        model.path.as_ref().is_none_or(|path| !path.trim().is_empty()),
        "path",
        "it is empty",
        "give a file or a folder",
    )?;
    let Some(prepare) = &model.prepare else { return Ok(()) };
    require(has_weights, "prepare", "there is nothing to prepare", "give `hf` or `path`")?;
    let plain = |path: &String| std::path::Path::new(path.trim_start_matches("./")).to_owned();
    let overwrites = model.path.iter().chain(&prepare.inputs).any(|input| {
        plain(input).starts_with(plain(&prepare.output)) || plain(&prepare.output).starts_with(plain(input))
    });
    require(
        !overwrites && prepare.output != ".",
        "prepare",
        "`output` overlaps an input",
        "choose a new path, such as cache/model.gguf",
    )?;
    refuse_secrets(document, &["model", "prepare", "command"], &shlex::split(&prepare.command).unwrap_or_default())
}

fn refuse_secrets(document: &Document, path: &[&str], arguments: &[String]) -> Result<()> {
    let found = secrets::in_arguments(arguments);
    found.iter().for_each(|(_, value)| secrets::register(value));
    match found.first() {
        Some((name, _)) => Err(document
            .error_at(path, format_args!("{name} is a secret, and this setting is published"))
            .hint("move it to `serve.operational_args`, or have a command read it from a variable")),
        None => Ok(()),
    }
}

fn serve(document: &Document, serve: &mut Serve) -> Result<()> {
    secrets::in_arguments(&serve.operational_args).iter().for_each(|(_, value)| secrets::register(value));
    let has_arguments = !serve.args.is_empty() || !serve.operational_args.is_empty();
    let keys = [
        ("binary", serve.binary.is_some(), serve.engine == Engine::LlamaCpp),
        ("command", serve.command.is_some(), serve.engine == Engine::Command),
        ("urls", !serve.urls.is_empty(), serve.engine == Engine::Endpoint),
        ("args", has_arguments, serve.engine != Engine::Endpoint),
    ];
    for (key, is_set, belongs) in keys {
        let message = format!("the engine `{}` does not use `{key}`", serve.engine.name());
        require(document, belongs || !is_set, &["serve", key], &message, "remove it, or change the engine")?;
        let is_needed = belongs && ["command", "urls"].contains(&key);
        require(
            document,
            is_set || !is_needed,
            &["serve"],
            &format!("the engine `{}` needs `{key}`", serve.engine.name()),
            "add it",
        )?;
    }
    let has_port = serve.command.as_ref().is_none_or(|command| {
        serve.args.iter().chain(&serve.operational_args).chain([command]).any(|text| text.contains("{port}"))
    });
    require(
        document,
        has_port,
        &["serve", "command"],
        "the command is not told its port",
        "put {port} where the port goes",
    )?;
    let numbers = [("slots", serve.slots.map(u64::from), MAX_SLOTS), ("context", serve.context, MAX_CONTEXT)];
    let times = [("startup_s", serve.startup_s), ("silence_s", serve.silence_s)]
        .map(|(key, value)| (key, value.map(u64::from), limits::MAX));
    numbers
        .into_iter()
        .chain(times)
        .try_for_each(|(key, value, most)| in_range(document, &["serve", key], value, most))?;
    refuse_secrets(document, &["serve", "args"], &serve.args)?;
    refuse_secrets(
        document,
        &["serve", "command"],
        &serve.command.as_deref().and_then(shlex::split).unwrap_or_default(),
    )?;
    if let Some(name) = serve
        .api_key_env
        .as_ref()
        .filter(|name| name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    {
        secrets::register(name);
        return Err(document
            .error_at(&["serve", "api_key_env"], "this is not a variable's name")
            .hint("give the name of the variable that holds the key, not the key"));
    }
    for (key, arguments) in [("args", &serve.args), ("operational_args", &serve.operational_args)] {
        for flag in arguments
            .iter()
            .filter(|_| serve.engine == Engine::LlamaCpp)
            .filter_map(|argument| argument.split('=').next())
        {
            if let Some((_, setting)) = OWN_FLAGS.iter().find(|(flags, _)| flags.contains(&flag)) {
                return Err(document
                    .error_at(&["serve", key], format_args!("mmbt sets {flag} itself"))
                    .hint(format!("in its place, use {setting}")));
            }
        }
    }
    for (index, url) in serve.urls.iter_mut().enumerate() {
        *url = base_url(url).map_err(|error| Error {
            hint: error.hint.clone(),
            ..document.error_at(&["serve", "urls", &index.to_string()], error)
        })?;
    }
    Ok(())
}

fn sampling(document: &Document, sampling: &Sampling) -> Result<()> {
    let ranges =
        [("temperature", sampling.temperature, 100.0), ("top_p", sampling.top_p, 1.0), ("min_p", sampling.min_p, 1.0)];
    for (key, value, most) in ranges.into_iter().filter_map(|(key, value, most)| Some((key, value?, most))) {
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
    in_range(document, &["sampling", "max_tokens"], sampling.max_tokens, limits::MAX)?;
    match sampling.extra.keys().find(|field| RESERVED.contains(&field.as_str())) {
        Some(field) => Err(document
            .error_at(&["sampling", "extra", field], "mmbt sets this field itself")
            .hint("use `sampling.seed` or `limits`")),
        None => Ok(()),
    }
}

/// Also brings the pipeline into one spelling.
pub fn pipeline(document: &Document, pipeline: &mut Pipeline) -> Result<()> {
    if pipeline.import.is_some() {
        let measures = pipeline.serve.is_some() || !pipeline.suites.is_empty() || !pipeline.corrections.is_empty();
        return require(
            document,
            !measures,
            &["import"],
            "an imported campaign has no `serve`, `suites` or `corrections`",
            "its corrections are a table, `import.corrections`",
        );
    }
    let missing = |key: &str| {
        document
            .error_at(&[], format_args!("the key `{key}` is missing"))
            .hint("a pipeline needs `model`, `serve` and `suites`")
    };
    let its_serve = pipeline.serve.as_mut().ok_or_else(|| missing("serve"))?;
    serve(document, its_serve)?;
    model(document, pipeline.model.as_ref().ok_or_else(|| missing("model"))?, its_serve.engine)?;
    if pipeline.suites.is_empty() {
        return Err(missing("suites"));
    }
    sampling(document, &pipeline.sampling)?;
    limits(document, &pipeline.limits)?;
    if let Some(tokens) = pipeline.sampling.max_tokens.take() {
        let is_alone = pipeline.limits.0.insert(Limit::ReplyTokens, tokens).is_none();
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

//! `serve`, and the keys about the machine: `production`, `bench` and `topology`.

use super::require::{in_range, refuse_secrets, require};
use super::url::base_url;
use crate::agent::limits;
use crate::base::yaml::Document;
use crate::base::{Error, Result, privacy, secrets};
use crate::drivers::{self, Driver, OwnSetting};
use crate::machine::production::Production;
use crate::plan::pipeline::{Pipeline, Serve};
use crate::plan::replicas;
use crate::plan::replicas::Replicas;
use crate::plan::{NAME_RULE, Probe, is_name};
use crate::serve::speed::Load;
use std::collections::HashSet;

const MAX_SLOTS: u64 = 4096;
const MAX_CONTEXT: u64 = 1 << 28;
const MAX_WATTS: u64 = 100_000;
const MAX_REPEATS: u64 = 1000;

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_gpu(typed: &str) -> bool {
    let is_uuid =
        typed.starts_with("GPU-") && typed.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_uuid || typed.parse::<u32>().is_ok()
}

fn are_distinct<'a>(mut names: impl Iterator<Item = &'a String>) -> bool {
    let mut seen = HashSet::new();
    names.all(|name| seen.insert(name))
}

fn is_told_port(serve: &Serve, command: &str) -> bool {
    let mut arguments = serve.args.iter().chain(&serve.operational_args);
    command.contains("{port}") || arguments.any(|argument| argument.contains("{port}"))
}

fn url_at(document: &Document, path: &[&str], typed: &str) -> Result<String> {
    base_url(typed).map_err(|error| Error {
        hint: error.hint.clone(),
        ..document.error_at(path, error)
    })
}

fn engine_keys(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    let engine = serve.engine;
    let driver = drivers::of(engine);
    let is_managed = driver.starts_server();
    let reads = |key| driver.keys().contains(&key);
    let keys = [
        ("binary", serve.binary.is_some(), reads("binary")),
        ("image", serve.image.is_some(), reads("image")),
        ("modelfile", serve.modelfile.is_some(), reads("modelfile")),
        ("command", serve.command.is_some(), reads("command")),
        ("urls", !serve.urls.is_empty(), reads("urls")),
        ("args", !serve.args.is_empty(), driver.takes_flags()),
        (
            "operational_args",
            !serve.operational_args.is_empty(),
            driver.takes_flags(),
        ),
        ("env", !serve.env.is_empty(), is_managed),
        (
            "operational_env",
            !serve.operational_env.is_empty(),
            is_managed,
        ),
    ];

    for (key, is_set, belongs) in keys {
        let message = format!("the engine `{}` does not use `{key}`", engine.name());
        require(
            document,
            belongs || !is_set,
            &[place, &[key]].concat(),
            &message,
            "remove it, or change the engine",
        )?;
        let is_needed = belongs && ["command", "urls"].contains(&key);
        require(
            document,
            is_set || !is_needed,
            place,
            &format!("the engine `{}` needs `{key}`", engine.name()),
            "add it",
        )?;
    }
    require(
        document,
        serve.binary.is_none() || serve.image.is_none(),
        place,
        "`binary` and `image` both name the server",
        "keep one",
    )?;
    require(
        document,
        serve
            .command
            .as_ref()
            .is_none_or(|command| is_told_port(serve, command)),
        &["serve", "command"],
        "the command is not told its port",
        "put {port} where the port goes",
    )
}

fn arguments(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    refuse_secrets(document, &[place, &["args"]].concat(), &serve.args)?;
    refuse_secrets(
        document,
        &["serve", "command"],
        &serve
            .command
            .as_deref()
            .and_then(shlex::split)
            .unwrap_or_default(),
    )?;
    require(
        document,
        serve.operational_env.iter().all(|name| is_variable(name)),
        &["serve", "operational_env"],
        "it lists the names of variables, and no values",
        "export each variable, and give only its name here",
    )?;

    for (name, value) in &serve.env {
        let path = [place, &["env", name]].concat();
        require(
            document,
            is_variable(name),
            &path,
            "this is not a variable's name",
            "use letters, digits and _",
        )?;
        require(
            document,
            name != "CUDA_VISIBLE_DEVICES",
            &path,
            "mmbt sets this itself",
            "use `serve.replicas: [{gpus: [0]}]`",
        )?;
        refuse_secrets(document, &path, &[format!("{name}={value}")])?;
    }
    refuse_reserved_variables(document, place, serve)?;
    refuse_reserved_flags(document, place, serve)
}

fn replacement_among(settings: &[OwnSetting], name: &str) -> Option<&'static str> {
    let own = settings
        .iter()
        .find(|(spellings, _)| spellings.contains(&name));
    own.map(|(_, replacement)| *replacement)
}

fn refuse_reserved_variables(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    let own = drivers::of(serve.engine).own_variables();
    let set = serve.env.keys().map(|name| ("env", name));
    let passed = serve
        .operational_env
        .iter()
        .map(|name| ("operational_env", name));
    for (key, name) in set.chain(passed) {
        if let Some(replacement) = replacement_among(own, name) {
            return Err(document
                .error_at(
                    &[place, &[key]].concat(),
                    format_args!("mmbt sets {name} itself"),
                )
                .hint(format!("in its place, use {replacement}")));
        }
    }
    Ok(())
}

/// What a pipeline uses in place of `flag`, if mmbt sets that flag itself.
fn replacement_for(driver: &dyn Driver, flag: &str) -> Option<&'static str> {
    match flag {
        "--port" | "--host" => Some("nothing: mmbt picks a free port on loopback"),
        _ => replacement_among(driver.own_flags(), &flag.replace('_', "-")),
    }
}

fn refuse_reserved_flags(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    let driver = drivers::of(serve.engine);
    if !driver.loads_weights() {
        return Ok(());
    }

    for (key, arguments) in [
        ("args", &serve.args),
        ("operational_args", &serve.operational_args),
    ] {
        for argument in arguments {
            let flag = argument.split('=').next().unwrap_or(argument);
            if let Some(replacement) = replacement_for(driver, flag) {
                return Err(document
                    .error_at(
                        &[place, &[key]].concat(),
                        format_args!("mmbt sets {flag} itself"),
                    )
                    .hint(format!("in its place, use {replacement}")));
            }
        }
    }
    Ok(())
}

fn replicas(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    let path = [place, &["replicas"]].concat();
    let Some(Replicas(replicas)) = &serve.replicas else {
        return Ok(());
    };
    in_range(document, &path, Some(replicas.len() as u64), replicas::MAX)?;
    require(
        document,
        serve.urls.is_empty() || serve.urls.len() == replicas.len(),
        &path,
        "each entry tells the GPUs of one of `urls`",
        "give as many of one as of the other",
    )?;
    require(
        document,
        !serve.names_gpus() || replicas.iter().all(|replica| !replica.gpus.is_empty()),
        &path,
        "a replica without `gpus` would use the others'",
        "name every replica's GPUs, or none",
    )?;

    for gpus in replicas.iter().map(|replica| &replica.gpus) {
        require(
            document,
            gpus.iter().all(|gpu| is_gpu(gpu)),
            &path,
            "a GPU is named by its number or its UUID",
            "`mmbt doctor` lists both",
        )?;
        require(
            document,
            are_distinct(gpus.iter()),
            &path,
            "a replica names a GPU twice",
            "keep one",
        )?;
    }
    Ok(())
}

/// `place` is `serve`, or a candidate that overrides it.
fn serve(document: &Document, place: &[&str], serve: &Serve) -> Result<()> {
    for (_, value) in &secrets::in_arguments(&serve.operational_args) {
        secrets::register(value);
    }
    engine_keys(document, place, serve)?;
    super::slurm::all(document, place, serve)?;

    let numbers = [
        ("slots", serve.slots, MAX_SLOTS),
        ("power_limit_w", serve.power_limit_w, MAX_WATTS),
        ("startup_s", serve.startup_s, limits::MAX),
        ("silence_s", serve.silence_s, limits::MAX),
    ];
    for (key, value, most) in numbers {
        in_range(
            document,
            &[place, &[key]].concat(),
            value.map(u64::from),
            most,
        )?;
    }
    in_range(
        document,
        &[place, &["context"]].concat(),
        serve.context,
        MAX_CONTEXT,
    )?;

    let needs_gpus = serve.power_limit_w.is_some()
        && (serve.image.is_some() || !drivers::of(serve.engine).starts_server());
    require(
        document,
        serve.names_gpus() || !needs_gpus,
        &[place, &["power_limit_w"]].concat(),
        "it is not known which GPUs to hold",
        "name them with `replicas: [{gpus: [0]}]`",
    )?;
    replicas(document, place, serve)?;
    arguments(document, place, serve)
}

fn production(document: &Document, production: &mut Production) -> Result<()> {
    for (key, command) in [("stop", &production.stop), ("start", &production.start)] {
        require(
            document,
            !command.trim().is_empty(),
            &["production", key],
            "it is empty",
            "give a shell command",
        )?;
    }

    for (list, checks) in [
        ("checks", &mut production.checks),
        ("fallback_checks", &mut production.fallback_checks),
    ] {
        for (index, check) in checks.iter_mut().enumerate() {
            let path = ["production", list, &index.to_string()];
            if let Some(message) = check.validation_error() {
                return Err(document.error_at(&path, message));
            }
            if let Some(url) = &check.http {
                url_at(document, &path, url.split('?').next().unwrap_or(url))?;
            }
            if let Some(url) = &mut check.serves {
                *url = url_at(document, &path, url)?;
            }
            if let Some(url) = &mut check.tool_call {
                *url = url_at(document, &path, url)?;
            }
        }
    }
    Ok(())
}

fn load_sizes(document: &Document, path: &[&str], load: Load, context: Option<u64>) -> Result<()> {
    let numbers = [
        (load.prompt_tokens, MAX_CONTEXT),
        (load.output_tokens, MAX_CONTEXT),
        (load.concurrency, MAX_SLOTS),
        (load.repeats, MAX_REPEATS),
    ];
    for (value, most) in numbers {
        in_range(document, path, Some(value.into()), most)?;
    }

    let tokens = u64::from(load.prompt_tokens) + u64::from(load.output_tokens);
    let message = format!(
        "{} prompt and {} output tokens do not fit in `serve.context`",
        load.prompt_tokens, load.output_tokens
    );
    require(
        document,
        context.is_none_or(|context| tokens < context),
        path,
        &message,
        "use smaller sizes",
    )
}

fn bench(document: &Document, pipeline: &Pipeline, base: &Serve) -> Result<()> {
    let Some(bench) = &pipeline.bench else {
        return Ok(());
    };
    let loads = bench.loads();
    require(
        document,
        !loads.is_empty(),
        &["bench"],
        "it measures nothing",
        "give `prompt_tokens`, `concurrency` or both",
    )?;
    require(
        document,
        are_distinct(loads.iter().map(|(node, _)| node)),
        &["bench"],
        "a size or level is listed twice",
        "keep one; `repeats` repeats",
    )?;
    for (_, load) in loads {
        load_sizes(document, &["bench"], load, base.context)?;
    }
    Ok(())
}

fn topology(document: &Document, pipeline: &Pipeline, base: &Serve) -> Result<()> {
    let Some(topology) = &pipeline.topology else {
        return Ok(());
    };
    require(
        document,
        !topology.candidates.is_empty(),
        &["topology"],
        "there are no candidates",
        "list them by name under `candidates`",
    )?;
    require(
        document,
        drivers::of(base.engine).starts_server(),
        &["topology"],
        "mmbt cannot start an endpoint in other ways",
        "use an engine that mmbt starts",
    )?;
    require(
        document,
        (0.0..1.0).contains(&topology.rule.tie),
        &["topology", "rule", "tie"],
        "it is a share, from 0 to under 1",
        "for 10%, write 0.1",
    )?;

    for load in topology.rule.loads() {
        load_sizes(document, &["topology", "rule"], load, base.context)?;
    }
    for (name, candidate) in &topology.candidates {
        let place = ["topology", "candidates", name];
        require(document, is_name(name), &place, NAME_RULE, "rename it")?;
        serve(document, &place, &candidate.over(base))?;
    }
    Ok(())
}

pub fn all(document: &Document, pipeline: &mut Pipeline) -> Result<()> {
    if let Some(settings) = &mut pipeline.production {
        production(document, settings)?;
    }

    let Some(base) = &mut pipeline.serve else {
        return Ok(());
    };
    if let Some(name) = base.api_key_env.as_ref().filter(|name| !is_variable(name)) {
        secrets::register(name);
        return Err(document
            .error_at(&["serve", "api_key_env"], "this is not a variable's name")
            .hint("give the name of the variable that holds the key, not the key"));
    }
    for (index, url) in base.urls.iter_mut().enumerate() {
        *url = url_at(document, &["serve", "urls", &index.to_string()], url)?;
        privacy::register_endpoint(url);
    }
    // A build that only grades needs no key, and must mask one all the same.
    if let Some(name) = &base.api_key_env {
        secrets::from_env(name);
    }

    let base = base.clone();
    serve(document, &["serve"], &base)?;

    let restarts = pipeline
        .warmup
        .iter()
        .flatten()
        .any(|probe| *probe == Probe::Restart);
    require(
        document,
        !restarts || drivers::of(base.engine).starts_server(),
        &["warmup"],
        "mmbt cannot restart an endpoint",
        "leave out `restart`",
    )?;
    bench(document, pipeline, &base)?;
    topology(document, pipeline, &base)
}

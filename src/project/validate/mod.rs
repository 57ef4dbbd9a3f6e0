//! What a pipeline's types cannot say: which keys go together, and how large a number may be.

mod model;
mod require;
mod serve;
mod slurm;
mod url;

pub use url::base_url;

use crate::agent::limits;
use crate::agent::limits::{Limit, Limits};
use crate::base::Result;
use crate::base::yaml::{Document, Shape};
use crate::plan::pipeline::{Pipeline, SuiteChoice};
use crate::plan::{MAX_CELLS, MAX_REPLICATES};
use crate::serve::sampling::{RESERVED, Sampling};
use require::{in_range, require};
use std::collections::BTreeSet;

pub fn limits(document: &Document, limits: &Limits) -> Result<()> {
    for (limit, value) in &limits.0 {
        in_range(
            document,
            &["limits", &limit.name()],
            Some(*value),
            limits::MAX,
        )?;
    }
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

    let mut cohorts: BTreeSet<_> = typed.iter().copied().collect();
    if let Some(n) = n {
        cohorts.insert(n as u32);
    }
    if cohorts.is_empty() {
        return Ok(vec![1]);
    }
    Ok(cohorts.into_iter().collect())
}

pub fn suite_choice(
    document: &Document,
    name: &str,
    choice: &SuiteChoice,
    is_dataset: bool,
) -> Result<()> {
    in_range(
        document,
        &["suites", name, "limit"],
        choice.limit,
        MAX_CELLS,
    )?;
    let keys = [
        ("limit", choice.limit.is_some()),
        ("groups", choice.groups.is_some()),
        ("seed", choice.seed.is_some()),
    ];
    for (key, is_set) in keys {
        require(
            document,
            is_dataset || !is_set,
            &["suites", name, key],
            "only a data set has this key",
            "choose a suite's tasks with `tasks`",
        )?;
    }
    Ok(())
}

fn sampling(document: &Document, sampling: &Sampling) -> Result<()> {
    let ranges = [
        ("temperature", sampling.temperature, 100.0),
        ("top_p", sampling.top_p, 1.0),
        ("min_p", sampling.min_p, 1.0),
    ];
    for (key, value, most) in ranges {
        let Some(value) = value else { continue };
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

fn comparison(document: &Document) -> Result<()> {
    let keys = match document.shape(&[]) {
        Some(Shape::Map(keys)) if !keys.contains(&"matrix") => keys,
        _ => return Ok(()),
    };
    for key in keys {
        let is_allowed = ["title", "question", "notes", "compare"].contains(&key)
            || key.starts_with("x-")
            || key.starts_with('.');
        if !is_allowed {
            return Err(document
                .error_at(&[key], format_args!("a comparison has no `{key}`"))
                .hint("give it a file of its own, which names the campaigns as its `arms`"));
        }
    }
    Ok(())
}

fn import(document: &Document, pipeline: &Pipeline) -> Result<()> {
    let measures = pipeline.serve.is_some()
        || !pipeline.suites.is_empty()
        || !pipeline.corrections.is_empty()
        || pipeline.production.is_some()
        || pipeline.bench.is_some()
        || pipeline.topology.is_some();
    require(
        document,
        !measures,
        &["import"],
        "an imported campaign measures nothing, so it has no `serve`, `suites`, `corrections` or \
         the like",
        "its corrections are a table, `import.corrections`",
    )
}

/// Also brings the pipeline into one spelling.
pub fn pipeline(document: &Document, pipeline: &mut Pipeline) -> Result<()> {
    if pipeline.compare.is_some() {
        return comparison(document);
    }
    if pipeline.import.is_some() {
        return import(document, pipeline);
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
    model::all(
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

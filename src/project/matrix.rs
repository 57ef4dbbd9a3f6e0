//! A pipeline's file as the campaigns that it declares: itself, or with `matrix:` its arms and
//! their comparison.

use crate::base::Result;
use crate::base::yaml::{Document, Place, Shape};
use crate::plan::compare::{MAX_ARMS, Terms};
use crate::plan::pipeline::Pipeline;
use crate::plan::{NAME_RULE, is_name};
use std::path::{Path, PathBuf};

pub(super) const KEY: &str = "matrix";
/// The axis whose values are whole sets of keys.
pub(super) const WHOLE_ARMS: &str = "arms";
/// Keys that belong to the sweep, and cannot differ between its arms.
pub(super) const FIXED: [&str; 4] = [KEY, "compare", "production", "claims"];
/// Under these, a map of lists is an axis for each of its keys.
pub(super) const NESTING: [&str; 4] = ["model", "serve", "sampling", "limits"];

/// A campaign or a comparison, not yet validated.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub path: PathBuf,
    pub document: Document,
    pub pipeline: Pipeline,
}

/// One value of an axis: where it stands in `matrix`, and the key that it sets.
#[derive(Clone)]
struct Choice {
    name: String,
    from: Place,
    to: Place,
}

pub fn campaign_name(pipeline: &Path) -> String {
    pipeline
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn below(place: &[String], step: impl ToString) -> Place {
    place.iter().cloned().chain([step.to_string()]).collect()
}

fn error_at(
    document: &Document,
    place: &[String],
    message: impl std::fmt::Display,
) -> crate::base::Error {
    document.error_at(
        &place.iter().map(String::as_str).collect::<Vec<_>>(),
        message,
    )
}

fn name_of_scalar(place: &[String], typed: &str) -> String {
    let number = typed.parse::<f64>();
    if number.is_ok() || ["true", "false"].contains(&typed) {
        // Such a value says little alone, so its key goes before it.
        let key = place
            .iter()
            .rfind(|step| step.parse::<usize>().is_err())
            .and_then(|step| step.rsplit('.').next())
            .unwrap_or_default();
        let value = number.map_or(typed.to_owned(), |number| number.to_string());
        return format!("{key}-{value}");
    }

    let last = typed
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches(".gguf");
    let words = last
        .split(|c: char| !c.is_alphanumeric() && !"._".contains(c))
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}

/// A name that follows from the value alone, so that adding another value renames no arm.
fn name_of(document: &Document, place: &[String]) -> String {
    let steps: Vec<String> = match document.shape(place) {
        Some(Shape::Scalar(typed)) => return name_of_scalar(place, typed),
        Some(Shape::List(items)) => (0..items).map(|index| index.to_string()).collect(),
        Some(Shape::Map(mut keys)) => {
            keys.sort();
            keys.into_iter().map(str::to_owned).collect()
        }
        None => Vec::new(),
    };
    let names = steps
        .iter()
        .map(|step| name_of(document, &below(place, step)));
    names.collect::<Vec<_>>().join("-")
}

fn axis(document: &Document, from: Place, to: Place) -> Result<Vec<Choice>> {
    let choice = |name: String, from| Choice {
        name,
        from,
        to: to.clone(),
    };
    let choices: Vec<_> = match document.shape(&from) {
        Some(Shape::List(values)) => (0..values)
            .map(|index| below(&from, index))
            .map(|at| choice(name_of(document, &at), at))
            .collect(),
        Some(Shape::Map(names)) => names
            .into_iter()
            .map(|name| choice(name.to_owned(), below(&from, name)))
            .collect(),
        _ => Vec::new(),
    };
    if choices.is_empty() {
        return Err(error_at(document, &from, "there are no values to try")
            .hint("give a list such as [0.2, 0.8], or a map from names to values"));
    }

    for (index, Choice { name, from: at, .. }) in choices.iter().enumerate().take(MAX_ARMS + 1) {
        if name.is_empty() || choices[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(error_at(
                document,
                at,
                "this value gives no name of its own to its arm",
            )
            .hint("remove it, or name the values, as in {small: ..., large: ...}"));
        }
        let keys = match (to.first(), document.shape(at)) {
            (Some(key), _) => vec![key.as_str()],
            (None, Some(Shape::Map(keys))) => keys,
            (None, _) => {
                return Err(
                    error_at(document, at, "an arm is a map of the keys that it sets")
                        .hint("write {} for one that sets none"),
                );
            }
        };
        if let Some(key) = keys.iter().find(|key| FIXED.contains(key)) {
            return Err(error_at(
                document,
                at,
                format_args!("`{key}` is the same for every arm"),
            )
            .hint("move it out of `matrix`"));
        }
    }
    Ok(choices)
}

fn axes(document: &Document) -> Result<Vec<Vec<Choice>>> {
    let root = vec![KEY.to_owned()];
    let Some(Shape::Map(mut keys)) = document.shape(&root) else {
        return Err(
            error_at(document, &root, "expected a map from keys to their values")
                .hint("such as {sampling.temperature: [0.2, 0.8]}"),
        );
    };

    // So that the order in which they are typed renames no arm.
    keys.sort();
    let mut axes = Vec::new();
    for key in keys {
        let from = below(&root, key);
        let to: Place = if key == WHOLE_ARMS {
            Vec::new()
        } else {
            key.split('.').map(str::to_owned).collect()
        };
        let is_list =
            |inner: &&str| matches!(document.shape(&below(&from, inner)), Some(Shape::List(_)));
        match document.shape(&from) {
            // `sampling: {temperature: [...]}` is `sampling.temperature: [...]`.
            Some(Shape::Map(mut inner)) if NESTING.contains(&key) && inner.iter().any(is_list) => {
                inner.sort();
                for inner in inner {
                    axes.push(axis(document, below(&from, inner), below(&to, inner))?);
                }
            }
            _ => axes.push(axis(document, from, to)?),
        }
    }

    let arms = axes
        .iter()
        .fold(1usize, |arms, axis| arms.saturating_mul(axis.len()));
    if !(2..=MAX_ARMS).contains(&arms) {
        let message = format!("a sweep has from 2 to {MAX_ARMS} arms, and this has {arms}");
        let error = error_at(document, &root, message);
        return Err(error.hint("there is an arm for each combination of values"));
    }
    Ok(axes)
}

/// Every way to take one choice from each axis. The last axis changes fastest.
fn combinations(axes: &[Vec<Choice>]) -> Vec<Vec<&Choice>> {
    let mut combinations = vec![Vec::new()];
    for axis in axes {
        let mut longer = Vec::new();
        for start in &combinations {
            for choice in axis {
                longer.push([&start[..], &[choice]].concat());
            }
        }
        combinations = longer;
    }
    combinations
}

/// What the sweep itself keeps of its pipeline.
#[derive(serde::Deserialize)]
struct Sweep {
    title: Option<String>,
    question: Option<String>,
    notes: Option<String>,
    compare: Option<Terms>,
}

fn arm(sweep: &str, path: &Path, base: &Document, choices: &[&Choice]) -> Result<Declaration> {
    let suffix = choices
        .iter()
        .map(|choice| choice.name.as_str())
        .collect::<Vec<_>>()
        .join("+");
    let name = format!("{sweep}@{suffix}");
    if !is_name(&name) {
        return Err(base
            .error_at(&[KEY], format_args!("an arm would be called `{name}`"))
            .hint(format!(
                "name the values, as in {{small: ...}}; {NAME_RULE}"
            )));
    }

    let mut document = base.clone();
    for choice in choices {
        document.graft(&choice.from, &choice.to);
    }
    let pipeline: Pipeline = document.parse()?;
    let common: Sweep = base.parse()?;

    let title = pipeline.title.clone().map(|title| {
        if common.title.as_ref() == Some(&title) {
            format!("{title}: {suffix}")
        } else {
            title
        }
    });
    let notes = pipeline
        .notes
        .clone()
        .filter(|notes| common.notes.as_ref() != Some(notes));
    Ok(Declaration {
        name,
        path: path.to_owned(),
        document,
        pipeline: Pipeline {
            title,
            notes,
            compare: None,
            ..pipeline
        },
    })
}

/// A sweep's arms come first, and then the declaration that has the file's name.
pub fn declarations(path: &Path, shown_as: &str) -> Result<Vec<Declaration>> {
    let name = campaign_name(path);
    let document = Document::read(path, shown_as)?;
    if document.shape(&[KEY.to_owned()]).is_none() {
        return Ok(vec![Declaration {
            name,
            path: path.to_owned(),
            pipeline: document.parse()?,
            document,
        }]);
    }

    let axes = axes(&document)?;
    let mut declared = combinations(&axes)
        .iter()
        .map(|choices| arm(&name, path, &document, choices))
        .collect::<Result<Vec<_>>>()?;

    let Sweep {
        title,
        question,
        notes,
        compare,
    } = document.parse()?;
    let mut terms = compare.unwrap_or_default();
    // `grader` may name an arm without its sweep.
    if let Some(grader) = &mut terms.grader {
        let in_full = format!("{name}@{grader}");
        if declared.iter().any(|arm| arm.name == in_full) {
            *grader = in_full;
        }
    }
    terms.arms = declared
        .iter()
        .map(|arm| arm.name.clone())
        .chain(terms.arms)
        .collect();

    let pipeline = Pipeline {
        title,
        question,
        notes,
        compare: Some(terms),
        ..Pipeline::default()
    };
    declared.push(Declaration {
        name,
        path: path.to_owned(),
        document,
        pipeline,
    });
    Ok(declared)
}

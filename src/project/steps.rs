//! Reading a pipeline's `steps`.

use super::task::Reader;
use crate::base::Result;
use crate::base::text::suggest;
use crate::base::yaml::Document;
use crate::plan::{self, Step, pipeline};
use crate::stages::step::{CAMPAIGN_INPUTS, LOG_FILE, RECORD_FILE, is_plain};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const DEFAULT_TIMEOUT_S: u32 = 600;

fn read_one(
    reader: &mut Reader,
    document: &Document,
    [campaign, name]: [&str; 2],
    all: &BTreeMap<String, pipeline::Step>,
) -> Result<Step> {
    let (typed, error) = (&all[name], |key, message: String| {
        document.error_at(&["steps", name, key], message)
    });
    if !plan::is_name(name) {
        return Err(document.error_at(&["steps", name], plan::NAME_RULE));
    }
    let is_own =
        |output: &&String| is_plain(output) && ![RECORD_FILE, LOG_FILE].contains(&output.as_str());
    if typed.outputs.is_empty() || !typed.outputs.iter().all(|output| is_own(&output)) {
        return Err(error(
            "outputs",
            "a step needs outputs, each a file's plain relative path".to_owned(),
        )
        .hint(format!(
            "such as [table.csv]; {RECORD_FILE} and {LOG_FILE} are mmbt's"
        )));
    }
    let holders = |output: &&String| {
        typed
            .outputs
            .iter()
            .filter(|other| Path::new(output).starts_with(other))
            .count()
    };
    if let Some(output) = typed.outputs.iter().find(|output| holders(output) > 1) {
        return Err(error(
            "outputs",
            format!("the output {output} is named twice, or lies within another"),
        ));
    }
    if typed.command.trim().is_empty() {
        return Err(error("command", "a step needs a command".to_owned()));
    }
    let timeout_s = typed.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
    if timeout_s == 0 {
        return Err(error(
            "timeout_s",
            "`timeout_s` must be at least 1".to_owned(),
        ));
    }
    let mut step = Step {
        command: typed.command.trim().to_owned(),
        reads: Vec::new(),
        files: BTreeMap::new(),
        outputs: typed.outputs.clone(),
        timeout_s,
    };
    for input in typed
        .inputs
        .iter()
        .map(|input| input.trim_start_matches("./").trim_end_matches('/'))
    {
        match input.split('/').collect::<Vec<_>>()[..] {
            _ if !is_plain(input) => {
                return Err(error(
                    "inputs",
                    format!("{input} is not a plain path inside the project"),
                ));
            }
            ["steps", other, ..] if !all.contains_key(other) => {
                return Err(error("inputs", format!("there is no step `{other}`"))
                    .hint(suggest(other, all.keys().map(String::as_str))));
            }
            ["steps", other, ref rest @ ..] => {
                let part = rest.join("/");
                if !all[other]
                    .outputs
                    .iter()
                    .any(|output| Path::new(output).starts_with(&part))
                {
                    return Err(error(
                        "inputs",
                        format!("the step `{other}` has no output {part}"),
                    )
                    .hint(suggest(
                        &part,
                        all[other].outputs.iter().map(String::as_str),
                    )));
                }
                step.reads.push(input.to_owned());
            }
            ["benchmarks", ref rest @ ..]
                if rest.first().is_none_or(|other| *other == campaign) =>
            {
                let hint = format!(
                    "name this campaign's files from its folder: {}",
                    CAMPAIGN_INPUTS.join(", ")
                );
                return Err(error(
                    "inputs",
                    format!("a step that read {input} would read its own outputs"),
                )
                .hint(hint));
            }
            [first, ..] if CAMPAIGN_INPUTS.contains(&first) => step.reads.push(input.to_owned()),
            _ => {
                let hint = format!(
                    "an input is a path in the project, steps/NAME, or one of {}",
                    CAMPAIGN_INPUTS.join(", ")
                );
                step.files.insert(
                    input.to_owned(),
                    reader
                        .published(input)
                        .map_err(|cause| error("inputs", cause.message).hint(hint))?,
                );
            }
        }
    }
    step.validation_error()
        .map_or(Ok(step), |flaw| Err(error("inputs", flaw)))
}

pub fn read(
    reader: &mut Reader,
    document: &Document,
    campaign: &str,
    typed: &BTreeMap<String, pipeline::Step>,
) -> Result<BTreeMap<String, Arc<Step>>> {
    let steps: BTreeMap<_, _> = typed
        .keys()
        .map(|name| {
            Ok((
                name.clone(),
                Arc::new(read_one(reader, document, [campaign, name], typed)?),
            ))
        })
        .collect::<Result<_>>()?;
    match plan::in_order(&steps, |step| step.earlier_steps()).len() == steps.len() {
        true => Ok(steps),
        false => Err(document
            .error_at(
                &["steps"],
                "these steps read one another's outputs in a circle",
            )
            .hint("remove one of the inputs")),
    }
}

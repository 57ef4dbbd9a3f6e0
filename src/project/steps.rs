//! Reading a pipeline's `steps`.

use super::reader::Reader;
use crate::base::text::suggest;
use crate::base::yaml::Document;
use crate::base::{Error, Result};
use crate::plan::{self, Step, pipeline};
use crate::stages::step::{CAMPAIGN_INPUTS, LOG_FILE, RECORD_FILE, is_plain};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

const DEFAULT_TIMEOUT_S: u32 = 600;

/// One step while it is read.
struct StepReader<'a> {
    document: &'a Document,
    campaign: &'a str,
    name: &'a str,
    all: &'a BTreeMap<String, pipeline::Step>,
}

impl StepReader<'_> {
    fn error(&self, key: &str, message: impl Display) -> Error {
        self.document.error_at(&["steps", self.name, key], message)
    }

    fn check_outputs(&self, outputs: &[String]) -> Result<()> {
        let are_allowed = outputs
            .iter()
            .all(|output| is_plain(output) && ![RECORD_FILE, LOG_FILE].contains(&output.as_str()));
        if outputs.is_empty() || !are_allowed {
            let message = "a step needs outputs, each a file's plain relative path";
            let hint = format!("such as [table.csv]; {RECORD_FILE} and {LOG_FILE} are mmbt's");
            return Err(self.error("outputs", message).hint(hint));
        }

        for output in outputs {
            let holders = outputs
                .iter()
                .filter(|other| Path::new(output).starts_with(other));
            if holders.count() > 1 {
                let message = format!("the output {output} is named twice, or lies within another");
                return Err(self.error("outputs", message));
            }
        }
        Ok(())
    }

    /// Refuses the input `steps/OTHER/PART` unless that step makes it.
    fn check_step_input(&self, other: &str, part: &str) -> Result<()> {
        let Some(step) = self.all.get(other) else {
            let error = self.error("inputs", format!("there is no step `{other}`"));
            return Err(error.hint(suggest(other, self.all.keys().map(String::as_str))));
        };
        if !step
            .outputs
            .iter()
            .any(|output| Path::new(output).starts_with(part))
        {
            let error = self.error("inputs", format!("the step `{other}` has no output {part}"));
            return Err(error.hint(suggest(part, step.outputs.iter().map(String::as_str))));
        }
        Ok(())
    }

    fn add_input(&self, reader: &mut Reader, step: &mut Step, input: &str) -> Result<()> {
        if !is_plain(input) {
            let message = format!("{input} is not a plain path inside the project");
            return Err(self.error("inputs", message));
        }

        match input.split('/').collect::<Vec<_>>()[..] {
            ["steps", other, ref rest @ ..] => {
                self.check_step_input(other, &rest.join("/"))?;
                step.reads.push(input.to_owned());
            }
            ["benchmarks", ref rest @ ..]
                if rest.first().is_none_or(|other| *other == self.campaign) =>
            {
                let message = format!("a step that read {input} would read its own outputs");
                let hint = format!(
                    "name this campaign's files from its folder: {}",
                    CAMPAIGN_INPUTS.join(", ")
                );
                return Err(self.error("inputs", message).hint(hint));
            }
            [first, ..] if CAMPAIGN_INPUTS.contains(&first) => step.reads.push(input.to_owned()),
            _ => {
                let hint = format!(
                    "an input is a path in the project, steps/NAME, or one of {}",
                    CAMPAIGN_INPUTS.join(", ")
                );
                let file = reader
                    .published(input)
                    .map_err(|cause| self.error("inputs", cause.message).hint(hint))?;
                step.files.insert(input.to_owned(), file);
            }
        }
        Ok(())
    }

    fn read(&self, reader: &mut Reader) -> Result<Step> {
        let typed = &self.all[self.name];
        if !plan::is_name(self.name) {
            return Err(self
                .document
                .error_at(&["steps", self.name], plan::NAME_RULE));
        }
        self.check_outputs(&typed.outputs)?;
        if typed.command.trim().is_empty() {
            return Err(self.error("command", "a step needs a command"));
        }
        let timeout_s = typed.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
        if timeout_s == 0 {
            return Err(self.error("timeout_s", "`timeout_s` must be at least 1"));
        }

        let mut step = Step {
            command: typed.command.trim().to_owned(),
            reads: Vec::new(),
            files: BTreeMap::new(),
            outputs: typed.outputs.clone(),
            timeout_s,
        };
        for input in &typed.inputs {
            let input = input.trim_start_matches("./").trim_end_matches('/');
            self.add_input(reader, &mut step, input)?;
        }

        if let Some(flaw) = step.validation_error() {
            return Err(self.error("inputs", flaw));
        }
        Ok(step)
    }
}

pub fn read(
    reader: &mut Reader,
    document: &Document,
    campaign: &str,
    typed: &BTreeMap<String, pipeline::Step>,
) -> Result<BTreeMap<String, Arc<Step>>> {
    let mut steps = BTreeMap::new();
    for name in typed.keys() {
        let step_reader = StepReader {
            document,
            campaign,
            name,
            all: typed,
        };
        steps.insert(name.clone(), Arc::new(step_reader.read(reader)?));
    }

    if plan::in_order(&steps, |step| step.earlier_steps()).len() != steps.len() {
        let message = "these steps read one another's outputs in a circle";
        return Err(document
            .error_at(&["steps"], message)
            .hint("remove one of the inputs"));
    }
    Ok(steps)
}

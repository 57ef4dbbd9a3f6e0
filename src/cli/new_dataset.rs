//! `new dataset`: a data set from a table. It needs no project yet.

use super::invocation::{Invocation, Status};
use super::items::show::{render_answer, render_question};
use crate::base::text::{count, shell_word};
use crate::base::{Error, Result, console};
use crate::plan::{NAME_RULE, is_name};
use crate::project::dataset::scaffold::{self, Choices, Written};
use crate::project::dataset::typed::FILE;
use crate::project::root::Project;
use crate::project::{schemas, shipped};
use crate::scorers::Builtin;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use std::path::PathBuf;
use strum::VariantNames;

#[derive(clap::Args)]
pub struct Arguments {
    /// Its folder's name, under rules/suites/
    name: String,
    /// The table: CSV, TSV, JSONL, JSON, Parquet or xlsx. It is copied
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    /// The column that holds the question, or a template such as "Where is {{ city }}?"
    #[arg(long, value_name = "COLUMN")]
    question: Option<String>,
    /// The column that holds the right answer
    #[arg(long, value_name = "COLUMN")]
    answer: Option<String>,
    /// How a reply is scored; by default as the answers suggest
    #[arg(long, value_name = "SCORER", value_parser = scorer_parser())]
    score: Option<Builtin>,
    /// The sheet to read, in a workbook that has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Where an answer is an option's number: the first option's, 0 or 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=1))]
    count_from: Option<u8>,
}

fn scorer_parser() -> impl TypedValueParser<Value = Builtin> {
    PossibleValuesParser::new(Builtin::VARIANTS).try_map(|name| name.parse::<Builtin>())
}

fn folder_for(project: &Project, name: &str) -> Result<PathBuf> {
    if !is_name(name) {
        return Err(
            Error::bad_input(format!("a data set cannot be called `{name}`")).hint(NAME_RULE),
        );
    }
    let folder = project.root.join("rules/suites").join(name);
    if folder.symlink_metadata().is_ok() {
        let error = Error::bad_input(format!("{} exists", project.shown(&folder)));
        return Err(error.hint("choose another name"));
    }
    if shipped::suites().contains(name) {
        let error = Error::bad_input(format!("mmbt ships a suite called `{name}`"));
        return Err(error.hint("choose another name"));
    }
    Ok(folder)
}

fn next_step(project: &Project, name: &str) -> Result<String> {
    if project.pipelines()?.is_empty() {
        let name = shell_word(name);
        return Ok(format!(
            "Next: mmbt init --endpoint URL --suite {name}\n\
             To compare two models, add --model A --model B."
        ));
    }
    Ok(format!(
        "Next: add `{name}: {{}}` under `suites` in a pipeline, and run: mmbt build"
    ))
}

pub fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let root = Project::root_from_here().or_else(|_| std::env::current_dir())?;
    let project = Project::at(root);
    let name = &arguments.name;
    let folder = folder_for(&project, name)?;
    let choices = Choices {
        question: arguments.question,
        answer: arguments.answer,
        score: arguments.score,
        sheet: arguments.sheet,
        count_from: arguments.count_from.map(usize::from),
    };

    let Written { checked, notes } = scaffold::write(&project, &folder, &arguments.from, &choices)?;
    schemas::Kind::Dataset.link(&project.root, &folder.join(FILE))?;
    let schemas = schemas::write_missing(&project.root)?;
    for problem in &checked.problems {
        console::warn(problem);
    }

    let shown = project.shown(&folder);
    let next_step = next_step(&project, name)?;
    let first = checked.first.as_ref();
    let scorer = first.and_then(|(_, answer)| answer.scorer);
    let document = json!({
        "dataset": name,
        "folder": shown,
        "items": checked.items,
        "score": scorer,
        "first": first.map(|(question, _)| question),
        "answer": first.map(|(_, answer)| &answer.answer),
        "notes": notes,
        "schemas": schemas,
    });
    invocation.answer(&document, || {
        let items = count(checked.items, "item");
        let scorer = scorer.map(Builtin::name).unwrap_or_default();
        let mut text = format!("wrote {shown}/{FILE}: {items}, scored by `{scorer}`\n");
        for note in &notes {
            text += &format!("note: {note}\n");
        }
        if let Some((question, answer)) = first {
            text += &format!("\nThe first item, {name}/{}:\n", question.id);
            text += &render_question(question);
            text += &render_answer(&answer.answer);
        }
        format!("{text}\n{next_step}")
    });
    Ok(0)
}

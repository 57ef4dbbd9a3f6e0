//! A `dataset.yaml` whose tables are pinned, and the questions that its rows make.

use super::answer::AnswerTemplates;
use super::question::QuestionTemplates;
use super::rows::{Needs, Row, Tables};
use super::source::Source;
use super::template::{Columns, Template, text_of};
use super::typed::{self, DatasetFile, Examples, FILE, Location, Score};
use crate::base::yaml::Document;
use crate::base::{Context, Error, Result};
use crate::engine::Digest;
use crate::plan::dataset::{Question, Scorer};
use crate::plan::paths::locate;
use crate::project::reader::Reader;
use crate::project::root::Project;
use crate::project::validate;
use std::path::{Path, PathBuf};

/// More would fill any context, and be sent with every item.
const MAX_EXAMPLES: usize = 200;

pub struct Definition {
    pub document: Document,
    pub file: DatasetFile,
    pub folder: PathBuf,
    pub seed: u32,
    data: Vec<Source>,
    joined: Vec<Source>,
    examples: Vec<Source>,
}

impl Reader<'_> {
    pub(super) fn definition(&mut self, folder: &Path, seed: u32) -> Result<Definition> {
        let (document, file) = typed::parse::<DatasetFile>(self.document(&folder.join(FILE)))?;
        validate::limits(&document, &file.limits)?;

        let mut sources = |key, data: Option<typed::Data>| match data {
            None => Ok(Vec::new()),
            Some(data) => self.sources(folder, &data).map_err(|error| {
                let hint = "a file's path starts at the folder of dataset.yaml".to_owned();
                Error {
                    class: error.class,
                    hint: error.hint.clone().or(Some(hint)),
                    ..document.error_at(&[key], error)
                }
            }),
        };
        let data = sources("data", Some(file.data.clone()))?;
        let joined = sources("join", file.join.clone().map(|join| join.data))?;
        let examples = sources("examples", file.examples.as_ref().and_then(Examples::data))?;
        Ok(Definition {
            document,
            file,
            folder: folder.to_owned(),
            seed,
            data,
            joined,
            examples,
        })
    }

    /// A program runs among the files of `folder`, without the tables and mmbt's own files.
    pub(super) fn scorer(
        &mut self,
        score: &Score,
        folder: &Path,
        definition: &Definition,
    ) -> Result<Scorer> {
        Ok(match score {
            Score::Builtin(_) => Scorer::Builtin { labels: Vec::new() },
            Score::Regex { regex } => Scorer::Regex(regex.clone()),
            Score::Tests { timeout_s, .. } => Scorer::Tests {
                timeout_s: timeout_s.unwrap_or(10).max(1),
            },
            Score::Program { program, timeout_s } => {
                let mut left_out = vec![folder.join(FILE), folder.join("correction.yaml")];
                for source in definition.sources() {
                    left_out.push(locate(&self.project.root, &source.name));
                }
                Scorer::Program {
                    command: program.clone(),
                    files: self.tree_without(folder.to_owned(), &left_out)?,
                    timeout_s: timeout_s.unwrap_or(600).max(1),
                }
            }
        })
    }
}

impl Definition {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.data.iter().chain(&self.joined).chain(&self.examples)
    }

    /// As `Origin::hf`.
    pub fn repository(&self) -> Option<&String> {
        let mut first = None;
        for source in self.data.iter().chain(&self.joined) {
            let Location::Hub { hf, .. } = &source.location else {
                return None;
            };
            if *first.get_or_insert(hf) != hf {
                return None;
            }
        }
        first
    }

    /// Of all that its items are made from.
    pub fn digest(&self) -> Digest {
        let tables = self.sources().filter_map(|source| source.pin.as_ref());
        let tables: Vec<_> = tables.map(|pin| pin.digest).collect();
        Digest::of_json(&(&self.file, tables, self.seed))
    }

    pub fn typed_answer(&self) -> Option<(&Document, &str)> {
        Some((&self.document, self.file.answer.as_deref()?))
    }

    fn add_examples(&self, tables: &Tables, templates: &mut QuestionTemplates) -> Result<()> {
        let Some(examples) = &self.file.examples else {
            return Ok(());
        };
        let (count, reply) = match examples {
            Examples::Table { count, reply, .. } => (*count, reply.as_ref()),
            Examples::Rows(_) | Examples::File(_) => (None, None),
        };
        let has_own_reply = reply.is_some();
        let reply = reply.or(self.file.answer.as_ref());
        let reply = reply.map_or("{{ reply }}", String::as_str);
        let reply = Template::new(&self.document, "examples", reply)?;

        let mut rows = Vec::new();
        if let Examples::Rows(typed) = examples {
            for (number, values) in (1..).zip(typed) {
                rows.push(Row {
                    place: format!("{FILE}, example {number}"),
                    values: values.clone(),
                });
            }
        }
        let mut needs = templates.needs_of_example();
        needs.add(&reply);
        tables.read(&self.examples, &needs, &mut |row| {
            if rows.len() < count.unwrap_or(usize::MAX).min(MAX_EXAMPLES + 1) {
                rows.push(row);
            }
            Ok(())
        })?;
        if rows.len() > MAX_EXAMPLES || count.is_some_and(|count| rows.len() < count) {
            let most = rows.len().min(MAX_EXAMPLES);
            let message = format!("at most {most} examples can be shown");
            let hint = format!("write examples: {{data: FILE, count: {}}}", most.min(5));
            return Err(self.document.error_at(&["examples"], message).hint(hint));
        }

        for row in rows {
            let columns = Columns::of(&row.values);
            let said = match row.values.get("reply") {
                Some(said) if !has_own_reply => Ok(text_of(said.clone())),
                _ => reply.text(&columns),
            };
            said.and_then(|said| templates.add_example(&columns, said))
                .context(&row.place)?;
        }
        Ok(())
    }

    /// Calls `each` with every row's place, its columns and its question. An error gets the place.
    pub fn each_question(
        &self,
        project: &Project,
        answers: &AnswerTemplates,
        mut each: impl FnMut(&str, &Columns, Question) -> Result<()>,
    ) -> Result<()> {
        let tables = Tables {
            project,
            sheet: self.file.sheet.as_deref(),
            seed: self.seed,
        };
        let mut templates = QuestionTemplates::new(&self.document, &self.file)?;
        self.add_examples(&tables, &mut templates)?;
        let mut needs = Needs::default();
        templates.add_needs(&mut needs);
        answers.add_needs(&mut needs);

        let mut of_row = |row: Row| {
            let columns = Columns::of(&row.values);
            let question = templates.question(&columns);
            question
                .and_then(|question| each(&row.place, &columns, question))
                .context(&row.place)
        };
        match &self.file.join {
            Some(join) => {
                tables.read_joined([&self.data, &self.joined], &join.by, &needs, &mut of_row)
            }
            None => tables.read(&self.data, &needs, &mut of_row),
        }
    }
}

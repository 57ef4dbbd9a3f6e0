//! Makes one row into what its reply is scored against.

use super::rows::Needs;
use super::template::{Columns, Template, is_blank, text_of};
use super::typed::Score;
use crate::base::text::suggest;
use crate::base::yaml::Document;
use crate::base::{Error, Result};
use crate::plan::dataset::{Answer, Question};
use crate::scorers::{Builtin, Key};
use serde_json::Value as Json;
use strum::VariantNames;

fn builtin_named(name: &str) -> Result<Builtin> {
    name.trim().parse().map_err(|_| {
        Error::bad_input(format!("there is no scorer `{name}`"))
            .hint(suggest(name, Builtin::VARIANTS.iter().copied()))
    })
}

/// One text, or a list of texts.
fn as_words(answer: Json) -> Json {
    match answer {
        Json::Array(answers) => answers.into_iter().map(text_of).collect(),
        answer => text_of(answer).trim().into(),
    }
}

/// A CSV file holds an object or a list as text.
fn as_value(answer: Json) -> Json {
    let parsed = answer.as_str().map(serde_json::from_str::<Json>);
    match parsed {
        Some(Ok(value)) if value.is_object() || value.is_array() => value,
        _ => answer,
    }
}

enum Way {
    Builtin(Builtin),
    BuiltinByRow(Template),
    Regex,
    Tests {
        tests: Template,
        start: Option<Template>,
    },
    Program,
}

/// The templates that make an answer.
pub struct AnswerTemplates {
    way: Way,
    pub answer: Option<Template>,
    /// An `answer` without braces, which may be a slip for the column of that name.
    bare_word: Option<String>,
}

impl AnswerTemplates {
    /// `score` and `answer` each come with the file in which they were typed.
    pub fn new(
        (document, score): (&Document, &Score),
        answer: Option<(&Document, &str)>,
    ) -> Result<Self> {
        let way = match score {
            Score::Builtin(name) if name.contains("{{") => {
                Way::BuiltinByRow(Template::new(document, "score", name)?)
            }
            Score::Builtin(name) => Way::Builtin(builtin_named(name).map_err(|error| Error {
                hint: error.hint.clone(),
                ..document.error_at(&["score"], error)
            })?),
            Score::Regex { regex } => {
                regex::Regex::new(regex).map_err(|error| document.error_at(&["score"], error))?;
                Way::Regex
            }
            Score::Tests { tests, start, .. } => {
                let start = start
                    .as_ref()
                    .map(|start| Template::new(document, "score", start));
                Way::Tests {
                    tests: Template::new(document, "score", tests)?,
                    start: start.transpose()?,
                }
            }
            Score::Program { .. } => Way::Program,
        };
        if answer.is_none() && !matches!(way, Way::Tests { .. } | Way::Program) {
            return Err(document
                .error_at(&["score"], "this scorer needs an `answer`")
                .hint("add one, such as answer: \"{{ expected }}\""));
        }

        let bare_word = answer
            .filter(|(_, source)| {
                source
                    .chars()
                    .all(|c| c.is_alphabetic() || " _".contains(c))
            })
            .map(|(_, source)| crate::tables::identifier(source));
        let answer = answer.map(|(document, source)| Template::new(document, "answer", source));
        Ok(Self {
            way,
            answer: answer.transpose()?,
            bare_word,
        })
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        let further = match &self.way {
            Way::BuiltinByRow(name) => vec![name],
            Way::Tests { tests, start } => start.iter().chain([tests]).collect(),
            Way::Builtin(_) | Way::Regex | Way::Program => Vec::new(),
        };
        for template in further.into_iter().chain(&self.answer) {
            needs.add(template);
        }

        if let Some(word) = &self.bare_word
            && !needs.columns.contains(word)
        {
            needs.optional.push(word.clone());
        }
        if matches!(self.way, Way::Builtin(Builtin::Number))
            && let Some(column) = self.answer.as_ref().and_then(Template::only_column)
        {
            needs.numeric.push(column.clone());
        }
        needs.keep_others = matches!(self.way, Way::Program);
    }

    fn typed_answer(&self, row: &Columns) -> Result<Json> {
        if let Some(word) = &self.bare_word
            && row.values.contains_key(word)
        {
            return Err(Error::bad_input(format!(
                "`answer` is the word `{word}`, and not that column"
            ))
            .hint(format!("write answer: \"{{{{ {word} }}}}\"")));
        }
        match &self.answer {
            Some(answer) => answer.value(row),
            None => Ok(Json::Null),
        }
    }

    /// `given` takes the place of the answer that the row would have.
    pub fn answer(
        &self,
        row: &Columns,
        question: &Question,
        given: Option<Json>,
    ) -> Result<Answer> {
        let mut made = Answer {
            id: question.id.clone(),
            answer: given.map_or_else(|| self.typed_answer(row), Ok)?,
            ..Answer::default()
        };
        match &self.way {
            Way::Builtin(scorer) => made.scorer = Some(*scorer),
            Way::BuiltinByRow(name) => made.scorer = Some(builtin_named(&name.text(row)?)?),
            Way::Regex => {}
            Way::Tests { tests, start } => return with_tests(made, tests, start, row, question),
            Way::Program => made.row = Json::Object(row.values.clone()),
        }

        let is_empty = if made.row.is_object() {
            self.answer.is_some() && is_blank(&made.answer)
        } else if made.scorer.is_none_or(Builtin::takes_words) {
            made.answer = as_words(made.answer);
            let listed = made.answer.as_array();
            is_blank(&made.answer)
                || listed.is_some_and(|list| list.is_empty() || list.iter().any(is_blank))
        } else {
            made.answer = as_value(made.answer);
            is_blank(&made.answer)
        };
        if is_empty {
            return Err(
                Error::bad_input("the answer is empty").hint("fill it in, or remove the row")
            );
        }

        if let Some(scorer) = made.scorer {
            let key = Key {
                answer: &made.answer,
                prompt: question.prompt(),
                tools: &question.tools,
                labels: &[],
            };
            scorer.check(&key).map_err(|why| {
                let name = scorer.name();
                Error::bad_input(format!("`score: {name}` cannot use this answer: {why}"))
                    .hint("mend the row, or `answer` or `score` in dataset.yaml")
            })?;
        }
        Ok(made)
    }
}

fn with_tests(
    mut made: Answer,
    tests: &Template,
    start: &Option<Template>,
    row: &Columns,
    question: &Question,
) -> Result<Answer> {
    made.tests = tests.text(row)?;
    if made.tests.trim().is_empty() {
        return Err(Error::bad_input("the tests are empty").hint("fill them in, or remove the row"));
    }

    let prompt = question.prompt();
    let is_code = ["def ", "from ", "import ", "class "]
        .iter()
        .any(|word| prompt.trim_start().starts_with(word));
    made.start = match start {
        Some(start) => start.text(row)?,
        None if is_code && prompt.contains("def ") => prompt.to_owned(),
        None => String::new(),
    };
    Ok(made)
}

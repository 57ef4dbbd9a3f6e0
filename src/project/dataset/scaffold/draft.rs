//! The settings of a new `dataset.yaml`, and its text.

use super::headers;
use super::parts::{Asked, Choices, Parts};
use super::scorer;
use super::survey::{Column, Survey, structure};
use crate::base::Result;
use crate::base::text::shorten;
use crate::scorers::Builtin;
use serde_json::{Value as Json, json};

/// What stands between a worked solution and its result, as in GSM8K.
const RESULT_MARK: &str = "####";

pub struct Draft<'a> {
    parts: Parts<'a>,
    answer: String,
    scorer: Builtin,
    /// The prompt's last line, which says how to answer.
    instruction: Option<String>,
    /// The guesses that the user should look over.
    pub notes: Vec<String>,
}

/// A template's expression for a column's list or object.
fn parsed(column: &Column) -> String {
    if column.first_value().is_some_and(Json::is_string) {
        return format!("({} | from_json)", column.name);
    }
    column.name.clone()
}

/// A template's expression for the answer, and its value in every row.
fn answers(survey: &Survey, parts: &Parts) -> Result<(String, Vec<Json>)> {
    let Some(column) = parts.answer.or(parts.asked.column()) else {
        return Err(survey.cannot_tell("answer"));
    };
    let mut values = survey.values(column)?;

    let mut expression = column.name.clone();
    let has_result = |value: &Json| value.as_str().is_some_and(|it| it.contains(RESULT_MARK));
    if parts.answer.is_none() {
        expression = format!("{}[-1].content", parsed(column));
        for value in &mut values {
            let messages = structure(value).unwrap_or_default();
            let last = messages.as_array().and_then(|messages| messages.last());
            *value = last.map_or(Json::Null, |last| last["content"].clone());
        }
    } else if values.iter().all(|value| value["text"].is_array()) {
        // As in SQuAD.
        expression += ".text";
        for value in &mut values {
            *value = value["text"].clone();
        }
    } else if values.iter().all(has_result) {
        expression += &format!(" | split('{RESULT_MARK}') | last | trim");
        for value in &mut values {
            let solution = value.as_str().unwrap_or_default();
            *value = solution.rsplit(RESULT_MARK).next().into();
        }
    }
    Ok((expression, values))
}

fn instruction(scorer: Builtin, asked: Asked, words: &[String]) -> Option<String> {
    match scorer {
        Builtin::Choice => Some("Answer with the letter of one option.".to_owned()),
        Builtin::Math => Some("Put your final answer in \\boxed{}.".to_owned()),
        Builtin::Contains | Builtin::Exact => {
            let labels = scorer::labels(words)?.join(", ");
            // A question would be answered with yes or no.
            let are_booleans = labels.eq_ignore_ascii_case("false, true");
            if !are_booleans && !matches!(asked, Asked::Text(_)) {
                return None;
            }
            Some(format!("Answer with one of: {labels}."))
        }
        _ => None,
    }
}

/// One key of the file, below a comment. JSON is YAML too, and keeps any value as text.
fn setting(comment: &str, key: &str, value: &str) -> String {
    let is_block = value.contains('\n')
        && !value.starts_with(char::is_whitespace)
        && !value.contains(|c: char| c.is_control() && c != '\n');
    if !is_block {
        return format!("# {comment}\n{key}: {}\n", json!(value));
    }

    let mut text = format!("# {comment}\n{key}: |-\n");
    for line in value.lines() {
        let indent = if line.is_empty() { "" } else { "  " };
        text += &format!("{indent}{line}\n");
    }
    text
}

impl<'a> Draft<'a> {
    pub fn guess(survey: &'a Survey, choices: &'a Choices) -> Result<Self> {
        let mut parts = Parts::assign(survey, choices)?;
        let (expression, values) = answers(survey, &parts)?;
        let words = scorer::words(&values);
        let mut answer = format!("{{{{ {expression} }}}}");
        let mut notes = Vec::new();

        if let Some(options) = parts.options.take()
            && let Some(column) = parts.answer
        {
            if let Some(naming) = options.naming(column, &words, choices.count_from)? {
                let (template, note) = options.answer(naming, &column.name);
                answer = template;
                notes.extend(note);
                parts.options = Some(options);
            } else {
                parts.unused.extend(options.columns);
            }
        }

        let questions = parts.asked.column().map(|column| column.sample.as_slice());
        let scorer = match choices.score {
            Some(scorer) => scorer,
            None if parts.options.is_some() => Builtin::Choice,
            None if parts.tools.is_some() => Builtin::ToolCall,
            None => scorer::guess(&values, questions.unwrap_or_default()),
        };
        if scorer.takes_words() && values.iter().any(Json::is_array) {
            notes.push("where an answer is a list, any in the list is right".to_owned());
        }
        if scorer == Builtin::Contains && scorer::are_long(&words) {
            let note = "the answers are long, and `contains` passes only a reply that repeats one; \
                shorten them, or score with a `program` of your own";
            notes.push(note.to_owned());
        }

        let mut draft = Self {
            instruction: instruction(scorer, parts.asked, &words),
            parts,
            answer,
            scorer,
            notes,
        };
        draft.note_unused_columns();
        Ok(draft)
    }

    fn note_unused_columns(&mut self) {
        let mut unused = self.parts.unused.clone();
        if self.parts.id.is_none()
            && let Some(column) = unused.iter().find(|column| headers::ID.fit(column))
        {
            self.notes.push(format!(
                "`{}` does not give each row a name of its own, so it is not the id",
                column.name
            ));
        }

        if let Asked::Template(template) = self.parts.asked {
            unused.retain(|column| !template.contains(&column.name));
        }
        if !unused.is_empty() {
            let names: Vec<_> = unused.iter().map(|column| column.name.as_str()).collect();
            let names = shorten(&names.join(", "), 300);
            self.notes
                .push(format!("these columns are not used: {names}"));
        }
    }

    pub fn summary(&self) -> String {
        let mut guesses = Vec::new();
        if let Some(column) = self.parts.asked.column() {
            guesses.push(format!("the question in `{}`", column.name));
        }
        if let Some(column) = self.parts.answer {
            guesses.push(format!("the answer in `{}`", column.name));
        }
        guesses.push(format!("scored by `{}`", self.scorer.name()));
        guesses.join(", ")
    }

    fn prompt(&self, question: &Column) -> String {
        let mut prompt = format!("{{{{ {} }}}}", question.name);
        if let Some(context) = self.parts.context {
            let text = format!("{{{{ {} }}}}", context.name);
            // An instruction comes before its input, and a passage before its question.
            if context.header == "input" {
                prompt += &context.if_filled(&format!("\n\n{text}"));
            } else {
                prompt.insert_str(0, &context.if_filled(&format!("{text}\n\n")));
            }
        }

        if let Some(options) = &self.parts.options {
            prompt += &format!("\n\n{}", options.template());
        } else if self.instruction.is_some() {
            prompt += "\n";
        }
        if let Some(instruction) = &self.instruction {
            prompt += &format!("\n{instruction}");
        }
        prompt
    }

    fn asked(&self) -> String {
        let comment = "What the model is sent: a Jinja template over the row's columns.";
        match self.parts.asked {
            Asked::Question(column) | Asked::Text(column) => {
                setting(comment, "prompt", &self.prompt(column))
            }
            Asked::Template(template) => setting(comment, "prompt", template),
            Asked::Messages(column) if self.parts.asked.ends_with_reply() => {
                let opening = format!("{{{{ {}[:-1] }}}}", parsed(column));
                setting("The conversation, without its reply.", "messages", &opening)
            }
            Asked::Messages(column) => setting("The conversation.", "messages", &column.name),
        }
    }

    pub fn yaml(&self, table: &str, sheet: Option<&str>) -> String {
        let parts = &self.parts;
        let mut text = setting("The table. Each row is one item.", "data", table);
        if let Some(sheet) = sheet {
            text += &setting("The sheet that holds it.", "sheet", sheet);
        }
        if let Some(id) = parts.id {
            text += &setting("The column that names an item.", "id", &id.name);
        }
        if let Some(group) = parts.group {
            let comment = "The score is broken down by this column.";
            text += &setting(comment, "group", &bare_or_template(group));
        }
        if let Some(system) = parts.system {
            let template = format!("{{{{ {} }}}}", system.expression());
            text += &setting("The system message.", "system", &template);
        }
        text += &self.asked();
        if let Some(tools) = parts.tools {
            let comment = "The tools that the model may call.";
            text += &setting(comment, "tools", &bare_or_template(tools));
        }

        text += &setting("The right answer.", "answer", &self.answer);
        text += "# exact, contains, number, choice, math, json or tool_call\n";
        text + &format!("score: {}\n", self.scorer.name())
    }
}

/// For a key that takes a column's name. A JSON row may lack a column that is not always filled.
fn bare_or_template(column: &Column) -> String {
    match column.first_blank {
        Some(_) => format!("{{{{ {} }}}}", column.expression()),
        None => column.name.clone(),
    }
}

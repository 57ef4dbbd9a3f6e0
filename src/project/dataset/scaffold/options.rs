//! Multiple choice: the columns that hold the options, and how the answer names one of them.

use super::headers::{OPTIONS, Unclaimed};
use super::survey::{Column, structure};
use crate::base::{Error, Result};
use crate::project::dataset::template::{is_blank, text_of};
use serde_json::Value as Json;

pub const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// What stands before the letter or the number in an option's header.
const PREFIXES: [&str; 9] = [
    "",
    "option",
    "opt",
    "op",
    "choice",
    "answer",
    "ans",
    "ending",
    "alternative",
];

pub struct Options<'a> {
    pub columns: Vec<&'a Column>,
    /// A template's expression for the list of them.
    list: String,
    /// Those of the first rows.
    sample: Vec<Vec<String>>,
}

/// How an answer names its option.
#[derive(Clone, Copy)]
pub enum Naming {
    LetterOrText,
    /// By its text, which may itself be a letter or a number.
    AmbiguousText,
    Number {
        first: usize,
    },
}

/// Such as `a`, `b`, `c`, or `option_1`, `option_2`.
fn series<'a>(columns: &[&'a Column], first: &Column) -> Vec<&'a Column> {
    let Some(prefix) = first.header.strip_suffix(['a', '0', '1']) else {
        return Vec::new();
    };
    if !PREFIXES.contains(&prefix.trim_matches('_')) {
        return Vec::new();
    }

    let mut series = Vec::new();
    for (index, letter) in ('a'..='z').enumerate() {
        let header = match first.header.chars().next_back() {
            Some('0') => format!("{prefix}{index}"),
            Some('1') => format!("{prefix}{}", index + 1),
            _ => format!("{prefix}{letter}"),
        };
        match columns.iter().find(|column| column.header == header) {
            Some(column) => series.push(*column),
            None => break,
        }
    }
    series
}

fn texts(values: impl IntoIterator<Item = Json>) -> Vec<String> {
    let texts = values.into_iter().map(text_of);
    texts.map(|text| text.trim().to_owned()).collect()
}

/// The options in one value, and the filters that make a list of such a value.
fn listed(value: &Json) -> Option<(Vec<String>, &'static str)> {
    match structure(value) {
        Some(Json::Array(options)) => Some((texts(options), "")),
        Some(Json::Object(mut fields)) => match fields.remove("text") {
            Some(Json::Array(options)) => Some((texts(options), " | attr('text')")),
            _ => Some((texts(fields.into_values()), " | dictsort | map('last')")),
        },
        _ => {
            let text = value.as_str().filter(|text| text.contains('|'))?;
            let options = texts(text.split('|').map(Json::from));
            Some((options, " | split('|') | map('trim')"))
        }
    }
}

pub fn is_letter(answer: &str) -> bool {
    let letter = answer.trim().trim_matches(['(', ')', '.']);
    letter.len() == 1 && letter.bytes().all(|byte| byte.is_ascii_alphabetic())
}

impl<'a> Options<'a> {
    fn in_columns(unclaimed: &Unclaimed<'a>) -> Option<Self> {
        let all = unclaimed.0.iter().map(|first| series(&unclaimed.0, first));
        let mut columns = all.max_by_key(Vec::len)?;
        while columns.last()?.distinct() == 0 {
            columns.pop();
        }
        let [first, _, ..] = columns[..] else {
            return None;
        };

        let mut sample = Vec::new();
        for row in 0..first.sample.len() {
            let values = columns.iter().filter_map(|column| column.sample.get(row));
            sample.push(texts(values.filter(|value| !is_blank(value)).cloned()));
        }
        let expressions: Vec<_> = columns.iter().map(|column| column.expression()).collect();
        Some(Self {
            list: format!("[{}]", expressions.join(", ")),
            columns,
            sample,
        })
    }

    fn in_list(column: &'a Column) -> Option<Self> {
        let first = column.first_value()?;
        let (_, filters) = listed(first)?;
        let is_json_text = first.is_string() && structure(first).is_some();
        let parsing = if is_json_text { " | from_json" } else { "" };
        let lists = column.sample.iter().map(listed);
        Some(Self {
            columns: vec![column],
            list: format!("{}{parsing}{filters}", column.name),
            sample: lists.map(|list| list.unwrap_or_default().0).collect(),
        })
    }

    pub fn take(unclaimed: &mut Unclaimed<'a>) -> Result<Option<Self>> {
        if let Some(column) = unclaimed.take(&OPTIONS) {
            column.refuse_blanks("list of options")?;
            let options = Self::in_list(column).ok_or_else(|| {
                Error::bad_input(format!("the column `{}` holds no list", column.name)).hint(
                    "write the options as a JSON list, with `|` between them, or in columns A, B \
                     and so on; or give the whole prompt as a template in --question",
                )
            })?;
            return Ok(Some(options));
        }

        let options = Self::in_columns(unclaimed);
        for column in options.iter().flat_map(|options| &options.columns) {
            unclaimed.claim(column);
        }
        Ok(options)
    }

    /// The part of the prompt that lists them, each on a line.
    pub fn template(&self) -> String {
        if self.columns.len() == 1 {
            return format!(
                "{{% for option in {} %}}{{{{ '{LETTERS}'[loop.index0] }}}}. {{{{ option }}}}\n\
                 {{% endfor %}}",
                self.list
            );
        }
        let mut lines = String::new();
        for (letter, column) in LETTERS.chars().zip(&self.columns) {
            lines += &column.if_filled(&format!("{letter}. {{{{ {} }}}}\n", column.name));
        }
        lines
    }

    fn first_number(&self, column: &Column, answers: &[String]) -> Result<usize> {
        if answers.iter().any(|answer| answer.parse() == Ok(0_usize)) {
            return Ok(0);
        }
        let mut rows = answers.iter().zip(&self.sample);
        if rows.any(|(answer, options)| answer.parse() == Ok(options.len())) {
            return Ok(1);
        }
        Err(Error::bad_input(format!(
            "the numbers in `{}` may count the options from 0 or from 1",
            column.name
        ))
        .hint("say which, with --count-from 0 or --count-from 1"))
    }

    /// Absent if the answers name no options, so that the columns are something else.
    pub fn naming(
        &self,
        column: &Column,
        answers: &[String],
        count_from: Option<usize>,
    ) -> Result<Option<Naming>> {
        let rows = answers.iter().zip(&self.sample);
        let by_text = rows.filter(|(answer, options)| options.contains(answer));
        let by_text = by_text.count();
        let by_letter = answers.iter().filter(|answer| is_letter(answer)).count();
        let most = self.sample.iter().map(Vec::len).max().unwrap_or_default();
        let numbers = answers.iter().filter_map(|answer| answer.parse().ok());
        let numbers: Vec<usize> = numbers.filter(|number| *number <= most).collect();

        let are_numbers = numbers.len() == answers.len();
        if let Some(first) = count_from {
            if !are_numbers || numbers.iter().any(|number| *number < first) {
                return Err(Error::bad_input(format!(
                    "--count-from: not every value in `{}` is a number from {first} to {most}",
                    column.name
                )));
            }
            return Ok(Some(Naming::Number { first }));
        }
        if by_text == self.sample.len() && (are_numbers || by_letter > 0) {
            return Ok(Some(Naming::AmbiguousText));
        }

        // Two or three columns called `a`, `b` and `c` may be a sum's terms.
        let may_be_terms =
            self.columns.len() < 4 && self.columns.iter().all(|column| column.header.len() == 1);
        let are_texts = by_text * 2 >= self.sample.len();
        if may_be_terms && !are_numbers && !are_texts && by_letter == 0 {
            return Ok(None);
        }

        // The loader names the few rows that fit no option.
        let are_whole = answers.iter().all(|answer| answer.parse::<usize>().is_ok());
        if are_numbers || (are_whole && !are_texts && numbers.len() * 2 >= answers.len()) {
            let first = self.first_number(column, answers)?;
            return Ok(Some(Naming::Number { first }));
        }
        Ok(Some(Naming::LetterOrText))
    }

    /// The template of the answer, and a note where the guess could be another.
    pub fn answer(&self, naming: Naming, name: &str) -> (String, Option<String>) {
        match naming {
            Naming::LetterOrText => (format!("{{{{ {name} }}}}"), None),
            Naming::AmbiguousText => (
                format!(
                    "{{% for option in {} %}}{{% if option | trim == {name} | trim %}}\
                     {{{{ '{LETTERS}'[loop.index0] }}}}{{% endif %}}{{% endfor %}}",
                    self.list
                ),
                Some(format!(
                    "`{name}` is read as an option's text, and not as its letter or number"
                )),
            ),
            Naming::Number { first } => {
                let offset = if first == 0 { "" } else { " - 1" };
                (
                    format!("{{{{ '{LETTERS}'[({name} | int){offset}] }}}}"),
                    Some(format!("`{name}` counts the options from {first}")),
                )
            }
        }
    }
}

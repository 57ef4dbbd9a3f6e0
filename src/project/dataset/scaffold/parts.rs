//! Gives each of a table's columns its part in an item.

use super::headers::{self, Unclaimed};
use super::options::Options;
use super::survey::{Column, Survey, structure};
use crate::base::Result;
use crate::scorers::Builtin;
use serde_json::Value as Json;

const MAX_GROUPS: usize = 200;

/// What the user has said, which overrules a guess.
pub struct Choices {
    /// A column, or a template.
    pub question: Option<String>,
    pub answer: Option<String>,
    pub score: Option<Builtin>,
    pub sheet: Option<String>,
    pub count_from: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Asked<'a> {
    Question(&'a Column),
    /// A text that may not say what is to be done with it.
    Text(&'a Column),
    Messages(&'a Column),
    Template(&'a str),
}

pub struct Parts<'a> {
    pub asked: Asked<'a>,
    /// Absent if the answer is each conversation's last message.
    pub answer: Option<&'a Column>,
    pub context: Option<&'a Column>,
    pub options: Option<Options<'a>>,
    pub system: Option<&'a Column>,
    pub tools: Option<&'a Column>,
    pub id: Option<&'a Column>,
    pub group: Option<&'a Column>,
    pub unused: Vec<&'a Column>,
}

fn last_role(column: &Column) -> Option<Json> {
    let messages = structure(column.first_value()?)?;
    messages.as_array()?.last()?.get("role").cloned()
}

impl<'a> Asked<'a> {
    pub fn column(self) -> Option<&'a Column> {
        match self {
            Self::Question(column) | Self::Text(column) | Self::Messages(column) => Some(column),
            Self::Template(_) => None,
        }
    }

    pub fn ends_with_reply(self) -> bool {
        let role = self.column().and_then(last_role);
        role.is_some_and(|role| role == "assistant")
    }

    fn take(survey: &'a Survey, left: &mut Unclaimed<'a>, typed: Option<&'a str>) -> Result<Self> {
        let column = match typed {
            Some(template) if template.contains("{{") => return Ok(Self::Template(template)),
            Some(name) => left.claim(survey.named("--question", name)?),
            None => left
                .take_if(&headers::MESSAGES, |column| last_role(column).is_some())
                .or_else(|| left.take(&headers::QUESTION))
                .or_else(|| left.take(&headers::TEXT))
                .ok_or_else(|| survey.cannot_tell("question"))?,
        };
        column.refuse_blanks("question")?;

        let mut texts = column.sample.iter().filter_map(Json::as_str);
        Ok(if last_role(column).is_some() {
            Self::Messages(column)
        } else if headers::QUESTION.fit(column) || texts.all(|text| text.contains('?')) {
            Self::Question(column)
        } else {
            Self::Text(column)
        })
    }
}

/// A column that nothing else explains, such as `capital` beside `question`.
fn take_only_one_left<'a>(left: &mut Unclaimed<'a>, asked: Asked) -> Option<&'a Column> {
    let mut columns = left.0.clone();
    columns.retain(|column| {
        // Beside a bare text, a `category` is what the model is to find.
        let is_group = headers::GROUP.fit(column) && !matches!(asked, Asked::Text(_));
        !is_group && !headers::REMARK.fit(column) && !headers::ID.fit(column)
    });
    let [only] = columns[..] else { return None };
    Some(left.claim(only))
}

impl<'a> Parts<'a> {
    pub fn assign(survey: &'a Survey, choices: &'a Choices) -> Result<Self> {
        let mut left = Unclaimed(survey.columns.iter().collect());
        let mut answer = None;
        if let Some(name) = &choices.answer {
            answer = Some(left.claim(survey.named("--answer", name)?));
        }
        let system = left.take(&headers::SYSTEM);
        let tools = left.take(&headers::TOOLS);
        let asked = Asked::take(survey, &mut left, choices.question.as_deref())?;

        let mut context = None;
        let mut options = None;
        if matches!(asked, Asked::Question(_) | Asked::Text(_)) {
            context = left.take(&headers::CONTEXT);
            options = Options::take(&mut left)?;
        }
        let id = left.take_if(&headers::ID, |column| {
            // A few repeats under this header are slips, which the loader then names.
            let is_meant = column.header == "id" && column.distinct() * 2 >= survey.rows;
            column.holds_names && (is_meant || column.distinct() == survey.rows)
        });

        answer = answer
            .or_else(|| left.take(&headers::RIGHT_ANSWER))
            .or_else(|| left.take(&headers::ANSWER))
            .or_else(|| left.take(&headers::OUTPUT));
        if answer.is_none() && !asked.ends_with_reply() {
            let only = take_only_one_left(&mut left, asked);
            answer = Some(only.ok_or_else(|| survey.cannot_tell("answer"))?);
        }
        if let Some(answer) = answer {
            answer.refuse_blanks("answer")?;
        }

        let group = left.take_if(&headers::GROUP, |column| {
            column.holds_names && (1..=MAX_GROUPS).contains(&column.distinct())
        });
        Ok(Self {
            asked,
            answer,
            context,
            options,
            system,
            tools,
            id,
            group,
            unused: left.0,
        })
    }
}

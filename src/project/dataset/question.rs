//! Makes one row into what the model is sent.

use super::rows::Needs;
use super::template::{Columns, Template, is_blank};
use super::typed::{DatasetFile, Listing};
use crate::base::text::shorten;
use crate::base::yaml::Document;
use crate::base::{Error, Result};
use crate::plan::dataset::Question;
use serde_json::{Map, Value as Json, json};

const ROLES: [&str; 5] = ["system", "developer", "user", "assistant", "tool"];
const MAX_NAME_BYTES: usize = 200;

fn message(role: &str, content: String) -> Json {
    json!({"role": role, "content": content})
}

/// A list, which a CSV file holds as JSON text.
fn list_in(key: &str, value: Json) -> Result<Vec<Json>> {
    let parsed = match value {
        value if is_blank(&value) => Ok(Vec::new()),
        Json::String(text) => serde_json::from_str(&text),
        value => serde_json::from_value(value),
    };
    parsed.map_err(|error| Error::bad_input(format!("`{key}` is no JSON list: {error}")))
}

/// An id or a group.
fn name_in(template: &Template, key: &str, row: &Columns) -> Result<String> {
    let name = template.text(row)?.trim().to_owned();
    if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        let name = shorten(&name, 40);
        return Err(Error::bad_input(format!(
            "the {key} `{name}` is over {MAX_NAME_BYTES} bytes, or holds a line break or a tab"
        ))
        .hint(format!("choose another column for `{key}`")));
    }
    Ok(name)
}

fn checked_messages(mut messages: Vec<Json>) -> Result<Vec<Json>> {
    for message in &mut messages {
        let role = message["role"].as_str().unwrap_or_default();
        if !ROLES.contains(&role) {
            return Err(
                Error::bad_input(format!("a message has the role `{role}`")).hint(format!(
                    "each needs `content`, and as its `role` one of {}",
                    ROLES.join(", ")
                )),
            );
        }
        // Parquet gives every message the fields that any has.
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|name, value| name == "content" || !value.is_null());
        }
    }

    match messages.last() {
        Some(last) if last["role"] == "assistant" => Err(Error::bad_input(
            "the conversation ends with the assistant's reply",
        )
        .hint("leave that out, as in messages: \"{{ messages[:-1] }}\"")),
        Some(last) if !is_blank(&last["content"]) => Ok(messages),
        _ => Err(Error::bad_input("the prompt is empty").hint("fill the row in, or remove it")),
    }
}

/// A definition may come without the API's wrapping.
fn checked_tools(definitions: Vec<Json>) -> Result<Json> {
    let mut tools = Vec::new();
    for mut definition in definitions {
        if definition["name"].is_string() {
            if let Some(fields) = definition.as_object_mut() {
                fields.remove("type");
            }
            definition = json!({"type": "function", "function": definition});
        }
        if !definition["function"]["name"].is_string() {
            return Err(Error::bad_input("a tool has no `name`")
                .hint("give each a `name`, a `description` and `parameters`"));
        }
        tools.push(definition);
    }
    Ok(if tools.is_empty() {
        Json::Null
    } else {
        tools.into()
    })
}

enum Conversation {
    Prompt(Template),
    Column(Template),
    /// Each message, with its `content` as a template.
    Typed(Vec<(Map<String, Json>, Option<Template>)>),
}

enum Tools {
    Column(Template),
    Typed(Json),
}

/// The templates that make a question.
pub struct QuestionTemplates {
    id: Option<Template>,
    group: Option<Template>,
    system: Option<Template>,
    conversation: Conversation,
    tools: Tools,
    /// The messages that come between the system's and each conversation.
    pub examples: Vec<Json>,
}

impl Conversation {
    fn new(document: &Document, file: &DatasetFile) -> Result<Self> {
        match (&file.prompt, &file.messages) {
            (Some(prompt), None) => Ok(Self::Prompt(Template::new(document, "prompt", prompt)?)),
            (None, Some(Listing::Column(typed))) => Ok(Self::Column(Template::of_column(
                document, "messages", typed,
            )?)),
            (None, Some(Listing::Typed(typed))) => {
                let mut messages = Vec::new();
                for message in typed {
                    let content = message.get("content").and_then(Json::as_str);
                    let content = content.map(|source| Template::new(document, "messages", source));
                    messages.push((message.clone(), content.transpose()?));
                }
                Ok(Self::Typed(messages))
            }
            _ => Err(document
                .error_at(&[], "a data set needs either `prompt` or `messages`")
                .hint("keep one, such as prompt: \"{{ question }}\"")),
        }
    }

    fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Prompt(template) | Self::Column(template) => vec![template],
            Self::Typed(messages) => messages.iter().flat_map(|(_, content)| content).collect(),
        }
    }

    fn messages(&self, row: &Columns) -> Result<Vec<Json>> {
        let columns = self.templates().into_iter();
        let mut used = columns.flat_map(|template| &template.columns).peekable();
        if used.peek().is_some() && used.all(|name| row.values.get(name).is_some_and(is_blank)) {
            return Err(
                Error::bad_input("the question is empty").hint("fill the row in, or remove it")
            );
        }

        let messages = match self {
            Self::Prompt(prompt) => vec![message("user", prompt.text(row)?)],
            Self::Column(column) => list_in("messages", column.value(row)?)?,
            Self::Typed(typed) => {
                let mut messages = Vec::new();
                for (fields, content) in typed {
                    let mut message = Json::Object(fields.clone());
                    if let Some(content) = content {
                        message["content"] = content.text(row)?.into();
                    }
                    messages.push(message);
                }
                messages
            }
        };
        checked_messages(messages)
    }
}

impl QuestionTemplates {
    pub fn new(document: &Document, file: &DatasetFile) -> Result<Self> {
        let optional_column = |key, typed: &Option<String>| {
            let typed = typed.as_ref();
            typed
                .map(|typed| Template::of_column(document, key, typed))
                .transpose()
        };
        let tools = match &file.tools {
            None => Tools::Typed(Json::Null),
            Some(Listing::Column(typed)) => {
                Tools::Column(Template::of_column(document, "tools", typed)?)
            }
            Some(Listing::Typed(typed)) => {
                let tools = checked_tools(typed.iter().cloned().map(Json::Object).collect());
                Tools::Typed(
                    tools.map_err(|error| document.error_at(&["tools"], error.with_hint()))?,
                )
            }
        };
        let system = file.system.as_ref();
        let system = system.map(|source| Template::new(document, "system", source));
        let asking = Self {
            id: optional_column("id", &file.id)?,
            group: optional_column("group", &file.group)?,
            system: system.transpose()?,
            conversation: Conversation::new(document, file)?,
            tools,
            examples: Vec::new(),
        };

        if asking.sent().all(|template| template.columns.is_empty()) {
            let key = if file.prompt.is_some() {
                "prompt"
            } else {
                "messages"
            };
            return Err(document
                .error_at(
                    &[key],
                    "it names no column, so every item would be the same",
                )
                .hint("name one in double braces, as in \"{{ question }}\""));
        }
        Ok(asking)
    }

    /// Those whose text the model gets.
    fn sent(&self) -> impl Iterator<Item = &Template> {
        let tools = match &self.tools {
            Tools::Column(column) => Some(column),
            Tools::Typed(_) => None,
        };
        let conversation = self.conversation.templates().into_iter();
        conversation.chain(&self.system).chain(tools)
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        for template in self.sent().chain(&self.id).chain(&self.group) {
            needs.add(template);
        }
    }

    pub fn needs_of_example(&self) -> Needs {
        let mut needs = Needs::default();
        for template in self.conversation.templates() {
            needs.add(template);
        }
        needs
    }

    pub fn add_example(&mut self, row: &Columns, reply: String) -> Result<()> {
        if reply.trim().is_empty() {
            return Err(Error::bad_input("the example's reply is empty"));
        }
        let asked = self.conversation.messages(row)?;
        let asked = asked
            .into_iter()
            .filter(|message| message["role"] != "system");
        self.examples.extend(asked);
        self.examples.push(message("assistant", reply));
        Ok(())
    }

    pub fn question(&self, row: &Columns) -> Result<Question> {
        let mut messages = self.conversation.messages(row)?;
        if messages
            .last()
            .is_some_and(|last| self.examples.contains(last))
        {
            return Err(
                Error::bad_input("this question is also among the solved `examples`")
                    .hint("remove it from one of the two"),
            );
        }
        if let Some(system) = &self.system {
            let content = system.text(row)?;
            if !content.trim().is_empty() {
                messages.insert(0, message("system", content));
            }
        }
        let opening = messages
            .iter()
            .take_while(|message| message["role"] == "system");
        let opening = opening.count();
        messages.splice(opening..opening, self.examples.iter().cloned());

        let tools = match &self.tools {
            Tools::Column(column) => checked_tools(list_in("tools", column.value(row)?)?)?,
            Tools::Typed(tools) => tools.clone(),
        };
        let digest = Question::digest_of(&messages, &tools);
        let id = match &self.id {
            Some(id) => name_in(id, "id", row)?,
            // The letter keeps a spreadsheet from taking it for a number.
            None => format!("q{}", hex::encode(&digest.0[..6])),
        };
        if id.is_empty() {
            return Err(Error::bad_input("the id is empty").hint("fill it in, or leave `id` out"));
        }

        let group = self
            .group
            .as_ref()
            .map(|group| name_in(group, "group", row));
        Ok(Question {
            id,
            digest,
            group: group.transpose()?.filter(|group| !group.is_empty()),
            messages,
            tools,
        })
    }
}

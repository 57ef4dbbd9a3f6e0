//! The pipeline that `init` writes for servers that are already running.

use crate::base::{Error, Result, console, secrets};
use crate::plan::compare::MAX_ARMS;
use crate::plan::is_name;
use crate::project::root::Project;
use crate::project::{shipped, validate};
use crate::serve::client::Client;
use crate::serve::identity;
use serde_json::json;
use std::collections::{BTreeSet, HashSet};

const MAX_ARM_NAME_CHARS: usize = 40;

#[derive(clap::Args)]
pub struct Endpoints {
    /// Use a server that you already run (llama.cpp, vLLM, Ollama, LM Studio). Repeat it to compare
    /// servers
    #[arg(long, value_name = "URL")]
    pub endpoint: Vec<String>,
    /// The model's name on that server; by default the first that it lists. Repeat it to compare
    /// models
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    model: Vec<String>,
    /// The variable that holds that server's key
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    api_key_env: Option<String>,
    /// A suite or a data set to run in place of `smoke`. It can be repeated
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    pub suite: Vec<String>,
}

/// One model on one server.
#[derive(PartialEq)]
struct Served {
    url: String,
    model: Option<String>,
}

impl Served {
    /// JSON is YAML too, and keeps any name as text.
    fn model_yaml(&self) -> String {
        match &self.model {
            Some(name) => format!("{{name: {}}}", json!(name)),
            None => "{}".to_owned(),
        }
    }

    fn arm_name(&self) -> String {
        let model = self.model.as_deref().unwrap_or_default();
        let file = model.rsplit(['/', '\\']).next().unwrap_or_default();
        let is_break = |c: char| !c.is_alphanumeric() && !"._".contains(c);
        let words = file.trim_end_matches(".gguf").split(is_break);
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        if words.is_empty() {
            return "server".to_owned();
        }
        words.join("-").chars().take(MAX_ARM_NAME_CHARS).collect()
    }
}

fn matrix_of(arms: &[Served]) -> String {
    let mut text = "# Each arm is a campaign, and `demo` is their comparison.\n".to_owned();
    text += "matrix:\n  arms:\n";
    let mut names = HashSet::new();
    for (number, arm) in (1..).zip(arms) {
        let mut name = arm.arm_name();
        while !names.insert(name.to_lowercase()) {
            name += &format!("-{number}");
        }
        text += &format!("    {}:\n      model: {}\n", json!(name), arm.model_yaml());
        if arms.iter().any(|other| other.url != arm.url) {
            text += &format!("      serve: {{urls: [{}]}}\n", json!(arm.url));
        }
    }
    text
}

impl Endpoints {
    async fn first_model(&self, url: &str) -> Result<Option<String>> {
        let key = self.api_key_env.as_deref().and_then(secrets::from_env);
        let models = Client::new(url, key)?.models().await?;
        let names = identity::listed_names(&models);
        if let [first, others @ ..] = &names[..]
            && !others.is_empty()
        {
            console::say(format_args!(
                "using the model {first}; the server also has {}",
                others.join(", ")
            ));
        }
        Ok(names.first().map(|name| name.to_string()))
    }

    async fn served_at(&self, typed: &str, model: Option<&String>) -> Result<Served> {
        let url = if typed.contains("://") {
            validate::base_url(typed)?
        } else {
            validate::base_url(&format!("http://{typed}"))?
        };
        let model = match model {
            Some(name) => Some(name.clone()),
            None => self.first_model(&url).await.unwrap_or_else(|error| {
                console::warn(format_args!(
                    "{url} does not answer yet ({error}); \
                     if it will serve several models, set `model.name`"
                ));
                None
            }),
        };
        Ok(Served { url, model })
    }

    /// Servers and models pair off in their order. A single one of either goes with all the others.
    async fn arms(&self) -> Result<Vec<Served>> {
        let count = self.endpoint.len().max(self.model.len());
        if ![1, count].contains(&self.endpoint.len()) || ![0, 1, count].contains(&self.model.len())
        {
            return Err(Error::bad_input("--endpoint and --model do not pair off")
                .hint("give one --model for each --endpoint, or only one of either"));
        }
        if count > MAX_ARMS {
            let message = format!("at most {MAX_ARMS} models can be compared");
            return Err(Error::bad_input(message));
        }

        let mut models = self.model.iter().cycle();
        let mut arms = Vec::new();
        for typed in self.endpoint.iter().cycle().take(count) {
            let arm = self.served_at(typed, models.next()).await?;
            if arms.contains(&arm) {
                let message = format!("the same model on {} is named twice", arm.url);
                return Err(Error::bad_input(message).hint("name two models with --model"));
            }
            arms.push(arm);
        }
        Ok(arms)
    }

    /// The pipeline's `limits` and `suites`.
    fn workload(&self, project: &Project) -> Result<String> {
        if self.suite.is_empty() {
            return Ok("limits: {turns: 20, wall_s: 900}\nsuites:\n  smoke: {n: 3}\n".to_owned());
        }

        let mut text = "# limits: {reply_tokens: 4096, wall_s: 900}\nsuites:\n".to_owned();
        for name in BTreeSet::from_iter(&self.suite) {
            if !is_name(name) || project.suite(name)?.is_none() {
                let error = Error::bad_input(format!("--suite: unknown suite `{name}`"));
                return Err(error.hint(project.unknown_suite_hint(name)));
            }
            text += &format!("  {}: {{n: 1}}\n", json!(name));
        }
        Ok(text)
    }

    pub async fn pipeline(&self, project: &Project) -> Result<String> {
        let workload = self.workload(project)?;
        let arms = self.arms().await?;
        let (url, model, matrix) = match &arms[..] {
            [] => return Err(Error::bad_input("name a server with --endpoint")),
            [only] => (&only.url, only.model_yaml(), String::new()),
            [first, ..] => (&first.url, "{}".to_owned(), matrix_of(&arms)),
        };

        let title = if self.suite.is_empty() {
            "Smoke test on a running server".to_owned()
        } else {
            json!(format!("{} on a running server", self.suite.join(", "))).to_string()
        };
        let key = match &self.api_key_env {
            Some(name) => format!("api_key_env: {}", json!(name)),
            None => "# api_key_env: MY_SERVER_KEY".to_owned(),
        };
        let head = shipped::template("endpoint.yaml")
            .replace("@URL@", &json!(url).to_string())
            .replace("@KEY@", &key)
            .replace("@MODEL@", &model)
            .replace("@TITLE@", &title);
        Ok(head + &workload + &matrix)
    }
}

//! `doctor URL`: what a running server is, what it really gives, and what would make a score wrong.

mod chat;
mod overflow;
mod report;
mod told;
mod trials;

use super::invocation::{Invocation, Status};
use crate::base::text::{one_line, shell_word, suggest};
use crate::base::{Error, Result, secrets};
use crate::project::validate;
use crate::serve::client::Client;
use crate::serve::identity::{self, Identity};
use chat::Chat;
use report::Report;
use serde_json::Value as Json;
use std::time::Duration;

/// For all that a server tells of itself.
const FACTS_PATIENCE: Duration = Duration::from_secs(20);

/// Report on this machine, or on the server at URL
///
/// Without URL, it reports servers, sandboxes, GPUs, disk and any open lease. With URL, it sends a
/// few short requests, and exits 1 if something would make a score wrong.
#[derive(clap::Args)]
pub struct Arguments {
    /// A running server, such as http://127.0.0.1:11434
    url: Option<String>,
    /// The model's name on that server; by default one that is loaded, or the first that it lists
    #[arg(long, value_name = "NAME", requires = "url")]
    model: Option<String>,
    /// The variable that holds that server's key
    #[arg(long, value_name = "NAME", requires = "url")]
    api_key_env: Option<String>,
    /// Send a prompt that is too long even where the context is large, which can be slow or costly
    #[arg(long, requires = "url")]
    long_prompt: bool,
}

fn api_key(variable: Option<&str>) -> Result<Option<String>> {
    let Some(name) = variable else {
        return Ok(None);
    };
    // It may be the key itself, so it is not repeated.
    let unset = Error::bad_input("the variable that --api-key-env names is not set")
        .hint("export it, and give its name here, not the key");
    secrets::from_env(name).map(Some).ok_or(unset)
}

async fn in_time<T>(asking: impl Future<Output = Result<T>>) -> Result<T> {
    let late = format!("it gave no answer in {} s", FACTS_PATIENCE.as_secs());
    let answer = tokio::time::timeout(FACTS_PATIENCE, asking).await;
    answer.unwrap_or(Err(Error::failed(late)))
}

/// A server that has no list gives null.
async fn list_of_models(client: &Client) -> Result<Json> {
    let fault = match client.get(&client.models_url()).await {
        Err(fault) if !matches!(fault.status(), Some(404 | 405 | 501)) => fault,
        answer => return Ok(answer.unwrap_or_default()),
    };
    if fault.is_unauthorized() {
        return Err(
            Error::failed(format!("it wants a key, or another one: {fault}"))
                .hint("put the key in a variable, and name that with --api-key-env"),
        );
    }
    Err(Error::failed(fault))
}

/// To load another model could push out the one that is in use.
async fn default_model(client: &Client, listed: &[&str]) -> Result<String> {
    if let [only] = listed {
        return Ok((*only).to_owned());
    }

    let loaded = client
        .get(&client.url_beside("api/ps"))
        .await
        .unwrap_or_default();
    let mut candidates = loaded["models"][0]["name"]
        .as_str()
        .into_iter()
        .chain(listed.iter().copied());
    match candidates.find(|name| !name.contains("embed")) {
        // A hosted API's first model may be its dearest.
        Some(name) if !client.base.starts_with("https:") => Ok(name.to_owned()),
        Some(name) => Err(Error::failed(format!("it lists {} models", listed.len()))
            .hint(format!("choose one, such as --model {name}"))),
        None => Err(Error::failed("it lists no chat model")
            .hint("check the URL and that the server has a model, or name one with --model")),
    }
}

async fn identify(client: &Client, typed: Option<&str>) -> Result<Identity> {
    let models = list_of_models(client).await?;
    let listed = identity::listed_names(&models);
    let name = match typed {
        Some(name) => name.to_owned(),
        None => default_model(client, &listed).await?,
    };

    let is_listed = listed
        .iter()
        .any(|other| identity::is_same_name(other, &name));
    match identity::ask(client, Some(&name)).await {
        Err(error) if !is_listed && !listed.is_empty() => Err(error.hint(suggest(&name, listed))),
        answer => answer,
    }
}

async fn examine(mut client: Client, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let mut identity = in_time(identify(&client, arguments.model.as_deref())).await?;
    client.model.clone_from(&identity.name);
    client.kind = identity.kind;
    report.name(&identity);
    if identity.listed.len() != 1 {
        report.init_flags += &format!(" --model {}", shell_word(&one_line(&identity.name)));
    }
    if let Some(name) = &arguments.api_key_env {
        report.init_flags += &format!(" --api-key-env {name}");
    }

    let mut chat = Chat::new(client);
    let first_reply = chat.first_reply().await;
    // Some servers tell their context only once a request has loaded the model.
    if identity.loads_on_demand && first_reply.is_ok() {
        identity = in_time(identity::ask(&chat.client, Some(&identity.name))).await?;
    }
    told::add_facts(&chat.client, &identity, report).await;

    let first_reply = first_reply.map_err(|fault| {
        Error::failed(format!("a short chat failed: {fault}"))
            .hint("check the model's name and the key, and read the server's log")
    })?;
    trials::judge_first_reply(&first_reply, &identity, report);
    trials::try_tools(&chat, &first_reply, report).await;
    trials::try_seed(&chat, report).await;

    let may_be_paid = arguments.api_key_env.is_some() || report.url.starts_with("https:");
    overflow::try_long_prompt(&chat, arguments.long_prompt, may_be_paid, report).await;
    Ok(())
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let Some(typed) = &arguments.url else {
        return super::machine::doctor(invocation).await;
    };
    let url = if typed.contains("://") {
        validate::base_url(typed)?
    } else {
        validate::base_url(&format!("http://{typed}"))?
    };
    let client = Client::new(&url, api_key(arguments.api_key_env.as_deref())?)?;

    let mut report = Report::new(url);
    let examining = examine(client, &arguments, &mut report);
    match invocation.unless_interrupted(examining).await {
        Err(error) if error.is_interrupt() => return Err(error),
        Err(error) => {
            let change = error.hint.as_deref();
            report.problem(
                &error.message,
                change.unwrap_or("start the server, or correct the URL"),
            );
        }
        Ok(()) => {}
    }

    invocation.answer(&report.document(), || report.text());
    Ok((!report.is_sound()).into())
}

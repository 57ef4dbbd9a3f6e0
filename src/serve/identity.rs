//! Which model a server serves, and whether a replica still serves the one that it did.

use super::client::{Client, Request};
use super::engines::ask_again;
use super::facts::joined;
use super::filler;
use super::kind::ServerKind;
use super::listing::{entry_named, not_listed};
use super::replica::Replica;
use super::reply::Reply;
use crate::base::{Error, Result};
use serde_json::{Map, Value as Json, json};
use std::time::{Duration, Instant};

pub use super::engines::{ask, glance};
pub use super::facts::{Identity, ServerFacts};
pub use super::listing::{is_same_name, listed_names};
pub use super::routes::models;

/// Fails unless the server lists the model.
pub async fn ask_listed(client: &Client, name: &str) -> Result<Identity> {
    let identity = ask(client, Some(name)).await?;
    if !identity.is_listed {
        return Err(not_listed(&client.base, name, &identity.listed));
    }
    Ok(identity)
}

/// Asks for one token, which makes a server load its model.
pub async fn short_reply(
    client: &Client,
    sampling: &Map<String, Json>,
    patience: Duration,
) -> Result<Reply> {
    let mut request = Request {
        messages: &[json!({"role": "user", "content": filler::SIMPLE_PROMPT})],
        tools: None,
        sampling,
        max_tokens: Some(1),
        silence: patience,
        deadline: None,
    };
    let mut reply = Reply::default();
    loop {
        let outcome = client
            .exchange_when_free(&request, true, patience, &mut reply)
            .await;
        match outcome {
            Ok(()) => return Ok(reply),
            // Some hosted models refuse so small an allowance.
            Err(fault) if fault.is_refusal() && request.max_tokens.is_some() => {
                request.max_tokens = None;
            }
            Err(fault) => return Err(Error::failed(fault)),
        }
    }
}

/// A model that is not listed must answer, so that no slip in a name or a URL is pinned.
pub async fn confirm_served(client: &Client, told: &Identity, patience: Duration) -> Result<()> {
    let unlisted = not_listed(&client.base, &told.name, &told.listed);
    let why = match short_reply(client, &Map::new(), patience).await {
        Ok(reply)
            if told.listed.contains(&reply.model) && !is_same_name(&reply.model, &told.name) =>
        {
            format!("`{}` answered for it", reply.model)
        }
        Ok(_) => return Ok(()),
        Err(error) => format!("a request for it failed: {error}"),
    };
    Err(Error {
        message: format!("{}, and {why}", unlisted.message),
        ..unlisted
    })
}

fn confirm_same(before: &Identity, now: &Identity) -> Result<()> {
    let mut differences = now.differences(&before.model, &now.model);
    differences.extend(now.differences(&before.runtime, &now.runtime));
    if before.is_listed && !now.is_listed && !now.listed.is_empty() && before.tells_facts() {
        differences.insert(0, format!("`{}` is no longer listed", before.name));
    }
    if differences.is_empty() {
        return Ok(());
    }
    Err(Error::server_stuck(format!(
        "the endpoint came back with another model or runtime: {}",
        joined(&differences)
    )))
}

/// Fails if an endpoint that was away has come back as something else.
pub async fn confirm_unchanged(client: &Client, replica: &Replica) -> Result<()> {
    let Some(before) = replica.identity() else {
        return Ok(());
    };
    if !replica.is_endpoint() {
        return Ok(());
    }

    let now = ask(client, Some(&before.name)).await?;
    now.confirm_complete(&before.model)?;
    now.confirm_complete(&before.runtime)?;
    confirm_same(&before, &now)
}

/// Fails unless a reply came from what the replica was known to be. An endpoint can be restarted
/// between two requests, without failing either.
pub async fn confirm_source(replica: &Replica, reply: &Reply) -> Result<()> {
    replica.note_fingerprint(reply);
    confirm_fingerprint(replica)?;

    let Some(before) = replica.identity() else {
        return Ok(());
    };
    // A hosted API would count these requests against its rate limit.
    let client = replica.client();
    let is_hosted = before.kind == ServerKind::Other && client.base.starts_with("https:");
    if !replica.is_endpoint() || !before.tells_facts() || is_hosted {
        return Ok(());
    }

    // One check serves all the replies that ended before it began.
    let replied_at = Instant::now();
    let mut identified_at = replica.identified_at.lock().await;
    if identified_at.is_some_and(|began| began > replied_at) {
        return Ok(());
    }
    let began = Instant::now();
    // A server that has gone since its reply is looked into when it is back.
    if let Ok(now) = ask_again(&client, &before).await {
        confirm_same(&before, &now)?;
        replica.note_context_in(&now);
    }
    *identified_at = Some(began);
    Ok(())
}

/// vLLM's moves only with its version and its configuration. A hosted API's may move at any time.
pub fn confirm_fingerprint(replica: &Replica) -> Result<()> {
    let is_telling = replica.is_endpoint() && replica.client().kind == ServerKind::Vllm;
    match &replica.fingerprints()[..] {
        [first, .., last] if is_telling => Err(Error::setup(format!(
            "the endpoint runs with another configuration than for this campaign's other cells: \
             system_fingerprint {first} to {last}"
        ))
        .hint("start it as it was, or accept it with `mmbt pin`")),
        _ => Ok(()),
    }
}

/// Fails if a reply's `author` is another of the server's models. A name that it does not list may
/// be a path or a gateway's own word for this model.
pub async fn confirm_author(client: &Client, replica: &Replica, author: &str) -> Result<()> {
    if author.is_empty() || is_same_name(author, &client.model) || replica.is_known_alias(author) {
        return Ok(());
    }

    let models = models(client).await?;
    let of_asked = entry_named(&models, &client.model);
    // A reply may give a listed model a tag, or its path.
    let last_part = author
        .rsplit('/')
        .next()
        .unwrap_or(author)
        .trim_end_matches(".gguf");
    let names = listed_names(&models);
    let like_author = names.iter().find(|name| is_same_name(name, author));
    let listed = like_author.or_else(|| names.iter().find(|name| is_same_name(name, last_part)));
    let of_author = entry_named(&models, listed.unwrap_or(&author));

    let was_listed = replica.identity().is_some_and(|before| before.is_listed);
    let is_other = match (of_asked, of_author) {
        // vLLM lists one model under each of its names.
        (Some(asked), Some(answered)) => {
            asked != answered && (asked["root"].is_null() || asked["root"] != answered["root"])
        }
        (Some(_), None) => false,
        // A server that mmbt started need not list the name that it was given.
        (None, _) => replica.is_endpoint() && (was_listed || of_author.is_some()),
    };
    if is_other {
        let error = Error::setup(format!(
            "the server was asked for `{}`, and `{author}` answered",
            client.model
        ));
        return Err(error.hint(
            "load the model that `model.name` names, or name the one that the server has loaded",
        ));
    }
    replica.add_alias(author);
    Ok(())
}

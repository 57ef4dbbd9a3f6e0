//! Which model a server serves, and whether a replica still serves the one that it did.

use super::client::Client;
use super::facts::entry_of;
use super::replica::Replica;
use crate::base::{Error, Result};

pub use super::facts::{Identity, ServerFacts, ask, is_same_name, listed_names, models};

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
    if now.model != before.model || now.runtime != before.runtime {
        return Err(Error::server_stuck(
            "the endpoint was away, and came back with another model or runtime",
        ));
    }
    replica.set_identity(now);
    Ok(())
}

/// Fails if a reply's `author` is another of the server's models. A name that it does not list may
/// be a path or a gateway's own word for this model.
pub async fn confirm_author(client: &Client, replica: &Replica, author: &str) -> Result<()> {
    if author.is_empty() || is_same_name(author, &client.model) || replica.is_known_alias(author) {
        return Ok(());
    }

    let models = models(client).await?;
    let of_asked = entry_of(&models, Some(&client.model), &client.base);
    // A reply may give a listed model a tag, or its path.
    let last_part = author
        .rsplit('/')
        .next()
        .unwrap_or(author)
        .trim_end_matches(".gguf");
    let names = listed_names(&models);
    let like_author = names.iter().find(|name| is_same_name(name, author));
    let listed = like_author.or_else(|| names.iter().find(|name| is_same_name(name, last_part)));
    let of_author = entry_of(&models, Some(listed.unwrap_or(&author)), &client.base);

    let is_other = match (of_asked, of_author) {
        // vLLM lists one model under each of its names.
        (Ok(asked), Ok(answered)) => {
            asked != answered && (asked["root"].is_null() || asked["root"] != answered["root"])
        }
        (Ok(_), Err(_)) => false,
        // A server that mmbt started need not list the name that it was given.
        (Err(_), _) => replica.is_endpoint(),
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

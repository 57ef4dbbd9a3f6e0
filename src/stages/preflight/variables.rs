//! The variables that `serve.command` reads by name.
//!
//! No key holds them, so the ledger does: each must stay as it was when the first cell ran under
//! that command.

use crate::base::{Error, Result, console};
use crate::deploy::campaign::LocalCampaign;
use crate::engine::Digest;
use crate::engine::ledger::{Event, Ledger, Note};
use crate::plan::is_scored;
use crate::serve::environment;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const NOTE: &str = "variables";

/// The shell sets these itself.
const OF_THE_SHELL: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

#[derive(PartialEq, Serialize, Deserialize)]
struct Variables {
    command: Digest,
    /// Those that were set.
    values: BTreeMap<String, Digest>,
}

/// Each `$NAME` and `${NAME}`.
fn names_in(command: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for rest in command.split('$').skip(1) {
        let mut words = rest
            .trim_start_matches('{')
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = words.next().unwrap_or_default();
        if !name.is_empty()
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !OF_THE_SHELL.contains(&name)
        {
            names.push(name);
        }
    }
    names.sort();
    names.dedup();
    names
}

fn is_declared(campaign: &LocalCampaign, name: &str) -> bool {
    let serve = &campaign.serve;
    serve.env.contains_key(name)
        || serve
            .operational_env
            .iter()
            .chain(&serve.api_key_env)
            .any(|declared| declared == name)
}

/// The values under which this command last gave a result, if it has given one.
fn values_in_use(ledger: &Ledger, command: Digest) -> Result<Option<Variables>> {
    let mut next_line = usize::MAX;
    for entry in ledger.notes().iter().rev() {
        if entry.note.kind != NOTE {
            continue;
        }
        let variables: Variables = entry.data()?;
        let lines = entry.line..next_line;
        next_line = entry.line;
        if variables.command != command {
            continue;
        }

        let mut attempts = ledger
            .attempts()
            .iter()
            .filter(|attempt| lines.contains(&attempt.begun_at_line));
        if attempts.any(|attempt| is_scored(&attempt.node) && attempt.is_valid()) {
            return Ok(Some(variables));
        }
    }
    Ok(None)
}

fn ways_out(name: &str) -> String {
    format!(
        "set {name} in `serve.env` if it can change an answer, which measures the cells again, \
         and list it in `serve.operational_env` if it cannot"
    )
}

/// Those that the server gets because its command names them.
fn named_by_command(campaign: &LocalCampaign) -> Result<Vec<String>> {
    let Some(command) = &campaign.serve.command else {
        return Ok(Vec::new());
    };
    let mut names = names_in(command);
    names.retain(|name| !is_declared(campaign, name));
    names.retain(|name| {
        !environment::is_harmless(name, &std::env::var_os(name).unwrap_or_default())
    });
    if names.is_empty() {
        return Ok(Vec::new());
    }

    let mut now = Variables {
        command: Digest::of(command.trim()),
        values: BTreeMap::new(),
    };
    for name in &names {
        if let Some(value) = std::env::var_os(name) {
            now.values
                .insert(name.to_string(), Digest::of(value.as_encoded_bytes()));
        }
    }

    let recorded = values_in_use(&campaign.folder.ledger(), now.command)?;
    let Some(earlier) = recorded else {
        campaign.folder.append(Event::Note(Note {
            routine: true,
            ..Note::new(NOTE, &now)?
        }))?;
        return Ok(now.values.into_keys().collect());
    };

    for name in names {
        match (earlier.values.get(name), now.values.get(name)) {
            (None, Some(_)) => console::warn(format_args!(
                "the server does not get {name}, since the finished cells ran without it; {}",
                ways_out(name)
            )),
            (Some(earlier), now) if now != Some(earlier) => {
                let message = format!(
                    "`serve.command` reads {name}, which was otherwise when the finished cells ran"
                );
                return Err(Error::failed(message)
                    .hint(format!("export it as it was; or {}", ways_out(name))));
            }
            _ => {}
        }
    }
    Ok(earlier.values.into_keys().collect())
}

/// The variables that the server gets beyond those that every server does.
/// Warns of settings that it does not get.
pub fn confirm(campaign: &LocalCampaign) -> Result<Vec<String>> {
    if !campaign.driver().starts_server() {
        return Ok(Vec::new());
    }
    let named = named_by_command(campaign)?;

    let in_command = names_in(campaign.serve.command.as_deref().unwrap_or_default());
    let mut withheld = environment::withheld_settings();
    withheld.retain(|name| !is_declared(campaign, name) && !in_command.contains(&name.as_str()));
    for (names, _) in campaign.driver().own_variables() {
        withheld.retain(|name| !names.contains(&name.as_str()));
    }
    if !withheld.is_empty() {
        console::warn(format_args!(
            "the server does not get {} from your environment; {}",
            withheld.join(", "),
            ways_out("a variable")
        ));
    }
    Ok(named)
}

//! Tests that many keys share. Each reports its error at the key's line.

use crate::base::yaml::Document;
use crate::base::{Result, secrets};

/// An error at `path` unless `holds`.
pub fn require(
    document: &Document,
    holds: bool,
    path: &[&str],
    message: &str,
    hint: &str,
) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(document.error_at(path, message).hint(hint))
    }
}

pub fn in_range(document: &Document, path: &[&str], value: Option<u64>, most: u64) -> Result<()> {
    match value {
        Some(0) => Err(document
            .error_at(path, "0 is under the limit of 1")
            .hint(format!("use a number from 1 to {most}"))),
        Some(value) if value > most => Err(document
            .error_at(path, format_args!("{value} is over the limit of {most}"))
            .hint(format!("use a number from 1 to {most}"))),
        _ => Ok(()),
    }
}

pub fn refuse_secrets(document: &Document, path: &[&str], arguments: &[String]) -> Result<()> {
    let found = secrets::in_arguments(arguments);
    for (_, value) in &found {
        secrets::register(value);
    }

    match found.first() {
        Some((name, _)) => Err(document
            .error_at(
                path,
                format_args!("{name} is a secret, and this setting is published"),
            )
            .hint(
                "move it to `serve.operational_args`, or have a command read it from a variable",
            )),
        None => Ok(()),
    }
}

//! `schema`: the JSON Schemas of the files that users type.

use super::invocation::{Invocation, Status};
use crate::base::{Result, console};
use crate::project::root::Project;
use crate::project::schemas::{self, Kind};
use clap::ValueEnum;

/// Print the JSON Schema of a kind of file, for an editor
#[derive(clap::Args)]
pub struct Arguments {
    /// The kind of file
    #[arg(required_unless_present = "write")]
    kind: Option<Kind>,
    /// Write it, or by default all, to the project's schemas/, as after an upgrade of mmbt
    #[arg(long)]
    write: bool,
}

pub fn run(invocation: &Invocation, Arguments { kind, write }: Arguments) -> Result<Status> {
    if let Some(kind) = kind
        && !write
    {
        console::json(&kind.schema());
        return Ok(0);
    }

    let kinds = kind
        .as_ref()
        .map_or(Kind::value_variants(), std::slice::from_ref);
    let written = schemas::write(&Project::find()?.root, kinds)?;
    invocation.answer(&serde_json::json!({"written": written}), || {
        written
            .iter()
            .map(|path| format!("wrote {path}\n"))
            .collect()
    });
    Ok(0)
}

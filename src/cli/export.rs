//! `export`: a published folder in another tool's format.

use super::invocation::{Invocation, Status};
use crate::base::text::count;
use crate::base::{Error, Result, blocking};
use crate::export::destination::Destination;
use crate::export::{self, Export, Format, Options, Source};
use crate::project::root::Project;
use crate::verify;
use std::path::PathBuf;

/// Of the files that were written. `atif` writes one for each item of a data set.
const MAX_LISTED_FILES: usize = 40;

/// Verify a campaign or a comparison, and write it in another tool's format
#[derive(clap::Args)]
pub struct Arguments {
    /// A campaign or a comparison, or its folder's path
    name: String,
    /// The format to write
    #[arg(long)]
    format: Format,
    /// Write to this file, or into this folder, instead of stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// Returns the files that it wrote, unless it printed.
fn deliver(
    export: &Export,
    to: &Destination,
    arguments: &Arguments,
    as_json: bool,
) -> Result<Option<Vec<PathBuf>>> {
    if let Some(path) = &arguments.output
        && path.as_os_str() != "-"
    {
        return to.write(export, path).map(Some);
    }

    if as_json {
        to.print_json(export, arguments.format)?;
    } else {
        to.print(export)?;
    }
    Ok(None)
}

fn list(written: &[PathBuf]) -> String {
    let mut text = String::new();
    for path in written.iter().take(MAX_LISTED_FILES) {
        text += &format!("wrote {}\n", path.display());
    }
    if written.len() > MAX_LISTED_FILES {
        let others = count(written.len() - MAX_LISTED_FILES, "more file");
        text += &format!("and {others}; --json lists them all\n");
    }
    text
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    arguments.options.check(arguments.format)?;
    let project = Project::find_loosely()?;
    let as_json = invocation.json;
    let format = arguments.format;
    let path = project.published_one(&arguments.name)?;
    let destination = Destination {
        published: project.root.join("benchmarks"),
        cancel: invocation.cancel.clone(),
    };

    let work = blocking(move || {
        let (report, sound) = verify::campaign(&path, None);
        super::verify::complain(&report);
        let Some(sound) = sound else {
            let name = &report.campaign;
            return Err(
                Error::failed(format!("{name} does not verify, so nothing was exported"))
                    .hint("build it again, or put back the files named above"),
            );
        };
        let source = Source::read(sound)?;
        let export = export::of(&source, format, &arguments.options)?;
        deliver(&export, &destination, &arguments, as_json)
    });

    if let Some(written) = invocation.unless_interrupted(work).await? {
        let names: Vec<_> = written.iter().map(|path| path.to_string_lossy()).collect();
        let document = serde_json::json!({"format": format.name(), "written": names});
        invocation.answer(&document, || list(&written));
    }
    Ok(0)
}

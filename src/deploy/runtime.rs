//! Finding a server's executable or image, and what makes up its pin.

use super::campaign::LocalCampaign;
use crate::base::{Error, Result, container, process};
use crate::plan::paths::locate;
use crate::plan::pins::{Files, RuntimePin, first_difference};
use std::path::PathBuf;

/// What the engine's executable is called, unless the server is an image or has none.
fn usual_name(site: &LocalCampaign) -> Option<&'static str> {
    if site.serve.image.is_some() {
        return None;
    }
    site.driver().executable_name()
}

fn files_of(site: &LocalCampaign, usual: &str) -> Result<Files> {
    let executable = fs_err::canonicalize(executable(site, usual)?)?;
    site.driver()
        .pinned_files(&executable, &site.folder.store.stats)
}

fn executable(site: &LocalCampaign, usual: &str) -> Result<PathBuf> {
    let typed = site.serve.binary.as_deref().unwrap_or(usual);
    let found = match typed.contains('/') {
        true => Some(locate(&site.root, typed)).filter(|path| process::is_executable(path)),
        false => process::find_on_path(typed),
    };
    found.ok_or_else(|| {
        Error::failed(format!(
            "the server `{typed}` was not found, or is not executable"
        ))
        .hint(format!(
            "install {} and put {usual} on PATH, or give its path as `serve.binary`",
            site.serve.engine.name()
        ))
    })
}

pub fn foreseen_program(site: &LocalCampaign) -> Option<String> {
    let found = |usual| {
        executable(site, usual).map_or(
            site.serve.binary.clone().unwrap_or(usual.to_owned()),
            |path| path.display().to_string(),
        )
    };
    usual_name(site).map(found).or(site.serve.image.clone())
}

/// All of the pin but what an endpoint tells.
pub fn pin(site: &LocalCampaign) -> Result<RuntimePin> {
    Ok(RuntimePin {
        engine: site.serve.engine,
        command: site
            .serve
            .command
            .as_ref()
            .map(|command| command.trim().to_owned()),
        image: site
            .serve
            .image
            .as_ref()
            .map(|image| container::pin(container::installed(), image))
            .transpose()?,
        files: usual_name(site)
            .map(|usual| files_of(site, usual))
            .transpose()?
            .unwrap_or_default(),
        told: Default::default(),
    })
}

/// The executable or image to start, once it is known to be the pinned one.
pub fn obtain(site: &LocalCampaign, pin: &RuntimePin) -> Result<Option<String>> {
    if let Some(image) = &pin.image {
        return container::obtain(container::installed(), image).map(|()| Some(image.clone()));
    }
    let Some(usual) = usual_name(site) else {
        return Ok(None);
    };
    match first_difference(&pin.files, &files_of(site, usual)?) {
        Some(how) => Err(site.differs_from_pin("runtime", how)),
        None => Ok(Some(executable(site, usual)?.display().to_string())),
    }
}

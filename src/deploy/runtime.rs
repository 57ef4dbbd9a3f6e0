//! Finding a server's executable or image, and what makes up its pin.

use super::campaign::LocalCampaign;
use crate::base::{Error, Result, container, process};
use crate::plan::paths::locate;
use crate::plan::pins::{Files, RuntimePin, first_difference};
use std::path::PathBuf;

/// What the engine's executable is called, unless the server is an image or has none.
fn usual_name(campaign: &LocalCampaign) -> Option<&'static str> {
    if campaign.serve.image.is_some() {
        return None;
    }
    campaign.driver().executable_name()
}

fn files_of(campaign: &LocalCampaign, usual: &str) -> Result<Files> {
    let executable = fs_err::canonicalize(executable(campaign, usual)?)?;
    campaign
        .driver()
        .pinned_files(&executable, &campaign.folder.store.stats)
}

fn executable(campaign: &LocalCampaign, usual: &str) -> Result<PathBuf> {
    let typed = campaign.serve.binary.as_deref().unwrap_or(usual);
    let found = if typed.contains('/') {
        Some(locate(&campaign.root, typed)).filter(|path| process::is_executable(path))
    } else {
        process::find_on_path(typed)
    };
    found.ok_or_else(|| {
        Error::failed(format!(
            "the server `{typed}` was not found, or is not executable"
        ))
        .hint(format!(
            "install {} and put {usual} on PATH, or give its path as `serve.binary`",
            campaign.serve.engine.name()
        ))
    })
}

pub fn foreseen_program(campaign: &LocalCampaign) -> Option<String> {
    let Some(usual) = usual_name(campaign) else {
        return campaign.serve.image.clone();
    };
    Some(match executable(campaign, usual) {
        Ok(path) => path.display().to_string(),
        Err(_) => campaign.serve.binary.clone().unwrap_or(usual.to_owned()),
    })
}

/// All of the pin but what an endpoint tells.
pub fn pin(campaign: &LocalCampaign) -> Result<RuntimePin> {
    let serve = &campaign.serve;
    let image = match &serve.image {
        Some(image) => Some(container::pin(container::installed(), image)?),
        None => None,
    };
    let files = match usual_name(campaign) {
        Some(usual) => files_of(campaign, usual)?,
        None => Files::new(),
    };
    Ok(RuntimePin {
        engine: serve.engine,
        command: serve
            .command
            .as_ref()
            .map(|command| command.trim().to_owned()),
        image,
        files,
        told: Default::default(),
    })
}

/// The executable or image to start, once it is known to be the pinned one.
pub fn obtain(campaign: &LocalCampaign, pin: &RuntimePin) -> Result<Option<String>> {
    if let Some(image) = &pin.image {
        container::obtain(container::installed(), image)?;
        return Ok(Some(image.clone()));
    }
    let Some(usual) = usual_name(campaign) else {
        return Ok(None);
    };
    match first_difference(&pin.files, &files_of(campaign, usual)?) {
        Some(how) => Err(campaign.differs_from_pin("runtime", how)),
        None => Ok(Some(executable(campaign, usual)?.display().to_string())),
    }
}

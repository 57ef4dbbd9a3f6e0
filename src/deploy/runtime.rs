//! Finding a server's executable or image, and what makes up its pin.

use super::campaign::LocalCampaign;
use crate::base::{Error, Result, console, container, process};
use crate::drivers::Installation;
use crate::plan::paths::locate;
use crate::plan::pins::{Files, RuntimePin};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What the engine's executable is called, unless the server is an image or has none.
fn usual_name(campaign: &LocalCampaign) -> Option<&'static str> {
    if campaign.serve.image.is_some() {
        return None;
    }
    campaign.driver().executable_name()
}

fn installation<'a>(campaign: &'a LocalCampaign, executable: &'a Path) -> Installation<'a> {
    Installation {
        executable,
        folder: &campaign.root,
        environment: &campaign.serve.env,
        stats: &campaign.folder.store.stats,
    }
}

fn files_of(campaign: &LocalCampaign, usual: &str) -> Result<Files> {
    let executable = fs_err::canonicalize(executable(campaign, usual)?)?;
    let files = campaign
        .driver()
        .pinned_files(&installation(campaign, &executable))?;
    warn_of_unpinned_part(campaign, &files);
    Ok(files)
}

/// How the server that is installed departs from the pinned files, if it does.
fn departure(campaign: &LocalCampaign, usual: &str, pinned: &Files) -> Result<Option<String>> {
    let executable = fs_err::canonicalize(executable(campaign, usual)?)?;
    campaign
        .driver()
        .departure(&installation(campaign, &executable), pinned)
}

fn warn_of_unpinned_part(campaign: &LocalCampaign, pinned: &Files) {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

    let name = &campaign.folder.name;
    if let Some(part) = campaign.driver().unpinned_part(pinned)
        && WARNED.lock().insert(name.clone())
    {
        console::warn(format_args!(
            "only the server's launcher is pinned, and not {part}, so an upgrade would go \
             unnoticed; name the installed program itself as `serve.binary`, and run \
             `mmbt pin {name} runtime`"
        ));
    }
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
    warn_of_unpinned_part(campaign, &pin.files);
    match departure(campaign, usual, &pin.files)? {
        Some(how) => Err(campaign.differs_from_pin("runtime", how)),
        None => Ok(Some(executable(campaign, usual)?.display().to_string())),
    }
}

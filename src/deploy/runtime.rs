//! Finding a server's executable or image, and what makes up its pin.

use super::campaign::LocalCampaign;
use crate::base::text::shorten;
use crate::base::{Error, Result, console, container, privacy, process};
use crate::drivers::Installation;
use crate::engine::look;
use crate::plan::lock::Pinned;
use crate::plan::paths::locate;
use crate::plan::pins::{Files, RuntimePin, first_difference};
use crate::serve::identity::ServerFacts;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Among a pin's learned facts: the files that are pinned today, and that an older pin lacks.
const FURTHER_FILES: &str = "files";
const VERSION: &str = "version";
/// For an executable that told none. It may be a script that starts a server whatever it is given,
/// so it is not asked again.
const NO_VERSION: &str = "unknown";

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
    campaign
        .driver()
        .pinned_files(&installation(campaign, &executable))
}

fn further_files(campaign: &LocalCampaign, usual: &str, pinned: &Files) -> Result<Files> {
    let mut files = files_of(campaign, usual)?;
    files.retain(|name, _| !pinned.contains_key(name));
    Ok(files)
}

fn learned(campaign: &LocalCampaign, name: &str) -> Option<Json> {
    let lock = campaign.lock.contents();
    lock.runtime.as_ref()?.learned.get(name).cloned()
}

/// How the server that is installed departs from the files that the lock knows, if it does.
fn departure(campaign: &LocalCampaign, usual: &str, pinned: &Files) -> Result<Option<String>> {
    let executable = fs_err::canonicalize(executable(campaign, usual)?)?;
    let installation = installation(campaign, &executable);
    if let Some(how) = campaign.driver().departure(&installation, pinned)? {
        return Ok(Some(how));
    }

    let Some(further) = learned(campaign, FURTHER_FILES) else {
        return Ok(None);
    };
    let further: Files = serde_json::from_value(further)?;
    Ok(first_difference(
        &further,
        &further_files(campaign, usual, pinned)?,
    ))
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

/// The lock's files while the installation matches them, since an older pin may hold fewer than a
/// new one would. A pin of a launcher alone gives way once the pipeline names another executable.
fn files_to_pin(campaign: &LocalCampaign, usual: &str, source: &str) -> Result<Files> {
    let earlier = campaign.lock.contents().runtime.clone();
    if let Some(earlier) = earlier
        && earlier.pin.engine == campaign.serve.engine
        && !earlier.pin.files.is_empty()
        && (earlier.source == source
            || campaign
                .driver()
                .unpinned_part(&earlier.pin.files)
                .is_none())
        && departure(campaign, usual, &earlier.pin.files)?.is_none()
    {
        return Ok(earlier.pin.files);
    }
    files_of(campaign, usual)
}

/// What is known of an installation that matches the `pinned` files, beyond them.
fn facts_beyond(campaign: &LocalCampaign, usual: &str, pinned: &Files) -> Result<ServerFacts> {
    let mut facts = ServerFacts::new();
    let further = further_files(campaign, usual, pinned)?;
    if !further.is_empty() {
        facts.insert(FURTHER_FILES.to_owned(), json!(further));
    }
    if let Some(version) = version_of(campaign, usual) {
        facts.insert(VERSION.to_owned(), version.into());
    }
    Ok(facts)
}

/// All of the pin but what an endpoint tells.
pub fn pin(campaign: &LocalCampaign, source: String) -> Result<Pinned<RuntimePin>> {
    let serve = &campaign.serve;
    let image = match &serve.image {
        Some(image) => Some(container::pin(container::installed(), image)?),
        None => None,
    };
    let pin = RuntimePin {
        engine: serve.engine,
        command: serve
            .command
            .as_ref()
            .map(|command| command.trim().to_owned()),
        image,
        files: Files::new(),
        told: Default::default(),
    };
    let mut pinned = Pinned::new(source, pin);
    let Some(usual) = usual_name(campaign) else {
        return Ok(pinned);
    };

    pinned.pin.files = files_to_pin(campaign, usual, &pinned.source)?;
    warn_of_unpinned_part(campaign, &pinned.pin.files);
    pinned.learned = facts_beyond(campaign, usual, &pinned.pin.files)?;
    let version = pinned.learned.entry(VERSION.to_owned());
    version.or_insert(NO_VERSION.into());
    Ok(pinned)
}

fn version_of(campaign: &LocalCampaign, usual: &str) -> Option<String> {
    let executable = fs_err::canonicalize(executable(campaign, usual).ok()?).ok()?;
    let version = campaign
        .driver()
        .version(&installation(campaign, &executable))?;
    Some(privacy::mask_setting(&shorten(&version, 100)))
}

/// The installation's departure as an error. Versions say it best.
fn difference(campaign: &LocalCampaign, usual: &str, pinned: &Files) -> Result<Option<Error>> {
    let Some(of_files) = departure(campaign, usual, pinned)? else {
        return Ok(None);
    };
    let version = learned(campaign, VERSION).unwrap_or_default();
    if version == NO_VERSION {
        return Ok(Some(campaign.differs_from_pin("runtime", of_files)));
    }

    let how = match (version.as_str(), version_of(campaign, usual)) {
        (Some(old), Some(new)) if old != new => format!("version {old} to {new}"),
        (None, Some(new)) => format!("it is now {new}, and {of_files}"),
        _ => of_files,
    };
    Ok(Some(campaign.differs_from_pin("runtime", how)))
}

/// So that a build with nothing to do sees another executable come, change or go.
fn watch_executable(campaign: &LocalCampaign, usual: &str) {
    let typed = campaign.serve.binary.as_deref().unwrap_or(usual);
    if typed.contains('/') {
        return look::watch(&locate(&campaign.root, typed));
    }
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        look::watch(&campaign.root.join(folder).join(typed));
    }
}

/// How the executable differs from its pin, if it is on this machine. With `learns`, an older lock
/// gains the facts that it lacks of an unchanged one.
pub fn change(campaign: &LocalCampaign, learns: bool) -> Result<Option<Error>> {
    let pinned = campaign.lock.contents().runtime.clone();
    let (Some(usual), Some(mut pinned)) = (usual_name(campaign), pinned) else {
        return Ok(None);
    };
    watch_executable(campaign, usual);
    let Ok(difference) = difference(campaign, usual, &pinned.pin.files) else {
        return Ok(None);
    };

    if learns && difference.is_none() && pinned.learned.is_empty() {
        pinned.learned = facts_beyond(campaign, usual, &pinned.pin.files)?;
        campaign.lock.contents().runtime = Some(pinned);
        campaign.lock.save()?;
    }
    Ok(difference)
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
    match difference(campaign, usual, &pin.files)? {
        Some(error) => Err(error),
        None => Ok(Some(executable(campaign, usual)?.display().to_string())),
    }
}

//! Runs `model.prepare`, the command that turns the pinned files into the served ones.

use super::campaign::LocalCampaign;
use super::weights;
use crate::base::text::{last_lines, shell_word};
use crate::base::{Error, Result, blocking, console, keeper};
use crate::engine::Digest;
use crate::plan::paths::{confirm_content, locate};
use crate::plan::pins::{Files, ModelPin, PreparedPin};
use crate::sandbox::Captured;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use tokio::io::AsyncReadExt;

/// The recipe's input files, with the digests that they had.
pub fn input_files(prepared: &PreparedPin) -> impl Iterator<Item = (&str, Digest)> {
    prepared
        .made_from
        .iter()
        .filter_map(|(name, digest)| Some((name.strip_prefix("prepare.inputs ")?, digest)))
}

/// How the files at `output` depart from the pinned output, if they do.
async fn departure(
    campaign: &LocalCampaign,
    output: &Path,
    pinned: &Files,
) -> Result<Option<String>> {
    let output = output.to_owned();
    let pinned = pinned.clone();
    let store = campaign.folder.store.clone();
    blocking(move || weights::departure(&output, &pinned, &store.stats)).await
}

/// Where the pinned output is, once its bytes are known to be right.
/// It is made again if it is not there.
pub async fn obtain(
    campaign: &Arc<LocalCampaign>,
    model: &ModelPin,
    prepared: &PreparedPin,
) -> Result<PathBuf> {
    let output = locate(&campaign.root, &prepared.recipe.output);
    let before = departure(campaign, &output, &prepared.files).await;
    if !matches!(before, Ok(None)) {
        execute(campaign, model, prepared).await?;
    }
    match departure(campaign, &output, &prepared.files).await? {
        Some(how) => Err(campaign.differs_from_pin(
            "model",
            format_args!("`model.prepare` now gives other bytes: {how}"),
        )),
        None => Ok(output),
    }
}

/// Runs a shell command on this machine, and returns how it ended and what it printed.
async fn run_shell(text: &str, root: &Path) -> Result<(ExitStatus, Captured)> {
    let mut command = keeper::command("sh", &Default::default());
    command
        .args(["-c", &format!("exec 2>&1; {text}")])
        .current_dir(root)
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let mut child = tokio::process::Command::from(command).spawn()?;

    let mut printed = Captured::new(16 << 10);
    let mut buffer = vec![0; 8 << 10];
    if let Some(mut stdout) = child.stdout.take() {
        while let length @ 1.. = stdout.read(&mut buffer).await? {
            printed.push(&buffer[..length]);
        }
    }
    Ok((child.wait().await?, printed))
}

fn failure(what: &str, printed: &Captured) -> Error {
    Error::failed(format!(
        "`model.prepare` {what}; the end of its output:\n{}",
        last_lines(&printed.text(), 20)
    ))
}

pub async fn execute(
    campaign: &Arc<LocalCampaign>,
    model: &ModelPin,
    prepared: &PreparedPin,
) -> Result<Files> {
    let source = weights::obtain(campaign, model).await?.unwrap_or_default();
    let output = locate(&campaign.root, &prepared.recipe.output);
    let store = campaign.folder.store.clone();
    for (path, digest) in input_files(prepared) {
        confirm_content(&campaign.root, path, digest, &store.stats)?;
    }
    fs_err::create_dir_all(output.parent().unwrap_or(&campaign.root))?;
    if output.is_file() {
        fs_err::remove_file(&output)?;
    }

    console::say(format_args!("preparing {}", prepared.recipe.output));
    let text = prepared
        .recipe
        .command
        .replace("{model}", &shell_word(&source.to_string_lossy()))
        .replace("{output}", &shell_word(&output.to_string_lossy()));
    let (status, printed) = run_shell(&text, &campaign.root).await?;
    if !status.success() {
        return Err(failure(&format!("failed ({status})"), &printed));
    }
    if !output.exists() {
        let what = format!("did not make {}", prepared.recipe.output);
        return Err(failure(&what, &printed).hint("have the command write to {output}"));
    }

    let pin = blocking(move || weights::pin_path(&output, &store.stats)).await?;
    Ok(pin.files)
}

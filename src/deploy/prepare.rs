//! Runs `model.prepare`, the command that turns the pinned files into the served ones.

use super::campaign::LocalCampaign;
use super::weights;
use crate::base::text::{last_lines, shell_word};
use crate::base::{Error, Result, blocking, console, keeper};
use crate::engine::Digest;
use crate::plan::paths::{confirm_content, locate};
use crate::plan::pins::{Files, ModelPin, PreparedPin};
use crate::sandbox::Captured;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use tokio::io::AsyncReadExt;

/// The recipe's input files, with the digests that they had.
pub fn input_files(prepared: &PreparedPin) -> impl Iterator<Item = (&str, Digest)> {
    prepared
        .made_from
        .iter()
        .filter_map(|(name, digest)| Some((name.strip_prefix("prepare.inputs ")?, digest)))
}

/// Where the pinned output is, once its bytes are known to be right. It is made again if it is not there.
pub async fn obtain(
    site: &Arc<LocalCampaign>,
    model: &ModelPin,
    prepared: &PreparedPin,
) -> Result<PathBuf> {
    let output = locate(&site.root, &prepared.recipe.output);
    let departure = || {
        let (output, pinned, store) = (
            output.clone(),
            prepared.files.clone(),
            site.folder.store.clone(),
        );
        blocking(move || weights::departure(&output, &pinned, &store.stats))
    };
    if !matches!(departure().await, Ok(None)) {
        execute(site, model, prepared).await?;
    }
    match departure().await? {
        Some(how) => Err(site.differs_from_pin(
            "model",
            format_args!("`model.prepare` now gives other bytes: {how}"),
        )),
        None => Ok(output),
    }
}

pub async fn execute(
    site: &Arc<LocalCampaign>,
    model: &ModelPin,
    prepared: &PreparedPin,
) -> Result<Files> {
    let source = weights::obtain(site, model).await?.unwrap_or_default();
    let output = locate(&site.root, &prepared.recipe.output);
    let store = site.folder.store.clone();
    input_files(prepared)
        .try_for_each(|(path, digest)| confirm_content(&site.root, path, digest, &store.stats))?;
    fs_err::create_dir_all(output.parent().unwrap_or(&site.root))?;
    if output.is_file() {
        fs_err::remove_file(&output)?;
    }
    console::say(format_args!("preparing {}", prepared.recipe.output));
    let [source_word, output_word] =
        [&source, &output].map(|path| shell_word(&path.to_string_lossy()));
    let text = prepared
        .recipe
        .command
        .replace("{model}", &source_word)
        .replace("{output}", &output_word);
    let mut command = keeper::command("sh", &Default::default());
    command
        .args(["-c", &format!("exec 2>&1; {text}")])
        .current_dir(&site.root)
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let mut child = tokio::process::Command::from(command).spawn()?;
    let (mut printed, mut buffer) = (Captured::new(16 << 10), vec![0; 8 << 10]);
    if let Some(mut stdout) = child.stdout.take() {
        while let length @ 1.. = stdout.read(&mut buffer).await? {
            printed.push(&buffer[..length]);
        }
    }
    let status = child.wait().await?;
    let failure = |what: String| {
        Error::failed(format!(
            "`model.prepare` {what}; the end of its output:\n{}",
            last_lines(&printed.text(), 20)
        ))
    };
    match (status.success(), output.exists()) {
        (true, true) => Ok(blocking(move || weights::pin_path(&output, &store.stats))
            .await?
            .files),
        (true, false) => Err(failure(format!("did not make {}", prepared.recipe.output))
            .hint("have the command write to {output}")),
        (false, _) => Err(failure(format!("failed ({status})"))),
    }
}

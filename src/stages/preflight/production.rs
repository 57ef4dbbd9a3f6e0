//! Checks that are worth their time only where a later failure would have stopped production for
//! nothing.

use super::commands;
use crate::base::keeper::{self, KeeperOptions};
use crate::base::text::last_lines;
use crate::base::{Context, Error, Result, blocking, process};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::preflight::PreflightResult;
use crate::deploy::running::RunningDeployment;
use crate::machine::production::Production;
use crate::serve::environment;
use crate::serve::port::Port;
use crate::{cluster, drivers};
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

/// A program that takes longer to print its version is given the benefit of the doubt.
const PATIENCE: Duration = Duration::from_secs(60);

fn confirm_production_commands(production: &Production, root: &Path) -> Result<()> {
    let path_variable = std::env::var_os("PATH").unwrap_or_default();
    commands::confirm(&production.stop, root, &path_variable).context("production.stop")?;
    commands::confirm(&production.start, root, &path_variable).context("production.start")?;

    for check in &production.fallback_checks {
        if let Some(command) = &check.run {
            commands::confirm(command, root, &path_variable)
                .context("production.fallback_checks")?;
        }
        if let Some(name) = &check.api_key_env
            && std::env::var_os(name).is_none()
        {
            return Err(Error::failed(format!(
                "production.fallback_checks: the variable {name} is not set"
            )));
        }
    }
    Ok(())
}

fn first_bytes(program: &str) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    fs_err::File::open(program)?
        .take(256)
        .read_to_end(&mut start)?;
    Ok(start)
}

/// A virtual environment that was moved or deleted leaves its scripts without one.
fn confirm_interpreter(script: &str) -> Result<()> {
    let start = String::from_utf8_lossy(&first_bytes(script)?).into_owned();
    let first_line = start
        .strip_prefix("#!")
        .and_then(|rest| rest.split('\n').next())
        .unwrap_or_default();
    let Some(interpreter) = first_line.split([' ', '\t']).find(|word| !word.is_empty()) else {
        return Ok(());
    };
    if process::is_executable(Path::new(interpreter)) {
        return Ok(());
    }
    Err(Error::failed(format!(
        "{script} is run by {interpreter}, which is not there"
    )))
}

/// llama-server reads its flags in order, and leaves at `--version` before it loads a model.
async fn confirm_flags(campaign: &LocalCampaign, program: &str) -> Result<()> {
    // A script may do anything on the way.
    if !first_bytes(program)?.starts_with(b"\x7fELF") {
        return Ok(());
    }
    let serve = &campaign.serve;
    let mut command = keeper::command(program, &KeeperOptions::default());
    command
        .env_clear()
        .envs(environment::inherited(&serve.operational_env))
        .envs(&serve.env);
    command
        .args(&serve.args)
        .args(&serve.operational_args)
        .arg("--version")
        .current_dir(&campaign.root);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());

    let output = tokio::process::Command::from(command)
        .kill_on_drop(true)
        .output();
    let Ok(output) = tokio::time::timeout(PATIENCE, output).await else {
        return Ok(());
    };
    let output = output?;
    if output.status.success() {
        return Ok(());
    }
    let printed = last_lines(&String::from_utf8_lossy(&output.stderr), 10);
    Err(Error::failed(format!(
        "the server does not start with its flags ({}):\n{printed}",
        output.status
    )))
}

async fn confirm_server(
    campaign: &Arc<LocalCampaign>,
    preflight: &Arc<PreflightResult>,
) -> Result<()> {
    let serve = &campaign.serve;
    if !drivers::of(serve.engine).starts_server() {
        return RunningDeployment::confirm_endpoints(campaign, preflight).await;
    }
    // The server's command need exist only on the nodes.
    let platform = cluster::platform_for(serve);
    if platform.has_a_queue() {
        return platform.confirm_accepted(&campaign.root).await;
    }
    Port::claim()?;

    if let Some(command) = serve.command.clone() {
        let path_variable = serve
            .env
            .get("PATH")
            .map(Into::into)
            .or(std::env::var_os("PATH"))
            .unwrap_or_default();
        let root = campaign.root.clone();
        return blocking(move || commands::confirm(&command, &root, &path_variable))
            .await
            .context("serve.command");
    }

    if serve.image.is_some() {
        return Ok(());
    }
    let Some(program) = &preflight.program else {
        return Ok(());
    };
    confirm_interpreter(program)?;
    if campaign.driver().checks_flags_with_version() {
        confirm_flags(campaign, program).await?;
    }
    Ok(())
}

/// `ways` are the ways of serving, of which one must work.
pub async fn confirm(
    campaign: &Arc<LocalCampaign>,
    ways: &[Arc<LocalCampaign>],
    preflight: &Arc<PreflightResult>,
) -> Result<()> {
    let Some(production) = campaign.production.clone() else {
        return Ok(());
    };
    let root = campaign.root.clone();
    let mut outcome = blocking(move || confirm_production_commands(&production, &root)).await;

    if outcome.is_ok() {
        for way in ways {
            outcome = confirm_server(way, preflight).await;
            if outcome.is_ok() {
                break;
            }
        }
    }
    outcome.map_err(|error| {
        let way_out = error
            .hint
            .clone()
            .unwrap_or("mend it, and build again".to_owned());
        error.hint(format!("production was not stopped; {way_out}"))
    })
}

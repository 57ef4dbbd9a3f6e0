//! A task's environment: a container of the task's own image, all of which the model may change.

pub mod change;
mod command;
mod held;
pub mod image;
mod spec;

pub use spec::{Actor, Settings, Spec};

use super::capture::Captured;
use super::kind::Kind;
use super::output::{Ending, Output};
use crate::base::text::{one_line, shell_word, shorten};
use crate::base::{Context, Error, Result, blocking, container, files};
use crate::engine::Digest;
use command::{CHORE_TIMEOUT, IDLE};
use held::Held;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

/// The version of what such a container shows and allows. It is in the keys of runs.
pub const POLICY: u32 = 1;

/// A task sets no limit. This one only keeps a fork bomb from the machine.
const MAX_PROCESSES: u32 = 8192;

/// Docker or Podman: the one that a campaign's sandbox uses, or else the one that is installed.
pub fn engine_beside(sandbox: Kind) -> Kind {
    match sandbox {
        Kind::Docker | Kind::Podman => sandbox,
        _ if container::installed() == Kind::Podman.name() => Kind::Podman,
        _ => Kind::Docker,
    }
}

/// The container runs until this is closed or dropped, or mmbt dies.
pub struct Environment {
    container: Held,
    spec: Spec,
    workdir: String,
    /// Those that the image declares. An export holds nothing of them.
    volumes: Vec<String>,
    has_entry_point: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ImageConfig {
    working_dir: Option<String>,
    entrypoint: Option<Vec<String>>,
    volumes: Option<BTreeMap<String, serde::de::IgnoredAny>>,
}

fn flags(engine: &str, settings: &Settings) -> Vec<String> {
    let mut flags = Vec::from(
        ["--hostname=sandbox", "--no-healthcheck", "--stop-timeout=0"].map(str::to_owned),
    );
    flags.push(format!("--pids-limit={MAX_PROCESSES}"));
    flags.extend(container::ulimits(engine));
    if let Some(cpus) = settings.cpus {
        flags.push(format!("--cpus={cpus}"));
    }
    if let Some(megabytes) = settings.memory_mb {
        flags.push(format!("--memory={megabytes}m"));
    }
    if !settings.network {
        flags.push("--network=none".to_owned());
    }

    flags.extend(super::container::without_proxies());
    for (name, value) in &settings.env {
        flags.push(format!("--env={name}={value}"));
    }
    flags
}

impl Environment {
    /// As the model finds it: through the image's entry point, which may start services.
    pub async fn start(engine: Kind, spec: &Spec, temp_folder: &Path) -> Result<Self> {
        let environment = Self::launch(engine, spec, None, temp_folder).await?;
        let workdir = shell_word(&environment.workdir);
        let logs = "/logs/agent /logs/artifacts /logs/verifier";
        let ready = async {
            environment
                .chore(&format!("mkdir -p {workdir} {logs} && chmod 777 {logs}"))
                .await?;
            environment.succeed(&environment.agent(), "true").await
        };

        match ready.await {
            Ok(_) => Ok(environment),
            Err(error) => {
                environment.close().await;
                let message = format!("the task's container does not work: {error}");
                Err(Error::failed(message).hint(
                    "its image needs sh, bash, coreutils and the task's user, and an entry point \
                     that stays",
                ))
            }
        }
    }

    /// As `pack` found one. The entry point is not run, since what it wrote is among the changes.
    pub async fn restore(
        engine: Kind,
        spec: &Spec,
        archive: change::Open,
        temp_folder: &Path,
    ) -> Result<Self> {
        let environment = Self::launch(engine, spec, Some("--entrypoint="), temp_folder).await?;
        let applied = environment
            .apply_changes(archive)
            .await
            .context("the model's changes cannot be put back");
        match applied {
            Ok(()) => Ok(environment),
            Err(error) => {
                environment.close().await;
                Err(error)
            }
        }
    }

    async fn launch(
        engine: Kind,
        spec: &Spec,
        entry_point: Option<&str>,
        temp_folder: &Path,
    ) -> Result<Self> {
        let engine = engine.name();
        let image = spec.image.to_string();
        let config = held::ask(
            engine,
            &[
                "image",
                "inspect",
                "--format={{json .Config}}",
                "--",
                &image,
            ],
        )
        .await?;
        let config = serde_json::from_str::<Option<ImageConfig>>(&config)?.unwrap_or_default();
        let workdir = spec
            .settings
            .workdir
            .clone()
            .or(config.working_dir)
            .filter(|path| !path.is_empty());

        let mut arguments = flags(engine, &spec.settings);
        if let Some(flag) = entry_point {
            arguments.push(flag.to_owned());
        }
        arguments.extend(["--", &image, "sh", "-c", IDLE].map(str::to_owned));

        let container = Held::create(engine, &arguments, temp_folder).await?;
        if let Err(error) = container.ask("start").await {
            container.remove().await;
            return Err(error);
        }
        container.put("started", b"")?;
        Ok(Self {
            container,
            spec: spec.clone(),
            workdir: workdir.unwrap_or("/".to_owned()),
            volumes: config.volumes.unwrap_or_default().into_keys().collect(),
            has_entry_point: config.entrypoint.is_some_and(|words| !words.is_empty()),
        })
    }

    async fn apply_changes(&self, archive: change::Open) -> Result<()> {
        let open = archive.clone();
        let deleted = blocking(move || change::deleted(open()?)).await?;
        // First, while `rm` and its libraries are still the image's.
        if !deleted.is_empty() {
            let list = self.container.put("deleted", &deleted)?;
            self.chore(&format!("exec <{list}\n{}", include_str!("delete.sh")))
                .await?;
        }
        self.container
            .receive("/", move |out| change::write_present(archive()?, out))
            .await
    }

    pub fn workdir(&self) -> &str {
        &self.workdir
    }

    pub fn agent(&self) -> Actor {
        Actor {
            user: self.spec.settings.user.clone(),
            ..Actor::default()
        }
    }

    /// Hands a file to the next command, and returns the path by which it can read it.
    pub fn offer(&self, bytes: &[u8]) -> Result<String> {
        self.container.put("offered", bytes)
    }

    /// Runs a command with bash in the working folder. An error means that the engine failed, never
    /// the command.
    pub async fn run(
        &self,
        actor: &Actor,
        command: &str,
        limit: Duration,
        max_bytes: usize,
    ) -> Result<Output> {
        command::run(
            &self.container,
            &self.workdir,
            actor,
            command,
            limit,
            max_bytes,
        )
        .await
    }

    async fn succeed(&self, actor: &Actor, command: &str) -> Result<Captured> {
        let output = self.run(actor, command, CHORE_TIMEOUT, 128 << 10).await?;
        let said = shorten(&one_line(&output.stderr.text()), 400);
        match output.ending {
            Ending::Exited(0) => Ok(output.stdout),
            ending => Err(Error::failed(format!(
                "bash {}: {said}",
                ending.describe(CHORE_TIMEOUT.as_secs() as u32)
            ))),
        }
    }

    /// What a command of mmbt's own printed. It runs as root, and must succeed.
    pub async fn chore(&self, command: &str) -> Result<Captured> {
        self.succeed(&command::root(), command).await
    }

    /// Lays a folder of the host over one in the container, as root's.
    pub async fn upload(&self, folder: &Path, to: &str) -> Result<()> {
        self.chore(&format!("mkdir -p {}", shell_word(to))).await?;
        let folder = folder.to_owned();
        let pack = move |out: &mut dyn Write| {
            let mut tar = tar::Builder::new(out);
            tar.mode(tar::HeaderMode::Deterministic);
            tar.follow_symlinks(false);
            tar.sparse(false);
            tar.append_dir_all("", folder)?;
            Ok(tar.finish()?)
        };
        self.container.receive(to, pack).await
    }

    /// Stays the same while no file changes. Where that cannot be told, it never does.
    pub async fn glance(&self) -> Digest {
        match self.chore(include_str!("glance.sh")).await {
            Ok(sum) => Digest::of(sum.text()),
            Err(_) => Digest::of(fastrand::u128(..).to_le_bytes()),
        }
    }

    /// What the container holds besides its files, each in a few words.
    async fn unarchivable_state(&self) -> Vec<String> {
        let script = format!(
            "has_entry_point={}\n{}",
            self.has_entry_point,
            include_str!("survey.sh")
        );
        let mut found: Vec<_> = match self.chore(&script).await {
            Ok(lines) => lines
                .text()
                .lines()
                .map(|line| shorten(&one_line(line), 200))
                .collect(),
            Err(_) => vec!["any processes, since they could not be listed".to_owned()],
        };
        found.extend(self.volumes.iter().map(|path| format!("the volume {path}")));
        found.sort();
        found.dedup();
        found
    }

    /// Archives every change against the image, and names what the archive cannot hold.
    pub async fn pack(
        &self,
        out: impl Write + Send + 'static,
        temp_folder: &Path,
    ) -> Result<Vec<String>> {
        self.confirm_room().await?;
        command::revive(&self.container).await?;
        let mut unkept = self.unarchivable_state().await;

        let arguments = ["--", &self.spec.image.to_string(), "sh"].map(str::to_owned);
        let untouched = Held::create(self.container.engine, &arguments, temp_folder).await?;
        let index = untouched
            .export(|export: &mut dyn Read| change::Index::of(export))
            .await;
        untouched.remove().await;
        let index = index?;

        let temp_folder = temp_folder.to_owned();
        // A file that grew while it was read would spoil the export. Not every rootless engine can
        // pause.
        let is_paused = !unkept.is_empty() && self.container.ask("pause").await.is_ok();
        let left_out = self
            .container
            .export(move |export| change::pack(index, export, out, &temp_folder))
            .await;
        if is_paused {
            self.container.ask("unpause").await?;
        }
        unkept.extend(left_out?);
        Ok(unkept)
    }

    /// Fails if the engine's disk is full, since no work on it can then be judged.
    pub async fn confirm_room(&self) -> Result<()> {
        static STORE: tokio::sync::OnceCell<String> = tokio::sync::OnceCell::const_new();
        let engine = self.container.engine;
        let field = if engine == "podman" {
            "--format={{.Store.GraphRoot}}"
        } else {
            "--format={{.DockerRootDir}}"
        };
        let store = Path::new(
            STORE
                .get_or_try_init(async || held::ask(engine, &["info", field]).await)
                .await?,
        );

        // The engine may run on another machine.
        if store.exists() {
            files::confirm_room(store)
        } else {
            Ok(())
        }
    }

    /// Returns once the container is gone.
    pub async fn close(&self) {
        self.container.remove().await;
    }
}

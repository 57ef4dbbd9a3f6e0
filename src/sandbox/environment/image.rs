//! A task's image: built from `environment/`, or pulled by its name.

use super::held;
use crate::base::files::Scratch;
use crate::base::keeper::{self, KeeperOptions};
use crate::base::text::last_lines;
use crate::base::{Error, Result, blocking, console};
use crate::engine::Digest;
use crate::sandbox::capture::Captured;
use crate::sandbox::kind::Kind;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::AsyncReadExt;

/// Puts a tree of rules into a folder.
pub type Unpack = Arc<dyn Fn(Digest, &Path) -> Result<()> + Send + Sync>;

/// A name alone is an image as it is, and files alone hold a Dockerfile. With both, the files are
/// copied into that image's working folder.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(default)]
    pub docker_image: Option<String>,
    /// The tree of `environment/`.
    #[serde(default)]
    pub files: Option<Digest>,
    /// Where they are copied, if not to the image's own working folder.
    #[serde(default)]
    pub copy_to: Option<String>,
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut words = Vec::new();
        if let Some(name) = &self.docker_image {
            words.push(format!("docker_image {name}"));
        }
        if let Some(files) = &self.files {
            words.push(format!("environment/ {files}"));
        }
        if let Some(to) = &self.copy_to {
            words.push(format!("copied to {to}"));
        }
        f.write_str(&words.join(", "))
    }
}

pub struct Maker<'a> {
    pub engine: Kind,
    pub recipe: &'a Recipe,
    pub timeout_s: u32,
    pub unpack: &'a Unpack,
    pub temp_folder: &'a Path,
}

/// Held while an image is made, so that cells which need the same one wait for it and get the same
/// id.
fn lock_for(tag: &str) -> Arc<tokio::sync::Mutex<()>> {
    type Locks = std::collections::BTreeMap<String, Arc<tokio::sync::Mutex<()>>>;
    static LOCKS: parking_lot::Mutex<Locks> = parking_lot::Mutex::new(Locks::new());
    LOCKS.lock().entry(tag.to_owned()).or_default().clone()
}

impl Maker<'_> {
    /// A built image is named after its recipe, so that all campaigns on a machine can pin the same
    /// one.
    fn tag(&self) -> String {
        match self.recipe {
            Recipe {
                docker_image: Some(name),
                files: None,
                ..
            } => name.clone(),
            recipe => format!("localhost/mmbt-harbor:{}", Digest::of_json(recipe).hex()),
        }
    }

    /// Absent if the engine works, and has no such image.
    async fn id_of(&self, image: &str) -> Result<Option<Digest>> {
        let engine = self.engine.name();
        let inspect = ["image", "inspect", "--format={{.Id}}", "--", image];
        if let Ok(id) = held::ask(engine, &inspect).await {
            return match Digest::from_hex(id.trim_start_matches("sha256:")) {
                Some(digest) => Ok(Some(digest)),
                None => Err(Error::failed(format!(
                    "{engine} gives `{id}` as the id of {image}"
                ))),
            };
        }

        if let Err(error) = held::ask(engine, &["version"]).await {
            let hint = error
                .hint
                .clone()
                .unwrap_or(format!("`{engine} run` must work for this user"));
            return Err(error.hint(hint));
        }
        Ok(None)
    }

    /// Under a keeper, since an engine stops such work only when its client is gone.
    async fn run_engine(&self, arguments: &[&str]) -> Result<()> {
        let engine = self.engine.name();
        let (reader, writer) = std::io::pipe()?;
        let mut command = keeper::command(
            engine,
            &KeeperOptions {
                grace: Duration::from_secs(2),
                ..KeeperOptions::default()
            },
        );
        command
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let mut client = Client(tokio::process::Command::from(command).spawn()?);

        let mut reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?;
        let mut log = Captured::new(8000);
        let ended = tokio::time::timeout(Duration::from_secs(self.timeout_s.into()), async {
            let mut buffer = vec![0; 8192];
            while let Ok(length @ 1..) = reader.read(&mut buffer).await {
                log.push(&buffer[..length]);
            }
            client.0.wait().await
        });
        let (how, hint) = match ended.await {
            Ok(status) if status.as_ref().is_ok_and(|status| status.success()) => return Ok(()),
            Ok(_) => (
                "failed".to_owned(),
                "mend the task's environment, or leave the task out",
            ),
            Err(_) => (
                format!("did not end within {} s", self.timeout_s),
                "raise `build_timeout_sec` in task.toml",
            ),
        };

        let verb = arguments.first().unwrap_or(&"");
        let log = last_lines(&log.text(), 15);
        Err(Error::failed(format!(
            "`{engine} {verb}` {how}; the end of its log:\n{log}"
        ))
        .hint(hint))
    }

    async fn build(&self, files: Digest, tag: &str) -> Result<()> {
        let unpack = self.unpack.clone();
        let scratch = Scratch::new_in(self.temp_folder)?;
        let context = scratch.path().join("context");
        let folder = context.clone();
        blocking(move || {
            unpack(files, &folder)?;
            // A tree has no modes for folders, and this user's umask must not reach the image.
            for entry in walkdir::WalkDir::new(&folder)
                .into_iter()
                .filter_entry(|entry| entry.file_type().is_dir())
            {
                fs_err::set_permissions(entry?.path(), std::fs::Permissions::from_mode(0o755))?;
            }
            Ok(())
        })
        .await?;

        let mut dockerfile = context.join("Dockerfile");
        if let Some(name) = &self.recipe.docker_image {
            let copy = serde_json::json!([
                ".",
                format!("{}/", self.recipe.copy_to.as_deref().unwrap_or("."))
            ]);
            dockerfile = scratch.path().join("Dockerfile");
            fs_err::write(&dockerfile, format!("FROM {name}\nCOPY {copy}\n"))?;
        }

        let dockerfile = dockerfile.to_string_lossy();
        let context = context.to_string_lossy();
        let limits = crate::base::container::ulimits(self.engine.name());
        let mut arguments = vec!["build", "--force-rm", "--tag", tag, "--file", &dockerfile];
        arguments.extend(limits.iter().map(String::as_str).chain([&*context]));
        self.run_engine(&arguments).await
    }

    /// The id of the recipe's image. One that this machine has is used, unless it is to be built
    /// `anew`.
    pub async fn make(&self, anew: bool) -> Result<Digest> {
        let tag = self.tag();
        let _guard = lock_for(&tag).lock_owned().await;
        match (self.id_of(&tag).await?, self.recipe.files) {
            (Some(id), files) if !anew || files.is_none() => return Ok(id),
            (_, Some(files)) => self.build(files, &tag).await?,
            (_, None) => {
                console::say(format_args!("pulling {tag}"));
                self.run_engine(&["pull", "--", &tag])
                    .await
                    .map_err(|error| {
                        error.hint(
                            "pull it yourself, or remove `docker_image` from task.toml to build \
                             environment/",
                        )
                    })?
            }
        }
        self.id_of(&tag)
            .await?
            .ok_or_else(|| Error::failed(format!("{} did not keep {tag}", self.engine.name())))
    }

    pub async fn has(&self, image: Digest) -> Result<bool> {
        Ok(self.id_of(&image.to_string()).await?.is_some())
    }

    /// Makes sure that a pinned image is on this machine. No other ever stands in for it.
    pub async fn obtain(&self, pinned: Digest) -> Result<()> {
        if self.has(pinned).await? {
            return Ok(());
        }

        let engine = self.engine.name();
        let missing = format!("the pinned image {pinned} is not on this machine");
        let error = match self.make(true).await {
            Ok(made) if made == pinned => return Ok(()),
            Ok(made) => Error::failed(format!("{missing}, and its task now gives {made}")),
            Err(error) => Error::failed(format!("{missing}, and {error}")),
        };
        Err(error.hint(format!(
            "bring it here with `mmbt pull --images`, or `{engine} save` and `{engine} load`; or \
             move the pin with `mmbt pin NAME sandbox`, which measures the task anew"
        )))
    }
}

/// Ends its keeper's tree when it is dropped.
struct Client(tokio::process::Child);

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(pid) = self.0.id() {
            crate::base::process::signal(pid, nix::sys::signal::Signal::SIGTERM);
        }
    }
}

//! Reading a task in Harbor's format, that of Terminal-Bench.

mod config;
pub mod rewrite;
pub mod suite;
pub mod trial;

use super::misnamed::Names;
use super::reader::Reader;
use crate::agent::limits::{Limit, Limits};
use crate::base::{Error, Result, text};
use crate::checks::{Check, reward};
use crate::engine::{Digest, litter};
use crate::plan::harbor::{Harbor, INSTRUCTION, Verifier};
use crate::plan::{Grader, Task, record};
use crate::sandbox::environment::image::Recipe;
use config::{Config, WAY_OUT};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const DEFAULT_BUILD_TIMEOUT_S: u32 = 600;

pub(super) const NAMES: Names = Names {
    binding: &["instruction.md", "task.toml", "environment/", "tests/"],
    others: &["solution/"],
};

pub fn is_task(folder: &Path) -> bool {
    !folder.join("prompt.md").exists()
        && [config::FILE, INSTRUCTION]
            .iter()
            .any(|name| folder.join(name).exists())
}

/// A task's tests or its solution, which no model may see.
pub(super) fn is_secret_folder(folder: &Path) -> bool {
    (folder.ends_with("tests") || folder.ends_with("solution"))
        && folder.parent().is_some_and(is_task)
}

fn is_canary(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    line.contains("canary")
        && (line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->")))
}

/// Leading comments that mark a benchmark's data, and the blank lines after them, are not for the
/// model.
fn without_canary(instruction: &str) -> String {
    instruction
        .split('\n')
        .skip_while(|line| is_canary(line))
        .skip_while(|line| line.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

impl Reader<'_> {
    fn harbor_config(&self, folder: &Path) -> Result<Config> {
        let path = folder.join(config::FILE);
        Config::read(&path, self.project.shown(&path))
    }

    fn refuse_file(&self, path: &Path, what: &str) -> Error {
        Error::bad_input(format!(
            "{}: mmbt does not support {what}",
            self.project.shown(path)
        ))
        .hint(WAY_OUT)
    }

    /// `tests/` or `solution/`, if it has its script.
    fn scripts(&mut self, folder: &Path, script: &str) -> Result<Option<Digest>> {
        if !folder.join(script).is_file() {
            return Ok(None);
        }

        let real = folder.canonicalize()?;
        let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
        for entry in entries
            .filter_entry(|entry| !litter::is_name(entry.file_name()))
            .flatten()
        {
            let is_inside = |target: std::path::PathBuf| target.starts_with(&real);
            if entry.file_name() == ".harborignore" {
                return Err(self
                    .refuse_file(entry.path(), "ignoring files")
                    .hint("remove it, and the files that it names"));
            } else if entry.path_is_symlink()
                && (fs_err::read_link(entry.path())?.is_absolute()
                    || !entry.path().canonicalize().is_ok_and(is_inside))
            {
                return Err(self
                    .refuse_file(entry.path(), "a link out of its folder")
                    .hint("put a copy there"));
            }
        }
        self.tree(folder.to_owned())
    }

    /// The tests in `folder`, run as the task in `task_folder` says. A correction has its own.
    pub(super) fn harbor_grader(
        &mut self,
        folder: &Path,
        task_folder: &Path,
    ) -> Result<Arc<Grader>> {
        let config = self.harbor_config(task_folder)?;
        let tests = folder.join("tests");
        let missing = Error::bad_input(format!(
            "{} is missing",
            self.project.shown(&tests.join("test.sh"))
        ))
        .hint("a Harbor task is graded by that script, which writes /logs/verifier/reward.txt");
        let timeout_s = config
            .seconds("verifier.timeout_sec")?
            .unwrap_or(reward::DEFAULT_TIMEOUT_S);
        Ok(Arc::new(Grader {
            checks: vec![Check {
                grader: Some(reward::SCRIPT.to_owned()),
                timeout_s: Some(timeout_s),
                ..Check::default()
            }],
            key: Some(self.scripts(&tests, "test.sh")?.ok_or(missing)?),
            lib: None,
            verifier: Some(Verifier {
                actor: config.verifier()?,
                reward: suite::reward_rule(self.project, task_folder)?,
            }),
        }))
    }

    /// As in Harbor, `docker_image` wins over a Dockerfile, and files without one go into the
    /// working folder.
    fn recipe(&mut self, folder: &Path, config: &Config) -> Result<Recipe> {
        let environment = folder.join("environment");
        let docker_image = config.docker_image()?;
        let compose = environment.join("docker-compose.yaml");
        if compose.exists() {
            return Err(self.refuse_file(&compose, "Docker Compose"));
        }

        let dockerfile = environment.join("Dockerfile");
        let files = match (&docker_image, dockerfile.is_file()) {
            (Some(_), true) => None,
            (None, false) => {
                return Err(Error::bad_input(format!(
                    "{} is missing",
                    self.project.shown(&dockerfile)
                ))
                .hint(
                    "write it, or name an image as `docker_image` under [environment] in task.toml",
                ));
            }
            _ => self.tree(environment)?,
        };

        let workdir = config.settings()?.workdir;
        let copy_to = if docker_image.is_some() && files.is_some() {
            workdir
        } else {
            None
        };
        Ok(Recipe {
            docker_image,
            files,
            copy_to,
        })
    }

    pub(super) fn harbor_task(&mut self, folder: &Path, limits: &Limits) -> Result<Arc<Task>> {
        let config = self.harbor_config(folder)?;
        config.refuse_unsupported()?;

        let shown = self.project.shown(&folder.join(INSTRUCTION));
        let prompt = without_canary(&text::read(&folder.join(INSTRUCTION), &shown)?);
        if prompt.is_empty() {
            return Err(Error::bad_input(format!("{shown} is empty")).hint("write the task there"));
        }

        let wall_s = config
            .seconds("agent.timeout_sec")?
            .map(|seconds| (Limit::WallS, seconds.into()));
        let harbor = Harbor {
            image: self.recipe(folder, &config)?,
            build_timeout_s: config
                .seconds("environment.build_timeout_sec")?
                .unwrap_or(DEFAULT_BUILD_TIMEOUT_S),
            settings: config.settings()?,
        };
        Ok(Arc::new(Task {
            prompt: self.snapshots.add_bytes(record::PROMPT_FILE, prompt),
            system: None,
            input: None,
            network: false,
            mounts: BTreeMap::new(),
            programs: Vec::new(),
            limits: limits.overridden_by(&Limits(wall_s.into_iter().collect())),
            gate: Vec::new(),
            builds_on: None,
            rubric: None,
            container: Some(Arc::new(harbor)),
            grader: self.harbor_grader(folder, folder)?,
        }))
    }
}

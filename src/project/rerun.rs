//! Turns a published plan back into a project, in which its campaign can be measured anew.

use super::dataset::copy;
use super::harbor::{rewrite, suite};
pub use super::reach::{reach_of_grading, reach_of_reproducing};
use super::root::Project;
use super::shipped::write_file;
use super::unmask;
use crate::base::{Error, Result, files, yaml};
use crate::deploy::prepare;
use crate::drivers::ollama;
use crate::engine::{Digest, Folder, archive};
use crate::plan::harbor::Harbor;
use crate::plan::paths::locate;
use crate::plan::pins::Pins;
use crate::plan::pipeline::{Pipeline, Serve};
use crate::plan::{Grader, Plan, Setup, Task, record};
use crate::{drivers, sandbox};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What a plan leaves to the machine that runs it.
#[derive(Default, clap::Args)]
pub struct Machine {
    /// Where the weights are, for a campaign that pinned local ones
    #[arg(long, value_name = "PATH", requires = "rerun")]
    model: Option<String>,
    /// Measure on this running server instead
    #[arg(long, value_name = "URL", requires = "rerun")]
    endpoint: Option<String>,
    /// The variable that holds that server's key
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    api_key_env: Option<String>,
}

pub struct Rerun<'a> {
    home: &'a Project,
    folder: &'a Folder,
    plan: &'a Plan,
    pipeline: Json,
    /// Files that the server or `model.prepare` needs.
    files: Vec<(String, Digest)>,
    /// What it would do on this machine, outside any sandbox.
    pub reach: Vec<String>,
}

/// Leaves out what is not set, so that the pipeline reads like one that was typed.
fn pruned(value: Json) -> Json {
    let is_unset = |value: &Json| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let Json::Object(fields) = value else {
        return value;
    };
    fields
        .into_iter()
        .filter(|(_, value)| !is_unset(value))
        .collect()
}

fn suites_of(plan: &Plan) -> Json {
    let mut suites = json!({});
    for (name, suite) in &plan.design.suites {
        suites[name] = json!({"cohorts": suite.cohorts});
    }
    for (name, dataset) in &plan.design.datasets {
        suites[name] = json!({"cohorts": dataset.cohorts});
    }
    suites
}

fn corrections_of(plan: &Plan) -> Vec<&String> {
    let of_tasks = plan.corrections.iter().map(|correction| &correction.name);
    let of_items = plan.item_corrections.iter();
    of_tasks
        .chain(of_items.map(|correction| &correction.name))
        .collect()
}

/// Whether a stranger's plan may have a file written at `path` in the new project.
fn is_safe(path: &str) -> bool {
    let is_reserved = ["pipelines", "benchmarks", "claims.yaml"]
        .iter()
        .any(|reserved| Path::new(path).starts_with(reserved));
    files::stays_inside(path) && !path.starts_with('~') && !is_reserved
}

/// Whether `path` is safe, and leads through no link below `root`.
fn is_free(root: &Path, path: &str) -> bool {
    is_safe(path)
        && !root
            .join(path)
            .ancestors()
            .take_while(|step| *step != root)
            .any(Path::is_symlink)
}

impl<'a> Rerun<'a> {
    pub fn new(
        home: &'a Project,
        folder: &'a Folder,
        plan: &'a Plan,
        machine: &Machine,
    ) -> Result<Self> {
        let (Some(pins), Some(setup)) = (&plan.design.pins, &plan.design.setup) else {
            return Err(Error::bad_input(format!(
                "{} is imported, so it has no tasks or weights to run",
                folder.name
            ))
            .hint("leave out --rerun"));
        };

        let layout = crate::workloads::speed::topology::layout(plan, &folder.ledger())?;
        let setup = layout.as_ref().map_or(setup, |layout| &layout.setup);
        let local = home
            .declarations()
            .into_iter()
            .find(|declaration| declaration.name == plan.campaign)
            .map(|declaration| declaration.pipeline)
            .unwrap_or_default();

        let mut rerun = Self {
            home,
            folder,
            plan,
            pipeline: Json::Null,
            files: Vec::new(),
            reach: reach_of_grading(plan, &BTreeMap::new()),
        };
        let (model, serve) = match &machine.endpoint {
            Some(url) => {
                let name = if drivers::of(setup.engine).starts_server() {
                    None
                } else {
                    unmask::model_name(pins, &local)
                };
                let serve = json!({
                    "engine": "endpoint",
                    "urls": [url],
                    "api_key_env": machine.api_key_env,
                    "context": setup.context,
                });
                (json!({"name": name}), serve)
            }
            None => {
                let pins = unmask::pins(pins, &local)?;
                let setup = unmask::setup(setup, &local)?;
                (
                    rerun.model(&pins, machine, &local)?,
                    rerun.serve(&pins, &setup, &local)?,
                )
            }
        };
        if pins.sandbox.spec.kind == sandbox::Kind::None && !plan.design.suites.is_empty() {
            let line = "sandbox: none, so the model's commands run on this machine";
            rerun.reach.push(line.to_owned());
        }

        // The reader need not have an image in which nothing would run.
        let mut sandbox = None;
        if plan.runs_programs() {
            sandbox = Some(sandbox::Typed(pins.sandbox.spec.clone()));
        }
        rerun.pipeline = pruned(json!({
            "title": format!("Reproduction of {}", plan.title.as_ref().unwrap_or(&plan.campaign)),
            "model": pruned(model),
            "serve": pruned(serve),
            "sampling": setup.sampling,
            "sandbox": sandbox,
            "limits": rewrite::shared_limits(plan),
            "suites": suites_of(plan),
            "corrections": corrections_of(plan),
        }));
        rerun.pipeline["warmup"] = json!(setup.warmup);
        Ok(rerun)
    }

    /// Where a path of the reader's pipeline leads, if anything is there.
    fn existing_path(&self, typed: Option<&str>) -> Option<PathBuf> {
        Some(locate(&self.home.root, typed?)).filter(|path| path.exists())
    }

    fn model(&mut self, pins: &Pins, machine: &Machine, local: &Pipeline) -> Result<Json> {
        let pin = &pins.model;
        let path = match &machine.model {
            Some(path) => Some(std::path::absolute(path)?),
            None => {
                let typed = local.model.as_ref().and_then(|model| model.path.as_deref());
                self.existing_path(typed)
            }
        };

        let mut model = match (&pin.hf, path) {
            (Some(repository), _) if machine.model.is_none() => {
                let files: Vec<_> = pin.files.keys().map(|name| globset::escape(name)).collect();
                json!({"hf": repository, "revision": pin.commit, "file": pin.file, "files": files})
            }
            _ if pin.files.is_empty() => json!({}),
            // The name finds it in the reader's own store.
            _ if pin.files.contains_key(ollama::MANIFEST)
                && pin.name.is_some()
                && machine.model.is_none() =>
            {
                json!({})
            }
            (_, Some(path)) => json!({"path": path}),
            (_, None) => {
                let files: Vec<_> = pin
                    .files
                    .iter()
                    .take(3)
                    .map(|(name, digest)| format!("{name} ({digest})"))
                    .collect();
                return Err(Error::bad_input(format!(
                    "the weights were local to the author: {}",
                    files.join(", ")
                ))
                .hint("get them, and name them with --model PATH"));
            }
        };
        model["name"] = json!(pin.name);

        if let Some(prepared) = &pins.prepared {
            self.reach.push(format!(
                "model.prepare runs {} and writes {}",
                prepared.recipe.command, prepared.recipe.output
            ));
            self.files.extend(
                prepare::input_files(prepared).map(|(path, digest)| (path.to_owned(), digest)),
            );
            model["prepare"] = json!(prepared.recipe);
        }
        Ok(model)
    }

    fn add_reach_of_server(&mut self, pins: &Pins, setup: &Setup, local: Option<&Serve>) {
        let reach = &mut self.reach;
        if let Some(command) = &pins.runtime.command {
            reach.push(format!("serve.command runs {command}"));
        }
        if let Some(image) = &pins.runtime.image {
            reach.push(format!(
                "serve.image runs {image}, on this machine's network"
            ));
        }
        for (name, value) in &setup.env {
            reach.push(format!("the server gets the variable {name}={value}"));
        }

        if let Some(local) = local {
            for name in &local.operational_env {
                reach.push(format!("the server gets your variable {name}"));
            }
            // A cluster's flags can run programs on both machines.
            if let Some(cluster) = &local.cluster {
                reach.push(format!("serve.slurm runs {}", cluster.shown()));
            }
        }

        // A server's flags can write files, load code and reach other hosts.
        if !setup.args.is_empty() {
            reach.push(format!(
                "the server gets the arguments {}",
                setup.args.join(" ")
            ));
        }
    }

    fn serve(&mut self, pins: &Pins, setup: &Setup, local: &Pipeline) -> Result<Json> {
        let local = local
            .serve
            .as_ref()
            .filter(|serve| serve.engine == setup.engine);
        let replicas: Option<Vec<_>> = local.map(|serve| {
            let replicas = serve.operating().replicas;
            replicas.iter().map(|gpus| json!({"gpus": gpus})).collect()
        });
        let mut serve = json!({
            "engine": setup.engine,
            "command": pins.runtime.command,
            "context": setup.context,
            "slots": local.and_then(|serve| serve.slots),
            "args": setup.args,
            "env": setup.env,
            "operational_env": local.map(|serve| &serve.operational_env),
            "image": pins.runtime.image,
            "modelfile": setup.modelfile,
            "replicas": replicas,
            "slurm": local.and_then(|serve| serve.cluster.as_ref()),
            "files": setup.files.keys().collect::<Vec<_>>(),
        });
        self.files.extend(setup.files.clone());
        self.add_reach_of_server(pins, setup, local);

        if let Some(binary) = self.existing_path(local.and_then(|serve| serve.binary.as_deref())) {
            self.reach
                .push(format!("serve.binary runs {}", binary.display()));
            serve["binary"] = json!(binary);
        }

        if !drivers::of(setup.engine).starts_server() {
            let local = local.ok_or_else(|| {
                Error::bad_input("the campaign ran on a server of the author's")
                    .hint("name one of yours with --endpoint URL")
            })?;
            let key = local
                .api_key_env
                .as_ref()
                .map(|name| format!(", with the key in {name}"))
                .unwrap_or_default();
            self.reach.push(format!(
                "requests go to {}{key}, unless --endpoint names a server of yours",
                local.urls.join(", ")
            ));
            serve["urls"] = json!(local.urls);
            serve["api_key_env"] = json!(local.api_key_env);
        }
        Ok(serve)
    }

    fn write_yaml(path: &Path, value: &Json) -> Result<()> {
        write_file(path, false, yaml::to_string(value)?.as_bytes())
    }

    fn write_tree(&self, tree: Option<Digest>, path: &Path) -> Result<()> {
        if let Some(tree) = tree
            && !path.exists()
        {
            archive::unpack_as_kept(record::open_tree(self.folder, tree)?, path)?;
        }
        Ok(())
    }

    fn read_published(&self, digest: Digest, name: &str) -> Result<Vec<u8>> {
        self.folder
            .read_checked(&record::path(digest, name), digest)
    }

    fn is_published(&self, digest: Digest, name: &str) -> bool {
        self.folder
            .ledger()
            .noted_digest(&record::path(digest, name))
            .is_some()
    }

    fn write_grader(&self, grader: &Grader, folder: &Path, suite: &Path) -> Result<()> {
        if grader.verifier.is_some() {
            return self.write_tree(grader.key, &folder.join("tests"));
        }
        Self::write_yaml(
            &folder.join("grade.yaml"),
            &json!({"checks": grader.checks}),
        )?;
        self.write_tree(grader.key, &folder.join("key"))?;
        self.write_tree(grader.lib, &suite.join("_lib"))
    }

    fn write_container_task(&self, task: &Task, container: &Harbor, folder: &Path) -> Result<()> {
        let config = rewrite::task_toml(task, container)?;
        write_file(&folder.join("task.toml"), false, config.as_bytes())?;
        if let Some(verifier) = &task.grader.verifier
            && verifier.reward != Default::default()
        {
            let file = folder.with_file_name(suite::FILE);
            Self::write_yaml(&file, &json!({"reward": verifier.reward}))?;
        }
        self.write_tree(container.image.files, &folder.join("environment"))?;
        self.write_grader(&task.grader, folder, folder)
    }

    fn write_workspace_task(&self, task: &Task, folder: &Path) -> Result<()> {
        let mut mounts = serde_json::Map::new();
        for (number, (inside, mount)) in task.mounts.iter().enumerate() {
            let source = match &mount.from {
                Some(from) => json!(locate(&self.home.root, from)),
                None => {
                    let path = format!("mounts/{number}");
                    self.write_tree(Some(mount.content), &folder.join(&path))?;
                    json!(path)
                }
            };
            mounts.insert(inside.clone(), source);
        }

        let file = json!({
            "limits": task.limits,
            "network": task.network,
            "mounts": mounts,
            "programs": task.programs,
            "gate": task.gate,
            "builds_on": task.builds_on,
        });
        Self::write_yaml(&folder.join("task.yaml"), &file)?;
        self.write_tree(task.input, &folder.join("input"))?;
        self.write_grader(&task.grader, folder, folder.parent().unwrap_or(folder))
    }

    fn write_datasets(&self, rules: &Path) -> Result<()> {
        for (name, dataset) in &self.plan.design.datasets {
            let Some(origin) = self.plan.origins.get(name) else {
                let message = format!("the plan does not say where {name} came from");
                return Err(Error::failed(message));
            };
            copy::write_dataset(
                self.folder,
                dataset,
                origin,
                &rules.join("suites").join(name),
            )?;
        }
        for correction in &self.plan.item_corrections {
            let folder = rules.join("corrections").join(&correction.name);
            copy::write_correction(self.folder, correction, &folder)?;
        }
        Ok(())
    }

    fn write_rules(&self, rules: &Path) -> Result<()> {
        self.write_datasets(rules)?;
        for (id, task) in self.plan.design.tasks() {
            let folder = rules.join("suites").join(id);
            for (name, digest) in [
                (task.prompt_name(), Some(task.prompt)),
                ("system.md", task.system),
            ] {
                if let Some(digest) = digest {
                    let prompt = self.read_published(digest, record::PROMPT_FILE)?;
                    write_file(&folder.join(name), false, &prompt)?;
                }
            }
            match &task.container {
                Some(container) => self.write_container_task(task, container, &folder)?,
                None => self.write_workspace_task(task, &folder)?,
            }
        }

        for correction in &self.plan.corrections {
            let folder = rules.join("corrections").join(&correction.name);
            Self::write_yaml(
                &folder.join("correction.yaml"),
                &json!({"task": correction.task, "reason": correction.reason}),
            )?;
            let suite = correction.task.split('/').next().unwrap_or_default();
            self.write_grader(
                &correction.grader,
                &folder,
                &rules.join("suites").join(suite),
            )?;
        }
        Ok(())
    }

    fn write_files(&self, root: &Path) -> Result<()> {
        for (path, digest) in &self.files {
            if is_safe(path) && self.is_published(*digest, record::OTHER_FILE) {
                let bytes = self.read_published(*digest, record::OTHER_FILE)?;
                write_file(&root.join(path), true, &bytes)?;
            }
        }

        // Trees come last, since only they can hold a link that a later file could be written
        // through.
        self.write_rules(&root.join("rules"))?;
        for (path, digest) in &self.files {
            if is_free(root, path) && self.is_published(*digest, record::TREE_FILE) {
                self.write_tree(Some(*digest), &root.join(path))?;
            }
        }
        self.link_to_clone(root)
    }

    /// What was too large to publish, and scripts that a command names, may be in the reader's
    /// clone.
    fn link_to_clone(&self, root: &Path) -> Result<()> {
        let words = self.pipeline["serve"]["command"]
            .as_str()
            .and_then(shlex::split)
            .unwrap_or_default();
        let named = words.iter().map(|word| word.trim_start_matches("./"));
        for path in self
            .files
            .iter()
            .map(|(path, _)| path.as_str())
            .chain(named)
        {
            let original = self.home.root.join(path);
            let link = root.join(path);
            if is_free(root, path) && original.is_file() && !link.exists() {
                fs_err::create_dir_all(link.parent().unwrap_or(root))?;
                fs_err::os::unix::fs::symlink(original, link)?;
            }
        }
        Ok(())
    }

    /// Writes the project. One that an earlier `--rerun` of this plan left is kept, so that it can
    /// go on.
    pub fn write(&self, root: &Path) -> Result<()> {
        let marker = root.join("reproduces");
        let origin = Digest::of_json(self.plan).to_string();
        match files::read_if_present(&marker)? {
            Some(found) if found == origin.as_bytes() => {}
            None if files::visible_entries(root)?.is_empty() => {
                let parent = root.parent().unwrap_or(root);
                let scratch = files::Scratch::new_in(parent)?;
                let staged = scratch.path().join("project");
                self.write_files(&staged)?;
                write_file(&staged.join("reproduces"), false, origin.as_bytes())?;
                fs_err::rename(staged, root)?;
            }
            _ => {
                return Err(Error::bad_input(format!(
                    "{} holds something else already",
                    root.display()
                ))
                .hint("move it away, or choose another folder with --out"));
            }
        }
        Self::write_yaml(
            &root.join(format!("pipelines/{}.yaml", self.plan.campaign)),
            &self.pipeline,
        )
    }
}

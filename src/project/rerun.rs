//! Turns a published plan back into a project, in which its campaign can be measured anew.

use super::root::Project;
use super::shipped::write_file;
use super::unmask;
use crate::base::{Error, Result, files, yaml};
use crate::deploy::prepare;
use crate::engine::{Digest, Folder, archive};
use crate::plan::paths::locate;
use crate::plan::pins::Pins;
use crate::plan::pipeline::Pipeline;
use crate::plan::{Grader, Plan, Setup, record};
use crate::{drivers, sandbox};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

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

/// What grading a stranger's campaign would do outside a closed sandbox.
pub fn reach_of_grading(plan: &Plan, frozen: &BTreeMap<String, Arc<Grader>>) -> Vec<String> {
    let is_unconfined = plan
        .design
        .pins
        .as_ref()
        .is_some_and(|pins| pins.sandbox.spec.kind == sandbox::Kind::None);
    let corrections = plan
        .corrections
        .iter()
        .map(|correction| (correction.task.clone(), &correction.grader));
    let graders = plan
        .design
        .tasks()
        .map(|(id, task)| (id, &task.grader))
        .chain(corrections)
        .chain(frozen.iter().map(|(id, grader)| (id.clone(), grader)))
        .filter(|_| is_unconfined);
    let commands = graders.flat_map(|(id, grader)| {
        grader.checks.iter().filter_map(move |check| {
            Some(format!(
                "{id} runs on this machine: {}",
                check
                    .run
                    .as_deref()
                    .or(check.grader.as_deref())
                    .or(check.completion_tag.as_ref().and(Some("git")))?
            ))
        })
    });
    let mounts = plan.design.tasks().flat_map(|(id, task)| {
        task.mounts
            .values()
            .filter_map(move |mount| Some(format!("{id} reads {}", mount.from.as_ref()?)))
    });
    let networks = plan
        .design
        .tasks()
        .filter(|(_, task)| {
            task.network
                || task
                    .harbor
                    .as_ref()
                    .is_some_and(|harbor| harbor.settings.network)
        })
        .map(|(id, _)| format!("{id} can use this machine's network"));
    let images = plan.design.tasks().filter(|(_, task)| task.harbor.is_some()).map(|(id, _)| {
        format!("{id} may pull an image or build one, with the network, and runs as root in its container")
    });
    let steps = plan
        .steps
        .iter()
        .filter(|_| is_unconfined)
        .map(|(name, step)| format!("the step {name} runs on this machine: {}", step.command));
    commands
        .chain(steps)
        .chain(mounts)
        .chain(networks)
        .chain(images)
        .collect()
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
            .find(|it| it.name == plan.campaign)
            .map(|it| it.pipeline)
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
                let name = unmask::model_name(pins, &local)
                    .filter(|_| !drivers::of(setup.engine).starts_server());
                (
                    json!({"name": name}),
                    json!({"engine": "endpoint", "urls": [url], "api_key_env": machine.api_key_env, "context": setup.context}),
                )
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
        rerun.reach.extend(
            (pins.sandbox.spec.kind == sandbox::Kind::None)
                .then(|| "sandbox: none, so the model's commands run on this machine".to_owned()),
        );
        let suites: serde_json::Map<_, _> = plan
            .design
            .suites
            .iter()
            .map(|(name, suite)| (name.clone(), json!({"cohorts": suite.cohorts})))
            .collect();
        rerun.pipeline = pruned(json!({
            "title": format!("Reproduction of {}", plan.title.as_ref().unwrap_or(&plan.campaign)),
            "model": pruned(model),
            "serve": pruned(serve),
            "sampling": setup.sampling,
            "sandbox": sandbox::Typed(pins.sandbox.spec.clone()),
            "limits": super::harbor::rewrite::shared_limits(plan),
            "suites": suites,
            "corrections": plan.corrections.iter().map(|correction| &correction.name).collect::<Vec<_>>(),
        }));
        rerun.pipeline["warmup"] = json!(setup.warmup);
        Ok(rerun)
    }

    fn model(&mut self, pins: &Pins, machine: &Machine, local: &Pipeline) -> Result<Json> {
        let pin = &pins.model;
        let own_path = || {
            Some(locate(
                &self.home.root,
                local.model.as_ref()?.path.as_ref()?,
            ))
            .filter(|path| path.exists())
        };
        let mut model = match (
            &pin.hf,
            machine
                .model
                .as_ref()
                .map(std::path::absolute)
                .transpose()?
                .or_else(own_path),
        ) {
            (Some(repository), _) if machine.model.is_none() => {
                let files: Vec<_> = pin.files.keys().map(|name| globset::escape(name)).collect();
                json!({"hf": repository, "revision": pin.commit, "file": pin.file, "files": files})
            }
            _ if pin.files.is_empty() => json!({}),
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

    fn serve(&mut self, pins: &Pins, setup: &Setup, local: &Pipeline) -> Result<Json> {
        let own = local
            .serve
            .as_ref()
            .filter(|serve| serve.engine == setup.engine);
        let mut serve = json!({
            "engine": setup.engine,
            "command": pins.runtime.command,
            "context": setup.context,
            "slots": own.and_then(|serve| serve.slots),
            "args": setup.args,
            "env": setup.env,
            "operational_env": own.map(|serve| &serve.operational_env),
            "image": pins.runtime.image,
            "replicas": own.map(|serve| serve.operating().replicas.iter().map(|gpus| json!({"gpus": gpus})).collect::<Vec<_>>()),
            "slurm": own.and_then(|serve| serve.slurm.as_ref()),
            "files": setup.files.keys().collect::<Vec<_>>(),
        });
        self.files.extend(setup.files.clone());
        self.reach.extend(
            pins.runtime
                .command
                .iter()
                .map(|command| format!("serve.command runs {command}")),
        );
        self.reach.extend(
            pins.runtime
                .image
                .iter()
                .map(|image| format!("serve.image runs {image}, on this machine's network")),
        );
        self.reach.extend(
            setup
                .env
                .iter()
                .map(|(name, value)| format!("the server gets the variable {name}={value}")),
        );
        for name in own.iter().flat_map(|serve| &serve.operational_env) {
            self.reach
                .push(format!("the server gets your variable {name}"));
        }
        // Flags of `srun` can run programs on both machines.
        let slurm = own.and_then(|serve| serve.slurm.as_ref());
        self.reach
            .extend(slurm.map(|slurm| format!("serve.slurm runs {}", slurm.shown())));
        // A server's flags can write files, load code and reach other hosts.
        self.reach.extend(
            (!setup.args.is_empty())
                .then(|| format!("the server gets the arguments {}", setup.args.join(" "))),
        );
        if let Some(binary) = own
            .and_then(|serve| serve.binary.as_ref())
            .map(|binary| locate(&self.home.root, binary))
            .filter(|path| path.exists())
        {
            self.reach
                .push(format!("serve.binary runs {}", binary.display()));
            serve["binary"] = json!(binary);
        }
        if !drivers::of(setup.engine).starts_server() {
            let own = own.ok_or_else(|| {
                Error::bad_input("the campaign ran on a server of the author's")
                    .hint("name one of yours with --endpoint URL")
            })?;
            let key = own
                .api_key_env
                .as_ref()
                .map(|name| format!(", with the key in {name}"))
                .unwrap_or_default();
            self.reach.push(format!(
                "requests go to {}{key}, unless --endpoint names a server of yours",
                own.urls.join(", ")
            ));
            (serve["urls"], serve["api_key_env"]) = (json!(own.urls), json!(own.api_key_env));
        }
        Ok(serve)
    }

    fn write_yaml(path: &Path, value: &Json) -> Result<()> {
        write_file(path, false, yaml::to_string(value)?.as_bytes())
    }

    fn write_tree(&self, tree: Option<Digest>, path: &Path) -> Result<()> {
        tree.filter(|_| !path.exists()).map_or(Ok(()), |tree| {
            archive::unpack_as_kept(record::open_tree(self.folder, tree)?, path)
        })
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

    fn write_rules(&self, rules: &Path) -> Result<()> {
        for (id, task) in self.plan.design.tasks() {
            let folder = rules.join("suites").join(id);
            for (name, digest) in [
                (task.prompt_name(), Some(task.prompt)),
                ("system.md", task.system),
            ] {
                let read = |digest| {
                    self.folder
                        .read_checked(&record::path(digest, record::PROMPT_FILE), digest)
                };
                digest
                    .into_iter()
                    .try_for_each(|digest| write_file(&folder.join(name), false, &read(digest)?))?;
            }
            if let Some(harbor) = &task.harbor {
                write_file(
                    &folder.join("task.toml"),
                    false,
                    super::harbor::rewrite::task_toml(task, harbor)?.as_bytes(),
                )?;
                if let Some(verifier) = task
                    .grader
                    .verifier
                    .as_ref()
                    .filter(|it| it.reward != Default::default())
                {
                    let file = folder.with_file_name(super::harbor::suite::FILE);
                    Self::write_yaml(&file, &json!({"reward": verifier.reward}))?;
                }
                self.write_tree(harbor.image.files, &folder.join("environment"))?;
                self.write_grader(&task.grader, &folder, &folder)?;
                continue;
            }
            let mut mounts = serde_json::Map::new();
            for (number, (inside, mount)) in task.mounts.iter().enumerate() {
                let own = format!("mounts/{number}");
                self.write_tree(
                    mount.from.is_none().then_some(mount.content),
                    &folder.join(&own),
                )?;
                mounts.insert(
                    inside.clone(),
                    mount
                        .from
                        .as_ref()
                        .map_or(json!(own), |from| json!(locate(&self.home.root, from))),
                );
            }
            Self::write_yaml(
                &folder.join("task.yaml"),
                &json!({"limits": task.limits, "network": task.network, "mounts": mounts, "programs": task.programs, "gate": task.gate, "builds_on": task.builds_on}),
            )?;
            self.write_tree(task.input, &folder.join("input"))?;
            self.write_grader(&task.grader, &folder, folder.parent().unwrap_or(&folder))?;
        }
        for correction in &self.plan.corrections {
            let folder = rules.join("corrections").join(&correction.name);
            Self::write_yaml(
                &folder.join("correction.yaml"),
                &json!({"task": correction.task, "reason": correction.reason}),
            )?;
            self.write_grader(
                &correction.grader,
                &folder,
                &rules
                    .join("suites")
                    .join(correction.task.split('/').next().unwrap_or_default()),
            )?;
        }
        Ok(())
    }

    fn write_files(&self, root: &Path) -> Result<()> {
        let is_noted = |digest, name| {
            self.folder
                .ledger()
                .noted_digest(&record::path(digest, name))
                .is_some()
        };
        let is_safe = |path: &str| {
            files::stays_inside(path)
                && !path.starts_with('~')
                && !["pipelines", "benchmarks", "claims.yaml"]
                    .iter()
                    .any(|own| Path::new(path).starts_with(own))
        };
        // Trees come last, since only they can hold a link that a later file could be written through.
        for (path, digest) in self
            .files
            .iter()
            .filter(|(path, digest)| is_safe(path) && is_noted(*digest, record::OTHER_FILE))
        {
            write_file(
                &root.join(path),
                true,
                &self
                    .folder
                    .read_checked(&record::path(*digest, record::OTHER_FILE), *digest)?,
            )?;
        }
        self.write_rules(&root.join("rules"))?;
        let is_free = |path: &str| {
            is_safe(path)
                && !root
                    .join(path)
                    .ancestors()
                    .take_while(|step| *step != root)
                    .any(Path::is_symlink)
        };
        for (path, digest) in self
            .files
            .iter()
            .filter(|(path, digest)| is_free(path) && is_noted(*digest, record::TREE_FILE))
        {
            self.write_tree(Some(*digest), &root.join(path))?;
        }
        // What was too large to publish, and scripts that a command names, may be in the reader's clone.
        let words = self.pipeline["serve"]["command"]
            .as_str()
            .and_then(shlex::split)
            .unwrap_or_default();
        for path in self
            .files
            .iter()
            .map(|(path, _)| path.as_str())
            .chain(words.iter().map(|word| word.trim_start_matches("./")))
        {
            let (there, here) = (self.home.root.join(path), root.join(path));
            if is_free(path) && there.is_file() && !here.exists() {
                fs_err::create_dir_all(here.parent().unwrap_or(root))?;
                fs_err::os::unix::fs::symlink(there, here)?;
            }
        }
        Ok(())
    }

    /// Writes the project. One that an earlier `--rerun` of this plan left is kept, so that it can go on.
    pub fn write(&self, root: &Path) -> Result<()> {
        let (marker, origin) = (
            root.join("reproduces"),
            Digest::of_json(self.plan).to_string(),
        );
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

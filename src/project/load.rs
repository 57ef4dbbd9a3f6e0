//! Reads one pipeline, with its lock and its rules, into a plan that lacks only its pins.

use super::dataset::{self, Earlier, Loaded, Selection};
use super::matrix::Declaration;
use super::reader::Reader;
use super::root::Project;
use super::task::{how_to_add_one, task_names};
use super::{comparison, import, misnamed, steps, validate};
use crate::base::text::{self, suggest};
use crate::base::yaml::Document;
use crate::base::{Error, Result, files, privacy};
use crate::deploy::campaign::{Candidates, LocalCampaign};
use crate::engine::Folder;
use crate::engine::format::Format;
use crate::plan::dataset::ItemCorrection;
use crate::plan::lock::{Lock, LockFile};
use crate::plan::paths::locate;
use crate::plan::pins::Files;
use crate::plan::pipeline::{Pipeline, Serve, SuiteChoice};
use crate::plan::rules::Snapshots;
use crate::plan::speed::{Layout, Topology};
use crate::plan::{self, Correction, Design, Plan, Probe, Setup, Suite, Task, record};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Campaign {
    pub pipeline: Pipeline,
    pub unpinned_plan: Plan,
    pub snapshots: Snapshots,
    pub lock: Arc<LockFile>,
    pub prepare_inputs: Files,
    pub tables: comparison::Tables,
}

struct Loader<'a> {
    document: &'a Document,
    pipeline: &'a Pipeline,
    lock: Lock,
    reader: Reader<'a>,
    /// Read only for a campaign with data sets.
    earlier: Option<Earlier>,
    datasets: BTreeMap<String, Loaded>,
}

#[derive(Default)]
struct Corrections {
    of_tasks: Vec<Arc<Correction>>,
    of_items: Vec<Arc<ItemCorrection>>,
}

/// The folder of a campaign that has a plan, with that plan. Whatever is wrong with it is reported
/// when the folder is built.
fn earlier_build(project: &Project, campaign: &str) -> Option<Earlier> {
    let path = project.root.join("benchmarks").join(campaign);
    let folder = Folder::open(path, project.store.clone()).ok()?;
    let latest = record::latest(&folder.ledger()).ok()??;
    let plan = record::read_plan(&folder, latest).ok()?;
    Some((folder, plan))
}

impl Campaign {
    /// The campaign on this machine, and each of its candidates. An imported one has none.
    pub fn candidates(
        &self,
        project: &Project,
        folder: &Arc<Folder>,
        is_frozen: bool,
    ) -> Option<Candidates> {
        let pipeline = &self.pipeline;
        let design = &self.unpinned_plan.design;
        let serve = pipeline.serve.clone()?;
        let setup = design.setup.clone()?;
        let candidate_serves: Vec<_> = pipeline
            .topology
            .iter()
            .flat_map(|topology| &topology.candidates)
            .map(|(name, candidate)| (name, candidate.over(&serve)))
            .collect();
        let takes_gpus = candidate_serves
            .iter()
            .map(|(_, serve)| serve)
            .chain([&serve])
            .any(|serve| serve.names_gpus() || serve.power_limit_w.is_some());

        let base = LocalCampaign {
            root: project.root.clone(),
            folder: folder.clone(),
            lock: self.lock.clone(),
            is_frozen,
            model: pipeline.model.clone().unwrap_or_default(),
            serve,
            sandbox: pipeline.sandbox.0.clone(),
            setup,
            sets_seed: pipeline.sampling.seed.is_some(),
            production: pipeline.production.clone(),
            needs_lease: takes_gpus || pipeline.production.is_some(),
        };

        let mut candidates = BTreeMap::new();
        for (name, serve) in candidate_serves {
            let layout = design.topology.as_ref()?.candidates.get(name)?;
            let candidate = LocalCampaign {
                serve,
                setup: layout.setup.clone(),
                ..base.clone()
            };
            candidates.insert(name.clone(), Arc::new(candidate));
        }
        Some(Candidates {
            base: Arc::new(base),
            candidates,
            select: None,
        })
    }

    pub fn load(project: &Project, declaration: Declaration) -> Result<Self> {
        let Declaration {
            name,
            path,
            document,
            mut pipeline,
        } = declaration;
        let shown = project.shown(&path);
        if !plan::is_name(&name) || name == "scorecards" {
            return Err(
                Error::bad_input(format!("{shown}: a campaign cannot be called `{name}`"))
                    .hint(format!("rename the file; {}", plan::NAME_RULE)),
            );
        }

        privacy::register_project(&project.root);
        validate::pipeline(&document, &mut pipeline)?;

        let lock_path = path.with_file_name(format!("{name}.lock"));
        let lock_file = Arc::new(LockFile::open(
            lock_path.clone(),
            project.shown(&lock_path),
        )?);
        let lock = lock_file.contents().clone();
        let mut loader = Loader {
            document: &document,
            pipeline: &pipeline,
            reader: Reader::new(project, lock.files.clone()),
            lock,
            earlier: None,
            datasets: BTreeMap::new(),
        };
        if !project.repins_data {
            loader.reader.data = loader.lock.data.clone();
        }
        loader.read_datasets(&name)?;

        let mut compare = None;
        let mut tables = None;
        if let Some(terms) = &pipeline.compare {
            let (declared, imported) = comparison::read(&mut loader.reader, &document, terms)?;
            compare = Some(declared);
            tables = imported;
        }
        let design = Design {
            compare,
            ..loader.design()?
        };
        let corrections = loader.corrections(&design)?;

        let recipe = match &pipeline.model {
            Some(model) if pipeline.import.is_none() => model.prepare.as_ref(),
            _ => None,
        };
        let prepare_inputs = loader.files(
            &["model", "prepare", "inputs"],
            recipe.map_or(&[], |recipe| &recipe.inputs),
        )?;
        let notes = loader.notes()?;
        let steps = steps::read(&mut loader.reader, &document, &name, &pipeline.steps)?;

        let Reader {
            snapshots,
            named_files,
            data,
            ..
        } = loader.reader;
        let mut lock = lock_file.contents();
        lock.files = named_files;
        lock.data.extend(data);
        if recipe.is_none() {
            lock.prepared = None;
        }
        drop(lock);
        if project.repins_data {
            lock_file.save()?;
        }

        let datasets = loader.datasets.into_iter();
        let unpinned_plan = Plan {
            format: if design.datasets.is_empty() {
                Format::FIRST
            } else {
                Format::SECOND
            },
            origins: datasets
                .map(|(name, loaded)| (name, loaded.origin))
                .collect(),
            campaign: name,
            title: pipeline.title.clone(),
            design,
            corrections: corrections.of_tasks,
            item_corrections: corrections.of_items,
            notes,
            claims: Vec::new(),
            steps,
        };
        Ok(Self {
            pipeline,
            unpinned_plan,
            snapshots,
            lock: lock_file,
            prepare_inputs,
            tables,
        })
    }
}

fn notes_of(project: &Project, typed: &str) -> Result<String> {
    let is_path = !typed.trim().contains('\n')
        && [".md", ".markdown", ".txt"]
            .iter()
            .any(|ending| typed.ends_with(ending));
    let notes = if is_path {
        text::read(&locate(&project.root, typed), typed)?
    } else {
        typed.to_owned()
    };
    Ok(format!("{}\n", notes.trim_end()))
}

/// The first task that can never run for want of the task that it builds on, and that task.
fn first_without_base(suite: &Suite) -> Option<(&str, &str)> {
    let runnable: HashSet<_> = suite
        .tasks_in_order()
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    for (name, task) in &suite.tasks {
        if let Some(base) = &task.builds_on
            && !runnable.contains(name)
        {
            return Some((name, &base.task));
        }
    }
    None
}

impl Loader<'_> {
    fn notes(&self) -> Result<Option<String>> {
        let Some(typed) = &self.pipeline.notes else {
            return Ok(None);
        };
        let notes = notes_of(self.reader.project, typed).map_err(|error| {
            self.document
                .error_at(&["notes"], error)
                .hint("give a Markdown file's path from the project's root, or the text itself")
        })?;
        Ok(Some(notes))
    }

    fn design(&mut self) -> Result<Design> {
        let pipeline = self.pipeline;
        let added_policy = pipeline
            .exclusion_policy
            .as_ref()
            .map(|policy| format!(" {}", policy.trim()))
            .unwrap_or_default();
        let model_name = pipeline
            .model
            .as_ref()
            .and_then(|model| model.name.clone().or(model.hf.clone()));
        let operating = if pipeline.bench.is_some() && pipeline.topology.is_none() {
            pipeline.serve.as_ref().map(Serve::operating)
        } else {
            None
        };

        let design = Design {
            question: pipeline
                .question
                .as_ref()
                .map(|question| question.trim().to_owned()),
            exclusion_policy: format!("{}{added_policy}", plan::EXCLUSION_POLICY),
            pins: None,
            compare: None,
            operating,
            bench: pipeline.bench.clone(),
            topology: self.topology()?,
            setup: pipeline
                .serve
                .as_ref()
                .map(|serve| self.setup(serve))
                .transpose()?,
            suites: self.suites()?,
            datasets: self
                .datasets
                .iter()
                .map(|(name, loaded)| (name.clone(), loaded.dataset.clone()))
                .collect(),
            import: pipeline
                .import
                .as_ref()
                .map(|typed| import::read(&mut self.reader, self.document, typed, model_name))
                .transpose()?,
        };

        let cells = design.cell_count();
        if cells > plan::MAX_CELLS {
            let message = format!("{cells} cells are over the limit of {}", plan::MAX_CELLS);
            return Err(self
                .document
                .error_at(&["suites"], message)
                .hint("lower `n`, or set a data set's `limit`"));
        }
        Ok(design)
    }

    fn topology(&mut self) -> Result<Option<Topology>> {
        let pipeline = self.pipeline;
        let (Some(topology), Some(base)) = (&pipeline.topology, &pipeline.serve) else {
            return Ok(None);
        };

        let mut candidates = BTreeMap::new();
        for (name, candidate) in &topology.candidates {
            let serve = candidate.over(base);
            let layout = Layout {
                setup: self.setup(&serve)?,
                operating: serve.operating(),
            };
            candidates.insert(name.clone(), layout);
        }
        Ok(Some(Topology {
            rule: topology.rule,
            candidates,
        }))
    }

    fn files(&mut self, place: &[&str], paths: &[String]) -> Result<Files> {
        let mut files = Files::new();
        for (index, typed) in paths.iter().enumerate() {
            let name = self.reader.published_name(typed.trim_start_matches("./"));
            let digest = self.reader.named_and_published(&name).map_err(|error| {
                self.document
                    .error_at(&[place, &[&index.to_string()]].concat(), error)
                    .hint("relative paths start at the project's root")
            })?;
            files.insert(name, digest);
        }
        Ok(files)
    }

    fn setup(&mut self, serve: &Serve) -> Result<Arc<Setup>> {
        let mut sampling = self.pipeline.sampling.clone();
        sampling.seed.get_or_insert(self.lock.defaults.seed);
        let has_tasks = self.datasets.len() < self.pipeline.suites.len();
        let usual_probes = if has_tasks {
            vec![Probe::Chat, Probe::Tools]
        } else {
            vec![Probe::Chat]
        };

        let mut files = self.files(&["serve", "files"], &serve.files)?;
        let modelfile = self.files(&["serve", "modelfile"], serve.modelfile.as_slice())?;
        files.extend(modelfile.clone());
        Ok(Arc::new(Setup {
            protocol: self.lock.protocol,
            engine: serve.engine,
            args: serve.args.clone(),
            env: serve.env.clone(),
            context: serve.context,
            files,
            modelfile: modelfile.into_keys().next(),
            sampling,
            warmup: self.pipeline.warmup.clone().unwrap_or(usual_probes),
            as_typed: Default::default(),
        }))
    }

    fn folder_of(&self, suite: &str) -> Result<PathBuf> {
        let project = self.reader.project;
        let folder = if plan::is_name(suite) {
            project.suite(suite)?
        } else {
            None
        };
        let folder = folder.ok_or_else(|| {
            self.document
                .error_at(&["suites", suite], format_args!("unknown suite `{suite}`"))
                .hint(project.unknown_suite_hint(suite))
        })?;
        misnamed::check_names(project, &folder, &misnamed::SUITE)?;
        Ok(folder)
    }

    fn read_datasets(&mut self, campaign: &str) -> Result<()> {
        let document = self.document;
        for (name, choice) in &self.pipeline.suites {
            let folder = self.folder_of(name)?;
            let is_dataset = dataset::is_dataset(&folder);
            validate::suite_choice(document, name, choice, is_dataset)?;
            if !is_dataset {
                continue;
            }
            if self.datasets.is_empty() {
                self.earlier = earlier_build(self.reader.project, campaign);
            }

            let place = ["suites", name];
            let seed = choice.seed.or(self.pipeline.sampling.seed);
            let selection = Selection {
                ids: choice.tasks.as_deref(),
                groups: choice.groups.as_deref(),
                limit: choice.limit.map(|limit| limit as usize),
                seed: seed.unwrap_or(self.lock.defaults.seed),
                cohorts: validate::cohorts(document, &place, choice.n, &choice.cohorts)?,
                limits: self
                    .lock
                    .defaults
                    .limits
                    .overridden_by(&self.pipeline.limits),
            };
            let loaded = self
                .reader
                .dataset(&folder, selection, self.earlier.as_ref())?;
            if loaded.dataset.items == 0 {
                let error = document.error_at(&place, "there are no items to ask");
                return Err(error.hint("name some in `tasks` or `groups`, or leave those out"));
            }
            self.datasets.insert(name.clone(), loaded);
        }
        Ok(())
    }

    /// Those of tasks.
    fn suites(&mut self) -> Result<BTreeMap<String, Suite>> {
        let mut suites = BTreeMap::new();
        for (name, choice) in &self.pipeline.suites {
            if !self.datasets.contains_key(name) {
                suites.insert(name.clone(), self.suite(name, choice)?);
            }
        }
        Ok(suites)
    }

    fn suite(&mut self, name: &str, choice: &SuiteChoice) -> Result<Suite> {
        let document = self.document;
        let place = ["suites", name];
        let cohorts = validate::cohorts(document, &place, choice.n, &choice.cohorts)?;
        let folder = self.folder_of(name)?;
        let tasks = self.tasks(name, &folder, choice)?;
        let suite = Suite { cohorts, tasks };
        if let Some((name, base)) = first_without_base(&suite) {
            let message = format!(
                "{name} builds on `{base}`, which is not among the tasks that can run before it"
            );
            let error = document.error_at(&place, message);
            return Err(error.hint("add that task, or mend `builds_on` in task.yaml"));
        }
        if suite.tasks.is_empty() {
            let error = document.error_at(&place, "there are no tasks to run");
            return Err(error.hint(how_to_add_one(name)));
        }
        Ok(suite)
    }

    /// The tasks that the pipeline chooses from a suite's folder, or all of them.
    fn tasks(
        &mut self,
        suite: &str,
        folder: &Path,
        choice: &SuiteChoice,
    ) -> Result<BTreeMap<String, Arc<Task>>> {
        let known = task_names(folder)?;
        let known_set: HashSet<_> = known.iter().collect();
        let limits = self
            .lock
            .defaults
            .limits
            .overridden_by(&self.pipeline.limits);

        let mut tasks = BTreeMap::new();
        for task in choice.tasks.as_ref().unwrap_or(&known) {
            if !known_set.contains(task) {
                let error = self.document.error_at(
                    &["suites", suite, "tasks"],
                    format_args!("the suite has no task `{task}`"),
                );
                return Err(error.hint(suggest(task, known.iter().map(String::as_str))));
            }
            if !plan::is_name(task) {
                return Err(Error::bad_input(format!(
                    "{}: {}",
                    self.reader.project.shown(&folder.join(task)),
                    plan::NAME_RULE
                ))
                .hint("rename the folder"));
            }
            tasks.insert(task.clone(), self.reader.task(&folder.join(task), &limits)?);
        }
        Ok(tasks)
    }

    fn corrections(&mut self, design: &Design) -> Result<Corrections> {
        let home = self.reader.project.root.join("rules/corrections");
        let names = &self.pipeline.corrections;
        let mut listed = HashSet::new();
        let mut corrections = Corrections::default();
        for (index, name) in names.iter().enumerate() {
            let error = |message: String| {
                self.document
                    .error_at(&["corrections", &index.to_string()], message)
            };
            if !plan::is_name(name) || !home.join(name).is_dir() {
                let known: Vec<_> = files::visible_entries(&home)?
                    .iter()
                    .map(|path| files::name_of(path))
                    .collect();
                return Err(error(format!("there is no rules/corrections/{name}/"))
                    .hint(suggest(name, known.iter().map(String::as_str))));
            }
            if !listed.insert(name) {
                return Err(error(format!("`{name}` is listed twice")).hint("keep one"));
            }

            let folder = home.join(name);
            let not_run = |task: &str| {
                error(format!(
                    "`{name}` corrects {task}, which this campaign does not run"
                ))
                .hint("remove it from the list")
            };
            if let Some(suite) = self.reader.corrected_dataset(&folder)? {
                let loaded = self.datasets.get(&suite).ok_or_else(|| not_run(&suite))?;
                let correction =
                    self.reader
                        .item_correction(&folder, loaded, self.earlier.as_ref())?;
                corrections.of_items.push(correction.into());
                continue;
            }

            let (correction, _) = self.reader.correction(&folder)?;
            if design.task(&correction.task).is_none() {
                return Err(not_run(&correction.task));
            }
            corrections.of_tasks.push(correction);
        }
        Ok(corrections)
    }
}

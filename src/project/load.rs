//! Reads one pipeline, with its lock and its rules, into a plan that lacks only its pins.

use super::matrix::Declaration;
use super::root::Project;
use super::task::{Reader, task_names};
use super::{comparison, validate};
use crate::base::text::{self, suggest};
use crate::base::yaml::Document;
use crate::base::{Error, Result, files, privacy};
use crate::deploy::campaign::{Candidates, LocalCampaign};
use crate::engine::Folder;
use crate::engine::format::Format;
use crate::plan::lock::{Lock, LockFile};
use crate::plan::paths::locate;
use crate::plan::pins::Files;
use crate::plan::pipeline::{Pipeline, Serve, SuiteChoice};
use crate::plan::rules::Snapshots;
use crate::plan::speed::{Layout, Topology};
use crate::plan::{self, Correction, Design, Plan, Probe, Setup, Suite};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Campaign {
    pub pipeline: Pipeline,
    pub draft: Plan,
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
}

impl Campaign {
    /// The campaign on this machine, and each of its candidates. An imported one has none.
    pub fn sites(
        &self,
        project: &Project,
        folder: &Arc<Folder>,
        is_frozen: bool,
    ) -> Option<Candidates> {
        let (pipeline, design) = (&self.pipeline, &self.draft.design);
        let (serve, setup) = pipeline.serve.clone().zip(design.setup.clone())?;
        let candidates: Vec<_> = pipeline
            .topology
            .iter()
            .flat_map(|topology| &topology.candidates)
            .map(|(name, candidate)| (name, candidate.over(&serve)))
            .collect();
        let takes_gpus = candidates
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
            production: pipeline.production.clone(),
            needs_lease: takes_gpus || pipeline.production.is_some(),
        };
        let site_of = |(name, serve): (&String, Serve)| {
            Some((
                name.clone(),
                Arc::new(LocalCampaign {
                    serve,
                    setup: design
                        .topology
                        .as_ref()?
                        .candidates
                        .get(name)?
                        .setup
                        .clone(),
                    ..base.clone()
                }),
            ))
        };
        let candidates = candidates.into_iter().map(site_of).collect::<Option<_>>()?;
        Some(Candidates {
            base: Arc::new(base),
            candidates,
            select: None,
        })
    }

    pub fn load(
        project: &Project,
        Declaration {
            name,
            path,
            document,
            mut pipeline,
        }: Declaration,
    ) -> Result<Self> {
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
        };

        let compared = pipeline
            .compare
            .as_ref()
            .map(|terms| comparison::read(&mut loader.reader, &document, terms));
        let (compare, tables) = compared.transpose()?.unzip();
        let design = Design {
            compare,
            ..loader.design()?
        };
        let corrections = loader.corrections(&design)?;
        let recipe = pipeline
            .model
            .as_ref()
            .and_then(|model| model.prepare.as_ref())
            .filter(|_| pipeline.import.is_none());
        let prepare_inputs = loader.files(
            &["model", "prepare", "inputs"],
            recipe.map_or(&[], |recipe| &recipe.inputs),
        )?;
        let notes = pipeline
            .notes
            .as_ref()
            .map(|notes| notes_of(project, notes))
            .transpose()
            .map_err(|error| {
                document
                    .error_at(&["notes"], error)
                    .hint("give a Markdown file's path from the project's root, or the text itself")
            })?;
        let steps = super::steps::read(&mut loader.reader, &document, &name, &pipeline.steps)?;
        let Reader {
            snapshots,
            named_files,
            ..
        } = loader.reader;
        let mut lock = lock_file.contents();
        lock.files = named_files;
        lock.prepared.take_if(|_| recipe.is_none());
        drop(lock);
        let draft = Plan {
            format: Format::FIRST,
            campaign: name,
            title: pipeline.title.clone(),
            design,
            corrections,
            notes,
            claims: Vec::new(),
            steps,
        };
        Ok(Self {
            pipeline,
            draft,
            snapshots,
            lock: lock_file,
            prepare_inputs,
            tables: tables.flatten(),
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

impl Loader<'_> {
    fn design(&mut self) -> Result<Design> {
        let pipeline = self.pipeline;
        let own_policy = pipeline
            .exclusion_policy
            .as_ref()
            .map(|policy| format!(" {}", policy.trim()))
            .unwrap_or_default();
        let model_name = pipeline
            .model
            .as_ref()
            .and_then(|model| model.name.clone().or(model.hf.clone()));
        let design = Design {
            question: pipeline
                .question
                .as_ref()
                .map(|question| question.trim().to_owned()),
            exclusion_policy: format!("{}{own_policy}", plan::EXCLUSION_POLICY),
            pins: None,
            compare: None,
            operating: pipeline
                .serve
                .as_ref()
                .filter(|_| pipeline.bench.is_some() && pipeline.topology.is_none())
                .map(Serve::operating),
            bench: pipeline.bench.clone(),
            topology: self.topology()?,
            setup: pipeline
                .serve
                .as_ref()
                .map(|serve| self.setup(serve))
                .transpose()?,
            suites: pipeline
                .suites
                .iter()
                .map(|(name, choice)| Ok((name.clone(), self.suite(name, choice)?)))
                .collect::<Result<_>>()?,
            import: pipeline
                .import
                .as_ref()
                .map(|import| {
                    super::import::read(&mut self.reader, self.document, import, model_name)
                })
                .transpose()?,
        };
        match design.cell_count() {
            cells if cells > plan::MAX_CELLS => Err(self
                .document
                .error_at(
                    &["suites"],
                    format_args!("{cells} cells are over the limit of {}", plan::MAX_CELLS),
                )
                .hint("lower `n`")),
            _ => Ok(design),
        }
    }

    fn topology(&mut self) -> Result<Option<Topology>> {
        let Some((topology, base)) = self
            .pipeline
            .topology
            .as_ref()
            .zip(self.pipeline.serve.as_ref())
        else {
            return Ok(None);
        };
        let mut candidates = BTreeMap::new();
        for (name, serve) in topology
            .candidates
            .iter()
            .map(|(name, candidate)| (name, candidate.over(base)))
        {
            candidates.insert(
                name.clone(),
                Layout {
                    setup: self.setup(&serve)?,
                    operating: serve.operating(),
                },
            );
        }
        Ok(Some(Topology {
            rule: topology.rule,
            candidates,
        }))
    }

    fn files(&mut self, place: &[&str], paths: &[String]) -> Result<Files> {
        let digest_of = |(index, typed): (usize, &String)| {
            let typed = &self.reader.published_name(typed.trim_start_matches("./"));
            let digest = self.reader.named_and_published(typed).map_err(|error| {
                self.document
                    .error_at(&[place, &[&index.to_string()]].concat(), error)
                    .hint("relative paths start at the project's root")
            });
            Ok((typed.to_owned(), digest?))
        };
        paths.iter().enumerate().map(digest_of).collect()
    }

    fn setup(&mut self, serve: &Serve) -> Result<Arc<Setup>> {
        let mut sampling = self.pipeline.sampling.clone();
        sampling.seed.get_or_insert(self.lock.defaults.seed);
        Ok(Arc::new(Setup {
            protocol: self.lock.protocol,
            engine: serve.engine,
            args: serve.args.clone(),
            env: serve.env.clone(),
            context: serve.context,
            files: self.files(&["serve", "files"], &serve.files)?,
            sampling,
            warmup: self
                .pipeline
                .warmup
                .clone()
                .unwrap_or(vec![Probe::Chat, Probe::Tools]),
            as_typed: Default::default(),
        }))
    }

    fn suite(&mut self, name: &str, choice: &SuiteChoice) -> Result<Suite> {
        let (project, document, place) = (self.reader.project, self.document, ["suites", name]);
        let cohorts = validate::cohorts(document, &place, choice.n, &choice.cohorts)?;
        let folder = if plan::is_name(name) {
            project.suite(name)?
        } else {
            None
        };
        let folder = folder.ok_or_else(|| {
            document
                .error_at(&place, format_args!("unknown suite `{name}`"))
                .hint(project.unknown_suite_hint(name))
        })?;
        super::slips::check_names(project, &folder, &super::slips::SUITE)?;
        let known = task_names(&folder)?;
        let limits = self
            .lock
            .defaults
            .limits
            .overridden_by(&self.pipeline.limits);
        let mut tasks = BTreeMap::new();
        for task in choice.tasks.as_ref().unwrap_or(&known) {
            if !known.contains(task) {
                let error = document.error_at(
                    &["suites", name, "tasks"],
                    format_args!("the suite has no task `{task}`"),
                );
                return Err(error.hint(suggest(task, known.iter().map(String::as_str))));
            }
            if !plan::is_name(task) {
                return Err(Error::bad_input(format!(
                    "{}: {}",
                    project.shown(&folder.join(task)),
                    plan::NAME_RULE
                ))
                .hint("rename the folder"));
            }
            tasks.insert(task.clone(), self.reader.task(&folder.join(task), &limits)?);
        }
        let suite = Suite { cohorts, tasks };
        let ordered = suite.tasks_in_order();
        if let Some((name, base)) = suite
            .tasks
            .iter()
            .filter(|(name, _)| !ordered.iter().any(|(placed, _)| placed == name))
            .find_map(|(name, task)| Some((name, task.builds_on.as_ref()?)))
        {
            let error = document.error_at(
                &place,
                format_args!(
                    "{name} builds on `{}`, which is not among the tasks that can run before it",
                    base.task
                ),
            );
            return Err(error.hint("add that task, or mend `builds_on` in task.yaml"));
        }
        match suite.tasks.is_empty() {
            true => Err(document.error_at(&place, "there are no tasks to run").hint(format!(
                "a task is a folder in rules/suites/{name}/ with prompt.md and grade.yaml, or with Harbor's task.toml"
            ))),
            false => Ok(suite),
        }
    }

    fn corrections(&mut self, design: &Design) -> Result<Vec<Arc<Correction>>> {
        let (home, names) = (
            self.reader.project.root.join("rules/corrections"),
            &self.pipeline.corrections,
        );
        let mut corrections = Vec::new();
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
            if names[..index].contains(name) {
                return Err(error(format!("`{name}` is listed twice")).hint("keep one"));
            }
            let (correction, _) = self.reader.correction(&home.join(name))?;
            if design.task(&correction.task).is_none() {
                return Err(error(format!(
                    "`{name}` corrects {}, which this campaign does not run",
                    correction.task
                ))
                .hint("remove it from the list"));
            }
            corrections.push(correction);
        }
        Ok(corrections)
    }
}

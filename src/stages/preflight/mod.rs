//! Finds what would stop a measurement (a bad pin, a missing binary, a broken sandbox) before
//! anything on the machine is touched.

mod commands;
mod endpoint;
mod production;
mod variables;

use super::pin::PinNodes;
use super::prepare;
use crate::base::{Context, Error, Result, blocking};
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::{running, runtime, weights};
use crate::engine::evidence::no_content;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Job, Value, Work};
use crate::machine::gpu::{self, Gpu};
use crate::plan::Plan;
use crate::plan::paths::{confirm_content, confirm_mounts};
use crate::plan::pins::Pins;
use crate::sandbox::{self, Access};
use crate::serve::launch::Engine;
use crate::workloads::cells::harbor;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("preflight", 1, Kind::Derive);

/// What was found, and found to match the pins.
pub struct PreflightResult {
    pub plan: Arc<Plan>,
    pub pins: Pins,
    pub weights: Option<PathBuf>,
    /// The executable or image.
    pub program: Option<String>,
    /// Those whose power limits must be as they were, afterwards.
    pub gpus: Vec<Gpu>,
    /// The versions of the programs that tasks declare.
    pub programs: BTreeMap<String, String>,
    /// Those that the server inherits because its command names them.
    pub variables: Vec<String>,
}

pub struct Preflight {
    pub site: Arc<LocalCampaign>,
    pub candidates: Vec<Arc<LocalCampaign>>,
    /// The published plan has masked settings, which cannot be run.
    pub draft: Arc<Plan>,
    pub pins: PinNodes,
}

fn checked_gpus(site: &LocalCampaign) -> Result<Vec<Gpu>> {
    let gpus = running::distinct(&running::gpus_of(site)?);
    if let Some(why) = gpu::absence().filter(|_| site.serve.names_gpus()) {
        crate::base::console::warn(format_args!(
            "`replicas` names GPUs, and none can be seen, so they are neither checked nor sampled ({why})"
        ));
    }
    let Some(watts) = site.serve.power_limit_w else {
        return Ok(gpus);
    };
    if gpus.is_empty() {
        let error = Error::failed(format!(
            "serve.power_limit_w cannot be held: there is no GPU ({})",
            gpu::absence().unwrap_or("NVML lists none")
        ));
        return Err(error.hint("remove it, or install NVIDIA's driver"));
    }
    gpus.iter()
        .try_for_each(|gpu| gpu.check_power_limit(watts))
        .map(|()| gpus)
}

/// Checks this machine.
pub async fn check(
    site: &Arc<LocalCampaign>,
    candidates: &[Arc<LocalCampaign>],
    plan: Arc<Plan>,
) -> Result<PreflightResult> {
    Checks { site, candidates }.check(plan).await
}

struct Checks<'a> {
    site: &'a Arc<LocalCampaign>,
    candidates: &'a [Arc<LocalCampaign>],
}

impl Checks<'_> {
    /// A candidate that this machine cannot serve is only rejected, by its trial, so long as another can be served.
    fn gpus(&self) -> Result<Vec<Gpu>> {
        if self.candidates.is_empty() {
            return checked_gpus(self.site);
        }
        let checked: Vec<_> = self
            .candidates
            .iter()
            .map(|site| checked_gpus(site))
            .collect();
        if checked.iter().all(Result::is_err) {
            return checked[0].clone().context("no candidate can be served");
        }
        Ok(checked.into_iter().flatten().flatten().collect())
    }

    async fn programs(
        &self,
        plan: &Plan,
        spec: &sandbox::Spec,
    ) -> Result<BTreeMap<String, String>> {
        // Harbor tasks bring their own sandbox.
        if plan.steps.is_empty()
            && plan.design.tasks().all(|(_, task)| task.harbor.is_some())
            && plan.design.cell_count() > 0
        {
            return Ok(BTreeMap::new());
        }
        let declared: BTreeSet<_> = plan
            .design
            .tasks()
            .flat_map(|(_, task)| task.programs.clone())
            .collect();
        let access = Access {
            hidden: vec![self.site.root.clone()],
            ..Access::default()
        };
        let found = sandbox::try_out(
            spec,
            access,
            &Vec::from_iter(declared),
            &self.site.folder.store.temp_folder(),
        )
        .await?;
        let present = |(program, version): (String, Option<String>)| {
            let task = plan
                .design
                .tasks()
                .find(|(_, task)| task.programs.contains(&program))
                .map(|(id, _)| id)
                .unwrap_or_default();
            let missing = Error::failed(format!(
                "{task} needs the program `{program}`, and the sandbox lacks it"
            ));
            Ok((
                program,
                version.ok_or(missing.hint(if spec.container.is_some() {
                    "add it to the image"
                } else {
                    "install it under /usr, which is all that the sandbox sees of this machine"
                }))?,
            ))
        };
        found.into_iter().map(present).collect()
    }

    async fn check(&self, plan: Arc<Plan>) -> Result<PreflightResult> {
        let site = self.site.clone();
        let pins = plan
            .design
            .pins
            .clone()
            .ok_or_else(|| Error::failed("the plan has no pins"))?;
        site.api_key()?;
        if self
            .candidates
            .iter()
            .chain([self.site])
            .any(|site| site.serve.slurm.is_some())
        {
            crate::cluster::confirm_commands()?;
        }
        let spec = pins.sandbox.spec.clone();
        blocking(move || {
            spec.container
                .iter()
                .try_for_each(|its| crate::base::container::obtain(spec.kind.name(), &its.image))
        })
        .await?;
        let programs = self.programs(&plan, &pins.sandbox.spec).await?;
        harbor::preflight(&site, &plan).await?;
        let (runtime, gpus) = (pins.runtime.clone(), self.gpus()?);
        let checked = plan.clone();
        let program = blocking(move || {
            let stats = &site.folder.store.stats;
            site.setup
                .files
                .iter()
                .try_for_each(|(path, digest)| confirm_content(&site.root, path, *digest, stats))?;
            checked
                .design
                .tasks()
                .try_for_each(|(_, task)| confirm_mounts(task, &site.root, stats))?;
            runtime::obtain(&site, &runtime)
        })
        .await?;
        let (found, files) = match &pins.prepared {
            Some(prepared) => (
                Some(prepare::obtain(self.site, &pins.model, prepared).await?),
                &prepared.files,
            ),
            None => (
                weights::obtain(self.site, &pins.model).await?,
                &pins.model.files,
            ),
        };
        let weights = if pins.runtime.engine == Engine::LlamaCpp {
            found
                .map(|path| weights::gguf_in(path, files))
                .transpose()?
        } else {
            found
        };
        Ok(PreflightResult {
            plan,
            pins,
            weights,
            program,
            gpus,
            programs,
            variables: Vec::new(),
        })
    }
}

#[async_trait::async_trait]
impl Work for Preflight {
    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let mut plan = Plan::clone(&self.draft);
        let mut pins = self.pins.resolve(&job.values)?;
        pins.model = job
            .unless_interrupted(endpoint::unmasked(&self.site, pins.model))
            .await?;
        plan.design.pins = Some(pins);

        let ready = job
            .unless_interrupted(check(&self.site, &self.candidates, plan.into()))
            .await?;
        let ready = Arc::new(PreflightResult {
            variables: variables::confirm(&self.site)?,
            ..ready
        });

        let ways = if self.candidates.is_empty() {
            std::slice::from_ref(&self.site)
        } else {
            &self.candidates
        };
        job.unless_interrupted(production::confirm(&self.site, ways, &ready))
            .await?;
        Ok(no_content().with_detail(ready))
    }
}

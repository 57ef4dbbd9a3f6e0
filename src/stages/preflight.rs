//! Finds what would stop a measurement (a bad pin, a missing binary, a broken sandbox) before
//! anything on the machine is touched.

use super::{Site, access_of, confirm_content, first_difference, prepare, runtime, stage, weights};
use crate::base::{Error, Result, blocking};
use crate::engine::evidence::no_content;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Job, NodeId, Value, Work};
use crate::plan::Plan;
use crate::plan::pins::Pins;
use crate::sandbox::{self, Access};
use crate::serve::launch::Engine;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub const STAGE: Stage = stage("preflight", 1, Kind::Derive);

/// What was found, and found to match the pins.
pub struct Ready {
    pub pins: Pins,
    pub weights: Option<PathBuf>,
    pub executable: Option<PathBuf>,
    /// The versions of the programs that tasks declare.
    pub programs: BTreeMap<String, String>,
}

pub struct Preflight {
    pub site: Arc<Site>,
    pub plan: NodeId,
}

impl Preflight {
    async fn programs(&self, plan: &Plan) -> Result<BTreeMap<String, String>> {
        let declared: BTreeSet<_> = plan.design.tasks().flat_map(|(_, task)| task.programs.clone()).collect();
        let access = Access { hidden: vec![self.site.root.clone()], ..Access::default() };
        let found = sandbox::try_out(
            self.site.sandbox,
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
            let missing = Error::failed(format!("{task} needs the program `{program}`, and the sandbox lacks it"));
            Ok((
                program,
                version
                    .ok_or(missing.hint("install it under /usr, which is all that the sandbox sees of this machine"))?,
            ))
        };
        found.into_iter().map(present).collect()
    }

    async fn check(&self, plan: Arc<Plan>) -> Result<Ready> {
        let site = self.site.clone();
        let pins = plan.design.pins.clone().ok_or_else(|| Error::failed("the plan has no pins"))?;
        site.api_key()?;
        let programs = self.programs(&plan).await?;
        let runtime = pins.runtime.clone();
        let executable = blocking(move || {
            let stats = &site.folder.store.stats;
            site.setup.files.iter().try_for_each(|(path, digest)| confirm_content(&site.root, path, *digest, stats))?;
            plan.design.tasks().try_for_each(|(_, task)| access_of(task, &site.root, stats).map(drop))?;
            if runtime.engine != Engine::LlamaCpp {
                return Ok(None);
            }
            match first_difference(&runtime.files, &runtime::files_of(&site)?) {
                Some(how) => Err(site.differs_from_pin("runtime", how)),
                None => runtime::executable(&site).map(Some),
            }
        })
        .await?;
        let (found, files) = match &pins.prepared {
            Some(prepared) => (Some(prepare::obtain(&self.site, &pins.model, prepared).await?), &prepared.files),
            None => (weights::obtain(&self.site, &pins.model).await?, &pins.model.files),
        };
        let weights =
            if executable.is_some() { found.map(|path| weights::gguf_in(path, files)).transpose()? } else { found };
        Ok(Ready { pins, weights, executable, programs })
    }
}

#[async_trait::async_trait]
impl Work for Preflight {
    async fn make(self: Arc<Self>, job: Job) -> Result<Value> {
        let ready = job.unless_interrupted(self.check(job.values.detail(self.plan)?)).await?;
        Ok(no_content().with_detail(Arc::new(ready)))
    }
}

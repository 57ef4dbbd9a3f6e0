//! `gc`: frees the cache. Evidence and weights are never touched.

use super::invocation::{Invocation, Status};
use crate::base::Result;
use crate::base::text::count;
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::scheduler::Mode;
use crate::project::root::Project;

pub async fn run(invocation: &Invocation) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    if !project.pipelines()?.is_empty() {
        // Looking at a node is what marks its cached output as in use.
        Assembly::new(&project, &[], &Options::default())?
            .run(&invocation.control(Mode::Plan), &mut ())
            .await;
    }
    let freed = project
        .store
        .collect_garbage(|name| project.root.join("benchmarks").join(name).is_dir())?;
    project.store.save()?;
    invocation.answer(&freed, || {
        format!(
            "removed {} ({}) from cache/",
            count(freed.files, "file"),
            indicatif::HumanBytes(freed.bytes)
        )
    });
    Ok(0)
}

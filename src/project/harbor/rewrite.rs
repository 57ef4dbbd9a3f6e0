//! A published Harbor task as `task.toml` again, for `reproduce --rerun`.

use crate::agent::limits::{Limit, Limits};
use crate::base::{Error, Result};
use crate::plan::harbor::Harbor;
use crate::plan::{Plan, Task};
use serde_json::{Value as Json, json};

/// TOML has no null.
fn without_nulls(table: Json) -> Json {
    table
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

/// The limits that only the pipeline can give to Harbor tasks, so that all have the same.
pub fn shared_limits(plan: &Plan) -> Option<&Limits> {
    plan.design
        .tasks()
        .find(|(_, task)| task.has_own_container())
        .map(|(_, task)| &task.limits)
}

pub fn task_toml(task: &Task, harbor: &Harbor) -> Result<String> {
    let Harbor {
        image,
        build_timeout_s,
        settings,
    } = harbor;
    let verifier = task.grader.verifier.clone().unwrap_or_default().actor;
    let timeout_s = task.grader.checks.first().and_then(|check| check.timeout_s);

    let tables = json!({
        "agent": without_nulls(json!({
            "timeout_sec": task.limits.get(Limit::WallS),
            "user": settings.user,
        })),
        "verifier": without_nulls(json!({
            "timeout_sec": timeout_s,
            "user": verifier.user,
            "env": verifier.env,
        })),
        "environment": without_nulls(json!({
            "build_timeout_sec": build_timeout_s,
            "docker_image": image.docker_image,
            "workdir": settings.workdir,
            "cpus": settings.cpus,
            "memory_mb": settings.memory_mb,
            "network_mode": if settings.network { "public" } else { "no-network" },
            "env": settings.env,
        })),
    });
    toml::to_string(&tables).map_err(Error::failed)
}

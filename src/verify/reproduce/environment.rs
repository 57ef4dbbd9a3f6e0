//! How the place in which graders run again differs from the one in which they first ran.

use crate::base::Result;
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::Plan;
use crate::sandbox::{self, Access};
use crate::verify::images::StandIn;
use crate::workloads::cells::sandboxes::SandboxContext;
use std::collections::{BTreeMap, BTreeSet};

pub async fn differing_programs(
    folder: &Folder,
    attempts: &[&Attempt],
    context: &SandboxContext,
    spec: &sandbox::Spec,
) -> Result<Vec<String>> {
    let mut then = BTreeSet::new();
    for attempt in attempts {
        let programs = serde_json::from_value::<BTreeMap<String, String>>(
            folder.receipt(attempt)?.circumstances["programs"].take(),
        );
        then.extend(programs.unwrap_or_default());
    }
    if then.is_empty() {
        return Ok(Vec::new());
    }

    let names: Vec<_> = then.iter().map(|(name, _)| name.clone()).collect();
    // Always confined: the names are a stranger's, and each is run.
    let confined = if spec.kind == sandbox::Kind::None {
        sandbox::Spec::default()
    } else {
        spec.clone()
    };
    let Ok(now) =
        sandbox::try_out(&confined, Access::default(), &names, &context.temp_folder).await
    else {
        return Ok(vec![
            "the versions of programs were not compared, since the sandbox does not start"
                .to_owned(),
        ]);
    };

    let mut lines = Vec::new();
    for (name, version) in &then {
        if now[name].as_ref() != Some(version) {
            let found = now[name].as_deref().unwrap_or("missing");
            lines.push(format!("{name}: {version} -> {found}"));
        }
    }
    Ok(lines)
}

pub fn differing_sandboxes(
    plan: &Plan,
    spec: &sandbox::Spec,
    stand_ins: &BTreeMap<String, StandIn>,
) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(pins) = &plan.design.pins {
        let pinned = &pins.sandbox;
        if pinned.spec != *spec {
            lines.push(format!("sandbox: {} -> {spec}", pinned.spec));
        }
        if pinned.policy != sandbox::POLICY {
            lines.push(format!(
                "sandbox policy: {} -> {}",
                pinned.policy,
                sandbox::POLICY
            ));
        }
    }
    for (id, StandIn { pinned, made }) in stand_ins {
        lines.push(format!("the image of {id}: {pinned} -> {made}"));
    }
    lines
}

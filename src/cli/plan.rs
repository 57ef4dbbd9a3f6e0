//! `plan`: the pass over the graph that `build` makes, without making anything.

use super::invocation::{Invocation, Status};
use super::labels::PredictedLabels;
use super::progress::Progress;
use super::selection::Selection;
use super::servers::warn_of_changes;
use super::summary::{nodes_json, summary};
use crate::base::Result;
use crate::campaign::assembly::Assembly;
use crate::cluster;
use crate::deploy::launches;
use crate::engine::outcome::{Outcomes, Status as NodeStatus};
use crate::engine::scheduler::Mode;
use crate::project::root::Project;
use serde_json::json;

/// Say what `build` would do and why, and change nothing
#[derive(clap::Args)]
pub struct PlanArguments {
    #[command(flatten)]
    selection: Selection,
}

/// A server that a build would start.
struct Server<'a> {
    node: &'a str,
    command: String,
}

fn servers<'a>(assembly: &'a Assembly, outcomes: &Outcomes) -> Vec<Server<'a>> {
    let mut servers = Vec::new();
    let launchers = assembly
        .campaigns
        .iter()
        .flat_map(|campaign| &campaign.launchers);
    for (node, candidates) in launchers {
        let status = outcomes.get(*node).map(|outcome| outcome.status);
        if status != Some(NodeStatus::Stale) {
            continue;
        }
        let Ok(campaign) = candidates.settled(&outcomes.values) else {
            continue;
        };

        let platform = cluster::platform_for(&campaign.serve);
        for line in launches::foreseen_command_lines(campaign) {
            servers.push(Server {
                node: &assembly.graph.node(*node).id,
                command: platform.command(line),
            });
        }
    }
    servers
}

/// A line for each stale node, with the reasons in one column.
fn stale_lines(assembly: &Assembly, outcomes: &Outcomes) -> String {
    let stale: Vec<_> = outcomes
        .iter(&assembly.graph)
        .filter(|(_, outcome)| outcome.status == NodeStatus::Stale)
        .collect();
    let longest = stale.iter().map(|(node, _)| node.id.chars().count()).max();
    let width = longest.unwrap_or(0).min(200);
    stale
        .iter()
        .map(|(node, outcome)| format!("{:width$}  {}\n", node.id, outcome.reason))
        .collect()
}

pub async fn run(invocation: &Invocation, arguments: PlanArguments) -> Result<Status> {
    let project = Project::find()?;
    let assembly = arguments.selection.assemble(&project)?;
    let outcomes = assembly
        .run(&invocation.control(Mode::Plan), &mut Progress::default())
        .await;
    warn_of_changes(&assembly, &outcomes, false).await;
    let servers = servers(&assembly, &outcomes);
    let labels = PredictedLabels::of(&assembly, &outcomes.values)?
        .with_others(invocation, &project, &assembly)
        .await;

    let mut servers_json = Vec::new();
    for Server { node, command } in &servers {
        let campaign = node.split(':').next();
        servers_json.push(json!({"node": node, "campaign": campaign, "command": command}));
    }
    let document = json!({
        "nodes": nodes_json(&assembly, &outcomes),
        "servers": servers_json,
        "comparisons": labels.json(),
    });
    invocation.answer(&document, || {
        let mut text = stale_lines(&assembly, &outcomes);
        for Server { node, command } in &servers {
            text += &format!("{node} would start: {command}\n");
        }
        text + &labels.text() + &summary(&assembly, &outcomes)
    });
    Ok((outcomes.count(NodeStatus::Failed) > 0).into())
}

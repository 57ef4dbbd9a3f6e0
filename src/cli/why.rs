//! `why`: the inputs behind a node or a published file, and whether it is stale.

use super::{Invocation, Status};
use crate::base::{Error, Result};
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::graph::Edge;
use crate::engine::outcome::Outcomes;
use crate::engine::scheduler::Mode;
use crate::engine::{Folder, Inputs, Key, NodeId, ledger, seal};
use crate::project::root::Project;
use serde::Serialize;
use std::path::Path;

/// Show the inputs behind a node or a published file, and why it is stale if it is
#[derive(clap::Args)]
pub struct Arguments {
    /// A target, or a file under benchmarks/
    #[arg(value_name = "TARGET|FILE")]
    subject: String,
}

#[derive(Serialize)]
struct Explanation {
    id: String,
    stage: String,
    status: &'static str,
    reason: String,
    /// Absent while an input is still to be made.
    key: Option<Key>,
    inputs: Inputs,
    output: Option<String>,
    /// The nodes that its inputs come from.
    made_from: Vec<String>,
    /// Nodes that must come first, and are no part of its key.
    needs: Vec<String>,
}

/// The campaign and the path inside it, if `subject` is a published file.
fn published_file(project: &Project, subject: &str) -> Option<(String, String)> {
    let path = [Path::new(subject), &project.root.join(subject)]
        .into_iter()
        .find_map(|path| path.canonicalize().ok())?;
    let inside = path
        .strip_prefix(project.root.join("benchmarks").canonicalize().ok()?)
        .ok()?
        .to_str()?;
    inside
        .split_once('/')
        .map(|(campaign, file)| (campaign.to_owned(), file.to_owned()))
}

fn maker_of(folder: &Folder, file: &str) -> Result<String> {
    let attempt = Path::new(file)
        .ancestors()
        .find_map(|path| Some(folder.ledger().attempt(path.to_str()?)?.node.clone()));
    let noted = || {
        folder
            .ledger()
            .noted_digest(file)
            .map(|_| "plan".to_owned())
    };
    let sealing = [ledger::FILE, seal::SUMS, seal::INDEX]
        .contains(&file)
        .then(|| "seal".to_owned());
    let derived = || {
        folder
            .sealed_outputs()
            .values()
            .chain(folder.current_outputs().values())
            .find(|record| record.files.get(file).is_some())
            .map(|record| record.node.clone())
    };
    attempt
        .or(sealing)
        .or_else(noted)
        .or_else(derived)
        .ok_or_else(|| {
            Error::bad_input(format!("no node makes {}", folder.shown(file))).hint("build first")
        })
}

fn explain(assembly: &Assembly, outcomes: &Outcomes, id: NodeId) -> Option<Explanation> {
    let (node, outcome) = (assembly.graph.node(id), outcomes.get(id)?);
    let sources = |keyed: bool| {
        let sources =
            assembly.graph.sources(id).into_iter().filter(|(_, edge)| {
                *edge != Edge::After && matches!(edge, Edge::Keyed(_)) == keyed
            });
        sources
            .map(|(source, _)| assembly.graph.node(source).id.clone())
            .collect()
    };
    Some(Explanation {
        id: node.id.clone(),
        stage: node.stage.name.to_owned(),
        status: outcome.status.name(),
        reason: outcome.reason.to_string(),
        key: outcome.stamp.as_ref().map(|stamp| stamp.key),
        inputs: outcome
            .stamp
            .as_ref()
            .map(|stamp| stamp.inputs.clone())
            .unwrap_or_default(),
        output: outcomes
            .values
            .get(id)
            .and_then(|value| value.file.as_deref().map(str::to_owned)),
        made_from: sources(true),
        needs: sources(false),
    })
}

/// Evidence is explained by its own receipt, which may be older than today's plan.
fn explain_evidence(folder: &Folder, file: &str, explanation: &mut Explanation) {
    let attempt = Path::new(file)
        .ancestors()
        .find_map(|path| folder.ledger().attempt(path.to_str()?).cloned());
    let Some((receipt, attempt)) =
        attempt.and_then(|attempt| Some((folder.receipt(&attempt).ok()?, attempt)))
    else {
        return;
    };
    if !explanation
        .output
        .as_ref()
        .is_some_and(|output| output.starts_with(&attempt.folder))
    {
        let changes = explanation
            .key
            .and(explanation.inputs.changes_since(&receipt.stamp.inputs));
        let why = attempt
            .exclusion()
            .map(|reason| format!("this attempt is excluded: {reason}"))
            .or(changes.map(|changes| format!("since this attempt, {changes}")));
        explanation.reason = why.unwrap_or(std::mem::take(&mut explanation.reason));
        (explanation.key, explanation.inputs) = (Some(receipt.stamp.key), receipt.stamp.inputs);
    }
}

fn render(explanation: &Explanation) -> String {
    let Explanation {
        id,
        status,
        reason,
        inputs,
        ..
    } = explanation;
    let mut text = format!("{id} is {status}: {reason}\n");
    text.extend(
        explanation
            .output
            .iter()
            .map(|output| format!("  output     {output}\n")),
    );
    text.extend(
        explanation
            .key
            .iter()
            .map(|key| format!("  key        {key}\n")),
    );
    for (label, nodes) in [
        ("made from", &explanation.made_from),
        ("needs", &explanation.needs),
    ] {
        text.extend((!nodes.is_empty()).then(|| {
            format!(
                "  {label:10} {}\n",
                crate::base::text::shorten(&nodes.join(", "), 300)
            )
        }));
    }
    text.extend(
        inputs
            .iter()
            .map(|(name, digest)| format!("  input      {digest}  {name}\n")),
    );
    text
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find()?;
    let file = published_file(&project, &arguments.subject);
    let target = file
        .as_ref()
        .map_or(&arguments.subject, |(campaign, _)| campaign);
    let assembly = Assembly::new(&project, std::slice::from_ref(target), &Options::default())?;
    let outcomes = assembly
        .run(&invocation.control(Mode::Explain), &mut ())
        .await;
    // For a whole campaign, the scorecard says more than the seal.
    let telling = |node: &NodeId| {
        assembly
            .published()
            .find(|it| it.seal == *node && !target.contains(':'))
            .map_or(*node, |it| it.result)
    };
    let mut explanations: Vec<_> = assembly
        .targets
        .iter()
        .filter_map(|node| explain(&assembly, &outcomes, telling(node)))
        .collect();
    if let Some(((campaign, file), placed)) = file
        .as_ref()
        .zip(assembly.published().find(|it| it.folder.name == *target))
    {
        let id = format!("{campaign}:{}", maker_of(placed.folder, file)?);
        let node = assembly
            .graph
            .ids()
            .find(|node| assembly.graph.node(*node).id == id);
        let gone = || Error::failed(format!("{id} made {file}, and is no longer in the plan"));
        let mut explanation = node
            .and_then(|node| explain(&assembly, &outcomes, node))
            .ok_or_else(gone)?;
        explain_evidence(placed.folder, file, &mut explanation);
        explanations = vec![explanation];
    }
    invocation.answer(&serde_json::json!({"nodes": explanations}), || {
        explanations
            .iter()
            .map(render)
            .collect::<Vec<_>>()
            .join("\n")
    });
    Ok(0)
}

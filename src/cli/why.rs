//! `why`: the inputs behind a node or a published file, and whether it is stale.

use super::invocation::{Invocation, Status};
use super::items;
use crate::base::{Error, Result, console};
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::graph::Edge;
use crate::engine::outcome::Outcomes;
use crate::engine::scheduler::Mode;
use crate::engine::{Folder, Inputs, Key, NodeId, ledger, seal};
use crate::project::root::Project;
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;

/// Show the inputs behind a node or a published file, and why it is stale if it is
#[derive(clap::Args)]
pub struct Arguments {
    /// A target, an item as SET/ID/REPLICATE, or a file under benchmarks/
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

/// The attempt whose folder holds `file`.
fn attempt_of(folder: &Folder, file: &str) -> Option<Arc<ledger::Attempt>> {
    Path::new(file)
        .ancestors()
        .find_map(|path| folder.ledger().attempt(path.to_str()?).cloned())
}

/// The node that made a published file.
fn maker_of(folder: &Folder, file: &str) -> Result<String> {
    if let Some(attempt) = attempt_of(folder, file) {
        return Ok(attempt.node.clone());
    }
    if [ledger::FILE, seal::SUMS, seal::INDEX].contains(&file) {
        return Ok("seal".to_owned());
    }
    if folder.ledger().noted_digest(file).is_some() {
        return Ok("plan".to_owned());
    }

    let current = folder.current_outputs();
    for record in folder.sealed_outputs().values().chain(current.values()) {
        if record.files.get(file).is_some() {
            return Ok(record.node.clone());
        }
    }
    Err(Error::bad_input(format!("no node makes {}", folder.shown(file))).hint("build first"))
}

fn explain(assembly: &Assembly, outcomes: &Outcomes, id: NodeId) -> Option<Explanation> {
    let node = assembly.graph.node(id);
    let outcome = outcomes.get(id)?;

    let mut made_from = Vec::new();
    let mut needs = Vec::new();
    for (source, edge) in assembly.graph.sources(id) {
        let source = &assembly.graph.node(source).id;
        if matches!(edge, Edge::Keyed(_)) {
            made_from.push(source.clone());
        } else if edge != Edge::After {
            needs.push(source.clone());
        }
    }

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
        made_from,
        needs,
    })
}

/// Evidence is explained by its own receipt, which may be older than today's plan.
fn explain_evidence(folder: &Folder, file: &str, explanation: &mut Explanation) {
    let Some(attempt) = attempt_of(folder, file) else {
        return;
    };
    let Ok(receipt) = folder.receipt(&attempt) else {
        return;
    };
    if let Some(output) = &explanation.output
        && output.starts_with(&attempt.folder)
    {
        return;
    }

    if let Some(reason) = attempt.exclusion() {
        explanation.reason = format!("this attempt is excluded: {reason}");
    } else if explanation.key.is_some()
        && let Some(changes) = explanation.inputs.changes_since(&receipt.stamp.inputs)
    {
        explanation.reason = format!("since this attempt, {changes}");
    }
    explanation.key = Some(receipt.stamp.key);
    explanation.inputs = receipt.stamp.inputs;
}

fn explain_file(
    assembly: &Assembly,
    outcomes: &Outcomes,
    folder: &Folder,
    file: &str,
) -> Result<Explanation> {
    let id = format!("{}:{}", folder.name, maker_of(folder, file)?);
    let node = assembly
        .graph
        .ids()
        .find(|node| assembly.graph.node(*node).id == id);
    let Some(mut explanation) = node.and_then(|node| explain(assembly, outcomes, node)) else {
        let message = format!("{id} made {file}, and is no longer in the plan");
        return Err(Error::failed(message));
    };
    explain_evidence(folder, file, &mut explanation);
    Ok(explanation)
}

fn explain_targets(assembly: &Assembly, outcomes: &Outcomes, typed: &str) -> Vec<Explanation> {
    let mut explanations = Vec::new();
    for &target in &assembly.targets {
        // For a whole campaign, the scorecard says more than the seal.
        let node = match assembly
            .published()
            .find(|published| published.seal == target)
        {
            Some(published) if !typed.contains(':') => published.result,
            _ => target,
        };
        if let Some(explanation) = explain(assembly, outcomes, node) {
            explanations.push(explanation);
        }
    }
    explanations
}

fn render(explanation: &Explanation) -> String {
    let mut text = format!(
        "{} is {}: {}\n",
        explanation.id, explanation.status, explanation.reason
    );
    if let Some(output) = &explanation.output {
        text += &format!("  output     {output}\n");
    }
    if let Some(key) = &explanation.key {
        text += &format!("  key        {key}\n");
    }
    for (label, nodes) in [
        ("made from", &explanation.made_from),
        ("needs", &explanation.needs),
    ] {
        if !nodes.is_empty() {
            let nodes = crate::base::text::shorten(&nodes.join(", "), 300);
            text += &format!("  {label:10} {nodes}\n");
        }
    }
    for (name, digest) in explanation.inputs.iter() {
        text += &format!("  input      {digest}  {name}\n");
    }
    text
}

/// An item has no node of its own. These are the nodes that ask and score it among the others.
fn nodes_of_item(project: &Project, subject: &str) -> Result<Option<Vec<String>>> {
    let Some((folder, item)) = items::find(project, subject)? else {
        return Ok(None);
    };
    console::say(format_args!(
        "{} is asked and scored with the other items of its replicate; `mmbt show` gives its reply",
        item.cell()
    ));

    let mut nodes = vec![format!("{}:{}", folder.name, item.node())];
    for scoring in item.replicate.scorings() {
        nodes.push(format!("{}:{}", folder.name, scoring.node()));
    }
    Ok(Some(nodes))
}

fn assemble(project: &Project, target: &str) -> Result<Assembly> {
    let options = Options::default();
    Assembly::new(project, &[target.to_owned()], &options).or_else(|error| {
        let nodes = nodes_of_item(project, target)?.ok_or(error)?;
        Assembly::new(project, &nodes, &options)
    })
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find()?;
    let file = published_file(&project, &arguments.subject);
    let target = match &file {
        Some((campaign, _)) => campaign,
        None => &arguments.subject,
    };
    let assembly = assemble(&project, target)?;
    let outcomes = assembly
        .run(&invocation.control(Mode::Explain), &mut ())
        .await;

    let published = assembly
        .published()
        .find(|published| published.folder.name == *target);
    let explanations = match (&file, published) {
        (Some((_, file)), Some(published)) => {
            vec![explain_file(&assembly, &outcomes, published.folder, file)?]
        }
        _ => explain_targets(&assembly, &outcomes, target),
    };

    invocation.answer(&serde_json::json!({"nodes": explanations}), || {
        let texts: Vec<_> = explanations.iter().map(render).collect();
        texts.join("\n")
    });
    Ok(0)
}

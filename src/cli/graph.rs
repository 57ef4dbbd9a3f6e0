//! `graph`: the nodes that targets need, for Graphviz or Mermaid.

use super::{Invocation, Status};
use crate::base::Result;
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::Kind;
use crate::engine::graph::Edge;
use crate::project::root::Project;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

/// Print the graph. Solid edges are keyed; dashed ones only order
#[derive(clap::Args)]
pub struct Arguments {
    /// `scorecards` (the default), NAME, NAME:STAGE, a node's id, or a pipeline's path
    targets: Vec<String>,
    /// The language to draw in
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
    /// Draw one box for each stage of a campaign, not for each node
    #[arg(long)]
    stages: bool,
}

#[derive(Serialize)]
struct Box {
    id: String,
    stage: &'static str,
    kind: Kind,
}

pub fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find()?;
    let Assembly { graph, targets, .. } =
        Assembly::new(&project, &arguments.targets, &Options::default())?;
    let wanted = graph.closure(&targets);
    let (mut boxes, mut by_label, mut by_node, mut edges) =
        (Vec::new(), HashMap::new(), HashMap::new(), BTreeSet::new());
    for id in graph.ids().filter(|id| wanted[id.index()]) {
        let node = graph.node(id);
        let label = if arguments.stages {
            node.id.split('/').next().unwrap_or_default()
        } else {
            &node.id
        };
        let number = *by_label.entry(label).or_insert_with(|| {
            boxes.push(Box {
                id: label.to_owned(),
                stage: node.stage.name,
                kind: node.stage.kind,
            });
            boxes.len() - 1
        });
        by_node.insert(id, number);
        edges.extend(graph.sources(id).iter().filter_map(|(source, edge)| {
            Some((
                *by_node.get(source)?,
                number,
                matches!(edge, Edge::Keyed(_)),
            ))
        }));
    }
    let listed: Vec<_> = edges
        .iter()
        .map(|(from, to, keyed)| serde_json::json!({"from": boxes[*from].id, "to": boxes[*to].id, "keyed": keyed}))
        .collect();
    let draw = if arguments.format == Format::Dot {
        dot
    } else {
        mermaid
    };
    invocation.answer(
        &serde_json::json!({"nodes": boxes, "edges": listed}),
        || draw(&boxes, &edges),
    );
    Ok(0)
}

fn dot(boxes: &[Box], edges: &BTreeSet<(usize, usize, bool)>) -> String {
    let mut text = "digraph mmbt {\n  rankdir=LR;\n".to_owned();
    let name = |number: usize| format!("\"{}\"", boxes[number].id.replace('"', "\\\""));
    for (number, node) in boxes.iter().enumerate() {
        let shape = match node.kind {
            Kind::Derive => "box",
            Kind::Observe => "ellipse",
            Kind::Lease => "hexagon",
        };
        text += &format!("  {} [shape={shape}];\n", name(number));
    }
    text.extend(edges.iter().map(|(from, to, keyed)| {
        format!(
            "  {} -> {}{};\n",
            name(*from),
            name(*to),
            if *keyed { "" } else { " [style=dashed]" }
        )
    }));
    text + "}"
}

fn mermaid(boxes: &[Box], edges: &BTreeSet<(usize, usize, bool)>) -> String {
    let mut text = "flowchart LR\n".to_owned();
    for (number, node) in boxes.iter().enumerate() {
        let (open, close) = match node.kind {
            Kind::Derive => ("[", "]"),
            Kind::Observe => ("([", "])"),
            Kind::Lease => ("{{", "}}"),
        };
        let label: String = node
            .id
            .chars()
            .map(|c| {
                if "\"#<>&`".contains(c) {
                    format!("#{};", c as u32)
                } else {
                    c.into()
                }
            })
            .collect();
        text += &format!("  n{number}{open}\"{label}\"{close}\n");
    }
    text.extend(edges.iter().map(|(from, to, keyed)| {
        format!("  n{from} {} n{to}\n", if *keyed { "-->" } else { "-.->" })
    }));
    text
}

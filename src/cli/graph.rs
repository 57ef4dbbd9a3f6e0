//! `graph`: the nodes that targets need, for Graphviz or Mermaid.

use super::invocation::{Invocation, Status};
use crate::base::Result;
use crate::campaign::assembly::{Assembly, Options};
use crate::engine::Kind;
use crate::engine::graph::Edge;
use crate::project::root::Project;
use serde::Serialize;
use serde_json::json;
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
struct Vertex {
    id: String,
    stage: &'static str,
    kind: Kind,
}

/// Between two vertices, by their numbers.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Arrow {
    from: usize,
    to: usize,
    keyed: bool,
}

pub fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find()?;
    let Assembly { graph, targets, .. } =
        Assembly::new(&project, &arguments.targets, &Options::default())?;
    let wanted = graph.closure(&targets);

    let mut vertices = Vec::new();
    let mut by_label = HashMap::new();
    let mut by_node = HashMap::new();
    let mut edges = BTreeSet::new();
    for id in graph.ids().filter(|id| wanted[id.index()]) {
        let node = graph.node(id);
        let label = if arguments.stages {
            node.id.split('/').next().unwrap_or_default()
        } else {
            &node.id
        };
        let number = *by_label.entry(label).or_insert_with(|| {
            vertices.push(Vertex {
                id: label.to_owned(),
                stage: node.stage.name,
                kind: node.stage.kind,
            });
            vertices.len() - 1
        });
        by_node.insert(id, number);

        for (source, edge) in graph.sources(id) {
            if let Some(&from) = by_node.get(&source) {
                let keyed = matches!(edge, Edge::Keyed(_));
                edges.insert(Arrow {
                    from,
                    to: number,
                    keyed,
                });
            }
        }
    }

    let mut listed = Vec::new();
    for &Arrow { from, to, keyed } in &edges {
        listed.push(json!({"from": vertices[from].id, "to": vertices[to].id, "keyed": keyed}));
    }
    let document = json!({"nodes": vertices, "edges": listed});
    invocation.answer(&document, || match arguments.format {
        Format::Dot => dot(&vertices, &edges),
        Format::Mermaid => mermaid(&vertices, &edges),
    });
    Ok(0)
}

fn dot(vertices: &[Vertex], edges: &BTreeSet<Arrow>) -> String {
    let mut text = "digraph mmbt {\n  rankdir=LR;\n".to_owned();
    let name = |number: usize| format!("\"{}\"", vertices[number].id.replace('"', "\\\""));
    for (number, node) in vertices.iter().enumerate() {
        let shape = match node.kind {
            Kind::Derive => "box",
            Kind::Observe => "ellipse",
            Kind::Lease => "hexagon",
        };
        text += &format!("  {} [shape={shape}];\n", name(number));
    }
    for &Arrow { from, to, keyed } in edges {
        let style = if keyed { "" } else { " [style=dashed]" };
        text += &format!("  {} -> {}{style};\n", name(from), name(to));
    }
    text + "}"
}

fn mermaid(vertices: &[Vertex], edges: &BTreeSet<Arrow>) -> String {
    let mut text = "flowchart LR\n".to_owned();
    for (number, node) in vertices.iter().enumerate() {
        let (open, close) = match node.kind {
            Kind::Derive => ("[", "]"),
            Kind::Observe => ("([", "])"),
            Kind::Lease => ("{{", "}}"),
        };
        let label = escape_for_mermaid(&node.id);
        text += &format!("  n{number}{open}\"{label}\"{close}\n");
    }
    for &Arrow { from, to, keyed } in edges {
        let line = if keyed { "-->" } else { "-.->" };
        text += &format!("  n{from} {line} n{to}\n");
    }
    text
}

fn escape_for_mermaid(label: &str) -> String {
    let mut escaped = String::new();
    for character in label.chars() {
        if "\"#<>&`".contains(character) {
            escaped += &format!("#{};", character as u32);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

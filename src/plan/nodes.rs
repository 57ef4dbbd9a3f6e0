//! The names of the nodes at which a model is measured for a score.

const RUN: &str = "run/";
const ASK: &str = "ask/";

/// `cell` is `SUITE/TASK/REPLICATE`.
pub fn run_node(cell: impl std::fmt::Display) -> String {
    format!("{RUN}{cell}")
}

/// The cell, if the node is a task's run.
pub fn cell_run_at(node: &str) -> Option<&str> {
    node.strip_prefix(RUN)
}

pub fn is_run(node: &str) -> bool {
    node.starts_with(RUN)
}

/// One replicate of all a data set's items.
pub fn ask_node(suite: &str, replicate: u32) -> String {
    format!("{ASK}{suite}/{replicate}")
}

pub fn is_ask(node: &str) -> bool {
    node.starts_with(ASK)
}

/// The replicate, if the node asks this data set. An item's id may follow the node.
pub fn replicate_asked(node: &str, suite: &str) -> Option<u32> {
    let rest = node.strip_prefix(ASK)?.strip_prefix(suite)?;
    rest.strip_prefix('/')?.split('/').next()?.parse().ok()
}

/// The item's id, if one follows the node that asks its data set.
pub fn item_asked(node: &str) -> Option<&str> {
    node.strip_prefix(ASK)?.splitn(3, '/').nth(2)
}

/// Whether the node's attempts are ones that get a score.
pub fn is_scored(node: &str) -> bool {
    is_run(node) || is_ask(node)
}

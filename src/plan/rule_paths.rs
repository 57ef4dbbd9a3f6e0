//! Where a plan's rule files lie in a campaign's folder.

use crate::engine::Digest;

/// The names under which rule files are published.
pub const PLAN_FILE: &str = "plan.json";
pub const PROMPT_FILE: &str = "prompt.md";
pub const TREE_FILE: &str = "tree.tar";
pub const OTHER_FILE: &str = "file";

/// Where a rule file is published. For a tree, `content` is the tree's digest and not the
/// archive's.
pub fn path(content: Digest, name: &str) -> String {
    format!("rules/{}/{name}", content.short())
}

//! Keeps editors' litter out of a task, without changing a task that was measured or frozen with
//! some in it.

use crate::base::text::count;
use crate::base::{Result, console};
use crate::engine::tree::Tree;
use crate::engine::{Digest, Folder, archive};
use crate::plan::rules::Snapshots;
use crate::plan::{Plan, Task, record};
use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A task that is about such a file names it in one of these.
const RULE_FILES: [&str; 7] = [
    "prompt.md",
    "task.yaml",
    "grade.yaml",
    "instruction.md",
    "task.toml",
    "environment/Dockerfile",
    "tests/test.sh",
];

/// The text of the rules of the task or correction that `folder` belongs to.
fn rules_around(folder: &Path) -> String {
    let mut text = String::new();
    for task in folder.ancestors().skip(1).take(2) {
        for name in RULE_FILES {
            text += &crate::base::text::read(&task.join(name), name).unwrap_or_default();
            text.push('\n');
        }
    }
    text
}

/// For a tree of rules that was read from `folder`.
pub fn remove_from(tree: &mut Tree, folder: &Path, shown: &str) {
    let rules = LazyCell::new(|| rules_around(folder));
    report(shown, &tree.remove_litter(|name| rules.contains(name)));
}

pub fn report(shown: &str, removed: &[PathBuf]) {
    if let Some(first) = removed.first() {
        let files = count(removed.len(), "file");
        console::say(format_args!(
            "{shown}: passing over {files} of an editor or a system, such as {}",
            first.display()
        ));
    }
}

/// Compares the trees of one task with those that the campaign's folder publishes for it.
struct EarlierTrees<'a> {
    folder: &'a Folder,
    snapshots: &'a mut Snapshots,
    prompt: String,
}

impl EarlierTrees<'_> {
    /// Puts `then` back if it differs from `now` in litter alone.
    fn keep(&mut self, then: Option<Digest>, now: &mut Option<Digest>) -> bool {
        let Some(then) = then.filter(|then| Some(*then) != *now) else {
            return false;
        };
        let Ok(mut tree) = record::open_tree(self.folder, then).and_then(archive::tree_of) else {
            return false;
        };

        let none = Tree::default();
        let current = now
            .and_then(|now| self.snapshots.tree(now))
            .unwrap_or(&none);
        let is_kept = |name: &str| {
            current
                .entries
                .iter()
                .any(|(path, _)| path.iter().any(|part| part == name))
        };
        tree.remove_litter(|name| self.prompt.contains(name) || is_kept(name));
        if tree.entries != current.entries {
            return false;
        }

        self.snapshots.stand_in(then, *now);
        *now = Some(then);
        true
    }

    fn keep_all(&mut self, then: &Task, now: &mut Task) {
        self.keep(then.input, &mut now.input);

        for (inside, mount) in &mut now.mounts {
            let earlier = then
                .mounts
                .get(inside)
                .filter(|earlier| earlier.from.is_none() && mount.from.is_none());
            if let Some(earlier) = earlier
                && self.keep(Some(earlier.content), &mut Some(mount.content))
            {
                mount.content = earlier.content;
            }
        }

        if let (Some(then), Some(now)) = (&then.container, &mut now.container)
            && then.image.docker_image == now.image.docker_image
        {
            let now = Arc::make_mut(now);
            let had_only_litter = now.image.files.is_none();
            if self.keep(then.image.files, &mut now.image.files) && had_only_litter {
                now.image.copy_to = then.image.copy_to.clone();
            }
        }

        let grader = Arc::make_mut(&mut now.grader);
        self.keep(then.grader.key, &mut grader.key);
        self.keep(then.grader.lib, &mut grader.lib);
    }
}

/// Where the folder's plan has a tree with litter in it, that tree stays in use until its other
/// files change.
pub fn keep_measured_trees(
    unpinned_plan: &mut Plan,
    snapshots: &mut Snapshots,
    folder: &Folder,
) -> Result<()> {
    let committed = record::commitments(&folder.ledger()).pop();
    let digest = match committed {
        Some(committed) => Some(committed.data::<record::PlanNote>()?.plan),
        None => record::latest(&folder.ledger())?,
    };
    // A build puts a damaged plan back, and says so if it cannot.
    let Some(Ok(earlier)) = digest.map(|digest| record::read_plan(folder, digest)) else {
        return Ok(());
    };

    for (suite_name, suite) in &mut unpinned_plan.design.suites {
        let Some(earlier_suite) = earlier.design.suites.get(suite_name) else {
            continue;
        };
        for (name, task) in &mut suite.tasks {
            let Some(then) = earlier_suite.tasks.get(name) else {
                continue;
            };
            if then.trees().eq(task.trees()) && then.grader == task.grader {
                continue;
            }
            let prompt = snapshots.prompt(task.prompt);
            let mut trees = EarlierTrees {
                folder,
                snapshots,
                prompt,
            };
            trees.keep_all(then, Arc::make_mut(task));
        }
    }
    Ok(())
}

//! A build with nothing to do, answered without a graph: from what the last one printed, and how its files looked.

use super::watch::{self, BuildStatus};
use crate::base::process::Identity;
use crate::base::{console, files};
use crate::campaign::assembly::Assembly;
use crate::engine::look::{self, StatSnapshot};
use crate::engine::store;
use crate::machine::journal::Journal;
use crate::project::root::Project;
use crate::report::html::index;
use crate::stages::lease;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub const UP_TO_DATE: &str = "everything is up to date";

#[derive(Serialize, Deserialize)]
struct Shortcut {
    question: String,
    look: StatSnapshot,
    stdout: String,
}

fn path_in(root: &Path) -> PathBuf {
    root.join("cache/shortcut")
}

/// All that an answer depends on, apart from files.
fn question(root: &Path, request: &str) -> Option<String> {
    let program = std::fs::metadata("/proc/self/exe").ok()?;
    let program = (
        program.dev(),
        program.ino(),
        program.len(),
        program.ctime(),
        program.ctime_nsec(),
    );
    Some(format!(
        "{:?}",
        (program, root, std::env::var_os("HOME"), request)
    ))
}

/// Says whether it has answered. `request` stands for the build's arguments.
pub fn take(request: &str) -> bool {
    let answer = || {
        let root = Project::root_from_here().ok()?;
        let shortcut: Shortcut = store::read_checked(&path_in(&root))?;
        let lock = std::fs::File::open(root.join("pipelines")).ok()?;
        let is_idle = files::try_lock(&lock).ok()? && Journal::read().ok()?.is_none();
        if !(is_idle && question(&root, request)? == shortcut.question && shortcut.look.holds()) {
            return None;
        }
        let status = BuildStatus {
            process: Identity::of(std::process::id()),
            since: crate::base::now(),
            exit_status: Some(0),
            ..BuildStatus::default()
        };
        status.post(&watch::status_path(&root));
        Some(shortcut.stdout)
    };
    answer()
        .inspect(|stdout| {
            console::say(UP_TO_DATE);
            console::verbatim(stdout);
        })
        .is_some()
}

/// What a build looks at before it reads anything.
pub struct ShortcutRecorder {
    /// The top of each published folder, since the index page and comparisons read those that are not built too.
    published: Vec<(PathBuf, Option<StatSnapshot>)>,
}

impl ShortcutRecorder {
    pub fn post(project: &Project) -> Self {
        look::start_watching();
        [
            "pipelines",
            "rules",
            "claims.yaml",
            "remote.yaml",
            "remote.yml",
        ]
        .iter()
        .for_each(|name| look::watch(&project.root.join(name)));
        let folders = project.published().unwrap_or_default().into_iter();
        let look = |folder: &Path| {
            [folder, &folder.join(index::SUMMARY_FILE)]
                .map(|it| StatSnapshot::before_reading(it, 1))
                .into_iter()
                .collect()
        };
        Self {
            published: folders
                .map(|folder| (folder.clone(), look(&folder)))
                .collect(),
        }
    }

    /// For a build that has left nothing to do. `stdout` is what the next one would print.
    pub fn leave_shortcut(
        self,
        project: &Project,
        assembly: &Assembly,
        request: &str,
        stdout: String,
    ) -> Option<()> {
        let own: Vec<_> = assembly.published().map(|it| it.folder).collect();
        // The next build would have to say it again, or to ask the state folder how a lease ended.
        if console::has_warned()
            || !own
                .iter()
                .all(|folder| lease::are_all_ended(&folder.ledger()))
        {
            return None;
        }
        let others = self
            .published
            .into_iter()
            .filter(|(path, _)| own.iter().all(|folder| folder.path != *path));
        let looks = [
            look::watched(),
            StatSnapshot::before_reading(&project.root.join("benchmarks"), 1),
        ]
        .into_iter();
        let look = looks
            .chain(others.map(|(_, look)| look))
            .chain(own.iter().map(|folder| folder.look()))
            .collect::<Option<_>>()?;
        store::write_checked(
            &path_in(&project.root),
            &Shortcut {
                question: question(&project.root, request)?,
                look,
                stdout,
            },
        )
        .ok()
    }
}

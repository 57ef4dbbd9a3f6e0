//! A build with nothing to do, answered without a graph: from what the last one printed, and how
//! its files looked.

use super::servers;
use super::summary::UP_TO_DATE;
use super::watch::{self, BuildStatus};
use crate::base::process::Identity;
use crate::base::{console, files};
use crate::campaign::assembly::Assembly;
use crate::deploy::changes::Watched;
use crate::engine::look::{self, StatSnapshot};
use crate::engine::store;
use crate::machine::journal::Journal;
use crate::project::root::Project;
use crate::report::html::index;
use crate::stages::lease;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct Shortcut {
    question: String,
    look: StatSnapshot,
    /// A list of `Watched`, as JSON, since the cache's format cannot hold a server's facts.
    endpoints: String,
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
    let variables = ["HOME", "PATH"].map(std::env::var_os);
    Some(format!("{:?}", (program, root, variables, request)))
}

/// What the last build printed, if nothing has changed since. It is posted as a build that ended.
fn repeat_last_build(request: &str) -> Option<String> {
    let root = Project::root_from_here().ok()?;
    let shortcut: Shortcut = store::read_checked(&path_in(&root))?;
    let lock = std::fs::File::open(root.join("pipelines")).ok()?;
    let is_idle = files::try_lock(&lock).ok()? && Journal::read().ok()?.is_none();
    if !is_idle || question(&root, request)? != shortcut.question || !shortcut.look.holds() {
        return None;
    }

    let endpoints: Vec<Watched> = serde_json::from_str(&shortcut.endpoints).ok()?;
    for warning in servers::warnings_of(&endpoints)? {
        console::warn(warning);
    }

    let status = BuildStatus {
        process: Identity::of(std::process::id()),
        since: crate::base::now(),
        exit_status: Some(0),
        ..BuildStatus::default()
    };
    status.post(&watch::status_path(&root));
    Some(shortcut.stdout)
}

/// Says whether it has answered. `request` stands for the build's arguments.
pub fn take(request: &str) -> bool {
    let Some(stdout) = repeat_last_build(request) else {
        return false;
    };
    console::say(UP_TO_DATE);
    console::verbatim(&stdout);
    true
}

/// What a build looks at before it reads anything.
pub struct ShortcutRecorder {
    request: String,
    /// The top of each published folder, since the index page and comparisons also read the
    /// folders that are not built.
    published: Vec<(PathBuf, Option<StatSnapshot>)>,
}

fn snapshot_of_top(folder: &Path) -> Option<StatSnapshot> {
    let snapshots = [
        StatSnapshot::before_reading(folder, 1),
        StatSnapshot::before_reading(&folder.join(index::SUMMARY_FILE), 1),
    ];
    snapshots.into_iter().collect()
}

impl ShortcutRecorder {
    pub fn start(project: &Project, request: String) -> Self {
        look::start_watching();
        for name in [
            "pipelines",
            "rules",
            "claims.yaml",
            "remote.yaml",
            "remote.yml",
        ] {
            look::watch(&project.root.join(name));
        }

        let mut published = Vec::new();
        for folder in project.published().unwrap_or_default() {
            let snapshot = snapshot_of_top(&folder);
            published.push((folder, snapshot));
        }
        Self { request, published }
    }

    /// For a build that has left nothing to do. `stdout` is what the next one would print.
    pub fn leave_shortcut(
        self,
        project: &Project,
        assembly: &Assembly,
        endpoints: &[Watched],
        stdout: String,
    ) -> Option<()> {
        let built: Vec<_> = assembly
            .published()
            .map(|published| published.folder)
            .collect();
        // The next build would have to say it again, or to ask the state folder how a lease ended.
        if console::has_warned()
            || !built
                .iter()
                .all(|folder| lease::are_all_ended(&folder.ledger()))
        {
            return None;
        }

        let of_project = [
            look::watched(),
            StatSnapshot::before_reading(&project.root.join("benchmarks"), 1),
        ];
        let of_others = self
            .published
            .into_iter()
            .filter(|(path, _)| built.iter().all(|folder| folder.path != *path))
            .map(|(_, snapshot)| snapshot);
        let of_built = built.iter().map(|folder| folder.look());
        let look = of_project
            .into_iter()
            .chain(of_others)
            .chain(of_built)
            .collect::<Option<_>>()?;

        let shortcut = Shortcut {
            question: question(&project.root, &self.request)?,
            look,
            endpoints: serde_json::to_string(endpoints).ok()?,
            stdout,
        };
        store::write_checked(&path_in(&project.root), &shortcut).ok()
    }
}

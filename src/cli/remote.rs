//! `push` and `pull`: evidence to and from a remote. Both work during a build.

use super::invocation::{Invocation, Status};
use crate::base::text::count;
use crate::base::{Error, Result, console, files};
use crate::engine::Folder;
use crate::plan::{Plan, record};
use crate::project::root::Project;
use crate::remote::evidence::{self, Inventory};
use crate::remote::location::Location;
use crate::remote::settings::{self, Settings};
use crate::remote::transfers::Transfers;
use crate::remote::{Remote, Tally, images};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const SHOWN_PROBLEMS: usize = 20;

#[derive(clap::Args)]
struct Selection {
    /// Campaigns, or their folders' paths; a comparison stands for its arms. By default all under
    /// benchmarks/
    names: Vec<String>,
    /// A folder, s3://BUCKET/PREFIX or, to pull, https://HOST/PATH; by default the one in
    /// remote.yaml
    #[arg(long)]
    remote: Option<String>,
    /// The pinned images of sandboxes and Harbor tasks too
    #[arg(long)]
    images: bool,
    /// Ask this cloud machine's metadata service for S3 credentials, in place of AWS_ACCESS_KEY_ID
    #[arg(long)]
    instance_role: bool,
}

/// Copy to a remote the evidence that it lacks
#[derive(clap::Args)]
pub struct PushArguments {
    #[command(flatten)]
    selection: Selection,
    /// Read back what the remote has already, and replace what is wrong
    #[arg(long)]
    check: bool,
}

/// Fetch from a remote the evidence that is missing here
#[derive(clap::Args)]
pub struct PullArguments {
    #[command(flatten)]
    selection: Selection,
}

/// Without a project the current folder may be a published one, in which nothing else may be put.
fn cache_of(project: &Project) -> PathBuf {
    let is_project = ["pipelines", "benchmarks"]
        .iter()
        .any(|name| project.root.join(name).is_dir());
    if is_project {
        return project.root.join("cache");
    }

    let user_cache = match std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from) {
        Some(path) if path.is_absolute() => path,
        _ => std::env::home_dir().unwrap_or("/".into()).join(".cache"),
    };
    user_cache.join("mmbt")
}

/// The folders of a comparison's arms, which lie beside it. A campaign has none.
fn arms_beside(folder: &Folder, path: &Path, plan: &Plan) -> Vec<PathBuf> {
    let Some(declared) = &plan.design.compare else {
        return Vec::new();
    };

    let mut arms = Vec::new();
    for arm in declared.campaigns() {
        let beside = path.with_file_name(arm);
        if files::name_of(&beside) == *arm && beside.is_dir() {
            arms.push(beside);
        } else {
            console::warn(format_args!(
                "{arm}, an arm of {}, is not beside it",
                folder.name
            ));
        }
    }
    arms
}

impl Selection {
    fn folders(&self, project: &Project) -> Result<Vec<Folder>> {
        let mut wanted = project.published_among(&self.names)?;
        if wanted.is_empty() {
            return Err(Error::failed("benchmarks/ holds no campaign")
                .hint("build one, or give a campaign's folder"));
        }

        let mut folders = BTreeMap::new();
        while let Some(path) = wanted.pop() {
            if folders.contains_key(&path) {
                continue;
            }
            let folder = Folder::open(path.clone(), project.store.clone())?;
            let latest = record::latest(&folder.ledger())?;
            if let Some(digest) = latest
                && !self.names.is_empty()
            {
                let plan = record::read_plan(&folder, digest)?;
                wanted.extend(arms_beside(&folder, &path, &plan));
            }
            folders.insert(path, folder);
        }
        Ok(folders.into_values().collect())
    }

    fn typed_remote(&self) -> Result<Option<Location>> {
        let here = std::env::current_dir()?;
        let parsed = self
            .remote
            .as_ref()
            .map(|typed| Location::parse(typed, &here))
            .transpose();
        parsed.map_err(|fault| Error::bad_input(format!("--remote: {fault}")))
    }

    async fn open(&self, project: &Project, location: Location) -> Result<Remote> {
        let transfers = Transfers::open(&cache_of(project)).await?;
        Remote::open(location, transfers, self.instance_role)
    }
}

fn no_remote(key: &str) -> Error {
    Error::bad_input("no remote is named").hint(format!(
        "add --remote, or set `{key}` in {}",
        settings::FILE
    ))
}

/// Only the last step of the path is made: more than that is more likely a disk that is not
/// mounted.
fn prepare_folder(project: &Project, path: &Path) -> Result<()> {
    let beside = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let real = path.canonicalize().ok().or_else(beside).ok_or_else(|| {
        Error::bad_input(format!(
            "the folder above the remote {} does not exist",
            path.display()
        ))
        .hint("check the path, and that its disk is mounted")
    })?;

    for name in ["benchmarks", "cache"] {
        if let Ok(managed) = project.root.join(name).canonicalize()
            && real.starts_with(managed)
        {
            let message = format!("the remote {} is inside {name}/", path.display());
            return Err(Error::bad_input(message).hint("name a folder that mmbt does not manage"));
        }
    }

    if !real.exists() {
        files::create_folders_synced(&real)?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Direction {
    Push,
    Pull,
}

fn render(remote: &str, tally: &Tally, direction: Direction) -> String {
    let (verb, preposition) = match direction {
        Direction::Push => ("pushed", "to"),
        Direction::Pull => ("pulled", "from"),
    };
    let mut text = String::new();
    for id in &tally.images {
        text += &format!("{verb} the image {id}\n");
    }

    let objects = count(tally.copied, "object");
    let bytes = indicatif::HumanBytes(tally.copied_bytes);
    text += &format!(
        "{verb} {objects} ({bytes}) {preposition} {remote}; {} already there",
        tally.already_there
    );
    if !tally.problems.is_empty() {
        text += &format!("; {} failed", tally.problems.len());
    }
    text
}

fn report(
    invocation: &Invocation,
    remote: Option<&Location>,
    mut tally: Tally,
    direction: Direction,
) -> Status {
    #[derive(serde::Serialize)]
    struct Document<'a> {
        ok: bool,
        remote: Option<String>,
        #[serde(flatten)]
        tally: &'a Tally,
    }

    tally.problems.sort();
    for problem in tally.problems.iter().take(SHOWN_PROBLEMS) {
        console::error(&Error::failed(problem));
    }
    if tally.problems.len() > SHOWN_PROBLEMS {
        let unshown = tally.problems.len() - SHOWN_PROBLEMS;
        console::say(format_args!("and {unshown} more; --json lists all"));
    }

    let document = Document {
        ok: tally.problems.is_empty(),
        remote: remote.map(Location::to_string),
        tally: &tally,
    };
    invocation.answer(&document, || match &document.remote {
        Some(remote) => render(remote, &tally, direction),
        None => "nothing is missing".to_owned(),
    });
    (!document.ok).into()
}

pub async fn push(
    invocation: &Invocation,
    PushArguments { selection, check }: PushArguments,
) -> Result<Status> {
    let project = Project::find_loosely()?;
    let settings = Settings::read(&project.root)?;
    let folders = selection.folders(&project)?;
    let location = selection
        .typed_remote()?
        .or(settings.url)
        .ok_or_else(|| no_remote("url"))?;
    match &location {
        Location::Folder(path) => prepare_folder(&project, path)?,
        Location::Bucket { .. } => {}
        Location::Web(_) => {
            return Err(
                Error::bad_input("--remote: nothing can be pushed over HTTP")
                    .hint("name the folder or the s3:// bucket that it serves"),
            );
        }
    }

    let inventory = Inventory::of(&folders)?;
    let mut tally = Tally::default();
    let remote = selection.open(&project, location.clone()).await?;
    remote.push(&inventory, check, &mut tally).await?;
    if selection.images {
        remote
            .push_images(&images::of(&folders)?, check, &mut tally)
            .await?;
    }
    drop(remote);
    Ok(report(invocation, Some(&location), tally, Direction::Push))
}

pub async fn pull(
    invocation: &Invocation,
    PullArguments { selection }: PullArguments,
) -> Result<Status> {
    let project = Project::find_loosely()?;
    let settings = Settings::read(&project.root)?;
    let folders = selection.folders(&project)?;
    let location = selection
        .typed_remote()?
        .or(settings.public_url)
        .or(settings.url);

    let mut absent = Inventory::of(&folders)?;
    let mut tally = Tally {
        already_there: absent.keep_absent(),
        ..Tally::default()
    };
    let mut absent_images = Vec::new();
    if selection.images {
        for image in images::of(&folders)? {
            if image.is_here()? {
                tally.already_there += 1;
            } else {
                absent_images.push(image);
            }
        }
    }
    // So a workflow can always pull first, whether or not its project has a remote.
    if absent.is_empty() && absent_images.is_empty() {
        return Ok(report(invocation, None, tally, Direction::Pull));
    }

    let location = location.ok_or_else(|| no_remote("public_url"))?;
    let remote = selection.open(&project, location.clone()).await?;
    remote.pull(&absent, &mut tally).await?;
    remote.pull_images(&absent_images, &mut tally).await?;
    drop(remote);
    Ok(report(invocation, Some(&location), tally, Direction::Pull))
}

/// After a build. One that ends without a seal must leave nothing large for `git add` either.
pub fn guard_large_evidence<'a>(
    project: &Project,
    folders: impl Iterator<Item = &'a Folder>,
) -> Result<()> {
    let settings = Settings::read(&project.root)?;
    let folders = Vec::from_iter(folders);
    for folder in &folders {
        if !folder.ledger().ends_with_seal() {
            folder.keep_out(settings.max_in_git)?;
        }
    }

    for warning in evidence::at_risk(folders.into_iter(), &settings, &cache_of(project))? {
        console::warn(warning);
    }
    Ok(())
}

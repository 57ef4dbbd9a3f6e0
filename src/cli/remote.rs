//! `push` and `pull`: evidence to and from a remote. Both work during a build.

use super::{Invocation, Status};
use crate::base::text::count;
use crate::base::{Error, Result, console, files};
use crate::engine::Folder;
use crate::plan::record;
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
    /// Campaigns, or their folders' paths; a comparison stands for its arms. By default all under benchmarks/
    names: Vec<String>,
    /// A folder, s3://BUCKET/PREFIX or, to pull, https://HOST/PATH; by default the one in remote.yaml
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
    let given = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    match is_project {
        true => project.root.join("cache"),
        false => given
            .unwrap_or_else(|| std::env::home_dir().unwrap_or("/".into()).join(".cache"))
            .join("mmbt"),
    }
}

impl Selection {
    fn folders(&self, project: &Project) -> Result<Vec<Folder>> {
        let (mut wanted, mut folders) = (project.published_among(&self.names)?, BTreeMap::new());
        if wanted.is_empty() {
            return Err(Error::failed("benchmarks/ holds no campaign")
                .hint("build one, or give a campaign's folder"));
        }
        while let Some(path) = wanted.pop() {
            if folders.contains_key(&path) {
                continue;
            }
            let folder = Folder::open(path.clone(), project.store.clone())?;
            let latest = record::latest(&folder.ledger())?.filter(|_| !self.names.is_empty());
            let plan = latest
                .map(|plan| record::read_plan(&folder, plan))
                .transpose()?;
            for arm in plan
                .iter()
                .flat_map(|plan| &plan.design.compare)
                .flat_map(|declared| declared.campaigns())
            {
                match Some(path.with_file_name(arm))
                    .filter(|beside| files::name_of(beside) == *arm && beside.is_dir())
                {
                    Some(beside) => wanted.push(beside),
                    None => console::warn(format_args!(
                        "{arm}, an arm of {}, is not beside it",
                        folder.name
                    )),
                }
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
        Remote::open(
            location,
            Transfers::open(&cache_of(project)).await?,
            self.instance_role,
        )
    }
}

fn no_remote(key: &str) -> Error {
    Error::bad_input("no remote is named").hint(format!(
        "add --remote, or set `{key}` in {}",
        settings::FILE
    ))
}

/// Only the last step of the path is made: more than that is more likely a disk that is not mounted.
fn prepare_folder(project: &Project, path: &Path) -> Result<()> {
    let beside = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let real = path.canonicalize().ok().or_else(beside).ok_or_else(|| {
        Error::bad_input(format!(
            "the folder above the remote {} does not exist",
            path.display()
        ))
        .hint("check the path, and that its disk is mounted")
    })?;
    let is_within = |name: &&str| {
        project
            .root
            .join(name)
            .canonicalize()
            .is_ok_and(|own| real.starts_with(own))
    };
    match ["benchmarks", "cache"].into_iter().find(is_within) {
        Some(name) => Err(Error::bad_input(format!(
            "the remote {} is inside {name}/",
            path.display()
        ))
        .hint("name a folder that mmbt does not manage")),
        None if real.exists() => Ok(()),
        None => files::create_folders_synced(&real),
    }
}

fn report(
    invocation: &Invocation,
    remote: Option<String>,
    mut tally: Tally,
    [verb, way]: [&str; 2],
) -> Status {
    tally.problems.sort();
    tally
        .problems
        .iter()
        .take(SHOWN_PROBLEMS)
        .for_each(|problem| console::error(&Error::failed(problem)));
    if tally.problems.len() > SHOWN_PROBLEMS {
        console::say(format_args!(
            "and {} more; --json lists all",
            tally.problems.len() - SHOWN_PROBLEMS
        ));
    }
    #[derive(serde::Serialize)]
    struct Document<'a> {
        ok: bool,
        remote: &'a Option<String>,
        #[serde(flatten)]
        tally: &'a Tally,
    }
    let ok = tally.problems.is_empty();
    invocation.answer(
        &Document {
            ok,
            remote: &remote,
            tally: &tally,
        },
        || {
            let Some(remote) = &remote else {
                return "nothing is missing".to_owned();
            };
            let images: String = tally
                .images
                .iter()
                .map(|id| format!("{verb} the image {id}\n"))
                .collect();
            let failed = if ok {
                String::new()
            } else {
                format!("; {} failed", tally.problems.len())
            };
            let (objects, bytes) = (
                count(tally.copied, "object"),
                indicatif::HumanBytes(tally.copied_bytes),
            );
            format!(
                "{images}{verb} {objects} ({bytes}) {way} {remote}; {} already there{failed}",
                tally.already_there
            )
        },
    );
    (!ok).into()
}

pub async fn push(
    invocation: &Invocation,
    PushArguments { selection, check }: PushArguments,
) -> Result<Status> {
    let project = Project::find_loosely()?;
    let (settings, folders) = (Settings::read(&project.root)?, selection.folders(&project)?);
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
    let (inventory, mut tally) = (Inventory::of(&folders)?, Tally::default());
    let remote = selection.open(&project, location.clone()).await?;
    remote.push(&inventory, check, &mut tally).await?;
    if selection.images {
        remote
            .push_images(&images::of(&folders)?, check, &mut tally)
            .await?;
    }
    drop(remote);
    Ok(report(
        invocation,
        Some(location.to_string()),
        tally,
        ["pushed", "to"],
    ))
}

pub async fn pull(
    invocation: &Invocation,
    PullArguments { selection }: PullArguments,
) -> Result<Status> {
    let project = Project::find_loosely()?;
    let (settings, folders) = (Settings::read(&project.root)?, selection.folders(&project)?);
    let location = selection
        .typed_remote()?
        .or(settings.public_url)
        .or(settings.url);
    let (mut absent, mut absent_images) = (Inventory::of(&folders)?, Vec::new());
    let mut tally = Tally {
        already_there: absent.keep_absent(),
        ..Tally::default()
    };
    for image in if selection.images {
        images::of(&folders)?
    } else {
        Vec::new()
    } {
        if image.is_here()? {
            tally.already_there += 1
        } else {
            absent_images.push(image)
        }
    }
    // So a workflow can always pull first, whether or not its project has a remote.
    if absent.is_empty() && absent_images.is_empty() {
        return Ok(report(invocation, None, tally, ["pulled", "from"]));
    }
    let location = location.ok_or_else(|| no_remote("public_url"))?;
    let remote = selection.open(&project, location.clone()).await?;
    remote.pull(&absent, &mut tally).await?;
    remote.pull_images(&absent_images, &mut tally).await?;
    drop(remote);
    Ok(report(
        invocation,
        Some(location.to_string()),
        tally,
        ["pulled", "from"],
    ))
}

/// After a build. One that ends without a seal must leave nothing large for `git add` either.
pub fn guard_large_evidence<'a>(
    project: &Project,
    folders: impl Iterator<Item = &'a Folder>,
) -> Result<()> {
    let (settings, folders) = (Settings::read(&project.root)?, Vec::from_iter(folders));
    for folder in folders
        .iter()
        .filter(|folder| !folder.ledger().ends_with_seal())
    {
        folder.keep_out(settings.max_in_git)?;
    }
    evidence::at_risk(folders.into_iter(), &settings, &cache_of(project))?
        .iter()
        .for_each(console::warn);
    Ok(())
}

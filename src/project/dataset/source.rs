//! Where a table is: beside its `dataset.yaml`, on a hub or at a URL. The lock pins its bytes.

use super::typed::{Data, Location};
use crate::base::error::Class;
use crate::base::files::{self, Durability};
use crate::base::text::suggest;
use crate::base::{Context, Error, Result, console, privacy};
use crate::engine::Digest;
use crate::plan::lock::DataPin;
use crate::plan::paths::locate;
use crate::project::reader::Reader;
use crate::project::root::Project;
use crate::serve::http::http_client;
use crate::serve::hub::{self, Repository, RepositoryKind};
use crate::serve::retry;
use std::path::{Path, PathBuf};
use std::time::Duration;

const MAX_DOWNLOAD_BYTES: usize = 1 << 30;

/// A table whose bytes are known. It need not be on this machine until it is read.
pub struct Source {
    pub location: Location,
    /// Its ending gives its format.
    pub name: String,
    /// Absent for a generated set.
    pub pin: Option<DataPin>,
}

/// A login or a query may hold a token.
fn without_secrets(url: &str) -> Result<String> {
    let mut url = reqwest::Url::parse(url)
        .map_err(|error| Error::bad_input(format!("`{url}` is no URL: {error}")))?;
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_query(None);
    url.set_fragment(None);
    Ok(url.into())
}

/// Reading rules is not async, and a download must still give way to Ctrl-C.
fn wait_for<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let interruptible = async {
        tokio::select! {
            outcome = work => outcome,
            _ = tokio::signal::ctrl_c() => Err(Error::interrupted()),
        }
    };
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(interruptible))
}

fn downloaded(project: &Project, digest: Digest) -> PathBuf {
    project.root.join("cache/data").join(digest.hex())
}

async fn download(project: &Project, url: &str, name: &str) -> Result<DataPin> {
    console::say(format_args!("downloading {name}"));
    let client = http_client(url)?.read_timeout(Duration::from_secs(120));
    let client = client.build()?;
    let refusal = |response: &reqwest::Response| {
        Error::failed(format!("the server answered {}", response.status()))
    };
    let (_, bytes) = retry::get(|| client.get(url), MAX_DOWNLOAD_BYTES, &refusal).await?;
    if bytes.len() >= MAX_DOWNLOAD_BYTES {
        return Err(Error::failed("it is over the limit of 1 GiB"));
    }

    let digest = Digest::of(&bytes);
    files::write(&downloaded(project, digest), &bytes, Durability::Remakeable)?;
    Ok(DataPin {
        commit: None,
        digest,
    })
}

async fn fetch_from_hub(
    project: &Project,
    name: &str,
    file: &str,
    revision: Option<&str>,
) -> Result<DataPin> {
    let repository = Repository::new(RepositoryKind::Dataset, name)?;
    let commit = repository.commit_of(revision).await?;
    let listed = repository.files(&commit).await?;
    let Some(found) = listed.iter().find(|listed| listed.path == file) else {
        let hint = suggest(file, listed.iter().map(|listed| listed.path.as_str()));
        return Err(Error::bad_input(format!("{name} has no file `{file}`")).hint(hint));
    };
    let path = repository.fetch(&commit, found, &project.store).await?;
    Ok(DataPin {
        digest: project.store.stats.digest(&path)?,
        commit: Some(commit),
    })
}

/// A table that cannot be fetched can still be saved by hand. The hub's own hint comes first.
fn with_way_around(error: Error) -> Error {
    if error.class != Class::Failed {
        return error;
    }
    let first = error.hint.as_deref();
    let first = first.unwrap_or("check `data` in dataset.yaml, and the network");
    let hint = format!("{first}; or save the file beside dataset.yaml, and name it there");
    error.hint(hint)
}

impl Source {
    /// Fetches it as it is now, or at the pinned commit.
    fn fetch(&self, project: &Project) -> Result<DataPin> {
        if !project.fetches_data {
            return Err(Error::not_fetched(format!("{} is not here", self.name)));
        }
        let commit = self.pin.as_ref().and_then(|pin| pin.commit.as_deref());
        let fetched = match &self.location {
            Location::Hub { hf, file, revision } => {
                let revision = commit.or(revision.as_deref());
                wait_for(fetch_from_hub(project, hf, file, revision))
            }
            Location::Url { url } => wait_for(download(project, url, &self.name)),
            Location::File(_) | Location::Generated { .. } => {
                return Err(Error::bad_input(format!("{} does not exist", self.name))
                    .hint("put it back; the items must be made from it again"));
            }
        };
        fetched
            .context(format_args!("cannot fetch {}", self.name))
            .map_err(with_way_around)
    }

    /// Where its pinned bytes are. They are fetched if this machine lacks them.
    pub fn obtain(&self, project: &Project, pin: &DataPin) -> Result<PathBuf> {
        let path = match &self.location {
            Location::Hub { hf, file, .. } => {
                let commit = pin.commit.as_deref().unwrap_or_default();
                hub::snapshot(RepositoryKind::Dataset, hf, commit).join(file)
            }
            Location::Url { .. } => downloaded(project, pin.digest),
            Location::File(_) | Location::Generated { .. } => locate(&project.root, &self.name),
        };
        if project.store.stats.digest(&path).ok() == Some(pin.digest) {
            return Ok(path);
        }

        let found = self.fetch(project)?.digest;
        if found != pin.digest {
            return Err(Error::failed(format!(
                "{} differs from its pin (expected {}, found {found})",
                self.name, pin.digest
            ))
            .hint("to take it as it is now: mmbt pin NAME data"));
        }
        Ok(path)
    }

    /// A URL loses its host, since nothing tells a company's from a public one.
    pub fn published_name(&self) -> String {
        match (&self.location, reqwest::Url::parse(&self.name)) {
            (Location::Url { .. }, Ok(url)) => url.path().trim_start_matches('/').to_owned(),
            _ => privacy::mask_setting(&self.name),
        }
    }
}

impl Reader<'_> {
    /// `folder` holds the file that names them.
    pub(super) fn sources(&mut self, folder: &Path, data: &Data) -> Result<Vec<Source>> {
        let locations = data.locations().iter();
        locations
            .map(|location| self.source(folder, location))
            .collect()
    }

    fn source(&mut self, folder: &Path, location: &Location) -> Result<Source> {
        let name = match location {
            Location::File(typed) => self.project.shown(&locate(folder, typed)),
            Location::Hub { hf, file, .. } => format!("{hf}/{file}"),
            Location::Url { url } => without_secrets(url)?,
            Location::Generated { .. } => "the generated set".to_owned(),
        };
        let mut source = Source {
            location: location.clone(),
            name,
            pin: None,
        };

        let words = match location {
            Location::Generated { .. } => return Ok(source),
            Location::File(_) => {
                source.name = self.published_name(&source.name);
                source.pin = Some(DataPin {
                    commit: None,
                    digest: self.named(&source.name)?,
                });
                return Ok(source);
            }
            Location::Hub { revision: None, .. } => source.name.clone(),
            // The name leaves out a revision and a query, which choose other bytes.
            _ => {
                let typed = Digest::of_json(location).short();
                format!("{} ({typed})", source.published_name())
            }
        };

        let pin = match self.data.get(&words) {
            Some(pin) => pin.clone(),
            None => source.fetch(self.project)?,
        };
        self.data.insert(words, pin.clone());
        source.pin = Some(pin);
        Ok(source)
    }
}

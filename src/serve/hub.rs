//! A Hugging Face hub, and the cache that its other clients share.
//!
//! Weights are served from that cache, so no second copy of them is made.

use super::download::{Checksum, Download};
use super::http::{header, http_client, with_bearer};
use super::retry;
use crate::base::text::{one_line, shorten};
use crate::base::{Context, Error, Result, blocking, console, files, secrets};
use crate::engine::store::Store;
use reqwest::header::HeaderMap;
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const MAX_PAGES: usize = 1000;

#[derive(Clone, Debug)]
pub struct RemoteFile {
    pub path: String,
    pub size: u64,
    pub checksum: Checksum,
}

#[derive(Clone, Copy)]
pub enum RepositoryKind {
    Model,
    Dataset,
}

impl RepositoryKind {
    /// Its word in the hub's API and in the cache.
    fn plural(self) -> &'static str {
        match self {
            Self::Model => "models",
            Self::Dataset => "datasets",
        }
    }

    /// Where a user names such a repository.
    fn settings(self) -> &'static str {
        match self {
            Self::Model => "`model.hf`, `model.file` and `model.revision`",
            Self::Dataset => "`data` in dataset.yaml",
        }
    }
}

pub struct Repository {
    kind: RepositoryKind,
    name: String,
    endpoint: String,
    token: Option<String>,
    http: reqwest::Client,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The hub's other clients expand a `~` that no shell has.
fn path_variable(name: &str) -> Option<PathBuf> {
    let typed = variable(name)?;
    match typed.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => Some(home.join(rest)),
        None => Some(typed.into()),
    }
}

fn home() -> PathBuf {
    if let Some(home) = path_variable("HF_HOME") {
        return home;
    }
    let caches = match variable("XDG_CACHE_HOME") {
        Some(caches) => PathBuf::from(caches),
        None => std::env::home_dir().unwrap_or_default().join(".cache"),
    };
    caches.join("huggingface")
}

/// The token that the hub's other clients save when the user logs in.
fn saved_token() -> Option<String> {
    let path = path_variable("HF_TOKEN_PATH").unwrap_or_else(|| home().join("token"));
    let text = std::fs::read_to_string(path).ok()?;
    Some(text.trim().to_owned())
}

pub fn cache() -> PathBuf {
    let cache = path_variable("HF_HUB_CACHE")
        .or(path_variable("HUGGINGFACE_HUB_CACHE"))
        .unwrap_or_else(|| home().join("hub"));
    std::path::absolute(&cache).unwrap_or(cache)
}

fn folder_name(kind: RepositoryKind, repository: &str) -> String {
    format!("{}--{}", kind.plural(), repository.replace('/', "--"))
}

/// Where a commit's files stand under their own names.
pub fn snapshot(kind: RepositoryKind, repository: &str, commit: &str) -> PathBuf {
    cache()
        .join(folder_name(kind, repository))
        .join("snapshots")
        .join(commit)
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Only the link's query is taken, so that the token goes to no other host.
fn next_page_url(url: &str, headers: &HeaderMap) -> Option<String> {
    let links = header(headers, "link")?;
    let next = links
        .split(',')
        .find(|link| link.contains("rel=\"next\""))?;
    let (_, rest) = next.split_once('?')?;
    let (query, _) = rest.split_once('>')?;
    let path = url.split('?').next().unwrap_or(url);
    Some(format!("{path}?{query}"))
}

impl Repository {
    pub fn new(kind: RepositoryKind, name: &str) -> Result<Self> {
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned());
        let token = secrets::from_env("HF_TOKEN")
            .or_else(|| secrets::from_env("HUGGING_FACE_HUB_TOKEN"))
            .or_else(saved_token)
            .filter(|token| !token.is_empty());
        if let Some(token) = &token {
            secrets::register(token);
        }

        // A cache or mirror may fetch a whole file before it sends the first byte.
        let http = http_client(&endpoint)?
            .read_timeout(Duration::from_secs(300))
            .build()?;
        Ok(Self {
            kind,
            name: name.to_owned(),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token,
            http,
        })
    }

    fn api_url(&self) -> String {
        format!("{}/api/{}/{}", self.endpoint, self.kind.plural(), self.name)
    }

    fn get(&self, url: &str) -> reqwest::RequestBuilder {
        with_bearer(self.http.get(url), self.token.as_deref())
    }

    fn how_to_get_access(&self) -> &'static str {
        if self.token.is_some() {
            "accept its terms on the hub, and check that the token (HF_TOKEN, or the saved one) \
             is valid and may read it"
        } else {
            "accept its terms on the hub, and set HF_TOKEN"
        }
    }

    /// A status that is no success, as an error for the user.
    fn refusal(&self, response: &reqwest::Response) -> Error {
        let status = response.status();
        let mut error = Error::failed(format!("the hub answered {status}"));
        if let Some(reason) = header(response.headers(), "x-error-message") {
            error.message += &format!(" ({})", shorten(&one_line(&secrets::redact(reason)), 300));
        }

        match status.as_u16() {
            401 | 403 => error.hint(format!(
                "check the repository's name; if it is gated or private, {}",
                self.how_to_get_access()
            )),
            404 => error.hint(format!(
                "check {}; a private repository needs an HF_TOKEN that may read it",
                self.kind.settings()
            )),
            429 if self.token.is_none() => {
                error.hint("build again later, or set HF_TOKEN, which has a limit of its own")
            }
            429 | 500.. => error.hint("build again later; what was downloaded is kept"),
            _ => error,
        }
    }

    /// A page of the API, and the address of the next.
    async fn page(&self, url: &str) -> Result<(Json, Option<String>)> {
        let refusal = |response: &reqwest::Response| self.refusal(response);
        let (headers, body) = retry::get(|| self.get(url), 64 << 20, &refusal)
            .await
            .map_err(|error| error.or_hint("check the network, HTTPS_PROXY and HF_ENDPOINT"))?;
        Ok((serde_json::from_slice(&body)?, next_page_url(url, &headers)))
    }

    pub async fn commit_of(&self, revision: Option<&str>) -> Result<String> {
        let mut url = self.api_url();
        match revision {
            Some(commit) if is_hex(commit, 40) => return Ok(commit.to_owned()),
            Some(revision) => url += &format!("/revision/{}", revision.replace('/', "%2F")),
            None => {}
        }

        let (info, _) = self
            .page(&url)
            .await
            .context(format_args!("cannot look up {}", self.name))?;
        let commit = info["sha"].as_str().filter(|commit| is_hex(commit, 40));
        commit
            .map(str::to_owned)
            .ok_or_else(|| Error::failed(format!("the hub names no commit for {}", self.name)))
    }

    pub async fn files(&self, commit: &str) -> Result<Vec<RemoteFile>> {
        let mut next = Some(format!("{}/tree/{commit}?recursive=true", self.api_url()));
        let mut files = Vec::new();
        for _ in 0..MAX_PAGES {
            let Some(url) = next else { break };
            let (page, following) = self
                .page(&url)
                .await
                .context(format_args!("cannot list {}", self.name))?;
            next = following;

            for entry in page.as_array().into_iter().flatten() {
                if entry["type"] != "file" {
                    continue;
                }
                if has_hidden_digest(entry) {
                    let message = format!("{} is gated, and its files are hidden", self.name);
                    return Err(Error::failed(message).hint(self.how_to_get_access()));
                }
                let Some(file) = remote_file(entry) else {
                    return Err(Error::failed(format!(
                        "the hub lists a file that mmbt cannot use: {entry}"
                    )));
                };
                files.push(file);
            }
        }
        Ok(files)
    }

    /// Makes the file stand in the commit's snapshot, downloading it unless the cache has it whole.
    pub async fn fetch(
        &self,
        commit: &str,
        file: &RemoteFile,
        store: &Arc<Store>,
    ) -> Result<PathBuf> {
        let named = snapshot(self.kind, &self.name, commit).join(&file.path);
        if is_intact(&named, &file.checksum, store).await? {
            return Ok(named);
        }

        let lock_path = cache()
            .join(".locks")
            .join(folder_name(self.kind, &self.name))
            .join(format!("{}.lock", file.checksum.hex()));
        let lock = files::open_lock(&lock_path)?;
        while !files::try_lock(&lock)? {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }

        let blob = cache()
            .join(folder_name(self.kind, &self.name))
            .join("blobs")
            .join(file.checksum.hex());
        if !is_intact(&blob, &file.checksum, store).await? {
            self.download(commit, file, &blob, store).await?;
        }

        fs_err::create_dir_all(named.parent().unwrap_or(&named))?;
        let _ = std::fs::remove_file(&named);
        let upward = "../".repeat(file.path.split('/').count() + 1);
        fs_err::os::unix::fs::symlink(format!("{upward}blobs/{}", file.checksum.hex()), &named)?;
        Ok(named)
    }

    async fn download(
        &self,
        commit: &str,
        file: &RemoteFile,
        blob: &Path,
        store: &Arc<Store>,
    ) -> Result<()> {
        console::say(format_args!(
            "downloading {}/{} ({})",
            self.name,
            file.path,
            indicatif::HumanBytes(file.size)
        ));

        let escaped = file
            .path
            .replace('%', "%25")
            .replace('#', "%23")
            .replace('?', "%3F");
        let prefix = match self.kind {
            RepositoryKind::Model => "",
            RepositoryKind::Dataset => "datasets/",
        };
        let url = format!(
            "{}/{prefix}{}/resolve/{commit}/{escaped}",
            self.endpoint, self.name
        );
        let request = || self.get(&url);
        let download = Download {
            request: &request,
            refusal: &|response| self.refusal(response),
            shown_as: &file.path,
            size: file.size,
            checksum: &file.checksum,
            destination: blob,
            store,
        };
        download.run().await
    }
}

async fn is_intact(path: &Path, checksum: &Checksum, store: &Arc<Store>) -> Result<bool> {
    let path = path.to_owned();
    let checksum = checksum.clone();
    let store = store.clone();
    blocking(move || Ok(path.is_file() && checksum.matches(&path, &store.stats)?)).await
}

/// To a user without access, a gated repository lists asterisks in place of digests.
fn has_hidden_digest(entry: &Json) -> bool {
    let digests = [&entry["lfs"]["oid"], &entry["oid"]];
    let digest = digests.into_iter().find_map(Json::as_str);
    digest.is_some_and(|digest| digest.starts_with('*'))
}

fn remote_file(entry: &Json) -> Option<RemoteFile> {
    let path = entry["path"].as_str()?;
    let checksum = match entry["lfs"]["oid"].as_str().or(entry["oid"].as_str())? {
        hex if is_hex(hex, 64) => Checksum::Sha256(hex.to_lowercase()),
        hex if is_hex(hex, 40) => Checksum::GitBlob(hex.to_lowercase()),
        _ => return None,
    };
    let size = entry["lfs"]["size"].as_u64().or(entry["size"].as_u64())?;
    if !files::stays_inside(path) {
        return None;
    }

    Some(RemoteFile {
        path: path.to_owned(),
        size,
        checksum,
    })
}

/// All the names of a split GGUF, first shard first, or else the one name.
pub fn shards(name: &str) -> Vec<String> {
    shards_of_split(name).unwrap_or_else(|| vec![name.to_owned()])
}

/// `name` is of the form `STEM-00002-of-00003.gguf`.
fn shards_of_split(name: &str) -> Option<Vec<String>> {
    let (rest, total) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (stem, number) = rest.rsplit_once('-')?;
    let count: u32 = total.parse().ok()?;
    if count == 0 || total.len() != 5 || number.len() != 5 || number.parse::<u32>().is_err() {
        return None;
    }

    let names = (1..=count).map(|number| format!("{stem}-{number:05}-of-{total}.gguf"));
    Some(names.collect())
}
